//! The value of each lane-wise primitive on one lane.
//!
//! A lane is its bits in a `u64`, zero above its width. Promises are not looked at here.

use std::cmp::Ordering;

use super::*;

/// Why an operation has no value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NoValue {
    /// The result is poison.
    Poison,
    /// Running it is undefined.
    Undefined,
}

/// The bits of `value` as a float of type `element`.
pub fn float_bits(value: f64, element: Scalar) -> u64 {
    if element == Scalar::F32 { (value as f32).to_bits().into() } else { value.to_bits() }
}

/// The float of type `element` that has these bits.
pub fn float_value(bits: u64, element: Scalar) -> f64 {
    if element == Scalar::F32 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits) }
}

/// Applies `op`, if it is a lane-wise primitive, to lanes whose first has type `from`.
pub fn lane(op: &Op, from: Scalar, to: Scalar, operands: &[u64]) -> Option<Result<u64, NoValue>> {
    let result = match (op, operands) {
        (Op::Unary(op), &[x]) => Ok(unary(*op, to, x)),
        (Op::Binary(op), &[x, y]) if op.is_float() => Ok(float_binary(*op, to, x, y)),
        (Op::Binary(op), &[x, y]) => integer_binary(*op, to.bits(64), x, y),
        (Op::Compare(predicate), &[x, y]) => Ok(compare(*predicate, from, x, y).into()),
        (Op::Select, &[condition, then, otherwise]) => Ok(if condition != 0 { then } else { otherwise }),
        (Op::Cast(op), &[x]) => cast(*op, from, to, x),
        (Op::Fma, &[x, y, z]) => Ok(fused(to, x, y, z)),
        _ => return None,
    };
    Some(result.map(|bits| bits & low_bits(to.bits(64))))
}

// Double precision has more than twice single's digits, so going through it rounds single results correctly.
fn unary(op: UnaryOp, element: Scalar, x: u64) -> u64 {
    let bits = element.bits(64);
    let float = |apply: fn(f64) -> f64| float_bits(apply(float_value(x, element)), element);
    match op {
        UnaryOp::Freeze => x,
        UnaryOp::FNeg => x ^ 1 << (bits - 1),
        UnaryOp::FAbs => x & low_bits(bits - 1),
        UnaryOp::Sqrt => float(f64::sqrt),
        UnaryOp::Floor => float(f64::floor),
        UnaryOp::Ceil => float(f64::ceil),
        UnaryOp::RoundToZero => float(f64::trunc),
        UnaryOp::RoundToEven => float(f64::round_ties_even),
        UnaryOp::CountOnes => x.count_ones().into(),
        UnaryOp::LeadingZeros => (x.leading_zeros() - (64 - bits)).into(),
        UnaryOp::TrailingZeros => x.trailing_zeros().min(bits).into(),
    }
}

fn float_binary(op: BinaryOp, element: Scalar, x_bits: u64, y_bits: u64) -> u64 {
    let (x, y) = (float_value(x_bits, element), float_value(y_bits, element));
    let result = match op {
        BinaryOp::FAdd => x + y,
        BinaryOp::FSub => x - y,
        BinaryOp::FMul => x * y,
        BinaryOp::FDiv => x / y,
        BinaryOp::FLesser if x < y => return x_bits,
        BinaryOp::FGreater if x > y => return x_bits,
        _ => return y_bits,
    };
    float_bits(result, element)
}

fn integer_binary(op: BinaryOp, bits: u32, x: u64, y: u64) -> Result<u64, NoValue> {
    use BinaryOp::*;
    let (signed_x, signed_y) = (sign_extend(x, bits), sign_extend(y, bits));
    Ok(match op {
        SDiv | UDiv | SRem | URem if y == 0 => return Err(NoValue::Undefined),
        SDiv | SRem if signed_y == -1 && x == 1 << (bits - 1) => return Err(NoValue::Undefined),
        Shl | LShr | AShr if y >= bits.into() => return Err(NoValue::Poison),
        Add => x.wrapping_add(y),
        Sub => x.wrapping_sub(y),
        Mul => x.wrapping_mul(y),
        SDiv => (signed_x / signed_y) as u64,
        UDiv => x / y,
        SRem => (signed_x % signed_y) as u64,
        URem => x % y,
        And => x & y,
        Or => x | y,
        Xor => x ^ y,
        Shl => x << y,
        LShr => x >> y,
        AShr => (signed_x >> y) as u64,
        SMin => signed_x.min(signed_y) as u64,
        SMax => signed_x.max(signed_y) as u64,
        UMin => x.min(y),
        UMax => x.max(y),
        FAdd | FSub | FMul | FDiv | FLesser | FGreater => return Err(NoValue::Undefined),
    })
}

fn compare(predicate: Predicate, element: Scalar, x: u64, y: u64) -> bool {
    let order = match predicate.domain {
        Domain::Int(sign) => Some(sign.read(x, element.bits(64)).cmp(&sign.read(y, element.bits(64)))),
        Domain::Float => float_value(x, element).partial_cmp(&float_value(y, element)),
    };
    predicate.accepts(match order {
        Some(Ordering::Less) => Outcomes::LESS,
        Some(Ordering::Equal) => Outcomes::EQUAL,
        Some(Ordering::Greater) => Outcomes::GREATER,
        None => Outcomes::UNORDERED,
    })
}

fn cast(op: CastOp, from: Scalar, to: Scalar, x: u64) -> Result<u64, NoValue> {
    Ok(match op {
        CastOp::Trunc | CastOp::PtrToInt | CastOp::IntToPtr | CastOp::MaskResize | CastOp::Bitcast => x,
        CastOp::Extend(sign) => sign.read(x, from.bits(64)) as u64,
        CastOp::FloatResize => float_bits(float_value(x, from), to),
        CastOp::IntToFloat(sign) if to == Scalar::F32 => (sign.read(x, from.bits(64)) as f32).to_bits().into(),
        CastOp::IntToFloat(sign) => (sign.read(x, from.bits(64)) as f64).to_bits(),
        CastOp::FloatToInt(sign) => {
            let value = float_value(x, from);
            let fits = (sign.least(to.bits(64))..=sign.greatest(to.bits(64))).contains(&(value as i128));
            if value.is_nan() || !fits {
                return Err(NoValue::Poison);
            }
            value as i128 as u64
        }
    })
}

fn fused(element: Scalar, x: u64, y: u64, z: u64) -> u64 {
    // MinGW's library, which Rust's own method calls there, does not round once.
    if element == Scalar::F32 {
        let [x, y, z] = [x, y, z].map(|bits| f32::from_bits(bits as u32));
        libm::fmaf(x, y, z).to_bits().into()
    } else {
        libm::fma(f64::from_bits(x), f64::from_bits(y), f64::from_bits(z)).to_bits()
    }
}
