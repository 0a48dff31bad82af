//! How LLVM spells types, constants and the names of intrinsics.

use itertools::Itertools;
use vplan_core::ir::{Lanes, Op, Scalar, Type, sign_extend};

/// What differs between the versions of LLVM that output must suit.
#[derive(Clone, Copy)]
pub struct Dialect {
    /// Every pointer is an `i8*`, and is cast where it is used.
    pub typed_pointers: bool,
    pub pointer_bits: u8,
}

pub fn vector_of(lanes: Lanes, element: &str) -> String {
    if lanes == Lanes::ONE { element.into() } else { format!("<{lanes} x {element}>") }
}

pub fn vector_suffix(lanes: Lanes, element: &str) -> String {
    if lanes == Lanes::ONE {
        element.into()
    } else {
        format!("{}v{}{element}", if lanes.scalable { "nx" } else { "" }, lanes.min)
    }
}

impl Dialect {
    pub fn ty(self, ty: Type) -> String {
        let element = match ty.element {
            Scalar::Void | Scalar::Tuple => "void",
            Scalar::Int(bits) => &format!("i{bits}"),
            Scalar::F32 => "float",
            Scalar::F64 => "double",
            Scalar::Ptr => &self.pointer_to(Type::I8),
            Scalar::Mask(_) => "i1",
        };
        vector_of(ty.lanes, element)
    }

    pub fn pointer_to(self, pointee: Type) -> String {
        if self.typed_pointers { format!("{}*", self.ty(pointee)) } else { "ptr".into() }
    }

    /// The type as it stands in the name of an intrinsic.
    pub fn suffix(self, ty: Type) -> String {
        let element = if ty.is_pointer() { self.pointer_suffix(Type::I8) } else { ty.lane().to_string() };
        vector_suffix(ty.lanes, &element)
    }

    pub fn pointer_suffix(self, pointee: Type) -> String {
        if self.typed_pointers { format!("p0{}", self.suffix(pointee)) } else { "p0".into() }
    }

    /// A constant without its type.
    pub fn constant(self, op: &Op, ty: Type) -> Option<String> {
        let lane = |bits| format!("{} {}", self.ty(ty.lane()), self.scalar(bits, ty.lane()));
        Some(match *op {
            Op::Const(bits) if !ty.is_vector() => self.scalar(bits, ty),
            Op::Const(0) => "zeroinitializer".into(),
            Op::Const(bits) if ty.lanes.scalable => format!("splat ({})", lane(bits)),
            Op::Const(bits) => format!("<{}>", std::iter::repeat_n(lane(bits), ty.lanes.min.into()).join(", ")),
            Op::ConstLanes(ref lanes) => format!("<{}>", lanes.iter().map(|&bits| lane(bits)).join(", ")),
            _ => return None,
        })
    }

    fn scalar(self, bits: u64, ty: Type) -> String {
        match ty.element {
            Scalar::Int(1) => (bits != 0).to_string(),
            Scalar::F32 => {
                let value = f32::from_bits(bits as u32);
                // A conversion would quieten a NaN.
                let double = if value.is_nan() {
                    bits >> 31 << 63 | 0x7ff << 52 | (bits & 0x7f_ffff) << 29
                } else {
                    f64::from(value).to_bits()
                };
                format!("0x{double:016X}")
            }
            Scalar::F64 => format!("0x{bits:016X}"),
            Scalar::Ptr if bits == 0 => "null".into(),
            Scalar::Ptr => format!("inttoptr (i{} {bits} to {})", self.pointer_bits, self.ty(ty)),
            _ => sign_extend(bits, ty.bits()).to_string(),
        }
    }
}
