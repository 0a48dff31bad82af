//! Expressions and conditions.

use itertools::Itertools;
use vplan_core::ir::Type;

use super::memory::{ELEMENTS, INTEGERS};
use super::{Generator, Operand};

const NUMBERS: [i64; 20] =
    [1, 0, -1, 2, 3, 7, 8, 15, 31, 100, 127, 128, 200, 255, 256, -128, 32767, 65535, i32::MIN as i64, 0x9e37_79b9_7f4a];

impl Generator<'_> {
    /// A value of type `ty`, from a tree of at most this `depth`.
    pub(super) fn expression(&mut self, ty: Type, depth: u32) -> Operand {
        self.scoped(|this| {
            if depth == 0 || !this.choices.chance(75) {
                return this.leaf(ty);
            }
            let value = match this.choices.below(12) {
                0..=8 if ty.is_float() => this.float_operation(ty, depth - 1),
                0..=8 => this.integer_operation(ty, depth - 1),
                9 => {
                    let condition = this.condition(depth - 1);
                    let [then, otherwise] = this.operands(ty, depth - 1);
                    this.select(&condition, &then, &otherwise)
                }
                _ => this.conversion(ty, depth),
            };
            this.visible.push(value.clone());
            value
        })
    }

    fn operands<const N: usize>(&mut self, ty: Type, depth: u32) -> [Operand; N] {
        [(); N].map(|()| self.expression(ty, depth))
    }

    pub(super) fn number(&mut self, ty: Type) -> Operand {
        Operand::number(ty, self.choices.pick(if ty.is_float() { &NUMBERS[..19] } else { &NUMBERS }))
    }

    pub(super) fn invariant(&mut self, ty: Type) -> Operand {
        if !self.choices.chance(50) {
            return self.number(ty);
        }
        let parameter = Operand::new(self.size, self.choices.pick(&["%x", "%y"]));
        self.before_loop(|this| this.convert(&parameter, ty, true))
    }

    fn leaf(&mut self, ty: Type) -> Operand {
        let signed = self.choices.chance(50);
        match self.choices.below(20) {
            0..=2 => self.invariant(ty),
            3..=14 => self.load(ty),
            15 => self.convert(&self.index.clone(), ty, signed),
            16 if ty.is_float() => {
                self.note("float induction");
                self.induction(Operand::number(ty, -3), Operand::new(ty, "0.5"))
            }
            16 => {
                self.note("integer induction");
                let [start, step] = [(); 2].map(|()| self.invariant(ty));
                self.induction(start, step)
            }
            _ if self.visible.is_empty() => self.load(ty),
            _ => {
                let earlier = self.choices.pick(&self.visible);
                self.convert(&earlier, ty, signed)
            }
        }
    }

    fn conversion(&mut self, ty: Type, depth: u32) -> Operand {
        let from = match self.choices.below(8) {
            0..=5 => self.choices.pick(&ELEMENTS),
            6 => Type::BOOL,
            _ => {
                self.note("odd width");
                Type::int(self.choices.pick(&[12, 3, 7, 9, 24, 33, 48]))
            }
        };
        let value = if from == Type::BOOL { self.condition(depth - 1) } else { self.expression(from, depth - 1) };
        let signed = self.choices.chance(50);
        if from.is_float() && ty.is_int() && self.choices.chance(70) {
            return self.cast(if signed { "fptosi" } else { "fptoui" }, &value, ty);
        }
        self.convert(&value, ty, signed)
    }

    fn integer_operation(&mut self, ty: Type, depth: u32) -> Operand {
        let (x, bits) = (self.expression(ty, depth), i64::from(ty.bits()));
        let flagged = |this: &mut Self, plain: &[&'static str], flagged: &[&'static str]| {
            let options = if this.choices.chance(12) { flagged } else { plain };
            this.choices.pick(options)
        };
        match self.choices.below(24) {
            0..=8 => {
                let with_flags = ["add nsw", "add nuw", "sub nsw", "sub nuw", "mul nsw", "mul nuw", "or disjoint"];
                let op = flagged(self, &["add", "sub", "mul", "and", "or", "xor", "add"], &with_flags);
                let y = self.expression(ty, depth);
                self.binary(op, &x, &y)
            }
            9..=12 => {
                let op = flagged(self, &["shl", "lshr", "ashr"], &["shl nsw", "shl nuw", "lshr exact", "ashr exact"]);
                let amount = if self.choices.chance(35) {
                    let amount = self.expression(ty, depth);
                    self.binary_number("and", &amount, (1 << bits.ilog2()) - 1)
                } else {
                    Operand::number(ty, self.choices.below(bits as usize) as i64)
                };
                self.binary(op, &x, &amount)
            }
            13..=15 => {
                let ops = ["@smin", "@smax", "@umin", "@umax", "@sadd.sat", "@uadd.sat", "@ssub.sat", "@usub.sat"];
                let (op, y) = (self.choices.pick(&ops), self.expression(ty, depth));
                self.binary(op, &x, &y)
            }
            16 | 17 => self.division(&x, depth),
            18 | 19 => match self.choices.pick(&["abs", "ctlz", "cttz", "ctpop", "bitreverse", "bswap"]) {
                "bswap" if bits % 16 != 0 => x,
                name @ ("abs" | "ctlz" | "cttz") => self.intrinsic(name, &[&x, &Operand::number(Type::BOOL, 0)]),
                name => self.intrinsic(name, &[&x]),
            },
            20 => {
                let low = if self.choices.chance(30) { self.expression(ty, depth) } else { x.clone() };
                let (name, amount) = (self.choices.pick(&["fshl", "fshr"]), self.expression(ty, 0));
                self.intrinsic(name, &[&x, &low, &amount])
            }
            _ if bits > 32 => x,
            _ => self.widened(&x, depth),
        }
    }

    fn division(&mut self, x: &Operand, depth: u32) -> Operand {
        self.note("division");
        let op = self.choices.pick(&["udiv", "sdiv", "urem", "srem"]);
        let divisor = if self.choices.chance(50) {
            let any = self.expression(x.ty, depth);
            let (halved, one) = (self.binary_number("lshr", &any, 1), Operand::number(x.ty, 1));
            self.binary("or", &halved, &one)
        } else {
            Operand::number(x.ty, self.choices.pick(&[3, 2, 7, 10, 255, -5, 4, 641, -2, 1]))
        };
        self.binary(op, x, &divisor)
    }

    /// What C computes in a wider type and cuts back: averages, high halves, clamps and differences, some of them
    /// just beside the idiom.
    fn widened(&mut self, x: &Operand, depth: u32) -> Operand {
        self.note("widened arithmetic");
        let (ty, bits) = (x.ty, x.ty.bits());
        let wide = Type::int(if bits <= 16 { self.choices.pick(&[32, 2 * bits, 64]) } else { 64 });
        let (signed, y) = (self.choices.chance(50), self.expression(ty, depth));
        let other_signed = signed != self.choices.chance(10);
        let (x, y) = (self.convert(x, wide, signed), self.convert(&y, wide, other_signed));
        let (shift, miss) = (self.choices.pick(&["lshr", "ashr"]), self.choices.weighted(&[(8, 0), (1, 1), (1, -1)]));
        let result = match self.choices.below(4) {
            0 => {
                let (sum, rounding) = (self.binary("add", &x, &y), self.choices.pick(&[1, 0]) + miss);
                let rounded = self.binary_number("add", &sum, rounding);
                self.binary_number(shift, &rounded, 1)
            }
            1 => {
                let product = self.binary("mul", &x, &y);
                self.binary_number(shift, &product, i64::from(bits) + miss)
            }
            2 => {
                let op = self.choices.pick(&["add", "sub", "mul"]);
                let exact = self.binary(op, &x, &y);
                let least = if signed != self.choices.chance(20) { -1 << (bits - 1) } else { 0 };
                let raised = self.binary_number("@smax", &exact, least);
                self.binary_number("@smin", &raised, least + (1 << bits) - 1 + miss)
            }
            _ => self.absolute_difference(&x, &y),
        };
        self.convert(&result, ty, signed)
    }

    pub(super) fn absolute_difference(&mut self, x: &Operand, y: &Operand) -> Operand {
        let difference = self.binary("sub", x, y);
        self.intrinsic("abs", &[&difference, &Operand::number(Type::BOOL, 0)])
    }

    fn float_operation(&mut self, ty: Type, depth: u32) -> Operand {
        let x = self.expression(ty, depth);
        match self.choices.below(12) {
            0..=5 => {
                let ops = ["fadd", "fsub", "fmul", "fdiv", "fadd nnan", "fmul ninf", "@minimum", "@maximum"];
                let (op, y) = (self.choices.pick(&ops), self.expression(ty, depth));
                self.binary(op, &x, &y)
            }
            6 | 7 => {
                let name = self.choices.pick(&["fabs", "sqrt", "floor", "ceil", "trunc", "rint", "round", "roundeven"]);
                self.intrinsic(name, &[&x])
            }
            8 => self.define(ty, format_args!("fneg {x}")),
            9 => {
                let (name, [y, z]) = (self.choices.pick(&["fmuladd", "fma"]), self.operands(ty, depth));
                self.intrinsic(name, &[&x, &y, &z])
            }
            10 => {
                // Either zero may win, and adding zero makes them one.
                let (op, y) = (self.choices.pick(&["@minnum", "@maxnum"]), self.expression(ty, depth));
                let picked = self.binary(op, &x, &y);
                self.binary_number("fadd", &picked, 0)
            }
            _ => {
                // The sign of a NaN is arbitrary, so it comes from a number.
                let integer = self.load_any_integer();
                let sign = self.convert(&integer, ty, true);
                self.binary("@copysign", &x, &sign)
            }
        }
    }

    pub(super) fn condition(&mut self, depth: u32) -> Operand {
        self.scoped(|this| match this.choices.below(20) {
            15 | 16 if depth > 0 => {
                let [first, second] = [(); 2].map(|()| this.condition(depth - 1));
                match this.choices.pick(&["and", "or", "xor", "&&", "||"]) {
                    "&&" => this.select(&first, &second, &Operand::number(Type::BOOL, 0)),
                    "||" => this.select(&first, &Operand::number(Type::BOOL, 1), &second),
                    op => this.binary(op, &first, &second),
                }
            }
            17 => this.overflow(),
            18 => this.bit_of_bitmap(),
            19 => this.rare_condition(),
            _ => {
                let ty = this.choices.pick(&ELEMENTS);
                let x = if this.choices.chance(40) { this.expression(ty, depth) } else { this.load(ty) };
                let y = if this.choices.chance(40) { this.expression(ty, depth) } else { this.invariant(ty) };
                let predicates = if ty.is_float() {
                    "olt ogt ole oge oeq one ord uno ueq ugt uge ult ule une"
                } else {
                    "sgt slt sge sle eq ne ugt ult uge ule"
                };
                let predicate = this.choices.pick(&predicates.split(' ').collect_vec());
                this.compare(predicate, &x, &y)
            }
        })
    }

    /// A condition that the data makes true in few places, if any.
    pub(super) fn rare_condition(&mut self) -> Operand {
        let x = self.load_any_integer();
        let (predicate, y) = match self.choices.below(4) {
            0 | 1 => ("eq", Operand::number(x.ty, self.choices.pick(&[0, 7, -1]))),
            2 => ("eq", self.invariant(x.ty)),
            _ => (self.choices.pick(&["ne", "eq"]), self.load(x.ty)),
        };
        self.compare(predicate, &x, &y)
    }

    fn overflow(&mut self) -> Operand {
        self.note("overflow intrinsic");
        let (op, ty) =
            (self.choices.pick(&["sadd", "uadd", "ssub", "usub", "smul", "umul"]), self.choices.pick(&INTEGERS));
        let ([x, y], result) = (self.operands(ty, 0), format!("{{ {ty}, i1 }}"));
        let pair = self.call(Type::TUPLE, &result, &format!("llvm.{op}.with.overflow.{ty}"), &[&x, &y]).name;
        let wrapped = self.define(ty, format_args!("extractvalue {result} {pair}, 0"));
        self.visible.push(wrapped);
        self.define(Type::BOOL, format_args!("extractvalue {result} {pair}, 1"))
    }

    /// The word of a bitmap that holds this iteration's bit, and the bit's place in it.
    pub(super) fn bitmap_position(&mut self, word: Type) -> (Operand, Operand) {
        let index = self.offset_index();
        let position = self.binary_number("lshr", &index, word.bits().ilog2().into());
        let bit = self.binary_number("and", &index, (word.bits() - 1).into());
        (position, self.convert(&bit, word, false))
    }

    fn bit_of_bitmap(&mut self) -> Operand {
        self.note("bitmap read");
        let ty = self.choices.pick(&[Type::I8, Type::I8, Type::I64, Type::I32]);
        let (position, bit) = self.bitmap_position(ty);
        let word = self.load_at(ty, &position);
        let shifted = self.binary("lshr", &word, &bit);
        let low = self.binary_number("and", &shifted, 1);
        self.compare_number("ne", &low, 0)
    }
}
