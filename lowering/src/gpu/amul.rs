//! Lowers address multiplies, and narrows any multiply that is sure to fit, to 24 bits.
//!
//! A 24-bit multiply is right when both of its operands fit, however large the product. Each operand fits if its
//! range says so. The index of an `amul` also fits if every access that uses it would be out of bounds otherwise:
//! that takes the size of each object, or a declared limit for a buffer that has none.

use smallvec::SmallVec;
use vplan_core::analysis::range::Range;
use vplan_core::ir::{BinaryOp, Emit, Op, ShadingOp, Sign, Type};
use vplan_core::plan::Ranges;
use vplan_core::plan::{Editor, Plan, RecipeId, RecipeMap};
use vplan_core::shading::counter_ranges;
use vplan_costmodel::gpu::GpuFeatures;

use super::{Context, FlrpChoice, Options, flrp};

const AMUL: Op = Op::Shading(ShadingOp::Amul);

pub fn lower_multiplies(plan: &mut Plan, context: Context, options: &Options) {
    let may_narrow = options.narrows_multiplies && context.gpu.has(GpuFeatures::MUL24);
    let narrowed = may_narrow.then(|| narrow(plan, context, options.binding_limit)).flatten();
    widen(plan, context);
    if let Some(mut narrowed) = narrowed {
        context.finish(&mut narrowed);
        widen(&mut narrowed, context);
        let cost = |plan: &Plan| {
            let mut plan = plan.clone();
            flrp::lower_flrps(&mut plan, context, FlrpChoice::Mesa);
            context.measure(&plan)
        };
        if cost(&narrowed).is_no_worse_than(&cost(plan)) {
            *plan = narrowed;
        }
    }
}

/// A copy of `plan` with every multiply narrowed that can be, if any can.
fn narrow(plan: &Plan, context: Context, binding_limit: Option<u64>) -> Option<Plan> {
    let (reaches, mut ranges) = (reaches(plan, context, binding_limit), counter_ranges(plan));
    let signs: RecipeMap<Sign> = plan
        .walk(plan.root)
        .into_iter()
        .filter_map(|id| Some((id, sign_for(plan, id, &reaches, &mut ranges)?)))
        .collect();
    let mut narrowed = (!signs.is_empty()).then(|| plan.clone())?;
    narrowed.rewrite(plan.root, |editor, id| {
        let operands = editor.plan[id].operands.clone();
        signs.get(id).map(|&sign| editor.emit(Op::Shading(ShadingOp::Imul24(sign)), Type::I32, &operands)).into()
    });
    Some(narrowed)
}

/// How `id` can be read as a 24-bit multiply, if it is a multiply and can.
fn sign_for(plan: &Plan, id: RecipeId, reaches: &RecipeMap<Reach>, ranges: &mut Ranges) -> Option<Sign> {
    let (op @ (Op::Shading(ShadingOp::Amul) | Op::Binary(BinaryOp::Mul)), &[x, y]) = plan.operation(id)? else {
        return None;
    };
    let stride = plan.constant(y).filter(|&stride| *op == AMUL && (1..1 << 31).contains(&stride));
    let in_bounds = stride.zip(reaches.get(id)).and_then(|(stride, reach)| reach.indices(stride));
    let (x, y) = (ranges.of(plan, x), ranges.of(plan, y));
    let fits = |&sign: &Sign| y.fits(sign, 24) && (x.fits(sign, 24) || in_bounds.is_some_and(|x| x.fits(sign, 24)));
    [Sign::Signed, Sign::Unsigned].into_iter().find(fits)
}

/// What a term of an offset can be in the accesses that are in bounds.
#[derive(Clone, Copy)]
enum Reach {
    /// At least minus `below`, which an access adds back, and less than `above`.
    Bytes { below: u64, above: u64 },
    /// Anything.
    Unbounded,
}

impl Reach {
    fn join(self, other: Self) -> Self {
        match (self, other) {
            (Self::Bytes { below, above }, Self::Bytes { below: other_below, above: other_above }) => {
                Self::Bytes { below: below.max(other_below), above: above.max(other_above) }
            }
            _ => Self::Unbounded,
        }
    }

    fn indices(self, stride: u64) -> Option<Range> {
        let Self::Bytes { below, above } = self else { return None };
        Some(Range::between(-i128::from(below / stride), (above.saturating_sub(1) / stride).into(), 32))
    }
}

/// The reach of each value, which is bounded only if nothing but offsets depend on it.
fn reaches(plan: &Plan, context: Context, binding_limit: Option<u64>) -> RecipeMap<Reach> {
    let order = plan.walk(plan.root);
    let carried = order.iter().filter(|&&id| plan[id].op().is_none()).flat_map(|&id| plan[id].inputs());
    let mut reaches: RecipeMap<Reach> = carried.map(|id| (id, Reach::Unbounded)).collect();
    let offsets = offsets(plan, &order);
    for &id in order.iter().rev() {
        let mut needs: SmallVec<[Reach; 4]> = plan[id].operands.iter().map(|_| Reach::Unbounded).collect();
        if let Some(object) = context.interface.object(plan, id)
            && let Some(above) = object.bytes.map(u64::from).or(binding_limit)
            && let Some(below) = plan.constant(plan[id].operands[1])
        {
            needs[0] = Reach::Bytes { below, above };
        } else if plan[id].op() == Some(&Op::Binary(BinaryOp::Add)) && offsets.contains_key(id) {
            needs.fill(reaches.get(id).copied().unwrap_or(Reach::Unbounded));
        }
        for (&operand, need) in plan[id].operands.iter().zip(needs) {
            reaches.insert(operand, reaches.get(operand).map_or(need, |known| known.join(need)));
        }
    }
    reaches
}

/// The sums of `amul`s and of constants that are not negative: in those, no term makes up for another.
fn offsets(plan: &Plan, order: &[RecipeId]) -> RecipeMap<()> {
    let mut offsets = RecipeMap::new();
    for &id in order {
        let is_term =
            |&term: &RecipeId| offsets.contains_key(term) || plan.constant(term).is_some_and(|bytes| bytes < 1 << 31);
        match plan.operation(id) {
            Some((Op::Binary(BinaryOp::Add), terms)) if terms.iter().all(is_term) => offsets.insert(id, ()),
            Some((Op::Shading(ShadingOp::Amul), _)) => offsets.insert(id, ()),
            _ => None,
        };
    }
    offsets
}

/// Makes shifts of the products by a power of two that were not bundled, and plain multiplies of the other `amul`s.
fn widen(plan: &mut Plan, context: Context) {
    plan.rewrite(plan.root, |editor, id| widened(editor, id).into());
    context.finish(plan);
}

fn widened(editor: &mut Editor, id: RecipeId) -> Option<RecipeId> {
    let (op @ (Op::Binary(BinaryOp::Mul) | Op::Shading(ShadingOp::Amul | ShadingOp::Imul24(_))), &[x, y]) =
        editor.definition(id)?
    else {
        return None;
    };
    match editor.as_constant(y) {
        Some(factor) if factor.is_power_of_two() => {
            Some(editor.binary_constant(BinaryOp::Shl, x, factor.ilog2().into()))
        }
        _ => (*op == AMUL).then(|| editor.binary(BinaryOp::Mul, x, y)),
    }
}
