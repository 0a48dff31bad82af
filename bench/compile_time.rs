//! vplan's half of `bench/compile-time`.
//!
//! `compile_time time ROUNDS FILE` prints the nanoseconds of each compilation of the file's last function, from
//! parsed IR to callable code. `compile_time memory CYCLES` prints the resident kilobytes after a hundredth of that
//! many compile-call-drop cycles, and after all of them. `compile_time softmax` prints the least and the
//! median microseconds that building and compiling a softmax take.

use std::error::Error;
use std::time::Instant;

use vplan::{Function, Module, Options, Permission, Type};

type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;

fn main() -> Result {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match &arguments[..] {
        [mode, rounds, path] if mode == "time" => time(rounds.parse()?, path),
        [mode, cycles] if mode == "memory" => memory(cycles.parse()?),
        [mode] if mode == "softmax" => time_softmax(),
        _ => Err("usage: compile_time time ROUNDS FILE | memory CYCLES | softmax".into()),
    }
}

fn time(rounds: u32, path: &str) -> Result {
    let (text, options) = (std::fs::read(path)?, Options::default());
    let module = Module::parse(path, &text)?;
    let name = module.function_names().last().ok_or("the file has no function")?;
    for _ in 0..rounds {
        let start = Instant::now();
        let kernel = module.function(&name)?.jit(&options)?;
        let elapsed = start.elapsed();
        if let Some(reason) = kernel.fallback() {
            return Err(reason.into());
        }
        println!("{}", elapsed.as_nanos());
    }
    Ok(())
}

fn memory(cycles: i32) -> Result {
    let (numbers, options) = ([3; 100], Options::default());
    for cycle in 1..=cycles {
        let total: i32 = scaled_sum(cycle)?.jit(&options)?.call((&numbers[..],))?;
        assert_eq!(total, cycle.wrapping_mul(300));
        if cycle == cycles / 100 || cycle == cycles {
            let status = std::fs::read_to_string("/proc/self/status")?;
            let resident = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).ok_or("no VmRSS")?;
            println!("{}", resident.trim_end_matches("kB").trim());
        }
    }
    Ok(())
}

fn time_softmax() -> Result {
    let once = |_| {
        let start = Instant::now();
        let kernel = softmax()?.jit(&Options::default())?;
        assert!(kernel.remarks().iter().all(|remark| remark.declined().is_none()));
        Ok(start.elapsed().as_micros())
    };
    let mut times = (0..201).map(once).collect::<Result<Vec<_>>>()?;
    times.sort_unstable();
    println!("{} {}", times[0], times[100]);
    Ok(())
}

fn softmax() -> Result<Function> {
    Ok(Function::build("softmax", |b| {
        let (x, out) = (b.slice("x", Type::F32), b.slice_mut("out", Type::F32));
        let (top, sum) = (b.variable("top", f32::NEG_INFINITY), b.variable("sum", 0f32));
        b.for_range(0, x.len(), |i| top.set(top.get().max(x.get(i))));
        b.for_range(0, x.len(), |i| {
            let weight = (x.get(i) - top.get()).exp();
            out.set(i, weight);
            b.allow(Permission::Reassociate, || sum.set(sum.get() + weight));
        });
        b.for_range(0, x.len(), |i| out.set(i, out.get(i) / sum.get()));
    })?)
}

fn scaled_sum(factor: i32) -> Result<Function> {
    Ok(Function::build("scaled_sum", |b| {
        let (x, sum) = (b.slice("x", Type::I32), b.variable("sum", 0));
        b.for_range(0, x.len(), |i| sum.set(sum.get() + x.get(i) * factor));
        b.return_value(sum.get());
    })?)
}
