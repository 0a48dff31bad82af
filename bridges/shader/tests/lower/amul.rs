//! Address multiplies. A load gives its own offset here, so a wrong address shows.

use rstest::rstest;
use vplan_core::shading::Body;
use vplan_costmodel::gpu::Gpu;
use vplan_lowering::gpu::Options;

use crate::evaluate::evaluate;
use crate::{body, listing, lower};

/// A shader that returns `result`, of the inputs `i` and `j`.
fn shader(result: &str) -> Body {
    body(&format!(
        "struct Three {{ a: u32, b: u32, c: u32 }}
        struct Seven {{ a: u32, inner: array<Three, 2> }}
        struct Headed {{ count: u32, tail: array<Three> }}
        @group(0) @binding(0) var<storage> small: array<Three, 1000>;
        @group(0) @binding(1) var<storage> open: array<Three>;
        @group(0) @binding(2) var<storage> large: array<Three, 8388609>;
        @group(0) @binding(3) var<storage> huge: array<Three, 16777217>;
        @group(0) @binding(4) var<storage> headed: Headed;
        @group(0) @binding(5) var<storage> sevens: array<Seven, 1000>;
        @group(0) @binding(6) var<storage> edge: array<Three, 8388608>;
        @group(0) @binding(7) var<uniform> table: array<array<vec4u, 3>, 20>;
        fn summed(j: u32) -> u32 {{
            var sum = 0u;
            for (var k = 0u; k < (j & 255); k++) {{ sum ^= open[k].a; }}
            return sum;
        }}
        @fragment fn main(@location(0) @interpolate(flat) i: u32, @location(1) @interpolate(flat) j: u32) -> @location(0) u32 {{
            return {result};
        }}"
    ))
}

fn multiplies(listing: &str) -> Vec<&str> {
    listing.split_whitespace().filter(|word| word.contains("mul") || word.contains("mad")).collect()
}

/// Each case lists the greatest `i` that is in bounds.
#[rstest]
#[case::sized("small[i].a", None, 999, &["imul24"])]
#[case::member("small[i].c", None, 999, &["imad24"])]
#[case::nested("sevens[i].inner[j & 1].a", None, 999, &["imad24", "imul24"])]
#[case::last_signed("edge[i].a", None, (1 << 23) - 1, &["imul24"])]
#[case::first_unsigned("large[i].b", None, 1 << 23, &["umad24"])]
#[case::past_24_bits("huge[i].a", None, 1 << 24, &["imul"])]
#[case::unsized_array("open[i].a", None, 1 << 25, &["imul"])]
#[case::unsized_after_a_header("headed.tail[i].a", None, 1 << 25, &["imul"])]
#[case::small_limit("open[i].a", Some(1 << 26), (1 << 26) / 12 - 1, &["imul24"])]
#[case::usual_limit("open[i].a", Some(1 << 27), (1 << 27) / 12 - 1, &["umul24"])]
#[case::large_limit("open[i].a", Some(1 << 28), (1 << 28) / 12 - 1, &["imul"])]
#[case::proven_index("open[i >> 9].a", None, u32::MAX, &["imul24"])]
#[case::proven_unsigned("open[i >> 8].a", None, u32::MAX, &["umul24"])]
#[case::one_bit_too_many("open[i >> 7].a", None, u32::MAX, &["imul"])]
#[case::counter("summed(i)", None, u32::MAX, &["imul24"])]
#[case::shared_with_a_large_object("open[i].a + select(0, small[i].a, i < 1000)", None, 1 << 25, &["imul"])]
#[case::written("(i & 0xffff) * (j >> 9) + i", None, u32::MAX, &["imad24"])]
#[case::written_signed("u32((i32(i) >> 8) * -12)", None, u32::MAX, &["imul24"])]
#[case::written_with_mixed_signs("u32((i32(i) >> 8) * i32(j >> 8))", None, u32::MAX, &["imul"])]
#[case::written_unproven("small[i * j].a", None, 0, &["imul", "imul24"])]
fn a_multiply_is_narrowed_only_where_that_is_safe(
    #[case] result: &str,
    #[case] binding_limit: Option<u64>,
    #[case] greatest: u32,
    #[case] expected: &[&str],
) {
    let (body, options) = (shader(result), Options { binding_limit, ..Options::default() });
    let listing = listing(&body, "adreno630", options);
    assert_eq!(itertools::sorted(multiplies(&listing)).collect::<Vec<_>>(), expected, "{listing}");
    for gpu in Gpu::ALL {
        let [narrow, wide] =
            [true, false].map(|narrows_multiplies| lower(&body, gpu.name, Options { narrows_multiplies, ..options }));
        assert!(narrow.statistics.is_no_worse_than(&wide.statistics));
        for inputs in [[greatest.into(), u32::MAX.into()], [greatest.div_ceil(2).into(), 1 << 31], [0, 0]] {
            let run = |plan| evaluate(plan, &body.interface, &inputs);
            assert_eq!(run(&narrow.plan), run(&body.plan), "{inputs:?} on {}", gpu.name);
        }
    }
}

#[test]
fn constant_offsets_move_into_the_access_before_bundling() {
    let body = shader("table[i + 1][0].x + table[i + 2][1].y");
    let text = listing(&body, "adreno630", Options::default());
    assert_eq!(multiplies(&text), ["imul24"], "{text}");
    assert!(text.contains("load.table %0, 48") && text.contains("load.table %0, 116"), "{text}");
    let minus_one = [u32::MAX.into(), 0];
    assert_eq!(
        evaluate(&lower(&body, "adreno630", Options::default()).plan, &body.interface, &minus_one).outputs,
        [68]
    );
}

#[test]
fn an_index_that_may_wrap_keeps_its_constant_where_the_address_does_not_wrap() {
    assert!(listing(&shader("small[i + 2].b"), "gcn", Options::default()).contains("load.small %1, 4"));
    assert!(listing(&shader("small[(i & 255) + 2].b"), "gcn", Options::default()).contains("load.small %1, 28"));
}

#[test]
fn the_dump_shows_the_bundle_and_its_members() {
    let lowered = lower(&shader("small[i].c"), "adreno630", Options { snapshots: true, ..Options::default() });
    let dump = lowered.snapshots.last().unwrap().to_string();
    assert!(dump.contains("EXPRESSION") && dump.contains("imad24") && dump.contains("imul24.signed"), "{dump}");
}
