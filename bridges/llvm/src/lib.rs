//! LLVM IR text in and out of vplan.
//!
//! A [`Module`] is a file that has been read and checked. [`Module::lift`] turns one of its functions into the closed
//! IR, and [`Module::vectorize`] splices vector code into its text.

mod error;
mod lift;
pub mod limits;
mod linking;
mod splice;
mod syntax;
mod vectorize;
mod write;

pub use error::{Cause, LiftError, Obstacle, ReadError};
pub use linking::{LinkError, Symbols};
pub use syntax::Module;
pub use vectorize::{Output, PlannedLoop, TargetError};
use vplan_core::ir::Function;
pub use write::{WriteError, write_functions, write_module};

/// Reads `text` and lifts the last function that it defines.
pub fn lift_function(text: &str) -> Result<Function, Box<dyn std::error::Error + Send + Sync>> {
    let module = Module::parse(text)?;
    Ok(module.lift(&module.function_names().last().ok_or("the text defines no function")?)?)
}

/// Reads `text` and lifts the first loop of the last function that it defines, as the planner is given it.
pub fn lift_first_loop(text: &str) -> Result<Function, Box<dyn std::error::Error + Send + Sync>> {
    let module = Module::parse(text)?;
    let definition = module.definitions.last().ok_or("the text defines no function")?;
    let context = lift::Context { module: &module, definition, cfg: &definition.cfg(), inlines_math: false };
    context.cfg.loops.first().ok_or("the function has no loop")?;
    let lifted = context.lift_loop(0, &lift::OutsideUses::find(context));
    Ok(lifted.map_err(|declined| declined.reason.to_string())?.function)
}
