//! The function as it grows, and where each value of the shader is to be found in it.

use std::sync::Arc;

use smallvec::SmallVec;

use super::cut::Exit;
use super::piece::{Invocation, Work};
use super::spread::{Rows, Spread, Spreads};
use super::{Atomic, Host, Id, Parameter, Primitive, Program, SUBGROUP_SIZE, Workgroup};
use crate::analysis::range::Range;
use crate::ir::*;
use crate::plan::{Ranges, RecipeId, RecipeMap};
use crate::shading::trips::with_counter_ranges;

/// The bytes at the start of the homes that stay zero, for loads that are out of bounds.
const ZEROS: u64 = 64;

/// A place among the homes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Home(pub u64);

pub(super) struct Emitter<'a> {
    pub program: &'a Program,
    pub spreads: Spreads<'a>,
    /// They hold for the invocations that get to a value.
    pub ranges: Ranges,
    pub function: Function,
    pub block: Block,
    pub origin: Origin,
    pub parameters: Vec<Parameter>,
    pub atomics: Vec<Atomic>,
    pub host: Host<'a>,
    home_bytes: u64,
    pub homes: RecipeMap<Home>,
    /// The uniform values.
    pub shared: RecipeMap<Value>,
    /// The others that the current piece has. One with a step is held as its value at the start of the row.
    pub own: RecipeMap<Value>,
    /// Those of earlier pieces that have no home yet, each with the last block of its loops and the index there.
    pub left: RecipeMap<Vec<(Value, Block, Value)>>,
    /// The outcomes of the comparisons and the tests of bounds that the current loop leaves out.
    pub known: RecipeMap<bool>,
    /// What the current piece is to do.
    pub piece: Vec<Work>,
    pub pieces: usize,
    /// The invocation that code is being added for, unless that is for the whole workgroup.
    pub invocation: Option<Invocation>,
    /// The collective loops that are open.
    pub exits: Vec<Exit>,
    /// How many divergent branches and loops are open, and what each invocation waits for the end of, or zero.
    pub depth: u32,
    pub waiting: Home,
}

impl<'a> Emitter<'a> {
    pub fn new(program: &'a Program, host: Host<'a>) -> Self {
        let mut function = Function::new(program.name.clone(), 64);
        function.sources = Arc::new(program.sources.clone());
        function.rules.exact_reads = true;
        let (parameters, atomics, homes, shared, own, left, known, piece, exits) = Default::default();
        let mut emitter = Self {
            program,
            spreads: Spreads::keeping_uniform_branches(program),
            ranges: ranges(program),
            function,
            block: Block::ENTRY,
            origin: Origin::NONE,
            parameters,
            atomics,
            host,
            home_bytes: ZEROS,
            homes,
            shared,
            own,
            left,
            known,
            piece,
            pieces: 0,
            invocation: None,
            exits,
            depth: 0,
            waiting: Home(0),
        };
        emitter.waiting = emitter.new_home(true);
        emitter
    }

    pub fn finish(mut self) -> Workgroup {
        self.function[self.block].terminator = Terminator::Return(Vec::new());
        let Self { function, parameters, home_bytes, atomics, .. } = self;
        Workgroup { function, parameters, home_bytes, atomics }
    }

    pub fn parameter(&mut self, parameter: Parameter) -> Value {
        if let Some(place) = self.parameters.iter().position(|&known| known == parameter) {
            return self.function.parameters()[place];
        }
        let object = Object::Exclusive(self.parameters.len() as u32);
        self.parameters.push(parameter);
        match parameter {
            Parameter::Homes | Parameter::Address(_) => {
                self.function.add_parameter(Type::PTR, Facts { object, ..Facts::default() })
            }
            _ => self.function.add_parameter(Type::I32, Facts::default()),
        }
    }

    pub fn word(&mut self, word: u32) -> Value {
        self.constant(Type::I32, word.into())
    }

    pub fn jump(&mut self, target: Block, arguments: impl Into<Vec<Value>>) {
        self.function[self.block].terminator = Terminator::Jump(Edge::new(target, arguments));
    }

    /// Ends the block with a branch, and returns its two new targets.
    pub fn branch(&mut self, condition: Value) -> [Block; 2] {
        let targets = [(); 2].map(|()| self.function.add_block());
        self.function[self.block].terminator = Terminator::Branch(condition, targets.map(|to| Edge::new(to, [])));
        targets
    }

    /// Adds code that runs if `condition` holds. Its value, if it has one, is zero otherwise.
    pub fn when(&mut self, condition: Value, add: impl FnOnce(&mut Self) -> Option<Value>) -> Option<Value> {
        if self.as_constant(condition) == Some(1) {
            return add(self);
        }
        let (before, then, after) = (self.block, self.function.add_block(), self.function.add_block());
        self.block = then;
        let value = add(self);
        self.jump(after, value.as_slice());
        let ty = value.map(|value| self.type_of(value));
        let zero = ty.map(|ty| self.constant(ty, 0));
        let edges = [Edge::new(then, []), Edge::new(after, zero.as_slice())];
        (self.function[before].terminator, self.block) = (Terminator::Branch(condition, edges), after);
        ty.map(|ty| self.function.add_block_parameter(after, ty))
    }

    /// Adds a loop whose counter goes from zero to just below the index `count`, which is not zero. Returns its header.
    pub fn count_to(&mut self, count: Value, body: impl FnOnce(&mut Self, Value)) -> Block {
        let (header, zero) = (self.function.add_block(), self.index(0));
        let counter = self.function.add_block_parameter(header, Type::I64);
        self.jump(header, [zero]);
        self.block = header;
        body(self, counter);
        let (next, after) = (self.binary_constant(BinaryOp::Add, counter, 1), self.function.add_block());
        let (goes_on, edges) =
            (self.compare(Predicate::NE, next, count), [Edge::new(header, [next]), Edge::new(after, [])]);
        (self.function[self.block].terminator, self.block) = (Terminator::Branch(goes_on, edges), after);
        header
    }

    /// Room for one word, or for one of each invocation of whole subgroups.
    pub fn new_home(&mut self, is_array: bool) -> Home {
        let words = if is_array { self.program.invocations().next_multiple_of(SUBGROUP_SIZE) } else { 1 };
        let start = self.home_bytes.next_multiple_of(if is_array { 64 } else { 4 });
        self.home_bytes = start + 4 * u64::from(words);
        Home(start)
    }

    pub fn home_of(&mut self, id: RecipeId) -> Home {
        let home = self.homes.get(id).copied().unwrap_or_else(|| self.new_home(!self.is_uniform(id)));
        self.homes.insert(id, home);
        home
    }

    fn home_address(&mut self, home: Home, index: Value) -> Value {
        let (homes, bytes) = (self.parameter(Parameter::Homes), self.binary_constant(BinaryOp::Mul, index, 4));
        let (word, start) = (self.offset(homes, bytes), self.index(home.0));
        self.offset(word, start)
    }

    pub fn load_home(&mut self, home: Home, index: Value, ty: Type) -> Value {
        let address = self.home_address(home, index);
        let word = self.emit(Op::Load(Access::aligned(4)), if ty == Type::BOOL { Type::I32 } else { ty }, &[address]);
        if ty == Type::BOOL { self.compare_constant(Predicate::NE, word, 0) } else { word }
    }

    pub fn store_home(&mut self, home: Home, index: Value, value: Value) {
        let word = if self.type_of(value) == Type::BOOL { self.resize(Sign::Unsigned, value, 32) } else { value };
        let address = self.home_address(home, index);
        self.emit(Op::Store(Access::aligned(4)), Type::VOID, &[address, word]);
    }

    pub fn is_uniform(&self, id: RecipeId) -> bool {
        self.spreads.spread(id) == Spread::Uniform
    }

    /// The value of `id` for the current invocation.
    pub fn value(&mut self, id: RecipeId) -> Value {
        let held = self.held(id);
        let (Spread::Step(step @ (..=-1 | 1..)), Some(invocation)) = (self.spreads.spread(id), self.invocation) else {
            return held;
        };
        let column = self.resize(Sign::Unsigned, invocation.column, 32);
        let gone = self.binary_constant(BinaryOp::Mul, column, step as u64);
        self.binary(BinaryOp::Add, held, gone)
    }

    /// The same, but at the start of the row if it has a step.
    pub fn held(&mut self, id: RecipeId) -> Value {
        let recipe = &self.program.plan[id];
        match (recipe.op(), self.shared.get(id).or(self.own.get(id)), self.invocation) {
            (Some(&Op::Const(bits)), ..) => self.constant(recipe.ty, bits),
            (_, Some(&value), _) => value,
            (Some(Op::Poison), ..) | (.., None) => self.constant(recipe.ty, 0),
            (.., Some(invocation)) => {
                let place = (std::mem::replace(&mut self.block, invocation.first_block), self.origin);
                let value = if self.spreads.is_repeated(id) { self.operation(id) } else { self.fetch(id, invocation) };
                (self.block, self.origin) = place;
                self.own.insert(id, value);
                value
            }
        }
    }

    /// Loads a value of an earlier piece, and has that piece store it.
    fn fetch(&mut self, id: RecipeId, invocation: Invocation) -> Value {
        let home = self.home_of(id);
        for (value, last_block, index) in self.left.remove(id).unwrap_or_default() {
            self.block = last_block;
            self.store_home(home, index, value);
            self.block = invocation.first_block;
        }
        self.load_home(home, invocation.index, self.program.plan[id].ty)
    }

    /// Adds the operation `id`, and gives its value as it is [held](Self::held).
    pub fn operation(&mut self, id: RecipeId) -> Value {
        let recipe = &self.program.plan[id];
        self.origin = recipe.origin;
        match self.program.primitive(id) {
            Some(Primitive::Id(id)) => self.id(id),
            Some(Primitive::Length(variable)) => self.parameter(Parameter::Length(variable)),
            Some(Primitive::Extent(variable, axis)) => self.parameter(Parameter::Extent(variable, axis)),
            Some(Primitive::Load(part)) => self.load(id, part),
            Some(Primitive::Store(part)) => self.store(id, part),
            Some(Primitive::Atomic(part, atomic)) => self.atomic(id, part, atomic),
            Some(Primitive::Barrier | Primitive::Fold(..) | Primitive::Shuffle) => unreachable!("it ends its piece"),
            None if let Some(&outcome) = self.known.get(id) => self.constant(Type::BOOL, outcome.into()),
            None => {
                let read = if self.spreads.spread(id) == Spread::Varying { Self::value } else { Self::held };
                let operands: SmallVec<[Value; 4]> = recipe.operands.iter().map(|&from| read(self, from)).collect();
                let value = self.emit(recipe.op().expect("all else is control flow").clone(), recipe.ty, &operands);
                if self.program.plan.may_trap(recipe) { self.frozen(value) } else { value }
            }
        }
    }

    /// What may trap runs under a mask, and leaves poison in the other lanes. Those still go on to the loads that need
    /// no mask, and no clamp makes poison an address.
    pub fn frozen(&mut self, value: Value) -> Value {
        self.unary(UnaryOp::Freeze, value)
    }

    fn id(&mut self, id: Id) -> Value {
        let size = self.program.size;
        match (id, self.invocation) {
            (Id::Group(axis), _) => self.parameter(Parameter::Group(axis)),
            (Id::Groups(axis), _) => self.parameter(Parameter::Groups(axis)),
            (Id::Global(axis), _) => {
                let (group, local) = (self.id(Id::Group(axis)), self.id(Id::Local(axis)));
                let first = self.binary_constant(BinaryOp::Mul, group, size[axis].into());
                self.binary(BinaryOp::Add, first, local)
            }
            (Id::Index, Some(invocation)) => self.binary_constant(BinaryOp::Mul, invocation.row, size[0].into()),
            (Id::Local(axis), Some(invocation)) if self.spreads.rows == Rows::Whole => {
                let index = self.resize(Sign::Unsigned, invocation.column, 32);
                self.digit(index, &size, axis)
            }
            (Id::Local(axis @ 1..), Some(invocation)) => self.digit(invocation.row, &size[1..], axis - 1),
            (Id::Local(_) | Id::Index, _) => self.word(0),
        }
    }

    /// The place along `axis` of the element at `index` in an array of this `size`.
    fn digit(&mut self, index: Value, size: &[u32], axis: usize) -> Value {
        let above = self.binary_constant(BinaryOp::UDiv, index, size[..axis].iter().product::<u32>().into());
        let is_last = size[axis + 1..].iter().all(|&length| length == 1) && size[axis] > 1;
        if is_last { above } else { self.binary_constant(BinaryOp::URem, above, size[axis].into()) }
    }
}

fn ranges(program: &Program) -> Ranges {
    let mut ranges = Ranges::default();
    for id in program.plan.recipes.keys() {
        let count = match program.primitive(id) {
            Some(Primitive::Id(Id::Local(axis))) => program.size[axis],
            Some(Primitive::Id(Id::Index)) => program.invocations(),
            _ => continue,
        };
        ranges.assume(id, Range::between(0, i128::from(count) - 1, 32));
    }
    with_counter_ranges(&program.plan, ranges)
}

impl Emit for Emitter<'_> {
    type Value = Value;

    fn index_type(&self) -> Type {
        Type::I64
    }

    fn type_of(&self, value: Value) -> Type {
        self.function[value].ty
    }

    fn definition(&self, value: Value) -> Option<(&Op, &[Value])> {
        self.function.operation(value)
    }

    fn append(&mut self, op: Op, ty: Type, operands: &[Value], flags: Flags) -> Value {
        Cursor { function: &mut self.function, block: self.block, origin: self.origin }.append(op, ty, operands, flags)
    }
}
