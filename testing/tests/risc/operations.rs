//! Every operation, on every type of lane, at several widths.

use rstest::rstest;
use vplan_core::interpret::Settings;
use vplan_core::ir::BinaryOp::*;
use vplan_core::ir::*;
use vplan_costmodel::Target;
use vplan_lowering::{Lowered, lower, supports};

use crate::cases::{self, Case, Draft, REGION};

const INTEGERS: [Type; 4] = [Type::I8, Type::I16, Type::I32, Type::I64];
const FLOATS: [Type; 2] = [Type::F32, Type::F64];
const SIGNS: [Sign; 2] = [Sign::Signed, Sign::Unsigned];

struct List {
    pointer_bits: u8,
    cases: Vec<Case>,
}

/// The cases for vectors of `lanes`.
fn all(target: &Target, lanes: Lanes) -> Vec<Case> {
    let mut list = List { pointer_bits: target.architecture().pointer_bits(), cases: Vec::new() };
    for element in INTEGERS {
        list.integers(element.with_lanes(lanes));
        list.conversions(element.with_lanes(lanes));
        list.partial_reductions(element.with_lanes(lanes));
    }
    FLOATS.iter().for_each(|element| list.floats(element.with_lanes(lanes)));
    for element in INTEGERS.into_iter().chain(FLOATS) {
        list.moves(element.with_lanes(lanes));
        list.accesses(element.with_lanes(lanes));
    }
    list.masks(Type::BOOL.with_lanes(lanes));
    list.cases
}

impl List {
    fn add(&mut self, op: &Op, ty: Type, build: impl FnOnce(&mut Draft) -> Value) {
        self.cases.push(Case::new(self.pointer_bits, (op.clone(), ty, false), build));
    }

    fn plain(&mut self, op: Op, ty: Type, inputs: &[Type]) {
        self.add(&op, inputs.first().copied().filter(|first| first.is_vector()).unwrap_or(ty), |draft| {
            draft.on_inputs(&op, ty, inputs)
        });
    }

    fn compounds(&mut self, ty: Type, ops: &[Compound]) {
        ops.iter().for_each(|&op| self.plain(Op::Compound(op), ty, &vec![ty; op.arity()]));
    }

    fn integers(&mut self, ty: Type) {
        use Compound::*;
        for op in [Add, Sub, Mul, And, Or, Xor, SMin, SMax, UMin, UMax] {
            self.plain(Op::Binary(op), ty, &[ty; 2]);
        }
        for op in [Shl, LShr, AShr, SDiv, UDiv, SRem, URem] {
            for constant in [None, Some(if op.divides() { 7 } else { 3 })] {
                self.add(&Op::Binary(op), ty, |draft| {
                    let (x, y) = (draft.input(ty), draft.input(ty));
                    let y = match constant {
                        Some(constant) => draft.cursor.constant(ty, constant),
                        None if op.divides() => [(And, !2), (Or, 1)]
                            .iter()
                            .fold(y, |y, &(op, bits)| draft.cursor.binary_constant(op, y, bits)),
                        None => draft.cursor.binary_constant(And, y, (ty.bits() - 1).into()),
                    };
                    draft.cursor.binary(op, x, y)
                });
            }
        }
        for op in [UnaryOp::CountOnes, UnaryOp::LeadingZeros, UnaryOp::TrailingZeros] {
            self.plain(Op::Unary(op), ty, &[ty]);
        }
        self.compounds(ty, &[Abs, FunnelLeft, FunnelRight, ByteSwap, BitReverse]);
        for sign in SIGNS {
            self.compounds(ty, &[AbsDiff, AddSat, SubSat, AverageUp, AverageDown, MulHigh].map(|op| op(sign)));
            for op in [Add, Mul] {
                self.plain(Op::Compound(Overflows(op, sign)), ty.with_bits(1), &[ty; 2]);
            }
        }
        for predicate in [Predicate::EQ, Predicate::NE, Predicate::SLE, Predicate::UGT] {
            self.plain(Op::Compare(predicate), ty.with_bits(1), &[ty; 2]);
        }
        for op in [Add, Mul, And, Xor, SMin, UMax] {
            self.plain(Op::Reduce(op), ty.lane(), &[ty]);
        }
        self.plain(Op::Scan(Add), ty, &[ty]);
        self.plain(Op::Scan(SMax), ty, &[ty]);
        self.plain(Op::StepVector, ty, &[]);
    }

    fn conversions(&mut self, ty: Type) {
        for other in INTEGERS.into_iter().chain([Type::BOOL]).map(|other| other.with_lanes(ty.lanes)) {
            if other.bits() < ty.bits() {
                self.plain(Op::Cast(CastOp::Trunc), other, &[ty]);
                for sign in SIGNS {
                    self.plain(Op::Cast(CastOp::Extend(sign)), ty, &[other]);
                    if !other.is_boolean() {
                        self.plain(Op::Compound(Compound::TruncSat(sign)), other, &[ty]);
                    }
                }
            }
        }
        for (float, sign) in itertools::iproduct!(FLOATS.map(|float| float.with_lanes(ty.lanes)), SIGNS) {
            self.plain(Op::Cast(CastOp::IntToFloat(sign)), float, &[ty]);
            self.plain(Op::Cast(CastOp::FloatToInt(sign)), ty, &[float]);
            self.plain(Op::Compound(Compound::FloatToIntSat(sign)), ty, &[float]);
        }
    }

    /// Only the total of a partial reduction is specified.
    fn partial_reductions(&mut self, input: Type) {
        let [signed, unsigned] = SIGNS;
        let dots = itertools::iproduct!(SIGNS, SIGNS).map(|(first, second)| Compound::Dot(first, second));
        let ops = dots.chain([Compound::WideSum(signed), Compound::WideSum(unsigned), Compound::SumAbsDiff(unsigned)]);
        for (op, ratio) in itertools::iproduct!(ops, [2, 4, 8]) {
            if input.bits() * ratio > 64 || u32::from(input.lanes.min) < 2 * ratio {
                continue;
            }
            let sums = input.with_bits(input.bits() * ratio).with_lanes(input.lanes.over(ratio));
            let counts = matches!(op, Compound::WideSum(_)).then_some(input.with_bits(1));
            for input in counts.into_iter().chain([input]) {
                self.add(&Op::Compound(op), input, |draft| {
                    let partial = draft.on_inputs(&Op::Compound(op), sums, &[sums, input, input][..op.arity()]);
                    draft.cursor.emit(Op::Reduce(Add), sums.lane(), &[partial])
                });
            }
        }
    }

    fn floats(&mut self, ty: Type) {
        use Compound::*;
        use UnaryOp::*;
        for op in [FAdd, FSub, FMul, FDiv, FLesser, FGreater] {
            self.plain(Op::Binary(op), ty, &[ty; 2]);
        }
        for op in [FNeg, FAbs, Sqrt, Floor, Ceil, RoundToZero, RoundToEven] {
            self.plain(Op::Unary(op), ty, &[ty]);
        }
        self.compounds(ty, &[CopySign, MinNum, MaxNum, Minimum, Maximum, RoundAway]);
        self.plain(Op::Fma, ty, &[ty; 3]);
        self.plain(Op::OrderedSum, ty.lane(), &[ty.lane(), ty]);
        self.plain(
            Op::Cast(CastOp::FloatResize),
            ty.with_element(if ty.bits() == 32 { Scalar::F64 } else { Scalar::F32 }),
            &[ty],
        );
        (0..16)
            .for_each(|code| self.plain(Op::Compare(Predicate::new(Domain::Float, code)), ty.with_bits(1), &[ty; 2]));
        // Sums and products of ones and minus ones are exact in any order.
        for op in [FAdd, FMul, FLesser, FGreater] {
            self.add(&Op::Reduce(op), ty, |draft| {
                let (mask, up, down) =
                    (draft.input(ty.with_bits(1)), draft.cursor.float(ty, 1.0), draft.cursor.float(ty, -1.0));
                let units = draft.cursor.select(mask, up, down);
                draft.cursor.emit(Op::Reduce(op), ty.lane(), &[units])
            });
        }
    }

    fn moves(&mut self, ty: Type) {
        let mask = ty.with_bits(1);
        self.plain(Op::Broadcast, ty, &[ty.lane()]);
        self.plain(Op::Splice, ty, &[ty; 2]);
        for (op, inputs) in [(Op::Select, &[mask, ty, ty][..]), (Op::Reverse, &[ty])] {
            self.plain(op.clone(), ty, inputs);
            if ty.lanes.scalable && ty.bits().max(8) * u32::from(ty.lanes.min) <= 128 {
                self.add(&op, ty, |draft| {
                    let (length, result) =
                        (draft.some_lane(ty.lanes), inputs.iter().map(|&input| draft.input(input)).collect::<Vec<_>>());
                    draft.add(Instruction { length: Some(length), ..Instruction::new(op.clone(), ty, &result) })
                });
            }
        }
        if !ty.is_boolean() {
            self.plain(Op::Compress, ty, &[ty, mask]);
            self.plain(Op::Expand, ty, &[ty, mask]);
        }
        self.add(&Op::Extract, ty, |draft| {
            let (x, lane) = (draft.input(ty), draft.some_lane(ty.lanes));
            draft.cursor.extract(x, lane)
        });
        self.add(&Op::Insert, ty, |draft| {
            let operands = [draft.input(ty), draft.input(ty.lane()), draft.cursor.index(1)];
            draft.cursor.emit(Op::Insert, ty, &operands)
        });
        for factor in [2, 4] {
            let whole = ty.with_lanes(ty.lanes.times(factor));
            // The reversals keep these away from memory.
            self.add(&Op::Interleave, ty, |draft| {
                let interleaved = draft.on_inputs(&Op::Interleave, whole, &vec![ty; factor as usize]);
                draft.cursor.emit(Op::Reverse, whole, &[interleaved])
            });
            let op = Op::Deinterleave { factor: factor as u8, member: 1 };
            self.add(&op, ty, |draft| {
                let reversed = draft.on_inputs(&Op::Reverse, whole, &[whole]);
                draft.cursor.emit(op.clone(), ty, &[reversed])
            });
        }
    }

    fn masks(&mut self, ty: Type) {
        let index = Type::int(self.pointer_bits.into());
        self.moves(ty);
        [And, Or, Xor].into_iter().for_each(|op| self.plain(Op::Binary(op), ty, &[ty; 2]));
        [And, Or, Xor].into_iter().for_each(|op| self.plain(Op::Reduce(op), Type::BOOL, &[ty]));
        self.add(&Op::FirstLanes, ty, |draft| {
            let count = draft.some_lane(ty.lanes.times(2));
            draft.cursor.emit(Op::FirstLanes, ty, &[count])
        });
        let questions =
            [(Op::AnyLane, Type::BOOL), (Op::FirstLane, index), (Op::LastLane, index), (Op::CountLanes, index)];
        for ((op, answer), element, bound) in itertools::iproduct!(questions, INTEGERS, [1, 0x90]) {
            self.add(&op, ty, |draft| {
                let x = draft.input(element.with_lanes(ty.lanes));
                let mask = draft.cursor.compare_constant(Predicate::ULT, x, bound << (element.bits() - 8));
                draft.cursor.emit(op.clone(), answer, &[mask])
            });
        }
    }

    fn accesses(&mut self, ty: Type) {
        let (access, bytes) = (Access::aligned(ty.bits() as u16 / 8), ty.bits() as u8 / 8);
        let limits: &[_] = if ty.lanes.scalable {
            &[[false; 2], [true, false], [false, true], [true; 2]]
        } else {
            &[[false; 2], [true, false]]
        };
        let simple = [Op::Load, Op::Store, Op::LoadStrided, Op::StoreStrided].map(|op| (op(access), 1));
        let indexed = [Op::Gather, Op::Scatter].map(|op| (op(access, bytes), 1));
        let groups = itertools::iproduct!([Op::Load(access), Op::Store(access)], [2, 3, 4, 5, 8]);
        let groups = groups.filter(|&(_, factor)| u32::from(ty.lanes.min) * ty.bits() * factor <= 4096);
        for ((op, factor), &limits) in itertools::iproduct!(simple.into_iter().chain(indexed).chain(groups), limits) {
            let subject = (op.clone(), ty, limits != [false; 2]);
            let mut case = Case::new(self.pointer_bits, subject, |draft| self::access(draft, &op, ty, factor, limits));
            case.description += &format!(", factor {factor}, mask and length {limits:?}");
            self.cases.push(case);
        }
    }
}

/// An access to `factor` members of type `ty`.
fn access(draft: &mut Draft, op: &Op, ty: Type, factor: u32, [has_mask, has_length]: [bool; 2]) -> Value {
    let (whole, writes) = (ty.with_lanes(ty.lanes.times(factor)), op.effects().must_run());
    let interleave = |draft: &mut Draft, members: &[Value]| match members {
        [only] => *only,
        _ => draft.cursor.emit(Op::Interleave, draft.cursor.type_of(members[0]).with_lanes(whole.lanes), members),
    };
    let mut operands = vec![if writes { draft.results() } else { draft.source(ty) }];
    match op {
        Op::LoadStrided(_) | Op::StoreStrided(_) => operands.push(draft.cursor.index(u64::from(ty.bits() / 4))),
        Op::Gather(..) | Op::Scatter(..) => {
            let numbers = draft.input(ty.with_bits(32));
            operands.push(draft.cursor.binary_constant(BinaryOp::And, numbers, 15));
        }
        _ => {}
    }
    if writes {
        let members: Vec<_> = (0..factor).map(|_| draft.input(ty)).collect();
        operands.push(interleave(draft, &members));
    }
    let mask =
        has_mask.then(|| draft.input(ty.with_bits(1))).map(|mask| interleave(draft, &vec![mask; factor as usize]));
    let length = has_length
        .then(|| draft.some_lane(ty.lanes))
        .map(|each| draft.cursor.binary_constant(Mul, each, factor.into()));
    let accessed = Instruction::new(op.clone(), if writes { Type::VOID } else { whole }, &operands);
    let accessed = draft.add(Instruction { mask, length, ..accessed });
    if writes || factor == 1 {
        return accessed;
    }
    let factor = factor as u8;
    let [first, last] =
        [0, factor - 1].map(|member| draft.cursor.emit(Op::Deinterleave { factor, member }, ty, &[accessed]));
    draft.cursor.binary(if ty.is_float() { FSub } else { Sub }, first, last)
}

/// The supported cases, lowered. Those that fail to lower go to `failures`.
pub fn lowered(target: &Target, lanes: Lanes, failures: &mut Vec<String>) -> Vec<(Case, Lowered)> {
    let is_supported = |Case { subject: (op, ty, masked), .. }: &Case| supports(target, op, *ty, *masked);
    let lower = |case: Case| match lower(&case.function, target) {
        Ok(lowered) => Some((case, lowered)),
        Err(error) => {
            failures.push(format!("{}: {error}", case.description));
            None
        }
    };
    // Each width takes another seventh of the cases, unless all are asked for.
    let step = if std::env::var_os("VPLAN_EVERY_CASE").is_some() { 1 } else { 7 };
    let sample = all(target, lanes).into_iter().skip(lanes.min.ilog2() as usize % step).step_by(step);
    sample.filter(is_supported).filter_map(lower).collect()
}

pub fn assert_none(failures: &[String]) {
    assert!(failures.is_empty(), "{} failures:\n{}", failures.len(), failures.join("\n"));
}

#[rstest]
#[case::armv7("cortex-a9", false)]
#[case::neon("cortex-a53", false)]
#[case::neon_with_dot("neoverse-n1", false)]
#[case::sve("neoverse-v1", true)]
#[case::sve2("neoverse-v2", true)]
#[case::rvv("rv64gcv", true)]
fn lowered_code_equals_generic_code(#[case] cpu: &str, #[case] scalable: bool, #[values(2, 4, 8, 16, 32)] min: u16) {
    let (target, mut failures) = (Target::named(cpu).unwrap(), Vec::new());
    let all = lowered(&target, Lanes { min, scalable }, &mut failures);
    assert!(all.len() > 50);
    for (number, (case, lowered)) in all.iter().enumerate() {
        let vscale = [1, 2, 4][(number + usize::from(min)) % 3];
        let (mut buffer, settings) = (cases::buffer(), Settings { vscale, lowered: true, ..Settings::default() });
        let mut classes = lowered.blocks.iter().flatten().flat_map(|selected| &selected.classes);
        let unpriced = classes.find(|&&class| target.pipeline().timing(class).is_none());
        let fault = match verify::verify(&lowered.function) {
            Err(error) => Some(error.to_string()),
            Ok(()) => cases::run(&lowered.function, &mut buffer, &settings).err().map(|fault| fault.to_string()),
        };
        let fault = fault.or(unpriced.map(|class| format!("{class} has no price")));
        let fault = fault.map(|fault| format!("{}: {fault}", case.description));
        failures.extend(fault.or_else(|| case.difference(vscale, &buffer[3 * REGION..])));
    }
    assert_none(&failures);
}

/// ARMv7 compares 64-bit lanes one by one.
#[test]
fn first_lanes_govern_lanes_that_have_no_comparison() {
    let (target, ty) = (Target::named("cortex-a9").unwrap(), Type::I64.with_lanes(Lanes::fixed(8)));
    let case = Case::new(32, (Op::Select, ty, false), |draft| {
        let (count, x, zero) = (draft.some_lane(ty.lanes), draft.input(ty), draft.cursor.constant(ty, 0));
        let first = draft.cursor.emit(Op::FirstLanes, ty.with_bits(1), &[count]);
        draft.cursor.select(first, zero, x)
    });
    let (lowered, mut buffer) = (lower(&case.function, &target).unwrap(), cases::buffer());
    verify::verify(&lowered.function).unwrap();
    cases::run(&lowered.function, &mut buffer, &Settings { lowered: true, ..Settings::default() }).unwrap();
    assert_eq!(case.difference(1, &buffer[3 * REGION..]), None);
}
