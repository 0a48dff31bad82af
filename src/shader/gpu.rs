//! The GPUs that shaders are lowered for.

use std::fmt;
use std::str::FromStr;

use itertools::Itertools;
use vplan_costmodel::gpu;

use crate::{Error, ErrorKind};

/// A GPU's instructions, costs and registers. It prints as its name.
#[derive(Clone, Copy)]
pub struct Gpu(pub(super) &'static gpu::Gpu);

impl Gpu {
    /// The GPU called `name`, in any letter case.
    ///
    /// # Errors
    /// [`ErrorKind::UnknownTarget`], with the names that there are.
    pub fn named(name: &str) -> Result<Self, Error> {
        gpu::Gpu::named(name).map(Self).ok_or_else(|| {
            let message = format!("no GPU is called `{}`; there are {}", name.escape_debug(), Self::all().format(", "));
            Error::new(ErrorKind::UnknownTarget, message)
        })
    }

    /// Every GPU.
    pub fn all() -> impl Iterator<Item = Self> {
        gpu::Gpu::ALL.into_iter().map(Self)
    }

    /// Its name.
    pub fn name(self) -> &'static str {
        self.0.name
    }

    /// Which it has of `lrp`, `fma`, `mul24` and `mul32`.
    pub fn features(self) -> impl Iterator<Item = &'static str> {
        use gpu::GpuFeatures as Has;
        let names = [(Has::LRP, "lrp"), (Has::FMA, "fma"), (Has::MUL24, "mul24"), (Has::MUL32, "mul32")];
        names.into_iter().filter(move |&(feature, _)| self.0.has(feature)).map(|(_, name)| name)
    }
}

impl FromStr for Gpu {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        Self::named(name)
    }
}

impl PartialEq for Gpu {
    fn eq(&self, other: &Self) -> bool {
        self.name() == other.name()
    }
}

impl Eq for Gpu {}

impl fmt::Display for Gpu {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.pad(self.name())
    }
}

impl fmt::Debug for Gpu {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.debug_tuple("Gpu").field(&self.name()).finish()
    }
}
