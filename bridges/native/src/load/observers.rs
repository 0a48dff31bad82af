//! Tells the process's unwinder, and `perf`, of loaded code.

use std::io::{self, Write};

#[cfg(unix)]
unsafe extern "C" {
    fn __register_frame(entry: *const u8);
    fn __deregister_frame(entry: *const u8);
}

#[cfg(all(windows, target_arch = "x86_64"))]
#[link(name = "kernel32")]
unsafe extern "system" {
    fn RtlAddFunctionTable(entries: *const u8, count: u32, base: u64) -> u8;
    fn RtlDeleteFunctionTable(entries: *const u8) -> u8;
}

/// An entry of an unwind table that the unwinder knows of, by its address.
#[derive(Debug)]
pub(super) struct Registered(usize);

impl Registered {
    /// # Safety
    ///
    /// An entry for this system is `offset` bytes into the image at `start`, and outlives the result.
    pub unsafe fn new(start: *const u8, offset: u32) -> Self {
        let entry = start.wrapping_add(offset as usize);
        // SAFETY: as the caller has promised.
        #[cfg(unix)]
        unsafe {
            __register_frame(entry);
        }
        // SAFETY: likewise.
        #[cfg(all(windows, target_arch = "x86_64"))]
        unsafe {
            RtlAddFunctionTable(entry, 1, start.addr() as u64);
        }
        Self(entry.expose_provenance())
    }
}

impl Drop for Registered {
    fn drop(&mut self) {
        // SAFETY: `new` has registered it.
        #[cfg(unix)]
        unsafe {
            __deregister_frame(std::ptr::with_exposed_provenance(self.0));
        }
        // SAFETY: likewise.
        #[cfg(all(windows, target_arch = "x86_64"))]
        unsafe {
            RtlDeleteFunctionTable(std::ptr::with_exposed_provenance(self.0));
        }
    }
}

/// Adds a line to the file in which `perf` looks for this process's generated code.
pub(super) fn add_to_perf_map(start: *const u8, length: u32, name: &str) -> io::Result<()> {
    let mut options = std::fs::OpenOptions::new();
    // Anyone can put a link in that folder.
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::custom_flags(&mut options, libc::O_NOFOLLOW);
    let mut map = options.append(true).create(true).open(format!("/tmp/perf-{}.map", std::process::id()))?;
    map.write_all(format!("{:x} {length:x} {}\n", start.addr(), name.escape_debug()).as_bytes())
}
