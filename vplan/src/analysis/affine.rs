//! Integers and pointers as `start + iteration * step`.
//!
//! A form holds in every iteration in which the value is not poison. Where it holds only for a while, or only if a
//! check passes, it says so in its needs, and whoever relies on it commits the plan to them.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::linear::Linear;
use super::piecewise;
use super::variation::Variation;
use crate::ir::{BinaryOp, CastOp, Emit, Flags, Op, Sign};
use crate::plan::{Editor, Kind, RecipeId, Role};

/// A value whose start and step are the same in every lane.
#[derive(Clone, Debug, Default)]
pub(crate) struct Affine {
    pub start: Linear,
    pub step: Linear,
    /// The bounds and checks under which the form holds.
    pub needs: SmallVec<[(Role, RecipeId); 1]>,
}

impl Affine {
    pub fn uniform(start: Linear) -> Self {
        Self { start, ..Self::default() }
    }

    pub fn is_uniform(&self) -> bool {
        self.step.as_constant() == Some(0)
    }

    /// `self + factor * other`, in `bits`.
    pub fn plus(&self, factor: i64, other: &Self, bits: u32) -> Self {
        let mut needs = self.needs.clone();
        needs.extend(other.needs.iter().copied().filter(|need| !self.needs.contains(need)));
        Self {
            start: self.start.plus(factor, &other.start, bits),
            step: self.step.plus(factor, &other.step, bits),
            needs,
        }
    }

    /// Whether it only holds within a round.
    pub fn is_piecewise(&self) -> bool {
        self.needs.iter().any(|need| need.0 == Role::Room)
    }

    fn map(&self, editor: &mut Editor, bits: u32, convert: impl Fn(&mut Editor, RecipeId) -> RecipeId + Copy) -> Self {
        let (start, step) = (self.start.map(editor, bits, convert), self.step.map(editor, bits, convert));
        Self { start, step, needs: self.needs.clone() }
    }
}

/// The sign and width to which a value is extended, if it is.
type Extension = Option<(Sign, u32)>;

/// Works out the forms of recipes. It adds the uniform recipes that forms are made of through the caller's editor.
pub(crate) struct Evolution {
    pub variation: Variation,
    known: FxHashMap<(RecipeId, Extension), Option<Affine>>,
    ones: Vec<RecipeId>,
    depth: u32,
}

/// Definitions further than this from the value asked about are not looked into.
const DEPTH: u32 = 40;

impl Evolution {
    pub fn new(variation: Variation, ones: Vec<RecipeId>) -> Self {
        Self { variation, known: FxHashMap::default(), ones, depth: 0 }
    }

    /// The form of `id`, if it has one.
    pub fn of(&mut self, editor: &mut Editor, id: RecipeId) -> Option<Affine> {
        self.form(editor, id, None)
    }

    /// The start and step of `id` as invariant recipes, if they hold throughout the loop.
    pub fn start_and_step(&mut self, editor: &mut Editor, id: RecipeId) -> Option<(RecipeId, RecipeId)> {
        let recipe = &editor.plan[id];
        if recipe.kind == Kind::Induction {
            return Some((recipe.operands[0], recipe.operands[1]));
        }
        let (ty, form) = (recipe.ty, self.of(editor, id)?);
        let is_known =
            form.needs.is_empty() && form.start.is_invariant(editor.plan) && form.step.is_invariant(editor.plan);
        let step_type = if ty.is_pointer() { editor.index_type() } else { ty };
        is_known.then(|| (form.start.build(editor, ty), form.step.build(editor, step_type)))
    }

    /// The form of `id`, or of its extension with a sign to a width.
    fn form(&mut self, editor: &mut Editor, id: RecipeId, extension: Extension) -> Option<Affine> {
        let ty = editor.type_of(id);
        if !ty.is_int() && !ty.is_pointer() {
            return None;
        }
        if self.ones.contains(&id) {
            return Some(Affine::uniform(Linear::constant(1)));
        }
        if let Some(known) = self.known.get(&(id, extension)) {
            return known.clone();
        }
        self.depth += 1;
        let derived = (self.depth < DEPTH).then(|| self.derive(editor, id, extension)).flatten();
        let form = derived.or_else(|| self.fall_back(editor, id, extension));
        self.depth -= 1;
        self.known.insert((id, extension), form.clone());
        form
    }

    fn fall_back(&mut self, editor: &mut Editor, id: RecipeId, extension: Extension) -> Option<Affine> {
        if !self.variation.varies(id) && editor.plan[id].kind != Kind::Induction {
            let term = extension.map_or(id, |(sign, bits)| editor.resize(sign, id, bits));
            return Some(Affine::uniform(Linear::of(editor, term)));
        }
        match extension {
            _ if self.depth >= DEPTH => None,
            Some((sign, bits)) => {
                let (narrow, ty) = (self.of(editor, id)?, editor.type_of(id));
                piecewise::extend(editor, &narrow, ty, sign, bits)
            }
            None => piecewise::derive(self, editor, id),
        }
    }

    fn derive(&mut self, editor: &mut Editor, id: RecipeId, extension: Extension) -> Option<Affine> {
        let recipe = editor.plan[id].clone();
        let bits = extension.map_or(recipe.ty.element.bits(editor.index_type().bits() as u8), |(_, bits)| bits);
        // An extension moves inside an operation that promises not to wrap.
        let distributes = extension.is_none_or(|(sign, _)| recipe.flags.contains(Flags::no_wrap(sign)));
        let mut operand = |place: usize| self.form(editor, recipe.operands[place], extension);
        match recipe.kind {
            Kind::Induction if distributes => Some(Affine { step: operand(1)?.start, ..operand(0)? }),
            Kind::Op(Op::Binary(BinaryOp::Add) | Op::PtrAdd) if distributes => {
                Some(operand(0)?.plus(1, &operand(1)?, bits))
            }
            Kind::Op(Op::Binary(BinaryOp::Sub)) if distributes => Some(operand(0)?.plus(-1, &operand(1)?, bits)),
            Kind::Op(Op::Binary(BinaryOp::Or)) => {
                let (x, y) = (operand(0)?, operand(1)?);
                let zeros = x.start.low_zeros().min(x.step.low_zeros());
                let fills_zeros =
                    y.start.as_constant().is_some_and(|low| low >= 0 && 64 - low.leading_zeros() <= zeros);
                (recipe.flags.contains(Flags::DISJOINT) || fills_zeros && y.is_uniform()).then(|| x.plus(1, &y, bits))
            }
            Kind::Op(Op::Binary(BinaryOp::Xor)) if extension.is_none_or(|(sign, _)| sign == Sign::Signed) => {
                let inverted = operand(0)?;
                editor.as_not(id).map(|_| Affine::uniform(Linear::constant(-1)).plus(-1, &inverted, bits))
            }
            Kind::Op(Op::Binary(BinaryOp::Shl)) if distributes => {
                let shifted = operand(0)?;
                let amount =
                    editor.as_constant(recipe.operands[1]).filter(|&amount| amount < recipe.ty.bits().into())?;
                Some(Affine::default().plus(1 << amount, &shifted, bits))
            }
            Kind::Op(Op::Binary(BinaryOp::Mul)) if distributes => {
                let (x, y) = (operand(0)?, operand(1)?);
                if y.is_uniform() { multiply(editor, &x, &y, bits) } else { multiply(editor, &y, &x, bits) }
            }
            Kind::Op(Op::Binary(op @ (BinaryOp::LShr | BinaryOp::AShr))) if extension.is_none() => {
                let sign = if op == BinaryOp::AShr { Sign::Signed } else { Sign::Unsigned };
                let (shifted, amount) = (operand(0)?, editor.as_constant(recipe.operands[1])?);
                piecewise::shift_right(editor, &shifted, recipe.ty, sign, amount)
            }
            Kind::Op(Op::Cast(op)) => self.cast(editor, op, id, extension, bits),
            _ => None,
        }
    }

    fn cast(
        &mut self,
        editor: &mut Editor,
        op: CastOp,
        id: RecipeId,
        extension: Extension,
        bits: u32,
    ) -> Option<Affine> {
        let (source, flags) = (editor.plan[id].operands[0], editor.plan[id].flags);
        match (op, extension) {
            (CastOp::Extend(Sign::Signed), Some((Sign::Unsigned, _))) => None,
            (CastOp::Extend(sign), _) => {
                let as_signed = flags.contains(Flags::NON_NEGATIVE) && self.variation.varies(source);
                self.form(editor, source, Some((if as_signed { Sign::Signed } else { sign }, bits)))
            }
            (CastOp::Trunc, Some((sign, _))) if flags.contains(Flags::no_wrap(sign)) => {
                (editor.type_of(source).bits() == bits).then(|| self.of(editor, source))?
            }
            (CastOp::Trunc, None) => {
                Some(self.of(editor, source)?.map(editor, bits, |editor, term| editor.resize(Sign::Signed, term, bits)))
            }
            (CastOp::PtrToInt, None) => {
                Some(self.of(editor, source)?.map(editor, bits, |editor, term| editor.as_integer(term)))
            }
            _ => None,
        }
    }
}

fn multiply(editor: &mut Editor, x: &Affine, factor: &Affine, bits: u32) -> Option<Affine> {
    if !factor.is_uniform() || !factor.needs.is_empty() {
        return None;
    }
    if let Some(factor) = factor.start.as_constant() {
        return Some(Affine::default().plus(factor, x, bits));
    }
    let symbol = factor.start.build(editor, crate::ir::Type::int(bits));
    let [start, step] = [&x.start, &x.step].map(|part| {
        let scaled = part.symbolic().map(editor, bits, |editor, term| editor.binary(BinaryOp::Mul, term, symbol));
        scaled.plus(part.constant, &factor.start, bits)
    });
    Some(Affine { start, step, needs: x.needs.clone() })
}
