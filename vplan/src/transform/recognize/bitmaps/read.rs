//! Turns tests of a bitmap's bits into [`Kind::Bit`] recipes.
//!
//! The test stays as the recipe's first operand, for stages whose lanes are not whole bytes.

use super::Bitmap;
use crate::ir::BinaryOp::{AShr, Add, And, LShr, Shl};
use crate::ir::{CastOp, Emit, Op, Predicate, Type};
use crate::lanes::Recognizing;
use crate::plan::{Editor, Kind, RecipeId, RecipeMap};

pub(super) fn find_tests(loop_plan: &mut Recognizing) {
    let (index, body) = (loop_plan.index, loop_plan.body());
    let tests: Vec<(RecipeId, BitTest)> =
        body.plan[body.region].recipes.iter().filter_map(|&id| Some((id, BitTest::of(&body, id)?))).collect();
    if tests.is_empty() {
        return;
    }
    let (mut evolution, mut found) = (loop_plan.evolution(), RecipeMap::new());
    for (id, test) in tests {
        if let Some(bitmap) = Bitmap::of(&mut loop_plan.body(), &mut evolution, test.word, test.position)
            && let Some(site) = loop_plan.site_of(test.word)
        {
            let odd_bits = bitmap.odd_bits(&mut loop_plan.setup());
            found.insert(id, (bitmap.rely_on(loop_plan, &mut evolution, site), odd_bits, test.is_inverted));
        }
    }
    loop_plan.plan.rewrite(loop_plan.body, |body, id| {
        let Some(&(pointer, odd_bits, is_inverted)) = found.get(id) else { return None.into() };
        let own = body.add(body.plan[id].clone());
        let is_set = if is_inverted { body.not(own) } else { own };
        let position = body.binary(Add, index, odd_bits);
        let bit = body.recipe(Kind::Bit, Type::BOOL, &[is_set, pointer, position]);
        Some(if is_inverted { body.not(bit) } else { bit }).into()
    });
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
}
