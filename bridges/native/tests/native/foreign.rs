//! Objects for other systems, judged by LLVM's tools.

#![cfg(all(target_arch = "x86_64", target_os = "linux"))]

use std::path::Path;
use std::process::Command;

use itertools::Itertools;
use rstest::rstest;
use vplan_costmodel::{System, Target};
use vplan_llvm::Module;
use vplan_native::{Definition, listing, object};

use crate::harness::{lift, target};
use crate::objects::{LIBRARY, PROGRAM};

/// Runs a command line of plain words in `folder`, and returns its output.
fn run(folder: &Path, line: &str) -> String {
    let mut words = line.split(' ');
    let output = Command::new(words.next().unwrap()).args(words).current_dir(folder).output();
    let output = output.unwrap_or_else(|error| panic!("`{line}` does not start: {error}"));
    assert!(output.status.success(), "`{line}`: {}\n{}", output.status, String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().replace('\r', "")
}

/// A new folder with our object of `text` as `ours.o`.
fn compiled(text: &str, target: &Target) -> tempfile::TempDir {
    let (module, folder) = (Module::parse(text).unwrap(), tempfile::tempdir().unwrap());
    let symbols = module.symbols().unwrap();
    let functions = symbols.functions.iter().map(|name| module.lift(name).unwrap()).collect_vec();
    let definitions = functions.iter().map(|function| Definition { function, target }).collect_vec();
    std::fs::write(folder.path().join("ours.o"), object(&definitions, &symbols.linkages).unwrap()).unwrap();
    folder
}

#[rstest]
#[case::aarch64("cortex-a72", System::Unix, "aarch64-linux-gnu-gcc -static", "qemu-aarch64")]
#[case::windows("haswell", System::Windows, "x86_64-w64-mingw32-gcc", "wine")]
#[ignore = "needs the tools of .ci/steps/platforms"]
fn an_object_links_and_runs(#[case] cpu: &str, #[case] system: System, #[case] linker: &str, #[case] runner: &str) {
    let folder = compiled(LIBRARY, &target(cpu).with_system(system));
    std::fs::write(folder.path().join("program.c"), PROGRAM).unwrap();
    run(folder.path(), &format!("{linker} -Wl,--fatal-warnings program.c ours.o -o program.exe"));
    assert_eq!(run(folder.path(), &format!("{runner} program.exe")), "41 3.75;\n42 6.25;\n");
}

#[rstest]
#[case("apple-m1", "arm64", "0x0400000")]
#[case("haswell", "x86_64", "0x010")]
#[ignore = "needs the tools of .ci/steps/platforms"]
fn a_mach_o_object_links_with_its_unwind_table(#[case] cpu: &str, #[case] architecture: &str, #[case] frame: &str) {
    let folder = compiled(LIBRARY, &target(cpu).with_system(System::MacOs));
    let linker = format!("ld64.lld-22 -arch {architecture} -platform_version macos 11 11 -fatal_warnings -dylib");
    run(folder.path(), &format!("{linker} -undefined dynamic_lookup ours.o -o ours.dylib"));
    let text = run(folder.path(), "llvm-objdump-22 --macho --disassemble --unwind-info ours.dylib");
    for wanted in ["_report:", "\t_scale", "symbol stub for: _show", "symbol address: _counter", frame] {
        assert!(text.contains(wanted), "no `{wanted}` in {text}");
    }
}

/// The types of a long signature with their bits, narrow and wide ones in every order.
fn signature(seed: u64) -> (Vec<&'static str>, Vec<u32>) {
    let types = [
        ("i1 zeroext", 1),
        ("i8 signext", 8),
        ("i16 zeroext", 16),
        ("i32", 32),
        ("i64", 64),
        ("float", 32),
        ("double", 64),
    ];
    let mut random = fastrand::Rng::with_seed(seed);
    (0..40).map(|_| types[random.usize(..types.len())]).unzip()
}

/// `sender` passes the words of an array to `receiver`, which stores them in another.
fn relay(types: &[&str], sender: &str, receiver: &str) -> [String; 2] {
    let list = (0..).zip(types).map(|(place, ty)| format!("{ty} %x{place}")).join(", ");
    let each = |access: fn(usize, &str) -> String| {
        let line = |(place, ty): (usize, &&str)| {
            format!(
                "%p{place} = getelementptr i64, ptr %words, i64 {place}\n{}\n",
                access(place, ty.split(' ').next().unwrap())
            )
        };
        types.iter().enumerate().map(line).join("")
    };
    let loads = each(|place, ty| format!("%x{place} = load {ty}, ptr %p{place}"));
    let stores = each(|place, ty| format!("store {ty} %x{place}, ptr %p{place}"));
    [
        format!(
            "declare void @{receiver}(ptr, {list})\ndefine void @{sender}(ptr %words, ptr %to) {{\n{loads}call void @{receiver}(ptr %to, {list})\nret void\n}}\n"
        ),
        format!("define void @{receiver}(ptr %words, {list}) {{\n{stores}ret void\n}}\n"),
    ]
}

/// No Mac is needed: such code has no relocations but calls, so it runs under Linux once it is in an ELF object.
#[rstest]
#[ignore = "needs the tools of .ci/steps/platforms"]
fn arguments_travel_as_clang_has_them_on_apple_silicon(#[values(1, 2, 3)] seed: u64) {
    let ((types, sizes), apple) = (signature(seed), target("apple-m1").with_system(System::MacOs));
    let ([our_sender, their_receiver], [their_sender, our_receiver]) =
        (relay(&types, "ours", "theirReceiver"), relay(&types, "theirs", "ourReceiver"));
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("theirs.ll"), their_sender + &their_receiver).unwrap();
    let theirs =
        run(folder.path(), "clang-22 --target=arm64-apple-macos11 -O2 -fno-slp-vectorize -w -S theirs.ll -o -");
    let theirs =
        theirs.lines().map(|line| line.split(';').next().unwrap()).filter(|line| !line.trim().starts_with('.'));
    let ours = [our_sender, our_receiver].map(|text| assembly(&listing(&lift(&text), &apple).unwrap())).concat();
    let code = format!(".globl ours, theirs\n{ours}{}\n", theirs.format("\n")).replace('_', "");
    let program = format!(
        "#include <string.h>
         typedef unsigned long word; void ours(word *, word *), theirs(word *, word *);
         int main(void) {{
           word bits[] = {{{}}}, sent[40], first[40] = {{0}}, second[40] = {{0}};
           for (int i = 0; i < 40; i++) sent[i] = 0x9e3779b97f4a7c15 * (2 * i + 1) >> (64 - bits[i]) | 1;
           ours(sent, first), theirs(sent, second);
           return memcmp(sent, first, sizeof sent) || memcmp(sent, second, sizeof sent);
         }}",
        sizes.iter().format(", ")
    );
    std::fs::write(folder.path().join("code.s"), code).unwrap();
    std::fs::write(folder.path().join("program.c"), program).unwrap();
    run(folder.path(), "clang-22 --target=aarch64-linux-gnu -c code.s");
    run(folder.path(), "aarch64-linux-gnu-gcc -static program.c code.o -o program");
    assert_eq!(run(folder.path(), "qemu-aarch64 program"), "");
}

/// A listing without its offsets.
fn assembly(listing: &str) -> String {
    let line =
        |line: &str| line.trim_start().split_once("  ").map_or(line, |(_, instruction)| instruction).to_owned() + "\n";
    listing.lines().map(line).collect()
}

#[rstest]
#[ignore = "needs the tools of .ci/steps/platforms"]
fn an_aarch64_listing_assembles_to_its_own_bytes(#[values("neoverse-n1", "neoverse-v1", "neoverse-v2")] cpu: &str) {
    let (text, target) = (include_str!("../../../../tests/loops.ll"), target(cpu));
    let (module, folder) = (Module::parse(text).unwrap(), tempfile::tempdir().unwrap());
    for name in module.function_names() {
        let mut function = module.lift(&name).unwrap();
        vplan_core::clean::clean(&mut function);
        vplan_lowering::planner::vectorize(&mut function, &target, &Default::default());
        let bytes = object(&[Definition { function: &function, target: &target }], &Default::default()).unwrap();
        let source = assembly(&listing(&function, &target).unwrap());
        std::fs::write(folder.path().join("ours.o"), bytes).unwrap();
        std::fs::write(folder.path().join("again.s"), &source).unwrap();
        run(folder.path(), &format!("llvm-mc-22 -triple=aarch64 -mcpu={cpu} -filetype=obj again.s -o again.o"));
        let [ours, again] =
            ["ours", "again"].map(|stem| run(folder.path(), &format!("llvm-readelf-22 -x .text {stem}.o")));
        assert!(ours == again && !source.contains(".inst"), "{source}\n{ours}\n{again}");
    }
}
