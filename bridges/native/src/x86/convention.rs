//! The conventions of System V, which Apple follows, and of Windows.

use regalloc2::PReg;

use crate::convention::{Convention, general, vector};

pub(super) const RAX: PReg = general(0);
pub(super) const RCX: PReg = general(1);
pub(super) const RDX: PReg = general(2);
pub(super) const RBX: PReg = general(3);
pub(super) const FRAME_POINTER: PReg = general(5);
const RSI: PReg = general(6);
const RDI: PReg = general(7);

/// `r11`, which holds no argument, so that a prologue can use it.
pub(super) const SCRATCH: PReg = general(11);

pub(super) static SYSTEM_V: Convention = Convention {
    integers: &[RDI, RSI, RDX, RCX, general(8), general(9)],
    floats: 8,
    is_positional: false,
    shadow_bytes: 0,
    packs_stack: false,
    results: [RAX, RDX, RCX],
    volatile: &[RAX, RCX, RDX, RSI, RDI, general(8), general(9), general(10), SCRATCH],
    preserved: &[FRAME_POINTER, RBX, general(12), general(13), general(14), general(15)],
};

#[rustfmt::skip]
pub(super) static WINDOWS: Convention = Convention {
    integers: &[RCX, RDX, general(8), general(9)],
    floats: 4,
    is_positional: true,
    shadow_bytes: 32,
    packs_stack: false,
    results: [RAX, RDX, RCX],
    volatile: &[RAX, RCX, RDX, general(8), general(9), general(10), SCRATCH],
    preserved: &[
        FRAME_POINTER, RBX, RSI, RDI, general(12), general(13), general(14), general(15),
        vector(6), vector(7), vector(8), vector(9), vector(10), vector(11), vector(12), vector(13), vector(14), vector(15),
    ],
};
