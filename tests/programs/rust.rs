//! The recipe for rustc that the manual gives.

use crate::Folder;

#[test]
#[ignore = "needs clang-22, and a rustc whose LLVM is no newer"]
fn iterator_chains_indexed_loops_and_chunks_are_vectorized() {
    let folder = Folder::with(&["loops.rs"]);
    let rustc = "rustc --edition 2024 -O -Ctarget-cpu=haswell";
    let scalar = "-Cno-vectorize-loops -Cno-vectorize-slp -Cllvm-args=-unroll-runtime=false";
    folder.run(&format!("{rustc} {scalar} -Ccodegen-units=1 --emit=llvm-ir,link loops.rs"));
    let loops: serde_json::Value =
        serde_json::from_str(&folder.run("$VPLAN explain --force --format json loops.ll")).unwrap();
    for name in ["zipped", "filtered", "indexed", "chunked", "searched", "collected"] {
        let mut loops = loops.as_array().unwrap().iter();
        assert!(loops.any(|each| each["function"] == name && each["vectorized"] == true), "{name}");
    }
    folder.run("$VPLAN opt --force loops.ll -o vector.ll && clang-22 -O2 -fno-vectorize -fPIC -w -c vector.ll");
    folder.run(&format!("echo '#![no_main]' | {rustc} - -Clink-arg=vector.o -o vector"));
    assert!(folder.run("./vector") == folder.run("./loops"));
}
