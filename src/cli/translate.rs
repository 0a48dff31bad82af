//! `vplan opt` and `vplan compile`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use vplan::{Compiled, Module, Options};

use super::diagnostic::{self, Severity, Sources};
use super::files;
use super::planning::Planning;

#[derive(Args)]
pub struct Opt {
    /// Where the vector IR goes
    #[arg(short, long, value_name = "FILE", default_value = "-")]
    output: PathBuf,
    #[command(flatten)]
    translation: Translation,
}

#[derive(Args)]
pub struct Compile {
    /// Where the object goes
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    translation: Translation,
}

#[derive(Args)]
struct Translation {
    #[command(flatten)]
    planning: Planning,
    /// Say on standard error what becomes of each loop
    #[arg(long)]
    remarks: bool,
}

impl Opt {
    pub fn run(self) -> Result<ExitCode> {
        self.translation.run(&self.output, |module, options| module.vectorize(options))
    }
}

impl Compile {
    pub fn run(self) -> Result<ExitCode> {
        self.translation.run(&self.output, |module, options| module.compile(options))
    }
}

impl Translation {
    fn run<T: AsRef<[u8]>>(
        &self,
        output: &Path,
        translate: fn(&Module, &Options) -> Result<Compiled<T>, vplan::Error>,
    ) -> Result<ExitCode> {
        let compiled = self.planning.with_module(|module| translate(module, &self.planning.options()))?;
        let remarks = compiled.remarks();
        if self.remarks {
            let mut sources = Sources::default();
            remarks.iter().for_each(|remark| diagnostic::report(&sources.remark(remark, Severity::Remark)));
        }
        let vectorized = remarks.iter().filter(|remark| remark.declined().is_none()).count();
        diagnostic::report(&format!("vectorized {vectorized} of {} loops", remarks.len()));
        self.planning.check_required(remarks)?;
        files::write(output, compiled.code().as_ref())?;
        Ok(ExitCode::SUCCESS)
    }
}
