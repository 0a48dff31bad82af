//! Rust's arithmetic in the IR's terms: the type rules, and the checks and masks that leave nothing undefined.

use super::error::Mistake;
use super::host::float_remainder;
use super::state::{State, Typed};
use super::{Operand, Type};
use crate::ir::BinaryOp::{self, *};
use crate::ir::{self, CastOp, Compound, Domain, Emit, Flags, Op, Outcomes, Predicate, Sign, Trap};

/// The types that an operation takes.
#[derive(Clone, Copy)]
pub(super) struct Kind(&'static str, fn(Type) -> bool);

pub(super) const INTEGER: Kind = Kind("an integer", Type::is_integer);
pub(super) const FLOAT: Kind = Kind("a float", Type::is_float);
pub(super) const NUMBER: Kind = Kind("a number", |ty| ty.is_integer() || ty.is_float());
pub(super) const SIGNED: Kind = Kind("a signed integer or a float", |ty| ty.sign() == Sign::Signed || ty.is_float());
pub(super) const BITS: Kind = Kind("an integer or a bool", |ty| ty.is_integer() || ty == Type::Bool);
pub(super) const ELEMENT: Kind = Kind("a number or a bool", |ty| ty != Type::Pointer);

impl Kind {
    pub fn require(self, ty: Type) -> Result<Type, Mistake> {
        if self.1(ty) { Ok(ty) } else { Err(Mistake::WrongKind { expected: self.0, found: ty }) }
    }
}

/// The one of three that suits `ty`.
pub(super) fn by_type<T>(ty: Type, signed: T, unsigned: T, float: T) -> T {
    if ty.is_float() { float } else { ty.sign().pick(signed, unsigned) }
}

impl State {
    /// Applies the operation that `choose` gives for the operands' one type, which is also the result's.
    pub fn apply(&mut self, kind: Kind, operands: &[Operand], choose: impl Fn(Type) -> Op) -> Result<Typed, Mistake> {
        let ty = kind.require(self.read_pair(operands[0], operands[operands.len() - 1])?.2)?;
        let values: smallvec::SmallVec<[_; 3]> =
            operands.iter().map(|&operand| self.read_as(operand, ty)).collect::<Result<_, _>>()?;
        let op = choose(ty);
        if matches!(op, Op::Binary(op) if op.divides()) {
            self.check_division(values[0], values[1], ty);
        }
        let flags = if ty.is_float() { self.permissions } else { Flags::empty() };
        Ok(self.emit(ty, |cursor| match ty.half() {
            Some(format) => format.apply(cursor, op, &values, flags),
            None => cursor.emit_with(op, ty.ir(), &values, flags),
        }))
    }

    pub fn remainder(&mut self, x: Operand, y: Operand) -> Result<Typed, Mistake> {
        match self.read_pair(x, y)?.2 {
            ty if ty.is_float() => self.call(float_remainder(ty), &[x, y]),
            _ => self.apply(NUMBER, &[x, y], |ty| Op::Binary(ty.sign().pick(SRem, URem))),
        }
    }

    /// `x op y`, which stops the call unless it fits.
    pub fn checked(&mut self, op: BinaryOp, x: Operand, y: Operand) -> Result<Typed, Mistake> {
        let (x, y, ty) = self.read_pair(x, y)?;
        let overflows = Op::Compound(Compound::Overflows(op, INTEGER.require(ty)?.sign()));
        self.check(Trap::Overflow, |cursor| {
            let overflows = cursor.emit(overflows, ir::Type::BOOL, &[x, y]);
            cursor.not(overflows)
        });
        Ok(self.emit(ty, |cursor| cursor.binary(op, x, y)))
    }

    fn check_division(&mut self, dividend: ir::Value, divisor: ir::Value, ty: Type) {
        self.check(Trap::DivisionByZero, |cursor| cursor.compare_constant(Predicate::NE, divisor, 0));
        if ty.sign() == Sign::Signed {
            self.check(Trap::DivisionOverflow, |cursor| {
                let not_least = cursor.compare_constant(Predicate::NE, dividend, 1 << (ty.bits() - 1));
                let not_minus_one = cursor.compare_constant(Predicate::NE, divisor, u64::MAX);
                cursor.binary(Or, not_least, not_minus_one)
            });
        }
    }

    pub fn negate(&mut self, x: Operand) -> Result<Typed, Mistake> {
        let Typed { value, ty, .. } = self.read(x, None)?;
        if SIGNED.require(ty)?.is_float() {
            return self.apply(FLOAT, &[x], |_| Op::Unary(ir::UnaryOp::FNeg));
        }
        Ok(self.emit(ty, |cursor| cursor.negate(value)))
    }

    pub fn invert(&mut self, x: Operand) -> Result<Typed, Mistake> {
        let Typed { value, ty, .. } = self.read(x, None)?;
        Ok(self.emit(BITS.require(ty)?, |cursor| cursor.not(value)))
    }

    /// The integer `x`, and an amount of any integer type brought to its type, modulo its width.
    fn read_shift(&mut self, x: Operand, amount: Operand) -> Result<(Typed, ir::Value), Mistake> {
        let x = self.read(x, amount.value_type())?;
        let (bits, amount) = (INTEGER.require(x.ty)?.bits(), self.read(amount, None)?);
        INTEGER.require(amount.ty)?;
        let mut cursor = self.cursor();
        let resized = cursor.resize(Sign::Unsigned, amount.value, bits);
        Ok((x, cursor.binary_constant(And, resized, (bits - 1).into())))
    }

    pub fn shift(&mut self, [signed, unsigned]: [BinaryOp; 2], x: Operand, amount: Operand) -> Result<Typed, Mistake> {
        let (x, amount) = self.read_shift(x, amount)?;
        Ok(self.emit(x.ty, |cursor| cursor.binary(x.ty.sign().pick(signed, unsigned), x.value, amount)))
    }

    pub fn rotate(&mut self, funnel: Compound, x: Operand, amount: Operand) -> Result<Typed, Mistake> {
        let (x, amount) = self.read_shift(x, amount)?;
        Ok(self.emit(x.ty, |cursor| cursor.compound(funnel, &[x.value, x.value, amount])))
    }

    /// Whether `x` and `y` relate in one of these ways. Only floats can be unordered.
    pub fn compare(&mut self, outcomes: Outcomes, x: Operand, y: Operand) -> Result<Typed, Mistake> {
        let (x, y, ty) = self.read_pair(x, y)?;
        let [x, y] = [x, y].map(|value| self.widened(value, ty));
        let float = Predicate { domain: Domain::Float, outcomes };
        let sign = if float.orders() { ty.sign() } else { Sign::Unsigned };
        let integer = Predicate { domain: Domain::Int(sign), outcomes: outcomes - Outcomes::UNORDERED };
        Ok(self.emit(Type::Bool, |cursor| cursor.compare(if ty.is_float() { float } else { integer }, x, y)))
    }

    pub fn select(&mut self, condition: Operand, then: Operand, otherwise: Operand) -> Result<Typed, Mistake> {
        let condition = self.read_as(condition, Type::Bool)?;
        let (then, otherwise, ty) = self.read_pair(then, otherwise)?;
        Ok(self.emit(ty, |cursor| cursor.select(condition, then, otherwise)))
    }

    pub fn cast(&mut self, x: Operand, to: Type) -> Result<Typed, Mistake> {
        let Typed { value, ty: from, .. } = self.read(x, None)?;
        let op = match (from, to) {
            _ if from == to => return Ok(self.typed(value, to)),
            _ if from.half().or(to.half()).is_some() => return self.cast_half(value, from, to),
            (Type::Pointer, Type::U64) => Op::Cast(CastOp::PtrToInt),
            (Type::U64, Type::Pointer) => Op::Cast(CastOp::IntToPtr),
            _ if from.ir().is_int() && to.is_integer() => {
                return Ok(self.emit(to, |cursor| cursor.resize(from.sign(), value, to.bits())));
            }
            _ if from.is_integer() && to.is_float() => Op::Cast(CastOp::IntToFloat(from.sign())),
            _ if from.is_float() && to.is_float() => Op::Cast(CastOp::FloatResize),
            _ if from.is_float() && to.is_integer() => Op::Compound(Compound::FloatToIntSat(to.sign())),
            _ => return Err(Mistake::NoConversion(from, to)),
        };
        self.uses_raw_pointers |= to == Type::Pointer;
        Ok(self.emit(to, |cursor| cursor.emit(op, to.ir(), &[value])))
    }

    pub fn reinterpret(&mut self, x: Operand, to: Type) -> Result<Typed, Mistake> {
        let Typed { value, ty: from, .. } = self.read(x, None)?;
        if NUMBER.require(from)?.bits() != NUMBER.require(to)?.bits() {
            return Err(Mistake::NoConversion(from, to));
        }
        Ok(self.emit(to, |cursor| cursor.cast(CastOp::Bitcast, value, to.ir().element)))
    }
}
