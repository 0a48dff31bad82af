//! Translates selected forms, one by one, into instructions on virtual registers.
//!
//! An integer that is narrower than its register may have anything above it. The flags never outlive the
//! translation of one form or terminator: a comparison that was selected for the flags waits for its reader.

mod calls;
mod constants;
mod control;
mod steps;
mod survey;

use regalloc2::{Operand as Constraint, VReg};
use rustc_hash::FxHashMap;
use vplan_core::ir::{self, Function, Scalar, Sign, Type, Value};
use vplan_costmodel::{Features, Target};
use vplan_lowering::{Lowered, Selected};

use self::constants::Constants;
pub(crate) use self::constants::{Key, lane_of};
pub(crate) use self::control::Case;
use self::control::Slot;
use self::survey::Survey;
use crate::convention::{Convention, StackArgument};
use crate::program::{Condition, Instruction, Kind, Label, Program, Register};
use crate::{Destination, Error, Job, Reason};

pub(crate) type Result<T = ()> = std::result::Result<T, Reason>;

/// The part of translation that is an instruction set's own, and what that keeps meanwhile.
pub(crate) trait Translate: Sized {
    type Instruction: Instruction;

    fn new(lowered: &Lowered) -> Self;

    /// How many general and vector registers a loop may keep busy before its constants stay out of them.
    fn spare_registers(features: Features) -> [usize; 2];

    /// Translates the first few of `forms` if they make one instruction, and says how many they are.
    fn joined_forms(_: &mut Translator<Self>, _forms: &[Selected]) -> Result<Option<usize>> {
        Ok(None)
    }

    fn form<'a>(translator: &mut Translator<'a, Self>, selected: &'a Selected) -> Result;

    /// A new register with a constant, or with the address of a symbol or a stack slot.
    fn materialize(translator: &mut Translator<Self>, value: Value) -> Result<Register>;

    /// Sets the flags, and returns the condition under which the scalar boolean `value` is true.
    fn condition(translator: &mut Translator<Self>, value: Value) -> Result<Condition>;

    /// The same for a test of an unsigned `subject` that fills its register.
    fn compare_with_case(
        translator: &mut Translator<Self>,
        subject: Register,
        case: u64,
        test: Case,
    ) -> Result<Condition>;

    /// The low `bits` of `register`, extended to its kind.
    fn extend(translator: &mut Translator<Self>, register: Register, bits: u32, sign: Sign) -> Result<Register>;

    /// Declares the parameters that come in registers, and defines the others.
    fn enter(translator: &mut Translator<Self>, entry: Vec<Constraint>, on_stack: &[(Value, StackArgument)]) -> Result;

    fn pass_on_stack(translator: &mut Translator<Self>, register: Register, place: StackArgument) -> Result;
}

/// The instructions of a lowered function.
pub(crate) fn translate<M: Translate>(job: &Job) -> std::result::Result<Program<M::Instruction>, Error> {
    let &Job { lowered, target, convention, destination } = job;
    let (function, survey) = (&lowered.function, Survey::of(lowered));
    let mut translator = Translator {
        lowered,
        function,
        survey: &survey,
        target,
        features: target.features(),
        convention,
        destination,
        own: M::new(lowered),
        program: Program::new(function.blocks.len()),
        slots: Vec::new(),
        registers: vec![None; function.values.len()],
        significant_bits: Vec::new(),
        constants: Constants::new(lowered),
        locals: FxHashMap::default(),
        symbols: FxHashMap::default(),
        tuples: FxHashMap::default(),
        waiting: None,
        steps: Vec::new(),
        prepared: Vec::new(),
        block: ir::Block::ENTRY,
        label: 0,
        number: 0,
    };
    let at = |selected: &Selected, reason| {
        let operation = &function[selected.operation];
        Error::at(function, &operation.op, operation.ty, operation.origin, reason)
    };
    translator.enter().map_err(|reason| Error::in_function(function, reason))?;
    for &block in &survey.order {
        translator.open(block);
        let mut rest = &lowered.blocks[block.index()][..];
        while let [selected, ..] = rest {
            let taken = translator.next_forms(rest).map_err(|reason| at(selected, reason))?;
            (rest, translator.number) = (&rest[taken..], translator.number + taken);
        }
        translator.take_steps().map_err(|reason| Error::in_function(function, reason))?;
        translator.close().map_err(|reason| Error::in_function(function, reason))?;
    }
    translator.slots.sort_unstable();
    translator.program.order = translator.slots.iter().map(|&(_, label)| label).collect();
    Ok(translator.program)
}

pub(crate) struct Translator<'a, M: Translate> {
    pub lowered: &'a Lowered,
    pub function: &'a Function,
    pub survey: &'a Survey,
    pub target: &'a Target,
    pub features: Features,
    convention: &'a Convention,
    destination: Destination,
    pub own: M,
    /// The blocks of the function keep their numbers as labels.
    pub program: Program<M::Instruction>,
    /// Where each label goes in the order.
    slots: Vec<(Slot, Label)>,
    /// A row per value.
    pub registers: Vec<Option<Register>>,
    /// A row per virtual register: all bits above this many are known to be zero.
    pub significant_bits: Vec<u8>,
    constants: Constants,
    /// The offset of each stack slot.
    pub locals: FxHashMap<Value, i32>,
    /// The place of each name in [`Program::symbols`].
    symbols: FxHashMap<&'a str, u32>,
    /// The registers of each value that has several.
    pub tuples: FxHashMap<Value, Vec<Register>>,
    /// A comparison that its reader will translate.
    pub waiting: Option<&'a Selected>,
    /// Steps of inductions, put off until something reads them.
    steps: Vec<&'a Selected>,
    /// Constants that were made ahead of a branch, each for one argument of its edges.
    prepared: Vec<(Value, Register)>,
    block: ir::Block,
    /// Where instructions go.
    pub label: Label,
    /// The survey's number for what is being translated.
    pub number: usize,
}

/// The register that holds a value of a legal type. Narrow integers are worked on as 32 bits.
pub(crate) fn kind_of(ty: Type) -> Kind {
    match ty.element {
        Scalar::Int(1) if ty.lanes.scalable => Kind::Predicate,
        _ if ty.lanes.scalable => Kind::Scalable,
        Scalar::Int(1) if ty.is_vector() => Kind::Mask,
        _ if ty.is_vector() || ty.is_float() => Kind::vector(bits_of(ty)),
        _ => Kind::general(ty.bits()).max(Kind::Dword),
    }
}

/// The bits of a lane in a register or in memory.
pub(crate) fn lane_bits(ty: Type) -> u32 {
    if let Scalar::Mask(bits) = ty.element { bits.into() } else { ty.bits() }
}

/// The bits of all lanes.
pub(crate) fn bits_of(ty: Type) -> u32 {
    lane_bits(ty) * u32::from(ty.lanes.min)
}

impl<'a, M: Translate> Translator<'a, M> {
    /// Translates the first of `forms`, with those that are one instruction with it. Says how many that were.
    fn next_forms(&mut self, forms: &'a [Selected]) -> Result<usize> {
        if let Some(taken) = M::joined_forms(self, forms)? {
            return Ok(taken);
        }
        if self.is_early_step(&forms[0]) {
            self.steps.push(&forms[0])
        } else {
            M::form(self, &forms[0])?
        }
        Ok(1)
    }

    pub fn type_of(&self, value: Value) -> Type {
        self.function[value].ty
    }

    /// What [`Translator::fresh`] would give.
    pub fn next_register(&self, kind: Kind) -> Register {
        Register { id: VReg::new(self.program.kinds.len(), kind.class()), kind }
    }

    pub fn fresh(&mut self, kind: Kind) -> Register {
        let register = self.next_register(kind);
        self.program.kinds.push(kind);
        self.significant_bits.push(64);
        register
    }

    /// A new register, which is to hold `value`.
    pub fn define(&mut self, value: Value) -> Register {
        let register = self.fresh(kind_of(self.type_of(value)));
        self.alias(value, register);
        register
    }

    /// Says that `register` holds `value`.
    pub fn alias(&mut self, value: Value, register: Register) {
        self.registers[value.index()] = Some(register.at(kind_of(self.type_of(value))));
    }

    /// A register that holds `value`.
    pub fn register(&mut self, value: Value) -> Result<Register> {
        self.computed(value)?.map_or_else(|| self.constant(value), Ok)
    }

    /// Whether nothing needs `value` after the form at hand.
    pub fn dies(&self, value: Value) -> bool {
        self.survey.deaths[value.index()] <= self.number && self.registers[value.index()].is_some()
    }

    /// How well it suits that an instruction overwrites `value`: best if it is carried round the loop, since the
    /// result most likely takes its place there.
    pub fn dispensability(&self, value: Value) -> u8 {
        u8::from(self.dies(value)) << u8::from(self.function[value].op == ir::Op::Parameter)
    }

    pub fn push(&mut self, instruction: M::Instruction) {
        self.program.blocks[self.label].instructions.push(instruction);
    }

    /// The place of `name` in [`Program::symbols`].
    pub fn symbol(&mut self, name: &'a str, describe: impl FnOnce() -> std::sync::Arc<ir::Symbol>) -> u32 {
        *self.symbols.entry(name).or_insert_with(|| {
            self.program.symbols.push(describe());
            self.program.symbols.len() as u32 - 1
        })
    }
}
