//! Memory accesses, and the other operations that can have an explicit length.

use vplan_core::ir::{Access, AccessKind, Emit, Lanes, Op, Sign, Type};

use super::spelling::{vector_of, vector_suffix};
use super::{Argument, Printed, Printer};

/// Where an access goes: one pointer, or one for each lane.
struct Pointers {
    /// The type and the value.
    pointer: Argument,
    /// The type as it stands in the name of an intrinsic.
    suffix: String,
    align: u16,
}

impl Pointers {
    /// The pointer with its alignment as an attribute.
    fn aligned(&self) -> Argument {
        (format!("{} align {}", self.pointer.0, self.align), self.pointer.1.clone())
    }
}

impl Printer<'_, '_> {
    pub(super) fn access(
        &mut self,
        op: &Op,
        ty: Type,
        operands: &[Printed],
        mask: Option<Printed>,
        length: Option<Printed>,
    ) -> Printed {
        let stored = (ty == Type::VOID).then(|| operands[operands.len() - 1]);
        let data = stored.map_or(ty, |stored| self.type_of(stored));
        let (name, place) = match *op {
            Op::Load(access) | Op::Store(access) => {
                let place = self.place(operands[0], data, access);
                if mask.or(length).is_none() {
                    return self.plain_access(ty, stored, place, access);
                }
                (if stored.is_some() { "store" } else { "load" }, place)
            }
            Op::Gather(access, scale) | Op::Scatter(access, scale) => {
                let pointers = self.lane_pointers(operands[0], operands[1], scale);
                (if stored.is_some() { "scatter" } else { "gather" }, self.place(pointers, data.lane(), access))
            }
            Op::LoadStrided(access) | Op::StoreStrided(access) => {
                let place = self.place(operands[0], data.lane(), access);
                let length = length.unwrap_or_else(|| self.lane_count(data.lanes));
                let name = format!("experimental.vp.strided.{}", if stored.is_some() { "store" } else { "load" });
                return self.access_with_length(&name, data, stored, (place, Some(operands[1])), mask, length);
            }
            _ => return self.give_up(op, ty),
        };
        match length {
            Some(length) => self.access_with_length(&format!("vp.{name}"), data, stored, (place, None), mask, length),
            None => self.masked_access(name, data, stored, place, mask),
        }
    }

    fn place(&mut self, pointer: Printed, pointee: Type, access: Access) -> Pointers {
        let ((from, value), lanes) = (self.argument(pointer), self.type_of(pointer).lanes);
        let ty = vector_of(lanes, &self.dialect.pointer_to(pointee));
        let value = self.retyped(value, &from, &ty);
        Pointers {
            pointer: (ty, value),
            suffix: vector_suffix(lanes, &self.dialect.pointer_suffix(pointee)),
            align: access.align.max(1),
        }
    }

    /// The address of each lane of a gather or scatter.
    fn lane_pointers(&mut self, base: Printed, indices: Printed, scale: u8) -> Printed {
        let (step, ty) = (Type::int(8 * u32::from(scale)), Type::PTR.with_lanes(self.type_of(indices).lanes));
        let (base_type, base) = self.place(base, step, Access::aligned(1)).pointer;
        let pointers = self.named(format_args!("getelementptr {step}, {base_type} {base}, {}", self.typed(indices)));
        let pointers =
            self.retyped(pointers, &vector_of(ty.lanes, &self.dialect.pointer_to(step)), &self.dialect.ty(ty));
        self.known(pointers, ty)
    }

    fn plain_access(&mut self, ty: Type, stored: Option<Printed>, place: Pointers, access: Access) -> Printed {
        let volatile = if access.kind == AccessKind::Plain { "" } else { " volatile" };
        let at = format!("{} {}, align {}", place.pointer.0, place.pointer.1, place.align);
        let Some(stored) = stored else {
            return self.define(ty, format_args!("load{volatile} {}, {at}", self.dialect.ty(ty)));
        };
        self.line(format_args!("store{volatile} {}, {at}", self.typed(stored)));
        self.known(String::new(), ty)
    }

    fn all_or(&mut self, mask: Option<Printed>, lanes: Lanes) -> Printed {
        mask.unwrap_or_else(|| self.constant(Type::BOOL.with_lanes(lanes), 1))
    }

    /// LLVM 22 takes the alignment as an attribute, but still reads the older form, in which it is an argument.
    fn masked_access(
        &mut self,
        name: &str,
        data: Type,
        stored: Option<Printed>,
        place: Pointers,
        mask: Option<Printed>,
    ) -> Printed {
        let name = format!("masked.{name}.{}.{}", self.dialect.suffix(data), place.suffix);
        let declared = self.context.module.signature(&format!("llvm.{name}"));
        let mut arguments = Vec::from_iter(stored.map(|stored| self.argument(stored)));
        if declared.is_some_and(|declared| declared.parameters.len() == 3) {
            arguments.push(place.aligned());
        } else {
            arguments.extend([place.pointer, ("i32".into(), place.align.to_string())]);
        }
        let mask = self.all_or(mask, data.lanes);
        arguments.push(self.argument(mask));
        if stored.is_some() {
            return self.call(&name, Type::VOID, &arguments);
        }
        // Zeros in the lanes that are off are free on x86, but not on RISC-V.
        arguments.push((self.dialect.ty(data), if data.lanes.scalable { "poison" } else { "zeroinitializer" }.into()));
        let loaded = self.call(&name, data, &arguments);
        if data.lanes.scalable { self.freeze(loaded) } else { loaded }
    }

    fn access_with_length(
        &mut self,
        name: &str,
        data: Type,
        stored: Option<Printed>,
        (place, stride): (Pointers, Option<Printed>),
        mask: Option<Printed>,
        length: Printed,
    ) -> Printed {
        let stride_suffix = stride.map_or(String::new(), |_| format!(".{}", self.index_type()));
        let name = format!("{name}.{}.{}{stride_suffix}", self.dialect.suffix(data), place.suffix);
        let (mask, length) = (self.all_or(mask, data.lanes), self.resize(Sign::Unsigned, length, 32));
        let mut arguments = Vec::from_iter(stored.map(|stored| self.argument(stored)));
        arguments.push(place.aligned());
        arguments.extend(stride.into_iter().chain([mask, length]).map(|value| self.argument(value)));
        let result = self.call(&name, if stored.is_some() { Type::VOID } else { data }, &arguments);
        if stored.is_some() { result } else { self.freeze(result) }
    }

    /// A select or a reverse.
    pub(super) fn with_length(&mut self, op: &Op, ty: Type, operands: &[Printed], length: Printed) -> Printed {
        let length = self.resize(Sign::Unsigned, length, 32);
        match (op, operands) {
            (Op::Select, &[condition, then, otherwise]) => {
                let mask = self.broadcast(condition, ty.lanes);
                self.intrinsic("vp.merge", &[ty], ty, &[mask, then, otherwise, length])
            }
            (Op::Reverse, &[x]) => {
                let all = self.all_or(None, ty.lanes);
                let reversed = self.intrinsic("experimental.vp.reverse", &[ty], ty, &[x, all, length]);
                self.freeze(reversed)
            }
            _ => self.give_up(op, ty),
        }
    }
}
