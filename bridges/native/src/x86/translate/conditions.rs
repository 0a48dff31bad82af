//! Scalar booleans: comparisons, tests and overflow checks, and the selects that read them.

use iced_x86::ConditionCode::{self, *};
use iced_x86::Mnemonic::{self, *};
use vplan_core::ir::{BinaryOp, Compound, Domain, Op, Outcomes, Predicate, Sign, Type, Value};
use vplan_costmodel::Features;
use vplan_lowering::x86::{Format, Sequence};
use vplan_lowering::{Encoding, Selected};

use super::{Result, Translator, kind_of};
use crate::Reason;
use crate::program::{Kind, Register};
use crate::x86::instruction::Operand::{Immediate, Read};
use crate::x86::instruction::{Action, Operand};

/// The `setcc` and the `cmovcc` of each condition, in the order of their codes.
#[rustfmt::skip]
const READERS: [[Mnemonic; 2]; 16] = [
    [Seto, Cmovo], [Setno, Cmovno], [Setb, Cmovb], [Setae, Cmovae], [Sete, Cmove], [Setne, Cmovne], [Setbe, Cmovbe],
    [Seta, Cmova], [Sets, Cmovs], [Setns, Cmovns], [Setp, Cmovp], [Setnp, Cmovnp], [Setl, Cmovl], [Setge, Cmovge],
    [Setle, Cmovle], [Setg, Cmovg],
];

/// The immediate of `vcmpss` for each set of [`Outcomes`].
const FLOAT_PREDICATES: [i64; 16] = [11, 0, 14, 13, 1, 2, 12, 7, 3, 8, 6, 5, 9, 10, 4, 15];

/// The condition that holds where `condition` does not.
fn inverse(condition: ConditionCode) -> ConditionCode {
    const PAIRS: [[ConditionCode; 2]; 8] = [[o, no], [b, ae], [e, ne], [be, a], [s, ns], [p, np], [l, ge], [le, g]];
    let number = condition as usize - o as usize;
    PAIRS[number / 2][1 - number % 2]
}

fn readers(condition: ConditionCode) -> [Mnemonic; 2] {
    READERS[condition as usize - o as usize]
}

/// The condition that `cmp` leaves for an integer predicate, unless it is always true or always false.
fn integer_condition(sign: Sign, outcomes: Outcomes) -> Option<ConditionCode> {
    let codes = sign.pick([e, g, ge, l, le, ne], [e, a, ae, b, be, ne]);
    codes.get(usize::from(outcomes.bits()).wrapping_sub(1)).copied()
}

/// The condition that `vucomiss` leaves for these outcomes, if one condition says it.
fn float_condition(outcomes: Outcomes) -> Option<ConditionCode> {
    let unordered = outcomes.contains(Outcomes::UNORDERED);
    let without_nan = if unordered { outcomes.complement() } else { outcomes };
    let condition = match without_nan.bits() {
        2 => a,
        3 => ae,
        6 => ne,
        7 => np,
        _ => return Option::None,
    };
    Some(if unordered { inverse(condition) } else { condition })
}

fn sized(operand: Operand, kind: Kind) -> Operand {
    if let Read(register) = operand { Read(register.at(kind)) } else { operand }
}

impl<'a> Translator<'a> {
    /// A form whose result starts in the flags.
    pub(super) fn boolean(&mut self, selected: &'a Selected) -> Result {
        if selected.in_flags {
            self.waiting = Some(selected);
            return Ok(());
        }
        // Clearing the register first spares `setcc` a merge with stale contents, and readers an extension.
        let zero = self.integer_constant(0)?;
        let condition = self.set_flags(selected)?;
        let result = self.update(readers(condition)[0], zero.at(Kind::Byte), &[])?;
        self.significant_bits[result.id.vreg()] = 1;
        self.alias(selected.value, result);
        Ok(())
    }

    /// Sets the flags, and returns the condition under which the scalar boolean `value` is true.
    pub(super) fn condition(&mut self, value: Value) -> Result<ConditionCode> {
        if let Some(selected) = self.waiting.take_if(|waiting| waiting.value == value) {
            return self.set_flags(selected);
        }
        let register = self.register(value)?;
        self.emit(Test, &[Read(register.at(Kind::Byte)), Immediate(1)])?;
        Ok(ne)
    }

    fn set_flags(&mut self, selected: &Selected) -> Result<ConditionCode> {
        let operation = &self.function[selected.operation];
        let ty = self.type_of(operation.operands[0]);
        match (&selected.form.encoding, &operation.op) {
            (Encoding::X86(Format::Test(slots)), _) => self.row(selected, slots).map(|()| ne),
            (_, &Op::Compare(Predicate { domain: Domain::Int(sign), outcomes })) => {
                let condition = integer_condition(sign, outcomes).ok_or(Reason::NoForm)?;
                if let Some(step) = self.take_countdown(selected) {
                    let (old, amount) = (self.input_register(selected, 0)?, self.input(selected, 1)?);
                    let new = self.define(step);
                    self.emit(Sub, &[Operand::Modify(old.id, new), amount])?;
                } else {
                    let (x, y) = (self.input(selected, 0)?, self.input(selected, 1)?);
                    self.compare(x, y, Kind::general(ty.bits()), matches!(condition, e | ne))?;
                }
                Ok(condition)
            }
            (_, &Op::Compare(predicate)) => self.compare_floats(selected, predicate, ty),
            (_, &Op::Compound(Compound::Overflows(op, sign))) => {
                let kind = Kind::general(ty.bits());
                let (x, y) = (self.input_register(selected, 0)?.at(kind), sized(self.input(selected, 1)?, kind));
                match op {
                    BinaryOp::Sub => self.emit(Cmp, &[Read(x), y])?,
                    _ => _ = self.update(if op == BinaryOp::Add { Add } else { Imul }, x, &[y])?,
                }
                Ok(sign.pick(o, b))
            }
            _ => Err(Reason::NoForm),
        }
    }

    fn compare(&mut self, x: Operand, y: Operand, kind: Kind, is_equality: bool) -> Result {
        match (sized(x, kind), sized(y, kind)) {
            (Read(x), Immediate(0)) if is_equality && self.zero_flag_tells(x) => Ok(()),
            (Read(x), Immediate(0)) => self.emit(Test, &[Read(x), Read(x)]),
            (x, y) => self.emit(Cmp, &[x, y]),
        }
    }

    /// Whether the last instruction made `register`, and set the zero flag by it.
    fn zero_flag_tells(&self, register: Register) -> bool {
        self.program.blocks[self.label].instructions.last().is_some_and(|last| {
            matches!(last.action, Action::Encode(it) if matches!(it.usual.code.mnemonic(), Add | Sub | And | Or | Xor))
                && matches!(last.operands[0], Operand::Modify(_, result) if result == register)
        })
    }

    fn compare_floats(&mut self, selected: &Selected, predicate: Predicate, ty: Type) -> Result<ConditionCode> {
        let (x, y) = (self.input(selected, 0)?, self.input(selected, 1)?);
        for (predicate, operands) in [(predicate, [x, y]), (predicate.swapped(), [y, x])] {
            if let Some(condition) = float_condition(predicate.outcomes) {
                self.emit(if ty == Type::F32 { Vucomiss } else { Vucomisd }, &operands)?;
                return Ok(condition);
            }
        }
        let mask = self.float_mask(selected, predicate, ty)?;
        let bits = self.compute(Vmovd, Kind::Dword, &[Read(mask)])?;
        self.emit(Test, &[Read(bits), Read(bits)])?;
        Ok(ne)
    }

    /// A comparison of floats as all ones or all zeros in the first lane of a vector register.
    fn float_mask(&mut self, selected: &Selected, predicate: Predicate, ty: Type) -> Result<Register> {
        let (x, y) = (self.input(selected, 0)?, self.input(selected, 1)?);
        let known = if self.features.contains(Features::AVX) { 16 } else { 8 };
        for (predicate, [x, y]) in [(predicate, [x, y]), (predicate.swapped(), [y, x])] {
            if let Some(&code) =
                FLOAT_PREDICATES.get(usize::from(predicate.outcomes.bits())).filter(|&&code| code < known)
            {
                return self.compute(
                    if ty == Type::F32 { Vcmpss } else { Vcmpsd },
                    Kind::V128,
                    &[x, y, Immediate(code)],
                );
            }
        }
        let parts = match predicate {
            Predicate::ONE => [Predicate::OLT, Predicate::OGT],
            Predicate::UEQ => [Predicate::OEQ, Predicate::UNO],
            _ => return self.vector_constant(&[if predicate.outcomes.is_empty() { 0 } else { 0xff }], Kind::V128),
        };
        let masks = [self.float_mask(selected, parts[0], ty)?, self.float_mask(selected, parts[1], ty)?];
        self.compute(Vorps, Kind::V128, &masks.map(Read))
    }

    /// A select between integers or pointers.
    pub(super) fn select(&mut self, selected: &Selected) -> Result {
        let arms = [self.input_register(selected, 1)?, self.input_register(selected, 2)?];
        let condition = self.condition(self.function[selected.operation].operands[0])?;
        let keeps_first = self.rank(selected, 1) > self.rank(selected, 2);
        self.choose(selected.value, condition, arms, keeps_first)
    }

    /// An integer minimum or maximum.
    pub(super) fn extreme(&mut self, selected: &Selected) -> Result {
        let condition = match self.function[selected.operation].op {
            Op::Binary(BinaryOp::SMin) => l,
            Op::Binary(BinaryOp::SMax) => g,
            Op::Binary(BinaryOp::UMin) => b,
            Op::Binary(BinaryOp::UMax) => a,
            _ => return Err(Reason::NoForm),
        };
        let mut places = [0, 1];
        // The second is overwritten. Comparing the other way round turns `cmova`, of two micro-operations, into `cmovb`.
        places.sort_by_key(|&place| self.rank(selected, place));
        let arms = [self.input_register(selected, places[0].into())?, self.input_register(selected, places[1].into())?];
        let (condition, [x, y]) = if condition == a { (b, [arms[1], arms[0]]) } else { (condition, arms) };
        self.compare(Read(x), Read(y), Kind::general(self.type_of(selected.value).bits()), false)?;
        self.choose(selected.value, condition, arms, false)
    }

    fn choose(
        &mut self,
        value: Value,
        condition: ConditionCode,
        [then, otherwise]: [Register; 2],
        overwrite_then: bool,
    ) -> Result {
        let (condition, old, new) =
            if overwrite_then { (inverse(condition), then, otherwise) } else { (condition, otherwise, then) };
        let result = self.update(readers(condition)[1], old, &[Read(new)])?;
        self.alias(value, result);
        Ok(())
    }

    /// A select between floats, which has no conditional move.
    pub(super) fn blend(&mut self, selected: &Selected) -> Result {
        let (condition, ty) = (self.function[selected.operation].operands[0], self.type_of(selected.value));
        let (then, otherwise) = (self.input(selected, 1)?, self.input(selected, 2)?);
        let function = self.function;
        let compares_alike = |waiting: &mut &Selected| {
            waiting.form.encoding == Encoding::X86(Format::Scalar(Sequence::Compare))
                && function[function[waiting.operation].operands[0]].ty == ty
        };
        let mask = if let Some(comparison) = self.waiting.take_if(compares_alike)
            && let Op::Compare(predicate) = function[comparison.operation].op
        {
            self.float_mask(comparison, predicate, ty)?
        } else {
            let zero = self.integer_constant(0)?;
            let condition = self.condition(condition)?;
            let bit = self.update(readers(condition)[0], zero.at(Kind::Byte), &[])?;
            let bits = self.update(Neg, bit.at(Kind::Qword), &[])?;
            self.compute(Vmovq, Kind::V128, &[Read(bits)])?
        };
        let mnemonic = if ty == Type::F32 { Vblendvps } else { Vblendvpd };
        let result = if self.features.contains(Features::AVX) {
            self.compute(mnemonic, kind_of(ty), &[otherwise, then, Read(mask)])?
        } else {
            let taken = self.compute(Vandps, Kind::V128, &[then, Read(mask)])?;
            let left = self.compute(Vandnps, Kind::V128, &[Read(mask), otherwise])?;
            self.compute(Vorps, Kind::V128, &[Read(left), Read(taken)])?
        };
        self.alias(selected.value, result);
        Ok(())
    }
}
