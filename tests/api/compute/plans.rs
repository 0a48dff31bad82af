//! What the planner makes of a shader.

use itertools::iproduct;
use rstest::rstest;
use vplan::shader::{Compute, Pipeline};
use vplan::{Options, Target};

use super::{each, output, parse, wgsl};

fn for_cpu(cpu: &str, source: &str) -> Compute {
    parse(source).jit(&Pipeline::new(), &Options::new().target(Target::named(cpu).unwrap())).unwrap()
}

#[test]
fn consecutive_addresses_need_no_gather_and_uniform_values_stay_scalar() {
    let body = "y[id.x] = x[id.x + x[0]] + x[1] / x[2];";
    let compute = for_cpu("skylake", &wgsl("", "64", body));
    let code = compute.disassemble().unwrap();
    assert!(compute.remarks()[0].stages()[0].vf() >= 8 && !code.contains("gather"), "{code}");
    assert_eq!(code.matches("div").count(), 1, "{code}");
}

#[rstest]
#[case::varying_ends("mix(v.x, v.y, v.z)", 2)]
#[case::uniform_ends("mix(u.x, u.y, v.z)", 1)]
#[case::shared_start("mix(v.x, v.y, v.z) / mix(v.x, v.w, v.z)", 3)]
fn an_interpolation_takes_the_fewest_vector_instructions(#[case] expression: &str, #[case] multiply_adds: usize) {
    let body = format!(
        "let u = bitcast<vec2f>(vec2(x[0], x[1]));
        let v = bitcast<vec4f>(vec4(x[i], x[i + 64u], x[i + 128u], x[i + 192u])); y[i] = bitcast<u32>({expression});"
    );
    let code = for_cpu("skylake", &wgsl("", "64", &body)).disassemble().unwrap();
    assert_eq!(code.matches("madd").count(), multiply_adds, "{code}");
}

#[rstest]
#[case::uniform("x[0] == 1u", 2)]
#[case::varying("x[id.x] == 1u", 1)]
fn a_long_branch_stays_one_if_it_is_uniform(#[case] test: &str, #[case] pieces: usize) {
    let arm =
        |factor: u32| format!("var v = x[id.x]; {} y[id.x] = v;", format!("v = v * {factor}u ^ (v >> 3u);").repeat(20));
    let source = wgsl("", "16", &format!("if {test} {{ {} }} else {{ {} }}", arm(5), arm(7)));
    assert_eq!(for_cpu("skylake", &source).remarks().len(), pieces);
    for (x, factor) in [(1, 5), (2, 7)] {
        let expected = (0..20).fold(x, |v: u32, _| v.wrapping_mul(factor) ^ (v >> 3));
        assert_eq!(output(&source, 2, &[x; 32], 32), [expected; 32]);
    }
}

/// The short arms choose the next command, which must stay uniform for the long arm to be skipped.
#[test]
fn a_loop_over_uniform_commands_keeps_its_branches() {
    let body = format!(
        "var v = i; var at = 0u;
        loop {{
            let command = x[at];
            if command == 0u {{ break; }}
            if command == 1u {{ {} at += 1u; }} else if command == 2u {{ at = x[at + 1u]; }} else {{ y[i] += v; at += 1u; }}
        }}
        y[i] += v;",
        "v = v * 5u ^ (v >> 3u);".repeat(20)
    );
    let source = wgsl("", "4, 4", &body);
    assert!(for_cpu("skylake", &source).remarks().len() > 1);
    let mixed = |i: usize| (0..20).fold(i as u32, |v, _| v.wrapping_mul(5) ^ (v >> 3));
    assert_eq!(output(&source, 1, &[3, 2, 4, 1, 1, 0], 16), each(16, |i| mixed(i).wrapping_add(i as u32)));
}

#[test]
fn each_piece_between_barriers_takes_the_lanes() {
    let body = "ring[i] = x[id.x] * 3u; workgroupBarrier(); y[id.x] = ring[63u - i];";
    let compute = for_cpu("skylake", &wgsl("var<workgroup> ring: array<u32, 64>;", "64", body));
    let pieces: Vec<_> = compute.remarks().iter().map(|remark| (remark.source().name(), remark.declined())).collect();
    assert!(matches!(pieces[..], [(Some("piece 1"), None), (Some("piece 2"), None)]), "{pieces:?}");
}

#[rstest]
fn a_cpu_without_masks_gets_vectors_where_a_row_is_in_bounds(#[values("neoverse-n1", "x86-64")] cpu: &str) {
    let source = wgsl("", "12", "if id.x < x[0] { y[id.x] = x[id.x + 1u] + 1u; }");
    let compute = for_cpu(cpu, &source);
    let interior = compute.remarks().iter().find(|remark| remark.source().name() == Some("piece 1, in bounds"));
    assert_eq!(interior.unwrap().stages()[0].vf(), 4);
    for (count, inputs, outputs) in iproduct!([0, 7, 8, 9, 40, u32::MAX], [1, 16, 17, 18, 60], [1, 23, 24, 25, 60]) {
        let (x, mut y) = (each(inputs, |i| if i == 0 { count } else { i as u32 }), vec![0u32; 60]);
        compute.dispatch().buffer(0, 0, &x).buffer(0, 1, &mut y[..outputs]).run([4, 1, 1]).unwrap();
        let end = outputs.min(48).min(count as usize);
        assert_eq!(y, each(60, |i| if i < end { x.get(i + 1).unwrap_or(&0) + 1 } else { 0 }));
    }
}
