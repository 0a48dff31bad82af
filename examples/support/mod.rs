//! What the examples share: compiling a function both ways, and timing the two.

#![allow(dead_code, reason = "no example needs all of it")]

use std::hint::black_box;
use std::time::{Duration, Instant};

use vplan::{Error, Function, Kernel, Options, Target};

/// Prints the plan of `function`, the time to compile it, and how much faster `call` is than with scalar code.
pub fn report(
    function: &Function,
    elements: usize,
    mut call: impl FnMut(&Kernel) -> Result<(), Error>,
) -> Result<(), Error> {
    let explained = function.jit(&Options::new().explain(true))?;
    for remark in explained.remarks() {
        println!("{remark}");
        remark.plans().iter().take(1).for_each(|plan| println!("\n{plan}\n"));
    }
    if let Some(reason) = explained.fallback() {
        println!("This runs in the interpreter, so there is nothing to time: {reason}");
        return call(&explained);
    }

    let compiling = fastest(1, || function.jit(&Options::new()).map(drop))?;
    let caveat = if cfg!(debug_assertions) { ", by a debug build; `--release` is many times as fast" } else { "" };
    println!("compiled for {} in {compiling:.0?}{caveat}", Target::host());
    let scalar = function.jit(&Options::new().vectorize(false))?;
    let [scalar, vector] = [fastest(20, || call(&scalar))?, fastest(20, || call(&explained))?];
    let speed_up = scalar.div_duration_f64(vector);
    println!("{elements} elements take {vector:.2?}, against {scalar:.2?} as scalar code: {speed_up:.1} times as fast");
    Ok(())
}

/// The time of one `step`, in the fastest of some batches. Other work on the machine only ever adds time.
pub fn fastest(batch: u32, mut step: impl FnMut() -> Result<(), Error>) -> Result<Duration, Error> {
    (0..50).try_fold(Duration::MAX, |best, _| {
        let start = Instant::now();
        (0..batch).try_for_each(|_| black_box(step()))?;
        Ok(best.min(start.elapsed() / batch))
    })
}
