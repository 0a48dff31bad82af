//! Random control flow, with more live values than there are registers.

use fastrand::Rng;
use rstest::rstest;
use vplan_core::ir::BinaryOp::*;
use vplan_core::ir::*;

use crate::harness::{Subject, USUAL, function, target};

const BUFFER_BYTES: usize = 4096;

/// Builds a function whose blocks jump anywhere, loops with several entries included, until its fuel runs out.
struct Generator {
    random: Rng,
    /// The types of the values that every block takes after the fuel.
    carried: Vec<Type>,
    blocks: Vec<Block>,
    last: Block,
    buffer: Value,
}

impl Generator {
    fn pick(&mut self, code: &mut Cursor, values: &[Value], ty: Type) -> Value {
        let fitting: Vec<Value> = values.iter().copied().filter(|&value| code.type_of(value) == ty).collect();
        match self.random.u8(..8) {
            0 if ty.is_float() => code.float(ty, self.random.i8(..).into()),
            0 => code.constant(ty, self.random.u64(..) >> self.random.u32(..64) & self.random.u64(..2).wrapping_neg()),
            _ => fitting[self.random.usize(..fitting.len())],
        }
    }

    fn address(&mut self, code: &mut Cursor) -> Value {
        let offset = code.index(self.random.u64(..BUFFER_BYTES as u64 - 64));
        code.offset(self.buffer, offset)
    }

    fn operation(&mut self, code: &mut Cursor, values: &[Value]) -> Value {
        let ty = self.carried[self.random.usize(..self.carried.len())];
        let (x, y) = (self.pick(code, values, ty), self.pick(code, values, ty));
        match self.random.u8(..10) {
            _ if ty.is_float() => code.binary([FLesser, FGreater, FAdd, FSub][self.random.usize(..4)], x, y),
            0 => {
                let address = self.address(code);
                code.emit(Op::Load(Access::aligned(1)), ty, &[address])
            }
            1 if !ty.is_vector() => {
                let divisor = code.binary_constant(Or, y, 1);
                code.binary([UDiv, URem][self.random.usize(..2)], x, divisor)
            }
            2 => code.compound(Compound::FunnelLeft, &[x, x, y]),
            3 => {
                let (less, other) = (code.compare(Predicate::SLT, x, y), self.pick(code, values, ty));
                let chosen = code.select(less, x, other);
                if self.random.bool() {
                    return chosen;
                }
                let sum = code.binary(Add, chosen, y);
                code.select(less, other, sum)
            }
            _ => code.binary([Add, Sub, Mul, Xor, Or, UMax][self.random.usize(..6)], x, y),
        }
    }

    fn edge(&mut self, code: &mut Cursor, target: Block, fuel: Value, values: &[Value]) -> Edge {
        let mut arguments = vec![fuel];
        for (place, ty) in self.carried.clone().into_iter().enumerate() {
            arguments.push(if self.random.bool() { values[place] } else { self.pick(code, values, ty) });
        }
        Edge::new(target, arguments)
    }

    fn wander(&mut self, code: &mut Cursor, fuel: Value, values: &[Value]) -> Edge {
        let target = self.blocks[self.random.usize(..self.blocks.len())];
        self.edge(code, target, fuel, values)
    }

    fn fill(&mut self, code: &mut Cursor, invariants: &[Value]) {
        let parameters = code.function[code.block].parameters.clone();
        let mut values = [&parameters[1..], invariants].concat();
        for _ in 0..self.random.usize(..12) {
            values.push(self.operation(code, &values));
        }
        let fuel = code.binary_constant(Sub, parameters[0], 1);
        let (tested, least) = if self.random.bool() { (fuel, 0) } else { (parameters[0], 1) };
        let (is_spent, onward) = (code.compare_constant(Predicate::ULE, tested, least), code.function.add_block());
        let leaving = self.edge(code, self.last, fuel, &values);
        code.function[code.block].terminator = Terminator::Branch(is_spent, [leaving, Edge::new(onward, [])]);
        code.block = onward;
        let subject = self.pick(code, &values, Type::I64);
        code.function[onward].terminator = match self.random.u8(..4) {
            0 => Terminator::Jump(self.wander(code, fuel, &values)),
            1 => {
                let cases: Vec<u64> = (0..8).rev().filter(|_| self.random.bool()).collect();
                let edges = (0..=cases.len()).map(|_| self.wander(code, fuel, &values)).collect();
                Terminator::Switch(code.resize(Sign::Unsigned, subject, 3), cases, edges)
            }
            _ => Terminator::Branch(
                code.resize(Sign::Unsigned, subject, 1),
                [(); 2].map(|()| self.wander(code, fuel, &values)),
            ),
        };
    }
}

fn generate(seed: u64, types: &[Type]) -> Function {
    let mut random = Rng::with_seed(seed);
    let extra: Vec<Type> = (0..random.usize(..60)).map(|_| types[random.usize(..types.len())]).collect();
    let carried = [&[Type::I64], &extra[..]].concat();
    function(&[Type::PTR, Type::I32], |code, parameters| {
        let mut add_block = || {
            let block = code.function.add_block();
            [Type::I32].iter().chain(&carried).for_each(|&ty| _ = code.function.add_block_parameter(block, ty));
            block
        };
        let (blocks, last): (Vec<Block>, _) = ((0..random.usize(1..6)).map(|_| add_block()).collect(), add_block());
        let mut generator =
            Generator { random, carried: carried.clone(), blocks: blocks.clone(), last, buffer: parameters[0] };
        let mut initial = Vec::new();
        for &ty in &carried {
            let address = generator.address(code);
            let bits = code.emit(Op::Load(Access::aligned(1)), ty.with_bits(ty.bits()), &[address]);
            initial.push(if ty.is_float() {
                code.cast(CastOp::IntToFloat(Sign::Signed), bits, ty.element)
            } else {
                bits
            });
        }
        code.function[Block::ENTRY].terminator = Terminator::Jump(generator.wander(code, parameters[1], &initial));
        for block in blocks {
            code.block = block;
            generator.fill(code, &initial[..initial.len() / 4]);
        }
        code.block = last;
        for (place, value) in code.function[last].parameters.clone().into_iter().enumerate() {
            let offset = code.index(64 * place as u64);
            let address = code.offset(parameters[0], offset);
            code.emit(Op::Store(Access::aligned(1)), Type::VOID, &[address, value]);
        }
        vec![]
    })
}

fn check(cpu: &str, types: &[Type]) {
    let (target, mut random) = (target(cpu), Rng::with_seed(0));
    let buffer: Vec<u8> = (0..BUFFER_BYTES).map(|_| random.u8(..)).collect();
    for seed in 0..24 {
        let function = generate(seed, types);
        let subject = Subject::new(&function, &target);
        assert!(subject.agrees(&[0, 1], &buffer) && subject.agrees(&[0, 25], &buffer), "{function}");
    }
}

#[test]
fn scalars_survive_any_control_flow() {
    check(USUAL, &[Type::I8, Type::I16, Type::I32, Type::I64, Type::F32, Type::F64]);
}

#[rstest]
#[case::usual(USUAL)]
#[ignore = "needs AVX-512"]
#[case::avx512_host("skylake-avx512")]
#[ignore = "needs AVX-512"]
#[case::knights_landing_on_an_avx512_host("knl")]
fn vectors_of_every_width_survive_any_control_flow(#[case] cpu: &str) {
    let vector = |ty: Type, lanes| ty.with_lanes(Lanes::fixed(lanes));
    check(
        cpu,
        &[
            Type::F64,
            vector(Type::I32, 4),
            vector(Type::F32, 8),
            vector(Type::I64, 8),
            vector(Type::I8, 64),
            vector(Type::I16, 4),
        ],
    );
}
