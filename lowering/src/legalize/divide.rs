//! Integer division without a division instruction.

use vplan_core::ir::BinaryOp::*;
use vplan_core::ir::*;

use super::Legalizer;

impl Legalizer<'_> {
    /// A quotient or remainder by a constant, through a multiplication by its reciprocal.
    pub(super) fn divide_by_constant(&mut self, op: BinaryOp, x: Value, y: Value, flags: Flags) -> Option<Value> {
        let (ty, sign) = (self.type_of(x), op.division_sign());
        let divisor = sign.read(self.as_constant(y).filter(|&bits| bits != 0)?, ty.bits());
        if !ty.is_vector() && ty.bits() != 32 && ty.bits() != 64 {
            let [x, y] = [x, y].map(|value| self.resize(sign, value, ty.bits().next_multiple_of(32)));
            let result = self.binary(op, x, y);
            return Some(self.resize(sign, result, ty.bits()));
        }
        let magnitude = divisor.unsigned_abs() as u64;
        let is_natural = sign == Sign::Unsigned || self.range(x).least() >= 0;
        let mut quotient = match magnitude.is_power_of_two() {
            true if is_natural => self.binary_constant(LShr, x, magnitude.ilog2().into()),
            true if flags.contains(Flags::EXACT) || magnitude == 1 => {
                self.binary_constant(AShr, x, magnitude.ilog2().into())
            }
            true => self.shift_towards_zero(x, magnitude.ilog2()),
            false if is_natural => self.unsigned_quotient(x, magnitude),
            false => self.signed_quotient(x, magnitude),
        };
        if divisor < 0 {
            quotient = self.negate(quotient);
        }
        Some(self.finish_division(op, x, y, quotient))
    }

    /// The result of the division or remainder `op`, given its quotient.
    pub fn finish_division(&mut self, op: BinaryOp, x: Value, y: Value, quotient: Value) -> Value {
        if matches!(op, SDiv | UDiv) {
            return quotient;
        }
        let multiple = self.binary(Mul, quotient, y);
        self.binary(Sub, x, multiple)
    }

    fn shift_towards_zero(&mut self, x: Value, shift: u32) -> Value {
        let bits = self.type_of(x).bits();
        let negative = if shift == 1 { x } else { self.binary_constant(AShr, x, (bits - 1).into()) };
        let bias = self.binary_constant(LShr, negative, (bits - shift).into());
        let biased = self.binary(Add, x, bias);
        self.binary_constant(AShr, biased, shift.into())
    }

    fn multiply_high(&mut self, sign: Sign, x: Value, factor: u128) -> Value {
        let factor = self.constant(self.type_of(x), factor as u64);
        self.compound(Compound::MulHigh(sign), &[x, factor])
    }

    fn unsigned_quotient(&mut self, x: Value, divisor: u64) -> Value {
        let (bits, range) = (self.type_of(x).bits(), self.range(x));
        let greatest = if range.least() >= 0 { range.greatest() as u64 } else { low_bits(bits) };
        if let Some((factor, shift)) = reciprocal(divisor, greatest, bits) {
            let high = self.multiply_high(Sign::Unsigned, x, factor);
            return self.binary_constant(LShr, high, shift.into());
        }
        if divisor.is_multiple_of(2) {
            let shifted = self.binary_constant(LShr, x, divisor.trailing_zeros().into());
            return self.unsigned_quotient(shifted, divisor >> divisor.trailing_zeros());
        }
        // The factor has one bit too many: multiply by the rest, and add `x` without overflowing.
        let shift = divisor.ilog2();
        let rest = (((2 << shift) - u128::from(divisor)) << bits) / u128::from(divisor) + 1;
        let high = self.multiply_high(Sign::Unsigned, x, rest);
        let gap = self.binary(Sub, x, high);
        let half = self.binary_constant(LShr, gap, 1);
        let sum = self.binary(Add, half, high);
        self.binary_constant(LShr, sum, shift.into())
    }

    fn signed_quotient(&mut self, x: Value, divisor: u64) -> Value {
        let bits = self.type_of(x).bits();
        let (factor, shift) = reciprocal(divisor, 1 << (bits - 1), bits).expect("one spare bit is always enough");
        let mut high = self.multiply_high(Sign::Signed, x, factor);
        if factor >> (bits - 1) == 1 {
            high = self.binary(Add, high, x);
        }
        let (floor, negative) =
            (self.binary_constant(AShr, high, shift.into()), self.binary_constant(LShr, x, (bits - 1).into()));
        self.binary(Add, floor, negative)
    }

    /// Divides lanes of at most 32 bits as floats with over twice their digits, where rounding cannot reach the next
    /// integer. Arbitrary lanes do no harm, since floats do not trap.
    pub fn divide_as_floats(&mut self, op: BinaryOp, x: Value, y: Value) -> Option<Value> {
        let (ty, sign) = (self.type_of(x), op.division_sign());
        let is_small = |graph: &Self, bits| [x, y].iter().all(|&value| graph.range(value).fits(sign, bits));
        let float = match ty.bits() {
            _ if self.function.rules.strict_floats => return None,
            ..=16 => Scalar::F32,
            _ if is_small(self, 23) => Scalar::F32,
            32 => Scalar::F64,
            _ => return None,
        };
        let [dividend, divisor] = [x, y].map(|value| self.cast(CastOp::IntToFloat(sign), value, float));
        let exact = self.binary(FDiv, dividend, divisor);
        let read_as = if float == Scalar::F32 || self.range(x).least() >= 0 { Sign::Signed } else { sign };
        let quotient = self.cast(CastOp::FloatToInt(read_as), exact, Scalar::Int(32));
        let quotient = self.resize(sign, quotient, ty.bits());
        Some(self.finish_division(op, x, y, quotient))
    }
}

/// A factor of `bits` bits and a shift such that `x * factor >> (bits + shift)` is `x / divisor` up to `greatest`.
fn reciprocal(divisor: u64, greatest: u64, bits: u32) -> Option<(u128, u32)> {
    (0..=divisor.ilog2()).find_map(|shift| {
        let scale = 1u128 << (bits + shift);
        let factor = scale.div_ceil(divisor.into());
        let error = factor * u128::from(divisor) - scale;
        (error * u128::from(greatest) < scale).then_some((factor, shift))
    })
}
