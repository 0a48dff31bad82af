//! The built-in functions that GPUs have instructions for, in the IR's arithmetic.

use vplan_core::ir::BinaryOp::{self, *};
use vplan_core::ir::compound::math::{Math, MathFunction};
use vplan_core::ir::{CastOp, Compound, Emit, Flags, Half, HalfOp, Op, Predicate, Sign, Type, UnaryOp};
use vplan_core::plan::RecipeId;
use vplan_core::shading::Transcendental;

use super::texel::Number;
use super::{Code, unsupported};
use crate::Result;
use crate::lift::Leaves;

/// A function of scalars or vectors. Where a result has two members, all of the first comes before the second.
#[derive(Clone, Copy, Debug)]
pub enum Function {
    /// Packs numbers of this many bits into a word.
    Pack(Number, u32),
    /// The same for integers, which are cut and not clamped.
    PackLow,
    Unpack(Number, u32),
    DotPacked(Sign),
    /// The others work by component.
    Each(Each),
}

/// A function of one component of each operand.
#[derive(Clone, Copy, Debug)]
pub enum Each {
    Modf,
    Frexp,
    Ldexp,
    QuantizeToF16,
    ExtractBits(Sign),
    InsertBits,
    CountOnes,
    ReverseBits,
    FirstTrailingBit,
    FirstLeadingBit(Sign),
    IsInfinite,
    /// The remainder of a quotient that is rounded in this way.
    Remainder(UnaryOp),
    /// A sum or difference and its carry, or the halves of a product.
    Extended(BinaryOp, Sign),
}

impl Each {
    /// The type of each operand.
    fn takes(self) -> &'static [Type] {
        match self {
            Self::Modf | Self::Frexp | Self::QuantizeToF16 | Self::IsInfinite => &[Type::F32],
            Self::Ldexp => &[Type::F32, Type::I32],
            Self::Remainder(_) => &[Type::F32; 2],
            Self::CountOnes | Self::ReverseBits | Self::FirstTrailingBit | Self::FirstLeadingBit(_) => &[Type::I32],
            Self::Extended(..) => &[Type::I32; 2],
            Self::ExtractBits(_) => &[Type::I32; 3],
            Self::InsertBits => &[Type::I32; 4],
        }
    }
}

impl Code<'_> {
    pub fn transcendental(&mut self, function: Transcendental, operands: &[RecipeId]) -> RecipeId {
        let (x, one) = (operands[0], self.float(Type::F32, 1.0));
        let own = match function {
            Transcendental::InverseSqrt => {
                let root = self.unary(UnaryOp::Sqrt, x);
                return self.binary(FDiv, one, root);
            }
            Transcendental::Asinh | Transcendental::Acosh => {
                // The logarithm of `x + sqrt(x * x + 1)` or of `x + sqrt(x * x - 1)`, with no square that could overflow.
                let (magnitude, is_sine) = (self.unary(UnaryOp::FAbs, x), function == Transcendental::Asinh);
                let (base, root) = if is_sine {
                    (magnitude, self.elementary(MathFunction::Hypot, &[x, one]))
                } else {
                    let [below, above] = [FSub, FAdd].map(|op| self.binary(op, x, one));
                    let [below, above] = [below, above].map(|factor| self.unary(UnaryOp::Sqrt, factor));
                    (x, self.binary(FMul, below, above))
                };
                let sum = self.binary(FAdd, base, root);
                let logarithm = self.elementary(MathFunction::Log, &[sum]);
                return self.compound(Compound::CopySign, &[logarithm, x]);
            }
            Transcendental::Atanh => {
                let (twice, rest) = (self.binary(FAdd, x, x), self.binary(FSub, one, x));
                let (ratio, half) = (self.binary(FDiv, twice, rest), self.float(Type::F32, 0.5));
                let logarithm = self.elementary(MathFunction::Log1p, &[ratio]);
                return self.binary(FMul, logarithm, half);
            }
            _ => crate::lift::same_name!(function, Transcendental => MathFunction:
                Exp2 Log2 Pow Sin Cos Asin Acos Atan Atan2 Sinh Cosh Tanh),
        };
        self.elementary(own.expect("the IR has the rest"), operands)
    }

    fn elementary(&mut self, function: MathFunction, operands: &[RecipeId]) -> RecipeId {
        Math { function, is_approximate: true }.emit(&mut **self, operands, Flags::empty())
    }

    pub fn function(&mut self, function: Function, operands: &[Leaves]) -> Result<Leaves> {
        let takes = match function {
            Function::Pack(number, _) => &[number.ty()][..],
            Function::PackLow | Function::Unpack(..) => &[Type::I32],
            Function::DotPacked(_) => &[Type::I32; 2],
            Function::Each(each) => each.takes(),
        };
        let fits = |(all, &ty): (&Leaves, &Type)| !all.is_empty() && all.iter().all(|&leaf| self.type_of(leaf) == ty);
        if operands.len() != takes.len() || !operands.iter().zip(takes).all(fits) {
            return Err(unsupported(format_args!("{function:?} with these types")));
        }
        let (x, nothing) = (&operands[0], self.index(0));
        let only = match function {
            Function::Pack(number, bits) => (0..32 / bits).zip(x).fold(nothing, |word, (place, &value)| {
                let field = self.encode(number, bits, value);
                self.place_field(word, field, place * bits)
            }),
            Function::PackLow => (0..4).zip(x).fold(nothing, |word, (place, &value)| {
                let field = self.binary_constant(And, value, 0xff);
                self.place_field(word, field, place * 8)
            }),
            Function::Unpack(number, bits) => {
                return Ok((0..32 / bits).map(|place| self.decode(number, bits, x[0], place * bits)).collect());
            }
            Function::DotPacked(sign) => (0..4).fold(nothing, |sum, place| {
                let [x, y] = [0, 1].map(|side| self.decode(Number::Integer(sign), 8, operands[side][0], place * 8));
                let product = self.binary(Mul, x, y);
                self.binary(Add, sum, product)
            }),
            Function::Each(each) => {
                let at = |place: usize| operands.iter().map(|all| all[place % all.len()]).collect::<Leaves>();
                let (firsts, seconds): (Leaves, Vec<_>) = (0..x.len()).map(|place| self.each(each, &at(place))).unzip();
                return Ok(firsts.into_iter().chain(seconds.into_iter().flatten()).collect());
            }
        };
        Ok(Leaves::from_elem(only, 1))
    }

    pub fn each(&mut self, each: Each, operands: &[RecipeId]) -> (RecipeId, Option<RecipeId>) {
        let (x, y) = (operands[0], operands[1.min(operands.len() - 1)]);
        let only = match each {
            Each::Modf => {
                let whole = self.unary(UnaryOp::RoundToZero, x);
                return (self.binary(FSub, x, whole), Some(whole));
            }
            Each::Frexp => return self.take_apart(x),
            Each::Ldexp => self.scale_by_power(x, y),
            Each::QuantizeToF16 => {
                let half = self.emit(HalfOp::Narrow(Half::F16).into(), Type::I16, &[x]);
                self.emit(HalfOp::Widen(Half::F16).into(), Type::F32, &[half])
            }
            Each::ExtractBits(sign) => self.extract_bits(sign, x, [y, operands[2]]),
            Each::InsertBits => {
                let [start, count] = self.field([operands[2], operands[3]]);
                let [ones, moved] = [self.low_ones(count), y].map(|bits| self.binary(Shl, bits, start));
                let changes = self.binary(Xor, x, moved);
                let changes = self.binary(And, changes, ones);
                self.binary(Xor, x, changes)
            }
            Each::CountOnes => self.unary(UnaryOp::CountOnes, x),
            Each::ReverseBits => self.compound(Compound::BitReverse, &[x]),
            Each::FirstTrailingBit => {
                let opposite = self.negate(x);
                let lowest = self.binary(And, x, opposite);
                return self.each(Each::FirstLeadingBit(Sign::Unsigned), &[lowest]);
            }
            Each::FirstLeadingBit(sign) => {
                let signs = if sign == Sign::Signed { self.binary_constant(AShr, x, 31) } else { self.index(0) };
                let (magnitude, top) = (self.binary(Xor, x, signs), self.index(31));
                let zeros = self.unary(UnaryOp::LeadingZeros, magnitude);
                self.binary(Sub, top, zeros)
            }
            Each::IsInfinite => {
                let (magnitude, infinity) = (self.unary(UnaryOp::FAbs, x), self.float(Type::F32, f64::INFINITY));
                self.compare(Predicate::OEQ, magnitude, infinity)
            }
            Each::Remainder(rounding) => {
                let quotient = self.binary(FDiv, x, y);
                let whole = self.unary(rounding, quotient);
                let taken = self.binary(FMul, y, whole);
                self.binary(FSub, x, taken)
            }
            Each::Extended(Mul, sign) => {
                return (self.binary(Mul, x, y), Some(self.compound(Compound::MulHigh(sign), &[x, y])));
            }
            Each::Extended(op, sign) => {
                let carries = self.emit(Op::Compound(Compound::Overflows(op, sign)), Type::BOOL, &[x, y]);
                return (self.binary(op, x, y), Some(self.resize(Sign::Unsigned, carries, 32)));
            }
        };
        (only, None)
    }

    /// The start and the count of a field, cut so that it is within a word. A field at its very end starts at zero.
    fn field(&mut self, [start, count]: [RecipeId; 2]) -> [RecipeId; 2] {
        let (start, all) = (self.binary_constant(UMin, start, 32), self.index(32));
        let room = self.binary(Sub, all, start);
        [self.binary_constant(And, start, 31), self.binary(UMin, count, room)]
    }

    /// A word with its `count` low bits set, for up to 32.
    fn low_ones(&mut self, count: RecipeId) -> RecipeId {
        let (unused, ones) = (self.negate(count), self.index(u64::MAX));
        let (unused, is_empty) =
            (self.binary_constant(And, unused, 31), self.compare_constant(Predicate::EQ, count, 0));
        let ones = self.binary(LShr, ones, unused);
        self.select(is_empty, count, ones)
    }

    fn extract_bits(&mut self, sign: Sign, word: RecipeId, field: [RecipeId; 2]) -> RecipeId {
        let [start, count] = self.field(field);
        let (moved, ones) = (self.binary(LShr, word, start), self.low_ones(count));
        let bits = self.binary(And, moved, ones);
        if sign == Sign::Unsigned {
            return bits;
        }
        let below = self.binary_constant(LShr, ones, 1);
        let top = self.binary(Xor, ones, below);
        let flipped = self.binary(Xor, bits, top);
        self.binary(Sub, flipped, top)
    }

    /// A fraction from a half to one and an exponent. A subnormal counts as zero, as shaders allow.
    fn take_apart(&mut self, x: RecipeId) -> (RecipeId, Option<RecipeId>) {
        let bits = self.cast(CastOp::Bitcast, x, Type::I32.element);
        let biased = self.decode(Number::Integer(Sign::Unsigned), 8, bits, 23);
        let (is_zero, exponent) =
            (self.compare_constant(Predicate::EQ, biased, 0), self.binary_constant(Sub, biased, 126));
        let [sign, rest] = [0x8000_0000, 0x807f_ffff].map(|kept| self.binary_constant(And, bits, kept));
        let fraction = self.binary_constant(Or, rest, 126 << 23);
        let fraction = self.select(is_zero, sign, fraction);
        (self.cast(CastOp::Bitcast, fraction, Type::F32.element), Some(self.select(is_zero, biased, exponent)))
    }

    /// In two steps, since a power that a float cannot hold may give a product that it can.
    fn scale_by_power(&mut self, x: RecipeId, exponent: RecipeId) -> RecipeId {
        let raised = self.binary_constant(SMax, exponent, -252i64 as u64);
        let exponent = self.binary_constant(SMin, raised, 254);
        let half = self.binary_constant(AShr, exponent, 1);
        [half, self.binary(Sub, exponent, half)].into_iter().fold(x, |x, part| {
            let biased = self.binary_constant(Add, part, 127);
            let bits = self.binary_constant(Shl, biased, 23);
            let power = self.cast(CastOp::Bitcast, bits, Type::F32.element);
            self.binary(FMul, x, power)
        })
    }
}
