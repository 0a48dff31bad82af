//! Compress and expand: an access through a counter or pointer that advances by one element when the access runs.
//!
//! The active lanes then touch consecutive elements. The access gets a [`Kind::Packed`] address from a scalar
//! counter that advances by the number of active lanes. The phi itself stays, for its other users and its result.

use crate::analysis::Assumption;
use crate::analysis::trip_count::Ramp;
use crate::ir::{BinaryOp, CastOp, Emit, Op, Sign};
use crate::lanes::Recognizing;
use crate::lanes::chain::{Fold, Link, trace};
use crate::lanes::phi_users::PhiUsers;
use crate::plan::{Carry, Editor, Kind, Recipe, RecipeId};

/// How many operations may lie between the counter and the address.
const DEPTH: u32 = 6;

/// Returns whether any access was packed.
pub(super) fn pack_accesses(loop_plan: &mut Recognizing, users: &PhiUsers) -> bool {
    let mut packed = false;
    for &phi in &users.phis {
        let is_indexed = |id: RecipeId| users.depends(loop_plan.plan[id].operands[0], phi);
        let accesses =
            loop_plan.known.sites.iter().filter_map(|site| Some((site.recipe.filter(|_| !site.repeats)?, site.bytes)));
        let accesses: Vec<(RecipeId, i64)> = accesses.filter(|&(id, _)| is_indexed(id)).collect();
        if let Some(mut counter) = (!accesses.is_empty()).then(|| Counter::of(loop_plan, users, phi)).flatten() {
            accesses.into_iter().for_each(|(access, bytes)| packed |= counter.pack(loop_plan, access, bytes).is_some());
            counter.close(loop_plan);
        }
    }
    packed
}

/// A phi that gains `step` in the lanes of `mask`.
struct Counter {
    phi: RecipeId,
    step: i64,
    mask: RecipeId,
    /// Its value before the first active lane, once an access needs that.
    scalar: Option<RecipeId>,
}

impl Counter {
    fn of(loop_plan: &mut Recognizing, users: &PhiUsers, phi: RecipeId) -> Option<Self> {
        let chain = trace(loop_plan, users, phi)?;
        let &[Link { value, subtracts: false, mask }] = &chain.links[..] else { return None };
        let body = loop_plan.body();
        let (step, mask) = match (mask, body.as_extend(value)) {
            (Some(mask), _) => (body.as_signed(value)?, mask),
            (None, Some((Sign::Unsigned, counts))) if body.type_of(counts).is_boolean() => (1, counts),
            _ => return None,
        };
        let is_sum = chain.fold == Fold::Binary(BinaryOp::Add) && chain.low_bits.is_none();
        (is_sum && step > 0).then_some(Self { phi, step, mask, scalar: None })
    }

    fn pack(&mut self, loop_plan: &mut Recognizing, access: RecipeId, bytes: i64) -> Option<()> {
        let (address, initial) = (loop_plan.plan[access].operands[0], loop_plan.initial(self.phi)?);
        let (mut extensions, mask) = (Vec::new(), loop_plan.plan[access].mask);
        let mask = mask.or_else(|| is_overwritten(loop_plan, access).then_some(self.mask))?;
        let slope = self.slope(&loop_plan.body(), address, &mut extensions, DEPTH)?;
        if slope.checked_mul(self.step) != Some(bytes) || !are_equal(&loop_plan.body(), mask, self.mask) {
            return None;
        }
        if loop_plan.plan[access].mask.replace(mask).is_none() {
            loop_plan.known.spare_iterations = loop_plan.known.spare_iterations.max(1);
        }
        for sign in extensions {
            let unwrapped =
                Ramp { first: initial, step: self.step }.iterations_before_wrap(&mut loop_plan.setup(), sign);
            loop_plan.assume(Assumption::Iterations, unwrapped);
        }
        let (start, mut body) = (loop_plan.ends(self.phi).0, loop_plan.body());
        let scalar = *self.scalar.get_or_insert_with(|| body.phi(Carry::Threaded, start));
        let ends = [scalar, initial].map(|counter| self.substitute(&mut body, address, counter));
        body.plan[access].operands[0] = body.recipe(Kind::Packed, body.type_of(address), &ends);
        Some(())
    }

    /// What `value` gains when the counter gains one, if it is the counter scaled and offset by invariants.
    fn slope(&self, body: &Editor, value: RecipeId, extensions: &mut Vec<Sign>, depth: u32) -> Option<i64> {
        if value == self.phi || body.plan.is_invariant(value) {
            return Some((value == self.phi).into());
        }
        let mut slope = |operand| self.slope(body, operand, extensions, depth - 1);
        match body.definition(value).filter(|_| depth > 0)? {
            (Op::PtrAdd | Op::Binary(BinaryOp::Add), &[x, y]) => slope(x)?.checked_add(slope(y)?),
            (Op::Binary(BinaryOp::Mul), &[x, y]) => slope(x)?.checked_mul(body.as_signed(y)?),
            (Op::Binary(BinaryOp::Shl), &[x, y]) => {
                slope(x)?.checked_mul(1 << body.as_constant(y).filter(|&by| by < 32)?)
            }
            (&Op::Cast(CastOp::Extend(sign)), &[x]) if x == self.phi => {
                extensions.push(sign);
                Some(1)
            }
            _ => None,
        }
    }

    fn substitute(&self, body: &mut Editor, value: RecipeId, counter: RecipeId) -> RecipeId {
        if value == self.phi || body.plan.is_invariant(value) {
            return if value == self.phi { counter } else { value };
        }
        let recipe = body.plan[value].clone();
        let operands = recipe.operands.iter().map(|&operand| self.substitute(body, operand, counter)).collect();
        body.add_simplified(Recipe { operands, flags: Default::default(), ..recipe })
    }

    /// Advances the scalar counter, and lets it stand for the phi after the loop.
    fn close(self, loop_plan: &mut Recognizing) {
        let Some(scalar) = self.scalar else { return };
        let mut body = loop_plan.body();
        let ty = body.type_of(scalar);
        let step = body.constant(if ty.is_pointer() { body.index_type() } else { ty }, self.step as u64);
        let next = Recipe::new(Kind::Accumulate(BinaryOp::Add), ty, &[scalar, step]);
        body.plan[scalar].operands[1] = body.add(next.masked(Some(self.mask)));
        loop_plan.set_result(self.phi, |middle| middle.final_value(scalar));
    }
}

/// Whether what the unconditional `access` stores without advancing is only ever overwritten by the next iteration.
/// The scalar loop must then run the last.
fn is_overwritten(loop_plan: &Recognizing, access: RecipeId) -> bool {
    let (own, others): (Vec<_>, Vec<_>) = loop_plan.known.sites.iter().partition(|site| site.recipe == Some(access));
    let is_alone = others.iter().all(|other| other.object.is_disjoint_from(own[0].object));
    own[0].writes && is_alone && loop_plan.breaks().is_empty()
}

/// Whether two masks are the same recipe, or the same operation on the same operands.
fn are_equal(body: &Editor, one: RecipeId, other: RecipeId) -> bool {
    one == other
        || body.definition(one).zip(body.definition(other)).is_some_and(|((op, left), (same, right))| {
            op == same
                && op.effects().is_empty()
                && !op.floats()
                && left.len() == right.len()
                && left
                    .iter()
                    .zip(right)
                    .all(|(&x, &y)| x == y || body.type_of(x).is_boolean() && are_equal(body, x, y))
        })
}
