//! One classification of scalar and vector instructions for A32, A64, SVE, x86 and RISC-V.

use std::fmt;

use vplan_core::ir::{Scalar, Type};

/// What an instruction's timing depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Class {
    /// What it does.
    pub family: Family,
    /// The size of its lanes; of the wider ones if it resizes them.
    pub element: Element,
    /// How much data it works on; the wider side if it resizes lanes.
    pub shape: Shape,
}

impl Class {
    /// An instruction on one value of `element_bits`.
    pub const fn scalar(family: Family, element_bits: u32) -> Self {
        Self { family, element: Element::holding(element_bits), shape: Shape::Scalar }
    }

    /// An instruction on a vector of `bits` in all.
    pub const fn vector(family: Family, element_bits: u32, bits: u32) -> Self {
        Self { family, element: Element::holding(element_bits), shape: Shape::Vector(bits as u16) }
    }

    /// An instruction on values of `ty`. A mask counts as the vector that it governs.
    pub const fn of(family: Family, ty: Type, vscale: u32) -> Self {
        let element = Element::holding(if let Scalar::Mask(bits) = ty.element { bits as u32 } else { ty.bits() });
        if ty.is_vector() {
            Self::vector(family, element.bits(), element.bits() * ty.lanes.count(vscale))
        } else {
            Self::scalar(family, element.bits())
        }
    }

    /// How many lanes it works on.
    pub const fn lanes(self) -> u32 {
        match self.shape {
            Shape::Scalar => 1,
            Shape::Vector(bits) => (bits as u32).div_ceil(self.element.bits()),
        }
    }
}

/// The size of a lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Element {
    /// 8 bits.
    Byte,
    /// 16 bits.
    Half,
    /// 32 bits.
    Single,
    /// 64 bits.
    Double,
}

impl Element {
    /// Every size, from the least.
    pub const ALL: [Self; 4] = [Self::Byte, Self::Half, Self::Single, Self::Double];

    /// The least size that holds `bits`.
    pub const fn holding(bits: u32) -> Self {
        match bits {
            ..=8 => Self::Byte,
            9..=16 => Self::Half,
            17..=32 => Self::Single,
            _ => Self::Double,
        }
    }

    /// The size in bits.
    pub const fn bits(self) -> u32 {
        8 << self as u32
    }
}

/// How much data an instruction works on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Shape {
    /// One value: in a float register for the float families, else in a general one.
    Scalar,
    /// This many bits, at the vscale that the target is tuned for. A RISC-V register group is one vector.
    Vector(u16),
}

macro_rules! families {
    ($($(#[$doc:meta])* $family:ident,)*) => {
        /// What an instruction does, as finely as any core's timing tells apart.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum Family { $($(#[$doc])* $family,)* }

        impl Family {
            /// Every family, in order.
            pub const ALL: &[Self] = &[$(Self::$family,)*];

            /// Its name in dumps.
            pub const fn name(self) -> &'static str {
                [$(stringify!($family),)*][self as usize]
            }
        }
    };
}

families! {
    /// A copy between like registers, or a small constant.
    Move,
    /// `add`, `sub`, `neg`.
    Add,
    /// A scalar sum with a scaled operand: `lea`, `add .., lsl`.
    Address,
    /// `and`, `or`, `xor`, `vpternlog`, and a select under a mask register (`vpblendm`, `sel`, `vmerge`).
    Logic,
    /// An integer comparison that gives a vector or flags.
    Compare,
    /// `bsl`, `vpblendvb`; for scalars `cmov`, `setcc`, `csel`.
    Select,
    /// An integer minimum or maximum.
    MinMax,
    /// `abs`, `psign`.
    Abs,
    /// `uabd`, `uabdl`.
    AbsDiff,
    /// `uaba`, `uabal`.
    AbsDiffAccumulate,
    /// `uqadd`, `paddus`, and their subtractions.
    AddSaturating,
    /// `urhadd`, `pavg`.
    Average,
    /// `uaddl`, `uaddw`, `vwadd`.
    AddWiden,
    /// `addp`, `uaddlp`, `phadd`.
    AddPairs,
    /// `uadalp`.
    AddPairsAccumulate,
    /// A shift by a constant; for scalars also a bit-field move.
    ShiftConstant,
    /// A shift of all lanes by one variable amount.
    Shift,
    /// A shift of each lane by its own amount.
    ShiftLanes,
    /// `usra`, `sli`.
    ShiftAccumulate,
    /// A rotation or a funnel shift.
    Rotate,
    /// `popcnt`, `lzcnt`, `cnt`, `clz`, `rbit`.
    CountBits,
    /// The low half of a product.
    Multiply,
    /// `pmulhw`, `sqdmulh`, `umulh`, and x86's one-operand `mul`.
    MultiplyHigh,
    /// `umull`, `pmuludq`, `pmaddwd`, `pmaddubsw`, `gf2p8affineqb`.
    MultiplyWiden,
    /// `mla`, `madd`, `vmacc`.
    MultiplyAccumulate,
    /// `umlal`, `vwmacc`.
    MultiplyWidenAccumulate,
    /// `udot`, `vpdpbusd`, `vpdpwssd`.
    Dot,
    /// `psadbw`.
    SumAbsDiff,
    /// An integer division.
    Divide,

    /// A float sum or difference.
    FloatAdd,
    /// A float product.
    FloatMultiply,
    /// `fmla`, `vfmadd`, `vmla.f32`.
    FloatMultiplyAdd,
    /// A float division.
    FloatDivide,
    /// A square root.
    FloatSqrt,
    /// A float comparison that gives a vector or flags.
    FloatCompare,
    /// A float minimum or maximum.
    FloatMinMax,
    /// `fneg`, `fabs`, `andps`, and a move or select of a scalar float.
    FloatLogic,
    /// `frint`, `roundps`.
    FloatRound,
    /// Between integers and floats.
    Convert,
    /// A conversion that changes the size of lanes.
    ConvertResize,

    /// One lane to all lanes.
    Broadcast,
    /// A blend under a constant.
    Blend,
    /// A cheap rearrangement, on x86 within each 128 bits: `pshufb`, `pshufd`, `shufps`, `rev64`, `trn`.
    Shuffle,
    /// `zip`, `uzp`, `punpck`.
    Zip,
    /// `ext`, `palignr`, `vslide`.
    Slide,
    /// A move of whole blocks across the vector: `vextracti128`, `vperm2i128`, `vpermq`, `valignd`, SVE `rev`.
    ShuffleAcross,
    /// A table look-up in one vector: `vpermd`, `vpermb`, `tbl`, `vrgather`.
    Permute,
    /// A table look-up in two vectors: `vpermt2d`, `tbl` with a pair.
    PermuteTwo,
    /// `pmovzx`, `uxtl`, `vzext`; for scalars `movzx`, `sxtw`.
    Extend,
    /// `packus`, `xtn`, `shrn`, `vnsrl`.
    Narrow,
    /// `vpmovdb` and its kin, `sqxtn`, `vnclip`.
    Truncate,
    /// `vpcompress` and `vpexpand` in registers, `compact`, `viota`.
    Compress,
    /// `addv`, `umaxv`, `vredsum`.
    Reduce,
    /// `faddv`, `fmaxv`, `vfredusum`.
    FloatReduce,
    /// `fadda`, `vfredosum`.
    OrderedSum,
    /// From a general register to a vector or float one: `movd`, `dup`, `fmov`.
    FromScalar,
    /// From a vector or float register to a general one: `movd`, `fmov`, `pmovmskb`.
    ToScalar,
    /// From a general register into one lane.
    InsertLane,
    /// From one lane to a general register.
    ExtractLane,

    /// An integer or float comparison that writes a mask register.
    CompareToMask,
    /// `kand`, `knot`, `ptrue`, `vmand`.
    MaskLogic,
    /// `kshift`, `kunpck`, `punpklo`, `brkb`.
    MaskShift,
    /// `kortest`, `ptest`, `vtestps`.
    MaskTest,
    /// `kmov` to a general register, `cntp`, `vcpop`, `vfirst`.
    MaskToScalar,
    /// `kmov` from a general register, `whilelo`.
    MaskFromScalar,
    /// `vsetvli`, `cntw`.
    SetLength,

    /// A plain load.
    Load,
    /// x86's memory operand: a load that shares the issue slot of the class that follows it.
    LoadOperand,
    /// A load of one value into every lane.
    LoadBroadcast,
    /// A load into one lane.
    LoadLane,
    /// A load under a mask register.
    LoadMasked,
    /// `vpmaskmov` from memory.
    LoadVectorMasked,
    /// `ld2`; the shape is that of one member.
    Load2,
    /// `ld3`.
    Load3,
    /// `ld4`. A longer RISC-V segment is several of these classes.
    Load4,
    /// `vlse`.
    LoadStrided,
    /// A load through a vector of addresses.
    Gather,
    /// A plain store.
    Store,
    /// A store of one lane.
    StoreLane,
    /// A store under a mask register.
    StoreMasked,
    /// `vpmaskmov` to memory.
    StoreVectorMasked,
    /// `vpcompress` to memory.
    StoreCompress,
    /// `st2`; the shape is that of one member.
    Store2,
    /// `st3`.
    Store3,
    /// `st4`.
    Store4,
    /// `vsse`.
    StoreStrided,
    /// A store through a vector of addresses.
    Scatter,

    /// A branch or a jump.
    Branch,
    /// A call, with a guess at the callee's time.
    Call,
}

impl fmt::Display for Class {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self.shape {
            Shape::Scalar => write!(out, "{}.{}", self.family.name(), self.element.bits()),
            Shape::Vector(_) => write!(out, "{}.{}x{}", self.family.name(), self.lanes(), self.element.bits()),
        }
    }
}
