//! Random compute shaders with barriers and atomics. Every word of every buffer must be equal.
//!
//! `VPLAN_KEEP_SHADERS` names a folder for their text, and `VPLAN_COMMAND` a `vplan` to run them with as well.

mod expressions;
mod frame;
mod statements;

use vplan::shader::Language;
use vplan::{Options, Tail, Target};
use vplan_lavapipe::{for_each_seed, tools, words};

use crate::case::{Case, assert_same};
use frame::{Generator, INPUT_WORDS};

/// The text of the shader for `seed`, and a case that reads that.
fn case(seed: u64, is_glsl: bool, has_barriers: bool) -> (String, Case) {
    let mut generator = Generator::new(seed, is_glsl, has_barriers);
    let (text, language) = (generator.shader(), if is_glsl { Language::GlslCompute } else { Language::Wgsl });
    if let Ok(folder) = std::env::var("VPLAN_KEEP_SHADERS") {
        std::fs::write(format!("{folder}/{seed}.{}", if is_glsl { "comp" } else { "wgsl" }), &text).unwrap();
    }
    let lengths = [16, INPUT_WORDS, generator.output_words(), generator.counter_words(), generator.board_words()];
    let filled = |(place, length)| words(8 * seed as u32 + place).into_iter().cycle().take(length as usize).collect();
    let buffers = (0..).zip(lengths).map(filled).collect();
    (text.clone(), Case { file: text.into(), language, buffers, workgroups: generator.workgroups })
}

/// What the planner would not choose by itself. Code that the host cannot run is interpreted.
fn unusual_options(seed: u64) -> Options {
    let (forced, target) = (Options::new().force(true), |name| Target::named(name).unwrap());
    match seed % 9 {
        0 => Options::new().vectorize(false),
        1 => forced.vf(4).uf(2),
        2 => forced.vf(16).tail(Tail::Mask),
        3 => forced.target(target("x86-64")),
        4 => forced.target(target("skylake-avx512")),
        5 => forced.target(target("neoverse-n1")),
        6 => forced.vf(8).tail(Tail::Overlap),
        7 => forced.vf(8).tail(Tail::Mask),
        _ => forced,
    }
}

fn check_with_interpreter(seed: u64, case: &Case) -> Vec<Vec<u32>> {
    let expected = case.interpreted();
    assert!(expected != case.buffers, "seed {seed} writes nothing");
    for options in [Options::new(), unusual_options(seed)] {
        assert_same(&expected, &case.compiled(&options), &format!("seed {seed} with {options:?}"));
    }
    if let Ok(command) = std::env::var("VPLAN_COMMAND") {
        let flags: &[&str] = if seed.is_multiple_of(3) { &["--force"] } else { &[] };
        assert_same(&expected, &case.by_command(&command, flags), &format!("seed {seed} by {command}"));
    }
    expected
}

/// Each goes in by one of four ways: as WGSL, as GLSL, from naga, or from glslang and the optimizer.
fn check_with_lavapipe(seed: u64, has_barriers: bool) {
    let (text, mut case) = case(seed, seed % 2 == 1, has_barriers);
    let code = if seed % 2 == 1 { tools::glslang(&text, "comp") } else { tools::naga(&text) };
    if seed % 4 >= 2 {
        let words = if seed % 4 == 3 { tools::optimized(&code) } else { code.clone() };
        (case.file, case.language) = (bytemuck::cast_slice(&words).into(), Language::SpirV);
    }
    assert_same(&case.on_lavapipe(&code), &check_with_interpreter(seed, &case), &format!("seed {seed} on lavapipe"));
}

/// Only here are stores out of bounds, since lavapipe may hand such a store's value to a later load.
#[test]
fn machine_code_agrees_with_the_interpreter() {
    for_each_seed(9, |seed| {
        let (_, mut case) = case(seed, false, seed % 5 != 0);
        let output = &mut case.buffers[2];
        output.truncate(output.len() * 3 / 4);
        check_with_interpreter(seed, &case);
    });
}

#[test]
#[ignore = "needs lavapipe, glslang-tools and spirv-tools"]
fn shaders_with_barriers_agree_with_lavapipe() {
    for_each_seed(12, |seed| check_with_lavapipe(seed, true));
}

/// These run in rows that go through several workgroups.
#[test]
#[ignore = "needs lavapipe, glslang-tools and spirv-tools"]
fn shaders_without_barriers_agree_with_lavapipe() {
    for_each_seed(8, |seed| check_with_lavapipe(seed, false));
}
