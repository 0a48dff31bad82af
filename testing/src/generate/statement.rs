//! Statements: one for each shape that the vectorizer has a recipe for, with near misses among their variants.

use vplan_core::ir::Type;

use super::memory::{ELEMENTS, INTEGERS};
use super::{Generator, Operand};

type Statement = fn(&mut Generator);

/// The weight, name and generator of each kind. Those that nest come last.
const STATEMENTS: &[(usize, (&str, Statement))] = &[
    (14, ("store", store)),
    (12, ("store group", store_group)),
    (8, ("reduction", reduction)),
    (8, ("widening sum", widening_sum)),
    (2, ("narrowed reduction", narrowed_reduction)),
    (4, ("float reduction", float_reduction)),
    (2, ("selected extreme", selected_extreme)),
    (2, ("any-of", any_of)),
    (4, ("last index", last_index)),
    (3, ("last value", last_value)),
    (3, ("index of extreme", index_of_extreme)),
    (2, ("element at the best index", element_at_best)),
    (2, ("capped sum", capped_sum)),
    (2, ("ring counter", ring_counter)),
    (4, ("recurrence", recurrence)),
    (3, ("scan", scan)),
    (2, ("linear recurrence", linear_recurrence)),
    (2, ("accumulator in memory", accumulate_in_memory)),
    (2, ("bitmap write", write_bitmap)),
    (2, ("call", call)),
    (1, ("call that touches memory", call_with_effects)),
    (2, ("conversion in place", |this| this.convert_in_place())),
    (2, ("constant table", look_up)),
    (3, ("keyed update", |this| this.keyed_update())),
    (3, ("divided counter", |this| this.divided_counter())),
    (2, ("neighbours in a table", |this| this.neighbours_in_table())),
    (2, ("restarting counter", |this| this.restarting_counter())),
    (2, ("boundary", |this| this.boundary())),
    (2, ("gathers of branches", |this| this.gathers_of_branches())),
    (2, ("steady flag", |this| this.steady_flag())),
    (2, ("stores of branches", |this| this.stores_of_branches())),
    (7, ("early exit", early_exit)),
    (2, ("countable exit", countable_exit)),
    (2, ("guarded division", guarded_division)),
    (3, ("compress or expand", compress_or_expand)),
    (2, ("inner loop", inner_loop)),
    (2, ("switch", |this| this.switch())),
    (14, ("condition", |this| this.conditional())),
];

impl Generator<'_> {
    pub(super) fn statement(&mut self) {
        let (shape, generate) =
            self.choices.weighted(&STATEMENTS[..STATEMENTS.len() - if self.depth < 2 { 0 } else { 2 }]);
        self.note(shape);
        generate(self);
    }

    /// A variable that folds values with `operation`: sometimes one that does so already, which makes a chain.
    fn accumulator(&mut self, ty: Type, operation: &'static str) -> usize {
        let earlier = self.variables.iter().position(|each| each.phi.ty == ty && each.operation == Some(operation));
        if let Some(id) = earlier.filter(|_| self.choices.chance(70)) {
            self.note("reduction chain");
            return id;
        }
        let start = if ty.is_float() { Operand::number(ty, 3) } else { self.invariant(ty) };
        let id = self.variable(start);
        self.variables[id].operation = Some(operation);
        id
    }

    /// `variable = variable op value`, sometimes under a select.
    fn fold(&mut self, variable: usize, op: &str, value: &Operand) {
        let old = self.current(variable);
        let swap = !op.contains("sub") && self.choices.chance(50);
        let mut new = if swap { self.binary(op, value, &old) } else { self.binary(op, &old, value) };
        if self.choices.chance(20) {
            self.note("selected reduction");
            let condition = self.condition(0);
            new = self.select(&condition, &new, &old);
        }
        self.assign(variable, new);
    }

    /// `variable = condition ? value : variable`, with the arms in either order.
    fn replace_if(&mut self, variable: usize, condition: &Operand, value: &Operand) {
        let old = self.current(variable);
        let new = match self.choices.chance(25) {
            true => self.select(condition, &old, value),
            false => self.select(condition, value, &old),
        };
        self.assign(variable, new);
    }

    fn any_condition(&mut self) -> Operand {
        if self.choices.chance(50) { self.rare_condition() } else { self.condition(1) }
    }

    fn any_expression(&mut self, types: &[Type], depth: u32) -> Operand {
        let ty = self.choices.pick(types);
        self.expression(ty, depth)
    }

    pub(super) fn variable_like(&mut self, value: &Operand) -> usize {
        let start = self.invariant(value.ty);
        self.variable(start)
    }
}

fn store(this: &mut Generator) {
    let value = this.any_expression(&ELEMENTS, 3);
    this.store(&value);
}

fn store_group(this: &mut Generator) {
    let ty = this.choices.pick(&ELEMENTS);
    this.store_group(ty);
}

fn reduction(this: &mut Generator) {
    let ops = "add add sub mul and or xor @smin @smax @umin @umax @uadd.sat @sadd.sat @usub.sat @ssub.sat";
    let op = this.choices.pick(&ops.split(' ').collect::<Vec<_>>());
    let value = this.any_expression(&[Type::I32, Type::I32, Type::I8, Type::I16, Type::I64, Type::int(24)], 2);
    let accumulator = this.accumulator(value.ty, if op == "sub" { "add" } else { op });
    let flagged = op == "add" && this.choices.chance(30);
    this.fold(accumulator, if flagged { "add nsw" } else { op }, &value);
}

/// Sums of extended values, products, differences and conditions.
fn widening_sum(this: &mut Generator) {
    let narrow = this.choices.pick(&[Type::I8, Type::I8, Type::I16, Type::I32]);
    let wide = Type::int(this.choices.pick(&[32, 32, 64, 16]).max(2 * narrow.bits()));
    // A product in a type between the two may not fit it.
    let middle = Type::int(this.choices.weighted(&[(6, wide.bits()), (3, 2 * narrow.bits()), (1, narrow.bits() + 4)]));
    let signed = this.choices.chance(50);
    let extended = |this: &mut Generator, ty| {
        let (value, signed) = (this.expression(narrow, 0), signed != this.choices.chance(20));
        this.convert(&value, ty, signed)
    };
    let x = extended(this, middle);
    let term = match this.choices.below(8) {
        0 | 1 => x,
        2..=4 => {
            let y = extended(this, middle);
            this.binary("mul", &x, &y)
        }
        5 => {
            let y = if this.choices.chance(50) { this.number(middle) } else { x.clone() };
            this.binary("mul", &x, &y)
        }
        6 => {
            let y = extended(this, middle);
            this.absolute_difference(&x, &y)
        }
        _ => this.any_condition(),
    };
    let signed = signed != this.choices.chance(20);
    let (term, accumulator) = (this.convert(&term, wide, signed), this.accumulator(wide, "add"));
    let op = this.choices.pick(&["add", "add nsw", "sub"]);
    this.fold(accumulator, op, &term);
}

/// A wide accumulator of which only the low bits survive each iteration.
fn narrowed_reduction(this: &mut Generator) {
    let (narrow, signed) = (this.choices.pick(&[Type::I8, Type::I16]), this.choices.chance(50));
    let (op, value) = (this.choices.pick(&["add", "xor", "mul", "sub", "or", "@umax"]), this.expression(narrow, 1));
    let value = this.convert(&value, Type::I32, signed);
    let accumulator = this.variable_like(&value);
    let mut new = this.binary(op, &this.current(accumulator), &value);
    if signed {
        new = this.convert(&new, narrow, true);
        new = this.convert(&new, Type::I32, true);
    } else {
        new = this.binary_number("and", &new, (1 << narrow.bits()) - 1);
    }
    this.assign(accumulator, new);
}

fn float_reduction(this: &mut Generator) {
    let ty = this.choices.pick(&[Type::F32, Type::F64]);
    let ops = [
        "fadd",
        "fsub",
        "fadd reassoc nsz",
        "fsub reassoc nsz",
        "fadd fast reassoc nsz",
        "fmul reassoc",
        "@minnum",
        "@maxnum",
        "@minimum",
        "@maximum",
    ];
    let op = this.choices.pick(&ops);
    let accumulator = this.accumulator(ty, op);
    // What may be reordered must be exact in any order: small integers in sums, and signs in products.
    let value = match op {
        "fmul reassoc" => {
            let condition = this.condition(0);
            this.select(&condition, &Operand::number(ty, -1), &Operand::number(ty, 1))
        }
        _ if op.contains("reassoc") || this.may_reorder && op.starts_with('f') => {
            let byte = this.expression(Type::I8, 1);
            this.convert(&byte, ty, true)
        }
        _ => this.expression(ty, 1),
    };
    if op == "fadd" && !this.may_reorder && this.choices.chance(30) {
        let factor = this.expression(ty, 0);
        let new = this.intrinsic("fmuladd", &[&value, &factor, &this.current(accumulator)]);
        return this.assign(accumulator, new);
    }
    this.fold(accumulator, op, &value);
}

/// Compares a value with the best so far and keeps the winner. Gives the comparison.
fn keep_extreme(this: &mut Generator) -> Operand {
    let value = this.any_expression(&ELEMENTS, 1);
    let best = this.variable_like(&value);
    let predicates = if value.ty.is_float() {
        ["olt", "ogt", "ole", "oge", "ult", "uge"]
    } else {
        ["slt", "sgt", "sle", "sge", "ult", "uge"]
    };
    let (predicate, old) = (this.choices.pick(&predicates), this.current(best));
    let wins = match this.choices.chance(30) {
        true => this.compare(predicate, &old, &value),
        false => this.compare(predicate, &value, &old),
    };
    this.variables[best].is_result = !this.choices.chance(20);
    if value.ty.is_int() && this.choices.chance(30) {
        let op = format!("@{}{}", &predicate[..1], if predicate.contains('l') { "min" } else { "max" });
        let new = this.binary(&op, &value, &old);
        this.assign(best, new);
    } else {
        this.replace_if(best, &wins, &value);
    }
    if this.choices.chance(20) {
        this.note("running extreme");
        let seen = if this.choices.chance(40) { old } else { this.current(best) };
        this.store(&seen);
    }
    wins
}

fn selected_extreme(this: &mut Generator) {
    keep_extreme(this);
}

fn index_of_extreme(this: &mut Generator) {
    let wins = keep_extreme(this);
    let index = position(this);
    let variable = this.variable_like(&index);
    this.replace_if(variable, &wins, &index);
}

/// `if (x[i] < x[best]) best = i`.
fn element_at_best(this: &mut Generator) {
    let (ty, index_type) = (this.choices.pick(&INTEGERS), this.choices.pick(&[this.size, Type::I32]));
    let (best, index) = (this.variable(Operand::number(index_type, 0)), this.index.clone());
    let position = this.convert(&this.current(best), this.size, true);
    let [new, old] = this.load_several(ty, [&index, &position]);
    let predicate = this.choices.pick(&["slt", "sge", "ugt", "ne"]);
    let (wins, index) = (this.compare(predicate, &new, &old), this.convert(&index, index_type, true));
    this.replace_if(best, &wins, &index);
}

/// A sum with a cap or a floor, sometimes by way of a wider type.
fn capped_sum(this: &mut Generator) {
    let ty = this.choices.pick(&[Type::I16, Type::I32, Type::I64]);
    let [wide, narrow] = [Type::I64, Type::I8].map(|other| this.choices.pick(&[ty, other]));
    let [signed, signed_value] = [60, 15].map(|percent| this.choices.chance(percent));
    let (total, value) = (this.accumulator(ty, "capped"), this.expression(narrow, 0));
    let (old, value) = (this.convert(&this.current(total), wide, signed), this.convert(&value, wide, signed_value));
    let pairs = [("add", "@umin"), ("add nuw", "@umin"), ("add", "@smin"), ("add nsw", "@smin"), ("sub nsw", "@smax")];
    let (step, clamp) = this.choices.pick(&pairs);
    let cap = if this.choices.chance(70) {
        Operand::number(wide, this.choices.pick(&[3000, -3000, 32767, 70000]))
    } else {
        this.invariant(wide)
    };
    let moved = this.binary(step, &old, &value);
    let capped = this.binary(clamp, &moved, &cap);
    let new = this.convert(&capped, ty, signed);
    this.assign(total, new);
}

/// A counter that goes back to zero at a bound.
fn ring_counter(this: &mut Generator) {
    let ty = this.choices.pick(&[this.size, Type::I32, Type::I8]);
    let start = Operand::number(ty, this.choices.pick(&[0, 5, 60, 64]));
    let (counter, bound) = (this.variable(start), this.choices.pick(&[1, 7, 63, 64, 70, 127]));
    let (old, zero) = (this.current(counter), Operand::number(ty, 0));
    let position = this.convert(&old, this.size, false);
    let element = this.load_at(Type::I32, &position);
    this.store(&element);
    let stepped = this.binary_number("add", &old, 1);
    let new = match this.choices.pick(&["eq", "eq", "ne", "uge", "sgt", "ult", "urem", "srem", "and"]) {
        op @ ("urem" | "srem" | "and") => this.binary_number(op, &stepped, bound),
        predicate => {
            let tested = if this.choices.chance(30) { &old } else { &stepped };
            let test = this.compare_number(predicate, tested, bound);
            if matches!(predicate, "ne" | "ult") {
                this.select(&test, &stepped, &zero)
            } else {
                this.select(&test, &zero, &stepped)
            }
        }
    };
    this.assign(counter, new);
}

fn any_of(this: &mut Generator) {
    let (condition, ty) = (this.any_condition(), this.choices.pick(&[Type::I32, Type::BOOL, Type::I8, Type::F32]));
    let value = this.invariant(ty);
    let variable = this.variable_like(&value);
    match this.choices.pick(&["select", "or", "and"]) {
        op @ ("or" | "and") if ty == Type::BOOL => this.fold(variable, op, &condition),
        _ => this.replace_if(variable, &condition, &value),
    }
}

/// The index or something affine in it, in any width.
fn position(this: &mut Generator) -> Operand {
    let ty = this.choices.pick(&[this.size, Type::I32, Type::I32, Type::I8, Type::I16]);
    let index = this.convert(&this.index.clone(), ty, true);
    match this.choices.below(6) {
        0..=3 => index,
        4 => this.binary_number("mul", &index, 4),
        _ => {
            let (op, offset) = (this.choices.pick(&["add", "sub"]), this.invariant(ty));
            this.binary(op, &offset, &index)
        }
    }
}

fn last_index(this: &mut Generator) {
    let (condition, index) = (this.any_condition(), position(this));
    let variable = this.variable_like(&index);
    this.replace_if(variable, &condition, &index);
}

fn last_value(this: &mut Generator) {
    let value = this.any_expression(&ELEMENTS, 1);
    let variable = this.variable_like(&value);
    if this.choices.chance(50) {
        let condition = this.any_condition();
        return this.replace_if(variable, &condition, &value);
    }
    this.assign(variable, value);
}

/// A value from up to three iterations ago, used before or after this iteration's is known.
fn recurrence(this: &mut Generator) {
    let ty = this.choices.pick(&ELEMENTS);
    let delays: Vec<usize> = (0..=this.choices.below(3)).map(|_| this.variable_like(&Operand::number(ty, 0))).collect();
    let oldest = this.current(delays[delays.len() - 1]);
    if this.choices.chance(30) {
        this.store(&oldest);
    }
    let mut value = this.expression(ty, 1);
    let difference = this.binary(if ty.is_float() { "fsub" } else { "sub" }, &value, &oldest);
    this.store(&difference);
    this.visible.push(difference);
    for delay in delays {
        this.variables[delay].is_result = this.choices.chance(30);
        std::mem::swap(&mut this.variables[delay].current, &mut value);
    }
}

/// A running total that is stored, or is itself summed.
fn scan(this: &mut Generator) {
    let value = this.any_expression(&INTEGERS, 1);
    let (op, total) =
        (this.choices.pick(&["add", "add", "xor", "@smax", "@umin", "mul", "or", "sub"]), this.variable_like(&value));
    let before = this.current(total);
    this.fold(total, op, &value);
    let seen = if this.choices.chance(40) { before } else { this.current(total) };
    if this.choices.chance(30) {
        this.note("sum of sums");
        let sum = this.accumulator(seen.ty, "add");
        return this.fold(sum, "add", &seen);
    }
    this.store(&seen);
}

fn linear_recurrence(this: &mut Generator) {
    let value = this.any_expression(&INTEGERS, 1);
    let (hash, factor) = (this.variable_like(&value), this.invariant(value.ty));
    let scaled = match this.choices.chance(20) {
        true => this.binary_number("shl", &this.current(hash), 1),
        false => this.binary("mul", &this.current(hash), &factor),
    };
    let op = this.choices.pick(&["add", "add", "sub", "xor"]);
    let new = if this.choices.chance(20) { this.binary(op, &value, &scaled) } else { this.binary(op, &scaled, &value) };
    if this.choices.chance(25) {
        this.store(&new);
    }
    this.assign(hash, new);
}

fn accumulate_in_memory(this: &mut Generator) {
    let position = if this.choices.chance(25) { this.small_varying() } else { this.small_invariant() };
    let (value, op) = (this.any_expression(&INTEGERS, 1), this.choices.pick(&["add", "xor", "@smax", "sub"]));
    this.update(value.ty, &position, |this, old| this.binary(op, old, &value));
}

/// Sets, clears, flips or assigns the iteration's bit. Other operations change the bits beside it too.
fn write_bitmap(this: &mut Generator) {
    let (condition, ty) = (this.condition(0), this.choices.pick(&[Type::I8, Type::I8, Type::I32, Type::I64]));
    let ((position, bit), flag) = (this.bitmap_position(ty), this.convert(&condition, ty, false));
    let (own, shifted) = (this.binary("shl", &Operand::number(ty, 1), &bit), this.binary("shl", &flag, &bit));
    let change = if this.choices.chance(30) { &own } else { &shifted };
    let (op, spares_others) = (this.choices.pick(&["or", "xor", "and"]), !this.choices.chance(10));
    let operand = if spares_others == (op == "and") { this.binary_number("xor", change, -1) } else { change.clone() };
    let assigns = this.choices.chance(30);
    this.update(ty, &position, |this, old| {
        let others = this.binary_number("xor", &own, -1);
        let old = if assigns { this.binary("and", old, &others) } else { old.clone() };
        this.binary(op, &old, &operand)
    });
}

/// A call to one of the functions that [`crate::host`] defines.
fn call(this: &mut Generator) {
    let argument = this.expression(Type::I32, 1);
    let result = if this.choices.chance(50) {
        let pair = this.call(Type::TUPLE, "{ i32, i16 }", "split", &[&argument]).name;
        let low = this.define(Type::I16, format_args!("extractvalue {{ i32, i16 }} {pair}, 1"));
        this.store(&low);
        this.define(Type::I32, format_args!("extractvalue {{ i32, i16 }} {pair}, 0"))
    } else {
        this.call(Type::I32, "i32", "mix", &[&argument])
    };
    this.store(&result);
}

/// A call that reads an array, or changes it, behind the loop's back.
fn call_with_effects(this: &mut Generator) {
    let (name, effects) = this.choices.pick(&[("peek", "read"), ("bump", "readwrite")]);
    this.declare(format_args!("declare i32 @{name}(ptr) nounwind willreturn memory(argmem: {effects})"));
    let address = this.written_element();
    let result = this.define(Type::I32, format_args!("call i32 @{name}({address})"));
    this.store(&result);
}

fn look_up(this: &mut Generator) {
    let entry = this.look_up();
    this.store(&entry);
}

fn early_exit(this: &mut Generator) {
    let condition = if this.choices.chance(25) { this.condition(1) } else { this.rare_condition() };
    this.exit_when(&condition);
}

/// A bounds check.
fn countable_exit(this: &mut Generator) {
    let y = Operand::new(this.size, "%y");
    let length = this.before_loop(|this| this.binary_number("and", &y, 127));
    let predicate = this.choices.pick(&["eq", "uge", "sgt"]);
    let outside = this.compare(predicate, &this.index.clone(), &length);
    this.exit_when(&outside);
}

fn guarded_division(this: &mut Generator) {
    let (divisor, op) = (this.any_expression(&INTEGERS, 0), this.choices.pick(&["udiv", "sdiv", "urem", "srem"]));
    let safe = this.compare_number(if op.starts_with('u') { "ne" } else { "sgt" }, &divisor, 0);
    this.when(&safe, |this| {
        let dividend = this.expression(divisor.ty, 1);
        let quotient = this.binary(op, &dividend, &divisor);
        this.store(&quotient);
    });
}

/// A cursor that advances under a condition.
fn compress_or_expand(this: &mut Generator) {
    let ty = this.choices.pick(&[this.size, this.size, Type::I32]);
    let start = Operand::number(ty, this.choices.pick(&[0, 5]));
    let (cursor, condition) = (this.variable(start), this.condition(0));
    let (element, expands) = (this.choices.pick(&ELEMENTS), this.choices.chance(40));
    let access = |this: &mut Generator| {
        let position = this.convert(&this.current(cursor), this.size, true);
        if expands {
            let value = this.load_at(element, &position);
            this.store(&value);
        } else {
            let value = this.expression(element, 1);
            this.store_at(&position, &value);
        }
    };
    let advance = |this: &mut Generator, step: &Operand| {
        let next = this.binary("add nsw", &this.current(cursor), step);
        this.assign(cursor, next);
    };
    if this.choices.chance(20) {
        access(this);
        let step = this.convert(&condition, ty, false);
        return advance(this, &step);
    }
    this.when(&condition, |this| {
        access(this);
        advance(this, &Operand::number(ty, 1));
    });
}

fn inner_loop(this: &mut Generator) {
    let total = this.inner_loop();
    this.store(&total);
}
