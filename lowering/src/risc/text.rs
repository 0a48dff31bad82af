//! Pieces of LLVM IR text, for the forms that spell themselves.

use vplan_core::ir::{Scalar, Type, Value};

use crate::Site;

/// Gives the text of a value, without its type.
pub type Names<'a> = &'a mut dyn FnMut(Value) -> String;

/// The type as LLVM writes it.
pub fn spell(ty: Type) -> String {
    let element = match ty.element {
        Scalar::F32 => "float".into(),
        Scalar::F64 => "double".into(),
        element => element.to_string(),
    };
    if ty.is_vector() { format!("<{} x {element}>", ty.lanes) } else { element }
}

/// A value after its type.
pub fn typed(site: &Site, names: Names, value: Value) -> String {
    format!("{} {}", spell(site.function[value].ty), names(value))
}

/// The first operands, each after its type.
pub fn operands<const COUNT: usize>(site: &Site, names: Names) -> [String; COUNT] {
    std::array::from_fn(|place| typed(site, names, site.instruction.operands[place]))
}

/// The mask for all lanes of `governed`, after its type.
pub fn all_lanes(governed: Type) -> String {
    format!("{} splat (i1 true)", spell(governed.with_bits(1)))
}
