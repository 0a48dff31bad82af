//! `vplan shader`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::builder::PossibleValuesParser;
use clap::error::ErrorKind;
use clap::{Args, ValueEnum};
use indicatif::{ProgressBar, ProgressFinish};
use itertools::Itertools;
use serde_json::json;
use vplan::Plan;
use vplan::shader::{Amul, EntryPoint, Flrp, Gpu, Language, Lowered, Options, Shader};

use super::diagnostic::{self, InFile, printable};
use super::files::{self, Input};
use super::picture::{self, Bar, Chart, Subject};

#[derive(Args)]
pub struct Lower {
    /// Shaders that end in .wgsl, .spv, .vert, .tesc, .tese, .geom, .frag or .comp; `-` is WGSL or SPIR-V
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// The GPU, as `vplan targets` names it
    #[arg(long, value_name = "NAME", value_parser = Gpu::named)]
    gpu: Gpu,
    /// How the form of each interpolation is chosen
    #[arg(long, value_enum, ignore_case = true, default_value_t = FlrpOption::Plan)]
    flrp: FlrpOption,
    /// How address multiplies are lowered
    #[arg(long, value_enum, ignore_case = true, default_value_t = AmulOption::Plan)]
    amul: AmulOption,
    /// Promise that no more than this is ever bound to a buffer whose size the shader does not state
    #[arg(long, value_name = "BYTES", value_parser = clap::value_parser!(u64).range(1..))]
    binding_limit: Option<u64>,
    /// Treat all floats as `precise`
    #[arg(long)]
    exact: bool,
    /// Show the plan after this pass, or after each, in place of the listing
    #[arg(long, value_name = "PASS", ignore_case = true)]
    #[arg(value_parser = PossibleValuesParser::new(EntryPoint::pass_names().chain(["all"])))]
    after: Option<String>,
    /// How to show the results
    #[arg(long, value_enum, ignore_case = true, default_value_t = Format::Text)]
    format: Format,
    /// Also write the lowered shader, as .wgsl or .spv; `-` prints WGSL and nothing else
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum FlrpOption {
    /// By cost, across all that could share an operation
    Plan,
    /// As Mesa does
    Mesa,
    /// Always a form that gives both ends exactly
    Strict,
    /// a + t * (b - a) wherever that is permitted
    Fast,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum AmulOption {
    /// To 24 bits where that is safe and pays
    Plan,
    /// Always to 32 bits
    Imul,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    /// Listings and statistics
    Text,
    /// An array with the statistics of each entry point
    Json,
    /// The graphs, for Graphviz
    Dot,
    /// One self-contained page
    Html,
}

/// What is shown of one entry point.
struct Shown {
    title: String,
    summary: String,
    record: serde_json::Value,
    plans: Vec<Plan>,
    passes: Vec<Plan>,
    chart: Option<Chart>,
}

impl Lower {
    pub fn run(self) -> Result<ExitCode> {
        self.check_usage();
        silence_translator_panics();
        let progress = ProgressBar::new(self.files.len() as u64).with_finish(ProgressFinish::AndClear);
        let (mut shown, mut status) = (Vec::new(), ExitCode::SUCCESS);
        for path in progress.wrap_iter(self.files.iter()) {
            match self.lower(path) {
                Ok(entries) => shown.extend(entries),
                Err(error) => {
                    progress.suspend(|| diagnostic::report(&diagnostic::failure(&error)));
                    status = ExitCode::FAILURE;
                }
            }
        }
        if self.output.as_deref() != Some(Path::new("-")) {
            files::print(&self.render(shown))?;
        }
        Ok(status)
    }

    fn check_usage(&self) {
        let Some(output) = &self.output else { return };
        let fault = match Language::of_path(output) {
            _ if self.files.len() > 1 => "`--output` takes the result of one shader, and there are several\n",
            Some(Language::Wgsl | Language::SpirV) => return,
            _ if output == "-" => return,
            _ => "`--output` must end in .wgsl or .spv\n",
        };
        clap::Error::raw(ErrorKind::ValueValidation, fault).exit()
    }

    fn options(&self) -> Options {
        let flrp = match self.flrp {
            FlrpOption::Plan => Flrp::Plan,
            FlrpOption::Mesa => Flrp::Mesa,
            FlrpOption::Strict => Flrp::Strict,
            FlrpOption::Fast => Flrp::Fast,
        };
        let amul = if self.amul == AmulOption::Plan { Amul::Plan } else { Amul::Imul };
        let options = Options::new().flrp(flrp).amul(amul).exact(self.exact);
        self.binding_limit.into_iter().fold(options, Options::binding_limit)
    }

    fn lower(&self, path: &Path) -> Result<Vec<Shown>> {
        let shader = read(path)?;
        let lowered =
            shader.lower(self.gpu, &self.options().explain(self.after.is_some() || self.format == Format::Html));
        if let Some(output) = &self.output {
            write(&lowered, output).with_context(|| path.display().to_string())?;
        }
        let show = |(place, entry)| Shown {
            chart: (self.format == Format::Html).then(|| self.alternatives(&shader, place)),
            ..self.show(&path.display().to_string(), entry)
        };
        Ok(lowered.entry_points().iter().enumerate().map(show).collect())
    }

    fn show(&self, path: &str, entry: &EntryPoint) -> Shown {
        let record = json!({
            "shader": path,
            "entry": entry.name(),
            "stage": entry.stage(),
            "gpu": self.gpu.name(),
            "instructions": entry.instructions(),
            "cycles": entry.cycles(),
            "registers": entry.registers(),
            "loops": entry.loops(),
            "spills": entry.spills(),
            "widths": entry.simd_widths(),
            "waves": entry.waves(),
        });
        let counts = ["instructions", "cycles", "registers", "loops", "spills", "waves"];
        let counts = counts.map(|name| format!("{name}: {}", record[name])).join(", ");
        let plans = match &self.after {
            _ if self.format == Format::Json => Vec::new(),
            Some(after) => {
                let is_shown = |plan: &&Plan| ["all", plan.pass()].iter().any(|name| name.eq_ignore_ascii_case(after));
                entry.passes().iter().filter(is_shown).cloned().collect()
            }
            None => vec![entry.listing()],
        };
        Shown {
            title: printable(&format!("{path}: {} shader `{}`", entry.stage(), entry.name())),
            summary: format!("{counts}, SIMD widths: {}", entry.simd_widths().iter().format(" ")),
            record,
            plans,
            passes: entry.passes().to_vec(),
            chart: None,
        }
    }

    /// What an entry point would take under each of the other options.
    fn alternatives(&self, shader: &Shader, place: usize) -> Chart {
        let flrps = [("plan", Flrp::Plan), ("mesa", Flrp::Mesa), ("strict", Flrp::Strict), ("fast", Flrp::Fast)];
        let flrps = flrps.map(|(name, flrp)| (format!("--flrp {name}"), self.options().flrp(flrp)));
        let choices = [("as asked".into(), self.options())].into_iter().chain(flrps);
        let bar = |(index, (label, options))| {
            let lowered = shader.lower(self.gpu, &options);
            let entry = &lowered.entry_points()[place];
            Bar {
                label,
                value: entry.instructions() as f32,
                note: format!("{} cycles", entry.cycles()),
                stands_out: index == 0,
            }
        };
        let bars = choices.chain([("--amul imul".into(), self.options().amul(Amul::Imul))]).enumerate().map(bar);
        Chart { title: "Instructions".into(), bars: bars.collect() }
    }

    fn render(&self, mut shown: Vec<Shown>) -> String {
        let text = |entry: &Shown| format!("{}\n{}\n{}\n", entry.title, entry.plans.iter().format("\n"), entry.summary);
        match self.format {
            Format::Text => shown.iter().map(text).join("\n"),
            Format::Json => {
                format!("{:#}\n", shown.into_iter().map(|entry| entry.record).collect::<serde_json::Value>())
            }
            Format::Dot => picture::dot(&shown.iter_mut().map(Shown::subject).collect_vec()),
            Format::Html => picture::html(&shown.iter_mut().map(Shown::subject).collect_vec()),
        }
    }
}

impl Shown {
    fn subject(&mut self) -> Subject<'_> {
        Subject {
            title: self.title.clone(),
            verdict: self.summary.clone(),
            is_success: true,
            notes: Vec::new(),
            charts: self.chart.take().into_iter().collect(),
            drawn: self.plans.iter().collect(),
            passes: self.passes.iter().collect(),
            table: None,
        }
    }
}

pub fn read(path: &Path) -> Result<Shader> {
    const SPIRV_MAGIC: [u8; 4] = 0x0723_0203_u32.to_le_bytes();
    let input = Input::read(path, Shader::SIZE_LIMIT)?;
    let language = Language::of_path(path)
        .or(input.bytes.starts_with(&SPIRV_MAGIC).then_some(Language::SpirV))
        .or((path == "-").then_some(Language::Wgsl))
        .with_context(|| {
            format!(
                "{}: a shader's name must end in .wgsl, .spv, .vert, .tesc, .tese, .geom, .frag or .comp",
                input.name
            )
        })?;
    Shader::parse(&input.name, &input.bytes, language).map_err(|error| InFile { error, input }.into())
}

fn write(lowered: &Lowered, path: &Path) -> Result<()> {
    let bytes = match Language::of_path(path) {
        Some(Language::SpirV) => lowered.to_spirv()?.into_iter().flat_map(u32::to_le_bytes).collect(),
        _ => lowered.to_wgsl()?.into_bytes(),
    };
    files::write(path, &bytes)
}

/// Such a panic is reported once, as an error in its file.
pub fn silence_translator_panics() {
    let print = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if std::thread::current().name() != Some(Shader::THREAD_NAME) {
            print(panic);
        }
    }));
}
