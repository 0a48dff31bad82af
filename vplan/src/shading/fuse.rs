//! Joins multiplies with the adds that use them.
//!
//! A float product becomes a `MulAdd` where both operations permit contraction. A 24-bit product is bundled with
//! its add as the expression `imad24`. A product is fused only if all of its uses take it in, so that it goes away.

use std::sync::Arc;

use smallvec::SmallVec;

use super::simplified;
use crate::ir::{BinaryOp, Compound, Emit, Flags, Op, ShadingOp, Sign, Type, UnaryOp};
use crate::plan::{Editor, Expression, Kind, Plan, RecipeId, RecipeMap};

/// The one operation that `id` does: its own, or that of its bundle.
pub fn operation_of(plan: &Plan, id: RecipeId) -> Option<&Op> {
    match &plan[id].kind {
        Kind::Expression(expression) => expression.whole.as_ref(),
        _ => plan[id].op(),
    }
}

/// Fuses the products for which `pays` accepts the three operands of each multiply-add.
pub fn fuse_multiply_adds(plan: &mut Plan, pays: impl Fn(&Plan, [RecipeId; 3]) -> bool) {
    let order = plan.walk(plan.root);
    let mut users: RecipeMap<SmallVec<[RecipeId; 2]>> = plan.recipes.keys().map(|id| (id, SmallVec::new())).collect();
    order.iter().for_each(|&id| plan[id].inputs().for_each(|input| users[input].push(id)));
    let mut fusions = RecipeMap::new();
    for &product in &order {
        let Some(sums) = sums_of(plan, &users, product) else { continue };
        let [x, y] = plan[product].operands[..] else { continue };
        let addend = |sum: RecipeId, fusion: &Fusion| plan[sum].operands[1 - fusion.place];
        if sums.iter().all(|(sum, fusion)| !fusions.contains_key(*sum) && pays(plan, [x, y, addend(*sum, fusion)])) {
            fusions.extend(sums);
        }
    }
    plan.rewrite(plan.root, |editor, id| fusions.get(id).map(|fusion| fused(editor, id, fusion)).into());
    plan.remove_dead();
}

/// How a sum takes a product in.
struct Fusion {
    product: RecipeId,
    /// Which operand of the sum it is.
    place: usize,
    is_negated: bool,
}

/// The users of `product`, seen through negations, if it is a product and they all are sums that can take it in.
fn sums_of(
    plan: &Plan,
    users: &RecipeMap<SmallVec<[RecipeId; 2]>>,
    product: RecipeId,
) -> Option<SmallVec<[(RecipeId, Fusion); 2]>> {
    let (add, needs) = match plan[product].op()? {
        Op::Binary(BinaryOp::FMul) => (BinaryOp::FAdd, Flags::CONTRACT),
        Op::Shading(ShadingOp::Imul24(_)) => (BinaryOp::Add, Flags::empty()),
        _ => return None,
    };
    let is_negation = |id: RecipeId| plan[id].op() == Some(&Op::Unary(UnaryOp::FNeg));
    let terms = users[product].iter().copied().filter(|&user| is_negation(user)).chain([product]);
    let mut sums: SmallVec<[(RecipeId, Fusion); 2]> = SmallVec::new();
    for term in terms {
        for &sum in users[term].iter().filter(|&&user| term != product || !is_negation(user)) {
            let is_sum =
                plan[sum].op() == Some(&Op::Binary(add)) && (plan[sum].flags & plan[product].flags).contains(needs);
            let place = plan[sum].operands.iter().position(|&operand| operand == term).filter(|_| is_sum)?;
            sums.push((sum, Fusion { product, place, is_negated: term != product }));
        }
    }
    Some(sums)
}

fn fused(editor: &mut Editor, sum: RecipeId, fusion: &Fusion) -> RecipeId {
    let (product, ty) = (&editor.plan[fusion.product], editor.plan[sum].ty);
    let (x, y, z) = (product.operands[0], product.operands[1], editor.plan[sum].operands[1 - fusion.place]);
    let flags = product.flags & editor.plan[sum].flags;
    if let Some(&Op::Shading(ShadingOp::Imul24(sign))) = product.op() {
        return editor.recipe(Kind::Expression(Arc::new(imad24(sign, ty))), ty, &[x, y, z]);
    }
    let y = if fusion.is_negated { simplified(editor, Op::Unary(UnaryOp::FNeg), &[y], flags) } else { y };
    simplified(editor, Op::Compound(Compound::MulAdd), &[x, y, z], flags)
}

fn imad24(sign: Sign, ty: Type) -> Expression {
    let mut bundle = Expression::new(sign.pick("imad24", "umad24"), [ty; 3]);
    let product = bundle.emit(Op::Shading(ShadingOp::Imul24(sign)), ty, &[0, 1]);
    bundle.binary(BinaryOp::Add, product, 2);
    Expression { whole: Some(Op::Shading(ShadingOp::Imad24(sign))), ..bundle }
}
