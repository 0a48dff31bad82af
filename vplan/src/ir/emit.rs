//! Building operations, in a function or in a plan, with folding on the way.

use super::eval::float_bits;
use super::*;

/// A place where operations can be added. Expansions and folds are written against this, once for every graph.
pub trait Emit {
    /// How the graph names a value.
    type Value: Copy + Eq;

    /// The integer type that is as wide as a pointer.
    fn index_type(&self) -> Type;

    /// The type of `value`.
    fn type_of(&self, value: Self::Value) -> Type;

    /// The operation and operands of `value`, unless it has a mask or length, or is hidden.
    fn definition(&self, value: Self::Value) -> Option<(&Op, &[Self::Value])>;

    /// Adds the operation as it is.
    fn append(&mut self, op: Op, ty: Type, operands: &[Self::Value], flags: Flags) -> Self::Value;

    /// Adds the operation, unless it folds to something simpler.
    fn emit_with(&mut self, op: Op, ty: Type, operands: &[Self::Value], flags: Flags) -> Self::Value {
        fold(self, &op, ty, operands).unwrap_or_else(|| self.append(op, ty, operands, flags))
    }

    /// The same with no flags.
    fn emit(&mut self, op: Op, ty: Type, operands: &[Self::Value]) -> Self::Value {
        self.emit_with(op, ty, operands, Flags::empty())
    }

    /// The bits in each lane of `value`, if it is such a constant.
    fn as_constant(&self, value: Self::Value) -> Option<u64> {
        match self.definition(value)? {
            (Op::Const(bits), _) => Some(*bits),
            _ => None,
        }
    }

    /// The same as a signed number.
    fn as_signed(&self, value: Self::Value) -> Option<i64> {
        Some(sign_extend(self.as_constant(value)?, self.type_of(value).bits()))
    }

    /// The operands of `value`, if it is `op`.
    fn as_binary(&self, value: Self::Value, op: BinaryOp) -> Option<(Self::Value, Self::Value)> {
        match self.definition(value)? {
            (Op::Binary(found), &[x, y]) if *found == op => Some((x, y)),
            _ => None,
        }
    }

    /// What `value` extends and how, if it is an extension.
    fn as_extend(&self, value: Self::Value) -> Option<(Sign, Self::Value)> {
        match self.definition(value)? {
            (Op::Cast(CastOp::Extend(sign)), &[x]) => Some((*sign, x)),
            _ => None,
        }
    }

    /// What `value` is the bitwise inverse of, if it is one.
    fn as_not(&self, value: Self::Value) -> Option<Self::Value> {
        self.as_binary(value, BinaryOp::Xor).filter(|&(_, y)| self.as_signed(y) == Some(-1)).map(|(x, _)| x)
    }

    /// `bits`, cut to the lane's width, in every lane.
    fn constant(&mut self, ty: Type, bits: u64) -> Self::Value {
        self.append(Op::Const(bits & low_bits(ty.bits())), ty, &[], Flags::empty())
    }

    /// The float `value` in every lane.
    fn float(&mut self, ty: Type, value: f64) -> Self::Value {
        self.constant(ty, float_bits(value, ty.element))
    }

    /// A constant index.
    fn index(&mut self, value: u64) -> Self::Value {
        self.constant(self.index_type(), value)
    }

    /// How many `lanes` are, as an index.
    fn lane_count(&mut self, lanes: Lanes) -> Self::Value {
        let scale = if lanes.scalable { self.emit(Op::VScale, self.index_type(), &[]) } else { self.index(1) };
        self.binary_constant(BinaryOp::Mul, scale, lanes.min.into())
    }

    /// `op x`.
    fn unary(&mut self, op: UnaryOp, x: Self::Value) -> Self::Value {
        self.emit(Op::Unary(op), self.type_of(x), &[x])
    }

    /// `x op y`.
    fn binary(&mut self, op: BinaryOp, x: Self::Value, y: Self::Value) -> Self::Value {
        self.emit(Op::Binary(op), self.type_of(x), &[x, y])
    }

    /// `x op bits`.
    fn binary_constant(&mut self, op: BinaryOp, x: Self::Value, bits: u64) -> Self::Value {
        let y = self.constant(self.type_of(x), bits);
        self.binary(op, x, y)
    }

    /// A compound whose result has the type of its first operand.
    fn compound(&mut self, op: Compound, operands: &[Self::Value]) -> Self::Value {
        self.emit(Op::Compound(op), self.type_of(operands[0]), operands)
    }

    /// The bitwise inverse.
    fn not(&mut self, x: Self::Value) -> Self::Value {
        self.binary_constant(BinaryOp::Xor, x, u64::MAX)
    }

    /// `0 - x`.
    fn negate(&mut self, x: Self::Value) -> Self::Value {
        let zero = self.constant(self.type_of(x), 0);
        self.binary(BinaryOp::Sub, zero, x)
    }

    /// `x predicate y`.
    fn compare(&mut self, predicate: Predicate, x: Self::Value, y: Self::Value) -> Self::Value {
        self.emit(Op::Compare(predicate), self.type_of(x).with_bits(1), &[x, y])
    }

    /// `x predicate bits`.
    fn compare_constant(&mut self, predicate: Predicate, x: Self::Value, bits: u64) -> Self::Value {
        let y = self.constant(self.type_of(x), bits);
        self.compare(predicate, x, y)
    }

    /// `condition ? then : otherwise`.
    fn select(&mut self, condition: Self::Value, then: Self::Value, otherwise: Self::Value) -> Self::Value {
        self.emit(Op::Select, self.type_of(then), &[condition, then, otherwise])
    }

    /// `first && second`: false where `first` is, even if `second` is poison there.
    fn both(&mut self, first: Self::Value, second: Self::Value) -> Self::Value {
        let no = self.constant(self.type_of(second), 0);
        self.select(first, second, no)
    }

    /// `first || second`: true where `first` is, even if `second` is poison there.
    fn either(&mut self, first: Self::Value, second: Self::Value) -> Self::Value {
        let yes = self.constant(self.type_of(second), 1);
        self.select(first, yes, second)
    }

    /// `x` converted by lane.
    fn cast(&mut self, op: CastOp, x: Self::Value, element: Scalar) -> Self::Value {
        self.emit(Op::Cast(op), self.type_of(x).with_element(element), &[x])
    }

    /// The integer `x` cut or extended to `bits`.
    fn resize(&mut self, sign: Sign, x: Self::Value, bits: u32) -> Self::Value {
        let op = if bits < self.type_of(x).bits() { CastOp::Trunc } else { CastOp::Extend(sign) };
        self.cast(op, x, Scalar::Int(bits as u8))
    }

    /// `pointer + bytes`.
    fn offset(&mut self, pointer: Self::Value, bytes: Self::Value) -> Self::Value {
        self.emit(Op::PtrAdd, self.type_of(pointer), &[pointer, bytes])
    }

    /// `x` in `lanes` lanes, unless it has them already.
    fn broadcast(&mut self, x: Self::Value, lanes: Lanes) -> Self::Value {
        let ty = self.type_of(x);
        if ty.lanes == lanes { x } else { self.emit(Op::Broadcast, ty.with_lanes(lanes), &[x]) }
    }

    /// `vector[lane]`.
    fn extract(&mut self, vector: Self::Value, lane: Self::Value) -> Self::Value {
        self.emit(Op::Extract, self.type_of(vector).lane(), &[vector, lane])
    }
}

/// Adds instructions at the end of a block.
pub struct Cursor<'a> {
    /// The function that grows.
    pub function: &'a mut Function,
    /// The block that they go to.
    pub block: Block,
    /// The origin that they get.
    pub origin: Origin,
}

impl<'a> Cursor<'a> {
    /// A cursor at the end of `block`.
    pub fn new(function: &'a mut Function, block: Block) -> Self {
        Self { function, block, origin: Origin::NONE }
    }
}

impl Emit for Cursor<'_> {
    type Value = Value;

    fn index_type(&self) -> Type {
        self.function.index_type()
    }

    fn type_of(&self, value: Value) -> Type {
        self.function[value].ty
    }

    fn definition(&self, value: Value) -> Option<(&Op, &[Value])> {
        self.function.operation(value)
    }

    fn append(&mut self, op: Op, ty: Type, operands: &[Value], flags: Flags) -> Value {
        let instruction = Instruction { flags, origin: self.origin, ..Instruction::new(op, ty, operands) };
        self.function.append(self.block, instruction)
    }
}
