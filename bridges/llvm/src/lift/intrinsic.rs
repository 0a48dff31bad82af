//! The intrinsics that the closed IR has operations for.

use vplan_core::ir::{
    BinaryOp, CastOp, Compound, Cursor, Emit, Flags, Op, Predicate, Scalar, Sign, Type, UnaryOp, Value, low_bits,
};

use super::{Fields, Lifted, Lifter};
use crate::Obstacle;
use crate::syntax::{Instruction, Operand};

/// The name of the intrinsic that `instruction` calls, without `llvm.` and the suffixes that name types.
pub fn base_name<'a>(instruction: &Instruction<'a>) -> Option<&'a str> {
    let mut name = instruction.callee()?.strip_prefix("llvm.")?;
    let is_type =
        |part: &str| part.starts_with(['i', 'f', 'p']) && part[1..].starts_with(|char: char| char.is_ascii_digit());
    while let Some((rest, _)) = name.rsplit_once('.').filter(|(_, last)| is_type(last)) {
        name = rest;
    }
    Some(name)
}

pub fn is_integer_extreme(instruction: &Instruction) -> bool {
    matches!(base_name(instruction), Some("smin" | "smax" | "umin" | "umax"))
}

/// Whether `instruction` only informs the optimizer or the debugger.
pub fn is_annotation(instruction: &Instruction) -> bool {
    base_name(instruction).is_some_and(|name| {
        matches!(name, "assume" | "donothing" | "sideeffect" | "pseudoprobe" | "experimental.noalias.scope.decl")
            || name.starts_with("lifetime.")
            || name.starts_with("dbg.")
    })
}

/// The operation, and how many of the arguments it takes.
pub fn operation(name: &str) -> Option<(Op, usize)> {
    use Sign::{Signed, Unsigned};
    let unary = |op| (Op::Unary(op), 1);
    let binary = |op| (Op::Binary(op), 2);
    let compound = |op: Compound| (Op::Compound(op), op.arity());
    Some(match name {
        "fabs" => unary(UnaryOp::FAbs),
        "sqrt" => unary(UnaryOp::Sqrt),
        "floor" => unary(UnaryOp::Floor),
        "ceil" => unary(UnaryOp::Ceil),
        "trunc" => unary(UnaryOp::RoundToZero),
        "rint" | "nearbyint" | "roundeven" => unary(UnaryOp::RoundToEven),
        "ctpop" => unary(UnaryOp::CountOnes),
        "ctlz" => unary(UnaryOp::LeadingZeros),
        "cttz" => unary(UnaryOp::TrailingZeros),
        "smin" => binary(BinaryOp::SMin),
        "smax" => binary(BinaryOp::SMax),
        "umin" => binary(BinaryOp::UMin),
        "umax" => binary(BinaryOp::UMax),
        "fma" => (Op::Fma, 3),
        "fmuladd" => compound(Compound::MulAdd),
        "abs" => compound(Compound::Abs),
        "sadd.sat" => compound(Compound::AddSat(Signed)),
        "uadd.sat" => compound(Compound::AddSat(Unsigned)),
        "ssub.sat" => compound(Compound::SubSat(Signed)),
        "usub.sat" => compound(Compound::SubSat(Unsigned)),
        "fshl" => compound(Compound::FunnelLeft),
        "fshr" => compound(Compound::FunnelRight),
        "bswap" => compound(Compound::ByteSwap),
        "bitreverse" => compound(Compound::BitReverse),
        "copysign" => compound(Compound::CopySign),
        "minnum" => compound(Compound::MinNum),
        "maxnum" => compound(Compound::MaxNum),
        "minimum" => compound(Compound::Minimum),
        "maximum" => compound(Compound::Maximum),
        "round" => compound(Compound::RoundAway),
        "fptosi.sat" => compound(Compound::FloatToIntSat(Signed)),
        "fptoui.sat" => compound(Compound::FloatToIntSat(Unsigned)),
        _ => return None,
    })
}

/// The operation that an intrinsic such as `sadd.with.overflow` checks.
pub fn checked_operation(name: &str) -> Option<BinaryOp> {
    match name.strip_suffix(".with.overflow")?.get(1..)? {
        "add" => Some(BinaryOp::Add),
        "sub" => Some(BinaryOp::Sub),
        "mul" => Some(BinaryOp::Mul),
        _ => None,
    }
}

impl<'m> Lifter<'m> {
    /// The results of `instruction`, if it calls an intrinsic that needs no call.
    pub(super) fn intrinsic(&mut self, instruction: &'m Instruction<'m>) -> Lifted<Option<Fields>> {
        let (Some(name), Some(result)) = (base_name(instruction), instruction.ty) else { return Ok(None) };
        let (arguments, results) = (&instruction.operands[1..], self.field_types(result)?);
        let sign = if name.starts_with('s') { Sign::Signed } else { Sign::Unsigned };
        let value = match (name, operation(name), &results[..]) {
            // Vector code would use the object where it is not alive, and so may share its place with another.
            ("lifetime.start", ..) if self.header.is_some() => {
                return Err(Obstacle::Feature("a local array or struct"));
            }
            (_, _, []) if is_annotation(instruction) => return Ok(Some(Fields::new())),
            (_, Some((op, count)), &[ty]) => {
                let values =
                    arguments.iter().take(count).map(|argument| self.value(argument)).collect::<Lifted<Fields>>()?;
                self.emit(op, ty, &values, instruction.flags)?
            }
            (_, _, &[ty, Type::BOOL]) if let Some(op) = checked_operation(name) => {
                let values: [_; 2] = self.values(arguments)?;
                let wrapped = self.emit(Op::Binary(op), ty, &values, Flags::empty())?;
                let overflows =
                    self.emit(Op::Compound(Compound::Overflows(op, sign)), Type::BOOL, &values, Flags::empty())?;
                return Ok(Some([wrapped, overflows].into()));
            }
            ("lrint" | "llrint" | "lround" | "llround", _, &[ty]) if ty.is_int() => {
                return self
                    .round_to_integer(name, arguments, ty)
                    .map(|value| value.map(|value| [value].into_iter().collect()));
            }
            ("expect" | "expect.with.probability", _, [_]) => self.values::<1>(arguments)?[0],
            ("scmp" | "ucmp", _, &[ty]) if ty.is_int() => {
                self.values(arguments).and_then(|pair| self.three_way(sign, pair, ty))?
            }
            ("is.fpclass", _, [Type::BOOL]) => {
                let ([x], classes) = (self.values(arguments)?, arguments.get(1).and_then(|classes| classes.integer()));
                let classes =
                    classes.filter(|_| self.function[x].ty.is_float()).ok_or(Obstacle::Intrinsic(name.into()))?;
                is_in_classes(&mut self.cursor(), x, classes)
            }
            _ => return Ok(None),
        };
        let fits = self.function[value].ty == results[0];
        Ok(fits.then(|| [value].into_iter().collect()))
    }

    /// C's `lrint` and `lround`, of which a result that does not fit is unspecified.
    pub(super) fn round_to_integer(
        &mut self,
        name: &str,
        arguments: &'m [Operand<'m>],
        ty: Type,
    ) -> Lifted<Option<Value>> {
        let [x] = self.values(arguments)?;
        let (from, mut cursor) = (self.function[x].ty, self.cursor());
        let op =
            if name.contains("rint") { Op::Unary(UnaryOp::RoundToEven) } else { Op::Compound(Compound::RoundAway) };
        Ok((from.is_float() && ty.is_int()).then(|| {
            let whole = cursor.emit(op, from, &[x]);
            let integer = cursor.cast(CastOp::FloatToInt(Sign::Signed), whole, ty.element);
            cursor.unary(UnaryOp::Freeze, integer)
        }))
    }

    fn three_way(&mut self, sign: Sign, values: [Value; 2], ty: Type) -> Lifted<Value> {
        let greater = sign.pick(Predicate::SGT, Predicate::UGT);
        let above = self.emit(Op::Compare(greater), Type::BOOL, &values, Flags::empty())?;
        let mut cursor = self.cursor();
        let below = cursor.compare(greater.swapped(), values[0], values[1]);
        let [above, below] = [above, below].map(|holds| cursor.resize(Sign::Unsigned, holds, ty.bits()));
        Ok(cursor.binary(BinaryOp::Sub, above, below))
    }
}

/// `llvm.is.fpclass`. Each class is a range of bit patterns, with or without the sign.
fn is_in_classes(cursor: &mut Cursor, x: Value, classes: u64) -> Value {
    let width = cursor.type_of(x).bits();
    let (normal, sign) = (1u64 << if width == 32 { 23 } else { 52 }, 1 << (width - 1));
    let (infinity, bits) = (sign - normal, cursor.cast(CastOp::Bitcast, x, Scalar::Int(width as u8)));
    let quiet = infinity + normal / 2;
    // The first pattern of each range and the one past it, and the class of the range when positive and negative.
    let ranges = [
        (0, 1, [6, 5]),
        (1, normal, [7, 4]),
        (normal, infinity, [8, 3]),
        (infinity, infinity + 1, [9, 2]),
        (infinity + 1, quiet, [0, 0]),
        (quiet, sign, [1, 1]),
    ];
    let mut found = cursor.constant(Type::BOOL, 0);
    for (first, past, class) in ranges {
        let (tested, first_tested) = match class.map(|class| classes >> class & 1 == 1) {
            [false, false] => continue,
            [true, true] => (cursor.binary_constant(BinaryOp::And, bits, low_bits(width - 1)), first),
            [true, false] => (bits, first),
            [false, true] => (bits, sign + first),
        };
        let distance = cursor.binary_constant(BinaryOp::Sub, tested, first_tested);
        let inside = cursor.compare_constant(Predicate::ULT, distance, past - first);
        found = cursor.binary(BinaryOp::Or, inside, found);
    }
    found
}
