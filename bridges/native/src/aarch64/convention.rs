//! Arm's standard convention, and Apple's.
//!
//! No value gets `x16` or `x17`, which sequences of the encoder use, nor `x18`, which some systems keep for themselves,
//! nor the frame pointer and the link register.

use regalloc2::PReg;

use crate::convention::{Convention, general, vector};

/// The general registers from `first` on.
const fn run<const COUNT: usize>(first: usize) -> [PReg; COUNT] {
    let (mut registers, mut place) = ([general(0); COUNT], 0);
    while place < COUNT {
        registers[place] = general(first + place);
        place += 1;
    }
    registers
}

#[rustfmt::skip]
const PRESERVED: [PReg; 18] = [
    general(19), general(20), general(21), general(22), general(23), general(24), general(25), general(26), general(27),
    general(28), vector(8), vector(9), vector(10), vector(11), vector(12), vector(13), vector(14), vector(15),
];

pub(super) const STANDARD: Convention = Convention {
    integers: &run::<8>(0),
    floats: 8,
    is_positional: false,
    shadow_bytes: 0,
    packs_stack: false,
    results: run(0),
    volatile: &run::<16>(0),
    preserved: &PRESERVED,
};

pub(super) const APPLE: Convention = Convention { packs_stack: true, ..STANDARD };
