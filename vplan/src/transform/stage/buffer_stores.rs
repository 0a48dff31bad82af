//! Gathers what a compressing store packs in scratch memory, where masked stores are slow or missing.
//!
//! There a whole vector may be stored, since the next overwrites its spare lanes. The buffer is copied to its place when
//! it is nearly full and when the stage ends, so no byte outside it is touched that the scalar code leaves alone. The
//! store must be apart from all else in the loop: it happens late.

use crate::ir::{Access, BinaryOp, Emit, Flags, Lanes, Op, Predicate, SCRATCH_BYTES, Type};
use crate::lanes::{Abilities, Proven};
use crate::plan::{Carry, Editor, Kind, Plan, Recipe, RecipeId, RecipeMap, Rewrite};

/// The part of the scratch memory that stands in for one store.
pub(crate) struct Buffer {
    start: RecipeId,
    /// The phi of how many bytes it holds.
    filled: RecipeId,
    /// The phi of where those end, once they are in their place.
    end: RecipeId,
    /// From this many bytes on, another iteration may not fit.
    nearly_full: u64,
    /// The vector by which it is copied.
    register: Type,
    /// How many of those an iteration adds, if half the lanes are on.
    growth: f32,
}

/// Leads the stores into buffers. This comes before the loop is unrolled `parts` times, and [`empty_buffers`] after.
pub(crate) fn fill_buffers(loop_plan: &mut Proven, abilities: &dyn Abilities, parts: u32) -> Vec<Buffer> {
    let plan = &loop_plan.plan;
    let is_slow =
        |&id: &RecipeId| packed_count(plan, id).is_some() && abilities.has_slow_masked_store(plan.accessed_type(id));
    let stores: Vec<RecipeId> = plan[loop_plan.body].recipes.iter().copied().filter(is_slow).collect();
    let room = u64::from(SCRATCH_BYTES) / stores.len().max(1) as u64;
    let step = |plan: &Plan, id| u64::from(parts) * bytes_of(plan, plan.accessed_type(id));
    if stores.is_empty() || stores.iter().any(|&id| 2 * step(plan, id) > room) {
        return Vec::new();
    }
    let scratch = loop_plan.plan.edit(loop_plan.preheader).emit(Op::StackSlot(SCRATCH_BYTES), Type::PTR, &[]);
    let mut buffers = RecipeMap::new();
    for (place, &id) in (0..).zip(&stores) {
        let mut preheader = loop_plan.plan.edit(loop_plan.preheader);
        let [offset, none] = [place * room, 0].map(|bytes| preheader.index(bytes));
        let (start, mut body) = (preheader.offset(scratch, offset), loop_plan.body());
        let [filled, end] = [none, start].map(|first| body.phi(Carry::Threaded, first));
        let (element, step) = (body.plan.accessed_type(id).lane(), step(body.plan, id));
        // The copy counts in bytes, so its vectors are fixed even where the target's own are scalable.
        let lanes = abilities.lanes(8 * bytes_of(body.plan, element) as u32).min;
        let register = element.with_lanes(Lanes::fixed(lanes.into()));
        let growth = step as f32 / 2.0 / bytes_of(body.plan, register) as f32;
        buffers.insert(id, Buffer { start, filled, end, nearly_full: room - step, register, growth });
    }
    loop_plan.plan.rewrite(loop_plan.body, |editor, id| {
        buffers.get(id).map_or(Rewrite::Keep, |buffer| {
            buffer.take_in(editor, id);
            Rewrite::Remove
        })
    });
    stores.iter().filter_map(|&id| buffers.remove(id)).collect()
}

/// Copies each buffer out at the end of an iteration that leaves it nearly full, and after the loop.
pub(crate) fn empty_buffers(loop_plan: &mut Proven, buffers: &[Buffer]) {
    for buffer in buffers {
        let (latch, mut body) = (loop_plan.plan[loop_plan.body].recipes.pop(), loop_plan.body());
        let [filled, end] = buffer.phis().map(|phi| body.plan[phi].operands[1]);
        let (is_full, none) = (body.compare_constant(Predicate::UGE, filled, buffer.nearly_full), body.index(0));
        buffer.copy_out(&mut body, is_full, buffer.register, [filled, end]);
        body.plan[buffer.filled].operands[1] = body.select(is_full, none, filled);
        loop_plan.plan[loop_plan.body].recipes.extend(latch);
        loop_plan.after_loop(|middle| {
            let ([filled, end], whole) =
                (buffer.phis().map(|phi| middle.final_value(phi)), bytes_of(middle.plan, buffer.register));
            let (is_long, less_one) = (
                middle.compare_constant(Predicate::UGE, filled, whole),
                middle.binary_constant(BinaryOp::Add, filled, u64::MAX),
            );
            buffer.copy_out(middle, is_long, buffer.register, [filled, end]);
            let is_short = middle.compare_constant(Predicate::ULT, less_one, whole - 1);
            buffer.copy_out(middle, is_short, buffer.register.lane(), [filled, end]);
        });
    }
}

/// How many lanes `id` stores, if it is a compressing store that nothing else reaches.
fn packed_count(plan: &Plan, id: RecipeId) -> Option<RecipeId> {
    let (Kind::Op(Op::Store(_)) | Kind::Replicate(Op::Store(_))) = plan[id].kind else { return None };
    let (Op::FirstLanes, &[count]) = plan.operation(plan[id].mask?)? else { return None };
    let (value, is_apart) = (&plan[plan[id].operands[1]], plan[id].flags.contains(Flags::APART));
    (value.op() == Some(&Op::Compress) && is_apart && value.ty.fills_lanes() && !value.ty.lanes.scalable)
        .then_some(count)
}

fn bytes_of(plan: &Plan, ty: Type) -> u64 {
    u64::from(ty.element.bytes(plan.index_type.bits() as u8)) * u64::from(ty.lanes.min)
}

impl Buffer {
    /// What must outlast unrolling, though nothing uses it yet.
    pub fn phis(&self) -> [RecipeId; 2] {
        [self.filled, self.end]
    }

    fn take_in(&self, editor: &mut Editor, store: RecipeId) {
        let count = packed_count(editor.plan, store).expect("it was chosen by that");
        let [pointer, value] = [0, 1].map(|place| editor.plan[store].operands[place]);
        let (free, element) = (editor.offset(self.start, self.filled), bytes_of(editor.plan, self.register.lane()));
        editor.emit(Op::Store(Access::aligned(1)), Type::VOID, &[free, value]);
        let added = editor.binary_constant(BinaryOp::Mul, count, element);
        editor.plan[self.filled].operands[1] = editor.binary(BinaryOp::Add, self.filled, added);
        editor.plan[self.end].operands[1] = editor.offset(pointer, added);
    }

    /// Copies by `unit`s, of which the last may overlap the one before. `condition` implies that there is at least one.
    fn copy_out(&self, editor: &mut Editor, condition: RecipeId, unit: Type, [filled, end]: [RecipeId; 2]) {
        let (bytes, none, region) = (bytes_of(editor.plan, unit), editor.index(0), editor.plan.add_region("copy.out"));
        editor.plan[region].trips = self.growth;
        let mut each = editor.at(region);
        let copied = each.phi(Carry::Threaded, none);
        let last = each.binary_constant(BinaryOp::Add, filled, bytes.wrapping_neg());
        let offset = each.binary(BinaryOp::UMin, copied, last);
        let back = each.binary(BinaryOp::Sub, offset, filled);
        let (from, to) = (each.offset(self.start, offset), each.offset(end, back));
        let value = each.emit(Op::Load(Access::aligned(1)), unit, &[from]);
        each.emit(Op::Store(Access::aligned(1)), Type::VOID, &[to, value]);
        each.plan[copied].operands[1] = each.binary_constant(BinaryOp::Add, copied, bytes);
        let is_last = each.compare(Predicate::UGE, copied, last);
        each.recipe(Kind::Break, Type::VOID, &[is_last]);
        editor.add(Recipe::new(Kind::Loop(region), Type::VOID, &[]).masked(Some(condition)));
    }
}
