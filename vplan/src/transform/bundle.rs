//! Bundles recipes into expression recipes, which are priced and unrolled as one.
//!
//! A sum of widened values becomes a partial reduction where the target has a form for it: its accumulator has
//! fewer lanes than the vectors that feed it. A member that has other users stays for them. Subtracting and
//! predicated sums need no rows of their own, since a sum subtracts after the loop and zeroes inactive inputs.

use smallvec::{SmallVec, smallvec};

use crate::analysis::range::Ranges;
use crate::ir::{BinaryOp, CastOp, Compound, Emit, Flags, Op, Sign};
use crate::plan::{Carry, Editor, Expression, Kind, Recipe, RecipeId, RecipeMap, Rewrite};
use crate::vectorize::{Context, LoopPlan, Outcome};

/// An integer accumulator with one link.
pub(super) struct Sum {
    pub phi: RecipeId,
    pub link: RecipeId,
    pub value: RecipeId,
}

pub(super) fn sums(loop_plan: &LoopPlan) -> Vec<Sum> {
    let plan = &loop_plan.plan;
    let sum = |phi: RecipeId| {
        let link = plan[phi].operands[1];
        let is_sum = plan[link].kind == Kind::Accumulate(BinaryOp::Add) && plan[link].operands[0] == phi;
        (is_sum && plan[phi].ty.fills_lanes()).then(|| Sum { phi, link, value: plan[link].operands[1] })
    };
    loop_plan.find(|kind| *kind == Kind::Phi(Carry::Accumulator)).into_iter().filter_map(sum).collect()
}

/// A compound that adds `value` up, and its operands after the sums, which are still to be cut to `bits`.
struct Match {
    whole: Compound,
    operands: SmallVec<[RecipeId; 2]>,
    bits: u32,
}

type Row = (&'static str, fn(&Editor, &mut Ranges, RecipeId) -> Option<Match>);

/// The kinds of bundled sum, best first.
const ROWS: [Row; 3] = [
    ("absolute-difference-reduction", absolute_differences),
    ("multiply-accumulate", products),
    ("extended-reduction", extended),
];

pub(crate) fn bundle_sums(loop_plan: &mut LoopPlan, context: &Context) -> Outcome {
    let values: RecipeMap<RecipeId> = sums(loop_plan).into_iter().map(|sum| (sum.link, sum.value)).collect();
    if values.is_empty() {
        return Ok(());
    }
    let mut ranges = Ranges::default();
    loop_plan.plan.rewrite(loop_plan.body, |body, link| {
        let (Some(&value), Recipe { ty, mask, .. }) = (values.get(link), body.plan[link].clone()) else {
            return Rewrite::Keep;
        };
        let is_cheaper = |found: &Match| {
            let sums = ty.with_lanes(context.machine.lanes(ty.bits()));
            found.bits >= 8
                && ty.bits() % (2 * found.bits) == 0
                && context.machine.supports(&Op::Compound(found.whole), sums, false)
        };
        let matched =
            ROWS.iter().find_map(|(name, row)| Some((*name, row(body, &mut ranges, value).filter(is_cheaper)?)));
        let Some((name, Match { whole, operands, bits })) = matched else { return Rewrite::Keep };
        let mut inputs: SmallVec<[RecipeId; 3]> = smallvec![body.plan[link].operands[0]];
        inputs.extend(operands.into_iter().map(|operand| body.resize(Sign::Unsigned, operand, bits)));
        let types: SmallVec<[_; 3]> = inputs.iter().map(|&input| body.type_of(input)).collect();
        let expression = Expression::expanding(name, &Op::Compound(whole), &types);
        Rewrite::Replace(body.add(Recipe::new(Kind::Expression(expression.into()), ty, &inputs).masked(mask)))
    });
    loop_plan.remove_dead();
    Ok(())
}

fn extended(body: &Editor, _: &mut Ranges, value: RecipeId) -> Option<Match> {
    let (sign, source) = body.as_extend(value)?;
    Some(Match { whole: Compound::WideSum(sign), operands: smallvec![source], bits: body.type_of(source).bits() })
}

fn absolute_differences(body: &Editor, _: &mut Ranges, value: RecipeId) -> Option<Match> {
    let (Sign::Unsigned, source) = body.as_extend(value)? else { return None };
    let (&Op::Compound(Compound::AbsDiff(sign)), operands) = body.definition(source)? else { return None };
    Some(Match { whole: Compound::SumAbsDiff(sign), operands: operands.into(), bits: body.type_of(source).bits() })
}

fn products(body: &Editor, ranges: &mut Ranges, value: RecipeId) -> Option<Match> {
    let (outer, product) = body.as_extend(value).map_or((None, value), |(sign, narrow)| (Some(sign), narrow));
    let (x, y) = body.as_binary(product, BinaryOp::Mul)?;
    let width = |factor| match body.as_extend(factor) {
        _ if body.plan.is_invariant(factor) => 8,
        Some((_, narrow)) => body.type_of(narrow).bits(),
        None => body.type_of(factor).bits(),
    };
    let (product_bits, [x_range, y_range]) =
        (body.type_of(product).bits(), [x, y].map(|factor| ranges.of(body.plan, factor)));
    let signs = [Sign::Signed, Sign::Unsigned];
    let widths = [8, 16, 32].into_iter().filter(|&bits| (width(x).max(width(y))..=product_bits).contains(&bits));
    let (bits, (x_sign, y_sign)) =
        itertools::iproduct!(widths, itertools::iproduct!(signs, signs)).find(|&(bits, (x_sign, y_sign))| {
            // A product that was made narrow and then extended is the wide one only if it never wrapped.
            let ((a, b), (c, d)) = (x_range.bounds(x_sign), y_range.bounds(y_sign));
            let fits = |sign: Sign| {
                [a * c, a * d, b * c, b * d]
                    .iter()
                    .all(|corner| (sign.least(product_bits)..=sign.greatest(product_bits)).contains(corner))
            };
            x_range.fits(x_sign, bits) && y_range.fits(y_sign, bits) && outer.is_none_or(fits)
        })?;
    Some(Match { whole: Compound::Dot(x_sign, y_sign), operands: smallvec![x, y], bits })
}

/// Bundles each wide load with its only user if that extends it, and each wide store with a truncation that only it uses.
pub(crate) fn bundle_accesses(loop_plan: &mut LoopPlan) {
    let plan = &loop_plan.plan;
    let cast_of = |&user: &RecipeId| match (plan[user].op()?, plan[*plan[user].operands.last()?].op()?) {
        (Op::Cast(CastOp::Extend(_)), Op::Load(_)) if plan[user].ty.is_vector() => Some((plan[user].operands[0], user)),
        (Op::Store(_), Op::Cast(CastOp::Trunc)) => {
            Some((user, plan[user].operands[1])).filter(|pair| plan[pair.1].ty.is_vector())
        }
        _ => None,
    };
    let mut casts: RecipeMap<RecipeId> = plan[loop_plan.body].recipes.iter().filter_map(cast_of).collect();
    if casts.is_empty() {
        return;
    }
    let uses = plan.use_counts();
    casts.retain(|access, _| plan[access].mask.is_none_or(|mask| plan[mask].ty.is_vector()));
    casts.retain(|access, &mut cast| uses[if uses[access] == 0 { cast } else { access }] == 1);
    let mut extended = RecipeMap::new();
    loop_plan.plan.rewrite(loop_plan.body, |body, id| {
        let Some(&cast) = casts.get(id) else { return extended.get(id).copied().into() };
        let bundle = with_cast(body, id, cast);
        extended.insert(cast, bundle);
        Rewrite::Remove
    });
    loop_plan.remove_dead();
}

fn with_cast(body: &mut Editor, access: RecipeId, cast: RecipeId) -> RecipeId {
    let (mut bundle, cast) = (body.plan[access].clone(), body.plan[cast].clone());
    let [Kind::Op(access_op), Kind::Op(cast_op)] = [bundle.kind.clone(), cast.kind] else {
        unreachable!("both were matched")
    };
    let stores = bundle.operands.len() == 2;
    if stores {
        bundle.operands[1] = cast.operands[0];
    }
    let types = bundle.operands.iter().map(|&operand| body.type_of(operand));
    let mut expression = Expression::new(if stores { "truncating-store" } else { "extending-load" }, types);
    let mut member = |op, ty, operands: &[usize]| expression.append(op, ty, operands, Flags::empty());
    if stores {
        let narrow = member(cast_op, cast.ty, &[1]);
        member(access_op, bundle.ty, &[0, narrow]);
    } else {
        let narrow = member(access_op, bundle.ty, &[0]);
        member(cast_op, cast.ty, &[narrow]);
        bundle.ty = cast.ty;
    }
    body.add(Recipe { kind: Kind::Expression(expression.into()), ..bundle })
}
