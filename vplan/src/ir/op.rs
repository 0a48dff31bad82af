//! The operations and their meaning.
//!
//! Integer arithmetic wraps. Poison follows LLVM's rules: it spreads by lane, a select passes on only the arm it
//! takes, and using it as an address, a divisor or a branch condition is undefined. Vector code is built so that
//! no poison decides a result, which lets legalization treat it as an arbitrary value.

use std::sync::Arc;

use super::{Compound, Lanes, MachineOp, ShadingOp, Sign, Type};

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
    /// `(x)`: lane `l` is lanes 0 to `l` folded.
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

/// A comparison, as the set of outcomes for which it holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Predicate {
    /// How the operands are read. Integer equality is always unsigned.
    pub domain: Domain,
    /// The outcomes that give true.
    pub outcomes: Outcomes,
}

/// What a [`Predicate`] compares.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Domain {
    /// Integers or pointers.
    Int(Sign),
    /// Floats.
    Float,
}

bitflags::bitflags! {
    /// How two values can relate. The bits are those of LLVM's `fcmp` codes.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct Outcomes: u8 {
        /// They are equal.
        const EQUAL = 1;
        /// The first is greater.
        const GREATER = 2;
        /// The first is less.
        const LESS = 4;
        /// One is a NaN.
        const UNORDERED = 8;
    }
}

#[expect(missing_docs, reason = "the names are LLVM's")]
impl Predicate {
    pub const EQ: Self = Self::new(Domain::Int(Sign::Unsigned), 1);
    pub const NE: Self = Self::new(Domain::Int(Sign::Unsigned), 6);
    pub const UGT: Self = Self::new(Domain::Int(Sign::Unsigned), 2);
    pub const UGE: Self = Self::new(Domain::Int(Sign::Unsigned), 3);
    pub const ULT: Self = Self::new(Domain::Int(Sign::Unsigned), 4);
    pub const ULE: Self = Self::new(Domain::Int(Sign::Unsigned), 5);
    pub const SGT: Self = Self::new(Domain::Int(Sign::Signed), 2);
    pub const SGE: Self = Self::new(Domain::Int(Sign::Signed), 3);
    pub const SLT: Self = Self::new(Domain::Int(Sign::Signed), 4);
    pub const SLE: Self = Self::new(Domain::Int(Sign::Signed), 5);
    pub const OEQ: Self = Self::new(Domain::Float, 1);
    pub const OGT: Self = Self::new(Domain::Float, 2);
    pub const OGE: Self = Self::new(Domain::Float, 3);
    pub const OLT: Self = Self::new(Domain::Float, 4);
    pub const OLE: Self = Self::new(Domain::Float, 5);
    pub const ORD: Self = Self::new(Domain::Float, 7);
    pub const UNO: Self = Self::new(Domain::Float, 8);
    pub const UNE: Self = Self::new(Domain::Float, 14);
}

impl Predicate {
    /// The predicate with the [`Outcomes`] that `code` spells.
    pub const fn new(domain: Domain, code: u8) -> Self {
        Self { domain, outcomes: Outcomes::from_bits_truncate(code) }
    }

    /// Holds exactly where this one does not.
    pub fn inverse(self) -> Self {
        Self::new(self.domain, self.outcomes.bits() ^ if self.domain == Domain::Float { 15 } else { 7 })
    }

    /// Holds for `(y, x)` where this one holds for `(x, y)`.
    pub fn swapped(self) -> Self {
        let code = self.outcomes.bits();
        Self::new(self.domain, code & 9 | (code & 2) << 1 | (code & 4) >> 1)
    }

    /// Whether it holds for all of `outcomes`.
    pub fn accepts(self, outcomes: Outcomes) -> bool {
        self.outcomes.contains(outcomes)
    }

    /// Whether it tells less from greater.
    pub fn orders(self) -> bool {
        self.accepts(Outcomes::LESS) != self.accepts(Outcomes::GREATER)
    }

    /// LLVM's name for it, such as `slt` or `oeq`.
    pub fn name(self) -> &'static str {
        let names: &[&str] = match self.domain {
            Domain::Int(Sign::Signed) => &["false", "eq", "sgt", "sge", "slt", "sle", "ne", "true"],
            Domain::Int(Sign::Unsigned) => &["false", "eq", "ugt", "uge", "ult", "ule", "ne", "true"],
            Domain::Float => &[
                "false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord", "uno", "ueq", "ugt", "uge", "ult", "ule",
                "une", "true",
            ],
        };
        names[usize::from(self.outcomes.bits())]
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

bitflags::bitflags! {
    /// Promises and permissions on an operation. A broken promise gives poison.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Flags: u16 {
        /// Promise: no signed wrap.
        const NO_SIGNED_WRAP = 1;
        /// Promise: no unsigned wrap.
        const NO_UNSIGNED_WRAP = 1 << 1;
        /// Promise: a division or right shift leaves no remainder.
        const EXACT = 1 << 2;
        /// Promise: the operands of an `or` share no bit.
        const DISJOINT = 1 << 3;
        /// Promise: the operand of an unsigned conversion is not negative.
        const NON_NEGATIVE = 1 << 4;
        /// Promise: a pointer stays within its object, so it does not wrap.
        const IN_BOUNDS = 1 << 5;
        /// Promise: no operand or result is a NaN.
        const NO_NANS = 1 << 6;
        /// Promise: no operand or result is infinite.
        const NO_INFINITIES = 1 << 7;
        /// Permission to ignore the sign of zero.
        const NO_SIGNED_ZEROS = 1 << 8;
        /// Permission to reorder.
        const REASSOCIATE = 1 << 9;
        /// Permission to fuse a multiply and an add.
        const CONTRACT = 1 << 10;
        /// Permission to approximate, and to flush subnormals.
        const APPROXIMATE = 1 << 11;
    }
}

impl Flags {
    /// The flags that never give poison.
    pub const PERMISSIONS: Self =
        Self::NO_SIGNED_ZEROS.union(Self::REASSOCIATE).union(Self::CONTRACT).union(Self::APPROXIMATE);

    /// The promise not to wrap when read with `sign`.
    pub fn no_wrap(sign: Sign) -> Self {
        sign.pick(Self::NO_SIGNED_WRAP, Self::NO_UNSIGNED_WRAP)
    }
}

bitflags::bitflags! {
    /// What an operation may do besides yielding a value.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Effects: u8 {
        /// Reads memory.
        const READS = 1;
        /// Writes memory.
        const WRITES = 1 << 1;
        /// Is undefined for some operands, so it runs only where the source runs it.
        const TRAPS = 1 << 2;
        /// Is seen from outside, or may not return: every run counts, in order.
        const OBSERVABLE = 1 << 3;
        /// Gives a different value each time it appears.
        const UNIQUE = 1 << 4;
    }
}

impl Effects {
    /// Whether the operation stays even if nothing uses its value.
    pub fn must_run(self) -> bool {
        self.intersects(Self::WRITES | Self::OBSERVABLE)
    }

    /// Whether equal operands always give an equal value, with nothing else done.
    pub fn is_repeatable(self) -> bool {
        Self::TRAPS.contains(self)
    }
}

/// What is known of a memory access.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    /// The address is a multiple of this many bytes.
    pub align: u16,
    /// Its alias class; see [`Function::disjoint_classes`](super::Function::disjoint_classes). Zero is none.
    pub class: u16,
    /// Whether it is special.
    pub kind: AccessKind,
}

impl Access {
    /// An ordinary access with no alias class.
    pub const fn aligned(align: u16) -> Self {
        Self { align, class: 0, kind: AccessKind::Plain }
    }
}

/// How an access may be treated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AccessKind {
    /// It stays within one object.
    Plain,
    /// It happens exactly as written.
    Volatile,
    /// A load that may run past its object, but not past a page that its first lane touches. Such lanes are poison.
    PastExit,
    /// A plain access that one instruction parts into this many interleaved members. Only legalization makes these.
    Members(u8),
}

/// A function that code calls.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Callee {
    /// Its symbol.
    pub name: String,
    /// Where it is in this process, for a host function.
    pub address: Option<usize>,
    /// What it does.
    pub effects: Effects,
    /// How each argument narrower than a register is extended, where the convention says.
    pub extensions: Vec<Option<Sign>>,
    /// The types of its results.
    pub results: Vec<Type>,
    /// The front end's own number for it, by which that front end writes the call again.
    pub handle: u32,
}

/// A global variable or function.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Symbol {
    /// Its name.
    pub name: String,
    /// The bytes known to be readable at it.
    pub size: u64,
    /// Its bytes, if it is a constant that the module defines.
    pub contents: Option<Vec<u8>>,
}
