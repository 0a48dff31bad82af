//! A dot product of bytes, from a naive loop to SIMD machine code.

mod support;

use vplan::{Error, Function, Type};

fn main() -> Result<(), Error> {
    let dot = Function::build("dot", |b| {
        let x = b.slice("x", Type::I8);
        let y = b.slice("y", Type::I8).take(x.len());
        let sum = b.variable("sum", 0);
        b.for_range(0, x.len(), |i| {
            sum.set(sum.get() + x.get(i).cast(Type::I32) * y.get(i).cast(Type::I32));
        });
        b.return_value(sum.get());
    })?;

    let x: Vec<i8> = (0..100_000).map(|i| (i * 7) as i8).collect();
    let y: Vec<i8> = (0..100_000).map(|i| (i * 13 + 5) as i8).collect();
    let expected: i32 = x.iter().zip(&y).map(|(&x, &y)| i32::from(x) * i32::from(y)).sum();
    support::report(&dot, x.len(), |kernel| {
        assert_eq!(kernel.call::<i32>((&x, &y))?, expected);
        Ok(())
    })
}
