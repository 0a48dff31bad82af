//! Spells out the bits of a stage as one integer in memory.
//!
//! Under a mask that integer is a vector of bytes, of which only those with an active lane are touched.

use crate::ir::BinaryOp::{And, LShr, Or};
use crate::ir::{Access, CastOp, Emit, Lanes, Op, Predicate, Type, UnaryOp};
use crate::lanes::{Abilities, Outcome, Proven, Reason, Rounds, Stage, Tail};
use crate::plan::{Editor, Kind, Recipe, RecipeId};

pub(crate) struct BitmapWidener {
    vf: Lanes,
    /// Whether tests read their bits whole.
    reads_bytes: bool,
}

/// Where the bits of a vector are, and which of their bytes may be touched.
#[derive(Clone, Copy)]
struct Bytes {
    pointer: RecipeId,
    touched: Option<RecipeId>,
}

impl BitmapWidener {
    /// Fails if the loop writes a bitmap, and the vectors of `stage` are not whole bytes of it.
    pub fn new(loop_plan: &Proven, abilities: &dyn Abilities, Stage { vf, tail, .. }: Stage) -> Outcome<Self> {
        let has_bytes = matches!(tail, Tail::Epilogue | Tail::Mask) && !vf.scalable && (8..=64).contains(&vf.min);
        if let Some(&write) = loop_plan.find(|kind| *kind == Kind::SetBit).first().filter(|_| !has_bytes) {
            let needed = "a bitmap is written from fixed vectors of 8 to 64 lanes";
            return loop_plan.blocked(Reason::Impossible(needed.into()), write);
        }
        let can_mask =
            || abilities.supports(&Op::Load(Access::aligned(1)), Type::I8.with_lanes(abilities.lanes(8)), true);
        Ok(Self {
            vf,
            reads_bytes: has_bytes && loop_plan.known.rounds == Rounds::One && (tail == Tail::Epilogue || can_mask()),
        })
    }

    /// The mask of a [`Kind::Bit`].
    pub fn read(&self, editor: &mut Editor, id: RecipeId) -> RecipeId {
        let Recipe { operands, mask, .. } = editor.plan[id].clone();
        if !self.reads_bytes {
            return operands[0];
        }
        let bytes = self.bytes(editor, operands[1], operands[2], mask);
        let bits = self.load(editor, bytes);
        editor.emit(Op::Cast(CastOp::Bitcast), Type::BOOL.with_lanes(self.vf), &[bits])
    }

    /// Does what a [`Kind::SetBit`] does.
    pub fn write(&self, editor: &mut Editor, id: RecipeId) {
        let Recipe { operands, mask, .. } = editor.plan[id].clone();
        let mask = mask.map(|mask| editor.broadcast(mask, self.vf));
        let bytes = self.bytes(editor, operands[0], operands[1], mask);
        let [if_clear, if_set] = [0, 1].map(|old| {
            let new = editor.broadcast(operands[2 + old], self.vf);
            let old = editor.constant(editor.type_of(new), old as u64);
            let new = mask.map_or(new, |mask| editor.select(mask, new, old));
            self.as_integer(editor, new)
        });
        let bits = if if_clear == if_set { if_set } else { self.update(editor, bytes, if_clear, if_set) };
        let stored = if mask.is_some() { self.as_bytes(editor, bits) } else { bits };
        let store = Recipe::new(Kind::Op(Op::Store(Access::aligned(1))), Type::VOID, &[bytes.pointer, stored]);
        editor.add(store.masked(bytes.touched));
    }

    fn update(&self, editor: &mut Editor, bytes: Bytes, if_clear: RecipeId, if_set: RecipeId) -> RecipeId {
        let old = self.load(editor, bytes);
        // Where a set bit stays set, it does no harm to set it again.
        let clear = if editor.as_signed(if_set) == Some(-1) { if_set } else { editor.not(old) };
        let (kept, gained) = (editor.binary(And, old, if_set), editor.binary(And, clear, if_clear));
        editor.binary(Or, kept, gained)
    }

    fn bytes(&self, editor: &mut Editor, bitmap: RecipeId, index: RecipeId, mask: Option<RecipeId>) -> Bytes {
        let touched = mask.map(|mask| {
            let active = self.as_integer(editor, mask);
            let active = self.as_bytes(editor, active);
            editor.compare_constant(Predicate::NE, active, 0)
        });
        let offset = editor.binary_constant(LShr, index, 3);
        Bytes { pointer: editor.offset(bitmap, offset), touched }
    }

    fn load(&self, editor: &mut Editor, Bytes { pointer, touched }: Bytes) -> RecipeId {
        let (load, integer) = (Op::Load(Access::aligned(1)), Type::int(self.vf.min.into()));
        if touched.is_none() {
            return editor.emit(load, integer, &[pointer]);
        }
        let bytes = Recipe::new(Kind::Op(load), Type::I8.with_lanes(self.vf.over(8)), &[pointer]);
        let bytes = editor.add(bytes.masked(touched));
        let bytes = editor.unary(UnaryOp::Freeze, bytes);
        editor.emit(Op::Cast(CastOp::Bitcast), integer, &[bytes])
    }

    fn as_integer(&self, editor: &mut Editor, mask: RecipeId) -> RecipeId {
        let integer = Type::int(self.vf.min.into());
        match editor.as_constant(mask) {
            Some(bit) => editor.constant(integer, bit.wrapping_neg()),
            None => editor.emit(Op::Cast(CastOp::Bitcast), integer, &[mask]),
        }
    }

    fn as_bytes(&self, editor: &mut Editor, integer: RecipeId) -> RecipeId {
        editor.emit(Op::Cast(CastOp::Bitcast), Type::I8.with_lanes(self.vf.over(8)), &[integer])
    }
}
