//! The programs that clang's driver would run, as `clang -###` lists them.

use std::ffi::OsString;
use std::io::ErrorKind;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail};
use itertools::Itertools;

/// The options of the compiler proper that make it generate code.
const ACTIONS: [&str; 4] = ["-emit-obj", "-S", "-emit-llvm", "-emit-llvm-bc"];

/// How the options start that add passes which only clang itself can set up, or that put off vectorizing.
const OBSTACLES: [&str; 12] = [
    "-fsanitize=",
    "-fsanitize-coverage",
    "-fprofile-",
    "-fcoverage-mapping",
    "-coverage-",
    "-fmemory-profile",
    "-flto",
    "-ffat-lto-objects",
    "-fpass-plugin",
    "-fembed-bitcode",
    "-fthinlto-index",
    "-opt-record-file",
];

pub struct Jobs {
    /// The first number of clang's version.
    pub version: Option<u32>,
    pub jobs: Vec<Job>,
    /// What the driver itself has to say.
    pub warnings: Vec<String>,
}

/// A program and its arguments.
#[derive(Clone)]
pub struct Job(Vec<String>);

/// The first of `candidates` that exists, and its jobs, whose temporary files are in `folder`. There are none if it
/// rejects the `arguments`, or if they ask for this very list.
pub fn list<'a>(
    candidates: &'a [OsString],
    arguments: &[OsString],
    folder: &Path,
) -> Result<(&'a OsString, Option<Jobs>)> {
    for clang in candidates {
        let output =
            match Command::new(clang).arg("-###").args(arguments).env("TMPDIR", folder).stdin(Stdio::null()).output() {
                Err(error) if error.kind() == ErrorKind::NotFound => continue,
                output => output.with_context(|| format!("cannot run `{}`", clang.display()))?,
            };
        let is_wanted = output.status.success() && arguments.iter().all(|argument| argument != "-###");
        return Ok((
            clang,
            String::from_utf8(output.stderr).ok().filter(|_| is_wanted).and_then(|listing| parse(&listing)),
        ));
    }
    bail!(
        "cannot find `{}`; install clang, or name it with --clang",
        candidates.iter().map(|name| name.display()).join("` or `")
    )
}

fn parse(listing: &str) -> Option<Jobs> {
    let (jobs, others): (Vec<_>, Vec<_>) = listing.lines().partition(|line| line.starts_with(" \""));
    let jobs = jobs.into_iter().map(|line| shlex::split(line).map(Job)).collect::<Option<_>>()?;
    let warnings = others.iter().filter(|line| line.contains(": warning: ")).map(|&line| line.into()).collect();
    let version = others.iter().find_map(|line| line.split_once("clang version ")?.1.split('.').next()?.parse().ok());
    others.iter().all(|line| !line.contains(": error: ")).then_some(Jobs { version, jobs, warnings })
}

impl Job {
    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.0[0]);
        command.args(&self.0[1..]);
        command
    }

    pub fn is_compiler(&self) -> bool {
        matches!(&self.0[..], [_, mode, .., flag, _, _] if mode == "-cc1" && flag == "-x")
    }

    pub fn has(&self, option: &str) -> bool {
        self.0.iter().any(|argument| argument == option)
    }

    /// The rest of the last argument that starts with `start`.
    pub fn value(&self, start: &str) -> Option<&str> {
        self.0.iter().rev().find_map(|argument| argument.strip_prefix(start))
    }

    pub fn vectorizes(&self) -> bool {
        let makes_code = ACTIONS.into_iter().any(|action| self.has(action));
        self.is_compiler() && self.has("-vectorize-loops") && makes_code && !self.has("-disable-llvm-passes")
    }

    /// An option under which the job must be left to clang.
    pub fn obstacle(&self) -> Option<&str> {
        self.0.iter().map(String::as_str).find(|argument| OBSTACLES.iter().any(|start| argument.starts_with(start)))
    }

    /// The file that a compiler reads.
    pub fn source(&self) -> &str {
        &self.0[self.0.len() - 1]
    }

    /// The compiler with another action.
    pub fn doing(mut self, action: &str) -> Self {
        self.0.iter_mut().filter(|argument| ACTIONS.contains(&&argument[..])).for_each(|own| *own = action.into());
        self
    }

    /// The compiler with one more option, which overrides any like it.
    pub fn with(mut self, option: &str) -> Self {
        self.0.insert(self.0.len() - 3, option.into());
        self
    }

    /// The compiler without the files that it writes about its own run, and that a second run would overwrite.
    pub fn unrecorded(mut self) -> Self {
        self.0.retain(|argument| !argument.starts_with("-ftime-trace="));
        if let Some(place) = self.0.iter().position(|argument| argument == "-serialize-diagnostic-file") {
            self.0.drain(place..place + 2);
        }
        self
    }

    /// The compiler, reading `input` in place of its source.
    pub fn on_ir(&self, input: &Path) -> Command {
        let mut command = Command::new(&self.0[0]);
        command.args(&self.0[1..self.0.len() - 2]).arg("ir").arg(input);
        command
    }

    /// The `opt` that belongs to the compiler, with the options that it would hand to LLVM.
    pub fn optimizer(&self, version: Option<u32>, passes: &str, input: &Path, output: &Path) -> Command {
        let mut command = Command::new(Path::new(&self.0[0]).with_file_name("opt"));
        command.args(self.0.iter().tuple_windows().filter(|(flag, _)| *flag == "-mllvm").map(|(_, option)| option));
        let library = self.value("-fveclib=").map(|library| match library {
            "libmvec" if version.is_some_and(|version| version < 21) => "LIBMVEC-X86",
            "libmvec" => "LIBMVEC",
            "SLEEF" => "sleefgnuabi",
            same => same,
        });
        command.args(library.map(|library| format!("-vector-library={library}")));
        command.arg(format!("-passes={passes}")).arg(input).arg("-o").arg(output);
        command
    }
}
