// The integer operators and built-in functions, with their edge cases.
@group(0) @binding(0) var<storage> given: array<vec2u>;
@group(0) @binding(1) var<storage, read_write> out: array<array<vec4u, 8>>;

const TABLE = array(3u, 1, 4, 1, 5);

@compute @workgroup_size(128)
fn main(@builtin(local_invocation_index) i: u32) {
    let x = given[i].x;
    let y = given[i].y;
    let a = i32(x);
    let b = i32(y);
    out[i] = array(
        vec4(x / y, x % y, u32(a / b), u32(a % b)),
        vec4(x / 7, x % 8, u32(a / -3), u32(a % 4)),
        vec4(x << y, x >> y, u32(a >> y), ~x + u32(-a)),
        vec4u(vec4(abs(a), sign(a), min(a, b), clamp(a, -9, 70))) + max(x, y),
        vec4(countOneBits(x), countLeadingZeros(x), countTrailingZeros(x), reverseBits(x)),
        vec4(firstLeadingBit(x), u32(firstLeadingBit(a)), firstTrailingBit(x), extractBits(x, y & 15, 9)),
        vec4u(vec4(a < b, x <= y, (a > 0) != (b > 0), any(given[i] == vec2(1u)) && !all(vec2<bool>(given[i])))),
        vec4(dot(given[i], vec2(y, 3)), TABLE[x % 5], u32(f32(a) * 0.5), pack4x8unorm(unpack4x8unorm(x).wzyx)),
    );
}
