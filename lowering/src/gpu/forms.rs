//! The form of each operation on a GPU: its name, its instructions, and the modifiers that it takes.

use vplan_core::ir::{BinaryOp, CastOp, Compound, Domain, Op, ShadingOp, Sign, UnaryOp};
use vplan_core::shading::{Intrinsic, Space, Transcendental};
use vplan_costmodel::gpu::GpuClass::{self, *};
use vplan_costmodel::gpu::{Gpu, GpuFeatures, Timing};

/// One way to execute one operation.
#[derive(Clone, Copy, Debug)]
pub struct Form {
    /// What listings call it; a call goes by its callee's name.
    pub mnemonic: &'static str,
    /// How many instructions of each class it takes, in dependence order.
    pub steps: &'static [(u32, GpuClass)],
    /// What its sources can be.
    pub sources: Sources,
    /// Whether it can clamp its result to the range from 0 to 1.
    pub saturates: bool,
}

/// What the sources of a form can be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sources {
    /// What the GPU's rules allow for their number.
    Plain,
    /// The same, and negated or by magnitude.
    Modified,
    /// Only registers: it is a message to another unit.
    Registers,
}

const ONE: &[(u32, GpuClass)] = &[(1, Simple)];

/// Each number of simple instructions, as a step.
static SIMPLE_RUNS: [(u32, GpuClass); 256] = {
    let (mut runs, mut count) = ([(0, Simple); 256], 0);
    while count < runs.len() {
        runs[count].0 = count as u32;
        count += 1;
    }
    runs
};

/// A copy, which can apply modifiers on the way.
pub const MOVE: Form = float("mov", ONE);
/// Makes a number of a boolean.
pub const FROM_BOOLEAN: Form = plain("b2n", ONE);
/// Divides one by its source.
pub const RECIPROCAL: Form = float("rcp", &[(1, Transcendental)]);
/// Computes an input from the triangle's corners.
pub const INTERPOLATE: Form = plain("interpolate", &[(1, Interpolate)]);
/// The start and the end of a branch with one arm.
pub const IF: Form = plain("if", &[(2, Branch)]);
/// The same with two arms.
pub const IF_ELSE: Form = plain("if", &[(3, Branch)]);
/// The start and the end of a loop.
pub const LOOP: Form = plain("loop", &[(2, Branch)]);
/// Leaves a loop.
pub const BREAK: Form = plain("break", &[(1, Branch)]);

const fn plain(mnemonic: &'static str, steps: &'static [(u32, GpuClass)]) -> Form {
    Form { mnemonic, steps, sources: Sources::Plain, saturates: false }
}

const fn float(mnemonic: &'static str, steps: &'static [(u32, GpuClass)]) -> Form {
    Form { mnemonic, steps, sources: Sources::Modified, saturates: true }
}

const fn from_float(mnemonic: &'static str, steps: &'static [(u32, GpuClass)]) -> Form {
    Form { saturates: false, ..float(mnemonic, steps) }
}

const fn message(steps: &'static [(u32, GpuClass)]) -> Form {
    Form { sources: Sources::Registers, ..plain("", steps) }
}

impl Form {
    /// What it costs on `gpu`.
    pub fn cost(&self, gpu: &Gpu) -> Timing {
        self.steps.iter().fold(Timing { instructions: 0, issue: 0, latency: 0 }, |total, &(count, class)| {
            let one = gpu.cost(class);
            Timing {
                instructions: total.instructions + count * one.instructions,
                issue: total.issue + count * one.issue,
                latency: total.latency + count * one.latency,
            }
        })
    }
}

/// The form of `op`, given the bits of its last operand if that is a constant.
pub fn of_operation(op: &Op, last: Option<u64>, gpu: &Gpu) -> Form {
    match op {
        Op::Unary(op) => unary(*op),
        Op::Binary(op) => binary(*op, last),
        Op::Compare(predicate) if predicate.domain == Domain::Float => from_float("fcmp", ONE),
        Op::Compare(_) => plain("icmp", ONE),
        Op::Select => float("sel", ONE),
        Op::Cast(CastOp::IntToFloat(sign)) => Form { saturates: true, ..plain(sign.pick("i2f", "u2f"), ONE) },
        Op::Compound(Compound::FloatToIntSat(sign)) => from_float(sign.pick("f2i", "f2u"), ONE),
        Op::Compound(Compound::MulAdd) | Op::Fma if gpu.has(GpuFeatures::FMA) => float("mad", ONE),
        Op::Compound(Compound::MulAdd) | Op::Fma => float("fmul+fadd", &[(2, Simple)]),
        Op::Compound(Compound::MinNum) => float("fmin", ONE),
        Op::Compound(Compound::MaxNum) => float("fmax", ONE),
        Op::Compound(Compound::Abs) => plain("iabs", ONE),
        Op::Compound(Compound::BitReverse) => plain("bfrev", ONE),
        Op::Shading(op) => shading(*op, last),
        _ => unreachable!("front ends put no `{op}` in a shader"),
    }
}

fn unary(op: UnaryOp) -> Form {
    match op {
        UnaryOp::Freeze | UnaryOp::FNeg | UnaryOp::FAbs => MOVE,
        UnaryOp::Sqrt => float("sqrt", &[(1, Transcendental)]),
        UnaryOp::Floor => float("floor", ONE),
        UnaryOp::Ceil => float("ceil", ONE),
        UnaryOp::RoundToZero => float("trunc", &[(1, Round)]),
        UnaryOp::RoundToEven => float("round", &[(1, Round)]),
        UnaryOp::CountOnes => plain("popcount", ONE),
        UnaryOp::LeadingZeros => plain("clz", ONE),
        UnaryOp::TrailingZeros => plain("ctz", &[(2, Simple)]),
    }
}

fn binary(op: BinaryOp, constant: Option<u64>) -> Form {
    use BinaryOp::*;
    match op {
        Add => plain("iadd", ONE),
        Sub => plain("isub", ONE),
        Mul if constant.is_some_and(u64::is_power_of_two) => plain("imul.shift", ONE),
        Mul if constant.is_some_and(|bits| bits <= u16::MAX.into()) => plain("imul", &[(1, MultiplyShort)]),
        Mul => plain("imul", &[(1, Multiply)]),
        // By the upper half of a product with the reciprocal.
        SDiv | UDiv if constant.is_some() => plain("idiv", &[(1, Multiply), (2, Simple)]),
        SRem | URem if constant.is_some() => plain("irem", &[(1, Multiply), (1, MultiplyShort), (3, Simple)]),
        SDiv | UDiv => plain("idiv", &[(1, Divide)]),
        SRem | URem => plain("irem", &[(1, Divide)]),
        And => plain("and", ONE),
        Or => plain("or", ONE),
        Xor => plain("xor", ONE),
        Shl => plain("shl", ONE),
        LShr => plain("shr", ONE),
        AShr => plain("asr", ONE),
        SMin => plain("imin", ONE),
        SMax => plain("imax", ONE),
        UMin => plain("umin", ONE),
        UMax => plain("umax", ONE),
        FAdd => float("fadd", ONE),
        FSub => float("fsub", ONE),
        FMul => float("fmul", ONE),
        FDiv => float("fdiv", &[(1, Transcendental), (1, Simple)]),
        FLesser => float("fmin", ONE),
        FGreater => float("fmax", ONE),
    }
}

fn shading(op: ShadingOp, constant: Option<u64>) -> Form {
    match op {
        ShadingOp::Flrp => float("lrp", ONE),
        ShadingOp::Saturate => MOVE,
        ShadingOp::Fract => float("fract", ONE),
        ShadingOp::Amul => binary(BinaryOp::Mul, constant),
        ShadingOp::Imul24(Sign::Signed) => plain("imul24", ONE),
        ShadingOp::Imul24(Sign::Unsigned) => plain("umul24", ONE),
        ShadingOp::Imad24(Sign::Signed) => plain("imad24", ONE),
        ShadingOp::Imad24(Sign::Unsigned) => plain("umad24", ONE),
    }
}

/// The form of a call, which accesses `space` if it is a load, store or atomic.
pub fn of_intrinsic(intrinsic: Intrinsic, space: Option<Space>) -> Form {
    match intrinsic {
        Intrinsic::Math(function) => float("", transcendental(function)),
        Intrinsic::Memory(..) if matches!(space, Some(Space::Uniform | Space::Shared)) => message(&[(1, NearMemory)]),
        Intrinsic::Memory(..) => message(&[(1, FarMemory)]),
        Intrinsic::Texture => message(&[(1, Texture)]),
        Intrinsic::CrossLane => message(&[(1, CrossLane)]),
        Intrinsic::Repack => plain("", &[(4, Simple)]),
        Intrinsic::Arithmetic(count) => plain("", std::slice::from_ref(&SIMPLE_RUNS[usize::from(count)])),
        Intrinsic::Setting => plain("", &[]),
        Intrinsic::Barrier => message(&[(1, Barrier)]),
        Intrinsic::Discard => message(&[(1, Branch)]),
        Intrinsic::Output => message(&[(1, Output)]),
    }
}

/// No GPU has the inverse or hyperbolic functions; their steps are those of the usual polynomials and identities.
fn transcendental(function: Transcendental) -> &'static [(u32, GpuClass)] {
    use vplan_core::shading::Transcendental::*;
    match function {
        InverseSqrt | Exp2 | Log2 => &[(1, GpuClass::Transcendental)],
        Sin | Cos => &[(1, Trigonometric)],
        Pow => &[(1, Power)],
        Asin | Acos => &[(1, GpuClass::Transcendental), (8, Simple)],
        Atan => &[(1, GpuClass::Transcendental), (14, Simple)],
        Atan2 => &[(2, GpuClass::Transcendental), (26, Simple)],
        Sinh | Cosh | Asinh | Acosh | Atanh => &[(2, GpuClass::Transcendental), (4, Simple)],
        Tanh => &[(2, GpuClass::Transcendental), (6, Simple)],
    }
}
