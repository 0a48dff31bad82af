//! Loops over 16-bit floats and wide integers compute what clang's scalar code does.

use rstest::rstest;

use crate::{Folder, SCALAR, vectorized_count};

/// The loops of `numbers.h` on 16-bit floats. Targets with `__int128` have more.
const HALF_LOOPS: usize = 24;

/// Builds the loops as scalar IR, and their driver. Returns the command that links an object or IR file with that.
fn prepare(folder: &Folder, flags: &str, linker: &str) -> impl Fn(&str) -> String + use<> {
    let clang = format!("clang-22 {flags} {SCALAR} -w -fno-math-errno -fno-strict-aliasing");
    folder
        .run(&format!("{clang} -S -emit-llvm numbers.c -o scalar.ll && {clang} -O1 -DDRIVER -c numbers.c -o driver.o"));
    let linker = linker.to_owned();
    move |file| match file.strip_suffix(".ll") {
        Some(stem) => format!("{clang} -c {file} && {linker} {stem}.o driver.o -lm -o program"),
        None => format!("{linker} {file} driver.o -lm -o program"),
    }
}

#[rstest]
#[case::sse2("-march=x86-64", "gcc", "")]
#[case::avx2("-march=haswell", "gcc", "")]
#[case::neon("--target=aarch64-linux-gnu -mcpu=cortex-a72", "aarch64-linux-gnu-gcc -static", "qemu-aarch64")]
#[case::fp16("--target=aarch64-linux-gnu -mcpu=neoverse-n1", "aarch64-linux-gnu-gcc -static", "qemu-aarch64")]
#[case::sve("--target=aarch64-linux-gnu -mcpu=neoverse-v1", "aarch64-linux-gnu-gcc -static", "qemu-aarch64")]
#[case::rvv(
    "--target=riscv64-linux-gnu -march=rv64gcv_zfhmin",
    "riscv64-linux-gnu-gcc -static",
    "qemu-riscv64 -cpu max"
)]
#[ignore = "needs clang-22 and QEMU"]
fn through_llvm(#[case] flags: &str, #[case] linker: &str, #[case] runner: &str) {
    let folder = Folder::with(&["numbers.c", "numbers.h"]);
    let link = prepare(&folder, flags, linker);
    let printed = folder.run("$VPLAN opt --force scalar.ll -o vector.ll");
    assert!(vectorized_count(&printed) >= HALF_LOOPS + 20, "{printed}");
    let [scalar, vector] =
        ["scalar.ll", "vector.ll"].map(|file| folder.run(&format!("{} && {runner} ./program", link(file))));
    assert_eq!(Vec::from_iter(vector.lines()), Vec::from_iter(scalar.lines()));
}

#[rstest]
#[ignore = "needs clang-22"]
fn as_an_object(#[values("haswell", "native")] cpu: &str) {
    let folder = Folder::with(&["numbers.c", "numbers.h"]);
    // With a conversion of its own, LLVM flushes subnormal `bf16`.
    let link = prepare(&folder, &format!("-march={cpu} -mno-avx512bf16 -mno-avxneconvert"), "gcc");
    let expected = folder.run(&format!("{} && ./program", link("scalar.ll")));
    for flags in ["", "--force"] {
        folder.run(&format!("$VPLAN compile {flags} scalar.ll -o ours.o"));
        let found = folder.run(&format!("{} && ./program", link("ours.o")));
        assert_eq!(Vec::from_iter(found.lines()), Vec::from_iter(expected.lines()), "{flags}");
    }
}
