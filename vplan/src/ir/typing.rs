//! The type rule of each operation, for functions and plans alike.
//!
//! Any boolean type may serve as a condition or a mask, and may be the result of an operation that yields one.

use super::*;

/// The rule that an operation's types break.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("expected {expected}")]
pub struct TypeError {
    /// What the rule asks for, in words.
    pub expected: &'static str,
}

fn require(holds: bool, expected: &'static str) -> Result<(), TypeError> {
    if holds { Ok(()) } else { Err(TypeError { expected }) }
}

/// Checks that `op` can make a value of type `ty` from operands of these types.
pub fn check(op: &Op, ty: Type, operands: &[Type], pointer_bits: u8) -> Result<(), TypeError> {
    require(is_well_formed(ty), "integers of 1 to 64 bits, and at least one lane")?;
    let index = Type::int(pointer_bits.into());
    let all_alike = |arity| operands.len() == arity && operands.iter().all(|&operand| operand == ty);
    let one = |rule: &dyn Fn(Type) -> bool| matches!(*operands, [x] if rule(x));
    let two = |rule: &dyn Fn(Type, Type) -> bool| matches!(*operands, [x, y] if rule(x, y));
    let three = |rule: &dyn Fn(Type, Type, Type) -> bool| matches!(*operands, [x, y, z] if rule(x, y, z));
    let fits = |bits: u64| bits <= low_bits(ty.bits());
    let (holds, expected) = match op {
        Op::Parameter | Op::Poison => (operands.is_empty() && is_data(ty), "a type that has values"),
        Op::Const(bits) => (operands.is_empty() && is_data(ty) && fits(*bits), "bits that fit the type"),
        Op::ConstLanes(lanes) => (
            operands.is_empty() && is_fixed_vector(ty, lanes.len()) && lanes.iter().all(|&bits| fits(bits)),
            "a fixed vector, with bits that fit each lane",
        ),
        Op::Symbol(_) | Op::StackSlot(_) => (operands.is_empty() && ty == Type::PTR, "a pointer"),

        Op::Unary(op) => {
            (all_alike(1) && unary_accepts(*op, ty), "one operand of the result's type, of the right kind")
        }
        Op::Binary(op) => {
            (all_alike(2) && binary_accepts(*op, ty), "two operands of the result's type, of the right kind")
        }
        Op::Compare(predicate) => (
            two(&|x, y| x == y && is_data(x) && governs(ty, x) && x.is_float() == (predicate.domain == Domain::Float)),
            "two operands of one type that suits the predicate, and a boolean for each lane",
        ),
        Op::Select => (
            three(&|condition, x, y| x == ty && y == ty && (condition == Type::BOOL || governs(condition, ty))),
            "a boolean, or one for each lane, and two arms of the result's type",
        ),
        Op::Cast(op) => (one(&|x| converts(*op, x, ty, pointer_bits)), "a pair of types that this cast converts"),
        Op::Fma => (all_alike(3) && ty.is_float(), "three floats of the result's type"),
        Op::PtrAdd => (
            two(&|pointer, bytes| pointer == ty && ty.is_pointer() && bytes == index.with_lanes(ty.lanes)),
            "a pointer and an index for each lane",
        ),
        Op::Compound(op) => (compound_accepts(*op, ty, operands), "the operands that this compound documents"),
        Op::Machine(op) => (op.accepts(ty, operands), "the operands that this compound documents"),
        Op::Shading(_) => return check_expansion(op, ty, operands, pointer_bits),

        Op::Load(_) => (operands == [Type::PTR] && is_data(ty), "a pointer"),
        Op::Store(_) => (ty == Type::VOID && two(&|at, x| at == Type::PTR && is_data(x)), "a pointer and a value"),
        Op::Gather(_, scale) => {
            (two(&|base, indices| addresses(base, indices, *scale, ty, index)), "a base, and an index for each lane")
        }
        Op::Scatter(_, scale) => (
            ty == Type::VOID && three(&|base, indices, x| addresses(base, indices, *scale, x, index)),
            "a base, an index for each lane, and a vector",
        ),
        Op::LoadStrided(_) => (operands == [Type::PTR, index] && ty.is_vector(), "a pointer and an index"),
        Op::StoreStrided(_) => (
            ty == Type::VOID && three(&|at, stride, x| at == Type::PTR && stride == index && x.is_vector()),
            "a pointer, an index and a vector",
        ),
        Op::Call(callee) => {
            let result = match callee.results[..] {
                [] => Type::VOID,
                [only] => only,
                _ => Type::TUPLE,
            };
            (ty == result && operands.iter().all(|&x| is_data(x)), "values as arguments, and the callee's result")
        }
        Op::Field(_) => (operands == [Type::TUPLE] && is_data(ty), "a tuple"),

        Op::VScale => (operands.is_empty() && ty == index, "an index"),
        Op::VectorLength(lanes) => (all_alike(1) && ty == index && lanes.min > 0, "an index, from an index"),
        Op::Broadcast => (operands == [ty.lane()] && ty.is_vector(), "a vector, from one of its lanes"),
        Op::StepVector => (operands.is_empty() && ty.is_vector() && ty.is_int(), "a vector of integers"),
        Op::BuildVector => (
            is_fixed_vector(ty, operands.len()) && operands.iter().all(|&x| x == ty.lane()),
            "a scalar for each lane of a fixed vector",
        ),
        Op::Extract => (two(&|x, lane| x.is_vector() && x.lane() == ty && lane == index), "a vector and an index"),
        Op::Insert => (ty.is_vector() && operands == [ty, ty.lane(), index], "a vector, a lane's value and an index"),
        Op::Shuffle(indices) => (
            is_fixed_vector(ty, indices.len())
                && two(&|x, y| {
                    let in_range = indices.iter().all(|&lane| u32::from(lane) < 2 * x.lanes.count(1));
                    x == y && x.is_vector() && !x.lanes.scalable && x.element == ty.element && in_range
                }),
            "two fixed vectors of one type, and one of their lanes for each of the result's",
        ),
        Op::Concat | Op::Interleave => (
            operands.len() > 1 && operands.iter().all(|&x| x.is_vector() && multiple(ty, x) == Some(operands.len())),
            "vectors of one type that together have the result's lanes",
        ),
        Op::Slice(first) => (
            ty.is_vector() && first % ty.lanes.min == 0 && one(&|x| holds_slice(x, ty, *first)),
            "a vector that has these lanes, from a multiple of their number on",
        ),
        Op::Reverse => (all_alike(1) && ty.is_vector(), "a vector of the result's type"),
        Op::Splice => (all_alike(2) && ty.is_vector(), "two vectors of the result's type"),
        Op::Deinterleave { factor, member } => (
            member < factor && ty.is_vector() && one(&|x| multiple(x, ty) == Some((*factor).into())),
            "a vector with `factor` times the result's lanes",
        ),
        Op::Reduce(op) => (
            op.is_associative() && one(&|x| x.is_vector() && x.lane() == ty && binary_accepts(*op, x)),
            "an associative operation on a vector of the result's type",
        ),
        Op::OrderedSum => (
            ty.is_float() && two(&|start, x| start == ty && x.is_vector() && x.lane() == ty),
            "a float and a vector of its type",
        ),
        Op::PartialReduce => (
            ty.is_int() && two(&|sums, x| sums == ty && multiple(x, ty).is_some()),
            "integer sums, and a multiple of their lanes to add",
        ),
        Op::Scan(op) => (
            all_alike(1) && ty.is_vector() && op.is_associative() && binary_accepts(*op, ty),
            "an associative operation on a vector of the result's type",
        ),
        Op::Compress | Op::Expand => {
            (ty.is_vector() && two(&|x, mask| x == ty && governs(mask, ty)), "a vector and a boolean for each lane")
        }
        Op::FirstLanes => (operands == [index] && ty.is_mask(), "a mask, from an index"),
        Op::AnyLane => (ty == Type::BOOL && one(&Type::is_mask), "a boolean, from a mask"),
        Op::FirstLane | Op::LastLane | Op::CountLanes => (ty == index && one(&Type::is_mask), "an index, from a mask"),
    };
    require(holds, expected)
}

/// Checks the mask and the explicit length of an operation that passes [`check`].
pub fn check_predication(
    op: &Op,
    ty: Type,
    operands: &[Type],
    mask: Option<Type>,
    length: Option<Type>,
    pointer_bits: u8,
) -> Result<(), TypeError> {
    let data = if ty == Type::VOID { operands.last().copied().unwrap_or(ty) } else { ty };
    let is_access = op.access().is_some();
    if let Some(mask) = mask {
        require(is_access && data.is_vector(), "a mask only on a vector memory access")?;
        require(governs(mask, data), "a mask with a boolean for each lane")?;
    }
    if let Some(length) = length {
        let takes_length = is_access || matches!(op, Op::Select | Op::Reverse);
        require(takes_length && data.is_vector(), "a length only on a vector memory access, select or reverse")?;
        require(length == Type::int(pointer_bits.into()), "an index as length")?;
    }
    Ok(())
}

impl BinaryOp {
    /// Whether a chain of this operation can be regrouped, on floats with permission.
    fn is_associative(self) -> bool {
        self.commutes() || self.is_idempotent()
    }
}

fn is_well_formed(ty: Type) -> bool {
    match ty.element {
        Scalar::Void | Scalar::Tuple => ty.lanes == Lanes::ONE,
        Scalar::Int(bits) => (1..=64).contains(&bits) && ty.lanes.min > 0,
        Scalar::Mask(_) => ty.is_vector(),
        Scalar::F32 | Scalar::F64 | Scalar::Ptr => ty.lanes.min > 0,
    }
}

fn is_data(ty: Type) -> bool {
    !matches!(ty.element, Scalar::Void | Scalar::Tuple)
}

fn is_integral(ty: Type) -> bool {
    ty.is_int() || ty.is_boolean()
}

fn is_fixed_vector(ty: Type, count: usize) -> bool {
    ty.is_vector() && !ty.lanes.scalable && usize::from(ty.lanes.min) == count
}

fn governs(mask: Type, data: Type) -> bool {
    mask.is_boolean() && mask.lanes == data.lanes
}

/// How many of `part` make `whole`.
fn multiple(whole: Type, part: Type) -> Option<usize> {
    let alike = whole.element == part.element && whole.lanes.scalable == part.lanes.scalable;
    (alike && whole.lanes.min.is_multiple_of(part.lanes.min)).then(|| (whole.lanes.min / part.lanes.min).into())
}

fn holds_slice(whole: Type, slice: Type, first: u16) -> bool {
    let ends_inside = u32::from(first) + slice.lanes.count(1) <= whole.lanes.count(1);
    whole.element == slice.element && (whole.lanes.scalable || !slice.lanes.scalable) && ends_inside
}

fn addresses(base: Type, indices: Type, scale: u8, data: Type, index: Type) -> bool {
    let base_fits = base == Type::PTR || base == Type::PTR.with_lanes(data.lanes);
    let indices_fit = indices.lanes == data.lanes && [Type::I32, index].contains(&indices.lane());
    data.is_vector() && base_fits && indices_fit && matches!(scale, 1 | 2 | 4 | 8)
}

fn unary_accepts(op: UnaryOp, ty: Type) -> bool {
    use UnaryOp::*;
    match op {
        Freeze => is_data(ty),
        FNeg | FAbs | Sqrt | Floor | Ceil | RoundToZero | RoundToEven => ty.is_float(),
        CountOnes | LeadingZeros | TrailingZeros => ty.is_int(),
    }
}

fn binary_accepts(op: BinaryOp, ty: Type) -> bool {
    if op.is_float() { ty.is_float() } else { is_integral(ty) }
}

fn converts(op: CastOp, from: Type, to: Type, pointer_bits: u8) -> bool {
    let index = Scalar::Int(pointer_bits);
    let lane_converts = match op {
        CastOp::Trunc => from.is_int() && is_integral(to) && to.bits() < from.bits(),
        CastOp::Extend(_) => is_integral(from) && to.is_int() && from.bits() < to.bits(),
        CastOp::FloatResize => from.is_float() && to.is_float() && from != to,
        CastOp::FloatToInt(_) => from.is_float() && is_integral(to),
        CastOp::IntToFloat(_) => is_integral(from) && to.is_float(),
        CastOp::PtrToInt => from.is_pointer() && to.element == index,
        CastOp::IntToPtr => from.element == index && to.is_pointer(),
        CastOp::MaskResize => from.is_boolean() && to.is_boolean(),
        CastOp::Bitcast => {
            let size = |ty: Type| (ty.element.bits(pointer_bits) * ty.lanes.count(1), ty.lanes.scalable);
            return is_data(from) && size(from) == size(to);
        }
    };
    lane_converts && from.lanes == to.lanes
}

fn compound_accepts(op: Compound, ty: Type, operands: &[Type]) -> bool {
    use Compound::*;
    if operands.len() != op.arity() {
        return false;
    }
    let (first, last) = (operands[0], operands[operands.len() - 1]);
    let all_alike = operands.iter().all(|&operand| operand == ty);
    match op {
        Half(op) => op.accepts(ty, operands),
        Abs | AbsDiff(_) | AddSat(_) | SubSat(_) | AverageUp(_) | AverageDown(_) | MulHigh(_) | MulFractions
        | FunnelLeft | FunnelRight | BitReverse => all_alike && ty.is_int(),
        ByteSwap => all_alike && ty.is_int() && ty.bits().is_multiple_of(8),
        CopySign | MinNum | MaxNum | Minimum | Maximum | RoundAway | MulAdd | Math(_) => all_alike && ty.is_float(),
        TruncSat(_) => first.is_int() && ty.is_int() && ty.bits() < first.bits() && ty.lanes == first.lanes,
        FloatToIntSat(_) => first.is_float() && ty.is_int() && ty.lanes == first.lanes,
        Overflows(op, _) => {
            let has_expansion = matches!(op, BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul);
            has_expansion && first == last && first.is_int() && governs(ty, first)
        }
        LookUp => {
            let is_table = first.is_vector() && first.element == ty.element && first.lanes.min.is_power_of_two();
            is_table && ty.is_vector() && last == ty.with_bits(ty.bits()) && !first.lanes.scalable && !ty.lanes.scalable
        }
        WideSum(_) | Dot(..) | SumAbsDiff(_) => {
            let addend = |x: Type| is_integral(x) && x.bits() <= ty.bits() && x.lanes == last.lanes;
            let divides = multiple(last.with_element(ty.element), ty).is_some();
            first == ty && ty.is_int() && divides && operands[1..].iter().all(|&x| addend(x))
        }
    }
}

/// An operation that only an expansion defines is well typed if every step of that expansion is.
fn check_expansion(op: &Op, ty: Type, operands: &[Type], pointer_bits: u8) -> Result<(), TypeError> {
    let mut checker = Checker { pointer_bits, verdict: Ok(()) };
    let result = op.expand(&mut checker, ty, operands);
    checker.verdict?;
    require(
        result.is_some_and(|result| result == ty || governs(ty, result) && result.is_boolean()),
        "the type of its expansion",
    )
}

/// A graph in which a value is nothing but its type.
struct Checker {
    pointer_bits: u8,
    verdict: Result<(), TypeError>,
}

impl Emit for Checker {
    type Value = Type;

    fn index_type(&self) -> Type {
        Type::int(self.pointer_bits.into())
    }

    fn type_of(&self, value: Type) -> Type {
        value
    }

    fn definition(&self, _: Type) -> Option<(&Op, &[Type])> {
        None
    }

    fn append(&mut self, op: Op, ty: Type, operands: &[Type], _: Flags) -> Type {
        self.verdict = self.verdict.and(check(&op, ty, operands, self.pointer_bits));
        ty
    }

    // Folds would take two values of one type for the same value; only a cast that changes nothing must vanish.
    fn emit_with(&mut self, op: Op, ty: Type, operands: &[Type], flags: Flags) -> Type {
        if matches!(op, Op::Cast(_)) && operands == [ty] { ty } else { self.append(op, ty, operands, flags) }
    }
}
