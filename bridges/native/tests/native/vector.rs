//! Each vector operation at each width, on edge values, plain and under a mask.

use rstest::rstest;
use vplan_core::ir::BinaryOp::*;
use vplan_core::ir::*;
use vplan_costmodel::Target;
use vplan_native::{check_host, listing};

use crate::harness::{Subject, USUAL, edge_values, function, target};

const SIGNS: [Sign; 2] = [Sign::Signed, Sign::Unsigned];
const INTEGERS: [Type; 4] = [Type::I8, Type::I16, Type::I32, Type::I64];
const FLOATS: [Type; 2] = [Type::F32, Type::F64];

/// The bytes between the operands in memory. The mask's source and the result follow them.
const SPACING: usize = 512;
const MASK: usize = 3;
const RESULT: usize = 4;

fn vector(ty: Type, lanes: u32) -> Type {
    ty.with_lanes(Lanes::fixed(lanes))
}

/// What a case is built from.
struct Inputs {
    operands: Vec<Value>,
    /// A mask with the lanes of the first operand.
    mask: Value,
    /// Where the first operand and the result are.
    addresses: [Value; 2],
}

/// A target, and whether its code is to be run or only compiled.
struct Checker {
    target: Target,
    runs: bool,
}

impl Checker {
    /// Loads operands of `types`, and stores what `build` makes of them.
    fn case(&self, types: &[Type], stored: Type, build: impl Fn(&mut Cursor, &Inputs) -> Value) {
        let function = function(&[Type::PTR], |code, parameters| {
            let addresses = [0, 1, 2, MASK, RESULT].map(|place| {
                let offset = code.index((place * SPACING) as u64);
                code.offset(parameters[0], offset)
            });
            let mut load = |place: usize, ty| code.emit(Op::Load(Access::aligned(1)), ty, &[addresses[place]]);
            let operands = types.iter().enumerate().map(|(place, &ty)| load(place, ty)).collect();
            let signs = load(MASK, types[0].with_bits(types[0].bits()));
            let mask = code.compare_constant(Predicate::SLT, signs, 0);
            let mut result = build(code, &Inputs { operands, mask, addresses: [addresses[0], addresses[RESULT]] });
            if code.type_of(result).is_boolean() {
                result = code.resize(Sign::Signed, result, types[0].bits());
            }
            if code.type_of(result) != Type::VOID {
                code.emit(Op::Store(Access::aligned(1)), Type::VOID, &[addresses[RESULT], result]);
            }
            vec![]
        });
        if !self.runs {
            listing(&function, &self.target).unwrap_or_else(|error| panic!("{error}\n{function}"));
            return;
        }
        let mut subject = Subject::new(&function, &self.target);
        subject.stored = if stored.is_float() { stored.lane() } else { Type::I64 };
        let mut random = fastrand::Rng::with_seed(2);
        let mut buffer: Vec<u8> = (0..(RESULT + 1) * SPACING).map(|_| random.u8(..)).collect();
        for _ in 0..(96 / types[0].lanes.min).clamp(3, 12) {
            for (ty, bytes) in types.iter().zip(buffer.chunks_mut(SPACING)) {
                let (values, size) = (edge_values(ty.lane()), ty.bits() as usize / 8);
                for lane in bytes.chunks_mut(size).take(ty.lanes.min.into()) {
                    lane.copy_from_slice(&values[random.usize(..values.len())].to_le_bytes()[..size]);
                }
            }
            random.fill(&mut buffer[MASK * SPACING..][..64]);
            assert!(subject.agrees(&[0], &buffer), "{function}");
        }
    }

    /// A lane-wise operation, by itself and as the arm of a select, which may become its write mask.
    fn lane_wise(&self, types: &[Type], ty: Type, build: impl Fn(&mut Cursor, &[Value]) -> Value) {
        self.case(types, ty, |code, inputs| build(code, &inputs.operands));
        if ty == types[0] && types.len() < 3 {
            self.case(&[types, &[ty]].concat(), ty, |code, inputs| {
                let result = build(code, &inputs.operands[..types.len()]);
                code.select(inputs.mask, result, inputs.operands[types.len()])
            });
        }
    }

    fn operation(&self, op: Op, ty: Type, types: &[Type]) {
        self.lane_wise(types, ty, |code, operands| code.emit(op.clone(), ty, operands));
    }

    /// Vectors of `elements` that fill half of the least register, and each register.
    fn widths(&self, elements: &[Type]) -> Vec<Type> {
        let widths = || [64].iter().chain(self.target.fixed_widths());
        let types = elements.iter().flat_map(|&ty| widths().map(move |bits| vector(ty, bits / ty.bits())));
        types.filter(|ty| ty.is_vector()).collect()
    }

    fn integers(&self) {
        use Compound::*;
        for ty in self.widths(&INTEGERS) {
            for op in [Add, Sub, Mul, And, Or, Xor, Shl, LShr, AShr, SMin, SMax, UMin, UMax] {
                self.operation(Op::Binary(op), ty, &[ty, ty]);
            }
            for op in [Sub, Mul, Shl, LShr, AShr, UDiv, SRem] {
                self.case(&[ty], ty, |code, inputs| code.binary_constant(op, inputs.operands[0], 7));
            }
            let signed = |sign| [AbsDiff(sign), AddSat(sign), SubSat(sign), AverageUp(sign), MulHigh(sign)];
            for op in [Abs, ByteSwap, FunnelLeft].into_iter().chain(SIGNS.into_iter().flat_map(signed)) {
                self.operation(Op::Compound(op), ty, &vec![ty; op.arity()]);
            }
            for op in [FunnelLeft, FunnelRight] {
                self.lane_wise(&[ty, ty], ty, |code, operands| {
                    code.compound(op, &[operands[0], operands[0], operands[1]])
                });
                self.lane_wise(&[ty], ty, |code, operands| {
                    let amount = code.constant(ty, 5);
                    code.compound(op, &[operands[0], operands[0], amount])
                });
            }
            [UnaryOp::CountOnes, UnaryOp::LeadingZeros]
                .into_iter()
                .for_each(|op| self.operation(Op::Unary(op), ty, &[ty]));
            for predicate in
                [Predicate::EQ, Predicate::NE, Predicate::SGE, Predicate::SLT, Predicate::UGT, Predicate::ULE]
            {
                self.operation(Op::Compare(predicate), ty.with_bits(1), &[ty, ty]);
            }
        }
    }

    fn floats(&self) {
        use UnaryOp::*;
        for ty in self.widths(&FLOATS) {
            [FAdd, FSub, FMul, FDiv, FLesser, FGreater]
                .into_iter()
                .for_each(|op| self.operation(Op::Binary(op), ty, &[ty, ty]));
            [FNeg, FAbs, Sqrt, Floor, Ceil, RoundToZero, RoundToEven]
                .into_iter()
                .for_each(|op| self.operation(Op::Unary(op), ty, &[ty]));
            (1..15).for_each(|code| {
                self.operation(Op::Compare(Predicate::new(Domain::Float, code)), ty.with_bits(1), &[ty, ty])
            });
            self.operation(Op::Fma, ty, &[ty; 3]);
            self.case(&[ty; 3], ty, |code, inputs| {
                let fused = code.emit(Op::Fma, ty, &inputs.operands);
                code.select(inputs.mask, fused, inputs.operands[2])
            });
        }
    }

    fn casts(&self) {
        let all = [&INTEGERS[..], &FLOATS].concat();
        for wide in self.widths(&all) {
            for narrow in
                all.iter().map(|ty| ty.with_lanes(wide.lanes)).filter(|ty| ty.bits() <= wide.bits() && *ty != wide)
            {
                for (from, to) in [(narrow, wide), (wide, narrow)] {
                    let casts = match (from.is_float(), to.is_float()) {
                        (true, true) => vec![CastOp::FloatResize],
                        (true, false) => SIGNS.map(CastOp::FloatToInt).into(),
                        (false, true) => SIGNS.map(CastOp::IntToFloat).into(),
                        (false, false) if to == wide => SIGNS.map(CastOp::Extend).into(),
                        (false, false) => {
                            SIGNS
                                .into_iter()
                                .for_each(|sign| self.operation(Op::Compound(Compound::TruncSat(sign)), to, &[from]));
                            vec![CastOp::Trunc]
                        }
                    };
                    casts.into_iter().for_each(|cast| self.operation(Op::Cast(cast), to, &[from]));
                }
            }
        }
    }

    fn across_lanes(&self) {
        let mut random = fastrand::Rng::with_seed(3);
        for ty in self.widths(&[&INTEGERS[..], &FLOATS].concat()) {
            let lanes = ty.lanes.min;
            let plain = |op: Op, result, arity| {
                self.case(&vec![ty; arity], result, |code, inputs| code.emit(op.clone(), result, &inputs.operands))
            };
            plain(Op::Reverse, ty, 1);
            plain(Op::Splice, ty, 2);
            [lanes, 2 * lanes]
                .into_iter()
                .for_each(|range| plain(Op::Shuffle((0..lanes).map(|_| random.u16(..range)).collect()), ty, 2));
            for factor in [2, 3] {
                let whole = ty.with_lanes(ty.lanes.times(factor.into()));
                plain(Op::Interleave, whole, factor.into());
                self.case(&[whole], ty, |code, inputs| {
                    code.emit(Op::Deinterleave { factor, member: 1 }, ty, &inputs.operands)
                });
            }
            if ty.is_int() {
                [Op::Reduce(Add), Op::Reduce(UMin), Op::Reduce(SMax)]
                    .into_iter()
                    .for_each(|op| plain(op, ty.lane(), 1));
                plain(Op::Scan(Add), ty, 1);
            }
            self.case(&[ty, ty.lane()], ty, |code, inputs| code.broadcast(inputs.operands[1], ty.lanes));
            self.case(&[ty, ty], ty, |code, inputs| {
                let (last, second) = (code.index(u64::from(lanes) - 1), code.index(1));
                let lane = code.extract(inputs.operands[1], last);
                code.emit(Op::Insert, ty, &[inputs.operands[0], lane, second])
            });
            for (op, result) in [
                (Op::AnyLane, Type::BOOL),
                (Op::FirstLane, Type::I64),
                (Op::LastLane, Type::I64),
                (Op::CountLanes, Type::I64),
            ] {
                self.case(&[ty], result, |code, inputs| code.emit(op.clone(), result, &[inputs.mask]));
            }
            self.case(&[ty, Type::I64], Type::BOOL, |code, inputs| {
                code.emit(Op::FirstLanes, ty.with_bits(1), &inputs.operands[1..])
            });
            for op in [Op::Compress, Op::Expand]
                .into_iter()
                .filter(|op| vplan_lowering::supports(&self.target, op, ty, false))
            {
                self.case(&[ty], ty, |code, inputs| code.emit(op.clone(), ty, &[inputs.operands[0], inputs.mask]));
            }
        }
    }

    /// Only the total of a partial reduction is specified.
    fn partial_reductions(&self) {
        use Compound::*;
        for ty in self.widths(&[Type::I8, Type::I16]).into_iter().filter(|ty| ty.lanes.min >= 8) {
            let dots = SIGNS
                .into_iter()
                .flat_map(|sign| [WideSum(sign), SumAbsDiff(sign), Dot(sign, Sign::Signed), Dot(sign, Sign::Unsigned)]);
            for (op, bits) in dots.flat_map(|op| [(op, 32), (op, 64)]) {
                let sums = ty.with_bits(bits).with_lanes(ty.lanes.over(bits / ty.bits()));
                if sums.is_vector() {
                    self.case(&[sums, ty, ty][..op.arity()], sums, |code, inputs| {
                        let partial = code.compound(op, &inputs.operands);
                        code.emit(Op::Reduce(Add), sums.lane(), &[partial])
                    });
                }
            }
        }
    }

    fn accesses(&self) {
        let access = Access::aligned(1);
        for ty in self.widths(&[&INTEGERS[..], &FLOATS].concat()) {
            let ops = [Op::Load(access), Op::Store(access), Op::Gather(access, 8), Op::Scatter(access, 8)];
            for (op, masked, bits) in
                ops.iter().flat_map(|op| [(op, false, 32), (op, true, 32), (op, false, 64), (op, true, 64)])
            {
                let (writes, indexed) = (op.effects().must_run(), matches!(op, Op::Gather(..) | Op::Scatter(..)));
                if !vplan_lowering::supports(&self.target, op, ty, masked) || (bits == 64 && !indexed) {
                    continue;
                }
                self.case(&[ty, ty.with_bits(bits)], ty, |code, inputs| {
                    let mut operands = vec![inputs.addresses[usize::from(writes)]];
                    operands.extend(indexed.then(|| code.binary_constant(And, inputs.operands[1], 31)));
                    operands.extend(writes.then_some(inputs.operands[0]));
                    let plain = Instruction::new(op.clone(), if writes { Type::VOID } else { ty }, &operands);
                    code.function.append(code.block, Instruction { mask: masked.then_some(inputs.mask), ..plain })
                });
            }
        }
    }
}

#[rstest]
#[case::usual(USUAL, true)]
#[ignore = "needs AVX-512"]
#[case::avx512_host("skylake-avx512", true)]
#[ignore = "needs AVX-512"]
#[case::knights_landing_on_an_avx512_host("knl", true)]
#[case::ice_lake_compiles("icelake-server", false)]
fn forms_match_their_meaning(
    #[case] cpu: &str,
    #[case] runs: bool,
    #[values("integers", "floats", "casts", "across_lanes", "partial_reductions", "accesses")] group: &str,
) {
    let target = target(cpu);
    let checker = Checker { target, runs: runs || check_host(&target).is_ok() };
    match group {
        "integers" => checker.integers(),
        "floats" => checker.floats(),
        "casts" => checker.casts(),
        "across_lanes" => checker.across_lanes(),
        "partial_reductions" => checker.partial_reductions(),
        _ => checker.accesses(),
    }
}
