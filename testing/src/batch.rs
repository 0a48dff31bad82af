//! Compiles many loops into one program, and runs that on a real or emulated processor.

use std::fs::{self, File};
use std::path::Path;
use std::process::{Command, Stdio};

use itertools::Itertools;
use vplan_native::Definition;

use crate::generate::GLOBAL_PREFIX;
use crate::input::{Argument, SLOT_BYTES};
use crate::subject::module_header;
use crate::{Case, Failure, Machine, Reference, Subject};

/// The functions that [`crate::host`] stands for.
const CALLEES: &str = "
define i32 @mix(i32 %x) {
  %scaled = mul i32 %x, 77
  %result = add i32 %scaled, 5
  ret i32 %result
}
define { i32, i16 } @split(i32 %x) {
  %first = mul i32 %x, 3
  %shifted = lshr i32 %x, 5
  %second = trunc i32 %shifted to i16
  %half = insertvalue { i32, i16 } poison, i32 %first, 0
  %result = insertvalue { i32, i16 } %half, i16 %second, 1
  ret { i32, i16 } %result
}
define i32 @peek(ptr %address) {
  %byte = load i8, ptr %address
  %result = zext i8 %byte to i32
  ret i32 %result
}
define i32 @bump(ptr %address) {
  %byte = load i8, ptr %address
  %next = add i8 %byte, 1
  store i8 %next, ptr %address
  %result = zext i8 %byte to i32
  ret i32 %result
}
";

/// A case that the interpreter has passed, and the runs that its compiled code must repeat.
pub struct Entry {
    /// The loop and its options.
    pub case: Case,
    pub(crate) subject: Subject,
    pub(crate) references: Vec<Reference>,
}

impl Machine {
    /// Builds and runs `entries`, and gives the verdict on each.
    pub fn run(&self, entries: &[Entry]) -> Vec<Result<(), Failure>> {
        match self.build_and_run(entries) {
            Ok(output) => {
                let mut output = &output[..];
                entries.iter().map(|entry| judge(entry, &mut output)).collect()
            }
            // One loop that a tool refuses must not hide the others.
            Err(_) if entries.len() > 1 => {
                entries.chunks(entries.len().div_ceil(2)).flat_map(|half| self.run(half)).collect()
            }
            Err(cause) => entries.iter().map(|_| Err(Failure::at("build")(&cause))).collect(),
        }
    }

    fn build_and_run(&self, entries: &[Entry]) -> Result<Vec<u8>, Box<dyn std::error::Error>> {
        let folder = tempfile::tempdir()?;
        let folder = folder.path();
        let header = module_header(&vplan_costmodel::Target::named(self.cpu)?);
        fs::write(folder.join("callees.ll"), format!("{header}{CALLEES}"))?;
        let (mut modules, mut objects) = (String::from("callees.ll"), "all.o");
        if self.name.ends_with("-native") {
            fs::write(folder.join("native.o"), native_object(entries)?)?;
            objects = "all.o native.o";
        } else {
            for (number, Entry { case, .. }) in entries.iter().enumerate() {
                let text = format!("{header}{}", case.program).replace("@kernel", &format!("@kernel{number}"));
                let output =
                    vplan_llvm::Module::parse(&text)?.vectorize(Some(case.setup.target), &case.setup.options)?;
                fs::write(folder.join(format!("{number}.ll")), with_globals_as_parameters(&output.text))?;
                modules += &format!(" {number}.ll");
            }
        }
        let names = (0..entries.len()).map(|number| format!("kernel{number}")).join(", ");
        let table = format!("Kernel {names};\nKernel *const kernels[] = {{{names}}};\n");
        fs::write(folder.join("driver.c"), [include_str!("driver.c"), &table].concat())?;
        fs::write(folder.join("calls"), calls(entries))?;

        let scalar = "-O2 -fno-vectorize -fno-slp-vectorize -fno-unroll-loops -w";
        for command in [
            format!("llvm-link-22 {modules} -o all.bc"),
            format!("clang-22 {scalar} {} -c all.bc -o all.o", self.clang),
            format!("{} -static -DSLOT_BYTES={SLOT_BYTES} driver.c {objects} -lm -o driver", self.linker),
        ] {
            execute(folder, &command, Stdio::null())?;
        }
        let command = format!("{} {}", self.runner, folder.join("driver").display());
        Ok(execute(folder, &command, File::open(folder.join("calls"))?.into())?)
    }
}

fn with_globals_as_parameters(module: &str) -> String {
    let global = format!("@{GLOBAL_PREFIX}");
    module.lines().filter(|line| !line.starts_with(&global)).map(|line| line.replace(&global, "%")).join("\n")
}

fn native_object(entries: &[Entry]) -> Result<Vec<u8>, vplan_native::Error> {
    let mut functions = entries.iter().map(|entry| entry.subject.vector.clone()).collect_vec();
    functions.iter_mut().enumerate().for_each(|(number, function)| function.name = format!("kernel{number}"));
    let define = |(function, entry): (_, &'_ Entry)| (function, entry.subject.target);
    let pairs = functions.iter().zip(entries).map(define).collect_vec();
    let definitions = pairs.iter().map(|(function, target)| Definition { function, target });
    vplan_native::object(&definitions.collect_vec(), &Default::default())
}

fn execute(folder: &Path, command: &str, input: Stdio) -> Result<Vec<u8>, String> {
    let mut words = command.split_whitespace();
    let tool = words.next().expect("a command starts with its tool");
    let output = Command::new(tool).args(words).current_dir(folder).stdin(input).output();
    let output = output.map_err(|error| format!("{tool}: {error}"))?;
    if output.status.success() {
        return Ok(output.stdout);
    }
    Err(format!("{tool}: {}: {}", output.status, String::from_utf8_lossy(&output.stderr)))
}

/// The input of `driver.c`.
fn calls(entries: &[Entry]) -> Vec<u8> {
    let mut bytes = Vec::new();
    let numbers = |numbers: &[u64]| numbers.iter().flat_map(|number| number.to_le_bytes()).collect_vec();
    for (kernel, entry) in entries.iter().enumerate() {
        for Reference { input, .. } in &entry.references {
            bytes.extend(numbers(&[kernel as u64]));
            bytes.extend(input.arguments.iter().flat_map(|argument| match *argument {
                Argument::Bits(bits) => numbers(&[u64::MAX, bits]),
                Argument::Pointer { slot, offset } => numbers(&[slot as u64, offset as u64]),
            }));
            bytes.extend(numbers(&[input.objects.len() as u64]));
            for object in &input.objects {
                bytes.extend(numbers(&[object.window().start as u64, object.window().len() as u64]));
                bytes.extend(object.padded());
            }
        }
    }
    bytes
}

/// Takes an entry's part off the front of the driver's output, all of it even after a difference.
fn judge(entry: &Entry, output: &mut &[u8]) -> Result<(), Failure> {
    let mut take = |count: usize| output.split_off(..count).ok_or("the driver's output ends early");
    let verdicts = entry.references.iter().map(|reference| {
        let signal = take(1)?[0];
        let windows: Vec<_> = reference.input.objects.iter().map(|object| take(object.window().len())).try_collect()?;
        let verdict = match signal {
            0 => windows.iter().enumerate().try_for_each(|(slot, window)| reference.compare_window(slot, window)),
            _ => Err(format!("it stops with signal {signal}")),
        };
        verdict.map_err(|cause| format!("{cause}; arguments {:x?}", reference.input.bits()))
    });
    verdicts.fold(Ok(()), Result::and).map_err(Failure::at("compiled code"))
}
