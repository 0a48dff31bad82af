//! Code that runs in this process.

#![expect(unsafe_code, reason = "mapping and calling generated code is the point of this folder")]

mod image;
mod observers;
mod pages;

use std::sync::OnceLock;

pub use image::{Image, Outline};
use smallvec::SmallVec;
use vplan_core::ir::{Function, Origin, Trap, low_bits};
use vplan_costmodel::{Architecture, Features, System, Target};

use self::observers::Registered;
use self::pages::Memory;
use crate::{Error, check_target};

/// Reads a word per argument, calls the function, writes the two words that a failed check would report and then a word
/// per result, and returns the trap register.
pub(crate) type Stub = unsafe extern "C" fn(arguments: *const u64, results: *mut u64, function: *const u8) -> u32;

/// A compiled function. No thread can write its memory and execute it at once.
#[derive(Debug)]
pub struct Executable {
    /// These point into the memory, and so are dropped first.
    unwind_entries: OnceLock<[Registered; 2]>,
    memory: Memory,
    outline: Outline,
}

/// A check in the code failed, and the call stopped there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Trapped {
    /// Which kind of check.
    pub trap: Trap,
    /// Where it came from.
    pub origin: Origin,
    /// The values that it reports.
    pub reported: Option<[u64; 2]>,
}

/// The most results that come back in registers.
const MOST_RESULTS: usize = 5;

/// Checks that code for `target` can be made, and can run in this process.
pub fn check_host(target: &Target) -> Result<(), Error> {
    check_target(target)?;
    let is_x86 = target.architecture() == Architecture::X86;
    let is_own = is_x86 && cfg!(target_arch = "x86_64")
        || !is_x86 && cfg!(all(target_arch = "aarch64", target_endian = "little"));
    if !is_own || !cfg!(all(target_pointer_width = "64", any(unix, windows))) || target.system() != System::HOST {
        return Err(Error::Host { target: target.name(), missing: Features::empty() });
    }
    let missing = target.features() - Target::host().features();
    if missing.is_empty() { Ok(()) } else { Err(Error::Host { target: target.name(), missing }) }
}

impl Executable {
    /// Compiles `function` as [`Image::new`] does, and loads it.
    pub fn new(function: &Function, target: &Target) -> Result<Self, Error> {
        check_host(target)?;
        // SAFETY: it has just been made for a target that this host runs.
        unsafe { Self::load(Image::new(function, target)?) }
    }

    /// Maps an image into this process.
    ///
    /// # Safety
    ///
    /// It is as [`Image::new`] made it, for a target that [`check_host`] accepts, and in this process if it calls out.
    pub unsafe fn load(Image { bytes, outline }: Image) -> Result<Self, Error> {
        let executable = Self { unwind_entries: OnceLock::new(), memory: Memory::new(&bytes)?, outline };
        // Unwinders search what is registered one by one, so other code waits until it is asked for.
        if executable.outline.calls_out {
            executable.register();
        }
        Ok(executable)
    }

    /// What it was loaded from.
    pub fn image(&self) -> Image {
        Image { bytes: self.memory.bytes().to_vec(), outline: self.outline.clone() }
    }

    /// The function's entry, which follows the system's C convention and is valid until this is dropped. Called
    /// there, it returns unspecified results as soon as a check fails.
    pub fn address(&self) -> *const u8 {
        self.memory.start()
    }

    /// The bytes of its instructions.
    pub fn code_size(&self) -> usize {
        self.outline.code_size as usize
    }

    /// Lets this process's unwinder walk through it from now on.
    pub fn register(&self) {
        // SAFETY: the image has its entries there.
        let register = |offset| unsafe { Registered::new(self.address(), offset) };
        self.unwind_entries.get_or_init(|| self.outline.unwind_entries.map(register));
    }

    /// Gives it `name` in `/tmp/perf-PID.map`.
    pub fn add_to_perf_map(&self, name: &str) -> std::io::Result<()> {
        observers::add_to_perf_map(self.address(), self.outline.code_size, name)
    }

    /// Calls the function with a word per parameter: an integer, an address, or the bits of a float. Results come
    /// back the same way, zero above their width.
    ///
    /// # Safety
    ///
    /// The function's IR must be defined for these arguments: the memory that it touches is valid, the facts of its
    /// parameters hold, and the functions that it calls are there, take what it passes, and do not unwind.
    ///
    /// # Panics
    ///
    /// If there is not one word for each parameter.
    pub unsafe fn call(&self, arguments: &[u64]) -> Result<SmallVec<[u64; 2]>, Trapped> {
        // SAFETY: the caller's promises are the same.
        let words = unsafe { self.enter(arguments) }?;
        Ok(words.iter().zip(&self.outline.result_bits).map(|(word, &bits)| word & low_bits(bits.into())).collect())
    }

    /// The same at the least cost: results have anything above their width, and anything follows them.
    ///
    /// # Safety
    ///
    /// As for [`Executable::call`].
    ///
    /// # Panics
    ///
    /// Likewise.
    #[inline]
    pub unsafe fn enter(&self, arguments: &[u64]) -> Result<[u64; MOST_RESULTS], Trapped> {
        assert!(arguments.len() == self.outline.parameter_count as usize, "a call needs one word for each parameter");
        let mut words = [0; 2 + MOST_RESULTS];
        // SAFETY: the image has a `Stub` for this signature at this offset, in the C convention of this host, which
        // has every feature the code uses. It reads a word for each parameter, and writes no more than `words`.
        let failed_check = unsafe {
            let entry = self.memory.start();
            let stub = std::mem::transmute::<*const u8, Stub>(entry.add(self.outline.stub as usize));
            stub(arguments.as_ptr(), words.as_mut_ptr(), entry)
        };
        let [first, second, results @ ..] = words;
        // A function without checks leaves anything in the trap register, and then no number finds a row.
        match self.outline.traps.get((failed_check as usize).wrapping_sub(1)) {
            Some(&(trap, origin, reports)) => {
                Err(Trapped { trap, origin, reported: reports.then_some([first, second]) })
            }
            None => Ok(results),
        }
    }
}
