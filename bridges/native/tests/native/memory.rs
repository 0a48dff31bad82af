//! Executable memory.

use vplan_core::ir::*;
use vplan_native::Executable;

use crate::harness::{USUAL, function, target};

fn adder(amount: u64) -> Executable {
    let function =
        function(&[Type::I64], |code, parameters| vec![code.binary_constant(BinaryOp::Add, parameters[0], amount)]);
    Executable::new(&function, &target(USUAL)).unwrap()
}

fn add(adder: &Executable, x: u64) -> u64 {
    // SAFETY: a sum is defined for every argument.
    unsafe { adder.call(&[x]) }.unwrap()[0]
}

#[test]
fn threads_compile_and_share_code() {
    let shared = adder(1);
    std::thread::scope(|scope| {
        for thread in 0..4 {
            let shared = &shared;
            scope.spawn(move || {
                (0..100).for_each(|round| assert_eq!(add(&adder(round), add(shared, thread)), thread + round + 1))
            });
        }
    });
}

#[test]
#[cfg(target_os = "linux")]
fn code_is_not_writable() {
    let (adder, maps) = (adder(1), std::fs::read_to_string("/proc/self/maps").unwrap());
    let permissions = maps.lines().find_map(|line| {
        let (range, rest) = line.split_once(' ')?;
        let [start, end] = <[&str; 2]>::from(range.split_once('-')?).map(|hex| usize::from_str_radix(hex, 16).unwrap());
        (start..end).contains(&(adder.address() as usize)).then(|| &rest[..3])
    });
    assert_eq!(permissions, Some("r-x"));
}

#[test]
fn dropped_code_gives_its_pages_back() {
    let addresses: std::collections::BTreeSet<_> = (0..1000).map(|amount| adder(amount).address()).collect();
    assert!(addresses.len() < 500, "{} addresses for 1000 functions", addresses.len());
}

#[test]
#[cfg(any(target_os = "linux", all(target_os = "macos", target_arch = "aarch64")))]
fn small_functions_share_pages_while_they_run() {
    use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

    let (first, is_done) = (adder(7), AtomicBool::new(false));
    let others: Vec<_> = std::thread::scope(|scope| {
        scope.spawn(|| (0..).take_while(|_| !is_done.load(Relaxed)).for_each(|x| assert_eq!(add(&first, x), x + 7)));
        let others = (0..200).map(adder).collect();
        is_done.store(true, Relaxed);
        others
    });
    let pages: std::collections::BTreeSet<_> = others.iter().map(|each| each.address().addr() / 4096).collect();
    assert!(pages.len() <= 20 && pages.contains(&(first.address().addr() / 4096)), "{} pages", pages.len());
    assert!(others.iter().zip(0..).all(|(each, amount)| add(each, 1) == 1 + amount));
}
