//! Arm's Neoverse N1, V1 and V2.

use super::*;
use crate::table::{Group, groups, units};
use crate::{Core, Pipeline};

units! {
    B0 "b0" B1 "b1" S0 "s0" S1 "s1" S2 "s2" S3 "s3" M0 "m0" M1 "m1"
    L0 "l0" L1 "l1" L2 "l2" V0 "v0" V1 "v1" V2 "v2" V3 "v3";
    B01 = B0 B1;
    M01 = M0 M1;
    THREE_ALUS = S0 S1 M0;
    FOUR_ALUS = THREE_ALUS M1;
    SIX_ALUS = FOUR_ALUS S2 S3;
    L01 = L0 L1;
    L = L01 L2;
    V01 = V0 V1;
    V02 = V0 V2;
    V13 = V1 V3;
    V = V01 V2 V3;
}

sets! {
    INTEGER = SCALAR_ALU Address Select SHIFTS CountBits MinMax Abs AddWiden;
    /// What any vector unit does in two cycles.
    BASIC = Move Add Address Logic Compare Select CLAMPING AbsDiff AddWiden AddPairs CountBits
        FloatAdd FloatCompare FloatMinMax FloatLogic Broadcast Blend Shuffle Zip Slide ShuffleAcross Narrow;
}

pub(crate) static NEOVERSE_N1: Pipeline = Pipeline::new(
    Core {
        name: "Neoverse N1",
        source: "llvm-mca 22's model",
        units: UNITS,
        width: 3,
        window: Some(128),
        datapath: 128,
        fuses_branches: true,
        mispredict: 11.0,
        forwarding: 5.0,
        failed_forwarding: 11.0,
        caches: [64, 1024],
    },
    NOT_ON_NEON,
    &[N1_GROUPS],
);

// The source issues three micro-operations a cycle, and counts several for each vector load and store.
const N1_GROUPS: &[Group] = groups! {
    [INTEGER] if SCALAR                                     => 1, THREE_ALUS;
    [Multiply MultiplyHigh MultiplyAccumulate] if D SCALAR  => 4, M0*3, forwards 3;
    [MULTIPLIES MULTIPLY_ADDS] if SCALAR                    => 2, M0, forwards 1;
    [Divide] if D                                           => 20, M0*12; // †
    [Divide]                                                => 12, M0*8; // †
    [Branch]                                                => 1, B0;
    [Call]                                                  => 20, THREE_ALUS*40, slots 40; // †

    [BASIC Permute PermuteTwo]                              => 2, V01;
    [Dot]                                                   => 2, V01, forwards 1;
    [SHIFTS Extend ToScalar ExtractLane]                    => 2, V1;
    [ACCUMULATING]                                          => 4, V1, forwards 1;
    [Truncate]                                              => 4, V1;
    [Multiply MultiplyHigh MultiplyAccumulate] if V128      => 5, V0*2, slots 2, forwards 2;
    [MULTIPLIES MULTIPLY_ADDS]                              => 4, V0, forwards 1;
    [Reduce] if B H                                         => 6, V1*2;
    [Reduce]                                                => 3, V1;

    [FloatMultiply]                                         => 3, V01;
    [FloatMultiplyAdd]                                      => 4, V01, forwards 2;
    [FloatDivide FloatSqrt] if D                            => 15, V0*7;
    [FloatDivide FloatSqrt]                                 => 10, V0*7;
    [FloatRound Convert] if S V128                          => 4, V0*2, slots 2;
    [FloatRound Convert ConvertResize]                      => 3, V0;
    [FloatReduce]                                           => 5, V01;
    [FromScalar]                                            => 3, M0;
    [InsertLane]                                            => 5, M0 & V01, slots 2, forwards 2;

    [Load LoadOperand] if SCALAR                            => 4, L01;
    [Load LoadOperand]                                      => 5, L01, slots 2;
    [LoadBroadcast LoadLane]                                => 7, L01 & V01, slots 2, forwards 2;
    [Load2]                                                 => 7, L01*2 & V01*2, slots 4;
    [Load3]                                                 => 8, L01*3 & V01*3, slots 6;
    [Load4]                                                 => 10, L01*4 & V01*4, slots 8;
    [Store] if SCALAR                                       => 1, L01, slots 2;
    [Store]                                                 => 2, L01*2 & V01*2, slots 4;
    [StoreLane]                                             => 4, L01 & V01, slots 2;
    [Store2]                                                => 5, L01*2 & V01*2, slots 4;
    [Store3]                                                => 6, L01*3 & V01*3, slots 6;
    [Store4]                                                => 9, L01*6 & V01*6, slots 12;
};

pub(crate) static NEOVERSE_V1: Pipeline = Pipeline::new(
    Core { name: "Neoverse V1", width: 8, window: Some(256), ..NEOVERSE_N1.core },
    NOT_ON_SVE,
    &[V1_GROUPS],
);

// A 256-bit SVE instruction takes a pair of the 128-bit units.
const V1_GROUPS: &[Group] = groups! {
    [INTEGER] if SCALAR                                     => 1, FOUR_ALUS;
    [MULTIPLIES MULTIPLY_ADDS] if SCALAR                    => 2, M01, forwards 1;
    [Divide] if D SCALAR                                    => 20, M0*12; // †
    [Divide] if SCALAR                                      => 12, M0*8; // †
    [Branch]                                                => 1, B01;
    [Call]                                                  => 20, FOUR_ALUS*40, slots 40; // †

    [Extend] if V256 V512                                   => 2, V;
    [BASIC]                                                 => 2, V;
    [Permute PermuteTwo]                                    => 2, V01;
    [Dot] if D                                              => 4, V02, forwards 1;
    [Dot]                                                   => 3, V, forwards 1;
    [SHIFTS Extend]                                         => 2, V13;
    [ACCUMULATING]                                          => 4, V13, forwards 1;
    [Truncate]                                              => 4, V13;
    [Multiply MultiplyHigh MultiplyAccumulate] if D         => 5, V02*2, forwards 2;
    [MULTIPLIES MULTIPLY_ADDS]                              => 4, V02, forwards 1;
    [Divide] if D                                           => 20, V02*14;
    [Divide]                                                => 12, V02*7;
    [Reduce]                                                => 6, V13*2, slots 2;
    [Compress]                                              => 3, V13;

    [FloatMultiply]                                         => 3, V;
    [FloatMultiplyAdd]                                      => 4, V, forwards 2;
    [FloatDivide FloatSqrt] if D                            => 15, V02*7;
    [FloatDivide FloatSqrt]                                 => 10, V02*7;
    [FloatRound Convert] if S V128 V256 V512                => 4, V02*2, slots 2;
    [FloatRound Convert ConvertResize]                      => 3, V02;
    [FloatReduce]                                           => 6, V*3, slots 3;
    [OrderedSum]                                            => 3, V0*1.25/lane, lane_latency 1;
    [FromScalar]                                            => 3, M0;
    [InsertLane]                                            => 5, M0 & V, forwards 2;
    [ToScalar ExtractLane]                                  => 2, V1;

    [CompareToMask]                                         => 4, V0*0.5 & M0*0.5;
    [MaskLogic]                                             => 1, M0;
    [MaskFromScalar]                                        => 3, M0*2;
    [MaskShift MaskTest MaskToScalar SetLength]             => 2, M0;

    [Load LoadOperand] if SCALAR                            => 4, L;
    [LOADS LoadMasked] if V256 V512                         => 6, L01*0.5;
    [Load LoadOperand LoadMasked]                           => 6, L;
    [LoadBroadcast LoadLane]                                => 8, L & V, forwards 2;
    [Load2]                                                 => 8, L*2 & V*2, slots 4;
    [Load3]                                                 => 8, L*3 & V*3, slots 6;
    [Load4]                                                 => 9, L*4 & V*4, slots 8;
    [Gather]                                                => 11, L/lane & V/lane, slots 4; // †
    [Store] if SCALAR                                       => 1, L01, slots 2;
    [Store StoreMasked] if V256 V512                        => 2, L01*0.5 & V01*0.5, slots 2;
    [Store StoreMasked StoreLane]                           => 2, L01 & V01, slots 2;
    [Store2]                                                => 4, L01*2 & V01*2, slots 4;
    [Store3]                                                => 5, L01*3 & V01*3, slots 6;
    [Store4]                                                => 7, L01*6 & V01*6, slots 12;
    [Scatter]                                               => 10, L01/lane & V/lane, slots 4; // †
};

pub(crate) static NEOVERSE_V2: Pipeline = Pipeline::new(
    Core { name: "Neoverse V2", width: 6, window: Some(320), ..NEOVERSE_V1.core },
    NOT_ON_SVE,
    &[V2_GROUPS, V1_GROUPS],
);

const V2_GROUPS: &[Group] = groups! {
    [INTEGER] if SCALAR                                     => 1, SIX_ALUS;
    [Divide] if D V128                                      => 20, V0*20;
    [Divide] if V128                                        => 12, V0*11;
    [FloatDivide FloatSqrt] if D SCALAR                     => 15, V02*8;
    [FloatDivide FloatSqrt] if SCALAR                       => 10, V02*2;
    [FloatDivide FloatSqrt] if D                            => 15, V02*14;
    [FloatDivide FloatSqrt]                                 => 10, V02*10;
    [CompareToMask]                                         => 4, V0 & M0;
    [MaskFromScalar]                                        => 3, M01*2;
    [MaskShift MaskTest MaskToScalar SetLength]             => 2, M01;
    [Store2]                                                => 4, L01*2 & V01*4, slots 6;
    [Store3]                                                => 6, L01*3 & V01*6, slots 8;
    [Store4]                                                => 7, L01*4 & V01*12, slots 16;
};
