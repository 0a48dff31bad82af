//! Scalar evolution: integers and pointers as `start + iteration * step`, with a step for each loop.
//!
//! A form holds, in wrapping arithmetic, in every iteration in which the value is not poison. Where it holds only for a
//! while, or only if a test passes, it says so in its assumptions.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::linear::{Arithmetic, Invariance, Linear};
use super::terms::{Term, Terms};
use super::{Assumption, Graph, Node, piecewise};
use crate::ir::{BinaryOp, CastOp, Emit, Flags, Op, Sign, Type, low_bits};

/// A graph in which some loops, numbered from zero, are being studied.
pub(crate) trait Loops: Graph + Invariance<Self::Value> {
    /// Whether there is one loop, which can run in rounds. A value that is affine only in pieces then has a form too.
    const HAS_ROUNDS: bool;

    /// Whether `value` may change with the iterations of those loops.
    fn varies(&self, value: Self::Value) -> bool;
}

/// A value whose start and steps do not vary.
#[derive(Clone, Debug)]
pub(crate) struct Affine<V> {
    pub start: Linear<V>,
    /// By the number of the loop, with no zero at the end.
    pub steps: SmallVec<[Linear<V>; 1]>,
    pub assumptions: SmallVec<[(Assumption, V); 1]>,
}

impl<V> Default for Affine<V> {
    fn default() -> Self {
        Self { start: Linear::default(), steps: SmallVec::new(), assumptions: SmallVec::new() }
    }
}

impl<V: Copy + Ord> Affine<V> {
    pub fn uniform(start: Linear<V>) -> Self {
        Self { start, ..Self::default() }
    }

    /// The form that moves with loop `number` alone.
    pub fn stepping(start: Linear<V>, number: usize, step: Linear<V>) -> Self {
        let steps = std::iter::repeat_n(Linear::default(), number).chain([step]).collect();
        Self { steps, ..Self::uniform(start) }.trimmed()
    }

    /// Its step in the first loop.
    pub fn step(&self) -> Linear<V> {
        self.steps.first().cloned().unwrap_or_default()
    }

    pub fn is_uniform(&self) -> bool {
        self.steps.is_empty()
    }

    /// `self + factor * other`, in `bits`.
    pub fn plus(&self, factor: i64, other: &Self, bits: u32) -> Self {
        let (mut assumptions, mut steps) = (self.assumptions.clone(), self.steps.clone());
        assumptions.extend(other.assumptions.iter().copied().filter(|each| !self.assumptions.contains(each)));
        steps.resize(steps.len().max(other.steps.len()), Linear::default());
        steps.iter_mut().zip(&other.steps).for_each(|(own, added)| *own = own.plus(factor, added, bits));
        Self { start: self.start.plus(factor, &other.start, bits), steps, assumptions }.trimmed()
    }

    /// Whether it only holds within a round.
    pub fn is_piecewise(&self) -> bool {
        self.assumptions.iter().any(|assumed| assumed.0 == Assumption::Round)
    }

    /// The same with `change` made to its start and each step.
    fn map(&self, mut change: impl FnMut(&Linear<V>) -> Linear<V>) -> Self {
        let (start, steps) = (change(&self.start), self.steps.iter().map(change).collect());
        Self { start, steps, assumptions: self.assumptions.clone() }.trimmed()
    }

    pub fn trimmed(mut self) -> Self {
        while self.steps.last().is_some_and(|step| step.as_constant() == Some(0)) {
            self.steps.pop();
        }
        self
    }
}

/// The sign and width to which a value is extended, if it is.
type Extension = Option<(Sign, u32)>;

/// Works out forms, and remembers them. Every call must be given the same graph, which may have grown.
pub(crate) struct Scev<V> {
    pub terms: Terms<V>,
    known: FxHashMap<(V, Extension), Option<Affine<Term>>>,
    /// Values that a guard holds to be one.
    ones: Vec<V>,
    depth: u32,
}

/// Definitions further than this from the value asked about are not looked into.
const DEPTH: u32 = 40;

impl<V: Copy + Ord + std::hash::Hash> Scev<V> {
    pub fn new(index_type: Type, ones: Vec<V>) -> Self {
        Self { terms: Terms::new(index_type), known: FxHashMap::default(), ones, depth: 0 }
    }

    /// The form of `value`, if it has one.
    pub fn of(&mut self, graph: &impl Loops<Value = V>, value: V) -> Option<Affine<Term>> {
        self.form(graph, value, None)
    }

    /// The form of `value`, or of its extension with a sign to a width.
    fn form(&mut self, graph: &impl Loops<Value = V>, value: V, extension: Extension) -> Option<Affine<Term>> {
        let ty = graph.type_of(value);
        if !ty.is_int() && !ty.is_pointer() {
            return None;
        }
        if self.ones.contains(&value) {
            return Some(Affine::uniform(Linear::constant(1)));
        }
        if let Some(bits) = constant(graph, value).filter(|_| ty.is_int()) {
            let sign = extension.map_or(Sign::Signed, |(sign, _)| sign);
            return Some(Affine::uniform(Linear::constant(sign.read(bits, ty.bits()) as i64)));
        }
        if let Some(known) = self.known.get(&(value, extension)) {
            return known.clone();
        }
        self.depth += 1;
        let derived = (self.depth < DEPTH).then(|| self.derive(graph, value, extension)).flatten();
        let form = derived.or_else(|| self.fall_back(graph, value, extension));
        self.depth -= 1;
        self.known.insert((value, extension), form.clone());
        form
    }

    fn leaf(&mut self, graph: &impl Loops<Value = V>, value: V) -> Term {
        self.terms.value(value, graph.type_of(value), graph.is_invariant(value))
    }

    fn fall_back<G: Loops<Value = V>>(&mut self, graph: &G, value: V, extension: Extension) -> Option<Affine<Term>> {
        if !graph.varies(value) {
            let leaf = self.leaf(graph, value);
            let term = extension.map_or(leaf, |(sign, bits)| self.terms.resize(sign, leaf, bits));
            return Some(Affine::uniform(Linear::of(&self.terms, term)));
        }
        let Some((sign, bits)) = extension else {
            return (G::HAS_ROUNDS && self.depth < DEPTH).then(|| piecewise::derive(self, graph, value))?;
        };
        let narrow = (self.depth < DEPTH).then(|| self.of(graph, value))??;
        if G::HAS_ROUNDS {
            return piecewise::extend(&mut self.terms, &narrow, graph.type_of(value), sign, bits);
        }
        let mut wide = self.convert(&narrow, bits, |terms, term| terms.resize(Sign::Signed, term, bits));
        wide.assumptions.push((Assumption::NoWrap(sign), self.leaf(graph, value)));
        Some(wide)
    }

    fn derive<G: Loops<Value = V>>(&mut self, graph: &G, value: V, extension: Extension) -> Option<Affine<Term>> {
        let ty = graph.type_of(value);
        let bits = extension.map_or(ty.element.bits(graph.index_type().bits() as u8), |(_, bits)| bits);
        // An extension moves inside an operation that promises not to wrap.
        let distributes = |flags: Flags| extension.is_none_or(|(sign, _)| flags.contains(Flags::no_wrap(sign)));
        let (op, operands, flags) = match graph.node(value) {
            Node::Operation(op, operands, flags) => (op, operands, flags),
            Node::Counter { number, start, step, flags } if distributes(flags) => {
                let (start, step) = (self.form(graph, start, extension)?, self.form(graph, step, extension)?);
                let moving = Affine::stepping(Linear::default(), number, step.start.clone());
                return step
                    .is_uniform()
                    .then(|| start.plus(1, &Affine { assumptions: step.assumptions, ..moving }, bits));
            }
            Node::Counter { .. } | Node::Input(_) | Node::Merge(_) | Node::Opaque => return None,
        };
        let mut operand = |place: usize| self.form(graph, operands[place], extension);
        match *op {
            Op::Binary(BinaryOp::Add) | Op::PtrAdd if distributes(flags) => {
                Some(operand(0)?.plus(1, &operand(1)?, bits))
            }
            Op::Binary(BinaryOp::Sub) if distributes(flags) => Some(operand(0)?.plus(-1, &operand(1)?, bits)),
            Op::Binary(BinaryOp::Or) => {
                let (x, y) = (operand(0)?, operand(1)?);
                let zeros = x.steps.iter().map(Linear::low_zeros).fold(x.start.low_zeros(), u32::min);
                let fills_zeros =
                    y.start.as_constant().is_some_and(|low| low >= 0 && 64 - low.leading_zeros() <= zeros);
                (flags.contains(Flags::DISJOINT) || fills_zeros && y.is_uniform()).then(|| x.plus(1, &y, bits))
            }
            Op::Binary(BinaryOp::Xor) if extension.is_none_or(|(sign, _)| sign == Sign::Signed) => {
                constant(graph, operands[1]).filter(|&mask| mask == low_bits(ty.bits()))?;
                Some(Affine::uniform(Linear::constant(-1)).plus(-1, &operand(0)?, bits))
            }
            Op::Binary(BinaryOp::Shl) if distributes(flags) => {
                let amount = constant(graph, operands[1]).filter(|&amount| amount < ty.bits().into())?;
                Some(Affine::default().plus(1 << amount, &operand(0)?, bits))
            }
            Op::Binary(BinaryOp::Mul) if distributes(flags) => {
                let (x, y) = (operand(0)?, operand(1)?);
                if y.is_uniform() { self.multiply(&x, &y, bits) } else { self.multiply(&y, &x, bits) }
            }
            // This is how LLVM extends the low half of a value.
            Op::Binary(BinaryOp::AShr)
                if let Node::Operation(Op::Binary(BinaryOp::Shl), &[wide, up], _) = graph.node(operands[0])
                    && G::HAS_ROUNDS
                    && bits == 64
                    && ty.bits() == 64
                    && [up, operands[1]].iter().all(|&amount| constant(graph, amount) == Some(32)) =>
            {
                let wide = self.of(graph, wide)?;
                let low = self.convert(&wide, 32, |terms, term| terms.resize(Sign::Signed, term, 32));
                extension.is_none().then(|| piecewise::extend(&mut self.terms, &low, Type::I32, Sign::Signed, 64))?
            }
            Op::Binary(op @ (BinaryOp::LShr | BinaryOp::AShr)) if extension.is_none() && G::HAS_ROUNDS => {
                let sign = if op == BinaryOp::AShr { Sign::Signed } else { Sign::Unsigned };
                let (shifted, amount) = (operand(0)?, constant(graph, operands[1])?);
                piecewise::shift_right(&mut self.terms, &shifted, ty, sign, amount)
            }
            Op::Cast(op) => self.cast(graph, (op, operands[0], flags), extension, bits),
            _ => None,
        }
    }

    fn cast(
        &mut self,
        graph: &impl Loops<Value = V>,
        (op, source, flags): (CastOp, V, Flags),
        extension: Extension,
        bits: u32,
    ) -> Option<Affine<Term>> {
        match (op, extension) {
            (CastOp::Extend(Sign::Signed), Some((Sign::Unsigned, _))) => None,
            (CastOp::Extend(sign), _) => {
                let as_signed = flags.contains(Flags::NON_NEGATIVE) && graph.varies(source);
                self.form(graph, source, Some((if as_signed { Sign::Signed } else { sign }, bits)))
            }
            (CastOp::Trunc, Some((sign, _))) if flags.contains(Flags::no_wrap(sign)) => {
                (graph.type_of(source).bits() == bits).then(|| self.of(graph, source))?
            }
            (CastOp::Trunc, None) => {
                let wide = self.of(graph, source)?;
                Some(self.convert(&wide, bits, |terms, term| terms.resize(Sign::Signed, term, bits)))
            }
            (CastOp::PtrToInt, None) => self.of(graph, source).map(|form| self.convert(&form, bits, Terms::as_integer)),
            _ => None,
        }
    }

    fn convert(
        &mut self,
        form: &Affine<Term>,
        bits: u32,
        convert: impl Fn(&mut Terms<V>, Term) -> Term,
    ) -> Affine<Term> {
        form.map(|part| part.map(&mut self.terms, bits, &convert))
    }

    fn multiply(&mut self, x: &Affine<Term>, factor: &Affine<Term>, bits: u32) -> Option<Affine<Term>> {
        if !factor.is_uniform() || !factor.assumptions.is_empty() {
            return None;
        }
        if let Some(factor) = factor.start.as_constant() {
            return Some(Affine::default().plus(factor, x, bits));
        }
        let symbol = factor.start.build(&mut self.terms, Type::int(bits));
        Some(x.map(|part| {
            let scaled =
                part.symbolic().map(&mut self.terms, bits, |terms, term| terms.binary(BinaryOp::Mul, term, symbol));
            scaled.plus(part.constant, &factor.start, bits)
        }))
    }
}

fn constant<G: Graph>(graph: &G, value: G::Value) -> Option<u64> {
    if let Node::Operation(&Op::Const(bits), ..) = graph.node(value) { Some(bits) } else { None }
}
