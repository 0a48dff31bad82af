//! Arguments and memory for any function whose first parameter is a count.
//!
//! A first run, on roomy arrays, finds the bytes that the scalar code needs. Each object is then cut down to exactly
//! those and put against an unmapped page, so no loop has to describe its arrays and any access too many is caught.

use std::ops::Range;

use fastrand::Rng;
use vplan_core::interpret::{self, Cause, Memory, PAGE_BYTES, Settings};
use vplan_core::ir::{self, Function, Type, eval};

use crate::host;
use crate::usage::Usage;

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
    /// Whether floats share its bytes with another type, which would show the arbitrary bits of a NaN.
    is_mixed: bool,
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
    fn any(random: &mut Rng) -> Self {
        let sparse = Self::Sparse([1, 2, -2, -1, 55, -128, 127, -32768][random.usize(..8)]);
        [Self::Random, Self::Random, Self::Small, Self::Tied, Self::Extreme, sparse, sparse][random.usize(..7)]
    }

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
        if function.facts.iter().any(|facts| facts.slice.is_some()) {
            return Some(Self::of_slices(function, count, random));
        }
        let mut room = (count as usize * 8 + 1024).next_multiple_of(64).min(SLOT_BYTES / 2);
        loop {
            let roomy = Self::roomy(function, count, room, random);
            let mut memory = roomy.memory();
            let settings = Settings { step_limit: 50_000 + 500 * count, ..*settings };
            match interpret::run_with_host(function, &roomy.bits(), &mut memory, &settings, &mut host) {
                Ok(outcome) if outcome.arbitrary => return None,
                Ok(outcome) if outcome.moved_nan && roomy.objects.iter().any(|object| object.is_mixed) => return None,
                Ok(_) => return Some(roomy.tightened(function, &memory, random)),
                Err(fault) if room * 6 <= SLOT_BYTES / 2 && lacks_room(fault.cause) => room *= 6,
                Err(_) => return None,
            }
        }
    }

    /// Safe code is defined on any slices. Most are long enough for `count` iterations, and some just fall short.
    fn of_slices(function: &Function, count: u64, random: &mut Rng) -> Self {
        let (data, count) = (Data::any(random), count as usize);
        let mut input = Self { arguments: vec![Argument::Bits(count as u64)], objects: Vec::new() };
        let mut lengths = Vec::new();
        for (place, usage) in Usage::of_parameters(function).into_iter().enumerate().skip(1) {
            let Some((_, size)) = function.facts[place].slice else {
                input.arguments.push(Argument::Bits(lengths.pop().unwrap_or_else(|| data.value(Type::I64, random))));
                continue;
            };
            let length = match random.u32(..16) {
                0 => random.usize(..=count),
                1 => count.saturating_sub(1),
                2..5 => count + random.usize(..8),
                _ => 4 * count + random.usize(8..300),
            };
            let (element, bytes) = (usage.widest().unwrap_or(Type::int(8 * size)), length * size as usize);
            let offset = if random.u32(..4) == 0 { 0 } else { SLOT_BYTES - bytes };
            input.arguments.push(Argument::Pointer { slot: input.objects.len(), offset });
            input.objects.push(Object { offset, bytes: data.fill(element, bytes, random), element, is_mixed: false });
            lengths.push(length as u64);
        }
        input
    }

    /// Each pointer has `room` bytes on either side. Some that may alias share an object.
    fn roomy(function: &Function, count: u64, room: usize, random: &mut Rng) -> Self {
        let (data, overlaps) = (Data::any(random), random.u32(..3) == 0);
        let mut input = Self { arguments: vec![Argument::Bits(count)], objects: Vec::new() };
        let mut shared: Option<(usize, Usage)> = None;
        for (place, usage) in Usage::of_parameters(function).into_iter().enumerate().skip(1) {
            let ty = function[function.parameters()[place]].ty;
            if !ty.is_pointer() {
                let data = [data, Data::Small, Data::Tied, Data::Extreme][random.usize(..4)];
                input.arguments.push(Argument::Bits(data.value(ty, random) & ir::low_bits(ty.bits())));
                continue;
            }
            let (room, element) = usage.widest().map_or((0, Type::I8), |element| (room, element));
            let argument = match shared.as_mut().filter(|(_, others)| others.can_share_with(&usage)) {
                Some(&mut (slot, ref mut others)) => {
                    let (size, reach) = (element.element.bytes(64) as isize, [1, 4, 16, 70][random.usize(..4)]);
                    others.add(usage);
                    let object = &mut input.objects[slot];
                    (object.element, object.is_mixed) = (others.widest().unwrap_or(element), others.is_mixed());
                    Argument::Pointer { slot, offset: room.wrapping_add_signed(size * random.isize(-reach..=reach)) }
                }
                None => {
                    let (slot, data) =
                        (input.objects.len(), if random.u32(..5) == 0 { Data::any(random) } else { data });
                    let bytes = data.fill(element, 2 * room, random);
                    input.objects.push(Object { offset: 0, bytes, element, is_mixed: usage.is_mixed() });
                    shared = if overlaps && usage.may_alias() { Some((slot, usage)) } else { shared };
                    Argument::Pointer { slot, offset: room }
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
