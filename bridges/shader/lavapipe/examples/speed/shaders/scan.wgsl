@group(0) @binding(1) var<storage> x: array<u32>;
@group(0) @binding(2) var<storage, read_write> sums: array<u32>;
var<workgroup> partial: array<u32, 256>;

@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) i: u32) {
    var sum = x[id.x];
    partial[i] = sum;
    for (var distance = 1u; distance < 256u; distance <<= 1u) {
        workgroupBarrier();
        if i >= distance {
            sum += partial[i - distance];
        }
        workgroupBarrier();
        partial[i] = sum;
    }
    sums[id.x] = sum;
}
