//! Conversions from and to 16-bit floats.

use super::Type;
use super::error::Mistake;
use super::state::{State, Typed};
use crate::ir::{self, CastOp, Compound, Emit, Op, Scalar};

impl State {
    /// A 16-bit float as an `f32`, and any other value as it is.
    pub fn widened(&mut self, value: ir::Value, ty: Type) -> ir::Value {
        ty.half().map_or(value, |format| format.to_float(&mut self.cursor(), value, Scalar::F32))
    }

    /// Rust's `as` between two types, of which at least one is a 16-bit float.
    pub fn cast_half(&mut self, value: ir::Value, from: Type, to: Type) -> Result<Typed, Mistake> {
        if ![from, to].iter().all(|ty| ty.is_integer() || ty.is_float()) {
            return Err(Mistake::NoConversion(from, to));
        }
        let (x, flags) = (self.widened(value, from), self.permissions);
        Ok(self.emit(to, |cursor| match to.half() {
            Some(format) if from.is_float() => format.round(cursor, x, flags),
            Some(format) => format.round_integer(cursor, from.sign(), x),
            None if to.is_float() => cursor.cast(CastOp::FloatResize, x, to.ir().element),
            None => cursor.emit(Op::Compound(Compound::FloatToIntSat(to.sign())), to.ir(), &[x]),
        }))
    }
}
