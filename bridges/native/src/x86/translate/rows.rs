//! Forms that say their own encoding.

use iced_x86::Mnemonic::{self, *};
use smallvec::SmallVec;
use vplan_core::ir::{Type, Value};
use vplan_costmodel::Features;
use vplan_lowering::x86::Slot;
use vplan_lowering::{Inactive, Selected};

use super::{Result, Translator, kind_of};
use crate::Reason;
use crate::program::{Kind, Register};
use crate::x86::instruction::{Action, Base, Instruction, Memory, Operand, WriteMask};
use crate::x86::opcodes;

/// Fused multiply-adds that overwrite the addend, then the first factor with the addend last, then the first
/// factor with the second factor last.
const FUSED_ORDERS: [[Mnemonic; 3]; 8] = [
    [Vfmadd231ss, Vfmadd213ss, Vfmadd132ss],
    [Vfmadd231sd, Vfmadd213sd, Vfmadd132sd],
    [Vfmadd231ps, Vfmadd213ps, Vfmadd132ps],
    [Vfmadd231pd, Vfmadd213pd, Vfmadd132pd],
    [Vfmsub231ps, Vfmsub213ps, Vfmsub132ps],
    [Vfmsub231pd, Vfmsub213pd, Vfmsub132pd],
    [Vfnmadd231ps, Vfnmadd213ps, Vfnmadd132ps],
    [Vfnmadd231pd, Vfnmadd213pd, Vfnmadd132pd],
];

type Slots = SmallVec<[Slot; 4]>;

pub(super) fn mnemonic_of(selected: &Selected) -> Result<Mnemonic> {
    opcodes::mnemonic(&selected.form.mnemonic).ok_or_else(|| Reason::NoOpcode(selected.form.mnemonic.clone()))
}

fn value_at(selected: &Selected, place: u8) -> Option<Value> {
    match selected.operands[usize::from(place)] {
        vplan_lowering::Operand::Value(value) => Some(value),
        vplan_lowering::Operand::Immediate(_) | vplan_lowering::Operand::Memory { .. } => None,
    }
}

impl Translator<'_> {
    /// A form whose result is its operand's register.
    pub(super) fn rename(&mut self, selected: &Selected) -> Result {
        let (source, kind) = (self.input_register(selected, 0)?, kind_of(self.type_of(selected.value)));
        if kind.class() != source.kind.class() {
            return Err(Reason::NoForm);
        }
        // The allocator's moves are as wide as the register was declared.
        if kind.is_vector() && kind > self.program.kinds[source.id.vreg()] {
            let wider = self.define(selected.value);
            self.append(Instruction::new(Action::Declare, &[Operand::Modify(source.id, wider)]));
        } else {
            self.alias(selected.value, source);
        }
        Ok(())
    }

    /// A form that is one instruction.
    pub(super) fn row(&mut self, selected: &Selected, slots: &[Slot]) -> Result {
        let (mnemonic, slots) = self.arrange(selected, mnemonic_of(selected)?, slots);
        let mask = self.write_mask(selected)?;
        let pooled = self.poolable(selected, &slots);
        let mut operands = SmallVec::<[Operand; 4]>::new();
        for (place, &slot) in slots.iter().enumerate() {
            let is_put_off = pooled.is_some_and(|(at, _)| at == place);
            operands.push(if is_put_off { Operand::Count } else { self.operand(selected, slot)? });
        }
        if let Some((place, constant)) = pooled {
            operands[place] = self.pooled_or_held(mnemonic, &mut operands, place, constant, mask.is_some())?;
        }
        let instruction = self.instruction(mnemonic, &operands, mask).or_else(|refusal| {
            // A masked access of a short vector is one of the whole register, under a mask that ends with the vector.
            self.function[selected.operation].mask.ok_or(refusal)?;
            for operand in &mut operands {
                if let Operand::Memory(memory) = operand {
                    memory.bytes = Memory::ANY_SIZE;
                }
            }
            self.instruction(mnemonic, &operands, mask)
        })?;
        self.append(instruction);
        Ok(())
    }

    fn write_mask(&mut self, selected: &Selected) -> Result<Option<WriteMask>> {
        let Some(write_mask) = selected.write_mask else { return Ok(None) };
        Ok(Some(WriteMask {
            mask: self.register(write_mask.mask)?.id,
            zeroing: write_mask.inactive == Inactive::Zeroed,
        }))
    }

    fn operand(&mut self, selected: &Selected, slot: Slot) -> Result<Operand> {
        Ok(match slot {
            Slot::Result => match selected.write_mask.map(|mask| mask.inactive) {
                Some(Inactive::Merged(old)) => Operand::Modify(self.register(old)?.id, self.define(selected.value)),
                Some(Inactive::Zeroed | Inactive::Implied) | None => Operand::Write(self.define(selected.value)),
            },
            Slot::Tied(place) => {
                Operand::Modify(self.input_register(selected, place.into())?.id, self.define(selected.value))
            }
            Slot::Input(place) => self.input(selected, place.into())?,
            Slot::Widened(place) => {
                Operand::Read(self.input_register(selected, place.into())?.at(kind_of(self.type_of(selected.value))))
            }
            Slot::Literal(number) => Operand::Immediate(number.into()),
        })
    }

    /// How well it suits that an instruction overwrites this operand.
    pub(super) fn rank(&self, selected: &Selected, place: u8) -> u8 {
        value_at(selected, place).map_or(0, |value| self.dispensability(value))
    }

    /// The order of operands that saves a copy of the overwritten one, where there is a choice.
    fn arrange(&self, selected: &Selected, mnemonic: Mnemonic, slots: &[Slot]) -> (Mnemonic, Slots) {
        use Slot::{Input, Tied};
        let rank = |place| self.rank(selected, place);
        match *slots {
            _ if selected.write_mask.is_some_and(|mask| mask.inactive != Inactive::Zeroed) => {}
            [Tied(0), Input(1)] if selected.form.folds.commutes && rank(1) > rank(0) => {
                return (mnemonic, Slots::from_slice(&[Tied(1), Input(0)]));
            }
            [Slot::Result, Input(0), Input(1)]
                if selected.form.folds.commutes && !self.features.contains(Features::AVX) && rank(1) > rank(0) =>
            {
                return (mnemonic, Slots::from_slice(&[Slot::Result, Input(1), Input(0)]));
            }
            [Tied(addend), Input(first), Input(second)] if rank(addend) == 0 && rank(first).max(rank(second)) > 0 => {
                if let Some(&[_, addend_last, factor_last]) = FUSED_ORDERS.iter().find(|orders| orders[0] == mnemonic) {
                    let (dying, other) = if rank(first) >= rank(second) { (first, second) } else { (second, first) };
                    return match value_at(selected, other) {
                        Some(_) => (addend_last, Slots::from_slice(&[Tied(dying), Input(other), Input(addend)])),
                        None => (factor_last, Slots::from_slice(&[Tied(dying), Input(addend), Input(other)])),
                    };
                }
            }
            _ => {}
        }
        (mnemonic, Slots::from_slice(slots))
    }

    /// The place and value of the last input, if it is a constant for the pool and nothing else is in memory.
    fn poolable(&self, selected: &Selected, slots: &[Slot]) -> Option<(usize, Value)> {
        if selected.operands.iter().any(|operand| matches!(operand, vplan_lowering::Operand::Memory { .. })) {
            return None;
        }
        let inputs = slots.iter().enumerate().rev().filter_map(|(place, slot)| match *slot {
            Slot::Input(input) => Some((place, value_at(selected, input)?)),
            _ => None,
        });
        inputs.take(1).find(|&(_, value)| self.belongs_in_pool(value))
    }

    /// `constant` in the pool if the instruction takes memory at `place`, else in a register.
    fn pooled_or_held(
        &mut self,
        mnemonic: Mnemonic,
        operands: &mut [Operand],
        place: usize,
        constant: Value,
        masked: bool,
    ) -> Result<Operand> {
        let ty = self.type_of(constant);
        let bytes = if ty.is_vector() { kind_of(ty).bytes() as u8 } else { ty.bits() as u8 / 8 };
        operands[place] = Operand::Memory(Memory::new(Base::Zero, 0, bytes));
        if opcodes::find(mnemonic, operands, masked, self.features).is_some() {
            Ok(Operand::Memory(self.pooled(constant, bytes)))
        } else {
            self.register(constant).map(Operand::Read)
        }
    }

    /// A gather or scatter. It clears its mask, so it gets one that nothing else reads; and all of its vector
    /// registers are different values that are live at once, so they are different registers.
    pub(super) fn indexed(&mut self, selected: &Selected) -> Result {
        let (mnemonic, operation) = (mnemonic_of(selected)?, &self.function[selected.operation]);
        let is_scatter = operation.ty == Type::VOID;
        let ty = if is_scatter { self.type_of(operation.operands[2]) } else { operation.ty };
        let (address, kind) = (self.input(selected, 0)?, kind_of(ty));
        let index = match selected.operands[0] {
            vplan_lowering::Operand::Memory { address, .. } => address.index.map(|index| self.type_of(index)),
            _ => None,
        };
        let index = index.ok_or(Reason::NoForm)?;
        let capacity = |ty: Type| kind_of(ty).bytes() * 8 / ty.bits();
        if operation.mask.is_none() && capacity(ty).min(capacity(index)) != ty.lanes.min.into() {
            return Err(Reason::NoForm);
        }
        let has_mask_register = self.features.contains(Features::AVX512VL) || kind.max(kind_of(index)) == Kind::V512;
        let mask = match selected.write_mask.map(|mask| mask.mask).or(operation.mask) {
            Some(mask) => self.register(mask).and_then(|mask| self.duplicate(mask))?,
            None if has_mask_register => self.mask_constant(0xffff, 16)?,
            None => self.vector_constant(&[0xff; 4], kind)?,
        };
        let write_mask = (mask.kind == Kind::Mask).then_some(WriteMask { mask: mask.id, zeroing: false });
        let mut operands = SmallVec::<[Operand; 4]>::new();
        if is_scatter {
            operands.extend([address, self.input(selected, 2)?]);
        } else {
            let old = match selected.write_mask.map(|mask| mask.inactive) {
                Some(Inactive::Merged(old)) => self.register(old).and_then(|old| self.duplicate(old))?,
                Some(Inactive::Zeroed | Inactive::Implied) | None => self.vector_constant(&[0], kind)?,
            };
            operands.extend([Operand::Modify(old.id, self.define(selected.value)), address]);
            operands.extend(write_mask.is_none().then_some(Operand::Read(mask)));
        }
        self.instruction(mnemonic, &operands, write_mask).map(|instruction| self.append(instruction))
    }

    fn duplicate(&mut self, register: Register) -> Result<Register> {
        self.compute(
            if register.kind == Kind::Mask { Kmovw } else { Vmovaps },
            register.kind,
            &[Operand::Read(register)],
        )
    }
}
