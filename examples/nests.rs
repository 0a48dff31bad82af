//! Three nests, written naively on safe slices, timed beside the same on raw pointers.
//!
//! The bounds checks move in front of the nest, so safety should cost nothing.

mod support;

use vplan::{Builder, Error, Function, Options, Type, Value};

/// The side of each square table.
const SIDE: usize = 96;

/// Two tables to read and one to write, with or without checks.
struct Tables<'b> {
    builder: &'b Builder,
    side: Value<'b>,
    get: &'b dyn Fn(usize, Value<'b>) -> Value<'b>,
    set: &'b dyn Fn(Value<'b>, Value<'b>),
}

fn filter(&Tables { builder: b, side, get, set }: &Tables) {
    b.for_range(0, side * (side - 1), |i| {
        let sum = b.variable("sum", 0f32);
        b.for_range(0, side >> 2, |tap| sum.set(sum.get() + get(0, i + tap) * get(1, tap)));
        set(i, sum.get());
    });
}

fn product(&Tables { builder: b, side, get, set }: &Tables) {
    b.for_range(0, side, |i| {
        b.for_range(0, side, |j| {
            let sum = b.variable("sum", 0f32);
            b.for_range(0, side, |k| sum.set(sum.get() + get(0, i * side + k) * get(1, k * side + j)));
            set(i * side + j, sum.get());
        });
    });
}

fn stencil(&Tables { builder: b, side, get, set }: &Tables) {
    b.for_range(1, side - 1, |y| {
        b.for_range(1, side - 1, |x| {
            let sum = b.variable("sum", 0f32);
            b.for_range(0u64, 3, |dy| {
                b.for_range(0u64, 3, |dx| {
                    sum.set(sum.get() + get(0, (y + dy - 1) * side + x + dx - 1) * get(1, dy * 3 + dx));
                });
            });
            set(y * side + x, sum.get());
        });
    });
}

fn build(nest: fn(&Tables), is_safe: bool) -> Result<Function, Error> {
    Function::build("nest", |builder| {
        let side = builder.parameter("side", Type::U64);
        if is_safe {
            let (read, out) =
                (["a", "b"].map(|name| builder.slice(name, Type::F32)), builder.slice_mut("out", Type::F32));
            nest(&Tables {
                builder,
                side,
                get: &|table, at| read[table].get(at),
                set: &|at, value| out.set(at, value),
            });
        } else {
            let [a, b, out] = ["a", "b", "out"].map(|name| builder.pointer(name, Type::F32));
            nest(&Tables {
                builder,
                side,
                get: &|table, at| [a, b][table].get(at),
                set: &|at, value| out.set(at, value),
            });
        }
    })
}

#[expect(unsafe_code, reason = "calls the versions on raw pointers")]
fn main() -> Result<(), Error> {
    let table = |step: usize| (0..SIDE * SIDE).map(|i| (i * step % 17) as f32 / 7.0).collect::<Vec<_>>();
    let (a, b, mut out) = (table(3), table(5), table(0));
    for (name, nest) in [("filter", filter as fn(&Tables)), ("product", product), ("stencil", stencil)] {
        let (safe, raw) = (build(nest, true)?, build(nest, false)?);
        let kernels =
            [safe.jit(&Options::new().vectorize(false))?, safe.jit(&Options::new())?, raw.jit(&Options::new())?];
        kernels[1].remarks().iter().for_each(|remark| println!("{name}: {remark}"));
        if kernels[1].fallback().is_some() {
            continue;
        }
        let (mut times, mut results) = (Vec::new(), Vec::new());
        for kernel in &kernels {
            out.fill(0.0);
            // SAFETY: each nest stays within tables of this side, as the checked versions have just shown.
            let call = || unsafe { kernel.call_unchecked((SIDE as u64, &a, &b, &mut out)) };
            times.push(support::fastest(10, call)?);
            results.push(out.clone());
        }
        assert!(results.iter().all(|result| *result == results[0]));
        println!(
            "{name}: {:.1?} as scalar code, {:.1?} on slices, {:.1?} on raw pointers",
            times[0], times[1], times[2]
        );
    }
    Ok(())
}
