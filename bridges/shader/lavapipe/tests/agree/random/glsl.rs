//! Random GLSL: every kind of jump and loop, operands with effects, and buffers in every layout.
//!
//! Nothing in it is undefined: indices are in bounds, divisors positive, and each invocation writes its own elements.
//! Each is a workgroup by itself, since the lavapipe of Mesa 22 miscomputes more loops with several invocations.

use std::fmt::Write;

use fastrand::Rng;
use itertools::Itertools;

pub const WORKGROUPS: u32 = 8;

/// Where a statement stands.
#[derive(Clone, Copy)]
struct Around {
    depth: u32,
    in_loop: bool,
    can_break: bool,
}

struct Generator {
    random: Rng,
    /// Whether it keeps to what WGSL can say.
    is_plain: bool,
    counters: u32,
    /// How many functions there are to call.
    functions: u32,
    /// The ways from a `Cell` to each of its integers, and from a `Pose` to each of its floats. `#` is an index.
    integers: Vec<String>,
    floats: Vec<String>,
    /// The columns and rows of a pose's matrix.
    matrix: [u32; 2],
}

pub fn shader(seed: u64, is_plain: bool) -> String {
    let (random, (counters, functions, integers, floats, matrix)) = (Rng::with_seed(seed), Default::default());
    let mut generator = Generator { random, is_plain, counters, functions, integers, floats, matrix };
    let mut text = generator.declarations();
    for depth in [1, 3] {
        let body = generator.block(Around { depth, in_loop: false, can_break: false });
        writeln!(text, "uint f{}(uint p, inout uint q) {{ {body} return p ^ v.w; }}", generator.functions).unwrap();
        generator.functions += 1;
    }
    // glslang leaves out the capability of a type that only dead code uses.
    let narrow = if is_plain {
        "gl_WorkGroupID.x"
    } else {
        "uint(uint64_t(uint16_t(uint8_t(gl_WorkGroupID.x) * uint8_t(1)) * 1us) * 1ul)"
    };
    text + &format!("uint invocation() {{ return {narrow}; }}\n")
        + "void main() {
        id = invocation(); v = results[id]; f = poses[id].blended;
        for (uint k = 0u; k < table.length(); k++) table[k] = k * id;
        uint kept = v.y, result = f1(id, kept);
        results[id] = v + uvec4(result, kept, table[v.x % 5u], 0u); poses[id].blended = f;
    }"
}

impl Generator {
    fn pick<'a>(&mut self, choices: &[&'a str]) -> &'a str {
        choices[self.random.usize(..choices.len())]
    }

    /// The first choice is the one that WGSL has.
    fn pick_unless_plain<'a>(&mut self, choices: &[&'a str]) -> &'a str {
        if self.is_plain { choices[0] } else { self.pick(choices) }
    }

    fn cell_member(&mut self, name: &str) -> String {
        let (ty, part) = [("uint", ""), ("uvec2", "[# % 2u]"), ("uvec3", ".z"), ("uvec3", "[# % 3u]"), ("uvec4", ".y")]
            [self.random.usize(..5)];
        let lengths =
            (0..self.random.u32(..if self.is_plain { 2 } else { 3 })).map(|_| self.random.u32(1..4)).collect_vec();
        self.integers
            .push(format!(".{name}{}{part}", lengths.iter().map(|length| format!("[# % {length}u]")).join("")));
        format!("{ty} {name}{};", lengths.iter().map(|length| format!("[{length}]")).join(""))
    }

    fn declarations(&mut self) -> String {
        let members = ["a", "b", "c"].map(|name| self.cell_member(name)).join(" ");
        self.matrix = [self.random.u32(2..5), self.random.u32(if self.is_plain { 3 } else { 2 }..5)];
        let [columns, rows] = self.matrix;
        self.floats = vec![format!(".m[# % 2u][# % {columns}u][# % {rows}u]"), ".m[1][1].y".into(), ".weight".into()];
        let [first, second] = [(); 2].map(|()| self.pick_unless_plain(&["std430", "std140", "scalar"]));
        let order = self.pick_unless_plain(&["column_major", "row_major"]).replace("column_major", "set = 0");
        let access = self.pick_unless_plain(&["", "coherent", "volatile", "restrict"]);
        let table = self.pick(&["5", "5", "5", "66"]);
        let (extensions, constant) = match self.is_plain {
            true => ("", "const uint K = 3u;"),
            false => (
                "#extension GL_EXT_scalar_block_layout : require\n#extension GL_EXT_shader_explicit_arithmetic_types : require",
                "layout(constant_id = 0) const uint K = 3u;",
            ),
        };
        format!(
            "#version 450\n{extensions}
            layout(local_size_x = 1) in;
            {constant}
            struct Cell {{ {members} }};
            struct Pose {{ float weight; mat{columns}x{rows} m[2]; vec4 blended; }};
            layout(push_constant) uniform Pushed {{ uvec4 pushed; }};
            layout(binding = 0) uniform Given {{ uvec4 given[7]; }};
            layout(binding = 1, {first}) {access} buffer Cells {{ uint head; Cell cells[]; }};
            layout(binding = 2) buffer Results {{ uvec4 results[8]; }};
            layout(binding = 3, {second}, {order}) buffer Poses {{ Pose poses[8]; }};
            uvec4 v; vec4 f; uint id; uint table[{table}];\n"
        )
    }

    /// An expression with no effect, and no part.
    fn atom(&mut self) -> &'static str {
        self.pick(&["v.x", "v.y", "v.z", "v.w", "p", "q", "K", "pushed.y", "3u"])
    }

    fn path(&mut self, start: &str, paths: fn(&Self) -> &[String]) -> String {
        let choice = self.random.usize(..paths(self).len());
        let path = format!("{start}{}", paths(self)[choice]);
        path.chars().map(|letter| if letter == '#' { self.atom().into() } else { letter.to_string() }).collect()
    }

    fn cell(&mut self) -> String {
        self.path("cells[id * 2u + # % 2u]", |generator| &generator.integers)
    }

    fn integer(&mut self, depth: u32) -> String {
        if depth == 0 {
            return self.atom().into();
        }
        let (x, y, k) = (self.integer(depth - 1), self.atom(), self.random.u32(..8));
        match self.random.u32(..if self.is_plain { 11 } else { 15 }) {
            0 | 1 => self.cell(),
            2 => format!("(({x} >> {}) * ({y} >> {}))", 7 + k % 3, 7 + k / 3),
            3 => format!("uint((int({x}) >> {}) * -12 + int({y}))", 7 + k % 3),
            4 => format!("v[{x} & 3u]"),
            5 => format!("given[{x} % 5u + {}u][{y} & 3u]", k % 3),
            6 => format!("table[{x} % 5u]"),
            7 => format!("uint(int({x} >> 1) {} int({y} % 97u + 1u))", self.pick(&["%", "/"])),
            8 => format!("({} ? {x} : {y})", self.comparison()),
            9 | 10 => format!("({x} {} ({y} % 31u + 1u))", self.pick(&["+", "-", "^", "*", "/", "%", "<<", ">>", "|"])),
            11 => format!("uint((uint64_t({x} ^ id) * uint64_t({y} + id)) >> {})", 8 * k),
            12 => {
                format!("uint({0}({x} ^ id) * {0}({y} + id))", self.pick(&["uint16_t", "int16_t", "uint8_t", "int8_t"]))
            }
            13 => format!("uint({}({x} ^ {y}))", self.pick(&["bitCount", "findMSB", "findLSB", "bitfieldReverse"])),
            _ => format!("uint({}(int({x}), int({y})))", self.pick(&["min", "max"])),
        }
    }

    fn comparison(&mut self) -> String {
        let (x, y) = (self.integer(1), self.atom());
        format!("({x} & 3u) {} ({y} & 3u)", self.pick(&["<", "==", "!=", ">="]))
    }

    fn call(&mut self) -> String {
        let (function, argument) = (self.random.u32(..self.functions), self.integer(1));
        format!("f{function}({argument}, q)")
    }

    fn condition(&mut self) -> String {
        let (first, join) = (self.comparison(), self.pick(&["&&", "||"]));
        match self.random.u32(..if self.is_plain { 40 } else { 8 }) {
            0 => format!("{first} {join} (++v.z & 1u) == 0u"),
            1 if self.functions > 0 => format!("{first} {join} {} > 9u", self.call()),
            2 => format!("{first} ? v.w++ > 9u : (q += 2u) < 9u"),
            3..=5 => format!("{first} {} {}", self.pick(&["&&", "||", "^^"]), self.comparison()),
            _ => first,
        }
    }

    fn blend(&mut self) -> String {
        let mut operand = || match self.random.u32(..6) {
            0 => self.path("poses[id]", |generator| &generator.floats),
            _ => self
                .pick(&["f.x", "f.x", "f.y", "f.z", "f.w", "f.w", "0.0", "1.0", "0.25", "(1.0 - f.w)", "f.x * f.y"])
                .into(),
        };
        format!("mix({}, {}, {})", operand(), operand(), operand())
    }

    fn simple_statement(&mut self) -> String {
        let [columns, rows] = self.matrix;
        match self.random.u32(..12) {
            0 | 1 => format!("{} = {};\n", self.pick(&["v.x", "v.y", "v.z", "v.w", "p", "q"]), self.integer(2)),
            2 => format!("v[{} & 3u] += {};\n", self.atom(), self.integer(1)),
            3 => format!("table[{} % 5u] ^= {};\n", self.atom(), self.integer(1)),
            4 => format!("{} = {};\n", self.cell(), self.integer(1)),
            5 => format!("f = vec4({}, f.x, {}, f.z);\n", self.blend(), self.blend()),
            6 => format!("{} = {};\n", self.path("poses[id]", |generator| &generator.floats), self.blend()),
            7 => format!("f.yx = (poses[id].m[{} & 1u] * vec{columns}(f.wzyx)).xy * 0.25;\n", self.atom()),
            8 if !self.is_plain => format!("poses[id].m[1] = outerProduct(vec{rows}(f), vec{columns}(f.ywxz));\n"),
            9 if !self.is_plain => {
                format!("{{ Cell c = cells[id * 2u]; cells[id * 2u + ({} & 1u)] = c; v.xz = v.zx; }}\n", self.atom())
            }
            10.. if self.functions > 0 => format!("{{ uint r = {}; v.x += r; }}\n", self.call()),
            _ => format!("q += {};\n", self.integer(1)),
        }
    }

    fn statements(&mut self, around: Around) -> String {
        let mut text: String = (0..self.random.u32(1..4)).map(|_| self.statement(around)).collect();
        match self.random.u32(..9) {
            0 | 1 if around.can_break => text += "break;\n",
            2 | 3 if around.in_loop => text += "continue;\n",
            4 if around.depth < 3 => writeln!(text, "return {};", self.integer(1)).unwrap(),
            _ => {}
        }
        text
    }

    fn block(&mut self, around: Around) -> String {
        format!("{{\n{}}}\n", self.statements(around))
    }

    /// Any case may fall into the next, and the default may stand anywhere or nowhere.
    fn switch(&mut self, around: Around) -> String {
        let mut labels = ["case 0u:", "case 1u: case 4u:", "case 2u:", "default:"];
        self.random.shuffle(&mut labels);
        let (selector, count) = (self.integer(1), self.random.usize(1..4));
        let case = |label: &&str| {
            format!("{label} {}{}", self.statements(Around { can_break: true, ..around }), self.pick(&["", "break;\n"]))
        };
        format!("switch ({selector} % 5u) {{\n{}}}\n", labels[..count].iter().map(case).join(""))
    }

    fn repeat(&mut self, depth: u32) -> String {
        self.counters += 1;
        let (i, limit) = (format!("i{}", self.counters), self.pick(&["2u", "3u", "(v.x & 3u)", "K"]));
        let body = self.block(Around { depth, in_loop: true, can_break: true });
        match self.random.u32(..if self.is_plain { 12 } else { 5 }) {
            0 => format!("{{ uint {i} = 0u; do {body} while (++{i} < {limit}); v.y += {i}; }}\n"),
            1 => format!("{{ uint {i} = 0u; while ({i}++ < {limit} && ({})) {body} }}\n", self.condition()),
            2 => format!("for (uint {i} = 0u;; {i}++, v.w += {i}) {{ if ({i} >= {limit}) break; {body} }}\n"),
            3 => format!("do {body} while (false);\n"),
            _ => format!("for (uint {i} = 0u; {i} < {limit}; {i}++) {{ v.y += {i}; {body} }}\n"),
        }
    }

    fn statement(&mut self, around: Around) -> String {
        let Some(depth) = around.depth.checked_sub(1) else { return self.simple_statement() };
        let inner = Around { depth, ..around };
        match self.random.u32(..8) {
            0 => format!("if ({}) {}", self.condition(), self.block(inner)),
            1 => format!("if ({}) {} else {}", self.condition(), self.block(inner), self.block(inner)),
            2 => self.switch(inner),
            3 | 4 => self.repeat(depth),
            _ => self.simple_statement(),
        }
    }
}
