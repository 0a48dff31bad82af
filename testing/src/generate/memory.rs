//! Addresses, loads and stores.

use itertools::Itertools;
use vplan_core::ir::Type;

use super::{GLOBAL_PREFIX, Generator, Operand, spelling};

/// The arrays below this one are only read, unless they overlap another.
const FIRST_WRITTEN: usize = 3;

pub(super) const INTEGERS: [Type; 4] = [Type::I32, Type::I8, Type::I16, Type::I64];
pub(super) const ELEMENTS: [Type; 7] = [Type::I32, Type::I8, Type::I16, Type::I64, Type::F32, Type::F64, Type::I32];

/// What its first use has settled about an array.
#[derive(Clone, Default)]
pub(super) struct Array {
    element: Option<Type>,
    /// The elements from one iteration to the next in most of its accesses.
    stride: i64,
    pub attributes: String,
    is_global: bool,
    /// The pointer induction that those accesses go through, if any.
    cursor: Option<Operand>,
}

impl Generator<'_> {
    /// One of `arrays`, of type `ty` if that can still be had.
    fn array(&mut self, ty: Type, arrays: std::ops::Range<usize>) -> usize {
        let first = self.choices.below(arrays.len());
        let mut candidates = arrays.clone().cycle().skip(first).take(arrays.len());
        let fitting = candidates.find(|&id| self.arrays[id].element.is_none_or(|element| element == ty));
        let id = fitting.unwrap_or(arrays.start + first);
        self.scoped(|this| this.arrays[id].element.is_none().then(|| this.settle(id, ty)));
        id
    }

    fn settle(&mut self, id: usize, ty: Type) {
        let stride = match self.choices.below(10) {
            0..=6 => 1,
            7 => -1,
            _ => self.choices.pick(&[2, 2, 3, 3, 4, 4, 5, 6, 7, 8, -2, -3, -4, 9]),
        };
        self.note(match stride {
            1 => "consecutive access",
            -1 => "reverse access",
            2.. => "strided access",
            _ => "reverse strided access",
        });
        let mut attributes = String::from(self.choices.pick(&[" noalias", ""]));
        if self.choices.chance(10) {
            attributes += &format!(" dereferenceable({})", self.choices.pick(&[1024, 64, 256, 100]));
        }
        let is_global = self.choices.chance(10);
        self.arrays[id] = Array { element: Some(ty), stride, attributes, is_global, cursor: None };
        if is_global {
            self.note("global array");
            self.arrays[id].attributes.clear();
            let (name, length) = (self.base(id).name, self.choices.pick(&[0, 64, 300, 17]));
            self.declare(format_args!("{name} = external global [{length} x {}]", spelling(ty)));
        }
        self.arrays[id].cursor = self.choices.chance(20).then(|| {
            self.note("pointer induction");
            self.induction(self.base(id), Operand::number(self.size, stride * i64::from(ty.bits() / 8)))
        });
    }

    fn base(&self, array: usize) -> Operand {
        let start = if self.arrays[array].is_global { format!("@{GLOBAL_PREFIX}") } else { "%".into() };
        Operand::new(Type::PTR, start + ["a", "b", "c", "d", "e"][array])
    }

    fn element(&self, array: usize) -> Type {
        self.arrays[array].element.expect("choosing an array settles its type")
    }

    fn offset(&mut self, array: usize, pointer: &Operand, elements: &Operand) -> Operand {
        let (flag, ty) = (self.choices.pick(&["", "inbounds ", "inbounds "]), spelling(self.element(array)));
        self.define(Type::PTR, format_args!("getelementptr {flag}{ty}, {pointer}, {elements}"))
    }

    /// The address of a `member` of this iteration's group of elements.
    fn member(&mut self, array: usize, member: i64) -> Operand {
        let Array { stride, cursor, .. } = self.arrays[array].clone();
        let group = cursor.unwrap_or_else(|| {
            let index = self.index.clone();
            let scaled = if stride == 1 { index } else { self.binary_number("mul nsw", &index, stride) };
            self.offset(array, &self.base(array), &scaled)
        });
        if member == 0 { group } else { self.offset(array, &group, &Operand::number(self.size, member)) }
    }

    /// A place in `array` for this iteration.
    fn address(&mut self, array: usize) -> Operand {
        let (index, stride) = (self.index.clone(), self.arrays[array].stride);
        let (shape, position) = match self.choices.below(75) {
            0..=37 | 52.. => {
                let member = self.choices.below(stride.unsigned_abs() as usize);
                return self.member(array, member as i64);
            }
            38..=42 => {
                self.note("access at a distance");
                let distance = self.choices.pick(&[1, -1, 2, -2, 3, -3, 4, -4, 8, -8, 9, -17, 32, -64]);
                return self.member(array, distance * stride);
            }
            // Memory that carries a float round the loop is a reduction too.
            43 if self.may_reorder && self.element(array).is_float() => return self.member(array, 0),
            43 => ("uniform access", self.small_invariant()),
            44 | 45 => ("gathered access", self.small_varying()),
            46 => {
                let stride = self.small_invariant();
                ("run-time stride", self.binary("mul", &index, &stride))
            }
            47 => {
                let distance = self.small_invariant();
                let op = self.choices.pick(&["add", "sub"]);
                ("run-time distance", self.binary(op, &index, &distance))
            }
            48 => {
                let start = self.small_invariant();
                let moved = self.binary("add", &index, &start);
                let (op, bound) =
                    self.choices.pick(&[("and", 15), ("and", 63), ("@smin", 20), ("@smax", 5), ("urem", 24)]);
                ("wrapped or clamped index", self.binary_number(op, &moved, bound))
            }
            49 => {
                let condition = self.rare_condition();
                let [one, other] = [0, stride].map(|member| self.member(array, member));
                self.note("selected address");
                return self.select(&condition, &one, &other);
            }
            50 => {
                let (narrow, signed) = (self.convert(&index, Type::I8, true), self.choices.chance(50));
                let moved = self.binary_number("add", &narrow, 110);
                ("narrow index", self.convert(&moved, self.size, signed))
            }
            51 => ("counters that cancel", self.cancelling_counters()),
        };
        self.note(shape);
        self.offset(array, &self.base(array), &position)
    }

    /// An index from 0 to 7 that the loop does not change, though it is made of values that it does.
    fn cancelling_counters(&mut self) -> Operand {
        let (start, step) = (self.small_invariant(), Operand::number(self.size, self.choices.pick(&[1, -1, 3])));
        let (ahead, behind) = if self.choices.chance(50) {
            (self.induction(start, step.clone()), self.induction(Operand::number(self.size, 0), step))
        } else {
            (self.binary("add", &self.index.clone(), &start), self.index.clone())
        };
        self.binary("sub", &ahead, &behind)
    }

    /// The type, address and what follows that in an access. Now and then it is to part of an integer, or straddles two.
    fn view(&mut self, array: usize, address: &Operand) -> (Type, Operand, String) {
        let ty = self.element(array);
        if ty.is_float() || !self.choices.chance(2) {
            return (ty, address.clone(), format!("align {}{}", ty.bits() / 8, self.alias_tags(array, ty)));
        }
        self.note("access of another width");
        let (bits, bytes) = (self.choices.pick(&[8, 16, 24, 32]), self.choices.pick(&[0, 1, -1, 2]));
        (
            Type::int(bits),
            self.define(Type::PTR, format_args!("getelementptr i8, {address}, i32 {bytes}")),
            "align 1".into(),
        )
    }

    fn read(&mut self, array: usize, address: &Operand) -> Operand {
        let (ty, address, rest) = self.view(array, address);
        let loaded = self.define(ty, format_args!("load {}, {address}, {rest}", spelling(ty)));
        self.visible.push(loaded.clone());
        loaded
    }

    fn read_as(&mut self, ty: Type, array: usize, address: &Operand) -> Operand {
        let (loaded, signed) = (self.read(array, address), self.choices.chance(50));
        self.convert(&loaded, ty, signed)
    }

    fn write(&mut self, array: usize, address: &Operand, value: &Operand) {
        let (ty, address, rest) = self.view(array, address);
        let value = self.convert(value, ty, true);
        self.line(format_args!("store {value}, {address}, {rest}"));
    }

    /// An element of some array, as a `ty`.
    pub(super) fn load(&mut self, ty: Type) -> Operand {
        let element = if ELEMENTS.contains(&ty) { ty } else { self.choices.pick(&INTEGERS) };
        let arrays = if self.choices.chance(12) { FIRST_WRITTEN..self.arrays.len() } else { 0..FIRST_WRITTEN };
        let array = self.array(element, arrays);
        let address = self.scoped(|this| this.address(array));
        self.read_as(ty, array, &address)
    }

    pub(super) fn load_any_integer(&mut self) -> Operand {
        let ty = self.choices.pick(&INTEGERS);
        self.load(ty)
    }

    pub(super) fn load_at(&mut self, ty: Type, position: &Operand) -> Operand {
        let [element] = self.load_several(ty, [position]);
        element
    }

    /// The elements of one array at several positions.
    pub(super) fn load_several<const N: usize>(&mut self, ty: Type, positions: [&Operand; N]) -> [Operand; N] {
        let array = self.source(ty);
        positions.map(|position| self.load_from(ty, array, position))
    }

    pub(super) fn load_from(&mut self, ty: Type, array: usize, position: &Operand) -> Operand {
        let address = self.offset(array, &self.base(array), position);
        self.read_as(ty, array, &address)
    }

    pub(super) fn source(&mut self, ty: Type) -> usize {
        self.array(ty, 0..FIRST_WRITTEN)
    }

    fn destination(&mut self, ty: Type) -> usize {
        self.array(ty, FIRST_WRITTEN..self.arrays.len())
    }

    pub(super) fn store(&mut self, value: &Operand) {
        let element = if ELEMENTS.contains(&value.ty) { value.ty } else { Type::I32 };
        let array = self.destination(element);
        let address = self.scoped(|this| this.address(array));
        self.write(array, &address, value);
    }

    pub(super) fn store_at(&mut self, position: &Operand, value: &Operand) {
        let place = self.place_at(value.ty, position);
        self.store_to(&place, value);
    }

    /// An array that is written, and the address of `position` in it.
    pub(super) fn place_at(&mut self, ty: Type, position: &Operand) -> (usize, Operand) {
        let array = self.destination(ty);
        (array, self.offset(array, &self.base(array), position))
    }

    pub(super) fn store_to(&mut self, (array, address): &(usize, Operand), value: &Operand) {
        self.write(*array, address, value);
    }

    /// Stores to the members of a group, in any order and maybe with gaps.
    pub(super) fn store_group(&mut self, ty: Type) {
        let array = self.destination(ty);
        let factor = self.arrays[array].stride.abs();
        let (first, has_gaps) = (self.choices.below(factor as usize) as i64, self.choices.chance(25));
        for member in 0..factor {
            self.scoped(|this| {
                if !(has_gaps && this.choices.chance(40)) {
                    let value = this.expression(this.element(array), if factor == 1 { 3 } else { 1 });
                    let address = this.member(array, (first + member) % factor);
                    this.write(array, &address, &value);
                }
            });
        }
    }

    /// `array[position] = change(array[position])`
    pub(super) fn update(&mut self, ty: Type, position: &Operand, change: impl FnOnce(&mut Self, &Operand) -> Operand) {
        let array = self.destination(ty);
        let address = self.offset(array, &self.base(array), position);
        let old = self.read_as(ty, array, &address);
        self.visible.pop();
        let new = change(self, &old);
        self.write(array, &address, &new);
    }

    /// Writes a value of another type over the element that it is made from. The two accesses are declared to be free
    /// to reorder, and only at run time do their addresses turn out to be the same.
    pub(super) fn convert_in_place(&mut self) {
        let wanted = self.choices.pick(&ELEMENTS);
        let array = self.destination(wanted);
        let (from, address, [read, written]) = (self.element(array), self.member(array, 0), self.unordered_pair());
        let to = match from {
            Type::I32 => Type::F32,
            Type::I64 => Type::F64,
            _ => Type::int(from.bits()),
        };
        let zero = self.before_loop(|this| {
            let is_empty = this.compare_number("slt", &Operand::new(this.size, "%n"), 1);
            this.cast("zext", &is_empty, this.size)
        });
        let (same, align) = (self.offset(array, &address, &zero), from.bits() / 8);
        let old = self.define(from, format_args!("load {}, {address}, align {align}{read}", spelling(from)));
        let converted = self.convert(&old, to, true);
        let new = self.binary_number(if to.is_float() { "fadd" } else { "add" }, &converted, 1);
        self.line(format_args!("store {new}, {same}, align {align}{written}"));
    }

    /// An entry of a constant table.
    pub(super) fn look_up(&mut self) -> Operand {
        let entries = (0..16).map(|entry| format!("i32 {}", entry * entry * 37 - 500)).join(", ");
        self.declare(format_args!("@table = internal constant [16 x i32] [{entries}], align 4"));
        let position = self.small_varying();
        let address = self.define(Type::PTR, format_args!("getelementptr inbounds i32, ptr @table, {position}"));
        self.define(Type::I32, format_args!("load i32, {address}, align 4"))
    }

    /// The address of this iteration's element of an array that is written.
    pub(super) fn written_element(&mut self) -> Operand {
        let array = self.destination(Type::I8);
        self.member(array, 0)
    }

    /// An index from 0 to 7 that the loop does not change.
    pub(super) fn small_invariant(&mut self) -> Operand {
        let parameter = Operand::new(self.size, self.choices.pick(&["%x", "%y"]));
        self.before_loop(|this| this.binary_number("and", &parameter, 7))
    }

    /// An index from 0 to 15 that depends on the data.
    pub(super) fn small_varying(&mut self) -> Operand {
        let index = if self.choices.chance(15) { self.cancelling_counters() } else { self.index.clone() };
        let ty = self.choices.pick(&INTEGERS);
        let loaded = self.load_at(ty, &index);
        let (low, signed) = (self.binary_number("and", &loaded, 15), self.choices.chance(50));
        self.convert(&low, self.size, signed)
    }
}
