//! LLVM IR through the API.

use vplan::{ErrorKind, Module, Options, System, Target};

const LOOPS: &str = include_str!("../loops.ll");

#[test]
fn vectorized_ir_goes_by_its_attributes_unless_a_target_is_given() {
    let module = Module::parse("loops.ll", LOOPS).unwrap();
    let given = Options::new().target(Target::named("x86-64").unwrap());
    for (options, cpu, vector) in [(Options::new(), "haswell", "<8 x i32>"), (given, "x86-64", "<4 x i32>")] {
        let compiled = module.vectorize(&options).unwrap();
        let [scale, collatz] = compiled.remarks() else { panic!("{:?}", compiled.remarks()) };
        assert_eq!((scale.function(), scale.target().name(), scale.declined().is_none()), ("scale", cpu, true));
        assert_eq!((collatz.function(), collatz.declined().unwrap().code()), ("collatz", "carried-value"));
        assert!(compiled.code().contains(vector), "{}", compiled.code());
    }
    assert_eq!(module.vectorize(&Options::new().vectorize(false)).unwrap().code(), LOOPS);
}

#[test]
#[expect(unsafe_code, reason = "functions of LLVM IR are not bounds-checked")]
fn a_function_of_a_module_can_be_interpreted_and_called() {
    let module = Module::parse("loops.ll", LOOPS).unwrap();
    assert_eq!(module.function("collatz").unwrap().interpret((27,)), Ok(111));

    let (kernel, mut out) = (module.function("scale").unwrap().jit(&Options::new()).unwrap(), [0; 100]);
    assert_eq!(kernel.call::<()>((&mut out, &[7; 99], 6, 99i64)).unwrap_err().kind(), ErrorKind::Signature);
    // SAFETY: both arrays have 99 elements.
    unsafe { kernel.call_unchecked::<()>((&mut out, &[7; 99], 6, 99i64)).unwrap() };
    assert_eq!((&out[..99], out[99]), (&[42; 99][..], 0));
}

#[test]
#[expect(unsafe_code, reason = "functions of LLVM IR are not bounds-checked")]
fn an_index_cut_to_a_byte_keeps_its_top_bit_in_a_scheduled_nest() {
    let module = Module::parse("byte_index.ll", include_str!("byte_index.ll")).unwrap();
    let (kernel, table) =
        (module.function("columns").unwrap().jit(&Options::new()).unwrap(), Vec::from_iter(-256..256));
    for first in [3i64, 100, 130, 250, 300, -40] {
        let mut out = [0i32; 32 * 32];
        // SAFETY: the table has an entry for each byte, and the output is as wide and as high as is said.
        unsafe { kernel.call_unchecked::<()>((&table[256..], &mut out, first, 32i64)).unwrap() };
        assert_eq!(out, std::array::from_fn(|place| (first as i32 + place as i32 % 32) & 255), "from {first}");
    }
}

#[test]
fn errors_name_the_place() {
    let broken = LOOPS.replace("mul i32 %x, %factor", "mul i32 %x, %missing");
    let error = Module::parse("loops.ll", &broken).unwrap_err();
    assert_eq!(
        (error.kind(), error.to_string().as_str()),
        (ErrorKind::Input, "loops.ll:14:26: `%missing` is used but never defined")
    );

    let module = Module::parse("wide.ll", "define void @f(ptr %p) {\n  store i256 1, ptr %p\n  ret void\n}").unwrap();
    let error = module.compile(&Options::new()).unwrap_err();
    assert_eq!((error.kind(), error.location().unwrap().to_string().as_str()), (ErrorKind::Unsupported, "wide.ll:2"));
    assert_eq!(module.function("g").unwrap_err().kind(), ErrorKind::Input);
}

#[test]
fn a_built_function_compiles_to_an_object_and_disassembles() {
    let options = Options::new().target(Target::named("skylake-avx512").unwrap()).vf(16);
    for (system, mark) in
        [(System::Unix, &b"\x7fELF"[..]), (System::MacOs, b"\xcf\xfa\xed\xfe"), (System::Windows, b"\x64\x86")]
    {
        let options = options.clone().target(Target::named("skylake-avx512").unwrap().with_system(system));
        assert!(crate::axpy().compile(&options).unwrap().code().starts_with(mark), "{system:?}");
    }
    assert!(crate::axpy().disassemble(&options).unwrap().contains("vpmulld zmm"));
    let arm = Options::new().target(Target::named("neoverse-n1").unwrap().with_system(System::Unix));
    assert!(crate::axpy().disassemble(&arm).unwrap().contains("mla v"));
    let foreign = Options::new().target(Target::named("rv64gcv").unwrap());
    assert_eq!(crate::axpy().compile(&foreign).unwrap_err().kind(), ErrorKind::Unsupported);
}

#[test]
fn a_huge_stack_slot_is_an_error_in_the_interpreter() {
    let slots: String = (0..64)
        .map(|slot| format!("%s{slot} = alloca [4000000000 x i8]\nstore volatile i8 0, ptr %s{slot}\n"))
        .collect();
    let text = format!("define void @f() {{\n{slots}ret void\n}}");
    let error = Module::parse("f.ll", &text).unwrap().function("f").unwrap().interpret::<()>(()).unwrap_err();
    assert!(error.kind() == ErrorKind::Unsupported && error.message().contains("stack slots"), "{error}");
}
