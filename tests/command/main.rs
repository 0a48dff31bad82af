//! The `vplan` command, run as a user runs it.

mod bad_input;
mod explain;
mod pictures;
#[cfg(feature = "shader")]
mod run;
#[cfg(feature = "shader")]
mod shader;
mod translate;

use std::io::{Seek, Write};
use std::process::{Command, Output};

const LOOPS: &str = include_str!("../loops.ll");

/// A finished run.
#[derive(Debug)]
struct Run {
    status: Option<i32>,
    stdout: String,
    stderr: String,
}

impl From<Output> for Run {
    fn from(output: Output) -> Self {
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Self { status: output.status.code(), stdout, stderr }
    }
}

impl Run {
    #[track_caller]
    fn succeeded(self) -> Self {
        assert_eq!(self.status, Some(0), "{}", self.stderr);
        self
    }

    #[track_caller]
    fn assert_failed(&self, status: i32, message: &str) {
        assert!(self.status == Some(status) && self.stderr.contains(message), "{self:#?}");
    }
}

/// `program` with `input` as its standard input, and nothing in its environment that asks for colour.
fn command(program: &str, input: impl AsRef<[u8]>) -> Command {
    let mut stdin = tempfile::tempfile().unwrap();
    stdin.write_all(input.as_ref()).and_then(|()| stdin.rewind()).unwrap();
    let mut command = Command::new(program);
    command.stdin(stdin).env_remove("CLICOLOR_FORCE").env_remove("NO_COLOR");
    command
}

fn vplan_command(arguments: &str, input: impl AsRef<[u8]>) -> Command {
    let mut command = command(env!("CARGO_BIN_EXE_vplan"), input);
    command.args(arguments.split_whitespace());
    command
}

fn finish(command: &mut Command) -> Run {
    command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}")).into()
}

fn vplan(arguments: &str, input: impl AsRef<[u8]>) -> Run {
    finish(&mut vplan_command(arguments, input))
}

#[test]
fn targets_lists_each_cpu_with_its_features() {
    let listed = vplan("targets", "").succeeded().stdout;
    assert!(vplan::Target::all().all(|target| listed.contains(&format!("\n  {target} "))), "{listed}");
    assert!(listed.contains("avx512vnni") && listed.contains("\n  native "), "{listed}");
}
