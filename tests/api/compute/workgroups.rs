//! Ids, barriers, workgroup memory, atomics and threads.

use itertools::iproduct;
use rstest::rstest;
use vplan::shader::Pipeline;

use super::{compile, each, numbers, output, output_of, parse, wgsl};

#[rstest]
fn each_invocation_runs_once_with_its_ids(
    #[values([8, 2, 2], [3, 5, 2], [1, 1, 1], [1, 7, 1])] size: [u32; 3],
    #[values(false, true)] sees_workgroup: bool,
) {
    let (groups, [width, height, depth]) = ([3, 2, 2], size);
    let local = "1u + place.x + 10u * place.y + 100u * place.z + 1000u * i + 100000u * dot(group, vec3u(1, 3, 6))";
    let value = if sees_workgroup { local } else { "1u" };
    let body = format!("y[id.x + groups.x * {width}u * (id.y + groups.y * {height}u * id.z)] += {value};");
    let all = iproduct!(0..2 * depth, 0..2 * height, 0..3 * width).map(|(z, y, x)| {
        let (place, group) = ([x % width, y % height, z % depth], x / width + y / height * 3 + z / depth * 6);
        let index = place[0] + width * (place[1] + height * place[2]);
        1 + u32::from(sees_workgroup) * (place[0] + 10 * place[1] + 100 * place[2] + 1000 * index + 100_000 * group)
    });
    let expected: Vec<u32> = all.chain([0; 9]).collect();
    let shader = parse(&wgsl("", &format!("{width}, {height}, {depth}"), &body));
    assert_eq!(output_of(&shader, &Pipeline::new(), groups, &[0], expected.len()), expected);
}

#[test]
fn no_workgroups_change_nothing() {
    let shader = parse(&wgsl("", "4", "y[id.x] = 1u;"));
    for workgroups in [[0, 1, 1], [5, 0, 5], [1, 1, 0]] {
        assert_eq!(output_of(&shader, &Pipeline::new(), workgroups, &[0], 4), [0; 4]);
    }
}

#[test]
fn a_scan_hands_values_across_barriers_in_a_loop() {
    let body = "var sum = x[id.x]; sums[i] = sum;
        for (var distance = 1u; distance < 64u; distance *= 2u) {
            workgroupBarrier();
            if i >= distance { sum += sums[i - distance]; }
            workgroupBarrier();
            sums[i] = sum;
        }
        y[id.x] = sum;";
    let x = numbers(192);
    let found = output(&wgsl("var<workgroup> sums: array<u32, 64>;", "64", body), 3, &x, 192);
    assert_eq!(found, each(192, |i| x[i / 64 * 64..=i].iter().sum()));
}

/// A test of the bare index shortens the loop. One of a sum, which wraps within the row, must not.
#[rstest]
fn only_invocations_that_pass_a_test_of_their_index_run(
    #[values("<", "<=", ">", ">=", "==")] test: &str,
    #[values(("i", 0), ("i32(i)", 0), ("i + 4294967290u", -6), ("i32(i) - 6", -6), ("i32(i) + 2147483640", 2_147_483_640))]
    left: (&str, i64),
) {
    let (is_signed, bounds) =
        (left.0.contains("i32"), [0, 1, 5, 8, 19, 24, 25, 1 << 31, (1 << 31) - 3, u32::MAX - 2, u32::MAX]);
    let right = if is_signed { "i32(x[group.x])" } else { "x[group.x]" };
    let body = format!("if {} {test} {right} {{ y[id.x] += 1u; }}", left.0);
    let number = |word: u32| if is_signed { i64::from(word as i32) } else { word.into() };
    let passes = |id: usize| {
        let order = number(((id % 24) as i64 + left.1) as u32).cmp(&number(bounds[id / 24]));
        test.contains(['<', '=', '>'][(order as i8 + 1) as usize]).into()
    };
    assert_eq!(output(&wgsl("", "24", &body), 11, &bounds, 264), each(264, passes));
}

#[rstest]
#[case("i == 0u", |i| i == 0)]
#[case("12u > place.x", |i| i < 12)]
#[case("i < 0u + u32(groups.y > 1u)", |_| false)]
#[case("i <= 99u", |_| true)]
fn a_fixed_bound_on_the_index_does_the_same(#[case] test: &str, #[case] passes: fn(usize) -> bool) {
    let body = format!("if {test} {{ y[i] += 1u; }} workgroupBarrier(); if {test} {{}} else {{ y[i] += 2u; }}");
    assert_eq!(output(&wgsl("", "20", &body), 1, &[0], 20), each(20, |i| if passes(i) { 1 } else { 2 }));
}

#[test]
fn variables_start_as_zero_in_every_workgroup() {
    let declarations = "var<workgroup> seen: array<u32, 8>; var<private> own: array<u32, 100>;";
    let body = "seen[i] += 1u; own[x[i] % 100u] += 2u; workgroupBarrier(); y[id.x] = seen[7u - i] + own[x[i] % 100u];";
    assert_eq!(output(&wgsl(declarations, "8", body), 5, &numbers(8), 40), [3; 40]);
}

#[test]
fn a_uniform_load_decides_how_often_a_barrier_is_met() {
    let body = "if i == 3u { rounds = x[group.x] % 5u; }
        let count = workgroupUniformLoad(&rounds);
        var value = i;
        for (var k = 0u; k < count; k++) { ring[i] = value; workgroupBarrier(); value = ring[(i + 1u) % 16u]; workgroupBarrier(); }
        y[id.x] = value;";
    let (x, declarations) = (numbers(6), "var<workgroup> rounds: u32; var<workgroup> ring: array<u32, 16>;");
    assert_eq!(output(&wgsl(declarations, "16", body), 6, &x, 96), each(96, |id| (id as u32 + x[id / 16] % 5) % 16));
}

#[test]
fn invocations_that_have_returned_hold_up_no_barrier() {
    let body = "if i >= 5u { return; } ring[i] = x[i]; workgroupBarrier(); y[i] = ring[4u - i];";
    let x = numbers(8);
    let found = output(&wgsl("var<workgroup> ring: array<u32, 8>;", "8", body), 1, &x, 8);
    assert_eq!(found, each(8, |i| if i < 5 { x[4 - i] } else { 0 }));
}

#[rstest]
#[case("Add", |old: u32, new| old.wrapping_add(new))]
#[case("Sub", |old: u32, new| old.wrapping_sub(new))]
#[case("Min", u32::min)]
#[case("Max", u32::max)]
#[case("And", |old, new| old & new)]
#[case("Or", |old, new| old | new)]
#[case("Xor", |old, new| old ^ new)]
fn atomics_combine_every_value(#[case] name: &str, #[case] combine: fn(u32, u32) -> u32) {
    let source = format!(
        "@group(0) @binding(0) var<storage> x: array<u32>;
        @group(0) @binding(1) var<storage, read_write> y: array<atomic<u32>>;
        var<workgroup> bins: array<atomic<u32>, 4>;
        @compute @workgroup_size(12) fn main(@builtin(local_invocation_index) i: u32) {{
            if i < 4u {{ atomicStore(&bins[i], 500u); atomicStore(&y[i], 500u); }}
            workgroupBarrier(); storageBarrier();
            atomic{name}(&bins[x[i] % 4u], x[i]); atomic{name}(&y[x[i] % 4u], x[i]);
            workgroupBarrier();
            if i < 4u {{ atomicStore(&y[4u + i], atomicLoad(&bins[i])); }}
        }}"
    );
    let x = numbers(12);
    let bin = |place: usize| x.iter().copied().filter(|value| value % 4 == place as u32 % 4).fold(500, combine);
    assert_eq!(output(&source, 1, &x, 8), each(8, bin));
}

#[test]
fn an_atomic_with_uniform_operands_runs_once_for_each_invocation() {
    let source = "@group(0) @binding(1) var<storage, read_write> count: atomic<u32>;
        @compute @workgroup_size(37) fn main() { atomicAdd(&count, 1u); }";
    assert_eq!(output(source, 1, &[0], 1), [37]);
}

#[test]
fn signed_atomics_and_exchanges_give_the_old_value() {
    let body = "atomicStore(&own[i], -5);
        let greatest = atomicMax(&own[i], i32(i) - 7); let least = atomicMin(&own[i], -4);
        let tried = atomicCompareExchangeWeak(&own[i], -4, 9); let last = atomicExchange(&own[i], 0);
        y[i] = u32(greatest * 1000000 + least * 10000 + tried.old_value * 100 + last * 2 + i32(tried.exchanged));";
    let expected = each(16, |i| {
        let (greatest, clamped) = ((i as i32 - 7).max(-5), (i as i32 - 7).clamp(-5, -4));
        (-5_000_000 + greatest * 10_000 + clamped * 100 + if clamped == -4 { 19 } else { -10 }) as u32
    });
    assert_eq!(output(&wgsl("var<workgroup> own: array<atomic<i32>, 16>;", "16", body), 1, &[0], 16), expected);
}

#[rstest]
fn threads_lose_no_atomic_and_draw_each_ticket_once(#[values(0, 1, 4)] threads: usize) {
    let declarations = "@group(1) @binding(0) var<storage, read_write> counts: array<atomic<u32>, 2>;";
    let body = "y[atomicAdd(&counts[0], 1u)] = id.x;
        loop { let old = atomicLoad(&counts[1]); if atomicCompareExchangeWeak(&counts[1], old, old + 3u).exchanged { break; } }";
    let (compute, mut y, mut counts) = (compile(&wgsl(declarations, "32", body)), vec![0u32; 64_000], [0u32; 2]);
    let dispatch = compute.dispatch().buffer(0, 1, &mut y).buffer(1, 0, &mut counts).threads(threads);
    rayon::ThreadPoolBuilder::new().num_threads(4).build().unwrap().install(|| dispatch.run([2000, 1, 1])).unwrap();
    y.sort_unstable();
    assert!(counts == [64_000, 192_000] && y == each(64_000, |id| id as u32), "{counts:?}");
}

#[test]
fn a_workgroup_may_wait_for_the_one_before_it() {
    let source = "@group(0) @binding(1) var<storage, read_write> y: array<atomic<u32>>;
        @compute @workgroup_size(1) fn main(@builtin(global_invocation_id) id: vec3u) {
            var before = 0u;
            while id.x > 0u && before == 0u { before = atomicLoad(&y[id.x - 1u]); }
            atomicStore(&y[id.x], before + 1u);
        }";
    assert_eq!(output(source, 200, &[0], 200), each(200, |id| id as u32 + 1));
}

#[test]
fn bytes_need_no_alignment() {
    let declarations = "@group(0) @binding(2) var<storage, read_write> total: atomic<u32>;";
    let (compute, mut bytes) = (compile(&wgsl(declarations, "10", "atomicAdd(&total, 100u);")), [0u8; 8]);
    for start in 0..4 {
        bytes.fill(0);
        compute.dispatch().buffer(0, 2, &mut bytes[start..start + 4]).run([3, 1, 1]).unwrap();
        assert_eq!(u64::from_le_bytes(bytes), 3000 << (8 * start));
    }
}
