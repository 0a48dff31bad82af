//! Forms that make, combine and use masks.

use vplan_core::ir::BinaryOp::{And, Or, Xor};
use vplan_core::ir::{CastOp, Domain, MachineOp, Predicate, Sign};
use vplan_costmodel::Family as F;

use super::*;

const COMPARE: Op = Op::Compare(Predicate::EQ);

pub(super) fn add_forms(forms: &mut Forms) {
    comparisons(forms);
    selects(forms);
    mask_registers(forms);
    let low_bits = row(Op::Machine(MachineOp::KeepLowBits), "bzhi d, 0, 1", &[F::Logic]).at(&[Size::Scalar]).of(I64);
    low_bits
        .edit(|form| form.llvm = Spelling::Call("llvm.x86.bmi.bzhi.64($0, $1)".into()))
        .add(forms, Era::Since(Features::BMI2));
    for (bits, mnemonic) in [(8, "vpmovmskb"), (32, "vmovmskps"), (64, "vmovmskpd")] {
        let signs = row(Op::Machine(MachineOp::MaskBits), &format!("{mnemonic} d, 0"), &[F::ToScalar]);
        signs.from(Scalar::Mask(bits)).when(is_whole).add(forms, Era::Vex(Features::SSE2));
    }
}

fn predicate(site: &Site) -> Predicate {
    if let Op::Compare(predicate) = site.instruction.op { predicate } else { Predicate::EQ }
}

fn integer_control(site: &Site, sign: Sign) -> Option<i64> {
    const BY_OUTCOMES: [i64; 8] = [3, 0, 6, 5, 1, 2, 4, 7];
    let Predicate { domain, outcomes } = predicate(site);
    (domain == Domain::Int(sign)).then(|| BY_OUTCOMES[usize::from(outcomes.bits())])
}

/// The quiet predicate with these outcomes.
fn float_control(site: &Site) -> Option<i64> {
    const BY_OUTCOMES: [i64; 16] = [0x0b, 0, 0x1e, 0x1d, 0x11, 0x12, 0x0c, 7, 3, 8, 0x16, 0x15, 0x19, 0x1a, 4, 0x0f];
    Some(BY_OUTCOMES[usize::from(predicate(site).outcomes.bits())])
}

/// The place of a predicate among the eight that SSE has.
fn early_control(predicate: Predicate) -> Option<i64> {
    [1, 4, 5, 8, 14, 11, 10, 7]
        .iter()
        .position(|&outcomes| outcomes == predicate.outcomes.bits())
        .map(|place| place as i64)
}

fn comparisons(forms: &mut Forms) {
    for (element, letter) in INTEGERS {
        let to_register =
            |op, assembly: String| row(op, &assembly, &[F::CompareToMask]).from(element).of(BIT).lane_wise(1);
        let compare = |infix| to_register(COMPARE, format!("vpcmp{infix}{letter} d, 0, 1, 2"));
        compare("").control(|site| integer_control(site, Sign::Signed)).add(forms, AVX512);
        compare("u").control(|site| integer_control(site, Sign::Unsigned)).add(forms, AVX512);
        for (any, infix) in [(true, ""), (false, "n")] {
            let test = to_register(Op::Machine(MachineOp::TestBits(any)), format!("vptest{infix}m{letter} d, 0, 1"));
            test.commutes(true).add(forms, AVX512);
        }

        let mask = Scalar::Mask(element.bits(64) as u8);
        let to_vector = |name, operands| {
            row(COMPARE, &format!("vpcmp{name}{letter} d, {operands}"), &[F::Compare]).from(element).of(mask)
        };
        let era = Era::Vex(if element == I64 { Features::SSE42 } else { Features::SSE2 });
        to_vector("eq", "0, 1").when(|site| predicate(site) == Predicate::EQ).memory(1).commutes(true).add(forms, era);
        to_vector("gt", "0, 1").when(|site| predicate(site) == Predicate::SGT).memory(1).add(forms, era);
        to_vector("gt", "1, 0").when(|site| predicate(site) == Predicate::SLT).memory(0).add(forms, era);
    }
    for (element, suffix) in FLOATS {
        let compare =
            |families| row(COMPARE, &format!("vcmp{suffix} d, 0, 1, 2"), families).from(element).control(float_control);
        compare(&[F::CompareToMask]).of(BIT).lane_wise(1).add(forms, AVX512);
        compare(&[F::FloatCompare]).memory(1).add(forms, Era::Vex(Features::AVX));
        let early =
            |operands| row(COMPARE, &format!("vcmp{suffix} d, {operands}, 2"), &[F::FloatCompare]).from(element);
        early("0, 1").control(|site| early_control(predicate(site))).memory(1).add(forms, Era::Vex(Features::SSE2));
        early("1, 0").control(|site| early_control(predicate(site).swapped())).add(forms, Era::Vex(Features::SSE2));
    }
}

fn selects(forms: &mut Forms) {
    for (element, suffix) in INTEGERS.into_iter().chain(FLOATS) {
        let (bits, prefix) = (element.bits(64), if suffix.len() == 1 { "vp" } else { "v" });
        let under_register = |assembly: String| row(Op::Select, &assembly, &[F::Logic]).from(BIT).of(element);
        under_register(format!("vmovdqu{bits} d, 1"))
            .when(|site| site.constant(2) == Some(0))
            .mask_operand(0, Inactive::Zeroed)
            .memory(1)
            .add(forms, AVX512);
        under_register(format!("{prefix}blendm{suffix} d, 2, 1"))
            .mask_operand(0, Inactive::Implied)
            .memory(1)
            .add(forms, AVX512);
        let mnemonic = match bits {
            32 => "vblendvps",
            64 => "vblendvpd",
            _ => "vpblendvb",
        };
        let blend = row(Op::Select, &format!("{mnemonic} d, 2, 1, 0"), &[F::Select]).from(Scalar::Mask(bits as u8));
        // That of SSE4.1 ties its mask to one register, and is no faster than three of logic.
        blend.of(element).memory(1).add(forms, Era::Vex(Features::AVX));
    }
}

fn lanes_within<const MOST: u16>(site: &Site) -> bool {
    site.widest_mask_lanes() <= MOST
}

fn lanes_exactly<const LANES: u16>(site: &Site) -> bool {
    site.widest_mask_lanes() == LANES
}

fn inverts_within<const MOST: u16>(site: &Site) -> bool {
    lanes_within::<MOST>(site) && site.constant(1) == Some(1)
}

fn joins_into<const LANES: u16>(site: &Site) -> bool {
    lanes_exactly::<LANES>(site) && site.instruction.operands.len() == 2
}

impl Site<'_> {
    fn widest_mask_lanes(&self) -> u16 {
        self.source().lanes.min.max(self.instruction.ty.lanes.min)
    }
}

fn mask_registers(forms: &mut Forms) {
    mask_registers_of::<16>(forms, "w", "bw", Features::AVX512F);
    mask_registers_of::<32>(forms, "d", "wd", Features::AVX512BW);
    mask_registers_of::<64>(forms, "q", "dq", Features::AVX512BW);
    readers_of::<8>(forms, "b", Features::AVX512DQ);
}

/// Bits past a mask's lanes are arbitrary, so most instructions also serve masks with fewer lanes than they have.
fn mask_registers_of<const LANES: u16>(forms: &mut Forms, letter: &str, halves: &str, part: Features) {
    let rule = |op, assembly: String, families| {
        row(op, &assembly, families).at(&[Size::Mask]).of(BIT).when(lanes_within::<LANES>)
    };
    let era = Era::Evex(part);
    rule(Op::Binary(Xor), format!("knot{letter} d, 0"), &[F::MaskLogic])
        .when(inverts_within::<LANES>)
        .immediate(1)
        .add(forms, era);
    for (op, name) in [
        (Op::Binary(And), "and"),
        (Op::Binary(Or), "or"),
        (Op::Binary(Xor), "xor"),
        (Op::Machine(MachineOp::AndNot), "andn"),
    ] {
        rule(op, format!("k{name}{letter} d, 0, 1"), &[F::MaskLogic]).add(forms, era);
    }
    let start = |site: &Site| if let Op::Slice(start) = site.instruction.op { Some(start.into()) } else { None };
    rule(Op::Slice(0), format!("kshiftr{letter} d, 0, 1"), &[F::MaskShift]).control(start).add(forms, era);
    rule(Op::Concat, format!("kunpck{halves} d, 1, 0"), &[F::MaskShift]).when(joins_into::<LANES>).add(forms, era);
    rule(Op::Cast(CastOp::Bitcast), format!("kmov{letter} d, 0"), &[F::MaskFromScalar]).add(forms, era);
    readers_of::<LANES>(forms, letter, part);
}

fn readers_of<const LANES: u16>(forms: &mut Forms, letter: &str, part: Features) {
    let reader =
        |op, assembly: String, families| row(op, &assembly, families).at(&[Size::Mask]).when(lanes_exactly::<LANES>);
    reader(Op::Machine(MachineOp::MaskBits), format!("kmov{letter} d, 0"), &[F::MaskToScalar])
        .add(forms, Era::Evex(part));
    reader(Op::AnyLane, format!("kortest{letter}"), &[F::MaskTest])
        .encoded(Encoding::X86(Format::Test(Slot::list("0, 0"))))
        .add(forms, Era::Evex(part));
}
