//! The flags and steps that `opt`, `compile` and `explain` share.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, value_parser};
use vplan::{Module, Options, Remark, Tail, Target};

use super::diagnostic::{self, InFile, Severity};
use super::files::Input;

const TAILS: [(&str, Tail); 4] =
    [("epilogue", Tail::Epilogue), ("mask", Tail::Mask), ("evl", Tail::Evl), ("overlap", Tail::Overlap)];

/// An input, and how to plan its loops.
#[derive(Args)]
pub struct Planning {
    /// LLVM IR as text; for `explain`, also a compute shader that ends in .wgsl, .comp or .spv
    pub input: PathBuf,
    #[command(flatten)]
    choices: Choices,
    /// Fail unless every loop is vectorized
    #[arg(long)]
    require: bool,
}

/// The flags that become [`Options`].
#[derive(Args)]
pub struct Choices {
    /// One of LLVM's CPU names, `rv64gcv` or `native` [default: each function's attributes, else the host]
    #[arg(long, value_name = "NAME")]
    cpu: Option<Target>,
    /// Use this many lanes, times vscale on a scalable target
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    vf: Option<u32>,
    /// Unroll the vector loop this many times
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    uf: Option<u32>,
    /// Run the last iterations this way
    #[arg(long, ignore_case = true, value_parser = PossibleValuesParser::new(TAILS.map(|(name, _)| name)).try_map(tail))]
    tail: Option<Tail>,
    /// Take the cheapest vector plan even where scalar code is cheaper
    #[arg(long)]
    force: bool,
    /// Never read past the end of an array, not even within a page that the scalar code reads
    #[arg(long)]
    no_read_past_exit: bool,
    /// Replace calls of `exp`, `sin` and the like by code within 1 ULP, which sets no `errno`
    #[arg(long)]
    inline_math: bool,
}

fn tail(name: String) -> Result<Tail, &'static str> {
    TAILS.iter().find(|(known, _)| known.eq_ignore_ascii_case(&name)).map(|&(_, tail)| tail).ok_or("no such tail")
}

impl Choices {
    pub fn options(&self) -> Options {
        let options =
            Options::new().force(self.force).read_past_exit(!self.no_read_past_exit).inline_math(self.inline_math);
        let options = self.cpu.into_iter().fold(options, Options::target);
        let options = self.vf.into_iter().fold(options, Options::vf);
        let options = self.uf.into_iter().fold(options, Options::uf);
        self.tail.into_iter().fold(options, Options::tail)
    }
}

impl Planning {
    pub fn options(&self) -> Options {
        self.choices.options()
    }

    /// Reads the input and runs `step` on it. An error at a place in the input shows that line.
    pub fn with_module<T>(&self, step: impl FnOnce(&Module) -> Result<T, vplan::Error>) -> Result<T> {
        let input = Input::read(&self.input, Module::SIZE_LIMIT)?;
        let done = Module::parse(&input.name, &input.bytes).and_then(|module| {
            module.warnings(&self.options()).iter().for_each(|text| diagnostic::report(&diagnostic::warning(text)));
            step(&module)
        });
        done.map_err(|error| InFile { error, input }.into())
    }

    /// Under `--require`, reports each loop that stays scalar, and fails if there is one.
    pub fn check_required<'a>(&self, remarks: impl IntoIterator<Item = &'a Remark>) -> Result<()> {
        let scalar: Vec<_> = remarks.into_iter().filter(|remark| self.require && remark.declined().is_some()).collect();
        let mut sources = diagnostic::Sources::default();
        scalar.iter().for_each(|remark| diagnostic::report(&sources.remark(remark, Severity::Error)));
        ensure!(scalar.is_empty(), "--require is given, and {} loop(s) stay scalar", scalar.len());
        Ok(())
    }
}
