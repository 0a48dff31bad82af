//! The operations and their meaning.
//!
//! Integer arithmetic wraps. Poison follows LLVM's rules: it spreads by lane, a select passes on only the arm it
//! takes, and using it as an address, a divisor or a branch condition is undefined. Vector code is built so that
//! no poison decides a result, which lets legalization treat it as an arbitrary value.

use std::sync::Arc;

use super::{
    Access, AccessKind, Callee, Compound, Effects, Lanes, MachineOp, Predicate, ShadingOp, Sign, Symbol, Type,
};

/// An operation. "Index" below is an integer as wide as a pointer.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// A block's parameter.
    Parameter,
    /// These bits in every lane, zero above the lane's width. Floats: belongs to no block.
    Const(u64),
    /// A fixed vector, lane by lane. Floats.
    ConstLanes(Arc<[u64]>),
    /// Poison in every lane. Floats.
    Poison,
    /// The address of a global. Floats.
    Symbol(Arc<Symbol>),
    /// The address of this many fresh bytes, aligned to 64, in the frame. Stands in the entry block.
    StackSlot(u32),

    /// `(x)`, by lane.
    Unary(UnaryOp),
    /// `(x, y)` of one type, by lane.
    Binary(BinaryOp),
    /// `(x, y)` to a boolean, by lane. Integer predicates also compare pointers.
    Compare(Predicate),
    /// `(condition, then, otherwise)`. The condition is a scalar or has the arms' lanes. Lanes at or past a
    /// `length` take `otherwise`.
    Select,
    /// `(x)` to the result type.
    Cast(CastOp),
    /// `(x, y, z)`: `x * y + z`, rounded once.
    Fma,
    /// `(pointer, bytes)`, by lane; `bytes` is an index.
    PtrAdd,
    /// An operation that is defined by its expansion.
    Compound(Compound),
    /// The same, shaped like a machine instruction; only legalization makes these.
    Machine(MachineOp),
    /// The same, for shaders.
    Shading(ShadingOp),

    /// `(pointer)`: consecutive lanes. Lanes that a `mask` or `length` turns off are not read, and are poison.
    Load(Access),
    /// `(pointer, value)`: consecutive lanes. Lanes that are off are not written.
    Store(Access),
    /// `(base, indices)`: lane `l` is at `base + sext(indices[l]) * scale`. `base` is a pointer or a vector of
    /// them, the indices are `i32` or index-wide, and the second field is the scale: 1, 2, 4 or 8.
    Gather(Access, u8),
    /// `(base, indices, value)`: as [`Op::Gather`], written in ascending lane order.
    Scatter(Access, u8),
    /// `(pointer, stride)`: lane `l` is at `pointer + l * stride`, with a scalar index of bytes as stride.
    LoadStrided(Access),
    /// `(pointer, stride, value)`: as [`Op::LoadStrided`], written in ascending lane order.
    StoreStrided(Access),
    /// `(arguments..)`. The type is void, the one result's, or a tuple.
    Call(Arc<Callee>),
    /// `(tuple)`: one of a call's results.
    Field(u8),

    /// `()`: the target's vscale, as an index.
    VScale,
    /// `(remaining)`: how many of these lanes to work on next, as an index. All that remain if they fit; else
    /// anything from `ceil(remaining / ceil(remaining / lanes))` to `lanes`.
    VectorLength(Lanes),
    /// `(x)` in every lane.
    Broadcast,
    /// `()`: the integers 0, 1, 2 and so on, wrapped to the lane type.
    StepVector,
    /// `(x0, x1, ..)`: a fixed vector of these scalars.
    BuildVector,
    /// `(vector, lane)`, where `lane` is an index; poison if there is no such lane.
    Extract,
    /// `(vector, x, lane)`, where `lane` is a constant index.
    Insert,
    /// `(x, y)`: lane `l` is lane `indices[l]` of `x` followed by `y`. Fixed vectors only.
    Shuffle(Arc<[u16]>),
    /// `(x0, x1, ..)` of one type, end to end.
    Concat,
    /// `(x)`: the result's number of lanes from this one on, which is a multiple of that number and is scaled by
    /// vscale as the result is.
    Slice(u16),
    /// `(x)` back to front. With a `length`, lane `l` is `x[length - 1 - l]` and the rest are poison.
    Reverse,
    /// `(previous, x)`: the last lane of `previous`, then all of `x` but its last.
    Splice,
    /// `(x0, .., xF-1)`: lane `F * l + j` is `xj[l]`. Also repeats the lanes of masks.
    Interleave,
    /// `(x)`: lane `l` is `x[factor * l + member]`.
    Deinterleave {
        /// The number of members, 2 to 8.
        factor: u8,
        /// The one that is taken.
        member: u8,
    },
    /// `(x)`: all lanes folded, in any order, into a scalar. The operation is associative, or a float sum or
    /// product that may be reordered.
    Reduce(BinaryOp),
    /// `(start, x)`: the float `start + x[0] + x[1] + ..`, in that order.
    OrderedSum,
    /// `(sums, x)` of one integer lane type, where `x` has a multiple of the lanes. Adds each lane of `x` to some
    /// lane of `sums`; only the total is specified.
    PartialReduce,
    /// `(x)`: lane `l` is lanes 0 to `l` folded, with the later lane as the first operand.
    Scan(BinaryOp),
    /// `(x, mask)`: the active lanes packed at the front; the rest are poison.
    Compress,
    /// `(x, mask)`: the first lanes of `x` spread over the active lanes; the rest are poison.
    Expand,
    /// `(count)`: the mask of the lanes below `count`, an unsigned index of any size.
    FirstLanes,
    /// `(mask)`: whether any lane is on.
    AnyLane,
    /// `(mask)`: the index of the first lane that is on, or the number of lanes.
    FirstLane,
    /// `(mask)`: the index of the last lane that is on; poison if none is.
    LastLane,
    /// `(mask)`: how many lanes are on, as an index.
    CountLanes,
}

impl Op {
    /// Whether values of this operation belong to no block or region, and are available everywhere.
    pub fn floats(&self) -> bool {
        matches!(self, Self::Const(_) | Self::ConstLanes(_) | Self::Poison | Self::Symbol(_))
    }

    /// Whether each lane of the result depends on that lane of the operands alone. A bitcast does only if it keeps
    /// the number of lanes.
    pub fn is_lane_wise(&self) -> bool {
        match self {
            Self::Unary(_)
            | Self::Binary(_)
            | Self::Compare(_)
            | Self::Select
            | Self::Cast(_)
            | Self::Fma
            | Self::PtrAdd => true,
            Self::Compound(op) => op.is_lane_wise(),
            Self::Machine(op) => op.is_lane_wise(),
            _ => false,
        }
    }

    /// The description of the memory access, if this is one.
    pub fn access(&self) -> Option<Access> {
        match *self {
            Self::Load(access)
            | Self::Store(access)
            | Self::Gather(access, _)
            | Self::Scatter(access, _)
            | Self::LoadStrided(access)
            | Self::StoreStrided(access) => Some(access),
            _ => None,
        }
    }

    /// What this may do besides yielding a value, whatever its operands are.
    pub fn effects(&self) -> Effects {
        match self {
            Self::Load(access) if access.kind == AccessKind::Volatile => Effects::all(),
            Self::Load(_) | Self::Gather(..) | Self::LoadStrided(_) => Effects::READS | Effects::TRAPS,
            Self::Store(_) | Self::Scatter(..) | Self::StoreStrided(_) => Effects::WRITES | Effects::TRAPS,
            Self::Call(callee) => callee.effects,
            Self::Binary(op) if op.divides() => Effects::TRAPS,
            Self::StackSlot(_) | Self::Parameter => Effects::UNIQUE,
            Self::Const(_)
            | Self::ConstLanes(_)
            | Self::Poison
            | Self::Symbol(_)
            | Self::Unary(_)
            | Self::Binary(_)
            | Self::Compare(_)
            | Self::Select
            | Self::Cast(_)
            | Self::Fma
            | Self::PtrAdd
            | Self::Compound(_)
            | Self::Machine(_)
            | Self::Shading(_)
            | Self::Field(_)
            | Self::VScale
            | Self::VectorLength(_)
            | Self::Broadcast
            | Self::StepVector
            | Self::BuildVector
            | Self::Extract
            | Self::Insert
            | Self::Shuffle(_)
            | Self::Concat
            | Self::Slice(_)
            | Self::Reverse
            | Self::Splice
            | Self::Interleave
            | Self::Deinterleave { .. }
            | Self::Reduce(_)
            | Self::OrderedSum
            | Self::PartialReduce
            | Self::Scan(_)
            | Self::Compress
            | Self::Expand
            | Self::FirstLanes
            | Self::AnyLane
            | Self::FirstLane
            | Self::LastLane
            | Self::CountLanes => Effects::empty(),
        }
    }
}

/// An operation on one value that keeps its type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UnaryOp {
    /// Turns poison into some fixed value.
    Freeze,
    /// Flips the sign bit.
    FNeg,
    /// Clears the sign bit.
    FAbs,
    /// The square root.
    Sqrt,
    /// Rounds down.
    Floor,
    /// Rounds up.
    Ceil,
    /// Rounds towards zero.
    RoundToZero,
    /// Rounds to the nearest, and ties to even.
    RoundToEven,
    /// The number of set bits.
    CountOnes,
    /// The zeros above the highest set bit; the width for zero.
    LeadingZeros,
    /// The zeros below the lowest set bit; the width for zero.
    TrailingZeros,
}

/// An operation on two values of one type, as in LLVM. A shift by the width or more is poison; a division by zero,
/// or a signed one that overflows, is undefined.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the names are LLVM's")]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    SDiv,
    UDiv,
    SRem,
    URem,
    And,
    Or,
    Xor,
    Shl,
    LShr,
    AShr,
    SMin,
    SMax,
    UMin,
    UMax,
    FAdd,
    FSub,
    FMul,
    FDiv,
    /// `x < y ? x : y`, so `y` wins on a NaN and on equal zeros.
    FLesser,
    /// `x > y ? x : y`.
    FGreater,
}

impl BinaryOp {
    /// Whether this is an integer division or remainder.
    pub fn divides(self) -> bool {
        matches!(self, Self::SDiv | Self::UDiv | Self::SRem | Self::URem)
    }

    /// How a division or remainder reads its operands.
    pub fn division_sign(self) -> Sign {
        if matches!(self, Self::SDiv | Self::SRem) { Sign::Signed } else { Sign::Unsigned }
    }

    /// Whether this works on floats.
    pub fn is_float(self) -> bool {
        matches!(self, Self::FAdd | Self::FSub | Self::FMul | Self::FDiv | Self::FLesser | Self::FGreater)
    }

    /// Whether `x op x` is `x`.
    pub fn is_idempotent(self) -> bool {
        use BinaryOp::*;
        matches!(self, And | Or | SMin | SMax | UMin | UMax | FLesser | FGreater)
    }

    /// Whether the operands can trade places.
    pub fn commutes(self) -> bool {
        use BinaryOp::*;
        matches!(self, Add | Mul | And | Or | Xor | SMin | SMax | UMin | UMax | FAdd | FMul)
    }

    /// The bits of the `y` of type `ty` for which `x op y` is `x`, NaNs aside.
    pub fn identity(self, ty: Type) -> Option<u64> {
        use BinaryOp::*;
        let ones = super::low_bits(ty.bits());
        let float = |value| super::eval::float_bits(value, ty.element);
        Some(match self {
            Add | Sub | Or | Xor | Shl | LShr | AShr | UMax | FSub => 0,
            Mul | SDiv | UDiv => 1,
            And | UMin => ones,
            SMin => ones >> 1,
            SMax => ones ^ (ones >> 1),
            FAdd => float(-0.0),
            FMul | FDiv => float(1.0),
            FLesser => float(f64::INFINITY),
            FGreater => float(f64::NEG_INFINITY),
            SRem | URem => return None,
        })
    }
}

/// A conversion. All but `Bitcast` work by lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum CastOp {
    /// To a narrower integer or a boolean.
    Trunc,
    /// From a narrower integer or a boolean.
    Extend(Sign),
    /// Between the float types.
    FloatResize,
    /// Rounds towards zero; poison if the result does not fit.
    FloatToInt(Sign),
    /// Rounds to the nearest.
    IntToFloat(Sign),
    /// A pointer to an index.
    PtrToInt,
    /// An index to a pointer.
    IntToPtr,
    /// Between boolean types.
    MaskResize,
    /// The same bits, lane 0 lowest. A boolean lane is one bit, so this turns masks into integers and back.
    Bitcast,
}
