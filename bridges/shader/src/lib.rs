//! WGSL, GLSL and SPIR-V in and out of vplan.
//!
//! Reading gives a [`Body`] for each entry point: functions are inlined, variables become values, and vectors
//! become their components. Writing puts changed plans back behind the module's own types and bindings.

pub mod compute;
mod glsl;
mod lift;
mod read;
mod spell;
mod spv;
mod wgsl;

use std::fmt;

pub use read::{FILE_LIMIT, Language, THREAD_NAME};
use vplan_core::plan::Plan;
use vplan_core::shading::Body;

type Result<T> = std::result::Result<T, Error>;

/// Why a shader cannot be read or written.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}{cause}", .place.map(|place| format!("{place}: ")).unwrap_or_default())]
pub struct Error {
    /// Where in the file, if that is known.
    pub place: Option<Place>,
    /// What is wrong.
    pub cause: String,
}

/// A place in a shader's file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// A line and a column, from 1.
    Text(u32, u32),
    /// An offset into SPIR-V.
    Byte(usize),
}

impl fmt::Display for Place {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Text(line, column) => write!(out, "{line}:{column}"),
            Self::Byte(offset) => write!(out, "byte {offset}"),
        }
    }
}

impl Error {
    fn new(place: Option<Place>, cause: impl Into<String>) -> Self {
        Self { place, cause: cause.into() }
    }

    /// From another error, with the errors that caused it.
    fn caused_by(place: Option<Place>, error: &dyn std::error::Error) -> Self {
        let causes = std::iter::successors(Some(error), |error| error.source());
        Self::new(place, itertools::join(causes, ": "))
    }
}

/// A shader module that has been read.
#[derive(Clone, Debug)]
pub struct Module {
    declarations: Declarations,
    /// Whether it asks for precision anywhere.
    pub is_exact: bool,
    /// Its entry points.
    pub entries: Vec<Entry>,
}

/// What the bodies are written back into.
#[derive(Clone, Debug)]
enum Declarations {
    Wgsl(Box<wgsl::Module>),
    SpirV(Box<spv::Module>),
}

/// One entry point.
#[derive(Clone, Debug)]
pub struct Entry {
    /// Its name.
    pub name: String,
    /// Its stage in words, such as `vertex` or `tessellation control`.
    pub stage: &'static str,
    /// Its code.
    pub body: Body,
}

impl Module {
    /// Reads a shader. Its floats may be regrouped and fused, unless it asks for precision anywhere: by
    /// `precise`, `NoContraction` or an invariant output. GLSL goes through `glslangValidator` if that is installed.
    ///
    /// # Errors
    /// If it is not valid, is past a limit, or uses something that plans cannot hold.
    pub fn read(bytes: &[u8], language: Language) -> Result<Self> {
        Self::read_with(bytes, language, glsl::read)
    }

    /// The same, as on a machine that has no `glslangValidator`.
    ///
    /// # Errors
    /// Also if it is GLSL that only glslang reads correctly.
    pub fn read_without_glslang(bytes: &[u8], language: Language) -> Result<Self> {
        Self::read_with(bytes, language, glsl::read_subset)
    }

    fn read_with(bytes: &[u8], language: Language, read_glsl: fn(String, Language) -> Result<Self>) -> Result<Self> {
        if bytes.len() > FILE_LIMIT {
            return Err(Error::new(None, format!("the file is larger than the limit of {FILE_LIMIT} bytes")));
        }
        let module = read::guarded(|| match language {
            Language::SpirV => spv::read(bytes, false),
            Language::Wgsl => wgsl::read(read::decode(bytes)?),
            _ => read_glsl(read::decode(bytes)?, language),
        })?;
        if module.entries.is_empty() { Err(Error::new(None, "the shader has no entry point")) } else { Ok(module) }
    }

    /// The module as WGSL, with these plans, made from the bodies, as its entry points.
    ///
    /// # Errors
    /// If WGSL cannot say something that the module does.
    pub fn to_wgsl(&self, plans: &[&Plan]) -> Result<String> {
        read::guarded(|| match &self.declarations {
            Declarations::Wgsl(module) => module.to_wgsl(plans),
            Declarations::SpirV(module) => module.to_wgsl(plans),
        })
    }

    /// The same as SPIR-V, in which each override of WGSL has its default value.
    ///
    /// With `exact`, all float arithmetic is marked `NoContraction`.
    ///
    /// # Errors
    /// If SPIR-V cannot say something that the module does.
    pub fn to_spirv(&self, plans: &[&Plan], exact: bool) -> Result<Vec<u32>> {
        read::guarded(|| match &self.declarations {
            Declarations::Wgsl(module) => module.to_spirv(plans, exact),
            Declarations::SpirV(module) => Ok(module.to_spirv(plans, exact)),
        })
    }
}
