//! The functions that a shader's code calls for its atomics.
#![expect(unsafe_code, reason = "machine code passes addresses")]

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use vplan_core::ir::BinaryOp::*;
use vplan_core::shading::cpu::Atomic;

type Function = unsafe extern "C" fn(*mut u8, u32, u32, u32) -> u32;

/// The function for `atomic`, on a word that other threads see or on one that they do not.
pub(super) fn address(atomic: Atomic, is_seen: bool) -> usize {
    macro_rules! functions {
        ($($variant:ident $(($op:ident))?),*) => {
            match (atomic, is_seen) {
                $((Atomic::$variant $(($op))?, true) => function!(shared, Atomic::$variant $(($op))?),
                (Atomic::$variant $(($op))?, false) => function!(unshared, Atomic::$variant $(($op))?),)*
                _ => unreachable!("no language has {atomic:?}"),
            }
        };
    }
    macro_rules! function {
        ($run:ident, $atomic:expr) => {{
            unsafe extern "C" fn function(start: *mut u8, offset: u32, value: u32, expected: u32) -> u32 {
                // SAFETY: the caller passes an aligned word of a variable that is borrowed for the whole dispatch.
                $run($atomic, unsafe { AtomicU32::from_ptr(start.add(offset as usize).cast()) }, value, expected)
            }
            function as Function as usize
        }};
    }
    functions! {
        Load, Exchange, CompareExchange, Combine(Add), Combine(Sub), Combine(And), Combine(Or), Combine(Xor),
        Combine(SMin), Combine(SMax), Combine(UMin), Combine(UMax), Combine(FAdd), Combine(FSub), Combine(FLesser),
        Combine(FGreater)
    }
}

#[inline(always)]
fn shared(atomic: Atomic, word: &AtomicU32, value: u32, expected: u32) -> u32 {
    match atomic {
        // Only a relaxed load is sure to work on memory that cannot be written.
        Atomic::Load => (word.load(Relaxed), std::sync::atomic::fence(std::sync::atomic::Ordering::Acquire)).0,
        Atomic::Exchange => word.swap(value, SeqCst),
        Atomic::Combine(Add) => word.fetch_add(value, SeqCst),
        Atomic::Combine(Sub) => word.fetch_sub(value, SeqCst),
        _ => word.update(SeqCst, SeqCst, |old| changed(atomic, old, value, expected)),
    }
}

#[inline(always)]
fn unshared(atomic: Atomic, word: &AtomicU32, value: u32, expected: u32) -> u32 {
    let old = word.load(Relaxed);
    word.store(changed(atomic, old, value, expected), Relaxed);
    old
}

/// What `atomic` makes of the word `old`.
#[inline(always)]
pub(super) fn changed(atomic: Atomic, old: u32, value: u32, expected: u32) -> u32 {
    let (signed, floats) = ([old, value].map(u32::cast_signed), [old, value].map(f32::from_bits));
    let keep_if = |keeps: bool| if keeps { old } else { value };
    match atomic {
        Atomic::Load => old,
        Atomic::Exchange => value,
        Atomic::CompareExchange => keep_if(old != expected),
        Atomic::Combine(Add) => old.wrapping_add(value),
        Atomic::Combine(Sub) => old.wrapping_sub(value),
        Atomic::Combine(And) => old & value,
        Atomic::Combine(Or) => old | value,
        Atomic::Combine(Xor) => old ^ value,
        Atomic::Combine(SMin) => keep_if(signed[0] < signed[1]),
        Atomic::Combine(SMax) => keep_if(signed[0] > signed[1]),
        Atomic::Combine(UMin) => old.min(value),
        Atomic::Combine(UMax) => old.max(value),
        Atomic::Combine(FAdd) => (floats[0] + floats[1]).to_bits(),
        Atomic::Combine(FSub) => (floats[0] - floats[1]).to_bits(),
        Atomic::Combine(FLesser) => keep_if(floats[0] < floats[1]),
        Atomic::Combine(FGreater) => keep_if(floats[0] > floats[1]),
        Atomic::Combine(op) => unreachable!("no language has an atomic {op:?}"),
    }
}
