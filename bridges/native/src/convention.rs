//! The System V calling convention for scalars.

use regalloc2::{PReg, PRegSet, RegClass};
use vplan_core::ir::Type;

use crate::machine::MASK_CLASS;

const fn general(number: usize) -> PReg {
    PReg::new(number, RegClass::Int)
}

pub(crate) const RAX: PReg = general(0);
pub(crate) const RCX: PReg = general(1);
pub(crate) const RDX: PReg = general(2);

const ARGUMENTS: [PReg; 6] = [general(7), general(6), RDX, RCX, general(8), general(9)];
const FLOAT_ARGUMENTS: usize = 8;

/// C returns at most two integers; LLVM puts a third in `rcx`.
const RESULTS: [PReg; 3] = [RAX, RDX, RCX];
const FLOAT_RESULTS: usize = 2;

/// Where a failed check leaves the values that it reports.
pub(crate) const REPORTED: [PReg; 2] = [RAX, RDX];

pub(crate) const FRAME_POINTER: PReg = general(5);

/// `rbp`, which a chain of frames needs next to the return address, `rbx`, and `r12` to `r15`.
pub(crate) const PRESERVED: [PReg; 6] = [FRAME_POINTER, general(3), general(12), general(13), general(14), general(15)];

/// The general registers that a call may change.
pub(crate) const VOLATILE: PRegSet = {
    let (numbers, mut set, mut place) = ([0, 1, 2, 6, 7, 8, 9, 10, 11], PRegSet::empty(), 0);
    while place < numbers.len() {
        set.add(general(numbers[place]));
        place += 1;
    }
    set
};

/// The registers of `class` with these numbers.
pub(crate) fn registers(class: RegClass, numbers: std::ops::Range<usize>) -> PRegSet {
    numbers.map(|number| PReg::new(number, class)).collect()
}

/// Every register that a call may change.
pub(crate) fn clobbered() -> PRegSet {
    VOLATILE | registers(RegClass::Float, 0..32) | registers(MASK_CLASS, 1..8)
}

/// Where an argument travels.
#[derive(Clone, Copy, Debug)]
pub(crate) enum ArgumentPlace {
    Register(PReg),
    /// This many bytes above the stack pointer at the call.
    Stack(i32),
}

/// The place of each argument of these scalar types.
pub(crate) fn arguments(types: impl IntoIterator<Item = Type>) -> impl Iterator<Item = ArgumentPlace> {
    let mut offset = -8;
    assign(types, &ARGUMENTS, FLOAT_ARGUMENTS).map(move |register| {
        register.map(ArgumentPlace::Register).unwrap_or_else(|| {
            offset += 8;
            ArgumentPlace::Stack(offset)
        })
    })
}

/// The register of each result of these scalar types, if all have one.
pub(crate) fn results(types: &[Type]) -> Option<Vec<PReg>> {
    assign(types.iter().copied(), &RESULTS, FLOAT_RESULTS).collect()
}

fn assign(
    types: impl IntoIterator<Item = Type>,
    integers: &'static [PReg],
    floats: usize,
) -> impl Iterator<Item = Option<PReg>> {
    let mut integers = integers.iter().copied();
    let mut floats = (0..floats).map(|number| PReg::new(number, RegClass::Float));
    types.into_iter().map(move |ty| if ty.is_float() { floats.next() } else { integers.next() })
}
