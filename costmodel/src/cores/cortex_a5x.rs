//! Arm's small 64-bit cores, which issue in order.

use super::*;
use crate::table::{Group, groups, units};
use crate::{Core, Pipeline};

units! {
    ALU0 "alu0" ALU1 "alu1" MAC "mac" DIVIDER "divider" BRANCH "branch" LOAD "load" STORE "store"
    FP0 "fp0" FP1 "fp1" FP_DIVIDER "fp-divider";
    ALU = ALU0 ALU1;
    FP = FP0 FP1;
}

sets! {
    INTEGER = SCALAR_ALU Select SHIFTS CountBits MinMax Abs AddWiden;
    QUICK = Move Add Address Logic Compare Average SHIFTS Extend Narrow Broadcast Blend FromScalar;
    MIDDLING = Abs AbsDiff AddSaturating AddWiden AddPairs ShiftAccumulate Reduce ToScalar;
    SLOW = Select MinMax ACCUMULATING CountBits MULTIPLIES MULTIPLY_ADDS FLOAT_ARITHMETIC FloatLogic FloatRound
        FloatReduce ConvertResize Shuffle Zip Slide ShuffleAcross Permute PermuteTwo Truncate InsertLane ExtractLane;
}

pub(crate) static CORTEX_A55: Pipeline = Pipeline::new(
    Core {
        name: "Cortex-A55",
        source: "llvm-mca 22's model",
        units: UNITS,
        width: 2,
        window: None,
        datapath: 64,
        fuses_branches: false,
        mispredict: 8.0,
        forwarding: 4.0,
        failed_forwarding: 6.0,
        caches: [32, 128],
    },
    NOT_ON_NEON,
    &[A55_GROUPS],
);

// A 128-bit instruction takes both 64-bit units and both issue slots. Stores are 128 bits wide, loads 64.
const A55_GROUPS: &[Group] = groups! {
    [INTEGER] if SCALAR                                     => 1, ALU;
    [Address] if SCALAR                                     => 2, ALU;
    [MULTIPLIES MULTIPLY_ADDS] if SCALAR                    => 4, MAC, forwards 2;
    [Divide]                                                => 8, DIVIDER*8;
    [Branch]                                                => 1, BRANCH;
    [Call]                                                  => 20, ALU*40, slots 40; // †

    [QUICK]                                                 => 2, FP;
    [MIDDLING]                                              => 3, FP;
    [Dot MULTIPLY_ADDS]                                     => 4, FP, forwards 1; // †
    [SLOW]                                                  => 4, FP;
    [FloatDivide FloatSqrt] if D SCALAR                     => 22, FP_DIVIDER*19;
    [FloatDivide FloatSqrt] if SCALAR                       => 13, FP_DIVIDER*10;
    [FloatDivide FloatSqrt] if D                            => 22, FP_DIVIDER*9.5;
    [FloatDivide FloatSqrt]                                 => 13, FP_DIVIDER*5;

    [LOADS] if V128                                         => 4, LOAD; // †
    [LOADS LoadLane]                                        => 3, LOAD;
    [Load2]                                                 => 7, LOAD*2;
    [Load3]                                                 => 9, LOAD*3;
    [Load4]                                                 => 11, LOAD*4;
    [Store] if V128                                         => 1, STORE*0.5;
    [Store StoreLane]                                       => 1, STORE;
    [Store2 Store3 Store4]                                  => 5, STORE*2;
};

pub(crate) static CORTEX_A53: Pipeline =
    Pipeline::new(Core { name: "Cortex-A53", datapath: 128, ..CORTEX_A55.core }, NOT_ON_EARLY_NEON, &[A53_GROUPS]);

// The source gives all vector arithmetic one latency, and loads and stores one unit.
const A53_GROUPS: &[Group] = groups! {
    [INTEGER] if SCALAR                                     => 1, ALU;
    [Address] if SCALAR                                     => 2, ALU;
    [MULTIPLIES MULTIPLY_ADDS] if SCALAR                    => 4, MAC, forwards 2;
    [Divide]                                                => 8, DIVIDER*8; // †
    [Branch]                                                => 1, BRANCH;
    [Call]                                                  => 20, ALU*40, slots 40; // †

    [FloatMultiplyAdd]                                      => 10, FP1;
    [FloatMultiply] if SCALAR                               => 6, FP1;
    [QUICK MIDDLING SLOW]                                   => 6, FP0;
    [FloatDivide FloatSqrt] if D                            => 33, FP1*29;
    [FloatDivide FloatSqrt]                                 => 18, FP1*14;

    [LOADS LoadLane]                                        => 4, LOAD;
    [Load2 Load3]                                           => 7, LOAD*4;
    [Load4]                                                 => 8, LOAD*5;
    [Store StoreLane]                                       => 1, LOAD;
    [Store2]                                                => 5, LOAD*2;
    [Store3 Store4]                                         => 6, LOAD*3;
};
