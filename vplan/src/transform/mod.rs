//! The rewrites of a loop's plan: a folder for each phase, and a file for each transform. The pipeline orders them.

pub(crate) mod prove;
pub(crate) mod recognize;
pub(crate) mod stage;
