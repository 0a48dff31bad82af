//! Loads and stores, lane by lane.

use super::interpreter::{Interpreter, scramble};
use super::{Cause, Lane, PAGE_BYTES};
use crate::ir::*;

impl Interpreter<'_, '_> {
    pub fn load(&mut self, instruction: &Instruction, access: Access, out: &mut Vec<Lane>) -> Result<(), Cause> {
        let (ty, mut first) = (instruction.ty, None);
        let (bytes, width) = (ty.element.bytes(self.function.pointer_bits), self.width_mask(ty));
        out.resize(self.count(ty), None);
        let length = self.length(instruction, out.len())?;
        for (lane, loaded) in out[..length].iter_mut().enumerate() {
            let Some(address) = self.address(instruction, access, bytes, lane)? else { continue };
            let first = *first.get_or_insert(address);
            *loaded = match self.memory.load(address, bytes) {
                Err(_) if access.kind == AccessKind::PastExit && self.stays_in_page(first, address, bytes) => {
                    self.settings.lowered.then(|| self.load_with_garbage(address, bytes) & width)
                }
                result => result?.map(|bits| bits & width),
            };
            self.moved_nan |= is_nan(ty, *loaded);
        }
        Ok(())
    }

    pub fn store(&mut self, instruction: &Instruction, access: Access) -> Result<(), Cause> {
        let value = instruction.operands[instruction.operands.len() - 1];
        let ty = self.type_of(value);
        let bytes = ty.element.bytes(self.function.pointer_bits);
        for lane in 0..self.length(instruction, self.lanes(value).len())? {
            if let Some(address) = self.address(instruction, access, bytes, lane)? {
                let stored = self.lanes(value)[lane];
                self.moved_nan |= is_nan(ty, stored);
                self.memory.store(address, bytes, stored)?;
            }
        }
        Ok(())
    }

    /// Legal code may read several lanes as one wider one, so the bytes that do lie in an object must be right.
    fn load_with_garbage(&self, address: u64, bytes: u32) -> u64 {
        (address..address + u64::from(bytes)).rev().fold(0, |bits, address| {
            let byte = self.memory.load(address, 1).ok().flatten();
            bits << 8 | byte.unwrap_or_else(|| scramble(self.settings.seed ^ address) & 0xff)
        })
    }

    /// Whether the lane at `address` lies in readable pages that the lane at `first` touches too.
    fn stays_in_page(&self, first: u64, address: u64, bytes: u32) -> bool {
        let pages = |start: u64| start / PAGE_BYTES..=start.saturating_add(u64::from(bytes) - 1) / PAGE_BYTES;
        pages(address).all(|page| pages(first).contains(&page) && self.memory.is_mapped(page))
    }

    /// Where a lane of `bytes` is, unless the mask turns it off.
    fn address(
        &self,
        instruction: &Instruction,
        access: Access,
        bytes: u32,
        lane: usize,
    ) -> Result<Option<u64>, Cause> {
        if let Some(mask) = instruction.mask
            && self.lane(mask, lane).ok_or(Cause::Poison("a mask"))? == 0
        {
            return Ok(None);
        }
        let operand = |place: usize| self.lane(instruction.operands[place], lane).ok_or(Cause::Poison("an address"));
        let base = operand(0)?;
        let offset = match instruction.op {
            Op::Gather(_, scale) | Op::Scatter(_, scale) => {
                let index = sign_extend(operand(1)?, self.type_of(instruction.operands[1]).bits());
                (index as u64).wrapping_mul(scale.into())
            }
            Op::LoadStrided(_) | Op::StoreStrided(_) => operand(1)?.wrapping_mul(lane as u64),
            _ => u64::from(bytes) * lane as u64,
        };
        let address = base.wrapping_add(offset) & self.width_mask(Type::PTR);
        // Consecutive lanes promise the alignment of their start; scattered ones each promise their own.
        let aligned = if matches!(instruction.op, Op::Load(_) | Op::Store(_)) { base } else { address };
        if aligned & u64::from(access.align.saturating_sub(1)) != 0 {
            return Err(Cause::Misaligned { address: aligned, align: access.align });
        }
        Ok(Some(address))
    }
}

fn is_nan(ty: Type, lane: Lane) -> bool {
    ty.is_float() && lane.is_some_and(|bits| eval::float_value(bits, ty.element).is_nan())
}
