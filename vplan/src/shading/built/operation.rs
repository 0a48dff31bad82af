//! The instructions of a built function as recipes of a shader.

use itertools::Itertools;

use super::{Converter, NotAShader, Result, is_held};
use crate::ir::{BinaryOp, CastOp, Compound, Effects, Emit, Flags, Instruction, Op, ShadingOp, Type, UnaryOp, Value};
use crate::plan::{Editor, RecipeId};
use crate::shading::{Intrinsic, MemoryOp, Object, Space};

const AMUL: Op = Op::Shading(ShadingOp::Amul);

fn refuse<T>(instruction: &Instruction) -> Result<T> {
    let what = format!("`{}` of {}; its numbers have 32 bits", instruction.op, instruction.ty);
    Err(NotAShader { what, origin: instruction.origin })
}

impl Converter<'_> {
    pub(super) fn value(&mut self, value: Value) -> Result<RecipeId> {
        match &self.function[value] {
            instruction if !is_held(instruction.ty) || self.is_check(value) => refuse(instruction),
            Instruction { op, ty, .. } if op.floats() => Ok(self.code.edit().emit(op.clone(), *ty, &[])),
            _ => Ok(self.state[value.index()]),
        }
    }

    /// Whether `value` compares wider numbers, as a bounds check does.
    fn is_check(&self, value: Value) -> bool {
        let instruction = &self.function[value];
        matches!(instruction.op, Op::Compare(_)) && !is_held(self.function[instruction.operands[0]].ty)
    }

    /// Addresses and their checks are left out; an access looks its own up.
    pub(super) fn instruction(&mut self, value: Value) -> Result {
        let function = self.function;
        let instruction @ Instruction { op, ty, operands, .. } = &function[value];
        self.state[value.index()] = match (op, &operands[..]) {
            (Op::Load(_), &[pointer]) if is_held(*ty) => self.access(MemoryOp::Load, pointer, *ty, None)?,
            (Op::Store(_), &[pointer, stored]) => {
                let stored = self.value(stored)?;
                return self.access(MemoryOp::Store, pointer, Type::VOID, Some(stored)).map(drop);
            }
            _ if op.effects().must_run() => return refuse(instruction),
            _ if !is_held(*ty) || self.is_check(value) => return Ok(()),
            (Op::Cast(CastOp::Trunc), &[length])
                if function.facts.iter().any(|facts| facts.slice.is_some_and(|slice| slice.0 == length)) =>
            {
                self.state[length.index()]
            }
            _ => {
                let operands: Vec<RecipeId> = operands.iter().map(|&operand| self.value(operand)).try_collect()?;
                let mut editor = Editor { origin: instruction.origin, ..self.code.edit() };
                operation(&mut editor, instruction, &operands).map_or_else(|| refuse(instruction), Ok)?
            }
        };
        Ok(())
    }

    fn access(&mut self, op: MemoryOp, pointer: Value, ty: Type, stored: Option<RecipeId>) -> Result<RecipeId> {
        let (object, offset) = self.address(pointer)?;
        let intrinsic = Intrinsic::Memory(op, object);
        let known = self.calls.iter().find(|(known, _)| *known == intrinsic).map(|(_, call)| call.clone());
        let call = known.unwrap_or_else(|| {
            let slice = &self.function[self.function.parameters()[object]];
            let name = self.function.sources[slice.origin.0 as usize].name.as_deref().unwrap_or_default();
            let (verb, effects) = if stored.is_some() { ("store", Effects::WRITES) } else { ("load", Effects::READS) };
            let results = stored.is_none().then_some(ty).into_iter().collect();
            self.interface.objects.resize(self.function.facts.len(), Object { space: Space::Storage, bytes: None });
            let call = self.interface.declare(format!("{verb}.{name}"), intrinsic, effects | Effects::TRAPS, results);
            self.calls.push((intrinsic, call.clone()));
            call
        });
        let mut editor = self.code.edit();
        let operands = [offset, editor.index(0)].into_iter().chain(stored).collect_vec();
        Ok(editor.emit(call, ty, &operands))
    }

    /// The place among the parameters of the slice that `pointer` is in, and its offset there.
    fn address(&mut self, pointer: Value) -> Result<(usize, RecipeId)> {
        let (function, instruction) = (self.function, &self.function[pointer]);
        if let (Op::PtrAdd, &[base, bytes]) = (&instruction.op, &instruction.operands[..]) {
            let ((object, start), bytes) = (self.address(base)?, self.bytes(bytes, 1)?);
            return Ok((object, self.code.edit().binary(BinaryOp::Add, start, bytes)));
        }
        match function.parameters().iter().position(|&parameter| parameter == pointer) {
            Some(place) if function.facts[place].slice.is_some() => Ok((place, self.code.edit().index(0))),
            _ => Err(NotAShader { what: "raw pointers".into(), origin: instruction.origin }),
        }
    }

    /// `index * size`, as a sum of `amul`s and constants.
    fn bytes(&mut self, index: Value, size: u64) -> Result<RecipeId> {
        let function = self.function;
        let constant = |value: Value| if let Op::Const(bits) = function[value].op { Some(bits) } else { None };
        let stride = |value: Value| (function[value].op == AMUL).then(|| constant(function[value].operands[1]))?;
        let scaled = |factor: Option<u64>| factor?.checked_mul(size).filter(|&bytes| bytes < 1 << 31);
        match (&function[index].op, &function[index].operands[..]) {
            (Op::Const(count), _) => return Ok(self.code.edit().index(count.wrapping_mul(size))),
            (Op::Cast(CastOp::Extend(_)), &[x]) if function[x].ty == Type::I32 => return self.bytes(x, size),
            (Op::Binary(BinaryOp::Mul), &[x, y])
                if function[x].ty == Type::I64
                    && let Some(size) = scaled(constant(y)) =>
            {
                return self.bytes(x, size);
            }
            (Op::Shading(ShadingOp::Amul), &[x, y]) if let Some(size) = scaled(constant(y)) => {
                return self.amul(x, size);
            }
            // A member of a record.
            (Op::Binary(BinaryOp::Add), &[x, y]) if constant(y).is_some_and(|member| Some(member) < stride(x)) => {
                let (record, member) = (self.bytes(x, size)?, self.bytes(y, size)?);
                return Ok(self.code.edit().binary(BinaryOp::Add, record, member));
            }
            _ => {}
        }
        self.amul(index, size)
    }

    fn amul(&mut self, index: Value, size: u64) -> Result<RecipeId> {
        let (index, size) = (self.value(index)?, self.code.edit().index(size));
        Ok(self.code.edit().emit(AMUL, Type::I32, &[index, size]))
    }
}

/// Adds what a GPU does for `instruction`, if it can.
fn operation(editor: &mut Editor, instruction: &Instruction, operands: &[RecipeId]) -> Option<RecipeId> {
    use Compound::{Abs, FloatToIntSat, MaxNum, MinNum};
    let op = match instruction.op {
        Op::Unary(UnaryOp::Freeze) => return Some(operands[0]),
        Op::Cast(CastOp::Extend(sign)) => {
            let (set, clear) = (editor.index(sign.pick(u64::MAX, 1)), editor.index(0));
            return Some(editor.select(operands[0], set, clear));
        }
        Op::Fma => Op::Compound(Compound::MulAdd),
        Op::Unary(_)
        | Op::Binary(_)
        | Op::Compare(_)
        | Op::Select
        | Op::Shading(_)
        | Op::Cast(CastOp::Bitcast | CastOp::IntToFloat(_))
        | Op::Compound(Abs | MinNum | MaxNum | FloatToIntSat(_)) => instruction.op.clone(),
        _ => return None,
    };
    Some(editor.emit_with(op, instruction.ty, operands, instruction.flags & Flags::PERMISSIONS))
}
