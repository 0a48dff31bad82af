@group(0) @binding(0) var<uniform> side: i32;
@group(0) @binding(1) var<storage> image: array<f32>;
@group(0) @binding(2) var<storage, read_write> blurred: array<f32>;

@compute @workgroup_size(8, 8)
fn main(@builtin(global_invocation_id) id: vec3u) {
    var sum = 0.0;
    for (var dy = -2; dy <= 2; dy++) {
        for (var dx = -2; dx <= 2; dx++) {
            let at = clamp(vec2i(id.xy) + vec2i(dx, dy), vec2i(0), vec2i(side - 1));
            sum += image[at.y * side + at.x] * f32((3 - abs(dx)) * (3 - abs(dy)));
        }
    }
    blurred[id.y * u32(side) + id.x] = sum / 81.0;
}
