//! Intel's Xeon Phi: a narrow core with two 512-bit units.

use super::*;
use crate::table::{Group, groups, units};
use crate::{Core, Pipeline};

units! {
    ALU0 "alu0" ALU1 "alu1" VPU0 "vpu0" VPU1 "vpu1" MEM0 "mem0" MEM1 "mem1" DIVIDER "divider";
    ALU = ALU0 ALU1;
    VPU = VPU0 VPU1;
    MEM = MEM0 MEM1;
}

pub(crate) static KNIGHTS_LANDING: Pipeline = Pipeline::new(
    Core {
        name: "Knights Landing",
        source: "Exxact's table of latencies and throughputs",
        units: UNITS,
        width: 2,
        window: Some(72),
        datapath: 512,
        fuses_branches: false,
        mispredict: 12.0,
        forwarding: 7.0,
        failed_forwarding: 18.0,
        caches: [32, 512],
    },
    NOT_ON_X86.and(Dot.set()),
    &[GROUPS],
);

// The source covers AVX-512. Byte and word shuffles are microcoded, which holds up issue.
const GROUPS: &[Group] = groups! {
    [SCALAR_ALU Select Address] if SCALAR                   => 1, ALU; // †
    [SHIFTS] if SCALAR                                      => 1, ALU0; // †
    [MULTIPLIES CountBits] if SCALAR                        => 4, ALU1*2; // †
    [Divide]                                                => 30, DIVIDER*30, slots 20; // †
    [Branch]                                                => 1, ALU1; // †
    [Call]                                                  => 30, ALU*40, slots 40; // †

    [Move Add Address Logic Compare CLAMPING Blend]         => 2, VPU;
    [CompareToMask MaskLogic FloatLogic FloatCompare]       => 2, VPU;
    [FloatMinMax]                                           => 2, VPU;
    [ShiftConstant ShiftLanes Rotate CountBits MaskShift]   => 2, VPU0; // †
    [Shift Select AddPairs]                                 => 10, VPU0*4, slots 16; // †
    [MULTIPLIES SumAbsDiff Reduce]                          => 7, VPU0*2; // †
    [FloatAdd FloatMultiply FloatMultiplyAdd]               => 6, VPU;
    [FloatRound Convert]                                    => 6, VPU0*2; // †
    [FloatDivide FloatSqrt]                                 => 38, VPU0 & DIVIDER*10;
    [ConvertResize]                                         => 6, VPU0*5, slots 2;

    [Shuffle Narrow] if B H                                 => 12, VPU0*12, slots 24; // †
    [Broadcast Shuffle ShuffleAcross Permute]               => 2, VPU0;
    [Zip Slide Narrow PermuteTwo Compress]                  => 3, VPU0*2;
    [Extend Truncate]                                       => 3, VPU0*2; // †
    [FromScalar ToScalar MaskFromScalar MaskToScalar]       => 4, VPU0; // †
    [InsertLane ExtractLane MaskTest]                       => 6, VPU0*2, slots 4; // †

    [LoadOperand]                                           => 5, MEM, slots 0;
    [LOADS LoadMasked]                                      => 5, MEM;
    [LoadLane LoadVectorMasked]                             => 8, MEM & VPU0*2, slots 4; // †
    [Gather]                                                => 19, MEM*1.25/lane;
    [Store StoreMasked]                                     => 1, MEM0; // †
    [StoreLane StoreVectorMasked StoreCompress]             => 6, MEM0 & VPU0*2, slots 8; // †
    [Scatter]                                               => 17, MEM0/lane, slots 4; // †
};
