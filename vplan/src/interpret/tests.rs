//! The interpreter is what everything else is measured against, so its answers are spelled out here by hand.

use rstest::rstest;

use super::*;
use crate::ir::verify::verify;
use crate::ir::*;

/// Stands for poison among lanes.
const P: u64 = 0xdead;

const fn vector(element: Type, lanes: u32) -> Type {
    element.with_lanes(Lanes::fixed(lanes))
}

const BYTES: Type = vector(Type::I8, 4);
const MASK: Type = vector(Type::BOOL, 4);

type Operand = (Type, &'static [u64]);

fn of(ty: Type, lanes: &'static [u64]) -> Operand {
    (ty, lanes)
}

fn operand(cursor: &mut Cursor, (ty, lanes): Operand) -> Value {
    let mut lane = |bits| match bits {
        P => cursor.function.floating(Op::Poison, ty.lane()),
        _ => cursor.constant(ty.lane(), bits),
    };
    let lanes: Vec<Value> = lanes.iter().map(|&bits| lane(bits)).collect();
    if ty.is_vector() { cursor.append(Op::BuildVector, ty, &lanes, Flags::empty()) } else { lanes[0] }
}

/// One instruction, to be run on constants.
struct Probe {
    function: Function,
    instruction: Instruction,
}

impl Probe {
    fn new(op: Op, ty: Type, operands: &[Operand]) -> Self {
        let mut function = Function::new("probe", 64);
        let cursor = &mut Cursor::new(&mut function, Block::ENTRY);
        let operands: Vec<Value> = operands.iter().map(|&each| operand(cursor, each)).collect();
        Self { instruction: Instruction::new(op, ty, &operands), function }
    }

    fn predicated(mut self, mask: Option<&'static [u64]>, length: Option<u64>) -> Self {
        let cursor = &mut Cursor::new(&mut self.function, Block::ENTRY);
        self.instruction.mask = mask.map(|lanes| operand(cursor, (MASK, lanes)));
        self.instruction.length = length.map(|length| cursor.index(length));
        self
    }

    fn run_in(mut self, memory: &mut Memory, settings: Settings) -> Result<Vec<u64>, Cause> {
        self.function.results = Vec::from_iter(Some(self.instruction.ty).filter(|&ty| ty != Type::VOID));
        let result = self.function.append(Block::ENTRY, self.instruction);
        self.function[Block::ENTRY].terminator = Terminator::Return(vec![result; self.function.results.len()]);
        verify(&self.function).unwrap();
        let outcome = run(&self.function, &[], memory, &settings).map_err(|fault| fault.cause)?;
        Ok(outcome.values.iter().map(|lane| lane.unwrap_or(P)).collect())
    }

    fn run(self) -> Result<Vec<u64>, Cause> {
        self.run_in(&mut Memory::new(), Settings::default())
    }
}

const X: Operand = (BYTES, &[1, 2, 3, 4]);
const Y: Operand = (BYTES, &[5, 6, 7, P]);

#[rstest]
#[case(Op::Binary(BinaryOp::Shl), BYTES, &[X, of(BYTES, &[7, 8, 1, P])], &[128, P, 6, P])]
#[case(Op::Select, BYTES, &[of(MASK, &[0, P, 1, 1]), X, Y], &[5, P, 3, 4])]
#[case(Op::Cast(CastOp::Bitcast), vector(Type::I16, 2), &[Y], &[0x0605, P])]
#[case(Op::Cast(CastOp::Bitcast), Type::int(4), &[of(MASK, &[1, 0, 1, 1])], &[13])]
#[case(Op::Cast(CastOp::Bitcast), BYTES, &[of(Type::I32, &[0x0403_0201])], &[1, 2, 3, 4])]
#[case(Op::Compound(Compound::AddSat(Sign::Signed)), BYTES, &[X, of(BYTES, &[127, 1, 128, P])], &[127, 3, 131, P])]
#[case(Op::Extract, Type::I8, &[X, of(Type::I64, &[4])], &[P])]
#[case(Op::Insert, BYTES, &[Y, of(Type::I8, &[9]), of(Type::I64, &[3])], &[5, 6, 7, 9])]
#[case(Op::Shuffle([7, 0, 4, 3].into()), BYTES, &[X, Y], &[P, 1, 5, 4])]
#[case(Op::Slice(2), vector(Type::I8, 2), &[X], &[3, 4])]
#[case(Op::Splice, BYTES, &[X, Y], &[4, 5, 6, 7])]
#[case(Op::Interleave, vector(Type::I8, 8), &[X, Y], &[1, 5, 2, 6, 3, 7, 4, P])]
#[case(Op::Deinterleave { factor: 2, member: 1 }, vector(Type::I8, 2), &[X], &[2, 4])]
#[case(Op::Reduce(BinaryOp::Mul), Type::I8, &[X], &[24])]
#[case(Op::Reduce(BinaryOp::Add), Type::I8, &[Y], &[P])]
#[case(Op::Scan(BinaryOp::Add), BYTES, &[Y], &[5, 11, 18, P])]
#[case(Op::Compress, BYTES, &[X, of(MASK, &[0, 1, 0, 1])], &[2, 4, P, P])]
#[case(Op::Compress, BYTES, &[X, of(MASK, &[1, P, 1, 1])], &[1, P, P, P])]
#[case(Op::Expand, BYTES, &[X, of(MASK, &[0, 1, 0, 1])], &[P, 1, P, 2])]
#[case(Op::FirstLanes, MASK, &[of(Type::I64, &[3])], &[1, 1, 1, 0])]
#[case(Op::AnyLane, Type::BOOL, &[of(MASK, &[0, 1, P, P])], &[1])]
#[case(Op::AnyLane, Type::BOOL, &[of(MASK, &[0, 0, P, 0])], &[P])]
#[case(Op::FirstLane, Type::I64, &[of(MASK, &[0, 1, P, 1])], &[1])]
#[case(Op::FirstLane, Type::I64, &[of(MASK, &[0, P, 1, 1])], &[P])]
#[case(Op::FirstLane, Type::I64, &[of(MASK, &[0, 0, 0, 0])], &[4])]
#[case(Op::LastLane, Type::I64, &[of(MASK, &[P, 1, 1, 0])], &[2])]
#[case(Op::LastLane, Type::I64, &[of(MASK, &[0, 0, 0, 0])], &[P])]
#[case(Op::CountLanes, Type::I64, &[of(MASK, &[1, 0, 1, 1])], &[3])]
fn operations_move_lanes_and_poison(
    #[case] op: Op,
    #[case] ty: Type,
    #[case] operands: &[Operand],
    #[case] expected: &[u64],
) {
    assert_eq!(Probe::new(op, ty, operands).run().unwrap(), expected);
}

#[rstest]
#[case(BinaryOp::Add, Flags::NO_SIGNED_WRAP, &[126, 127, 255, 128], &[1, 1, 1, 255], &[127, P, 0, P])]
#[case(BinaryOp::Sub, Flags::NO_UNSIGNED_WRAP, &[1, 0, 128, 5], &[1, 1, 1, 6], &[0, P, 127, P])]
#[case(BinaryOp::Mul, Flags::NO_SIGNED_WRAP, &[64, 64, 128, 11], &[254, 2, 255, 11], &[128, P, P, 121])]
#[case(BinaryOp::Shl, Flags::NO_SIGNED_WRAP, &[255, 1, 63, 64], &[7, 7, 1, 1], &[128, P, 126, P])]
#[case(BinaryOp::LShr, Flags::EXACT, &[4, 5, 0, 128], &[2, 2, 7, 7], &[1, P, 0, 1])]
#[case(BinaryOp::SDiv, Flags::EXACT, &[250, 251, 0, 9], &[3, 3, 5, 253], &[254, P, 0, 253])]
#[case(BinaryOp::Or, Flags::DISJOINT, &[1, 3, 0, 8], &[2, 2, 0, 8], &[3, P, 0, P])]
fn broken_promises_give_poison(
    #[case] op: BinaryOp,
    #[case] flags: Flags,
    #[case] x: &'static [u64],
    #[case] y: &'static [u64],
    #[case] expected: &[u64],
) {
    let mut probe = Probe::new(Op::Binary(op), BYTES, &[(BYTES, x), (BYTES, y)]);
    probe.instruction.flags = flags;
    assert_eq!(probe.run().unwrap(), expected);
}

#[rstest]
#[case(&[1, 1, 0, 1], Cause::Division)]
#[case(&[1, 1, 1, 255], Cause::Division)]
#[case(&[P, 1, 1, 1], Cause::Poison("a divisor"))]
fn any_lane_can_make_a_division_undefined(#[case] divisors: &'static [u64], #[case] expected: Cause) {
    assert_eq!(Probe::new(Op::Binary(BinaryOp::SDiv), BYTES, &[Y, (BYTES, divisors)]).run(), Err(expected));
}

#[test]
fn a_length_limits_a_reverse_and_a_select() {
    assert_eq!(Probe::new(Op::Reverse, BYTES, &[X]).predicated(None, Some(3)).run().unwrap(), [3, 2, 1, P]);
    let select = Probe::new(Op::Select, BYTES, &[(MASK, &[1, 1, P, P]), Y, X]);
    assert_eq!(select.predicated(None, Some(1)).run().unwrap(), [5, 2, 3, 4]);
    assert_eq!(Probe::new(Op::Reverse, BYTES, &[X]).predicated(None, Some(5)).run(), Err(Cause::Length(5)));
}

#[rstest]
#[case(EvlPolicy::Greedy, &[9], 8)]
#[case(EvlPolicy::Halving, &[9], 5)]
#[case(EvlPolicy::Halving, &[17], 6)]
#[case(EvlPolicy::Random, &[7], 7)]
fn vector_lengths_follow_the_policy(#[case] evl: EvlPolicy, #[case] remaining: &'static [u64], #[case] expected: u64) {
    let probe = Probe::new(Op::VectorLength(Lanes::scalable(4)), Type::I64, &[(Type::I64, remaining)]);
    assert_eq!(
        probe.run_in(&mut Memory::new(), Settings { vscale: 2, evl, ..Settings::default() }).unwrap(),
        [expected]
    );
}

#[test]
fn partial_sums_land_anywhere_but_keep_their_total() {
    let sums = |seed: u64| {
        let probe = Probe::new(Op::PartialReduce, vector(Type::I8, 2), &[(vector(Type::I8, 2), &[10, 20]), X]);
        probe.run_in(&mut Memory::new(), Settings { seed: seed << 8, ..Settings::default() }).unwrap()
    };
    assert!((0..8).all(|seed| sums(seed).iter().sum::<u64>() == 40));
    assert!((0..8).any(|seed| sums(seed) != sums(0)));
}

#[test]
fn legal_code_has_garbage_for_poison() {
    let lanes = |seed| {
        let settings = Settings { lowered: true, seed, ..Settings::default() };
        Probe::new(Op::Reverse, BYTES, &[Y]).run_in(&mut Memory::new(), settings).unwrap()
    };
    assert!(lanes(0)[1..] == [7, 6, 5] && lanes(0)[0] < 256 && lanes(0)[0] != lanes(1)[0]);
}

/// Three bytes that end one byte before their page does.
const OBJECT: u64 = 0x2000 - 4;

#[rstest]
#[case(AccessKind::Plain, &[OBJECT], None, None, Err(Cause::OutOfBounds { address: OBJECT + 3, bytes: 1 }))]
#[case(AccessKind::Plain, &[OBJECT], None, Some(2), Ok(vec![1, 2, P, P]))]
#[case(AccessKind::Plain, &[OBJECT - 1], Some(&[0, 1, 0, 1][..]), None, Ok(vec![P, 1, P, 3]))]
#[case(AccessKind::Plain, &[OBJECT], Some(&[1, P, 0, 0][..]), None, Err(Cause::Poison("a mask")))]
#[case(AccessKind::Plain, &[P], Some(&[0, 0, 0, 0][..]), None, Ok(vec![P; 4]))]
#[case(AccessKind::PastExit, &[OBJECT], None, None, Ok(vec![1, 2, 3, P]))]
#[case(AccessKind::PastExit, &[OBJECT + 1], None, None, Err(Cause::OutOfBounds { address: 0x2000, bytes: 1 }))]
fn loads_stay_in_bounds(
    #[case] kind: AccessKind,
    #[case] address: &'static [u64],
    #[case] mask: Option<&'static [u64]>,
    #[case] length: Option<u64>,
    #[case] expected: Result<Vec<u64>, Cause>,
) {
    let mut memory = Memory::new();
    memory.wrap(OBJECT, &[1, 2, 3]);
    let load = Probe::new(Op::Load(Access { kind, ..Access::aligned(1) }), BYTES, &[(Type::PTR, address)]);
    assert_eq!(load.predicated(mask, length).run_in(&mut memory, Settings::default()), expected);
}

#[test]
fn a_scatter_writes_in_lane_order_and_leaves_a_record() {
    let indices = (vector(Type::I32, 4), &[1, 0xffff_ffff, 1, 0][..]);
    let scatter =
        |align| Probe::new(Op::Scatter(Access::aligned(align), 1), Type::VOID, &[(Type::PTR, &[0x101]), indices, X]);
    let (mut bytes, mut memory) = ([9; 3], Memory::new());
    memory.wrap_mut(0x100, &mut bytes);
    scatter(1).predicated(None, Some(3)).run_in(&mut memory, Settings::default()).unwrap();
    assert_eq!([0, 1, 2].map(|offset| memory.regions()[0].is_written(offset)), [true, false, true]);
    assert_eq!(
        scatter(4).run_in(&mut memory, Settings::default()),
        Err(Cause::Misaligned { address: 0x102, align: 4 })
    );
    assert_eq!(bytes, [2, 9, 3]);

    let mut memory = Memory::new();
    memory.wrap(0x100, &bytes);
    assert_eq!(scatter(1).run_in(&mut memory, Settings::default()), Err(Cause::ReadOnly(0x102)));
}

#[test]
fn an_endless_loop_stops_at_the_step_limit() {
    let mut function = Function::new("endless", 64);
    let block = function.add_block();
    function.blocks.iter_mut().for_each(|data| data.terminator = Terminator::Jump(Edge::new(block, [])));
    let fault = run(&function, &[], &mut Memory::new(), &Settings { step_limit: 50, ..Settings::default() });
    assert_eq!(fault.unwrap_err().to_string(), "in b1, at its end: the step limit is reached");
}
