//! What a back end with no passes of its own needs done to scalar code.

mod evolution;
mod park;
mod unroll;

pub use park::park_far_values;
pub use unroll::unroll;
