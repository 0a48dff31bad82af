//! Operations across a subgroup. Each ends a piece, and works on the homes of its operands, a vector at a time.

use super::emitter::Emitter;
use super::piece::Work;
use super::{Collective, Primitive, SUBGROUP_SIZE};
use crate::ir::{BinaryOp, Compound, Emit, Lanes, Op, Predicate, Sign, Type, Value};
use crate::plan::RecipeId;

const LANES: u16 = SUBGROUP_SIZE as u16;

impl Emitter<'_> {
    /// A word for each invocation of a subgroup.
    pub const SUBGROUP: Type = Type::I32.with_lanes(Lanes::fixed(SUBGROUP_SIZE));

    /// Adds a loop over the subgroups. `body` gets the index of the first invocation.
    pub fn for_subgroups(&mut self, body: impl FnOnce(&mut Self, Value)) {
        let count = self.index(self.program.invocations().div_ceil(SUBGROUP_SIZE).into());
        self.count_to(count, |this, subgroup| {
            let first = this.binary_constant(BinaryOp::Mul, subgroup, SUBGROUP_SIZE.into());
            body(this, first);
        });
    }

    /// The mask of the invocations from `first` on that exist and do not wait.
    pub fn active_lanes(&mut self, first: Value) -> Value {
        let (mut active, count) = (self.constant(Self::SUBGROUP.with_bits(1), 1), self.program.invocations());
        if !count.is_multiple_of(SUBGROUP_SIZE) {
            let (first, lanes) =
                (self.resize(Sign::Unsigned, first, 32), self.emit(Op::StepVector, Self::SUBGROUP, &[]));
            let first = self.broadcast(first, Self::SUBGROUP.lanes);
            let indices = self.binary(BinaryOp::Add, first, lanes);
            active = self.compare_constant(Predicate::SLT, indices, count.into());
        }
        if self.depth > 0 {
            let waiting = self.load_home(self.waiting, first, Self::SUBGROUP);
            let runs = self.compare_constant(Predicate::EQ, waiting, 0);
            active = self.binary(BinaryOp::And, active, runs);
        }
        active
    }

    pub fn subgroup_operation(&mut self, id: RecipeId) {
        let recipe = &self.program.plan[id];
        let homes: Vec<_> = recipe.operands.iter().map(|_| self.new_home(true)).collect();
        self.piece.extend(recipe.operands.iter().zip(&homes).map(|(&operand, &home)| Work::Keep(operand, home)));
        self.end_piece();
        let (result, ty) = (self.home_of(id), recipe.ty.with_lanes(Self::SUBGROUP.lanes));
        self.for_subgroups(|this, first| {
            let values = this.load_home(homes[0], first, ty);
            let values = if let Some(Primitive::Fold(op, collective)) = this.program.primitive(id) {
                let identity = this.constant(ty, op.identity(ty).expect("a fold has an identity"));
                let active = this.active_lanes(first);
                let values = this.select(active, values, identity);
                this.fold(op, collective, values, identity)
            } else {
                let lanes = this.load_home(homes[1], first, Self::SUBGROUP);
                let lanes = this.binary_constant(BinaryOp::And, lanes, (SUBGROUP_SIZE - 1).into());
                this.compound(Compound::LookUp, &[values, lanes])
            };
            this.store_home(result, first, values);
        });
    }

    /// The order is spelled out, so that floats round alike on every target.
    fn fold(&mut self, op: BinaryOp, collective: Collective, mut values: Value, identity: Value) -> Value {
        let shuffle = |this: &mut Self, values, source: &dyn Fn(u16) -> u16| {
            this.emit(Op::Shuffle((0..LANES).map(source).collect()), this.type_of(values), &[values, identity])
        };
        let shift =
            |this: &mut Self, values, by: u16| shuffle(this, values, &|lane| lane.checked_sub(by).unwrap_or(LANES));
        for distance in (0..LANES.ilog2()).map(|power| 1 << power) {
            let others = match collective {
                Collective::Reduce(cluster) if u32::from(distance) >= cluster => break,
                Collective::Reduce(_) => shuffle(self, values, &|lane| lane ^ distance),
                Collective::Inclusive | Collective::Exclusive => shift(self, values, distance),
            };
            values = self.binary(op, others, values);
        }
        if collective == Collective::Exclusive { shift(self, values, 1) } else { values }
    }
}
