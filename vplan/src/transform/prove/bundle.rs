//! Bundles recipes into expression recipes, which are priced and unrolled as one.
//!
//! A sum of widened values becomes a partial reduction where the target has a form for it: its accumulator has
//! fewer lanes than the vectors that feed it. A member that has other users stays for them. Subtracting and
//! predicated sums need no rows of their own, since a sum subtracts after the loop and zeroes inactive inputs.

use smallvec::{SmallVec, smallvec};

use crate::ir::{BinaryOp, Compound, Emit, Flags, Half, HalfOp, Op, Sign};
use crate::lanes::{Context, LoopPlan, Ordered, Outcome};
use crate::plan::Ranges;
use crate::plan::{Carry, Editor, Expression, Kind, Recipe, RecipeId, RecipeMap, Rewrite};

/// An accumulator with one link.
pub(crate) struct Sum {
    pub phi: RecipeId,
    pub link: RecipeId,
    pub value: RecipeId,
}

pub(crate) fn sums<P>(loop_plan: &LoopPlan<P>) -> Vec<Sum> {
    sums_by(loop_plan, BinaryOp::Add)
}

fn sums_by<P>(loop_plan: &LoopPlan<P>, add: BinaryOp) -> Vec<Sum> {
    let plan = &loop_plan.plan;
    let sum = |phi: RecipeId| {
        let link = plan[phi].operands[1];
        let is_sum = plan[link].kind == Kind::Accumulate(add) && plan[link].operands[0] == phi;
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
const ROWS: [Row; 4] = [
    ("bf16-dot", bf16_products),
    ("absolute-difference-reduction", absolute_differences),
    ("multiply-accumulate", products),
    ("extended-reduction", extended),
];

pub(crate) fn bundle_sums(loop_plan: &mut Ordered, context: &Context) -> Outcome {
    let sums = sums(loop_plan).into_iter().chain(sums_by(loop_plan, BinaryOp::FAdd));
    let values: RecipeMap<RecipeId> = sums.map(|sum| (sum.link, sum.value)).collect();
    if values.is_empty() {
        return Ok(());
    }
    let mut ranges = Ranges::default();
    loop_plan.plan.rewrite(loop_plan.body, |body, link| {
        let (Some(&value), Recipe { ty, mask, flags, .. }) = (values.get(link), body.plan[link].clone()) else {
            return Rewrite::Keep;
        };
        if ty.is_float() && !flags.contains(Flags::PERMISSIONS) {
            return Rewrite::Keep;
        }
        let is_cheaper = |found: &Match| {
            let sums = ty.with_lanes(context.abilities.lanes(ty.bits()));
            found.bits >= 8
                && ty.bits() % (2 * found.bits) == 0
                && context.abilities.supports(&Op::Compound(found.whole), sums, false)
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

fn bf16_products(body: &Editor, _: &mut Ranges, value: RecipeId) -> Option<Match> {
    let narrow = |factor| match body.definition(factor)? {
        (Op::Compound(Compound::Half(HalfOp::Widen(Half::BF16))), &[narrow]) => Some(narrow),
        _ => None,
    };
    let (x, y) =
        body.as_binary(value, BinaryOp::FMul).filter(|_| body.plan[value].flags.contains(Flags::PERMISSIONS))?;
    Some(Match { whole: Compound::Half(HalfOp::Dot), operands: smallvec![narrow(x)?, narrow(y)?], bits: 16 })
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
