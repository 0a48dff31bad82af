//! Instruction classes, targets and pipeline models of vplan.
//!
//! Timing is described at two levels. An instruction has a [`Class`], which is the same on every processor. Each
//! core's table then folds the classes into groups of its own. A [`Target`] pairs such a table with the
//! [`Features`] that code may use.

#[cfg(any(test, target_arch = "aarch64"))]
mod arm_cores;
mod class;
mod cores;
mod cpus;
mod features;
pub mod gpu;
mod host;
mod pipeline;
mod pressure;
mod system;
mod table;
mod target;

pub use class::{Class, Element, Family, Shape};
pub use features::{Architecture, Features};
pub use pipeline::{Core, Pipeline, Timing, Units, Work};
pub use pressure::Pressure;
pub use system::System;
pub use target::{Fallback, Registers, Target, TargetError};
