//! Loops on which two transforms meet.

use super::{Folder, SCALAR};

#[test]
fn what_one_transform_changes_the_next_does_not_rely_on() {
    let folder = Folder::with(&["near_misses.c"]);
    folder.run("clang-22 -O1 -DDRIVER -c near_misses.c -o driver.o");
    let output = |object: &str| folder.run(&format!("clang-22 driver.o {object} -lm -o program && ./program"));
    folder.run("clang-22 -O0 -fwrapv -c near_misses.c -o plain.o");
    let expected = output("plain.o");
    // At the lower level, clang leaves the first iterations in the loop.
    for level in ["-O1", "-O2"] {
        folder.run(&format!("clang-22 {SCALAR} {level} -fwrapv -S -emit-llvm near_misses.c -o loops.ll"));
        folder.run("$VPLAN compile --cpu znver3 loops.ll -o native.o");
        folder.run("$VPLAN opt --cpu znver3 loops.ll -o vector.ll && clang-22 -mavx2 -mfma -c vector.ll -o llvm.o");
        for object in ["native.o", "llvm.o"] {
            for (found, expected) in output(object).lines().zip(expected.lines()) {
                assert_eq!(found, expected, "{object} at {level}");
            }
        }
    }
}
