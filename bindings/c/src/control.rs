//! The steps that branch, loop and return.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use vplan_recording::Action;

use crate::builder::{Builder, attempt, begin, record};
use crate::enumerations::{Permission, permission_of};
use crate::error::{Outcome, list, text};
use crate::values::Value;

/// `if (condition) {`
#[unsafe(no_mangle)]
pub extern "C" fn vplan_begin_if(builder: Option<&mut Builder>, condition: Value) {
    begin(builder, "vplan_begin_if", |builder| {
        Ok(Action::If { condition: builder.id(condition.handle)?, then: Vec::new(), otherwise: Vec::new() })
    });
}

/// `} else {`
#[unsafe(no_mangle)]
pub extern "C" fn vplan_begin_else(builder: Option<&mut Builder>) {
    attempt(builder, "vplan_begin_else", Builder::begin_else);
}

/// `for (i = start; i < end; i++) {`, over integers of one type. Gives `i`.
#[unsafe(no_mangle)]
pub extern "C" fn vplan_begin_for(builder: Option<&mut Builder>, start: Value, end: Value) -> Value {
    Value {
        handle: begin(builder, "vplan_begin_for", |builder| {
            Ok(Action::For { start: builder.id(start.handle)?, end: builder.id(end.handle)?, body: Vec::new() })
        }),
    }
}

/// `for (;;) {`
#[unsafe(no_mangle)]
pub extern "C" fn vplan_begin_loop(builder: Option<&mut Builder>) {
    begin(builder, "vplan_begin_loop", |_| Ok(Action::Repeat(Vec::new())));
}

/// Grants a permission to the float operations up to `vplan_end`. Their values can still be used after it.
#[unsafe(no_mangle)]
pub extern "C" fn vplan_begin_allow(builder: Option<&mut Builder>, permission: MaybeUninit<Permission>) {
    begin(builder, "vplan_begin_allow", |_| Ok(Action::Allow(permission_of(permission)?, Vec::new())));
}

/// `}`
#[unsafe(no_mangle)]
pub extern "C" fn vplan_end(builder: Option<&mut Builder>) {
    attempt(builder, "vplan_end", Builder::end);
}

/// Leaves the innermost loop.
#[unsafe(no_mangle)]
pub extern "C" fn vplan_break(builder: Option<&mut Builder>) {
    record(builder, "vplan_break", |_| Ok(Action::Break));
}

/// Goes on to the next iteration of the innermost loop.
#[unsafe(no_mangle)]
pub extern "C" fn vplan_continue(builder: Option<&mut Builder>) {
    record(builder, "vplan_continue", |_| Ok(Action::Continue));
}

/// Tells the planner how many iterations the innermost loop usually runs.
#[unsafe(no_mangle)]
pub extern "C" fn vplan_expect_iterations(builder: Option<&mut Builder>, count: u32) {
    record(builder, "vplan_expect_iterations", |_| Ok(Action::ExpectIterations(count)));
}

/// Stops the call unless `condition` holds, with an error that has this message.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vplan_require(builder: Option<&mut Builder>, condition: Value, message: *const c_char) {
    // SAFETY: the caller passes a C string.
    record(builder, "vplan_require", |builder| {
        Ok(Action::Require(builder.id(condition.handle)?, unsafe { text(message, "message") }?))
    });
}

/// Returns `count` values, which may be none. Every return must give the same types.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vplan_return(builder: Option<&mut Builder>, values: *const Value, count: usize) {
    // SAFETY: the caller passes that many values.
    record(builder, "vplan_return", |builder| {
        let values = unsafe { list(values, count, "list of values") }?;
        values.iter().map(|value| builder.id(value.handle)).collect::<Outcome<_>>().map(Action::Return)
    });
}
