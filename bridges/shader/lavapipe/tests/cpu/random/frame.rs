//! What stands around the random statements, and the few things that WGSL and GLSL spell differently.
//!
//! No shader has a race. Memory that a workgroup shares comes in two halves, and a barrier flips the *phase*: in one
//! half an invocation touches only its own word or adds atomically, and the other half is only read. A counter gets
//! atomics of one kind, whose order cannot matter.

use fastrand::Rng;

use super::statements::Around;

pub const INPUT_WORDS: u32 = 1500;
/// The words of `out` for each invocation.
const OWN_WORDS: u32 = 13;
/// The words of `counters` that all invocations share. Each has one more for itself.
pub const SHARED_COUNTERS: u32 = 64;

const SIZES: [[u32; 3]; 14] = [
    [64, 1, 1],
    [64, 1, 1],
    [32, 1, 1],
    [128, 1, 1],
    [8, 1, 1],
    [8, 8, 1],
    [16, 2, 2],
    [24, 2, 1],
    [4, 4, 2],
    [1, 1, 1],
    [3, 5, 1],
    [20, 1, 1],
    [1, 16, 1],
    [37, 1, 1],
];

pub struct Generator {
    pub random: Rng,
    pub is_glsl: bool,
    pub has_barriers: bool,
    /// Whether subgroups are whole, and laid out as lavapipe's are.
    pub has_subgroups: bool,
    pub size: [u32; 3],
    pub workgroups: [u32; 3],
    /// The half of the shared memory that may be written.
    pub phase: usize,
    /// How many local variables have been named.
    pub names: u32,
    /// Whether there is a function for each phase to call.
    pub has_functions: bool,
}

impl Generator {
    pub fn new(seed: u64, is_glsl: bool, has_barriers: bool) -> Self {
        let mut random = Rng::with_seed(seed);
        let size = SIZES[random.usize(..SIZES.len())];
        let workgroups = [random.u32(1..4), random.u32(1..3), 1 + random.u32(..6) / 5];
        let has_subgroups = has_barriers && size[0].is_multiple_of(8) && random.bool();
        Self {
            random,
            is_glsl,
            has_barriers,
            has_subgroups,
            size,
            workgroups,
            phase: 0,
            names: 0,
            has_functions: false,
        }
    }

    /// The invocations of a workgroup.
    pub fn local(&self) -> u32 {
        self.size.iter().product()
    }

    /// The invocations of the dispatch.
    pub fn total(&self) -> u32 {
        self.local() * self.workgroups.iter().product::<u32>()
    }

    pub fn output_words(&self) -> u32 {
        OWN_WORDS * self.total()
    }

    pub fn counter_words(&self) -> u32 {
        SHARED_COUNTERS + self.total()
    }

    pub fn board_words(&self) -> u32 {
        2 * self.total()
    }

    pub fn pick<'a>(&mut self, choices: &[&'a str]) -> &'a str {
        choices[self.random.usize(..choices.len())]
    }

    pub fn spelled<T>(&self, wgsl: T, glsl: T) -> T {
        if self.is_glsl { glsl } else { wgsl }
    }

    /// A new name, and what declares it up to the `=`.
    pub fn variable(&mut self) -> (String, String) {
        self.names += 1;
        (format!("n{}", self.names), format!("{} n{}", self.spelled("var", "uint"), self.names))
    }

    pub fn atomic(&self, operation: &str, word: &str, operands: &str) -> String {
        format!("atomic{operation}({}{word}, {operands})", self.spelled("&", ""))
    }

    pub fn shader(&mut self) -> String {
        let mut text = if self.is_glsl { self.glsl_declarations() } else { self.wgsl_declarations() };
        for phase in 0..2 {
            self.phase = phase;
            let body = self.statements(Around { can_return: true, ..Around::divergent(2) });
            let head = self.spelled(format!("fn work{phase}(p: u32) -> u32"), format!("uint work{phase}(uint p)"));
            text += &format!("{head} {{\n{{\n{body}}}\nreturn p ^ v.w;\n}}\n");
        }
        (self.phase, self.has_functions) = (0, true);
        let (start, body, leaves) = (self.start(), self.collective_statements(2), self.condition());
        let (head, total) = (self.head(), self.total());
        format!(
            "{text}{head}\n{start}{body}out[gid * 4u] ^= v.x + table[v.y % 5u] + u;\nif ({leaves}) {{ return; }}
out[4u * {total}u + gid] += v.y; out[5u * {total}u + gid] += v.z; out[6u * {total}u + gid] += v.w;\n}}\n"
        )
    }

    fn head(&self) -> String {
        let [x, y, z] = self.size;
        let wgsl = format!(
            "@compute @workgroup_size({x}, {y}, {z}) fn main(@builtin(global_invocation_id) global: vec3u,
@builtin(local_invocation_id) place: vec3u, @builtin(local_invocation_index) index: u32,
@builtin(workgroup_id) group: vec3u, @builtin(num_workgroups) groups: vec3u) {{"
        );
        self.spelled(wgsl, "void main() {".into())
    }

    /// Gives each variable its first value, since GLSL does not.
    fn start(&mut self) -> String {
        let ([x, y, _], local) = (self.size, self.local());
        let mut text = format!("{} p = given[0].x;\n", self.spelled("var", "uint"));
        text += &format!("gid = global.x + groups.x * {x}u * (global.y + groups.y * {y}u * global.z);\n");
        if self.has_barriers {
            let lid = [format!("place.x + {x}u * (place.y + {y}u * place.z)"), "index".into()];
            text += &format!("lid = {}; lx = place.x;\n", lid[self.random.usize(..2)]);
            text += "wid = group.x + groups.x * (group.y + groups.y * group.z);\n";
            if self.random.bool() {
                text += &format!("gid = wid * {local}u + lid;\n");
            }
        } else {
            text += "lid = global.y; lx = global.x; wid = global.z;\n";
        }
        text += "u = wid + given[1].y; v = vec4u(input[gid], input[gid + 1u], lid, p);\n";
        text += "table[0] = 1u; table[1] = lid; table[2] = v.x; table[3] = u; table[4] = 4u;\n";
        if self.has_barriers {
            text += "tile0[lid] = v.x; tile1[lid] = v.y;\n";
            if self.is_glsl {
                text += "if (lid == 0u) { for (uint k = 0u; k < 8u; k++) { bins0[k] = 0u; bins1[k] = 0u; } }\n";
            }
            text += self.barrier();
            text += &format!("{};\n", self.atomic("Add", "counters[v.x & 7u]", "v.y"));
        }
        text
    }

    pub fn barrier(&self) -> &'static str {
        self.spelled("storageBarrier(); workgroupBarrier();\n", "memoryBarrier(); barrier();\n")
    }

    fn table_length(&mut self) -> &'static str {
        self.pick(&["5", "5", "70"])
    }

    fn wgsl_declarations(&mut self) -> String {
        let (table, local) = (self.table_length(), self.local());
        format!(
            "@group(0) @binding(0) var<uniform> given: array<vec4u, 4>;
@group(0) @binding(1) var<storage> input: array<u32>;
@group(0) @binding(2) var<storage, read_write> out: array<u32>;
@group(0) @binding(3) var<storage, read_write> counters: array<atomic<u32>>;
@group(0) @binding(4) var<storage, read_write> board: array<u32>;
var<workgroup> tile0: array<u32, {local}>; var<workgroup> tile1: array<u32, {local}>;
var<workgroup> bins0: array<atomic<u32>, 8>; var<workgroup> bins1: array<atomic<u32>, 8>;
var<private> v: vec4u; var<private> table: array<u32, {table}>; var<private> u: u32;
var<private> gid: u32; var<private> lid: u32; var<private> lx: u32; var<private> wid: u32;\n"
        )
    }

    /// Macros give GLSL the names that WGSL has.
    fn glsl_declarations(&mut self) -> String {
        let (table, local, [x, y, z]) = (self.table_length(), self.local(), self.size);
        let names = [
            ("u32", "uint"),
            ("i32", "int"),
            ("f32", "float"),
            ("vec4u", "uvec4"),
            ("input", "read"),
            ("global", "gl_GlobalInvocationID"),
            ("place", "gl_LocalInvocationID"),
            ("group", "gl_WorkGroupID"),
            ("index", "gl_LocalInvocationIndex"),
            ("groups", "gl_NumWorkGroups"),
            ("out", "written"),
            ("select(no, yes, test)", "mix(no, yes, test)"),
            ("countOneBits(x)", "uint(bitCount(x))"),
            ("firstLeadingBit(x)", "uint(findMSB(x))"),
            ("reverseBits", "bitfieldReverse"),
        ];
        let macros: String = names.iter().map(|(name, meaning)| format!("#define {name} {meaning}\n")).collect();
        let extension = |name| format!("#extension GL_KHR_shader_subgroup_{name} : require\n");
        let extensions = ["arithmetic", "ballot", "shuffle", "vote"].map(extension).concat();
        format!(
            "#version 450\n{extensions}{macros}layout(local_size_x = {x}, local_size_y = {y}, local_size_z = {z}) in;
layout(binding = 0) uniform Given {{ uvec4 given[4]; }};
layout(binding = 1) readonly buffer Input {{ uint input[]; }};
layout(binding = 2) buffer Out {{ uint out[]; }};
layout(binding = 3) buffer Counters {{ uint counters[]; }};
layout(binding = 4) coherent buffer Board {{ uint board[]; }};
shared uint tile0[{local}], tile1[{local}], bins0[8], bins1[8];
uvec4 v; uint table[{table}], u, gid, lid, lx, wid;\n"
        )
    }
}
