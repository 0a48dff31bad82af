//! Divides by an invariant through a multiplication by its reciprocal, which is worked out before the loop.
//!
//! The method is Granlund and Montgomery's, for any unsigned divisor; a signed division works on the magnitudes. What
//! results cannot trap, so it needs no mask, and a quotient and its remainder share their work.

use crate::ir::BinaryOp::{self, *};
use crate::ir::{Compound, Emit, Op, Predicate, Sign, UnaryOp};
use crate::lanes::{Context, Outcome, Recognizing};
use crate::plan::{Editor, Kind, RecipeId};

pub(crate) fn divide_by_invariants(loop_plan: &mut Recognizing, _: &Context) -> Outcome {
    if loop_plan.find(|kind| matches!(kind, Kind::Op(Op::Binary(op)) if op.divides())).is_empty() {
        return Ok(());
    }
    let (mut changed, mut evolution) = (false, loop_plan.evolution());
    loop_plan.plan.rewrite(loop_plan.body, |editor, id| {
        let recipe = &editor.plan[id];
        let (Some(&Op::Binary(op)), &[x, divisor]) = (recipe.op(), &recipe.operands[..]) else { return None.into() };
        let is_fixed =
            editor.plan.is_invariant(divisor) && editor.as_constant(divisor).is_none() && !editor.plan.is_invariant(x);
        // The reciprocal takes divisions of 64 bits.
        let applies =
            op.divides() && is_fixed && [16, 32, 64].contains(&recipe.ty.bits()) && editor.index_type().bits() == 64;
        // The remainder of a counter is consecutive until it wraps, which is worth far more to an address.
        let applies = applies && evolution.of(editor, id).is_none();
        changed |= applies;
        applies.then(|| divide(editor, op, x, divisor)).into()
    });
    if changed {
        loop_plan.simplify();
    }
    Ok(())
}

fn divide(editor: &mut Editor, op: BinaryOp, x: RecipeId, divisor: RecipeId) -> RecipeId {
    let divisor = editor.unary(UnaryOp::Freeze, divisor);
    let quotient = match op.division_sign() {
        Sign::Unsigned => unsigned_quotient(editor, x, divisor),
        Sign::Signed => {
            let top = u64::from(editor.type_of(x).bits() - 1);
            let signs = [x, divisor].map(|value| editor.binary_constant(AShr, value, top));
            let magnitudes = [(x, signs[0]), (divisor, signs[1])].map(|(value, sign)| with_sign(editor, value, sign));
            let (quotient, sign) =
                (unsigned_quotient(editor, magnitudes[0], magnitudes[1]), editor.binary(Xor, signs[0], signs[1]));
            with_sign(editor, quotient, sign)
        }
    };
    if matches!(op, SDiv | UDiv) {
        return quotient;
    }
    let multiple = editor.binary(Mul, quotient, divisor);
    editor.binary(Sub, x, multiple)
}

/// `value`, negated if `sign` is all ones.
fn with_sign(editor: &mut Editor, value: RecipeId, sign: RecipeId) -> RecipeId {
    let flipped = editor.binary(Xor, value, sign);
    editor.binary(Sub, flipped, sign)
}

fn unsigned_quotient(editor: &mut Editor, x: RecipeId, divisor: RecipeId) -> RecipeId {
    let [factor, first_shift, second_shift] =
        reciprocal(&mut Editor { never_traps: true, ..editor.at(editor.region) }, divisor);
    let high = editor.compound(Compound::MulHigh(Sign::Unsigned), &[x, factor]);
    let gap = editor.binary(Sub, x, high);
    let half = editor.binary(LShr, gap, first_shift);
    let sum = editor.binary(Add, half, high);
    editor.binary(LShr, sum, second_shift)
}

/// The factor, without its top bit, and two shifts. A divisor of zero, by which the source never divides, counts as one.
fn reciprocal(setup: &mut Editor, divisor: RecipeId) -> [RecipeId; 3] {
    let (bits, wide) = (setup.type_of(divisor).bits(), setup.resize(Sign::Unsigned, divisor, 64));
    let (divisor, at_least_two) = (setup.binary_constant(UMax, wide, 1), setup.binary_constant(UMax, wide, 2));
    let below = setup.binary_constant(Sub, at_least_two, 1);
    let (zeros, [one, last]) = (setup.unary(UnaryOp::LeadingZeros, below), [1, 63].map(|value| setup.index(value)));
    let second_shift = setup.binary(Sub, last, zeros);
    let is_more = setup.compare(Predicate::UGT, divisor, one);
    let first_shift = setup.resize(Sign::Unsigned, is_more, 64);
    let half_power = setup.binary(Shl, one, second_shift);
    let power = setup.binary(Shl, half_power, first_shift);
    let excess = setup.binary(Sub, power, divisor);
    let fraction = if bits == 64 {
        long_fraction(setup, excess, divisor)
    } else {
        let raised = setup.binary_constant(Shl, excess, bits.into());
        setup.binary(UDiv, raised, divisor)
    };
    [setup.binary(Add, fraction, one), first_shift, second_shift].map(|value| setup.resize(Sign::Unsigned, value, bits))
}

/// `(high << 64) / divisor`, of a `high` that is less than the divisor, by long division in two digits.
fn long_fraction(setup: &mut Editor, high: RecipeId, divisor: RecipeId) -> RecipeId {
    let zeros = setup.unary(UnaryOp::LeadingZeros, divisor);
    let [mut rest, divisor] = [high, divisor].map(|value| setup.binary(Shl, value, zeros));
    let (upper, lower) =
        (setup.binary_constant(LShr, divisor, 32), setup.binary_constant(And, divisor, u32::MAX.into()));
    let [first, second] = [(); 2].map(|()| {
        // The estimate from the upper half is at most two too great.
        let estimate = setup.binary(UDiv, rest, upper);
        let (taken, needed) = (setup.binary(Mul, estimate, upper), setup.binary(Mul, estimate, lower));
        let left = setup.binary(Sub, rest, taken);
        let left = setup.binary_constant(Shl, left, 32);
        let (is_over, lack) = (setup.compare(Predicate::UGT, needed, left), setup.binary(Sub, needed, left));
        let is_far = setup.compare(Predicate::UGT, lack, divisor);
        let is_far = setup.binary(And, is_over, is_far);
        let steps = [is_over, is_far].map(|step| setup.resize(Sign::Unsigned, step, 64));
        let digit = steps.into_iter().fold(estimate, |digit, step| setup.binary(Sub, digit, step));
        let (raised, taken) = (setup.binary_constant(Shl, rest, 32), setup.binary(Mul, digit, divisor));
        rest = setup.binary(Sub, raised, taken);
        digit
    });
    let first = setup.binary_constant(Shl, first, 32);
    setup.binary(Or, first, second)
}
