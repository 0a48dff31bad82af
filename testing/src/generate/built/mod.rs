//! Random programs from the builder: safe code on slices, whose checks may fail in any iteration.
//!
//! Each takes a count `n`, scalars `p` and `q`, three slices to read and two to write.

mod nests;

use std::collections::BTreeSet;

use vplan_core::builder::{Builder, Slice, Type, Value, Variable, build};

use super::Program;
use crate::Choices;

const INTEGERS: [Type; 7] = [Type::I32, Type::U8, Type::U32, Type::I16, Type::I64, Type::U64, Type::I8];
const FLOATS: [Type; 2] = [Type::F32, Type::F64];

/// The slices from this one on are written.
const FIRST_WRITTEN: usize = 3;

pub(super) fn generate(choices: &mut Choices) -> Program {
    if choices.chance(60) {
        return nests::generate(choices);
    }
    let mut shapes = BTreeSet::from(["builder program"]);
    let built = build("kernel", |builder| {
        let [n, p, q] = ["n", "p", "q"].map(|name| builder.parameter(name, Type::U64));
        let mut element = || if choices.chance(20) { choices.pick(&FLOATS) } else { choices.pick(&INTEGERS) };
        let read = ["a", "b", "c"].map(|name| builder.slice(name, element()));
        let written = ["d", "e"].map(|name| builder.slice_mut(name, element()));
        let totals = ["s", "t"].map(|name| builder.variable(name, p.cast(choices.pick(&INTEGERS))));
        let slices = [&read[..], &written].concat();
        Writer { builder, choices, shapes: &mut shapes, slices, totals, n, p, q, counters: Vec::new(), depth: 0 }.all();
    });
    let function = built.expect("the generator makes no mistake").function;
    Program { definition: function.to_string(), shapes, built: Some(function), ..Program::default() }
}

struct Writer<'b, 'c> {
    builder: &'b Builder,
    choices: &'c mut Choices,
    shapes: &'c mut BTreeSet<&'static str>,
    slices: Vec<Slice<'b>>,
    totals: [Variable<'b>; 2],
    n: Value<'b>,
    p: Value<'b>,
    q: Value<'b>,
    /// Those of the open loops, outermost first.
    counters: Vec<Value<'b>>,
    /// How many conditions and inner loops are open.
    depth: u32,
}

impl<'b> Writer<'b, '_> {
    fn all(&mut self) {
        let place = self.choices.below(self.slices.len());
        self.slices[place] = match self.choices.below(10) {
            8 => self.slices[place].take(self.n),
            9 => self.slices[place].skip(self.p & 3),
            _ => self.slices[place],
        };
        let end = match self.choices.below(4) {
            0 | 1 => self.n,
            2 => self.any_slice().len(),
            _ => self.n.min(self.any_slice().len()),
        };
        let start = if self.choices.chance(20) { self.p & 3 } else { self.builder.constant(0u64) };
        self.for_range(start, end);
        self.return_totals();
    }

    fn scoped<T>(&mut self, generate: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.choices.open();
        let result = generate(self);
        self.choices.close(outer);
        result
    }

    fn return_totals(&mut self) {
        let [first, second] = self.totals.map(|total| total.get().cast(Type::U64));
        self.builder.return_value(first * 31 + second);
    }

    fn any_slice(&mut self) -> Slice<'b> {
        let count = if self.choices.chance(15) { self.slices.len() } else { FIRST_WRITTEN };
        self.choices.pick(&self.slices[..count])
    }

    fn for_range(&mut self, start: Value<'b>, end: Value<'b>) {
        self.builder.for_range(start, end, |counter| {
            self.counters.push(counter);
            self.statements();
            self.counters.pop();
        });
    }

    fn statements(&mut self) {
        for percent in [100, 45, 15] {
            self.scoped(|this| this.choices.chance(percent).then(|| this.statement()));
        }
    }

    fn statement(&mut self) {
        let builder = self.builder;
        match self.choices.below(if self.depth < 2 { 20 } else { 16 }) {
            0..=8 => {
                let slice = self.choices.pick(&self.slices[FIRST_WRITTEN..]);
                let value = self.expression(slice.element(), 2);
                slice.set(self.index(), value);
            }
            9..=13 => self.fold(),
            14 | 15 => {
                self.shapes.insert("builder jump");
                let (is_rare, way) = (self.expression(Type::I32, 1).eq(7), self.choices.below(3));
                builder.if_then(is_rare, || match way {
                    0 => builder.break_loop(),
                    1 => builder.continue_loop(),
                    _ => self.return_totals(),
                });
            }
            kind => {
                self.depth += 1;
                if kind < 19 {
                    builder.if_then(self.condition(), || self.statements());
                } else {
                    self.shapes.insert("builder nest");
                    let end = if self.choices.chance(50) { self.q & 3 } else { builder.constant(3u64) };
                    self.for_range(builder.constant(0u64), end);
                }
                self.depth -= 1;
            }
        }
    }

    fn fold(&mut self) {
        let total = self.choices.pick(&self.totals);
        let (old, value) = (total.get(), self.expression(total.get().ty(), 2));
        total.set(match self.choices.below(7) {
            0..=2 => old + value,
            3 => old ^ value,
            4 => old.max(value),
            5 => old.saturating_add(value),
            _ => self.condition().select(value, old),
        });
    }

    /// A position that may well be out of bounds, at once or after a while.
    fn index(&mut self) -> Value<'b> {
        let (i, offset) = (self.counters[1..].iter().fold(self.counters[0], |sum, &inner| sum + inner), self.p & 7);
        let (shape, index) = match self.choices.below(24) {
            0..=13 => return i,
            14 | 15 => ("builder offset", i + offset),
            16 => ("builder look back", i - 1),
            17 => ("builder stride", i * self.choices.pick(&[2, 3, 4]) + (offset & 1)),
            18 => ("builder run-time stride", i * (self.q & 3)),
            19 => ("builder reverse", self.n - 1 - i),
            20 => ("builder counters that cancel", (i + offset) - i),
            21 => ("builder fraction", if self.choices.chance(50) { i >> 3 } else { i % 5 }),
            _ => ("builder gather", self.load(Type::U64) & self.choices.pick(&[7, 63, 255])),
        };
        self.shapes.insert(shape);
        index
    }

    fn load(&mut self, ty: Type) -> Value<'b> {
        let slice = self.any_slice();
        slice.get(self.scoped(Self::index)).cast(ty)
    }

    fn condition(&mut self) -> Value<'b> {
        let ty = self.any_slice().element();
        let (x, y) = (self.expression(ty, 1), self.expression(ty, 0));
        match self.choices.below(3) {
            0 => x.gt(y),
            1 => x.le(y),
            _ => x.ne(y),
        }
    }

    fn expression(&mut self, ty: Type, depth: u32) -> Value<'b> {
        self.scoped(|this| match this.choices.below(if depth == 0 { 10 } else { 24 }) {
            0..=6 => this.load(ty),
            7 => this.builder.constant(this.choices.pick(&[3, 0, -1, 100, 255])).cast(ty),
            8 => this.q.cast(ty),
            9 => this.choices.pick(&this.counters).cast(ty),
            _ => {
                let (x, y) = (this.expression(ty, depth - 1), this.expression(ty, depth - 1));
                this.operation(x, y)
            }
        })
    }

    fn operation(&mut self, x: Value<'b>, y: Value<'b>) -> Value<'b> {
        match self.choices.below(if x.ty().is_float() { 5 } else { 10 }) {
            0 => x + y,
            1 => x - y,
            2 => x * y,
            3 => x.lt(y).select(y, x),
            4 => x / y,
            5 => x % y,
            6 => x ^ y,
            7 => x >> y,
            8 => x.min(y),
            _ => x.saturating_sub(y),
        }
    }
}
