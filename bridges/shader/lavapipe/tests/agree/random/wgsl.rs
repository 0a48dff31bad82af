//! Random WGSL: nested jumps, calls and strided accesses on integers, and flrps that share operands.

use std::fmt::Write;

use fastrand::Rng;

const PRELUDE: &str = "
    struct Three { a: u32, b: u32, c: u32 }
    struct Seven { a: u32, inner: array<Three, 2> }
    @group(0) @binding(0) var<storage> sevens: array<Seven>;
    @group(0) @binding(1) var<storage> threes: array<Three, 40>;
    @group(0) @binding(2) var<storage, read_write> out: array<vec4u>;
    @group(0) @binding(3) var<storage, read_write> blended: array<vec4f>;
    var<private> v: vec4u;
    var<private> f: vec4f;";

struct Generator {
    random: Rng,
    counters: u32,
    /// How many functions there are to call.
    functions: u32,
}

impl Generator {
    fn pick<'a>(&mut self, choices: &[&'a str]) -> &'a str {
        choices[self.random.usize(..choices.len())]
    }

    fn integer(&mut self, depth: u32) -> String {
        if depth == 0 {
            return self.pick(&["v.x", "v.y", "v.z", "v.w", "p"]).into();
        }
        let (x, y, k) = (self.integer(depth - 1), self.integer(0), self.random.u32(..8));
        match self.random.u32(..9) {
            0 => format!("sevens[({x} & 15) + {k}].inner[{y} & 1].b"),
            1 => format!("threes[{x} % 31 + {k}].c"),
            2 => format!("(({x} >> {}) * ({y} >> {}))", 7 + k % 3, 7 + k / 3),
            3 => format!("u32((i32({x}) >> {}) * -12 + i32({y}))", 7 + k % 3),
            4 => format!("v[{x} & 3]"),
            5 if self.functions > 0 => format!("f{}({x})", self.random.u32(..self.functions)),
            _ => format!("({x} {} ({y} + {k}))", self.pick(&["+", "-", "^", "*", "/", "%"])),
        }
    }

    fn condition(&mut self) -> String {
        let (x, y) = (self.integer(1), self.integer(0));
        format!("({x} & 3) {} ({y} & 3)", self.pick(&["<", "==", "!=", ">="]))
    }

    fn blend(&mut self) -> String {
        let mut operand =
            || self.pick(&["f.x", "f.x", "f.y", "f.z", "f.w", "f.w", "0f", "1f", "0.25f", "(1.0 - f.w)", "f.x * f.y"]);
        format!("mix({}, {}, {})", operand(), operand(), operand())
    }

    fn block(&mut self, depth: u32, in_loop: bool, can_break: bool) -> String {
        let mut text: String = (0..self.random.u32(1..4)).map(|_| self.statement(depth, in_loop, can_break)).collect();
        match self.random.u32(..9) {
            0 | 1 if can_break => text += "break;\n",
            2 | 3 if in_loop => text += "continue;\n",
            4 => writeln!(text, "return {};", self.integer(1)).unwrap(),
            _ => {}
        }
        format!("{{\n{text}}}\n")
    }

    fn statement(&mut self, depth: u32, in_loop: bool, can_break: bool) -> String {
        let arm = |generator: &mut Self| generator.block(depth - 1, in_loop, can_break);
        let case = |generator: &mut Self| generator.block(depth - 1, in_loop, true);
        match self.random.u32(..if depth == 0 { 3 } else { 8 }) {
            0 => format!("v.{} = {};\n", self.pick(&["x", "y", "z", "w"]), self.integer(2)),
            1 => format!("v[{} & 3] += {};\n", self.integer(0), self.integer(1)),
            2 => format!("f = vec4({}, f.x, {}, f.z);\n", self.blend(), self.blend()),
            3 => format!("if {} {}", self.condition(), arm(self)),
            4 => format!("if {} {} else {}", self.condition(), arm(self), arm(self)),
            5 => format!("switch {} & 3 {{ case 0, 2 {} default {} }}\n", self.integer(1), case(self), case(self)),
            _ => {
                self.counters += 1;
                let (i, limit) = (format!("i{}", self.counters), self.pick(&["2", "3", "(v.x & 3)"]));
                format!(
                    "for (var {i} = 0u; {i} < {limit}; {i}++) {{ v.y += {i}; {} }}\n",
                    self.block(depth - 1, true, true)
                )
            }
        }
    }
}

pub fn shader(seed: u64) -> String {
    let (mut generator, mut text) =
        (Generator { random: Rng::with_seed(seed), counters: 0, functions: 0 }, PRELUDE.to_owned());
    for depth in [1, 3] {
        let body = generator.block(depth, false, false);
        writeln!(text, "fn f{}(p: u32) -> u32 {{ {body} return p ^ v.w; }}", generator.functions).unwrap();
        generator.functions += 1;
    }
    text + "@compute @workgroup_size(32) fn main(@builtin(local_invocation_index) i: u32) {
        v = out[i]; f = blended[i];
        let result = f1(i);
        out[i] = v + result; blended[i] = f;
    }"
}
