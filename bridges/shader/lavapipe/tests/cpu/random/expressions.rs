//! Random expressions with no effect. Floats hold small whole numbers, so that no rounding can differ.

use super::frame::{Generator, INPUT_WORDS};

impl Generator {
    pub fn atom(&mut self) -> &'static str {
        self.pick(&["v.x", "v.y", "v.z", "v.w", "v.x", "v.y", "p", "u", "lid", "gid", "lx", "wid", "given[2].z"])
    }

    /// A number that is the same throughout a workgroup.
    pub fn uniform(&mut self) -> String {
        let (k, local) = (self.random.u32(..4), self.local());
        match self.random.u32(..if self.has_barriers { 6 } else { 4 }) {
            0 => "u".into(),
            1 => format!("(wid + {k}u)"),
            2 => format!("given[u & 3u][{k}]"),
            3 => format!("input[u % 100u + {k}u]"),
            4 => format!("tile{}[u % {local}u]", 1 - self.phase),
            _ => format!("board[(2u * wid + {}u) * {local}u + {}u]", 1 - self.phase, k % local),
        }
    }

    /// A word of `out` that no other invocation touches.
    pub fn own_word(&mut self) -> String {
        let (k, total) = (self.random.u32(..4), self.total());
        match self.random.u32(..8) {
            0 | 1 => format!("out[gid * 4u + {k}u]"),
            2 => format!("out[gid * 4u + ({} & 3u)]", self.atom()),
            3 | 4 => format!("out[gid + {}u]", (4 + k) * total),
            5 => format!("out[{}u - gid]", 9 * total - 1),
            6 => format!("out[{}u + gid * 2u + {}u]", 9 * total, k % 2),
            _ => format!("out[gid + {}u]", 11 * total + total / 2),
        }
    }

    /// The invocation's word in the half of the shared memory that may be written.
    pub fn own_shared_word(&mut self) -> String {
        let local = self.local();
        match (self.random.u32(..3), self.phase) {
            (0, phase) => format!("board[(2u * wid + {phase}u) * {local}u + lid]"),
            (_, 0) => "tile0[lid]".into(),
            _ => format!("tile1[{}u - lid]", local - 1),
        }
    }

    fn shared_word(&mut self) -> String {
        let (half, local, x, k) = (1 - self.phase, self.local(), self.atom(), self.random.u32(1..5));
        match self.random.u32(..8) {
            0 => format!("tile{half}[{x} % {local}u]"),
            1 => format!("tile{half}[(lid + {k}u) % {local}u]"),
            2 => format!("tile{half}[min(lid ^ {k}u, {}u)]", local - 1),
            3 => format!("tile{half}[lid]"),
            4 => format!("tile{half}[(lid - lx + (u & 7u)) % {local}u]"),
            5 => format!("board[(2u * wid + {half}u) * {local}u + {x} % {local}u]"),
            6 => self.spelled(format!("atomicLoad(&bins{half}[{x} & 7u])"), format!("bins{half}[{x} & 7u]")),
            _ => self.own_shared_word(),
        }
    }

    /// Some are out of bounds, where lavapipe gives zero too.
    fn input_word(&mut self) -> String {
        let (x, k) = (self.atom(), self.random.u32(1..5));
        match self.random.u32(..7) {
            0 => format!("input[{x} % {}u]", INPUT_WORDS + 200),
            1 => format!("input[gid * {k}u + {}u]", self.random.u32(..3)),
            2 => format!("input[gid + {}u]", INPUT_WORDS - 3 * k),
            3 => "input[lid + (u & 63u)]".into(),
            4 => format!("input[{}u - gid]", 1600 + k),
            5 => format!("given[{x} & 3u][{} & 3u]", self.atom()),
            _ => format!("input[(lid >> {k}u) + wid]"),
        }
    }

    fn through_floats(&mut self, x: &str, y: &str) -> String {
        let (a, b) = (format!("f32({x} & 255u)"), format!("f32({y} & 255u)"));
        match self.random.u32(..4) {
            0 => format!("u32({a} * {b} + f32(lx))"),
            1 => format!("u32(mix({a}, {b}, 0.25) * 4.0)"),
            2 => format!("u32(floor(abs({a} - {b}) * 0.5))"),
            _ => format!("u32(clamp({a} - {b}, 0.0, 99.0))"),
        }
    }

    pub fn integer(&mut self, depth: u32) -> String {
        if depth == 0 {
            return self.atom().into();
        }
        let (x, y, k) = (self.integer(depth - 1), self.atom(), self.random.u32(1..9));
        match self.random.u32(..if self.has_barriers { 19 } else { 15 }) {
            0 | 1 => format!("({} + {x})", self.input_word()),
            2 => format!("({} ^ {x})", self.own_word()),
            3 => format!("({} + {x})", self.uniform()),
            4 => format!("table[{x} % 5u]"),
            5 => format!("v[{x} & 3u]"),
            6 => format!("select({x}, {y}, {})", self.comparison()),
            7 => self.through_floats(&x, y),
            8 => format!("u32(i32({x}) / i32({y} % 97u + 1u))"),
            9 => format!("({x} {} ({y} % 31u + 1u))", self.pick(&["/", "%", "<<", ">>"])),
            10 => format!("{}({x})", self.pick(&["countOneBits", "firstLeadingBit", "reverseBits"])),
            11 => format!("u32({}(i32({x}), i32({y})))", self.pick(&["min", "max"])),
            12 => format!("({x} {} {k}u)", self.pick(&["+", "*", "<<", ">>", "-", "/"])),
            13 | 14 => format!("({x} {} {y})", self.pick(&["+", "-", "*", "^", "|"])),
            _ => format!("({} + {x})", self.shared_word()),
        }
    }

    fn comparison(&mut self) -> String {
        let test = self.pick(&["<", "==", "!=", ">="]);
        match self.random.u32(..6) {
            0 => format!("(lid {test} {}u)", self.random.u32(..=self.local())),
            1 => format!("(lid {test} (u & 31u))"),
            2 => self.uniform_condition(),
            _ => format!("(({} & 3u) {test} ({} & 3u))", self.integer(1), self.atom()),
        }
    }

    pub fn uniform_condition(&mut self) -> String {
        format!("(({} & 3u) {} {}u)", self.uniform(), self.pick(&["<", "!=", ">="]), self.random.u32(1..3))
    }

    pub fn condition(&mut self) -> String {
        match self.random.u32(..4) {
            0 => format!("{} {} {}", self.comparison(), self.pick(&["&&", "||"]), self.comparison()),
            _ => self.comparison(),
        }
    }
}
