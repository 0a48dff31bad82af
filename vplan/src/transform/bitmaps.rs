//! Finds tests of bit `i % w` of word `i / w` in an array, so that a stage can read those bits as its mask.
//!
//! The test stays as the [`Kind::Bit`] recipe's first operand, for stages whose lanes are not whole bytes.

use crate::analysis::affine::Evolution;
use crate::ir::BinaryOp::{AShr, And, LShr, Mul, Shl};
use crate::ir::{CastOp, Emit, Op, Predicate, Type};
use crate::plan::{Editor, Kind, RecipeId, Role};
use crate::vectorize::{Context, LoopPlan, Outcome};

pub(crate) fn find_bitmaps(loop_plan: &mut LoopPlan, _: &Context) -> Outcome {
    let (mut checks, index) = (Vec::new(), loop_plan.index);
    let tests: Vec<(RecipeId, BitTest)> = {
        let body = loop_plan.body();
        body.plan[body.region].recipes.iter().filter_map(|&id| Some((id, BitTest::of(&body, id)?))).collect()
    };
    if tests.is_empty() {
        return Ok(());
    }
    let mut evolution = loop_plan.evolution();
    loop_plan.plan.rewrite(loop_plan.body, |body, id| {
        let found = tests
            .iter()
            .find(|test| test.0 == id)
            .and_then(|(_, test)| Some((test, test.first_bit(body, &mut evolution)?)));
        found
            .map(|(test, (base, first))| {
                let odd_bits = body.binary_constant(And, first, 7);
                checks.push(body.compare_constant(Predicate::EQ, odd_bits, 0));
                checks.push(body.compare_constant(Predicate::SGE, first, 0));
                let bytes = body.binary_constant(LShr, first, 3);
                let (pointer, own) = (body.offset(base, bytes), body.add(body.plan[id].clone()));
                let is_set = if test.is_inverted { body.not(own) } else { own };
                let bit = body.recipe(Kind::Bit, Type::BOOL, &[is_set, pointer, index]);
                if test.is_inverted { body.not(bit) } else { bit }
            })
            .into()
    });
    checks.into_iter().for_each(|holds| loop_plan.pin(Role::Check("bitmap starts at a byte"), holds));
    Ok(())
}

/// Whether bit `position` of the loaded `word` is set, or clear if `is_inverted`.
struct BitTest {
    word: RecipeId,
    position: RecipeId,
    is_inverted: bool,
}

impl BitTest {
    fn of(body: &Editor, id: RecipeId) -> Option<Self> {
        let is_one = |value| body.as_constant(value) == Some(1);
        let shifted_down = |value| body.as_binary(value, LShr).or(body.as_binary(value, AShr));
        let ((word, position), is_inverted) = match body.definition(id)? {
            (Op::Cast(CastOp::Trunc), &[value]) if body.type_of(id).is_boolean() => (shifted_down(value)?, false),
            (&Op::Compare(test @ (Predicate::EQ | Predicate::NE)), &[value, zero])
                if body.as_constant(zero) == Some(0) =>
            {
                let (x, y) = body.as_binary(value, And)?;
                let against = |word, bit| {
                    body.as_binary(bit, Shl).filter(|&(one, _)| is_one(one)).map(|(_, position)| (word, position))
                };
                (if is_one(y) { shifted_down(x) } else { against(x, y).or(against(y, x)) }?, test == Predicate::EQ)
            }
            _ => return None,
        };
        let word = body.as_extend(word).map_or(word, |(_, narrow)| narrow);
        matches!(body.definition(word)?.0, Op::Load(_)).then_some(Self { word, position, is_inverted })
    }

    /// The array, and the number of the bit that the first iteration tests, if each iteration tests the next.
    fn first_bit(&self, body: &mut Editor, evolution: &mut Evolution) -> Option<(RecipeId, RecipeId)> {
        let ty = Some(body.type_of(self.word)).filter(|ty| ty.fills_lanes())?;
        let (Op::PtrAdd, &[base, bytes]) = body.definition(body.plan[self.word].operands[0])? else { return None };
        let scaled = |op, by: u32| {
            body.as_binary(bytes, op).filter(|&(_, y)| body.as_constant(y) == Some(by.into())).map(|(x, _)| x)
        };
        let words =
            if ty.bits() == 8 { bytes } else { scaled(Mul, ty.bits() / 8).or(scaled(Shl, ty.bits().ilog2() - 3))? };
        let (counter, shift) = body.as_binary(words, LShr).or(body.as_binary(words, AShr))?;
        let (same, low) = body.as_binary(uncast(body, self.position), And)?;
        let splits = body.as_constant(shift) == Some(ty.bits().ilog2().into())
            && body.as_constant(low) == Some((ty.bits() - 1).into());
        if !splits || !body.plan.is_invariant(base) || uncast(body, same) != uncast(body, counter) {
            return None;
        }
        let (first, step) = evolution.start_and_step(body, counter)?;
        (body.as_constant(step) == Some(1)).then_some((base, first))
    }
}

/// `value` without casts that keep at least its low byte.
fn uncast(body: &Editor, mut value: RecipeId) -> RecipeId {
    while let Some((Op::Cast(CastOp::Trunc | CastOp::Extend(_)), &[source])) = body.definition(value) {
        if body.type_of(value).bits().min(body.type_of(source).bits()) < 8 {
            break;
        }
        value = source;
    }
    value
}
