//! Intel's large cores. A later core lists what changed, and takes the rest from the one before.

use super::*;
use crate::table::{Group, groups, units};
use crate::{Core, Pipeline};

units! {
    P0 "p0" P1 "p1" P2 "p2" P3 "p3" P4 "p4" P5 "p5" P6 "p6" P9 "p9" P10 "p10" P11 "p11" DIVIDER "divider";
    P01 = P0 P1;
    P05 = P0 P5;
    P06 = P0 P6;
    P15 = P1 P5;
    P23 = P2 P3;
    P49 = P4 P9;
    P015 = P0 P1 P5;
    P0156 = P0 P1 P5 P6;
    FIVE_ALUS = P0156 P10;
    THREE_LOADS = P23 P11;
}

pub(crate) static SANDY_BRIDGE: Pipeline = Pipeline::new(
    Core {
        name: "Sandy Bridge",
        source: "llvm-mca 22's model",
        units: UNITS,
        width: 4,
        window: Some(168),
        datapath: 512,
        fuses_branches: true,
        mispredict: 16.0,
        forwarding: 5.0,
        failed_forwarding: 16.0,
        caches: [32, 256],
    },
    NOT_ON_AVX2,
    &[SANDY_BRIDGE_GROUPS, HASWELL_GROUPS],
);

const SANDY_BRIDGE_GROUPS: &[Group] = groups! {
    [SCALAR_ALU] if SCALAR                                  => 1, P015;
    [Address]                                               => 1, P01;
    [Select] if SCALAR                                      => 2, P05 & P015, slots 2;
    [SHIFTS] if SCALAR                                      => 1, P05;
    [Multiply CountBits] if SCALAR                          => 3, P1;
    [MultiplyHigh MultiplyWiden] if SCALAR                  => 4, P0 & P1, slots 2;
    [Branch]                                                => 1, P5;

    [Compare Broadcast Shuffle Zip Slide] if NARROW         => 1, P15;
    [Extend Narrow] if NARROW                               => 1, P15;
    [Blend]                                                 => 1, P05;
    [Select]                                                => 2, P15*2, slots 2;
    [Multiply]                                              => 5, P0;
    [ShuffleAcross]                                         => 2, P5;
    [FloatMultiply]                                         => 5, P0;
    [FloatDivide FloatSqrt] if D NARROW                     => 22, P0 & DIVIDER*22;
    [FloatDivide FloatSqrt] if NARROW                       => 14, P0 & DIVIDER*14;
    [FloatDivide FloatSqrt] if D                            => 45, P0*2 & DIVIDER*44, slots 3;
    [FloatDivide FloatSqrt]                                 => 29, P0*2 & DIVIDER*28, slots 3;
    [FloatRound]                                            => 3, P1;
    [InsertLane]                                            => 2, P5 & P15, slots 2;

    [LoadOperand] if V256                                   => 7, P23*2, slots 0; // †
    [Load] if V256                                          => 7, P23*2; // †
    [Store] if V256                                         => 1, P23 & P4*2; // †
    [Store]                                                 => 1, P23 & P4;
    [LoadLane]                                              => 7, P23 & P15, slots 2, forwards 1;
    [LoadVectorMasked]                                      => 9, P23 & P05*2, slots 3;
};

pub(crate) static HASWELL: Pipeline =
    Pipeline::new(Core { name: "Haswell", window: Some(192), ..SANDY_BRIDGE.core }, NOT_ON_AVX2, &[HASWELL_GROUPS]);

const HASWELL_GROUPS: &[Group] = groups! {
    [SCALAR_ALU] if SCALAR                                  => 1, P0156;
    [Address]                                               => 1, P15;
    [Select] if SCALAR                                      => 2, P06 & P0156, slots 2;
    [SHIFTS] if SCALAR                                      => 1, P06;
    [Multiply CountBits] if SCALAR                          => 3, P1;
    [MultiplyHigh MultiplyWiden] if SCALAR                  => 4, P1 & P6, slots 2;
    [Divide] if D                                           => 42, P0156*30 & DIVIDER*25, slots 40; // †
    [Divide]                                                => 26, P0156*10 & DIVIDER*8, slots 10; // †
    [Branch]                                                => 1, P06;
    [Call]                                                  => 20, P0156*40, slots 40; // †

    [Move Logic Blend]                                      => 1, P015;
    [Compare] if D                                          => 5, P0;
    [Add Compare CLAMPING]                                  => 1, P15;
    [Select]                                                => 2, P5*2, slots 2;
    [ShiftConstant Rotate CountBits]                        => 1, P0;
    [Shift]                                                 => 4, P0 & P5, slots 2;
    [ShiftLanes] if D                                       => 1, P0;
    [ShiftLanes]                                            => 3, P0*2 & P5, slots 3;
    [Multiply] if S D                                       => 10, P0*2, slots 2;
    [MULTIPLIES SumAbsDiff Reduce]                          => 5, P0;
    [AddPairs]                                              => 3, P5*2 & P15, slots 3;

    [FloatAdd FloatCompare FloatMinMax Convert]             => 3, P1;
    [FloatMultiply FloatMultiplyAdd]                        => 5, P01;
    [FloatDivide FloatSqrt] if D NARROW                     => 20, P0 & DIVIDER*14;
    [FloatDivide FloatSqrt] if NARROW                       => 13, P0 & DIVIDER*7;
    [FloatDivide FloatSqrt] if D                            => 35, P0*2 & P15 & DIVIDER*28, slots 3;
    [FloatDivide FloatSqrt]                                 => 21, P0*2 & P15 & DIVIDER*14, slots 3;
    [FloatLogic]                                            => 1, P5;
    [FloatRound]                                            => 6, P1*2, slots 2;
    [ConvertResize]                                         => 4, P1 & P5, slots 2;

    [Shuffle Zip Slide Narrow FromScalar]                   => 1, P5;
    [Broadcast Extend] if NARROW                            => 1, P5;
    [Broadcast Extend Truncate ShuffleAcross Permute]       => 3, P5;
    [ToScalar]                                              => 2, P0;
    [InsertLane]                                            => 2, P5*2, slots 2;
    [ExtractLane MaskTest]                                  => 3, P0 & P5, slots 2;

    [LoadOperand] if SCALAR                                 => 5, P23, slots 0;
    [LoadOperand]                                           => 7, P23, slots 0;
    [LOADS] if SCALAR                                       => 5, P23;
    [LoadBroadcast] if B H                                  => 8, P23 & P5, slots 2;
    [LOADS]                                                 => 7, P23;
    [LoadLane]                                              => 6, P23 & P5, slots 2, forwards 1;
    [LoadVectorMasked]                                      => 9, P23 & P5*2, slots 3;
    [Gather]                                                => 22, P23/lane & P0*1.25/lane & P5*0.8/lane, slots 10, lane_slots 3;
    [Store]                                                 => 1, P4;
    [StoreLane]                                             => 2, P4 & P5, slots 2;
    [StoreVectorMasked]                                     => 5, P0 & P1 & P4, slots 4;
};

pub(crate) static SKYLAKE: Pipeline = Pipeline::new(
    Core { name: "Skylake", source: "llvm-mca 22's model, and measured gathers", window: Some(224), ..HASWELL.core },
    NOT_ON_X86,
    &[SKYLAKE_GROUPS],
);

// A 512-bit instruction closes port 1 to vectors, and opens a second multiplier on port 5 (†). Gathers are
// slow, as they are under the microcode that guards against Downfall.
const SKYLAKE_GROUPS: &[Group] = groups! {
    [SCALAR_ALU] if SCALAR                                  => 1, P0156;
    [Address]                                               => 1, P15;
    [Select SHIFTS] if SCALAR                               => 1, P06;
    [Multiply CountBits] if SCALAR                          => 3, P1;
    [MultiplyHigh MultiplyWiden] if SCALAR                  => 4, P1 & P5, slots 2;
    [Divide] if D                                           => 42, P0156*30 & DIVIDER*24, slots 40; // †
    [Divide]                                                => 26, P0156*10 & DIVIDER*6, slots 10; // †
    [Branch]                                                => 1, P06;
    [Call]                                                  => 20, P0156*40, slots 40; // †

    [Move Add Logic Blend FloatLogic] if V512               => 1, P05;
    [Move Add Logic Blend FloatLogic]                       => 1, P015;
    [CLAMPING ShiftConstant ShiftLanes Rotate] if V512      => 1, P0;
    [Compare MinMax] if D                                   => 3, P5;
    [CLAMPING ShiftConstant ShiftLanes Rotate Compare]      => 1, P01;
    [Select]                                                => 2, P015*2, slots 2;
    [Shift] if V512                                         => 4, P0 & P5, slots 2;
    [Shift]                                                 => 4, P01 & P5, slots 2;
    [Multiply] if D V512                                    => 15, P05*3, slots 3;
    [Multiply] if D                                         => 15, P01*3, slots 3;
    [Multiply] if S V512                                    => 10, P05*2, slots 2;
    [Multiply] if S                                         => 10, P01*2, slots 2;
    [MULTIPLIES Dot] if V512                                => 5, P05;
    [MULTIPLIES Dot Reduce]                                 => 5, P01;
    [SumAbsDiff CountBits]                                  => 3, P5;
    [AddPairs]                                              => 3, P5*2 & P015, slots 3;

    [FLOAT_ARITHMETIC] if V512                              => 4, P05;
    [FLOAT_ARITHMETIC]                                      => 4, P01;
    [FloatDivide] if D                                      => 14, P0 & DIVIDER*2 & DIVIDER*1.75/lane;
    [FloatSqrt] if D V512                                   => 32, P0*2 & P5 & DIVIDER*31, slots 3; // †
    [FloatSqrt] if D                                        => 18, P0 & DIVIDER*3 & DIVIDER*2.25/lane;
    [FloatDivide FloatSqrt] if NARROW                       => 11, P0 & DIVIDER*3;
    [FloatDivide]                                           => 11, P0 & DIVIDER*0.66/lane;
    [FloatSqrt]                                             => 12, P0 & DIVIDER*0.75/lane;
    [FloatRound] if V512                                    => 8, P05*2, slots 2;
    [FloatRound]                                            => 8, P01*2, slots 2;
    [ConvertResize] if V512                                 => 7, P05 & P5, slots 2;
    [ConvertResize]                                         => 7, P01 & P5, slots 2;

    [Shuffle Zip Slide Narrow FromScalar MaskFromScalar]    => 1, P5;
    [Broadcast Extend] if NARROW                            => 1, P5;
    [Permute] if H                                          => 6, P5*2, slots 2;
    [PermuteTwo] if B H                                     => 7, P5*2 & P05, slots 3;
    [Broadcast Extend ShuffleAcross Permute PermuteTwo]     => 3, P5;
    [Truncate Compress]                                     => 4, P5*2, slots 2;
    [InsertLane]                                            => 2, P5*2, slots 2;
    [ExtractLane]                                           => 3, P0 & P5, slots 2;
    [CompareToMask MaskShift]                               => 4, P5;
    [MaskLogic]                                             => 1, P0;
    [ToScalar MaskTest MaskToScalar]                        => 3, P0;

    [LoadOperand] if SCALAR                                 => 5, P23, slots 0;
    [LoadOperand]                                           => 7, P23, slots 0;
    [LOADS] if SCALAR                                       => 5, P23;
    [LoadBroadcast] if B H                                  => 8, P23 & P5, slots 2;
    [LOADS]                                                 => 7, P23;
    [LoadLane]                                              => 6, P23 & P5, slots 2, forwards 1;
    [LoadMasked LoadVectorMasked]                           => 8, P23 & P015, slots 2;
    [Gather]                                                => 26, P23/lane & P0 & P5, slots 56, lane_slots 3; // ‡
    [Store StoreMasked]                                     => 1, P4;
    [StoreLane]                                             => 2, P4 & P5, slots 2;
    [StoreVectorMasked]                                     => 2, P0 & P4, slots 3;
    [StoreCompress]                                         => 7, P4 & P5*2, slots 4;
    [Scatter]                                               => 8, P4/lane & P05*3, slots 4, lane_slots 2;
};

pub(crate) static SUNNY_COVE: Pipeline = Pipeline::new(
    Core {
        name: "Ice Lake",
        source: "llvm-mca 22's model, and Skylake's gathers",
        width: 5,
        window: Some(352),
        failed_forwarding: 19.0,
        caches: [48, 1280],
        ..SKYLAKE.core
    },
    NOT_ON_X86,
    &[SUNNY_COVE_GROUPS, SKYLAKE_GROUPS],
);

const SUNNY_COVE_GROUPS: &[Group] = groups! {
    [Divide] if D                                           => 18, P1*4 & DIVIDER*10, slots 4; // †
    [Divide]                                                => 12, P1*4 & DIVIDER*6, slots 4; // †
    [Shuffle Zip] if V64 V128 V256                          => 1, P15;
    [Narrow] if V64 V128 V256 V512                          => 3, P5;
    [InsertLane]                                            => 2, P5 & P15, slots 2;
    [LoadLane]                                              => 6, P23 & P15, slots 2, forwards 1;
    [Store StoreMasked] if V512                             => 1, P49*2; // †
    [Store StoreMasked]                                     => 1, P49;
    [StoreLane]                                             => 2, P49 & P15, slots 2;
    [StoreVectorMasked]                                     => 2, P0 & P49, slots 3;
    [StoreCompress]                                         => 7, P49 & P5*2, slots 4;
    [Scatter]                                               => 8, P49*1.4/lane & P05*3, slots 4, lane_slots 2; // †
};

pub(crate) static GOLDEN_COVE: Pipeline = Pipeline::new(
    Core {
        name: "Sapphire Rapids",
        caches: [48, 2048],
        source: "llvm-mca 22's model",
        width: 6,
        window: Some(512),
        mispredict: 17.0,
        ..SUNNY_COVE.core
    },
    NOT_ON_X86,
    &[GOLDEN_COVE_GROUPS, SUNNY_COVE_GROUPS, SKYLAKE_GROUPS],
);

// The dividers are Skylake's (†): llvm-mca's model of this core has none.
const GOLDEN_COVE_GROUPS: &[Group] = groups! {
    [SCALAR_ALU] if SCALAR                                  => 1, FIVE_ALUS;
    [Select] if V64 V128 V256                               => 3, P015*3, slots 3;
    [FloatAdd] if V512                                      => 3, P05;
    [FloatAdd]                                              => 3, P15;
    [FromScalar MaskFromScalar CompareToMask]               => 3, P5;
    [Permute] if H                                          => 4, P01 & P5, slots 2;
    [LoadOperand] if SCALAR                                 => 5, THREE_LOADS, slots 0;
    [LoadOperand] if V64 V128 V256                          => 8, THREE_LOADS, slots 0;
    [Load] if SCALAR                                        => 5, THREE_LOADS;
    [Load] if V64 V128 V256                                 => 8, THREE_LOADS;
    [LoadLane]                                              => 8, THREE_LOADS & P15, slots 2, forwards 1;
    [Gather]                                                => 26, THREE_LOADS*1.5/lane & P015*4, slots 8; // †
};
