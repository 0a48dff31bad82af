//! `vplan cc`: clang, with this vectorizer in place of its own.
//!
//! Clang's driver says which programs it would run. Each run of the compiler that would vectorize becomes five steps:
//! clang's front end, LLVM's passes up to the loop vectorizer, ours, the remaining passes, and clang's back end.

mod jobs;
mod pipeline;

use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::process::{Command, ExitCode, ExitStatus};

use anyhow::{Context, Result};
use clap::Args;
use jobs::{Job, Jobs};
use vplan::Module;

use super::diagnostic::{self, Severity, Sources};
use super::planning::Choices;

#[derive(Args)]
#[command(disable_version_flag = true)]
pub struct Cc {
    #[command(flatten)]
    choices: Choices,
    /// Say on standard error what becomes of each loop
    #[arg(long)]
    remarks: bool,
    /// The clang to run, 18 or later, with `opt` beside it [default: clang-22, else clang]
    #[arg(long, value_name = "PROGRAM")]
    clang: Option<OsString>,
    /// What clang takes; the options above come first
    #[arg(value_name = "CLANG-ARGS", trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<OsString>,
}

impl Cc {
    pub fn run(self) -> Result<ExitCode> {
        let folder = tempfile::tempdir().context("cannot make a temporary folder")?;
        let candidates = self.clang.clone().map_or(vec!["clang-22".into(), "clang".into()], |clang| vec![clang]);
        let (clang, listed) = jobs::list(&candidates, &self.arguments, folder.path())?;
        let Some(Jobs { jobs, warnings }) = listed.filter(|listed| self.has_work(&listed.jobs)) else {
            return run(Command::new(clang).args(&self.arguments)).map(exit_code);
        };
        warnings.iter().for_each(|warning| diagnostic::report(warning));
        // As clang does, go on to the other sources after an error, but do not link.
        let mut failure = None;
        for job in &jobs {
            if failure.is_none() || job.is_compiler() {
                let status =
                    if job.vectorizes() { self.compile(job, folder.path())? } else { run(&mut job.command())? };
                failure = failure.or(Some(status).filter(|status| !status.success()));
            }
        }
        Ok(failure.map_or(ExitCode::SUCCESS, exit_code))
    }

    /// Whether a vectorizer would run, and ours can take its place.
    fn has_work(&self, jobs: &[Job]) -> bool {
        let mut vectorizing = jobs.iter().filter(|job| job.vectorizes()).peekable();
        let any = vectorizing.peek().is_some();
        let obstacle = vectorizing.find_map(Job::obstacle);
        if let Some(option) = obstacle {
            let text = format!("with `{option}` LLVM's passes cannot be run in two halves, so clang vectorizes this");
            diagnostic::report(&diagnostic::warning(&text));
        }
        any && obstacle.is_none()
    }

    /// Does the work of `job`, and returns the status of the last program that ran.
    fn compile(&self, job: &Job, folder: &Path) -> Result<ExitStatus> {
        let [source, scalar, vector, optimized] =
            ["source.bc", "scalar.ll", "vector.ll", "optimized.bc"].map(|name| folder.join(name));
        let status = run(&mut job.front_end(&source))?;
        if !status.success() {
            return Ok(status);
        }
        let [before, after] = pipeline::halves(job, &source)?;
        succeed(job.optimizer(&before, &source, &scalar).arg("-S"))?;
        self.vectorize(job.source(), &scalar, &vector)?;
        succeed(&mut job.optimizer(&after, &vector, &optimized))?;
        run(job.on_ir(&optimized).arg("-disable-llvm-passes"))
    }

    fn vectorize(&self, source: &str, scalar: &Path, vector: &Path) -> Result<()> {
        let text = fs::read(scalar)?;
        let compiled = Module::parse(&format!("the IR of {source}"), &text)?.vectorize(&self.choices.options())?;
        if self.remarks {
            let (remarks, mut sources) = (compiled.remarks(), Sources::default());
            remarks.iter().for_each(|remark| diagnostic::report(&sources.remark(remark, Severity::Remark)));
            let vectorized = remarks.iter().filter(|remark| remark.declined().is_none()).count();
            diagnostic::report(&format!("{source}: vectorized {vectorized} of {} loops", remarks.len()));
        }
        Ok(fs::write(vector, compiled.code())?)
    }
}

fn run(command: &mut Command) -> Result<ExitStatus> {
    command.status().with_context(|| format!("cannot run `{}`", command.get_program().display()))
}

fn succeed(command: &mut Command) -> Result<()> {
    let status = run(command)?;
    anyhow::ensure!(status.success(), "`{}` failed with {status}", command.get_program().display());
    Ok(())
}

fn exit_code(status: ExitStatus) -> ExitCode {
    status.code().and_then(|code| u8::try_from(code).ok()).map_or(ExitCode::FAILURE, ExitCode::from)
}
