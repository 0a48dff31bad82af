//! SiFive's P670, an out-of-order RISC-V core with 128-bit vector registers.

use super::*;
use crate::table::{Group, groups, units};
use crate::{Core, Pipeline};

units! {
    I0 "int0" I1 "int1" I2 "int2" I3 "int3" DIVIDER "divider" MEM0 "mem0" MEM1 "mem1" F0 "fp0" F1 "fp1"
    V0 "vector0" V1 "vector1" V_DIVIDER "vector-divider" V_LOAD "vector-load" V_STORE "vector-store";
    INT = I0 I1 I2 I3;
    BRANCH = I2 I3;
    MEM = MEM0 MEM1;
    FP = F0 F1;
    V = V0 V1;
}

pub(crate) static SIFIVE_P670: Pipeline = Pipeline::new(
    Core {
        name: "SiFive P670",
        source: "llvm-mca 22's model",
        units: UNITS,
        width: 4,
        window: Some(160),
        datapath: 128,
        // A branch holds its own comparison.
        fuses_branches: true,
        mispredict: 9.0,
        forwarding: 5.0,
        failed_forwarding: 14.0,
        caches: [64, 256],
    },
    NOT_ON_RISCV,
    &[GROUPS],
);

// A group of registers takes a turn for each.
const GROUPS: &[Group] = groups! {
    [SCALAR_ALU Address SHIFTS MinMax Abs AddWiden] if SCALAR => 1, INT;
    [Select] if SCALAR                                      => 2, BRANCH & INT, slots 2; // †
    [MULTIPLIES MULTIPLY_ADDS CountBits] if SCALAR          => 2, I1;
    [Divide] if D SCALAR                                    => 35, I1 & DIVIDER*34;
    [Divide] if SCALAR                                      => 20, I1 & DIVIDER*19;
    [FloatMultiply] if SCALAR                               => 3, FP;
    [FloatMultiplyAdd] if SCALAR                            => 4, FP;
    [FloatDivide] if SCALAR                                 => 8, F1 & DIVIDER*8;
    [FloatSqrt] if SCALAR                                   => 18, F1 & DIVIDER*17;
    [FLOAT_ARITHMETIC FloatLogic FloatRound ConvertResize] if SCALAR => 2, FP;
    [LOADS] if SCALAR                                       => 4, MEM;
    [Store] if SCALAR                                       => 1, MEM;
    [Branch]                                                => 1, BRANCH;
    [Call]                                                  => 20, INT*40, slots 40; // †
    [SetLength]                                             => 1, I0;

    [Move Add Address Logic Select MinMax Abs SHIFTS CountBits Blend Extend Narrow FloatMinMax FloatLogic
     FromScalar ToScalar InsertLane]                        => 2, V;
    [AddWiden MultiplyWiden MultiplyWidenAccumulate]        => 6, V*0.5;
    [AddSaturating Average Truncate MULTIPLIES MULTIPLY_ADDS] => 6, V;
    [FloatAdd FloatMultiply FloatMultiplyAdd]               => 6, V;
    [FloatRound Convert ConvertResize]                      => 3, V;
    [Divide]                                                => 42, V1 & V_DIVIDER*42;
    [FloatDivide FloatSqrt]                                 => 25, V1 & V_DIVIDER*25;
    [Compare FloatCompare CompareToMask MASKS]              => 2, V0;
    [Slide ExtractLane]                                     => 4, V0;
    [Broadcast Shuffle Zip ShuffleAcross Permute PermuteTwo Compress] if NARROW => 3, V1;
    [Broadcast Shuffle Zip ShuffleAcross Permute PermuteTwo Compress] => 6, V1*6;
    [Reduce]                                                => 4, V1;
    [FloatReduce]                                           => 16, V1*5;
    [OrderedSum]                                            => 0, V1*2.5/lane, lane_latency 3;

    [LOADS LoadLane LoadMasked]                             => 8, V_LOAD;
    [LoadStrided Gather]                                    => 14, V_LOAD/lane, lane_latency 1;
    [Load2]                                                 => 12, V_LOAD*6 & V_LOAD*2/lane, lane_latency 2;
    [Load3]                                                 => 12, V_LOAD*6 & V_LOAD*3/lane, lane_latency 3;
    [Load4]                                                 => 12, V_LOAD*6 & V_LOAD*4/lane, lane_latency 4;
    [Store StoreLane StoreMasked]                           => 1, V_STORE;
    [StoreStrided Scatter]                                  => 14, V_STORE/lane;
    [Store2]                                                => 1, V_STORE*6 & V_STORE*2/lane;
    [Store3]                                                => 1, V_STORE*6 & V_STORE*3/lane;
    [Store4]                                                => 1, V_STORE*6 & V_STORE*4/lane;
};
