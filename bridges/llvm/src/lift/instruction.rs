//! Instructions that neither call nor branch.

use vplan_core::ir::{
    Access, AccessKind, BinaryOp, Block, CastOp, Emit, Flags, Op, Scalar, Sign, Type, UnaryOp, Value,
};

use super::intrinsic::base_name;
use super::{Fields, Lifted, Lifter};
use crate::Obstacle;
use crate::syntax::{Instruction, Kind, Memory, Operand, Shape, TypeId};

const MISTYPED: Obstacle = Obstacle::Feature("this operation on these types");

impl<'m> Lifter<'m> {
    /// Lifts the instruction in `row` of the definition.
    pub(super) fn instruction(&mut self, row: usize) -> Lifted<()> {
        let instruction = &self.context.definition.instructions[row];
        let operands = &instruction.operands;
        self.origin = self.source(instruction);
        let fields: Fields = match &instruction.kind {
            Kind::InsertValue(index) => {
                let (mut fields, words) = (self.fields(&operands[0])?, self.words(&operands[1])?);
                let field = fields.get_mut(self.words_of_field(operands[0].ty, *index));
                field.filter(|field| field.len() == words.len()).ok_or(MISTYPED)?.copy_from_slice(&words);
                fields
            }
            Kind::ExtractValue(index) => {
                self.fields(&operands[0])?.get(self.words_of_field(operands[0].ty, *index)).ok_or(MISTYPED)?.into()
            }
            Kind::Call(call) if self.header.is_none() && base_name(instruction).is_none() => self.call(row, call)?,
            _ if self.is_on_words(instruction) => self.on_words(instruction)?,
            Kind::Call(call) => self.call(row, call)?,
            Kind::Other if instruction.opcode == "frem" => self.remainder(row)?,
            Kind::Store(memory) => return self.store(instruction, *memory),
            _ => [self.scalar(instruction)?].into_iter().collect(),
        };
        self.values.extend(instruction.result.map(|local| (local, fields)));
        Ok(())
    }

    /// An instruction or constant expression with one result.
    pub(super) fn scalar(&mut self, instruction: &'m Instruction<'m>) -> Lifted<Value> {
        let unsupported = || Obstacle::Instruction(instruction.opcode.into());
        let (operands, flags) = (&instruction.operands[..], instruction.flags);
        let ty =
            self.ty(instruction.ty.filter(|_| !matches!(instruction.kind, Kind::Other)).ok_or_else(unsupported)?)?;
        let op = match instruction.kind {
            Kind::Binary(op) => Op::Binary(op),
            Kind::Unary => Op::Unary(if instruction.opcode == "fneg" { UnaryOp::FNeg } else { UnaryOp::Freeze }),
            Kind::Compare(predicate) => Op::Compare(predicate),
            Kind::Select => Op::Select,
            Kind::Cast => return self.cast(instruction, ty),
            Kind::Address(source) => return self.address(source, operands, flags),
            Kind::Load(memory) => return self.load(instruction, memory, ty),
            Kind::Alloca(element, memory) => return self.stack_slot(element, memory, operands.first()),
            Kind::Call(_) => return self.intrinsic(instruction)?.map(|fields| fields[0]).ok_or_else(unsupported),
            _ => return Err(unsupported()),
        };
        let values = operands.iter().map(|operand| self.value(operand)).collect::<Lifted<Fields>>()?;
        self.emit(op, ty, &values, flags)
    }

    /// Adds an operation, if it fits its operands.
    pub(super) fn emit(&mut self, op: Op, ty: Type, operands: &[Value], flags: Flags) -> Lifted<Value> {
        let types: smallvec::SmallVec<[Type; 4]> = operands.iter().map(|&value| self.function[value].ty).collect();
        match vplan_core::ir::typing::check(&op, ty, &types, self.function.pointer_bits) {
            Ok(()) => Ok(self.cursor().emit_with(op, ty, operands, flags)),
            Err(_) => Err(MISTYPED),
        }
    }

    fn cast(&mut self, instruction: &'m Instruction<'m>, ty: Type) -> Lifted<Value> {
        let mut value = self.value(&instruction.operands[0])?;
        let (from, index) = (self.function[value].ty, self.function.index_type());
        let op = match instruction.opcode {
            "trunc" => CastOp::Trunc,
            "zext" => CastOp::Extend(Sign::Unsigned),
            "sext" => CastOp::Extend(Sign::Signed),
            "fptrunc" | "fpext" => CastOp::FloatResize,
            "fptoui" => CastOp::FloatToInt(Sign::Unsigned),
            "fptosi" => CastOp::FloatToInt(Sign::Signed),
            "uitofp" => CastOp::IntToFloat(Sign::Unsigned),
            "sitofp" => CastOp::IntToFloat(Sign::Signed),
            "ptrtoint" | "ptrtoaddr" if ty.is_int() => {
                let address = self.emit(Op::Cast(CastOp::PtrToInt), index, &[value], Flags::empty())?;
                return Ok(self.cursor().resize(Sign::Unsigned, address, ty.bits()));
            }
            "inttoptr" if from.is_int() => {
                value = self.cursor().resize(Sign::Unsigned, value, index.bits());
                CastOp::IntToPtr
            }
            _ if from == ty => return Ok(value),
            _ => CastOp::Bitcast,
        };
        self.emit(Op::Cast(op), ty, &[value], instruction.flags)
    }

    /// `getelementptr`, whose promises hold for each product and each step.
    fn address(&mut self, source: TypeId, operands: &'m [Operand<'m>], flags: Flags) -> Lifted<Value> {
        let module = self.context.module;
        let layout = |ty| module.layout.of(&module.types, ty).ok_or_else(|| Obstacle::Type(module.types.spell(ty)));
        let mut product_flags = flags & Flags::NO_UNSIGNED_WRAP;
        product_flags.set(Flags::NO_SIGNED_WRAP, flags.contains(Flags::IN_BOUNDS));
        let (mut pointer, mut outer) = (self.value(&operands[0])?, None);
        for index in &operands[1..] {
            let member = outer.and_then(|outer| module.types.member(outer, index.integer())).unwrap_or(source);
            let bytes = match (outer.map(|outer| (outer, module.types.shape(outer))), index.integer()) {
                (Some((outer, Shape::Struct { .. })), Some(field)) => {
                    self.cursor().index(layout(outer)?.offsets[field as usize])
                }
                _ => self.scaled(index, layout(member)?.size, product_flags)?,
            };
            pointer = self.cursor().emit_with(Op::PtrAdd, Type::PTR, &[pointer, bytes], flags);
            outer = Some(member);
        }
        Ok(pointer)
    }

    fn scaled(&mut self, index: &'m Operand<'m>, size: u64, flags: Flags) -> Lifted<Value> {
        let (count, ty) = (self.value(index)?, self.function.index_type());
        let mut cursor = self.cursor();
        let count = cursor.resize(Sign::Signed, count, ty.bits());
        let (op, by) =
            if size.is_power_of_two() { (BinaryOp::Shl, size.ilog2().into()) } else { (BinaryOp::Mul, size) };
        let by = cursor.index(by);
        Ok(cursor.emit_with(Op::Binary(op), ty, &[count, by], flags))
    }

    /// The access, and the type that fills the bytes it touches.
    pub(super) fn access(&mut self, instruction: &Instruction, memory: Memory, ty: Type) -> Lifted<(Access, Type)> {
        if memory.atomic {
            return Err(Obstacle::Feature("an atomic access"));
        }
        let bytes = ty.element.bytes(self.function.pointer_bits);
        let (module, written) = (self.context.module, instruction.operands[0].ty);
        let accessed = if let Kind::Load(_) = instruction.kind { instruction.ty.unwrap_or(written) } else { written };
        let natural = || module.layout.of(&module.types, accessed).filter(|_| bytes.is_power_of_two());
        let access = Access {
            align: memory.align.or_else(|| Some(natural()?.align)).unwrap_or(1).min(4096) as u16,
            class: self.classes.of(&module.metadata, instruction),
            kind: if memory.volatile { AccessKind::Volatile } else { AccessKind::Plain },
            never_faults: false,
        };
        Ok((access, if ty.is_int() { Type::int(bytes * 8) } else { ty }))
    }

    fn load(&mut self, instruction: &'m Instruction<'m>, memory: Memory, ty: Type) -> Lifted<Value> {
        let ((access, stored), [pointer]) =
            (self.access(instruction, memory, ty)?, self.values(&instruction.operands)?);
        let loaded = self.cursor().emit(Op::Load(access), stored, &[pointer]);
        Ok(if stored == ty { loaded } else { self.cursor().cast(CastOp::Trunc, loaded, ty.element) })
    }

    fn store(&mut self, instruction: &'m Instruction<'m>, memory: Memory) -> Lifted<()> {
        let [mut value, pointer] = self.values(&instruction.operands)?;
        let (access, stored) = self.access(instruction, memory, self.function[value].ty)?;
        if let Scalar::Int(bits) = stored.element {
            value = self.cursor().resize(Sign::Unsigned, value, bits.into());
        }
        self.cursor().emit(Op::Store(access), Type::VOID, &[pointer, value]);
        Ok(())
    }

    fn stack_slot(&mut self, element: TypeId, memory: Memory, count: Option<&Operand>) -> Lifted<Value> {
        let module = self.context.module;
        let size = module.layout.of(&module.types, element).zip(count.map_or(Some(1), Operand::integer));
        let size = size.and_then(|(layout, count)| u32::try_from(layout.size.checked_mul(count)?).ok());
        match size {
            _ if memory.align > Some(64) => Err(Obstacle::Feature("a stack alignment above 64")),
            Some(size) if self.block == Block::ENTRY => Ok(self.cursor().emit(Op::StackSlot(size), Type::PTR, &[])),
            _ => Err(Obstacle::Feature("a stack allocation that is not fixed on entry")),
        }
    }
}
