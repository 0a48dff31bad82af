//! The poison that broken [`Flags`] give.

use super::Lane;
use super::interpreter::Interpreter;
use crate::ir::eval::float_value;
use crate::ir::*;

/// Turns each lane of `result` for which `instruction` breaks a promise into poison.
pub(super) fn enforce(interpreter: &Interpreter, instruction: &Instruction, result: &mut [Lane]) {
    let by_lane = |&value: &Value| interpreter.type_of(value).lanes == instruction.ty.lanes;
    let Some(&first) = instruction.operands.first().filter(|value| by_lane(value)) else { return };
    let last = instruction.operands[instruction.operands.len() - 1];
    let about_floats = instruction.flags.intersects(Flags::NO_NANS | Flags::NO_INFINITIES);
    for (lane, slot) in result.iter_mut().enumerate() {
        let Some(bits) = *slot else { continue };
        let kept = if about_floats {
            // The arm that a select leaves is not its operand in this sense.
            let operands = instruction.operands.iter().filter(|value| instruction.op != Op::Select && by_lane(value));
            let mut floats = operands.map(|&value| (interpreter.type_of(value), interpreter.lane(value, lane)));
            let allowed = |(ty, lane): (Type, Lane)| lane.is_none_or(|bits| is_allowed(instruction.flags, ty, bits));
            floats.all(allowed) && allowed((instruction.ty, *slot))
        } else if by_lane(&last) {
            let operands = interpreter.lane(first, lane).zip(interpreter.lane(last, lane));
            operands.is_none_or(|(x, y)| keeps(interpreter, instruction, x, y, bits))
        } else {
            true
        };
        *slot = kept.then_some(bits);
    }
}

fn is_allowed(flags: Flags, ty: Type, bits: u64) -> bool {
    let value = float_value(bits, ty.element);
    let broken =
        flags.contains(Flags::NO_NANS) && value.is_nan() || flags.contains(Flags::NO_INFINITIES) && value.is_infinite();
    !(ty.is_float() && broken)
}

/// Whether an integer or pointer operation keeps its promises in a lane where `x` and `y` give `result`.
fn keeps(interpreter: &Interpreter, instruction: &Instruction, x: u64, y: u64, result: u64) -> bool {
    let [from, to] =
        [interpreter.type_of(instruction.operands[0]), instruction.ty].map(|ty| interpreter.element(ty).bits(64));
    let promises = |flag| instruction.flags.contains(flag);
    let exact = |sign: Sign, compute: fn(i128, i128) -> Option<i128>| {
        compute(sign.read(x, from), sign.read(y, from)) == Some(sign.read(result, to))
    };
    let no_wrap = |compute| {
        [Sign::Signed, Sign::Unsigned].into_iter().all(|sign| !promises(Flags::no_wrap(sign)) || exact(sign, compute))
    };
    match instruction.op {
        Op::Binary(BinaryOp::Add) => no_wrap(i128::checked_add),
        Op::Binary(BinaryOp::Sub) => no_wrap(i128::checked_sub),
        Op::Binary(BinaryOp::Mul) => no_wrap(i128::checked_mul),
        Op::Binary(BinaryOp::Shl) => no_wrap(|x, y| x.checked_mul(1 << y.unsigned_abs())),
        Op::Cast(CastOp::Trunc) => no_wrap(|x, _| Some(x)),
        Op::Compound(Compound::Abs) => !promises(Flags::NO_SIGNED_WRAP) || sign_extend(result, to) >= 0,
        Op::Binary(BinaryOp::LShr | BinaryOp::AShr) => !promises(Flags::EXACT) || x & low_bits(y as u32) == 0,
        Op::Binary(BinaryOp::UDiv) => !promises(Flags::EXACT) || x.is_multiple_of(y),
        Op::Binary(BinaryOp::SDiv) => !promises(Flags::EXACT) || sign_extend(x, to) % sign_extend(y, to) == 0,
        Op::Binary(BinaryOp::Or) => !promises(Flags::DISJOINT) || x & y == 0,
        Op::Cast(CastOp::Extend(_) | CastOp::IntToFloat(_)) => {
            !promises(Flags::NON_NEGATIVE) || sign_extend(x, from) >= 0
        }
        Op::PtrAdd => {
            let in_bounds = !promises(Flags::IN_BOUNDS) || y == 0 || interpreter.memory.share_object(x, result);
            in_bounds && (!promises(Flags::NO_UNSIGNED_WRAP) || exact(Sign::Unsigned, i128::checked_add))
        }
        _ => true,
    }
}
