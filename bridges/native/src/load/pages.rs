//! Executable memory, which no thread can write and execute at once.
//!
//! Where the system allows, small functions share a page, which goes back to it with the last of them. Each thread
//! fills a page of its own, so there is no lock. The pages are private: a forked process has its own copy.

use std::cell::Cell;
use std::io;
use std::sync::{Arc, Weak};

use self::system::Pages;
use crate::layout::CODE_ALIGNMENT;

thread_local! {
    /// The pages that this thread last wrote to, and how much of them is taken.
    static OPEN: Cell<(Weak<Pages>, usize)> = const { Cell::new((Weak::new(), 0)) };
}

/// Bytes that can be executed and read.
#[derive(Debug)]
pub(super) struct Memory {
    _pages: Arc<Pages>,
    start: usize,
    length: usize,
}

impl Memory {
    pub fn new(bytes: &[u8]) -> io::Result<Self> {
        let (open, taken) = OPEN.try_with(Cell::take).unwrap_or_default();
        let shared = open.upgrade().filter(|pages| taken + bytes.len() <= pages.length() && pages.append(taken, bytes));
        let (pages, offset) = match shared {
            Some(pages) => (pages, taken),
            None => (Arc::new(Pages::new(bytes)?), 0),
        };
        _ = OPEN.try_with(|open| {
            open.set((Arc::downgrade(&pages), (offset + bytes.len()).next_multiple_of(CODE_ALIGNMENT)))
        });
        let memory = Self { start: pages.start().expose_provenance() + offset, length: bytes.len(), _pages: pages };
        memory
            .make_visible()
            .then_some(memory)
            .ok_or_else(|| io::Error::other("the instruction cache cannot be flushed"))
    }

    #[inline]
    pub fn start(&self) -> *const u8 {
        std::ptr::with_exposed_provenance(self.start)
    }

    pub fn bytes(&self) -> &[u8] {
        // SAFETY: they are mapped for as long as this lives, and never change.
        unsafe { std::slice::from_raw_parts(self.start(), self.length) }
    }

    /// Lets each core fetch the new instructions, and not what was there before.
    fn make_visible(&self) -> bool {
        #[cfg(target_arch = "aarch64")]
        {
            let range = self.bytes().as_ptr_range();
            // SAFETY: the range is mapped.
            if !unsafe { clear_cache::clear_cache(range.start, range.end) } {
                return false;
            }
        }
        // Other cores may have fetched ahead. Where this call is missing, their next interrupt has to do.
        #[cfg(all(target_arch = "aarch64", target_os = "linux"))]
        for command in [
            libc::MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED_SYNC_CORE,
            libc::MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE,
        ] {
            // SAFETY: it touches no memory.
            unsafe { libc::syscall(libc::SYS_membarrier, command, 0, 0) };
        }
        true
    }
}

/// Pages are written, and then made executable.
#[cfg(not(all(target_os = "macos", target_arch = "aarch64")))]
mod system {
    use std::io;

    use memmap2::{MmapMut, MmapRaw};

    use crate::frame::PAGE_BYTES;

    #[derive(Debug)]
    pub struct Pages(MmapRaw);

    impl Pages {
        pub fn new(bytes: &[u8]) -> io::Result<Self> {
            let mut pages = MmapMut::map_anon(bytes.len().next_multiple_of(PAGE_BYTES as usize))?;
            pages[..bytes.len()].copy_from_slice(bytes);
            Ok(Self(pages.make_exec()?.into()))
        }

        pub fn start(&self) -> *const u8 {
            self.0.as_ptr()
        }

        pub fn length(&self) -> usize {
            self.0.len()
        }

        /// Linux swaps a copy that has more in it for a page in one step, so code that runs there notices nothing.
        #[cfg(target_os = "linux")]
        pub fn append(&self, taken: usize, bytes: &[u8]) -> bool {
            if self.length() > PAGE_BYTES as usize {
                return false;
            }
            // SAFETY: the page is readable, and no other thread replaces it.
            let Ok(copy) = Self::new(&[unsafe { std::slice::from_raw_parts(self.start(), taken) }, bytes].concat())
            else {
                return false;
            };
            let (flags, length) = (libc::MREMAP_MAYMOVE | libc::MREMAP_FIXED, self.length());
            // SAFETY: both are one page of ours, and all that anything refers to in the old one is the same in the new.
            let moved = unsafe { libc::mremap(copy.0.as_mut_ptr().cast(), length, length, flags, self.start()) };
            (moved != libc::MAP_FAILED).then(|| std::mem::forget(copy)).is_some()
        }

        #[cfg(not(target_os = "linux"))]
        pub fn append(&self, _: usize, _: &[u8]) -> bool {
            false
        }
    }
}

/// Pages are for code from the start, and a thread switches between writing and executing all such pages.
#[cfg(all(target_os = "macos", target_arch = "aarch64"))]
mod system {
    use std::io;

    const PAGE_BYTES: usize = 16384;

    #[derive(Debug)]
    pub struct Pages {
        start: usize,
        length: usize,
    }

    impl Pages {
        pub fn new(bytes: &[u8]) -> io::Result<Self> {
            let (length, access) =
                (bytes.len().next_multiple_of(PAGE_BYTES), libc::PROT_READ | libc::PROT_WRITE | libc::PROT_EXEC);
            // SAFETY: it maps new memory.
            let start = unsafe {
                libc::mmap(
                    std::ptr::null_mut(),
                    length,
                    access,
                    libc::MAP_PRIVATE | libc::MAP_ANON | libc::MAP_JIT,
                    -1,
                    0,
                )
            };
            if start == libc::MAP_FAILED {
                return Err(io::Error::last_os_error());
            }
            let pages = Self { start: start.expose_provenance(), length };
            pages.append(0, bytes);
            Ok(pages)
        }

        pub fn start(&self) -> *const u8 {
            std::ptr::with_exposed_provenance(self.start)
        }

        pub fn length(&self) -> usize {
            self.length
        }

        pub fn append(&self, taken: usize, bytes: &[u8]) -> bool {
            // SAFETY: the caller has seen that they fit, nothing refers to that part yet, and no generated code runs on
            // this thread meanwhile.
            unsafe {
                libc::pthread_jit_write_protect_np(0);
                self.start().cast_mut().add(taken).copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
                libc::pthread_jit_write_protect_np(1);
            }
            true
        }
    }

    impl Drop for Pages {
        fn drop(&mut self) {
            // SAFETY: the last function in them is gone.
            unsafe { libc::munmap(self.start().cast_mut().cast(), self.length) };
        }
    }
}
