//! Scalar forms.
//!
//! An integer sits in the low end of a general register, with anything above it. So operations that carry only
//! upwards have rows for every width, and the others for the widths that x86 has; [`super::scalar_rewrite`] widens
//! the rest. Floats have AVX's mnemonics, which without it stand for SSE's.

use vplan_core::ir::BinaryOp::*;
use vplan_core::ir::*;
use vplan_costmodel::{Family, Features};

use super::{Format, Sequence, Slot};
use crate::Encoding;
use crate::form::{Forms, Immediates};
use crate::{Form, Site, Size};

const SIGNS: [Sign; 2] = [Sign::Signed, Sign::Unsigned];

const IMMEDIATES: Immediates = (i32::MIN as i64, i32::MAX as i64);
const AMOUNTS: Immediates = (0, 63);

/// A row under construction.
struct Row(Form);

fn row(mnemonic: impl Into<String>, op: Op, families: &'static [Family]) -> Row {
    Row(Form::new(mnemonic, op, Size::Scalar, families))
}

impl Row {
    fn with(mut self, change: impl FnOnce(&mut Form)) -> Self {
        change(&mut self.0);
        self
    }

    fn operands(self, slots: &str) -> Self {
        self.with(|form| form.encoding = Encoding::X86(Format::Instruction(Slot::list(slots))))
    }

    fn sequence(self, sequence: Sequence) -> Self {
        self.with(|form| form.encoding = Encoding::X86(Format::Scalar(sequence)))
    }

    fn when(self, guard: fn(&Site) -> bool) -> Self {
        self.with(|form| form.guard = guard)
    }

    fn needs(self, features: Features) -> Self {
        self.with(|form| form.needs = features)
    }

    fn to(self, result: Scalar) -> Self {
        self.with(|form| form.result = Some(result))
    }

    fn from(self, source: Scalar) -> Self {
        self.with(|form| form.source = Some(source))
    }

    fn immediate(self, place: u8, range: Immediates) -> Self {
        self.with(|form| form.folds.immediate = Some((place, range)))
    }

    fn memory(self, place: u8) -> Self {
        self.with(|form| form.folds.memory = Some(place))
    }

    fn commutes(self, commutes: bool) -> Self {
        self.with(|form| form.folds.commutes = commutes)
    }

    fn add_to(self, forms: &mut Forms) {
        forms.add(self.0);
    }

    /// Adds the row for results of 32 and of 64 bits, whose operand at `place` may be in memory.
    fn add_for_words(self, place: u8, forms: &mut Forms) {
        [32, 64].into_iter().for_each(|bits| Row(self.0.clone()).to(Scalar::Int(bits)).memory(place).add_to(forms));
    }

    /// The same, and for any other result from registers only.
    fn add_for_all_widths(self, place: u8, forms: &mut Forms) {
        Row(self.0.clone()).add_for_words(place, forms);
        self.add_to(forms);
    }
}

/// Whether x86 has registers and memory operands of exactly this type's width.
fn is_native(ty: Type) -> bool {
    matches!(ty.bits(), 8 | 16 | 32 | 64)
}

fn is_word(ty: Type) -> bool {
    matches!(ty.bits(), 32 | 64)
}

fn signed_constant(site: &Site, place: usize) -> Option<i64> {
    Some(sign_extend(site.constant(place)?, site.operand(place).ty.bits()))
}

fn has_immediate(site: &Site) -> bool {
    signed_constant(site, 1).is_some_and(|number| (IMMEDIATES.0..=IMMEDIATES.1).contains(&number))
}

fn has_constant_amount(site: &Site) -> bool {
    site.constant(1).is_some_and(|amount| amount < site.instruction.ty.bits().into())
}

pub(super) fn add_forms(forms: &mut Forms) {
    add_arithmetic(forms);
    add_bit_operations(forms);
    add_conditions(forms);
    add_integer_casts(forms);
    add_floats(forms, Scalar::F32, "ss");
    add_floats(forms, Scalar::F64, "sd");
    add_memory_and_calls(forms);
}

fn add_arithmetic(forms: &mut Forms) {
    let sum = |op| row("add", op, &[Family::Add]).sequence(Sequence::Sum).immediate(1, IMMEDIATES);
    sum(Op::Binary(Add)).commutes(true).add_for_all_widths(1, forms);
    sum(Op::PtrAdd).memory(1).add_to(forms);
    row("neg", Op::Binary(Sub), &[Family::Add]).operands("d=1").when(|site| site.constant(0) == Some(0)).add_to(forms);
    row("sub", Op::Binary(Sub), &[Family::Add]).operands("d=0, 1").add_for_all_widths(1, forms);

    let lea = row("lea", Op::Binary(Mul), &[Family::Address]).sequence(Sequence::SmallMultiple).immediate(1, (3, 9));
    lea.when(|site| matches!(signed_constant(site, 1), Some(3 | 5 | 9))).add_to(forms);
    let imul = || row("imul", Op::Binary(Mul), &[Family::Multiply]);
    imul().operands("d, 0, 1").immediate(1, IMMEDIATES).when(has_immediate).add_for_all_widths(0, forms);
    imul().operands("d=0, 1").commutes(true).add_for_all_widths(1, forms);

    for (mnemonic, op) in [("idiv", SDiv), ("idiv", SRem), ("div", UDiv), ("div", URem)] {
        row(mnemonic, Op::Binary(op), &[Family::Divide]).sequence(Sequence::Divide).add_for_words(1, forms);
    }
    for sign in SIGNS {
        let high = row(sign.pick("imul", "mul"), Op::Compound(Compound::MulHigh(sign)), &[Family::MultiplyHigh]);
        high.sequence(Sequence::MultiplyHigh).to(Scalar::Int(64)).add_to(forms);
    }
}

fn add_bit_operations(forms: &mut Forms) {
    let keeps_low_part = |site: &Site| matches!(site.constant(1), Some(0xff | 0xffff | 0xffff_ffff));
    let extension = row("movzx", Op::Binary(And), &[Family::Extend]).sequence(Sequence::Extend);
    extension.immediate(1, (0, u32::MAX.into())).when(keeps_low_part).add_to(forms);
    let inverts = |site: &Site| signed_constant(site, 1) == Some(-1) && !site.instruction.ty.is_boolean();
    row("not", Op::Binary(Xor), &[Family::Logic]).operands("d=0").immediate(1, (-1, -1)).when(inverts).add_to(forms);
    for (mnemonic, op) in [("and", And), ("or", Or), ("xor", Xor)] {
        let logic = row(mnemonic, Op::Binary(op), &[Family::Logic]).operands("d=0, 1");
        logic.immediate(1, IMMEDIATES).commutes(true).add_for_all_widths(1, forms);
    }

    let by_constant =
        |mnemonic, op| row(mnemonic, Op::Binary(op), &[Family::ShiftConstant]).operands("d=0, 1").immediate(1, AMOUNTS);
    by_constant("shl", Shl).when(has_constant_amount).add_to(forms);
    // The instruction reads five or six bits of the amount, so the amount must have as many.
    let holds_amount = |site: &Site| site.instruction.ty.bits() >= 5;
    let by_register =
        |mnemonic, op| row(mnemonic, Op::Binary(op), &[Family::Shift]).operands("d, 0, 1").needs(Features::BMI2);
    let by_count =
        |mnemonic, op| row(mnemonic, Op::Binary(op), &[Family::Move, Family::Shift]).sequence(Sequence::Shift);
    by_register("shlx", Shl).when(holds_amount).add_for_all_widths(0, forms);
    by_count("shl", Shl).when(holds_amount).add_to(forms);
    for (constant, variable, op) in [("shr", "shrx", LShr), ("sar", "sarx", AShr)] {
        by_constant(constant, op).when(|site| is_word(site.instruction.ty) && has_constant_amount(site)).add_to(forms);
        by_register(variable, op).add_for_words(0, forms);
        by_count(constant, op).when(|site| is_word(site.instruction.ty)).add_to(forms);
    }
    for (mnemonic, funnel) in [("rol", Compound::FunnelLeft), ("ror", Compound::FunnelRight)] {
        let rotates = |site: &Site| {
            is_native(site.instruction.ty) && site.instruction.operands[0] == site.instruction.operands[1]
        };
        row(mnemonic, Op::Compound(funnel), &[Family::Rotate])
            .sequence(Sequence::Rotate)
            .immediate(2, IMMEDIATES)
            .when(rotates)
            .add_to(forms);
    }
    row("bswap", Op::Compound(Compound::ByteSwap), &[Family::Rotate])
        .operands("d=0")
        .when(|site| is_word(site.instruction.ty))
        .add_to(forms);

    let count = |mnemonic, op| row(mnemonic, Op::Unary(op), &[Family::CountBits]).operands("d, 0");
    count("popcnt", UnaryOp::CountOnes).needs(Features::POPCNT).add_for_words(0, forms);
    count("lzcnt", UnaryOp::LeadingZeros).needs(Features::LZCNT).add_for_words(0, forms);
    count("tzcnt", UnaryOp::TrailingZeros).needs(Features::BMI1).add_for_words(0, forms);
    for (mnemonic, op) in [("bsr", UnaryOp::LeadingZeros), ("bsf", UnaryOp::TrailingZeros)] {
        let scan = row(mnemonic, Op::Unary(op), &[Family::CountBits, Family::Select]);
        scan.sequence(Sequence::ScanBits).add_for_words(0, forms);
    }
}

fn add_conditions(forms: &mut Forms) {
    fn is_open(site: &Site) -> bool {
        let is_open =
            matches!(site.instruction.op, Op::Compare(predicate) if (1..7).contains(&predicate.outcomes.bits()));
        is_open && is_native(site.source()) && !site.source().is_float()
    }
    let compare = || {
        row("cmp", Op::Compare(Predicate::EQ), &[Family::Compare]).sequence(Sequence::Compare).immediate(1, IMMEDIATES)
    };
    compare().memory(0).when(|site| is_open(site) && site.constant(1).is_some()).add_to(forms);
    compare().memory(1).when(is_open).add_to(forms);

    for sign in SIGNS {
        for (mnemonic, op) in [("add", Add), ("cmp", Sub)] {
            let check = row(mnemonic, Op::Compound(Compound::Overflows(op, sign)), &[Family::Add])
                .sequence(Sequence::Overflows);
            check.immediate(1, IMMEDIATES).when(|site| is_native(site.source())).add_to(forms);
        }
    }
    let product = row("imul", Op::Compound(Compound::Overflows(Mul, Sign::Signed)), &[Family::Multiply]);
    product.sequence(Sequence::Overflows).when(|site| is_word(site.source())).add_to(forms);

    row("cmov", Op::Select, &[Family::Select])
        .sequence(Sequence::Select)
        .when(|site| !site.instruction.ty.is_float())
        .add_to(forms);
    for op in [SMin, SMax, UMin, UMax] {
        let extreme = row("cmov", Op::Binary(op), &[Family::Compare, Family::Select]).sequence(Sequence::Extreme);
        extreme.when(|site| is_native(site.instruction.ty)).add_to(forms);
    }
}

fn add_integer_casts(forms: &mut Forms) {
    let free = [CastOp::Trunc, CastOp::PtrToInt, CastOp::IntToPtr].map(Op::Cast);
    for op in free.into_iter().chain([Op::Unary(UnaryOp::Freeze)]) {
        row("", op, &[]).with(|form| form.encoding = Encoding::Copy).add_to(forms);
    }
    for sign in SIGNS {
        let extend = || {
            row(sign.pick("movsx", "movzx"), Op::Cast(CastOp::Extend(sign)), &[Family::Extend])
                .sequence(Sequence::Extend)
        };
        extend().memory(0).when(|site| is_native(site.source())).add_to(forms);
        extend().add_to(forms);
    }
}

fn add_floats(forms: &mut Forms, float: Scalar, suffix: &str) {
    let named = |stem: &str, op, families| row(format!("v{stem}{suffix}"), op, families);
    let operations: [(_, _, &[Family]); 6] = [
        ("add", FAdd, &[Family::FloatAdd]),
        ("sub", FSub, &[Family::FloatAdd]),
        ("mul", FMul, &[Family::FloatMultiply]),
        ("div", FDiv, &[Family::FloatDivide]),
        ("min", FLesser, &[Family::FloatMinMax]),
        ("max", FGreater, &[Family::FloatMinMax]),
    ];
    for (stem, op, families) in operations {
        named(stem, Op::Binary(op), families)
            .operands("d, 0, 1")
            .to(float)
            .memory(1)
            .commutes(op.commutes())
            .add_to(forms);
    }
    let fused = named("fmadd231", Op::Fma, &[Family::FloatMultiplyAdd]).operands("d=2, 0, 1").needs(Features::FMA);
    fused.to(float).memory(1).commutes(true).add_to(forms);
    row("call", Op::Fma, &[Family::Call]).sequence(Sequence::FusedByCall).to(float).add_to(forms);
    named("sqrt", Op::Unary(UnaryOp::Sqrt), &[Family::FloatSqrt]).operands("d, 0, 0").to(float).add_to(forms);
    for (op, mode) in [(UnaryOp::RoundToEven, 8), (UnaryOp::Floor, 9), (UnaryOp::Ceil, 10), (UnaryOp::RoundToZero, 11)]
    {
        let round = named("round", Op::Unary(op), &[Family::FloatRound]).operands(&format!("d, 0, 0, #{mode}"));
        round.to(float).needs(Features::SSE41).add_to(forms);
    }
    for (mnemonic, op) in [("vxorps", UnaryOp::FNeg), ("vandps", UnaryOp::FAbs)] {
        row(mnemonic, Op::Unary(op), &[Family::LoadOperand, Family::FloatLogic])
            .sequence(Sequence::SignBit)
            .to(float)
            .add_to(forms);
    }
    named("ucomi", Op::Compare(Predicate::OEQ), &[Family::FloatCompare])
        .sequence(Sequence::Compare)
        .from(float)
        .add_to(forms);
    let blend = if float == Scalar::F32 { "vblendvps" } else { "vblendvpd" };
    row(blend, Op::Select, &[Family::FloatLogic, Family::FloatLogic]).sequence(Sequence::Blend).to(float).add_to(forms);
    add_float_casts(forms, float, suffix);
}

fn add_float_casts(forms: &mut Forms, float: Scalar, suffix: &str) {
    let (transfer, resize) = if float == Scalar::F32 { ("vmovd", "vcvtsd2ss") } else { ("vmovq", "vcvtss2sd") };
    row(transfer, Op::Cast(CastOp::Bitcast), &[Family::FromScalar]).operands("d, 0").to(float).add_to(forms);
    row(transfer, Op::Cast(CastOp::Bitcast), &[Family::ToScalar]).operands("d, 0").from(float).add_to(forms);
    row(resize, Op::Cast(CastOp::FloatResize), &[Family::ConvertResize]).operands("d, 0, 0").to(float).add_to(forms);
    for (sign, integer, needs) in [(Sign::Signed, "si", Features::empty()), (Sign::Unsigned, "usi", Features::AVX512F)]
    {
        let to_float = row(
            format!("vcvt{integer}2{suffix}"),
            Op::Cast(CastOp::IntToFloat(sign)),
            &[Family::FromScalar, Family::Convert],
        );
        to_float
            .sequence(Sequence::ToFloat)
            .to(float)
            .memory(0)
            .needs(needs)
            .when(|site| is_word(site.source()))
            .add_to(forms);
        let to_integer = row(
            format!("vcvtt{suffix}2{integer}"),
            Op::Cast(CastOp::FloatToInt(sign)),
            &[Family::Convert, Family::ToScalar],
        );
        to_integer.operands("d, 0").from(float).memory(0).needs(needs).add_to(forms);
    }
}

fn add_memory_and_calls(forms: &mut Forms) {
    let access = Access::aligned(1);
    let loads_whole = |site: &Site| site.instruction.ty.bits().div_ceil(8).is_power_of_two();
    row("mov", Op::Load(access), &[Family::Load]).sequence(Sequence::Load).when(loads_whole).add_to(forms);
    let store = || row("mov", Op::Store(access), &[Family::Store]).sequence(Sequence::Store);
    store().when(|site| site.source().is_float()).add_to(forms);
    store().immediate(1, IMMEDIATES).when(|site| is_native(site.source())).add_to(forms);

    let (name, extensions, results) = Default::default();
    let callee = Callee { name, address: None, effects: Effects::all(), extensions, results, handle: 0 };
    row("call", Op::Call(callee.into()), &[Family::Call]).sequence(Sequence::Call).add_to(forms);
    row("", Op::Field(0), &[]).sequence(Sequence::Field).add_to(forms);
    row("", Op::StackSlot(0), &[]).sequence(Sequence::StackSlot).add_to(forms);
}
