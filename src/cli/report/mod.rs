//! `vplan report`: compares two runs of `vplan shader --format json` in the layout of shader-db's `report.py`.

mod measure;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::Args;
use itertools::Itertools;
use measure::{Change, Measure};
use serde_json::Value;

use super::diagnostic::{self, printable};
use super::files::{self, Input};

const RUN_BYTES: usize = 1 << 26;

/// What is compared. A run need not have the last.
const MEASURES: [&str; 5] = ["instructions", "cycles", "registers", "loops", "spills"];
const LOOPS: usize = 3;
const SPILLS: usize = 4;

#[derive(Args)]
pub struct Report {
    /// The first run
    before: PathBuf,
    /// The second run
    after: PathBuf,
    /// First list each shader that was helped, hurt, lost or gained
    #[arg(long)]
    list: bool,
}

/// The entry points of a run, by name.
type Run = BTreeMap<String, Record>;

struct Record {
    values: [u64; MEASURES.len()],
    widths: Vec<u64>,
    gpu: Option<String>,
}

impl Report {
    pub fn run(self) -> Result<ExitCode> {
        let (before, after) = (read(&self.before)?, read(&self.after)?);
        self.check_gpus(&before, &after);
        let measures = (0..MEASURES.len()).map(|place| compare(&before, &after, place)).collect_vec();
        let (first, second) = (programs(&before), programs(&after));
        let (lost, gained) = (first.difference(&second).collect_vec(), second.difference(&first).collect_vec());
        let mut lines = Vec::new();
        if self.list {
            lines.extend(measures.iter().flat_map(Measure::listed));
            lines.extend(lost.iter().map(|name| format!("LOST:   {name}")));
            lines.extend(gained.iter().map(|name| format!("GAINED: {name}")));
            lines.push(String::new());
        }
        lines.extend(measures.iter().map(Measure::to_string));
        files::print(&format!("{}\nLOST:   {}\nGAINED: {}\n", lines.join("\n"), lost.len(), gained.len()))?;
        Ok(ExitCode::SUCCESS)
    }

    /// Two GPUs can be compared on purpose, so this is no error.
    fn check_gpus(&self, before: &Run, after: &Run) {
        let gpus = |run: &Run| run.values().filter_map(|record| record.gpu.as_ref()).sorted().dedup().join(" and ");
        let (first, second) = (gpus(before), gpus(after));
        if first != second && !first.is_empty() && !second.is_empty() {
            let [before, after] = [&self.before, &self.after].map(|path| printable(&path.display().to_string()));
            let text = format!("the runs are for different GPUs: `{before}` for {first}, and `{after}` for {second}");
            diagnostic::report(&diagnostic::warning(&text));
        }
    }
}

/// A shader that was unrolled differently has changed too much for its other measures to mean anything.
fn compare<'a>(before: &'a Run, after: &Run, place: usize) -> Measure<'a> {
    let shared = before.iter().filter_map(|(name, old)| Some((name, old.values, after.get(name)?.values)));
    let comparable = shared.filter(|(_, old, new)| place == LOOPS || old[LOOPS] == new[LOOPS]);
    let changes = comparable.map(|(name, old, new)| Change { name, before: old[place], after: new[place] });
    Measure { name: MEASURES[place], changes: changes.collect(), has_statistics: place != SPILLS }
}

/// Each SIMD width of each entry point is a program of its own.
fn programs(run: &Run) -> BTreeSet<String> {
    let of_entry = |(name, record): (&String, &Record)| match record.widths[..] {
        [] => vec![name.clone()],
        _ => record.widths.iter().map(|width| format!("{name} SIMD{width}")).collect(),
    };
    run.iter().flat_map(of_entry).collect()
}

fn read(path: &Path) -> Result<Run> {
    let input = Input::read(path, RUN_BYTES)?;
    parse(&input.bytes).with_context(|| format!("`{}` is not from `vplan shader --format json`", input.name))
}

fn parse(bytes: &[u8]) -> Result<Run> {
    let objects: Vec<Value> = serde_json::from_slice(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes))?;
    let mut run = Run::new();
    for (object, number) in objects.iter().zip(1..) {
        let (name, record) = record(object).with_context(|| format!("in entry {number}"))?;
        ensure!(!run.contains_key(&name), "entry {number} repeats `{name}`");
        run.insert(name, record);
    }
    Ok(run)
}

fn record(object: &Value) -> Result<(String, Record)> {
    let shader = object["shader"].as_str().context("`shader` must be a string")?;
    let name = [Some(shader), object["stage"].as_str(), object["entry"].as_str()].into_iter().flatten().join(" ");
    let mut values = [0; MEASURES.len()];
    for (place, measure) in MEASURES.into_iter().enumerate() {
        let value = object[measure].as_u64().or((place == SPILLS && object[measure].is_null()).then_some(0));
        values[place] = value.with_context(|| format!("`{measure}` must be a whole number, and not negative"))?;
    }
    let widths = object["widths"].as_array().into_iter().flatten().filter_map(Value::as_u64).collect();
    Ok((printable(&name), Record { values, widths, gpu: object["gpu"].as_str().map(printable) }))
}
