@group(0) @binding(0) var<uniform> side: u32;
@group(0) @binding(2) var<storage, read_write> image: array<f32>;

// The distance to a ball and a box that melt into each other, above a floor.
fn scene(point: vec3f) -> f32 {
    let ball = length(point - vec3f(-0.6, 0.0, 3.0)) - 0.8;
    let box = length(max(abs(point - vec3f(0.7, -0.2, 3.0)) - vec3f(0.5), vec3f(0.0))) - 0.1;
    let share = clamp(0.5 + (box - ball), 0.0, 1.0);
    return min(mix(box, ball, share) - 0.5 * share * (1.0 - share), point.y + 1.0);
}

@compute @workgroup_size(8, 8)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let ray = normalize(vec3f(vec2f(id.xy) / f32(side) * 2.0 - 1.0, 1.5));
    var travelled = 0.0;
    for (var step = 0; step < 64; step++) {
        let distance = scene(ray * travelled);
        travelled += distance;
        if distance < 0.0001 || travelled > 20.0 {
            break;
        }
    }
    image[id.y * side + id.x] = exp(-0.5 * travelled);
}
