//! The performance core of Apple's M1. Later ones are wider on the scalar side, and have the same four vector units.

use super::*;
use crate::table::{Group, groups, units};
use crate::{Core, Pipeline};

units! {
    U1 "u1" U2 "u2" U3 "u3" U4 "u4" U5 "u5" U6 "u6" U7 "u7" U8 "u8" U9 "u9" U10 "u10"
    U11 "u11" U12 "u12" U13 "u13" U14 "u14";
    BRANCH = U1 U2;
    FLAGS = BRANCH U3;
    MULTIPLY = U5 U6;
    ALU = FLAGS U4 MULTIPLY;
    STORE = U7 U8;
    LOAD = U8 U9 U10;
    TO_GENERAL = U13 U14;
    VECTOR = U11 U12 TO_GENERAL;
}

sets! {
    /// What any vector unit does in two cycles.
    BASIC = Move Add Address Logic Compare Select MinMax Average AddWiden AddPairs CountBits SHIFTS Extend Narrow
        FloatCompare FloatMinMax FloatLogic Broadcast Blend Shuffle Zip Slide ShuffleAcross Permute PermuteTwo;
}

pub(crate) static APPLE_M1: Pipeline = Pipeline::new(
    Core {
        name: "Apple M1",
        source: "Dougall Johnson's measurements of Firestorm",
        units: UNITS,
        width: 8,
        window: Some(623),
        datapath: 128,
        fuses_branches: true,
        mispredict: 13.0,
        forwarding: 5.0,
        failed_forwarding: 9.0,
        caches: [128, 12288],
    },
    NOT_ON_NEON,
    &[M1_GROUPS],
);

// The units are the source's. Latencies, and the work of what takes several micro-operations, are all `†`.
const M1_GROUPS: &[Group] = groups! {
    [Compare Select MinMax Abs] if SCALAR                   => 1, FLAGS;
    [SCALAR_ALU SHIFTS CountBits AddWiden] if SCALAR        => 1, ALU;
    [Address] if SCALAR                                     => 2, ALU*2;
    [MULTIPLIES] if SCALAR                                  => 3, MULTIPLY;
    [MULTIPLY_ADDS] if SCALAR                               => 3, U6, forwards 1;
    [Divide]                                                => 8, U5*2;
    [Branch]                                                => 1, BRANCH;
    [Call]                                                  => 20, ALU*40, slots 40;

    [BASIC]                                                 => 2, VECTOR;
    [Abs AbsDiff AddSaturating ACCUMULATING Reduce]         => 3, VECTOR;
    [MULTIPLIES MULTIPLY_ADDS Dot]                          => 3, VECTOR;
    [Truncate]                                              => 4, VECTOR;

    [FloatAdd FloatRound Convert ConvertResize]             => 3, VECTOR;
    [FloatMultiply FloatMultiplyAdd]                        => 4, VECTOR;
    [FloatDivide] if D                                      => 10, U14;
    [FloatDivide]                                           => 8, U14;
    [FloatSqrt] if D                                        => 13, U14*2;
    [FloatSqrt]                                             => 10, U14*2;
    [FloatReduce]                                           => 6, VECTOR*2, slots 2;
    [FromScalar]                                            => 5, LOAD;
    [InsertLane]                                            => 7, LOAD & VECTOR, slots 2, forwards 2;
    [ToScalar ExtractLane]                                  => 5, TO_GENERAL;

    [Load LoadOperand] if SCALAR                            => 4, LOAD;
    [Load LoadOperand]                                      => 5, LOAD;
    [LoadBroadcast LoadLane]                                => 7, LOAD & VECTOR, slots 2, forwards 2;
    [Load2]                                                 => 7, LOAD*2 & VECTOR*2, slots 4;
    [Load3]                                                 => 8, LOAD*3 & VECTOR*3, slots 6;
    [Load4]                                                 => 10, LOAD*4 & VECTOR*8, slots 12;
    [Store]                                                 => 1, STORE;
    [StoreLane]                                             => 3, STORE & VECTOR, slots 2;
    [Store2]                                                => 4, STORE*2 & VECTOR*2, slots 4;
    [Store3]                                                => 5, STORE*3 & VECTOR*3, slots 6;
    [Store4]                                                => 7, STORE*4 & VECTOR*8, slots 12;
};
