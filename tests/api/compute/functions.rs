//! The built-in functions, against Rust's.

use rstest::rstest;

use super::{each, output, wgsl};

const EDGES: [u32; 8] = [0, 1, 5, 33, 0x1234_5678, 1 << 31, u32::MAX - 6, u32::MAX];

#[rstest]
#[case("a / b", |a: u32, b| a.checked_div(b).unwrap_or(a))]
#[case("a % b", |a: u32, b| a.checked_rem(b).unwrap_or(0))]
#[case("u32(i32(a) / i32(b))", |a, b| (a as i32).checked_div(b as i32).unwrap_or(a as i32) as u32)]
#[case("u32(i32(a) % i32(b))", |a, b| (a as i32).checked_rem(b as i32).unwrap_or(0) as u32)]
#[case("a << b", u32::wrapping_shl)]
#[case("u32(abs(i32(a)) >> b)", |a, b| (a as i32).wrapping_abs().wrapping_shr(b) as u32)]
#[case("countLeadingZeros(a) + 64u * countTrailingZeros(b)", |a: u32, b: u32| a.leading_zeros() + 64 * b.trailing_zeros())]
#[case("firstTrailingBit(a)", |a: u32, _| if a == 0 { u32::MAX } else { a.trailing_zeros() })]
#[case("extractBits(a, 4u, b)", |a: u32, b: u32| (a >> 4) & ((1u32 << b.min(28)) - 1))]
#[case("u32(extractBits(i32(a), b, 32u))", |a, b| if b < 32 { (a as i32 >> b) as u32 } else { 0 })]
#[case("insertBits(a, b, 8u, 8u)", |a, b| a & !0xff00 | (b & 0xff) << 8)]
#[case("dot4I8Packed(a, b)", |a, b| (0..4).map(|k| (a >> (8 * k)) as i8 as i32 * (b >> (8 * k)) as i8 as i32).sum::<i32>() as u32)]
#[case("pack4x8unorm(unpack4x8unorm(a).wzyx)", |a: u32, _| a.swap_bytes())]
#[case("u32(f32(i32(a)) * 4.0)", |a, _| ((a as i32 as f32 * 4.0) as u32).min(u32::MAX - 255))]
fn integers_are_as_wgsl_defines_them(#[case] expression: &str, #[case] meaning: fn(u32, u32) -> u32) {
    let body = format!("let a = x[place.x]; let b = x[place.y]; y[i] = u32({expression});");
    assert_eq!(output(&wgsl("", "8, 8", &body), 1, &EDGES, 64), each(64, |i| meaning(EDGES[i % 8], EDGES[i / 8])));
}

#[rstest]
#[case("exp(a)", f32::exp)]
#[case("log(abs(a))", |a: f32| a.abs().ln())]
#[case("pow(abs(a), 2.5)", |a: f32| a.abs().powf(2.5))]
#[case("sin(a) + 2.0 * cos(a)", |a: f32| a.sin() + 2.0 * a.cos())]
#[case("tan(a * 0.25)", |a: f32| (a * 0.25).tan())]
#[case("asin(a * 0.25) - acos(a * 0.2)", |a: f32| (a * 0.25).asin() - (a * 0.2).acos())]
#[case("atan2(a, -1.5) + atan(a)", |a: f32| a.atan2(-1.5) + a.atan())]
#[case("sinh(a) + cosh(a) * tanh(a)", |a: f32| 2.0 * a.sinh())]
#[case("asinh(a) + acosh(abs(a) + 1.0)", |a: f32| a.asinh() + (a.abs() + 1.0).acosh())]
#[case("atanh(a * 0.25)", |a: f32| (a * 0.25).atanh())]
#[case("inverseSqrt(abs(a))", |a: f32| a.abs().sqrt().recip())]
#[case("a % 0.75 + fract(a)", |a: f32| a % 0.75 + a - a.floor())]
#[case("ldexp(frexp(a).fract, frexp(a).exp + 1) + modf(a).whole", |a: f32| 2.0 * a + a.trunc())]
#[case("mix(a, 3.0, a) + mix(a, -1.0, a) + mix(1.0, a, 0.25)", |a| 2.0 * a * (1.0 - a) + 2.25 * a + 0.75)]
#[case("smoothstep(-4.0, 4.0, a)", |a: f32| (a / 8.0 + 0.5).powi(2) * (2.0 - a / 4.0))]
fn floats_are_near_their_true_values(#[case] expression: &str, #[case] meaning: fn(f32) -> f32) {
    let x = each(64, |i| ((i as f32 - 31.7) / 9.0).to_bits());
    let body = format!("let a = bitcast<f32>(x[i]); y[i] = bitcast<u32>({expression});");
    for (found, &a) in output(&wgsl("", "64", &body), 1, &x, 64).into_iter().map(f32::from_bits).zip(&x) {
        let expected = meaning(f32::from_bits(a));
        assert!((found - expected).abs() <= 1e-5 * expected.abs().max(1.0), "{found} for {expected}");
    }
}
