//! Scalar rows for A32, A64 and RV64. They price scalar loops and the code around vector ones.

use vplan_core::ir::BinaryOp::*;
use vplan_core::ir::*;
use vplan_costmodel::{Architecture, Family as F, Features};

use super::table::*;
use super::text::{Names, operands};
use crate::Site;
use crate::aarch64::Format;

/// The mnemonics for A32, A64 and RV64. With `-` there is no such instruction; `bl` and `call` go to a library.
type Mnemonics = &'static str;

/// Adds the scalar rows of `architecture`.
pub fn add_forms(table: &mut Table, architecture: Architecture) {
    let mut rows = Rows { table, architecture };
    rows.sequences();
    rows.integers();
    rows.floats();
    rows.conversions();
    rows.others();
}

/// Adds the scalar instructions that take another in.
pub fn add_fused(table: &mut Table, architecture: Architecture) {
    if architecture == Architecture::RiscV {
        return;
    }
    let mut rows = Rows { table, architecture };
    for (op, accumulating, plain) in [(Add, "mla madd -", "add add -"), (Sub, "mls msub -", "sub sub -")] {
        rows.row(accumulating, op, &[F::MultiplyAccumulate]).map(|row| row.when(fits_register).absorbing(adds_product));
        rows.row(plain, op, &[F::Address]).map(|row| row.when(fits_register).absorbing(adds_shifted));
    }
    rows.row("add add -", Op::PtrAdd, &[F::Address]).map(|row| row.absorbing(adds_shifted));
    for (op, names) in [(And, "and and -"), (Or, "orr orr -"), (Xor, "eor eor -")] {
        let takes_shifted = |site: &Site| place_where(site, is_shifted).filter(|_| !by_constant(site));
        rows.row(names, op, &[F::Logic]).map(|row| row.when(fits_register).absorbing(takes_shifted));
    }
}

fn is_shifted(site: &Site) -> bool {
    matches!(site.instruction.op, Op::Binary(Shl | LShr | AShr)) && by_constant(site)
}

fn adds_shifted(site: &Site) -> Option<i64> {
    addend_where(site, is_shifted).filter(|_| !by_constant(site))
}

fn fits_register(site: &Site) -> bool {
    !needs_pair(site)
}

/// It works on 64-bit integers on a 32-bit processor.
fn needs_pair(site: &Site) -> bool {
    site.function.pointer_bits == 32
        && [site.instruction.ty, site.source()].iter().any(|ty| ty.is_int() && ty.bits() > 32)
}

struct Rows<'t, 'f> {
    table: &'t mut Table<'f>,
    architecture: Architecture,
}

impl Rows<'_, '_> {
    /// Starts a row, if the architecture has the instruction.
    fn row(&mut self, names: Mnemonics, op: impl IntoOp, families: &'static [F]) -> Option<Row<'_>> {
        let column = match self.architecture {
            Architecture::Arm => 0,
            Architecture::AArch64 => 1,
            Architecture::RiscV | Architecture::X86 => 2,
        };
        let name = names.split(' ').nth(column).filter(|&name| name != "-")?;
        Some(self.table.row(name, op, if matches!(name, "bl" | "call") { &[F::Call] } else { families }))
    }

    /// What takes several instructions in special cases.
    fn sequences(&mut self) {
        let pairs: [(_, _, &[F]); 9] = [
            ("adds - -", Add, &[F::Add, F::Add]),
            ("subs - -", Sub, &[F::Add, F::Add]),
            ("umull - -", Mul, &[F::MultiplyWiden, F::MultiplyAccumulate, F::MultiplyAccumulate]),
            ("and - -", And, &[F::Logic, F::Logic]),
            ("orr - -", Or, &[F::Logic, F::Logic]),
            ("eor - -", Xor, &[F::Logic, F::Logic]),
            ("lsl - -", Shl, &[F::Shift, F::Logic, F::Shift]),
            ("lsr - -", LShr, &[F::Shift, F::Logic, F::Shift]),
            ("asr - -", AShr, &[F::Shift, F::Logic, F::Shift]),
        ];
        for (names, op, families) in pairs {
            self.row(names, op, families).map(|row| row.when(needs_pair));
        }
        for op in [SDiv, UDiv, SRem, URem] {
            // The cores that divide integers are those that have VFPv4.
            let cannot_divide = |site: &Site| needs_pair(site) || !site.target.has(Features::VFP4);
            self.row("bl - -", op, &[]).map(|row| row.when(cannot_divide));
        }
        for sign in SIGNS {
            self.row("bl - -", CastOp::FloatToInt(sign), &[]).map(|row| row.when(needs_pair));
            self.row("bl - -", CastOp::IntToFloat(sign), &[]).map(|row| row.when(needs_pair));
        }
        self.row("subs - -", Op::Compare(Predicate::EQ), &[F::Add, F::Compare]).map(|row| row.when(needs_pair));
    }

    fn integers(&mut self) {
        let binary: [(_, _, &[F]); 10] = [
            ("add add add", Add, &[F::Add]),
            ("sub sub sub", Sub, &[F::Add]),
            ("mul mul mul", Mul, &[F::Multiply]),
            ("and and and", And, &[F::Logic]),
            ("orr orr or", Or, &[F::Logic]),
            ("eor eor xor", Xor, &[F::Logic]),
            ("sdiv sdiv div", SDiv, &[F::Divide]),
            ("udiv udiv divu", UDiv, &[F::Divide]),
            ("sdiv sdiv rem", SRem, &[F::Divide, F::MultiplyAccumulate]),
            ("udiv udiv remu", URem, &[F::Divide, F::MultiplyAccumulate]),
        ];
        for (names, op, families) in binary {
            let format = match op {
                Mul => Format::Plain,
                _ if op.divides() => Format::Sequence,
                _ => Format::Immediate,
            };
            self.row(names, op, families).map(|row| row.format(format));
        }
        for (names, op) in [("lsl lsl sll", Shl), ("lsr lsr srl", LShr), ("asr asr sra", AShr)] {
            self.row(names, op, &[F::ShiftConstant]).map(|row| row.when(by_constant).sequence());
            self.row(names, op, &[F::Shift]).map(Row::sequence);
        }
        for (names, op) in [("- - min", SMin), ("- - max", SMax), ("- - minu", UMin), ("- - maxu", UMax)] {
            self.row(names, op, &[F::MinMax]).map(|row| row.needs(Features::ZBB));
            self.row("mov csel mv", op, &[F::Compare, F::Select]).map(Row::sequence);
        }
        let counts: [(_, _, &[F]); 3] = [
            ("clz clz clz", UnaryOp::LeadingZeros, &[F::CountBits]),
            ("rbit rbit ctz", UnaryOp::TrailingZeros, &[F::CountBits, F::CountBits]),
            ("- cnt cpop", UnaryOp::CountOnes, &[F::FromScalar, F::CountBits, F::Add, F::ToScalar]),
        ];
        let bit_operations = if self.architecture == Architecture::RiscV { Features::ZBB } else { Features::empty() };
        for (names, op, families) in counts {
            let families = if bit_operations.is_empty() { families } else { &[F::CountBits] };
            self.row(names, op, families).map(|row| row.needs(bit_operations).sequence());
        }
        let rotates = |site: &Site| site.instruction.operands[0] == site.instruction.operands[1] && is_word(site);
        for op in [Compound::FunnelLeft, Compound::FunnelRight] {
            self.row("ror ror ror", op, &[F::Rotate]).map(|row| row.needs(bit_operations).when(rotates).sequence());
        }
        self.row("rev rev rev8", Compound::ByteSwap, &[F::Rotate]).map(|row| row.needs(bit_operations).when(is_word));
        self.row("rbit rbit -", Compound::BitReverse, &[F::CountBits]).map(|row| row.when(is_word));
        self.row("rsb cneg -", Compound::Abs, &[F::Compare, F::Select]).map(Row::sequence);
        self.row("mov csel and", Compound::SubSat(Sign::Unsigned), &[F::Add, F::Select]).map(Row::sequence);
        for sign in SIGNS {
            let names = sign.pick("smmul smulh mulh", "umull umulh mulhu");
            let is_full = |site: &Site| site.instruction.ty.bits() == site.function.pointer_bits.into();
            self.row(names, Compound::MulHigh(sign), &[F::MultiplyHigh])
                .map(|row| row.when(is_full).lines(multiply_high));
            self.row("adds adds -", Compound::Overflows(Add, sign), &[F::Add]).map(|row| row.when(is_word).sequence());
            self.row("subs subs -", Compound::Overflows(Sub, sign), &[F::Add]).map(|row| row.when(is_word).sequence());
        }
    }

    fn floats(&mut self) {
        let binary: [(_, _, &[F]); 6] = [
            ("vadd fadd fadd", FAdd, &[F::FloatAdd]),
            ("vsub fsub fsub", FSub, &[F::FloatAdd]),
            ("vmul fmul fmul", FMul, &[F::FloatMultiply]),
            ("vdiv fdiv fdiv", FDiv, &[F::FloatDivide]),
            ("vcmp fcsel flt", FLesser, &[F::FloatCompare, F::FloatLogic]),
            ("vcmp fcsel flt", FGreater, &[F::FloatCompare, F::FloatLogic]),
        ];
        for (names, op, families) in binary {
            self.row(names, op, families)
                .map(|row| row.format(if op.is_idempotent() { Format::Sequence } else { Format::Plain }));
        }
        let unary: [(_, _, &[F]); 7] = [
            ("vneg fneg fneg", UnaryOp::FNeg, &[F::FloatLogic]),
            ("vabs fabs fabs", UnaryOp::FAbs, &[F::FloatLogic]),
            ("vsqrt fsqrt fsqrt", UnaryOp::Sqrt, &[F::FloatSqrt]),
            ("bl frintm fcvt", UnaryOp::Floor, &[F::FloatRound]),
            ("bl frintp fcvt", UnaryOp::Ceil, &[F::FloatRound]),
            ("bl frintz fcvt", UnaryOp::RoundToZero, &[F::FloatRound]),
            ("bl frinti fcvt", UnaryOp::RoundToEven, &[F::FloatRound]),
        ];
        for (names, op, families) in unary {
            self.row(names, op, families);
        }
        self.row("bl - -", Op::Fma, &[]).map(|row| row.when(|site| !site.target.has(Features::VFP4)));
        self.row("vfma fmadd fmadd", Op::Fma, &[F::FloatMultiplyAdd]);
        self.row("- fminnm fmin", Compound::MinNum, &[F::FloatMinMax]);
        self.row("- fmaxnm fmax", Compound::MaxNum, &[F::FloatMinMax]);
        self.row("- frinta -", Compound::RoundAway, &[F::FloatRound]);
        self.row("- bif fsgnj", Compound::CopySign, &[F::FloatLogic]).map(Row::sequence);
        self.row("vcmp fcmp flt", Op::Compare(Predicate::OLT), &[F::FloatCompare])
            .map(|row| row.when(on_floats).sequence());
        self.row("vmov fcsel fmv", Op::Select, &[F::FloatLogic]).map(|row| row.when(on_floats).sequence());
    }

    fn conversions(&mut self) {
        for op in [CastOp::Trunc, CastOp::PtrToInt, CastOp::IntToPtr] {
            self.table.row("", op, &[]).copy();
        }
        for sign in SIGNS {
            self.table.row("", extend(sign), &[]).when(from_memory).sequence();
            self.row(sign.pick("sxth sxtw sext", "uxth and zext"), extend(sign), &[F::Extend]).map(Row::sequence);
            let (to_integer, to_float) = (CastOp::FloatToInt(sign), CastOp::IntToFloat(sign));
            self.row(sign.pick("vcvt fcvtzs fcvt", "vcvt fcvtzu fcvt"), to_integer, &[F::Convert, F::ToScalar]);
            self.row(sign.pick("vcvt scvtf fcvt", "vcvt ucvtf fcvt"), to_float, &[F::FromScalar, F::Convert])
                .map(Row::sequence);
            let saturating = Compound::FloatToIntSat(sign);
            let fills_register = |site: &Site| matches!(site.instruction.ty.bits(), 32 | 64);
            self.row(sign.pick("- fcvtzs -", "- fcvtzu -"), saturating, &[F::Convert, F::ToScalar])
                .map(|row| row.when(fills_register));
        }
        self.row("vcvt fcvt fcvt", CastOp::FloatResize, &[F::ConvertResize]);
        self.row("vmov fmov fmv", CastOp::Bitcast, &[F::ToScalar]).map(|row| row.when(on_floats));
        self.row("vmov fmov fmv", CastOp::Bitcast, &[F::FromScalar])
            .map(|row| row.when(|site| site.instruction.ty.is_float()));
        self.table.row("", CastOp::Bitcast, &[]).copy();
    }

    fn others(&mut self) {
        let access = Access::aligned(1);
        let callee = Callee {
            name: String::new(),
            address: None,
            effects: Effects::empty(),
            extensions: Vec::new(),
            results: Vec::new(),
            handle: 0,
        };
        self.row("cmp cmp slt", Op::Compare(Predicate::EQ), &[F::Compare]).map(Row::sequence);
        self.row("mov csel mv", Op::Select, &[F::Select]).map(Row::sequence);
        self.row("add add add", Op::PtrAdd, &[F::Add]).map(|row| row.format(Format::Immediate));
        self.row("add add addi", Op::StackSlot(0), &[F::Add]).map(Row::sequence);
        self.row("ldr ldr ld", Op::Load(access), &[F::Load]).map(Row::sequence);
        self.row("str str sd", Op::Store(access), &[F::Store]).map(Row::sequence);
        self.row("bl bl call", Op::Call(callee.into()), &[]).map(Row::sequence);
        self.row("- rdvl -", Op::VScale, &[F::SetLength]).map(|row| row.needs(Features::SVE).sequence());
        self.row("- - csrr", Op::VScale, &[F::SetLength]).map(|row| row.needs(Features::RVV));
        let is_group =
            |site: &Site| matches!(site.instruction.op, Op::VectorLength(Lanes { min: ..=64, scalable: true }));
        self.row("- - vsetvli", Op::VectorLength(Lanes::ONE), &[F::SetLength])
            .map(|row| row.needs(Features::RVV).when(is_group));
        self.table.row("", Op::Field(0), &[]).sequence();
        self.table.row("", UnaryOp::Freeze, &[]).copy();
    }
}

fn is_word(site: &Site) -> bool {
    matches!(site.source().bits(), 32 | 64) && fits_register(site)
}

/// The IR has no integers of 128 bits, so its own expansion is a long multiplication that LLVM does not recognize.
fn multiply_high(site: &Site, result: &str, names: Names) -> Vec<String> {
    let ([x, y], bits) = (operands(site, names), site.instruction.ty.bits());
    let extend = if site.instruction.op == Op::Compound(Compound::MulHigh(Sign::Signed)) { "sext" } else { "zext" };
    let wide = format!("i{}", 2 * bits);
    vec![
        format!("{result}.x = {extend} {x} to {wide}"),
        format!("{result}.y = {extend} {y} to {wide}"),
        format!("{result}.product = mul {wide} {result}.x, {result}.y"),
        format!("{result}.high = lshr {wide} {result}.product, {bits}"),
        format!("{result} = trunc {wide} {result}.high to i{bits}"),
    ]
}
