@group(0) @binding(0) var<uniform> count: u32;
// A position and a mass.
@group(0) @binding(1) var<storage> bodies: array<vec4f>;
@group(0) @binding(2) var<storage, read_write> accelerations: array<vec4f>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let own = bodies[id.x].xyz;
    var sum = vec3f(0.0);
    for (var other = 0u; other < count; other++) {
        let body = bodies[other];
        let apart = body.xyz - own;
        let inverse = inverseSqrt(dot(apart, apart) + 0.01);
        sum += apart * (body.w * inverse * inverse * inverse);
    }
    accelerations[id.x] = vec4f(sum / f32(count), 0.0);
}
