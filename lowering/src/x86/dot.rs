//! Partial reductions. Only their total is specified, so every lane is added where it lies and none crosses a block.

use vplan_core::ir::BinaryOp::*;
use vplan_core::ir::Sign::{Signed, Unsigned};
use vplan_core::ir::*;
use vplan_costmodel::Features;

use super::alternate;
use crate::legalize::{Legalizer, Parts};

/// A partial reduction of whole registers that has no form.
pub(super) fn partial_reduction(graph: &mut Legalizer, op: Compound, operands: &[Value]) -> Option<Value> {
    let (sums, x, y) = (operands[0], operands[1], operands[operands.len() - 1]);
    let (ty, from) = (graph.type_of(sums), graph.type_of(x));
    let (size, input_size) = (graph.storage_bits(ty), graph.storage_bits(from));
    if size < 128 || input_size < size || from.bits() >= ty.bits() || from != graph.type_of(y) {
        return None;
    }
    if input_size > size {
        let lanes = (size / from.bits()) as u16;
        return Some((0..from.lanes.min).step_by(lanes.into()).fold(sums, |sums, start| {
            let pieces: Parts =
                [sums].into_iter().chain(operands[1..].iter().map(|&input| graph.slice(input, start, lanes))).collect();
            graph.compound(op, &pieces)
        }));
    }
    match op {
        Compound::WideSum(sign) => Some(wide_sum(graph, sums, Factor::new(graph, sign, x))),
        Compound::Dot(first, second) => {
            Some(dot(graph, sums, Factor::new(graph, first, x), Factor::new(graph, second, y)))
        }
        Compound::SumAbsDiff(sign) if from.bits() == 8 => {
            let [x, y] = [x, y].map(|bytes| graph.binary_constant(Xor, bytes, sign.pick(0x80, 0)));
            Some(add_byte_differences(graph, sums, x, y))
        }
        _ => None,
    }
}

/// An input, and the ways that it may be read.
#[derive(Clone, Copy)]
struct Factor {
    value: Value,
    sign: Sign,
    /// No lane has its top bit set, so either sign reads it alike.
    is_small: bool,
}

impl Factor {
    fn new(graph: &Legalizer, sign: Sign, value: Value) -> Self {
        Self { value, sign, is_small: graph.range(value).least() >= 0 }
    }

    fn reads_as(self, sign: Sign) -> bool {
        self.sign == sign || self.is_small
    }

    /// The even and the odd lanes, extended to twice their width.
    fn split(self, graph: &mut Legalizer) -> [Value; 2] {
        alternate::extend(graph, if self.is_small { Unsigned } else { self.sign }, self.value)
    }
}

/// `op`, which sums groups of lanes into lanes of `bits`.
fn grouped(graph: &mut Legalizer, op: MachineOp, x: Value, y: Value, bits: u32) -> Value {
    let from = graph.type_of(x);
    graph.machine(op, Type::int(bits).with_lanes(from.lanes.over(bits / from.bits())), &[x, y])
}

/// Adds `terms`, which are as wide as the sums or narrower.
fn accumulate(graph: &mut Legalizer, sums: Value, sign: Sign, terms: Value) -> Value {
    match graph.type_of(terms) == graph.type_of(sums) {
        true => graph.binary(Add, sums, terms),
        false => wide_sum(graph, sums, Factor::new(graph, sign, terms)),
    }
}

/// Each total is below 2^11, so it adds the same to lanes of any width.
fn add_byte_differences(graph: &mut Legalizer, sums: Value, x: Value, y: Value) -> Value {
    let totals = grouped(graph, MachineOp::SumByteDifferences, x, y, 64);
    let totals = graph.as_integers(totals, graph.type_of(sums).bits());
    graph.binary(Add, sums, totals)
}

fn wide_sum(graph: &mut Legalizer, sums: Value, x: Factor) -> Value {
    let from = graph.type_of(x.value);
    let (zeros, ones) = (graph.constant(from, 0), graph.constant(from, 1));
    match from.bits() {
        8 if x.reads_as(Unsigned) => add_byte_differences(graph, sums, x.value, zeros),
        8 => {
            // Each byte is counted 128 too high, and each lane of the sums has its share of them.
            let biased = graph.binary_constant(Xor, x.value, 0x80);
            let nothing =
                graph.constant(graph.type_of(sums), (16 * u64::from(graph.type_of(sums).bits())).wrapping_neg());
            let terms = add_byte_differences(graph, nothing, biased, zeros);
            graph.binary(Add, sums, terms)
        }
        16 if x.reads_as(Signed) => {
            let pairs = grouped(graph, MachineOp::MultiplyAddWords, x.value, ones, 32);
            accumulate(graph, sums, Signed, pairs)
        }
        _ => {
            let [even, odd] = x.split(graph);
            let pairs = graph.binary(Add, even, odd);
            accumulate(graph, sums, x.sign, pairs)
        }
    }
}

fn dot(graph: &mut Legalizer, sums: Value, x: Factor, y: Factor) -> Value {
    let (ty, from) = (graph.type_of(sums), graph.type_of(x.value));
    match (from.bits(), ty.bits()) {
        (8, 32) => dot_of_bytes(graph, sums, x, y),
        (8, 64) => {
            let zeros = graph.constant(Type::I32.with_lanes(ty.lanes.times(2)), 0);
            let terms = dot_of_bytes(graph, zeros, x, y);
            accumulate(graph, sums, Signed, terms)
        }
        (16, 32) if x.reads_as(Signed) && y.reads_as(Signed) => graph
            .try_form(Op::Compound(Compound::Dot(Signed, Signed)), ty, &[sums, x.value, y.value])
            .unwrap_or_else(|| {
                let pairs = grouped(graph, MachineOp::MultiplyAddWords, x.value, y.value, 32);
                graph.binary(Add, sums, pairs)
            }),
        _ => {
            let sign = if x.sign == Unsigned && y.sign == Unsigned { Unsigned } else { Signed };
            let ([x_even, x_odd], [y_even, y_odd]) = (x.split(graph), y.split(graph));
            let (even, odd) = (graph.binary(Mul, x_even, y_even), graph.binary(Mul, x_odd, y_odd));
            let zeros = graph.constant(ty, 0);
            let terms = [even, odd].into_iter().fold(zeros, |terms, products| accumulate(graph, terms, sign, products));
            graph.binary(Add, sums, terms)
        }
    }
}

fn dot_of_bytes(graph: &mut Legalizer, sums: Value, x: Factor, y: Factor) -> Value {
    let (x, y) = if y.reads_as(Unsigned) && x.reads_as(Signed) { (y, x) } else { (x, y) };
    if let Some(fused) = dot_by_vnni(graph, sums, x, y) {
        return fused;
    }
    let word_type = Type::I16.with_lanes(graph.type_of(sums).lanes.times(2));
    let multiply = |graph: &mut Legalizer, kept: u64| {
        let words = graph.as_integers(x.value, 16);
        let words = graph.binary_constant(And, words, kept);
        let bytes = graph.as_integers(words, 8);
        grouped(graph, MachineOp::MultiplyAddBytes, bytes, y.value, 16)
    };
    let widen = |graph: &mut Legalizer, words: Value, factor: i64| {
        let factor = graph.constant(word_type, factor as u64);
        grouped(graph, MachineOp::MultiplyAddWords, words, factor, 32)
    };
    let range = graph.range(y.value);
    let terms = if !graph.has(Features::SSSE3) || !y.reads_as(Signed) {
        let ([x_even, x_odd], [y_even, y_odd]) = (x.split(graph), y.split(graph));
        let even = grouped(graph, MachineOp::MultiplyAddWords, x_even, y_even, 32);
        let odd = grouped(graph, MachineOp::MultiplyAddWords, x_odd, y_odd, 32);
        graph.binary(Add, even, odd)
    } else if !x.reads_as(Unsigned) {
        // `x` is its low bits less its top bit. Neither product saturates, and the negated sum of a pair fits a word.
        let (top, low) = (multiply(graph, 0x8080), multiply(graph, 0x7f7f));
        let negated = graph.binary(Sub, top, low);
        widen(graph, negated, -1)
    } else if x.is_small || (range.least() >= -64 && range.greatest() <= 64) {
        let pairs = multiply(graph, 0xffff);
        widen(graph, pairs, 1)
    } else {
        let [even, odd] = [0x00ff, 0xff00].map(|kept| {
            let products = multiply(graph, kept);
            widen(graph, products, 1)
        });
        graph.binary(Add, even, odd)
    };
    graph.binary(Add, sums, terms)
}

/// `vpdpbusd` takes unsigned times signed. Flipping a top bit gives the other sign, and moves the value by 128.
fn dot_by_vnni(graph: &mut Legalizer, sums: Value, x: Factor, y: Factor) -> Option<Value> {
    let (op, ty) = (Op::Compound(Compound::Dot(Unsigned, Signed)), graph.type_of(sums));
    graph.form(&Instruction::new(op.clone(), ty, &[sums, x.value, y.value]))?;
    let (top_bits, zeros) = (graph.constant(graph.type_of(x.value), 0x80), graph.constant(ty, 0));
    let (flipped, excess) = match (x.reads_as(Unsigned), y.reads_as(Signed)) {
        (true, true) => return graph.try_form(op, ty, &[sums, x.value, y.value]),
        (false, _) => ([sums, graph.binary(Xor, x.value, top_bits), y.value], [zeros, top_bits, y.value]),
        (_, false) => ([sums, x.value, graph.binary(Xor, y.value, top_bits)], [zeros, x.value, top_bits]),
    };
    let (total, excess) = (graph.try_form(op.clone(), ty, &flipped)?, graph.try_form(op, ty, &excess)?);
    Some(graph.binary(Sub, total, excess))
}
