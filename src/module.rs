//! Files of LLVM IR.

use std::fmt;
use std::sync::Arc;

use itertools::Itertools;
use vplan_core::builder::Built;
use vplan_core::{clean, ir};
use vplan_costmodel::Fallback;
use vplan_llvm::{LiftError, Obstacle};
use vplan_native::Definition;

use crate::{Error, ErrorKind, Function, Location, Options, Remark, System, Target, function};

/// A file of LLVM IR text, as clang 14 to 22 or rustc writes it, read and checked.
///
/// ```
/// let text = "define i32 @twice(i32 %x) {\n  %y = add i32 %x, %x\n  ret i32 %y\n}\n";
/// let module = vplan::Module::parse("twice.ll", text)?;
/// assert_eq!(module.vectorize(&vplan::Options::new())?.code(), text);
/// assert_eq!(module.function("twice")?.interpret::<i32>((21,))?, 42);
/// # Ok::<(), vplan::Error>(())
/// ```
pub struct Module<'a> {
    path: Arc<str>,
    syntax: vplan_llvm::Module<'a>,
}

/// Code, with what became of its loops.
#[derive(Clone, Debug)]
pub struct Compiled<T> {
    pub(crate) code: T,
    pub(crate) remarks: Vec<Remark>,
}

impl<T> Compiled<T> {
    /// The text or bytes.
    pub fn code(&self) -> &T {
        &self.code
    }

    /// The same, by value.
    pub fn into_code(self) -> T {
        self.code
    }

    /// A remark for each innermost loop, or for the loop around it that was vectorized instead.
    pub fn remarks(&self) -> &[Remark] {
        &self.remarks
    }
}

impl<'a> Module<'a> {
    /// The most bytes that a file may have.
    pub const SIZE_LIMIT: usize = vplan_llvm::limits::FILE_BYTES;

    /// Reads `contents`. Errors name it `path`.
    ///
    /// # Errors
    /// [`ErrorKind::Input`] with the line and column, if it is not well-formed IR.
    pub fn parse(path: &str, contents: &'a (impl AsRef<[u8]> + ?Sized)) -> Result<Self, Error> {
        match vplan_llvm::Module::from_bytes(contents.as_ref()) {
            Ok(syntax) => Ok(Self { path: path.into(), syntax }),
            Err(error) => {
                let location = Location::new(path, error.line, error.column);
                Err(Error::new(ErrorKind::Input, error.cause).at(Some(location), None))
            }
        }
    }

    /// The names of the functions that it defines, in order.
    pub fn function_names(&self) -> impl Iterator<Item = String> {
        self.syntax.function_names()
    }

    /// One function, to call or interpret. Nothing checks its bounds, so its kernel needs
    /// [`call_unchecked`](crate::Kernel::call_unchecked). An integer parameter is signed unless it is `zeroext`.
    ///
    /// # Errors
    /// [`ErrorKind::Input`] if there is none of that name; [`ErrorKind::Unsupported`] if it has an instruction or a
    /// signature that only LLVM knows.
    pub fn function(&self, name: &str) -> Result<Function, Error> {
        let signature = || Error::unsupported(format_args!("`{name}` takes or returns what is not one Rust scalar"));
        let built = Built::adopt(self.cleaned(self.syntax.lift(name))?).filter(|_| !self.syntax.passes_words(name));
        Ok(Function(Arc::new(built.ok_or_else(signature)?)))
    }

    /// The same file with vector code before each loop that gains from it. Other functions come out byte for byte.
    ///
    /// # Errors
    /// [`ErrorKind::Unsupported`] if no model fits the file's triple, or the target asked for does not.
    pub fn vectorize(&self, options: &Options) -> Result<Compiled<String>, Error> {
        if options.scalar {
            return Ok(Compiled { code: self.syntax.text().to_owned(), remarks: Vec::new() });
        }
        let output = self.syntax.vectorize(options.target.map(|target| target.0), &options.planner);
        let vplan_llvm::Output { text, loops } = output.map_err(Error::unsupported)?;
        let remarks = loops
            .into_iter()
            .map(|each| Remark::of((&each.function, false), Target(each.target), each.report, options));
        Ok(Compiled { code: text, remarks: remarks.collect() })
    }

    /// All its functions, vectorized, as a relocatable and position-independent object: ELF, Mach-O or COFF, as its
    /// triple says, or without one the target's [`System`].
    ///
    /// # Errors
    /// [`ErrorKind::Unsupported`], naming what stands in the way: an instruction, a global variable, the target, or an
    /// attribute or flag that the object would lose.
    pub fn compile(&self, options: &Options) -> Result<Compiled<Vec<u8>>, Error> {
        let system = self.system(options)?;
        let symbols = self.syntax.symbols().map_err(|error| self.unsupported(&error, error.line))?;
        let (mut functions, mut remarks) = (Vec::new(), Vec::new());
        for name in &symbols.functions {
            let mut function = self.cleaned(self.syntax.lift_for_object(name, options.planner.inline_math))?;
            let target = self.target_of(name, options)?.0.with_system(system);
            self.syntax.check_convention(name, &target.0).map_err(|error| self.unsupported(&error, error.line))?;
            remarks.extend(function::vectorize(&mut function, false, target, options));
            functions.push((function, target.0));
        }
        let definitions = functions.iter().map(|(function, target)| Definition { function, target }).collect_vec();
        let code = match definitions.is_empty() {
            true => vplan_native::empty_object(&self.target_of("", options)?.0.0.with_system(system)),
            false => vplan_native::object(&definitions, &symbols.linkages),
        };
        let code = code.map_err(Error::unsupported)?;
        Ok(Compiled { code, remarks })
    }

    /// A sentence for each unknown CPU that the file's attributes name, with the model that stands in for it.
    pub fn warnings(&self, options: &Options) -> Vec<String> {
        let fallbacks = self.function_names().filter_map(|name| self.target_of(&name, options).ok()?.1);
        fallbacks.map(|fallback| fallback.to_string()).unique().collect()
    }

    fn system(&self, options: &Options) -> Result<System, Error> {
        let Some(triple) = self.syntax.triple().filter(|triple| !triple.is_empty()) else {
            return Ok(options.target.map_or(System::HOST, |target| target.system()));
        };
        System::of_triple(triple)
            .ok_or_else(|| Error::unsupported(format_args!("the back end has no objects for `{triple}`")))
    }

    fn target_of(&self, name: &str, options: &Options) -> Result<(Target, Option<Fallback>), Error> {
        let found = self.syntax.target_of(name, options.target.map(|target| target.0));
        found.map(|(target, fallback)| (Target(target), fallback)).map_err(Error::unsupported)
    }

    fn unsupported(&self, cause: impl fmt::Display, line: u32) -> Error {
        Error::unsupported(cause).at(Some(Location::new(self.path.clone(), line, 0)), None)
    }

    fn cleaned(&self, lifted: Result<ir::Function, LiftError>) -> Result<ir::Function, Error> {
        let mut function = lifted.map_err(|error| match error.obstacle {
            Obstacle::NoSuchFunction(_) => Error::new(ErrorKind::Input, error.obstacle),
            _ => self.unsupported(&error, error.line),
        })?;
        clean::clean(&mut function);
        Ok(function)
    }
}

impl fmt::Debug for Module<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.debug_struct("Module").field("path", &self.path).finish_non_exhaustive()
    }
}
