//! Compiles the part that needs `long double`.

fn main() {
    println!("cargo::rerun-if-changed=src/error.c");
    cc::Build::new().file("src/error.c").opt_level(2).compile("error");
}
