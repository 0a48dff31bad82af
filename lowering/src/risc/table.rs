//! Writing rows, and the guards that many of them share.

use std::ops::{Deref, DerefMut};

use vplan_core::ir::*;
use vplan_costmodel::{Architecture, Family, Features};

use crate::aarch64::Format;
use crate::form::{Forms, storage_bits};
use crate::{Encoding, Form, Site, Size, Spelling, WriteLines};

pub const SIGNS: [Sign; 2] = [Sign::Signed, Sign::Unsigned];

/// An operation, or the part of one that tells which it is.
pub trait IntoOp {
    fn into_op(self) -> Op;
}

macro_rules! into_op {
    ($($part:ty => $wrap:expr,)*) => {$(
        impl IntoOp for $part {
            fn into_op(self) -> Op {
                $wrap(self)
            }
        }
    )*};
}

into_op! {
    Op => Op::from,
    RiscOp => Op::from,
    UnaryOp => Op::Unary,
    BinaryOp => Op::Binary,
    CastOp => Op::Cast,
    Compound => Op::Compound,
}

/// Adds rows of one size.
pub struct Table<'a> {
    pub forms: &'a mut Forms,
    pub size: Size,
    /// What a row has unless it says otherwise.
    encoding: Encoding,
}

/// A row that is being written. It joins its table at the end of the statement.
pub struct Row<'a> {
    forms: &'a mut Forms,
    form: Form,
}

impl<'a> Table<'a> {
    pub fn new(forms: &'a mut Forms, size: Size, architecture: Architecture) -> Self {
        let is_encoded = architecture == Architecture::AArch64;
        Self { forms, size, encoding: if is_encoded { Encoding::AArch64(Format::Plain) } else { Encoding::None } }
    }

    /// Starts a row that fits any lanes, needs no feature and is plain in LLVM IR.
    pub fn row(&mut self, mnemonic: impl Into<String>, op: impl IntoOp, families: &'static [Family]) -> Row<'_> {
        let form = Form { encoding: self.encoding.clone(), ..Form::new(mnemonic, op.into_op(), self.size, families) };
        Row { forms: self.forms, form }
    }
}

impl Row<'_> {
    pub fn when(mut self, guard: fn(&Site) -> bool) -> Self {
        self.guard = guard;
        self
    }

    pub fn needs(mut self, features: Features) -> Self {
        self.needs = features;
        self
    }

    /// How AArch64 encodes it, if the row is AArch64's.
    pub fn format(mut self, format: Format) -> Self {
        if let Encoding::AArch64(own) = &mut self.encoding {
            *own = format;
        }
        self
    }

    /// It takes more than a [`Format`] can say.
    pub fn sequence(self) -> Self {
        self.format(Format::Sequence)
    }

    /// Its result is its operand's register.
    pub fn copy(mut self) -> Self {
        self.encoding = Encoding::Copy;
        self
    }

    /// For instructions with a mask or a length.
    pub fn masked(mut self, masked: bool) -> Self {
        self.masked = masked;
        self
    }

    /// A constant second operand needs no vector register.
    pub fn immediate(mut self) -> Self {
        self.folds.immediate = Some((1, (i64::MIN, i64::MAX)));
        self.format(Format::Immediate)
    }

    pub fn call(mut self, call: impl Into<String>) -> Self {
        self.llvm = Spelling::Call(call.into());
        self
    }

    pub fn lines(mut self, write: WriteLines) -> Self {
        self.llvm = Spelling::Lines(write);
        self
    }

    /// For a [fused](super::fuse) row: `places` gives a bit for each operand whose instruction it takes in.
    pub fn absorbing(mut self, places: fn(&Site) -> Option<i64>) -> Self {
        self.control = Some(places);
        self.format(Format::Absorb)
    }
}

impl Deref for Row<'_> {
    type Target = Form;

    fn deref(&self) -> &Form {
        &self.form
    }
}

impl DerefMut for Row<'_> {
    fn deref_mut(&mut self) -> &mut Form {
        &mut self.form
    }
}

impl Drop for Row<'_> {
    fn drop(&mut self) {
        self.forms.add(self.form.clone());
    }
}

/// `s` or `u`.
pub fn letter(sign: Sign) -> &'static str {
    sign.pick("s", "u")
}

pub fn extend(sign: Sign) -> Op {
    Op::Cast(CastOp::Extend(sign))
}

/// The bits of a vector of `ty`, at vscale 1.
pub fn total_bits(ty: Type) -> u32 {
    storage_bits(ty, 64)
}

/// No lane is wider than `BITS`.
pub fn up_to<const BITS: u32>(site: &Site) -> bool {
    site.source().bits().max(site.instruction.ty.bits()) <= BITS
}

pub fn on_floats(site: &Site) -> bool {
    site.source().is_float()
}

pub fn on_masks(site: &Site) -> bool {
    site.source().is_boolean()
}

pub fn on_numbers(site: &Site) -> bool {
    !site.source().is_boolean() && !site.instruction.ty.is_boolean()
}

pub fn keeps_width(site: &Site) -> bool {
    site.source().bits() == site.instruction.ty.bits()
}

pub fn doubles_width(site: &Site) -> bool {
    2 * site.source().bits() == site.instruction.ty.bits()
}

pub fn halves_width(site: &Site) -> bool {
    site.source().bits() == 2 * site.instruction.ty.bits()
}

pub fn by_constant(site: &Site) -> bool {
    site.constant(1).is_some()
}

/// The first operand comes straight from memory.
pub fn from_memory(site: &Site) -> bool {
    matches!(site.operand(0).op, Op::Load(_) | Op::Gather(..))
}

/// A comparison of floats whose outcomes have one of the codes that `CODES` has a bit for.
pub fn compares_floats<const CODES: u16>(site: &Site) -> bool {
    matches!(site.instruction.op, Op::Compare(predicate)
        if predicate.domain == Domain::Float && CODES >> predicate.outcomes.bits() & 1 == 1)
}

/// `oeq`, `ogt`, `oge`, `olt` and `ole`, which every target has.
pub const SIMPLE_ORDERS: u16 = 0b11_1110;
/// `une`.
pub const UNEQUAL: u16 = 1 << 14;
/// `uno`.
pub const UNORDERED: u16 = 1 << 8;
/// `false`, `one` and `ord`. Every other predicate is the inverse of one of these or of a simple order.
pub const DOUBLE_ORDERS: u16 = 0b1100_0001;

/// A bit for the last operand that `test` accepts.
pub fn place_where(site: &Site, test: impl Fn(&Site) -> bool) -> Option<i64> {
    (0..site.instruction.operands.len()).rfind(|&place| test(&inner(site, place))).map(|place| 1 << place)
}

/// The definition of an operand, as a site.
pub fn inner<'a>(site: &Site<'a>, place: usize) -> Site<'a> {
    Site { instruction: site.operand(place), ..*site }
}

pub fn is_binary(site: &Site, op: BinaryOp) -> bool {
    site.instruction.op == Op::Binary(op)
}

/// An extension from half the width.
pub fn is_widened<const SIGNED: bool>(site: &Site) -> bool {
    site.instruction.op == extend(if SIGNED { Sign::Signed } else { Sign::Unsigned }) && doubles_width(site)
}

/// The first operand is widened, and so is the second unless it is a constant that could have been.
pub fn both_widened<const SIGNED: bool>(site: &Site) -> Option<i64> {
    let (sign, bits) = (if SIGNED { Sign::Signed } else { Sign::Unsigned }, site.instruction.ty.bits());
    let is_narrow = |constant| sign.read(constant, bits) == sign.read(constant, bits / 2);
    match site.constant(1) {
        _ if !is_widened::<SIGNED>(&inner(site, 0)) => None,
        Some(constant) => is_narrow(constant).then_some(0b01),
        None => is_widened::<SIGNED>(&inner(site, 1)).then_some(0b11),
    }
}

/// The place of a sum's or difference's operand that `test` accepts. Only a sum's can be the first.
pub fn addend_where(site: &Site, test: impl Fn(&Site) -> bool) -> Option<i64> {
    place_where(site, test).filter(|&place| place == 0b10 || is_binary(site, BinaryOp::Add))
}

pub fn adds_widened<const SIGNED: bool>(site: &Site) -> Option<i64> {
    addend_where(site, is_widened::<SIGNED>)
}

pub fn adds_product(site: &Site) -> Option<i64> {
    addend_where(site, |addend| is_binary(addend, BinaryOp::Mul))
}

pub fn adds_wide_product<const SIGNED: bool>(site: &Site) -> Option<i64> {
    addend_where(site, |addend| is_binary(addend, BinaryOp::Mul) && both_widened::<SIGNED>(addend).is_some())
}

/// A truncation of a right shift by a constant that keeps clear of the bits that were shifted in.
pub fn narrows_shift(site: &Site) -> Option<i64> {
    let is_short = |shift: &Site| shift.constant(1).is_some_and(|amount| amount <= site.instruction.ty.bits().into());
    place_where(site, |x| (is_binary(x, BinaryOp::LShr) || is_binary(x, BinaryOp::AShr)) && is_short(x))
}
