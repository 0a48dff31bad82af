//! Makes a stage run to the end of its round, by a mask, an explicit vector length or an overlapping last vector.
//!
//! A header mask joins the mask of every recipe for which extra lanes would matter. With an explicit length, memory
//! accesses and reductions take the length in its place, and everything advances by it: any iteration may be short,
//! and an unrolled part may be empty. An overlapping vector repeats lanes, which only reductions must not see.

use super::backwards::Search;
use crate::ir::{BinaryOp, Compound, Effects, Emit, Flags, Op, Predicate, Sign, Type};
use crate::lanes::variation::Variation;
use crate::lanes::{Outcome, Proven, Reason, Stage, Tail};
use crate::plan::{Across, Carry, Editor, Kind, Quantity, RecipeId, RecipeMap, Rewrite};

/// How a stage moves on.
#[derive(Clone, Copy)]
pub(crate) struct Control {
    /// The iteration that lane 0 stands for.
    pub index: RecipeId,
    /// How far one part advances.
    pub advance: RecipeId,
    /// The iterations left before this part, if the tail is folded.
    pub remaining: Option<RecipeId>,
    pub search: Option<Search>,
}

impl Control {
    fn new(index: RecipeId, advance: RecipeId) -> Self {
        Self { index, advance, remaining: None, search: None }
    }

    /// The recipes that it names.
    pub fn recipes(self) -> impl Iterator<Item = RecipeId> {
        let search = self.search.into_iter().flat_map(|search| [search.first, search.end, search.found]);
        [self.index, self.advance].into_iter().chain(self.remaining).chain(search)
    }
}

/// The lanes that stand for iterations.
#[derive(Clone, Copy)]
struct Header {
    mask: RecipeId,
    /// How many they are, if they are the first lanes.
    count: Option<RecipeId>,
    stage: Stage,
}

pub(crate) fn fold_tail(loop_plan: &mut Proven, stage: Stage) -> Outcome<Control> {
    let (index, body) = (loop_plan.index, loop_plan.body);
    let lanes = loop_plan.setup().lane_count(stage.vf);
    if stage.tail == Tail::Epilogue {
        return Ok(Control::new(index, lanes));
    }
    if stage.tail == Tail::Overlap && !can_overlap(loop_plan, stage) {
        return Err(Reason::Impossible("running an iteration twice would change the result".into()).into());
    }
    let phis = loop_plan.find(|kind| matches!(kind, Kind::Phi(_))).len();
    let stops_at_zero = stage.uf > 1 || !loop_plan.breaks().is_empty();
    let rest = loop_plan.plan[body].recipes.split_off(phis);
    let (control, header) = match stage.tail {
        Tail::Overlap => step_back(loop_plan, stage, lanes),
        _ => count_down(loop_plan, stage, lanes, stops_at_zero),
    };
    let added = std::mem::take(&mut loop_plan.plan[body].recipes);
    let (phis, opening) =
        added.split_at(added.iter().take_while(|&&id| matches!(loop_plan.plan[id].kind, Kind::Phi(_))).count());
    loop_plan.plan[body].recipes = [phis, opening, &rest].concat();

    let (variation, own): (_, RecipeMap<()>) =
        (Variation::of(&loop_plan.plan, body), added.iter().map(|&id| (id, ())).collect());
    loop_plan.plan.rewrite(body, |editor, id| {
        if own.contains_key(id) {
            return Rewrite::Keep;
        }
        editor.plan[id].inputs_mut().filter(|input| **input == index).for_each(|input| *input = control.index);
        header.apply(editor, &variation, id)
    });
    if let Some(count) = header.count {
        loop_plan
            .find(|kind| *kind == Kind::Phi(Carry::Recurrence))
            .into_iter()
            .for_each(|phi| carry_last_lane(loop_plan, phi, count));
    }
    Ok(control)
}

fn can_overlap(loop_plan: &Proven, stage: Stage) -> bool {
    let looks_back =
        |kind: &Kind| matches!(kind, Kind::Splice | Kind::Scan(_) | Kind::HornerScan(_) | Kind::Packed | Kind::Active);
    let (plan, is_repeatable) = (&loop_plan.plan, loop_plan.known.order.is_repeatable);
    let differs = |id: RecipeId| looks_back(&plan[id].kind) || has_effect(&plan[id].kind);
    is_repeatable && stage.uf == 1 && !plan.walk(loop_plan.body).into_iter().any(differs)
}

/// Such a call is a shader's atomic. It runs once for each lane, even if its operands are uniform.
fn has_effect(kind: &Kind) -> bool {
    matches!(kind, Kind::Op(Op::Call(callee)) if callee.effects.must_run())
}

fn step_back(loop_plan: &mut Proven, stage: Stage, lanes: RecipeId) -> (Control, Header) {
    let (done, mut body) = (loop_plan.index, loop_plan.body());
    let limit = body.quantity(Quantity::Limit);
    let last_start = body.binary(BinaryOp::Sub, limit, lanes);
    let index = body.binary(BinaryOp::UMin, done, last_start);
    let repeated = body.binary(BinaryOp::Sub, done, index);
    let repeated = body.recipe(Kind::HeaderMask, Type::BOOL, &[repeated]);
    (Control::new(index, lanes), Header { mask: body.not(repeated), count: None, stage })
}

/// `stops_at_zero` says that the count is read after a part has overshot it.
fn count_down(loop_plan: &mut Proven, stage: Stage, lanes: RecipeId, stops_at_zero: bool) -> (Control, Header) {
    let (index, start, safe_distance) =
        (loop_plan.index, loop_plan.ends(loop_plan.index).0, loop_plan.known.order.safe_distance);
    let mut body = loop_plan.body();
    let limit = body.quantity(Quantity::Limit);
    let all = body.binary(BinaryOp::Sub, limit, start);
    let remaining = body.phi(Carry::Threaded, all);
    let (count, advance) = if stage.tail == Tail::Evl {
        let allowed = body.binary_constant(BinaryOp::UMin, remaining, safe_distance.map_or(u64::MAX, |known| known.0));
        let length = body.emit(Op::VectorLength(stage.vf), body.index_type(), &[allowed]);
        (length, length)
    } else {
        (body.binary(BinaryOp::UMin, remaining, lanes), lanes)
    };
    body.plan[remaining].operands[1] = match stage.tail {
        Tail::Mask if stops_at_zero => body.compound(Compound::SubSat(Sign::Unsigned), &[remaining, advance]),
        _ => body.binary(BinaryOp::Sub, remaining, advance),
    };
    let mask = body.recipe(Kind::HeaderMask, Type::BOOL, &[if stage.tail == Tail::Evl { count } else { remaining }]);
    (Control { remaining: Some(remaining), ..Control::new(index, advance) }, Header { mask, count: Some(count), stage })
}

impl Header {
    fn apply(self, editor: &mut Editor, variation: &Variation, id: RecipeId) -> Rewrite {
        let recipe = &editor.plan[id];
        // What lanes do in turn counts once for each, even where their operands are the same.
        let is_counted = recipe.flags.contains(Flags::IN_TURN) || has_effect(&recipe.kind);
        let is_wide = is_counted || recipe.inputs().any(|input| variation.varies(input));
        let repeats = self.stage.tail == Tail::Overlap;
        match &recipe.kind {
            Kind::Active => return Rewrite::Replace(self.active(editor, recipe.operands[0])),
            Kind::Break | Kind::If(_) if is_wide && !repeats && recipe.region == editor.plan[self.mask].region => {
                self.restrict_exit(editor, id);
            }
            Kind::Op(op) if !repeats && is_wide && editor.plan.may_trap(recipe) => {
                let takes_length = op.effects().intersects(Effects::READS | Effects::WRITES)
                    && recipe.operands.iter().any(|&operand| variation.varies(operand))
                    && editor.plan[recipe.operands[0]].kind != Kind::Packed;
                self.restrict(editor, id, takes_length);
            }
            // Short parts leave holes between lanes and iterations, so the scalar loop replays from the first lane.
            Kind::Across(Across::FirstActiveLane) if self.stage.tail == Tail::Evl && self.stage.uf > 1 => {
                return Rewrite::Replace(editor.index(0));
            }
            Kind::Loop(_) if is_wide && !repeats => self.restrict(editor, id, false),
            Kind::Accumulate(_) => self.restrict(editor, id, variation.varies(id)),
            Kind::Expression(_) | Kind::Scan(_) | Kind::Horner(_) | Kind::HornerScan(_) | Kind::Bit | Kind::SetBit => {
                self.restrict(editor, id, false)
            }
            Kind::Op(_) | Kind::Break | Kind::If(_) | Kind::Block(_) | Kind::Loop(_) | Kind::Merge | Kind::Yield(_) => {
            }
            // These yield some value in every lane, and what uses that is restricted.
            Kind::Phi(_) | Kind::Induction | Kind::Splice | Kind::Packed | Kind::Indexed(_) | Kind::Across(_) => {}
            // It reads a scan, in which inactive lanes repeat the last active one.
            Kind::LastLane => {}
            Kind::Input(_) | Kind::Quantity(_) | Kind::State(_) | Kind::Final | Kind::HeaderMask => {}
            Kind::EndPointer(_) | Kind::Replicate(_) | Kind::BuildStructVector => unreachable!("widening comes later"),
        }
        Rewrite::Keep
    }

    fn active(self, editor: &mut Editor, mask: RecipeId) -> RecipeId {
        let both = editor.both(self.mask, mask);
        // It stays marked as varying, since an inner loop counts on that.
        editor.recipe(Kind::Active, Type::BOOL, &[both])
    }

    fn restrict(self, editor: &mut Editor, id: RecipeId, takes_length: bool) {
        if takes_length && self.stage.tail == Tail::Evl {
            editor.plan[id].length = self.count;
        } else {
            editor.plan[id].mask = Some(editor.plan[id].mask.map_or(self.mask, |mask| editor.both(self.mask, mask)));
        }
    }

    fn restrict_exit(self, editor: &mut Editor, id: RecipeId) {
        let test = editor.plan[id].operands[0];
        let restricted = editor.both(self.mask, test);
        editor.plan[id].operands[0] = restricted;
        for inner in editor.plan[id].kind.regions().first().map(|&region| editor.plan.walk(region)).unwrap_or_default()
        {
            if editor.plan[inner].kind == Kind::Across(Across::FirstActiveLane) {
                editor.plan[inner].operands[0] = restricted;
            }
        }
    }
}

/// A short vector's last lane is not its last iteration, so the recurrence carries that one value as a scalar.
fn carry_last_lane(loop_plan: &mut Proven, phi: RecipeId, count: RecipeId) {
    let (next, mut body) = (loop_plan.ends(phi).1, loop_plan.body());
    let last = body.recipe(Kind::LastLane, body.type_of(phi), &[next]);
    body.plan[last].length = Some(count);
    let is_empty = body.compare_constant(Predicate::EQ, count, 0);
    body.plan[phi].operands[1] = body.select(is_empty, phi, last);
    body.plan[phi].kind = Kind::Phi(Carry::Threaded);
}
