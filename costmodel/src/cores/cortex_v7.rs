//! Arm's 32-bit cores. Vector rows follow GCC's descriptions of them; scalar rows are † unless they say otherwise.

use super::*;
use crate::table::{Group, groups, units};
use crate::{Core, Pipeline};

units! {
    ALU0 "alu0" ALU1 "alu1" MAC "mac" BRANCH "branch" MEMORY "memory" NEON0 "neon0" NEON1 "neon1" VFP "vfp";
    ALU = ALU0 ALU1;
    NEON = NEON0 NEON1;
}

sets! {
    INTEGER = SCALAR_ALU Address Select SHIFTS CountBits AddWiden;
    SIMPLE = Move Add Address Logic AddWiden AddPairs Blend;
    COMPARING = Compare CLAMPING Reduce;
    FLOAT_SIMPLE = FloatAdd FloatCompare FloatMinMax FloatLogic FloatRound FloatReduce Convert ConvertResize;
    CHEAP_PERMUTES = Broadcast Shuffle Extend Narrow;
    TABLES = Zip Permute PermuteTwo;
}

/// The integer side, which is much the same on all four.
const INTEGER_GROUPS: &[Group] = groups! {
    [INTEGER] if SCALAR                                     => 1, ALU;
    [MULTIPLIES MULTIPLY_ADDS] if SCALAR                    => 4, MAC*2, forwards 2;
    [Divide]                                                => 20, ALU*40, slots 40;
    [Load LoadOperand] if SCALAR                            => 3, MEMORY;
    [Store] if SCALAR                                       => 1, MEMORY;
    [Branch]                                                => 1, BRANCH;
    [Call]                                                  => 20, ALU*40, slots 40;
};

pub(crate) static CORTEX_A7: Pipeline = Pipeline::new(
    Core {
        name: "Cortex-A7",
        source: "GCC's cortex-a7.md",
        units: UNITS,
        width: 2,
        window: None,
        datapath: 128,
        fuses_branches: false,
        mispredict: 8.0,
        forwarding: 4.0,
        failed_forwarding: 6.0,
        caches: [32, 256],
    },
    NOT_ON_EARLY_NEON,
    &[INTEGER_GROUPS, A7_GROUPS],
);

// A vector instruction blocks both issue slots, whatever its width.
const A7_GROUPS: &[Group] = groups! {
    [MULTIPLY_ADDS FloatMultiplyAdd]                        => 8, NEON0, slots 2, forwards 4;
    [FloatDivide FloatSqrt] if D                            => 32, VFP*29, slots 2;
    [FloatDivide FloatSqrt]                                 => 18, VFP*15, slots 2;
    [FLOAT_SIMPLE FloatMultiply] if SCALAR                  => 4, NEON0, slots 2;
    [SIMPLE COMPARING AbsDiff ACCUMULATING Select CountBits SHIFTS MULTIPLIES FLOAT_SIMPLE FloatMultiply
     CHEAP_PERMUTES TABLES Slide ShuffleAcross Truncate FromScalar ToScalar InsertLane ExtractLane
     LOADS LoadLane Load2 Load3 Load4 Store StoreLane Store2 Store3 Store4]
                                                            => 4, NEON0*2, slots 2;
};

pub(crate) static CORTEX_A8: Pipeline = Pipeline::new(
    Core { name: "Cortex-A8", source: "GCC's cortex-a8-neon.md", mispredict: 13.0, ..CORTEX_A7.core },
    NOT_ON_EARLY_NEON,
    &[INTEGER_GROUPS, A8_GROUPS],
);

// `NEON0` does arithmetic, and `NEON1` loads, stores and permutes. Scalar floats are not pipelined, and the core
// waits 20 cycles for anything that comes back from Neon.
const A8_GROUPS: &[Group] = groups! {
    [FloatMultiplyAdd] if SCALAR                            => 21, VFP*21;
    [FloatMultiply] if SCALAR                               => 12, VFP*12;
    [FLOAT_SIMPLE] if SCALAR                                => 10, VFP*10;
    [FloatDivide FloatSqrt]                                 => 37, VFP*37;
    [ToScalar ExtractLane]                                  => 20, NEON1;
    [FromScalar InsertLane]                                 => 2, NEON1;

    [SIMPLE ShiftConstant Rotate]                           => 3, NEON0;
    [COMPARING AbsDiff Truncate]                            => 4, NEON0;
    [AbsDiffAccumulate]                                     => 7, NEON0*2, forwards 2;
    [ShiftAccumulate AddPairsAccumulate]                    => 6, NEON0, forwards 1;
    [Select CountBits Shift ShiftLanes]                     => 4, NEON0*2;
    [MultiplyWiden MultiplyWidenAccumulate] if B H S        => 6, NEON0, forwards 1;
    [MULTIPLIES MULTIPLY_ADDS] if B H                       => 7, NEON0*2, forwards 2;
    [MULTIPLIES MULTIPLY_ADDS]                              => 9, NEON0*4, forwards 4;
    [FLOAT_SIMPLE FloatMultiply]                            => 6, NEON0*2;
    [FloatMultiplyAdd]                                      => 10, NEON0*2;

    [CHEAP_PERMUTES]                                        => 2, NEON1;
    [Slide ShuffleAcross]                                   => 3, NEON1*2;
    [TABLES]                                                => 4, NEON1*3;
    [LOADS LoadLane]                                        => 2, NEON1*2;
    [Load2]                                                 => 4, NEON1*3;
    [Load3 Load4] if V64                                    => 5, NEON1*4;
    [Load3 Load4]                                           => 9, NEON1*8, slots 2;
    [Store StoreLane]                                       => 1, NEON1*2;
    [Store2 Store3 Store4] if V64                           => 1, NEON1*4;
    [Store2]                                                => 1, NEON1*4;
    [Store3 Store4]                                         => 1, NEON1*8, slots 2;
};

pub(crate) static CORTEX_A9: Pipeline = Pipeline::new(
    Core { name: "Cortex-A9", source: "GCC's cortex-a9-neon.md", window: Some(56), mispredict: 11.0, ..CORTEX_A8.core },
    NOT_ON_EARLY_NEON,
    &[INTEGER_GROUPS, A9_GROUPS, A8_GROUPS],
);

// The integer side runs out of order, and ahead of Neon's queue. The window is that of llvm-mca 22's model.
const A9_GROUPS: &[Group] = groups! {
    [FloatMultiplyAdd] if SCALAR                            => 8, VFP, forwards 4;
    [FloatMultiply] if SCALAR                               => 5, VFP;
    [FLOAT_SIMPLE] if SCALAR                                => 4, VFP;
    [FloatDivide FloatSqrt] if D                            => 25, VFP*20;
    [FloatDivide FloatSqrt]                                 => 15, VFP*10;
    [ToScalar ExtractLane]                                  => 1, NEON1;
};

pub(crate) static CORTEX_A15: Pipeline = Pipeline::new(
    Core {
        name: "Cortex-A15",
        source: "GCC's cortex-a15-neon.md",
        width: 3,
        window: Some(128),
        mispredict: 15.0,
        failed_forwarding: 14.0,
        caches: [32, 1024],
        ..CORTEX_A7.core
    },
    NOT_ON_EARLY_NEON,
    &[INTEGER_GROUPS, A15_GROUPS],
);

// Both ports add and permute; `NEON0` multiplies, and `NEON1` shifts and accumulates.
const A15_GROUPS: &[Group] = groups! {
    [FloatMultiplyAdd] if SCALAR                            => 9, NEON, forwards 4;
    [FLOAT_SIMPLE FloatMultiply] if SCALAR                  => 5, NEON;
    [FloatDivide FloatSqrt] if D                            => 32, VFP*30;
    [FloatDivide FloatSqrt]                                 => 18, VFP*16;

    [SIMPLE CHEAP_PERMUTES Slide ShuffleAcross]             => 4, NEON;
    [COMPARING]                                             => 5, NEON;
    [AbsDiff]                                               => 5, NEON*2;
    [AbsDiffAccumulate]                                     => 8, NEON1*2, forwards 2;
    [ShiftAccumulate AddPairsAccumulate]                    => 7, NEON1, forwards 1;
    [Select CountBits]                                      => 4, NEON*2;
    [ShiftConstant Rotate Truncate]                         => 4, NEON1;
    [Shift ShiftLanes]                                      => 5, NEON1*2;
    [MultiplyWiden MultiplyWidenAccumulate]                 => 6, NEON0, forwards 1;
    [MULTIPLIES MULTIPLY_ADDS]                              => 7, NEON0*2, forwards 2;
    [FLOAT_SIMPLE]                                          => 6, NEON*2;
    [FloatMultiply]                                         => 5, NEON*2;
    [FloatMultiplyAdd]                                      => 9, NEON*2, forwards 4;
    [TABLES]                                                => 7, NEON*3;
    [ToScalar ExtractLane]                                  => 7, MEMORY;
    [FromScalar InsertLane]                                 => 9, MEMORY & NEON;

    [LOADS LoadLane]                                        => 6, MEMORY;
    [Load2]                                                 => 11, MEMORY*2;
    [Load3 Load4] if V64                                    => 11, MEMORY*2;
    [Load3 Load4]                                           => 13, MEMORY*4, slots 2;
    [Store StoreLane]                                       => 1, MEMORY*1.5;
    [Store2 Store3 Store4] if V64                           => 1, MEMORY*2;
    [Store2]                                                => 1, MEMORY*2;
    [Store3 Store4]                                         => 1, MEMORY*4, slots 2;
};
