//! Each step of a schedule is taken where it should be, and changes no result.

use itertools::Itertools;
use rstest::rstest;
use vplan::{Builder, Function, Options, Schedule, Slice, Target, Type, Value};

use crate::kernels;

/// Square tables with rows of `n` floats: two to read, and two to write.
#[derive(Clone, Copy)]
struct Tables<'b> {
    b: &'b Builder,
    n: Value<'b>,
    slices: [Slice<'b>; 4],
}

const X: usize = 0;
const Y: usize = 1;
const OUT: usize = 2;

impl<'b> Tables<'b> {
    fn each(self, body: impl FnOnce(Value<'b>)) {
        self.b.for_range(0, self.n, body);
    }

    fn get(self, table: usize, row: Value<'b>, column: Value<'b>) -> Value<'b> {
        self.slices[table].get(row * self.n + column)
    }

    fn set(self, table: usize, row: Value<'b>, column: Value<'b>, value: Value<'b>) {
        self.slices[table].set(row * self.n + column, value);
    }

    fn sum(self, end: Value<'b>, term: impl FnOnce(Value<'b>) -> Value<'b>) -> Value<'b> {
        let sum = self.b.variable("sum", 0f32);
        self.b.for_range(0, end, |k| sum.set(sum.get() + term(k)));
        sum.get()
    }
}

fn product(t: Tables) {
    t.each(|i| t.each(|j| t.set(OUT, i, j, t.sum(t.n, |k| t.get(X, i, k) * t.get(Y, k, j)))));
}

fn product_by_rows(t: Tables) {
    t.each(|i| t.each(|k| t.each(|j| t.set(OUT, i, j, t.get(OUT, i, j) + t.get(X, i, k) * t.get(Y, k, j)))));
}

fn by_columns(t: Tables) {
    t.each(|j| t.each(|i| t.set(OUT, i, j, t.get(X, i, j) + t.get(Y, i, j))));
}

fn row_dots(t: Tables) {
    t.each(|i| t.slices[OUT].set(i, t.sum(t.n, |k| t.get(X, i, k) * t.slices[Y].get(k))));
}

fn filter_rows(t: Tables) {
    t.each(|i| t.b.for_range(1, t.n, |j| t.set(OUT, i, j, t.get(OUT, i, j - 1) * 0.5f32 + t.get(X, i, j))));
}

fn substitution(t: Tables) {
    let solution = t.slices[OUT];
    t.each(|i| solution.set(i, t.slices[Y].get(i) - t.sum(i, |k| t.get(X, i, k) * solution.get(k)) / 512f32));
}

/// One statement is serial, and the other is worth its lanes.
fn tangled(t: Tables) {
    let ([x, _, out, other], level) = (t.slices, t.b.variable("level", 0f32));
    t.b.for_range(1, t.n * t.n, |i| {
        level.set(level.get() * 0.5f32 + x.get(i));
        out.set(i, (x.get(i).sqrt() / 3f32).sqrt() / (x.get(i - 1) + 1f32));
        other.set(i, level.get());
    });
}

/// Lanes along a row gain the most, unless the rows turn out to be short.
fn window(t: Tables) {
    let whole = |table: usize, at| t.slices[table].get(at).cast(Type::I32);
    t.each(|i| {
        let sum = t.b.variable("sum", 0);
        t.b.for_range(0, t.n >> 1, |k| sum.set(sum.get() + whole(X, i + k) * whole(Y, k)));
        t.slices[OUT].set(i, sum.get().cast(Type::F32));
    });
}

/// Its rows are long enough to be peeled for alignment.
fn long_rows(t: Tables) {
    let length = (t.n * t.n) >> 2;
    t.b.for_range(0u64, 3, |i| {
        t.b.for_range(0, length, |j| t.slices[OUT].set(i * length + j + i, t.slices[X].get(j) * 3f32))
    });
}

/// Lanes differ only two loops down, so a last vector that steps back would run those loops for the new lanes alone.
fn deep_condition(t: Tables) {
    t.each(|i| {
        let level = t.b.variable("level", 0f32);
        let filter = || t.each(|k| level.set(level.get() * 0.5f32 + t.slices[X].get(k)));
        t.each(|j| t.b.if_then(t.get(Y, j, i).gt(1f32), filter));
        t.slices[OUT].set(i, level.get());
    });
}

fn build(nest: fn(Tables)) -> Function {
    let built = Function::build("nest", |b| {
        let n = b.parameter("n", Type::U64);
        let ([x, y], [out, other]) = (
            ["x", "y"].map(|name| b.slice(name, Type::F32)),
            ["out", "other"].map(|name| b.slice_mut(name, Type::F32)),
        );
        nest(Tables { b, n, slices: [x, y, out, other] });
    });
    built.unwrap()
}

/// The schedules that were priced for Zen 3.
fn schedules(function: &Function) -> Vec<Schedule> {
    let kernel = function.jit(&Options::new().target(Target::named("znver3").unwrap())).unwrap();
    kernel.remarks()[0].schedules().to_vec()
}

#[rstest]
#[case::product(product, &["tile", "jam"])]
#[case::product_by_rows(product_by_rows, &["jam"])]
#[case::by_columns(by_columns, &["interchange"])]
#[case::row_dots(row_dots, &["transpose"])]
#[case::filter_rows(filter_rows, &["transpose"])]
#[case::substitution(substitution, &["jam"])]
#[case::tangled(tangled, &["distribute"])]
#[case::window(window, &["a version"])]
#[case::long_rows(long_rows, &[])]
#[case::deep_condition(deep_condition, &[])]
fn a_nest_takes_its_steps_and_keeps_its_results(#[case] nest: fn(Tables), #[case] steps: &[&str]) {
    let function = build(nest);
    let chosen = schedules(&function).iter().filter(|schedule| schedule.is_chosen()).join("; ");
    assert!(steps.iter().all(|step| chosen.contains(step)), "{chosen}");
    let kernels = kernels(&function);
    for n in [2, 3, 6, 8, 13, 19, 47] {
        let table = |step: usize| (0..n * n).map(|i| (i * step % 23) as f32 / 7.0).collect_vec();
        let results = kernels.iter().map(|kernel| {
            let (mut out, mut other) = (table(2), table(7));
            let result = kernel.call::<()>((n as u64, &table(3), &table(5), &mut out, &mut other));
            (result.map_err(|error| error.to_string()), out, other)
        });
        assert!(results.clone().all_equal(), "n = {n}");
        assert!(n < 6 || results.take(1).all(|(result, out, _)| result.is_ok() && out != table(2)));
    }
}

#[test]
fn the_source_is_the_first_schedule_and_the_winner_gains_the_most() {
    let schedules = schedules(&build(product));
    assert_eq!((schedules[0].to_string(), schedules[0].gain()), ("no lanes".into(), 1.0));
    let best = schedules.iter().max_by(|one, other| one.gain().total_cmp(&other.gain()));
    assert!(best.is_some_and(Schedule::is_chosen) && schedules.len() > 3, "{}", schedules.iter().join("\n"));
}
