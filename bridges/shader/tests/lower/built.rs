//! Shader bodies from the builder, against the interpreter's run of the same function.

use vplan_core::builder::{Builder, Permission, Type, build};
use vplan_core::interpret::{Memory, Settings, run};
use vplan_core::shading::Body;
use vplan_lowering::gpu::{FlrpChoice, Options};

use crate::evaluate::evaluate;
use crate::{listing, lower};

fn built(describe: impl FnOnce(&Builder)) -> Body {
    Body::of_function(&build("main", describe).unwrap().function).unwrap()
}

#[test]
fn an_flrp_is_exact_unless_it_may_be_reassociated() {
    let end = |is_loose: bool| {
        let body = built(|b| {
            let [from, to, t] = ["from", "to", "t"].map(|name| b.parameter(name, Type::F32));
            b.return_value(if is_loose {
                b.allow(Permission::Reassociate, || from.mix(to, t))
            } else {
                from.mix(to, t)
            });
        });
        let plan = lower(&body, "icelake", Options { flrp: FlrpChoice::Fast, ..Options::default() }).plan;
        f32::from_bits(
            evaluate(&plan, &body.interface, &[1e38f32, 1.0, 1.0].map(|x| x.to_bits().into())).outputs[0] as u32,
        )
    };
    assert_eq!([end(false), end(true)], [1.0, 0.0]);
}

#[test]
fn an_address_multiply_is_narrowed_under_a_binding_limit() {
    let body = built(|b| {
        let (i, points) = (b.parameter("i", Type::U32), b.slice("points", Type::U32));
        b.return_value(points.get(i.amul(3) + 2));
    });
    let limited = Options { binding_limit: Some(1 << 20), ..Options::default() };
    assert!(listing(&body, "adreno630", limited).contains("imad24 in[0], 12, 8"));
    assert!(listing(&body, "adreno630", Options::default()).contains("imul in[0], 12"));
    assert_eq!(evaluate(&lower(&body, "adreno630", limited).plan, &body.interface, &[10, 0, 0]).outputs, [128]);
}

#[test]
fn control_flow_computes_what_the_interpreter_does() {
    let function = build("main", |b| {
        let n = b.parameter("n", Type::U32);
        let sum = b.variable("sum", n);
        b.for_range(0u32, 3u32, |i| sum.set(sum.get() * 3 + i));
        b.for_range(0u32, n, |i| {
            b.if_then((i & 1).eq(0), || b.continue_loop());
            b.for_range(0u32, i, |j| {
                b.if_then((sum.get() % 29).eq(j), || b.return_value(j + 1000));
                b.if_then(j.gt(4), || b.break_loop());
                b.if_else((sum.get() & 2).eq(0), || sum.set(sum.get() / (j + 1)), || sum.set(sum.get() + 77));
            });
        });
        b.return_value(sum.get());
    });
    let function = function.unwrap().function;
    let body = Body::of_function(&function).unwrap();
    let lowered = lower(&body, "gcn", Options::default());
    assert_eq!(lowered.statistics.loops, 2);
    for n in 0..40 {
        let expected = run(&function, &[n], &mut Memory::new(), &Settings::default()).unwrap().values[0].unwrap();
        assert_eq!(evaluate(&lowered.plan, &body.interface, &[n]).outputs, [expected], "for {n}");
    }
}

#[test]
fn wide_numbers_are_refused() {
    let function = build("main", |b| b.return_value(b.parameter("x", Type::F64) + 1.0)).unwrap().function;
    assert!(Body::of_function(&function).unwrap_err().to_string().contains("its numbers have 32 bits"));
}
