//! The values of a running function, and the lane-wise operations on them.
//!
//! The interpreter is itself a graph that operations can be [emitted](Emit) into: emitting one computes it. That is
//! how a compound runs its expansion.

use std::ops::Range;

use super::{Cause, Host, Lane, Memory, STACK_BYTES, Settings, promises};
use crate::ir::eval::{self, NoValue};
use crate::ir::*;

pub(super) struct Interpreter<'a, 'm> {
    pub function: &'a Function,
    pub memory: &'a mut Memory<'m>,
    pub settings: Settings,
    pub froze_poison: bool,
    pub moved_nan: bool,
    stack_bytes: u64,
    /// A row per value of the function, then one per step of the expansions in progress.
    slots: Vec<Slot>,
    /// The operations of those steps.
    steps: Vec<Op>,
    lanes: Vec<Lane>,
    /// A buffer for results, kept between operations.
    scratch: Vec<Lane>,
    /// The first fault in the expansions in progress.
    fault: Option<Cause>,
    garbage: u64,
}

struct Slot {
    ty: Type,
    lanes: Range<usize>,
}

/// Mixes the bits of `state`, as SplitMix64 does.
pub(super) fn scramble(state: u64) -> u64 {
    let mix = |bits: u64, shift: u32| bits ^ bits >> shift;
    let bits = mix(state.wrapping_add(0x9e37_79b9_7f4a_7c15), 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    mix(mix(bits, 27).wrapping_mul(0x94d0_49bb_1331_11eb), 31)
}

impl<'a, 'm> Interpreter<'a, 'm> {
    pub fn new(function: &'a Function, memory: &'a mut Memory<'m>, settings: Settings) -> Self {
        let mut interpreter = Self {
            function,
            memory,
            settings,
            froze_poison: false,
            moved_nan: false,
            stack_bytes: 0,
            slots: Vec::with_capacity(function.values.len()),
            steps: Vec::new(),
            lanes: Vec::new(),
            scratch: Vec::new(),
            fault: None,
            garbage: settings.seed,
        };
        for row in &function.values {
            let count = match &row.op {
                Op::Call(callee) => callee.results.iter().map(|&ty| interpreter.count(ty)).sum(),
                _ => interpreter.count(row.ty),
            };
            let value = interpreter.add_slot(row.ty, count);
            if row.op.floats() {
                interpreter.compute(value, row).expect("a constant cannot fault");
            }
        }
        interpreter
    }

    /// How many lanes a value of this type has.
    pub fn count(&self, ty: Type) -> usize {
        if ty == Type::VOID { 0 } else { ty.lanes.count(self.settings.vscale) as usize }
    }

    /// The lane type as [`eval`] knows it, which has no pointers of other widths.
    pub fn element(&self, ty: Type) -> Scalar {
        if ty.is_pointer() { Scalar::Int(self.function.pointer_bits) } else { ty.element }
    }

    pub fn lanes(&self, value: Value) -> &[Lane] {
        &self.lanes[self.slots[value.index()].lanes.clone()]
    }

    /// A lane of `value`; a scalar stands for every lane.
    pub fn lane(&self, value: Value, lane: usize) -> Lane {
        let lanes = self.lanes(value);
        lanes[if lanes.len() == 1 { 0 } else { lane }]
    }

    /// The scalar `value`, used in a `role` that poison must not have.
    pub fn defined(&self, value: Value, role: &'static str) -> Result<u64, Cause> {
        self.lanes(value)[0].ok_or(Cause::Poison(role))
    }

    /// How many of `count` lanes the instruction's explicit length leaves on.
    pub fn length(&self, instruction: &Instruction, count: usize) -> Result<usize, Cause> {
        let Some(length) = instruction.length else { return Ok(count) };
        let length = self.defined(length, "a vector length")?;
        if length <= count as u64 { Ok(length as usize) } else { Err(Cause::Length(length)) }
    }

    /// Gives `parameters` these lanes, each cut to its width.
    pub fn assign(&mut self, parameters: &[Value], arguments: &[u64]) -> Result<(), Cause> {
        let taken = parameters.iter().map(|&value| self.lanes(value).len()).sum();
        if arguments.len() != taken {
            return Err(Cause::Arguments { given: arguments.len(), taken });
        }
        let mut arguments = arguments.iter();
        for &parameter in parameters {
            let width = self.width_mask(self.type_of(parameter));
            let lanes = &mut self.lanes[self.slots[parameter.index()].lanes.clone()];
            lanes.iter_mut().zip(&mut arguments).for_each(|(lane, bits)| *lane = Some(bits & width));
        }
        Ok(())
    }

    /// Copies `arguments` to `parameters`, all at once.
    pub fn pass(&mut self, arguments: &[Value], parameters: &[Value]) {
        self.scratch.clear();
        for argument in arguments {
            self.scratch.extend_from_slice(&self.lanes[self.slots[argument.index()].lanes.clone()]);
        }
        let mut rest = &self.scratch[..];
        for parameter in parameters {
            let lanes = &mut self.lanes[self.slots[parameter.index()].lanes.clone()];
            let (passed, later) = rest.split_at(lanes.len());
            lanes.copy_from_slice(passed);
            rest = later;
        }
    }

    /// Runs an instruction of the function.
    pub fn execute(&mut self, value: Value, host: &mut Host) -> Result<(), Cause> {
        let instruction = &self.function[value];
        match &instruction.op {
            Op::Call(callee) => self.call(value, callee, &instruction.operands, host),
            _ => self.compute(value, instruction),
        }
    }

    fn call(&mut self, value: Value, callee: &Callee, operands: &[Value], host: &mut Host) -> Result<(), Cause> {
        let place = self.slots[value.index()].lanes.clone();
        let arguments: Option<Vec<u64>> = operands.iter().flat_map(|&operand| self.lanes(operand)).copied().collect();
        let Some(arguments) = arguments else {
            self.lanes[place].fill(None);
            return if callee.effects.is_empty() { Ok(()) } else { Err(Cause::Poison("an argument")) };
        };
        let results = host(callee, &arguments, self.memory).filter(|lanes| lanes.len() == place.len());
        let widths = callee.results.iter().flat_map(|&ty| std::iter::repeat_n(self.width_mask(ty), self.count(ty)));
        let results: Vec<Lane> =
            results.ok_or(Cause::Call)?.iter().zip(widths).map(|(x, width)| Some(x & width)).collect();
        self.lanes[place].copy_from_slice(&results);
        Ok(())
    }

    fn compute(&mut self, value: Value, instruction: &Instruction) -> Result<(), Cause> {
        let mut out = std::mem::take(&mut self.scratch);
        out.clear();
        self.evaluate(instruction, &mut out)?;
        let ty = instruction.ty;
        if !instruction.flags.is_empty() && !self.settings.lowered {
            promises::enforce(self, instruction, &mut out);
        }
        let freezes = instruction.op == Op::Unary(UnaryOp::Freeze);
        if freezes || self.settings.lowered && ty.is_vector() {
            for lane in out.iter_mut().filter(|lane| lane.is_none()) {
                self.garbage = scramble(self.garbage);
                self.froze_poison |= freezes;
                *lane = Some(self.garbage & self.width_mask(ty));
            }
        }
        self.lanes[self.slots[value.index()].lanes.clone()].copy_from_slice(&out);
        self.scratch = out;
        Ok(())
    }

    fn evaluate(&mut self, instruction: &Instruction, out: &mut Vec<Lane>) -> Result<(), Cause> {
        let (ty, operands) = (instruction.ty, &instruction.operands[..]);
        match &instruction.op {
            Op::Const(bits) => out.resize(self.count(ty), Some(*bits)),
            Op::ConstLanes(lanes) => out.extend(lanes.iter().copied().map(Some)),
            Op::Poison => out.resize(self.count(ty), None),
            Op::Symbol(symbol) => out.push(Some(self.memory.symbol(symbol))),
            &Op::StackSlot(bytes) => {
                self.stack_bytes += u64::from(bytes);
                let slot = (self.stack_bytes <= STACK_BYTES).then(|| self.memory.stack_slot(bytes as usize));
                out.push(Some(slot.ok_or(Cause::StackLimit)?));
            }
            Op::Cast(CastOp::Bitcast) => self.bitcast(operands[0], ty, out),
            op @ (Op::Unary(_) | Op::Binary(_) | Op::Compare(_) | Op::Cast(_) | Op::Fma) => {
                self.by_lane(op, ty, operands, out)?;
            }
            Op::PtrAdd => self.by_lane(&Op::Binary(BinaryOp::Add), ty, operands, out)?,
            Op::Select => {
                let length = self.length(instruction, self.count(ty))?;
                out.extend((0..self.count(ty)).map(|lane| {
                    let holds = lane < length && self.lane(operands[0], lane)? != 0;
                    self.lane(operands[if holds { 1 } else { 2 }], lane)
                }));
            }
            Op::Compound(Compound::MulAdd) if self.settings.fuse => self.by_lane(&Op::Fma, ty, operands, out)?,
            Op::Compound(_) | Op::Machine(_) | Op::Shading(_) => self.expand(instruction, out)?,
            Op::Field(field) => {
                let Op::Call(callee) = &self.function[operands[0]].op else { return Err(Cause::Call) };
                let before: usize = callee.results[..usize::from(*field)].iter().map(|&ty| self.count(ty)).sum();
                out.extend(&self.lanes(operands[0])[before..][..self.count(ty)]);
            }
            op => match op.access() {
                Some(access) if ty == Type::VOID => self.store(instruction, access)?,
                Some(access) => self.load(instruction, access, out)?,
                None => self.across_lanes(instruction, out)?,
            },
        }
        Ok(())
    }

    fn by_lane(&self, op: &Op, ty: Type, operands: &[Value], out: &mut Vec<Lane>) -> Result<(), Cause> {
        let (from, to) = (self.element(self.type_of(operands[0])), self.element(ty));
        let [xs, ys, zs] = [0, 1, 2].map(|place| self.lanes(operands[place.min(operands.len() - 1)]));
        for ((&x, &y), &z) in xs.iter().zip(ys).zip(zs) {
            let (Some(x), Some(y), Some(z)) = (x, y, z) else {
                check_poison_division(op, y, self.width_mask(ty))?;
                out.push(None);
                continue;
            };
            out.push(match eval::lane(op, from, to, &[x, y, z][..operands.len()]) {
                Some(Ok(bits)) => Some(bits),
                Some(Err(NoValue::Undefined)) => return Err(Cause::Division),
                Some(Err(NoValue::Poison)) | None => None,
            });
        }
        Ok(())
    }

    fn expand(&mut self, instruction: &Instruction, out: &mut Vec<Lane>) -> Result<(), Cause> {
        let (slots, steps, lanes) = (self.slots.len(), self.steps.len(), self.lanes.len());
        let result = match &instruction.op {
            Op::Compound(Compound::Math(math)) => {
                Some(math.expand_straight(self, &instruction.operands, self.settings.fuse))
            }
            op => op.expand(self, instruction.ty, &instruction.operands),
        };
        if let Some(result) = result {
            out.extend(self.lanes(result));
        }
        self.slots.truncate(slots);
        self.steps.truncate(steps);
        self.lanes.truncate(lanes);
        self.fault.take().map_or(Ok(()), Err)
    }

    fn add_slot(&mut self, ty: Type, count: usize) -> Value {
        self.slots.push(Slot { ty, lanes: self.lanes.len()..self.lanes.len() + count });
        self.lanes.resize(self.lanes.len() + count, None);
        Value(self.slots.len() as u32 - 1)
    }

    /// The bits that a lane of this type has.
    pub fn width_mask(&self, ty: Type) -> u64 {
        low_bits(ty.element.bits(self.function.pointer_bits))
    }
}

/// Poison could be any value, so a division that has it as an operand must be safe for all of them.
fn check_poison_division(op: &Op, divisor: Lane, minus_one: u64) -> Result<(), Cause> {
    match (op, divisor) {
        (Op::Binary(op), None) if op.divides() => Err(Cause::Poison("a divisor")),
        (Op::Binary(op), Some(0)) if op.divides() => Err(Cause::Division),
        (Op::Binary(BinaryOp::SDiv | BinaryOp::SRem), Some(bits)) if bits == minus_one => Err(Cause::Division),
        _ => Ok(()),
    }
}

impl Emit for Interpreter<'_, '_> {
    type Value = Value;

    fn index_type(&self) -> Type {
        self.function.index_type()
    }

    fn type_of(&self, value: Value) -> Type {
        self.slots[value.index()].ty
    }

    fn definition(&self, value: Value) -> Option<(&Op, &[Value])> {
        let op = match value.index().checked_sub(self.function.values.len()) {
            Some(step) => &self.steps[step],
            None => &self.function[value].op,
        };
        op.floats().then_some((op, &[]))
    }

    fn append(&mut self, op: Op, ty: Type, operands: &[Value], flags: Flags) -> Value {
        let value = self.add_slot(ty, self.count(ty));
        self.steps.push(op.clone());
        let result = self.compute(value, &Instruction { flags, ..Instruction::new(op, ty, operands) });
        self.fault = self.fault.or(result.err());
        value
    }

    // No folding: the interpreter is what folds are checked against.
    fn emit_with(&mut self, op: Op, ty: Type, operands: &[Value], flags: Flags) -> Value {
        self.append(op, ty, operands, flags)
    }
}
