//! Times compute shaders here and on lavapipe, with equal threads, and checks that both give the same results.
//!
//! `LP_NUM_THREADS` sets the threads of both, and `MESA_SHADER_CACHE_DISABLE=true` makes lavapipe compile. Arguments
//! name the shaders to take.

use std::time::Instant;

use vplan::Options;
use vplan::shader::{Compute, Language, Pipeline, Shader};
use vplan_lavapipe::vulkan::{Inputs, Resource};
use vplan_lavapipe::{floats, tools};

/// The best of this many counts.
const REPEATS: usize = 15;
/// The words of the input and of the output.
const WORDS: u32 = 1 << 20;

/// Each has one number at binding 0, its input at 1 and its output at 2.
struct Kernel {
    name: &'static str,
    source: &'static str,
    number: u32,
    workgroups: [u32; 3],
    /// Whether its output is floats, which may be rounded differently.
    gives_floats: bool,
}

macro_rules! kernel {
    ($name:literal, $number:expr, $workgroups:expr, $output:ty) => {
        Kernel {
            name: $name,
            source: include_str!(concat!("shaders/", $name, ".wgsl")),
            number: $number,
            workgroups: $workgroups,
            gives_floats: matches!(stringify!($output).as_bytes(), b"f32"),
        }
    };
}

const KERNELS: [Kernel; 10] = [
    kernel!("elementwise", WORDS, [WORDS / 64, 1, 1], f32),
    kernel!("reduction", 0, [WORDS / 256, 1, 1], f32),
    kernel!("scan", 0, [WORDS / 256, 1, 1], u32),
    kernel!("histogram", 0, [WORDS / 4096, 1, 1], u32),
    kernel!("product", 256, [16, 16, 1], f32),
    kernel!("blur", 512, [64, 64, 1], f32),
    kernel!("bodies", 2048, [32, 1, 1], f32),
    kernel!("sort", 64, [WORDS / 512, 1, 1], u32),
    kernel!("softmax", 1024, [WORDS / 1024, 1, 1], f32),
    kernel!("march", 512, [64, 64, 1], f32),
];

fn milliseconds<T>(work: impl FnOnce() -> T) -> (f64, T) {
    let start = Instant::now();
    let result = work();
    (1e3 * start.elapsed().as_secs_f64(), result)
}

/// The least of each side's times. The sides take turns, so that a busy machine slows both.
fn best<const SIDES: usize>(mut each: impl FnMut() -> [f64; SIDES]) -> [f64; SIDES] {
    let least = |best: [f64; SIDES], times: [f64; SIDES]| std::array::from_fn(|side| best[side].min(times[side]));
    (0..REPEATS).map(|_| each()).fold([f64::INFINITY; SIDES], least)
}

impl Kernel {
    fn compile(&self) -> Compute {
        let shader = Shader::parse(self.name, self.source.as_bytes(), Language::Wgsl).unwrap();
        shader.jit(&Pipeline::new(), &Options::new()).unwrap()
    }

    /// Our time and lavapipe's, to run and to compile.
    fn measure(&self, threads: usize) -> [[f64; 2]; 2] {
        let (number, input, mut output) = ([self.number; 4], floats(1, WORDS as usize), vec![0u32; WORDS as usize]);
        let storage = [&input, &output].map(|words| Resource::Storage(words.clone()));
        let inputs = Inputs::of([Resource::Uniform(number.into())].into_iter().chain(storage));
        let (code, mut theirs) = (tools::naga_without_clearing(self.source), inputs.upload());
        let (compute, pipeline) = (self.compile(), theirs.compile(&code));
        let running = best(|| {
            let dispatch = compute.dispatch().buffer(0, 0, &number).buffer(0, 1, &input).buffer(0, 2, &mut output);
            let ours = milliseconds(|| dispatch.threads(threads).run(self.workgroups).unwrap()).0;
            [ours, milliseconds(|| theirs.dispatch(pipeline, self.workgroups)).0]
        });
        self.check(&theirs.contents()[2], &output);
        let [ours, until_done, dispatching] = best(|| {
            let (creating, pipeline) = milliseconds(|| theirs.compile(&code));
            // What the first dispatch takes more than the second is the making of machine code.
            let [first, second] = [(); 2].map(|()| milliseconds(|| theirs.dispatch(pipeline, [1; 3])).0);
            [milliseconds(|| self.compile()).0, creating + first, second]
        });
        [running, [ours, until_done - dispatching]]
    }

    fn check(&self, expected: &[u32], found: &[u32]) {
        let is_near = |x: f32, y: f32| (x - y).abs() <= 1e-3 * x.abs() + 1e-5;
        let agree = |x: u32, y: u32| x == y || self.gives_floats && is_near(f32::from_bits(x), f32::from_bits(y));
        let wrong = expected.iter().zip(found).enumerate().find(|&(_, (&x, &y))| !agree(x, y));
        assert!(wrong.is_none() && found.iter().any(|&word| word != 0), "{} differs: {wrong:x?}", self.name);
    }
}

fn main() {
    let threads =
        std::env::var("LP_NUM_THREADS").ok().and_then(|threads| threads.parse().ok()).filter(|&count| count > 0);
    let threads: usize = threads.expect("set LP_NUM_THREADS to the number of threads");
    assert!(std::env::var("MESA_SHADER_CACHE_DISABLE").is_ok_and(|value| value == "true"), "turn Mesa's cache off");
    let names: Vec<String> = std::env::args().skip(1).collect();
    println!("| Shader | Run, ms | Lavapipe | Ratio | Compile, ms | Lavapipe | Ratio |\n|---|---|---|---|---|---|---|");
    let mut ratios = Vec::new();
    for kernel in KERNELS.iter().filter(|kernel| names.is_empty() || names.iter().any(|name| name == kernel.name)) {
        let times = kernel.measure(threads);
        let [running, compiling] =
            times.map(|[ours, theirs]| format!("{ours:.2} | {theirs:.2} | {:.1}", theirs / ours));
        println!("| {} | {running} | {compiling} |", kernel.name);
        ratios.push(times.map(|[ours, theirs]| theirs / ours));
    }
    let mean = |column: usize| (ratios.iter().map(|row| row[column].ln()).sum::<f64>() / ratios.len() as f64).exp();
    println!("| geometric mean | | | {:.1} | | | {:.1} |", mean(0), mean(1));
}
