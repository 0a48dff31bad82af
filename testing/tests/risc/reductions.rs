//! Whole loops that sum: the form that is chosen, its mnemonic in LLVM's code, and the result.

use fastrand::Rng;
use rstest::rstest;
use vplan_llvm::Module;
use vplan_testing::{Setup, Subject, lift};

use crate::machine::{ARMV7, Machine, NEON, RVV, SVE, SVE2, mnemonics};

const A53: Machine = Machine { cpu: "cortex-a53", flags: "-mcpu=cortex-a53", ..NEON };

/// What a loop adds to its sum: inputs of so many bits, each extended as named.
#[derive(Clone, Copy)]
enum Term {
    Sum(&'static str, u32),
    Product(&'static str, &'static str, u32),
    SubtractedProduct(&'static str, u32),
    Distance,
}

use Term::*;

impl Term {
    /// A loop over `%n` elements, or over `count` of them, with a sum of `bits`.
    fn source(self, bits: u32, index: &str, count: &str) -> String {
        let (first, second, narrow) = match self {
            Sum(extend, narrow) | SubtractedProduct(extend, narrow) => (extend, extend, narrow),
            Product(first, second, narrow) => (first, second, narrow),
            Distance => ("zext", "zext", 8),
        };
        let step = match self {
            Sum(..) => "%next = add T %sum, %x",
            Product(..) => "%term = mul T %x, %y\n%next = add T %sum, %term",
            SubtractedProduct(..) => "%term = mul T %x, %y\n%next = sub T %sum, %term",
            Distance => "%gap = sub T %x, %y\n%term = call T @llvm.abs.T(T %gap, i1 false)\n%next = add T %sum, %term",
        };
        let text = format!(
            "declare T @llvm.abs.T(T, i1)
             define T @f({index} %n, ptr %a, ptr %b) {{
             entry:
               %empty = icmp eq {index} {count}, 0
               br i1 %empty, label %exit, label %loop
             loop:
               %i = phi {index} [ 0, %entry ], [ %i.next, %loop ]
               %sum = phi T [ 5, %entry ], [ %next, %loop ]
               %p = getelementptr i{narrow}, ptr %a, {index} %i
               %q = getelementptr i{narrow}, ptr %b, {index} %i
               %u = load i{narrow}, ptr %p
               %v = load i{narrow}, ptr %q
               %x = {first} i{narrow} %u to T
               %y = {second} i{narrow} %v to T
               {step}
               %i.next = add {index} %i, 1
               %done = icmp eq {index} %i.next, {count}
               br i1 %done, label %exit, label %loop
             exit:
               %total = phi T [ 5, %entry ], [ %next, %loop ]
               ret T %total
             }}\n"
        );
        text.replace('T', &format!("i{bits}"))
    }
}

/// The processor, the loop, the bits of its sum, the VF if SVE must not be left for Neon, and the instruction.
type Row = (Machine, Term, u32, Option<u32>, &'static str);

const ROWS: [Row; 26] = [
    (NEON, Product("sext", "sext", 8), 32, None, "sdot"),
    (NEON, Product("zext", "zext", 8), 32, None, "udot"),
    (NEON, Product("zext", "sext", 8), 32, None, "sdot"),
    (NEON, Product("sext", "sext", 16), 32, None, "smlal"),
    (NEON, SubtractedProduct("zext", 8), 32, None, "udot"),
    (NEON, Sum("zext", 8), 32, None, "udot"),
    (NEON, Sum("sext", 8), 64, None, "sdot"),
    (NEON, Sum("zext", 16), 32, None, "uadalp"),
    (NEON, Distance, 32, None, "uabd"),
    (A53, Product("sext", "sext", 8), 32, None, "sadalp"),
    (A53, Sum("zext", 8), 32, None, "uadalp"),
    (SVE, Product("sext", "sext", 8), 32, Some(16), "sdot"),
    (SVE, Product("zext", "sext", 8), 32, Some(16), "usdot"),
    (SVE, Product("sext", "zext", 8), 32, Some(16), "usdot"),
    (SVE, Product("zext", "zext", 16), 64, Some(8), "udot"),
    (SVE, SubtractedProduct("sext", 8), 32, Some(16), "sdot"),
    (SVE, Sum("zext", 8), 32, Some(16), "udot"),
    (SVE2, Sum("sext", 16), 32, Some(8), "sadalp"),
    (SVE2, Product("sext", "sext", 16), 32, Some(8), "smlalb"),
    (SVE2, Distance, 32, Some(16), "uabd"),
    (ARMV7, Product("sext", "sext", 16), 32, None, "vmlal.s"),
    (ARMV7, Product("zext", "zext", 8), 32, None, "vmull.u"),
    (ARMV7, Sum("zext", 8), 32, None, "vpaddl.u"),
    (RVV, Product("sext", "sext", 16), 32, None, "vwmacc"),
    (RVV, Product("zext", "zext", 16), 32, None, "vwmaccu"),
    (RVV, Product("zext", "sext", 16), 32, None, "vwmaccsu"),
];

/// The loop of a row, and how it is vectorized.
fn prepare((machine, term, bits, vf, _): &Row, uf: u32, count: &str) -> (String, Setup) {
    let mut setup = Setup::forced(machine.cpu);
    (setup.options.vf, setup.options.uf) = (*vf, Some(uf));
    (term.source(*bits, &format!("i{}", setup.target.architecture().pointer_bits()), count), setup)
}

fn check_plan(row: &Row, uf: u32, count: &str) {
    let (source, setup) = prepare(row, uf, count);
    let subject = Subject::new(lift(&source, &setup.target).unwrap(), &setup).unwrap();
    let forms: Vec<_> = subject.lowered.blocks.iter().flatten().map(|selected| &selected.form.mnemonic[..]).collect();
    assert!(forms.contains(&row.4), "{setup}: no `{}` in {forms:?} for\n{source}", row.4);
    let (mut random, mut ran_vectors) = (Rng::with_seed(uf.into()), false);
    let settings = subject.random_settings(&mut random);
    for count in count.parse().map_or_else(|_| subject.boundary_counts(settings.vscale), |count| vec![count]) {
        let reference = subject.reference(count, &settings, &mut random).unwrap();
        ran_vectors |= subject.compare(&reference, &settings).unwrap();
    }
    assert!(ran_vectors);
}

fn check_machine_code(row: &Row, uf: u32, count: &str) {
    let (source, setup) = prepare(row, uf, count);
    let pointer = setup.target.architecture().pointer_bits();
    let source =
        format!("target datalayout = \"p:{pointer}:{pointer}\"\ntarget triple = \"{}\"\n{source}", row.0.triple);
    let output = Module::parse(&source).unwrap().vectorize(Some(setup.target), &setup.options).unwrap();
    let assembly = row.0.assembly(&output.text);
    let found = mnemonics(&assembly, "f").iter().filter(|mnemonic| mnemonic.starts_with(row.4)).count();
    assert!(found >= uf as usize, "{setup}: too few `{}` in\n{assembly}", row.4);
}

#[rstest]
fn each_sum_gets_its_form_and_equals_the_scalar_loop(#[values(1, 2, 3)] uf: u32) {
    ROWS.iter().for_each(|row| check_plan(row, uf, "%n"));
}

#[test]
#[ignore = "needs clang-22"]
fn each_form_is_in_the_machine_code() {
    ROWS.iter().for_each(|row| check_machine_code(row, 3, "%n"));
}

const BYTE_SUMS: [Row; 2] = [(NEON, Sum("zext", 8), 32, None, "udot"), (SVE, Sum("zext", 8), 32, Some(16), "udot")];

#[test]
fn a_sum_of_1025_bytes_is_a_dot_with_ones() {
    BYTE_SUMS.iter().for_each(|row| check_plan(row, 1, "1025"));
}

#[test]
#[ignore = "needs clang-22"]
fn a_sum_of_1025_bytes_has_udot_in_its_machine_code() {
    BYTE_SUMS.iter().for_each(|row| check_machine_code(row, 1, "1025"));
}
