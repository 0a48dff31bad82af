//! A load, an operation and a store to the same place, as one instruction with its first operand in memory.

use iced_x86::Mnemonic;
use vplan_core::ir::{AccessKind, BinaryOp, Op};
use vplan_lowering::{Operand, Selected};

use super::{Result, Translator};
use crate::program::Kind;
use crate::x86::instruction;

impl Translator<'_> {
    /// Translates the first few of `forms` if they are such an update, and says how many they are.
    pub(super) fn update_in_memory(&mut self, forms: &[Selected]) -> Result<Option<usize>> {
        let loads_first = matches!(forms[0].form.op, Op::Load(_));
        let [operation, store, ..] = &forms[usize::from(loads_first)..] else { return Ok(None) };
        let count = 2 + usize::from(loads_first);
        let Some((mnemonic, place)) = self.as_update(loads_first.then(|| &forms[0]), operation, store, count) else {
            return Ok(None);
        };
        let amount = match self.input(operation, place)? {
            instruction::Operand::Read(own) => {
                instruction::Operand::Read(own.at(Kind::general(self.type_of(operation.value).bits())))
            }
            immediate => immediate,
        };
        let destination = self.input(store, 0)?;
        self.emit(mnemonic, &[destination, amount]).map(|()| Some(count))
    }

    /// The instruction, and the place of the operand of `operation` that is not what memory held.
    fn as_update(
        &self,
        load: Option<&Selected>,
        operation: &Selected,
        store: &Selected,
        count: usize,
    ) -> Option<(Mnemonic, usize)> {
        let (Op::Binary(op), Op::Store(_), &[Operand::Memory { address, .. }, Operand::Value(stored)]) =
            (&operation.form.op, &store.form.op, &store.operands[..])
        else {
            return None;
        };
        let mnemonic = match op {
            BinaryOp::Add => Mnemonic::Add,
            BinaryOp::Sub => Mnemonic::Sub,
            BinaryOp::And => Mnemonic::And,
            BinaryOp::Or => Mnemonic::Or,
            BinaryOp::Xor => Mnemonic::Xor,
            _ => return None,
        };
        let ty = self.type_of(stored);
        let ends_here = |value: vplan_core::ir::Value| self.survey.deaths[value.index()] < self.number + count;
        let reads_there = |operand: &Operand| {
            matches!(*operand, Operand::Memory { address: own, access, .. }
                if own == address && self.function[access].op.access().is_some_and(|own| own.kind == AccessKind::Plain))
        };
        let is_old = |operand: &Operand| match load {
            Some(load) => {
                *operand == Operand::Value(load.value) && ends_here(load.value) && reads_there(&load.operands[0])
            }
            None => reads_there(operand),
        };
        let old = operation.operands.iter().position(is_old).filter(|&old| old == 0 || op.commutes())?;
        let is_free = match operation.operands[1 - old] {
            Operand::Value(amount) => load.is_none_or(|load| load.value != amount),
            Operand::Immediate(number) if ty.bits() == 64 => i32::try_from(number).is_ok(),
            Operand::Immediate(number) => ty.bits() == 32 || i8::try_from(number).is_ok(),
            Operand::Memory { .. } => false,
        };
        (is_free && stored == operation.value && ends_here(stored) && !ty.is_vector() && ty.fills_lanes())
            .then_some((mnemonic, 1 - old))
    }
}
