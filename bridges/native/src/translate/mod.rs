//! Translates selected forms, one by one, into instructions on virtual registers.
//!
//! An integer that is narrower than its register may have anything above it. The flags never outlive the
//! translation of one form or terminator: a comparison that was selected for the flags waits for its reader.

mod calls;
mod conditions;
mod constants;
mod control;
mod rows;
mod scalar;
mod steps;
mod survey;
mod updates;

use iced_x86::Mnemonic;
use regalloc2::VReg;
use rustc_hash::FxHashMap;
use vplan_core::ir::{self, Function, Op, Scalar, Type, Value};
use vplan_costmodel::Features;
use vplan_lowering::x86::Encoding;
use vplan_lowering::{Address, Lowered, Selected};

use self::constants::Constants;
use self::control::Slot;
use self::survey::Survey;
use crate::machine::{Action, Base, Instruction, Kind, Label, Link, Memory, Operand, Program, Register, WriteMask};
use crate::{Destination, Error, Reason, opcodes};

/// Where an instruction is, and what it does to which values.
type Computation = (Label, Mnemonic, smallvec::SmallVec<[Value; 4]>);

type Result<T = ()> = std::result::Result<T, Reason>;

/// The instructions of `lowered`, which use no more than `features`.
pub(crate) fn translate(
    lowered: &Lowered,
    features: Features,
    destination: Destination,
) -> std::result::Result<Program, Error> {
    let (function, survey) = (&lowered.function, Survey::of(lowered));
    let mut translator = Translator {
        lowered,
        function,
        survey: &survey,
        features,
        destination,
        program: Program { blocks: vec![Default::default(); function.blocks.len()], ..Program::default() },
        slots: Vec::new(),
        registers: vec![None; function.values.len()],
        significant_bits: Vec::new(),
        constants: Constants::new(lowered),
        locals: FxHashMap::default(),
        symbols: FxHashMap::default(),
        call_results: FxHashMap::default(),
        double_word: None,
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

struct Translator<'a> {
    lowered: &'a Lowered,
    function: &'a Function,
    survey: &'a Survey,
    features: Features,
    destination: Destination,
    /// The blocks of the function keep their numbers as labels.
    program: Program,
    /// Where each label goes in the order.
    slots: Vec<(Slot, Label)>,
    /// A row per value.
    registers: Vec<Option<Register>>,
    /// A row per virtual register: all bits above this many are known to be zero.
    significant_bits: Vec<u8>,
    constants: Constants,
    /// The offset of each stack slot.
    locals: FxHashMap<Value, i32>,
    /// The place of each name in [`Program::symbols`].
    symbols: FxHashMap<&'a str, u32>,
    call_results: FxHashMap<Value, Vec<Register>>,
    /// The last division, whose one instruction has given both the quotient and the remainder.
    double_word: Option<(Computation, [Register; 2])>,
    /// A comparison that its reader will translate.
    waiting: Option<&'a Selected>,
    /// Steps of inductions, put off until something reads them.
    steps: Vec<&'a Selected>,
    /// Constants that were made ahead of a branch, each for one argument of its edges.
    prepared: Vec<(Value, Register)>,
    block: ir::Block,
    /// Where instructions go.
    label: Label,
    /// The survey's number for what is being translated.
    number: usize,
}

/// The register that holds a value of a legal type. Narrow integers are worked on as 32 bits.
fn kind_of(ty: Type) -> Kind {
    match ty.element {
        Scalar::Int(1) if ty.is_vector() => Kind::Mask,
        _ if ty.is_vector() || ty.is_float() => Kind::vector(bits_of(ty)),
        _ => Kind::general(ty.bits()).max(Kind::Dword),
    }
}

/// The bits of a lane in a register or in memory.
fn lane_bits(ty: Type) -> u32 {
    if let Scalar::Mask(bits) = ty.element { bits.into() } else { ty.bits() }
}

/// The bits of all lanes.
fn bits_of(ty: Type) -> u32 {
    lane_bits(ty) * u32::from(ty.lanes.min)
}

impl<'a> Translator<'a> {
    /// Translates the first of `forms`, with those that are one instruction with it. Says how many that were.
    fn next_forms(&mut self, forms: &'a [Selected]) -> Result<usize> {
        if let Some(taken) = self.update_in_memory(forms)? {
            return Ok(taken);
        }
        if self.is_early_step(&forms[0]) {
            self.steps.push(&forms[0])
        } else {
            self.form(&forms[0])?
        }
        Ok(1)
    }

    fn form(&mut self, selected: &'a Selected) -> Result {
        match &selected.form.x86 {
            Encoding::None => Err(Reason::NoForm),
            Encoding::Copy => self.rename(selected),
            Encoding::Instruction(slots) => self.row(selected, slots),
            Encoding::Test(_) => self.boolean(selected),
            Encoding::Indexed => self.indexed(selected),
            Encoding::Scalar(sequence) => self.sequence(selected, *sequence),
        }
    }

    fn type_of(&self, value: Value) -> Type {
        self.function[value].ty
    }

    fn fresh(&mut self, kind: Kind) -> Register {
        self.program.kinds.push(kind);
        self.significant_bits.push(64);
        Register { id: VReg::new(self.program.kinds.len() - 1, kind.class()), kind }
    }

    /// A new register, which is to hold `value`.
    fn define(&mut self, value: Value) -> Register {
        let register = self.fresh(kind_of(self.type_of(value)));
        self.alias(value, register);
        register
    }

    /// Says that `register` holds `value`.
    fn alias(&mut self, value: Value, register: Register) {
        self.registers[value.index()] = Some(register.at(kind_of(self.type_of(value))));
    }

    /// A register that holds `value`.
    fn register(&mut self, value: Value) -> Result<Register> {
        self.computed(value)?.map_or_else(|| self.constant(value), Ok)
    }

    /// Whether nothing needs `value` after the form at hand.
    fn dies(&self, value: Value) -> bool {
        self.survey.deaths[value.index()] <= self.number && self.registers[value.index()].is_some()
    }

    fn push(&mut self, instruction: Instruction) {
        // Writing 32 bits clears the rest of a register.
        if let Action::Encode(_) = instruction.action
            && let Some(Operand::Write(result) | Operand::Modify(_, result)) = instruction.operands.first()
            && result.kind == Kind::Dword
        {
            self.significant_bits[result.id.vreg()] = 32;
        }
        self.program.blocks[self.label].instructions.push(instruction);
    }

    fn instruction(&self, mnemonic: Mnemonic, operands: &[Operand], mask: Option<WriteMask>) -> Result<Instruction> {
        let encodings = opcodes::find(mnemonic, operands, mask.is_some(), self.features)
            .ok_or_else(|| Reason::NoOpcode(format!("{mnemonic:?}").to_lowercase()))?;
        Ok(Instruction { mask, ..Instruction::new(Action::Encode(encodings), operands) })
    }

    fn emit(&mut self, mnemonic: Mnemonic, operands: &[Operand]) -> Result {
        self.instruction(mnemonic, operands, None).map(|instruction| self.push(instruction))
    }

    /// Emits an instruction that writes a new register, which is its first operand.
    fn compute(&mut self, mnemonic: Mnemonic, kind: Kind, inputs: &[Operand]) -> Result<Register> {
        let result = self.fresh(kind);
        self.emit_after(mnemonic, Operand::Write(result), inputs)?;
        Ok(result)
    }

    /// Emits an instruction that overwrites its first operand, `old`, and returns the new contents.
    fn update(&mut self, mnemonic: Mnemonic, old: Register, inputs: &[Operand]) -> Result<Register> {
        let result = self.fresh(old.kind);
        self.emit_after(mnemonic, Operand::Modify(old.id, result), inputs)?;
        Ok(result)
    }

    fn emit_after(&mut self, mnemonic: Mnemonic, first: Operand, rest: &[Operand]) -> Result {
        let mut operands = [first; 4];
        operands[1..=rest.len()].copy_from_slice(rest);
        self.emit(mnemonic, &operands[..=rest.len()])
    }

    /// An operand of a form as one of an instruction.
    fn input(&mut self, selected: &Selected, place: usize) -> Result<Operand> {
        Ok(match selected.operands[place] {
            vplan_lowering::Operand::Value(value) => Operand::Read(self.register(value)?),
            vplan_lowering::Operand::Immediate(number) => Operand::Immediate(number),
            vplan_lowering::Operand::Memory { address, access, broadcast } => {
                let access = &self.function[access];
                let ty = if access.ty == Type::VOID {
                    self.type_of(access.operands[access.operands.len() - 1])
                } else {
                    access.ty
                };
                let bytes = if broadcast { ty.bits() } else { bits_of(ty) }.div_ceil(8) as u8;
                Operand::Memory(Memory { bytes, broadcast, ..self.address(address)? })
            }
        })
    }

    /// An operand of a form that can only be a register.
    fn input_register(&mut self, selected: &Selected, place: usize) -> Result<Register> {
        match self.input(selected, place)? {
            Operand::Read(register) => Ok(register),
            _ => Err(Reason::internal("an operand that must be a register was folded")),
        }
    }

    fn address(&mut self, address: Address) -> Result<Memory> {
        let index = address.index.map(|index| self.register(index)).transpose()?.map(|index| (index, address.scale));
        let local = address.base.and_then(|base| self.locals.get(&base)?.checked_add(address.displacement));
        let (base, displacement) = match address.base.map(|base| (base, &self.function[base].op)) {
            None => (Base::Zero, address.displacement),
            Some(_) if let Some(offset) = local.filter(|offset| offset.unsigned_abs() < 1 << 30) => {
                (Base::Locals, offset)
            }
            Some((_, Op::Symbol(symbol))) if index.is_none() && holds_offset(symbol, address.displacement) => {
                (Base::Linked(Link::Contents(self.symbol(&symbol.name, || symbol.clone()))), address.displacement)
            }
            Some((base, _)) => (Base::Register(self.register(base)?.id), address.displacement),
        };
        Ok(Memory { index, ..Memory::new(base, displacement, Memory::ANY_SIZE) })
    }

    /// The place of `name` in [`Program::symbols`].
    fn symbol(&mut self, name: &'a str, describe: impl FnOnce() -> std::sync::Arc<ir::Symbol>) -> u32 {
        *self.symbols.entry(name).or_insert_with(|| {
            self.program.symbols.push(describe());
            self.program.symbols.len() as u32 - 1
        })
    }
}

/// Whether a symbol's contents are known, and reach past `offset`.
fn holds_offset(symbol: &ir::Symbol, offset: i32) -> bool {
    symbol.contents.as_ref().is_some_and(|contents| usize::try_from(offset).is_ok_and(|offset| offset < contents.len()))
}
