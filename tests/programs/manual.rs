//! The dumps in the manual are what the command prints.

use crate::{Folder, SCALAR};

#[test]
#[ignore = "needs clang-22"]
fn every_line_of_a_quoted_dump_is_printed() {
    let compile = format!("clang-22 {SCALAR} -march=icelake-server -g -fno-discard-value-names -S -emit-llvm dot.c");
    let printed = Folder::with(&["dot.c"]).run(&format!("{compile} && $VPLAN explain dot.ll --vf 64 --uf 1"));
    let printed: Vec<Vec<&str>> = printed.lines().map(|line| line.split_whitespace().collect()).collect();
    let pages = [include_str!("../../README.md"), include_str!("../../docs/dumps.md")];
    let dumps =
        pages.iter().flat_map(|page| page.split("```text\n").skip(1)).filter_map(|rest| rest.split("```").next());
    let quoted: Vec<&str> = dumps.flat_map(str::lines).collect();
    let missing: Vec<_> = quoted.iter().filter(|line| !printed.contains(&line.split_whitespace().collect())).collect();
    assert!(quoted.len() > 50 && missing.is_empty(), "{missing:#?}");
}
