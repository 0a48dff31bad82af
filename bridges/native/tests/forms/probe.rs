//! A function that reads operands from one buffer and writes results to another, and the ways to run it.

use vplan_core::interpret::{self, Memory, Settings};
use vplan_core::ir::verify::verify;
use vplan_core::ir::*;
use vplan_costmodel::Target;
use vplan_lowering::lower;
use vplan_native::Executable;

const ROUNDS: usize = 3;

/// Which values an operand takes.
#[derive(Clone, Copy)]
pub enum Values {
    Edges,
    /// Neither zero nor -1.
    Divisors,
    Below(u64),
    /// Small whole floats, whose sums and products are exact in any order.
    Whole,
}

pub struct Probe {
    function: Function,
    pub input: Value,
    pub output: Value,
    /// The bytes at the start of both buffers, for cases that make their own accesses.
    pub scratch: usize,
    block: Block,
    operands: Vec<(Type, Values)>,
    results: Vec<Type>,
    state: u64,
}

fn size(ty: Type) -> usize {
    (ty.element.bytes(64) * ty.lanes.count(1)) as usize
}

impl Probe {
    pub fn new(seed: u64) -> Self {
        let mut function = Function::new("probe", 64);
        let [input, output] = [(); 2].map(|()| function.add_parameter(Type::PTR, Facts::default()));
        Self {
            function,
            input,
            output,
            scratch: 0,
            block: Block::ENTRY,
            operands: Vec::new(),
            results: Vec::new(),
            state: seed,
        }
    }

    /// SplitMix64.
    pub fn random(&mut self) -> u64 {
        self.state = self.state.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.state ^ self.state >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    pub fn graph(&mut self) -> Cursor<'_> {
        Cursor::new(&mut self.function, self.block)
    }

    pub fn add(&mut self, op: Op, ty: Type, operands: &[Value]) -> Value {
        self.add_masked(op, ty, operands, None)
    }

    pub fn add_masked(&mut self, op: Op, ty: Type, operands: &[Value], mask: Option<Value>) -> Value {
        self.function.append(self.block, Instruction { mask, ..Instruction::new(op, ty, operands) })
    }

    pub fn operand(&mut self, ty: Type) -> Value {
        self.operand_of(ty, Values::Edges)
    }

    /// An operand that is, by chance, straight from memory or a parameter of a new block.
    pub fn operand_of(&mut self, ty: Type, values: Values) -> Value {
        if ty.is_boolean() {
            return self.mask(ty.lanes);
        }
        let stored = if ty.is_int() { ty.with_bits(ty.bits().next_power_of_two().max(8)) } else { ty };
        let (input, start) = (self.input, self.scratch + self.operands.iter().map(|&(ty, _)| size(ty)).sum::<usize>());
        self.operands.push((stored, values));
        let start = self.graph().index(start as u64);
        let pointer = self.graph().offset(input, start);
        let loaded = self.add(Op::Load(Access::aligned(1)), stored, &[pointer]);
        let value = self.graph().cast(CastOp::Trunc, loaded, ty.element);
        self.perhaps_pass_on(value)
    }

    fn perhaps_pass_on(&mut self, value: Value) -> Value {
        if self.random().is_multiple_of(2) {
            return value;
        }
        let next = self.function.add_block();
        self.function[self.block].terminator = Terminator::Jump(Edge::new(next, [value]));
        self.block = next;
        self.function.add_block_parameter(next, self.function[value].ty)
    }

    /// A mask from one of the sources that give different representations.
    pub fn mask(&mut self, lanes: Lanes) -> Value {
        let ty = Type::BOOL.with_lanes(lanes);
        let mask = match self.random() % 8 {
            0 if ty.is_vector() => {
                let count = self.operand_of(Type::I64, Values::Below(u64::from(lanes.min) + 3));
                self.add(Op::FirstLanes, ty, &[count])
            }
            1 if ty.is_vector() => {
                let bits = self.operand(Type::int(lanes.min.into()));
                self.add(Op::Cast(CastOp::Bitcast), ty, &[bits])
            }
            2 => {
                let [x, y] = [(); 2].map(|()| self.operand_of(Type::F32.with_lanes(lanes), Values::Whole));
                self.graph().compare(Predicate::OLT, x, y)
            }
            choice => {
                let sparsity = [2, 2, 2 * u64::from(lanes.min)][self.random() as usize % 3];
                let x = self.operand_of(Type::int(8 << (choice % 4)).with_lanes(lanes), Values::Below(sparsity));
                self.graph().compare_constant(Predicate::EQ, x, 1)
            }
        };
        self.perhaps_pass_on(mask)
    }

    pub fn result(&mut self, mut value: Value) {
        let ty = self.function[value].ty;
        if ty.is_int() && (ty.bits() < 8 || !ty.bits().is_power_of_two()) {
            let (choice, least) = (self.random(), ty.bits().next_power_of_two().max(8));
            let sign = if choice.is_multiple_of(2) { Sign::Signed } else { Sign::Unsigned };
            value = self.graph().resize(sign, value, least.max(8 << (choice / 2 % 4)));
        }
        let (output, start) = (self.output, self.output_size());
        self.results.push(self.function[value].ty);
        let start = self.graph().index(start as u64);
        let pointer = self.graph().offset(output, start);
        self.add(Op::Store(Access::aligned(1)), Type::VOID, &[pointer, value]);
    }

    fn output_size(&self) -> usize {
        self.scratch + self.results.iter().map(|&ty| size(ty)).sum::<usize>()
    }

    fn lane(&mut self, ty: Type, values: Values, is_extreme: bool) -> u64 {
        let (choice, bits) = (self.random(), ty.bits());
        let (ones, float) = (low_bits(bits), |value| eval::float_bits(value, ty.element));
        let floats =
            [0.0, -0.0, 0.5, -1.5, 2.5, f64::NAN, f64::INFINITY, -1e30, 1e-40, 255.5, 2147483648.0, 4294967040.0, 1e19];
        let integers = [ones ^ ones >> 1, ones >> 1, ones, 0, 1, ones - 1, 0x80, 0x100, 0x8000, 0x10000, 1 << 31];
        let edge = match choice % 3 {
            _ if is_extreme && ty.is_int() => integers[(choice >> 8) as usize % 3],
            0 if ty.is_float() => float(floats[(choice >> 8) as usize % floats.len()]),
            _ if ty.is_float() => float((self.random() as i64 >> (choice >> 58)) as f64 / 4.0),
            0 => integers[(choice >> 8) as usize % integers.len()],
            1 => (self.random() as i64 >> (choice >> 58)) as u64,
            _ => self.random(),
        };
        match values {
            Values::Edges => edge & ones,
            // The low five bits decide, so that odd widths are covered too.
            Values::Divisors if edge & 31 == 0 || edge & 31 == 31 => edge & ones ^ 2,
            Values::Divisors => edge & ones,
            Values::Below(bound) => choice % bound,
            Values::Whole => float([1.0, -1.0, 2.0, -2.0][choice as usize % 4]),
        }
    }

    fn inputs(&mut self, is_extreme: bool) -> Vec<u8> {
        let mut bytes: Vec<u8> = (0..self.scratch / 8).flat_map(|_| self.random().to_le_bytes()).collect();
        for (ty, values) in self.operands.clone() {
            for _ in 0..ty.lanes.min {
                bytes.extend(&self.lane(ty, values, is_extreme).to_le_bytes()[..size(ty.lane())]);
            }
        }
        bytes
    }

    /// The output, with `None` for poison.
    fn interpret(&self, function: &Function, input: &[u8], settings: Settings) -> Result<Vec<Option<u8>>, String> {
        let (addresses, mut memory) = ([1 << 20, 1 << 21], Memory::new());
        memory.wrap(addresses[0], input);
        memory.add(addresses[1], vec![0x5a; self.output_size()]);
        interpret::run(function, &addresses, &mut memory, &settings).map_err(|fault| fault.to_string())?;
        let output = &memory.regions()[1];
        Ok(output.bytes().iter().enumerate().map(|(place, &byte)| (!output.is_poison(place)).then_some(byte)).collect())
    }

    #[allow(unsafe_code)]
    fn execute(&self, code: &Executable, input: &[u8]) -> Vec<Option<u8>> {
        let mut output = vec![0x5a; self.output_size()];
        // SAFETY: the interpreter has run the same function on the same bytes without a fault.
        unsafe { code.call(&[input.as_ptr() as u64, output.as_mut_ptr() as u64]) }.expect("a probe has no checks");
        output.into_iter().map(Some).collect()
    }

    fn compare(&self, expected: &[Option<u8>], found: &[Option<u8>]) -> Result<(), String> {
        let scratch = Type::I64.with_lanes(Lanes::fixed(self.scratch as u32 / 8));
        let mut start = 0;
        for ty in [scratch].iter().chain(&self.results) {
            for lane in 0..ty.lanes.min {
                let bytes = start..start + size(ty.lane());
                start = bytes.end;
                let read = |all: &[Option<u8>]| {
                    all[bytes.clone()].iter().rev().try_fold(0, |bits, &byte| Some(bits << 8 | u64::from(byte?)))
                };
                let (expected, found) = (read(expected), read(found));
                let is_nan = |bits: Option<u64>| {
                    ty.is_float() && bits.is_some_and(|bits| eval::float_value(bits, ty.element).is_nan())
                };
                if expected.is_some() && expected != found && !(is_nan(expected) && is_nan(found)) {
                    return Err(format!("lane {lane} of {ty} is {found:x?}, not {expected:x?}"));
                }
            }
        }
        Ok(())
    }

    pub fn check(mut self, target: &Target, natively: bool) -> Result<(), String> {
        self.function[self.block].terminator = Terminator::Return(Vec::new());
        verify(&self.function).map_err(|error| format!("the case is ill-formed: {error}"))?;
        let legal = lower(&self.function, target).map_err(|error| error.to_string())?.function;
        verify(&legal).map_err(|error| error.to_string())?;
        let code =
            natively.then(|| Executable::new(&self.function, target)).transpose().map_err(|error| error.to_string())?;
        (0..ROUNDS).try_for_each(|round| {
            let (input, settings) =
                (self.inputs(round == 0), Settings { fuse: target.fuses_multiply_add(), ..Settings::default() });
            let expected = self.interpret(&self.function, &input, settings)?;
            let found = match &code {
                Some(code) => self.execute(code, &input),
                None => self.interpret(&legal, &input, Settings { lowered: true, seed: round as u64, ..settings })?,
            };
            self.compare(&expected, &found)
        })
    }
}
