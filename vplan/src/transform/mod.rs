//! The rewrites of a plan, one to a file.

mod simplify;

pub use simplify::simplify;
