//! Loops as Rust programmers write them. Prints their results, and whether a bounds check failed.

use std::hint::black_box;
use std::panic::{AssertUnwindSafe, catch_unwind};

#[unsafe(no_mangle)]
#[inline(never)]
fn zipped(a: &[i16], b: &[i16]) -> i32 {
    a.iter().zip(b).map(|(&x, &y)| i32::from(x) * i32::from(y)).fold(0, i32::wrapping_add)
}

#[unsafe(no_mangle)]
#[inline(never)]
fn filtered(bytes: &[u8]) -> usize {
    bytes.iter().filter(|byte| byte.is_ascii_digit()).count()
}

#[unsafe(no_mangle)]
#[inline(never)]
fn indexed(a: &mut [f32], b: &[f32], count: usize) {
    for i in 0..count {
        a[i] += b[i] * 2.0;
    }
}

#[unsafe(no_mangle)]
#[inline(never)]
fn chunked(pixels: &[u8], gray: &mut [u8]) {
    for (pixel, gray) in pixels.chunks_exact(3).zip(gray) {
        *gray = ((u16::from(pixel[0]) + 2 * u16::from(pixel[1]) + u16::from(pixel[2])) / 4) as u8;
    }
}

#[unsafe(no_mangle)]
#[inline(never)]
fn searched(bytes: &[u8]) -> Option<usize> {
    bytes.iter().position(|&byte| byte == 7)
}

#[unsafe(no_mangle)]
#[inline(never)]
fn collected(floats: &[f32]) -> Vec<u8> {
    floats.iter().map(|&float| (float * 1.5) as u8).collect()
}

fn main() {
    std::panic::set_hook(Box::new(|_| {}));
    for count in 0..300 {
        let bytes: Vec<u8> = (0..count).map(|i| black_box(i * 37 + count) as u8).collect();
        let words: Vec<i16> = (0..count).map(|i| black_box(i * 1237) as i16).collect();
        let floats: Vec<f32> = (0..count).map(|i| black_box(i as f32 - 20.5)).collect();
        let (mut sums, mut gray) = (floats.clone(), vec![0; 70]);
        let failed = catch_unwind(AssertUnwindSafe(|| indexed(&mut sums, &floats[count % 3..], count - count % 2))).is_err();
        chunked(&bytes, &mut gray);
        println!("{} {} {:?} {failed}", zipped(&words, &words[count / 9..]), filtered(&bytes), searched(&bytes));
        println!("{sums:?} {gray:?} {:?}", collected(&floats));
    }
}
