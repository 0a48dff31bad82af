//! 64-bit RISC-V with the V extension.
//!
//! A vector's type fixes its register group: `vscale x 64` bits are one register, and a value has at most eight.
//! Wider ones are split. There are no fixed vectors.

mod forms;
mod segments;

use std::sync::LazyLock;

use vplan_core::ir::*;
use vplan_costmodel::{Architecture, Features, Target};

use crate::form::Forms;
use crate::legalize::InstructionSet;
use crate::legalize::Legalizer;
use crate::risc::table::{Table, total_bits};
use crate::risc::{fuse, lanes, members, scalable, scalar};
use crate::{Address, Lowered, Operand, Selected, Size};

pub(crate) struct RiscV;

/// The bits of eight registers at vscale 1.
const LARGEST_GROUP: u32 = 512;

static FORMS: LazyLock<Forms> = LazyLock::new(|| {
    let mut forms = Forms::default();
    scalar::add_forms(&mut Table::new(&mut forms, Size::Scalar, Architecture::RiscV), Architecture::RiscV);
    forms::add_forms(&mut Table::new(&mut forms, Size::Scalable, Architecture::RiscV));
    forms
});

static FUSED: LazyLock<Forms> = LazyLock::new(|| {
    let mut forms = Forms::default();
    forms::add_fused(&mut Table::new(&mut forms, Size::Scalable, Architecture::RiscV));
    forms
});

fn has_registers(target: &Target, ty: Type) -> bool {
    !ty.is_vector() || ty.lanes.scalable && target.has(Features::RVV)
}

/// A vector access may trap unless each lane is aligned, and some cores do though their scalar accesses work.
fn is_misaligned(op: &Op, ty: Type) -> bool {
    ty.is_vector() && op.access().is_some_and(|access| u32::from(access.align) < ty.element.bytes(64))
}

impl InstructionSet for RiscV {
    fn forms(&self) -> &'static Forms {
        &FORMS
    }

    fn register_bits(&self, target: &Target, element: Scalar, scalable: bool) -> u32 {
        match element {
            _ if !scalable || !target.has(Features::RVV) => 0,
            Scalar::Int(1) => 64,
            _ => LARGEST_GROUP,
        }
    }

    fn uses_mask_register(&self, _: &Target, _: Type) -> bool {
        true
    }

    fn addresses(&self, address: &Address, ty: Type) -> bool {
        address.index.is_none()
            && if ty.is_vector() { address.displacement == 0 } else { address.displacement.abs() < 2048 }
    }

    fn supports(&self, target: &Target, op: &Op, ty: Type, _: bool) -> bool {
        match op {
            _ if !has_registers(target, ty) => false,
            Op::Call(_) => false,
            _ if is_misaligned(op, ty) => false,
            Op::Compress => total_bits(ty) <= LARGEST_GROUP,
            Op::Expand => total_bits(ty) <= LARGEST_GROUP && ty.lanes.min <= 32,
            _ => true,
        }
    }

    fn combine(&self, graph: &mut Legalizer, instruction: &Instruction) -> Option<Value> {
        let widest = Some(graph.site(instruction).widest()).filter(|ty| ty.is_vector())?;
        if !has_registers(graph.target, widest) {
            return Some(graph.fail(instruction));
        }
        match instruction.op {
            Op::LoadStrided(_) | Op::StoreStrided(_) => segments::combine(graph, instruction),
            Op::Gather(..) | Op::Scatter(..) => with_byte_offsets(graph, instruction),
            Op::Interleave | Op::Deinterleave { .. } => scalable::zip_or_unzip(graph, instruction),
            Op::Compound(_) => lanes::even_out_addends(graph, instruction),
            _ => None,
        }
    }

    fn rewrite(&self, graph: &mut Legalizer, instruction: &Instruction) -> Option<Value> {
        graph.has_vectors(instruction).then_some(())?;
        lanes::invert_comparison(graph, instruction)
            .or_else(|| lanes::resize_in_steps(graph, instruction))
            .or_else(|| lanes::convert_at_one_width(graph, instruction))
            .or_else(|| accumulate_pieces(graph, instruction))
            .or_else(|| scalable::rewrite(graph, instruction))
    }

    fn prepare(&self, function: &Function, target: &Target) -> Option<Function> {
        members::prepare(function, &|shape| has_registers(target, shape.member) && segments::takes(shape))
    }

    fn fuse(&self, lowered: &mut Lowered, target: &Target) {
        lowered.blocks.iter_mut().flatten().for_each(|selected| take_scalar(&lowered.function, selected));
        fuse::fuse(lowered, target, &FUSED);
    }
}

/// An indexed access takes unsigned offsets in bytes, so signed indices must be as wide as an address.
fn with_byte_offsets(graph: &mut Legalizer, access: &Instruction) -> Option<Value> {
    let (mut widened, indices) = (access.clone(), access.operands[1]);
    let (Op::Gather(_, scale) | Op::Scatter(_, scale)) = &mut widened.op else { return None };
    if *scale == 1 && graph.type_of(indices).bits() == 64 {
        return None;
    }
    let wide = graph.resize(Sign::Signed, indices, 64);
    widened.operands[1] = graph.binary_constant(BinaryOp::Mul, wide, std::mem::replace(scale, 1).into());
    Some(graph.legalize(widened))
}

/// A dot product as widening multiply-accumulates, one for each piece of the inputs that has the sums' lanes.
fn accumulate_pieces(graph: &mut Legalizer, instruction: &Instruction) -> Option<Value> {
    let (&Op::Compound(Compound::Dot(first, second)), &[sums, x, y]) = (&instruction.op, &instruction.operands[..])
    else {
        return None;
    };
    let ty = instruction.ty;
    let halfway = (ty.bits() / 2).max(graph.type_of(x).bits());
    let [x, y] = [(first, x), (second, y)].map(|(sign, narrow)| {
        let factor = graph.resize(sign, narrow, halfway);
        graph.pieces(factor, ty.lanes.min)
    });
    Some(x.iter().zip(&y).fold(sums, |sums, (&x, &y)| {
        let [x, y] = [(first, x), (second, y)]
            .map(|(sign, factor)| lanes::convert(graph, CastOp::Extend(sign), factor, ty.element));
        let products = graph.binary(BinaryOp::Mul, x, y);
        graph.binary(BinaryOp::Add, sums, products)
    }))
}

/// Most instructions take one operand from a scalar register, which spares a register group for its broadcast.
fn take_scalar(function: &Function, selected: &mut Selected) {
    let operation = &function[selected.operation];
    if !matches!(operation.op, Op::Binary(_) | Op::Compare(_) | Op::Fma | Op::Select) {
        return;
    }
    let scalar = |operand: &Operand| match *operand {
        Operand::Value(value) if function[value].ty.is_vector() => match function[value].op {
            Op::Const(bits) => Some(Operand::Immediate(bits as i64)),
            Op::Broadcast => Some(Operand::Value(function[value].operands[0])),
            _ => None,
        },
        _ => None,
    };
    if let Some((scalar, operand)) =
        selected.operands.iter_mut().rev().find_map(|operand| Some((scalar(operand)?, operand)))
    {
        *operand = scalar;
    }
}
