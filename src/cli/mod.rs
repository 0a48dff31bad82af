//! The subcommands. The exit status is 0 when done, 1 for bad input or an unmet `--require`, and 2 for bad usage.

mod cc;
mod diagnostic;
mod explain;
mod files;
mod picture;
mod planning;
#[cfg(feature = "shader")]
mod report;
#[cfg(feature = "shader")]
mod run;
#[cfg(feature = "shader")]
mod shader;
mod targets;
mod translate;

use std::process::ExitCode;

use clap::Parser;

/// Vectorizes the loops of LLVM IR, and runs and lowers shaders, on a graph of recipes.
#[derive(Parser)]
#[command(name = "vplan", version, after_help = "A file named `-` is standard input or output.")]
enum Command {
    /// Vectorize LLVM IR, and write LLVM IR
    Opt(translate::Opt),
    /// Vectorize LLVM IR, and write an object file
    Compile(translate::Compile),
    /// Show each loop's plan, candidates and costs, or why it stays scalar
    Explain(explain::Explain),
    /// Run clang with this vectorizer ahead of its own, for use as CC
    Cc(cc::Cc),
    /// Run a WGSL, GLSL or SPIR-V compute shader on the CPU
    #[cfg(feature = "shader")]
    Run(run::Run),
    /// Lower WGSL, GLSL or SPIR-V shaders for a GPU
    #[cfg(feature = "shader")]
    Shader(shader::Lower),
    /// Compare two runs of `vplan shader --format json`, as shader-db does
    #[cfg(feature = "shader")]
    Report(report::Report),
    /// List the CPUs and GPUs, with their features
    Targets,
}

pub fn main() -> ExitCode {
    // A fault in planning costs only that loop's vector code, so it must not read like a crash.
    std::panic::set_hook(Box::new(|panic| {
        diagnostic::report(&diagnostic::warning(&format!("internal fault; please report it: {panic}")));
    }));
    let outcome = match Command::parse() {
        Command::Opt(command) => command.run(),
        Command::Compile(command) => command.run(),
        Command::Explain(command) => command.run(),
        Command::Cc(command) => command.run(),
        #[cfg(feature = "shader")]
        Command::Run(command) => command.run(),
        #[cfg(feature = "shader")]
        Command::Shader(command) => command.run(),
        #[cfg(feature = "shader")]
        Command::Report(command) => command.run(),
        Command::Targets => targets::run(),
    };
    outcome.unwrap_or_else(|error| {
        diagnostic::report(&diagnostic::failure(&error));
        ExitCode::FAILURE
    })
}
