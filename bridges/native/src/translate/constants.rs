//! Values that no instruction defines: constants, symbols and stack slots.
//!
//! The allocator cannot make a value again where it is needed, so this decides for it. A loop gets its constants in
//! registers, set before it starts, while it has registers to spare. Any other use reads the pool directly if its
//! instruction can, and else makes the value on the spot.

use iced_x86::Mnemonic::*;
use smallvec::SmallVec;
use vplan_core::ir::{Op, Scalar, Value, low_bits};
use vplan_costmodel::Features;
use vplan_lowering::Lowered;

use super::survey::bank;
use super::{Result, Translator, kind_of, lane_bits};
use crate::machine::Operand::{Again, Immediate, Read};
use crate::machine::{Action, Base, Instruction, Kind, Label, Link, Memory, Operand, Register};
use crate::{Destination, Reason};

/// The general registers that cost no push and pop.
const FREE_GENERAL_REGISTERS: usize = 9;

/// Where a register that holds a constant can be used.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Scope {
    Loop(usize),
    /// In one block, up to its next call.
    Stretch(u32),
}

/// The constants that are in registers.
pub(super) struct Constants {
    /// A row per value.
    held: Vec<Option<(Scope, Register)>>,
    /// A row per loop: the block on its one entering edge.
    pub preheaders: Vec<Option<Label>>,
    /// A row per loop: the general and vector registers that its constants take.
    hoisted: Vec<[usize; 2]>,
    stretch: u32,
}

impl Constants {
    pub fn new(lowered: &Lowered) -> Self {
        let (values, loops) = (lowered.function.values.len(), lowered.cfg.loops.len());
        Self { held: vec![None; values], preheaders: vec![None; loops], hoisted: vec![[0; 2]; loops], stretch: 0 }
    }

    /// Forgets the constants that were made on the spot.
    pub fn end_stretch(&mut self) {
        self.stretch += 1;
    }
}

impl Translator<'_> {
    /// A register that holds `value`, and may be shared with other uses.
    pub(super) fn constant(&mut self, value: Value) -> Result<Register> {
        if let Some(register) = self.held(value) {
            return Ok(register);
        }
        let (scope, register) = if let Some((id, preheader)) = self.loop_with_room_for(value) {
            let label = std::mem::replace(&mut self.label, preheader);
            let register = self.materialize(value)?;
            self.label = label;
            bank(register.kind.class()).inspect(|&bank| self.constants.hoisted[id][bank] += 1);
            (Scope::Loop(id), register)
        } else {
            (Scope::Stretch(self.constants.stretch), self.materialize(value)?)
        };
        self.constants.held[value.index()] = Some((scope, register));
        Ok(register)
    }

    /// Whether `value` is a vector or float constant that had better be a memory operand than take a register.
    pub(super) fn belongs_in_pool(&self, value: Value) -> bool {
        matches!(self.function[value].op, Op::Const(1..) | Op::ConstLanes(_))
            && kind_of(self.type_of(value)).is_vector()
            && self.held(value).is_none()
            && self.loop_with_room_for(value).is_none()
    }

    /// The place in the pool of the first `bytes` of a register that holds the constant `value`.
    pub(super) fn pooled(&mut self, value: Value, bytes: u8) -> Memory {
        self.in_pool(&self.image(value)[..bytes.into()])
    }

    pub(super) fn in_pool(&mut self, bytes: &[u8]) -> Memory {
        Memory::new(Base::Linked(Link::Pool), self.program.pool.offset_of(bytes), bytes.len() as u8)
    }

    fn held(&self, value: Value) -> Option<Register> {
        let (scope, register) = self.constants.held[value.index()]?;
        let is_visible = match scope {
            Scope::Loop(id) => self.lowered.cfg.innermost_loop(self.block) == Some(id),
            Scope::Stretch(stretch) => stretch == self.constants.stretch,
        };
        is_visible.then_some(register)
    }

    /// The loop at hand and its preheader, if it can spare a register for `value`.
    fn loop_with_room_for(&self, value: Value) -> Option<(usize, Label)> {
        let id = self.lowered.cfg.innermost_loop(self.block)?;
        let vectors = if self.features.contains(Features::AVX512VL) { 32 } else { 16 };
        let has_room = bank(kind_of(self.type_of(value)).class()).is_none_or(|bank| {
            let busy = self.survey.pressures[id][bank].saturating_add(self.constants.hoisted[id][bank]);
            // One stays free, for the temporaries that the survey does not see.
            busy < [FREE_GENERAL_REGISTERS, vectors - 1][bank]
        });
        Some((id, self.constants.preheaders[id].filter(|_| has_room)?))
    }

    /// A new register that holds `value`.
    pub(super) fn materialize(&mut self, value: Value) -> Result<Register> {
        let (definition, kind) = (&self.function[value], kind_of(self.type_of(value)));
        let address = |base, displacement| [Operand::Memory(Memory::new(base, displacement, Memory::ANY_SIZE))];
        match &definition.op {
            Op::Poison => {
                let register = self.fresh(kind);
                self.push(Instruction::new(Action::Declare, &[Operand::Write(register)]));
                Ok(register)
            }
            Op::Const(_) | Op::ConstLanes(_) if kind == Kind::Mask => {
                let lanes = definition.ty.lanes.min.into();
                let bits = (0..lanes).fold(0, |bits, lane| bits | (lane_of(&definition.op, lane as usize) & 1) << lane);
                self.mask_constant(bits, lanes)
            }
            Op::Const(_) | Op::ConstLanes(_) if kind.is_vector() => self.vector_constant(&self.image(value), kind),
            &Op::Const(bits) => Ok(self.integer_constant(bits)?.at(kind)),
            Op::StackSlot(_) => self.compute(Lea, kind, &address(Base::Locals, self.locals[&value])),
            Op::Symbol(symbol) if !definition.ty.is_vector() => {
                let number = self.symbol(&symbol.name, || symbol.clone());
                match (&symbol.contents, self.destination) {
                    (Some(_), _) => self.compute(Lea, kind, &address(Base::Linked(Link::Contents(number)), 0)),
                    (None, Destination::Object) => {
                        self.compute(Mov, kind, &address(Base::Linked(Link::AddressOf(number)), 0))
                    }
                    (None, Destination::Loaded) => Err(Reason::Unresolved(symbol.name.clone())),
                }
            }
            op => Err(Reason::internal(format_args!("`{op}` is read before it is in a register"))),
        }
    }

    /// Changes the flags if `bits` is zero.
    pub(super) fn integer_constant(&mut self, bits: u64) -> Result<Register> {
        match bits {
            0 => self.compute(Xor, Kind::Dword, &[Again(Kind::Dword)]),
            1..=0xffff_ffff => self.compute(Mov, Kind::Dword, &[Immediate(bits as i64)]),
            _ => self.compute(Mov, Kind::Qword, &[Immediate(bits as i64)]),
        }
    }

    pub(super) fn mask_constant(&mut self, bits: u64, lanes: u32) -> Result<Register> {
        let [clear, fill, copy] = match lanes {
            ..=16 => [Kxorw, Kxnorw, Kmovw],
            17..=32 => [Kxord, Kxnord, Kmovd],
            33.. => [Kxorq, Kxnorq, Kmovq],
        };
        if bits == 0 || bits == low_bits(lanes) {
            return self.compute(if bits == 0 { clear } else { fill }, Kind::Mask, &[Operand::AnyMask; 2]);
        }
        let source = self.integer_constant(bits)?.at(Kind::general(lanes).max(Kind::Dword));
        self.compute(copy, Kind::Mask, &[Read(source)])
    }

    /// A register of `kind` that is filled with copies of `image`.
    pub(super) fn vector_constant(&mut self, image: &[u8], kind: Kind) -> Result<Register> {
        let repeats =
            |period: usize| image.iter().zip(image.iter().skip(period)).all(|(first, second)| first == second);
        let (mnemonic, bytes) = match image[0] {
            0 if repeats(1) => {
                let register = self.fresh(kind);
                self.emit(Vpxor, &[Operand::Write(register.at(Kind::Xmm)), Again(Kind::Xmm), Again(Kind::Xmm)])?;
                return Ok(register);
            }
            0xff if repeats(1) && kind != Kind::Zmm => return self.compute(Vpcmpeqd, kind, &[Again(kind); 2]),
            _ if repeats(4) => (Vbroadcastss, 4),
            _ if repeats(8) => (if kind == Kind::Xmm { Vmovddup } else { Vbroadcastsd }, 8),
            _ => (Vmovups, image.len()),
        };
        let source = self.in_pool(&image[..bytes]);
        self.compute(mnemonic, kind, &[Operand::Memory(source)])
    }

    /// The bytes of a vector register that holds the constant `value` over and over.
    fn image(&self, value: Value) -> SmallVec<[u8; 64]> {
        let (op, ty) = (&self.function[value].op, self.type_of(value));
        let lane_bytes = lane_bits(ty) as usize / 8;
        let mut image = SmallVec::new();
        for lane in 0..usize::from(kind_of(ty).bytes()) / lane_bytes {
            let bits = lane_of(op, lane);
            let bits = if matches!(ty.element, Scalar::Mask(_)) { (bits & 1).wrapping_neg() } else { bits };
            image.extend_from_slice(&bits.to_le_bytes()[..lane_bytes]);
        }
        image
    }
}

fn lane_of(constant: &Op, lane: usize) -> u64 {
    match constant {
        Op::Const(bits) => *bits,
        Op::ConstLanes(lanes) => lanes[lane % lanes.len()],
        _ => 0,
    }
}
