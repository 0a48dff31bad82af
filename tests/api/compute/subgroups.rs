//! Operations across a subgroup take in the invocations that get to them.

use rstest::rstest;
use vplan::shader::Compute;

use super::{each, numbers, output, wgsl};

const SIZE: usize = Compute::SUBGROUP_SIZE as usize;

/// What an operation gives an invocation, from the lane and the value of each that is active, and from its own lane.
type Meaning = fn(&[(usize, u32)], usize) -> u32;

fn sum(lanes: &[(usize, u32)], end: usize) -> u32 {
    lanes.iter().filter(|lane| lane.0 < end).map(|lane| lane.1).sum()
}

/// The workgroup ends within a subgroup.
#[rstest]
#[case("subgroupAdd(v)", |lanes: &[_], _| sum(lanes, SIZE))]
#[case("u32(subgroupAdd(vec2f(1.0, f32(v))).y)", |lanes: &[_], _| sum(lanes, SIZE))]
#[case("subgroupInclusiveAdd(v)", |lanes: &[_], own| sum(lanes, own + 1))]
#[case("subgroupExclusiveAdd(v)", sum)]
#[case("subgroupMul(v)", |lanes: &[(_, u32)], _| lanes.iter().fold(1, |all, lane| lane.1.wrapping_mul(all)))]
#[case("subgroupMin(v)", |lanes: &[(_, u32)], _| lanes.iter().map(|lane| lane.1).min().unwrap())]
#[case("u32(-subgroupMax(-i32(v)))", |lanes: &[(_, u32)], _| lanes.iter().map(|lane| lane.1).min().unwrap())]
#[case("u32(subgroupMin(f32(v)))", |lanes: &[(_, u32)], _| lanes.iter().map(|lane| lane.1).min().unwrap())]
#[case("subgroupBroadcastFirst(v)", |lanes: &[(_, u32)], _| lanes[0].1)]
#[case("u32(subgroupAll(v > 99u))", |lanes: &[(_, u32)], _| lanes.iter().all(|lane| lane.1 > 99).into())]
#[case("subgroupBallot(v > 500u).x", |lanes: &[(usize, u32)], _| lanes.iter().map(|lane| u32::from(lane.1 > 500) << lane.0).sum())]
fn a_fold_takes_the_active_invocations(#[case] operation: &str, #[case] meaning: Meaning, #[values(1, 3)] sieve: u32) {
    let (x, body) = (numbers(56), format!("let v = x[id.x]; if v % {sieve}u != 1u {{ y[id.x] = {operation}; }}"));
    let expected = each(56, |id| {
        let (own, end) = (id % 28 % SIZE, id / 28 * 28 + 28);
        let lanes = x[id - own..end].iter().copied().take(SIZE).enumerate().filter(|lane| lane.1 % sieve != 1);
        if x[id] % sieve == 1 { 0 } else { meaning(&lanes.collect::<Vec<_>>(), own) }
    });
    assert_eq!(output(&wgsl("", "28", &body), 2, &x, 56), expected);
}

#[rstest]
#[case("subgroupBroadcast(v, 5u)", |_| 5)]
#[case("subgroupShuffle(v, 7u - i % 8u)", |lane| 7 - lane)]
#[case("subgroupShuffleXor(v, 3u)", |lane| lane ^ 3)]
#[case("max(subgroupShuffleDown(v, 2u) * u32(i % 8u < 6u), v * u32(i % 8u >= 6u))", |lane| if lane < 6 { lane + 2 } else { lane })]
#[case("quadBroadcast(v, 2u)", |lane| lane & 4 | 2)]
#[case("quadSwapY(v)", |lane| lane ^ 2)]
#[case("quadSwapDiagonal(v)", |lane| lane ^ 3)]
fn a_shuffle_takes_from_its_lane(#[case] operation: &str, #[case] source: fn(usize) -> usize) {
    let x = numbers(16);
    let found = output(&wgsl("", "4, 4", &format!("let v = x[i]; y[i] = {operation};")), 1, &x, 16);
    assert_eq!(found, each(16, |i| x[i / SIZE * SIZE + source(i % SIZE)]));
}

#[test]
fn invocations_drop_out_of_a_loop_one_by_one() {
    let (x, body) = (numbers(16), "for (var k = 0u; k < x[i] % 5u; k++) { y[i] += subgroupAdd(1u); }");
    let expected = each(16, |i| x[i / SIZE * SIZE..][..SIZE].iter().map(|other| (other % 5).min(x[i] % 5)).sum());
    assert_eq!(output(&wgsl("", "16", body), 1, &x, 16), expected);
}

#[test]
fn the_built_ins_count_subgroups_and_lanes() {
    let source = "@group(0) @binding(1) var<storage, read_write> y: array<u32>;
        @compute @workgroup_size(20) fn main(@builtin(subgroup_id) subgroup: u32, @builtin(num_subgroups) count: u32,
            @builtin(subgroup_size) size: u32, @builtin(subgroup_invocation_id) lane: u32) {
            y[subgroup * size + lane] = 100u * count + 10u * subgroup + lane;
        }";
    assert_eq!(output(source, 1, &[0], 20), each(20, |i| (300 + i / SIZE * 10 + i % SIZE) as u32));
}
