//! Options, and remarks as data.

use rstest::rstest;
use vplan::{ErrorKind, Function, Options, Plan, Remark, Tail, Target, Type};

use crate::axpy;

fn remark(function: &Function, cpu: &str, options: Options) -> Remark {
    let kernel = function.jit(&options.target(Target::named(cpu).unwrap())).unwrap();
    let [remark] = kernel.remarks() else { panic!("{:?}", kernel.remarks()) };
    remark.clone()
}

#[rstest]
#[case("haswell", 8, 3, Tail::Epilogue, false)]
#[case("skylake-avx512", 16, 1, Tail::Mask, false)]
#[case("rv64gcv", 4, 2, Tail::Evl, true)]
fn factors_and_tails_are_taken_as_given(
    #[case] cpu: &str,
    #[case] vf: u32,
    #[case] uf: u32,
    #[case] tail: Tail,
    #[case] is_scalable: bool,
) {
    let remark = remark(&axpy(), cpu, Options::new().vf(vf).uf(uf).tail(tail));
    let main = remark.stages().first().unwrap_or_else(|| panic!("{remark}"));
    assert_eq!((main.vf(), main.uf(), main.tail(), main.is_scalable()), (vf, uf, tail, is_scalable));
}

#[rstest]
fn impossible_options_leave_the_loop_scalar(
    #[values(Options::new().vf(0), Options::new().vf(3), Options::new().vf(1 << 16), Options::new().vf(u32::MAX),
             Options::new().uf(0), Options::new().uf(u32::MAX), Options::new().tail(Tail::Evl))]
    options: Options,
) {
    let remark = remark(&axpy(), "haswell", options);
    assert!(remark.declined().is_some() && remark.stages().is_empty(), "{remark}");
}

#[test]
fn the_cheapest_candidate_is_the_one_chosen() {
    let remark = remark(&axpy(), "znver3", Options::new());
    let (candidates, cost) = (remark.candidates(), vplan::Candidate::cycles_per_element);
    let chosen: Vec<_> = candidates.iter().filter(|candidate| candidate.is_chosen()).collect();
    assert_eq!((chosen.len(), chosen[0].stages()[0]), (1, remark.stages()[0]));
    assert!(candidates[0].stages().is_empty() && cost(chosen[0]) < cost(&candidates[0]) / 2.0, "{candidates:#?}");
    assert!(remark.plans().is_empty() && remark.passes().is_empty() && remark.price().is_none());
}

#[test]
fn explaining_gives_plans_and_a_price_and_changes_no_choice() {
    let explained = remark(&axpy(), "haswell", Options::new().explain(true));
    assert_eq!(explained.stages(), remark(&axpy(), "haswell", Options::new()).stages());
    assert_eq!(explained.plans().len(), explained.stages().len());
    assert!(
        explained.passes().len() > 1
            && explained.passes().iter().all(|plan| Plan::pass_names().any(|name| name == plan.pass()))
    );
    assert!(explained.price().unwrap().forms().iter().any(|form| form.mnemonic().contains("pmulld")));
}

#[test]
fn a_declined_loop_carries_its_tag_its_line_and_the_value_that_blocks() {
    let mut line = 0;
    let collatz = Function::build("collatz", |b| {
        let (out, x) = (b.slice_mut("out", Type::U32), b.variable("x", 27u32));
        let step = |i| {
            x.set((x.get() & 1).eq(0).select(x.get() / 2, 3 * x.get() + 1));
            out.set(i, x.get());
        };
        line = b.tagged(42, || (b.for_range(0, out.len(), step), line!()).1);
    });
    let remark = remark(&collatz.unwrap(), "haswell", Options::new().force(true));
    let (source, declined) = (remark.source(), remark.declined().unwrap());
    assert_eq!((source.tag(), source.location().unwrap().line()), (Some(42), line));
    assert_eq!((declined.code(), declined.blocker().unwrap().name()), ("carried-value", Some("x")));
}

#[test]
fn a_mistake_in_building_is_an_error_with_its_line() {
    let (built, line) = (Function::build("f", |b| b.return_value(b.constant(1.5) << 2)), line!());
    let error = built.unwrap_err();
    assert_eq!((error.kind(), error.message()), (ErrorKind::Build, "`shl`: expected an integer, found f64"));
    assert!(error.to_string().starts_with(&format!("{}:{line}:", file!())), "{error}");
}

#[test]
fn every_listed_name_is_a_target_and_a_wrong_one_gets_suggestions() {
    for target in Target::all() {
        assert_eq!(target.name().to_uppercase().parse(), Ok(target));
        assert!(target.aliases().all(|alias| Target::named(alias).unwrap().model() == target.model()));
    }
    let error = Target::named("haswel").unwrap_err();
    assert!(error.kind() == ErrorKind::UnknownTarget && error.message().contains("haswell"), "{error}");
}
