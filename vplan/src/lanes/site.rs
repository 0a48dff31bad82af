//! Where each memory access of a loop goes.

use super::evolution::Linear;
use crate::analysis::Assumption;
use crate::analysis::Guard;
use crate::analysis::base::{Source, base_object};
use crate::analysis::linear::Arithmetic;
use crate::ir::{Access, Emit, Object, Op, Sign, Value};
use crate::plan::{Editor, Kind, Plan, RecipeId};

/// One access of the source loop.
#[derive(Clone, Debug)]
pub(crate) struct Site {
    /// Its load or store. An access that was promoted or became a bit has none, and stands for the whole loop.
    pub recipe: Option<RecipeId>,
    /// The address, if it was promoted.
    pub cell: Option<RecipeId>,
    pub origin: crate::ir::Origin,
    pub access: Access,
    pub bytes: i64,
    /// Whether a vector of its values lies in memory as an array of them does.
    pub fills_lanes: bool,
    pub writes: bool,
    /// Whether some iterations of the source skip it.
    pub is_conditional: bool,
    /// Whether it is in an inner loop.
    pub repeats: bool,
    /// How many exits that depend on data precede it in the source.
    pub exits_before: usize,
    pub object: Object,
    pub footprint: Footprint,
}

/// The addresses of an access.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Footprint {
    /// `start + iteration * stride`, with an invariant start.
    Stream { start: Linear, stride: i64 },
    /// From `start` to `start + reach`.
    Table { start: Linear, reach: i64 },
    /// From `start` on, advancing by at most one element in an iteration.
    Packed { start: Linear },
    /// The words of a bitmap, of which each iteration takes the next bit, from some byte of the word at `start` on.
    /// The first of them is bit `first` of its bitmap.
    Bitmap { start: Linear, first: RecipeId },
    /// Anywhere in its object.
    Unknown,
}

impl Footprint {
    /// Where it starts, if that is known.
    pub fn start(&self) -> Option<&Linear> {
        match self {
            Self::Stream { start, .. }
            | Self::Table { start, .. }
            | Self::Packed { start }
            | Self::Bitmap { start, .. } => Some(start),
            Self::Unknown => None,
        }
    }
}

/// The object that `pointer` points into, through offsets, selects and inductions.
fn object(plan: &Plan, pointer: RecipeId) -> Object {
    base_object([pointer], |id| {
        let operands = &plan[id].operands[..];
        Source::Derived(match &plan[id].kind {
            &Kind::Input(place) => return Source::Root(plan.inputs[place as usize].object),
            Kind::Op(Op::Symbol(symbol)) => return Source::Root(symbol.object),
            Kind::Op(Op::PtrAdd) | Kind::Induction => operands[..1].into(),
            Kind::Op(Op::Select) | Kind::Packed => operands[1..].into(),
            Kind::Phi(_) => operands.into(),
            _ => return Source::Root(Object::Unknown),
        })
    })
}

impl Site {
    /// Whether both start at some offset from one pointer.
    pub fn shares_base_with(&self, other: &Self, plan: &Plan) -> bool {
        let gap = self
            .footprint
            .start()
            .zip(other.footprint.start())
            .map(|(own, other)| own.plus(-1, other, plan.index_type.bits()));
        gap.is_some_and(|gap| gap.terms.iter().all(|term| !plan[term.0].ty.is_pointer()))
    }

    /// The site of the load or store `id`, with its footprint still unknown.
    pub fn of(plan: &Plan, id: RecipeId) -> Option<Self> {
        let recipe = &plan[id];
        let (access, value) = match recipe.op()? {
            Op::Load(access) => (*access, id),
            Op::Store(access) => (*access, recipe.operands[1]),
            _ => return None,
        };
        Some(Self {
            recipe: Some(id),
            cell: None,
            fills_lanes: plan[value].ty.fills_lanes(),
            origin: recipe.origin,
            access,
            bytes: plan[value].ty.element.bytes(plan.index_type.bits() as u8).into(),
            writes: value != id,
            is_conditional: recipe.mask.is_some(),
            repeats: false,
            exits_before: 0,
            object: object(plan, recipe.operands[0]),
            footprint: Footprint::Unknown,
        })
    }

    /// A bound or check under which this access stays in memory that is known to be readable. A stream's object
    /// must be known to have room for `fewest` iterations, or it is likely to be larger than is known.
    pub fn readable_while(&self, setup: &mut Editor, fewest: u64) -> Option<(Assumption, RecipeId)> {
        use crate::ir::{BinaryOp, Predicate, Type};
        let (start, stride, reach) = match &self.footprint {
            Footprint::Stream { start, stride } => (start, *stride, 0),
            Footprint::Table { start, reach } => (start, 0, *reach),
            Footprint::Packed { .. } | Footprint::Bitmap { .. } | Footprint::Unknown => return None,
        };
        let (base, _) = *start.terms.iter().find(|term| setup.type_of(term.0).is_pointer())?;
        let size = readable_bytes(setup, base)?;
        if setup.as_constant(size).is_some_and(|size| size < fewest * stride.unsigned_abs()) {
            return None;
        }
        let offset = start.plus(-1, &Linear::of(setup, base), setup.index_type().bits());
        // A stream that starts before its object has a condition that keeps it out of there at first.
        if offset.as_constant().is_some_and(|offset| offset < 0) {
            return None;
        }
        let first = offset.build(setup, setup.index_type());
        let needed = setup.index((reach + self.bytes) as u64);
        let last = setup.binary(BinaryOp::Sub, size, needed);
        let (fits, is_inside) =
            (setup.compare(Predicate::UGE, size, needed), setup.compare(Predicate::ULE, first, last));
        let starts_inside = setup.both(fits, is_inside);
        if starts_inside == setup.constant(Type::BOOL, 0) {
            return None;
        }
        if stride == 0 {
            return Some((Assumption::Guard(Guard::Readable), starts_inside));
        }
        let none = setup.index(0);
        let ramp = crate::analysis::trip_count::Ramp { first, step: stride };
        let inside = ramp.iterations_through(setup, if stride > 0 { last } else { none });
        Some((Assumption::Iterations, setup.select(starts_inside, inside, none)))
    }
}

/// How many bytes can be read at `base`, as an index.
fn readable_bytes(setup: &mut Editor, base: RecipeId) -> Option<RecipeId> {
    let bytes = match &setup.plan[base].kind {
        Kind::Op(Op::Symbol(symbol)) => symbol.size,
        Kind::Input(place) => match setup.plan.inputs[*place as usize] {
            crate::ir::Facts { slice: Some((Value(length), size)), .. } => {
                let length = setup.plan.recipes.iter().find(|(_, recipe)| recipe.kind == Kind::Input(length))?.0;
                let length = setup.resize(Sign::Unsigned, length, setup.index_type().bits());
                return Some(setup.scale(length, size.into()));
            }
            facts => facts.readable_bytes,
        },
        _ => 0,
    };
    (bytes > 0).then(|| setup.index(bytes))
}
