//! `vplan run`, and `vplan explain` on a shader.

use std::fs;

use rstest::rstest;
use tempfile::TempDir;

use crate::{Run, finish, vplan_command};

const WGSL: &str = "@group(0) @binding(0) var<uniform> factors: vec2u;
@group(1) @binding(2) var<storage, read_write> data: array<u32>;
override added = 0u;
var<workgroup> ring: array<u32, 4>;
@compute @workgroup_size(4)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) i: u32) {
    ring[i] = data[id.x];
    workgroupBarrier();
    data[id.x] = ring[3u - i] * factors.y + added;
}
";

const GLSL: &str = "#version 450
layout(local_size_x = 4) in;
layout(binding = 0) uniform Factors { uvec2 factors; };
layout(set = 1, binding = 2) buffer Data { uint data[]; };
shared uint ring[4];
void main() {
    ring[gl_LocalInvocationIndex] = data[gl_GlobalInvocationID.x];
    barrier();
    data[gl_GlobalInvocationID.x] = ring[3u - gl_LocalInvocationIndex] * factors.y;
}
";

const BOUND: &str = "--buffer 0:0=factors --buffer 1:2=data";
const DATA: [u32; 9] = [1, 2, 3, 4, 5, 6, 7, 8, 9];
const RESULT: [u32; 9] = [40, 30, 20, 10, 80, 70, 60, 50, 9];

/// A folder with the shaders and their buffers.
struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        let folder = Self(tempfile::tempdir().unwrap()).with("ring.wgsl", WGSL).with("ring.comp", GLSL);
        folder.with("factors", bytemuck::cast_slice(&[0u32, 10])).with("data", bytemuck::cast_slice(&DATA))
    }

    fn with(self, name: &str, bytes: impl AsRef<[u8]>) -> Self {
        fs::write(self.0.path().join(name), bytes).unwrap();
        self
    }

    fn vplan(&self, arguments: &str) -> Run {
        finish(vplan_command(arguments, WGSL).current_dir(&self.0))
    }

    fn words(&self, name: &str) -> Option<Vec<u32>> {
        let bytes = fs::read(self.0.path().join(name)).ok()?;
        Some(bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect())
    }

    /// What the buffer is saved as, after a run that leaves its file alone.
    #[track_caller]
    fn result(&self, arguments: &str) -> Vec<u32> {
        let run = self.vplan(&format!("run {arguments} {BOUND} --save 1:2=saved")).succeeded();
        assert_eq!((run.stdout.as_str(), run.stderr.as_str(), self.words("data").unwrap()), ("", "", DATA.into()));
        self.words("saved").unwrap()
    }
}

#[rstest]
fn wgsl_runs_and_only_the_saved_file_changes(
    #[values(
        "ring.wgsl --workgroups 2",
        "- --workgroups 2,1 --threads 1",
        "ring.wgsl --entry main --workgroups 2,1,1 --threads 99"
    )]
    arguments: &str,
) {
    assert_eq!(Folder::new().result(arguments), RESULT);
}

#[test]
fn glsl_runs() {
    assert_eq!(Folder::new().result("ring.comp --workgroups 2"), RESULT);
}

#[test]
#[ignore = "needs glslang-tools"]
fn spirv_from_glslang_runs() {
    let folder = Folder::new();
    finish(crate::command("glslangValidator", "").args(["-V", "ring.comp", "-o", "ring.spv"]).current_dir(&folder.0))
        .succeeded();
    assert_eq!(folder.result("ring.spv --workgroups 2"), RESULT);
}

#[rstest]
fn a_byte_order_mark_and_crlf_change_nothing(
    #[values(("marked.WGSL", WGSL), ("marked.comp", GLSL))] file: (&str, &str),
) {
    let folder = Folder::new().with(file.0, format!("\u{feff}{}", file.1.replace('\n', "\r\n")));
    assert_eq!(folder.result(&format!("{} --workgroups 2", file.0)), RESULT);
}

#[test]
fn workgroups_past_the_end_of_a_buffer_do_not_lengthen_it() {
    assert_eq!(
        Folder::new().result("ring.wgsl --workgroups 500 --override added=1"),
        [41, 31, 21, 11, 81, 71, 61, 51, 1]
    );
}

#[test]
fn a_buffer_can_be_saved_over_its_own_file() {
    let folder = Folder::new();
    folder.vplan(&format!("run ring.wgsl --workgroups 2 {BOUND} --save 1:2=data --save 0:0=copy")).succeeded();
    assert_eq!([folder.words("data"), folder.words("copy")], [Some(RESULT.into()), Some(vec![0, 10])]);
}

#[test]
fn a_texture_takes_a_size_and_a_format() {
    let source = "@group(0) @binding(0) var image: texture_2d<u32>;
        @group(1) @binding(2) var turned: texture_storage_2d<r32uint, write>; var<immediate> added: vec2u;
        @compute @workgroup_size(8, 8) fn main(@builtin(global_invocation_id) id: vec3u) {
            textureStore(turned, id.yx, textureLoad(image, id.xy, 0) + added.y);
        }";
    let folder = Folder::new().with("turn.wgsl", source);
    let start = "run turn.wgsl --workgroups 1 --buffer 0:0=data --buffer 1:2=data --save 1:2=saved --texture 1:2=3x3";
    folder.vplan(&format!("{start} --texture 0:0=3x3")).assert_failed(1, "`--push-constants PATH`");
    folder
        .vplan(&format!("{start} --push-constants factors"))
        .assert_failed(1, "give its size with `--texture 0:0=WxH`");
    folder.vplan(&format!("{start} --push-constants factors --texture 0:0=3x3,r32uint")).succeeded();
    assert_eq!(folder.words("saved").unwrap(), [11, 14, 17, 12, 15, 18, 13, 16, 19]);
}

#[rstest]
#[case("ring.wgsl --buffer 1:2=data", 1, "binding 0:0 (`factors`) is missing; give it with `--buffer 0:0=PATH`")]
#[case("ring.wgsl --buffer 1:2=data --buffer 0:0=short", 1, "binding 0:0 (`factors`) is too short: it has 7 bytes")]
#[case("ring.wgsl --buffer 1:2=empty --buffer 0:0=factors", 1, "binding 1:2 (`data`) is too short: it has 0 bytes")]
#[case("ring.wgsl --buffer 1:2=nowhere --buffer 0:0=factors", 1, "binding 1:2: cannot read `nowhere`")]
#[case("ring.wgsl BOUND --save 3:3=other", 1, "binding 3:3 is to be saved, but no `--buffer` gives it")]
#[case("ring.wgsl BOUND --save 0:0=nowhere/other", 1, "cannot write `nowhere/other`")]
#[case("ring.wgsl BOUND --entry other", 1, "no compute shader is called `other`")]
#[case("ring.wgsl BOUND --override other=1", 1, "no override or specialization constant `other`")]
#[case("broken.wgsl BOUND", 1, "broken.wgsl:2:7")]
#[case("broken.spv BOUND", 1, "broken.spv")]
#[case("data BOUND", 1, "a shader's name must end in")]
#[case("ring.wgsl BOUND --buffer 1:2=data", 2, "`--buffer` is given twice for binding 1:2")]
#[case("ring.wgsl BOUND --save 0:0=saved", 2, "two buffers would be saved as `saved`")]
#[case("ring.wgsl BOUND --buffer 1=data", 2, "as in `0:1=VALUE`")]
#[case("ring.wgsl BOUND --threads 0", 2, "--threads")]
fn a_fault_is_named_and_nothing_is_saved(#[case] arguments: &str, #[case] status: i32, #[case] message: &str) {
    let folder = Folder::new()
        .with("short", [0; 7])
        .with("empty", "")
        .with("broken.wgsl", "\nfn f( {")
        .with("broken.spv", [3; 21]);
    folder
        .vplan(&format!("run {} --workgroups 2 --save 1:2=saved", arguments.replace("BOUND", BOUND)))
        .assert_failed(status, message);
    assert_eq!(folder.words("saved"), None);
}

#[rstest]
#[case("1,2,3,4", 2, "three axes")]
#[case("2,x", 2, "`x` is no whole number")]
#[case("4294967295,4294967295,2", 1, "fewer than 2^62 workgroups")]
fn workgroups_are_one_to_three_numbers(#[case] workgroups: &str, #[case] status: i32, #[case] message: &str) {
    Folder::new().vplan(&format!("run ring.wgsl {BOUND} --workgroups {workgroups}")).assert_failed(status, message);
}

#[test]
fn explain_shows_the_plan_of_each_piece() {
    let folder = Folder::new().with("wide.wgsl", WGSL.replace('4', "64"));
    let shown = folder.vplan("explain wide.wgsl --cpu skylake").succeeded().stdout;
    assert!(["piece 1", "piece 2", "vector.body", "vpmulld"].iter().all(|part| shown.contains(part)), "{shown}");
    let shown = folder.vplan("explain wide.wgsl --cpu neoverse-n1 --format json").succeeded().stdout;
    let pieces: Vec<serde_json::Value> = serde_json::from_str(&shown).unwrap();
    assert!(pieces[0]["loop"]["name"] == "piece 1, in bounds" && pieces[0]["vf"] == 4, "{shown}");
}
