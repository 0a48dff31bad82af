//! What became of each loop.

use std::ffi::{CString, c_char};
use std::mem::MaybeUninit;
use std::ptr;

use crate::error::{c_string, give_tag};
use crate::kernel::Kernel;

/// What became of one loop. It and its strings last as long as the kernel.
pub struct Remark {
    text: CString,
    tag: Option<u64>,
    vf: u32,
    uf: u32,
    code: Option<CString>,
    blocker: Option<u64>,
    plan: Option<CString>,
}

impl Remark {
    pub fn of(remark: &vplan::Remark) -> Self {
        let (main, declined) = (remark.stages().first(), remark.declined());
        Self {
            text: c_string(remark),
            tag: remark.source().tag(),
            vf: main.map_or(0, |stage| stage.vf()),
            uf: main.map_or(0, |stage| stage.uf()),
            code: declined.map(|declined| c_string(declined.code())),
            blocker: declined.and_then(|declined| declined.blocker()?.tag()),
            plan: remark.plans().first().map(c_string),
        }
    }
}

fn pointer(text: Option<&CString>) -> *const c_char {
    text.map_or(ptr::null(), |text| text.as_ptr())
}

/// The remark at `index`, or null if there are no more.
#[unsafe(no_mangle)]
pub extern "C" fn vplan_kernel_remark(kernel: Option<&Kernel>, index: usize) -> Option<&Remark> {
    kernel?.remarks.get(index)
}

/// The remark as a sentence.
#[unsafe(no_mangle)]
pub extern "C" fn vplan_remark_text(remark: Option<&Remark>) -> *const c_char {
    pointer(remark.map(|remark| &remark.text))
}

/// Stores the tag of the loop, and returns whether there is one.
#[unsafe(no_mangle)]
pub extern "C" fn vplan_remark_tag(remark: Option<&Remark>, tag: Option<&mut MaybeUninit<u64>>) -> bool {
    give_tag(remark.and_then(|remark| remark.tag), tag)
}

/// The lanes in a vector of the main loop, or 0 if the loop stays scalar.
#[unsafe(no_mangle)]
pub extern "C" fn vplan_remark_vf(remark: Option<&Remark>) -> u32 {
    remark.map_or(0, |remark| remark.vf)
}

/// The vectors in an iteration of the main loop, or 0 if the loop stays scalar.
#[unsafe(no_mangle)]
pub extern "C" fn vplan_remark_uf(remark: Option<&Remark>) -> u32 {
    remark.map_or(0, |remark| remark.uf)
}

/// A stable name for why the loop stays scalar, such as "float-order", or null if it does not.
#[unsafe(no_mangle)]
pub extern "C" fn vplan_remark_declined(remark: Option<&Remark>) -> *const c_char {
    pointer(remark.and_then(|remark| remark.code.as_ref()))
}

/// Stores the tag of the step that keeps the loop scalar, and returns whether there is one.
#[unsafe(no_mangle)]
pub extern "C" fn vplan_remark_blocker(remark: Option<&Remark>, tag: Option<&mut MaybeUninit<u64>>) -> bool {
    give_tag(remark.and_then(|remark| remark.blocker), tag)
}

/// The plan of the main loop. It is null unless the loop is vectorized and the options said to explain.
#[unsafe(no_mangle)]
pub extern "C" fn vplan_remark_plan(remark: Option<&Remark>) -> *const c_char {
    pointer(remark.and_then(|remark| remark.plan.as_ref()))
}
