//! What the front end of another language needs: its own places in source, and its own bounds checks.

use super::{Builder, Type, Value};
use crate::ir::{Location, Trap};

impl Builder {
    /// Has remarks and failed checks give this place for all that `body` builds, and not the line of Rust.
    #[track_caller]
    pub fn located<R>(&self, file: &str, line: u32, body: impl FnOnce() -> R) -> R {
        let outer = self.state.borrow_mut().place.replace(Location { file: file.into(), line, column: 0 });
        let result = self.enclose("located", body);
        self.state.borrow_mut().place = outer;
        result
    }

    /// Stops the call unless `in_bounds` holds, as an access to a slice called `name` would. The error gives `index`
    /// and `length`, which are `i64`s.
    #[track_caller]
    pub fn require_in_bounds<'b>(&'b self, in_bounds: Value<'b>, index: Value<'b>, length: Value<'b>, name: &str) {
        self.attempt("require_in_bounds", |state| {
            let in_bounds = state.read_as(in_bounds.into(), Type::Bool)?;
            let reported = [state.read_as(index.into(), Type::I64)?, state.read_as(length.into(), Type::I64)?];
            state.check_named(Trap::OutOfBounds, Some(name), &reported, |_| in_bounds);
            Ok(())
        });
    }
}
