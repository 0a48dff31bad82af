//! Options for compiling.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use vplan::Target;

use crate::enumerations::{Tail, tail_of};
use crate::error::{Error, Outcome, boundary, present, text};

/// How to compile. Where options are taken, null stands for the defaults. A setter returns whether it was valid.
#[derive(Clone, Default)]
pub struct Options(pub vplan::Options);

fn change(
    options: Option<&mut Options>,
    error: Option<&mut MaybeUninit<*mut Error>>,
    edit: impl FnOnce(vplan::Options) -> Outcome<vplan::Options>,
) -> bool {
    let work = || {
        let options = present(options, "set of options")?;
        edit(options.0.clone()).map(|edited| options.0 = edited)
    };
    boundary(error, work).is_some()
}

/// The defaults: the cheapest plan for this machine.
#[unsafe(no_mangle)]
pub extern "C" fn vplan_options_new() -> Box<Options> {
    Box::default()
}

/// Frees options.
#[unsafe(no_mangle)]
pub extern "C" fn vplan_options_free(options: Option<Box<Options>>) {
    drop(options);
}

/// Compiles for the CPU that LLVM calls `name`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vplan_options_set_target(
    options: Option<&mut Options>,
    name: *const c_char,
    error: Option<&mut MaybeUninit<*mut Error>>,
) -> bool {
    // SAFETY: the caller passes a C string.
    change(options, error, |options| Ok(options.target(Target::named(&unsafe { text(name, "name") }?)?)))
}

/// Forces the way to run the iterations that do not fill a vector.
#[unsafe(no_mangle)]
pub extern "C" fn vplan_options_set_tail(options: Option<&mut Options>, tail: MaybeUninit<Tail>) -> bool {
    change(options, None, |options| Ok(options.tail(tail_of(tail)?)))
}

/// Forces the lanes in a vector.
#[unsafe(no_mangle)]
pub extern "C" fn vplan_options_set_vf(options: Option<&mut Options>, lanes: u32) -> bool {
    change(options, None, |options| Ok(options.vf(lanes)))
}

/// Forces the vectors in one iteration.
#[unsafe(no_mangle)]
pub extern "C" fn vplan_options_set_uf(options: Option<&mut Options>, parts: u32) -> bool {
    change(options, None, |options| Ok(options.uf(parts)))
}

/// Whether to take the cheapest vector plan even where scalar code is cheaper.
#[unsafe(no_mangle)]
pub extern "C" fn vplan_options_set_force(options: Option<&mut Options>, force: bool) -> bool {
    change(options, None, |options| Ok(options.force(force)))
}

/// Whether to vectorize at all.
#[unsafe(no_mangle)]
pub extern "C" fn vplan_options_set_vectorize(options: Option<&mut Options>, vectorize: bool) -> bool {
    change(options, None, |options| Ok(options.vectorize(vectorize)))
}

/// Whether a search may read past its array, within a page that the scalar code reads.
#[unsafe(no_mangle)]
pub extern "C" fn vplan_options_set_read_past_exit(options: Option<&mut Options>, allowed: bool) -> bool {
    change(options, None, |options| Ok(options.read_past_exit(allowed)))
}

/// Whether remarks hold their plans.
#[unsafe(no_mangle)]
pub extern "C" fn vplan_options_set_explain(options: Option<&mut Options>, explain: bool) -> bool {
    change(options, None, |options| Ok(options.explain(explain)))
}
