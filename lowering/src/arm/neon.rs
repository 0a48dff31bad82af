//! Neon's rows, for A32 and A64.

use vplan_core::ir::BinaryOp::*;
use vplan_core::ir::*;
use vplan_costmodel::{Family as F, Features};

use super::{Arm, shuffles};
use crate::Site;
use crate::aarch64::Format;
use crate::risc::table::*;
use crate::risc::text::{Names, operands};

/// Neon's table for one instruction set.
pub(super) struct Neon<'t, 'f> {
    pub table: &'t mut Table<'f>,
    pub arm: Arm,
}

pub(super) fn add_forms(table: &mut Table, arm: Arm) {
    table.forms.add_reinterpretations(table.size);
    let mut neon = Neon { table, arm };
    neon.integers();
    SIGNS.into_iter().for_each(|sign| neon.signed_integers(sign));
    neon.floats();
    neon.comparisons();
    neon.moves();
    shuffles::add_forms(&mut neon);
    if arm == Arm::A64 {
        neon.only_a64();
    }
}

/// The first vector operand fills a register of 64 or 128 bits, as the target's intrinsics ask.
fn fills_register(site: &Site) -> bool {
    total_bits(site.source()) >= 64
}

/// A32 has few operations on 64-bit lanes, and no doubles.
fn has_lanes(site: &Site) -> bool {
    site.function.pointer_bits == 64 || up_to::<32>(site)
}

fn is_bytes(site: &Site) -> bool {
    site.instruction.ty.bits() == 8
}

impl Neon<'_, '_> {
    /// `names` are the mnemonics of A32 and of A64, where `?` stands for the letter of the sign.
    pub fn signed(&mut self, sign: Sign, names: &str, op: impl IntoOp, families: &'static [F]) -> Row<'_> {
        let (a32, a64) = names.split_once(' ').unwrap_or((names, names));
        self.table.row(self.arm.pick(a32, a64).replace('?', letter(sign)), op, families)
    }

    pub fn row(&mut self, names: &str, op: impl IntoOp, families: &'static [F]) -> Row<'_> {
        self.signed(Sign::Unsigned, names, op, families)
    }

    fn integers(&mut self) {
        self.row("vadd add", Add, &[F::Add]);
        self.row("vsub sub", Sub, &[F::Add]);
        self.row("vmul mul", Mul, &[F::Multiply]).when(up_to::<32>);
        // 64-bit lanes have only the widening product, which the fused rows then name.
        let widens = |site: &Site| both_widened::<true>(site).or(both_widened::<false>(site)).is_some();
        self.row("vmull mull", Mul, &[F::MultiplyWiden]).when(widens).format(Format::Long);
        for (names, op) in [("vand and", And), ("vorr orr", Or), ("veor eor", Xor)] {
            self.row(names, op, &[F::Logic]).format(Format::Bitwise);
        }
        self.row("vbic bic", Op::Machine(MachineOp::AndNot), &[F::Logic]).format(Format::Bitwise);
        self.row("vbsl bsl", Op::Select, &[F::Select]).sequence();
        for (names, op) in [("vshl shl", Shl), ("vshr.u ushr", LShr), ("vshr.s sshr", AShr)] {
            self.row(names, op, &[F::ShiftConstant]).when(by_constant).immediate();
        }
        self.row("vshl ushl", Shl, &[F::ShiftLanes]);
        self.row("vshl.u ushl", LShr, &[F::Add, F::ShiftLanes]).sequence();
        self.row("vshl.s sshl", AShr, &[F::Add, F::ShiftLanes]).sequence();
        self.row("vabs abs", Compound::Abs, &[F::Abs]).when(has_lanes);
        self.row("vclz clz", UnaryOp::LeadingZeros, &[F::CountBits]).when(up_to::<32>);
        self.row("vcnt cnt", UnaryOp::CountOnes, &[F::CountBits]).when(is_bytes).sequence();
        self.row("vcnt cnt", UnaryOp::CountOnes, &[F::CountBits, F::AddPairs, F::AddPairs]).sequence();
        self.row("vrev rev", Compound::ByteSwap, &[F::Shuffle]).when(|site| !is_bytes(site)).sequence();
        self.row("vmovn xtn", CastOp::Trunc, &[F::Narrow]).when(halves_width).format(Format::Narrow);
    }

    fn signed_integers(&mut self, sign: Sign) {
        let (arm, s) = (self.arm, letter(sign));
        let intrinsic = |a32: &str, a64: &str, rest: &str| {
            arm.pick(format!("llvm.arm.neon.{a32}{s}.{rest}"), format!("llvm.aarch64.neon.{s}{a64}.{rest}"))
        };
        self.signed(sign, "vmin.? ?min", sign.pick(SMin, UMin), &[F::MinMax]).when(up_to::<32>);
        self.signed(sign, "vmax.? ?max", sign.pick(SMax, UMax), &[F::MinMax]).when(up_to::<32>);
        self.signed(sign, "vqadd.? ?qadd", Compound::AddSat(sign), &[F::AddSaturating]);
        self.signed(sign, "vqsub.? ?qsub", Compound::SubSat(sign), &[F::AddSaturating]);
        let halving: [(_, _, &[F], _); 3] = [
            ("abd", Compound::AbsDiff(sign), &[F::AbsDiff], "vabd.? ?abd"),
            ("rhadd", Compound::AverageUp(sign), &[F::Average], "vrhadd.? ?rhadd"),
            ("hadd", Compound::AverageDown(sign), &[F::Average], "vhadd.? ?hadd"),
        ];
        for (stem, op, families, names) in halving {
            let call = intrinsic(&format!("v{stem}"), stem, "{r}($0, $1)");
            self.signed(sign, names, op, families).when(|site| up_to::<32>(site) && fills_register(site)).call(call);
        }
        let was_widened = |site: &Site| doubles_width(site) && !fills_register(site) && from_memory(site);
        self.row("", extend(sign), &[]).when(was_widened).format(Format::Long);
        self.signed(sign, "vmovl.? ?shll", extend(sign), &[F::Extend]).when(doubles_width).format(Format::Long);
        let call = intrinsic("vpaddl", "addlp", "{r}.{0}($0)");
        self.signed(sign, "vpaddl.? ?addlp", RiscOp::AddPairs(sign), &[F::AddPairs]).when(fills_register).call(call);

        let (names, stem) =
            sign.pick(("vqmovn.s sqxtn", ["vqmovns", "sqxtn"]), ("vqmovun.s sqxtun", ["vqmovnsu", "sqxtun"]));
        let call = arm
            .pick(format!("llvm.arm.neon.{}.{{r}}($0)", stem[0]), format!("llvm.aarch64.neon.{}.{{r}}($0)", stem[1]));
        let narrows_register = |site: &Site| halves_width(site) && total_bits(site.source()) == 128;
        self.row(names, Compound::TruncSat(sign), &[F::Truncate])
            .when(narrows_register)
            .call(call)
            .format(Format::Narrow);

        let converts = |site: &Site| keeps_width(site) && has_lanes(site);
        self.signed(sign, "vcvt fcvtz?", CastOp::FloatToInt(sign), &[F::Convert]).when(converts);
        self.signed(sign, "vcvt ?cvtf", CastOp::IntToFloat(sign), &[F::Convert]).when(converts);
    }

    fn floats(&mut self) {
        self.row("vadd.f32 fadd", FAdd, &[F::FloatAdd]).when(has_lanes);
        self.row("vsub.f32 fsub", FSub, &[F::FloatAdd]).when(has_lanes);
        self.row("vmul.f32 fmul", FMul, &[F::FloatMultiply]).when(has_lanes);
        self.row("vneg.f32 fneg", UnaryOp::FNeg, &[F::FloatLogic]).when(has_lanes);
        self.row("vabs.f32 fabs", UnaryOp::FAbs, &[F::FloatLogic]).when(has_lanes);
        let needs = self.arm.pick(Features::VFP4, Features::empty());
        self.row("vfma.f32 fmla", Op::Fma, &[F::FloatMultiplyAdd])
            .when(has_lanes)
            .needs(needs)
            .format(Format::Accumulate);
    }

    fn comparisons(&mut self) {
        let compare = Op::Compare(Predicate::EQ);
        let is_direct = |site: &Site| {
            site.source().is_int() && has_lanes(site) && site.instruction.op != Op::Compare(Predicate::NE)
        };
        self.row("vc cm", compare.clone(), &[F::Compare]).when(is_direct).sequence();
        self.row("vc fcm", compare.clone(), &[F::FloatCompare])
            .when(|site| compares_floats::<SIMPLE_ORDERS>(site) && has_lanes(site))
            .sequence();
        self.row("vc fcm", compare, &[F::FloatCompare, F::FloatCompare, F::Logic])
            .when(|site| compares_floats::<DOUBLE_ORDERS>(site) && has_lanes(site))
            .sequence();
    }

    fn moves(&mut self) {
        let access = Access::aligned(1);
        // LLVM widens the lanes of a vector under 64 bits until they fill a register; on A32 it goes by the stack.
        let is_short = |site: &Site| total_bits(site.widest()) < 64;
        let short_load: &[F] = self.arm.pick(&[F::Load, F::Store, F::LoadLane, F::Extend], &[F::Load, F::Extend]);
        self.row("vld1 ldr", Op::Load(access), short_load).when(is_short).sequence();
        self.row("vst1 str", Op::Store(access), &[F::Zip, F::StoreLane]).when(is_short).sequence();
        self.row("vld1 ldr", Op::Load(access), &[F::Load]).sequence();
        self.row("vst1 str", Op::Store(access), &[F::Store]).sequence();
        self.row("vld1 ld1r", Op::Broadcast, &[F::Broadcast]).when(from_memory).sequence();
        self.row("vdup dup", Op::Broadcast, &[F::Broadcast]).when(on_floats).sequence();
        self.row("vdup dup", Op::Broadcast, &[F::FromScalar]).sequence();
        self.row("vmov mov", Op::Extract, &[F::Shuffle]).when(|site| by_constant(site) && on_floats(site)).sequence();
        self.row("vmov mov", Op::Extract, &[F::ExtractLane]).when(by_constant).sequence();
        let is_cheap = |site: &Site| on_floats(site) || matches!(site.operand(1).op, Op::Load(_));
        self.row("vmov mov", Op::Insert, &[F::Shuffle]).when(is_cheap).sequence();
        self.row("vmov mov", Op::Insert, &[F::InsertLane]).sequence();
        self.row("vmov fmov", CastOp::Bitcast, &[F::ToScalar])
            .when(|site| on_numbers(site) && site.source().is_vector())
            .sequence();
        self.row("vmov fmov", CastOp::Bitcast, &[F::FromScalar]).when(on_numbers).sequence();
        let look_up = Op::from(RiscOp::LookUp);
        match self.arm {
            Arm::A32 => self.row("vtbl", look_up, &[F::Permute, F::Permute]).lines(look_up_by_halves),
            Arm::A64 => self.row("tbl", look_up, &[F::Permute]).call("llvm.aarch64.neon.tbl1.{r}($0, $1)"),
        }
        .when(|site| total_bits(site.source()) == 128)
        .sequence();
    }

    fn only_a64(&mut self) {
        self.row("fdiv", FDiv, &[F::FloatDivide]);
        self.row("fsqrt", UnaryOp::Sqrt, &[F::FloatSqrt]);
        self.row("fcvt", CastOp::FloatResize, &[F::ConvertResize]).sequence();
        self.row("rbit", Compound::BitReverse, &[F::Shuffle, F::CountBits]).sequence();
        self.row("bif", Compound::CopySign, &[F::Select]).sequence();
        for (name, op) in ROUNDINGS {
            self.row(name, op, &[F::FloatRound]);
        }
        for (name, op) in EXTREMES {
            self.row(name, op, &[F::FloatMinMax]);
        }
        self.row("addp", Op::Reduce(Add), &[F::AddPairs, F::ToScalar])
            .when(|site| site.source().lanes.min == 2)
            .sequence();
        for (name, op) in [("addv", Add), ("sminv", SMin), ("smaxv", SMax), ("uminv", UMin), ("umaxv", UMax)] {
            self.row(name, Op::Reduce(op), &[F::Reduce, F::ToScalar])
                .when(|site| site.source().lanes.min > 2 && fills_register(site))
                .sequence();
        }
        let takes_bytes = |site: &Site| total_bits(site.instruction.ty) >= 64 && sums_quadruples(site);
        for sign in SIGNS {
            self.signed(sign, "fcvtz?", Compound::FloatToIntSat(sign), &[F::Convert]).when(keeps_width);
            let call = format!("llvm.aarch64.neon.{}dot.{{r}}.{{1}}($0, $1, $2)", letter(sign));
            self.signed(sign, "?dot", Compound::Dot(sign, sign), &[F::Dot])
                .needs(Features::DOTPROD)
                .when(takes_bytes)
                .call(call)
                .format(Format::Accumulate)
                .result = Some(Scalar::Int(32));
        }
        self.row("usdot", Compound::Dot(Sign::Unsigned, Sign::Signed), &[F::Dot])
            .needs(Features::I8MM)
            .when(takes_bytes)
            .call("llvm.aarch64.neon.usdot.{r}.{1}($0, $1, $2)")
            .format(Format::Accumulate)
            .result = Some(Scalar::Int(32));
    }
}

/// A64's and SVE's mnemonics for rounding.
pub(super) const ROUNDINGS: [(&str, Op); 5] = [
    ("frintm", Op::Unary(UnaryOp::Floor)),
    ("frintp", Op::Unary(UnaryOp::Ceil)),
    ("frintz", Op::Unary(UnaryOp::RoundToZero)),
    ("frinti", Op::Unary(UnaryOp::RoundToEven)),
    ("frinta", Op::Compound(Compound::RoundAway)),
];

/// The same for the lesser and the greater float.
pub(super) const EXTREMES: [(&str, Compound); 4] = [
    ("fminnm", Compound::MinNum),
    ("fmaxnm", Compound::MaxNum),
    ("fmin", Compound::Minimum),
    ("fmax", Compound::Maximum),
];

/// Each lane of a partial reduction takes four inputs of a quarter of its width.
pub(super) fn sums_quadruples(site: &Site) -> bool {
    let (sums, input) = (site.instruction.ty, site.operand(1).ty);
    input.lanes == sums.lanes.times(4) && 4 * input.bits() == sums.bits()
}

/// A32 looks up eight bytes at a time, in a table of two registers.
fn look_up_by_halves(site: &Site, result: &str, names: Names) -> Vec<String> {
    let [table, indices] = operands(site, names);
    let half = |name: &str, whole: &str, start| {
        format!("{result}.{name}{start} = call <8 x i8> @llvm.vector.extract.v8i8.v16i8({whole}, i64 {start})")
    };
    let look_up = |start| {
        let arguments = format!("<8 x i8> {result}.t0, <8 x i8> {result}.t8, <8 x i8> {result}.i{start}");
        format!("{result}.r{start} = call <8 x i8> @llvm.arm.neon.vtbl2({arguments})")
    };
    let order: Vec<_> = (0..16).map(|lane| format!("i32 {lane}")).collect();
    let mut lines = vec![half("t", &table, 0), half("t", &table, 8), half("i", &indices, 0), half("i", &indices, 8)];
    lines.extend([look_up(0), look_up(8)]);
    lines.push(format!(
        "{result} = shufflevector <8 x i8> {result}.r0, <8 x i8> {result}.r8, <16 x i32> <{}>",
        order.join(", ")
    ));
    lines
}
