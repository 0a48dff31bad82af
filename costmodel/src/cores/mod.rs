//! The pipeline tables, in the notation of [`crate::table`].
//!
//! Each core names its source. A row marked `†` departs from that source, where the source is silent or known to
//! be wrong: its figures are general knowledge of the core, not checked here. So are the window sizes and the
//! penalties for mispredictions and store forwarding. A row marked `‡` was measured.

mod apple;
mod cortex_a5x;
mod cortex_v7;
mod intel;
mod knights_landing;
mod neoverse;
mod sifive;
mod zen;

pub(crate) use apple::APPLE_M1;
pub(crate) use cortex_a5x::{CORTEX_A53, CORTEX_A55};
pub(crate) use cortex_v7::{CORTEX_A7, CORTEX_A8, CORTEX_A9, CORTEX_A15};
pub(crate) use intel::{GOLDEN_COVE, HASWELL, SANDY_BRIDGE, SKYLAKE, SUNNY_COVE};
pub(crate) use knights_landing::KNIGHTS_LANDING;
pub(crate) use neoverse::{NEOVERSE_N1, NEOVERSE_V1, NEOVERSE_V2};
pub(crate) use sifive::SIFIVE_P670;
pub(crate) use zen::{ZEN3, ZEN4, ZEN5};

use crate::Family::*;
use crate::table::sets;

sets! {
    /// What a simple integer unit does to scalars.
    SCALAR_ALU = Move Add Logic Compare Extend Narrow Truncate;
    SHIFTS = ShiftConstant Shift ShiftLanes Rotate;
    MULTIPLIES = Multiply MultiplyHigh MultiplyWiden;
    MULTIPLY_ADDS = MultiplyAccumulate MultiplyWidenAccumulate;
    /// Additions with a clamp, a comparison or a carry on top.
    CLAMPING = MinMax Abs AddSaturating Average;
    /// Arm's additions into an accumulator that is read late.
    ACCUMULATING = AbsDiffAccumulate AddPairsAccumulate ShiftAccumulate;
    LOADS = Load LoadOperand LoadBroadcast;
    /// What a multiply-add unit does.
    FLOAT_ARITHMETIC = FloatAdd FloatMultiply FloatMultiplyAdd FloatCompare FloatMinMax Convert;
    /// Instructions on mask registers, which hold a bit for each lane and so take no turns on a narrow data path.
    MASKS = MaskLogic MaskShift MaskTest MaskToScalar MaskFromScalar;
    WHOLE_MASK = MASKS SetLength ToScalar InsertLane ExtractLane LoadLane StoreLane;

    NOT_ON_X86 = AbsDiff AddWiden ACCUMULATING MULTIPLY_ADDS FloatReduce OrderedSum SetLength
        Load2 Load3 Load4 LoadStrided Store2 Store3 Store4 StoreStrided;
    /// What AVX-512 adds, but for `MaskTest`: `vtestps` is one too.
    AVX512 = CompareToMask MaskLogic MaskShift MaskToScalar MaskFromScalar PermuteTwo Compress Dot
        LoadMasked StoreMasked StoreCompress Scatter;
    NOT_ON_AVX2 = NOT_ON_X86 AVX512;
    NOT_ON_SVE = SumAbsDiff LoadVectorMasked StoreVectorMasked StoreCompress LoadStrided StoreStrided;
    NOT_ON_NEON = NOT_ON_SVE MASKS CompareToMask SetLength Compress OrderedSum LoadMasked StoreMasked Gather Scatter;
    NOT_ON_EARLY_NEON = NOT_ON_NEON Dot;
    NOT_ON_RISCV = SumAbsDiff AbsDiff Dot AddPairs ACCUMULATING LoadVectorMasked StoreVectorMasked StoreCompress;
}
