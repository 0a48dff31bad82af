//! The cases through clang or our own back end, and QEMU.

use std::fs;
use std::path::Path;
use std::process::Command;

use itertools::Itertools;
use rstest::rstest;
use vplan_core::ir::{Block, Compound, Lanes, Op, Terminator};
use vplan_costmodel::Target;
use vplan_lowering::{Lowered, Size};
use vplan_native::Definition;

use crate::cases::{self, REGION};
use crate::operations::{assert_none, lowered};

/// How code for one processor is built and run.
pub struct Machine {
    pub cpu: &'static str,
    pub triple: &'static str,
    pub flags: &'static str,
    pub emulator: &'static str,
    pub vscale: Option<u32>,
}

const A64: &str = "aarch64-linux-gnu";
pub const ARMV7: Machine = Machine {
    cpu: "cortex-a9",
    triple: "arm-linux-gnueabihf",
    flags: "-mcpu=cortex-a9 -mfpu=neon",
    emulator: "qemu-arm -cpu cortex-a9",
    vscale: None,
};
pub const NEON: Machine = Machine {
    cpu: "neoverse-n1",
    triple: A64,
    flags: "-mcpu=neoverse-n1",
    emulator: "qemu-aarch64 -cpu neoverse-n1",
    vscale: None,
};
pub const SVE: Machine = Machine {
    cpu: "neoverse-v1",
    triple: A64,
    flags: "-mcpu=neoverse-v1",
    emulator: "qemu-aarch64 -cpu max,sve-default-vector-length=32",
    vscale: Some(2),
};
pub const SVE2: Machine = Machine {
    cpu: "neoverse-v2",
    triple: A64,
    flags: "-mcpu=neoverse-v2",
    emulator: "qemu-aarch64 -cpu max,sve-default-vector-length=64",
    vscale: Some(4),
};
pub const RVV: Machine = Machine {
    cpu: "rv64gcv",
    triple: "riscv64-linux-gnu",
    flags: "-march=rv64gcv",
    emulator: "qemu-riscv64 -cpu rv64,v=true,vext_spec=v1.0,vlen=256,rvv_ta_all_1s=true,rvv_ma_all_1s=true",
    vscale: Some(4),
};

/// Runs a command line of plain words in `folder`, and returns its output.
fn run(folder: &Path, line: &str) -> Vec<u8> {
    let mut words = line.split(' ');
    let output = Command::new(words.next().unwrap()).args(words).current_dir(folder).output();
    let output = output.unwrap_or_else(|error| panic!("`{line}` does not start: {error}"));
    assert!(output.status.success(), "`{line}`: {}\n{}", output.status, String::from_utf8_lossy(&output.stderr));
    output.stdout
}

impl Machine {
    fn clang(&self) -> String {
        format!(
            "clang-22 --target={} {} -O2 -fno-vectorize -fno-slp-vectorize -fno-crash-diagnostics -w",
            self.triple, self.flags
        )
    }

    /// The assembly that clang makes of a module.
    pub fn assembly(&self, module: &str) -> String {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("code.ll"), module).unwrap();
        String::from_utf8(run(folder.path(), &format!("{} -S code.ll -o -", self.clang()))).unwrap()
    }

    /// The results of the functions `case0`, `case1` and so on, end to end.
    fn results(&self, (file, code): (&str, &[u8]), count: usize) -> Vec<u8> {
        let names = (0..count).map(|number| format!("case{number}")).join(", ");
        let driver = format!(
            "#include <stdio.h>\n#include <string.h>\n\
             typedef void Case(char *);\nCase {names};\nstatic Case *cases[] = {{{names}}};\n\
             static _Alignas(64) char buffer[4 * {REGION}];\n\
             int main(void) {{\n\
               if (!fread(buffer, sizeof buffer, 1, fopen(\"buffer\", \"rb\"))) return 1;\n\
               for (int i = 0; i < {count}; i++) {{\n\
                 memset(buffer + 3 * {REGION}, 0, {REGION});\n\
                 cases[i](buffer);\n\
                 fwrite(buffer + 3 * {REGION}, {REGION}, 1, stdout);\n\
               }}\n\
             }}\n"
        );
        let folder = tempfile::tempdir().unwrap();
        for (name, contents) in [("driver.c", driver.as_bytes()), (file, code), ("buffer", &cases::buffer())] {
            fs::write(folder.path().join(name), contents).unwrap();
        }
        if file != "code.o" {
            run(folder.path(), &format!("{} -c {file}", self.clang()));
        }
        run(folder.path(), &format!("{}-gcc -static driver.c code.o -lm -o cases", self.triple));
        run(folder.path(), &format!("{} cases", self.emulator))
    }
}

/// The instructions of the function `name`, without their operands.
pub fn mnemonics<'a>(assembly: &'a str, name: &str) -> Vec<&'a str> {
    let body = assembly.split_once(&format!("\n{name}:")).expect("the function is compiled").1;
    let lines = body.lines().take_while(|line| !line.starts_with(".Lfunc_end"));
    lines.filter_map(|line| line.strip_prefix('\t')?.split_whitespace().next()).collect()
}

/// The form of an arithmetic operation on whole registers, if LLVM did not choose its instruction. It has several
/// for a choice of bits, and widens the lanes of shorter vectors.
fn missing_form(case: &cases::Case, lowered: &Lowered, mnemonics: &[&str]) -> Option<String> {
    let (op, ty, _) = &case.subject;
    let is_arithmetic = matches!(op, Op::Unary(_) | Op::Binary(_) | Op::Compound(_) | Op::Reduce(_));
    (is_arithmetic && *op != Op::Compound(Compound::CopySign) && ty.bits() * u32::from(ty.lanes.min) >= 128)
        .then_some(())?;
    let forms = lowered.blocks.iter().flatten().map(|selected| selected.form);
    let mut own = forms.filter(|form| form.op == *op && form.size != Size::Scalar);
    let form = own.find(|form| !mnemonics.iter().any(|mnemonic| mnemonic.starts_with(&form.mnemonic)))?;
    Some(format!("{}: no `{}` in {}", case.description, form.mnemonic, mnemonics.join(" ")))
}

#[rstest]
#[case::armv7(ARMV7)]
#[case::neon(NEON)]
#[case::sve(SVE)]
#[case::sve2(SVE2)]
#[case::rvv(RVV)]
#[ignore = "needs clang-22, QEMU and the cross linkers"]
fn machine_code_equals_generic_code(#[case] machine: Machine, #[values(2, 4, 8, 16, 32)] min: u16) {
    let (target, mut failures) = (Target::named(machine.cpu).unwrap(), Vec::new());
    let mut all = lowered(&target, Lanes { min, scalable: machine.vscale.is_some() }, &mut failures);
    all.iter_mut().enumerate().for_each(|(number, (_, lowered))| lowered.function.name = format!("case{number}"));
    let module = vplan_llvm::write_functions(all.iter().map(|(_, lowered)| lowered), &target).unwrap();
    let assembly = machine.assembly(&module);
    for ((case, lowered), results) in
        all.iter().zip_eq(machine.results(("code.s", assembly.as_bytes()), all.len()).chunks(REGION))
    {
        failures.extend(case.difference(machine.vscale.unwrap_or(1), results));
        failures.extend(missing_form(case, lowered, &mnemonics(&assembly, &lowered.function.name)));
    }
    assert_none(&failures);
}

#[rstest]
#[case::neon(NEON)]
#[case::sve(SVE)]
#[case::sve2(SVE2)]
#[ignore = "needs QEMU and the cross linker"]
fn our_machine_code_equals_generic_code(#[case] machine: Machine, #[values(2, 4, 8, 16, 32)] min: u16) {
    let (target, mut failures) = (Target::named(machine.cpu).unwrap(), Vec::new());
    let mut all = lowered(&target, Lanes { min, scalable: machine.vscale.is_some() }, &mut failures);
    for (number, (case, _)) in all.iter_mut().enumerate() {
        case.function.name = format!("case{number}");
        case.function[Block::ENTRY].terminator = Terminator::Return(Vec::new());
        failures.extend(
            vplan_native::listing(&case.function, &target).err().map(|error| format!("{}: {error}", case.description)),
        );
    }
    assert_none(&failures);
    let definitions =
        all.iter().map(|(case, _)| Definition { function: &case.function, target: &target }).collect_vec();
    let object = vplan_native::object(&definitions, &Default::default()).unwrap();
    for ((case, _), results) in all.iter().zip_eq(machine.results(("code.o", &object), all.len()).chunks(REGION)) {
        failures.extend(case.difference(machine.vscale.unwrap_or(1), results));
    }
    assert_none(&failures);
}
