//! Makes a built function, whose addresses and lengths have 64 bits, one for a target where they have 32.
//!
//! The function computes what it did. Its lengths arrive in 32 bits and are extended, and each offset is cut where it
//! meets its pointer, which changes no offset that stays within an object.

use crate::ir::BinaryOp::{Add, Mul, Shl, Sub};
use crate::ir::*;

const BITS: u32 = 32;

/// How many levels of an offset's arithmetic are done again in 32 bits, so that its stride stays in sight.
const LEVELS: u32 = 6;

/// Returns the narrow function, unless it keeps a pointer in memory, where a builder has given that 64 bits.
pub fn with_narrow_addresses(original: &Function) -> Option<Function> {
    let mut function = original.clone();
    function.pointer_bits = BITS as u8;
    for block in function.block_ids() {
        let instructions = std::mem::take(&mut function[block].instructions);
        if block == Block::ENTRY {
            narrow_lengths(&mut function);
        }
        for value in instructions {
            narrow_instruction(&mut function, block, value)?;
        }
    }
    super::clean(&mut function);
    Some(function)
}

/// Each length becomes the extension of a new parameter.
fn narrow_lengths(function: &mut Function) {
    for slice in 0..function.facts.len() {
        let Some((length, size)) = function.facts[slice].slice else { continue };
        let Some(place) = function.parameters().iter().position(|&parameter| parameter == length) else { continue };
        let narrow = function.add_value(Instruction { ty: Type::I32, ..function[length].clone() });
        function[Block::ENTRY].parameters[place] = narrow;
        function.facts[slice].slice = Some((narrow, size));
        function.facts[place].range = Some((0, i64::from(i32::MAX) / i64::from(size)));
        redefine(function, Block::ENTRY, length, CastOp::Extend(Sign::Unsigned), narrow);
    }
}

fn narrow_instruction(function: &mut Function, block: Block, value: Value) -> Option<()> {
    let Instruction { op, ty, operands, origin, .. } = function[value].clone();
    let mut cursor = Cursor { function, block, origin };
    match (op, &operands[..]) {
        (Op::Load(_), _) if ty.is_pointer() => return None,
        (Op::Store(_), &[_, stored]) if cursor.type_of(stored).is_pointer() => return None,
        (Op::Cast(CastOp::PtrToInt), &[pointer]) => {
            let address = cursor.cast(CastOp::PtrToInt, pointer, Type::I32.element);
            redefine(function, block, value, CastOp::Extend(Sign::Unsigned), address);
            return Some(());
        }
        (Op::PtrAdd | Op::Cast(CastOp::IntToPtr), &[.., wide]) => {
            function[value].operands[operands.len() - 1] = cut(&mut cursor, wide, LEVELS);
        }
        _ => {}
    }
    function[block].instructions.push(value);
    Some(())
}

/// Makes `value` a cast of `source`, at the end of `block`.
fn redefine(function: &mut Function, block: Block, value: Value, cast: CastOp, source: Value) {
    let Instruction { ty, origin, .. } = function[value];
    function[value] = Instruction { origin, ..Instruction::new(Op::Cast(cast), ty, &[source]) };
    function[block].instructions.push(value);
}

/// The low 32 bits of `x`.
fn cut(cursor: &mut Cursor, x: Value, levels: u32) -> Value {
    let is_small = |amount| cursor.as_constant(amount).is_some_and(|amount| amount < BITS.into());
    match cursor.definition(x).filter(|_| levels > 0) {
        Some((&Op::Binary(op @ (Add | Sub | Mul | Shl)), &[left, right])) if op != Shl || is_small(right) => {
            let [left, right] = [left, right].map(|operand| cut(cursor, operand, levels - 1));
            cursor.binary(op, left, right)
        }
        _ => cursor.resize(Sign::Unsigned, x, BITS),
    }
}
