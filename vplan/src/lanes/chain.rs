//! The next value of a phi as `phi op x op y ..`, for one associative operation and values that do not depend on it.

use super::challenge::Challenge;
use super::phi_users::PhiUsers;
use crate::ir::{BinaryOp, CastOp, Compound, Emit, Flags, Op, Sign};
use crate::lanes::Recognizing;
use crate::plan::{Editor, Recipe, RecipeId, RecipeMap};

/// One value that an iteration folds in.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Link {
    pub value: RecipeId,
    pub subtracts: bool,
    pub mask: Option<RecipeId>,
}

/// The operation of a chain.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Fold {
    Binary(BinaryOp),
    /// Saturating sums and differences.
    Saturating(Sign),
}

#[derive(Debug)]
pub(crate) struct Chain {
    pub fold: Fold,
    /// In source order.
    pub links: Vec<Link>,
    /// The flags that all of its operations have.
    pub flags: Flags,
    /// Whether a link is a multiply that the target may fuse with its add.
    pub has_multiply_add: bool,
    /// If the chain cuts the value, how many low bits are carried round the loop.
    pub low_bits: Option<u32>,
}

/// A value on the way from the phi: the links so far, as a path in a tree.
type Path = Option<usize>;

struct Tracer<'a> {
    editor: Editor<'a>,
    users: &'a PhiUsers,
    phi: RecipeId,
    paths: RecipeMap<Path>,
    tree: Vec<(Path, Link)>,
    fold: Option<Fold>,
    flags: Flags,
    has_multiply_add: bool,
    low_bits: Option<u32>,
}

/// The chain of `phi`, if it has one. Adds the masks of its links at the end of the body.
pub(crate) fn trace(loop_plan: &mut Recognizing, users: &PhiUsers, phi: RecipeId) -> Option<Chain> {
    let next = loop_plan.ends(phi).1;
    let (mut on_the_way, mut pending) = (RecipeMap::new(), vec![next]);
    while let Some(id) = pending.pop() {
        if id != phi && users.depends(id, phi) && on_the_way.insert(id, ()).is_none() {
            pending.extend(loop_plan.plan[id].inputs());
        }
    }
    let order: Vec<_> =
        loop_plan.plan[loop_plan.body].recipes.iter().copied().filter(|&id| on_the_way.contains_key(id)).collect();
    let mut tracer = Tracer {
        editor: loop_plan.body(),
        users,
        phi,
        paths: [(phi, None)].into_iter().collect(),
        tree: Vec::new(),
        fold: None,
        flags: Flags::all(),
        has_multiply_add: false,
        low_bits: None,
    };
    for id in order {
        if let Some(path) = tracer.step(id) {
            tracer.paths.insert(id, path);
        }
    }
    let links = tracer.links_since(None, *tracer.paths.get(next)?);
    let Tracer { fold, flags, has_multiply_add, low_bits, .. } = tracer;
    use BinaryOp::{Add, And, Mul, Or, Xor};
    let keeps_low_bits = matches!(fold?, Fold::Binary(Add | Mul | And | Or | Xor));
    (keeps_low_bits || low_bits.is_none()).then_some(Chain { fold: fold?, links, flags, has_multiply_add, low_bits })
}

impl Tracer<'_> {
    fn step(&mut self, id: RecipeId) -> Option<Path> {
        use BinaryOp::*;
        let recipe = self.editor.plan[id].clone();
        let x = *recipe.operands.first()?;
        match *self.editor.plan.operation(id)?.0 {
            Op::Select => self.select(&recipe),
            Op::PtrAdd => self.link(Fold::Binary(Add), x, recipe.operands[1], false, recipe.flags),
            Op::Binary(Sub) => self.link(Fold::Binary(Add), x, recipe.operands[1], true, recipe.flags),
            Op::Binary(FSub) => self.link(Fold::Binary(FAdd), x, recipe.operands[1], true, recipe.flags),
            Op::Binary(And) if let Some(bits) = self.cut_width(&recipe) => self.cut(x, bits),
            Op::Binary(op) if op.commutes() => {
                self.commuted_link(Fold::Binary(op), x, recipe.operands[1], recipe.flags)
            }
            Op::Compound(Compound::AddSat(sign)) => {
                self.commuted_link(Fold::Saturating(sign), x, recipe.operands[1], recipe.flags)
            }
            Op::Compound(Compound::SubSat(sign)) => {
                self.link(Fold::Saturating(sign), x, recipe.operands[1], true, recipe.flags)
            }
            Op::Compound(Compound::MulAdd) => self.multiply_add(&recipe),
            Op::Cast(CastOp::Trunc) => self.cut(x, recipe.ty.bits()),
            Op::Cast(CastOp::Extend(_)) => self.cut(x, self.editor.type_of(x).bits()),
            _ => None,
        }
    }

    fn cut_width(&self, recipe: &Recipe) -> Option<u32> {
        let mask = self.editor.as_constant(recipe.operands[1])?;
        (mask != 0 && mask & mask.wrapping_add(1) == 0).then(|| mask.count_ones())
    }

    fn cut(&mut self, carried: RecipeId, bits: u32) -> Option<Path> {
        self.low_bits = Some(self.low_bits.map_or(bits, |known| known.min(bits)));
        self.paths.get(carried).copied()
    }

    fn commuted_link(&mut self, fold: Fold, x: RecipeId, y: RecipeId, flags: Flags) -> Option<Path> {
        let (carried, value) = if self.users.depends(x, self.phi) { (x, y) } else { (y, x) };
        self.link(fold, carried, value, false, flags)
    }

    fn link(&mut self, fold: Fold, carried: RecipeId, value: RecipeId, subtracts: bool, flags: Flags) -> Option<Path> {
        let before = *self.paths.get(carried)?;
        if self.users.depends(value, self.phi) || *self.fold.get_or_insert(fold) != fold {
            return None;
        }
        self.flags &= flags;
        self.tree.push((before, Link { value, subtracts, mask: None }));
        Some(Some(self.tree.len() - 1))
    }

    fn multiply_add(&mut self, recipe: &Recipe) -> Option<Path> {
        let factors = &recipe.operands[..2];
        if factors.iter().any(|&factor| self.users.depends(factor, self.phi)) {
            return None;
        }
        let flags = recipe.flags | Flags::CONTRACT;
        let product = self.editor.emit_with(Op::Binary(BinaryOp::FMul), recipe.ty, factors, flags);
        self.has_multiply_add = true;
        self.link(Fold::Binary(BinaryOp::FAdd), recipe.operands[2], product, false, flags)
    }

    fn select(&mut self, recipe: &Recipe) -> Option<Path> {
        let &[condition, then, otherwise] = &recipe.operands[..] else { return None };
        if recipe.ty.is_boolean()
            && let Some((op, other)) = match (self.editor.as_constant(then), self.editor.as_constant(otherwise)) {
                (Some(1), _) => Some((BinaryOp::Or, otherwise)),
                (_, Some(0)) => Some((BinaryOp::And, then)),
                _ => None,
            }
        {
            // The second operand of a short-circuit operation may be poison where it is not looked at.
            let other = match self.users.depends(other, self.phi) {
                true => other,
                false => self.editor.unary(crate::ir::UnaryOp::Freeze, other),
            };
            let (carried, value) =
                if self.users.depends(other, self.phi) { (other, condition) } else { (condition, other) };
            return self.link(Fold::Binary(op), carried, value, false, recipe.flags);
        }
        if self.users.depends(condition, self.phi) {
            return self.extreme(condition, then, otherwise);
        }
        let (then, otherwise) = (*self.paths.get(then)?, *self.paths.get(otherwise)?);
        let (mut shared, mut other) = (then, otherwise);
        while shared != other {
            (shared, other) = (self.tree[shared.max(other)?].0, shared.min(other));
        }
        let mut path = shared;
        for (arm, holds) in [(then, true), (otherwise, false)] {
            for link in self.links_since(shared, arm) {
                let taken = if holds { condition } else { self.editor.not(condition) };
                let mask = link.mask.map_or(taken, |inner| self.editor.both(taken, inner));
                self.tree.push((path, Link { mask: Some(mask), ..link }));
                path = Some(self.tree.len() - 1);
            }
        }
        (self.tree.len() < 4 * super::MOST_INSTRUCTIONS).then_some(path)
    }

    /// An integer minimum or maximum that is written as a comparison and a select.
    fn extreme(&mut self, condition: RecipeId, then: RecipeId, otherwise: RecipeId) -> Option<Path> {
        let keeps_on_true = self.users.depends(then, self.phi);
        let (carried, value) = if keeps_on_true { (then, otherwise) } else { (otherwise, then) };
        let challenge = Challenge::of(&mut self.editor, condition, keeps_on_true, carried)?;
        let is_independent = challenge
            .mask
            .is_none_or(|mask| self.users.new_sources(self.editor.plan, mask) & self.users.sources(self.phi) == 0);
        if challenge.value != value || !is_independent || !self.editor.type_of(value).is_int() {
            return None;
        }
        let path = self.link(Fold::Binary(challenge.op()), carried, value, false, Flags::empty())?;
        self.tree[path?].1.mask = challenge.mask;
        Some(path)
    }

    fn links_since(&self, start: Path, end: Path) -> Vec<Link> {
        let places = std::iter::successors(end, |&place| self.tree[place].0).take_while(|&place| Some(place) != start);
        let mut links: Vec<Link> = places.map(|place| self.tree[place].1).collect();
        links.reverse();
        links
    }
}
