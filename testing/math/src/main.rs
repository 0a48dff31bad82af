//! Measures the greatest error of each math function, and fails if one is past its bound. See `docs/math.md`.
//!
//! Each result is compared with CORE-MATH's correctly rounded one. Where they differ, the error is measured.

mod functions;
mod inputs;
mod subject;

use std::error::Error;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use functions::{FUNCTIONS, Function};
use libloading::Library;
use subject::Subject;
use vplan::{Kernel, Type};

const BATCH: u64 = 1 << 11;

/// Prints the greatest error of each math function in ULPs, as the rows of a table.
#[derive(Parser)]
struct Arguments {
    /// C's names of the functions; all if none is given.
    functions: Vec<String>,
    /// The random arguments for each function and type.
    #[arg(long, default_value_t = 1_000_000)]
    samples: u64,
    /// Their seed.
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Takes every `f32` for the functions of one argument.
    #[arg(long)]
    exhaustive: bool,
    /// Checks loops from a shared library, such as `approximate_exp_f32(n, x, y, out)`, in place of the JIT's.
    #[arg(long)]
    library: Option<PathBuf>,
}

/// A float type.
trait Real: Copy + Default + Into<f64> {
    const NAME: &str;
    const TYPE: Type;
    const PRECISION: i32;
    const GREATEST_EXPONENT: i32;

    fn of(value: f64) -> Self;
    fn from_bits(bits: u64) -> Self;
    fn bits(self) -> u64;
    fn is_nan(self) -> bool;
    fn oracle(function: &Function) -> fn(Self, Self) -> Self;
    fn call(kernel: &Kernel, x: &[Self], y: &[Self], out: &mut [Self]) -> Result<(), vplan::Error>;

    fn stepped(self, steps: i64) -> Self {
        Self::from_bits(self.bits().wrapping_add_signed(steps))
    }
}

macro_rules! real {
    ($float:ident, $bits:ident, $type:ident, $oracle:ident) => {
        impl Real for $float {
            const NAME: &str = stringify!($float);
            const TYPE: Type = Type::$type;
            const PRECISION: i32 = $float::MANTISSA_DIGITS as i32;
            const GREATEST_EXPONENT: i32 = $float::MAX_EXP - 1;

            fn of(value: f64) -> Self {
                value as Self
            }

            fn from_bits(bits: u64) -> Self {
                $float::from_bits(bits as $bits)
            }

            fn bits(self) -> u64 {
                self.to_bits().into()
            }

            fn is_nan(self) -> bool {
                self.is_nan()
            }

            fn oracle(function: &Function) -> fn(Self, Self) -> Self {
                function.$oracle
            }

            fn call(kernel: &Kernel, x: &[Self], y: &[Self], out: &mut [Self]) -> Result<(), vplan::Error> {
                kernel.call((x, y, out))
            }
        }
    };
}

real!(f32, u32, F32, single);
real!(f64, u64, F64, double);

/// The greatest error so far, and where it is.
#[derive(Clone, Copy, Default)]
struct Worst {
    error: f64,
    arguments: (f64, f64),
    found: f64,
}

fn is_special((x, y): (f64, f64)) -> bool {
    x == 0.0 || y == 0.0 || !x.is_finite() || !y.is_finite()
}

/// The error of a result that is not the correctly rounded one. It is infinite where C prescribes the result.
fn error<T: Real>(function: &Function, (x, y): (f64, f64), found: f64, expected: f64) -> f64 {
    let has_other_sign = found.is_sign_negative() != expected.is_sign_negative();
    if is_special((x, y)) || found.is_nan() || expected.is_nan() || has_other_sign {
        return f64::INFINITY;
    }
    // It is no less than half an ULP, whatever the wider library says.
    Some((function.error)(T::TYPE == Type::F32, x, y, found)).filter(|error| *error > 0.49).unwrap_or(f64::INFINITY)
}

impl Worst {
    fn update<T: Real>(&mut self, function: &Function, [x, y, expected]: [&[T]; 3], found: &[T]) {
        let differs = |(&a, &b): (&T, &T)| (a.bits() != b.bits()) & !(a.is_nan() & b.is_nan());
        // With no early exit this becomes vector code.
        if found.iter().zip(expected).fold(true, |same, pair| same & !differs(pair)) {
            return;
        }
        for (place, (&found, &expected)) in found.iter().zip(expected).enumerate().filter(|&(_, pair)| differs(pair)) {
            let arguments = (x[place].into(), y[place].into());
            if is_special(arguments) || error_bound(found, expected) > self.error {
                let error = error::<T>(function, arguments, found.into(), expected.into());
                *self = if error > self.error { Self { error, arguments, found: found.into() } } else { *self };
            }
        }
    }
}

/// No less than the error of `found`, given the correctly rounded result.
fn error_bound<T: Real>(found: T, expected: T) -> f64 {
    let [own, below, above] =
        [found, expected.stepped(-1), expected.stepped(1)].map(|x| x.bits() >> (T::PRECISION - 1));
    let has_one_ulp = own == below && own == above && !found.is_nan();
    if has_one_ulp { found.bits().abs_diff(expected.bits()) as f64 + 0.5 } else { f64::INFINITY }
}

/// The correctly rounded results for consecutive floats. Most such runs are tiny or huge, and then their ends show
/// that a monotonic function is constant or the identity all the way.
fn expected_in_run<T: Real>(function: &Function, x: &[T]) -> Vec<T> {
    let (oracle, ends) = (T::oracle(function), [x[0], x[x.len() - 1]]);
    let is_monotonic = !matches!(function.name, "sin" | "cos" | "tan") || x[0].into().abs() < 1.0;
    match ends.map(|end| oracle(end, end)) {
        [first, last] if is_monotonic && first.bits() == last.bits() => vec![first; x.len()],
        results if is_monotonic && results.map(T::bits) == ends.map(T::bits) => x.to_vec(),
        _ => x.iter().map(|&x| oracle(x, x)).collect(),
    }
}

/// The precise and the approximate function's worst results.
fn measure<T: Real>(
    function: &Function,
    arguments: &Arguments,
    library: Option<&Library>,
) -> Result<[Worst; 2], Box<dyn Error>> {
    let subjects = [Subject::new(function, true, library)?, Subject::new(function, false, library)?];
    let (mut worst, mut found) = ([Worst { error: 0.5, ..Worst::default() }; 2], Vec::new());
    let mut check = |x: &[T], y: &[T], expected: &[T]| {
        found.resize(x.len(), T::default());
        for (subject, worst) in subjects.iter().zip(&mut worst) {
            found.fill(T::of(-7.25));
            subject.run(x, y, &mut found);
            worst.update(function, [x, y, expected], &found);
        }
    };
    let mut check_pairs = |pairs: Vec<(T, T)>| {
        let (x, y): (Vec<T>, Vec<T>) = pairs.iter().map(|&(x, y)| (x, if function.is_binary { y } else { x })).unzip();
        check(&x, &y, &Vec::from_iter(pairs.into_iter().map(|(x, y)| T::oracle(function)(x, y))));
    };
    check_pairs(inputs::special());
    if arguments.exhaustive && T::TYPE == Type::F32 && !function.is_binary {
        for first in (0..=u32::MAX).step_by(BATCH as usize) {
            let x: Vec<T> = (0..BATCH as u32).map(|place| T::from_bits((first + place).into())).collect();
            check(&x, &x, &expected_in_run(function, &x));
        }
    } else {
        let mut random = fastrand::Rng::with_seed(arguments.seed);
        for _ in 0..arguments.samples.div_ceil(BATCH) {
            // Lengths vary, so that tails are checked too.
            check_pairs((0..BATCH + random.u64(..64)).map(|_| inputs::random(function.name, &mut random)).collect());
        }
    }
    Ok(worst)
}

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let arguments = Arguments::parse();
    if let Some(name) = arguments.functions.iter().find(|name| FUNCTIONS.iter().all(|known| known.name != *name)) {
        return Err(format!("there is no function `{name}`").into());
    }
    #[expect(unsafe_code, reason = "loads the library that the user names")]
    // SAFETY: it holds compiled loops, and does nothing when it is loaded.
    let library = arguments.library.as_ref().map(|path| unsafe { Library::new(path) }).transpose()?;
    let is_asked = |name| arguments.functions.is_empty() || arguments.functions.iter().any(|asked| asked == name);
    let mut status = ExitCode::SUCCESS;
    println!("| Function | `f32` | approximate | `f64` | approximate |\n|---|---|---|---|---|");
    for function in FUNCTIONS.iter().filter(|function| is_asked(function.name)) {
        let single = measure::<f32>(function, &arguments, library.as_ref())?;
        let worst = [single, measure::<f64>(function, &arguments, library.as_ref())?].concat();
        let errors: Vec<_> = worst.iter().map(|worst| format!("{:.2}", (worst.error * 100.0).ceil() / 100.0)).collect();
        println!("| `{}` | {} |", function.name, errors.join(" | "));
        let bounds = [if function.name == "erfc" { 2.0 } else { 1.0 }, 3.5];
        for (column, Worst { error, arguments, found }) in worst.into_iter().enumerate() {
            if error > bounds[column % 2] {
                eprintln!("{}{arguments:?} is {found:?} in column {}: {error:.3} ULP off", function.name, column + 1);
                status = ExitCode::FAILURE;
            }
        }
    }
    Ok(status)
}
