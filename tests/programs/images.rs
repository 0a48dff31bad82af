//! stb_image decodes the same bytes after its loops are vectorized.

use rstest::rstest;

use crate::{Folder, SCALAR, vectorized_count};

#[rstest]
#[case::opaque_pointers(22, "", 48)]
#[case::typed_pointers_and_debug_calls(14, "-g", 48)]
#[ignore = "needs clang-14, clang-22 and libstb-dev"]
fn images_decode_to_the_same_bytes(#[case] version: u32, #[case] flags: &str, #[case] least: usize) {
    let folder = Folder::with(&["images.c"]);
    let library = "-DSTB_IMAGE_IMPLEMENTATION -x c /usr/include/stb/stb_image.h";
    folder.run(&format!("clang-{version} {SCALAR} {flags} -march=haswell -S -emit-llvm {library} -o scalar.ll"));
    let count = vectorized_count(&folder.run("$VPLAN opt --force scalar.ll -o vector.ll"));
    assert!(count >= least, "{count} loops");
    folder.run(&format!("llvm-as-{version} vector.ll && clang-{version} -c images.c"));
    folder.run(&format!("clang-{version} images.o scalar.ll -lm -o scalar"));
    folder.run(&format!("clang-{version} {SCALAR} images.o vector.ll -lm -o vector"));
    let (scalar, vector) = (folder.run("./scalar"), folder.run("./vector"));
    assert_eq!(scalar.lines().zip(vector.lines()).find(|(scalar, vector)| scalar != vector), None);
    assert_eq!(vector.lines().count(), 6 * 7 * 4 * 5);
}
