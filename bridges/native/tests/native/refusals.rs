//! What the back end will not compile or run.

use rstest::rstest;
use vplan_core::ir::*;
use vplan_costmodel::{Features, Target};
use vplan_native::{Definition, Error, Executable, Reason, object};

use crate::harness::{USUAL, function, lift, target};

fn refusal(function: &Function, target: &Target) -> Error {
    Executable::new(function, target).unwrap_err()
}

#[rstest]
fn other_processors_have_no_back_end(#[values("cortex-a9", "rv64gcv")] cpu: &str) {
    assert!(
        matches!(refusal(&function(&[], |_, _| vec![]), &target(cpu)), Error::Target { target, .. } if target == cpu)
    );
}

#[test]
fn code_is_loaded_only_if_the_host_has_every_feature() {
    // No x86 processor has this one, whatever the host is.
    let target = Target::host().with_features(Target::host().features() | Features::RVV);
    let error = refusal(&function(&[], |_, _| vec![]), &target);
    assert!(matches!(error, Error::Host { missing: Features::RVV, .. }), "{error}");
}

#[test]
fn an_instruction_that_cannot_be_compiled_is_named() {
    let calls = lift("declare i32 @far()\ndefine i32 @f() {\n %answer = call i32 @far()\n ret i32 %answer\n}");
    let error = refusal(&calls, &target(USUAL)).to_string();
    assert!(
        error.contains("%answer = call") && error.ends_with("in `f`: `far` has no address in this process"),
        "{error}"
    );

    let scalable = function(&[Type::PTR], |code, parameters| {
        let vector = code.emit(Op::Load(Access::aligned(4)), Type::I32.with_lanes(Lanes::scalable(4)), parameters);
        vec![code.emit(Op::Reduce(BinaryOp::Add), Type::I32, &[vector])]
    });
    let error = refusal(&scalable, &target(USUAL));
    assert!(
        matches!(&error, Error::Instruction { instruction, reason: Reason::NoForm, .. } if instruction.contains("vscale")),
        "{error}"
    );
}

#[test]
fn signatures_and_frames_have_limits() {
    let reason = |function: Function| match refusal(&function, &target(USUAL)) {
        Error::Function { reason, .. } | Error::Instruction { reason, .. } => reason,
        other => panic!("{other}"),
    };
    let vector = Type::I32.with_lanes(Lanes::fixed(4));
    assert_eq!(reason(function(&[vector], |_, _| vec![])), Reason::Convention(vector));
    assert_eq!(reason(function(&[Type::I32], |_, parameters| parameters.repeat(4))), Reason::TooManyResults);
    assert_eq!(
        reason(function(&[], |code, _| vec![code.emit(Op::StackSlot(u32::MAX), Type::PTR, &[])])),
        Reason::FrameTooLarge
    );
    assert_eq!(reason(Function::new("narrow", 32)), Reason::PointerWidth(32));
}

#[test]
fn an_object_needs_distinct_and_writable_names() {
    let (mut function, target) = (function(&[], |_, _| vec![]), target(USUAL));
    let twice = object(&[Definition { function: &function, target: &target }; 2], &Default::default());
    assert!(matches!(twice, Err(Error::Function { reason: Reason::DefinedTwice, .. })));
    function.name = "a\0b".into();
    let unwritable = object(&[Definition { function: &function, target: &target }], &Default::default());
    assert!(matches!(unwritable, Err(Error::Function { reason: Reason::SymbolName(_), .. })));
}
