//! Calls from built code to functions of the embedding program.

use std::fmt;
use std::sync::{Arc, LazyLock};

use super::error::Mistake;
use super::state::{State, Typed};
use super::types::sealed::Bits;
use super::{Builder, Operand, Primitive, Type, Value};
use crate::ir::{self, Callee, Emit, Op};

/// What a [`HostFunction`] does besides returning its result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Effects {
    /// Nothing, and equal arguments give equal results. Calls may be dropped, merged or moved, and made with
    /// arguments that the scalar code would not pass.
    None,
    /// It reads memory and changes nothing. Calls may be dropped, but keep their order with stores.
    ReadsMemory,
    /// Anything. Every call is made, in order.
    Any,
}

/// A function of the embedding program that built code can call.
#[derive(Clone)]
pub struct HostFunction(Arc<Host>);

struct Host {
    name: String,
    effects: Effects,
    signature: sealed::Description,
}

/// An `extern "C" fn` pointer that takes up to eight [`Primitive`]s, and returns one or nothing.
pub trait HostSignature: sealed::Describe {}

mod sealed {
    use super::Type;

    pub type Invoke = Box<dyn Fn(&[u64]) -> u64 + Send + Sync>;

    pub struct Description {
        pub address: usize,
        pub parameters: Vec<Type>,
        pub result: Option<Type>,
        pub invoke: Invoke,
    }

    pub trait Describe {
        fn describe(self) -> Description;
    }

    pub trait Returned: 'static {
        const RESULT: Option<Type>;
        fn into_word(self) -> u64;
    }
}

impl sealed::Returned for () {
    const RESULT: Option<Type> = None;

    fn into_word(self) -> u64 {
        0
    }
}

impl<T: Primitive> sealed::Returned for T {
    const RESULT: Option<Type> = Some(T::TYPE);

    fn into_word(self) -> u64 {
        self.to_word()
    }
}

macro_rules! host_signatures {
    ($(($($parameter:ident $place:tt)*))*) => {$(
        impl<R: sealed::Returned, $($parameter: Primitive),*> HostSignature for extern "C" fn($($parameter),*) -> R {}

        impl<R: sealed::Returned, $($parameter: Primitive),*> sealed::Describe for extern "C" fn($($parameter),*) -> R {
            fn describe(self) -> sealed::Description {
                sealed::Description {
                    address: self as usize,
                    parameters: vec![$($parameter::TYPE),*],
                    result: R::RESULT,
                    invoke: Box::new(move |_words| self($(<$parameter as Bits>::from_word(_words[$place])),*).into_word()),
                }
            }
        }
    )*};
}

host_signatures! {
    () (A 0) (A 0 B 1) (A 0 B 1 C 2) (A 0 B 1 C 2 D 3) (A 0 B 1 C 2 D 3 E 4) (A 0 B 1 C 2 D 3 E 4 F 5)
    (A 0 B 1 C 2 D 3 E 4 F 5 G 6) (A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7)
}

impl HostFunction {
    /// Describes `function`, given as a pointer such as `cube as extern "C" fn(f64) -> f64`. Dumps show it as `name`,
    /// and an object file refers to it by that symbol.
    pub fn new(name: &str, function: impl HostSignature, effects: Effects) -> Self {
        Self(Arc::new(Host { name: name.to_owned(), effects, signature: function.describe() }))
    }
}

/// Rust's `%` on floats of type `ty`, under the name that the C library gives it.
pub(super) fn float_remainder(ty: Type) -> &'static HostFunction {
    extern "C" fn remainder<T: std::ops::Rem<Output = T>>(x: T, y: T) -> T {
        x % y
    }
    static FUNCTIONS: LazyLock<[HostFunction; 2]> = LazyLock::new(|| {
        [
            HostFunction::new("fmodf", remainder as extern "C" fn(f32, f32) -> f32, Effects::None),
            HostFunction::new("fmod", remainder as extern "C" fn(f64, f64) -> f64, Effects::None),
        ]
    });
    &FUNCTIONS[usize::from(ty == Type::F64)]
}

/// Calls `function` for the interpreter, with a word for each of its parameters. One that takes a pointer is not
/// called, since the interpreter could not check what it does with that.
pub fn invoke(function: &HostFunction, arguments: &[u64]) -> Option<u64> {
    let signature = &function.0.signature;
    (!signature.parameters.contains(&Type::Pointer)).then(|| (signature.invoke)(arguments))
}

impl fmt::Debug for HostFunction {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.debug_struct("HostFunction").field("name", &self.0.name).finish_non_exhaustive()
    }
}

impl Builder {
    /// Calls `function`, and gives its result if it has one.
    #[track_caller]
    pub fn call<'b>(&'b self, function: &HostFunction, arguments: &[Value<'b>]) -> Option<Value<'b>> {
        let arguments: Vec<_> = arguments.iter().map(|&argument| argument.into()).collect();
        let called = self.value("call", |state| state.call(function, &arguments));
        function.0.signature.result.map(|_| called)
    }
}

impl State {
    pub fn call(&mut self, function: &HostFunction, arguments: &[Operand]) -> Result<Typed, Mistake> {
        let Host { name, effects, signature } = &*function.0;
        let (expected, found) = (signature.parameters.len(), arguments.len());
        if expected != found {
            return Err(Mistake::ArgumentCount { name: name.clone(), expected, found });
        }
        let typed = arguments.iter().zip(&signature.parameters);
        let values: Vec<_> = typed.map(|(&value, &ty)| self.read_as(value, ty)).collect::<Result<_, _>>()?;
        let handle = self.hosts.iter().position(|known| Arc::ptr_eq(&known.0, &function.0)).unwrap_or_else(|| {
            self.hosts.push(function.clone());
            self.hosts.len() - 1
        });
        let callee = Callee {
            name: name.clone(),
            address: Some(signature.address),
            effects: match effects {
                Effects::None => ir::Effects::empty(),
                Effects::ReadsMemory => ir::Effects::READS | ir::Effects::TRAPS,
                Effects::Any => ir::Effects::all(),
            },
            extensions: signature.parameters.iter().map(|ty| ty.extension()).collect(),
            results: signature.result.map(Type::ir).into_iter().collect(),
            handle: handle as u32,
        };
        self.uses_raw_pointers |= signature.result == Some(Type::Pointer);
        let ty = signature.result.map_or(ir::Type::VOID, Type::ir);
        let value = self.cursor().emit(Op::Call(Arc::new(callee)), ty, &values);
        Ok(self.typed(value, signature.result.unwrap_or(Type::Bool)))
    }
}
