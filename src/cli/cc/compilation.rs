//! One run of the compiler, in five steps: clang's front end, LLVM's passes up to its loop vectorizer, our
//! vectorizer, the remaining passes, and clang's back end.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

use anyhow::{Context, Result, ensure};
use vplan::{Compiled, Module, Remark, Stage};

use super::jobs::Job;
use super::messages::{self, Message, Wanted};
use super::trace::Trace;
use super::{Cc, pipeline, run, warn};
use crate::cli::diagnostic::{self, Severity, Sources};

/// The first LLVM that reads our scalable vector code.
const SCALABLE_VERSION: u32 = 22;

/// Asks for the remarks of no pass, for which clang notes the line of each instruction, and writes the same code.
const TRACK_LINES: &str = "-Rpass=^-";

#[derive(Clone, Copy)]
pub struct Compilation<'a> {
    pub cc: &'a Cc,
    pub job: &'a Job,
    pub version: Option<u32>,
    pub folder: &'a Path,
}

/// What the three steps in the middle have to say.
#[derive(Default)]
struct Account {
    remarks: Vec<Remark>,
    /// Why our vectorizer had no part in the result, if it had none.
    bypassed: Option<String>,
    messages: Vec<Message>,
    /// The code holds our math functions.
    has_math: bool,
}

impl Compilation<'_> {
    /// Returns the status of the last program that ran.
    pub fn run(self) -> Result<ExitStatus> {
        if self.job.source() == "-" {
            io::copy(&mut io::stdin(), &mut File::create(self.file("stdin"))?).context("cannot read `<stdin>`")?;
        }
        let (mut trace, wanted) = (Trace::of(self.job, self.folder), Wanted::of(self.job)?);
        let job = if self.cc.remarks && !wanted.any() { self.job.clone().with(TRACK_LINES) } else { self.job.clone() };
        let status = run(trace.clang(&mut self.front_end(job)?))?;
        if !status.success() {
            return Ok(status);
        }
        let account = self.optimize(&wanted, &mut trace)?;
        self.report(&account, &wanted);
        if account.messages.iter().any(Message::is_unmet_pragma)
            && let Some(failure) = self.report_unmet_pragmas()?
        {
            return Ok(failure);
        }
        let mut back_end = self.job.clone().unrecorded();
        // That option fuses every product, also in math functions. The source's own carry their permission.
        if account.has_math && self.job.value("-ffp-contract=") == Some("fast") {
            back_end = back_end.with("-ffp-contract=fast-honor-pragmas");
        }
        let mut back_end = back_end.on_ir(&self.file("optimized.bc"));
        let status = run(trace.clang(back_end.arg("-disable-llvm-passes")))?;
        if status.success() {
            trace.write()?;
        }
        Ok(status)
    }

    fn file(self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    /// `job`, which can be run more than once even if its source is standard input.
    fn on_source(self, job: Job) -> Result<Command> {
        let mut command = job.command();
        if job.source() == "-" {
            command.stdin(File::open(self.file("stdin"))?);
        }
        Ok(command)
    }

    /// Of several outputs, the compiler heeds the last.
    fn front_end(self, job: Job) -> Result<Command> {
        let mut command = self.on_source(job.doing("-emit-llvm-bc"))?;
        command.args(["-disable-llvm-passes", "-o"]).arg(self.file("source.bc"));
        Ok(command)
    }

    fn optimize(self, wanted: &Wanted, trace: &mut Trace) -> Result<Account> {
        let [source, middle, optimized] = ["source.bc", "middle.ll", "optimized.bc"].map(|name| self.file(name));
        let ([before, after], mut account) = (pipeline::halves(self.job, &source)?, Account::default());
        let mut first = self.job.optimizer(self.version, &before, &source, &middle);
        // A loop that `loop-load-elim` has made two versions of keeps its nest from being scheduled.
        first.arg("-runtime-check-per-loop-load-elim=0");
        account.messages = listen(trace.optimizer(first.arg("-S").args(wanted.options())))?;
        match trace.step("vplan", || self.vectorize(&middle))? {
            Ok(compiled) => {
                account.has_math = compiled.code().contains(" @vplan.");
                account.remarks = compiled.remarks().to_vec();
            }
            Err(cause) => account.bypassed = Some(cause),
        }
        let mut second = self.job.optimizer(self.version, &after, &middle, &optimized);
        account.messages.extend(listen(trace.optimizer(second.args(wanted.options())))?);
        Ok(account)
    }

    /// Rewrites `path`, or says why all its loops are left to LLVM.
    fn vectorize(self, path: &Path) -> Result<Result<Compiled<String>, String>> {
        let text = fs::read(path)?;
        let compiled = match Module::parse(&format!("the IR of {}", self.job.source()), &text) {
            Ok(module) => module.vectorize(&self.cc.choices.options())?,
            Err(error) => {
                warn(self.job, &format!("{error}; clang vectorizes this file"));
                return Ok(Err("its IR cannot be read".into()));
            }
        };
        let is_scalable = compiled.remarks().iter().flat_map(Remark::stages).any(Stage::is_scalable);
        if is_scalable && self.version.is_some_and(|version| version < SCALABLE_VERSION) {
            return Ok(Err(format!("scalable vectors need clang {SCALABLE_VERSION}")));
        }
        fs::write(path, compiled.code())?;
        Ok(Ok(compiled))
    }

    fn report(self, Account { remarks, bypassed, messages, .. }: &Account, wanted: &Wanted) {
        if self.cc.remarks {
            let (source, mut sources) = (self.job.source(), Sources::default());
            remarks.iter().for_each(|remark| diagnostic::report(&sources.remark(remark, Severity::Remark)));
            let vectorized = remarks.iter().filter(|remark| remark.declined().is_none()).count();
            diagnostic::report(&match bypassed {
                Some(cause) => format!("{source}: clang vectorizes this file, because {cause}"),
                None => format!("{source}: vectorized {vectorized} of {} loops", remarks.len()),
            });
        }
        let ours = remarks.iter().filter_map(|remark| wanted.our_remark(remark));
        ours.chain(messages.iter().filter_map(|message| wanted.passed_on(message)))
            .for_each(|line| diagnostic::report(&line));
    }

    /// Whether an unmet pragma is a warning, an error or nothing depends on options and on pragmas in the source, so
    /// clang is asked. Its words are passed on for the loops that are left untransformed here too. Gives a status if
    /// one is an error.
    fn report_unmet_pragmas(self) -> Result<Option<ExitStatus>> {
        let job = self.job.clone().unrecorded().with(TRACK_LINES);
        let mut clang = self.on_source(job.clone().doing("-emit-llvm-only"))?;
        let output = clang.args(["-fno-caret-diagnostics", "-ferror-limit", "0"]).output()?;
        let said = String::from_utf8_lossy(&output.stderr);
        let mut complaints: Vec<&str> = said.lines().filter(|line| line.contains("-Wpass-failed")).collect();
        if !complaints.is_empty() {
            let located = Compilation { folder: &self.file("located"), ..self };
            fs::create_dir_all(located.folder)?;
            listen(self.front_end(job)?.arg("-o").arg(located.file("source.bc")))?;
            let unmet = located.optimize(&Wanted::default(), &mut Trace::default())?.messages;
            complaints.retain(|line| unmet.iter().any(|message| message.is_unmet_pragma() && message.is_at(line)));
        }
        complaints.iter().for_each(|line| diagnostic::report(line));
        Ok(complaints.iter().any(|line| line.contains(" error: ")).then_some(output.status))
    }
}

/// Runs a step that must succeed, and gives what it says.
fn listen(command: &mut Command) -> Result<Vec<Message>> {
    let program = command.get_program().display().to_string();
    let output = command.output().with_context(|| format!("cannot run `{program}`"))?;
    let said = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "`{program}` failed with {}\n{said}", output.status);
    Ok(messages::parse(&said))
}
