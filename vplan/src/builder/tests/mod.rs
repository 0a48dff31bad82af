//! The shape of built code, and its mistakes. What the operations compute is tested through the public API.

mod mistakes;
mod programs;

use super::*;
use crate::ir::cfg::Cfg;
use crate::ir::{BinaryOp, Object, Op, Predicate, Terminator};

fn checks_in_loops(built: &Built) -> usize {
    let (function, cfg) = (&built.function, Cfg::of(&built.function));
    let in_loops = cfg.order.iter().filter(|&&block| cfg.innermost_loop(block).is_some());
    let edges = in_loops.flat_map(|&block| function[block].terminator.edges());
    edges.filter(|edge| matches!(function[edge.target].terminator, Terminator::Trap(..))).count()
}

fn copy(bound: impl for<'b> FnOnce(Slice<'b>, Slice<'b>) -> (Slice<'b>, Value<'b>)) -> Built {
    let built = build("copy", |b| {
        let to = b.slice_mut("to", Type::I32);
        let (from, end) = bound(to, b.slice("from", Type::I32));
        b.for_range(0, end, |i| to.set(i, from.get(i)));
    });
    built.unwrap()
}

#[test]
fn only_accesses_that_can_fail_are_checked_in_the_loop() {
    assert_eq!(checks_in_loops(&copy(|to, from| (from, to.len() + 1))), 2);
    assert_eq!(checks_in_loops(&copy(|to, from| (from, to.len()))), 1);
    assert_eq!(checks_in_loops(&copy(|to, from| (from.take(to.len()), to.len()))), 0);
    assert_eq!(checks_in_loops(&copy(|to, from| (from, to.len().min(from.len()).min(99)))), 0);
}

#[test]
fn slices_are_exclusive_and_know_their_length() {
    let function = copy(|to, from| (from, to.len())).function;
    let (facts, parameters) = (&function.facts, function.parameters());
    assert_eq!([facts[0].slice, facts[2].slice], [Some((parameters[1], 4)), Some((parameters[3], 4))]);
    assert!(matches!(facts[0].object, Object::Exclusive(_)) && facts[0].object.is_disjoint_from(facts[2].object));
}

#[test]
fn a_counted_loop_ends_in_a_test_of_an_increment_that_cannot_wrap() {
    let function = copy(|to, from| (from.take(to.len()), to.len())).function;
    let cfg = Cfg::of(&function);
    let mut conditions = cfg.blocks(0).into_iter().filter_map(|block| match function[block].terminator {
        Terminator::Branch(condition, _) => Some(&function[condition]),
        _ => None,
    });
    let (test, None) = (conditions.next().unwrap(), conditions.next()) else { panic!("{function}") };
    let next = &function[test.operands[0]];
    assert_eq!((&test.op, &next.op), (&Op::Compare(Predicate::ULT), &Op::Binary(BinaryOp::Add)));
    assert!(next.flags.contains(Flags::NO_UNSIGNED_WRAP));
}

#[test]
fn every_source_of_an_address_makes_the_function_raw() {
    extern "C" fn nowhere() -> *const u8 {
        std::ptr::null()
    }
    let host = HostFunction::new("nowhere", nowhere as extern "C" fn() -> *const u8, Effects::None);
    let is_raw = |body: &dyn Fn(&Builder)| build("f", body).unwrap().uses_raw_pointers;
    assert!(is_raw(&|b| _ = b.pointer("p", Type::U8)));
    assert!(is_raw(&|b| _ = b.slice("s", Type::U8).as_pointer()));
    assert!(is_raw(&|b| _ = b.constant(8u64).cast(Type::Pointer)));
    assert!(is_raw(&|b| _ = b.call(&host, &[])));
    assert!(!is_raw(&|b| b.slice_mut("s", Type::U8).skip(1).set(0, 7)));
}
