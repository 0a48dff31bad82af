//! What the source asks of a loop, and of a whole function.

use std::sync::Arc;

/// What the source says about a loop. A factor or tail that cannot be had gives way to the nearest below it that can.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct LoopHints {
    /// Whether to vectorize, whatever it costs, or not at all.
    pub vectorize: Option<bool>,
    /// The loop is the output of a vectorizer.
    pub already_vectorized: bool,
    /// Something in the source, described here, that forbids vector code or might.
    pub barred_by: Option<Arc<str>>,
    /// Small code matters more than fast code.
    pub saves_size: bool,
    /// The vectorization factor asked for.
    pub width: Option<u32>,
    /// Whether vectors should be scalable, and that factor counts for each vscale.
    pub scalable: Option<bool>,
    /// The unroll factor asked for.
    pub interleave: Option<u32>,
    /// Whether the tail should be folded.
    pub fold_tail: Option<bool>,
    /// No iteration depends on another through memory.
    pub parallel: bool,
    /// Its iterations are the invocations of a shader, and their number is a multiple of this. If it is `parallel` too,
    /// its calls may run in any order that keeps those of each iteration in theirs.
    pub invocations: Option<u32>,
    /// The usual number of iterations.
    pub expected_trips: Option<u32>,
    /// The block seldom runs, so it is laid out of line. This one may be said of any block.
    pub is_rare: bool,
    /// The order of its instructions hides their latency, and is to be kept. This too may be said of any block.
    pub is_scheduled: bool,
}

/// The iterations of an inner loop of which nothing is known: enough for it to outweigh the code around it.
const USUAL_TRIPS: u32 = 32;

impl LoopHints {
    /// How much an iteration weighs in the price of the loop around this one.
    pub fn likely_trips(&self) -> f32 {
        self.expected_trips.unwrap_or(USUAL_TRIPS).max(1) as f32
    }

    /// Whether the source asks for vector code. As in clang, that permits reordering float reductions and inductions.
    pub fn asks_for_vectors(&self) -> bool {
        self.vectorize == Some(true) || self.width.is_some()
    }
}

/// What the source demands of all the code of a function.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Rules {
    /// No read may leave its object, because a sanitizer or a memory tag would catch it.
    pub exact_reads: bool,
    /// The program sees float exceptions and sets the rounding mode, so integer work may not go through floats.
    pub strict_floats: bool,
    /// Its frame is linked into the chain of frame pointers.
    pub keeps_frame_pointer: bool,
}
