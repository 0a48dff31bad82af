//! Loops as an audio host, an array language and a text library would build them: each must vectorize, and be right.

use vplan::{Function, Kernel, Options, Target, Type, Value};

/// The kernels of a function whose loops must all be vectorized without force.
fn vectorized(built: Result<Function, vplan::Error>) -> [Kernel; 4] {
    let function = built.unwrap();
    let planned = function.jit(&Options::new().target(Target::named("skylake-avx512").unwrap())).unwrap();
    assert!(!planned.remarks().is_empty(), "{function}");
    planned.remarks().iter().for_each(|remark| assert!(remark.declined().is_none(), "{remark}\n{function}"));
    crate::kernels(&function)
}

fn noise(count: u32) -> impl Iterator<Item = u8> {
    (1..=count).map(|i| (i.wrapping_mul(2_654_435_761) >> 13) as u8)
}

#[test]
fn stereo_to_mono_with_a_fade() {
    let mix = Function::build("mix", |b| {
        let (mono, stereo) = (b.slice_mut("mono", Type::I16), b.slice("stereo", Type::F32));
        b.for_range(0, mono.len(), |i| {
            let gain = 1.0 - i.cast(Type::I32).cast(Type::F32) / 512;
            mono.set(i, ((stereo.get(2 * i) + stereo.get(2 * i + 1)) * gain * 200).cast(Type::I16));
        });
    });
    let stereo: Vec<f32> = noise(602).map(|byte| f32::from(byte) - 128.0).collect();
    let faded = |(i, pair): (usize, &[f32])| ((pair[0] + pair[1]) * (1.0 - i as f32 / 512.0) * 200.0) as i16;
    for kernel in vectorized(mix) {
        let mut mono = vec![0i16; 301];
        kernel.call::<()>((&mut mono, &stereo)).unwrap();
        assert_eq!(mono, stereo.chunks(2).enumerate().map(faded).collect::<Vec<_>>());
    }
}

#[test]
fn a_filter_over_neighbours() {
    let smooth = Function::build("smooth", |b| {
        let (out, x) = (b.slice_mut("out", Type::F32), b.slice("x", Type::F32));
        b.for_range(1, x.len().saturating_sub(1), |i| {
            out.set(i, 0.25 * (x.get(i - 1) + x.get(i + 1)) + 0.5 * x.get(i))
        });
    });
    let x: Vec<f32> = noise(200).map(f32::from).collect();
    for kernel in vectorized(smooth) {
        let mut out = vec![0f32; 200];
        kernel.call::<()>((&mut out, &x)).unwrap();
        assert_eq!(out[1..199], x.windows(3).map(|x| 0.25 * (x[0] + x[2]) + 0.5 * x[1]).collect::<Vec<_>>());
    }
}

#[test]
fn a_matrix_times_a_vector() {
    let product = Function::build("product", |b| {
        let (out, matrix, x) = (b.slice_mut("out", Type::I32), b.slice("matrix", Type::I32), b.slice("x", Type::I32));
        b.for_range(0, out.len(), |row| {
            let sum = b.variable("sum", 0);
            b.for_range(0, x.len(), |column| sum.set(sum.get() + matrix.get(row * x.len() + column) * x.get(column)));
            out.set(row, sum.get());
        });
    });
    let [matrix, x] = [5 * 77, 77].map(|count| noise(count).map(i32::from).collect::<Vec<_>>());
    let expected: Vec<i32> = matrix.chunks(77).map(|row| row.iter().zip(&x).map(|(m, x)| m * x).sum()).collect();
    for kernel in vectorized(product) {
        let mut out = vec![0; 5];
        kernel.call::<()>((&mut out, &matrix, &x)).unwrap();
        assert_eq!(out, expected);
    }
}

#[test]
fn an_array_in_reverse() {
    let reverse = Function::build("reverse", |b| {
        let (out, x) = (b.slice_mut("out", Type::U16), b.slice("x", Type::U8));
        b.for_range(0, x.len(), |i| out.set(i, x.get(x.len() - 1 - i).cast(Type::U16)));
    });
    let x: Vec<u8> = noise(333).collect();
    for kernel in vectorized(reverse) {
        let mut out = vec![0u16; 333];
        kernel.call::<()>((&mut out, &x)).unwrap();
        assert_eq!(out, x.iter().rev().map(|&byte| u16::from(byte)).collect::<Vec<_>>());
    }
}

#[test]
fn a_selection_of_rows() {
    let select = Function::build("select", |b| {
        let (rows, keys, count) =
            (b.slice_mut("rows", Type::U32), b.slice("keys", Type::I32), b.variable("count", 0u64));
        b.for_range(0, keys.len(), |i| {
            b.if_then(keys.get(i).lt(100), || {
                rows.set(count.get(), i.cast(Type::U32));
                count.set(count.get() + 1);
            });
        });
        b.return_value(count.get());
    });
    let keys: Vec<i32> = noise(400).map(i32::from).collect();
    let expected: Vec<u32> = (0..400).filter(|&i| keys[i as usize] < 100).collect();
    for kernel in vectorized(select) {
        let mut rows = vec![0u32; expected.len()];
        assert_eq!((kernel.call((&mut rows, &keys)), &rows), (Ok(expected.len() as u64), &expected));
        assert!(kernel.call::<u64>((&mut rows[1..], &keys)).is_err());
    }
}

fn is_lower_case(byte: Value) -> Value {
    byte.ge(b'a') & byte.le(b'z')
}

#[test]
fn upper_case_in_place_with_a_count() {
    let upper = Function::build("upper", |b| {
        let (text, changed) = (b.slice_mut("text", Type::U8), b.variable("changed", 0u32));
        b.for_range(0, text.len(), |i| {
            b.if_then(!is_lower_case(text.get(i)), || b.continue_loop());
            text.set(i, text.get(i) - 32);
            changed.set(changed.get() + 1);
        });
        b.return_value(changed.get());
    });
    let original: Vec<u8> = noise(1000).collect();
    for kernel in vectorized(upper) {
        let mut text = original.clone();
        assert_eq!(
            kernel.call((&mut text,)),
            Ok(original.iter().filter(|byte| byte.is_ascii_lowercase()).count() as u32)
        );
        assert_eq!(text, original.to_ascii_uppercase());
    }
}

#[test]
fn the_length_of_the_first_word() {
    let word = Function::build("word", |b| {
        let (text, end) = (b.slice("text", Type::U8), b.variable("end", 0u64));
        let step = || {
            b.if_then(!is_lower_case(text.get(end.get())), || b.break_loop());
            end.set(end.get() + 1);
        };
        b.while_loop(|| end.get().lt(text.len()), step);
        b.return_value(end.get());
    });
    for (kernel, length) in itertools::iproduct!(&vectorized(word), [0, 5, 64, 290, 300]) {
        let text: Vec<u8> = (0..300).map(|i| if i == length { b' ' } else { b'w' }).collect();
        assert_eq!(kernel.call((&text,)), Ok(length as u64));
    }
}
