//! One call: its arguments checked against the signature, and run natively or in the interpreter.

use smallvec::SmallVec;
use vplan_core::builder::{self, Built};
use vplan_core::interpret::{self, Cause, Exit, Memory, Settings};
use vplan_core::ir;
use vplan_native::{Executable, Trapped};

use crate::argument::Passed;
use crate::argument::sealed::Private;
use crate::{Argument, Error, ErrorKind, Parameter, ParameterKind, Returned, Target, Type};

/// Arguments that fit a function. For a tuple, all of this is inlined and folds to a comparison for each argument.
pub(crate) struct Invocation<'c, 'a> {
    built: &'c Built,
    arguments: &'c mut [Argument<'a>],
    /// A word for each parameter of the IR.
    words: &'c mut [u64],
}

impl<'c, 'a> Invocation<'c, 'a> {
    /// `room` has two words for each argument, and two more.
    #[inline(always)]
    pub fn new<R: Returned>(
        built: &'c Built,
        arguments: &'c mut [Argument<'a>],
        room: &'c mut [u64],
    ) -> Result<Self, Error> {
        if arguments.len() != built.parameters.len() || !R::fits(&built.results, Private) {
            return Err(wrong_shape(built, arguments.len(), std::any::type_name::<R>()));
        }
        let mut count = 0;
        for (argument, parameter) in arguments.iter_mut().zip(&built.parameters) {
            let (kind, word, length) = match &mut argument.passed {
                Passed::Word(word) => (ParameterKind::Scalar, *word, 0),
                Passed::Shared { bytes, length } => {
                    (ParameterKind::Slice, bytes.as_ptr().expose_provenance() as u64, *length)
                }
                Passed::Exclusive { bytes, length } => {
                    (ParameterKind::SliceMut, bytes.as_mut_ptr().expose_provenance() as u64, *length)
                }
            };
            if (kind, argument.ty) != (parameter.kind(), parameter.ty()) || argument.ty == Type::Bool {
                check_argument(built, parameter, kind, argument.ty)?;
            }
            (room[count], room[count + 1]) = (word, length as u64);
            count += 1 + usize::from(parameter.kind() != ParameterKind::Scalar);
        }
        Ok(Self { built, arguments, words: &mut room[..count + usize::from(built.results.len() > 1)] })
    }

    /// Room for the results, which the last word then points to, if there are several.
    #[inline(always)]
    fn point_to<'r>(&mut self, results: &'r mut SmallVec<[u64; 16]>) -> Option<&'r mut [u64]> {
        (self.built.results.len() > 1).then(|| {
            results.resize(self.built.results.len(), 0);
            self.words[self.words.len() - 1] = results.as_mut_ptr().expose_provenance() as u64;
            &mut results[..]
        })
    }

    /// Runs machine code that was compiled from the built function, whose sources its checks refer to.
    ///
    /// # Safety
    /// The code has the built function's signature. If it uses raw pointers, the caller answers for what it does
    /// with them.
    #[expect(unsafe_code, reason = "forwards to the native back end")]
    #[inline(always)]
    pub unsafe fn execute<R: Returned>(mut self, executable: &Executable) -> Result<R, Error> {
        let mut stored = SmallVec::new();
        let is_stored = self.point_to(&mut stored).is_some();
        // SAFETY: there is a word of the right type for each parameter, and each slice is borrowed as declared.
        match unsafe { executable.enter(self.words) } {
            Ok(_) if is_stored => Ok(R::from_words(&self.built.results, &stored, Private)),
            Ok([word, ..]) => Ok(R::from_words(&self.built.results, &[word], Private)),
            Err(Trapped { trap, origin, reported }) => {
                Err(Error::of_trap(trap, &self.built.function[origin], reported))
            }
        }
    }

    /// Interprets the built function or its vectorized form, as `target` would run it.
    pub fn interpret<R: Returned>(mut self, function: &ir::Function, target: Target) -> Result<R, Error> {
        let mut stored = SmallVec::new();
        let mut memory = Memory::new();
        if let Some(words) = self.point_to(&mut stored) {
            memory.wrap_mut(words.as_ptr().addr() as u64, bytemuck::cast_slice_mut(words));
        }
        for argument in self.arguments {
            match &mut argument.passed {
                Passed::Word(_) => {}
                Passed::Shared { bytes, .. } => memory.wrap(bytes.as_ptr().addr() as u64, bytes),
                Passed::Exclusive { bytes, .. } => memory.wrap_mut(bytes.as_ptr().addr() as u64, bytes),
            }
        }
        let settings = Settings {
            vscale: target.0.vscale(),
            fuse: target.0.fuses_multiply_add(),
            step_limit: u64::MAX,
            ..Settings::default()
        };
        let mut host = |callee: &ir::Callee, words: &[u64], _: &mut Memory| {
            let result = builder::invoke(self.built.hosts.get(callee.handle as usize)?, words)?;
            Some(vec![result; callee.results.len()])
        };
        let outcome = interpret::run_with_host(function, self.words, &mut memory, &settings, &mut host);
        let outcome = outcome.map_err(|fault| {
            let error = match fault.cause {
                Cause::Call => Error::unsupported("the interpreter calls only host functions that take no pointer"),
                cause @ Cause::StackLimit => Error::unsupported(cause),
                cause => Error::new(ErrorKind::Undefined, cause),
            };
            error.in_source(&function[fault.value.map_or(ir::Origin::NONE, |value| function[value].origin)])
        })?;
        drop(memory);
        let values: Option<Vec<u64>> = outcome.values.into_iter().collect();
        match (outcome.exit, values) {
            (Exit::Trap(trap, origin), values) => {
                Err(Error::of_trap(trap, &function[origin], values.and_then(|values| values.try_into().ok())))
            }
            (_, None) => Err(Error::new(ErrorKind::Undefined, "the result is poison")),
            (_, Some(values)) => Ok(R::from_words(&self.built.results, &[&values[..], &stored].concat(), Private)),
        }
    }
}

fn mismatch(built: &Built, message: std::fmt::Arguments) -> Error {
    Error::new(ErrorKind::Signature, format_args!("`{}` {message}", built.function.name))
}

#[cold]
fn wrong_shape(built: &Built, count: usize, wanted: &str) -> Error {
    match &built.results[..] {
        _ if count != built.parameters.len() => {
            mismatch(built, format_args!("takes {} arguments, not {count}", built.parameters.len()))
        }
        [] => mismatch(built, format_args!("returns nothing, not {wanted}")),
        [only] => mismatch(built, format_args!("returns {only}, not {wanted}")),
        several => mismatch(built, format_args!("returns ({}), not {wanted}", itertools::join(several, ", "))),
    }
}

/// A mutable slice does for a shared one, any slice for a raw pointer, and `u16` for a 16-bit float.
#[cold]
fn check_argument(built: &Built, parameter: &Parameter, kind: ParameterKind, ty: Type) -> Result<(), Error> {
    let has_type = parameter.ty() == ty || parameter.ty().is_float() && crate::argument::in_rust(parameter.ty()) == ty;
    let is_accepted = match (parameter.kind(), kind) {
        (ParameterKind::Scalar, ParameterKind::Slice | ParameterKind::SliceMut) => parameter.ty() == Type::Pointer,
        (ParameterKind::Slice, ParameterKind::SliceMut) => has_type,
        (declared, given) => declared == given && has_type,
    };
    if !is_accepted {
        let (expected, found) = (spell(parameter.kind(), parameter.ty()), spell(kind, ty));
        return Err(mismatch(built, format_args!("takes {expected} as `{}`, not {found}", parameter.name())));
    }
    // A raw pointer could leave any byte there.
    if built.uses_raw_pointers && ty == Type::Bool && kind == ParameterKind::SliceMut {
        return Err(mismatch(
            built,
            format_args!("has raw pointers, so `{}` cannot be a &mut [bool]", parameter.name()),
        ));
    }
    Ok(())
}

fn spell(kind: ParameterKind, ty: Type) -> String {
    match kind {
        ParameterKind::Slice => format!("&[{ty}]"),
        ParameterKind::SliceMut => format!("&mut [{ty}]"),
        _ => ty.to_string(),
    }
}
