//! Encodes each block of an allocated program, short of its jumps.

use iced_x86::{Code, IcedError, Mnemonic, OpKind, Register};
use regalloc2::{Allocation, PReg, RegClass};
use vplan_costmodel::Features;

use super::assembler::{Assembler, memory, physical};
use super::frame::Frame;
use super::instruction::{Action, Base, Instruction, Memory, Operand};
use super::opcodes::{Encodings, Slot};
use crate::Destination;
use crate::allocate::{Allocated, SLOT_BYTES, Step};
use crate::layout::{Ending, Piece};
use crate::program::{Callee, Exit, Kind, Label, Link, MASK_CLASS, Program};
use crate::unwind::Prologue;

/// Where loaded code leaves the number of the check that failed, counted from one, or zero. No convention gives this
/// register a meaning on return, so callers that do not look see an ordinary function.
pub(crate) const TRAP_REGISTER: Register = Register::R11D;

/// Encodes the blocks of one function.
pub(crate) struct BlockEncoder<'a> {
    pub program: &'a Program<Instruction>,
    pub allocated: &'a Allocated<'a>,
    pub frame: &'a Frame,
    pub features: Features,
    pub destination: Destination,
    pub code: &'a mut Assembler,
    pub prologue: &'a mut Prologue,
}

impl BlockEncoder<'_> {
    /// A piece for each label.
    pub fn encode(mut self) -> Result<Vec<Piece>, IcedError> {
        let program = self.program;
        let dirty = self.dirty_blocks();
        let mut pieces = vec![Piece::default(); program.blocks.len()];
        for &label in &program.order {
            pieces[label] = self.block(label, dirty[label])?;
        }
        Ok(pieces)
    }

    /// The blocks in which the upper half of a vector register may be in use, which slows the SSE code of callers
    /// and callees until `vzeroupper`. Knights Landing has no such penalty, and a slow `vzeroupper`.
    fn dirty_blocks(&self) -> Vec<bool> {
        let blocks = &self.program.blocks;
        let mut dirty = vec![false; blocks.len()];
        if self.features.contains(Features::AVX512F) && !self.features.contains(Features::AVX512VL) {
            return dirty;
        }
        let is_wide = |item: &Instruction| item.operands.iter().any(|operand| operand.kind() > Some(Kind::V128));
        let holds_wide = |&label: &Label| {
            blocks[label].instructions.iter().any(is_wide)
                || blocks[label].parameters.iter().any(|id| self.program.kinds[id.vreg()] > Kind::V128)
        };
        let mut pending: Vec<Label> = self.program.order.iter().copied().filter(holds_wide).collect();
        while let Some(label) = pending.pop() {
            if !std::mem::replace(&mut dirty[label], true) {
                pending.extend(blocks[label].exit.successors());
            }
        }
        dirty
    }

    fn block(&mut self, label: Label, dirty: bool) -> Result<Piece, IcedError> {
        let (start, first_relocation) = (self.code.position(), self.code.relocations.len());
        if label == self.program.order[0] {
            *self.prologue = self.frame.enter(self.code)?;
        }
        let (block, mut last) = (&self.program.blocks[label], start);
        for step in self.allocated.steps(label) {
            last = self.code.position();
            match step {
                Step::Move { from, to, kind } => self.copy(from, to, kind)?,
                Step::Run(place, places) => self.instruction(&block.instructions[place], places, dirty)?,
            }
        }
        let ending = self.exit(&block.exit, dirty)?;
        let (bytes, relocations) = (start..self.code.position(), first_relocation..self.code.relocations.len());
        Ok(Piece { last_length: bytes.end - last, bytes, relocations, ending, role: block.role })
    }

    fn exit(&mut self, exit: &Exit, dirty: bool) -> Result<Ending, IcedError> {
        let reports_traps = self.destination == Destination::Loaded && !self.program.traps.is_empty();
        match *exit {
            Exit::Jump(label, _) => return Ok(Ending::Jump(label)),
            Exit::Branch(condition, labels) => return Ok(Ending::Branch(condition, labels)),
            Exit::Return(_) if reports_traps => {
                self.code.push(iced_x86::Instruction::with2(Code::Xor_r32_rm32, TRAP_REGISTER, TRAP_REGISTER)?)?;
            }
            Exit::Return(_) => {}
            Exit::Trap(number, _) if reports_traps => {
                self.code.push(iced_x86::Instruction::with2(Code::Mov_r32_imm32, TRAP_REGISTER, number + 1)?)?;
            }
            Exit::Trap(..) | Exit::Unreachable => {
                self.code.push(iced_x86::Instruction::with(Code::Ud2))?;
                return Ok(Ending::Stop);
            }
        }
        self.clean_upper_halves(dirty)?;
        self.frame.leave(self.code)?;
        Ok(Ending::Stop)
    }

    fn clean_upper_halves(&mut self, dirty: bool) -> Result<(), IcedError> {
        if dirty { self.code.push(iced_x86::Instruction::with(Code::VEX_Vzeroupper)) } else { Ok(()) }
    }

    fn instruction(&mut self, instruction: &Instruction, places: &[Allocation], dirty: bool) -> Result<(), IcedError> {
        match instruction.action {
            Action::Encode(encodings) => self.operation(instruction, encodings, places),
            Action::Declare => Ok(()),
            Action::Call(Callee::Symbol(symbol)) => {
                self.clean_upper_halves(dirty)?;
                self.code.call(Link::Function(symbol))
            }
            Action::Call(Callee::Address(address)) => {
                self.clean_upper_halves(dirty)?;
                self.code.push(iced_x86::Instruction::with2(Code::Mov_r64_imm64, Register::R11, address)?)?;
                self.code.push(iced_x86::Instruction::with1(Code::Call_rm64, Register::R11)?)
            }
        }
    }

    fn operation(
        &mut self,
        source: &Instruction,
        encodings: Encodings,
        places: &[Allocation],
    ) -> Result<(), IcedError> {
        let mut registers = places.iter().map(|place| place.as_reg().unwrap_or(PReg::invalid()));
        let needs_evex = registers.clone().any(|register| register.hw_enc() >= 16);
        let opcode = encodings.evex.filter(|_| needs_evex).unwrap_or(encodings.usual);
        let first = registers.clone().next().unwrap_or(PReg::invalid());
        let mut next = |kind| physical(registers.next().unwrap_or(PReg::invalid()), kind);
        let (mut instruction, mut linked) = (iced_x86::Instruction::default(), None);
        instruction.set_code(opcode.code);
        for (place, (operand, slot)) in (0..).zip(source.operands.iter().zip(opcode.slots)) {
            match *operand {
                Operand::Read(register) | Operand::Write(register) => {
                    instruction.set_op_register(place, next(register.kind));
                }
                Operand::Modify(_, register) => {
                    next(register.kind);
                    instruction.set_op_register(place, next(register.kind));
                }
                Operand::Again(kind) => instruction.set_op_register(place, physical(first, kind)),
                Operand::AnyMask => instruction.set_op_register(place, Register::K0),
                Operand::Count => instruction.set_op_register(place, Register::CL),
                Operand::Immediate(value) => {
                    if let Slot::Immediate(kind) = *slot {
                        instruction.set_op_kind(place, kind);
                    }
                    instruction.try_set_immediate_i64(place, value)?;
                }
                Operand::Memory(memory) => {
                    instruction.set_op_kind(place, OpKind::Memory);
                    self.address(&mut instruction, memory, &mut next);
                    if let Base::Linked(link) = memory.base {
                        linked = Some((link, memory.displacement));
                    }
                }
            }
        }
        if let Some(mask) = source.mask {
            instruction.set_op_mask(next(Kind::Mask));
            instruction.set_zeroing_masking(mask.zeroing);
        }
        match linked {
            Some((link, displacement)) => self.code.push_linked(instruction, link, displacement),
            None => self.code.push(as_addition(&instruction).unwrap_or(instruction)),
        }
    }

    fn address(
        &self,
        instruction: &mut iced_x86::Instruction,
        memory: Memory,
        next: &mut impl FnMut(Kind) -> Register,
    ) {
        let (base, displacement) = match memory.base {
            Base::Zero => (Register::None, memory.displacement),
            Base::Register(_) => (next(Kind::Qword), memory.displacement),
            Base::Locals => (Register::RSP, self.frame.locals as i32 + memory.displacement),
            Base::Outgoing => (Register::RSP, memory.displacement),
            Base::Linked(_) => (Register::RIP, 0),
        };
        instruction.set_memory_base(base);
        if let Some((index, scale)) = memory.index {
            instruction.set_memory_index(next(index.kind));
            instruction.set_memory_index_scale(scale.into());
        }
        instruction.set_memory_displacement64(i64::from(displacement) as u64);
        let always_long = matches!(base, Register::None | Register::RIP);
        instruction.set_memory_displ_size(if always_long { 8 } else { (displacement != 0).into() });
        instruction.set_is_broadcast(memory.broadcast);
    }

    /// One of the allocator's moves. None of them changes the flags.
    fn copy(&mut self, from: Allocation, to: Allocation, kind: Kind) -> Result<(), IcedError> {
        let Some(register) = from.as_reg().or(to.as_reg()).filter(|_| from != to) else { return Ok(()) };
        let kind = match register.class() {
            RegClass::Int => Kind::Qword,
            MASK_CLASS => Kind::Mask,
            RegClass::Float => kind,
        };
        let upper_bank = [from, to].iter().filter_map(|place| place.as_reg()).any(|register| register.hw_enc() >= 16);
        let [load, store] = match kind {
            Kind::Byte | Kind::Word | Kind::Dword | Kind::Qword => [Code::Mov_r64_rm64, Code::Mov_rm64_r64],
            Kind::Mask if self.features.contains(Features::AVX512BW) => {
                [Code::VEX_Kmovq_kr_km64, Code::VEX_Kmovq_m64_kr]
            }
            Kind::Mask | Kind::Predicate => [Code::VEX_Kmovw_kr_km16, Code::VEX_Kmovw_m16_kr],
            Kind::V128 if upper_bank => [Code::EVEX_Vmovaps_xmm_k1z_xmmm128, Code::EVEX_Vmovaps_xmmm128_k1z_xmm],
            Kind::V128 if !self.features.contains(Features::AVX) => {
                [Code::Movaps_xmm_xmmm128, Code::Movaps_xmmm128_xmm]
            }
            Kind::V128 => [Code::VEX_Vmovaps_xmm_xmmm128, Code::VEX_Vmovaps_xmmm128_xmm],
            Kind::V256 if upper_bank => [Code::EVEX_Vmovaps_ymm_k1z_ymmm256, Code::EVEX_Vmovaps_ymmm256_k1z_ymm],
            Kind::V256 => [Code::VEX_Vmovaps_ymm_ymmm256, Code::VEX_Vmovaps_ymmm256_ymm],
            Kind::V512 | Kind::Scalable => [Code::EVEX_Vmovaps_zmm_k1z_zmmm512, Code::EVEX_Vmovaps_zmmm512_k1z_zmm],
        };
        let slot =
            |place: Allocation| memory(Register::RSP, (self.frame.spills + place.index() as u32 * SLOT_BYTES) as i32);
        let register = physical(register, kind);
        let instruction = match (from.as_reg(), to.as_reg()) {
            (Some(_), Some(to)) => iced_x86::Instruction::with2(load, physical(to, kind), register),
            (Some(_), None) => iced_x86::Instruction::with2(store, slot(to), register),
            (None, _) => iced_x86::Instruction::with2(load, register, slot(from)),
        };
        self.code.push(instruction?)
    }
}

/// The `add` that does what a `lea` does, if its result landed on one of two terms: more ports run it.
/// Translation puts no `lea` between a comparison and its reader.
fn as_addition(lea: &iced_x86::Instruction) -> Option<iced_x86::Instruction> {
    if lea.mnemonic() != Mnemonic::Lea || lea.memory_index_scale() != 1 {
        return None;
    }
    let (result, wide) = (lea.op0_register(), lea.code() == Code::Lea_r64_m);
    let term = |register: Register| match register {
        Register::None => None,
        _ if wide => Some(register),
        _ => Some(Register::EAX + (register as u32 - Register::RAX as u32)),
    };
    let pick = |narrow, long| if wide { long } else { narrow };
    let addition = match (term(lea.memory_base())?, term(lea.memory_index()), lea.memory_displacement64() as i32) {
        (base, None, _) if base != result => return None,
        (_, None, 128) => iced_x86::Instruction::with2(pick(Code::Sub_rm32_imm8, Code::Sub_rm64_imm8), result, -128),
        (_, None, small @ -128..=127) => {
            iced_x86::Instruction::with2(pick(Code::Add_rm32_imm8, Code::Add_rm64_imm8), result, small)
        }
        (_, None, large) => {
            iced_x86::Instruction::with2(pick(Code::Add_rm32_imm32, Code::Add_rm64_imm32), result, large)
        }
        (base, Some(index), 0) if result == base || result == index => {
            let other = if result == base { index } else { base };
            iced_x86::Instruction::with2(pick(Code::Add_r32_rm32, Code::Add_r64_rm64), result, other)
        }
        (_, Some(_), _) => return None,
    };
    addition.ok()
}
