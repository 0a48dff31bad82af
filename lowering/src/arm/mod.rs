//! ARMv7 with Neon, and AArch64 with Neon and SVE. Fixed vectors are Neon's and scalable ones SVE's.
//!
//! ARMv7's vector unit flushes subnormal floats. Lowering does not know whether that is allowed; the planner does.

mod fused;
mod groups;
mod half;
mod neon;
mod neon_rewrites;
mod shuffles;
pub mod steps;
mod sums;
mod sve;
mod sve_rewrites;

use std::sync::LazyLock;

use vplan_core::ir::{Emit, Function, Instruction, Op, Scalar, Type, Value};
use vplan_costmodel::{Architecture, Features, Target};

use crate::form::Forms;
use crate::legalize::InstructionSet;
use crate::legalize::{Legalizer, Pick};
use crate::risc::table::{Table, total_bits};
use crate::risc::{fuse, lanes, members, scalable, scalar};
use crate::{Address, Lowered, Size};

/// One of Arm's instruction sets.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Arm {
    A32,
    A64,
}

struct Tables {
    plain: Forms,
    fused: Forms,
}

static A32: LazyLock<Tables> = LazyLock::new(|| Arm::A32.build());
static A64: LazyLock<Tables> = LazyLock::new(|| Arm::A64.build());

impl Arm {
    fn pick<T>(self, a32: T, a64: T) -> T {
        if self == Self::A32 { a32 } else { a64 }
    }

    fn tables(self) -> &'static Tables {
        self.pick(&A32, &A64)
    }

    fn build(self) -> Tables {
        let (mut plain, mut fused) = (Forms::default(), Forms::default());
        let architecture = self.pick(Architecture::Arm, Architecture::AArch64);
        scalar::add_forms(&mut Table::new(&mut plain, Size::Scalar, architecture), architecture);
        scalar::add_fused(&mut Table::new(&mut fused, Size::Scalar, architecture), architecture);
        neon::add_forms(&mut Table::new(&mut plain, Size::Bits128, architecture), self);
        fused::add_neon(&mut Table::new(&mut fused, Size::Bits128, architecture), self);
        if self == Self::A64 {
            sve::add_forms(&mut Table::new(&mut plain, Size::Scalable, architecture));
            for size in [Size::Bits128, Size::Scalable] {
                half::add_forms(&mut Table::new(&mut plain, size, architecture));
            }
            fused::add_sve(&mut Table::new(&mut fused, Size::Scalable, architecture));
        }
        Tables { plain, fused }
    }
}

/// Whether a register can hold vectors of `ty`, at some width. LLVM has no SVE vectors of one lane per 128 bits.
fn has_registers(target: &Target, ty: Type) -> bool {
    match ty.lanes.scalable {
        true => target.has(Features::SVE) && ty.lanes.min.is_multiple_of(2),
        false => !ty.is_vector() || target.has(Features::NEON),
    }
}

impl InstructionSet for Arm {
    fn forms(&self) -> &'static Forms {
        &self.tables().plain
    }

    fn register_bits(&self, target: &Target, element: Scalar, scalable: bool) -> u32 {
        match element {
            _ if !target.has(if scalable { Features::SVE } else { Features::NEON }) => 0,
            Scalar::Int(1) => 16,
            _ => 128,
        }
    }

    fn uses_mask_register(&self, _: &Target, governed: Type) -> bool {
        governed.lanes.scalable
    }

    fn addresses(&self, address: &Address, ty: Type) -> bool {
        match address.index {
            // ARMv7's vector accesses take a bare register, which LLVM steps by writing back.
            _ if *self == Self::A32 && ty.is_vector() => address.index.is_none(),
            // An index is scaled by the size of what it counts, which for SVE is a lane.
            Some(_) if *self == Self::A64 && address.scale > 1 => {
                let counted = if ty.lanes.scalable { ty.lane() } else { ty };
                address.displacement == 0
                    && counted.bits() * u32::from(counted.lanes.min) == 8 * u32::from(address.scale)
            }
            Some(_) => address.displacement == 0,
            None => (-256..4096).contains(&address.displacement),
        }
    }

    fn supports(&self, target: &Target, op: &Op, ty: Type, masked: bool) -> bool {
        match op {
            _ if !has_registers(target, ty) => false,
            Op::Call(_) => false,
            Op::Compress | Op::Expand => total_bits(ty) <= 128 && (ty.lanes.scalable || ty.lanes.min <= 8),
            _ => ty.lanes.scalable || !masked || op.access().is_none(),
        }
    }

    fn combine(&self, graph: &mut Legalizer, instruction: &Instruction) -> Option<Value> {
        let mut types = instruction.operands.iter().map(|&operand| graph.type_of(operand)).chain([instruction.ty]);
        let Some(vector) = types.find(|ty| ty.is_vector()) else { return steps::combine(graph, instruction) };
        if !has_registers(graph.target, vector) || !has_registers(graph.target, instruction.ty) {
            return Some(graph.fail(instruction));
        }
        let own = if vector.lanes.scalable { sve_rewrites::combine } else { neon_rewrites::combine };
        groups::combine(graph, instruction, *self)
            .or_else(|| lanes::even_out_addends(graph, instruction))
            .or_else(|| own(graph, instruction))
    }

    fn rewrite(&self, graph: &mut Legalizer, instruction: &Instruction) -> Option<Value> {
        let widest = Some(graph.site(instruction).widest()).filter(|ty| ty.is_vector())?;
        let own = if widest.lanes.scalable { sve_rewrites::rewrite } else { neon_rewrites::rewrite };
        lanes::invert_comparison(graph, instruction)
            .or_else(|| sums::rewrite(graph, instruction))
            .or_else(|| own(graph, instruction))
            .or_else(|| scalable::rewrite(graph, instruction))
    }

    fn prepare(&self, function: &Function, target: &Target) -> Option<Function> {
        members::prepare(function, &|shape| has_registers(target, shape.member) && groups::takes(shape, *self))
    }

    fn fuse(&self, lowered: &mut Lowered, target: &Target) {
        fuse::fuse(lowered, target, &self.tables().fused);
        fuse::fold_scalable_steps(lowered);
    }

    fn shuffle(&self, graph: &mut Legalizer, sources: &[Value], picks: &[Pick]) -> Value {
        graph.shuffle_in_pairs(sources, &shuffles::completed(picks, sources.len()))
    }
}
