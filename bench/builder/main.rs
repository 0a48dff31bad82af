//! Times naive, safe builder programs beside the same loops as rustc compiles them, and a call that does no work.
//!
//! ```sh
//! cargo rustc --release --example builder -- -C target-cpu=native && target/release/examples/builder [NAME..]
//! ```
//!
//! It fails if the two differ in a result, if the mean speed-up is under 2.5, or if one is under 0.9.

#![expect(clippy::needless_range_loop, reason = "both sides are to be the same naive loop")]

mod arrays;
mod queries;

use std::fmt::Debug;
use std::hint::black_box;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use vplan::{Argument, Builder, Element, Function, Options, Returned, Slice, Type, Value};

/// The rows of a column: enough for a branch predictor not to learn them all, and few enough for the second cache.
const ROWS: usize = 16_381;

/// What every program is given: two columns, a number of the first one's type, and a column to write.
#[derive(Clone, Copy)]
struct Given<'b> {
    x: Slice<'b>,
    y: Slice<'b>,
    k: Value<'b>,
    out: Slice<'b>,
}

struct Race {
    wanted: Vec<String>,
    speed_ups: Vec<f64>,
}

impl Race {
    fn run<X, Y, Out, R>(
        &mut self,
        name: &str,
        (x, y, k, out): (Vec<X>, Vec<Y>, X, Vec<Out>),
        build: impl for<'b> FnOnce(&'b Builder, Given<'b>),
        plain: fn(&[X], &[Y], X, &mut [Out]) -> R,
    ) where
        X: Element + for<'a> Into<Argument<'a>>,
        Y: Element,
        Out: Element + PartialEq,
        R: Returned + PartialEq + Debug,
    {
        if !self.wanted.is_empty() && !self.wanted.iter().any(|wanted| wanted == name) {
            return;
        }
        let function = Function::build(name, |b| {
            let (x, y, k) = (b.slice("x", X::TYPE), b.slice("y", Y::TYPE), b.parameter("k", X::TYPE));
            build(b, Given { x, y, k, out: b.slice_mut("out", Out::TYPE) });
        });
        let kernel = function.and_then(|function| function.jit(&Options::new())).expect("it compiles");
        let ours = |out: &mut [Out]| kernel.call::<R>((&x, &y, k, out)).expect("no check fails");
        let theirs = |out: &mut [Out]| black_box(plain)(&x, &y, k, out);
        let (mut own, mut other) = (out.clone(), out);
        assert_eq!(ours(&mut own), theirs(&mut other), "{name}");
        assert!(own == other, "{name} writes something else");
        let mut best = [Duration::MAX; 2];
        for _ in 0..60 {
            best = [best[0].min(time(|| ours(&mut own))), best[1].min(time(|| theirs(&mut own)))];
        }
        let ([ours, theirs], remark) = (best.map(|time| time.as_secs_f64() * 1e9 / ROWS as f64), &kernel.remarks()[0]);
        let plan = remark.declined().map_or_else(|| remark.stages()[0].to_string(), |declined| declined.code().into());
        println!("{name:24}{ours:8.3}{theirs:8.3}{:8.2}  {plan}", theirs / ours);
        self.speed_ups.push(theirs / ours);
    }
}

fn time<R>(work: impl FnOnce() -> R) -> Duration {
    let start = Instant::now();
    black_box(work());
    start.elapsed()
}

/// `length` values, each made from a random number below `bound`.
fn column<T>(length: usize, bound: u64, make: impl Fn(u64) -> T) -> Vec<T> {
    let mut random = fastrand::Rng::with_seed(bound ^ length as u64 ^ size_of::<T>() as u64);
    (0..length).map(|_| make(random.u64(..bound))).collect()
}

fn ints() -> Vec<i32> {
    column(ROWS, 1000, |number| number as i32)
}

fn longs() -> Vec<i64> {
    column(ROWS, 1000, |number| number as i64)
}

fn bools() -> Vec<bool> {
    column(ROWS, 2, |number| number == 1)
}

fn bytes(length: usize) -> Vec<u8> {
    column(length, 256, |number| number as u8)
}

fn floats(length: usize) -> Vec<f32> {
    column(length, 1000, |number| number as f32 / 100.0 - 5.0)
}

fn none() -> Vec<u8> {
    Vec::new()
}

fn zeros<T: Default + Clone>(length: usize) -> Vec<T> {
    vec![T::default(); length]
}

fn nanoseconds_of_a_call() -> f64 {
    const CALLS: u32 = 10_000;
    let function = Function::build("first", |b| {
        let (x, out, k) = (b.slice("x", Type::F32), b.slice_mut("out", Type::F32), b.parameter("k", Type::F32));
        out.set(0, x.get(0) * k);
    });
    let (kernel, mut out) = (function.and_then(|function| function.jit(&Options::new())).expect("it compiles"), [0f32]);
    let mut call = || black_box(&kernel).call::<()>((black_box(&[1f32][..]), &mut out, 2f32)).expect("no check fails");
    let best = (0..50).map(|_| time(|| (0..CALLS).for_each(|_| call()))).min().unwrap_or_default();
    best.as_secs_f64() * 1e9 / f64::from(CALLS)
}

fn main() -> ExitCode {
    let mut race = Race { wanted: std::env::args().skip(1).collect(), speed_ups: Vec::new() };
    println!("{:24}{:>8}{:>8}{:>8}", "ns a row", "vplan", "rustc", "ratio");
    queries::run(&mut race);
    arrays::run(&mut race);
    let all = &mut race.speed_ups;
    all.sort_by(f64::total_cmp);
    let Some(&worst) = all.first() else {
        eprintln!("no program has such a name");
        return ExitCode::FAILURE;
    };
    let mean = (all.iter().map(|each| each.ln()).sum::<f64>() / all.len() as f64).exp();
    println!("{} programs: geometric mean {mean:.2}, median {:.2}, worst {worst:.2}", all.len(), all[all.len() / 2]);
    println!("a call with two slices and a number takes {:.1} ns", nanoseconds_of_a_call());
    ExitCode::from(u8::from(mean < 2.5 || worst < 0.9))
}
