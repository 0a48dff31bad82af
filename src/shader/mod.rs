//! Runs compute shaders on the CPU, and lowers shaders for GPUs.
//!
//! [`Shader::jit`] gives the invocations of a compute shader the lanes, and its workgroups the cores:
//!
//! ```
//! use vplan::shader::{Language, Pipeline, Shader};
//!
//! let source = "@group(0) @binding(0) var<storage, read_write> x: array<f32>;
//!     @compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) { x[id.x] *= 2.0; }";
//! let shader = Shader::parse("twice.wgsl", source.as_bytes(), Language::Wgsl)?;
//! let mut x = vec![1.5f32; 256];
//! shader.jit(&Pipeline::new(), &vplan::Options::new())?.dispatch().buffer(0, 0, &mut x).run([4, 1, 1])?;
//! assert_eq!(x, [3.0; 256]);
//! # Ok::<(), vplan::Error>(())
//! ```
//!
//! [`Shader::lower`] chooses the form of each interpolation and address multiply for a GPU, and says what the result
//! costs:
//!
//! ```
//! use vplan::shader::{Gpu, Language, Options, Shader};
//!
//! let source = "@fragment fn main(@location(0) v: vec4f) -> @location(0) vec2f {
//!     return vec2(mix(v.x, v.y, v.w), mix(v.x, v.z, v.w));
//! }";
//! let shader = Shader::parse("blend.wgsl", source.as_bytes(), Language::Wgsl)?;
//! let lowered = shader.lower(Gpu::named("icelake")?, &Options::new());
//!
//! // The two interpolations share their first multiply-add.
//! assert_eq!(lowered.entry_points()[0].listing().to_string().matches("mad").count(), 3);
//! assert!(lowered.to_wgsl()?.contains("fma("));
//! # Ok::<(), vplan::Error>(())
//! ```

mod compute;
mod gpu;
mod lowered;
mod options;

use std::path::Path;
use std::sync::Arc;

pub use compute::{Binding, Compute, Dispatch, Pipeline};
pub use gpu::Gpu;
pub use lowered::{EntryPoint, Lowered};
pub use options::{Amul, Flrp, Options};
use vplan_core::shading::Body;
use vplan_shader::{Module, Place};

use crate::{Error, ErrorKind, Function, Location};

/// A shader module that has been read, or a function that stands for one. It is cheap to clone.
#[derive(Clone, Debug)]
pub struct Shader(Code);

#[derive(Clone, Debug)]
enum Code {
    Read(Arc<Module>),
    Built(String, Arc<Body>),
}

/// What a shader is written in. A GLSL file does not say its stage.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Language {
    /// WGSL.
    Wgsl,
    /// SPIR-V.
    SpirV,
    /// A vertex shader in Vulkan's GLSL.
    GlslVertex,
    /// A fragment shader in Vulkan's GLSL.
    GlslFragment,
    /// A compute shader in Vulkan's GLSL.
    GlslCompute,
    /// A geometry shader in Vulkan's GLSL.
    GlslGeometry,
    /// A tessellation control shader in Vulkan's GLSL.
    GlslTessellationControl,
    /// A tessellation evaluation shader in Vulkan's GLSL.
    GlslTessellationEvaluation,
}

impl Language {
    /// The language of a file that ends in `.wgsl`, `.spv`, `.vert`, `.tesc`, `.tese`, `.geom`, `.frag` or `.comp`, in
    /// any letter case.
    pub fn of_path(path: impl AsRef<Path>) -> Option<Self> {
        Some(match path.as_ref().extension()?.to_ascii_lowercase().to_str()? {
            "wgsl" => Self::Wgsl,
            "spv" => Self::SpirV,
            "vert" => Self::GlslVertex,
            "frag" => Self::GlslFragment,
            "comp" => Self::GlslCompute,
            "geom" => Self::GlslGeometry,
            "tesc" => Self::GlslTessellationControl,
            "tese" => Self::GlslTessellationEvaluation,
            _ => return None,
        })
    }
}

impl Shader {
    /// The most bytes that [`Shader::parse`] takes.
    pub const SIZE_LIMIT: usize = vplan_shader::FILE_LIMIT;

    /// The name of the threads that shaders are translated on. A panic in one becomes an [`Error`], so a panic hook
    /// may leave it unprinted.
    #[doc(hidden)]
    pub const THREAD_NAME: &str = vplan_shader::THREAD_NAME;

    /// Reads a shader. Errors name it `file`. GLSL goes through the program `glslangValidator`; where that is not
    /// installed, only a part of the language is read.
    ///
    /// # Errors
    /// [`ErrorKind::Input`] if it is not valid, is past a limit, or uses something that is not supported, which the
    /// error names.
    pub fn parse(file: &str, bytes: &[u8], language: Language) -> Result<Self, Error> {
        let language = match language {
            Language::Wgsl => vplan_shader::Language::Wgsl,
            Language::SpirV => vplan_shader::Language::SpirV,
            Language::GlslVertex => vplan_shader::Language::GlslVertex,
            Language::GlslFragment => vplan_shader::Language::GlslFragment,
            Language::GlslCompute => vplan_shader::Language::GlslCompute,
            Language::GlslGeometry => vplan_shader::Language::GlslGeometry,
            Language::GlslTessellationControl => vplan_shader::Language::GlslTessellationControl,
            Language::GlslTessellationEvaluation => vplan_shader::Language::GlslTessellationEvaluation,
        };
        Module::read(bytes, language).map(|module| Self(Code::Read(Arc::new(module)))).map_err(|error| {
            match error.place {
                Some(Place::Text(line, column)) => {
                    Error::new(ErrorKind::Input, error.cause).at(Some(Location::new(file, line, column)), None)
                }
                Some(Place::Byte(_)) | None => Error::new(ErrorKind::Input, error),
            }
        })
    }

    /// Takes a function from the [`Builder`](crate::Builder) as one invocation of a compute shader. Its scalar
    /// parameters are inputs, and its slices are storage buffers whose size is not stated. As in any shader, no index
    /// or divisor is checked. The result can be lowered and measured, but not written as WGSL or SPIR-V.
    ///
    /// # Errors
    /// [`ErrorKind::Unsupported`] for numbers other than of 32 bits, raw pointers, host calls, and the few operations
    /// that GPUs lack.
    pub fn from_function(function: &Function) -> Result<Self, Error> {
        let code = &function.0.function;
        let body = Body::of_function(code)
            .map_err(|error| Error::unsupported(&error).in_source(&code.sources[error.origin.0 as usize]))?;
        Ok(Self(Code::Built(function.name().into(), Arc::new(body))))
    }

    /// Compiles one of its compute shaders for the CPU. Where this host cannot run machine code for the target, the
    /// result [falls back](Compute::fallback) on the interpreter.
    ///
    /// # Errors
    /// [`ErrorKind::Input`] if `pipeline` does not fit the shader, or if that is past a limit or uses something that is
    /// not supported on the CPU, which the error names. [`ErrorKind::Unsupported`] if it comes from a [`Function`].
    pub fn jit(&self, pipeline: &Pipeline, options: &crate::Options) -> Result<Compute, Error> {
        match &self.0 {
            Code::Read(module) => Compute::new(module, pipeline, options),
            Code::Built(name, _) => {
                Err(Error::unsupported(format_args!("`{name}` is a function, for `Function::jit`")))
            }
        }
    }

    /// Lowers each entry point for `gpu`.
    pub fn lower(&self, gpu: Gpu, options: &Options) -> Lowered {
        let lower = |name, stage, body| EntryPoint::new(name, stage, body, gpu, options);
        match &self.0 {
            Code::Read(module) => {
                let entry_points = module.entries.iter().map(|entry| lower(&entry.name, entry.stage, &entry.body));
                Lowered::new(Some(module.clone()), entry_points.collect(), options)
            }
            Code::Built(name, body) => Lowered::new(None, vec![lower(name, "compute", body)], options),
        }
    }
}
