//! Loads and stores: of scalars, of vectors, of groups, and by indices.

use regalloc2::Operand as Constraint;
use smallvec::{SmallVec, smallvec};
use vplan_core::ir::{AccessKind, CastOp, Op, Sign, Type, Value};
use vplan_lowering::{Address, Selected, times_vscale};

use super::{Operands, Result, Translator, container, shape_of};
use crate::Reason;
use crate::aarch64::instruction::{Content, Operand, Shape, Shape::*, number};
use crate::program::Register;
use crate::translate::{bits_of, kind_of};

/// Where a scalar or a Neon vector lies.
#[derive(Clone, Copy)]
enum Place {
    Displaced(Operand, i64),
    /// With the logarithm of the scale.
    Indexed(Register, Register, u32),
}

/// The mnemonics with a scaled and with an unscaled displacement, and the shape of the data.
type Transfer = ([&'static str; 2], Shape);

fn loading(bytes: u32, sign: Sign, is_general: bool) -> Transfer {
    match (bytes, sign) {
        _ if !is_general => (["ldr", "ldur"], Scalar(8 * bytes as u8)),
        (1, Sign::Signed) => (["ldrsb", "ldursb"], X),
        (2, Sign::Signed) => (["ldrsh", "ldursh"], X),
        (4, Sign::Signed) => (["ldrsw", "ldursw"], X),
        (1, _) => (["ldrb", "ldurb"], W),
        (2, _) => (["ldrh", "ldurh"], W),
        _ => (["ldr", "ldur"], Shape::general(8 * bytes)),
    }
}

fn storing(bytes: u32, is_general: bool) -> Transfer {
    match bytes {
        _ if !is_general => (["str", "stur"], Scalar(8 * bytes as u8)),
        1 => (["strb", "sturb"], W),
        2 => (["strh", "sturh"], W),
        _ => (["str", "stur"], Shape::general(8 * bytes)),
    }
}

/// The offset and size of each access that together touch exactly `bytes`.
fn pieces(bytes: u32) -> impl Iterator<Item = (i64, u32)> {
    [4, 2, 1]
        .into_iter()
        .filter(move |size| bytes & size != 0)
        .map(move |size| ((bytes & !(2 * size - 1)).into(), size))
}

/// SVE's letter for lanes of `ty` in memory.
fn letter(ty: Type) -> &'static str {
    ["b", "h", "w", "d"][ty.bits().ilog2() as usize - 3]
}

impl Translator<'_> {
    pub(super) fn access(&mut self, selected: &Selected) -> Result {
        let (value, instruction) = (selected.value, &self.function[selected.value]);
        let vplan_lowering::Operand::Memory { address, .. } = selected.operands[0] else { return Err(Reason::NoForm) };
        let stored = instruction.operands.last().copied().filter(|_| instruction.ty == Type::VOID);
        let ty = self.type_of(stored.unwrap_or(value));
        let kind = instruction.op.access().map(|access| access.kind);
        let can_pair = matches!(kind, Some(AccessKind::Plain | AccessKind::PastExit)) && !ty.lanes.scalable;
        if !can_pair {
            self.forget_accesses();
        }
        let outcome = match (kind, stored) {
            (Some(AccessKind::Members(factor)), _) => self.group(selected, address, ty, factor),
            _ if ty.lanes.scalable => self.scalable_access(value, address, stored),
            _ if instruction.mask.or(instruction.length).is_some() => Err(Reason::NoForm),
            (_, Some(stored)) => self.store(address, stored),
            (_, None) => self.load(address, value),
        };
        if !can_pair {
            self.forget_accesses();
        }
        outcome
    }

    /// The sole reader of `value`, if its operation is `op`.
    fn only_read_by(&self, value: Value, op: Op) -> Option<Value> {
        self.own.sole_users[value.index()].filter(|&user| self.function[user].op == op)
    }

    /// A load also does the signed extension or the broadcast that is its only use.
    fn load(&mut self, address: Address, value: Value) -> Result {
        let ty = self.type_of(value);
        let (bytes, place) = (bits_of(ty).div_ceil(8), self.place(address)?);
        if !bytes.is_power_of_two() {
            return self.load_in_pieces(place, bytes).map(|whole| self.alias(value, whole));
        }
        let is_whole = !ty.is_vector() && ty.bits() == 8 * bytes;
        let user = |op| self.only_read_by(value, op).filter(|_| is_whole);
        if let Some(user) = user(Op::Broadcast)
            && let (Vector(bits, size), Place::Displaced(base, 0)) = (shape_of(self.type_of(user)), place)
        {
            self.forget_accesses();
            return self.compute("ld1r", List(1, bits, size), &[base]).map(|lanes| self.alias(user, lanes));
        }
        let is_lane = user(Op::Broadcast).or(user(Op::Insert).filter(|&user| self.function[user].operands[1] == value));
        let is_general = !kind_of(ty).is_vector() && is_lane.is_none();
        let extension = user(Op::Cast(CastOp::Extend(Sign::Signed)));
        let sign = if extension.is_some() { Sign::Signed } else { Sign::Unsigned };
        let register = self.load_at(loading(bytes, sign, is_general), bytes, place)?;
        if is_general {
            self.significant_bits[register.id.vreg()] = sign.pick(64, 8 * bytes as u8);
            self.alias(extension.unwrap_or(value), register);
        } else {
            self.registers[value.index()] = Some(register);
        }
        Ok(())
    }

    fn load_in_pieces(&mut self, place: Place, bytes: u32) -> Result<Register> {
        let (base, mut whole) = (Base.of(self.pointer(place)?), None);
        for (offset, size) in pieces(bytes) {
            let piece = self.load_at(loading(size, Sign::Unsigned, true), size, Place::Displaced(base, offset))?;
            whole = Some(match whole {
                Some(lower) => self.compute("orr", X, &[X.of(lower), X.of(piece), Lsl.number(8 * offset)])?,
                None => piece,
            });
        }
        whole.ok_or(Reason::NoForm)
    }

    fn store(&mut self, address: Address, stored: Value) -> Result {
        let ty = self.type_of(stored);
        let (bytes, is_general) = (bits_of(ty).div_ceil(8), !kind_of(ty).is_vector());
        let data = match is_general && ty.bits() != 8 * bytes {
            true => X.of(self.extended(stored, Sign::Unsigned)?),
            false => self.input_or_zero(stored)?,
        };
        let place = self.place(address)?;
        if bytes.is_power_of_two() {
            return self.transfer(storing(bytes, is_general), data.content, bytes, place);
        }
        let base = Base.of(self.pointer(place)?);
        for (offset, size) in pieces(bytes) {
            let piece = self.compute("lsr", X, &[X.holding(data.content), number(8 * offset)])?;
            self.transfer(storing(size, true), Content::Read(piece.id), size, Place::Displaced(base, offset))?;
        }
        Ok(())
    }

    /// An argument from the stack.
    pub(super) fn load_word(&mut self, ty: Type, bytes: u32, base: Operand, offset: u32) -> Result<Register> {
        self.load_at(loading(bytes, Sign::Unsigned, !ty.is_float()), bytes, Place::Displaced(base, offset.into()))
    }

    pub(super) fn store_word(&mut self, word: Register, bytes: u32, base: Operand, offset: u32) -> Result {
        let place = Place::Displaced(base, offset.into());
        self.transfer(storing(bytes, !word.kind.is_vector()), Content::Read(word.id), bytes, place)
    }

    fn load_at(&mut self, transfer: Transfer, bytes: u32, place: Place) -> Result<Register> {
        let register = self.fresh(transfer.1.kind());
        self.transfer(transfer, Content::Write(register.id), bytes, place).map(|()| register)
    }

    fn transfer(&mut self, ([scaled, unscaled], shape): Transfer, data: Content, bytes: u32, place: Place) -> Result {
        let data = shape.holding(data);
        if let Place::Displaced(Operand { content: Content::Read(base), .. }, offset) = place {
            if self.try_pair(data, base, offset..offset + i64::from(bytes)) {
                return Ok(());
            }
        } else {
            self.forget_accesses();
        }
        match place {
            Place::Indexed(base, index, 0) => self.emit(scaled, &[data, Base.of(base), X.of(index)]),
            Place::Indexed(base, index, shift) if 1 << shift == bytes => {
                self.emit(scaled, &[data, Base.of(base), X.of(index), Lsl.number(shift.into())])
            }
            Place::Indexed(..) => {
                self.pointer(place).and_then(|base| self.emit(scaled, &[data, Base.of(base), number(0)]))
            }
            Place::Displaced(base, offset) => {
                if [scaled, unscaled].into_iter().any(|name| self.try_emit(name, &[data, base, number(offset)])) {
                    return Ok(());
                }
                self.forget_accesses();
                let offset = self.shared_integer(offset as u64)?;
                self.emit(scaled, &[data, base, X.of(offset)])
            }
        }
    }

    fn place(&mut self, address: Address) -> Result<Place> {
        let (base, offset) = (self.read(address.base.ok_or(Reason::NoForm)?)?, address.displacement.into());
        let Some(index) = address.index else { return Ok(Place::Displaced(Base.of(base), offset)) };
        let base = self.pointer(Place::Displaced(Base.of(base), offset))?;
        Ok(Place::Indexed(base, self.read(index)?, address.scale.ilog2()))
    }

    /// The address of `place` in one register.
    fn pointer(&mut self, place: Place) -> Result<Register> {
        match place {
            Place::Displaced(Operand { content: Content::Read(id), .. }, 0) => Ok(Register { id, kind: X.kind() }),
            Place::Displaced(base, offset) => self.add_number(X.holding(base.content), offset),
            Place::Indexed(base, index, shift) => {
                self.compute("add", X, &[X.of(base), X.of(index), Lsl.number(shift.into())])
            }
        }
    }

    /// `ld2` to `ld4` and their stores. A load's members wait for the forms that take them out.
    fn group(&mut self, selected: &Selected, address: Address, whole: Type, factor: u8) -> Result {
        let (ty, count) = (whole.with_lanes(whole.lanes.over(factor.into())), usize::from(factor));
        let is_load = self.type_of(selected.value) != Type::VOID;
        let values = selected.operands[1..].iter().flat_map(|operand| operand.values());
        let mut members = values.map(|value| self.read(value)).collect::<Result<Vec<_>>>()?;
        let mask = members.split_off(if is_load { 0 } else { count }).pop();
        let (mut mnemonic, mut operands) = (selected.form.mnemonic.clone(), Operands::new());
        let first = self.next_list();
        if let Vector(bits, size) = shape_of(ty) {
            let base = self.place(address).and_then(|place| self.pointer(place))?;
            operands.extend([List(factor, bits, size).fixed(first), Base.of(base)]);
        } else {
            let mask = if is_load { Zeroing } else { WholeP }.of(mask.map_or_else(|| self.all_lanes(ty), Ok)?);
            operands.extend([ZList(factor, container(ty)).fixed(first), mask]);
            operands.extend(self.scalable_address(address, ty, factor)?);
            mnemonic += letter(ty);
        }
        self.emit(&mnemonic, &operands)?;
        if is_load {
            members.extend((0..count).map(|_| self.fresh(kind_of(ty))));
            self.tie_list(first, &members, Constraint::reg_fixed_def);
            self.tuples.insert(selected.value, members);
        } else {
            self.tie_list(first, &members, Constraint::reg_fixed_use);
        }
        Ok(())
    }

    /// A load extends each lane to its container: by the sign if that is all its reader wants.
    fn scalable_access(&mut self, value: Value, address: Address, stored: Option<Value>) -> Result {
        let (instruction, ty) = (&self.function[value], self.type_of(stored.unwrap_or(value)));
        let place = match instruction.op {
            Op::Gather(_, scale) | Op::Scatter(_, scale) => {
                self.indexed_address(instruction.operands[0], instruction.operands[1], scale, ty)?
            }
            _ => self.scalable_address(address, ty, 1)?,
        };
        let mask = match instruction.mask {
            Some(mask) => self.read(mask)?,
            None => self.each_container(8)?,
        };
        let shape = ZList(1, container(ty));
        if let Some(stored) = stored {
            let operands = [&[shape.of(self.read(stored)?), WholeP.of(mask)], &place[..]].concat();
            return self.emit(&["st1", letter(ty)].concat(), &operands);
        }
        let extension = self.only_read_by(value, Op::Cast(CastOp::Extend(Sign::Signed)));
        let mnemonic = [if extension.is_some() { "ld1s" } else { "ld1" }, letter(ty)].concat();
        let lanes = self.compute(&mnemonic, shape, &[&[Zeroing.of(mask)], &place[..]].concat())?;
        self.alias(extension.unwrap_or(value), lanes);
        Ok(())
    }

    /// The address of `count` consecutive vectors of `ty`.
    fn scalable_address(&mut self, address: Address, ty: Type, count: u8) -> Result<SmallVec<[Operand; 3]>> {
        let (size, reach) = (i64::from(bits_of(ty) / 8), -8 * i64::from(count)..8 * i64::from(count));
        if let Some((base, bytes)) = self.scalable_displacement(address)
            && bytes % (size * i64::from(count)) == 0
            && reach.contains(&(bytes / size))
        {
            return Ok(smallvec![Base.of(self.read(base)?), Vectors.number(bytes / size)]);
        }
        Ok(match self.place(address)? {
            Place::Indexed(base, index, 0) if count == 1 && ty.bits() == 8 => smallvec![Base.of(base), X.of(index)],
            Place::Indexed(base, index, shift) if count == 1 && 8 << shift == ty.bits() => {
                smallvec![Base.of(base), X.of(index), Lsl.number(shift.into())]
            }
            place => smallvec![Base.of(self.pointer(place)?), Vectors.number(0)],
        })
    }

    /// A pointer, and the multiple of vscale by which `address` lies past it.
    fn scalable_displacement(&self, address: Address) -> Option<(Value, i64)> {
        let (mut base, mut bytes) = match address {
            Address { base, index: None, displacement: 0, .. } => (base?, 0),
            Address { base, index: Some(index), scale, displacement: 0 } => {
                (base?, times_vscale(self.function, index)?.checked_mul(scale.into())?)
            }
            _ => return None,
        };
        if let Some(&[inner, step]) = self.operands_of(base, Op::PtrAdd)
            && let Some(step) = times_vscale(self.function, step)
        {
            (base, bytes) = (inner, bytes.checked_add(step)?);
        }
        Some((base, bytes))
    }

    /// The addresses of a gather or scatter. An instruction scales its indices by nothing or by the size of a lane.
    fn indexed_address(&mut self, base: Value, indices: Value, scale: u8, ty: Type) -> Result<SmallVec<[Operand; 3]>> {
        let (shape, shift, index) = (Z(container(ty)), scale.ilog2().into(), self.type_of(indices));
        let (is_vector, start) = (self.type_of(base).is_vector(), self.read(base)?);
        if is_vector && self.bits(indices) == Some(0) {
            return Ok(smallvec![Base.of(self.shared_integer(0)?), shape.of(start)]);
        }
        let mut offsets = self.read(indices)?;
        if !is_vector && (scale == 1 || 8 * u32::from(scale) == ty.bits()) {
            let scaling =
                if index.bits() == 32 { Some(Sxtw.number(shift)) } else { (shift > 0).then(|| Lsl.number(shift)) };
            return Ok([Base.of(start), shape.of(offsets)].into_iter().chain(scaling).collect());
        }
        // Lowering leaves only indices that have room to be scaled.
        if index.bits() == 32 {
            offsets = self.lane_wise("sxtw", index.with_bits(64), &[shape.of(offsets)])?;
        }
        offsets = self.compute("lsl", Z(64), &[shape.of(offsets), number(shift)])?;
        if !is_vector {
            return Ok(smallvec![Base.of(start), shape.of(offsets)]);
        }
        let pointers = self.compute("add", shape, &[shape.of(start), shape.of(offsets)])?;
        Ok(smallvec![Base.of(self.shared_integer(0)?), shape.of(pointers)])
    }
}
