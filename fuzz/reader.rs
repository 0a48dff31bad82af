//! No bytes make the LLVM bridge panic. What it lifts is valid IR, and what it writes it can read.

#![no_main]

use vplan_core::ir::verify::verify;
use vplan_llvm::Module;
use vplan_lowering::planner::Options;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(module) = Module::from_bytes(bytes) else { return };
    for function in module.function_names().filter_map(|name| module.lift(&name).ok()) {
        verify(&function).unwrap();
    }
    let output = module.vectorize(None, &Options { force: true, ..Options::default() }).unwrap();
    Module::parse(&output.text).unwrap();
});
