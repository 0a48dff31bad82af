//! Random structured programs, built and interpreted, against running their statements directly.

use std::ops::ControlFlow::{self, Break, Continue};

use super::super::*;
use crate::interpret::{self, Memory, Settings};

const VARIABLES: usize = 4;

/// Conditions test one bit of a variable.
#[derive(Debug)]
enum Statement {
    Mix { to: usize, from: usize, salt: u64 },
    If { tested: usize, then: Vec<Statement>, otherwise: Vec<Statement> },
    For { bound: usize, to: usize, body: Vec<Statement> },
    While { fuel: usize, body: Vec<Statement> },
    Break,
    Continue,
    Return(usize),
}

fn generate(random: &mut fastrand::Rng, depth: u32, in_loop: bool) -> Vec<Statement> {
    let statement = |random: &mut fastrand::Rng| {
        let [first, second] = [(); 2].map(|()| random.usize(..VARIABLES));
        let kind = random.u32(..20);
        let mut nested = |in_loop| generate(random, depth - 1, in_loop);
        match kind {
            0..5 if depth > 0 => Statement::If { tested: first, then: nested(in_loop), otherwise: nested(in_loop) },
            5..8 if depth > 0 => Statement::For { bound: first, to: second, body: nested(true) },
            8..10 if depth > 0 => Statement::While { fuel: first, body: nested(true) },
            10 if in_loop => Statement::Break,
            11 if in_loop => Statement::Continue,
            12 if depth < 2 => Statement::Return(first),
            _ => Statement::Mix { to: first, from: second, salt: random.u64(..) },
        }
    };
    (0..random.usize(..=depth as usize + 2)).map(|_| statement(random)).collect()
}

enum Jump {
    Break,
    Continue,
    Return(u64),
}

fn execute(program: &[Statement], variables: &mut [u64]) -> ControlFlow<Jump> {
    program.iter().try_for_each(|statement| match statement {
        Statement::Mix { to, from, salt } => {
            variables[*to] = (variables[*from] ^ salt).rotate_left(7).wrapping_mul(3);
            Continue(())
        }
        Statement::If { tested, then, otherwise } => {
            execute(if variables[*tested] & 4 != 0 { then } else { otherwise }, variables)
        }
        Statement::For { bound, to, body } => iterate(variables[*bound] & 3, |i| {
            variables[*to] = variables[*to].wrapping_add(i);
            execute(body, variables)
        }),
        Statement::While { fuel, body } => iterate(variables[*fuel] & 3, |_| execute(body, variables)),
        Statement::Break => Break(Jump::Break),
        Statement::Continue => Break(Jump::Continue),
        Statement::Return(variable) => Break(Jump::Return(variables[*variable])),
    })
}

fn iterate(count: u64, mut body: impl FnMut(u64) -> ControlFlow<Jump>) -> ControlFlow<Jump> {
    for i in 0..count {
        match body(i) {
            Continue(()) | Break(Jump::Continue) => {}
            Break(Jump::Break) => break,
            returned @ Break(Jump::Return(_)) => return returned,
        }
    }
    Continue(())
}

fn describe<'b>(b: &'b Builder, program: &[Statement], variables: &[Variable<'b>]) {
    for statement in program {
        match statement {
            Statement::Mix { to, from, salt } => {
                variables[*to].set((variables[*from].get() ^ *salt).rotate_left(7) * 3)
            }
            Statement::If { tested, then, otherwise } => b.if_else(
                (variables[*tested].get() & 4).ne(0),
                || describe(b, then, variables),
                || describe(b, otherwise, variables),
            ),
            Statement::For { bound, to, body } => b.for_range(0, variables[*bound].get() & 3, |i| {
                variables[*to].set(variables[*to].get() + i);
                describe(b, body, variables);
            }),
            Statement::While { fuel, body } => {
                let left = b.variable("left", variables[*fuel].get() & 3);
                let step = || {
                    left.set(left.get() - 1);
                    describe(b, body, variables);
                };
                b.while_loop(|| left.get().gt(0), step);
            }
            Statement::Break => b.break_loop(),
            Statement::Continue => b.continue_loop(),
            Statement::Return(variable) => b.return_value(variables[*variable].get()),
        }
    }
}

#[test]
fn built_programs_do_what_their_statements_say() {
    for seed in 0..500 {
        let random = &mut fastrand::Rng::with_seed(seed);
        let program = generate(random, 3, false);
        let built = build("random", |b| {
            let variables = [(); VARIABLES].map(|()| b.variable("v", b.parameter("p", Type::U64)));
            describe(b, &program, &variables);
            b.return_value(variables.iter().fold(b.constant(0u64), |hash, variable| hash * 31 + variable.get()));
        });
        let function = built.unwrap().function;
        crate::ir::verify::verify(&function).unwrap_or_else(|error| panic!("seed {seed}: {error}\n{function}"));
        for _ in 0..4 {
            let mut variables = [(); VARIABLES].map(|()| random.u64(..));
            let outcome = interpret::run(&function, &variables, &mut Memory::new(), &Settings::default()).unwrap();
            let expected = match execute(&program, &mut variables) {
                Break(Jump::Return(value)) => value,
                _ => variables.iter().fold(0u64, |hash, &variable| hash.wrapping_mul(31).wrapping_add(variable)),
            };
            assert_eq!(outcome.values, [Some(expected)], "seed {seed}: {program:#?}\n{function}");
        }
    }
}
