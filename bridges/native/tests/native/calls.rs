//! The calling convention, frames, checks and constant globals.

use std::hint::black_box;
use std::sync::Arc;

use vplan_core::ir::*;
use vplan_native::{Executable, Trapped, listing};

use crate::harness::{Subject, USUAL, function, lift, target};

fn host(address: *const (), extensions: &[Option<Sign>], results: &[Type]) -> Op {
    let (address, effects) = (Some(address as usize), Effects::all());
    let (extensions, results) = (extensions.to_vec(), results.to_vec());
    Op::Call(Arc::new(Callee { name: "host".into(), address, effects, extensions, results, handle: 0 }))
}

fn run(function: &Function, arguments: &[u64]) -> Result<Vec<u64>, Trapped> {
    let executable = Executable::new(function, &target(USUAL)).unwrap();
    // SAFETY: these tests' functions touch only their own frames and constants, and call what they declare.
    unsafe { executable.call(arguments) }.map(|results| results.to_vec())
}

#[rustfmt::skip]
extern "C" fn weigh(
    a: i64, x: f64, b: i64, y: f64, c: i64, z: f64, d: i64, u: f64, e: i64, v: f64, f: i64, w: f64,
    g: i64, p: f64, h: i64, q: f64, i: i64, r: f64, j: i64, s: f64,
) -> f64 {
    #[repr(align(16))]
    struct Aligned(u8);
    // The compiler takes the stack to be aligned, so this is aligned only if the caller kept its side.
    let local = Aligned(0);
    let misalignment = black_box(&raw const local.0) as usize % 16;
    let integers = [a, b, c, d, e, f, g, h, i, j].map(|integer| integer as f64);
    integers.into_iter().chain([x, y, z, u, v, w, p, q, r, s]).fold(misalignment as f64, |sum, term| 2.0 * sum + term)
}

#[test]
fn arguments_come_and_go_on_the_stack_and_outlive_a_call() {
    let types = [Type::I64, Type::F64].repeat(10);
    let function = function(&types, |code, parameters| {
        let rotated = [&parameters[2..], &parameters[..2]].concat();
        let callee = host(weigh as *const (), &[], &[Type::F64]);
        vec![code.emit(callee.clone(), Type::F64, &rotated), code.emit(callee, Type::F64, parameters), parameters[18]]
    });
    let arguments: Vec<u64> = (1..=10).flat_map(|number| [number, (100.0 * number as f64).to_bits()]).collect();
    let weight = |order: [u64; 10]| {
        [1.0, 100.0]
            .iter()
            .flat_map(|scale| order.map(|number| scale * number as f64))
            .fold(0.0, |sum: f64, term| 2.0 * sum + term)
    };
    let expected =
        [weight([2, 3, 4, 5, 6, 7, 8, 9, 10, 1]).to_bits(), weight([1, 2, 3, 4, 5, 6, 7, 8, 9, 10]).to_bits(), 10];
    assert_eq!(run(&function, &arguments).unwrap(), expected);
}

#[test]
#[cfg(all(target_arch = "x86_64", unix))]
fn a_result_comes_in_each_class_of_register() {
    #[repr(C)]
    struct Pair(u64, f64);
    extern "C" fn join(signed: i32, unsigned: u32) -> Pair {
        Pair(i64::from(signed) as u64, unsigned.into())
    }
    let caller = function(&[Type::I8], |code, parameters| {
        let callee = host(join as *const (), &[Some(Sign::Signed), Some(Sign::Unsigned)], &[Type::I64, Type::F64]);
        let pair = code.emit(callee, Type::TUPLE, &[parameters[0]; 2]);
        vec![code.emit(Op::Field(1), Type::F64, &[pair]), code.emit(Op::Field(0), Type::I64, &[pair])]
    });
    assert_eq!(run(&caller, &[0x1234_56fe]).unwrap(), [254f64.to_bits(), -2i64 as u64]);
}

#[test]
fn narrow_arguments_and_results_are_extended_as_declared() {
    extern "C" fn join(signed: i32, unsigned: u32) -> i64 {
        1000 * i64::from(signed) + i64::from(unsigned)
    }
    let caller = function(&[Type::I8], |code, parameters| {
        let callee = host(join as *const (), &[Some(Sign::Signed), Some(Sign::Unsigned)], &[Type::I64]);
        vec![code.emit(callee, Type::I64, &[parameters[0]; 2])]
    });
    assert_eq!(run(&caller, &[0x1234_56fe]).unwrap(), [-1746i64 as u64]);

    let executable = Executable::new(
        &lift("define signext i8 @f(i32 %x) {\n %y = trunc i32 %x to i8\n ret i8 %y\n}"),
        &target(USUAL),
    )
    .unwrap();
    // SAFETY: the function takes an `i32`, and extends its result to one.
    let narrow = unsafe { std::mem::transmute::<*const u8, extern "C" fn(i32) -> i32>(executable.address()) };
    assert_eq!(narrow(0x1234_56fe), -2);
}

#[test]
fn a_function_calls_itself() {
    let factorial = lift(
        "define i64 @factorial(i64 %n) {
           %zero = icmp eq i64 %n, 0
           br i1 %zero, label %base, label %step
         base:
           ret i64 1
         step:
           %less = add i64 %n, -1
           %rest = call i64 @factorial(i64 %less)
           %product = mul i64 %rest, %n
           ret i64 %product
         }",
    );
    assert_eq!(run(&factorial, &[20]).unwrap(), [2_432_902_008_176_640_000]);
}

#[test]
fn stack_slots_are_aligned_and_apart() {
    let function = function(&[Type::I64], |code, parameters| {
        let slots = [100_000, 8].map(|bytes| code.emit(Op::StackSlot(bytes), Type::PTR, &[]));
        let places = [slots[0], code.offset(slots[0], parameters[0]), slots[1]];
        for (place, number) in places.into_iter().zip([1, 20, 300]) {
            let number = code.index(number);
            code.emit(Op::Store(Access::aligned(8)), Type::VOID, &[place, number]);
        }
        let [first, second, third] = places.map(|place| code.emit(Op::Load(Access::aligned(8)), Type::I64, &[place]));
        let sum = code.binary(BinaryOp::Add, first, second);
        let [large, small] = slots.map(|slot| code.cast(CastOp::PtrToInt, slot, Scalar::Int(64)));
        let both = code.binary(BinaryOp::Or, large, small);
        vec![code.binary(BinaryOp::Add, sum, third), code.binary_constant(BinaryOp::And, both, 63)]
    });
    assert_eq!(run(&function, &[99_992]).unwrap(), [321, 0]);
}

#[test]
fn each_failed_check_comes_back_with_its_origin() {
    let function = function(&[Type::I32], |code, parameters| {
        for (tag, trap) in [(7, Trap::OutOfBounds), (8, Trap::DivisionByZero)] {
            let origin = code.function.add_source(Source { tag: Some(tag), ..Source::default() });
            let fails = code.compare_constant(Predicate::EQ, parameters[0], tag);
            let [stop, onward] = [(); 2].map(|()| code.function.add_block());
            code.function[stop].terminator = Terminator::Trap(trap, origin, Vec::new());
            code.function[code.block].terminator =
                Terminator::Branch(fails, [Edge::new(stop, []), Edge::new(onward, [])]);
            code.block = onward;
        }
        parameters.to_vec()
    });
    assert_eq!(run(&function, &[7]), Err(Trapped { trap: Trap::OutOfBounds, origin: Origin(1), reported: None }));
    assert_eq!(run(&function, &[8]), Err(Trapped { trap: Trap::DivisionByZero, origin: Origin(2), reported: None }));
    assert_eq!(run(&function, &[9]), Ok(vec![9]));
    assert_eq!(listing(&function, &target("haswell")).unwrap().matches("ud2").count(), 2);
}

#[test]
fn constant_globals_are_read_by_index_and_at_fixed_offsets() {
    let function = lift(
        "@table = constant [4 x i32] [i32 5, i32 60, i32 700, i32 8000]
         define i1 @f(i64 %i) {
           %at = getelementptr i32, ptr @table, i64 %i
           %x = load i32, ptr %at
           %third = getelementptr i8, ptr @table, i64 8
           %y = load i32, ptr %third
           %is = icmp eq i32 %y, 700
           %small = icmp ult i32 %x, 100
           %both = and i1 %is, %small
           ret i1 %both
         }",
    );
    assert_eq!([0, 1, 2, 3].map(|index| run(&function, &[index]).unwrap()[0]), [1, 1, 0, 0]);
}

#[test]
fn switches_find_cases_that_fit_no_immediate() {
    for (ty, cases) in [("i64", [-1i64, 0, 1 << 31, 1 << 40, i64::MIN]), ("i32", [-1, 0, 5, 1 << 30, i32::MIN.into()])]
    {
        let arms: String = (0..).zip(cases).map(|(number, case)| format!("{ty} {case}, label %b{number}\n")).collect();
        let blocks: String = (0..=5).map(|number| format!("b{number}:\n ret i32 {number}\n")).collect();
        let function = lift(&format!("define i32 @f({ty} %x) {{\n switch {ty} %x, label %b5 [\n{arms}]\n{blocks}}}"));
        let target = target(USUAL);
        let subject = Subject::new(&function, &target);
        assert!(
            cases.iter().all(|&case| subject.agrees(&[case as u64], &[]) && subject.agrees(&[case as u64 ^ 2], &[]))
        );
    }
}

/// Holds `count` integers and as many floats until it has called `callee`, and returns their sum.
fn keeper(count: u64, slot_bytes: u32, callee: Op) -> Function {
    function(&[Type::I64], |code, parameters| {
        let slot = (slot_bytes > 0).then(|| code.emit(Op::StackSlot(slot_bytes), Type::PTR, &[]));
        slot.map(|slot| code.emit(Op::Store(Access::aligned(8)), Type::VOID, &[slot, parameters[0]]));
        let integers: Vec<_> = (1..=count).map(|n| code.binary_constant(BinaryOp::Mul, parameters[0], 7 * n)).collect();
        let to_float = CastOp::IntToFloat(Sign::Signed);
        let floats: Vec<_> = integers.iter().map(|&integer| code.cast(to_float, integer, Scalar::F64)).collect();
        let result = code.emit(callee, Type::I64, parameters);
        let back = floats.iter().map(|&float| code.cast(CastOp::FloatToInt(Sign::Signed), float, Scalar::Int(64)));
        let terms: Vec<_> = back.chain(integers).collect();
        vec![terms.into_iter().fold(result, |sum, term| code.binary(BinaryOp::Add, sum, term))]
    })
}

#[rstest::rstest]
fn a_panic_unwinds_through_any_frame(#[values(0, 3, 40)] count: u64, #[values(0, 8, 20_000)] slot_bytes: u32) {
    extern "C-unwind" fn fail(code: u64) -> u64 {
        if code == 0 { 0 } else { std::panic::resume_unwind(Box::new(code)) }
    }
    let inner = keeper(count, slot_bytes, host(fail as *const (), &[], &[Type::I64]));
    let inner = Executable::new(&inner, &target(USUAL)).unwrap();
    // SAFETY: that is its signature, and its frame has an unwind table.
    let entry = unsafe { std::mem::transmute::<*const u8, extern "C-unwind" fn(u64) -> u64>(inner.address()) };
    ENTRY.set(Some(entry));
    thread_local!(static ENTRY: std::cell::Cell<Option<extern "C-unwind" fn(u64) -> u64>> = const { std::cell::Cell::new(None) });
    extern "C" fn catch(code: u64) -> u64 {
        let entry = ENTRY.get().unwrap();
        *std::panic::catch_unwind(|| entry(code)).unwrap_err().downcast::<u64>().unwrap()
    }
    // This one keeps its values in the preserved registers, which only the inner one's table can bring back.
    let outer = keeper(12, 0, host(catch as *const (), &[], &[Type::I64]));
    assert_eq!(run(&outer, &[5]).unwrap(), [5 + 2 * 35 * 78]);
}
