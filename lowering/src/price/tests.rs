//! Each limit, on a loop that is built to meet it. The expected cycles are worked out by hand from the tables.

use std::collections::BTreeSet;

use rstest::rstest;
use vplan_core::ir::verify::verify;
use vplan_core::ir::{Access, BinaryOp, Cursor, Edge, Emit, Facts, Function, Lanes, Op, Predicate, Terminator, Type};
use vplan_costmodel::{Class, Family};

use super::*;
use crate::{Size, instruction_set, lower};

/// What the body of a test loop works with.
struct Iteration<'a> {
    code: Cursor<'a>,
    ty: Type,
    /// Moves on by one value of `ty` in each iteration.
    pointer: Value,
    carried: Vec<Value>,
}

impl Iteration<'_> {
    fn address(&mut self, elements: i64) -> Value {
        let bytes = self.code.index((elements * i64::from(self.ty.bits() / 8)) as u64);
        self.code.offset(self.pointer, bytes)
    }

    fn load(&mut self, elements: i64) -> Value {
        let address = self.address(elements);
        self.code.emit(Op::Load(Access::aligned(1)), self.ty, &[address])
    }

    fn store(&mut self, value: Value) {
        self.code.emit(Op::Store(Access::aligned(1)), Type::VOID, &[self.pointer, value]);
    }

    /// Folds a fresh load into each carried value.
    fn accumulate(&mut self, op: BinaryOp) {
        for place in 0..self.carried.len() {
            let loaded = self.load(1000 * place as i64);
            self.carried[place] = self.code.binary(op, self.carried[place], loaded);
        }
    }
}

const BODY: Block = Block(1);

fn looped(ty: Type, carried: usize, body: impl FnOnce(&mut Iteration)) -> Function {
    let mut function = Function::new("test", 64);
    let [start, end] = [Type::PTR; 2].map(|ty| function.add_parameter(ty, Facts::default()));
    let (header, exit) = (function.add_block(), function.add_block());
    let pointer = function.add_block_parameter(header, Type::PTR);
    let parameters: Vec<_> = (0..carried).map(|_| function.add_block_parameter(header, ty)).collect();
    let zero = function.floating(Op::Const(0), ty);
    function[Block::ENTRY].terminator =
        Terminator::Jump(Edge::new(header, [vec![start], vec![zero; carried]].concat()));

    let mut iteration = Iteration { code: Cursor::new(&mut function, header), ty, pointer, carried: parameters };
    body(&mut iteration);
    let next = iteration.address(ty.lanes.min.into());
    let again = iteration.code.compare(Predicate::NE, next, end);
    let results = iteration.carried;
    let back = Edge::new(header, [&[next], &results[..]].concat());
    function[header].terminator = Terminator::Branch(again, [back, Edge::new(exit, [])]);

    let mut after = Iteration { code: Cursor::new(&mut function, exit), ty, pointer: end, carried: Vec::new() };
    results.into_iter().for_each(|result| after.store(result));
    function[exit].terminator = Terminator::Return(Vec::new());
    verify(&function).unwrap();
    function
}

fn price(cpu: &str, function: &Function) -> Price {
    let target = Target::named(cpu).unwrap();
    price_blocks(&lower(function, &target).unwrap(), &target, &[(BODY, 1.0)])
}

fn vector(ty: Type, lanes: u32) -> Type {
    ty.with_lanes(Lanes::fixed(lanes))
}

#[rstest]
#[case("haswell", 3.0)]
#[case("skylake-avx512", 4.0)]
#[case("znver5", 2.0)]
fn a_float_sum_waits_for_each_addition(#[case] cpu: &str, #[case] latency: f32) {
    let price = price(cpu, &looped(vector(Type::F32, 8), 1, |each| each.accumulate(BinaryOp::FAdd)));
    assert_eq!((price.cycles, price.bottleneck), (latency, Bottleneck::Recurrence));
    assert_eq!(price.unrolled(2, |_| true).cycles, latency);
    assert_eq!(price.unrolled(2, |_| false).cycles, 2.0 * latency);
}

#[test]
fn a_chain_is_reported_once_however_many_registers_hold_it() {
    let function = looped(vector(Type::F32, 16), 1, |each| each.accumulate(BinaryOp::FMul));
    let chains = price("haswell", &function).recurrences;
    let found: Vec<_> = chains.iter().map(|chain| (chain.parameter, chain.latency, chain.is_control)).collect();
    assert_eq!(found, [(function[BODY].parameters[0], 1.0, true), (function[BODY].parameters[1], 5.0, false)]);
}

#[test]
fn the_estimate_for_unrolling_matches_the_unrolled_loop() {
    let sums = |count| price("haswell", &looped(vector(Type::F32, 8), count, |each| each.accumulate(BinaryOp::FAdd)));
    assert_eq!(sums(6).cycles, 6.0);
    assert_eq!(sums(6).bottleneck.describe(&Target::named("haswell").unwrap()).to_string(), "units p1");
    assert_eq!(sums(1).unrolled(6, |_| true).cycles, 6.0);
}

#[rstest]
#[case::forwarded(1, -1, Some(Bottleneck::MemoryRecurrence))]
#[case::whole_vector_forwarded(4, -4, Some(Bottleneck::MemoryRecurrence))]
#[case::straddles_two_stores(4, -5, Some(Bottleneck::StoreForwarding))]
#[case::in_place(4, 0, None)]
#[case::reads_ahead(4, 1, None)]
#[case::long_retired(4, -1001, None)]
fn a_load_meets_earlier_stores(#[case] lanes: u32, #[case] lag: i64, #[case] expected: Option<Bottleneck>) {
    let function = looped(vector(Type::I32, lanes), 0, |each| {
        let loaded = each.load(lag);
        let changed = each.code.binary_constant(BinaryOp::Add, loaded, 7);
        each.store(changed);
    });
    let price = price("haswell", &function);
    match expected {
        Some(Bottleneck::StoreForwarding) => assert_eq!((Some(price.bottleneck), price.cycles), (expected, 17.0)),
        Some(_) => assert_eq!((Some(price.bottleneck), price.cycles), (expected, 6.0)),
        None => assert!(price.cycles < 2.0, "{price:?}"),
    }
}

#[rstest]
#[case("haswell", true)]
#[case("skylake-avx512", false)]
fn twenty_four_sums_spill_from_sixteen_registers(#[case] cpu: &str, #[case] spills: bool) {
    let price = price(cpu, &looped(vector(Type::I32, 8), 24, |each| each.accumulate(BinaryOp::Add)));
    assert_eq!(price.registers().vector, 24);
    assert_eq!(price.bottleneck == Bottleneck::Spills, spills);
}

#[rstest]
#[case::forwarded("neoverse-n1", 2.0)]
#[case::not_forwarded("haswell", 5.0)]
fn a_multiply_add_reads_its_accumulator_late(#[case] cpu: &str, #[case] latency: f32) {
    let function = looped(vector(Type::F32, 4), 1, |each| {
        let operands = [each.load(0), each.load(1000), each.carried[0]];
        each.carried[0] = each.code.emit(Op::Fma, each.ty, &operands);
    });
    assert_eq!(price(cpu, &function).recurrences[1].latency, latency);
}

#[rstest]
#[case("cortex-a55", true)]
#[case("neoverse-n1", false)]
fn only_an_in_order_core_waits_out_a_chain_within_an_iteration(#[case] cpu: &str, #[case] in_order: bool) {
    let function = looped(vector(Type::F32, 4), 0, |each| {
        let loaded = each.load(0);
        let power = (0..4).fold(loaded, |power, _| each.code.binary(BinaryOp::FMul, power, loaded));
        each.store(power);
    });
    let price = price(cpu, &function);
    assert_eq!(price.bottleneck == Bottleneck::Schedule, in_order);
    assert_eq!(price.cycles >= price.depth, in_order, "{price:?}");

    let listed = breakdown(&function, &[(BODY, 1.0)], &Target::named(cpu).unwrap()).unwrap();
    let products = listed.forms.iter().filter(|line| line.mnemonic.starts_with("fmul"));
    let expected = [4, 8, 12, 16].map(|cycle| in_order.then_some(cycle));
    assert_eq!(products.map(|line| line.issue_cycle).collect::<Vec<_>>(), expected);
}

#[test]
fn a_branch_on_loaded_data_is_sometimes_missed() {
    let mut function = looped(Type::I32, 1, |each| each.accumulate(BinaryOp::Add));
    let (arm, latch) = (function.add_block(), function.add_block());
    let loaded = *function[BODY].instructions.iter().find(|&&value| function[value].op.access().is_some()).unwrap();
    let is_zero = Cursor::new(&mut function, BODY).compare_constant(Predicate::EQ, loaded, 0);
    let fork = Terminator::Branch(is_zero, [arm, latch].map(|block| Edge::new(block, [])));
    function[latch].terminator = std::mem::replace(&mut function[BODY].terminator, fork);
    function[arm].terminator = Terminator::Jump(Edge::new(latch, []));

    let target = Target::named("haswell").unwrap();
    let lowered = lower(&function, &target).unwrap();
    let cycles = |taken| price_blocks(&lowered, &target, &[(BODY, 1.0), (arm, taken), (latch, 1.0)]).cycles;
    assert_eq!(cycles(0.5) - cycles(0.0), 16.0 / 8.0);
    assert_eq!(cycles(1.0), cycles(0.0));
}

#[test]
fn every_form_is_priced_on_every_core_that_has_it() {
    let mut holes = BTreeSet::new();
    for target in Target::all() {
        for form in instruction_set(&target).forms().iter().filter(|form| target.has(form.needs)) {
            let is_hole = |&&family: &&Family| target.pipeline().timing(Class::vector(family, 32, 128)).is_none();
            let has_registers = form.size != Size::Scalable || target.scalable_width().is_some();
            let families = form.families.iter().filter(|_| has_registers).filter(is_hole);
            holes.extend(families.map(|family| (target.pipeline().core.name, family.name(), &form.mnemonic)));
        }
    }
    assert!(holes.is_empty(), "{holes:?}");
}
