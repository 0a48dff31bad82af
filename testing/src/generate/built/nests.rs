//! Random nests from the builder, up to four deep, on tables whose rows have a length that only run time knows.
//!
//! The tables are slices, whose checks may fail, or raw pointers, which may overlap. Bounds may be triangular, rows may
//! be shorter than their indices, and a table may be read next to where it is written, in any direction. Half of them
//! index square tables by any two counters, as textbooks do, which is what schedules have most to work on.

use std::collections::BTreeSet;

use vplan_core::builder::{Builder, Pointer, Slice, Type, Value, Variable, build};

use crate::Choices;
use crate::generate::Program;

const ELEMENTS: [Type; 6] = [Type::I32, Type::F32, Type::U8, Type::I16, Type::F64, Type::U64];

/// The tables from this one on are written.
const FIRST_WRITTEN: usize = 2;

/// Two loops may have this many iterations, so it bounds the interpreter's time.
const LONGEST: u64 = 45;

pub(super) fn generate(choices: &mut Choices) -> Program {
    let mut shapes = BTreeSet::from(["table nest"]);
    let built = build("kernel", |builder| {
        let [n, p, q] = ["n", "p", "q"].map(|name| builder.parameter(name, Type::U64));
        let (element, is_raw) = (choices.pick(&ELEMENTS), choices.chance(40));
        shapes.extend(is_raw.then_some("table nest on raw pointers"));
        let tables = ["a", "b", "d", "e"].map(|name| match name {
            _ if is_raw => Table::Raw(builder.pointer(name, element)),
            "a" | "b" => Table::Safe(builder.slice(name, element)),
            _ => Table::Safe(builder.slice_mut(name, element)),
        });
        let counter_type = choices.pick(&[Type::U64, Type::U64, Type::I64, Type::I32, Type::U32]);
        let (is_square, depth) = (choices.chance(50), 2 + choices.pick(&[0, 0, 0, 1, 1, 2]));
        let longest = if is_square { [21, 11, 6][depth - 2] } else { LONGEST };
        let [long, p, q] = [n.min(longest), p & 3, q & 3].map(|size| size.cast(counter_type));
        let side = choices.pick(&[long + 2, builder.constant(24).cast(counter_type), long + 2 - p]);
        let (side, total) = (is_square.then_some(side), builder.variable("total", q.cast(element)));
        let (long_level, shapes) = (choices.below(depth), &mut shapes);
        let (counters, written) = (Vec::new(), None);
        Writer {
            builder,
            choices,
            shapes,
            tables,
            element,
            total,
            long,
            p,
            q,
            depth,
            long_level,
            side,
            counters,
            is_summing: false,
            written,
        }
        .open_loop();
        builder.return_value(if choices.chance(25) { total.get() } else { q }.cast(Type::I64));
    });
    let function = built.expect("the generator makes no mistake").function;
    Program { definition: function.to_string(), shapes, built: Some(function), ..Program::default() }
}

#[derive(Clone, Copy)]
enum Table<'b> {
    Safe(Slice<'b>),
    Raw(Pointer<'b>),
}

impl<'b> Table<'b> {
    fn get(self, index: Value<'b>) -> Value<'b> {
        match self {
            Self::Safe(slice) => slice.get(index),
            Self::Raw(pointer) => pointer.get(index),
        }
    }

    fn set(self, index: Value<'b>, value: Value<'b>) {
        match self {
            Self::Safe(slice) => slice.set(index, value),
            Self::Raw(pointer) => pointer.set(index, value),
        }
    }
}

/// An element of a table, which has a neighbour in each direction.
#[derive(Clone, Copy)]
struct Cell<'b> {
    table: Table<'b>,
    row: Value<'b>,
    width: Value<'b>,
    column: Value<'b>,
}

impl<'b> Cell<'b> {
    fn index(self) -> Value<'b> {
        self.row * self.width + self.column
    }
}

struct Writer<'b, 'c> {
    builder: &'b Builder,
    choices: &'c mut Choices,
    shapes: &'c mut BTreeSet<&'static str>,
    tables: [Table<'b>; 4],
    element: Type,
    total: Variable<'b>,
    /// The trips of the loop at `long_level`, which are enough for vectors.
    long: Value<'b>,
    /// Below four.
    p: Value<'b>,
    q: Value<'b>,
    depth: usize,
    long_level: usize,
    /// The length of every row, if the tables are square and all loops long.
    side: Option<Value<'b>>,
    /// Those of the open loops, outermost first.
    counters: Vec<Value<'b>>,
    /// Whether the total will be stored.
    is_summing: bool,
    /// The cell that the statement at hand writes.
    written: Option<Cell<'b>>,
}

impl<'b> Writer<'b, '_> {
    fn scoped<T>(&mut self, generate: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.choices.open();
        let result = generate(self);
        self.choices.close(outer);
        result
    }

    fn number(&mut self, options: &[i32]) -> Value<'b> {
        self.builder.constant(self.choices.pick(options)).cast(self.long.ty())
    }

    fn bounds(&mut self) -> (Value<'b>, Value<'b>) {
        let (start, is_long) = (self.number(&[0, 0, 1]), self.counters.len() == self.long_level || self.side.is_some());
        let end = match self.choices.below(4) {
            _ if is_long => self.long,
            0 => self.number(&[3, 2, 4]),
            1 => self.p + 1,
            _ => self.q,
        };
        let Some(&outer) = self.counters.last().filter(|_| self.choices.chance(20)) else { return (start, end) };
        self.shapes.insert("triangular nest");
        if self.side.is_some() {
            return self.choices.pick(&[(start, outer), (start, outer + 1), (outer, end), (outer + 1, end)]);
        }
        let is_deep = self.counters.len() > 1;
        self.choices.pick(&[
            (outer, end),
            (outer + 1, end),
            (outer, outer + end),
            (start, if is_deep { end } else { outer }),
        ])
    }

    fn open_loop(&mut self) {
        let (start, end) = self.bounds();
        self.builder.for_range(start, end, |counter| {
            self.counters.push(counter);
            let is_innermost = self.counters.len() == self.depth;
            self.maybe_statement(if is_innermost { 100 } else { 25 });
            if !is_innermost && self.choices.chance(10) {
                self.shapes.insert("inner loop under a condition");
                self.builder.if_then(self.load().gt(self.p.cast(self.element)), || self.inner_loop());
            } else if !is_innermost {
                self.inner_loop();
            }
            self.maybe_statement(25);
            self.counters.pop();
        });
    }

    /// One that hands each element of a row on to the next iteration.
    fn sliding_loop(&mut self) {
        let (first, to, other) = (self.cell(0), self.cell(FIRST_WRITTEN), self.cell(FIRST_WRITTEN));
        let (lead, writes_more) = (self.number(&[1, 1, 2]), self.choices.chance(30));
        let previous = self.builder.variable("previous", first.table.get(first.index()));
        if writes_more {
            other.table.set(other.index(), self.total.get());
        }
        self.builder.for_range(self.number(&[0]), self.long + 1, |counter| {
            let current = first.table.get(first.index() + counter + lead);
            to.table.set(to.index() + counter, current - previous.get());
            previous.set(current);
        });
    }

    /// Often one that sums into the total, which is then stored.
    fn inner_loop(&mut self) {
        let is_sum = self.choices.chance(40);
        if is_sum {
            self.total.set(self.q.cast(self.element));
        }
        let was_summing = self.is_summing;
        self.is_summing |= is_sum;
        if self.choices.chance(8) {
            self.scoped(Self::sliding_loop)
        } else {
            self.open_loop()
        }
        self.is_summing = was_summing;
        if self.choices.chance(8) {
            self.scoped(Self::open_loop);
        }
        if is_sum {
            let cell = self.cell(FIRST_WRITTEN);
            cell.table.set(cell.index(), self.total.get());
        }
    }

    fn maybe_statement(&mut self, percent: usize) {
        self.scoped(|this| match this.choices.chance(percent).then(|| this.choices.below(12)) {
            None => {}
            Some(0..11) => this.statement(),
            Some(_) => this.builder.if_then(this.load().gt(this.p.cast(this.element)), || this.statement()),
        });
    }

    fn statement(&mut self) {
        if self.choices.chance(if self.side.is_some() && !self.is_summing { 5 } else { 35 }) {
            return self.total.set(self.total.get() + self.expression());
        }
        let cell = self.cell(FIRST_WRITTEN);
        self.written = Some(cell);
        let (index, value) = (cell.index(), self.expression());
        cell.table.set(index, if self.choices.chance(50) { cell.table.get(index) + value } else { value });
        self.written = None;
    }

    fn expression(&mut self) -> Value<'b> {
        let first = self.load();
        match self.choices.below(6) {
            0 | 1 => first,
            2 | 3 => first * self.load(),
            4 => first + self.load() - self.load(),
            _ if self.choices.chance(50) => first + self.stencil(),
            _ => first + self.choices.pick(&self.counters).cast(self.element),
        }
    }

    fn stencil(&mut self) -> Value<'b> {
        let cell = self.cell(0);
        cell.table.get(cell.index()) - cell.table.get(Cell { column: cell.column + 1, ..cell }.index())
    }

    fn load(&mut self) -> Value<'b> {
        self.scoped(|this| {
            let cell = match this.written.filter(|_| this.choices.chance(25)) {
                Some(cell) => {
                    this.shapes.insert("nest that reads beside its store");
                    Cell {
                        row: cell.row + this.number(&[0, -1, 1]),
                        column: cell.column + this.number(&[1, 0, -1, 5]),
                        ..cell
                    }
                }
                None => this.cell(0),
            };
            cell.table.get(cell.index())
        })
    }

    /// It leaves room for a neighbour before it.
    fn subscript(&mut self) -> Value<'b> {
        let counter = self.choices.pick(&self.counters);
        match self.choices.below(12) {
            0..=8 => counter + 1,
            9 => counter,
            10 => self.long - counter,
            _ => self.number(&[1]),
        }
    }

    fn cell(&mut self, first_table: usize) -> Cell<'b> {
        let count = if first_table == 0 && self.choices.chance(80) { FIRST_WRITTEN } else { self.tables.len() };
        let table = self.choices.pick(&self.tables[first_table..count]);
        if let Some(width) = self.side {
            return Cell { table, row: self.subscript(), width, column: self.subscript() };
        }
        let mut short = self.counters.clone();
        let long = (self.long_level < short.len()).then(|| short.remove(self.long_level));
        short.push(self.number(&[0, 1]));
        let (other, long) = (self.choices.pick(&short), long.unwrap_or(short[0]));
        let (row, width, column) = match self.choices.below(12) {
            0..=4 => (other, self.long + self.p, long),
            5 => (other, self.long - self.p, long),
            6 => (other, self.long, self.long - 1 - long),
            7 => (other, self.long + 4, long + self.choices.pick(&short)),
            8 => (long, self.p + 1, other),
            9 => (other, self.number(&[1, 0, 2]), long),
            _ => (other, self.q + 1, self.choices.pick(&short)),
        };
        Cell { table, row, width, column }
    }
}
