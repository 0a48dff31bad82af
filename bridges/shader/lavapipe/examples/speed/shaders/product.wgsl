@group(0) @binding(0) var<uniform> side: u32;
// Two square matrices, one after the other.
@group(0) @binding(1) var<storage> factors: array<f32>;
@group(0) @binding(2) var<storage, read_write> product: array<f32>;
var<workgroup> left: array<array<f32, 16>, 16>;
var<workgroup> right: array<array<f32, 16>, 16>;

@compute @workgroup_size(16, 16)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_id) place: vec3u) {
    var sum = 0.0;
    for (var tile = 0u; tile < side; tile += 16u) {
        left[place.y][place.x] = factors[id.y * side + tile + place.x];
        right[place.y][place.x] = factors[(side + tile + place.y) * side + id.x];
        workgroupBarrier();
        for (var k = 0u; k < 16u; k++) {
            sum += left[place.y][k] * right[k][place.x];
        }
        workgroupBarrier();
    }
    product[id.y * side + id.x] = sum;
}
