//! Forms, legalization, selection and the planner of vplan.

pub mod planner;
