//! AMD's Zen 3, 4 and 5. A later core lists what changed, and takes the rest from the one before.

use super::*;
use crate::table::{Group, groups, units};
use crate::{Core, Pipeline};

units! {
    ALU0 "alu0" ALU1 "alu1" ALU2 "alu2" ALU3 "alu3" ALU4 "alu4" ALU5 "alu5" BRU "branch"
    FP0 "fp0" FP1 "fp1" FP2 "fp2" FP3 "fp3" FP4 "fp4" FP5 "fp5"
    MEM0 "mem0" MEM1 "mem1" MEM2 "mem2" MEM3 "mem3" DIVIDER "divider" MASKS "masks";
    ALU = ALU0 ALU1 ALU2 ALU3;
    SIX_ALUS = ALU ALU4 ALU5;
    ALU03 = ALU0 ALU3;
    ALU12 = ALU1 ALU2;
    BRANCH = ALU0 BRU;
    FP = FP0 FP1 FP2 FP3;
    FP01 = FP0 FP1;
    FP03 = FP0 FP3;
    FP12 = FP1 FP2;
    FP23 = FP2 FP3;
    FP45 = FP4 FP5;
    MEM = MEM0 MEM1 MEM2;
    MEM01 = MEM0 MEM1;
    MEM12 = MEM1 MEM2;
    MEM23 = MEM2 MEM3;
    FOUR_MEMS = MEM MEM3;
}

pub(crate) static ZEN3: Pipeline = Pipeline::new(
    Core {
        name: "Zen 3",
        source: "llvm-mca 22's model, and measured gathers and masked stores",
        units: UNITS,
        width: 6,
        window: Some(256),
        datapath: 256,
        fuses_branches: true,
        mispredict: 15.0,
        forwarding: 7.0,
        failed_forwarding: 19.0,
        caches: [32, 512],
    },
    NOT_ON_AVX2,
    &[ZEN3_GROUPS],
);

const ZEN3_GROUPS: &[Group] = groups! {
    [SCALAR_ALU CountBits] if SCALAR                        => 1, ALU;
    [Address]                                               => 2, ALU, slots 2;
    [Select] if SCALAR                                      => 1, ALU03;
    [SHIFTS] if SCALAR                                      => 1, ALU12;
    [Multiply] if SCALAR                                    => 3, ALU1;
    [MultiplyHigh MultiplyWiden] if SCALAR                  => 3, ALU1*2, slots 2; // †
    [Divide] if D                                           => 17, ALU0 & DIVIDER*10, slots 2; // †
    [Divide]                                                => 13, ALU0 & DIVIDER*6, slots 2; // †
    [Branch]                                                => 1, BRANCH;
    [Call]                                                  => 20, ALU*40, slots 40; // †

    [Move Add Logic Compare MinMax Blend FloatLogic]        => 1, FP;
    [CountBits]                                             => 2, FP03; // †
    [CLAMPING]                                              => 1, FP01;
    [Select]                                                => 1, FP03;
    [SHIFTS]                                                => 1, FP12;
    [MULTIPLIES Reduce]                                     => 3, FP03;
    [SumAbsDiff]                                            => 3, FP*2;
    [AddPairs]                                              => 2, FP0*2, slots 3;

    [FloatAdd FloatRound Convert]                           => 3, FP23;
    [FloatMultiply]                                         => 3, FP01;
    [FloatMultiplyAdd]                                      => 4, FP01;
    [FloatCompare FloatMinMax]                              => 1, FP01;
    [FloatDivide] if D                                      => 13, FP1*5;
    [FloatDivide]                                           => 11, FP1*3;
    [FloatSqrt] if D                                        => 21, FP1*9;
    [FloatSqrt]                                             => 15, FP1*5;
    [ConvertResize]                                         => 4, FP23*2, slots 2;

    [Shuffle Zip Slide Narrow]                              => 1, FP12;
    [Broadcast Extend] if NARROW                            => 1, FP12;
    [Broadcast]                                             => 2, FP1;
    [Extend Truncate]                                       => 4, FP12*3, slots 2;
    [ShuffleAcross]                                         => 3, FP1;
    [Permute]                                               => 5, FP1, slots 2;
    [FromScalar ToScalar]                                   => 3, FP45*2; // †
    [InsertLane ExtractLane]                                => 3, FP45*2, slots 2; // †
    [MaskTest]                                              => 3, FP12 & FP45*2, slots 2; // †

    [LoadOperand] if SCALAR                                 => 5, MEM, slots 0;
    [LoadOperand]                                           => 8, MEM01, slots 0;
    [LOADS] if SCALAR                                       => 5, MEM;
    [LOADS LoadVectorMasked]                                => 8, MEM01;
    [LoadLane]                                              => 8, MEM01 & FP12, forwards 1; // †
    [Gather]                                                => 25, MEM01/lane & FP45*3.5/lane, slots 8, lane_slots 4; // ‡
    [Store] if SCALAR                                       => 1, MEM12; // †
    [Store]                                                 => 1, MEM2;
    [StoreLane]                                             => 2, MEM2 & FP45, slots 2;
    [StoreVectorMasked]                                     => 18, MEM2*2.25/lane, slots 2, lane_slots 5; // ‡
};

pub(crate) static ZEN4: Pipeline = Pipeline::new(
    Core {
        name: "Zen 4",
        caches: [32, 1024],
        source: "llvm-mca 22's model, and Zen 3's gathers and masked stores",
        window: Some(320),
        ..ZEN3.core
    },
    NOT_ON_X86,
    &[ZEN4_GROUPS, ZEN3_GROUPS],
);

// A 512-bit instruction takes one issue slot and two turns of a unit.
const ZEN4_GROUPS: &[Group] = groups! {
    [Dot]                                                   => 4, FP01; // †
    [FloatCompare FloatMinMax]                              => 2, FP01;
    [FloatSqrt] if D V512                                   => 21, FP1*8; // ‡
    [Shuffle Slide Narrow] if V256 V512                     => 2, FP12;
    [Truncate] if NARROW                                    => 2, FP12;
    [Broadcast Extend Truncate] if V256 V512                => 4, FP12;
    [Permute PermuteTwo]                                    => 4, FP12; // †
    [Compress]                                              => 5, FP12*2, slots 2;
    [CompareToMask]                                         => 4, FP01; // †
    [MaskLogic MaskTest MaskToScalar]                       => 1, FP23;
    [MaskShift]                                             => 1, FP12;
    [MaskFromScalar]                                        => 1, FP45;
    [LoadMasked]                                            => 8, MEM01;
    [StoreMasked]                                           => 1, MEM2; // †
    [StoreCompress]                                         => 60, MEM2*4/lane, lane_slots 9; // †
    [Scatter]                                               => 30, MEM2*1.4/lane & FP45*3.5/lane, slots 8, lane_slots 5; // †
};

pub(crate) static ZEN5: Pipeline = Pipeline::new(
    Core {
        name: "Zen 5",
        caches: [48, 1024],
        source: "vector instructions timed on an EPYC, and Zen 4's table for the rest",
        width: 8,
        window: Some(448),
        datapath: 512,
        ..ZEN4.core
    },
    NOT_ON_X86,
    &[ZEN5_GROUPS, ZEN4_GROUPS, ZEN3_GROUPS],
);

// llvm-mca has no model of this core. No vector instruction takes less than two cycles, and whatever writes a mask
// register shares one unit.
const ZEN5_GROUPS: &[Group] = groups! {
    [SCALAR_ALU Select] if SCALAR                           => 1, SIX_ALUS; // †
    [Multiply] if SCALAR                                    => 3, ALU12; // †
    [Move Add Logic Compare MinMax Blend Zip] if V64 V128 V256 V512 => 2, FP; // ‡
    [CLAMPING] if V64 V128 V256 V512                        => 2, FP01; // ‡
    [SHIFTS Shuffle Slide Narrow] if V64 V128 V256 V512     => 2, FP12; // ‡
    [SumAbsDiff]                                            => 3, FP03; // ‡
    [Permute PermuteTwo ShuffleAcross Truncate] if V512     => 5, FP12; // ‡
    [FloatAdd]                                              => 2, FP23; // ‡
    [FloatDivide] if D                                      => 13, FP1*4; // ‡
    [FloatDivide]                                           => 10, FP1*2.5; // ‡
    [FloatSqrt] if D                                        => 20, FP1*7.5; // ‡
    [FloatSqrt]                                             => 14, FP1*4.5; // ‡
    [CompareToMask]                                         => 6, FP01 & MASKS*0.9; // ‡
    [MaskLogic]                                             => 1, FP23 & MASKS*0.65; // ‡
    [MaskFromScalar]                                        => 4, FP45 & MASKS; // ‡
    [LoadOperand] if SCALAR                                 => 4, FOUR_MEMS, slots 0; // †
    [Load] if SCALAR                                        => 4, FOUR_MEMS; // †
    [Gather]                                                => 20, MEM01/lane & FP45*1.9/lane, slots 8, lane_slots 4; // ‡
    [Store StoreMasked] if V512                             => 1, MEM23*2; // ‡
    [Store StoreMasked]                                     => 1, MEM23; // †
    [StoreCompress]                                         => 12, MEM23*6.5, slots 4; // ‡
};
