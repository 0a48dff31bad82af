@group(0) @binding(0) var<uniform> count: u32;
@group(0) @binding(1) var<storage> x: array<f32>;
@group(0) @binding(2) var<storage, read_write> y: array<f32>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x < count {
        let value = x[id.x];
        y[id.x] = mix(value * value, 2.0 * value + 1.0, clamp(value, 0.25, 0.75));
    }
}
