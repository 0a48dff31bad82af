//! Restates interleaved accesses by member, before legalization.
//!
//! Such an access is wider than a register and yet must not be split like other wide ones. As a strided access with
//! extra operands, the legalizer splits its lanes, mask and length like any other's, and
//! [`groups::place`](super::groups::place) then makes one wide access of each piece again.
//!
//! ```text
//! Deinterleave(Load(p))           becomes  LoadStrided(p, stride, member)
//! Store(p, Interleave(x0, x1..))  becomes  StoreStrided(p, stride, x0, x1..)
//! ```
//!
//! Where no instruction takes the group, each member of a scalable one becomes an ordinary strided access.

use smallvec::{SmallVec, smallvec};
use vplan_core::ir::BinaryOp::*;
use vplan_core::ir::*;

type Values = SmallVec<[Value; 8]>;

/// An access whose members all have one mask and one length.
pub struct Shape {
    /// The type of each member.
    pub member: Type,
    pub factor: u8,
    /// How many of the members are read or written.
    pub used: usize,
    pub has_mask: bool,
}

/// `function` with its interleaved accesses restated, if it has any. `takes` says which ones have an instruction.
pub fn prepare(function: &Function, takes: &dyn Fn(&Shape) -> bool) -> Option<Function> {
    let placed = || function.blocks.iter().flat_map(|block| &block.instructions).copied();
    placed().find(|&value| matches!(function[value].op, Op::Interleave | Op::Deinterleave { .. }))?;
    let mut members = vec![Values::new(); function.values.len()];
    for value in placed().filter(|&value| matches!(function[value].op, Op::Deinterleave { .. })) {
        members[function[value].operands[0].index()].push(value);
    }
    let (mut prepared, uses) = (function.clone(), function.use_counts());
    let mut is_moved = vec![false; function.values.len()];
    for block in cfg::Cfg::of(function).order {
        prepared[block].instructions.clear();
        for &value in &function[block].instructions {
            let cursor = Cursor { function: &mut prepared, block, origin: function[value].origin };
            let (mut restater, members) = (Restater { cursor, takes }, &members[value.index()]);
            let restated = match function[value].op {
                Op::Load(_) if members.len() == uses[value.index()] as usize => {
                    restater.load(&function[value], members)
                }
                Op::Store(_) => restater.store(&function[value]),
                _ => None,
            };
            match restated {
                Some(()) => members.iter().for_each(|member| is_moved[member.index()] = true),
                None if is_moved[value.index()] => {}
                None => prepared[block].instructions.push(value),
            }
        }
    }
    remove_unread(&mut prepared);
    Some(prepared)
}

/// The wide masks and vectors that are left over may have types that cannot be legalized.
fn remove_unread(function: &mut Function) {
    let mut is_read = vec![false; function.values.len()];
    let mut pending = Vec::new();
    for block in &function.blocks {
        let effects = block.instructions.iter().copied().filter(|&value| function[value].op.effects().must_run());
        pending.extend(effects.chain(block.terminator.inputs()));
    }
    while let Some(value) = pending.pop() {
        if !std::mem::replace(&mut is_read[value.index()], true) {
            pending.extend(function[value].inputs());
        }
    }
    function.blocks.iter_mut().for_each(|block| block.instructions.retain(|value| is_read[value.index()]));
}

struct Restater<'a> {
    cursor: Cursor<'a>,
    takes: &'a dyn Fn(&Shape) -> bool,
}

/// The lanes that one member touches.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Active {
    mask: Option<Value>,
    length: Option<Value>,
}

/// How a wide access is restated.
struct Members {
    access: Access,
    pointer: Value,
    stride: Value,
    bytes: u64,
    active: SmallVec<[Active; 8]>,
    is_group: bool,
}

impl Restater<'_> {
    fn load(&mut self, load: &Instruction, users: &[Value]) -> Option<()> {
        let ty = self.cursor.type_of(*users.first()?);
        users.iter().all(|&user| self.cursor.type_of(user) == ty).then_some(())?;
        let members = self.members(load, ty, (load.ty.lanes.min / ty.lanes.min) as u8, users.len())?;
        for &user in users {
            let Op::Deinterleave { member, .. } = self.cursor.function[user].op else { continue };
            let mut strided = self.strided(&members, member.into(), None);
            if members.is_group {
                strided.operands = smallvec![members.pointer, members.stride, self.cursor.index(member.into())];
            }
            self.cursor.function[user] = Instruction { ty, ..strided };
            self.cursor.function[self.cursor.block].instructions.push(user);
        }
        Some(())
    }

    fn store(&mut self, store: &Instruction) -> Option<()> {
        let (Op::Interleave, values) = self.cursor.definition(store.operands[1])? else { return None };
        let values = Values::from_slice(values);
        let members = self.members(store, self.cursor.type_of(values[0]), values.len() as u8, values.len())?;
        for (member, &value) in values.iter().enumerate().take(if members.is_group { 1 } else { values.len() }) {
            let mut strided = self.strided(&members, member, Some(value));
            if members.is_group {
                strided.operands.extend_from_slice(&values[1..]);
            }
            if strided.mask.is_none_or(|mask| self.cursor.as_constant(mask) != Some(0)) {
                self.cursor.function.append(self.cursor.block, strided);
            }
        }
        Some(())
    }

    fn members(&mut self, wide: &Instruction, member: Type, factor: u8, used: usize) -> Option<Members> {
        let access = wide.op.access().filter(|access| access.kind == AccessKind::Plain)?;
        let bits = member.element.bits(self.cursor.function.pointer_bits);
        matches!(bits, 8 | 16 | 32 | 64).then_some(())?;
        let active =
            (0..factor).map(|place| self.active(wide, member, factor, place)).collect::<Option<SmallVec<_>>>()?;
        let member = if member.is_pointer() { member.with_bits(bits) } else { member };
        let shape = Shape { member, factor, used, has_mask: wide.mask.or(wide.length).is_some() };
        let is_group = active.iter().all(|&other| other == active[0]) && (self.takes)(&shape);
        let bytes = u64::from(bits / 8);
        let kind = if is_group { AccessKind::Members(factor) } else { AccessKind::Plain };
        let access = Access { align: access.align.min(bytes as u16), kind, ..access };
        let stride = self.cursor.index(bytes * u64::from(factor));
        (is_group || member.lanes.scalable).then_some(Members {
            access,
            pointer: wide.operands[0],
            stride,
            bytes,
            active,
            is_group,
        })
    }

    /// The access to one member by itself.
    fn strided(&mut self, members: &Members, member: usize, stored: Option<Value>) -> Instruction {
        let distance = self.cursor.index(members.bytes * member as u64);
        let mut operands: SmallVec<_> = smallvec![self.cursor.offset(members.pointer, distance), members.stride];
        operands.extend(stored);
        let op = if stored.is_some() { Op::StoreStrided(members.access) } else { Op::LoadStrided(members.access) };
        let Active { mask, length } = members.active[member];
        Instruction { operands, mask, length, origin: self.cursor.origin, ..Instruction::new(op, Type::VOID, &[]) }
    }

    fn active(&mut self, wide: &Instruction, member: Type, factor: u8, place: u8) -> Option<Active> {
        let mask = match wide.mask {
            Some(mask) => Some(self.member_mask(mask, member.with_bits(1), factor, place)?),
            None => None,
        };
        Some(Active { mask, length: wide.length.map(|length| self.member_count(length, factor, place)) })
    }

    fn member_mask(&mut self, mask: Value, ty: Type, factor: u8, place: u8) -> Option<Value> {
        let (op, operands) = self.cursor.definition(mask)?;
        let (op, operands) = (op.clone(), Values::from_slice(operands));
        match op {
            Op::Interleave if operands.len() == factor.into() => Some(operands[usize::from(place)]),
            Op::Const(_) | Op::Broadcast => Some(self.cursor.emit(op, ty, &operands)),
            Op::FirstLanes => {
                let count = self.member_count(operands[0], factor, place);
                Some(self.cursor.emit(op, ty, &[count]))
            }
            Op::Binary(_) | Op::Select if operands.iter().all(|&operand| self.cursor.type_of(operand).is_vector()) => {
                let own = operands.iter().map(|&operand| self.member_mask(operand, ty, factor, place));
                let own: Values = own.collect::<Option<_>>()?;
                Some(self.cursor.emit(op, ty, &own))
            }
            _ => None,
        }
    }

    /// How many of the first `count` lanes of the wide vector belong to the member at `place`.
    fn member_count(&mut self, count: Value, factor: u8, place: u8) -> Value {
        let by = |op, bits: u32| {
            self.cursor.as_binary(count, op).filter(|&(_, y)| self.cursor.as_constant(y) == Some(bits.into()))
        };
        // A length is at most the number of lanes, so the product that gave it did not wrap.
        let shifted = by(Shl, factor.ilog2()).filter(|_| factor.is_power_of_two());
        if let Some((each, _)) = by(Mul, factor.into()).or(shifted) {
            return each;
        }
        let [whole, rest] = [UDiv, URem].map(|op| self.cursor.binary_constant(op, count, factor.into()));
        let has_more = self.cursor.compare_constant(Predicate::UGT, rest, place.into());
        let more = self.cursor.resize(Sign::Unsigned, has_more, self.cursor.index_type().bits());
        self.cursor.binary(Add, whole, more)
    }
}
