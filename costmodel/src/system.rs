//! Operating systems, as far as machine code tells them apart.

/// A calling convention and an object format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum System {
    /// Linux, the BSDs and others with ELF objects and the System V or standard Arm convention.
    Unix,
    /// macOS, with Mach-O objects and Apple's convention.
    MacOs,
    /// Windows, with COFF objects and Microsoft's convention.
    Windows,
}

impl System {
    /// The one that this runs on.
    pub const HOST: Self = match (cfg!(windows), cfg!(target_vendor = "apple")) {
        (true, _) => Self::Windows,
        (_, true) => Self::MacOs,
        _ => Self::Unix,
    };

    /// The one that an LLVM triple names, if it is one of these.
    pub fn of_triple(triple: &str) -> Option<Self> {
        let names = |words: &[&str]| words.iter().any(|word| triple.contains(word));
        match () {
            // These have other pointers, signed pointers, or objects of their own.
            () if names(&["x32", "ilp32", "arm64e", "uefi", "cygwin", "cygnus", "macho", "windows-elf"]) => None,
            () if names(&["darwin", "macos"]) => Some(Self::MacOs),
            () if names(&["windows", "mingw"]) => Some(Self::Windows),
            () => (!names(&["apple"])).then_some(Self::Unix),
        }
    }

    /// What users call it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Unix => "Unix",
            Self::MacOs => "macOS",
            Self::Windows => "Windows",
        }
    }
}
