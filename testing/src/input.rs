//! Arguments and memory for any function whose first parameter is a count.
//!
//! A first run, on roomy arrays, finds the bytes that the scalar code needs. Each object is then cut down to exactly
//! those and put against an unmapped page, so no loop has to describe its arrays and any access too many is caught.

use std::ops::Range;

use fastrand::Rng;
use vplan_core::interpret::{self, Cause, Memory, PAGE_BYTES, Settings};
use vplan_core::ir::{self, Function, Op, Type, Value, eval};

use crate::host;

/// The room for one object, between two unmapped pages.
pub(crate) const SLOT_BYTES: usize = 1 << 18;

const MARGIN_BYTES: usize = 512;
pub(crate) const MARGIN_FILL: u8 = 0xa5;

/// Where the slot with this number starts, in the interpreter.
pub(crate) fn slot_address(slot: usize) -> u64 {
    0x4000_0000 + (slot * (SLOT_BYTES + PAGE_BYTES as usize)) as u64
}

/// The values of one call.
#[derive(Clone, Debug)]
pub struct Input {
    pub(crate) arguments: Vec<Argument>,
    /// One for each slot.
    pub(crate) objects: Vec<Object>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Argument {
    Bits(u64),
    Pointer { slot: usize, offset: usize },
}

#[derive(Clone, Debug)]
pub(crate) struct Object {
    /// Its place in its slot.
    pub offset: usize,
    pub bytes: Vec<u8>,
    /// The widest type that is accessed in it.
    pub element: Type,
}

impl Object {
    /// The part of its slot that is watched when machine code runs: the object, and a margin on either side.
    pub fn window(&self) -> Range<usize> {
        self.offset.saturating_sub(MARGIN_BYTES)..SLOT_BYTES.min(self.offset + self.bytes.len() + MARGIN_BYTES)
    }

    /// Where in that window it is.
    pub fn place_in_window(&self) -> Range<usize> {
        let start = self.offset - self.window().start;
        start..start + self.bytes.len()
    }

    /// What the window holds before a run.
    pub fn padded(&self) -> Vec<u8> {
        let mut window = vec![MARGIN_FILL; self.window().len()];
        window[self.place_in_window()].copy_from_slice(&self.bytes);
        window
    }
}

/// What kind of values fill the arrays.
#[derive(Clone, Copy, Debug)]
enum Data {
    Random,
    Small,
    /// From three values, so that ties are common.
    Tied,
    Extreme,
    /// One value, with a few that conditions look for.
    Sparse(i64),
}

const SOUGHT: [i64; 4] = [0, 7, -1, 100];

impl Data {
    fn value(self, ty: Type, random: &mut Rng) -> u64 {
        let number = match self {
            Self::Random if ty.is_float() => return eval::float_bits((random.f64() - 0.5) * 2000.0, ty.element),
            Self::Random => random.i64(..),
            Self::Small => random.i64(-20..120),
            Self::Tied => random.i64(0..3),
            Self::Extreme if ty.is_float() => {
                let extremes =
                    [0.0, -0.0, f64::NAN, f64::INFINITY, f64::NEG_INFINITY, 1e30, -1e30, 1.0, 0.5, -2.5, 3e9];
                return eval::float_bits(extremes[random.usize(..extremes.len())], ty.element);
            }
            Self::Extreme => (random.i64(0..2) << (ty.bits() - 1)).wrapping_add(random.i64(-1..2)),
            Self::Sparse(_) if random.u32(..40) == 0 => SOUGHT[random.usize(..SOUGHT.len())],
            Self::Sparse(usual) => usual,
        };
        if ty.is_float() { eval::float_bits(number as f64, ty.element) } else { number as u64 }
    }

    fn fill(self, ty: Type, bytes: usize, random: &mut Rng) -> Vec<u8> {
        let mut contents = vec![0; bytes];
        for element in contents.chunks_exact_mut(ty.element.bytes(64) as usize) {
            element.copy_from_slice(&self.value(ty, random).to_le_bytes()[..element.len()]);
        }
        contents
    }
}

impl Input {
    /// Random values with `count` as the first argument, unless the function is undefined or arbitrary on them.
    pub fn random(function: &Function, count: u64, settings: &Settings, random: &mut Rng) -> Option<Self> {
        let mut room = (count as usize * 8 + 1024).next_multiple_of(64).min(SLOT_BYTES / 2);
        loop {
            let roomy = Self::roomy(function, count, room, random);
            let mut memory = roomy.memory();
            let settings = Settings { step_limit: 50_000 + 500 * count, ..*settings };
            match interpret::run_with_host(function, &roomy.bits(), &mut memory, &settings, &mut host) {
                Ok(outcome) if outcome.arbitrary => return None,
                Ok(_) => return Some(roomy.tightened(function, &memory, random)),
                Err(fault) if room * 6 <= SLOT_BYTES / 2 && lacks_room(fault.cause) => room *= 6,
                Err(_) => return None,
            }
        }
    }

    /// Each pointer has `room` bytes on either side. Some that may alias share an object.
    fn roomy(function: &Function, count: u64, room: usize, random: &mut Rng) -> Self {
        let usual = [1, 2, -2, -1, 55, -128, 127, -32768][random.usize(..8)];
        let kinds = [
            Data::Random,
            Data::Random,
            Data::Small,
            Data::Tied,
            Data::Extreme,
            Data::Sparse(usual),
            Data::Sparse(usual),
        ];
        let (data, overlaps) = (kinds[random.usize(..kinds.len())], random.u32(..3) == 0);
        let (mut input, mut shared) = (Self { arguments: vec![Argument::Bits(count)], objects: Vec::new() }, None);
        for (place, element) in element_types(function).into_iter().enumerate().skip(1) {
            let ty = function[function.parameters()[place]].ty;
            if !ty.is_pointer() {
                let data = [data, Data::Small, Data::Tied, Data::Extreme][random.usize(..4)];
                input.arguments.push(Argument::Bits(data.value(ty, random) & ir::low_bits(ty.bits())));
                continue;
            }
            let may_alias =
                overlaps && element.is_some() && !matches!(function.facts[place].object, ir::Object::Exclusive(_));
            let whole = |ty: Type| if ty.is_int() { ty.with_bits(ty.bits().next_power_of_two().max(8)) } else { ty };
            let (room, element) = element.map_or((0, Type::I8), |element| (room, whole(element)));
            // A NaN's bits are arbitrary, so floats never share bytes with another type.
            let can_share = |other: Type| other == element || !other.is_float() && !element.is_float();
            let argument = match shared.filter(|&slot: &usize| may_alias && can_share(input.objects[slot].element)) {
                Some(slot) => {
                    let (size, reach) = (element.element.bytes(64) as isize, [1, 4, 16, 70][random.usize(..4)]);
                    let object = &mut input.objects[slot];
                    object.element = std::cmp::max_by_key(object.element, element, |ty| ty.bits());
                    Argument::Pointer { slot, offset: room.wrapping_add_signed(size * random.isize(-reach..=reach)) }
                }
                None => {
                    let data = if random.u32(..5) == 0 { kinds[random.usize(..kinds.len())] } else { data };
                    input.objects.push(Object { offset: 0, bytes: data.fill(element, 2 * room, random), element });
                    shared = if may_alias { Some(input.objects.len() - 1) } else { shared };
                    Argument::Pointer { slot: input.objects.len() - 1, offset: room }
                }
            };
            input.arguments.push(argument);
        }
        input
    }

    /// Cuts each object down to what the run in `memory` reached, and moves it to an end of its slot or across
    /// the end of a page.
    fn tightened(mut self, function: &Function, memory: &Memory, random: &mut Rng) -> Self {
        for (slot, object) in self.objects.iter_mut().enumerate() {
            let promised = self.arguments.iter().zip(&function.facts).filter_map(|(argument, facts)| match *argument {
                Argument::Pointer { slot: own, offset } if own == slot => {
                    Some(offset..offset + facts.readable_bytes as usize)
                }
                _ => None,
            });
            let hull = |all: Range<usize>, one: Range<usize>| all.start.min(one.start)..all.end.max(one.end);
            let needed = promised.chain(memory.regions()[slot].reached()).reduce(hull).unwrap_or_default();
            object.bytes.resize(object.bytes.len().max(needed.end), 0);
            object.bytes = object.bytes[needed.clone()].to_vec();

            let size = object.element.element.bytes(64) as usize;
            let first = needed.start % size;
            object.offset = match random.u32(..6) {
                0 => first,
                1 => first + size * random.usize(..64),
                2 | 3 => first + PAGE_BYTES as usize - size * random.usize(..=needed.len().min(2048) / size),
                _ => SLOT_BYTES - (first + needed.len()).next_multiple_of(size) + first,
            };
            for argument in &mut self.arguments {
                if let Argument::Pointer { slot: own, offset } = argument
                    && *own == slot
                {
                    *offset = *offset - needed.start + object.offset;
                }
            }
        }
        self
    }

    /// The arguments, for the interpreter.
    pub fn bits(&self) -> Vec<u64> {
        self.arguments.iter().map(|argument| argument.bits(slot_address)).collect()
    }

    /// A fresh copy of the objects, for the interpreter.
    pub fn memory(&self) -> Memory<'static> {
        let mut memory = Memory::new();
        for (slot, object) in self.objects.iter().enumerate() {
            memory.add(slot_address(slot) + object.offset as u64, object.bytes.clone());
        }
        memory
    }
}

impl Argument {
    pub(crate) fn bits(self, slot_address: impl Fn(usize) -> u64) -> u64 {
        match self {
            Self::Bits(bits) => bits,
            Self::Pointer { slot, offset } => slot_address(slot) + offset as u64,
        }
    }
}

/// An in-bounds pointer that leaves its object is poison.
fn lacks_room(cause: Cause) -> bool {
    matches!(cause, Cause::OutOfBounds { .. } | Cause::Poison("an address"))
}

/// For each parameter, the widest type that is loaded or stored through it.
fn element_types(function: &Function) -> Vec<Option<Type>> {
    let mut sources: Vec<Vec<Value>> = function.values.iter().map(|row| row.operands.to_vec()).collect();
    for edge in function.blocks.iter().flat_map(|block| block.terminator.edges()) {
        for (parameter, &argument) in function[edge.target].parameters.iter().zip(&edge.arguments) {
            sources[parameter.index()].push(argument);
        }
    }
    let mut types: Vec<Option<Type>> = vec![None; function.values.len()];
    let accesses = function.values.iter().filter_map(|row| match row.op {
        Op::Load(_) => Some((row.operands[0], row.ty)),
        Op::Store(_) => Some((row.operands[0], function[row.operands[1]].ty)),
        _ => None,
    });
    let mut pending: Vec<(Value, Type)> = accesses.collect();
    while let Some((pointer, ty)) = pending.pop() {
        if function[pointer].ty.is_pointer() && types[pointer.index()].is_none_or(|known| known.bits() < ty.bits()) {
            types[pointer.index()] = Some(ty);
            pending.extend(sources[pointer.index()].iter().map(|&source| (source, ty)));
        }
    }
    function.parameters().iter().map(|parameter| types[parameter.index()]).collect()
}
