//! Turns each store that changes one bit of the word that it has just loaded into a [`Kind::SetBit`] recipe.
//!
//! The stored value may be any bitwise function of that word. It is read twice over: as a function of the old bit at
//! the iteration's own position, and as one of the old bit at every other, which must be the identity.

use super::{Bitmap, uncast};
use crate::analysis::{Assumption, Guard};
use crate::ir::BinaryOp::{And, Or, Shl, Xor};
use crate::ir::{BinaryOp, CastOp, Emit, Op, Predicate, Sign, Type, low_bits};
use crate::lanes::Recognizing;
use crate::plan::Ranges;
use crate::plan::{Editor, Kind, Quantity, Recipe, RecipeId, Rewrite};

/// How many operations may lie between the load and the store.
const DEPTH: u32 = 6;

pub(super) fn find_writes(loop_plan: &mut Recognizing) {
    let updates: Vec<_> = (0..loop_plan.known.sites.len()).filter_map(|site| update_at(loop_plan, site)).collect();
    if updates.is_empty() {
        return;
    }
    let (mut evolution, index, mut leader) = (loop_plan.evolution(), loop_plan.index, None);
    for (site, load, store) in updates {
        let stored = loop_plan.plan[store].operands[1];
        let Some(position) = position_in(&loop_plan.body(), stored, DEPTH) else { continue };
        let Some(bitmap) = Bitmap::of(&mut loop_plan.body(), &mut evolution, load, position) else { continue };
        let (mut written, odd_bits) = (None, bitmap.odd_bits(&mut loop_plan.setup()));
        loop_plan.plan.rewrite(loop_plan.body, |body, id| {
            let word =
                (id == store).then(|| Reader { load, position, ranges: Ranges::default() }.word(body, stored, DEPTH));
            let Some(Word { own: [if_clear, if_set], others: [false, true] }) = word.flatten() else {
                return Rewrite::Keep;
            };
            let position = body.binary(BinaryOp::Add, index, odd_bits);
            let recipe = Recipe::new(Kind::SetBit, Type::VOID, &[bitmap.base, position, if_clear, if_set]);
            written = Some(body.add(recipe.masked(body.plan[store].mask)));
            Rewrite::Remove
        });
        if let Some(written) = written {
            loop_plan.plan[written].operands[0] = bitmap.rely_on(loop_plan, &mut evolution, site);
            loop_plan.known.sites[site].recipe = None;
            start_rounds_at_bytes(loop_plan, odd_bits, *leader.get_or_insert(odd_bits));
        }
    }
    loop_plan.remove_dead();
}

/// The site, the load and the store, if `site` stores where a load has read with no store in between.
fn update_at(loop_plan: &Recognizing, site: usize) -> Option<(usize, RecipeId, RecipeId)> {
    let (plan, own) = (&loop_plan.plan, &loop_plan.known.sites[site]);
    let store = own.recipe.filter(|_| own.writes && !own.repeats)?;
    let &[address, stored] = &plan[store].operands[..] else { return None };
    let mut loads =
        loop_plan.known.sites[..site].iter().rev().take_while(|other| !other.writes).filter_map(|other| other.recipe);
    let load = loads.find(|&load| plan[load].operands[0] == address && plan[load].ty == plan[stored].ty)?;
    plan[stored].ty.is_int().then_some((site, load, store))
}

/// A bitmap that starts within a byte gets a short round, one iteration at a time, up to the next. Those that are
/// written beside the `leader` must start at the same place in theirs.
fn start_rounds_at_bytes(loop_plan: &mut Recognizing, odd_bits: RecipeId, leader: RecipeId) {
    let mut setup = loop_plan.setup();
    let (start, is_in_step) = (setup.quantity(Quantity::RoundStart), setup.compare(Predicate::EQ, odd_bits, leader));
    let position = setup.binary(BinaryOp::Add, start, leader);
    let ahead = setup.negate(position);
    let ahead = setup.binary_constant(And, ahead, 7);
    let (is_at_byte, all) = (setup.compare_constant(Predicate::EQ, ahead, 0), setup.index(u64::MAX));
    if setup.as_constant(leader) == Some(0) {
        loop_plan.guard(Guard::BitmapAtByte, is_at_byte);
    } else {
        let room = setup.select(is_at_byte, all, ahead);
        loop_plan.assume(Assumption::Round, room);
        loop_plan.assume(Assumption::Piece, is_at_byte);
        loop_plan.known.exact_rounds = true;
    }
    loop_plan.guard(Guard::BitmapAtByte, is_in_step);
}

/// The amount of the first shift that `value` is made of.
fn position_in(body: &Editor, value: RecipeId, depth: u32) -> Option<RecipeId> {
    match body.definition(value).filter(|_| depth > 0)? {
        (Op::Binary(Shl), &[_, position]) => Some(position),
        (Op::Binary(And | Or | Xor) | Op::Cast(_), operands) | (Op::Select, [_, operands @ ..]) => {
            operands.iter().find_map(|&operand| position_in(body, operand, depth - 1))
        }
        _ => None,
    }
}

/// The bits of a value where the loaded word has a zero, and where it has a one.
struct Word {
    /// At the iteration's own position.
    own: [RecipeId; 2],
    /// At all others.
    others: [bool; 2],
}

struct Reader {
    load: RecipeId,
    position: RecipeId,
    ranges: Ranges,
}

impl Reader {
    fn word(&mut self, body: &mut Editor, value: RecipeId, depth: u32) -> Option<Word> {
        let (bits, depth) = (body.type_of(self.load).bits(), depth.checked_sub(1)?);
        let fixed = |body: &mut Editor, others: [bool; 2]| {
            Some(Word { own: others.map(|bit| body.constant(Type::BOOL, bit.into())), others })
        };
        if value == self.load {
            return fixed(body, [false, true]);
        }
        let ty = body.type_of(value);
        match body.definition(value).filter(|_| ty.is_int() && ty.bits() >= bits)? {
            (Op::Const(0), _) => fixed(body, [false; 2]),
            (&Op::Const(all), _) if !all & low_bits(bits) == 0 => fixed(body, [true; 2]),
            (Op::Cast(CastOp::Trunc | CastOp::Extend(_)), &[x]) => self.word(body, x, depth),
            (Op::Binary(Shl), &[bit, position]) if uncast(body, position) == uncast(body, self.position) => {
                Some(Word { own: [self.as_boolean(body, bit)?; 2], others: [false; 2] })
            }
            (&Op::Binary(op @ (And | Or | Xor)), &[x, y]) => {
                let (x, y) = (self.word(body, x, depth)?, self.word(body, y, depth)?);
                Some(x.combined(body, op, &y))
            }
            (Op::Select, &[condition, then, otherwise]) => {
                let (then, otherwise) = (self.word(body, then, depth)?, self.word(body, otherwise, depth)?);
                let own = [0, 1].map(|old| body.select(condition, then.own[old], otherwise.own[old]));
                (then.others == otherwise.others).then_some(Word { own, ..then })
            }
            _ => None,
        }
    }

    /// Whether `number`, which must be zero or one, is one.
    fn as_boolean(&mut self, body: &mut Editor, number: RecipeId) -> Option<RecipeId> {
        match body.as_extend(number) {
            Some((Sign::Unsigned, holds)) if body.type_of(holds).is_boolean() => Some(holds),
            _ => (self.ranges.of(body.plan, number).fits(Sign::Unsigned, 1))
                .then(|| body.compare_constant(Predicate::NE, number, 0)),
        }
    }
}

impl Word {
    fn combined(&self, body: &mut Editor, op: BinaryOp, other: &Self) -> Self {
        let known = |old: usize| match op {
            And => self.others[old] & other.others[old],
            Or => self.others[old] | other.others[old],
            _ => self.others[old] ^ other.others[old],
        };
        Self { own: [0, 1].map(|old| body.binary(op, self.own[old], other.own[old])), others: [0, 1].map(known) }
    }
}
