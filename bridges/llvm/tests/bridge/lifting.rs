//! Lifted functions compute what LLVM's language reference says.

use rstest::rstest;
use vplan_core::interpret::{Memory, Settings, run};
use vplan_core::ir::verify::verify;
use vplan_core::ir::{Binding, Effects, Op};
use vplan_llvm::{Module, Obstacle, lift_function};

fn evaluate(text: &str, arguments: &[u64]) -> u64 {
    let function = lift_function(text).unwrap();
    verify(&function).unwrap();
    run(&function, arguments, &mut Memory::new(), &Settings::default()).unwrap().values[0].unwrap()
}

/// The offsets are those that `opt -passes=instcombine` folds these addresses to.
#[rstest]
#[case::padding("e-i64:64", "{ i8, i64, i16 }, ptr null, i32 1, i32 2", 40)]
#[case::loose_i64("e-i64:32", "{ i8, i64, i16 }, ptr null, i32 1, i32 2", 28)]
#[case::packed("e-i64:64", "<{ i8, i64, i16 }>, ptr null, i32 1, i32 2", 20)]
#[case::odd_integer("e", "[3 x i24], ptr null, i32 1, i32 1", 16)]
#[case::wide_integer("e-i64:64", "{ i8, i128 }, ptr null, i32 0, i32 1", 8)]
#[case::long_double("e-f80:128", "x86_fp80, ptr null, i32 3", 48)]
#[case::vector("e", "{ i8, <3 x float> }, ptr null, i32 1", 32)]
#[case::short_pointers("e-p:32:32", "{ i8, ptr }, ptr null, i64 2, i32 1", 20)]
#[case::negative("e", "i16, ptr null, i8 -1", u64::MAX - 1)]
fn addresses_follow_the_data_layout(#[case] layout: &str, #[case] address: &str, #[case] offset: u64) {
    let body = format!("%p = getelementptr {address}\n%x = ptrtoint ptr %p to i64\nret i64 %x");
    assert_eq!(evaluate(&format!("target datalayout = \"{layout}\"\ndefine i64 @f() {{\n{body}\n}}"), &[]), offset);
}

#[rstest]
#[case::three_way("%r = call i32 @llvm.scmp.i32.i32(i32 %x, i32 5)", u32::MAX, u32::MAX)]
#[case::unsigned_three_way("%r = call i32 @llvm.ucmp.i32.i32(i32 %x, i32 5)", u32::MAX, 1)]
#[case::rotate("%r = call i32 @llvm.fshl.i32(i32 %x, i32 %x, i32 4)", 0xf000_0001, 0x1f)]
#[case::saturate("%r = call i32 @llvm.usub.sat.i32(i32 3, i32 %x)", 4, 0)]
#[case::overflow(
    "%p = call { i32, i1 } @llvm.smul.with.overflow.i32(i32 %x, i32 2)
     %o = extractvalue { i32, i1 } %p, 1
     %r = sext i1 %o to i32",
    1 << 30,
    u32::MAX
)]
#[case::signalling_nan("%r = bitcast float 0x7FF0000020000000 to i32", 0, 0x7f80_0001)]
#[case::boolean_in_memory("%p = alloca i8\nstore i1 true, ptr %p\n%b = load i1, ptr %p\n%r = zext i1 %b to i32", 0, 1)]
#[case::constant("%p = getelementptr i8, ptr @table, i32 %x\n%r = load i32, ptr %p, align 1", 3, 0x5c41_0300)]
#[case::switch(
    "switch i32 %x, label %a [ i32 -1, label %b i32 2, label %b ]
     a: br label %b
     b: %r = phi i32 [ 7, %0 ], [ 7, %0 ], [ 8, %a ]",
    u32::MAX,
    7
)]
fn instructions_keep_their_meaning(#[case] body: &str, #[case] argument: u32, #[case] result: u32) {
    let table = r#"@table = constant { i8, i16, [3 x i8] } { i8 1, i16 2, [3 x i8] c"\03A\\" }"#;
    let text = format!("{table}\ndefine i32 @f(i32 %x) {{\n{body}\nret i32 %r\n}}");
    assert_eq!(evaluate(&text, &[argument.into()]), result.into());
}

#[test]
fn each_float_is_in_its_own_class() {
    let (signalling, tiny) = (f32::from_bits(0x7f80_0001), f32::from_bits(1));
    let samples = [signalling, -f32::NAN, f32::NEG_INFINITY, -1.0, -tiny, -0.0, 0.0, tiny, f32::MAX, f32::INFINITY];
    for classes in (0..10).map(|class| 1 << class).chain([0b11_1111_1111, 0b10_0000_0111, 0b1_1001_1000]) {
        let text = format!(
            "define i1 @f(float %x) {{ %r = call i1 @llvm.is.fpclass.f32(float %x, i32 {classes}) ret i1 %r }}"
        );
        for (class, sample) in samples.iter().enumerate() {
            assert_eq!(evaluate(&text, &[sample.to_bits().into()]), classes >> class & 1, "{sample} in {classes:b}");
        }
    }
}

#[rstest]
#[case::unknown("", Effects::READS | Effects::WRITES | Effects::TRAPS | Effects::OBSERVABLE)]
#[case::pure("nounwind willreturn speculatable memory(none)", Effects::empty())]
#[case::reads("nounwind willreturn memory(argmem: read)", Effects::READS | Effects::TRAPS)]
#[case::old_spelling("nounwind willreturn readnone", Effects::TRAPS)]
#[case::may_not_return("nounwind memory(none)", Effects::TRAPS | Effects::OBSERVABLE)]
#[case::sets_errno("nounwind willreturn memory(errnomem: write)", Effects::WRITES | Effects::TRAPS | Effects::OBSERVABLE)]
fn a_call_has_the_effects_that_its_attributes_allow(#[case] attributes: &str, #[case] effects: Effects) {
    let text = format!(
        "declare i8 @g() #0\ndefine i8 @f() {{ %r = call i8 @g()\nret i8 %r }}\nattributes #0 = {{ {attributes} }}"
    );
    let function = lift_function(&text).unwrap();
    let call = function.values.iter().find(|value| matches!(value.op, Op::Call(_))).unwrap();
    assert_eq!(call.op.effects(), effects);
}

#[test]
fn what_cannot_be_lifted_is_named() {
    let module = Module::parse("define weak void @f(ptr %p) {\n  %x = load i256, ptr %p\n  ret void\n}").unwrap();
    let error = module.lift("f").unwrap_err();
    assert_eq!((error.line, &error.instruction[..]), (2, "%x = load i256, ptr %p"));
    assert_eq!(error.obstacle, Obstacle::Type("i256".into()));
    assert_eq!(module.symbols().unwrap().linkages["f"].binding, Binding::Weak);
}
