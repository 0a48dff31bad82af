//! The loop itself, and the control flow within it.

use itertools::Itertools;
use vplan_core::ir::Type;

use super::{Arrival, Generator, Operand, spelling};

/// How the latch advances the counter, and decides to go on.
enum Count {
    /// While `counter + step predicate limit`.
    Compared { advance: (&'static str, i64), predicate: &'static str, limit: Operand },
    /// As Rust's `..=n` does: the step is zero in the last iteration.
    Inclusive,
    /// Until a pointer that moves along with it reaches an end.
    Pointer,
    /// Until an element is zero.
    Unknown,
}

impl Generator<'_> {
    pub(super) fn function(&mut self) {
        let n = Operand::new(self.size, "%n");
        let any = self.before_loop(|this| this.compare_number("sgt", &n, 0));
        self.block = "loop".into();
        let hints = self.scoped(Self::hints);
        self.choose_aliasing();
        let count = self.scoped(|this| this.counter(&n));
        for percent in [100, 60, 35, 20, 10] {
            self.scoped(|this| this.choices.chance(percent).then(|| this.statement()));
        }
        let latch = self.scoped(|this| this.latch(count, &hints));

        let body = std::mem::take(&mut self.text);
        for id in 0..self.variables.len() {
            let (phi, start) = (self.variables[id].phi.clone(), self.variables[id].start.name.clone());
            if phi.name == start {
                continue;
            }
            let incoming = format!("[ {start}, %entry ], [ {}, %{} ]", latch.1[id].name, latch.0);
            self.line(format_args!("{} = phi {} {incoming}", phi.name, spelling(phi.ty)));
        }
        self.text += &body;
        self.store_results();

        let arrays = self.arrays.iter().zip('a'..).map(|(array, name)| format!("ptr{} %{name}", array.attributes));
        self.program.definition = format!(
            "define void @kernel({n}, {}, {size} %x, {size} %y, ptr noalias %out) {{\n\
             entry:\n{}  br {any}, label %loop, label %done\nloop:\n{}done:\n  ret void\n}}\n",
            arrays.format(", "),
            self.preamble,
            self.text,
            size = self.size,
        );
    }

    /// Sets the index, and says how the loop ends.
    fn counter(&mut self, n: &Operand) -> Count {
        let (size, kind) = (self.size, self.choices.below(22));
        let number = |value| Operand::number(size, value);
        let (shape, start, advance, predicates, limit): (_, _, _, &[_], _) = match kind {
            0..=9 => ("counting up", number(0), ("add nuw nsw", 1), &["ne", "slt", "ult"], n.clone()),
            10 | 11 => {
                let last = self.before_loop(|this| this.binary_number("add nsw", n, -1));
                ("counting down", last, ("add nsw", -1), &["sgt", "ne"], number(-1))
            }
            12 => {
                let trips = self.choices.pick(&[1, 2, 3, 4, 7, 8, 16, 17, 31, 32, 64, 100, 256]);
                ("constant trip count", number(0), ("add nuw nsw", 1), &["ne", "ult"], number(trips))
            }
            13 => {
                let step = self.choices.pick(&[1, 2, 3, 4]);
                ("offset start", self.small_invariant(), ("add nsw", step), &["slt", "sle"], n.clone())
            }
            14 | 15 => {
                let limit = self.before_loop(|this| this.convert(n, Type::I32, true));
                let advance = (self.choices.pick(&["add nsw", "add nuw", "add"]), 1);
                ("32-bit counter", Operand::number(Type::I32, 0), advance, &["slt", "ult", "ne"], limit)
            }
            16 => {
                let limit = self.before_loop(|this| this.convert(n, Type::I8, true));
                let start = Operand::number(Type::I8, self.choices.pick(&[0, 100, 250]));
                ("wrapping counter", start, ("add", 1), &["ne"], limit)
            }
            17 | 18 => ("remaining count", n.clone(), ("add", -1), &["ne", "sgt"], number(0)),
            19 => ("inclusive range", number(0), ("add nuw", 1), &["ult"], n.clone()),
            20 => ("pointer count", number(0), ("add nuw nsw", 1), &["ne"], n.clone()),
            _ => ("no trip count", number(0), ("add nuw nsw", 1), &["ne"], n.clone()),
        };
        self.note(shape);
        let id = self.variable(start);
        self.variables[id].is_result = self.choices.chance(15);
        let (counter, signed) = (self.current(id), self.choices.chance(50));
        self.index = match kind {
            17 | 18 => self.induction(number(0), number(1)),
            _ => self.convert(&counter, size, signed),
        };
        match kind {
            ..19 => Count::Compared { advance, predicate: self.choices.pick(predicates), limit },
            19 => Count::Inclusive,
            20 => Count::Pointer,
            _ => Count::Unknown,
        }
    }

    /// Advances the counter, and gives the condition for another iteration.
    fn goes_on(&mut self, count: Count) -> Operand {
        let (counter, n) = (self.current(0), Operand::new(self.size, "%n"));
        let (op, step) = if let Count::Compared { advance, .. } = count { advance } else { ("add nuw nsw", 1) };
        let next = self.binary_number(op, &counter, step);
        self.assign(0, next.clone());
        match count {
            Count::Compared { predicate, limit, .. } => self.compare(predicate, &next, &limit),
            Count::Inclusive => {
                let more = self.compare("ult", &counter, &n);
                let step = self.cast("zext", &more, self.size);
                self.variables[0].current = self.binary("add nuw", &counter, &step);
                more
            }
            Count::Pointer => {
                let (ty, predicate) =
                    (self.choices.pick(&["i32", "i8", "[3 x i8]"]), self.choices.pick(&["ne", "ult"]));
                let end =
                    self.before_loop(|this| this.define(Type::PTR, format_args!("getelementptr {ty}, ptr %a, {n}")));
                let cursor = self.variable(Operand::new(Type::PTR, "%a"));
                let moved = self.define(Type::PTR, format!("getelementptr {ty}, {}, i32 1", self.current(cursor)));
                self.assign(cursor, moved.clone());
                self.compare(predicate, &moved, &end)
            }
            Count::Unknown => {
                let element = self.load_any_integer();
                self.compare_number("ne", &element, 0)
            }
        }
    }

    fn latch(&mut self, count: Count, hints: &str) -> Arrival {
        let again = self.goes_on(count);
        // A result is an induction's value before its last step as often as after it.
        let before = self.arrival();
        for id in 0..self.variables.len() {
            let (Some(step), current) = (self.variables[id].step.clone(), self.current(id)) else { continue };
            let next = match current.ty {
                Type::PTR => self.define(Type::PTR, format_args!("getelementptr i8, {current}, {step}")),
                ty if ty.is_float() => self.binary("fadd reassoc", &current, &step),
                _ => {
                    let op = self.choices.pick(&["add", "add", "add nsw"]);
                    self.binary(op, &current, &step)
                }
            };
            self.assign(id, next);
        }
        self.line(format_args!("br {again}, label %loop, label %exit{hints}"));
        let leaving = if self.choices.chance(30) { before } else { self.arrival() };
        self.exits.push(leaving);
        self.arrival()
    }

    fn store_results(&mut self) {
        let exits = std::mem::take(&mut self.exits);
        self.label("exit");
        self.join(&exits, true);
        for id in (0..self.variables.len()).filter(|&id| self.variables[id].is_result).collect_vec() {
            let (mut value, start) = (self.current(id), self.variables[id].start.clone());
            if value.ty.is_pointer() {
                let [end, start] = [value, start].map(|pointer| self.cast("ptrtoint", &pointer, self.size));
                value = self.binary("sub", &end, &start);
            } else if value.ty.is_float() {
                let is_nan = self.compare("uno", &value, &value);
                value = self.select(&is_nan, &Operand::number(value.ty, -12345), &value);
                if self.variables[id].operation.is_some_and(|op| op.contains("num") || op.contains("nsz")) {
                    value = self.binary_number("fadd", &value, 0);
                }
            } else {
                value = self.convert(&value, Type::I64, false);
            }
            let slot = self.define(Type::PTR, format!("getelementptr i64, ptr %out, {} {id}", self.size));
            self.line(format_args!("store {value}, {slot}"));
        }
        self.line("br label %done");
    }

    fn arrival(&self) -> Arrival {
        (self.block.clone(), self.variables.iter().map(|variable| variable.current.clone()).collect())
    }

    /// Gives each variable its value at a block where these edges arrive.
    fn join(&mut self, arrivals: &[Arrival], leaves_loop: bool) {
        for id in 0..self.variables.len() {
            let phi = self.variables[id].phi.clone();
            let values = arrivals.iter().map(|(_, values)| values.get(id).unwrap_or(&phi));
            let common = values.clone().all_equal_value().ok().cloned();
            let joined = match common {
                _ if leaves_loop && !self.variables[id].is_result => continue,
                Some(value) if !leaves_loop => value,
                _ => {
                    let incoming =
                        values.zip(arrivals).map(|(value, (from, _))| format!("[ {}, %{from} ]", value.name));
                    self.define(phi.ty, format_args!("phi {} {}", spelling(phi.ty), incoming.format(", ")))
                }
            };
            self.assign(id, joined);
        }
    }

    /// Fills the `arms` that the terminator just added leads to, and goes on at `end`. `direct` says whether that
    /// terminator also leads there itself.
    fn fill_arms(&mut self, arms: &[String], end: &str, direct: bool, mut fill: impl FnMut(&mut Self)) {
        let (entry, visible) = (self.arrival(), self.visible.len());
        let mut arrivals = Vec::from_iter(direct.then(|| entry.clone()));
        self.depth += 1;
        for arm in arms {
            for (id, variable) in self.variables.iter_mut().enumerate() {
                variable.current = entry.1.get(id).unwrap_or(&variable.phi).clone();
            }
            self.label(arm);
            self.scoped(&mut fill);
            self.line(format_args!("br label %{end}"));
            self.visible.truncate(visible);
            arrivals.push(self.arrival());
        }
        self.depth -= 1;
        self.label(end);
        self.join(&arrivals, false);
    }

    /// `if condition { fill }`
    pub(super) fn when(&mut self, condition: &Operand, fill: impl FnMut(&mut Self)) {
        let (then, end) = (self.name("then"), self.name("end"));
        self.line(format_args!("br {condition}, label %{then}, label %{end}"));
        self.fill_arms(&[then], &end, true, fill);
    }

    fn few_statements(&mut self) {
        for percent in [100, 25] {
            self.scoped(|this| this.choices.chance(percent).then(|| this.statement()));
        }
    }

    pub(super) fn conditional(&mut self) {
        let condition = self.condition(1);
        if !self.choices.chance(40) {
            return self.when(&condition, Self::few_statements);
        }
        let [then, otherwise, end] = ["then", "else", "end"].map(|prefix| self.name(prefix));
        self.line(format_args!("br {condition}, label %{then}, label %{otherwise}"));
        self.fill_arms(&[then, otherwise], &end, false, Self::few_statements);
    }

    pub(super) fn switch(&mut self) {
        let value = self.load_any_integer();
        let value = if self.choices.chance(50) { self.binary_number("and", &value, 7) } else { value };
        let (arms, end) = (["case", "case"].map(|prefix| self.name(prefix)), self.name("end"));
        let cases = [(0, 0), (1, 1), (7, 0)].map(|(case, arm)| format!("{} {case}, label %{}", value.ty, arms[arm]));
        self.line(format_args!("switch {value}, label %{end} [\n    {}\n  ]", cases.join("\n    ")));
        self.fill_arms(&arms, &end, true, Self::few_statements);
    }

    /// Leaves the loop where `condition` holds, with the index, and maybe a value, as results.
    pub(super) fn exit_when(&mut self, condition: &Operand) {
        let found = match self.visible.last().cloned() {
            Some(value) if self.choices.chance(40) => value,
            _ => self.index.clone(),
        };
        let id = self.variable(Operand::number(found.ty, -1));
        self.variables[id].phi = self.variables[id].start.clone();
        let (leave, stay) = (self.name("leave"), self.name("stay"));
        self.line(format_args!("br {condition}, label %{leave}, label %{stay}"));
        self.label(&leave);
        self.assign(id, found);
        self.exits.push(self.arrival());
        self.line("br label %exit");
        self.label(&stay);
        self.assign(id, self.variables[id].start.clone());
    }

    /// A loop that folds a few elements into one value, and may end at a different time in each iteration.
    pub(super) fn inner_loop(&mut self) -> Operand {
        let ty = self.choices.pick(&[Type::I32, Type::F32, Type::F64, Type::I16]);
        let (mut start, bound) = (self.expression(ty, 0), self.choices.below(3));
        // A pragma may reorder a running sum of floats, and these products are not exact.
        let running = (self.choices.chance(25) && ty.is_int()).then(|| self.variable_like(&start));
        if let Some(id) = running {
            start = self.variables[id].current.clone();
        }
        let limit = match bound {
            0 => Operand::number(self.size, 3),
            1 => self.small_invariant(),
            _ => self.small_varying(),
        };
        let (entry, inner, after) = (self.block.clone(), self.name("inner"), self.name("after"));
        let [counter, total] = [self.size, ty].map(|ty| Operand::new(ty, self.name("%q")));
        self.line(format_args!("br label %{inner}"));
        self.label(&inner);
        let before = std::mem::take(&mut self.text);

        let position = self.binary("add nsw", &self.index.clone(), &counter);
        let [element, weight] = [position, counter.clone()].map(|position| self.load_at(ty, &position));
        let [multiply, add] = if ty.is_float() { ["fmul", "fadd"] } else { ["mul", "add"] };
        let factor = if self.choices.chance(30) { total.clone() } else { weight };
        let product = self.binary(multiply, &element, &factor);
        let (sum, next) = (self.binary(add, &total, &product), self.binary_number("add nuw nsw", &counter, 1));
        if self.choices.chance(15) {
            let position = self.binary_number("shl nsw", &self.index.clone(), 4);
            let position = self.binary("add nsw", &position, &counter);
            self.store_at(&position, &sum);
        }
        if self.choices.chance(15) {
            let is_found = self.compare_number(if ty.is_float() { "oeq" } else { "eq" }, &element, 3);
            self.exit_when(&is_found);
        }
        let mut again = self.compare("slt", &next, &limit);
        if self.choices.chance(30) {
            let small = self.compare_number(if ty.is_float() { "olt" } else { "slt" }, &sum, 4);
            again = self.binary("and", &again, &small);
        }
        self.line(format_args!("br {again}, label %{inner}, label %{after}"));

        let body = std::mem::replace(&mut self.text, before);
        for (phi, first, later) in [(counter, "0", &next), (total, &start.name, &sum)] {
            let incoming = format!("[ {first}, %{entry} ], [ {}, %{} ]", later.name, self.block);
            self.line(format_args!("{} = phi {} {incoming}", phi.name, spelling(phi.ty)));
        }
        self.text += &body;
        self.label(&after);
        if let Some(id) = running {
            self.assign(id, sum);
            return next;
        }
        if self.choices.chance(25) { next } else { sum }
    }
}
