//! Selects that need no blend.

use vplan_core::ir::BinaryOp::*;
use vplan_core::ir::*;

use super::Legalizer;

impl Legalizer<'_> {
    pub(super) fn simplify_select(&mut self, mask: Value, then: Value, otherwise: Value) -> Option<Value> {
        if let Some(inverse) = self.as_not(mask) {
            return Some(self.select(inverse, otherwise, then));
        }
        if let Some(extreme) = self.float_extreme(mask, then, otherwise) {
            return Some(extreme);
        }
        if self.type_of(mask).is_int() {
            return None;
        }
        let ty = self.type_of(then);
        let keeps = |graph: &mut Self, mask: Value, x: Value| {
            let (lanes, x) = (graph.mask_to_integers(mask), graph.as_integers(x, ty.bits()));
            let kept = graph.binary(And, lanes, x);
            graph.reinterpret(kept, ty.element)
        };
        if self.as_constant(otherwise) == Some(0) {
            return Some(keeps(self, mask, then));
        }
        if self.as_constant(then) == Some(0) {
            let (lanes, x) = (self.mask_to_integers(mask), self.as_integers(otherwise, ty.bits()));
            let kept = self.machine(MachineOp::AndNot, self.type_of(x), &[lanes, x]);
            return Some(self.reinterpret(kept, ty.element));
        }
        // `mask ? x op y : x` is `x op (y & mask)`, which needs no blend and keeps the mask off the path from `x`.
        let (&Op::Binary(op @ (Add | Sub | Or | Xor)), &[x, y]) = self.definition(then)? else { return None };
        let y = if x == otherwise { y } else { Some(x).filter(|_| y == otherwise && op.commutes())? };
        if op == Add && self.as_constant(y) == Some(1) {
            let lanes = self.mask_to_integers(mask);
            return Some(self.binary(Sub, otherwise, lanes));
        }
        let y = keeps(self, mask, y);
        Some(self.binary(op, otherwise, y))
    }

    /// A float minimum or maximum, or the outer half of a clamp.
    fn float_extreme(&mut self, mask: Value, then: Value, otherwise: Value) -> Option<Value> {
        // Numbers that are equal have the same bits, unless they are zeros.
        let is_nonzero =
            |value| self.as_constant(value).is_some_and(|bits| bits << (65 - self.type_of(value).bits()) != 0);
        let (lesser, greater) = match self.definition(mask)? {
            (&Op::Compare(Predicate::OLE), &[x, y]) | (&Op::Compare(Predicate::OGE), &[y, x])
                if is_nonzero(x) || is_nonzero(y) =>
            {
                (x, y)
            }
            (&Op::Compare(Predicate::OLT), &[x, y]) | (&Op::Compare(Predicate::OGT), &[y, x]) => (x, y),
            _ => return None,
        };
        let (op, opposite, other) = match then {
            _ if then == lesser => (FLesser, FGreater, greater),
            _ if then == greater => (FGreater, FLesser, lesser),
            _ => return None,
        };
        // Where `other` is past the bound `then`, the opposite bound has left it alone.
        let float = |value: Value| Some(eval::float_value(self.as_constant(value)?, self.type_of(value).element));
        let clamps = self.as_binary(otherwise, opposite).is_some_and(|(bound, inner)| {
            let is_beyond = float(then)
                .zip(float(bound))
                .is_some_and(|(own, bound)| if op == FGreater { own < bound } else { own > bound });
            inner == other && is_beyond
        });
        let ty = self.type_of(then);
        let has_form = self.fits(ty) && self.form(&Instruction::new(Op::Binary(op), ty, &[then, otherwise])).is_some();
        (has_form && (otherwise == other || clamps)).then(|| self.binary(op, then, otherwise))
    }

    /// Chooses between a constant and a converted float before the conversion, where the mask has the float's width.
    pub(super) fn select_before_conversion(&mut self, instruction: &Instruction) -> Option<Value> {
        let &[mask, then, otherwise] = &instruction.operands[..] else { return None };
        let converted = if self.as_constant(then).is_some() { otherwise } else { then };
        let constant = self.as_constant(if converted == then { otherwise } else { then })?;
        let Instruction { op: Op::Cast(cast @ CastOp::FloatToInt(sign)), ty, operands, .. } =
            self.original(converted)?
        else {
            return None;
        };
        let (cast, sign, ty, float) = (*cast, *sign, *ty, operands[0]);
        let compares_floats =
            matches!(self.definition(mask)?, (Op::Compare(_), &[x, _]) if self.type_of(x) == self.type_of(float));
        if !compares_floats || ty.bits() > 16 || instruction.length.is_some() {
            return None;
        }
        let constant = self.float(self.type_of(float), sign.read(constant, ty.bits()) as f64);
        let chosen =
            if converted == then { self.select(mask, float, constant) } else { self.select(mask, constant, float) };
        Some(self.cast(cast, chosen, ty.element))
    }
}
