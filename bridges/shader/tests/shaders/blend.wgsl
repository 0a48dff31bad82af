// Interpolations that share operands, around textures, derivatives, a loop and a discard.
struct Settings { progress: f32, softness: f32, colours: array<vec4f, 6> }

@group(0) @binding(0) var<uniform> settings: Settings;
@group(0) @binding(1) var picture: texture_2d<f32>;
@group(0) @binding(2) var smooth_sampler: sampler;

fn bilinear(corners: vec4f, at: vec2f) -> f32 {
    return mix(mix(corners.x, corners.y, at.x), mix(corners.z, corners.w, at.x), at.y);
}

@fragment
fn main(@location(0) uv: vec2f) -> @location(0) vec4f {
    let texel = textureSample(picture, smooth_sampler, uv, vec2(1, -1));
    let edge = fwidth(uv.x * uv.y);
    let corner = textureLoad(picture, textureDimensions(picture) - 1, 0);
    if uv.x > 0.9 { discard; }

    var colour = mix(vec3(texel.a), corner.rgb, uv.y);
    for (var i = 0; i < 6; i++) {
        if f32(i) > uv.x * 8.0 { break; }
        colour = mix(colour, settings.colours[i].rgb, smoothstep(0.0, settings.softness, uv.y - 0.1 * f32(i)));
    }
    let dimmed = mix(colour, vec3(bilinear(texel, uv)), settings.progress);
    let written_out = texel.r + (texel.g - texel.r) * uv.x;
    let alpha = mix(1.0, written_out, uv.y) * mix(0.25, 0.75, edge) + mix(texel.b, -1.0, uv.x);
    return vec4(mix(dimmed, texel.rgb, step(0.5, uv.y) * 0.5), alpha);
}
