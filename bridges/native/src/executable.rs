//! Code that runs in this process.

#![expect(unsafe_code, reason = "calling generated code is the point of this file")]

use memmap2::{Mmap, MmapMut};
use smallvec::SmallVec;
use vplan_core::ir::{Function, Origin, Trap, Type, low_bits};
use vplan_costmodel::{Features, Target};

use crate::machine::Link;
use crate::pool::POOL_ALIGNMENT;
use crate::stub::{self, Stub};
use crate::{Compiled, Destination, Error, Reason, check_target, compile, convention};

/// A compiled function. It has pages of its own, which were never writable and executable at once, and which go
/// back to the system when it is dropped.
#[derive(Debug)]
pub struct Executable {
    memory: Mmap,
    code_size: usize,
    stub_offset: usize,
    parameter_count: usize,
    results: Vec<Type>,
    traps: Vec<(Trap, Origin, bool)>,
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
    if !cfg!(all(target_arch = "x86_64", target_pointer_width = "64", unix)) {
        return Err(Error::Host { target: target.name(), missing: Features::empty() });
    }
    let missing = target.features() - Target::host().features();
    if missing.is_empty() { Ok(()) } else { Err(Error::Host { target: target.name(), missing }) }
}

impl Executable {
    /// Compiles `function`, which is valid IR, and loads it. Its calls need [`Callee::address`], and its symbols
    /// [`Symbol::contents`].
    ///
    /// [`Callee::address`]: vplan_core::ir::Callee::address
    /// [`Symbol::contents`]: vplan_core::ir::Symbol::contents
    pub fn new(function: &Function, target: &Target) -> Result<Self, Error> {
        check_host(target)?;
        let compiled = compile(function, target, Destination::Loaded)?;
        let whole = |reason| Error::in_function(function, reason);
        let parameters: Vec<Type> = function.parameters().iter().map(|&parameter| function[parameter].ty).collect();
        let results = convention::results(&function.results).ok_or_else(|| whole(Reason::TooManyResults))?;
        let stub = stub::assemble(&parameters, &results).map_err(|error| whole(Reason::internal(error)))?;
        let (image, stub_offset) = link(&compiled, &stub, &function.name).map_err(whole)?;
        let mut memory = MmapMut::map_anon(image.len())?;
        memory.copy_from_slice(&image);
        Ok(Self {
            memory: memory.make_exec()?,
            code_size: compiled.code.len(),
            stub_offset,
            parameter_count: parameters.len(),
            results: function.results.clone(),
            traps: compiled.traps,
        })
    }

    /// The function's entry, which follows the System V convention and is valid until this is dropped. Called
    /// there, it returns unspecified results as soon as a check fails.
    pub fn address(&self) -> *const u8 {
        self.memory.as_ptr()
    }

    /// The bytes of its instructions.
    pub fn code_size(&self) -> usize {
        self.code_size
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
        Ok(words.iter().zip(&self.results).map(|(word, ty)| word & low_bits(ty.bits())).collect())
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
        assert!(arguments.len() == self.parameter_count, "a call needs one word for each parameter");
        let mut words = [0; 2 + MOST_RESULTS];
        // SAFETY: `new` put a `Stub` for this signature at this offset, on a host whose C convention is System V and
        // that has every feature the code uses. It reads a word for each parameter, and writes no more than `words`.
        let failed_check = unsafe {
            let entry = self.memory.as_ptr();
            let stub = std::mem::transmute::<*const u8, Stub>(entry.add(self.stub_offset));
            stub(arguments.as_ptr(), words.as_mut_ptr(), entry)
        };
        let [first, second, results @ ..] = words;
        // A function without checks leaves anything in the trap register, and then no number finds a row.
        match self.traps.get((failed_check as usize).wrapping_sub(1)) {
            Some(&(trap, origin, reports)) => {
                Err(Trapped { trap, origin, reported: reports.then_some([first, second]) })
            }
            None => Ok(results),
        }
    }
}

/// The function's code, its stub and its constants as one image with no relocations, and where the stub is.
fn link(compiled: &Compiled, stub: &[u8], name: &str) -> Result<(Vec<u8>, usize), Reason> {
    let mut image = compiled.code.clone();
    let mut append = |bytes: &[u8]| {
        image.resize(image.len().next_multiple_of(POOL_ALIGNMENT), 0);
        image.extend_from_slice(bytes);
        image.len() - bytes.len()
    };
    let (stub, pool) = (append(stub), append(&compiled.pool));
    let contents: Vec<_> = compiled.symbols.iter().map(|symbol| symbol.contents.as_deref().map(&mut append)).collect();
    for relocation in &compiled.relocations {
        let place = match relocation.link {
            Link::Pool => pool,
            Link::Function(number) if compiled.symbols[number as usize].name == name => 0,
            Link::Contents(number) | Link::AddressOf(number) | Link::Function(number) => contents[number as usize]
                .ok_or_else(|| Reason::Unresolved(compiled.symbols[number as usize].name.clone()))?,
        };
        let distance = place as i64 + i64::from(relocation.addend) - relocation.offset as i64;
        let distance = i32::try_from(distance).map_err(Reason::internal)?;
        image[relocation.offset..][..4].copy_from_slice(&distance.to_le_bytes());
    }
    Ok((image, stub))
}
