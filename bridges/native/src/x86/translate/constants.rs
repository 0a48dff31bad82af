//! Makes constants and the addresses of symbols and stack slots.

use iced_x86::Mnemonic::*;
use vplan_core::ir::{Op, Value, low_bits};
use vplan_costmodel::Features;

use super::{Result, Translator, kind_of};
use crate::Reason;
use crate::program::{Kind, Link, Register};
use crate::translate::lane_of;
use crate::x86::instruction::Operand::{Again, Immediate, Read};
use crate::x86::instruction::{Action, Base, Instruction, Memory, Operand};

impl Translator<'_> {
    /// Whether `value` is a vector or float constant that had better be a memory operand than take a register.
    pub(super) fn belongs_in_pool(&self, value: Value) -> bool {
        matches!(self.function[value].op, Op::Const(1..) | Op::ConstLanes(_))
            && kind_of(self.type_of(value)).is_vector()
            && self.lacks_register(value)
    }

    /// The place in the pool of the first `bytes` of a register that holds the constant `value`.
    pub(super) fn pooled(&mut self, value: Value, bytes: u8) -> Memory {
        self.in_pool(&self.image(value)[..bytes.into()])
    }

    pub(super) fn in_pool(&mut self, bytes: &[u8]) -> Memory {
        Memory::new(Base::Linked(Link::Pool), self.program.pool.offset_of(bytes), bytes.len() as u8)
    }

    /// A new register that holds `value`.
    pub(super) fn materialize(&mut self, value: Value) -> Result<Register> {
        let (definition, kind) = (&self.function[value], kind_of(self.type_of(value)));
        let address = |base, displacement| [Operand::Memory(Memory::new(base, displacement, Memory::ANY_SIZE))];
        match &definition.op {
            Op::Poison => {
                let register = self.fresh(kind);
                self.append(Instruction::new(Action::Declare, &[Operand::Write(register)]));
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
                let link = self.link_to(symbol)?;
                self.compute(
                    if let Link::AddressOf(_) = link { Mov } else { Lea },
                    kind,
                    &address(Base::Linked(link), 0),
                )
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
        let compares = kind == Kind::V128 || kind == Kind::V256 && self.features.contains(Features::AVX2);
        let (mnemonic, bytes) = match image[0] {
            0 if repeats(1) => {
                let register = self.fresh(kind);
                self.emit(Vpxor, &[Operand::Write(register.at(Kind::V128)), Again(Kind::V128), Again(Kind::V128)])?;
                return Ok(register);
            }
            0xff if repeats(1) && compares => return self.compute(Vpcmpeqd, kind, &[Again(kind); 2]),
            _ if !self.features.contains(Features::AVX) => (Vmovups, image.len()),
            _ if repeats(4) => (Vbroadcastss, 4),
            _ if repeats(8) => (if kind == Kind::V128 { Vmovddup } else { Vbroadcastsd }, 8),
            _ => (Vmovups, image.len()),
        };
        let source = self.in_pool(&image[..bytes]);
        self.compute(mnemonic, kind, &[Operand::Memory(source)])
    }
}
