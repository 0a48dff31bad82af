//! Textures as buffers of texels, row after row with no padding, and the numbers that are packed in those.

use vplan_core::ir::BinaryOp::*;
use vplan_core::ir::{CastOp, Compound, Emit, Half, HalfOp, Predicate, Sign, Type, low_bits};
use vplan_core::plan::RecipeId;
use vplan_core::shading::cpu::Primitive;

use super::{Code, Pipeline, Slot, unsupported};
use crate::lift::Leaves;
use crate::{Error, Result};

/// How the bits of a field are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Number {
    Integer(Sign),
    /// As a share of the greatest integer.
    Normalized(Sign),
    Float,
}

impl Number {
    /// What a shader gets of it.
    pub fn ty(self) -> Type {
        if let Self::Integer(_) = self { Type::I32 } else { Type::F32 }
    }
}

/// The layout of a texel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Format {
    /// WebGPU's name for it.
    pub name: String,
    number: Number,
    /// From the lowest bits on, which component each field is, and its bits.
    fields: Vec<(usize, u32)>,
}

impl Format {
    fn named(name: &str) -> Option<Self> {
        let name = name.to_ascii_lowercase();
        let (layout, number) = name.split_at(name.rfind(|letter: char| letter.is_ascii_digit())? + 1);
        let number = match number {
            "uint" => Number::Integer(Sign::Unsigned),
            "sint" => Number::Integer(Sign::Signed),
            "unorm" => Number::Normalized(Sign::Unsigned),
            "snorm" => Number::Normalized(Sign::Signed),
            "float" => Number::Float,
            _ => return None,
        };
        let (channels, bits) = layout.split_at(layout.find(|letter: char| letter.is_ascii_digit())?);
        let fields = match (channels, bits, number) {
            ("rgb", "10a2", Number::Integer(Sign::Unsigned) | Number::Normalized(Sign::Unsigned)) => {
                vec![(0, 10), (1, 10), (2, 10), (3, 2)]
            }
            ("bgra", "8", Number::Normalized(Sign::Unsigned)) => vec![(2, 8), (1, 8), (0, 8), (3, 8)],
            (_, "8", Number::Float) | (_, "32", Number::Normalized(_)) => return None,
            ("r" | "rg" | "rgba", "8" | "16" | "32", _) => (0..channels.len()).zip([bits.parse().ok()?; 4]).collect(),
            _ => return None,
        };
        Some(Self { name, number, fields })
    }

    /// The size of a texel.
    pub fn bytes(&self) -> u32 {
        self.fields.iter().map(|field| field.1).sum::<u32>() / 8
    }

    /// Each field's component, bits, and first bit.
    fn places(&self) -> impl Iterator<Item = (usize, u32, u32)> {
        self.fields.iter().scan(0, |end, &(component, bits)| {
            *end += bits;
            Some((component, bits, *end - bits))
        })
    }
}

/// A texture that a shader uses.
pub struct Image {
    pub variable: usize,
    format: Format,
}

impl Code<'_> {
    /// The texture at `slot`. Its type has either `stated` a format, or only says what kind of `number` it gives.
    pub fn image(
        &mut self,
        pipeline: &Pipeline,
        (slot, name): (Slot, &str),
        stated: Option<String>,
        number: Option<Number>,
    ) -> Result<Image> {
        let given = pipeline.formats.iter().rfind(|given| given.0 == slot).map(|given| given.1.clone());
        let usual = match number {
            Some(Number::Integer(sign)) => sign.pick("rgba8sint", "rgba8uint"),
            _ => "rgba8unorm",
        };
        let wanted = given.or(stated.clone()).unwrap_or(usual.into());
        let format = Format::named(&wanted).ok_or_else(|| unsupported(format_args!("the texel format `{wanted}`")))?;
        let is_alike =
            |number: Number| number == format.number || (number.ty(), format.number.ty()) == (Type::F32, Type::F32);
        if stated.is_some_and(|stated| stated != format.name) || !number.is_none_or(is_alike) {
            let (group, binding) = slot;
            return Err(Error::new(None, format!("the type of binding {group}:{binding} rules out `{wanted}`")));
        }
        Ok(Image { variable: self.resource(Some(slot), name, format.bytes(), Some(format.clone())), format })
    }

    /// The offset of the texel at up to three `coordinates` of this `level`, and whether there is one.
    pub fn texel(&mut self, image: &Image, coordinates: &[RecipeId], level: Option<RecipeId>) -> [RecipeId; 2] {
        let (mut index, level) = (self.index(0), level.unwrap_or_else(|| self.index(0)));
        let mut exists = self.compare_constant(Predicate::EQ, level, 0);
        for (axis, &coordinate) in coordinates.iter().enumerate().take(3).rev() {
            let extent = self.setting(Primitive::Extent(image.variable, axis));
            let (first, is_within) =
                (self.binary(Mul, index, extent), self.compare(Predicate::ULT, coordinate, extent));
            (index, exists) = (self.binary(Add, first, coordinate), self.binary(And, exists, is_within));
        }
        [self.binary_constant(Mul, index, image.format.bytes().into()), exists]
    }

    pub fn extents(&mut self, image: &Image, axes: std::ops::Range<usize>) -> Leaves {
        axes.take_while(|&axis| axis < 3).map(|axis| self.setting(Primitive::Extent(image.variable, axis))).collect()
    }

    /// All four components. Those that the format lacks are zero, but for an alpha of one.
    pub fn load_texel(&mut self, Image { variable, format }: &Image, place: [RecipeId; 2]) -> Leaves {
        let (width, ty) = (format.bytes().min(4), format.number.ty());
        let words = self.load(*variable, place, (Type::int(8 * width), width), format.bytes() / width);
        let (zero, one) = (self.constant(ty, 0), if ty.is_float() { self.float(ty, 1.0) } else { self.index(1) });
        let mut components = Leaves::from_slice(&[zero, zero, zero, one]);
        for (component, bits, start) in format.places() {
            let word = self.resize(Sign::Unsigned, words[start as usize / 32], 32);
            components[component] = self.decode(format.number, bits, word, start % 32);
        }
        components
    }

    pub fn store_texel(&mut self, image: &Image, place: [RecipeId; 2], components: &[RecipeId]) -> Result<()> {
        let (format, width) = (&image.format, image.format.bytes().min(4));
        let mut words = vec![self.index(0); (format.bytes() / width) as usize];
        for (component, bits, start) in format.places() {
            let value = components.get(component).filter(|&&value| self.type_of(value) == format.number.ty());
            let value = *value.ok_or_else(|| unsupported("a texel that does not fit its format"))?;
            let (field, word) = (self.encode(format.number, bits, value), &mut words[start as usize / 32]);
            *word = self.place_field(*word, field, start % 32);
        }
        let words: Leaves = words.into_iter().map(|word| self.resize(Sign::Unsigned, word, 8 * width)).collect();
        self.store(image.variable, place, width, &words);
        Ok(())
    }

    pub fn place_field(&mut self, word: RecipeId, field: RecipeId, start: u32) -> RecipeId {
        let moved = self.binary_constant(Shl, field, start.into());
        self.binary(Or, word, moved)
    }

    /// The number in the `bits` of `word` from `start` on.
    pub fn decode(&mut self, number: Number, bits: u32, word: RecipeId, start: u32) -> RecipeId {
        let field = if let Number::Integer(Sign::Signed) | Number::Normalized(Sign::Signed) = number {
            let raised = self.binary_constant(Shl, word, (32 - start - bits).into());
            self.binary_constant(AShr, raised, (32 - bits).into())
        } else {
            let lowered = self.binary_constant(LShr, word, start.into());
            self.binary_constant(And, lowered, low_bits(bits))
        };
        match number {
            Number::Integer(_) => field,
            Number::Normalized(sign) => {
                let whole = self.cast(CastOp::IntToFloat(Sign::Signed), field, Type::F32.element);
                let [greatest, least] = [sign.greatest(bits) as f64, -1.0].map(|bound| self.float(Type::F32, bound));
                let share = self.binary(FDiv, whole, greatest);
                if sign == Sign::Signed { self.binary(FGreater, share, least) } else { share }
            }
            Number::Float if bits == 16 => {
                let half = self.resize(Sign::Unsigned, field, 16);
                self.emit(HalfOp::Widen(Half::F16).into(), Type::F32, &[half])
            }
            Number::Float => self.cast(CastOp::Bitcast, field, Type::F32.element),
        }
    }

    /// The nearest that `bits` can hold of `value`, with zeros above them.
    pub fn encode(&mut self, number: Number, bits: u32, value: RecipeId) -> RecipeId {
        let field = match number {
            Number::Integer(sign) => {
                let raised = self.binary_constant(sign.pick(SMax, UMax), value, sign.least(bits) as u64);
                self.binary_constant(sign.pick(SMin, UMin), raised, sign.greatest(bits) as u64)
            }
            Number::Normalized(sign) => {
                let bounds = [sign.pick(-1.0, 0.0), 1.0, sign.greatest(bits) as f64];
                let [least, one, greatest] = bounds.map(|bound| self.float(Type::F32, bound));
                let raised = self.compound(Compound::MaxNum, &[value, least]);
                let share = self.binary(FLesser, raised, one);
                let scaled = self.binary(FMul, share, greatest);
                let whole = self.unary(vplan_core::ir::UnaryOp::RoundToEven, scaled);
                self.cast(CastOp::FloatToInt(Sign::Signed), whole, Type::I32.element)
            }
            Number::Float if bits == 16 => {
                let half = self.emit(HalfOp::Narrow(Half::F16).into(), Type::I16, &[value]);
                self.resize(Sign::Unsigned, half, 32)
            }
            Number::Float => self.cast(CastOp::Bitcast, value, Type::I32.element),
        };
        self.binary_constant(And, field, low_bits(bits))
    }
}
