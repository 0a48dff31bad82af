//! Forms: the rows that say what a target executes.

pub(crate) mod encoding;
mod lowered;

pub use encoding::Encoding;
pub use lowered::{Address, Inactive, Lowered, Operand, Selected, WriteMask};

use std::mem::{Discriminant, discriminant};

use rustc_hash::FxHashMap;
use vplan_core::ir::{CastOp, Function, Instruction, MachineOp, Op, Scalar, Sign, Type, Value};
use vplan_costmodel::{Family, Features, Target};

/// One way to execute one operation.
#[derive(Clone, Debug)]
pub struct Form {
    /// The name of the instruction, or of the chief one in a short sequence. Empty if it needs none.
    pub mnemonic: String,
    /// A sample of the operation. Predicates, lane numbers, callees and accesses in it are left to the guard.
    pub op: Op,
    /// The size of the registers.
    pub size: Size,
    /// The result's lane type, unless any will do.
    pub result: Option<Scalar>,
    /// The lane type of [`Site::source`], unless any will do.
    pub source: Option<Scalar>,
    /// Whether it is for instructions that have a mask or a length.
    pub masked: bool,
    /// What the target must have.
    pub needs: Features,
    /// A target that has all of these does not use it.
    pub unless: Option<Features>,
    /// Any further condition.
    pub guard: fn(&Site) -> bool,
    /// Computes an immediate that is no operand in the IR, such as a shuffle's control. `None` rejects the site.
    pub control: Option<fn(&Site) -> Option<i64>>,
    /// What it can take in besides registers.
    pub folds: Folds,
    /// The classes of the instructions that it executes, in order; their sizes come from the site.
    pub families: &'static [Family],
    /// How LLVM IR says it.
    pub llvm: Spelling,
    /// How its own target encodes it.
    pub encoding: Encoding,
}

/// The size of an instruction: that of the widest vector among its result and operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Size {
    /// It has no vectors.
    Scalar,
    /// Its only vectors are fixed ones of `i1`, which live in mask registers.
    Mask,
    /// 128 bits. Narrower vectors sit in the low end of such a register, and the rest of it is arbitrary.
    Bits128,
    /// 256 bits.
    Bits256,
    /// 512 bits.
    Bits512,
    /// Any other fixed size.
    Other,
    /// It has a scalable vector.
    Scalable,
}

/// What a form can take in besides registers. Numbers are places among the IR operands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Folds {
    /// The operand that can be a load.
    pub memory: Option<u8>,
    /// Whether that operand can also be the broadcast of a scalar load.
    pub broadcast: bool,
    /// Whether the first two operands can trade places.
    pub commutes: bool,
    /// The operand that is an immediate if it is a constant whose signed value passes the test.
    pub immediate: Option<(u8, Immediates)>,
    /// Whether a select under a mask register can become its write mask.
    pub write_mask: bool,
    /// The operand that always is its write mask, and what then happens to the other lanes.
    pub mask_operand: Option<(u8, crate::Inactive)>,
}

/// The least and the greatest immediate.
pub type Immediates = (i64, i64);

/// How LLVM IR says a form.
#[derive(Clone, Debug, Default)]
pub enum Spelling {
    /// As LLVM says the operation on any target; a compound that it has no name for, by its expansion.
    #[default]
    Plain,
    /// A call such as `llvm.aarch64.neon.sdot.{r}.{1}($0, $1, $2, i32 4)`. `$N` is operand `N` with its type, `{N}`
    /// that type as a name's suffix, and `{r}` the result's.
    Call(String),
    /// Several lines, written by a function of the site, the result's name, and a way to name an operand.
    Lines(WriteLines),
}

/// See [`Spelling::Lines`].
pub type WriteLines = fn(&Site, &str, &mut dyn FnMut(Value) -> String) -> Vec<String>;

/// An instruction whose operands are legal, as a guard sees it.
#[derive(Clone, Copy)]
pub struct Site<'a> {
    /// Defines the operands.
    pub function: &'a Function,
    /// The instruction.
    pub instruction: &'a Instruction,
    /// The target.
    pub target: &'a Target,
}

impl<'a> Site<'a> {
    /// The definition of an operand.
    pub fn operand(&self, place: usize) -> &'a Instruction {
        &self.function[self.instruction.operands[place]]
    }

    /// The bits in each lane of an operand, if it is such a constant.
    pub fn constant(&self, place: usize) -> Option<u64> {
        if let Op::Const(bits) = self.operand(place).op { Some(bits) } else { None }
    }

    /// The type of the first vector operand, else of the last operand, else of the result.
    pub fn source(&self) -> Type {
        let types = || self.instruction.operands.iter().map(|&operand| self.function[operand].ty);
        types().find(|ty| ty.is_vector()).or_else(|| types().next_back()).unwrap_or(self.instruction.ty)
    }

    /// The type, among the result's and the operands', that takes the most room.
    pub fn widest(&self) -> Type {
        let room = |ty: Type| match ty.is_vector() {
            true => (1 + storage_bits(ty, self.function.pointer_bits)) << 8 | ty.bits(),
            false => ty.bits(),
        };
        let (mut widest, mut most) = (self.instruction.ty, room(self.instruction.ty));
        for &operand in &self.instruction.operands {
            let ty = self.function[operand].ty;
            if ty != widest && room(ty) > most {
                (widest, most) = (ty, room(ty));
            }
        }
        widest
    }

    /// The instruction's size.
    pub fn size(&self) -> Size {
        if !self.instruction.ty.is_vector() && !self.source().is_vector() {
            return Size::Scalar;
        }
        let widest = self.widest();
        match storage_bits(widest, self.function.pointer_bits) {
            _ if widest.lanes.scalable => Size::Scalable,
            0 => Size::Mask,
            1..=128 => Size::Bits128,
            256 => Size::Bits256,
            512 => Size::Bits512,
            _ => Size::Other,
        }
    }
}

/// The bits that a lane takes in a vector register: none for `i1`, which lives in a mask register.
pub(crate) fn lane_bits(element: Scalar, pointer_bits: u8) -> u32 {
    match element {
        Scalar::Int(1) => 0,
        Scalar::Mask(bits) => bits.into(),
        _ => element.bits(pointer_bits),
    }
}

/// The bits that all lanes take in vector registers, at vscale 1.
pub(crate) fn storage_bits(ty: Type, pointer_bits: u8) -> u32 {
    lane_bits(ty.element, pointer_bits) * u32::from(ty.lanes.min)
}

impl Form {
    /// A row for any lane types that needs no feature, folds nothing, and is plain in LLVM IR.
    pub fn new(mnemonic: impl Into<String>, op: Op, size: Size, families: &'static [Family]) -> Self {
        Self {
            mnemonic: mnemonic.into(),
            op,
            size,
            result: None,
            source: None,
            masked: false,
            needs: Features::empty(),
            unless: None,
            guard: |_| true,
            control: None,
            folds: Folds::default(),
            families,
            llvm: Spelling::Plain,
            encoding: Encoding::None,
        }
    }

    fn fits(&self, site: &Site, source: Scalar) -> bool {
        let instruction = site.instruction;
        self.result.is_none_or(|element| element == instruction.ty.element)
            && self.source.is_none_or(|element| element == source)
            && self.masked == instruction.mask.or(instruction.length).is_some()
            && site.target.has(self.needs)
            && !self.unless.is_some_and(|features| site.target.has(features))
            && (self.guard)(site)
            && self.control.is_none_or(|control| control(site).is_some())
    }
}

/// What rows are filed under.
#[derive(PartialEq, Eq, Hash)]
enum Pattern {
    Exactly(Op),
    Kind(Discriminant<Op>),
}

impl Pattern {
    fn of(op: &Op) -> Self {
        match op {
            Op::Machine(MachineOp::Ternary(_)) => Self::Exactly(Op::Machine(MachineOp::Ternary(0))),
            Op::Unary(_)
            | Op::Binary(_)
            | Op::Cast(_)
            | Op::Compound(_)
            | Op::Machine(_)
            | Op::Shading(_)
            | Op::Reduce(_)
            | Op::Scan(_) => Self::Exactly(op.clone()),
            _ => Self::Kind(discriminant(op)),
        }
    }
}

/// The rows of one architecture. Of those that fit, the first one added wins.
#[derive(Default)]
pub(crate) struct Forms(FxHashMap<(Pattern, Size), Vec<Form>>);

impl Forms {
    pub fn add(&mut self, form: Form) {
        self.0.entry((Pattern::of(&form.op), form.size)).or_default().push(form);
    }

    /// Adds the operations on vectors of `size` that only read a register as another type.
    pub fn add_reinterpretations(&mut self, size: Size) {
        let mut add = |op, guard| self.add(Form { guard, encoding: Encoding::Copy, ..Form::new("", op, size, &[]) });
        add(Op::Slice(0), |site| site.instruction.op == Op::Slice(0));
        add(Op::Concat, |site| (1..site.instruction.operands.len()).all(|place| site.operand(place).op == Op::Poison));
        add(Op::Cast(CastOp::Bitcast), |site| {
            [site.source(), site.instruction.ty].iter().all(|ty| ty.is_vector() && !ty.is_boolean())
        });
        add(Op::Cast(CastOp::IntToPtr), |_| true);
        add(Op::Machine(MachineOp::AsMask), |_| true);
        add(Op::Cast(CastOp::Extend(Sign::Signed)), |site| {
            site.source().element == Scalar::Mask(site.instruction.ty.bits() as u8)
        });
    }

    /// Every row, in no particular order.
    #[cfg(test)]
    pub fn iter(&self) -> impl Iterator<Item = &Form> {
        self.0.values().flatten()
    }

    pub fn find(&self, site: &Site) -> Option<&Form> {
        let rows = self.0.get(&(Pattern::of(&site.instruction.op), site.size()))?;
        let source = site.source().element;
        rows.iter().find(|form| form.fits(site, source))
    }
}
