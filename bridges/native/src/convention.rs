//! Calling conventions for scalars.

use regalloc2::{PReg, PRegSet, RegClass};
use vplan_core::ir::{Function, Type};

use crate::frame::STACK_ALIGNMENT;
use crate::program::MASK_CLASS;

const FLOAT_RESULTS: usize = 2;

/// Where arguments and results travel, and which registers outlast a call.
pub(crate) struct Convention {
    pub integers: &'static [PReg],
    /// Floats come in this many vector registers, from the first.
    pub floats: usize,
    /// Whether an argument uses up a register of either class.
    pub is_positional: bool,
    /// What a caller leaves for its callee below the stack arguments.
    pub shadow_bytes: u32,
    /// Whether a stack argument takes its own size, rather than a word.
    pub packs_stack: bool,
    /// C returns at most two integers, and LLVM a third.
    pub results: [PReg; 3],
    /// The general registers that a function may change.
    pub volatile: &'static [PReg],
    /// Those that it must restore, in the order they are saved. Of a vector register that holds only for a part.
    pub preserved: &'static [PReg],
}

/// Where an argument travels.
#[derive(Clone, Copy, Debug)]
pub(crate) enum ArgumentPlace {
    Register(PReg),
    Stack(StackArgument),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct StackArgument {
    /// From the stack pointer at the call.
    pub offset: u32,
    pub bytes: u32,
}

pub(crate) const fn general(number: usize) -> PReg {
    PReg::new(number, RegClass::Int)
}

pub(crate) const fn vector(number: usize) -> PReg {
    PReg::new(number, RegClass::Float)
}

/// The registers of `class` with these numbers.
pub(crate) fn registers(class: RegClass, numbers: std::ops::Range<usize>) -> PRegSet {
    numbers.map(|number| PReg::new(number, class)).collect()
}

impl Convention {
    /// The place of each argument of these scalar types.
    pub fn arguments<I: Iterator<Item = Type>>(&self, types: I) -> impl Iterator<Item = ArgumentPlace> + use<'_, I> {
        let (mut taken, mut end) = ([0; 2], self.shadow_bytes);
        types.enumerate().map(move |(position, ty)| {
            let own = &mut taken[usize::from(ty.is_float())];
            let number = if self.is_positional { position } else { *own };
            *own += 1;
            let register = match ty.is_float() {
                true => (number < self.floats).then(|| vector(number)),
                false => self.integers.get(number).copied(),
            };
            register.map(ArgumentPlace::Register).unwrap_or_else(|| {
                let bytes = if self.packs_stack { ty.bits().div_ceil(8).next_power_of_two() } else { 8 };
                end = end.next_multiple_of(bytes) + bytes;
                ArgumentPlace::Stack(StackArgument { offset: end - bytes, bytes })
            })
        })
    }

    /// The register of each result of these scalar types, if all have one.
    pub fn results(&self, types: &[Type]) -> Option<Vec<PReg>> {
        let (mut integers, mut floats) = (self.results.into_iter(), (0..FLOAT_RESULTS).map(vector));
        types.iter().map(|ty| if ty.is_float() { floats.next() } else { integers.next() }).collect()
    }

    /// Where a failed check leaves the values that it reports.
    pub fn reported(&self) -> [PReg; 2] {
        [self.results[0], self.results[1]]
    }

    /// Every register whose whole value a call may change.
    pub fn clobbered(&self) -> PRegSet {
        self.volatile.iter().copied().collect::<PRegSet>()
            | registers(RegClass::Float, 0..32)
            | registers(MASK_CLASS, 0..16)
    }

    /// The preserved registers of `class`.
    pub fn preserved_of(&self, class: RegClass) -> PRegSet {
        self.preserved.iter().copied().filter(|register| register.class() == class).collect()
    }
}

/// Where one function takes and leaves its words.
pub(crate) struct Signature {
    pub convention: &'static Convention,
    pub arguments: Vec<ArgumentPlace>,
    /// The registers of what a failed check reports, and then those of the results.
    pub outputs: Vec<PReg>,
}

impl Signature {
    pub fn of(function: &Function, convention: &'static Convention) -> Option<Self> {
        let arguments = convention.arguments(function.parameters().iter().map(|&parameter| function[parameter].ty));
        let outputs = [&convention.reported()[..], &convention.results(&function.results)?].concat();
        Some(Self { convention, arguments: arguments.collect(), outputs })
    }

    /// What a caller must have on the stack.
    pub fn stack_bytes(&self) -> u32 {
        let end = |place: &ArgumentPlace| match place {
            ArgumentPlace::Register(_) => 0,
            ArgumentPlace::Stack(place) => place.offset + place.bytes,
        };
        self.arguments.iter().map(end).fold(self.convention.shadow_bytes, u32::max).next_multiple_of(STACK_ALIGNMENT)
    }
}
