//! What comes back from a call: several results, and the numbers of a failed check.

use vplan::{Builder, ErrorKind, Function, Options, Permission, Scalar, Type};

fn summary() -> Function {
    Function::build("summary", |b| {
        let x = b.slice("x", Type::I16);
        b.if_then(x.len().eq(0), || {
            b.return_values(
                &[0i64.into(), Scalar::I16(0), 0i16.into(), false.into(), 0f32.into(), 0u64.into()]
                    .map(|none: Scalar| b.constant(none)),
            )
        });
        let (sum, least, greatest) =
            (b.variable("sum", 0i64), b.variable("least", i16::MAX), b.variable("greatest", i16::MIN));
        b.for_range(0, x.len(), |i| {
            sum.set(sum.get() + x.get(i).cast(Type::I64));
            least.set(least.get().min(x.get(i)));
            greatest.set(greatest.get().max(x.get(i)));
        });
        let mean = sum.get().cast(Type::F32) / x.len().cast(Type::F32);
        b.return_values(&[sum.get(), least.get(), greatest.get(), least.get().lt(0), mean, x.len()]);
    })
    .unwrap()
}

#[test]
fn several_results_come_back_as_a_tuple_or_a_list() {
    type Summary = (i64, i16, i16, bool, f32, u64);
    let (function, x) = (summary(), (-100..300).collect::<Vec<i16>>());
    let (kernel, expected) = (function.jit(&Options::new()).unwrap(), (39_800, -100, 299, true, 99.5, 400));
    assert_eq!(kernel.call::<Summary>((&x,)), Ok(expected));
    assert_eq!(function.interpret::<Summary>((&x,)), Ok(expected));
    assert_eq!(kernel.call::<Summary>((&x[..0],)), Ok((0, 0, 0, false, 0.0, 0)));
    assert_eq!(kernel.call::<Vec<Scalar>>((&x,)).unwrap()[1..3], [Scalar::I16(-100), Scalar::I16(299)]);
    assert_eq!((function.result(), function.results().len()), (None, 6));
    let refusal = kernel.call::<(i64, i16)>((&x,)).unwrap_err();
    assert_eq!(refusal.message(), "`summary` returns (i64, i16, i16, bool, f32, u64), not (i64, i16)");
}

#[test]
fn every_return_has_as_many_values() {
    let error = Function::build("f", |b| {
        let x = b.parameter("x", Type::I32);
        b.if_then(x.lt(0), || b.return_values(&[x, x]));
        b.return_value(x);
    });
    assert_eq!(
        error.unwrap_err().message(),
        "`return_value`: the function returns 2 values on one path and 1 on another"
    );
}

#[test]
fn a_failed_check_names_the_slice_the_index_and_the_length() {
    let function = Function::build("take", |b| {
        let (table, at, out) = (b.slice("table", Type::F32), b.slice("at", Type::I32), b.slice_mut("out", Type::F32));
        b.for_range(0, 2, |_| b.for_range(0, out.len(), |i| out.set(i, table.get(at.get(i)))));
    })
    .unwrap();
    let kernel = function.jit(&Options::new()).unwrap();
    for (wrong, length, numbers) in [
        (9, 100, "`table`: the index is 9, and the length 4"),
        (-2, 100, "`table`: the index is -2, and the length 4"),
        (0, 90, "`at`: the index is 90, and the length 90"),
    ] {
        let mut at = vec![3; length];
        at[77] = wrong;
        let error = kernel.call::<()>((&[1f32; 4], &at, &mut [0f32; 100])).unwrap_err();
        assert_eq!(
            (error.kind(), error.message()),
            (ErrorKind::OutOfBounds, &*format!("an index is out of bounds of {numbers}"))
        );
        assert_eq!(function.interpret::<()>((&[1f32; 4], &at, &mut [0f32; 100])), Err(error));
    }
}

#[test]
fn a_float_remainder_is_rusts() {
    let function = Function::build("wrap", |b| {
        let (x, period) = (b.slice_mut("x", Type::F64), b.parameter("period", Type::F64));
        b.for_range(0, x.len(), |i| x.set(i, x.get(i) % period));
    });
    let kernel = function.unwrap().jit(&Options::new()).unwrap();
    for period in [360.0, -0.1, 0.0, f64::INFINITY] {
        let before = [725.5, -0.0, -1e300, 3e-310, 360.0, f64::INFINITY].repeat(5);
        let mut after = before.clone();
        kernel.call::<()>((&mut after, period)).unwrap();
        assert_eq!(format!("{after:?}"), format!("{:?}", before.iter().map(|x| x % period).collect::<Vec<_>>()));
    }
}

#[test]
fn remedies_are_a_builders_and_never_what_is_so_already() {
    let remedy = |body: &dyn Fn(&Builder)| {
        let kernel = Function::build("f", body).unwrap().jit(&Options::new()).unwrap();
        kernel.remarks()[0].declined().expect("it stays scalar").remedy().map(str::to_owned)
    };
    let running = |b: &Builder, decay: Option<f32>| {
        let (x, z) = (b.slice_mut("x", Type::F32), b.variable("z", 0f32));
        b.for_range(0, x.len(), |i| {
            z.set(decay.map_or(z.get(), |decay| z.get() * decay) + x.get(i));
            x.set(i, z.get());
        });
    };
    assert!(remedy(&|b| running(b, None)).unwrap().contains("Permission::Reassociate"));
    assert_eq!(remedy(&|b| b.allow(Permission::Reassociate, || running(b, Some(0.5)))), None);
    let follow = |b: &Builder| {
        let (next, at) = (b.slice_mut("next", Type::U8).take(256), b.slice("at", Type::U8));
        b.for_range(0, at.len(), |i| next.set(at.get(i), next.get(at.get(i)) + 1));
    };
    assert_eq!(remedy(&follow), None);
}

#[test]
fn values_that_live_through_hundreds_of_loops_are_kept() {
    let function = Function::build("many", |b| {
        let x = b.slice("x", Type::I32);
        let sums: Vec<_> = (0..120).map(|_| b.variable("sum", 0)).collect();
        (0..)
            .zip(&sums)
            .for_each(|(k, sum)| b.for_range(0, x.len(), |i| sum.set(sum.get() * 3 % 1001 + (x.get(i) ^ k))));
        b.return_values(&sums.iter().map(|sum| sum.get()).collect::<Vec<_>>());
    });
    let x: Vec<i32> = (0..37).collect();
    let expected = (0..120).map(|k| Scalar::I32(x.iter().fold(0, |sum, x| sum * 3 % 1001 + (x ^ k))));
    let kernel = function.unwrap().jit(&Options::new()).unwrap();
    assert_eq!(kernel.call::<Vec<Scalar>>((&x,)).unwrap(), expected.collect::<Vec<_>>());
}
