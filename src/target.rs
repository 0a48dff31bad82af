//! The processors that code is planned for.

use std::fmt;
use std::str::FromStr;

use crate::{Error, ErrorKind, System};

/// A CPU: the instructions that code may use, and a model of how fast they are.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Target(pub(crate) vplan_costmodel::Target);

impl Target {
    /// The CPU that this runs on: exactly its features, with the nearest model.
    pub fn host() -> Self {
        Self(vplan_costmodel::Target::host())
    }

    /// The CPU with one of LLVM's names, `rv64gcv` or `native`, in any letter case.
    ///
    /// # Errors
    /// [`ErrorKind::UnknownTarget`], which suggests the nearest names.
    pub fn named(name: &str) -> Result<Self, Error> {
        vplan_costmodel::Target::named(name).map(Self).map_err(|error| Error::new(ErrorKind::UnknownTarget, error))
    }

    /// One target for each set of kindred CPUs.
    pub fn all() -> impl Iterator<Item = Self> {
        vplan_costmodel::Target::all().map(Self)
    }

    /// The same CPU under another operating system, for [`Function::compile`](crate::Function::compile).
    #[must_use]
    pub fn with_system(self, system: System) -> Self {
        Self(self.0.with_system(system))
    }

    /// The operating system that machine code is for, which starts as this process's.
    pub fn system(&self) -> System {
        self.0.system()
    }

    /// Its name. That of a host is the nearest known CPU's.
    pub fn name(&self) -> &str {
        self.0.name()
    }

    /// The other names that give the same features and model.
    pub fn aliases(&self) -> impl Iterator<Item = &'static str> {
        self.0.kindred()
    }

    /// Its instruction set: `x86-64`, `aarch64`, `armv7` or `riscv64`.
    pub fn architecture(&self) -> &'static str {
        self.0.architecture().name()
    }

    /// LLVM's names for the optional instructions that code may use.
    pub fn features(&self) -> impl Iterator<Item = &'static str> {
        self.0.features().names()
    }

    /// The core whose pipeline prices the code.
    pub fn model(&self) -> &str {
        self.0.pipeline().core.name
    }
}

impl FromStr for Target {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        Self::named(name)
    }
}

impl fmt::Display for Target {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(out)
    }
}

impl fmt::Debug for Target {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.debug_tuple("Target").field(&self.name()).finish()
    }
}
