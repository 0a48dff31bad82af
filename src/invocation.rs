//! One call: its arguments checked against the signature, and run natively or in the interpreter.

use smallvec::SmallVec;
use vplan_core::builder::{self, Built, scalar_from_bits};
use vplan_core::interpret::{self, Cause, Exit, Memory, Settings};
use vplan_core::ir;
use vplan_native::Executable;

use crate::argument::{self, Passed, sealed};
use crate::{Argument, Arguments, Error, ErrorKind, Parameter, ParameterKind, Returned, Target, Type};

/// Arguments that fit a function. The borrows of the slices last as long as this does.
pub(crate) struct Invocation<'f, 'a> {
    built: &'f Built,
    arguments: sealed::List<'a>,
    /// A word for each parameter of the IR.
    words: SmallVec<[u64; 16]>,
}

impl<'f, 'a> Invocation<'f, 'a> {
    pub fn new<R: Returned>(built: &'f Built, arguments: impl Arguments<'a>) -> Result<Self, Error> {
        let mut arguments = arguments.into_list(sealed::Private);
        let mismatch = |message| Error::new(ErrorKind::Signature, format_args!("`{}` {message}", built.function.name));
        if arguments.len() != built.parameters.len() {
            return Err(mismatch(format!("takes {} arguments, not {}", built.parameters.len(), arguments.len())));
        }
        if !argument::fits::<R>(built.result) {
            let result = built.result.map_or("nothing".to_owned(), |ty| ty.to_string());
            return Err(mismatch(format!("returns {result}, not {}", std::any::type_name::<R>())));
        }
        let mut words = SmallVec::new();
        for (parameter, argument) in built.parameters.iter().zip(&mut arguments) {
            if !accepts(parameter, argument) {
                let (expected, found) =
                    (spell(parameter.kind(), parameter.ty()), spell(kind_of(argument), argument.ty));
                return Err(mismatch(format!("takes {expected} as `{}`, not {found}", parameter.name())));
            }
            // A raw pointer could leave any byte there.
            if built.uses_raw_pointers && argument.ty == Type::Bool && kind_of(argument) == ParameterKind::SliceMut {
                return Err(mismatch(format!("has raw pointers, so `{}` cannot be a &mut [bool]", parameter.name())));
            }
            let (word, length) = match &mut argument.passed {
                Passed::Word(word) => (*word, 0),
                Passed::Shared { bytes, length } => (bytes.as_ptr().expose_provenance() as u64, *length),
                Passed::Exclusive { bytes, length } => (bytes.as_mut_ptr().expose_provenance() as u64, *length),
            };
            words.push(word);
            words.extend((parameter.kind() != ParameterKind::Scalar).then_some(length as u64));
        }
        Ok(Self { built, arguments, words })
    }

    /// Runs machine code that was compiled from `function`.
    ///
    /// # Safety
    /// `function` is the built function or its vectorized form. If that uses raw pointers, the caller answers for
    /// what it does with them.
    #[expect(unsafe_code, reason = "forwards to the native back end")]
    pub unsafe fn execute<R: Returned>(&self, executable: &Executable, function: &ir::Function) -> Result<R, Error> {
        // SAFETY: there is a word of the right type for each parameter, and each slice is borrowed as declared.
        match unsafe { executable.call(&self.words) } {
            Ok(results) => returned(self.built, results.first().copied()),
            Err(trapped) => Err(Error::of_trap(trapped.trap, &function[trapped.origin])),
        }
    }

    /// Interprets the built function or its vectorized form, as `target` would run it.
    pub fn interpret<R: Returned>(self, function: &ir::Function, target: Target) -> Result<R, Error> {
        let mut memory = Memory::new();
        for argument in self.arguments {
            match argument.passed {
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
        let outcome = interpret::run_with_host(function, &self.words, &mut memory, &settings, &mut host);
        let outcome = outcome.map_err(|fault| {
            let error = match fault.cause {
                Cause::Call => Error::unsupported("the interpreter calls only host functions that take no pointer"),
                cause @ Cause::StackLimit => Error::unsupported(cause),
                cause => Error::new(ErrorKind::Undefined, cause),
            };
            error.in_source(&function[fault.value.map_or(ir::Origin::NONE, |value| function[value].origin)])
        })?;
        match outcome.exit {
            Exit::Trap(trap, origin) => Err(Error::of_trap(trap, &function[origin])),
            Exit::Return | Exit::Leave(_) => returned(self.built, outcome.values.first().copied().flatten()),
        }
    }
}

fn returned<R: Returned>(built: &Built, word: Option<u64>) -> Result<R, Error> {
    let poison = || Error::new(ErrorKind::Undefined, "the result is poison");
    let result = built.result.map(|ty| word.map(|word| scalar_from_bits(ty, word)).ok_or_else(poison)).transpose()?;
    R::from_result(result, sealed::Private).ok_or_else(poison)
}

/// A mutable slice does for a shared one, and any slice for a raw pointer.
fn accepts(parameter: &Parameter, argument: &Argument) -> bool {
    match (parameter.kind(), kind_of(argument)) {
        (ParameterKind::Scalar, ParameterKind::Slice | ParameterKind::SliceMut) => parameter.ty() == Type::Pointer,
        (ParameterKind::Slice, ParameterKind::SliceMut) => parameter.ty() == argument.ty,
        (declared, given) => declared == given && parameter.ty() == argument.ty,
    }
}

fn kind_of(argument: &Argument) -> ParameterKind {
    match argument.passed {
        Passed::Word(_) => ParameterKind::Scalar,
        Passed::Shared { .. } => ParameterKind::Slice,
        Passed::Exclusive { .. } => ParameterKind::SliceMut,
    }
}

fn spell(kind: ParameterKind, ty: Type) -> String {
    match kind {
        ParameterKind::Slice => format!("&[{ty}]"),
        ParameterKind::SliceMut => format!("&mut [{ty}]"),
        _ => ty.to_string(),
    }
}
