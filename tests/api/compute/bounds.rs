//! An access that is out of bounds stays within its variable.

use rstest::rstest;
use vplan::shader::Pipeline;

use super::{each, in_every_way, numbers, output, parse, wgsl};

const FENCE: u32 = 0xdead_beef;

#[rstest]
#[case::past_the_end("id.x + 30u", |id| id + 30)]
#[case::before_the_start("id.x - 5u", |id: u32| id.wrapping_sub(5))]
#[case::backwards("50u - id.x", |id| 50u32.wrapping_sub(id))]
#[case::strided("id.x * 3u", |id| id * 3)]
#[case::scattered("id.x * id.x", |id| id * id)]
#[case::far("id.x + 536870900u", |id| id + 536_870_900)]
#[case::uniform("groups.x * 19u", |_| 38)]
fn a_load_gives_zero_and_a_store_is_dropped(
    #[case] index: &str,
    #[case] of: fn(u32) -> u32,
    #[values("", "y[i] = y[i];")] per_workgroup: &str,
) {
    let declarations = "@group(0) @binding(2) var<storage, read_write> loaded: array<u32, 64>;
        @group(0) @binding(3) var<storage, read_write> counts: array<atomic<u32>>;";
    let first = per_workgroup.replace("y[i]", "loaded[group.x * 32u + i]");
    let body = format!("{first} let k = {index}; loaded[id.x] = x[k]; y[k] = 7u; atomicAdd(&counts[k], 1u);");
    let x = numbers(37);
    let fenced = |inside: &[u32]| [&[FENCE; 64], inside, &[FENCE; 64]].concat();
    let found = in_every_way(&parse(&wgsl(declarations, "32", &body)), &Pipeline::new(), |compute, run| {
        let (x, mut y, mut counts, mut loaded) = (fenced(&x), fenced(&[0; 37]), fenced(&[0; 37]), vec![1u32; 64]);
        let dispatch = compute.dispatch().buffer(0, 0, &x[64..101]).buffer(0, 1, &mut y[64..101]);
        run(dispatch.buffer(0, 2, &mut loaded).buffer(0, 3, &mut counts[64..101]), [2, 1, 1]).unwrap();
        [loaded, y, counts]
    });
    let hits = |place: usize| (0..64).filter(|&id| of(id) as usize == place).count() as u32;
    let loaded = each(64, |id| x.get(of(id as u32) as usize).copied().unwrap_or(0));
    assert_eq!(found, [loaded, fenced(&each(37, |place| 7 * hits(place))), fenced(&each(37, hits))]);
}

#[rstest]
fn an_index_does_not_reach_another_variable(
    #[values("workgroup", "private")] space: &str,
    #[values(16, 70)] length: u32,
) {
    let declare = |name| format!("var<{space}> {name}: array<u32, {length}>;");
    let body = format!(
        "let k = i + x[0]; before[i] = 1u; after[i] = 2u; middle[k + {length}u] = 9u; middle[k - 16u] = 9u;
        workgroupBarrier(); y[i] = before[k] + after[k] + (middle[k + {length}u] + middle[k - 16u]) % 9u;"
    );
    assert_eq!(output(&wgsl(&["before", "middle", "after"].map(declare).concat(), "16", &body), 1, &[0], 16), [3; 16]);
}

#[test]
fn an_element_that_is_cut_off_does_not_count() {
    let source = "struct List { head: u32, items: array<vec4u> }
        @group(0) @binding(0) var<storage> x: List;
        @group(0) @binding(1) var<storage, read_write> y: array<u32>;
        @compute @workgroup_size(8) fn main(@builtin(local_invocation_index) i: u32) {
            let item = x.items[i];
            y[i] = item.x + item.w + 10000u * arrayLength(&x.items);
        }";
    let x = numbers(4 + 3 * 4 + 3);
    assert_eq!(output(source, 1, &x, 8), each(8, |i| 30_000 + if i < 3 { x[4 + 4 * i] + x[7 + 4 * i] } else { 0 }));
}

#[test]
fn a_loop_may_walk_out_of_its_buffer() {
    let body = "var sum = 0u; for (var k = i; k < 100u; k += 16u) { sum += x[k]; y[k + 16u] = k; } y[i] = sum;";
    let x = numbers(41);
    let expected = each(70, |i| if i < 16 { x[i..].iter().step_by(16).sum() } else { i as u32 - 16 });
    assert_eq!(output(&wgsl("", "16", body), 1, &x, 70), expected);
}

#[rstest]
#[case("ring[i]")]
#[case("x[i] / x[i + 1u]")]
fn an_invocation_that_skips_a_load_gives_it_no_address(#[case] index: &str) {
    let body = format!("ring[i] = i; workgroupBarrier(); if x[i] % 2u == 0u {{ y[i] = x[{index}]; }}");
    let x = numbers(17);
    let place = |i: usize| if index == "ring[i]" { i } else { (x[i] / x[i + 1]) as usize };
    let expected = each(16, |i| x.get(place(i)).filter(|_| x[i].is_multiple_of(2)).copied().unwrap_or(0));
    assert_eq!(output(&wgsl("var<workgroup> ring: array<u32, 16>;", "16", &body), 1, &x, 16), expected);
}
