//! What is affine in one innermost loop of a function, worked out in its preheader.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::linear::{Arithmetic, Invariance, Linear};
use crate::analysis::scev::{Affine, Loops, Scev};
use crate::analysis::terms::{Leaf, Term};
use crate::analysis::trip_count::{Ramp, iterations_while};
use crate::analysis::{Graph, Node};
use crate::ir::cfg::Cfg;
use crate::ir::*;

/// An address or a product that advances by an invariant.
pub(super) struct Stream {
    pub start: Value,
    pub step: Value,
}

pub(super) struct Evolution {
    blocks: FxHashSet<Block>,
    inside: FxHashSet<Value>,
    /// The start and the step of each counter, with the promises of that step.
    counters: FxHashMap<Value, (Value, Value, Flags)>,
    scev: Scev<Value>,
    made: FxHashMap<Term, Value>,
}

impl Evolution {
    pub fn new(function: &Function, cfg: &Cfg, id: usize) -> Self {
        let shape = &cfg.loops[id];
        let data = shape.own_blocks.iter().map(|&block| &function[block]);
        let inside: FxHashSet<Value> =
            data.flat_map(|data| data.parameters.iter().chain(&data.instructions)).copied().collect();
        let passed = |from: Option<Block>| {
            let mut edges = from.into_iter().flat_map(|from| function[from].terminator.edges());
            edges.find(|edge| edge.target == shape.header).map_or(&[][..], |edge| &edge.arguments)
        };
        let counter = |(&parameter, &start, &next): (&Value, &Value, &Value)| {
            let (Op::Binary(BinaryOp::Add) | Op::PtrAdd, &[own, step]) = function.operation(next)? else { return None };
            (own == parameter && !inside.contains(&step)).then_some((parameter, (start, step, function[next].flags)))
        };
        let (starts, nexts) = (passed(cfg.immediate_dominator(shape.header)), passed(Some(shape.latches[0])));
        let counters =
            itertools::izip!(&function[shape.header].parameters, starts, nexts).filter_map(counter).collect();
        let (blocks, scev) = (shape.own_blocks.iter().copied().collect(), Scev::new(function.index_type(), Vec::new()));
        Self { blocks, inside, counters, scev, made: FxHashMap::default() }
    }

    /// For how many iterations `block` surely does not leave the loop, and the place of the edge that it takes in them.
    pub fn passes(&mut self, before: &mut Cursor, block: Block) -> Option<(Value, usize)> {
        let Terminator::Branch(test, edges) = &before.function[block].terminator else { return None };
        let stays = 1 - edges.iter().position(|edge| !self.blocks.contains(&edge.target))?;
        let (&Op::Compare(predicate), &[x, y]) = before.function.operation(*test)? else { return None };
        let ty = if before.type_of(x).is_pointer() { before.index_type() } else { before.type_of(x) };
        let mut predicate = if stays == 0 { predicate } else { predicate.inverse() };
        let (mut moving, mut fixed) = (self.form(before.function, x)?, self.form(before.function, y)?);
        if moving.is_uniform() {
            (moving, fixed, predicate) = (fixed, moving, predicate.swapped());
        }
        let step = moving.step().as_constant().filter(|_| fixed.is_uniform() && !ty.is_boolean())?;
        let [first, bound] = [moving.start, fixed.start].map(|sum| self.build(before, &sum, ty));
        let run = iterations_while(before, predicate, Ramp { first, step }, bound)?;
        Some((before.as_count(run.count), stays))
    }

    /// At most `most` streams, and the addresses and products of `blocks` that are one of them plus a constant.
    pub fn streams(
        &mut self,
        before: &mut Cursor,
        blocks: &[Block],
        most: usize,
    ) -> (Vec<Stream>, FxHashMap<Value, (usize, i64)>) {
        let function = &*before.function;
        let instructions = blocks.iter().flat_map(|&block| &function[block].instructions);
        let addresses = instructions
            .clone()
            .filter(|&&value| function[value].op.access().is_some())
            .map(|&access| function[access].operands[0]);
        let is_index = |product: Value| {
            instructions.clone().any(|&user| function[user].op == Op::PtrAdd && function[user].operands[1] == product)
        };
        let products = instructions
            .clone()
            .copied()
            .filter(|&value| function[value].op == Op::Binary(BinaryOp::Mul) && !is_index(value));
        let candidates: Vec<Value> =
            addresses.chain(products).filter(|value| !self.counters.contains_key(value)).collect();
        let (mut shapes, mut streams, mut stepped) = (Vec::new(), Vec::new(), FxHashMap::default());
        for value in candidates {
            let Some(form) = self.form(before.function, value).filter(|form| !form.is_uniform()) else { continue };
            let (ty, shape) = (before.type_of(value), (before.type_of(value), form.start.symbolic(), form.step()));
            if !shapes.contains(&shape) && shapes.len() < most {
                let step = self.build(before, &shape.2, if ty.is_pointer() { before.index_type() } else { ty });
                streams.push(Stream { start: self.build(before, &shape.1, ty), step });
                shapes.push(shape.clone());
            }
            stepped.extend(
                shapes.iter().position(|known| *known == shape).map(|place| (value, (place, form.start.constant))),
            );
        }
        (streams, stepped)
    }

    fn form(&mut self, function: &Function, value: Value) -> Option<Affine<Term>> {
        let view = View { function, inside: &self.inside, counters: &self.counters };
        self.scev.of(&view, value).filter(|form| form.assumptions.is_empty())
    }

    fn build(&mut self, before: &mut Cursor, sum: &Linear<Term>, ty: Type) -> Value {
        let term = sum.build(&mut self.scev.terms, ty);
        self.scev.terms.expand(term, before, &mut self.made, &mut |_, leaf| match leaf {
            Leaf::Value(value) => value,
            Leaf::RoundStart => unreachable!("a scalar loop has no rounds"),
        })
    }
}

struct View<'a> {
    function: &'a Function,
    inside: &'a FxHashSet<Value>,
    counters: &'a FxHashMap<Value, (Value, Value, Flags)>,
}

impl Graph for View<'_> {
    type Value = Value;

    fn index_type(&self) -> Type {
        self.function.index_type()
    }

    fn type_of(&self, value: Value) -> Type {
        self.function[value].ty
    }

    /// What stands before the loop is taken as it is: its promises may not hold where the loop does not use it.
    fn node(&self, value: Value) -> Node<'_, Value> {
        let Instruction { op, operands, flags, .. } = &self.function[value];
        match self.counters.get(&value) {
            Some(&(start, step, flags)) => Node::Counter { number: 0, start, step, flags },
            None if op.floats() || self.varies(value) && *op != Op::Parameter => Node::Operation(op, operands, *flags),
            None => Node::Opaque,
        }
    }
}

impl Invariance<Value> for View<'_> {
    fn is_invariant(&self, value: Value) -> bool {
        !self.varies(value)
    }
}

impl Loops for View<'_> {
    const HAS_ROUNDS: bool = false;

    fn varies(&self, value: Value) -> bool {
        self.inside.contains(&value)
    }
}
