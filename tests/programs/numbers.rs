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

/// With a conversion of its own, LLVM flushes subnormal `bf16` on x86.
#[rstest]
#[case::sse2("-march=x86-64", "gcc", "")]
#[case::avx("-march=sandybridge", "gcc", "")]
#[case::host("-march=native -mno-avx512bf16 -mno-avxneconvert", "gcc", "")]
#[case::neon("--target=aarch64-linux-gnu -mcpu=cortex-a72", "aarch64-linux-gnu-gcc -static", "qemu-aarch64")]
#[case::bf16("--target=aarch64-linux-gnu -mcpu=apple-m2", "aarch64-linux-gnu-gcc -static", "qemu-aarch64")]
#[case::sve("--target=aarch64-linux-gnu -mcpu=neoverse-v1", "aarch64-linux-gnu-gcc -static", "qemu-aarch64")]
#[ignore = "needs clang-22 and QEMU"]
fn as_an_object(#[case] flags: &str, #[case] linker: &str, #[case] runner: &str) {
    let folder = Folder::with(&["numbers.c", "numbers.h"]);
    let link = prepare(&folder, flags, linker);
    let expected = folder.run(&format!("{} && {runner} ./program", link("scalar.ll")));
    for options in ["", "--force"] {
        folder.run(&format!("$VPLAN compile {options} scalar.ll -o ours.o"));
        let found = folder.run(&format!("{} && {runner} ./program", link("ours.o")));
        assert_eq!(Vec::from_iter(found.lines()), Vec::from_iter(expected.lines()), "{options}");
    }
}

const DOT: &str = r#"
#ifdef DRIVER
int main(void) {
  static __bf16 x[300];
  float dot(long, const __bf16 *, const __bf16 *), sum = 0, last = 0;
  for (int n = 0; n < 300; n++) {
    float next = n * 7 % 23 - 11;
    x[n] = __builtin_bit_cast(__bf16, (short)(__builtin_bit_cast(int, next) >> 16));
    sum += last * next, last = next;
    if (dot(n, x, x + 1) != sum) return 1;
  }
}
#else
float dot(long n, const __bf16 *x, const __bf16 *y) {
  float sum = 0;
  for (long i = 0; i < n; i++) sum += (float)x[i] * (float)y[i];
  return sum;
}
#endif
"#;

#[rstest]
#[ignore = "needs clang-22 and QEMU"]
fn arm_has_a_dot_product_of_bf16(
    #[values("apple-m2", "neoverse-v1")] cpu: &str,
    #[values("opt scalar.ll -o ours.ll", "compile scalar.ll -o ours.o")] command: &str,
) {
    let (folder, flags) =
        (Folder::holding("numbers.c", DOT), format!("--target=aarch64-linux-gnu -mcpu={cpu} -ffast-math"));
    let link = prepare(&folder, &flags, "aarch64-linux-gnu-gcc -static");
    let link = link(command.rsplit(' ').next().unwrap());
    folder.run(&format!("$VPLAN {command} && {link} && qemu-aarch64 ./program"));
    assert!(folder.run("llvm-objdump-22 -d ours.o").contains("bfdot"));
}
