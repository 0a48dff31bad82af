//! `vplan explain`.

mod json;
mod page;
mod text;

use std::path::PathBuf;
use std::process::ExitCode;

use anstream::ColorChoice;
use anyhow::{Result, ensure};
use clap::builder::PossibleValuesParser;
use clap::{Args, ValueEnum};
use itertools::Itertools;
use vplan::{Module, Plan, Remark};

use super::planning::Planning;
use super::{files, picture};

#[derive(Args)]
pub struct Explain {
    #[command(flatten)]
    planning: Planning,
    /// Show the plan after this pass, or after each, in place of the final plan
    #[arg(long, value_name = "PASS", ignore_case = true)]
    #[arg(value_parser = PossibleValuesParser::new(Plan::pass_names().chain(["all"])))]
    after: Option<String>,
    /// How to write it
    #[arg(long, value_enum, ignore_case = true, default_value_t = Format::Text)]
    format: Format,
    /// Show only the loops of this function
    #[arg(long, value_name = "NAME")]
    function: Option<String>,
    /// Where it goes
    #[arg(short, long, value_name = "FILE", default_value = "-")]
    output: PathBuf,
    #[cfg(feature = "shader")]
    #[command(flatten)]
    shader: super::run::Settings,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    /// Remarks, candidates, plans, forms and machine code
    Text,
    /// An array with an object for each loop
    Json,
    /// The recipe graphs, for Graphviz
    Dot,
    /// One self-contained page
    Html,
}

impl Explain {
    pub fn run(self) -> Result<ExitCode> {
        #[cfg(feature = "shader")]
        if !self.shader.is_empty() || vplan::shader::Language::of_path(&self.planning.input).is_some() {
            let compute = self.shader.compile(&self.planning.input, &self.planning.options().explain(true))?;
            let listing = || Listing { function: compute.name().into(), code: compute.disassemble() };
            let listings = self.has_listings().then(listing).into_iter().collect_vec();
            return self.show(compute.remarks(), &listings, self.shows(compute.name()));
        }
        let (compiled, listings, is_defined) = self.planning.with_module(|module| {
            let compiled = module.vectorize(&self.planning.options().explain(true))?;
            let listings = self.listings(module, compiled.remarks());
            Ok((compiled, listings, module.function_names().any(|name| self.shows(&name))))
        })?;
        self.show(compiled.remarks(), &listings, is_defined)
    }

    fn show(&self, remarks: &[Remark], listings: &[Listing], is_defined: bool) -> Result<ExitCode> {
        ensure!(is_defined || self.function.is_none(), "no function `{}` is defined", self.function.iter().format(""));

        let remarks = remarks.iter().filter(|remark| self.shows(remark.function()));
        let loops = remarks.clone().map(|remark| Loop { remark, plans: self.plans(remark) }).collect_vec();
        let text = match self.format {
            Format::Text if self.is_coloured() => text::render(&loops, listings)?,
            Format::Text => anstream::adapter::strip_str(&text::render(&loops, listings)?).to_string(),
            Format::Json => json::render(&loops),
            Format::Dot => picture::dot(&loops.iter().map(page::subject).collect_vec()),
            Format::Html => picture::html(&loops.iter().map(page::subject).collect_vec()),
        };
        files::write(&self.output, text.as_bytes())?;
        self.planning.check_required(remarks)?;
        Ok(ExitCode::SUCCESS)
    }

    fn shows(&self, function: &str) -> bool {
        self.function.as_deref().is_none_or(|wanted| wanted == function)
    }

    fn is_coloured(&self) -> bool {
        self.output == *"-" && anstream::AutoStream::choice(&std::io::stdout()) != ColorChoice::Never
    }

    fn plans<'a>(&self, remark: &'a Remark) -> Vec<&'a Plan> {
        let Some(after) = &self.after else { return remark.plans().iter().collect() };
        let is_shown = |plan: &&Plan| ["all", plan.pass()].iter().any(|name| name.eq_ignore_ascii_case(after));
        remark.passes().iter().filter(is_shown).collect()
    }

    /// Only the text of final plans has machine code.
    fn has_listings(&self) -> bool {
        self.format == Format::Text && self.after.is_none()
    }

    /// What `vplan compile` makes of each function that has a vector loop.
    fn listings(&self, module: &Module, remarks: &[Remark]) -> Vec<Listing> {
        if !self.has_listings() {
            return Vec::new();
        }
        let vectorized = remarks.iter().filter(|remark| self.shows(remark.function()) && remark.declined().is_none());
        let listing = |remark: &Remark| {
            let options = self.planning.options().target(remark.target());
            let code = module.function(remark.function()).and_then(|function| function.disassemble(&options));
            Listing { function: remark.function().to_owned(), code }
        };
        vectorized.unique_by(|remark| remark.function()).map(listing).collect()
    }
}

/// A loop, and those of its plans that were asked for.
struct Loop<'a> {
    remark: &'a Remark,
    plans: Vec<&'a Plan>,
}

struct Listing {
    function: String,
    code: Result<String, vplan::Error>,
}
