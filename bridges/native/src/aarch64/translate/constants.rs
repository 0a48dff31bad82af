//! Makes constants and the addresses of symbols and stack slots. None of this changes the flags.

use regalloc2::Operand as Constraint;
use vplan_core::ir::{Op, Type, Value, low_bits, sign_extend};

use super::{Result, Translator, container, shape_of};
use crate::Reason;
use crate::aarch64::assembler::pieces;
use crate::aarch64::instruction::{Action, Instruction, Shape, Shape::*, number};
use crate::program::{Kind, Link, Register};
use crate::translate::{Key, kind_of};

/// Which kind of constant a [`Key::Derived`] is.
#[derive(Clone, Copy)]
enum Derived {
    Integer,
    Bytes,
    AllLanes,
    LastLane,
}

impl Translator<'_> {
    /// A new register that holds `value`.
    pub(super) fn materialize(&mut self, value: Value) -> Result<Register> {
        let (op, ty) = (&self.function[value].op, self.type_of(value));
        match (op, shape_of(ty)) {
            // The bits between a predicate's lanes are always clear.
            (Op::Poison | Op::Const(0), P(_)) => self.compute("pfalse", P(8), &[]),
            (Op::Const(_), shape @ P(_)) => self.compute("ptrue", shape, &[]),
            (Op::Poison, _) => Ok(self.make(Action::Declare, kind_of(ty))),
            (&Op::Const(bits), shape @ Z(_)) => {
                if let Some(small) = self.try_compute("dup", shape, &[number(sign_extend(bits, ty.bits()))]) {
                    return Ok(small);
                }
                let lane = Shape::general(ty.bits()).of(self.integer(bits)?);
                self.compute("dup", shape, &[lane])
            }
            (&Op::Const(bits), W | X) => self.integer(bits),
            (Op::Const(_) | Op::ConstLanes(_), _) => {
                let image = self.image(value)[..].try_into().map_err(Reason::internal)?;
                self.vector(u128::from_le_bytes(image))
            }
            (Op::StackSlot(_), _) => Ok(self.make(Action::Local(self.locals[&value] as u32), Kind::Qword)),
            (Op::Symbol(symbol), X) => self.link_to(symbol).map(|link| self.make(Action::Address(link), Kind::Qword)),
            (op, _) => Err(Reason::internal(format_args!("`{op}` is read before it is in a register"))),
        }
    }

    fn make(&mut self, action: Action, kind: Kind) -> Register {
        let register = self.fresh(kind);
        self.push(Instruction::new(action, [Constraint::reg_def(register.id)]));
        register
    }

    fn integer(&mut self, bits: u64) -> Result<Register> {
        let shape = if bits >> 32 == 0 { W } else { X };
        let mut pieces = pieces(bits, shape);
        let (mnemonic, operands) = pieces.remove(0);
        let result = if !pieces.is_empty()
            && let Some(result) = self.try_compute("orr", shape, &[shape.zero(), Pattern.number(bits as i64)])
        {
            result
        } else {
            let first = self.compute(mnemonic, shape, &operands)?;
            pieces.iter().try_fold(first, |old, (mnemonic, operands)| self.update(mnemonic, shape, old, operands))?
        };
        self.significant_bits[result.id.vreg()] = 64 - bits.leading_zeros() as u8;
        Ok(result)
    }

    fn vector(&mut self, image: u128) -> Result<Register> {
        for bits in [64, 8, 16, 32].into_iter().filter(|&bits| image.rotate_left(bits) == image) {
            let lane = number((image as u64 & low_bits(bits)) as i64);
            if let Some(small) = self.try_compute("movi", Vector(bits as u8, 128), &[lane]) {
                return Ok(small);
            }
        }
        // Two instructions make a word, where three would load it.
        if image.rotate_left(32) == image {
            let word = self.integer(image as u32 as u64)?;
            return self.compute("dup", Vector(32, 128), &[W.of(word)]);
        }
        let (offset, pool) =
            (self.program.pool.offset_of(&image.to_le_bytes()), self.make(Action::Address(Link::Pool), Kind::Qword));
        if let Some(near) = self.try_compute("ldr", Scalar(128), &[Base.of(pool), number(offset.into())]) {
            return Ok(near);
        }
        let offset = self.integer(offset as u64)?;
        self.compute("ldr", Scalar(128), &[Base.of(pool), X.of(offset)])
    }

    /// A general register with `bits`, which other uses may share.
    pub(super) fn shared_integer(&mut self, bits: u64) -> Result<Register> {
        self.shared(Key::Derived(Derived::Integer as u8, bits.into()), Kind::Qword, |this| this.integer(bits))
    }

    /// A Neon register with these bytes, likewise.
    pub(super) fn shared_bytes(&mut self, image: u128) -> Result<Register> {
        self.shared(Key::Derived(Derived::Bytes as u8, image), Kind::V128, |this| this.vector(image))
    }

    /// A Neon register with the low `bits` of `lane` over and over.
    pub(super) fn splat(&mut self, lane: u64, bits: u32) -> Result<Register> {
        self.shared_bytes(u128::from(lane & low_bits(bits)) * (u128::MAX / u128::from(low_bits(bits))))
    }

    /// A predicate that governs the lanes of `ty`. Vectors that fill their containers all share that for bytes.
    pub(super) fn all_lanes(&mut self, ty: Type) -> Result<Register> {
        let is_packed = ty.is_boolean() || ty.bits() == container(ty).into();
        self.each_container(if is_packed { 8 } else { container(ty) })
    }

    /// A predicate with a bit for each container of `bits`.
    pub(super) fn each_container(&mut self, bits: u8) -> Result<Register> {
        let key = Key::Derived(Derived::AllLanes as u8, bits.into());
        self.shared(key, Kind::Predicate, |this| this.compute("ptrue", P(bits), &[]))
    }

    /// A predicate for the last container of `bits`.
    pub(super) fn last_container(&mut self, bits: u8) -> Result<Register> {
        self.shared(Key::Derived(Derived::LastLane as u8, bits.into()), Kind::Predicate, |this| {
            let first = this.compute("ptrue", P(bits), &[FirstLane.number(0)])?;
            this.compute("rev", P(bits), &[P(bits).of(first)])
        })
    }
}
