//! Lavapipe as a judge of shaders, for this crate's tests and its benchmark.
#![expect(missing_docs, reason = "nothing outside this folder uses it")]

pub mod tools;
pub mod vulkan;

use std::panic::{AssertUnwindSafe, catch_unwind};

/// Checks each seed, and returns how many there are. `VPLAN_RANDOM_SHADERS` sets that, and `VPLAN_FIRST_SHADER` the
/// first. A long run goes on after a failure.
pub fn for_each_seed(usual: u64, mut check: impl FnMut(u64)) -> u64 {
    let setting = |name, usual| std::env::var(name).map_or(usual, |number| number.parse().unwrap());
    let (first, count) = (setting("VPLAN_FIRST_SHADER", 0), setting("VPLAN_RANDOM_SHADERS", usual));
    let fails = |&seed: &u64| catch_unwind(AssertUnwindSafe(|| check(seed))).is_err();
    assert_eq!((first..first + count).filter(fails).collect::<Vec<_>>(), [], "these seeds fail");
    count
}

/// Floats from 0.1 to 0.9.
pub fn floats(seed: u64, count: usize) -> Vec<u32> {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..count).map(|_| (0.1 + 0.8 * random.f32()).to_bits()).collect()
}

/// Words of every magnitude, with the edge cases among them.
pub fn words(binding: u32) -> Vec<u32> {
    let mut random = fastrand::Rng::with_seed(binding.into());
    let edges = [0, 1, u32::MAX, 1 << 31, 1 << 23, (1 << 24) - 1];
    (0..4096)
        .map(
            |_| {
                if random.u8(..4) == 0 {
                    edges[random.usize(..edges.len())]
                } else {
                    random.u32(..) >> random.u32(..32)
                }
            },
        )
        .collect()
}
