//! Slices, whose accesses are checked, and raw pointers, whose accesses are not.

use super::arithmetic::{ELEMENT, INTEGER, NUMBER};
use super::error::Mistake;
use super::state::{State, Typed};
use super::{Builder, Operand, Parameter, ParameterKind, Type, Value};
use crate::ir::{self, Access, BinaryOp, Emit, Facts, Flags, Object, Op, Predicate, Sign, Trap};

/// Numbers or booleans in memory, with a length. An index may be of any integer type; one out of range stops the call with an
/// error.
///
/// An index that counts up to the slice's own length needs no check. [`Slice::take`] gives other slices that
/// length, with one check before the loop.
#[derive(Clone, Copy, Debug)]
pub struct Slice<'b> {
    start: Pointer<'b>,
    length: Value<'b>,
    mutable: bool,
    /// The place of the parameter that it is a part of.
    parameter: usize,
}

/// An address and the type of what is there. Nothing checks an access through it, so a function that has one can
/// only be called in `unsafe` code.
#[derive(Clone, Copy, Debug)]
pub struct Pointer<'b> {
    address: Value<'b>,
    element: Type,
}

impl Builder {
    /// Declares the next parameter, a `&[element]`.
    #[track_caller]
    pub fn slice(&self, name: &str, element: Type) -> Slice<'_> {
        self.declare_slice("slice", Parameter::new(name, element, ParameterKind::Slice))
    }

    /// Declares the next parameter, a `&mut [element]`.
    #[track_caller]
    pub fn slice_mut(&self, name: &str, element: Type) -> Slice<'_> {
        self.declare_slice("slice_mut", Parameter::new(name, element, ParameterKind::SliceMut))
    }

    /// Declares the next parameter, a `*mut element`. Such pointers may overlap each other, but not a slice.
    #[track_caller]
    pub fn pointer(&self, name: &str, element: Type) -> Pointer<'_> {
        self.parameter(name, Type::Pointer).pointer_to(element)
    }

    #[track_caller]
    fn declare_slice(&self, operation: &'static str, parameter: Parameter) -> Slice<'_> {
        let (element, mutable) = (parameter.ty(), parameter.kind() == ParameterKind::SliceMut);
        self.attempt(operation, |_| ELEMENT.require(element));
        let place = self.state.borrow().parameters.len();
        let [address, length] =
            self.state.borrow_mut().add_slice(parameter).map(|typed| Value { builder: self, typed });
        Slice { start: Pointer { address, element }, length, mutable, parameter: place }
    }
}

impl<'b> Value<'b> {
    /// This address as a pointer to `element`s.
    #[track_caller]
    pub fn pointer_to(self, element: Type) -> Pointer<'b> {
        self.builder.attempt("pointer_to", |state| state.read_as(self.into(), Type::Pointer));
        Pointer { address: self, element }
    }
}

impl<'b> Slice<'b> {
    /// The number of elements, a `u64`.
    pub fn len(self) -> Value<'b> {
        self.length
    }

    /// The type of the elements.
    pub fn element(self) -> Type {
        self.start.element
    }

    /// `self[index]`.
    #[track_caller]
    pub fn get(self, index: impl Into<Operand<'b>>) -> Value<'b> {
        let index = index.into();
        self.length.builder.value("get", |state| {
            let address = state.checked_address(self, index)?;
            Ok(state.load(address, self.element()))
        })
    }

    /// The little-endian number of type `ty` whose bytes start at `self[index]`, however that is aligned. The elements
    /// must be `u8`.
    #[track_caller]
    pub fn get_unaligned(self, index: impl Into<Operand<'b>>, ty: Type) -> Value<'b> {
        let index = index.into();
        self.length.builder.value("get_unaligned", |state| state.load_unaligned(self, index, ty))
    }

    /// `self[index] = value`.
    #[track_caller]
    pub fn set(self, index: impl Into<Operand<'b>>, value: impl Into<Operand<'b>>) {
        let (index, value) = (index.into(), value.into());
        self.length.builder.attempt("set", |state| {
            self.mutable.then_some(()).ok_or(Mistake::ReadOnly)?;
            let address = state.checked_address(self, index)?;
            state.store(address, value, self.element())
        });
    }

    /// `&self[..count]`.
    #[track_caller]
    #[must_use]
    pub fn take(self, count: impl Into<Operand<'b>>) -> Self {
        let count = count.into();
        Self { length: self.length.builder.value("take", |state| state.checked_count(self, count)), ..self }
    }

    /// `&self[count..]`.
    #[track_caller]
    #[must_use]
    pub fn skip(self, count: impl Into<Operand<'b>>) -> Self {
        let count = count.into();
        let count = self.length.builder.value("skip", |state| state.checked_count(self, count));
        Self { start: self.start.offset(count), length: self.length - count, ..self }
    }

    /// A raw pointer to the first element. Nothing may be written through that of a read-only slice.
    pub fn as_pointer(self) -> Pointer<'b> {
        self.length.builder.state.borrow_mut().uses_raw_pointers = true;
        self.start
    }
}

impl<'b> Pointer<'b> {
    /// The address, which can be compared, kept in a variable, stored or passed to a host function.
    pub fn address(self) -> Value<'b> {
        self.address
    }

    /// The pointer `count` elements on, within the same allocation.
    #[track_caller]
    #[must_use]
    pub fn offset(self, count: impl Into<Operand<'b>>) -> Self {
        let count = count.into();
        Self { address: self.address.builder.value("offset", |state| state.address(self, count)), ..self }
    }

    /// The element at `index`.
    #[track_caller]
    pub fn get(self, index: impl Into<Operand<'b>>) -> Value<'b> {
        let index = index.into();
        self.address.builder.value("get", |state| {
            let address = state.address(self, index)?;
            Ok(state.load(address, self.element))
        })
    }

    /// Writes the element at `index`.
    #[track_caller]
    pub fn set(self, index: impl Into<Operand<'b>>, value: impl Into<Operand<'b>>) {
        let (index, value) = (index.into(), value.into());
        self.address.builder.attempt("set", |state| {
            let address = state.address(self, index)?;
            state.store(address, value, self.element)
        });
    }
}

impl State {
    /// Adds the address and the length of a slice. Rust's borrows make every slice exclusive: one that is written
    /// overlaps no other, and those that overlap are not written.
    fn add_slice(&mut self, parameter: Parameter) -> [Typed; 2] {
        let (place, bytes) = (self.function.facts.len(), parameter.ty().bytes());
        let object = Facts { object: Object::Exclusive(place as u32), ..Facts::default() };
        let address = self.add_parameter(parameter.name(), Type::Pointer, object);
        let range = Facts { range: Some((0, i64::MAX / i64::from(bytes))), ..Facts::default() };
        let length = self.add_parameter(&format!("{}.len", parameter.name()), Type::U64, range);
        self.function.facts[place].slice = Some((length.value, bytes));
        self.parameters.push(parameter);
        [address, length]
    }

    /// An integer of any type as 64 bits. A negative one becomes greater than any length.
    fn read_index(&mut self, index: Operand) -> Result<ir::Value, Mistake> {
        let Typed { value, ty, .. } = self.read(index, None)?;
        let sign = INTEGER.require(ty)?.sign();
        Ok(self.cursor().resize(sign, value, 64))
    }

    fn address(&mut self, pointer: Pointer, index: Operand) -> Result<Typed, Mistake> {
        let (base, index) = (self.read_as(pointer.address.into(), Type::Pointer)?, self.read_index(index)?);
        Ok(self.emit(Type::Pointer, |cursor| {
            let size = cursor.index(pointer.element.bytes().into());
            let bytes =
                cursor.emit_with(Op::Binary(BinaryOp::Mul), ir::Type::I64, &[index, size], Flags::NO_SIGNED_WRAP);
            cursor.emit_with(Op::PtrAdd, ir::Type::PTR, &[base, bytes], Flags::IN_BOUNDS)
        }))
    }

    fn checked_address(&mut self, slice: Slice, index: Operand) -> Result<Typed, Mistake> {
        let (length, position) = (self.read_as(slice.length.into(), Type::U64)?, self.read_index(index)?);
        if !self.counts_below(position, length) {
            self.check_bound(slice, Predicate::ULT, position, length);
        }
        self.address(slice.start, index)
    }

    fn checked_count(&mut self, slice: Slice, count: Operand) -> Result<Typed, Mistake> {
        let (length, count) = (self.read_as(slice.length.into(), Type::U64)?, self.read_index(count)?);
        self.check_bound(slice, Predicate::ULE, count, length);
        Ok(self.typed(count, Type::U64))
    }

    fn check_bound(&mut self, slice: Slice, predicate: Predicate, position: ir::Value, length: ir::Value) {
        let name = self.parameters[slice.parameter].name().to_owned();
        let holds = |cursor: &mut ir::Cursor| cursor.compare(predicate, position, length);
        self.check_named(Trap::OutOfBounds, Some(&name), &[position, length], holds);
    }

    fn load_unaligned(&mut self, slice: Slice, index: Operand, ty: Type) -> Result<Typed, Mistake> {
        let (expected, found) = (Type::U8, slice.element());
        (found == expected).then_some(()).ok_or(Mistake::Expected { expected, found })?;
        let (bytes, address) = (NUMBER.require(ty)?.bytes(), self.checked_address(slice, index)?);
        let (length, first) = (self.read_as(slice.length.into(), Type::U64)?, self.read_index(index)?);
        let last = self.cursor().binary_constant(BinaryOp::Add, first, u64::from(bytes) - 1);
        self.check_bound(slice, Predicate::ULT, last, length);
        Ok(self.emit(ty, |cursor| cursor.emit(Op::Load(Access::aligned(1)), ty.ir(), &[address.value])))
    }

    /// Whether `index` is the unsigned counter of a loop that ends at `length`, or at a minimum of it and others.
    fn counts_below(&self, index: ir::Value, length: ir::Value) -> bool {
        const MOST_OPERANDS: usize = 64;
        let mut counters = self.loops.iter().rev().filter_map(|open| open.counter);
        let range = counters.find(|&(counter, range)| counter == index && range.ty.sign() == Sign::Unsigned);
        let mut bounds: Vec<_> = range.map(|(_, range)| range.end).into_iter().collect();
        for _ in 0..MOST_OPERANDS {
            match bounds.pop() {
                None => break,
                Some(bound) if bound == length => return true,
                Some(bound) if self.function[bound].op == Op::Binary(BinaryOp::UMin) => {
                    bounds.extend(&self.function[bound].operands);
                }
                Some(_) => {}
            }
        }
        false
    }

    fn load(&mut self, address: Typed, element: Type) -> Typed {
        self.emit(element, |cursor| match element {
            Type::Bool => {
                let byte = cursor.emit(Op::Load(access(element)), Type::U8.ir(), &[address.value]);
                cursor.compare_constant(Predicate::NE, byte, 0)
            }
            _ => cursor.emit(Op::Load(access(element)), element.ir(), &[address.value]),
        })
    }

    fn store(&mut self, address: Typed, value: Operand, element: Type) -> Result<(), Mistake> {
        let value = self.read_as(value, element)?;
        let value = if element == Type::Bool { self.cursor().resize(Sign::Unsigned, value, 8) } else { value };
        self.cursor().emit(Op::Store(access(element)), ir::Type::VOID, &[address.value, value]);
        Ok(())
    }
}

fn access(element: Type) -> Access {
    Access::aligned(element.bytes() as u16)
}
