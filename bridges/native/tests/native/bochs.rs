//! The code avoids two valid forms that an unrepaired Bochs gets wrong, since people check AVX-512 code with it.

use vplan_core::ir::*;
use vplan_native::listing;

use crate::harness::{function, target};

/// More vectors than the lower bank of registers holds.
const LIVE: u64 = 20;

/// Asserts that each vector has one `mnemonic`, and that none has a register number from 16 to 31 after `prefix`.
fn assert_lower_bank(function: &Function, mnemonic: &str, prefix: &str) {
    let code = listing(function, &target("icelake-server")).unwrap();
    let lines: Vec<_> = code.lines().filter(|line| line.contains(mnemonic) && line.contains(prefix)).collect();
    assert_eq!(lines.len() as u64, LIVE, "{code}");
    for number in 16..32 {
        assert!(lines.iter().all(|line| !line.contains(&format!("{prefix}{number}"))), "{code}");
    }
}

#[test]
fn indices_stay_in_the_lower_bank() {
    let (ty, access) = (Type::I32.with_lanes(Lanes::fixed(8)), Access::aligned(1));
    let function = function(&[Type::PTR], |code, parameters| {
        let first = code.emit(Op::Load(access), ty, &[parameters[0]]);
        let indices: Vec<_> = (1..=LIVE).map(|mask| code.binary_constant(BinaryOp::And, first, mask)).collect();
        for index in indices {
            code.emit(Op::Scatter(access, 4), Type::VOID, &[parameters[0], index, first]);
        }
        vec![]
    });
    assert_lower_bank(&function, "scatter", "+ymm");
}

#[test]
fn bytes_from_memory_are_inserted_in_the_lower_bank() {
    let (ty, access) = (Type::I8.with_lanes(Lanes::fixed(16)), Access::aligned(1));
    let function = function(&[Type::PTR], |code, parameters| {
        let first = code.emit(Op::Load(access), ty, &[parameters[0]]);
        let vectors: Vec<_> = (1..=LIVE).map(|mask| code.binary_constant(BinaryOp::And, first, mask)).collect();
        for vector in vectors {
            let (byte, lane) = (code.emit(Op::Load(access), Type::I8, &[parameters[0]]), code.index(1));
            let inserted = code.emit(Op::Insert, ty, &[vector, byte, lane]);
            code.emit(Op::Store(access), Type::VOID, &[parameters[0], inserted]);
        }
        vec![]
    });
    assert_lower_bank(&function, "vpinsrb", "xmm");
}
