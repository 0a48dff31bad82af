//! Operations on 16-bit floats, whose bits LLVM must first see as `half` or `bfloat`.

use itertools::Itertools;
use vplan_core::ir::{Emit, Half, HalfOp, Type};

use super::operation::binary_name;
use super::spelling::{vector_of, vector_suffix};
use super::{Argument, Printed, Printer};

impl Printer<'_, '_> {
    pub(super) fn half_operation(&mut self, op: HalfOp, ty: Type, operands: &[Printed]) -> Printed {
        let intrinsic = |printer: &mut Self, name: &str| {
            let arguments = operands.iter().map(|&x| printer.as_half(Half::F16, x)).collect_vec();
            let name = format!("{name}.{}", vector_suffix(ty.lanes, "f16"));
            (Half::F16, printer.call_text(&name, "", &arguments[0].0, &arguments))
        };
        let (format, result) = match op {
            HalfOp::Widen(format) => {
                let (from, x) = self.as_half(format, operands[0]);
                return self.define(ty, format_args!("fpext {from} {x} to {}", self.spell(ty)));
            }
            HalfOp::Narrow(format) => {
                (format, self.named(format_args!("fptrunc {} to {}", self.typed(operands[0]), spell(format, ty))))
            }
            HalfOp::Binary(op) => {
                let [(halves, x), (_, y)] = [0, 1].map(|place| self.as_half(Half::F16, operands[place]));
                (Half::F16, self.named(format_args!("{} {halves} {x}, {y}", binary_name(op))))
            }
            HalfOp::Sqrt => intrinsic(self, "sqrt"),
            HalfOp::Fma => intrinsic(self, "fma"),
            HalfOp::MulAdd | HalfOp::Dot => return op.expand(self, operands),
        };
        self.define(ty, format_args!("bitcast {} {result} to {}", spell(format, ty), self.spell(ty)))
    }

    pub(super) fn as_half(&mut self, format: Half, bits: Printed) -> Argument {
        let ty = spell(format, self.type_of(bits));
        let name = self.named(format_args!("bitcast {} to {ty}", self.typed(bits)));
        (ty, name)
    }
}

/// The type with the lanes of `ty`.
fn spell(format: Half, ty: Type) -> String {
    vector_of(ty.lanes, if format == Half::F16 { "half" } else { "bfloat" })
}
