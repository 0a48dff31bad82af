//! Each scalar operation on edge values, with its operands in registers, in memory and as constants.

use rstest::rstest;
use vplan_core::ir::BinaryOp::*;
use vplan_core::ir::*;
use vplan_native::listing;

use crate::harness::{Subject, USUAL, edge_values, function, target};

const SIGNS: [Sign; 2] = [Sign::Signed, Sign::Unsigned];
const INTEGERS: [Type; 8] =
    [Type::BOOL, Type::int(3), Type::I8, Type::I16, Type::int(24), Type::I32, Type::int(33), Type::I64];
const FLOATS: [Type; 2] = [Type::F32, Type::F64];

/// Where an operand comes from.
#[derive(Clone, Copy)]
enum Source {
    Register,
    Memory,
    Constant(u64),
}

/// Checks what `build` makes of operands of `types`. One operand at a time is loaded or constant.
fn check_on(cpu: &str, types: &[Type], build: impl Fn(&mut Cursor, &[Value]) -> Value) {
    let (target, values): (_, Vec<_>) = (target(cpu), types.iter().map(|&ty| edge_values(ty)).collect());
    let mut random = fastrand::Rng::with_seed(1);
    let mut variants = vec![(0, Source::Register)];
    for (place, values) in values.iter().enumerate() {
        let step = if place == 1 && types.len() == 2 { 1 } else { 7 };
        variants.push((place, Source::Memory));
        variants.extend(values.iter().step_by(step).map(|&bits| (place, Source::Constant(bits))));
    }
    let mut compared = 0;
    for (place, source) in variants {
        let function = function(&[types, &[Type::PTR]].concat(), |code, parameters| {
            let mut operands = parameters[..types.len()].to_vec();
            match source {
                Source::Register => {}
                Source::Memory => {
                    operands[place] = code.emit(Op::Load(Access::aligned(1)), types[place], &parameters[types.len()..])
                }
                Source::Constant(bits) => operands[place] = code.constant(types[place], bits),
            }
            vec![build(code, &operands)]
        });
        let subject = Subject::new(&function, &target);
        for round in 0..if matches!(source, Source::Register) { 300 } else { 24 } {
            let mut arguments: Vec<u64> = values.iter().map(|values| values[random.usize(..values.len())]).collect();
            arguments[0] = values[0][round % values[0].len()];
            let stored = arguments[place].to_le_bytes();
            arguments.push(0);
            compared += usize::from(subject.agrees(&arguments, &stored[..types[place].element.bytes(64) as usize]));
        }
    }
    assert!(compared > 0);
}

/// The same on the usual processor, and with SSE2 alone.
fn check_everywhere(types: &[Type], body: impl Fn(&mut Cursor, &[Value]) -> Value) {
    check_on(USUAL, types, &body);
    if cfg!(target_arch = "x86_64") {
        check_on("x86-64", types, &body);
    }
}

fn check(op: Op, ty: Type, types: &[Type]) {
    check_everywhere(types, |code, operands| code.append(op.clone(), ty, operands, Flags::empty()));
}

#[rstest]
fn integer_arithmetic(
    #[values(Add, Sub, Mul, SDiv, UDiv, SRem, URem, And, Or, Xor, Shl, LShr, AShr, SMin, SMax, UMin, UMax)]
    op: BinaryOp,
) {
    INTEGERS.into_iter().for_each(|ty| check(Op::Binary(op), ty, &[ty, ty]));
}

#[test]
fn bit_counts() {
    for op in [UnaryOp::CountOnes, UnaryOp::LeadingZeros, UnaryOp::TrailingZeros, UnaryOp::Freeze] {
        INTEGERS.into_iter().for_each(|ty| check(Op::Unary(op), ty, &[ty]));
    }
}

#[test]
fn integer_compounds() {
    use Compound::*;
    for ty in [Type::I8, Type::I16, Type::I32, Type::I64] {
        let signed = SIGNS.into_iter().flat_map(|sign| [MulHigh(sign), AddSat(sign), SubSat(sign)]);
        for op in [Abs, ByteSwap, FunnelLeft, FunnelRight].into_iter().chain(signed) {
            check(Op::Compound(op), ty, &vec![ty; op.arity()]);
        }
        for op in [FunnelLeft, FunnelRight] {
            check_everywhere(&[ty, ty], |code, operands| code.compound(op, &[operands[0], operands[0], operands[1]]));
        }
        for op in SIGNS.into_iter().flat_map(|sign| [Add, Sub, Mul].map(|op| Overflows(op, sign))) {
            check(Op::Compound(op), Type::BOOL, &[ty, ty]);
        }
    }
}

#[test]
fn integer_comparisons_as_values_and_in_selects() {
    for predicate in SIGNS.into_iter().flat_map(|sign| (1..7).map(move |code| Predicate::new(Domain::Int(sign), code)))
    {
        if predicate.orders() || predicate.domain == Domain::Int(Sign::Unsigned) {
            INTEGERS.into_iter().for_each(|ty| check(Op::Compare(predicate), Type::BOOL, &[ty, ty]));
            [Type::I16, Type::F64].into_iter().for_each(|arm| check_select(predicate, Type::I32, arm));
        }
    }
}

#[test]
fn float_comparisons_as_values_and_in_selects() {
    for predicate in (0..16).map(|code| Predicate::new(Domain::Float, code)) {
        for ty in FLOATS {
            check(Op::Compare(predicate), Type::BOOL, &[ty, ty]);
            [Type::I64, Type::F32].into_iter().for_each(|arm| check_select(predicate, ty, arm));
        }
    }
}

fn check_select(predicate: Predicate, compared: Type, arm: Type) {
    check_everywhere(&[compared, compared, arm, arm], |code, operands| {
        let condition = code.compare(predicate, operands[0], operands[1]);
        code.select(condition, operands[2], operands[3])
    });
}

#[test]
fn selects_that_share_a_comparison_repeat_it_on_what_was_loaded_before_a_store() {
    let shared = function(&[Type::PTR, Type::I64, Type::I64], |code, parameters| {
        let (cell, x, y) = (parameters[0], parameters[1], parameters[2]);
        let loaded = code.emit(Op::Load(Access::aligned(1)), Type::I64, &[cell]);
        let is_less = code.compare(Predicate::SLT, x, loaded);
        let first = code.select(is_less, x, y);
        code.emit(Op::Store(Access::aligned(1)), Type::VOID, &[cell, first]);
        vec![code.select(is_less, y, x)]
    });
    let (text, usual) = (listing(&shared, &target("haswell")).unwrap(), target(USUAL));
    assert_eq!(["cmp", "cmov", "setl"].map(|mnemonic| text.matches(mnemonic).count()), [2, 2, 0], "{text}");
    let (subject, values) = (Subject::new(&shared, &usual), edge_values(Type::I64));
    for &x in &values {
        assert!(values.iter().all(|stored| subject.agrees(&[0, x, !x], &stored.to_le_bytes())));
    }
}

#[test]
fn a_result_that_sets_the_zero_flag_is_compared_at_its_own_width() {
    for (op, ty) in [And, Or, Xor, Sub].into_iter().flat_map(|op| [Type::I8, Type::I32, Type::I64].map(|ty| (op, ty))) {
        check_everywhere(&[ty, ty], |code, operands| {
            let result = code.binary(op, operands[0], operands[1]);
            let is_zero = code.compare_constant(Predicate::EQ, result, 0);
            code.select(is_zero, operands[0], result)
        });
    }
}

#[test]
fn selects_on_a_given_boolean() {
    [Type::BOOL, Type::I8, Type::I64, Type::F32, Type::F64]
        .into_iter()
        .for_each(|ty| check(Op::Select, ty, &[Type::BOOL, ty, ty]));
}

#[test]
fn float_arithmetic() {
    use UnaryOp::*;
    for ty in FLOATS {
        [FAdd, FSub, FMul, FDiv, FLesser, FGreater].into_iter().for_each(|op| check(Op::Binary(op), ty, &[ty, ty]));
        [FNeg, FAbs, Sqrt, Floor, Ceil, RoundToZero, RoundToEven]
            .into_iter()
            .for_each(|op| check(Op::Unary(op), ty, &[ty]));
        for op in [Compound::MulAdd, Compound::Minimum, Compound::RoundAway] {
            check(Op::Compound(op), ty, &vec![ty; op.arity()]);
        }
        // An addend that lives on makes the instruction overwrite a factor.
        check_everywhere(&[ty; 3], |code, operands| {
            let fused = code.emit(Op::Fma, ty, operands);
            code.binary(FSub, fused, operands[2])
        });
    }
}

#[test]
fn integer_casts() {
    for (narrow, wide) in INTEGERS
        .iter()
        .enumerate()
        .flat_map(|(place, &narrow)| INTEGERS[place + 1..].iter().map(move |&wide| (narrow, wide)))
    {
        check(Op::Cast(CastOp::Trunc), narrow, &[wide]);
        for sign in SIGNS {
            check(Op::Cast(CastOp::Extend(sign)), wide, &[narrow]);
            check_everywhere(&[wide, wide], |code, operands| {
                let sum = code.binary(Add, operands[0], operands[1]);
                let cut = code.resize(sign, sum, narrow.bits());
                code.resize(sign, cut, 64)
            });
        }
    }
}

#[rstest]
#[case::usual(USUAL)]
#[ignore = "needs AVX-512"]
#[case::avx512_host("skylake-avx512")]
fn float_casts(#[case] cpu: &str) {
    let check = |op: Op, ty: Type, from| check_on(cpu, &[from], |code, operands| code.emit(op.clone(), ty, operands));
    for float in FLOATS {
        for (sign, integer) in SIGNS.into_iter().flat_map(|sign| INTEGERS.map(|integer| (sign, integer))) {
            check(Op::Cast(CastOp::IntToFloat(sign)), float, integer);
            check(Op::Cast(CastOp::FloatToInt(sign)), integer, float);
        }
        check(Op::Cast(CastOp::Bitcast), float, Type::int(float.bits()));
        check(Op::Cast(CastOp::Bitcast), Type::int(float.bits()), float);
    }
    check(Op::Cast(CastOp::FloatResize), Type::F32, Type::F64);
    check(Op::Cast(CastOp::FloatResize), Type::F64, Type::F32);
}

#[test]
fn stores_touch_exactly_their_bytes() {
    for ty in INTEGERS.into_iter().chain([Type::int(48), Type::int(56), Type::int(63)]).chain(FLOATS) {
        for constant in [None].into_iter().chain(edge_values(ty).into_iter().map(Some)) {
            let function = function(&[Type::PTR, ty], |code, parameters| {
                let value = constant.map_or(parameters[1], |bits| code.constant(ty, bits));
                code.emit(Op::Store(Access::aligned(1)), Type::VOID, &[parameters[0], value]);
                vec![]
            });
            assert!(Subject::new(&function, &target(USUAL)).agrees(&[4, 0x0123_4567_89ab_cdef], &[0x5a; 16]));
        }
    }
}
