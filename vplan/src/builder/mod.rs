//! Builds a function from code as a person writes it: variables, loops, branches, slices and host calls.
//!
//! The operations mean what Rust's do in a release build, so no input makes a function without raw pointers
//! undefined. A mistake does not interrupt building: the first one is kept, and [`build`] returns it.

mod arithmetic;
mod control;
mod error;
mod foreign;
mod half;
mod host;
mod math;
mod memory;
mod state;
#[cfg(test)]
mod tests;
mod types;
mod value;
mod variables;

use std::cell::RefCell;
use std::fmt;
use std::panic::{self, AssertUnwindSafe, Location};

pub use error::BuildError;
pub use host::{Effects, HostFunction, HostSignature, invoke};
pub use memory::{Pointer, Slice};
pub use types::{Parameter, ParameterKind, Primitive, Scalar, Type, parameter, scalar_bits, scalar_from_bits};
pub use value::{Operand, Value};
pub use variables::Variable;

use crate::ir::{self, Facts, Flags};
use error::Mistake;
use state::{State, Typed};

/// A built function, with what a caller must know to call it safely.
#[derive(Clone, Debug)]
pub struct Built {
    /// The code. A slice takes two parameters: its address, then its length.
    pub function: ir::Function,
    /// The parameters as they were declared.
    pub parameters: Vec<Parameter>,
    /// The types that it returns. Several are stored as a word each, at an address that follows the parameters.
    pub results: Vec<Type>,
    /// The functions that it calls, by [`Callee::handle`](ir::Callee::handle).
    pub hosts: Vec<HostFunction>,
    /// Whether it can touch memory that no bounds check guards.
    pub uses_raw_pointers: bool,
    /// Whether a builder made it, and no other front end.
    pub is_from_builder: bool,
}

impl Built {
    /// Gives a signature to a function from another front end, if it has at most one result and all its types are
    /// a builder's. Its integers count as signed unless they are known to be zero-extended.
    pub fn adopt(function: ir::Function) -> Option<Self> {
        let parameter = |(place, (&value, facts)): (usize, (&ir::Value, &Facts))| {
            let name = function[function[value].origin].name.clone().unwrap_or_else(|| place.to_string());
            Some(Parameter::new(&name, Type::of(function[value].ty, facts.extension)?, ParameterKind::Scalar))
        };
        let parameters = function.parameters().iter().zip(&function.facts).enumerate().map(parameter);
        let parameters = parameters.collect::<Option<_>>()?;
        let results = match function.results[..] {
            [] => Vec::new(),
            [ty] => vec![Type::of(ty, function.result_extension)?],
            _ => return None,
        };
        Some(Self { function, parameters, results, hosts: Vec::new(), uses_raw_pointers: true, is_from_builder: false })
    }
}

/// Runs `body` to describe a function, and cleans the result up.
///
/// # Errors
/// The first mistake that `body` made.
#[track_caller]
pub fn build(name: &str, body: impl FnOnce(&Builder)) -> Result<Built, BuildError> {
    let builder = Builder { state: RefCell::new(State::new(name)) };
    body(&builder);
    builder.attempt("build", State::fall_off_the_end);
    builder.state.into_inner().finish()
}

/// Describes one function. [`Value`]s, [`Variable`]s and [`Slice`]s borrow it, and add code where it stands.
pub struct Builder {
    state: RefCell<State>,
}

/// Leave to change a float result for the sake of speed. See [`Builder::allow`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Permission {
    /// Sums and products may be reordered. A float reduction needs this to run at full width.
    Reassociate,
    /// A multiply and an add may be fused, and rounded once.
    Contract,
    /// The sign of a zero result may differ.
    IgnoreZeroSign,
    /// Results may be approximate, and subnormals may be flushed to zero.
    Approximate,
}

impl Builder {
    /// Declares the next parameter, a scalar. Parameters can be declared at any point, and are usable everywhere.
    #[track_caller]
    pub fn parameter(&self, name: &str, ty: Type) -> Value<'_> {
        self.value("parameter", |state| {
            state.parameters.push(Parameter::new(name, ty, ParameterKind::Scalar));
            Ok(state.add_parameter(name, ty, Facts::default()))
        })
    }

    /// A constant of its own Rust type. Beside another operand, a plain number does as well.
    #[track_caller]
    pub fn constant(&self, value: impl Into<Scalar>) -> Value<'_> {
        let value = value.into();
        self.value("constant", |state| Ok(state.constant(value.ty(), scalar_bits(value))))
    }

    /// Gives `tag` to everything that `body` builds. Remarks, traps and build errors carry it back.
    #[track_caller]
    pub fn tagged<R>(&self, tag: u64, body: impl FnOnce() -> R) -> R {
        let outer = self.state.borrow_mut().tag.replace(tag);
        let result = self.enclose("tagged", body);
        self.state.borrow_mut().tag = outer;
        result
    }

    /// Grants `permission` to the float operations that `body` builds.
    #[track_caller]
    pub fn allow<R>(&self, permission: Permission, body: impl FnOnce() -> R) -> R {
        let outer = self.state.borrow().permissions;
        self.state.borrow_mut().permissions |= match permission {
            Permission::Reassociate => Flags::REASSOCIATE,
            Permission::Contract => Flags::CONTRACT,
            Permission::IgnoreZeroSign => Flags::NO_SIGNED_ZEROS,
            Permission::Approximate => Flags::APPROXIMATE | Flags::FLUSH,
        };
        let result = self.enclose("allow", body);
        self.state.borrow_mut().permissions = outer;
        result
    }

    /// Runs one step of building on behalf of the caller's line, and keeps its mistake if that is the first.
    #[track_caller]
    fn attempt<R>(&self, operation: &'static str, step: impl FnOnce(&mut State) -> Result<R, Mistake>) -> Option<R> {
        let state = &mut *self.state.borrow_mut();
        if state.is_abandoned {
            return None;
        }
        state.caller = Location::caller();
        step(state).map_err(|mistake| state.record(operation, mistake)).ok()
    }

    /// Runs the caller's `body` within `operation`. A panic leaves that open for good, so nothing is built after one.
    #[track_caller]
    fn enclose<R>(&self, operation: &'static str, body: impl FnOnce() -> R) -> R {
        match panic::catch_unwind(AssertUnwindSafe(body)) {
            Ok(result) => result,
            Err(payload) => {
                self.attempt(operation, |_| Err::<(), _>(Mistake::Unwound));
                self.state.borrow_mut().is_abandoned = true;
                panic::resume_unwind(payload)
            }
        }
    }

    /// An [attempt](Self::attempt) at a step that yields a value. A failed one yields a stand-in, so that building can go on.
    #[track_caller]
    fn value(&self, operation: &'static str, step: impl FnOnce(&mut State) -> Result<Typed, Mistake>) -> Value<'_> {
        let typed = self.attempt(operation, step).unwrap_or_else(|| self.state.borrow_mut().constant(Type::Bool, 0));
        Value { builder: self, typed }
    }
}

impl fmt::Debug for Builder {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.debug_struct("Builder").finish_non_exhaustive()
    }
}
