//! Errors, and the boundary that turns a panic into one.

use std::ffi::{CStr, CString, c_char};
use std::mem::MaybeUninit;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::{ptr, slice};

/// Why something failed. A function that can fail returns null or false. If its last parameter is not null, it stores
/// there a new error, or null on success.
pub struct Error {
    kind: ErrorKind,
    message: CString,
    tag: Option<u64>,
}

/// The kind of an error.
#[derive(Clone, Copy)]
#[repr(u32)]
pub enum ErrorKind {
    /// An argument is null, misaligned or no member of its enumeration.
    Argument,
    /// The builder was misused.
    Build,
    /// No target has that name.
    UnknownTarget,
    /// It cannot be compiled or run as asked.
    Unsupported,
    /// A call does not fit the function's signature.
    Signature,
    /// A call stopped at an index that is out of its slice's range.
    OutOfBounds,
    /// A call stopped at a division by zero.
    DivisionByZero,
    /// A call stopped at a result that does not fit: of checked arithmetic, or of the least integer divided by -1.
    Overflow,
    /// A call stopped at a requirement that does not hold.
    Requirement,
    /// The interpreter met undefined behaviour.
    Undefined,
    /// A fault in vplan.
    Internal,
}

pub type Outcome<T> = Result<T, Error>;

impl Error {
    pub fn new(kind: ErrorKind, message: impl ToString) -> Self {
        Self { kind, message: c_string(message), tag: None }
    }

    pub fn tagged(self, tag: Option<u64>) -> Self {
        Self { tag, ..self }
    }

    pub fn in_step(self, name: &str, tag: u64) -> Self {
        Self::new(ErrorKind::Build, format_args!("`{name}`: {}", self.message.to_string_lossy())).tagged(Some(tag))
    }
}

impl From<vplan::Error> for Error {
    fn from(error: vplan::Error) -> Self {
        let kind = match error.kind() {
            vplan::ErrorKind::Build => ErrorKind::Build,
            vplan::ErrorKind::UnknownTarget => ErrorKind::UnknownTarget,
            vplan::ErrorKind::Signature => ErrorKind::Signature,
            vplan::ErrorKind::OutOfBounds => ErrorKind::OutOfBounds,
            vplan::ErrorKind::DivisionByZero => ErrorKind::DivisionByZero,
            vplan::ErrorKind::DivisionOverflow | vplan::ErrorKind::Overflow => ErrorKind::Overflow,
            vplan::ErrorKind::Requirement => ErrorKind::Requirement,
            vplan::ErrorKind::Undefined => ErrorKind::Undefined,
            _ => ErrorKind::Unsupported,
        };
        Self::new(kind, error.message()).tagged(error.tag())
    }
}

/// Runs `work` so that no panic reaches C, and stores its error.
pub fn boundary<T>(error: Option<&mut MaybeUninit<*mut Error>>, work: impl FnOnce() -> Outcome<T>) -> Option<T> {
    let outcome = catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|payload| {
        let cause = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
        Err(Error::new(ErrorKind::Internal, format_args!("a fault in vplan: {}", cause.unwrap_or("a panic"))))
    });
    let Some(error) = error else { return outcome.ok() };
    let stored = error.write(ptr::null_mut());
    outcome.map_err(|failure| *stored = Box::into_raw(Box::new(failure))).ok()
}

pub fn present<T>(handle: Option<T>, what: &str) -> Outcome<T> {
    handle.ok_or_else(|| Error::new(ErrorKind::Argument, format_args!("the {what} is null")))
}

/// # Safety
/// `start` is null, or a C string.
pub unsafe fn text(start: *const c_char, what: &str) -> Outcome<String> {
    // SAFETY: the caller's.
    Ok(unsafe { CStr::from_ptr(present(start.as_ref(), what).map(|_| start)?) }.to_string_lossy().into_owned())
}

/// # Safety
/// `start` is null, or the first of `count` items.
pub unsafe fn list<'a, T>(start: *const T, count: usize, what: &str) -> Outcome<&'a [T]> {
    // SAFETY: the caller's.
    Ok(if count == 0 {
        &[]
    } else {
        unsafe { slice::from_raw_parts(present(start.as_ref(), what).map(|_| start)?, count) }
    })
}

pub fn c_string(text: impl ToString) -> CString {
    CString::new(text.to_string().replace('\0', "")).unwrap_or_default()
}

pub fn give_tag(tag: Option<u64>, place: Option<&mut MaybeUninit<u64>>) -> bool {
    tag.zip(place).map(|(tag, place)| place.write(tag));
    tag.is_some()
}

/// What kind of thing went wrong.
#[unsafe(no_mangle)]
pub extern "C" fn vplan_error_get_kind(error: Option<&Error>) -> ErrorKind {
    error.map_or(ErrorKind::Argument, |error| error.kind)
}

/// The cause, as a sentence that lasts as long as the error.
#[unsafe(no_mangle)]
pub extern "C" fn vplan_error_message(error: Option<&Error>) -> *const c_char {
    error.map_or(c"the error is null", |error| &error.message).as_ptr()
}

/// Stores the tag of the step at fault, and returns whether there is one.
#[unsafe(no_mangle)]
pub extern "C" fn vplan_error_tag(error: Option<&Error>, tag: Option<&mut MaybeUninit<u64>>) -> bool {
    give_tag(error.and_then(|error| error.tag), tag)
}

/// Frees an error. Each function that frees also takes null.
#[unsafe(no_mangle)]
pub extern "C" fn vplan_error_free(error: Option<Box<Error>>) {
    drop(error);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_an_error() {
        let mut place = MaybeUninit::uninit();
        assert_eq!(boundary::<()>(Some(&mut place), || panic!("no plan for {}", 7)), None);
        // SAFETY: the boundary has stored a new error.
        let error = unsafe { Box::from_raw(place.assume_init()) };
        assert!(matches!(error.kind, ErrorKind::Internal));
        assert_eq!(error.message, c"a fault in vplan: no plan for 7");
    }
}
