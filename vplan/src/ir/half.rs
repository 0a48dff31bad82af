//! Arithmetic and conversions of 16-bit floats, as front ends need them. Each result is rounded once.
//!
//! An `f32` has more than twice the digits of either format, so rounding its sum, difference, product, quotient or
//! square root again is harmless. Any other result that passes through a wider float is rounded *to odd* there: the
//! last bit then tells that something was lost, and no false tie can arise.

use smallvec::SmallVec;

use super::BinaryOp::*;
use super::*;

impl Half {
    /// `x` as a float of type `to`.
    pub fn to_float<E: Emit>(self, graph: &mut E, x: E::Value, to: Scalar) -> E::Value {
        let single = emit(graph, HalfOp::Widen(self), Scalar::F32, &[x], Flags::empty());
        graph.cast(CastOp::FloatResize, single, to)
    }

    /// The float `x`, rounded to this format. With [`Flags::FLUSH`], a subnormal `bf16` may become zero.
    pub fn round<E: Emit>(self, graph: &mut E, mut x: E::Value, flags: Flags) -> E::Value {
        if graph.type_of(x).element == Scalar::F64 {
            let single = graph.cast(CastOp::FloatResize, x, Scalar::F32);
            let back = graph.cast(CastOp::FloatResize, single, Scalar::F64);
            let [kept, exact] = [back, x].map(|value| graph.unary(UnaryOp::FAbs, value));
            let beyond = graph.compare(Predicate::OGT, kept, exact);
            let inexact = graph.compare(Predicate::ONE, kept, exact);
            x = to_odd(graph, single, inexact, beyond);
        }
        emit(graph, HalfOp::Narrow(self), Scalar::Int(16), &[x], flags)
    }

    /// The integer `x`, rounded to this format.
    pub fn round_integer<E: Emit>(self, graph: &mut E, sign: Sign, mut x: E::Value) -> E::Value {
        let bits = graph.type_of(x).bits();
        // An integer that an `f32` would round is past the greatest `f16` either way.
        let through = if self == Self::F16 || bits <= f32::MANTISSA_DIGITS { Scalar::F32 } else { Scalar::F64 };
        if through == Scalar::F64 && bits > f64::MANTISSA_DIGITS {
            x = fit_double(graph, sign, x);
        }
        let float = graph.cast(CastOp::IntToFloat(sign), x, through);
        self.round(graph, float, Flags::empty())
    }

    /// `op`, which works by lane on floats of one type and gives that type.
    pub fn apply<E: Emit>(self, graph: &mut E, op: Op, operands: &[E::Value], flags: Flags) -> E::Value {
        let own = match (&op, operands) {
            (Op::Unary(UnaryOp::FNeg), &[x]) => return graph.binary_constant(Xor, x, 0x8000),
            (Op::Unary(UnaryOp::FAbs), &[x]) => return graph.binary_constant(And, x, 0x7fff),
            (Op::Compound(Compound::CopySign), &[x, y]) => {
                let (magnitude, sign) = (graph.binary_constant(And, x, 0x7fff), graph.binary_constant(And, y, 0x8000));
                return graph.binary(Or, magnitude, sign);
            }
            (Op::Fma, &[x, y, z]) if self == Self::BF16 => return self.fused(graph, [x, y, z]),
            (Op::Compound(Compound::MulAdd), &[x, y, z]) if self == Self::BF16 => {
                let product = self.in_single(graph, Op::Binary(FMul), &[x, y], flags);
                return self.in_single(graph, Op::Binary(FAdd), &[product, z], flags);
            }
            (&Op::Binary(op @ (FAdd | FSub | FMul | FDiv)), _) if self == Self::F16 => HalfOp::Binary(op),
            (Op::Unary(UnaryOp::Sqrt), _) if self == Self::F16 => HalfOp::Sqrt,
            (Op::Fma, _) => HalfOp::Fma,
            (Op::Compound(Compound::MulAdd), _) => HalfOp::MulAdd,
            _ => return self.in_single(graph, op, operands, flags),
        };
        emit(graph, own, Scalar::Int(16), operands, flags)
    }

    /// The bits of the value nearest to `value`.
    pub fn bits_of(self, value: f64) -> u16 {
        evaluate(Type::F64, value.to_bits(), |graph, x| self.round(graph, x, Flags::empty())) as u16
    }

    /// The value that has these bits.
    pub fn value_of(self, bits: u16) -> f64 {
        f64::from_bits(evaluate(Type::I16, bits.into(), |graph, x| self.to_float(graph, x, Scalar::F64)))
    }

    pub(super) fn in_single<E: Emit>(self, graph: &mut E, op: Op, operands: &[E::Value], flags: Flags) -> E::Value {
        let singles: SmallVec<[_; 3]> = operands.iter().map(|&x| self.to_float(graph, x, Scalar::F32)).collect();
        let result = graph.emit_with(op, graph.type_of(singles[0]), &singles, flags);
        self.round(graph, result, flags)
    }

    /// The product is exact in an `f64`, and Knuth's two-sum finds what the addition loses.
    pub(super) fn fused<E: Emit>(self, graph: &mut E, operands: [E::Value; 3]) -> E::Value {
        let [x, y, addend] = operands.map(|operand| self.to_float(graph, operand, Scalar::F64));
        let product = graph.binary(FMul, x, y);
        let sum = graph.binary(FAdd, product, addend);
        let kept_addend = graph.binary(FSub, sum, product);
        let kept_product = graph.binary(FSub, sum, kept_addend);
        let lost = [graph.binary(FSub, product, kept_product), graph.binary(FSub, addend, kept_addend)];
        let (error, zero) = (graph.binary(FAdd, lost[0], lost[1]), graph.float(graph.type_of(sum), 0.0));
        let direction = graph.binary(FMul, error, sum);
        let (inexact, beyond) =
            (graph.compare(Predicate::ONE, error, zero), graph.compare(Predicate::OLT, direction, zero));
        let odd = to_odd(graph, sum, inexact, beyond);
        self.round(graph, odd, Flags::empty())
    }
}

/// Adds `op`, or its value if it converts a constant.
fn emit<E: Emit>(graph: &mut E, op: HalfOp, element: Scalar, operands: &[E::Value], flags: Flags) -> E::Value {
    match (op, graph.as_constant(operands[0])) {
        (HalfOp::Widen(_) | HalfOp::Narrow(_), Some(_)) => op.expand(graph, operands),
        _ => graph.emit_with(op.into(), graph.type_of(operands[0]).with_element(element), operands, flags),
    }
}

/// `nearest` rounded to odd instead, given whether it is inexact, and whether it lies `beyond` the exact value.
fn to_odd<E: Emit>(graph: &mut E, nearest: E::Value, inexact: E::Value, beyond: E::Value) -> E::Value {
    let ty = graph.type_of(nearest);
    let bits = graph.cast(CastOp::Bitcast, nearest, Scalar::Int(ty.bits() as u8));
    let [inexact, beyond] = [inexact, beyond].map(|holds| graph.resize(Sign::Unsigned, holds, ty.bits()));
    let truncated = graph.binary(Sub, bits, beyond);
    let odd = graph.binary(Or, truncated, inexact);
    graph.cast(CastOp::Bitcast, odd, ty.element)
}

/// `x`, rounded to odd if an `f64` might not hold it.
fn fit_double<E: Emit>(graph: &mut E, sign: Sign, x: E::Value) -> E::Value {
    const EXACT: u64 = 1 << f64::MANTISSA_DIGITS;
    const SPARE: u64 = low_bits(64 - f64::MANTISSA_DIGITS);
    let x = graph.resize(sign, x, 64);
    let spare = graph.binary_constant(And, x, SPARE);
    let carried = graph.binary_constant(Add, spare, SPARE);
    let sticky = graph.binary(Or, x, carried);
    let odd = graph.binary_constant(And, sticky, !SPARE);
    let centred = graph.binary_constant(Add, x, sign.pick(EXACT, 0));
    let fits = graph.compare_constant(Predicate::ULT, centred, sign.pick(2 * EXACT, EXACT));
    graph.select(fits, x, odd)
}

/// The bits that `convert` makes of a constant.
fn evaluate(ty: Type, bits: u64, convert: impl FnOnce(&mut Cursor, Value) -> Value) -> u64 {
    let mut function = Function::new("", 64);
    let mut cursor = Cursor::new(&mut function, Block::ENTRY);
    let constant = cursor.constant(ty, bits);
    let converted = convert(&mut cursor, constant);
    cursor.as_constant(converted).expect("the conversion of a constant folds")
}
