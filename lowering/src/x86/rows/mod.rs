//! The vector forms, and the notation that they are written in.
//!
//! A row has AVX's mnemonic and operands. Without AVX it stands for SSE's instruction, which overwrites its first input.

mod arithmetic;
mod half;
mod lanes;
mod masks;
mod memory;

use vplan_core::ir::{Op, Scalar};
use vplan_costmodel::{Family, Features};

use super::{FULL_AVX512, Format, Slot};
use crate::Encoding;
use crate::form::Forms;
use crate::{Form, Inactive, Site, Size, Spelling};

type Guard = fn(&Site) -> bool;

const I8: Scalar = Scalar::Int(8);
const I16: Scalar = Scalar::Int(16);
const I32: Scalar = Scalar::Int(32);
const I64: Scalar = Scalar::Int(64);
const BIT: Scalar = Scalar::Int(1);

/// Each integer lane type, with its letter in mnemonics.
const INTEGERS: [(Scalar, &str); 4] = [(I8, "b"), (I16, "w"), (I32, "d"), (I64, "q")];

/// The same for floats.
const FLOATS: [(Scalar, &str); 2] = [(Scalar::F32, "ps"), (Scalar::F64, "pd")];

const SIZES: [Size; 3] = [Size::Bits128, Size::Bits256, Size::Bits512];

pub(super) fn add_forms(forms: &mut Forms) {
    SIZES.into_iter().chain([Size::Mask]).for_each(|size| forms.add_reinterpretations(size));
    arithmetic::add_forms(forms);
    half::add_forms(forms);
    lanes::add_forms(forms);
    masks::add_forms(forms);
    memory::add_forms(forms);
}

/// When an instruction came, which tells the sizes that it has and what each of them needs.
#[derive(Clone, Copy)]
enum Era {
    /// With these features at 128 bits; AVX2, or AVX for floats, and AVX-512 widened it.
    Since(Features),
    /// Likewise, but AVX-512 has another instruction for the job.
    Vex(Features),
    /// With this part of AVX-512.
    Evex(Features),
}

const SSE2: Era = Era::Since(Features::SSE2);
const SSSE3: Era = Era::Since(Features::SSSE3);
const SSE41: Era = Era::Since(Features::SSE41);
const AVX2: Era = Era::Since(Features::AVX2);
const AVX512: Era = Era::Evex(Features::AVX512F);

/// A form at every size that it has.
#[derive(Clone)]
struct Row {
    form: Form,
    sizes: &'static [Size],
    intrinsics: Option<[&'static str; 3]>,
    /// The lane type that decides which part of AVX-512 has it, if not the narrowest.
    rated_as: Option<Scalar>,
}

/// A row for `assembly`, such as `vpaddd d, 0, 1`; see [`Slot::list`].
fn row(op: Op, assembly: &str, families: &'static [Family]) -> Row {
    let (mnemonic, operands) = assembly.split_once(' ').unwrap_or((assembly, ""));
    let encoding =
        if operands.is_empty() { Encoding::None } else { Encoding::X86(Format::Instruction(Slot::list(operands))) };
    Row {
        form: Form { encoding, ..Form::new(mnemonic, op, Size::Bits128, families) },
        sizes: &SIZES,
        intrinsics: None,
        rated_as: None,
    }
}

impl Row {
    fn edit(mut self, edit: impl FnOnce(&mut Form)) -> Self {
        edit(&mut self.form);
        self
    }

    fn of(self, result: Scalar) -> Self {
        self.edit(|form| form.result = Some(result))
    }

    fn from(self, source: Scalar) -> Self {
        self.edit(|form| form.source = Some(source))
    }

    fn when(self, guard: Guard) -> Self {
        self.edit(|form| form.guard = guard)
    }

    fn control(self, control: fn(&Site) -> Option<i64>) -> Self {
        self.edit(|form| form.control = Some(control))
    }

    fn at(self, sizes: &'static [Size]) -> Self {
        Self { sizes, ..self }
    }

    fn encoded(self, encoding: Encoding) -> Self {
        self.edit(|form| form.encoding = encoding)
    }

    /// It is for accesses that have a mask.
    fn masked(self) -> Self {
        self.edit(|form| form.masked = true)
    }

    fn memory(self, place: u8) -> Self {
        self.edit(|form| form.folds.memory = Some(place))
    }

    fn immediate(self, place: u8) -> Self {
        self.edit(|form| form.folds.immediate = Some((place, (0, 63))))
    }

    fn commutes(self, commutes: bool) -> Self {
        self.edit(|form| form.folds.commutes = commutes)
    }

    fn write_mask(self) -> Self {
        self.edit(|form| form.folds.write_mask = true)
    }

    fn mask_operand(self, place: u8, inactive: Inactive) -> Self {
        self.edit(|form| form.folds.mask_operand = Some((place, inactive)))
    }

    /// The usual arithmetic: it takes a write mask, and memory or, for wide lanes, a broadcast at `place`.
    fn lane_wise(self, place: u8) -> Self {
        let broadcast = self.narrowest_bits() >= 32;
        self.memory(place).write_mask().edit(|form| form.folds.broadcast = broadcast)
    }

    /// LLVM knows it, at each size, as `llvm.x86.` followed by these.
    fn intrinsics(self, names: [&'static str; 3]) -> Self {
        Self { intrinsics: Some(names), ..self }
    }

    fn rated_as(self, element: Scalar) -> Self {
        Self { rated_as: Some(element), ..self }
    }

    fn elements(&self) -> impl Iterator<Item = Scalar> {
        [self.form.result, self.form.source].into_iter().flatten().filter(|element| element.bits(64) > 1)
    }

    fn narrowest_bits(&self) -> u32 {
        self.elements().map(|element| element.bits(64)).min().unwrap_or(32)
    }

    /// Adds the row for each size of its era.
    fn add(self, forms: &mut Forms, era: Era) {
        let is_float = self.elements().any(|element| matches!(element, Scalar::F32 | Scalar::F64));
        let avx = if is_float { Features::AVX } else { Features::AVX2 };
        let rated_bits = self.rated_as.map_or(self.narrowest_bits(), |element| element.bits(64));
        let avx512 = if rated_bits < 32 { Features::AVX512BW } else { Features::AVX512F };
        for &size in self.sizes {
            let (needs, unless) = match (era, size) {
                (Era::Since(first), Size::Bits256) => (first | avx, None),
                (Era::Since(first), Size::Bits512) => (first | avx512, None),
                (Era::Since(first), _) => (first, None),
                (Era::Vex(_), Size::Bits512) => continue,
                (Era::Vex(first), Size::Bits256) => (first | avx, Some(FULL_AVX512)),
                (Era::Vex(first), _) => (first, Some(FULL_AVX512)),
                (Era::Evex(part), Size::Bits512) => (part | avx512, None),
                (Era::Evex(part), Size::Mask) => (part, None),
                (Era::Evex(part), _) => (part | FULL_AVX512, None),
            };
            forms.add(Form { size, needs, unless, llvm: self.spelling(size), ..self.form.clone() });
        }
    }

    fn spelling(&self, size: Size) -> Spelling {
        let name =
            self.intrinsics.zip(SIZES.iter().position(|&other| other == size)).map(|(names, place)| names[place]);
        let arguments = match self.form.encoding.tied_operand() {
            Some(_) => "$0, $1, $2",
            None => "$0, $1",
        };
        name.map_or(self.form.llvm.clone(), |name| Spelling::Call(format!("llvm.x86.{name}({arguments})")))
    }
}

/// The bits that the lanes of `ty` take.
fn bits_of(ty: vplan_core::ir::Type) -> u32 {
    crate::form::storage_bits(ty, 64)
}

/// Whether the instruction's widest vector fills its register.
fn is_whole(site: &Site) -> bool {
    bits_of(site.widest()) >= 128
}
