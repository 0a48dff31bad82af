// The float operators and built-in functions, on numbers between 0 and 1.
@group(0) @binding(0) var<storage> given: array<mat4x4f>;
@group(0) @binding(1) var<storage, read_write> out: array<array<vec4f, 20>>;

override gain = 1.5;

@compute @workgroup_size(32)
fn main(@builtin(local_invocation_index) i: u32) {
    let m = given[i];
    let a = m[0];
    let b = m[1];
    let c = given[i][i & 3];
    let narrow = mat2x3(a.xyz, b.xyz);
    let parts = modf(a.x * 7.0);
    out[i] = array(
        m * c,
        c * m,
        (m * transpose(m) * 0.5 - m)[i & 3],
        vec4(narrow * c.xy, (c.xyz * narrow).y),
        vec4((narrow * transpose(narrow))[1], (transpose(narrow) * narrow)[0].y),
        vec4(determinant(m), determinant(mat2x2(a.xy, b.xy)), determinant(mat3x3(a.xyz, b.xyz, c.wzy)), dot(a, b)),
        vec4(cross(a.xyz, b.xyz), distance(a, b)),
        vec4(normalize(a.xyz), length(b.x - 0.5)),
        reflect(a, normalize(b)) + faceForward(a, b - 0.5, c),
        refract(normalize(a - 0.5), normalize(b), c.x + 0.6),
        vec4(sin(a.x), cos(a.y), tan(a.z), atan2(a.w - 0.5, b.x - 0.5)),
        vec4(asin(a.x), acos(a.y), atan(a.z), tanh(a.w)),
        vec4(sinh(a.x), cosh(a.y), asinh(a.z), acosh(a.w + 1.0) + atanh(b.x)),
        vec4(exp(a.x), exp2(a.y), log(a.z), log2(a.w)),
        vec4(pow(a.x, b.x), pow(a.y, 2.0), pow(a.z, 0.5), inverseSqrt(a.w)),
        vec4(floor(a.x * -8.0), ceil(a.y * 8.0), round(a.z * 8.0), trunc(a.w * -8.0)),
        vec4(fract(a.x * -8.0), sign(a.y - 0.5), step(a.z, b.z), smoothstep(0.2, 0.7, a.w)),
        clamp(a * 3.0 - 1.0, vec4(0.0), vec4(1.0, 1.0, 0.5, 2.0)) + saturate(-abs(b - c) + 0.5),
        vec4(degrees(a.x), radians(a.y), (a.z * -8.0) % 0.25, fma(a.w, b.w, c.w) / b.x),
        vec4(parts.fract, parts.whole, ldexp(a.y, i32(i & 3)), select(a.z, b.z, a.w != b.w) * gain),
    );
}
