//! Statements in the shapes of ordinary programs: keyed updates, divided counters, neighbours in a table, and the like.

use vplan_core::ir::Type;

use super::memory::{ELEMENTS, INTEGERS};
use super::{Generator, Operand};

impl Generator<'_> {
    /// An index from the data, of a few values.
    fn key(&mut self) -> Operand {
        let byte = self.load(Type::I8);
        let (op, bound) = self.choices.pick(&[("and", 3), ("and", 7), ("urem", 5), ("lshr", 6), ("and", 31)]);
        let key = self.binary_number(op, &byte, bound);
        self.convert(&key, self.size, false)
    }

    /// A histogram or a group-by, sometimes with a second update or with a use of what was there.
    pub(super) fn keyed_update(&mut self) {
        let (ty, key) = (self.choices.pick(&INTEGERS), self.key());
        let (amount, mut seen) = (self.expression(ty, 1), None);
        let op = self.choices.pick(&["add", "add", "or", "@smax", "sub", "mul"]);
        self.update(ty, &key, |this, old| this.binary(op, seen.insert(old.clone()), &amount));
        match self.choices.below(6) {
            0 => self.store(&seen.expect("the update has run")),
            1 => {
                let next = self.binary_number("add", &key, 1);
                self.update(ty, &next, |this, old| this.binary_number("xor", old, 5));
            }
            _ => {}
        }
    }

    /// The counter, from some start.
    pub(super) fn offset_index(&mut self) -> Operand {
        let index = self.index.clone();
        let start = match self.choices.below(4) {
            0 => self.small_invariant(),
            1 => Operand::number(self.size, self.choices.pick(&[3, 8, 13])),
            _ => return index,
        };
        self.binary("add", &index, &start)
    }

    pub(super) fn divided_counter(&mut self) {
        let (counter, ty) = (self.offset_index(), self.choices.pick(&ELEMENTS));
        let (op, divisor) =
            (self.choices.pick(&["udiv", "urem", "sdiv", "srem"]), self.choices.pick(&[2, 3, 3, 4, 5, 7, 8, 10, 70]));
        let position = self.binary_number(op, &counter, divisor);
        let element = if self.choices.chance(80) { self.load_at(ty, &position) } else { position };
        self.store(&element);
    }

    pub(super) fn neighbours_in_table(&mut self) {
        let (ty, key, distance) = (self.choices.pick(&ELEMENTS), self.key(), self.choices.pick(&[1, 1, -1, 2]));
        let other = self.binary_number("add", &key, distance);
        let [one, other] = self.load_several(ty, [&key, &other]);
        let difference = self.binary(if ty.is_float() { "fsub" } else { "sub" }, &one, &other);
        self.store(&difference);
    }

    /// A counter that starts anew, or a value that is held, which the loop may read.
    pub(super) fn restarting_counter(&mut self) {
        let (ty, condition) = (self.choices.pick(&INTEGERS), self.condition(0));
        let [start, step, anew] = [(); 3].map(|()| self.invariant(ty));
        let counter = self.variable(start);
        let counted = self.binary("add", &self.current(counter), &step);
        let arms = if self.choices.chance(50) { [&anew, &counted] } else { [&counted, &anew] };
        let next = self.select(&condition, arms[0], arms[1]);
        if self.choices.chance(25) {
            self.store(&next);
        }
        self.assign(counter, next);
    }

    /// `ok = ok && test`, which loads only while it holds.
    pub(super) fn steady_flag(&mut self) {
        let start = self.choices.chance(85);
        let flag = self.variable(Operand::number(Type::BOOL, start.into()));
        self.when(&self.current(flag), |this| {
            let fails = this.rare_condition();
            let holds = this.binary_number("xor", &fails, 1);
            this.assign(flag, holds);
        });
    }

    /// Gathers from one array in two branches.
    pub(super) fn gathers_of_branches(&mut self) {
        let (ty, key, first) = (self.choices.pick(&ELEMENTS), self.key(), self.condition(0));
        let (second, result) = (self.binary_number("xor", &first, 1), self.variable(Operand::number(ty, 0)));
        let array = self.source(ty);
        for (condition, change) in [(first, 0), (second, 5)] {
            self.when(&condition, |this| {
                let position = this.binary_number("xor", &key, change);
                let element = this.load_from(ty, array, &position);
                this.assign(result, element);
            });
        }
        self.store(&self.current(result));
    }

    /// An access that the first iterations skip.
    pub(super) fn boundary(&mut self) {
        let (index, ty) = (self.index.clone(), self.choices.pick(&ELEMENTS));
        let (predicate, bound) =
            self.choices.pick(&[("ne", 0), ("sgt", 0), ("ugt", 1), ("sge", 3), ("eq", 2), ("ne", 3)]);
        let is_inside = self.compare_number(predicate, &index, bound);
        self.when(&is_inside, |this| {
            let before = this.binary_number("add", &index, -1);
            let element = this.load_at(ty, &before);
            this.store(&element);
        });
    }

    /// Stores to one place in two branches, and sometimes a third over them.
    pub(super) fn stores_of_branches(&mut self) {
        let (ty, index, first) = (self.choices.pick(&ELEMENTS), self.index.clone(), self.condition(0));
        let (second, third) = (self.binary_number("xor", &first, 1), self.condition(0));
        let address = self.place_at(ty, &index);
        for condition in [first, second, third].into_iter().take(2 + self.choices.below(2)) {
            self.when(&condition, |this| {
                let value = this.expression(ty, 1);
                this.store_to(&address, &value);
            });
        }
    }
}
