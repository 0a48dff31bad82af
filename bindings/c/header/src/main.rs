//! Prints the header. After a change to the interface: `cargo run -p vplan-c-header > bindings/c/include/vplan.h`.

use std::path::Path;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let here = Path::new(env!("CARGO_MANIFEST_DIR"));
    let generator = cbindgen::Builder::new()
        .with_config(cbindgen::Config::from_file(here.join("cbindgen.toml"))?)
        .with_src(here.join("../src/lib.rs"))
        .with_src(here.join("../../recording/src/operation.rs"));
    generator.generate()?.write(std::io::stdout());
    Ok(())
}
