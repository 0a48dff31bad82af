//! `-ftime-trace`: one trace from those of all steps.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Instant, SystemTime};

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::jobs::Job;
use crate::cli::files;

/// The default traces nothing.
#[derive(Default)]
pub struct Trace {
    /// The file that is asked for.
    output: Option<PathBuf>,
    folder: PathBuf,
    /// The traces of the programs that have been started.
    files: Vec<PathBuf>,
    /// Those of our own steps.
    own: Vec<Value>,
}

impl Trace {
    pub fn of(job: &Job, folder: &Path) -> Self {
        Self { output: job.value("-ftime-trace=").map(PathBuf::from), folder: folder.into(), ..Self::default() }
    }

    /// Makes a run of the compiler add to it.
    pub fn clang<'c>(&mut self, command: &'c mut Command) -> &'c mut Command {
        command.args(self.next_file("-ftime-trace="))
    }

    /// Makes a run of `opt` add to it.
    pub fn optimizer<'c>(&mut self, command: &'c mut Command) -> &'c mut Command {
        command.args(self.next_file("-time-trace-file=").into_iter().flat_map(|file| ["-time-trace".into(), file]))
    }

    fn next_file(&mut self, option: &str) -> Option<OsString> {
        self.output.as_ref()?;
        let (mut option, path) = (OsString::from(option), self.folder.join(format!("trace{}.json", self.files.len())));
        option.push(&path);
        self.files.push(path);
        Some(option)
    }

    /// Runs a step of our own.
    pub fn step<T>(&mut self, name: &str, step: impl FnOnce() -> T) -> T {
        let (beginning, start) = (SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default(), Instant::now());
        let result = step();
        let (id, duration) = (std::process::id(), start.elapsed().as_micros() as u64);
        let event = json!({ "pid": id, "tid": id, "ph": "X", "ts": 0, "dur": duration, "name": name });
        self.own.push(json!({ "traceEvents": [event], "beginningOfTime": beginning.as_micros() as u64 }));
        result
    }

    /// Writes the events of all steps on the clock of the first.
    pub fn write(self) -> Result<()> {
        let Some(output) = self.output else { return Ok(()) };
        let read = |path| Ok(serde_json::from_slice(&fs::read(path)?)?);
        let mut traces = self.files.iter().map(read).collect::<Result<Vec<Value>>>().context("cannot read a trace")?;
        traces.extend(self.own);
        let beginning = |trace: &Value| trace["beginningOfTime"].as_i64().unwrap_or(0);
        let (first, mut events) = (beginning(&traces[0]), Vec::new());
        for trace in &traces {
            for mut event in trace["traceEvents"].as_array().into_iter().flatten().cloned() {
                event["ts"] = (event["ts"].as_i64().unwrap_or(0) + beginning(trace) - first).into();
                events.push(event);
            }
        }
        files::write(&output, json!({ "traceEvents": events, "beginningOfTime": first }).to_string().as_bytes())
    }
}
