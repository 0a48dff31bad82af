//! Finds the operations that source code has to spell out: minima, absolute differences, averages, high halves,
//! fixed-point products, saturating arithmetic and rotations.
//!
//! Those that C can only write in a wider type are recognized by the ranges of their operands, so they hold for any
//! width and sign. They replace the wide arithmetic only where the target has them.

use crate::ir::BinaryOp::{self, *};
use crate::ir::{CastOp, Compound, Domain, Emit, Op, Outcomes, Predicate, Sign, scaled_product};
use crate::lanes::{Abilities, Context, Outcome, Recognizing};
use crate::plan::Ranges;
use crate::plan::{Editor, RecipeId};

pub(crate) fn find_idioms(loop_plan: &mut Recognizing, context: &Context) -> Outcome {
    let (mut ranges, mut changed) = (Ranges::default(), false);
    loop_plan.plan.rewrite(loop_plan.body, |editor, id| {
        let found = Matcher { editor, ranges: &mut ranges, abilities: context.abilities }.idiom(id);
        changed |= found.is_some();
        found.into()
    });
    if changed {
        loop_plan.simplify();
    }
    Ok(())
}

struct Matcher<'a, 'b> {
    editor: &'a mut Editor<'b>,
    ranges: &'a mut Ranges,
    abilities: &'a dyn Abilities,
}

/// Two operands that are really narrower than their type.
#[derive(Clone, Copy)]
struct Pair {
    values: [RecipeId; 2],
    bits: u32,
}

impl Matcher<'_, '_> {
    fn idiom(&mut self, id: RecipeId) -> Option<RecipeId> {
        match self.editor.definition(id)? {
            (Op::Select, &[condition, then, otherwise]) => {
                let found = self.selection(condition, then, otherwise)?;
                if self.editor.type_of(id).is_float() && !self.editor.plan.is_invariant(found) {
                    self.editor.plan[found].flags = self.editor.plan[id].flags | self.editor.plan[condition].flags;
                }
                Some(found)
            }
            (Op::Compound(Compound::Abs), &[x]) => {
                let (x, y) = self.editor.as_binary(x, Sub)?;
                let (pair, sign) = self.pair(x, y)?;
                self.narrowly(Compound::AbsDiff(sign), pair, Sign::Unsigned)
            }
            (Op::Binary(Sub), &[greater, lesser]) => [Sign::Unsigned, Sign::Signed].into_iter().find_map(|sign| {
                let (x, y) = self.editor.as_binary(greater, sign.pick(SMax, UMax))?;
                let is_same = [(x, y), (y, x)].contains(&self.editor.as_binary(lesser, sign.pick(SMin, UMin))?);
                is_same.then(|| self.absolute_difference(sign, x, y))
            }),
            (&Op::Binary(shift @ (LShr | AShr)), &[x, amount]) => {
                self.shifted(shift, x, self.editor.as_constant(amount)?)
            }
            (Op::Binary(SMin | SMax | UMin), _) => self.saturated(id),
            (Op::Cast(CastOp::Trunc), &[x]) => {
                let bits = self.editor.type_of(id).bits();
                self.saturated_cut(x, bits).or_else(|| self.fixed_point_product(x, bits))
            }
            (Op::Binary(Or | Xor), &[x, y]) => self.rotation(x, y).or_else(|| self.rotation(y, x)),
            _ => None,
        }
    }

    fn selection(&mut self, condition: RecipeId, then: RecipeId, otherwise: RecipeId) -> Option<RecipeId> {
        let (&Op::Compare(predicate), &[x, y]) = self.editor.definition(condition)? else { return None };
        let (is_less, ty) = (predicate.accepts(Outcomes::LESS), self.editor.type_of(then));
        let (lesser, greater) = if is_less { (x, y) } else { (y, x) };
        let Domain::Int(sign) = predicate.domain else {
            let op = [(lesser, greater, FLesser), (greater, lesser, FGreater)]
                .into_iter()
                .find(|arms| (arms.0, arms.1) == (then, otherwise))?
                .2;
            return [Predicate::OLT, Predicate::OGT]
                .contains(&predicate)
                .then(|| self.editor.binary(op, then, otherwise));
        };
        if !predicate.orders() || !ty.is_int() {
            return None;
        }
        let is_difference = |value, from, taken| match self.editor.as_constant(taken) {
            Some(0) => value == from,
            _ => self.editor.as_binary(value, Sub) == Some((from, taken)),
        };
        if (then, otherwise) == (lesser, greater) {
            Some(self.editor.binary(sign.pick(SMin, UMin), x, y))
        } else if (then, otherwise) == (greater, lesser) {
            Some(self.editor.binary(sign.pick(SMax, UMax), x, y))
        } else if !is_difference(then, greater, lesser) || !is_difference(otherwise, lesser, greater) {
            None
        } else if sign == Sign::Signed && self.editor.as_constant(y) == Some(0) {
            let magnitude = self.editor.compound(Compound::Abs, &[x]);
            self.idiom(magnitude).or(Some(magnitude))
        } else {
            Some(self.absolute_difference(sign, x, y))
        }
    }

    fn absolute_difference(&mut self, sign: Sign, x: RecipeId, y: RecipeId) -> RecipeId {
        let keeps_order = self.pair(x, y).filter(|&(_, own)| own == Sign::Unsigned || sign == Sign::Signed);
        let narrow = keeps_order.and_then(|(pair, sign)| self.narrowly(Compound::AbsDiff(sign), pair, Sign::Unsigned));
        narrow.unwrap_or_else(|| self.editor.compound(Compound::AbsDiff(sign), &[x, y]))
    }

    /// An average or a high half.
    fn shifted(&mut self, shift: BinaryOp, value: RecipeId, amount: u64) -> Option<RecipeId> {
        let wide = self.editor.type_of(value).bits();
        let exactly = |matcher: &mut Self, op, pair, sign: Sign, needed: u32| {
            let is_arithmetic = shift == AShr && sign == Sign::Unsigned;
            let result = (needed + u32::from(is_arithmetic) <= wide).then(|| matcher.narrowly(op, pair, sign))??;
            // A logical shift of a negative number clears the top bits.
            let kept = if shift == LShr && sign == Sign::Signed { wide - amount as u32 } else { wide };
            Some(matcher.editor.binary_constant(And, result, crate::ir::low_bits(kept)))
        };
        if let Some((x, y)) = self.editor.as_binary(value, Mul) {
            let (pair, sign) = self.pair(x, y).filter(|(pair, _)| amount == pair.bits.into())?;
            return exactly(self, Compound::MulHigh(sign), pair, sign, 2 * pair.bits);
        }
        let (x, y) = self.editor.as_binary(value, Add).filter(|_| amount == 1)?;
        let less_one =
            |value| self.editor.as_binary(value, Add).filter(|&(_, one)| self.editor.as_constant(one) == Some(1));
        let rounded = match (self.editor.as_constant(y), less_one(x), less_one(y)) {
            (Some(1), ..) => self.editor.as_binary(x, Add),
            (_, Some((x, _)), _) => Some((x, y)),
            (_, _, Some((y, _))) => Some((x, y)),
            _ => None,
        };
        let (pair, sign) = rounded.or(Some((x, y))).and_then(|(x, y)| self.pair(x, y))?;
        let op = if rounded.is_some() { Compound::AverageUp(sign) } else { Compound::AverageDown(sign) };
        exactly(self, op, pair, sign, pair.bits + 1)
    }

    /// `value` as something that is clamped, and the bounds that it then has, read as signed.
    fn clamp(&mut self, value: RecipeId) -> Option<(RecipeId, (i128, i128))> {
        let (mut inner, mut bounds) = (value, (i128::MIN, i128::MAX));
        while let Some((&Op::Binary(op @ (SMin | SMax | UMin)), &[x, bound])) = self.editor.definition(inner) {
            let Some(bound) = self.editor.as_signed(bound).map(i128::from) else { break };
            if op == UMin && (bound < 0 || !self.ranges.of(self.editor.plan, x).is_non_negative()) {
                break;
            }
            bounds = if op == SMax { (bounds.0.max(bound), bounds.1) } else { (bounds.0, bounds.1.min(bound)) };
            inner = x;
        }
        let (least, greatest) = self.ranges.of(self.editor.plan, inner).bounds(Sign::Signed);
        (inner != value).then_some((inner, (bounds.0.max(least), bounds.1.min(greatest))))
    }

    /// Whether clamping `inner` to `bounds` is clamping it to `bits`, read with `sign`.
    fn is_saturation(&mut self, inner: RecipeId, bounds: (i128, i128), sign: Sign, bits: u32) -> bool {
        let (least, greatest) = self.ranges.of(self.editor.plan, inner).bounds(Sign::Signed);
        bounds.0 <= bounds.1 && bounds == (least.max(sign.least(bits)), greatest.min(sign.greatest(bits)))
    }

    fn saturated(&mut self, id: RecipeId) -> Option<RecipeId> {
        let (inner, bounds) = self.clamp(id)?;
        let (&Op::Binary(op @ (Add | Sub)), &[x, y]) = self.editor.definition(inner)? else { return None };
        let (pair, sign) = self.pair(x, y).filter(|(pair, _)| pair.bits + 2 <= self.editor.type_of(id).bits())?;
        let op = if op == Add { Compound::AddSat(sign) } else { Compound::SubSat(sign) };
        self.is_saturation(inner, bounds, sign, pair.bits).then(|| self.narrowly(op, pair, sign))?
    }

    fn saturated_cut(&mut self, value: RecipeId, bits: u32) -> Option<RecipeId> {
        let (inner, bounds) = self.clamp(value).filter(|_| bits >= 8)?;
        let sign =
            [Sign::Unsigned, Sign::Signed].into_iter().find(|&sign| self.is_saturation(inner, bounds, sign, bits))?;
        let (op, ty) = (Op::Compound(Compound::TruncSat(sign)), self.editor.type_of(value).with_bits(bits));
        // Where the value is known to be narrower, its arithmetic should be too.
        let range = self.ranges.of(self.editor.plan, inner);
        let wide = self.editor.type_of(value).bits();
        let source =
            [16, 32].into_iter().find(|&source| bits < source && source < wide && range.fits(Sign::Signed, source));
        let inner = self.editor.resize(Sign::Signed, inner, source.unwrap_or(wide));
        Some(self.editor.emit(op, ty, &[inner]))
    }

    /// A product that is scaled down, rounded or not, and cut to the `bits` of its factors.
    fn fixed_point_product(&mut self, value: RecipeId, bits: u32) -> Option<RecipeId> {
        let editor = &*self.editor;
        let by_constant = |value, op| editor.as_binary(value, op).and_then(|(x, y)| Some((x, editor.as_constant(y)?)));
        let shifted = |value| by_constant(value, LShr).or(by_constant(value, AShr)).filter(|shift| shift.1 < 64);
        let (sum, amount) = shifted(value).filter(|shift| shift.1 > 0)?;
        let unrounded = by_constant(sum, Add).filter(|&(_, half)| half == 1 << (amount - 1)).map(|(x, _)| x);
        // The rounding may be spelled as a step of its own, after most of the shift.
        let (product, more) = unrounded.and_then(shifted).unwrap_or((unrounded.unwrap_or(sum), 0));
        let ((x, y), amount) = (editor.as_binary(product, Mul)?, (amount + more) as u32);
        let is_exact = amount < bits && 2 * bits <= editor.type_of(value).bits();
        let (_, sign) = self.pair(x, y).filter(|(pair, _)| pair.bits == bits && is_exact)?;
        let lanes = self.editor.type_of(value).with_bits(bits).with_lanes(self.abilities.lanes(bits));
        // Only at this width do the two halves cost less than a product of twice the width.
        if bits != 16 || !self.abilities.supports(&Op::Compound(Compound::MulHigh(sign)), lanes, false) {
            return None;
        }
        let factors = [x, y].map(|factor| self.editor.resize(sign, factor, bits));
        Some(match (sign, unrounded) {
            (Sign::Signed, Some(_)) if amount == bits - 1 => self.editor.compound(Compound::MulFractions, &factors),
            _ => scaled_product(self.editor, sign, factors, amount, unrounded.is_some()),
        })
    }

    fn rotation(&mut self, left: RecipeId, right: RecipeId) -> Option<RecipeId> {
        let ((x, up), (same, down)) = (self.editor.as_binary(left, Shl)?, self.editor.as_binary(right, LShr)?);
        let total = self.editor.as_constant(up)?.checked_add(self.editor.as_constant(down)?)?;
        (x == same && total == self.editor.type_of(x).bits().into())
            .then(|| self.editor.compound(Compound::FunnelLeft, &[x, x, up]))
    }

    /// `x` and `y` in the width that they were extended from, and a sign with which both fit it.
    fn pair(&mut self, x: RecipeId, y: RecipeId) -> Option<(Pair, Sign)> {
        let width = |value| match self.editor.as_extend(value) {
            _ if self.editor.plan.is_invariant(value) => 8,
            Some((_, narrow)) => self.editor.type_of(narrow).bits().next_power_of_two().max(8),
            None => self.editor.type_of(value).bits(),
        };
        let bits = Some(width(x).max(width(y))).filter(|&bits| bits < self.editor.type_of(x).bits())?;
        let ranges = [x, y].map(|value| self.ranges.of(self.editor.plan, value));
        let sign = [Sign::Unsigned, Sign::Signed]
            .into_iter()
            .find(|&sign| ranges.iter().all(|range| range.fits(sign, bits)))?;
        Some((Pair { values: [x, y], bits }, sign))
    }

    /// `op` on the narrow `pair`, extended with `sign`, if the target has it.
    fn narrowly(&mut self, op: Compound, Pair { values, bits }: Pair, sign: Sign) -> Option<RecipeId> {
        let ty = self.editor.type_of(values[0]);
        let lanes = ty.with_bits(bits).with_lanes(self.abilities.lanes(bits));
        if !matches!(op, Compound::AbsDiff(_)) && !self.abilities.supports(&Op::Compound(op), lanes, false) {
            return None;
        }
        let values = values.map(|value| self.editor.resize(sign, value, bits));
        let result = self.editor.compound(op, &values);
        Some(self.editor.resize(sign, result, ty.bits()))
    }
}
