//! Does integer arithmetic in the narrowest lanes that give the same result.
//!
//! An operation narrows if only the low bits of its result are needed and it keeps low bits to themselves, or if
//! ranges show that nothing is lost. It is extended again afterwards, and the casts between two narrowed
//! operations fold away. It stays as wide as its operands where narrowing would only add casts.

use smallvec::SmallVec;

use crate::analysis::range::Range;
use crate::ir::BinaryOp::*;
use crate::ir::{CastOp, Compound, Domain, Emit, Op, Predicate, Sign};
use crate::lanes::variation::Variation;
use crate::lanes::{Context, Ordered, Outcome};
use crate::plan::Ranges;
use crate::plan::{Kind, Plan, Recipe, RecipeId, RecipeMap};

/// How an operation is done instead.
struct Narrowed {
    op: Op,
    bits: u32,
    /// How its result is extended.
    sign: Sign,
}

pub(crate) fn narrow(loop_plan: &mut Ordered, _: &Context) -> Outcome {
    let (plan, order) = (&loop_plan.plan, loop_plan.plan.walk(loop_plan.body));
    let mut narrower = Narrower {
        plan,
        variation: Variation::of(plan, loop_plan.body),
        demands: demands(plan, &order),
        ranges: Ranges::default(),
        decisions: RecipeMap::new(),
    };
    for id in order {
        if let Some(narrowed) = narrower.decide(id) {
            narrower.decisions.insert(id, narrowed);
        }
    }
    let decisions = narrower.decisions;
    if decisions.is_empty() {
        return Ok(());
    }
    loop_plan.plan.rewrite(loop_plan.body, |editor, id| {
        let Some(Narrowed { op, bits, sign }) = decisions.get(id) else { return None.into() };
        let Recipe { ty, mut operands, mask, .. } = editor.plan[id].clone();
        let skipped = usize::from(*op == Op::Select);
        operands[skipped..].iter_mut().for_each(|operand| *operand = editor.resize(*sign, *operand, *bits));
        let keeps_type = matches!(op, Op::Compare(_) | Op::Cast(_));
        let narrow = Recipe::new(Kind::Op(op.clone()), if keeps_type { ty } else { ty.with_bits(*bits) }, &operands);
        let value = editor.add_simplified(narrow.masked(mask));
        Some(if keeps_type { value } else { editor.resize(*sign, value, ty.bits()) }).into()
    });
    loop_plan.simplify();
    Ok(())
}

/// How many low bits of each recipe its users need.
fn demands(plan: &Plan, order: &[RecipeId]) -> RecipeMap<u32> {
    let mut demands: RecipeMap<u32> = order.iter().map(|&id| (id, 0)).collect();
    let is_plain = |id| plan.operation(id).is_some();
    for (id, recipe) in &plan.recipes {
        if !is_plain(id) || !demands.contains_key(id) {
            recipe.inputs().for_each(|input| demands.get_mut(input).into_iter().for_each(|demand| *demand = 64));
        }
    }
    for &id in order.iter().rev() {
        let Some((op, operands)) = plan.operation(id) else { continue };
        let (own, constant) = (demands[id].min(plan[id].ty.bits()), operands.get(1).and_then(|&y| plan.constant(y)));
        let needed = match (op, constant) {
            _ if !plan[id].ty.is_int() => 64,
            (Op::Binary(And), Some(mask)) => own.min(64 - mask.leading_zeros()),
            (Op::Binary(LShr | AShr), Some(amount)) => own + amount.min(64) as u32,
            (Op::Binary(Add | Sub | Mul | And | Or | Xor) | Op::Select, _) | (Op::Binary(Shl), Some(_)) => own,
            (Op::Cast(CastOp::Trunc | CastOp::Extend(_)), _) => own,
            _ => 64,
        };
        operands
            .iter()
            .for_each(|&operand| demands.get_mut(operand).into_iter().for_each(|demand| *demand = needed.max(*demand)));
    }
    demands
}

struct Narrower<'a> {
    plan: &'a Plan,
    variation: Variation,
    demands: RecipeMap<u32>,
    ranges: Ranges,
    decisions: RecipeMap<Narrowed>,
}

impl Narrower<'_> {
    fn decide(&mut self, id: RecipeId) -> Option<Narrowed> {
        let (recipe, op) = (&self.plan[id], self.plan[id].op()?);
        let operands = recipe.operands.get(usize::from(*op == Op::Select)..)?;
        let ty = self.plan[*operands.first()?].ty;
        if !ty.is_int() || ty.bits() <= 8 || !self.variation.varies(id) {
            return None;
        }
        let ranges: SmallVec<[Range; 2]> = operands.iter().map(|&operand| self.ranges.of(self.plan, operand)).collect();
        let (result, demand) = (self.ranges.of(self.plan, id), self.demands[id]);
        let at = |bits| narrowed(op, &ranges, result, demand, bits).filter(|_| bits < ty.bits());
        let least = [8, 16, 32].into_iter().find(|&bits| at(bits).is_some())?;
        let widths: SmallVec<[u32; 2]> = operands.iter().filter_map(|&operand| self.width(operand)).collect();
        let needed = demand.next_power_of_two().max(8);
        at(match (widths.iter().copied().min(), widths.iter().copied().max()) {
            _ if matches!(op, Op::Cast(_)) => least,
            (Some(narrowest), _) if narrowest > least => narrowest,
            (_, Some(widest)) if recipe.ty == ty => least.max(widest.min(needed)),
            (_, Some(widest)) => least.max(widest),
            (_, None) => least.max(needed),
        })
    }

    /// The width that `id` is really made in, unless any width is as cheap.
    fn width(&self, id: RecipeId) -> Option<u32> {
        match (self.decisions.get(id), self.plan.operation(id)) {
            _ if !self.variation.varies(id) || self.plan[id].ty.is_boolean() => None,
            (Some(narrowed), _) if !matches!(narrowed.op, Op::Cast(_)) => Some(narrowed.bits),
            (_, Some((Op::Cast(CastOp::Extend(_)), &[source]))) => self.width(source),
            _ => Some(self.plan[id].ty.bits().next_power_of_two()),
        }
    }
}

/// `op` in `bits`, if that gives the `demand` low bits of its result.
fn narrowed(op: &Op, operands: &[Range], result: Range, demand: u32, bits: u32) -> Option<Narrowed> {
    let signs = [Sign::Unsigned, Sign::Signed];
    let all_fit = |sign| operands.iter().all(|range| range.fits(sign, bits));
    let low_bits_suffice = || signs.into_iter().find(|&sign| result.fits(sign, bits) || demand <= bits);
    let amount =
        || Some(operands[1].bounds(Sign::Unsigned).1 as u32).filter(|_| operands[1].fits(Sign::Unsigned, bits.ilog2()));
    let (op, sign) = match *op {
        Op::Binary(Add | Sub | Mul | And | Or | Xor) | Op::Select => (op.clone(), low_bits_suffice()?),
        Op::Binary(Shl) => (op.clone(), amount().and(low_bits_suffice())?),
        Op::Binary(shift @ (LShr | AShr)) => {
            let is_enough = demand + amount()? <= bits || operands[0].fits(Sign::Unsigned, bits);
            let is_signed = !is_enough && shift == AShr && operands[0].fits(Sign::Signed, bits);
            if is_signed {
                (op.clone(), Sign::Signed)
            } else {
                (Op::Binary(LShr), is_enough.then_some(Sign::Unsigned)?)
            }
        }
        Op::Binary(UDiv | SDiv) if all_fit(Sign::Unsigned) => (Op::Binary(UDiv), Sign::Unsigned),
        Op::Binary(URem | SRem) if all_fit(Sign::Unsigned) => (Op::Binary(URem), Sign::Unsigned),
        Op::Binary(UMin | SMin) if all_fit(Sign::Unsigned) => (Op::Binary(UMin), Sign::Unsigned),
        Op::Binary(UMax | SMax) if all_fit(Sign::Unsigned) => (Op::Binary(UMax), Sign::Unsigned),
        Op::Binary(SMin | SMax) if all_fit(Sign::Signed) => (op.clone(), Sign::Signed),
        Op::Binary(SDiv | SRem) if all_fit(Sign::Signed) => {
            let may_overflow = operands[0].contains(Sign::Signed.least(bits) as u64) && operands[1].contains(u64::MAX);
            (op.clone(), (!may_overflow).then_some(Sign::Signed)?)
        }
        Op::Compound(Compound::Abs) if all_fit(Sign::Signed) => (op.clone(), Sign::Unsigned),
        Op::Compare(predicate) if all_fit(Sign::Unsigned) => {
            (Op::Compare(Predicate { domain: Domain::Int(Sign::Unsigned), ..predicate }), Sign::Unsigned)
        }
        Op::Compare(_) if all_fit(Sign::Signed) => (op.clone(), Sign::Signed),
        Op::Cast(CastOp::IntToFloat(sign))
            if bits == 32 && all_fit(Sign::Signed) && (sign == Sign::Signed || operands[0].is_non_negative()) =>
        {
            (Op::Cast(CastOp::IntToFloat(Sign::Signed)), Sign::Signed)
        }
        _ => return None,
    };
    Some(Narrowed { op, bits, sign })
}
