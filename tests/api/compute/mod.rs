//! Compute shaders on the CPU. Each expected result is worked out in Rust.

mod bounds;
mod corpus;
mod errors;
mod functions;
mod languages;
mod plans;
mod subgroups;
mod textures;
mod workgroups;

use std::fmt::Debug;

use vplan::shader::{Compute, Dispatch, Language, Pipeline, Shader};
use vplan::{Error, Options, Tail, Target};

use crate::FOREIGN;

/// Declares `x`, which is read, `y`, which is written, and a `main` that has every id.
fn wgsl(declarations: &str, size: &str, body: &str) -> String {
    format!(
        "@group(0) @binding(0) var<storage> x: array<u32>;
        @group(0) @binding(1) var<storage, read_write> y: array<u32>;
        {declarations}
        @compute @workgroup_size({size})
        fn main(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_id) place: vec3u,
            @builtin(local_invocation_index) i: u32, @builtin(workgroup_id) group: vec3u,
            @builtin(num_workgroups) groups: vec3u) {{ {body} }}"
    )
}

fn parse(source: &str) -> Shader {
    let language = if source.contains("#version") { Language::GlslCompute } else { Language::Wgsl };
    Shader::parse("test", source.as_bytes(), language).unwrap_or_else(|error| panic!("{error}\n{source}"))
}

fn compile(source: &str) -> Compute {
    parse(source).jit(&Pipeline::new(), &Options::new()).unwrap_or_else(|error| panic!("{error}\n{source}"))
}

/// Runs a dispatch in one of several ways.
type Run<'r> = &'r dyn Fn(Dispatch, [u32; 3]) -> Result<(), Error>;

/// What `work` gives, which must be the same in the interpreter, as scalar code, as the planner likes it, vectorized by
/// force, and for a CPU that needs the interpreter.
#[track_caller]
fn in_every_way<T: PartialEq + Debug>(shader: &Shader, pipeline: &Pipeline, work: impl Fn(&Compute, Run) -> T) -> T {
    let jit = |options: &Options| shader.jit(pipeline, options).unwrap_or_else(|error| panic!("{error}"));
    let (scalar, forced) = (Options::new().vectorize(false), Options::new().force(true));
    let expected = work(&jit(&scalar), &|dispatch, workgroups| dispatch.interpret(workgroups));
    let foreign = forced.clone().target(Target::named(FOREIGN).unwrap());
    let [masked, overlapping] = [Tail::Mask, Tail::Overlap].map(|tail| forced.clone().vf(8).tail(tail));
    for options in [scalar, Options::new(), forced.vf(4).uf(3), masked, overlapping, foreign] {
        assert_eq!(work(&jit(&options), &|dispatch, workgroups| dispatch.run(workgroups)), expected, "{options:?}");
    }
    expected
}

/// What binding 1 holds after a run, if it starts as `length` zeros and binding 0 is `x`.
#[track_caller]
fn output_of(shader: &Shader, pipeline: &Pipeline, workgroups: [u32; 3], x: &[u32], length: usize) -> Vec<u32> {
    in_every_way(shader, pipeline, |compute, run| {
        let mut y = vec![0; length];
        run(compute.dispatch().buffer(0, 0, x).buffer(0, 1, &mut y), workgroups).unwrap();
        y
    })
}

#[track_caller]
fn output(source: &str, workgroups: u32, x: &[u32], length: usize) -> Vec<u32> {
    output_of(&parse(source), &Pipeline::new(), [workgroups, 1, 1], x, length)
}

fn numbers(count: usize) -> Vec<u32> {
    let mut random = fastrand::Rng::with_seed(count as u64);
    (0..count).map(|_| random.u32(1..1000)).collect()
}

fn each(count: usize, value: impl FnMut(usize) -> u32) -> Vec<u32> {
    (0..count).map(value).collect()
}
