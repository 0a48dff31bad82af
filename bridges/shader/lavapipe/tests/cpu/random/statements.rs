//! Random statements: those that a whole workgroup runs together, and those in which its invocations may part.

use super::frame::{Generator, SHARED_COUNTERS};

/// Where a statement stands.
#[derive(Clone, Copy)]
pub struct Around {
    pub depth: u32,
    pub in_loop: bool,
    pub can_return: bool,
    /// Whether every language agrees on which invocations get here together.
    pub is_convergent: bool,
}

impl Around {
    pub fn divergent(depth: u32) -> Self {
        Self { depth, in_loop: false, can_return: false, is_convergent: false }
    }
}

impl Generator {
    /// They leave the phase as they found it, so they can be a branch's arm or a loop's body.
    pub fn collective_statements(&mut self, depth: u32) -> String {
        let phase = self.phase;
        let mut text: String = (0..self.random.u32(2..4 + depth)).map(|_| self.collective_statement(depth)).collect();
        if self.phase != phase {
            text += &self.flip();
        }
        text
    }

    fn flip(&mut self) -> String {
        self.phase = 1 - self.phase;
        self.barrier().into()
    }

    fn collective_statement(&mut self, depth: u32) -> String {
        match self.random.u32(..12) {
            0..3 if self.has_barriers => format!("{} = {};\n{}", self.own_shared_word(), self.integer(1), self.flip()),
            3 if depth > 0 => {
                let condition = self.uniform_condition();
                let otherwise = if self.random.bool() { self.collective_statements(depth - 1) } else { String::new() };
                format!("if {condition} {{\n{}}} else {{\n{otherwise}}}\n", self.collective_statements(depth - 1))
            }
            4 | 5 if depth > 0 => self.collective_loop(depth - 1),
            6 if self.has_barriers && !self.is_glsl => format!("u += workgroupUniformLoad(&tile{}[0]);\n", self.phase),
            6 | 7 => format!("u = u * 5u + {};\n", self.uniform()),
            _ => self.statement(Around { is_convergent: true, ..Around::divergent(2) }),
        }
    }

    fn collective_loop(&mut self, depth: u32) -> String {
        let ((counter, declared), (limit, declared_limit)) = (self.variable(), self.variable());
        let trips = if self.random.bool() { format!("{} & 3u", self.uniform()) } else { "2u".into() };
        let body = self.collective_statements(depth);
        let jump = match self.random.u32(..4) {
            0 => format!("if {} {{ {}; }}\n", self.uniform_condition(), self.pick(&["break", "continue"])),
            _ => String::new(),
        };
        format!(
            "{declared_limit} = {trips};\nfor ({declared} = 0u; {counter} < {limit}; {counter}++) {{
{body}{jump}u += {counter}; v.z += input[gid + {counter}];\n}}\n"
        )
    }

    pub fn statements(&mut self, around: Around) -> String {
        let text: String = (0..self.random.u32(1..4)).map(|_| self.statement(around)).collect();
        match self.random.u32(..9) {
            0 if around.in_loop => text + "break;\n",
            1 if around.in_loop => text + "continue;\n",
            2 | 3 if around.can_return => format!("{text}return {};\n", self.integer(1)),
            _ => text,
        }
    }

    fn statement(&mut self, around: Around) -> String {
        let Some(depth) = around.depth.checked_sub(1) else { return self.simple_statement(around) };
        let inner = Around { depth, ..around };
        match self.random.u32(..9) {
            0 | 1 => format!("if ({}) {{\n{}}}\n", self.condition(), self.statements(inner)),
            2 => format!(
                "if ({}) {{\n{}}} else {{\n{}}}\n",
                self.condition(),
                self.statements(inner),
                self.statements(inner)
            ),
            3 | 4 => self.repeat(inner),
            5 => self.switch(Around { is_convergent: false, ..inner }),
            _ => self.simple_statement(around),
        }
    }

    fn repeat(&mut self, around: Around) -> String {
        let (counter, declared) = self.variable();
        let (first, limit, step) = match self.random.u32(..6) {
            0 => ("lid", format!("{}u", 2 * self.local() + 3), self.local()),
            _ => ("0u", self.pick(&["2u", "3u", "(v.x & 3u)", "(u & 3u)", "(lid % 5u)"]).into(), 1),
        };
        // Which invocations leave together after a jump is not settled.
        let has_jumps = !around.is_convergent || !self.has_subgroups || self.random.bool();
        let body = self.statements(Around { in_loop: has_jumps, is_convergent: !has_jumps, ..around });
        format!(
            "for ({declared} = {first}; {counter} < {limit} && {counter} < 999u; {counter} += {step}u) {{
v.y += input[{counter}];\n{body}}}\n"
        )
    }

    fn switch(&mut self, around: Around) -> String {
        let (selector, first, second) = (self.integer(1), self.statements(around), self.statements(around));
        self.spelled(
            format!("switch ({selector} & 3u) {{\ncase 0u, 2u {{\n{first}}}\ndefault {{\n{second}}}\n}}\n"),
            format!(
                "switch ({selector} & 3u) {{\ncase 0u: case 2u: {{\n{first}}} break;\ndefault: {{\n{second}}}\n}}\n"
            ),
        )
    }

    fn simple_statement(&mut self, around: Around) -> String {
        let (target, value) = (self.pick(&["v.x", "v.y", "v.z", "v.w"]), self.integer(2));
        match self.random.u32(..14) {
            0 => format!("v[{} & 3u] += {value};\n", self.atom()),
            1 => format!("table[{} % 5u] ^= {value};\n", self.atom()),
            2 | 3 => format!("{} {} {value};\n", self.own_word(), self.pick(&["=", "+="])),
            4 if self.has_barriers => format!("{} += {value};\n", self.own_shared_word()),
            5 | 6 => self.atomic_statement(target, &value),
            7 if self.has_functions => {
                let (result, declared) = self.variable();
                format!("{declared} = work{}({value}); {target} += {result};\n", self.phase)
            }
            8..11 if self.has_subgroups && around.is_convergent => format!("{target} += {};\n", self.across(&value)),
            _ => format!("{target} {} {value};\n", self.pick(&["=", "+=", "^="])),
        }
    }

    fn atomic_statement(&mut self, target: &str, value: &str) -> String {
        let (x, own) = (self.atom(), format!("counters[{SHARED_COUNTERS}u + gid]"));
        match self.random.u32(..if self.has_barriers { 8 } else { 4 }) {
            0 | 1 => {
                let kind = self.random.usize(..6);
                let word = format!("counters[{}u + ({x} & 7u)]", 8 * kind);
                format!("{};\n", self.atomic(["Add", "Min", "Max", "And", "Or", "Xor"][kind], &word, value))
            }
            // Each ticket is drawn once, whoever gets it.
            2 => {
                let ((ticket, declared), drawn) = (self.variable(), self.atomic("Add", "counters[48]", "1u"));
                format!(
                    "{declared} = {drawn}; {};\n",
                    self.atomic("Add", "counters[49]", &format!("{ticket} * {ticket}"))
                )
            }
            3 => {
                let operation = self.pick(&["Add", "Max", "Xor", "Exchange"]);
                let ((old, declared), changed) = (self.variable(), self.atomic(operation, &own, value));
                format!("{declared} = {changed}; {target} ^= {old};\n")
            }
            4 if self.is_glsl => format!("{target} = atomicCompSwap({own}, {x} & 1u, {value});\n"),
            _ => format!(
                "{};\n",
                self.atomic(["Add", "Max"][self.phase], &format!("bins{}[{x} & 7u]", self.phase), value)
            ),
        }
    }

    fn across(&mut self, value: &str) -> String {
        match self.random.u32(..6) {
            0 => format!("subgroupBallot({}).x", self.condition()),
            1 => format!("u32(subgroup{}({}))", self.pick(&["All", "Any"]), self.condition()),
            2 => format!("subgroupBroadcastFirst({value})"),
            _ => {
                format!("subgroup{}({value})", self.pick(&["Add", "Min", "Max", "Xor", "InclusiveAdd", "ExclusiveAdd"]))
            }
        }
    }
}
