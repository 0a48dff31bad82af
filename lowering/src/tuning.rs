//! The numbers in the planner that no processor's manual gives.

/// Each with its reason.
pub(crate) struct Tuning {
    /// The share of the scalar time that vector code must get under. Prices are not exact, and code has a cost.
    pub worthwhile: f32,
    /// The share of the scalar time from which narrower vectors are not even tried: they seldom make up that much.
    pub hopeless: f32,
    /// How many times the gain of the loops within it an outer loop must have. Those walk memory as the source does,
    /// which was likely written for the caches, and no price sees that.
    pub outer_margin: f32,
    /// How many times as fast a step of a schedule must make the loop that it edits. It adds code and guards.
    pub step_margin: f32,
    /// The most schedules of one nest that steps are tried for, which bounds the time to compile it.
    pub most_trials: u32,
    /// The factors to jam by, of which the first that gains is taken. Six rows of two vectors fill sixteen registers,
    /// and four just keep two units with a latency of four busy.
    pub jam_factors: [u32; 3],
    /// No loop is jammed past this many instructions, whose values would not fit the registers.
    pub most_jammed: usize,
    /// The gain of an inner loop's plan from which it is worth a version of its own, for short runs of the outer loop.
    pub version_gain: f32,
    /// The runs at which an inner loop's plan is compared with the outer one's, each one short of filling a vector.
    pub short_trips: [u32; 4],
    /// The part of a cache that a loop can count on. Sets fill unevenly, and other data passes through.
    pub cache_share: f32,
    /// The cycles lost for a line that misses the first and the second cache in a stream, which is prefetched.
    pub streamed_miss: [f32; 2],
    /// The same for a line on its own, of which the out-of-order window holds only a few.
    pub scattered_miss: [f32; 2],
    /// The share of its price that a plan must fall to without an optional transform, for that to be left out. Below
    /// this, the difference is more than the noise of the model.
    pub without_margin: f32,
    /// The gain from which a plan is not priced again without its optional transforms. One that gains this much, or
    /// from half of its lanes, has no great loss in it, and each price takes a tenth of the time to compile.
    pub ample_gain: f32,
    /// What each iteration loses beyond its price: counting takes units from real work, and the jump back breaks a fetch.
    pub loop_friction: f32,
    /// What each issue slot of a loop costs once, to fetch it. This keeps unrolling that gains nothing from winning.
    pub fetch_cycles: f32,
    /// No loop is unrolled past this many issue slots unless that is demanded, so that it stays in the decoded cache.
    pub most_slots: f32,
    /// The recipes from which a loop gets one candidate and no vector epilogue. Each takes as long to compile as a whole
    /// ordinary kernel does, several times over.
    pub large_body: usize,
    /// The guessed cost of an iteration under a mask register over that of a plain one: the mask must be made.
    pub masked_share: f32,
    /// The guessed cost of an iteration with a quarter of the lanes, likewise: only the splitting goes away.
    pub narrow_share: f32,
    /// How many vector instructions of straight code a core gets through in a cycle. Most wait for the one before.
    pub vector_rate: f32,
    /// From this many operations on, math functions may be worth computing on four registers side by side, and not two.
    pub long_math: u32,
    /// The part of the window that holds instructions which are still waiting; the rest are done, and wait to retire.
    pub waiting_share: f32,
    /// The runs of a loop about which nothing is known. The long ones take most of the time, and the short ones keep
    /// set-up and tails in the balance. No count is a multiple of a vector.
    pub usual_trips: [u32; 8],
}

pub(crate) const TUNING: Tuning = Tuning {
    worthwhile: 0.85,
    hopeless: 1.2,
    outer_margin: 1.1,
    step_margin: 1.15,
    most_trials: 48,
    jam_factors: [6, 4, 2],
    most_jammed: 400,
    version_gain: 1.5,
    short_trips: [3, 7, 15, 31],
    cache_share: 0.75,
    streamed_miss: [1.0, 3.0],
    scattered_miss: [1.5, 10.0],
    without_margin: 0.85,
    ample_gain: 3.0,
    loop_friction: 0.5,
    fetch_cycles: 0.1,
    most_slots: 200.0,
    large_body: 180,
    masked_share: 1.25,
    narrow_share: 0.5,
    vector_rate: 1.5,
    long_math: 20,
    waiting_share: 0.55,
    usual_trips: [5, 14, 27, 53, 1009, 1579, 2153, 2741],
};
