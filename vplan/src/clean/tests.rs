//! Random control flow, reducible or not, must mean the same after each pass.

use rstest::rstest;

use super::*;
use crate::interpret::{Memory, Settings, run};
use crate::ir::cfg::Cfg;
use crate::ir::verify::verify;
use crate::ir::*;

const ADDRESS: u64 = 0x1000;
const VARIABLES: usize = 4;

/// Each block takes all the variables and a count that runs down, so that every function ends.
fn random_function(seed: u64) -> Function {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut function = Function::new("random", 64);
    function.results = vec![Type::I32; VARIABLES];
    let pointer = function.add_parameter(Type::PTR, Facts::default());
    (0..=VARIABLES).for_each(|_| _ = function.add_parameter(Type::I32, Facts::default()));
    let count = random.u32(3..12);
    for _ in 1..count {
        let block = function.add_block();
        (0..=VARIABLES).for_each(|_| _ = function.add_block_parameter(block, Type::I32));
    }
    for block in function.block_ids() {
        let mut values = function[block].parameters[usize::from(block == Block::ENTRY)..].to_vec();
        let mut cursor = Cursor::new(&mut function, block);
        for _ in 0..random.usize(0..4) {
            values[random.usize(..VARIABLES)] = random_value(&mut cursor, &mut random, &values, pointer);
        }
        let later = |random: &mut fastrand::Rng| Block((block.0 + random.u32(1..4)).min(count - 1));
        let (onward, other) = (Edge::new(later(&mut random), values.clone()), later(&mut random));
        function[block].terminator = match random.u32(..5) {
            _ if block.0 == count - 1 => Terminator::Return(values[..VARIABLES].to_vec()),
            0 => Terminator::Jump(onward),
            1 | 2 if block != Block::ENTRY => {
                let again = cursor.compare_constant(Predicate::SGT, values[VARIABLES], 0);
                values[VARIABLES] = cursor.binary_constant(BinaryOp::Add, values[VARIABLES], u64::MAX);
                let (back, target) = (cursor.function.add_block(), Block(random.u32(1..=block.0)));
                function[back].terminator = Terminator::Jump(Edge::new(target, values));
                Terminator::Branch(again, [Edge::new(back, []), onward])
            }
            _ => {
                let predicate = [Predicate::SLT, Predicate::SGE, Predicate::SGT, Predicate::EQ][random.usize(..4)];
                let condition = cursor.compare(predicate, values[random.usize(..2)], values[random.usize(..2)]);
                Terminator::Branch(condition, [onward, Edge::new(other, values)])
            }
        };
    }
    function
}

fn random_value(cursor: &mut Cursor, random: &mut fastrand::Rng, values: &[Value], pointer: Value) -> Value {
    let [x, y] = [(); 2].map(|()| values[random.usize(..values.len())]);
    let access = Access::aligned(4);
    match random.u32(..7) {
        0 => cursor.constant(Type::I32, random.u64(..3)),
        1 => cursor.emit(Op::Load(access), Type::I32, &[pointer]),
        2 => {
            cursor.emit(Op::Store(access), Type::VOID, &[pointer, x]);
            y
        }
        _ => {
            let op = [BinaryOp::Add, BinaryOp::Sub, BinaryOp::Xor, BinaryOp::Mul][random.usize(..4)];
            cursor.append(Op::Binary(op), Type::I32, &[x, y], Flags::empty())
        }
    }
}

fn behaviour(function: &Function, arguments: [u64; 5]) -> (Vec<Option<u64>>, Vec<u8>) {
    let mut memory = Memory::new();
    memory.add(ADDRESS, vec![7, 0, 0, 0]);
    let outcome = run(
        function,
        &[&[ADDRESS], &arguments[..]].concat(),
        &mut memory,
        &Settings { step_limit: 10_000, ..Settings::default() },
    );
    (outcome.unwrap().values, memory.regions()[0].bytes().to_vec())
}

fn assert_canonical(function: &Function) {
    let (cfg, homes) = (Cfg::of(function), edit::homes(function));
    for (id, natural) in cfg.loops.iter().enumerate() {
        assert_eq!(cfg.predecessors(natural.header).len(), 2, "{function}");
        assert!(matches!(function[canonical::preheader(&cfg, id)].terminator, Terminator::Jump(_)), "{function}");
    }
    for &block in &cfg.order {
        let operands = function[block].instructions.iter().flat_map(|&value| function[value].inputs());
        for input in operands.chain(function[block].terminator.inputs()) {
            let home = homes[input.index()].and_then(|home| cfg.innermost_loop(home));
            assert!(home.is_none_or(|id| cfg.contains(id, block)), "{input} is used in {block}\n{function}");
        }
    }
}

#[rstest]
#[case::merge_blocks(merge_blocks)]
#[case::dead_code(remove_dead_code)]
#[case::numbering(|function: &mut Function| _ = number_values(function))]
#[case::diamonds(|function: &mut Function| _ = diamonds::convert_diamonds(function))]
#[case::canonical(|function: &mut Function| { canonicalize_loops(function); assert_canonical(function) })]
#[case::all(clean)]
fn passes_keep_the_meaning_of_random_functions(#[case] pass: fn(&mut Function)) {
    for seed in 0..300 {
        let before = random_function(seed);
        let mut after = before.clone();
        remove_trivial_parameters(&mut after);
        pass(&mut after);
        assert_eq!(verify(&after), Ok(()), "seed {seed}\n{before}{after}");
        for arguments in [[1, 2, 3, 4, 9], [5, 5, 0, 1, 3], [8, 3, 1, 1, 0]] {
            assert_eq!(behaviour(&after, arguments), behaviour(&before, arguments), "seed {seed}\n{before}{after}");
        }
    }
}

/// `while i < n { check(i < n); if a[i] > k * k { sum += a[i] }; i += 1 }`, one block per step.
#[test]
fn a_naive_loop_becomes_one_block() {
    let mut function = Function::new("naive", 64);
    function.results = vec![Type::I8];
    let [array, n, k] = [Type::PTR, Type::I64, Type::I8].map(|ty| function.add_parameter(ty, Facts::default()));
    let [header, check, trap, body, add, latch, exit] = [(); 7].map(|()| function.add_block());
    let [i, sum] = [Type::I64, Type::I8].map(|ty| function.add_block_parameter(header, ty));
    let next_sum = function.add_block_parameter(latch, Type::I8);
    let branch = |condition, then, otherwise| Terminator::Branch(condition, [Edge::new(then, []), otherwise]);
    let load = |cursor: &mut Cursor| {
        let address = cursor.offset(array, i);
        cursor.emit(Op::Load(Access::aligned(1)), Type::I8, &[address])
    };

    let zeros = [Type::I64, Type::I8].map(|ty| function.floating(Op::Const(0), ty));
    function[Block::ENTRY].terminator = Terminator::Jump(Edge::new(header, zeros));
    let more = Cursor::new(&mut function, header).compare(Predicate::ULT, i, n);
    function[header].terminator = branch(more, check, Edge::new(exit, []));
    let outside = Cursor::new(&mut function, check).compare(Predicate::ULE, n, i);
    function[check].terminator = branch(outside, trap, Edge::new(body, []));
    function[trap].terminator = Terminator::Trap(Trap::OutOfBounds, Origin::NONE, Vec::new());
    let cursor = &mut Cursor::new(&mut function, body);
    let (element, square) = (load(cursor), cursor.binary(BinaryOp::Mul, k, k));
    let large = cursor.compare(Predicate::SGT, element, square);
    function[body].terminator = branch(large, add, Edge::new(latch, [sum]));
    let cursor = &mut Cursor::new(&mut function, add);
    let element = load(cursor);
    function[add].terminator = Terminator::Jump(Edge::new(latch, [cursor.binary(BinaryOp::Add, sum, element)]));
    let next = Cursor::new(&mut function, latch).binary_constant(BinaryOp::Add, i, 1);
    function[latch].terminator = Terminator::Jump(Edge::new(header, [next, next_sum]));
    function[exit].terminator = Terminator::Return(vec![sum]);

    clean(&mut function);
    let cfg = Cfg::of(&function);
    assert_eq!((cfg.order.len(), &cfg.loops[0].own_blocks[..]), (3, &[header][..]), "{function}");
    let mnemonics: Vec<_> = function[header].instructions.iter().map(|&value| function[value].op.to_string()).collect();
    assert_eq!(mnemonics, ["ptradd", "load", "icmp.sgt", "add", "select", "add", "icmp.ult"], "{function}");
}
