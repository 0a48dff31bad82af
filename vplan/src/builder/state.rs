//! The function under construction, and the checks that every operand goes through.

use std::panic::Location;
use std::sync::Arc;

use super::control::OpenLoop;
use super::error::Mistake;
use super::value::{Input, Operand};
use super::variables::Variables;
use super::{BuildError, Built, HostFunction, Parameter, Type, scalar_bits};
use crate::ir::{self, Block, Cursor, Edge, Emit, Facts, Flags, Function, Origin, Source, Terminator, Trap};

/// The body of the function, a branch or a loop. What is made in one cannot be used once it has ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Scope(u32);

impl Scope {
    const FUNCTION: Self = Self(0);
}

/// An IR value with what the IR does not record: its sign, and where it may be used.
#[derive(Clone, Copy, Debug)]
pub(super) struct Typed {
    pub value: ir::Value,
    pub ty: Type,
    pub scope: Scope,
}

pub(super) struct State {
    pub function: Function,
    /// Where code goes. Code that follows a `break` or a return goes to blocks that nothing jumps to.
    pub block: Block,
    pub reachable: bool,
    pub scope: Scope,
    open_scopes: Vec<bool>,
    pub variables: Variables,
    pub loops: Vec<OpenLoop>,

    pub parameters: Vec<Parameter>,
    /// What the first return returned, once there is one.
    pub results: Option<Vec<Type>>,
    pub hosts: Vec<HostFunction>,
    pub uses_raw_pointers: bool,

    pub permissions: Flags,
    pub tag: Option<u64>,
    pub place: Option<ir::Location>,
    pub caller: &'static Location<'static>,
    caller_file: Arc<str>,
    error: Option<BuildError>,
    /// Whether a panic has left a branch or a loop open.
    pub is_abandoned: bool,
}

impl State {
    #[track_caller]
    pub fn new(name: &str) -> Self {
        let caller = Location::caller();
        Self {
            function: Function::new(name, 64),
            block: Block::ENTRY,
            reachable: true,
            scope: Scope::FUNCTION,
            open_scopes: vec![true],
            variables: Variables::default(),
            loops: Vec::new(),
            parameters: Vec::new(),
            results: None,
            hosts: Vec::new(),
            uses_raw_pointers: false,
            permissions: Flags::empty(),
            tag: None,
            place: None,
            caller,
            caller_file: caller.file().into(),
            error: None,
            is_abandoned: false,
        }
    }

    pub fn finish(self) -> Result<Built, BuildError> {
        let Self { mut function, parameters, results, hosts, uses_raw_pointers, error, .. } = self;
        error.map_or(Ok(()), Err)?;
        let results = results.unwrap_or_default();
        match results[..] {
            [] => {}
            [only] => (function.results, function.result_extension) = (vec![only.ir()], only.extension()),
            _ => return_in_memory(&mut function),
        }
        crate::clean::clean(&mut function);
        Ok(Built { function, parameters, results, hosts, uses_raw_pointers, is_from_builder: true })
    }

    pub fn record(&mut self, operation: &'static str, mistake: Mistake) {
        self.error.get_or_insert(BuildError { operation, mistake, location: self.caller, tag: self.tag });
    }

    /// Records the caller's line and tag.
    pub fn origin(&mut self, name: Option<&str>) -> Origin {
        if *self.caller_file != *self.caller.file() {
            self.caller_file = self.caller.file().into();
        }
        let location =
            ir::Location { file: self.caller_file.clone(), line: self.caller.line(), column: self.caller.column() };
        let location = self.place.clone().or(Some(location));
        self.function.add_source(Source { name: name.map(str::to_owned), location, tag: self.tag })
    }

    pub fn cursor(&mut self) -> Cursor<'_> {
        let origin = self.origin(None);
        Cursor { function: &mut self.function, block: self.block, origin }
    }

    /// Gives a value that was just made its type and the current scope.
    pub fn typed(&self, value: ir::Value, ty: Type) -> Typed {
        Typed { value, ty, scope: self.scope }
    }

    /// Adds the code that `emit` writes, whose value is a `ty`.
    pub fn emit(&mut self, ty: Type, emit: impl FnOnce(&mut Cursor) -> ir::Value) -> Typed {
        let value = emit(&mut self.cursor());
        self.typed(value, ty)
    }

    pub fn constant(&mut self, ty: Type, bits: u64) -> Typed {
        Typed { value: self.function.floating(ir::Op::Const(bits), ty.ir()), ty, scope: Scope::FUNCTION }
    }

    pub fn add_parameter(&mut self, name: &str, ty: Type, facts: Facts) -> Typed {
        self.uses_raw_pointers |= ty == Type::Pointer && facts.object == ir::Object::Unknown;
        let value = self.function.add_parameter(ty.ir(), facts);
        self.function[value].origin = self.origin(Some(name));
        Typed { value, ty, scope: Scope::FUNCTION }
    }

    /// Starts a scope, and returns the one to give back to [`State::close_scope`].
    pub fn open_scope(&mut self) -> Scope {
        self.open_scopes.push(true);
        std::mem::replace(&mut self.scope, Scope(self.open_scopes.len() as u32 - 1))
    }

    pub fn close_scope(&mut self, outer: Scope) {
        self.open_scopes[self.scope.0 as usize] = false;
        self.scope = outer;
    }

    pub fn is_open(&self, scope: Scope) -> bool {
        self.open_scopes[scope.0 as usize]
    }

    /// An operand that may be used here. A literal takes the type `context`, or else keeps its own.
    pub fn read(&mut self, operand: Operand, context: Option<Type>) -> Result<Typed, Mistake> {
        match operand.0 {
            Input::Value(value) if !std::ptr::eq(value.builder.state.as_ptr(), self) => Err(Mistake::OtherBuilder),
            Input::Value(value) => self.is_open(value.typed.scope).then_some(value.typed).ok_or(Mistake::EndedValue),
            Input::Literal(literal) => match context {
                Some(ty) => Ok(self.constant(ty, literal.literal_bits(ty).ok_or(Mistake::DoesNotFit(literal, ty))?)),
                None => Ok(self.constant(literal.ty(), scalar_bits(literal))),
            },
        }
    }

    /// An operand that must be an `expected`.
    pub fn read_as(&mut self, operand: Operand, expected: Type) -> Result<ir::Value, Mistake> {
        let Typed { value, ty, .. } = self.read(operand, Some(expected))?;
        if ty == expected { Ok(value) } else { Err(Mistake::Expected { expected, found: ty }) }
    }

    /// Two operands of one type, which is the first's if both are literals.
    pub fn read_pair(&mut self, x: Operand, y: Operand) -> Result<(ir::Value, ir::Value, Type), Mistake> {
        let x = self.read(x, y.value_type())?;
        let y = self.read(y, Some(x.ty))?;
        if x.ty == y.ty { Ok((x.value, y.value, x.ty)) } else { Err(Mistake::Mismatch(x.ty, y.ty)) }
    }

    /// Ends the current block. Code that follows is unreachable until [`State::resume`].
    pub fn terminate(&mut self, terminator: Terminator) {
        if self.reachable {
            self.function[self.block].terminator = terminator;
        }
        let dead = self.function.add_block();
        self.resume(dead, false);
    }

    pub fn resume(&mut self, block: Block, reachable: bool) {
        (self.block, self.reachable) = (block, reachable);
    }

    /// Ends the current block with a branch to two new ones, and goes on in the first. Returns the second.
    pub fn fork(&mut self, condition: ir::Value) -> Block {
        let targets = [self.function.add_block(), self.function.add_block()];
        self.function[self.block].terminator = Terminator::Branch(condition, targets.map(|to| Edge::new(to, [])));
        self.block = targets[0];
        targets[1]
    }

    /// Stops the call unless the condition that `holds` writes is true.
    pub fn check(&mut self, trap: Trap, holds: impl FnOnce(&mut Cursor) -> ir::Value) {
        self.check_named(trap, None, &[], holds);
    }

    /// The same, with a `name` and values for the error to give.
    pub fn check_named(
        &mut self,
        trap: Trap,
        name: Option<&str>,
        reported: &[ir::Value],
        holds: impl FnOnce(&mut Cursor) -> ir::Value,
    ) {
        let mut cursor = self.cursor();
        let (condition, unnamed) = (holds(&mut cursor), cursor.origin);
        if cursor.as_constant(condition) != Some(1) {
            let (failed, origin) = (self.fork(condition), name.map_or(unnamed, |name| self.origin(Some(name))));
            self.function[failed].terminator = Terminator::Trap(trap, origin, reported.to_vec());
            self.function[failed].origin = unnamed;
        }
    }
}

/// Makes each return store its values as words, at an address that is the last parameter. No calling convention has
/// registers for any number of results.
fn return_in_memory(function: &mut Function) {
    let object = ir::Object::Exclusive(function.facts.len() as u32);
    let words = function.add_parameter(ir::Type::PTR, Facts { object, ..Facts::default() });
    for block in function.block_ids() {
        let Terminator::Return(values) = &mut function[block].terminator else { continue };
        let (values, mut cursor) = (std::mem::take(values), Cursor::new(function, block));
        for (offset, value) in (0..).step_by(8).zip(values) {
            let value =
                if cursor.type_of(value).is_boolean() { cursor.resize(ir::Sign::Unsigned, value, 8) } else { value };
            let offset = cursor.index(offset);
            let address = cursor.offset(words, offset);
            cursor.emit(ir::Op::Store(ir::Access::aligned(8)), ir::Type::VOID, &[address, value]);
        }
    }
}
