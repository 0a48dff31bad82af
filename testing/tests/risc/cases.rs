//! Functions that each run one vector operation on a buffer.

use vplan_core::interpret::{self, Memory, Settings};
use vplan_core::ir::*;

/// The buffer has this many bytes each of integers, singles, doubles and results.
pub const REGION: usize = 8192;
const BASE: u64 = 0x10_0000;
const RESULTS: u64 = 3 * REGION as u64;

pub struct Case {
    pub description: String,
    pub function: Function,
    /// The operation under test, and the type that `supports` is asked about.
    pub subject: (Op, Type, bool),
    /// The lanes that it stores.
    pub stored: Type,
}

/// Builds the function of a [`Case`].
pub struct Draft<'a> {
    pub cursor: Cursor<'a>,
    buffer: Value,
    loads: u64,
}

impl Draft<'_> {
    pub fn address(&mut self, offset: u64) -> Value {
        let offset = self.cursor.index(offset);
        self.cursor.offset(self.buffer, offset)
    }

    /// Where the next input of type `ty` lies.
    pub fn source(&mut self, ty: Type) -> Value {
        self.loads += 1;
        let region = if ty.is_float() { u64::from(ty.bits() / 32) } else { 0 };
        self.address(region * REGION as u64 + 24 * self.loads)
    }

    pub fn results(&mut self) -> Value {
        self.address(RESULTS)
    }

    pub fn input(&mut self, ty: Type) -> Value {
        if ty.is_boolean() {
            let numbers = self.input(ty.with_bits(8 << (self.loads % 3)));
            return self.cursor.compare_constant(Predicate::SGT, numbers, 0);
        }
        let pointer = self.source(ty);
        self.cursor.emit(Op::Load(Access::aligned(ty.bits() as u16 / 8)), ty, &[pointer])
    }

    /// An index that is unknown to the compiler, and less than the number of `lanes`.
    pub fn some_lane(&mut self, lanes: Lanes) -> Value {
        let (number, count) = (self.input(self.cursor.index_type()), self.cursor.lane_count(lanes));
        self.cursor.binary(BinaryOp::URem, number, count)
    }

    /// Adds the operation without folding it.
    pub fn add(&mut self, instruction: Instruction) -> Value {
        self.cursor.function.append(Block::ENTRY, instruction)
    }

    pub fn on_inputs(&mut self, op: &Op, ty: Type, inputs: &[Type]) -> Value {
        let operands: Vec<_> = inputs.iter().map(|&input| self.input(input)).collect();
        self.add(Instruction::new(op.clone(), ty, &operands))
    }
}

impl Case {
    /// Stores what `build` gives, unless that is a store itself.
    pub fn new(pointer_bits: u8, subject: (Op, Type, bool), build: impl FnOnce(&mut Draft) -> Value) -> Self {
        let mut function = Function::new("", pointer_bits);
        let buffer = function.add_parameter(Type::PTR, Facts::default());
        let mut draft = Draft { cursor: Cursor::new(&mut function, Block::ENTRY), buffer, loads: 0 };
        let mut result = build(&mut draft);
        let mut stored = draft.cursor.type_of(result);
        if stored.is_boolean() {
            (result, stored) = (draft.cursor.resize(Sign::Unsigned, result, 8), stored.with_bits(8));
        }
        if stored == Type::VOID {
            stored = subject.1;
        } else {
            let results = draft.results();
            draft.cursor.emit(Op::Store(Access::aligned(stored.bits() as u16 / 8)), Type::VOID, &[results, result]);
        }
        function[Block::ENTRY].terminator = Terminator::Leave(Handover::Finish, Vec::new());
        let description =
            format!("{} on {}{} to {stored}", subject.0, subject.1, if subject.2 { ", masked," } else { "" });
        Self { description, function, subject, stored }
    }

    /// The first lane of `actual` results that is neither as the generic code gives it nor free to be anything.
    pub fn difference(&self, vscale: u32, actual: &[u8]) -> Option<String> {
        let mut buffer = buffer();
        let memory =
            run(&self.function, &mut buffer, &Settings { vscale, ..Settings::default() }).expect("a case is defined");
        let size = self.stored.bits() as usize / 8;
        let results = &memory.regions()[0].bytes()[RESULTS as usize..];
        let is_nan = |lane: &[u8]| match self.stored.element {
            Scalar::F32 => lane.try_into().is_ok_and(|bytes| f32::from_le_bytes(bytes).is_nan()),
            Scalar::F64 => lane.try_into().is_ok_and(|bytes| f64::from_le_bytes(bytes).is_nan()),
            _ => false,
        };
        let is_poison = |lane: usize| memory.regions()[0].is_poison(RESULTS as usize + lane * size);
        let touched = (0..=REGION).step_by(64).find(|&end| results[end..] == actual[end..])?;
        let mut lanes = results[..touched].chunks(size).zip(actual.chunks(size)).enumerate();
        let (lane, (expected, actual)) =
            lanes.find(|&(lane, (one, other))| one != other && !is_poison(lane) && !(is_nan(one) && is_nan(other)))?;
        Some(format!("{}, vscale {vscale}: lane {lane} is {actual:x?}, not {expected:x?}", self.description))
    }
}

pub fn run<'a>(function: &Function, buffer: &'a mut [u8], settings: &Settings) -> Result<Memory<'a>, interpret::Fault> {
    let mut memory = Memory::new();
    memory.wrap_mut(BASE, buffer);
    interpret::run(function, &[BASE], &mut memory, settings)?;
    Ok(memory)
}

/// Inputs that are often extreme. No float is subnormal or a negative zero, whose treatment the IR leaves open.
pub fn buffer() -> Vec<u8> {
    static BUFFER: std::sync::LazyLock<Vec<u8>> = std::sync::LazyLock::new(|| {
        let mut random = fastrand::Rng::with_seed(7);
        let mut bytes = Vec::new();
        while bytes.len() < REGION {
            let (extreme, run) = ([0, 0x7f, 0x80, 0xff][random.usize(..4)], 1 << random.usize(..4));
            let is_extreme = random.bool();
            bytes.extend((0..run).map(|_| if is_extreme { extreme } else { random.u8(..) }));
        }
        bytes.truncate(REGION);
        let mut float = || match random.u8(..16) {
            0 => f64::NAN,
            1 => 0.0,
            2 => 3e19 * f64::from(random.i8(..) | 1),
            _ => f64::from(random.i16(-900..900) | 1) / 2.0_f64.powi(random.i32(0..3)),
        };
        bytes.extend((0..REGION / 4).flat_map(|_| (float() as f32).to_le_bytes()));
        bytes.extend((0..REGION / 8).flat_map(|_| float().to_le_bytes()));
        bytes.resize(4 * REGION, 0);
        bytes
    });
    BUFFER.clone()
}
