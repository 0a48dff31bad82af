//! Drops dead instructions, and folds the rest into the forms of their users.

mod flags;
mod order;

use smallvec::SmallVec;
use vplan_core::ir::*;
use vplan_costmodel::{Family, Target};

use crate::form::storage_bits;
use crate::legalize::InstructionSet;
use crate::{Address, Form, Inactive, Lowered, Operand, Selected, Site, WriteMask};

/// Fills in [`Lowered::blocks`].
pub(crate) fn select(mut lowered: Lowered, target: &Target, instruction_set: &dyn InstructionSet) -> Lowered {
    let mut uses = remove_dead(&mut lowered);
    // An in-order core needs the parts interleaved, to hide their latencies.
    if target.pipeline().core.window.is_some() {
        order::order_by_need(&mut lowered.function, &lowered.cfg.order);
    }
    let in_flags = flags::keep_in_flags(&lowered, &mut uses);
    let mut selector = Selector {
        lowered: &lowered,
        function: &lowered.function,
        target,
        instruction_set,
        places: places(&lowered),
        is_needed: vec![false; uses.len()],
        read_in: vec![None; uses.len()],
        uses,
        in_flags,
        here: Position::default(),
    };
    // Users come before definitions in this order, so a value is selected only once something is known to read it.
    let mut blocks = vec![Vec::new(); lowered.function.blocks.len()];
    for &block in lowered.cfg.order.iter().rev() {
        blocks[block.index()] = selector.select_block(block);
    }
    Lowered { blocks, ..lowered }
}

/// Returns how often each value is then read.
fn remove_dead(lowered: &mut Lowered) -> Vec<u32> {
    let Function { values, blocks, .. } = &mut lowered.function;
    let mut uses = vec![0; values.len()];
    for block in lowered.cfg.order.iter().rev() {
        let block = &mut blocks[block.index()];
        block.terminator.inputs().for_each(|input| uses[input.index()] += 1);
        for value in block.instructions.iter().rev() {
            if uses[value.index()] > 0 || values[value.index()].op.effects().must_run() {
                values[value.index()].inputs().for_each(|input| uses[input.index()] += 1);
            } else {
                lowered.forms[value.index()] = None;
            }
        }
        block.instructions.retain(|value| lowered.forms[value.index()].is_some());
    }
    uses
}

/// A stretch of a block in which memory does not change.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Position {
    block: Option<Block>,
    writes_before: u32,
}

fn places(lowered: &Lowered) -> Vec<Position> {
    let function = &lowered.function;
    let mut places = vec![Position::default(); function.values.len()];
    for &block in &lowered.cfg.order {
        let mut writes_before = 0;
        for &value in &function[block].instructions {
            places[value.index()] = Position { block: Some(block), writes_before };
            writes_before += u32::from(function[value].op.effects().must_run());
        }
    }
    places
}

struct Selector<'a> {
    lowered: &'a Lowered,
    function: &'a Function,
    target: &'a Target,
    instruction_set: &'a dyn InstructionSet,
    places: Vec<Position>,
    uses: Vec<u32>,
    in_flags: Vec<bool>,
    is_needed: Vec<bool>,
    /// A row per value: the block of the selected instruction that was last seen to read it.
    read_in: Vec<Option<Block>>,
    /// Where the instruction that is being selected runs.
    here: Position,
}

impl Selector<'_> {
    fn select_block(&mut self, block: Block) -> Vec<Selected> {
        let BlockData { instructions, terminator, .. } = &self.function[block];
        let mut backwards = Vec::with_capacity(instructions.len());
        terminator.inputs().for_each(|input| self.is_needed[input.index()] = true);
        let writes = instructions.iter().filter(|&&value| self.function[value].op.effects().must_run()).count();
        self.here = Position { block: Some(block), writes_before: writes as u32 };
        if let Terminator::Branch(condition, _) = *terminator {
            self.select_condition(condition, &mut backwards);
        }
        let (end, mut steps) = (backwards.len(), Vec::new());
        for &value in instructions.iter().rev() {
            let instruction = &self.function[value];
            // A pointer that steps for the next block does so last, since accesses here may still read the old one.
            let is_step = instruction.op == Op::PtrAdd && self.function[instruction.operands[1]].op.floats();
            if is_step && self.is_needed[value.index()] && self.read_in[value.index()] != Some(block) {
                self.here = self.places[value.index()];
                steps.push(self.select_value(value));
            } else if self.is_needed[value.index()] || instruction.op.effects().must_run() {
                self.here = self.places[value.index()];
                backwards.push(self.select_value(value));
                if instruction.op == Op::Select && !instruction.ty.is_vector() {
                    self.select_condition(instruction.operands[0], &mut backwards);
                }
            }
        }
        backwards.splice(end..end, steps);
        backwards.reverse();
        backwards
    }

    /// Puts a test just before its reader, if its outcome is to stay in the flags.
    fn select_condition(&mut self, condition: Value, backwards: &mut Vec<Selected>) {
        if self.in_flags[condition.index()] {
            backwards.push(Selected { in_flags: true, ..self.select_value(condition) });
            self.is_needed[condition.index()] = false;
        }
    }

    /// Whether `value` is defined in this block and read once.
    fn is_private(&self, value: Value) -> bool {
        self.uses[value.index()] == 1 && self.places[value.index()].block == self.here.block
    }

    fn form(&self, value: Value) -> &'static Form {
        self.lowered.forms[value.index()].expect("every instruction in a block has a form")
    }

    fn select_value(&mut self, value: Value) -> Selected {
        let (operation, folded_mask) =
            self.under_write_mask(value).map_or((value, None), |(operation, mask)| (operation, Some(mask)));
        let (form, instruction) = (self.form(operation), &self.function[operation]);
        let site = Site { function: self.function, instruction, target: self.target };
        let mut operands: SmallVec<[Operand; 4]> = instruction.operands.iter().copied().map(Operand::Value).collect();
        let folds_load = self.fold_operands(&site, form, &mut operands);
        self.fold_address(operation, &mut operands);

        let is_register = |mask: &Value| self.function[*mask].ty.is_int();
        operands.extend(
            instruction
                .mask
                .filter(|mask| !is_register(mask))
                .into_iter()
                .chain(instruction.length)
                .map(Operand::Value),
        );
        operands.extend(form.control.and_then(|control| control(&site)).map(Operand::Immediate));
        let inactive = if matches!(instruction.op, Op::Load(_)) { Inactive::Zeroed } else { Inactive::Implied };
        let own_mask = instruction.mask.filter(is_register).map(|mask| WriteMask { mask, inactive });
        let operand_mask = form
            .folds
            .mask_operand
            .map(|(place, inactive)| WriteMask { mask: instruction.operands[usize::from(place)], inactive });

        let (load, own): (_, &[_]) = match instruction.op {
            Op::Broadcast if folds_load && instruction.ty.bits() >= 32 => (Family::LoadBroadcast, &[]),
            _ => (Family::LoadOperand, form.families),
        };
        let families = folds_load.then_some(&load).into_iter().chain(own);
        let widest = site.widest();
        let sized = if widest.is_vector() || instruction.op.access().is_none() {
            widest
        } else {
            self.scalar_data(instruction)
        };
        let classes = families.map(|&family| self.target.class(family, sized)).collect();
        let write_mask = folded_mask.or(own_mask).or(operand_mask);
        let selected = Selected { form, value, operation, operands, write_mask, in_flags: false, classes };
        for input in selected.inputs() {
            (self.is_needed[input.index()], self.read_in[input.index()]) = (true, self.here.block);
        }
        selected
    }

    fn scalar_data(&self, access: &Instruction) -> Type {
        if access.ty == Type::VOID { self.function[access.operands[1]].ty } else { access.ty }
    }

    /// The operation that a select, or an `and` of masks, can be the write mask of.
    fn under_write_mask(&self, value: Value) -> Option<(Value, WriteMask)> {
        let instruction = &self.function[value];
        let can_mask = |operation: Value| self.is_private(operation) && self.form(operation).folds.write_mask;
        match (&instruction.op, &instruction.operands[..]) {
            _ if !instruction.ty.is_vector() || instruction.length.is_some() => None,
            (Op::Binary(BinaryOp::And), &[x, y]) if instruction.ty.element == Scalar::Int(1) => {
                let (operation, mask) = [(y, x), (x, y)].into_iter().find(|&(operation, _)| can_mask(operation))?;
                Some((operation, WriteMask { mask, inactive: Inactive::Implied }))
            }
            (Op::Select, &[mask, operation, otherwise]) if self.function[mask].ty.is_int() && can_mask(operation) => {
                let (masked, form) = (&self.function[operation], self.form(operation));
                let own_mask =
                    form.folds.mask_operand.map(|(place, _)| masked.operands[usize::from(place)]).or(masked.mask);
                let can_move =
                    masked.op.access().is_none() || (own_mask.is_some() && self.places[operation.index()] == self.here);
                let inactive = match form.encoding.tied_operand() {
                    _ if self.function[otherwise].op == Op::Const(0) => Inactive::Zeroed,
                    Some(place) => Some(Inactive::Implied)
                        .filter(|_| masked.operands[place] == otherwise && (place == 2 || !form.folds.commutes))?,
                    None => Inactive::Merged(otherwise),
                };
                (can_move && own_mask.is_none_or(|own| own == mask))
                    .then_some((operation, WriteMask { mask, inactive }))
            }
            _ => None,
        }
    }

    /// Folds an immediate and a load. Returns whether it folded a load.
    fn fold_operands(&self, site: &Site, form: &Form, operands: &mut [Operand]) -> bool {
        let inputs = &site.instruction.operands;
        if let Some((place, (least, greatest))) = form.folds.immediate
            && let Some(bits) = site.constant(place.into())
        {
            let ty = site.operand(place.into()).ty;
            let number = if ty.is_boolean() { bits as i64 } else { sign_extend(bits, ty.bits()) };
            if (least..=greatest).contains(&number) {
                operands[usize::from(place)] = Operand::Immediate(number);
            }
        }
        let Some(place) = form.folds.memory.map(usize::from) else { return false };
        let can_swap = form.folds.commutes && place < 2 && matches!(operands[place], Operand::Value(_));
        if let Some(memory) = self.as_memory(site, form, inputs[place]) {
            operands[place] = memory;
        } else if let Some(memory) = can_swap.then(|| self.as_memory(site, form, inputs[1 - place])).flatten() {
            (operands[1 - place], operands[place]) = (operands[place], memory);
        } else {
            return false;
        }
        true
    }

    /// The memory operand that can stand for `value`.
    fn as_memory(&self, site: &Site, form: &Form, mut value: Value) -> Option<Operand> {
        let is_vector = self.function[value].ty.is_vector();
        // An instruction on part of a register would read the whole register's worth.
        if is_vector && storage_bits(site.widest(), self.function.pointer_bits) < 128 {
            return None;
        }
        let mut broadcast = false;
        while self.is_private(value) {
            let instruction = &self.function[value];
            match instruction.op {
                Op::Cast(CastOp::Bitcast) if is_vector && !broadcast && self.form(value).families.is_empty() => {}
                Op::Broadcast
                    if form.folds.broadcast
                        && instruction.ty.bits() == site.source().bits()
                        && self.instruction_set.uses_mask_register(self.target, instruction.ty) =>
                {
                    broadcast = true;
                }
                Op::Load(access)
                    if access.kind != AccessKind::Volatile
                        && self.instruction_set.folds_load(self.target, access, instruction.ty)
                        && instruction.mask.or(instruction.length).is_none() =>
                {
                    let address = self.address(instruction.operands[0], instruction.ty);
                    return (self.places[value.index()] == self.here).then_some(Operand::Memory {
                        address,
                        access: value,
                        broadcast,
                    });
                }
                _ => return None,
            }
            value = instruction.operands[0];
        }
        None
    }

    fn fold_address(&self, access: Value, operands: &mut [Operand]) {
        let instruction = &self.function[access];
        let address = match instruction.op {
            Op::Load(_) | Op::Store(_) => self.address(instruction.operands[0], self.scalar_data(instruction)),
            Op::Gather(_, scale) | Op::Scatter(_, scale) => {
                let [base, indices] = [0, 1].map(|place| instruction.operands[place]);
                match self.function[base].ty.is_vector() {
                    true => Address { base: None, index: Some(base), scale: 1, displacement: 0 },
                    false => Address { base: Some(base), index: Some(indices), scale, displacement: 0 },
                }
            }
            _ => return,
        };
        operands[0] = Operand::Memory { address, access, broadcast: false };
    }

    /// The richest address for `pointer` that an access of `ty` can take.
    fn address(&self, pointer: Value, ty: Type) -> Address {
        let mut address = Address { base: Some(pointer), index: None, scale: 1, displacement: 0 };
        // A few steps reach all that an address can hold, and keep long chains of sums from taking quadratic time.
        for _ in 0..6 {
            match self.enrich(address).filter(|richer| self.instruction_set.addresses(richer, ty)) {
                Some(richer) => address = richer,
                None => break,
            }
        }
        address
    }

    /// `address` with one more operation folded into it.
    fn enrich(&self, address: Address) -> Option<Address> {
        let constant = |value: Value| match self.function[value] {
            Instruction { op: Op::Const(bits), ty, .. } => i32::try_from(sign_extend(bits, ty.bits())).ok(),
            _ => None,
        };
        let displaced = |by: i32, scale: u8| address.displacement.checked_add(by.checked_mul(scale.into())?);
        // What is computed outside the block may be loop-invariant, and one register is better than two.
        let is_local = |value: Value| self.places[value.index()].block == self.here.block;
        if let Some(index) = address.index.filter(|&index| is_local(index))
            && let (Op::Binary(op), &[x, y]) = (&self.function[index].op, &self.function[index].operands[..])
        {
            match (op, constant(y)) {
                (BinaryOp::Shl, Some(shift @ 1..=3)) if address.scale << shift <= 8 => {
                    return Some(Address { index: Some(x), scale: address.scale << shift, ..address });
                }
                (BinaryOp::Add, Some(by)) => {
                    return Some(Address { index: Some(x), displacement: displaced(by, address.scale)?, ..address });
                }
                _ => {}
            }
        }
        let base = address.base?;
        let (Op::PtrAdd, &[inner, bytes]) = (&self.function[base].op, &self.function[base].operands[..]) else {
            return None;
        };
        match constant(bytes) {
            Some(by) => Some(Address { base: Some(inner), displacement: displaced(by, 1)?, ..address }),
            None if address.index.is_none() && is_local(base) => {
                Some(Address { base: Some(inner), index: Some(bytes), ..address })
            }
            None => None,
        }
    }
}
