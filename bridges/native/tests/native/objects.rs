//! Objects, through the system's linker.

#![cfg(target_os = "linux")]

use std::process::Command;

use vplan_llvm::Module;
use vplan_native::{Definition, object};

use crate::harness::{USUAL, target};

pub const LIBRARY: &str = r#"
@format = private constant [10 x i8] c"%d %.2f;\0A\00"
@counter = external global i32
declare void @show(ptr, i32, double)

define internal double @scale(double %x) {
  %y = fmul double %x, 2.5
  ret double %y
}

define void @report(double %x) {
  %old = load i32, ptr @counter
  %new = add i32 %old, 1
  store i32 %new, ptr @counter
  %y = call double @scale(double %x)
  %z = fadd double %y, 0.125e1
  call void @show(ptr @format, i32 %new, double %z)
  ret void
}
"#;

pub const PROGRAM: &str = "#include <stdio.h>
void show(const char *format, int n, double x) { printf(format, n, x); }
int counter = 40; void report(double); double scale(double x) { return 0; }
int main(void) { report(1); report(2); return counter != 42; }";

#[test]
#[ignore = "needs cc"]
fn an_object_links_into_a_shared_library() {
    let (module, target) = (Module::parse(LIBRARY).unwrap(), target(USUAL));
    let functions = ["scale", "report"].map(|name| module.lift(name).unwrap());
    let definitions = functions.each_ref().map(|function| Definition { function, target: &target });
    let linkages = module.symbols().unwrap().linkages;
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("library.o"), object(&definitions, &linkages).unwrap()).unwrap();
    std::fs::write(folder.path().join("program.c"), PROGRAM).unwrap();
    for arguments in
        ["-shared -Wl,--fatal-warnings,-z,text library.o -o library.so", "program.c ./library.so -o program"]
    {
        assert!(Command::new("cc").args(arguments.split(' ')).current_dir(&folder).status().unwrap().success());
    }
    let output = Command::new(folder.path().join("program")).current_dir(&folder).output().unwrap();
    assert_eq!((output.status.code(), &output.stdout[..]), (Some(0), &b"41 3.75;\n42 6.25;\n"[..]));
}
