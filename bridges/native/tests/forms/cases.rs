//! The operations to try, each as a way to fill a [`Probe`].

use vplan_core::ir::BinaryOp::*;
use vplan_core::ir::Sign::{Signed, Unsigned};
use vplan_core::ir::*;
use vplan_costmodel::Target;
use vplan_lowering::supports;

use crate::probe::{Probe, Values};

pub struct Case {
    pub name: String,
    pub build: Box<dyn Fn(&mut Probe)>,
}

#[derive(Default)]
struct Cases(Vec<Case>);

const SIGNS: [Sign; 2] = [Signed, Unsigned];
const ANY: Access = Access::aligned(1);

pub fn all(target: &Target, lanes: Lanes) -> Vec<Case> {
    let mut cases = Cases::default();
    let integers = [8, 16, 32, 64, 1, 5, 24].map(|bits| Type::int(bits).with_lanes(lanes));
    let floats = [Type::F32, Type::F64].map(|ty| ty.with_lanes(lanes));
    integers.iter().for_each(|&ty| cases.integers(ty));
    integers[..4].iter().for_each(|&ty| cases.idioms(ty));
    floats.iter().for_each(|&ty| cases.floats(ty));
    for &ty in integers.iter().chain(&floats) {
        cases.lane_moves(ty);
        integers.iter().chain(&floats).for_each(|&to| cases.conversions(ty, to));
    }
    integers[..4].iter().chain(&floats).for_each(|&ty| cases.memory(target, ty));
    cases.masks(integers[4]);
    for (from, to) in [(1, 32), (8, 16), (8, 32), (8, 64), (16, 32), (16, 64), (32, 64)] {
        cases.partial_reductions(Type::int(from).with_lanes(lanes), to);
    }
    cases.0
}

impl Cases {
    fn add(&mut self, name: String, build: impl Fn(&mut Probe) -> Value + 'static) {
        let build = move |probe: &mut Probe| {
            let value = build(probe);
            if probe.graph().type_of(value) != Type::VOID {
                probe.result(value);
            }
        };
        self.0.push(Case { name, build: Box::new(build) });
    }

    /// `op` on operands of these types and values.
    fn apply_to(&mut self, op: Op, ty: Type, operands: Vec<(Type, Values)>) {
        self.add(format!("{op} {} to {ty}", operands[0].0), move |probe| {
            let operands: Vec<_> = operands.iter().map(|&(ty, values)| probe.operand_of(ty, values)).collect();
            probe.add(op.clone(), ty, &operands)
        });
    }

    fn apply(&mut self, op: Op, ty: Type, operands: &[Type]) {
        self.apply_to(op, ty, operands.iter().map(|&ty| (ty, Values::Edges)).collect());
    }

    /// `op` on `x`, repeated to make `arity` operands, and a constant.
    fn with_constant(&mut self, op: Op, ty: Type, from: Type, arity: usize, bits: u64) {
        self.add(format!("{op} {from}, {bits:#x}"), move |probe| {
            let mut operands = vec![probe.operand(from); arity - 1];
            operands.push(probe.graph().constant(from, bits));
            probe.add(op.clone(), ty, &operands)
        });
    }

    fn integers(&mut self, ty: Type) {
        let (mask, bits) = (ty.with_bits(1), u64::from(ty.bits()));
        for op in [Add, Sub, Mul, And, Or, Xor, SMin, SMax, UMin, UMax] {
            self.apply(Op::Binary(op), ty, &[ty; 2]);
            if op != Sub {
                self.apply(Op::Reduce(op), ty.lane(), &[ty]);
                self.apply(Op::Scan(op), ty, &[ty]);
            }
        }
        for op in [UnaryOp::Freeze, UnaryOp::CountOnes, UnaryOp::LeadingZeros, UnaryOp::TrailingZeros] {
            self.apply(Op::Unary(op), ty, &[ty]);
        }
        use Predicate as P;
        for predicate in [P::EQ, P::NE, P::UGT, P::UGE, P::ULT, P::ULE, P::SGT, P::SGE, P::SLT, P::SLE] {
            self.apply(Op::Compare(predicate), mask, &[ty; 2]);
            self.with_constant(
                Op::Compare(predicate),
                mask,
                ty,
                2,
                [0, 1, low_bits(ty.bits() - 1)][ty.lanes.min.ilog2() as usize % 3],
            );
        }
        if ty.is_boolean() {
            return;
        }
        for op in [SDiv, UDiv, SRem, URem] {
            self.apply_to(Op::Binary(op), ty, vec![(ty, Values::Edges), (ty, Values::Divisors)]);
        }
        for (op, constants) in
            [(SDiv, [2, 7, 8, -3]), (UDiv, [3, 7, 14, -5]), (SRem, [10, -4, 3, 1]), (Mul, [3, 7, 77, -1])]
        {
            constants
                .into_iter()
                .for_each(|constant: i64| self.with_constant(Op::Binary(op), ty, ty, 2, constant as u64));
        }
        for op in [SDiv, UDiv] {
            self.add(format!("{op:?} {ty} of near multiples"), move |probe| {
                let (x, y) = (probe.operand(ty), probe.operand_of(ty, Values::Divisors));
                let (quotient, nudge) = (probe.graph().binary(op, x, y), probe.operand_of(ty, Values::Below(2)));
                let multiple = probe.graph().binary(Mul, quotient, y);
                let near = probe.graph().binary(Sub, multiple, nudge);
                probe.graph().binary(op, near, y)
            });
        }
        for op in [Shl, LShr, AShr] {
            self.apply_to(Op::Binary(op), ty, vec![(ty, Values::Edges), (ty, Values::Below(bits + 1))]);
            [1, 3, bits - 1].into_iter().for_each(|amount| self.with_constant(Op::Binary(op), ty, ty, 2, amount));
            self.add(format!("{op:?} {ty} by a scalar"), move |probe| {
                let (x, amount) = (probe.operand(ty), probe.operand_of(ty.lane(), Values::Below(bits)));
                let amounts = probe.graph().broadcast(amount, ty.lanes);
                probe.graph().binary(op, x, amounts)
            });
        }
        self.integer_compounds(ty);
    }

    fn integer_compounds(&mut self, ty: Type) {
        use Compound::*;
        let signed = SIGNS
            .into_iter()
            .flat_map(|sign| [AbsDiff, AddSat, SubSat, AverageUp, AverageDown, MulHigh].map(|op| op(sign)));
        for op in signed
            .chain([Abs, FunnelLeft, FunnelRight, BitReverse])
            .chain((ty.bits() == 16).then_some(MulFractions))
            .chain(ty.bits().is_multiple_of(8).then_some(ByteSwap))
        {
            self.apply(Op::Compound(op), ty, &vec![ty; op.arity()]);
        }
        for (op, sign) in [Add, Sub, Mul].into_iter().flat_map(|op| SIGNS.map(|sign| (op, sign))) {
            self.apply(Op::Compound(Overflows(op, sign)), ty.with_bits(1), &[ty; 2]);
        }
        for op in [FunnelLeft, FunnelRight] {
            [3, 8, 77].into_iter().for_each(|amount| self.with_constant(Op::Compound(op), ty, ty, 3, amount));
            self.add(format!("{op:?} {ty} with itself"), move |probe| {
                let (x, amount) = (probe.operand(ty), probe.operand(ty));
                probe.graph().compound(op, &[x, x, amount])
            });
        }
    }

    /// Short chains that rewrites and selection look through.
    fn idioms(&mut self, ty: Type) {
        for (inner, outer) in [(And, Or), (Xor, And), (Or, Xor), (And, Add)] {
            self.add(format!("{outer:?} of {inner:?} {ty}"), move |probe| {
                let [x, y, z] = [(); 3].map(|()| probe.operand(ty));
                let (y, first) = (probe.graph().not(y), probe.graph().binary(inner, x, z));
                probe.graph().binary(outer, y, first)
            });
        }
        for (op, arm) in [Add, Sub, Mul, SMax, Xor, Shl].into_iter().flat_map(|op| (0..4).map(move |arm| (op, arm))) {
            self.add(format!("{op:?} {ty} under a mask, shape {arm}"), move |probe| {
                let (mask, x, y) = (probe.mask(ty.lanes), probe.operand(ty), probe.operand_of(ty, Values::Below(8)));
                let (changed, zero) = (probe.graph().binary(op, x, y), probe.graph().constant(ty, 0));
                let [then, otherwise] = [[changed, x], [x, changed], [changed, zero], [zero, changed]][arm];
                probe.graph().select(mask, then, otherwise)
            });
        }
        for (bits, sign) in
            [1, 8, 16, 32].into_iter().filter(|&bits| bits < ty.bits()).flat_map(|bits| SIGNS.map(|sign| (bits, sign)))
        {
            for op in [Mul, Add, UDiv, SDiv].into_iter().filter(|op| bits > 1 || !op.divides()) {
                self.add(format!("{op:?} {ty} of {sign:?} i{bits}"), move |probe| {
                    let narrow =
                        [Values::Edges, Values::Divisors].map(|values| probe.operand_of(ty.with_bits(bits), values));
                    let [x, y] = narrow.map(|x| probe.graph().resize(sign, x, ty.bits()));
                    probe.graph().binary(op, x, y)
                });
            }
            self.add(format!("{ty} clamped to {sign:?} i{bits}"), move |probe| {
                let x = probe.operand(ty);
                Compound::TruncSat(sign).expand(&mut probe.graph(), ty.with_bits(bits), &[x])
            });
        }
    }

    /// The same for floats, and for lanes that are widened or moved twice.
    fn chains(&mut self, ty: Type) {
        for (predicate, bounds) in
            [Predicate::OLT, Predicate::OGT].into_iter().flat_map(|first| [(first, [-9.0, 9.0]), (first, [9.0, -9.0])])
        {
            self.add(format!("{ty} clamped by {} to {bounds:?}", predicate.name()), move |probe| {
                let x = probe.operand(ty);
                let graph = &mut probe.graph();
                let [outer, inner] = bounds.map(|bound| graph.float(ty, bound));
                let (is_outer, is_inner) =
                    (graph.compare(predicate, x, outer), graph.compare(predicate.swapped(), x, inner));
                let half_clamped = graph.select(is_inner, inner, x);
                let clamped = graph.select(is_outer, outer, half_clamped);
                let narrow = graph.cast(CastOp::FloatToInt(Signed), half_clamped, Scalar::Int(8));
                let narrow_bound = graph.constant(ty.with_bits(8), bounds[0] as i64 as u64);
                let narrow = graph.select(is_outer, narrow_bound, narrow);
                probe.result(clamped);
                narrow
            });
        }
        for place in 0..3 {
            self.add(format!("fma {ty} with operand {place} negated"), move |probe| {
                let mut operands = [(); 3].map(|()| probe.operand(ty));
                operands[place] = probe.graph().unary(UnaryOp::FNeg, operands[place]);
                probe.add(Op::Fma, ty, &operands)
            });
        }
        for (sign, shift) in [(Signed, 3), (Unsigned, ty.bits() / 4)] {
            let narrow = ty.with_bits(ty.bits() / 4);
            self.add(format!("{narrow} widened, multiplied and narrowed, {sign:?}"), move |probe| {
                let factors = [(); 2].map(|()| probe.operand(narrow));
                let graph = &mut probe.graph();
                let [x, y] = factors.map(|factor| graph.resize(sign, factor, 2 * narrow.bits()));
                let product = graph.binary(Mul, x, y);
                let scaled = graph.binary_constant(LShr, product, shift.into());
                graph.resize(sign, scaled, narrow.bits())
            });
        }
        self.add(format!("pairs of {ty} in reverse"), move |probe| {
            let (wide, other) = (ty.with_lanes(ty.lanes.times(2)), probe.operand(ty));
            let pairs = probe.operand(wide);
            let member = probe.add(Op::Deinterleave { factor: 2, member: 1 }, ty, &[pairs]);
            let backwards = probe.add(Op::Reverse, ty, &[member]);
            let sum = probe.graph().binary(FAdd, backwards, other);
            let members = [sum, other].map(|member| probe.add(Op::Reverse, ty, &[member]));
            probe.add(Op::Interleave, wide, &members)
        });
    }

    fn floats(&mut self, ty: Type) {
        self.chains(ty);
        use {Compound::*, UnaryOp::*};
        [FAdd, FSub, FMul, FDiv, FLesser, FGreater].into_iter().for_each(|op| self.apply(Op::Binary(op), ty, &[ty; 2]));
        [FNeg, FAbs, Sqrt, Floor, Ceil, RoundToZero, RoundToEven]
            .into_iter()
            .for_each(|op| self.apply(Op::Unary(op), ty, &[ty]));
        for op in [CopySign, Minimum, Maximum, RoundAway, MulAdd] {
            self.apply(Op::Compound(op), ty, &vec![ty; op.arity()]);
        }
        [MinNum, MaxNum]
            .into_iter()
            .for_each(|op| self.apply_to(Op::Compound(op), ty, vec![(ty, Values::Edges), (ty, Values::Whole)]));
        (0..16)
            .for_each(|code| self.apply(Op::Compare(Predicate::new(Domain::Float, code)), ty.with_bits(1), &[ty; 2]));
        for op in [FAdd, FMul, FLesser, FGreater] {
            self.apply_to(Op::Reduce(op), ty.lane(), vec![(ty, Values::Whole)]);
            self.apply_to(Op::Scan(op), ty, vec![(ty, Values::Whole)]);
        }
        self.apply(Op::Fma, ty, &[ty; 3]);
        for format in [vplan_core::ir::Half::F16, vplan_core::ir::Half::BF16].into_iter().filter(|_| ty.bits() == 32) {
            self.apply(HalfOp::Widen(format).into(), ty, &[ty.with_bits(16)]);
            self.apply(HalfOp::Narrow(format).into(), ty.with_bits(16), &[ty]);
        }
        self.apply(Op::OrderedSum, ty.lane(), &[ty.lane(), ty]);
    }

    fn conversions(&mut self, from: Type, to: Type) {
        let casts = |cast: fn(Sign) -> CastOp| SIGNS.map(|sign| Op::Cast(cast(sign))).to_vec();
        let compounds = |op: fn(Sign) -> Compound| SIGNS.map(|sign| Op::Compound(op(sign))).to_vec();
        let operations = match (from.is_float(), to.is_float()) {
            _ if from == to => Vec::new(),
            (true, true) => vec![Op::Cast(CastOp::FloatResize)],
            (true, false) => [casts(CastOp::FloatToInt), compounds(Compound::FloatToIntSat)].concat(),
            (false, true) => casts(CastOp::IntToFloat),
            _ if from.bits() < to.bits() => casts(CastOp::Extend),
            _ => [vec![Op::Cast(CastOp::Trunc)], compounds(Compound::TruncSat)].concat(),
        };
        operations.into_iter().for_each(|op| self.apply(op, to, &[from]));
        let bits = from.bits() * from.lanes.count(1);
        if [from, to].iter().all(|ty| ty.bits() >= 8 && ty.bits().is_power_of_two()) && bits >= to.bits() && from != to
        {
            self.apply(Op::Cast(CastOp::Bitcast), to.with_lanes(Lanes::fixed(bits / to.bits())), &[from]);
        }
    }

    fn lane_moves(&mut self, ty: Type) {
        let (lanes, count) = (ty.lanes, u64::from(ty.lanes.min));
        self.apply(Op::Select, ty, &[ty.with_bits(1), ty, ty]);
        self.apply(Op::Select, ty, &[Type::BOOL, ty, ty]);
        self.apply(Op::Broadcast, ty, &[ty.lane()]);
        self.apply(Op::BuildVector, ty, &vec![ty.lane(); lanes.min.into()]);
        self.apply(Op::Reverse, ty, &[ty]);
        self.apply(Op::Splice, ty, &[ty; 2]);
        self.apply_to(Op::Extract, ty.lane(), vec![(ty, Values::Edges), (Type::I64, Values::Below(count))]);
        for lane in [0, count / 2, count - 1] {
            self.add(format!("lane {lane} of {ty}, moved and spread"), move |probe| {
                let (x, y) = (probe.operand(ty), probe.operand(ty));
                let [from, to] = [lane, count - 1 - lane].map(|lane| probe.graph().index(lane));
                let taken = probe.graph().extract(x, from);
                let spread = probe.graph().broadcast(taken, lanes);
                probe.result(spread);
                probe.add(Op::Insert, ty, &[y, taken, to])
            });
        }
        for factor in (2..=8).filter(|&factor| !ty.is_boolean() || lanes.min * u16::from(factor) <= 64) {
            let wide = ty.with_lanes(lanes.times(factor.into()));
            self.apply(Op::Interleave, wide, &vec![ty; factor.into()]);
            [0, factor - 1].into_iter().for_each(|member| self.apply(Op::Deinterleave { factor, member }, ty, &[wide]));
            if factor <= 4 {
                self.apply(Op::Concat, wide, &vec![ty; factor.into()]);
                self.apply(Op::Slice(lanes.min), ty, &[wide]);
            }
        }
        // Runs of neighbouring lanes, from near or far, reach the shuffles of wider lanes and those within blocks.
        for (run, reach) in [(1, count), (1, 4), (2, count), (4, count), (2, 8)] {
            self.add(format!("shuffle {ty} in runs of {run} within {reach}"), move |probe| {
                let (x, y, run, reach) = (probe.operand(ty), probe.operand(ty), run.min(count), reach.min(count));
                let pick =
                    |lane: u64| lane - lane % reach + probe.random() % (reach / run) * run + probe.random() % 2 * count;
                let indices =
                    (0..count).step_by(run as usize).map(pick).flat_map(|start| start as u16..(start + run) as u16);
                let op = Op::Shuffle(indices.collect());
                probe.add(op, ty, &[x, y])
            });
        }
    }

    fn masks(&mut self, ty: Type) {
        // Each repeat draws its masks from other sources.
        for _ in 0..6 {
            self.apply(Op::AnyLane, Type::BOOL, &[ty]);
            [Op::FirstLane, Op::LastLane, Op::CountLanes].into_iter().for_each(|op| self.apply(op, Type::I64, &[ty]));
            self.apply(Op::Cast(CastOp::Bitcast), Type::int(ty.lanes.min.into()), &[ty]);
            self.apply(Op::FirstLanes, ty, &[Type::I64]);
            self.apply(Op::Binary(And), ty, &[ty; 2]);
            self.with_constant(Op::Binary(Xor), ty, ty, 2, 1);
        }
    }

    fn partial_reductions(&mut self, from: Type, bits: u32) {
        let factor = bits / from.bits().max(8);
        let pairs = SIGNS.into_iter().flat_map(|first| SIGNS.map(|second| Compound::Dot(first, second)));
        for op in SIGNS.into_iter().flat_map(|sign| [Compound::WideSum(sign), Compound::SumAbsDiff(sign)]).chain(pairs)
        {
            for (factor, kept) in [(factor, u64::MAX), (factor, 63), (2 * factor, u64::MAX), (1, u64::MAX)] {
                let ty = Type::int(bits).with_lanes(from.lanes.over(factor));
                if ty.is_vector() {
                    self.add(format!("{op:?} {from} & {kept:#x} into {ty}"), move |probe| {
                        let (sums, x, y) = (probe.operand(ty), probe.operand(from), probe.operand(from));
                        let x = probe.graph().binary_constant(And, x, kept);
                        let sums = probe.graph().compound(op, &[sums, x, y][..op.arity()]);
                        probe.add(Op::Reduce(Add), ty.lane(), &[sums])
                    });
                }
            }
        }
    }

    fn memory(&mut self, target: &Target, ty: Type) {
        let places = [Type::I32, Type::I64].map(|index| Some((index.with_lanes(ty.lanes), Values::Below(200))));
        let stride = Some((Type::I64, Values::Below(30)));
        let loads = [
            (Op::Load(ANY), None),
            (Op::Gather(ANY, 1), places[0]),
            (Op::Gather(ANY, 8), places[1]),
            (Op::LoadStrided(ANY), stride),
        ];
        let stores = [
            (Op::Store(ANY), None),
            (Op::Scatter(ANY, 8), places[0]),
            (Op::Scatter(ANY, 8), places[1]),
            (Op::StoreStrided(ANY), stride),
        ];
        for ((op, place), masked) in
            loads.into_iter().chain(stores).flat_map(|access| [(access.clone(), false), (access, true)])
        {
            let takes_pointers = matches!(op, Op::Gather(..) | Op::Scatter(..));
            for through_pointers in [false, true]
                .into_iter()
                .filter(|&through| supports(target, &op, ty, masked) && (takes_pointers || !through))
            {
                let op = op.clone();
                self.add(format!("{op} {ty}, masked: {masked}, through pointers: {through_pointers}"), move |probe| {
                    probe.scratch = 2048;
                    let stores = op.effects().must_run();
                    let base = if stores { probe.output } else { probe.input };
                    let mut operands =
                        vec![probe.graph().broadcast(base, if through_pointers { ty.lanes } else { Lanes::ONE })];
                    operands.extend(place.map(|(ty, values)| probe.operand_of(ty, values)));
                    operands.extend(stores.then(|| probe.operand(ty)));
                    let mask = masked.then(|| probe.mask(ty.lanes));
                    probe.add_masked(op.clone(), if stores { Type::VOID } else { ty }, &operands, mask)
                });
            }
        }
        for op in [Op::Compress, Op::Expand].into_iter().filter(|op| supports(target, op, ty, false)) {
            self.apply(op.clone(), ty, &[ty, ty.with_bits(1)]);
            self.add(format!("{op} {ty} under its own mask"), move |probe| {
                let (x, other, mask) = (probe.operand(ty), probe.operand(ty), probe.mask(ty.lanes));
                let moved = probe.add(op.clone(), ty, &[x, mask]);
                probe.graph().select(mask, moved, other)
            });
        }
    }
}
