//! The public API, used as an embedding program would use it.

mod calls;
#[cfg(feature = "shader")]
mod compute;
mod denied;
mod folders;
mod halves;
mod math;
mod modules;
mod nests;
mod operations;
mod programs;
mod remarks;
mod results;
mod saved;
mod schedules;

use vplan::{Function, Kernel, Options, Target, Type};

/// A CPU with a back end, whose code this host cannot run.
const FOREIGN: &str = if cfg!(target_arch = "aarch64") { "skylake-avx512" } else { "neoverse-v1" };

/// A function as scalar code, as the planner likes it, vectorized by force, and for a CPU that needs the interpreter.
fn kernels(function: &Function) -> [Kernel; 4] {
    let foreign = Options::new().target(Target::named(FOREIGN).unwrap()).force(true);
    [Options::new().vectorize(false), Options::new(), Options::new().force(true).uf(3), foreign]
        .map(|options| function.jit(&options).unwrap_or_else(|error| panic!("{error}\n{options:?}\n{function}")))
}

/// `y[i] += a * x[i]` over all of `x`, with the store under tag 7.
fn axpy() -> Function {
    let built = Function::build("axpy", |b| {
        let (a, x, y) = (b.parameter("a", Type::I32), b.slice("x", Type::I32), b.slice_mut("y", Type::I32));
        b.for_range(0, x.len(), |i| b.tagged(7, || y.set(i, y.get(i) + a * x.get(i))));
    });
    built.unwrap()
}

#[test]
fn what_outlives_building_can_be_shared_between_threads() {
    fn shareable<T: Send + Sync>() {}
    shareable::<(Function, Kernel, Options, Target, vplan::Error, vplan::Remark, vplan::HostFunction)>();
    shareable::<(vplan::Module, vplan::Compiled<String>, vplan::Argument)>();
}
