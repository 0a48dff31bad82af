//! Spells out the bits of a stage as one integer in memory.
//!
//! Under a mask that integer is a vector of bytes, of which only those with an active lane are touched.

use crate::ir::BinaryOp::{Add, And, LShr, Or, Shl};
use crate::ir::{Access, CastOp, Compound, Emit, Lanes, Op, Predicate, Sign, Type, UnaryOp};
use crate::lanes::{Abilities, Outcome, Proven, Reason, Rounds, Stage, Tail};
use crate::plan::{Editor, Kind, Recipe, RecipeId};

pub(crate) struct BitmapWidener {
    vf: Lanes,
    /// Whether its vectors have as many lanes as some integer has bits.
    fits_integer: bool,
    /// Whether the lanes that are off stand for iterations that are done, whose bits can be read again.
    repeats_lanes: bool,
    /// The index, if it is a multiple of eight and tests can read whole bytes there.
    aligned: Option<RecipeId>,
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
        let fits_integer = !vf.scalable && (8..=64).contains(&vf.min);
        let has_bytes = matches!(tail, Tail::Epilogue | Tail::Mask) && fits_integer;
        if let Some(&write) = loop_plan.find(|kind| *kind == Kind::SetBit).first().filter(|_| !has_bytes) {
            let needed = "a bitmap is written from fixed vectors of 8 to 64 lanes";
            return loop_plan.blocked(Reason::Impossible(needed.into()), write);
        }
        let can_mask =
            || abilities.supports(&Op::Load(Access::aligned(1)), Type::I8.with_lanes(abilities.lanes(8)), true);
        let is_aligned = has_bytes && loop_plan.known.rounds == Rounds::One && (tail == Tail::Epilogue || can_mask());
        Ok(Self {
            vf,
            fits_integer,
            repeats_lanes: tail == Tail::Overlap,
            aligned: is_aligned.then_some(loop_plan.index),
        })
    }

    /// The mask of a [`Kind::Bit`].
    pub fn read(&self, editor: &mut Editor, id: RecipeId) -> RecipeId {
        let Recipe { operands, mask, .. } = editor.plan[id].clone();
        let bits = if Some(operands[2]) == self.aligned {
            let bytes = self.bytes(editor, operands[1], operands[2], mask);
            self.load(editor, bytes)
        } else if self.fits_integer && (mask.is_none() || self.repeats_lanes) {
            self.load_anywhere(editor, operands[1], operands[2])
        } else {
            return operands[0];
        };
        editor.emit(Op::Cast(CastOp::Bitcast), Type::BOOL.with_lanes(self.vf), &[bits])
    }

    /// The bits from `position` on: whole bytes, and the byte that holds the last bit, which may be one of them.
    fn load_anywhere(&self, editor: &mut Editor, bitmap: RecipeId, position: RecipeId) -> RecipeId {
        let (lanes, first) = (u32::from(self.vf.min), self.bytes(editor, bitmap, position, None));
        let last = editor.binary_constant(Add, position, u64::from(lanes) - 1);
        let last = self.bytes(editor, bitmap, last, None).pointer;
        let (low, high) = (self.load(editor, first), editor.emit(Op::Load(Access::aligned(1)), Type::I8, &[last]));
        let [low, high, position] =
            [low, high, position].map(|value| editor.resize(Sign::Unsigned, value, (2 * lanes).clamp(32, 64)));
        let odd_bits = editor.binary_constant(And, position, 7);
        let bits = if lanes == 64 {
            editor.compound(Compound::FunnelRight, &[high, low, odd_bits])
        } else {
            let raised = editor.binary_constant(Shl, high, lanes.into());
            let both = editor.binary(Or, raised, low);
            editor.binary(LShr, both, odd_bits)
        };
        editor.resize(Sign::Unsigned, bits, lanes)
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
