//! WGSL, GLSL and SPIR-V in and out of vplan, through naga.
//!
//! Reading gives a [`Body`] for each entry point: functions are inlined, variables become values, and vectors
//! become their components. Writing puts changed plans back behind the module's own types and bindings.

mod lift;
mod native;
mod read;
mod shape;
mod words;
mod write;

use std::fmt;

use native::Native;
pub use read::{FILE_LIMIT, Language, THREAD_NAME};
use vplan_core::plan::Plan;
use vplan_core::shading::Body;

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

    /// From one of naga's errors, with the errors that caused it.
    fn caused_by(place: Option<Place>, error: &dyn std::error::Error) -> Self {
        let causes = std::iter::successors(Some(error), |error| error.source());
        Self::new(place, itertools::join(causes, ": "))
    }
}

/// A shader module that has been read.
#[derive(Clone, Debug)]
pub struct Module {
    /// Its types, variables and the signatures of its entry points.
    declarations: naga::Module,
    /// Whether it asks for precision anywhere.
    pub is_exact: bool,
    /// Its entry points.
    pub entries: Vec<Entry>,
}

/// One entry point.
#[derive(Clone, Debug)]
pub struct Entry {
    /// Its name.
    pub name: String,
    /// `vertex`, `fragment` or `compute`.
    pub stage: &'static str,
    /// Its code.
    pub body: Body,
    /// How to write each intrinsic of the body again.
    natives: Vec<Native>,
}

impl Module {
    /// Reads a shader. Its floats may be regrouped and fused, unless it asks for precision anywhere: by
    /// `precise`, `NoContraction` or an invariant position.
    ///
    /// # Errors
    /// If it is not valid, is past a limit, or uses something that plans cannot hold.
    pub fn read(bytes: &[u8], language: Language) -> Result<Self, Error> {
        read::guarded(|| {
            let mut parsed = read::parse(bytes, language)?;
            let entries = lift::entries(&parsed)?;
            parsed.module.functions.clear();
            Ok(Self { declarations: parsed.module, is_exact: parsed.is_exact, entries })
        })
    }

    /// The module as WGSL, with these plans, made from the bodies, as its entry points.
    ///
    /// # Errors
    /// If WGSL cannot say something that the module does.
    pub fn to_wgsl(&self, plans: &[&Plan]) -> Result<String, Error> {
        read::guarded(|| {
            let (module, info) = write::module(self, plans)?;
            naga::back::wgsl::write_string(&module, &info, naga::back::wgsl::WriterFlags::empty())
                .map_err(|error| Error::caused_by(None, &error))
        })
    }

    /// The same as SPIR-V, in which each override has its default value.
    ///
    /// With `exact`, all float arithmetic is marked `NoContraction`.
    ///
    /// # Errors
    /// If SPIR-V cannot say something that the module does.
    pub fn to_spirv(&self, plans: &[&Plan], exact: bool) -> Result<Vec<u32>, Error> {
        use naga::back::{pipeline_constants, spv};
        read::guarded(|| {
            let (module, info) = write::module(self, plans)?;
            let (module, info) = pipeline_constants::process_overrides(&module, &info, None, &Default::default())
                .map_err(|error| Error::caused_by(None, &error))?;
            let options = spv::Options {
                lang_version: (1, 3),
                flags: spv::WriterFlags::LABEL_VARYINGS,
                force_loop_bounding: false,
                ..spv::Options::default()
            };
            let words =
                spv::write_vec(&module, &info, &options, None).map_err(|error| Error::caused_by(None, &error))?;
            Ok(if exact { words::forbid_contraction(&words) } else { words })
        })
    }
}
