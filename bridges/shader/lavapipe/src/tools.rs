//! The programs that make and check SPIR-V.

use std::process::Command;

use naga::back::spv;

/// Runs a program in a folder in which the file `name` has `input`, and returns the words of `out.spv`, if any.
fn run(program: &str, arguments: &[&str], name: &str, input: &[u8]) -> Vec<u32> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(name), input).unwrap();
    let output = Command::new(program).args(arguments).arg(name).current_dir(&folder).output();
    let output = output.unwrap_or_else(|error| panic!("{program} is missing: {error}"));
    let said = [output.stdout, output.stderr].concat();
    assert!(output.status.success(), "{program}: {}", String::from_utf8_lossy(&said));
    words_of(&std::fs::read(folder.path().join("out.spv")).unwrap_or_default())
}

pub fn words_of(bytes: &[u8]) -> Vec<u32> {
    bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()
}

pub fn glslang(source: &str, extension: &str) -> Vec<u32> {
    let arguments = ["-V", "--target-env", "vulkan1.1", "-o", "out.spv"];
    run("glslangValidator", &arguments, &format!("in.{extension}"), source.as_bytes())
}

/// In the shape that DXC and Slang give theirs: inlined, with phis, and with switches in place of early returns.
pub fn optimized(code: &[u32]) -> Vec<u32> {
    run("spirv-opt", &["-O", "--scalar-block-layout", "-o", "out.spv"], "in.spv", bytemuck::cast_slice(code))
}

pub fn assembled(text: &str) -> Vec<u32> {
    validated(run("spirv-as", &["--target-env", "vulkan1.2", "-o", "out.spv"], "in.spvasm", text.as_bytes()))
}

pub fn validated(code: Vec<u32>) -> Vec<u32> {
    run("spirv-val", &["--target-env", "vulkan1.2", "--scalar-block-layout"], "in.spv", bytemuck::cast_slice(&code));
    code
}

/// WGSL as SPIR-V, by naga alone.
pub fn naga(wgsl: &str) -> Vec<u32> {
    translate(wgsl, spv::ZeroInitializeWorkgroupMemoryMode::Polyfill)
}

/// The same with no code to clear workgroup memory, which would slow lavapipe down.
pub fn naga_without_clearing(wgsl: &str) -> Vec<u32> {
    translate(wgsl, spv::ZeroInitializeWorkgroupMemoryMode::None)
}

fn translate(wgsl: &str, zero_initialize_workgroup_memory: spv::ZeroInitializeWorkgroupMemoryMode) -> Vec<u32> {
    use naga::valid::{Capabilities, ValidationFlags, Validator};
    let module = naga::front::wgsl::parse_str(wgsl).unwrap_or_else(|error| panic!("{}", error.emit_to_string(wgsl)));
    let info = Validator::new(ValidationFlags::all(), Capabilities::all()).validate(&module).unwrap();
    let (module, info) =
        naga::back::pipeline_constants::process_overrides(&module, &info, None, &Default::default()).unwrap();
    let flags = spv::WriterFlags::empty();
    let options = spv::Options {
        lang_version: (1, 3),
        flags,
        force_loop_bounding: false,
        zero_initialize_workgroup_memory,
        ..Default::default()
    };
    spv::write_vec(&module, &info, &options, None).unwrap()
}
