//! A compute shader as a [`Program`] for a CPU: overrides get their values, and each call that a reader has left as it
//! was written becomes arithmetic and a few primitives.

mod code;
mod library;
mod subgroup;
mod texel;

pub(crate) use code::{Code, Dialect, Input, translate};
pub(crate) use library::{Each, Function};
pub(crate) use subgroup::Source;
pub use texel::Format;
pub(crate) use texel::{Image, Number};
use vplan_core::shading::cpu::Program;

use crate::{Declarations, Error, Module, Result, read};

/// A group and a binding in it.
pub type Slot = (u32, u32);

/// What a pipeline says about its shader.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Pipeline {
    /// The entry point, where there are several.
    pub entry: Option<String>,
    /// Overrides or specialization constants, by name or number.
    pub constants: Vec<(String, f64)>,
    /// The formats of textures, for those whose type does not state one.
    pub formats: Vec<(Slot, String)>,
}

/// A program, and what must be bound to it.
#[derive(Clone, Debug)]
pub struct Compute {
    /// The code.
    pub program: Program,
    /// Each of its variables that is a buffer or a texture.
    pub resources: Vec<Resource>,
}

/// A buffer or a texture.
#[derive(Clone, Debug)]
pub struct Resource {
    /// Its place among the program's variables.
    pub variable: usize,
    /// Where it is bound. Push constants have no slot.
    pub slot: Option<Slot>,
    /// Its name in the source, or nothing.
    pub name: String,
    /// The format of a texture.
    pub format: Option<Format>,
}

impl Module {
    /// One of its compute shaders, for a CPU.
    ///
    /// # Errors
    /// If the pipeline does not fit the module, or the shader uses something that is not supported there.
    pub fn compute(&self, pipeline: &Pipeline) -> Result<Compute> {
        let entry = self.compute_entry(pipeline.entry.as_deref())?;
        read::guarded(|| match &self.declarations {
            Declarations::Wgsl(module) => module.compute(self, entry, pipeline),
            Declarations::SpirV(module) => module.compute(self, entry, pipeline),
        })
    }

    fn compute_entry(&self, name: Option<&str>) -> Result<usize> {
        let all: Vec<usize> = (0..self.entries.len()).filter(|&place| self.entries[place].stage == "compute").collect();
        let names = itertools::join(all.iter().map(|&place| format!("`{}`", self.entries[place].name)), ", ");
        let cause = match (name, &all[..]) {
            (_, []) => "the module has no compute shader".into(),
            (None, &[only]) => return Ok(only),
            (None, _) => format!("an entry point must be chosen from {names}"),
            (Some(name), _) => match all.iter().find(|&&place| self.entries[place].name == name) {
                Some(&place) => return Ok(place),
                None => format!("no compute shader is called `{name}`; the module has {names}"),
            },
        };
        Err(Error::new(None, cause))
    }
}

pub(crate) fn unsupported(what: impl std::fmt::Display) -> Error {
    Error::new(None, format!("{what} is not supported on the CPU"))
}

pub(crate) fn no_such_constant(name: &str) -> Error {
    Error::new(None, format!("the shader has no override or specialization constant `{name}`"))
}

pub(crate) fn misfit(name: &str, value: f64) -> Error {
    Error::new(None, format!("the type of the constant `{name}` cannot hold {value}"))
}
