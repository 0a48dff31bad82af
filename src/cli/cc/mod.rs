//! `vplan cc`: clang, with this vectorizer ahead of its own.
//!
//! Clang's driver says which programs it would run. Each run of the compiler that would vectorize becomes a
//! [`Compilation`], and the others run as they are.

mod compilation;
mod database;
mod jobs;
mod messages;
mod pipeline;
mod trace;

use std::ffi::OsString;
use std::process::{Command, ExitCode, ExitStatus};

use anyhow::{Context, Result};
use clap::Args;
use compilation::Compilation;
use jobs::{Job, Jobs};

use super::diagnostic;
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
        let Some(Jobs { version, jobs, warnings }) = listed.filter(|listed| has_work(&listed.jobs)) else {
            return run(Command::new(clang).args(&self.arguments)).map(exit_code);
        };
        warnings.iter().for_each(|warning| diagnostic::report(warning));
        database::write(clang, &self.arguments)?;
        // As clang does, go on to the other sources after an error, but do not link.
        let mut failure = None;
        for job in &jobs {
            if failure.is_none() || job.is_compiler() {
                let compilation = Compilation { cc: &self, job, version, folder: folder.path() };
                let status = if job.vectorizes() { compilation.run()? } else { run(&mut job.command())? };
                failure = failure.or(Some(status).filter(|status| !status.success()));
            }
        }
        Ok(failure.map_or(ExitCode::SUCCESS, exit_code))
    }
}

/// Whether a vectorizer would run, and ours can go ahead of it.
fn has_work(jobs: &[Job]) -> bool {
    let obstacle = jobs.iter().filter(|job| job.vectorizes()).find_map(|job| Some((job, job.obstacle()?)));
    if let Some((job, option)) = obstacle {
        warn(job, &format!("with `{option}` LLVM's passes cannot be run in two halves, so clang vectorizes this"));
    }
    obstacle.is_none() && jobs.iter().any(Job::vectorizes)
}

/// A warning about our own work. The source is not at fault, so `-Werror` does not make it an error.
fn warn(job: &Job, text: &str) {
    if !job.has("-w") {
        diagnostic::report(&diagnostic::warning(text));
    }
}

fn run(command: &mut Command) -> Result<ExitStatus> {
    command.status().with_context(|| format!("cannot run `{}`", command.get_program().display()))
}

fn exit_code(status: ExitStatus) -> ExitCode {
    status.code().and_then(|code| u8::try_from(code).ok()).map_or(ExitCode::FAILURE, ExitCode::from)
}
