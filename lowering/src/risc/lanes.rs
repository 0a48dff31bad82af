//! Rewrites of operations by lane that hold for Neon, SVE and RISC-V alike.

use vplan_core::ir::*;

use super::table::IntoOp;
use crate::legalize::Legalizer;

/// Adds a conversion without the fold that would join it with the one before.
pub fn convert(graph: &mut Legalizer, op: impl IntoOp, x: Value, element: Scalar) -> Value {
    let ty = graph.type_of(x).with_element(element);
    if ty == graph.type_of(x) { x } else { graph.legalize(Instruction::new(op.into_op(), ty, &[x])) }
}

/// An extension or truncation to more than twice or less than half the width, in steps that double or halve it.
pub fn resize_in_steps(graph: &mut Legalizer, instruction: &Instruction) -> Option<Value> {
    let (Instruction { op, ty, .. }, &x) = (instruction, instruction.operands.first()?);
    let (from, to) = (graph.type_of(x).bits(), ty.bits());
    let (first, between) = match op {
        _ if from == 1 || to == 1 => return None,
        Op::Cast(CastOp::Extend(_)) if to > 2 * from => (op.clone(), to / 2),
        Op::Cast(CastOp::Trunc) if from > 2 * to => (op.clone(), 2 * to),
        Op::Compound(Compound::TruncSat(_)) if from > 2 * to => (Compound::TruncSat(Sign::Signed).into_op(), 2 * to),
        _ => return None,
    };
    let halfway = convert(graph, first, x, Scalar::Int(between as u8));
    Some(convert(graph, op.clone(), halfway, ty.element))
}

/// A conversion between integers and floats, through one that keeps the width of the lanes. Each step but one is exact.
pub fn convert_at_one_width(graph: &mut Legalizer, instruction: &Instruction) -> Option<Value> {
    let (Instruction { op, ty, .. }, &x) = (instruction, instruction.operands.first()?);
    let (from, to) = (graph.type_of(x).bits(), ty.bits());
    match *op {
        Op::Cast(cast @ CastOp::IntToFloat(sign)) if from < to => {
            let wide = graph.resize(sign, x, to);
            Some(graph.cast(cast, wide, ty.element))
        }
        Op::Cast(cast @ CastOp::FloatToInt(sign)) if from > to => {
            let wide = graph.cast(cast, x, Scalar::Int(from as u8));
            Some(graph.resize(sign, wide, to))
        }
        Op::Cast(cast @ CastOp::FloatToInt(_)) if from < to => {
            let wide = graph.cast(CastOp::FloatResize, x, Scalar::F64);
            Some(graph.cast(cast, wide, ty.element))
        }
        _ => None,
    }
}

/// A comparison as the inverse of one that has a form.
pub fn invert_comparison(graph: &mut Legalizer, instruction: &Instruction) -> Option<Value> {
    let Op::Compare(predicate) = instruction.op else { return None };
    let inverse = graph.try_form(Op::Compare(predicate.inverse()), instruction.ty, &instruction.operands)?;
    Some(graph.not(inverse))
}

/// A partial reduction whose inputs are booleans or differ in width, as one of integers of one width.
pub fn even_out_addends(graph: &mut Legalizer, instruction: &Instruction) -> Option<Value> {
    let signs = match instruction.op {
        Op::Compound(Compound::WideSum(sign) | Compound::SumAbsDiff(sign)) => [sign; 2],
        Op::Compound(Compound::Dot(first, second)) => [first, second],
        _ => return None,
    };
    let (mut even, addends) = (instruction.clone(), &instruction.operands[1..]);
    let numbers = addends.iter().map(|&addend| graph.type_of(addend).bits()).filter(|&bits| bits > 1);
    let bits = numbers.max().unwrap_or_else(|| graph.governed_by(addends[0]).bits().min(instruction.ty.bits()));
    addends.iter().find(|&&addend| graph.type_of(addend).bits() != bits)?;
    for (addend, sign) in even.operands[1..].iter_mut().zip(signs) {
        *addend = graph.resize(sign, *addend, bits);
    }
    Some(graph.legalize(even))
}
