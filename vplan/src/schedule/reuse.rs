//! Chooses between a register and a load for what one iteration touches and the next reads.
//!
//! Both accesses run in every iteration of an innermost loop, and no other store may reach their memory while it runs.

use std::rc::Rc;

use super::counted::{Copies, Counted};
use super::{Reference, Schedule};
use crate::clean::Replacements;
use crate::ir::*;
use crate::nest::{Conditions, Subscript};

impl Schedule<'_> {
    /// Takes a load of what the last iteration stored from a register. Returns whether there was one.
    pub(super) fn carry_stores(&mut self, id: usize, references: &[Reference]) -> bool {
        self.carry(id, references, true).is_some()
    }

    /// Does so for each load of what the last iteration loaded.
    pub(super) fn keep(&mut self, header: Block) -> Option<()> {
        let mut kept = None;
        while let Some(id) = self.cfg.innermost_loop(header)
            && self.carry(id, &self.references(id), false).is_some()
        {
            self.settle();
            kept = Some(());
        }
        kept
    }

    /// The pairs of a load and an access, which `writes` or not, to the same memory an iteration earlier. The load
    /// furthest behind is first.
    pub(super) fn reuses<'r>(&self, id: usize, references: &'r [Reference], writes: bool) -> Vec<[&'r Reference; 2]> {
        let (role, is_single) = (self.role(id), self.cfg.loops[id].header == self.cfg.loops[id].latches[0]);
        let follows = |load: &Reference, source: &Reference| {
            let (step, [ahead, behind]) = (load.subscript.step(role.number), [&source.subscript, &load.subscript]);
            ahead.base == behind.base
                && ahead.offset == &behind.offset + &step
                && load.subscript.moves_with(role.number)
        };
        // Within a jammed loop a class stands for several addresses.
        let is_exact = is_single && self.chain(Some(id)).all(|each| self.role(each).span == 1);
        let pairs = itertools::iproduct!(references.iter().enumerate(), references.iter().enumerate());
        let pairs = pairs.filter(|&((place, load), (later, source))| {
            let is_pair = is_exact && !load.writes && source.writes == writes && (place < later || !writes);
            is_pair && self.cell(load).1 == self.cell(source).1 && follows(load, source)
        });
        let mut pairs: Vec<_> = pairs.map(|(load, source)| [load.1, source.1]).collect();
        pairs.sort_by_cached_key(|[load, _]| references.iter().any(|other| follows(other, load)));
        pairs
    }

    fn carry(&mut self, id: usize, references: &[Reference], writes: bool) -> Option<()> {
        let (own, order) = (self.counted(id)?, self.standing(self.cfg.loops[id].parent));
        let ([load, source], needs) = self.reuses(id, references, writes).into_iter().find_map(|[load, source]| {
            let (mut others, mut needs) =
                (references.iter().filter(|other| other.value != source.value), Conditions::default());
            others.all(|other| !self.depends([load, other], &order, &mut needs)).then_some(([load, source], needs))
        })?;
        let (next, function) = (self.contents(source), &mut self.function);
        let mut first = Copies::default();
        first.values.insert(own.counter, own.entry(function).arguments[own.place]);
        let start = copy_before(function, &own, &mut first, load.value);
        let parameter = function.add_block_parameter(own.header, function[start].ty);
        function[parameter].origin = function[start].origin;
        own.entry(function).arguments.push(start);
        own.back_edge(function).arguments.push(next);
        let mut replacements = Replacements::default();
        replacements.insert(load.value, parameter);
        self.remove(references, &[load.value]);
        replacements.apply(&mut self.function);
        self.rely_on(&needs);
        Some(())
    }

    /// Loads again each value that the source hands from a load to the next iteration.
    pub(super) fn reload(&mut self, header: Block) -> Option<()> {
        let mut reloaded = None;
        while let Some(id) = self.cfg.innermost_loop(header)
            && (0..self.function[header].parameters.len()).any(|place| self.reload_one(id, place).is_some())
        {
            self.settle();
            reloaded = Some(());
        }
        reloaded
    }

    /// The loads that give a parameter of the loop `id` its first and its next value, if they are a step apart.
    pub(super) fn handed_on(&self, id: usize, place: usize) -> Option<[Reference; 2]> {
        let (own, number) = (self.counted_from_zero(id)?, self.role(id).number);
        let loads = [own.preheader, own.latch].map(|block| {
            let (data, value) = (&self.function[block], self.function[block].terminator.edges()[0].arguments[place]);
            self.reference(value, block).filter(|_| data.instructions.contains(&value))
        });
        let [Some(first), Some(next)] = loads else { return None };
        let (step, start) = next.subscript.offset.by_counter(number);
        let is_exact = own.header == own.latch && self.chain(Some(id)).all(|each| self.role(each).span == 1);
        let is_behind = first.subscript.base == next.subscript.base && first.subscript.offset == &start - &step;
        (is_exact && is_behind && step.as_constant().is_some()).then_some([first, next])
    }

    fn reload_one(&mut self, id: usize, place: usize) -> Option<()> {
        let ([first, next], own, mut needs) = (self.handed_on(id, place)?, self.counted(id)?, Conditions::default());
        let before =
            self.function[own.preheader].instructions.iter().filter_map(|&value| self.reference(value, own.preheader));
        let references: Vec<_> = before.chain(self.references(id)).collect();
        [&first, &next].iter().all(|load| self.is_read_only(load, &references, id, &mut needs)).then_some(())?;

        let (step, nest) = (next.subscript.step(self.role(id).number), &mut *self.copy.nest.borrow_mut());
        nest.subscripts
            .push(Some(Rc::new(Subscript { offset: &next.subscript.offset - &step, ..(*next.subscript).clone() })));
        let (function, class) = (&mut self.function, u16::try_from(nest.subscripts.len()).ok()?);
        let [early, late] = [&first, &next].map(|load| function[load.value].op.access().expect("it is a load"));
        let Instruction { ty, origin, ref operands, .. } = function[next.value];
        let (address, rest) = (operands[0], std::mem::take(&mut function[own.header].instructions));
        // The address is all that the load needs, and that needs only the counter.
        let mut copies = Copies::default();
        let address = copy_into(function, own.header, &rest, &mut copies, address);
        let mut cursor = Cursor { function, block: own.header, origin };
        let back = cursor.index(-step.constant() as u64);
        let address = cursor.offset(address, back);
        let loaded =
            cursor.emit(Op::Load(Access { class, align: early.align.min(late.align), ..late }), ty, &[address]);
        function[own.header].instructions.extend(rest);
        let mut replacements = Replacements::default();
        replacements.insert(function[own.header].parameters[place], loaded);
        replacements.apply(function);
        self.rely_on(&needs);
        Some(())
    }
}

/// Copies `value`, and what it needs of a loop with one block, to the preheader.
fn copy_before(function: &mut Function, own: &Counted, copies: &mut Copies, value: Value) -> Value {
    copy_into(function, own.preheader, &function[own.header].instructions.clone(), copies, value)
}

/// Copies `value`, and what it needs of `body`, to the end of `block`.
pub(super) fn copy_into(
    function: &mut Function,
    block: Block,
    body: &[Value],
    copies: &mut Copies,
    value: Value,
) -> Value {
    if copies.values.contains_key(&value) || !body.contains(&value) {
        return copies.of(value);
    }
    function[value]
        .operands
        .clone()
        .into_iter()
        .for_each(|operand| _ = copy_into(function, block, body, copies, operand));
    let copy = copies.add(function, value);
    function[block].instructions.push(copy);
    copy
}
