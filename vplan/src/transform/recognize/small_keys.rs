//! Gives each entry of a small table an accumulator, in a histogram or a group-by such as `total[key & 3] += x`.
//!
//! The accumulators go into the table on the way out. One that has stayed at its identity touches nothing, so an entry
//! that the source never reaches need not exist.

use crate::analysis::linear::Arithmetic;
use crate::ir::BinaryOp::{self, *};
use crate::ir::{Access, Emit, Op, Predicate, Sign, Type};
use crate::lanes::site::Footprint;
use crate::lanes::{Context, Outcome, Recognizing};
use crate::plan::{Carry, Editor, Kind, Plan, Ranges, RecipeId, Rewrite};

/// With more accumulators than registers, updates one by one are faster.
const MOST_ENTRIES: u64 = 12;

/// `base[key] = base[key] op amount`, by these two accesses.
struct Update {
    load: RecipeId,
    store: RecipeId,
    op: BinaryOp,
    amount: RecipeId,
    base: RecipeId,
    key: RecipeId,
    /// The bytes from one entry to the next.
    pitch: u64,
    entries: u64,
}

pub(crate) fn accumulate_by_small_keys(loop_plan: &mut Recognizing, _: &Context) -> Outcome {
    let stores =
        loop_plan.known.sites.iter().filter(|site| site.writes && !site.repeats).filter_map(|site| site.recipe);
    let updates: Vec<_> = stores.filter_map(|store| Update::of(loop_plan, store)).collect();
    if updates.is_empty() || updates.iter().map(|update| update.entries).sum::<u64>() > 2 * MOST_ENTRIES {
        return Ok(());
    }
    let uses = loop_plan.plan.use_counts();
    for update in updates {
        if uses[update.load] == 1 && uses[loop_plan.plan[update.store].operands[1]] == 1 {
            update.accumulate(loop_plan);
        }
    }
    loop_plan.remove_dead();
    Ok(())
}

impl Update {
    fn of(loop_plan: &Recognizing, store: RecipeId) -> Option<Self> {
        let plan = &loop_plan.plan;
        let &[address, stored] = &plan[store].operands[..] else { return None };
        let (&Op::Binary(op @ (Add | And | Or | Xor | SMin | SMax | UMin | UMax)), &[x, y]) = plan.operation(stored)?
        else {
            return None;
        };
        let is_old = |id: RecipeId| {
            matches!(plan[id].op(), Some(Op::Load(_)))
                && plan[id].operands[0] == address
                && plan[id].mask == plan[store].mask
        };
        let (load, amount) = [(x, y), (y, x)].into_iter().find(|&(old, amount)| is_old(old) && old != amount)?;
        let (Op::PtrAdd, &[base, bytes]) = plan.operation(address)? else { return None };
        let (key, pitch) = unscaled(plan, bytes);
        let greatest = Ranges::default().of(plan, key).bounds(Sign::Unsigned).1;
        let entries = u64::try_from(greatest + 1).ok().into_iter().chain(checked_bound(loop_plan, key, store)).min()?;
        let between = &loop_plan.known.sites[loop_plan.site_of(load)?..loop_plan.site_of(store)?];
        let is_plain = plan.is_invariant(base) && !plan.is_invariant(key) && between.iter().all(|site| !site.writes);
        (is_plain
            && (1..=MOST_ENTRIES).contains(&entries)
            && plan[load].ty.fills_lanes()
            && pitch >= u64::from(plan[load].ty.bits() / 8))
        .then_some(Self { load, store, op, amount, base, key, pitch, entries })
    }

    fn accumulate(self, loop_plan: &mut Recognizing) {
        let (ty, mask) = (loop_plan.plan[self.load].ty, loop_plan.plan[self.store].mask);
        let identity = loop_plan.body().constant(ty, self.op.identity(ty).expect("it is a fold"));
        let phis: Vec<_> = (0..self.entries).map(|_| loop_plan.body().phi(Carry::Value, identity)).collect();
        self.keep_site(loop_plan);
        loop_plan.plan.rewrite(loop_plan.body, |body, id| {
            if id != self.store {
                return Rewrite::Keep;
            }
            for (entry, &phi) in (0..).zip(&phis) {
                let is_own = body.compare_constant(Predicate::EQ, self.key, entry);
                let (is_taken, folded) = (body.restrict(mask, is_own), body.binary(self.op, phi, self.amount));
                body.plan[phi].operands[1] = body.select(is_taken, folded, phi);
            }
            Rewrite::Remove
        });
        for (region, is_exit) in [(loop_plan.resume, false), (loop_plan.finish, true)] {
            let Some(handover) = loop_plan.plan[region].recipes.pop() else { continue };
            for (entry, &phi) in (0..).zip(&phis) {
                let total = if is_exit { loop_plan.ends(phi).1 } else { phi };
                self.flush(&mut loop_plan.plan.edit(region), entry, total, identity);
            }
            loop_plan.plan[region].recipes.push(handover);
        }
    }

    /// Makes the store's site stand for the whole table, throughout the loop.
    fn keep_site(&self, loop_plan: &mut Recognizing) {
        let place = loop_plan.site_of(self.store).expect("every store has a site");
        let form = loop_plan.evolution().of(&mut loop_plan.setup(), self.base);
        let (site, reach) = (&mut loop_plan.known.sites[place], ((self.entries - 1) * self.pitch) as i64);
        site.footprint = form.map_or(Footprint::Unknown, |form| Footprint::Table { start: form.start, reach });
        site.recipe = None;
        loop_plan.keep_footprint(place);
    }

    fn flush(&self, editor: &mut Editor, entry: u64, total: RecipeId, identity: RecipeId) {
        let (total, access) = (editor.final_value(total), Access::aligned(1));
        let has_moved = editor.compare(Predicate::NE, total, identity);
        let regions = ["entry.if", "entry.skip"].map(|name| editor.plan.add_region(name));
        let mut inside = editor.at(regions[0]);
        let offset = inside.index(entry);
        let offset = inside.scale(offset, self.pitch as i64);
        let address = inside.offset(self.base, offset);
        let old = inside.emit(Op::Load(access), inside.type_of(total), &[address]);
        let new = inside.binary(self.op, old, total);
        inside.emit(Op::Store(access), Type::VOID, &[address, new]);
        editor.recipe(Kind::If(regions), Type::VOID, &[has_moved]);
    }
}

/// `bytes` as a key and what that is multiplied by.
fn unscaled(plan: &Plan, bytes: RecipeId) -> (RecipeId, u64) {
    match plan.operation(bytes) {
        Some((Op::Binary(Mul), &[key, by])) if let Some(factor @ 1..4096) = plan.constant(by) => (key, factor),
        Some((Op::Binary(Shl), &[key, by])) if let Some(amount @ ..12) = plan.constant(by) => (key, 1 << amount),
        _ => (bytes, 1),
    }
}

/// The constant that an exit before `store` keeps `key` below, as a slice of a known length does.
fn checked_bound(loop_plan: &Recognizing, key: RecipeId, store: RecipeId) -> Option<u64> {
    let plan = &loop_plan.plan;
    let earlier = plan[loop_plan.body].recipes.iter().take_while(|&&id| id != store);
    let bound = |&id: &RecipeId| {
        let mut test = plan[id].operands.first().copied().filter(|_| plan[id].kind == Kind::Break)?;
        if let Some((Op::Select, &[mask, own, no])) = plan.operation(test) {
            test = (Some(mask) == plan[store].mask && plan.constant(no) == Some(0)).then_some(own)?;
        }
        let (Op::Compare(Predicate::UGE), &[tested, bound]) = plan.operation(test)? else { return None };
        plan.constant(bound).filter(|_| tested == key)
    };
    earlier.filter_map(bound).min()
}
