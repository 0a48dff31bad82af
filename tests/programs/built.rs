//! Built functions, written as LLVM IR and called from C on each architecture, do what the interpreter does.

use std::fmt::Write;

use rstest::rstest;
use vplan::{Builder, Effects, ErrorKind, Function, HostFunction, Options, Target, Type};

use crate::Folder;

const LENGTHS: [usize; 7] = [0, 1, 7, 16, 33, 100, 1003];

/// Every function is `unsigned f(const unsigned char *x, size_t, int *y, size_t, int k)`.
const DRIVER: &str = r#"
#include <stddef.h>
#include <stdio.h>
typedef unsigned Kernel(const unsigned char *, size_t, int *, size_t, int);
int triple(signed char x, float scale, unsigned rest) { return x * scale + (rest > 0xfffffff0u); }
static unsigned char x[1003];
static int y[1003];
static void run(Kernel *kernel, size_t n) {
  for (size_t i = 0; i < n; i++) x[i] = i * 37 + i / 9, y[i] = i * i - 500;
  unsigned hash = kernel(x, n, y, n, -3);
  for (size_t i = 0; i < n; i++) hash = hash * 31 + y[i];
  printf("%u\n", hash);
}
"#;

extern "C" fn triple(x: i8, scale: f32, rest: u32) -> i32 {
    (f32::from(x) * scale + f32::from(rest > 0xffff_fff0)) as i32
}

type Body = for<'b> fn(&'b Builder, [vplan::Slice<'b>; 2], vplan::Value<'b>, vplan::Variable<'b>);

/// Each with whether every target vectorizes it.
const BODIES: [(Body, bool); 7] = [
    (|b, [x, y], k, _| b.for_range(0, x.len(), |i| y.set(i, y.get(i) + k * x.get(i).cast(Type::I32))), true),
    (|b, [x, _], _, sum| b.for_range(0, x.len(), |i| sum.set(sum.get() + x.get(i).cast(Type::U32))), true),
    (|b, [x, y], _, _| b.for_range(0, x.len() / 2, |i| y.set(i, x.get(i * 2 + 1).cast(Type::I32))), true),
    (
        |b, [x, y], _, _| {
            let bits = |i| x.get(i).cast(Type::U16) << 7;
            b.for_range(0, x.len(), |i| {
                y.set(i, bits(i).reinterpret(Type::F16).cast(Type::F32).reinterpret(Type::I32))
            });
        },
        true,
    ),
    (
        |b, [x, _], _, _| {
            b.for_range(0, x.len(), |i| b.if_then(x.get(i).eq(200), || b.return_value(i.cast(Type::U32))))
        },
        false,
    ),
    (
        |b, [x, y], _, _| {
            let side = x.len() / 40;
            b.for_range(0, side, |row| {
                b.for_range(0, side, |column| {
                    y.set(column, y.get(column) + x.get(row * side + column).cast(Type::I32))
                });
            });
        },
        false,
    ),
    (
        |b, [x, y], k, _| {
            let host = HostFunction::new("triple", triple as extern "C" fn(i8, f32, u32) -> i32, Effects::None);
            let arguments = |i| [x.get(i).cast(Type::I8), b.constant(3f32), k.cast(Type::U32)];
            b.for_range(0, x.len(), |i| y.set(i, b.call(&host, &arguments(i)).unwrap()));
        },
        false,
    ),
];

fn build(name: &str, body: Body) -> Function {
    let built = Function::build(name, |b| {
        let (x, y, k) = (b.slice("x", Type::U8), b.slice_mut("y", Type::I32), b.parameter("k", Type::I32));
        let result = b.variable("result", 0x8000_0000u32);
        body(b, [x, y], k, result);
        b.return_value(result.get());
    });
    built.unwrap()
}

fn interpreted(function: &Function, length: usize) -> u32 {
    let x = Vec::from_iter((0..length).map(|i| (i * 37 + i / 9) as u8));
    let mut y = Vec::from_iter((0..length as i32).map(|i| i * i - 500));
    let result: u32 = function.interpret((&x, &mut y, -3)).unwrap();
    y.iter().fold(result, |hash, &each| hash.wrapping_mul(31).wrapping_add_signed(each))
}

#[rstest]
#[case("x86-64", "x86_64-linux-gnu", "")]
#[case("haswell", "x86_64-linux-gnu", "")]
#[case("neoverse-n1", "aarch64-linux-gnu", "qemu-aarch64")]
#[case("neoverse-v1", "aarch64-linux-gnu", "qemu-aarch64")]
#[case("rv64gcv", "riscv64-linux-gnu", "qemu-riscv64 -cpu rv64,v=true,vext_spec=v1.0")]
#[case("cortex-a9", "arm-linux-gnueabihf", "qemu-arm -cpu cortex-a9")]
#[ignore = "needs clang-22 and QEMU"]
fn c_calls_them(#[case] cpu: &str, #[case] triple: &str, #[case] runner: &str) {
    let (folder, options) = (Folder::with(&[]), Options::new().target(Target::named(cpu).unwrap()).force(true));
    let (mut calls, mut expected) = (String::new(), String::new());
    for (place, (body, vectorizes)) in BODIES.into_iter().enumerate() {
        let function = build(&format!("f{place}"), body);
        let module = function.to_llvm(&options).unwrap();
        assert!(!vectorizes || module.remarks()[0].declined().is_none(), "{function}\n{}", module.remarks()[0]);
        folder.write(&format!("f{place}.ll"), module.code());
        for length in LENGTHS {
            _ = writeln!(calls, "{{ extern Kernel f{place}; run(f{place}, {length}); }}");
            _ = writeln!(expected, "{}", interpreted(&function, length));
        }
    }
    folder.write("driver.c", &format!("{DRIVER}int main(int count, char **_) {{ if (count > 1) {{ extern Kernel f0; f0(x, 9, y, 8, 1); }}\n{calls}}}"));
    folder.run("for file in *.ll; do llc-22 -O2 -filetype=obj -relocation-model=pic $file || exit; done");
    folder.run(&format!("{triple}-gcc -O2 -static driver.c f?.o -o program"));
    assert_eq!(folder.run(&format!("{runner} ./program")), expected);
    let out_of_bounds = folder.attempt(&format!("ulimit -c 0; {runner} ./program short"));
    assert!(!out_of_bounds.status.success() && out_of_bounds.stdout.is_empty());
}

#[test]
fn a_name_stays_text_or_is_refused() {
    let written = |name| Function::build(name, |_| {}).unwrap().to_llvm(&Options::new());
    let module = written("a\"() {\n\\é").unwrap();
    assert_eq!(Vec::from_iter(vplan::Module::parse("a.ll", module.code()).unwrap().function_names()), ["a\"() {\n\\é"]);
    for name in ["", "llvm.trap", "a\0b"] {
        assert_eq!(written(name).unwrap_err().kind(), ErrorKind::Unsupported);
    }
}

#[test]
fn pointers_in_memory_need_a_target_of_64_bits() {
    let function = Function::build("first", |b| b.return_value(b.pointer("table", Type::Pointer).get(1))).unwrap();
    let written = |cpu| function.to_llvm(&Options::new().target(Target::named(cpu).unwrap()));
    assert!(written("rv64gcv").is_ok());
    assert!(written("cortex-a9").unwrap_err().to_string().contains("pointers in 64 bits"));
}
