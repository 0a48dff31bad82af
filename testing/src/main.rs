//! Runs random loops against their scalar selves, and shrinks those that differ.

use std::collections::BTreeMap;
use std::error::Error;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use vplan_costmodel::Target;
use vplan_testing::{Case, Failure, Jit, Machine, Subject, Tester};

/// Runs random loops against their scalar selves, and shrinks those that differ.
#[derive(Parser)]
struct Arguments {
    /// How many loops to run
    #[arg(long, default_value_t = 1000)]
    count: u64,
    /// The seed of the first; the others follow it
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// The processors to choose among [default: all]
    #[arg(long, value_delimiter = ',', value_parser = Target::named)]
    cpu: Vec<Target>,
    /// Also compile the loops in batches and run them on this target of bench/race, such as neon or rvv512
    #[arg(long, conflicts_with = "cpu", value_parser = Machine::named)]
    machine: Option<Machine>,
    /// Skip the seeds whose loop lacks this shape, as --coverage names it
    #[arg(long)]
    shape: Option<String>,
    /// Where to write a .ll file for each failure, and its code at each stage
    #[arg(long, default_value = "target/random-loops")]
    out: PathBuf,
    /// How many failures with a like message to shrink and write; 0 writes all as they are
    #[arg(long, default_value_t = 2)]
    shrink: u32,
    /// Use only the interpreter, even for processors whose code this one can run
    #[arg(long)]
    no_jit: bool,
    /// Print each seed before it runs, to find one that crashes or hangs
    #[arg(long)]
    trace: bool,
    /// Print how often each shape, operation and form came up
    #[arg(long)]
    coverage: bool,
}

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let arguments = Arguments::parse();
    let targets = match arguments.machine {
        Some(machine) => vec![Target::named(machine.cpu)?],
        None if arguments.cpu.is_empty() => Target::all().collect(),
        None => arguments.cpu.clone(),
    };
    // A panic is reported as a failure, under its place.
    std::panic::set_hook(Box::new(|panic| {
        PANICKED_AT.set(panic.location().map(ToString::to_string).unwrap_or_default());
    }));
    let mut tester = Tester::new((!arguments.no_jit).then(Jit::default), arguments.machine);
    let mut failures = BTreeMap::<String, u32>::new();
    for seed in (arguments.seed..arguments.seed + arguments.count).map(Some).chain([None]) {
        if let Some(seed) = seed.filter(|_| arguments.trace) {
            eprintln!("{seed}");
        }
        let found = match seed.map(|seed| Case::new(seed, &targets)) {
            Some(case) if arguments.shape.as_deref().is_some_and(|shape| !case.program.shapes.contains(shape)) => {
                continue;
            }
            Some(case) => tester.check(&case),
            None => tester.finish(),
        };
        for (case, failure) in found {
            let alike = failures.entry(kind(&failure)).or_default();
            *alike += 1;
            if *alike <= arguments.shrink {
                let (case, failure) = tester.shrink(&case, failure);
                report(&arguments, &case, &failure)?;
            } else if arguments.shrink == 0 {
                report(&arguments, &case, &failure)?;
            }
        }
    }
    if arguments.coverage {
        print!("{}", tester.coverage);
    }
    failures.iter().for_each(|(kind, count)| println!("{count:6} {kind}"));
    tester.coverage.counts("totals").for_each(|(name, count)| print!("{count} {name}, "));
    println!("{} failed", failures.values().sum::<u32>());
    Ok(if failures.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

thread_local! {
    static PANICKED_AT: std::cell::RefCell<String> = const { std::cell::RefCell::new(String::new()) };
}

/// The start of a failure's message, without its numbers.
fn kind(failure: &Failure) -> String {
    let message = failure.cause.split([';', '\n']).next().unwrap_or_default();
    let words = message.split(' ').filter(|word| !word.contains(|letter: char| letter.is_ascii_digit()));
    let place = if failure.stage == "panic" { PANICKED_AT.take() } else { String::new() };
    format!("{} {place}: {}", failure.stage, words.take(10).collect::<Vec<_>>().join(" "))
}

fn report(arguments: &Arguments, case: &Case, failure: &Failure) -> std::io::Result<()> {
    std::fs::create_dir_all(&arguments.out)?;
    let path = arguments.out.join(format!("{}.ll", case.seed));
    std::fs::write(&path, case.report(failure))?;
    println!("{} {}\n    {}", path.display(), case.setup, failure.to_string().lines().next().unwrap_or_default());
    let stages = std::panic::catch_unwind(|| {
        let subject = Subject::new(case.program.function(&case.setup.target)?, &case.setup)?;
        Ok::<_, Failure>(format!("{}\n{}", subject.vector, subject.lowered.function))
    });
    std::fs::write(path.with_extension("txt"), stages.ok().and_then(Result::ok).unwrap_or_else(|| failure.to_string()))
}
