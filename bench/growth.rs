//! Times the compilation of builder programs that grow in one way, and fails if ten times the size takes over fifteen
//! times as long.
//!
//! `cargo run --release --example growth` tries every shape; `growth SHAPE SIZE` compiles one.

use std::process::ExitCode;
use std::time::{Duration, Instant};

use vplan::{Builder, Function, Options, Slice, Type, Value, Variable};

type Shape = for<'b> fn(&'b Builder, Slice<'b>, i32) -> Value<'b>;

/// Each with its greater size.
const SHAPES: [(&str, Shape, i32); 5] =
    [("sums", sums, 120), ("list", list, 100), ("live", live, 1000), ("nest", nest, 1000), ("forced", divisions, 300)];

fn joined<'b>(variables: &[Variable<'b>]) -> Value<'b> {
    variables.iter().map(|each| each.get()).reduce(|all, each| all ^ each).expect("the size is not zero")
}

/// Sums in one loop.
fn sums<'b>(b: &'b Builder, x: Slice<'b>, size: i32) -> Value<'b> {
    let sums: Vec<_> = (0..size).map(|_| b.variable("sum", 0)).collect();
    b.for_range(0, x.len(), |i| (0..).zip(&sums).for_each(|(k, sum)| sum.set(sum.get() + (x.get(i) ^ k))));
    joined(&sums)
}

/// A test against each member of a list.
fn list<'b>(b: &'b Builder, x: Slice<'b>, size: i32) -> Value<'b> {
    let out = b.slice_mut("out", Type::Bool).take(x.len());
    b.for_range(0, x.len(), |i| out.set(i, (0..size).fold(b.constant(false), |any, k| any | x.get(i).eq(k * k))));
    x.len()
}

/// Loops in a row, whose results are all used at the end.
fn live<'b>(b: &'b Builder, x: Slice<'b>, size: i32) -> Value<'b> {
    let sums: Vec<_> = (0..size).map(|_| b.variable("sum", 0)).collect();
    (0..).zip(&sums).for_each(|(k, sum)| b.for_range(0, x.len(), |i| sum.set(sum.get() + (x.get(i) ^ k))));
    joined(&sums)
}

fn nest<'b>(b: &'b Builder, x: Slice<'b>, size: i32) -> Value<'b> {
    fn within<'b>(b: &'b Builder, x: Slice<'b>, sum: Variable<'b>, depth: i32) {
        b.for_range(
            0,
            x.len(),
            |i| if depth > 1 { within(b, x, sum, depth - 1) } else { sum.set(sum.get() + x.get(i)) },
        );
    }
    let sum = b.variable("sum", 0);
    within(b, x, sum, size);
    sum.get()
}

/// Operations that go lane by lane, at the greatest factors.
fn divisions<'b>(b: &'b Builder, x: Slice<'b>, size: i32) -> Value<'b> {
    let sum = b.variable("sum", 0u64);
    b.for_range(0, x.len(), |i| {
        let divisor = x.get(i).cast(Type::U64) | 1;
        sum.set(sum.get() + (0..size).fold(divisor, |value, k| (value + k) / divisor));
    });
    sum.get()
}

fn time(name: &str, shape: Shape, size: i32) -> Duration {
    let options = if name == "forced" { Options::new().vf(256).uf(16) } else { Options::new() };
    let once = || {
        let start = Instant::now();
        let function = Function::build(name, |b| b.return_value(shape(b, b.slice("x", Type::I32), size)));
        let outcome = function.and_then(|function| function.jit(&options));
        (start.elapsed(), outcome.map_or_else(|error| error.to_string(), |kernel| kernel.remarks()[0].to_string()))
    };
    let (time, outcome) = once().min(once());
    println!("{name:8}{size:6}{time:12.1?}  {outcome}");
    time
}

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    if let [wanted, size] = &arguments[..] {
        let found = SHAPES.iter().find(|shape| shape.0 == wanted).zip(size.parse().ok().filter(|&size| size > 0));
        found.inspect(|&(&(name, shape, _), size)| _ = time(name, shape, size));
        return ExitCode::from(u8::from(found.is_none()));
    }
    let is_steep = |(name, shape, size)| 15 * time(name, shape, size / 10) < time(name, shape, size);
    ExitCode::from(u8::from(SHAPES.map(is_steep).contains(&true)))
}
