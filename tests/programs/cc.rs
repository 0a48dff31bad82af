//! `vplan cc` does what clang does.

use crate::{Folder, vectorized_count};

const SOURCES: [&str; 3] = ["scale.c", "scale.h", "report.c"];

#[test]
#[ignore = "needs clang-22"]
fn it_compiles_and_links_several_sources() {
    let folder = Folder::with(&SOURCES);
    let printed =
        folder.run(r#"$VPLAN cc --remarks -O2 -g -DFACTOR=3 '-DTEXT="a $b `c` \\"' scale.c report.c -o 'a b'"#);
    assert_eq!(vectorized_count(&printed), 1);
    assert!(printed.contains("scale.c:4:5"), "{printed}");
    assert_eq!(folder.run("'./a b'"), "3 294 99 a $b `c` \\\n");
}

#[test]
#[ignore = "needs clang-22"]
fn it_writes_the_same_dependencies() {
    let folder = Folder::with(&SOURCES);
    let arguments = "-O3 -DFACTOR=3 -MMD -MP -c scale.c";
    let expected = folder.run(&format!("clang-22 {arguments} && cat scale.d && rm scale.d scale.o"));
    assert_eq!(folder.run(&format!("$VPLAN cc {arguments} && cat scale.d && test -s scale.o")), expected);
}

#[test]
#[ignore = "needs clang-22"]
fn its_vectorizer_is_ours() {
    let folder = Folder::with(&SOURCES);
    folder.run("$VPLAN cc --vf 2 --uf 1 -O2 -march=haswell -DFACTOR=3 -S -emit-llvm -x c - -o scale.ll <scale.c");
    assert!(folder.read("scale.ll").contains("<2 x i32>") && !folder.read("scale.ll").contains("<8 x i32>"));
}

#[test]
#[ignore = "needs clang-22"]
fn what_clang_says_comes_through() {
    let folder = Folder::with(&SOURCES);
    let cases = [
        "-O2 scale.c report.c",
        "-O2 -c missing.c",
        "-O2 -DFACTOR=3 -c scale.c -lm",
        "-O2 -fnonsense",
        "--version",
        "-O2 -E scale.h",
    ];
    for arguments in cases {
        assert_eq!(folder.attempt(&format!("$VPLAN cc {arguments}")), folder.attempt(&format!("clang-22 {arguments}")));
    }
    assert!(!folder.path("a.out").exists());
}

#[test]
fn a_missing_clang_is_named() {
    let output = Folder::with(&[]).attempt("$VPLAN cc --clang no-such-clang -c a.c");
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stderr).contains("cannot find `no-such-clang`"));
}
