//! The operations that each recipe stands for.

use super::execute::Executor;
use crate::ir::*;
use crate::plan::{Across, Expression, Kind};

impl Executor {
    /// Adds the operations of a recipe of `kind`, whose type, inputs and flags are those of `shape`.
    pub fn concrete(&mut self, kind: &Kind, shape: Instruction, vf: Lanes) -> Value {
        let (ty, operands) = (shape.ty, &shape.operands);
        match kind {
            Kind::Op(op) => self.predicated(Instruction { op: op.clone(), ..shape }),
            Kind::EndPointer(stride) => {
                let count = shape.length.unwrap_or_else(|| self.lane_count(vf));
                let last = self.binary_constant(BinaryOp::Add, count, u64::MAX);
                let distance = self.binary_constant(BinaryOp::Mul, last, *stride as u64);
                self.offset(operands[0], distance)
            }
            Kind::Accumulate(op) if ty.is_vector() => self.accumulate(*op, &shape),
            Kind::Accumulate(BinaryOp::FAdd) => self.ordered_sum(&shape),
            Kind::Accumulate(_) => self.count(&shape),
            Kind::Scan(op) => {
                let active = self.or_identity(*op, shape.mask, operands[0]);
                self.emit(Op::Scan(*op), ty, &[active])
            }
            Kind::Splice => {
                self.longer_slide(operands[0], operands[1]).unwrap_or_else(|| self.emit(Op::Splice, ty, operands))
            }
            Kind::LastLane => {
                let count = shape.length.unwrap_or_else(|| self.lane_count(self.type_of(operands[0]).lanes));
                let last = self.binary_constant(BinaryOp::Add, count, u64::MAX);
                self.extract(operands[0], last)
            }
            Kind::HeaderMask => self.emit(Op::FirstLanes, ty, operands),
            Kind::Active => operands[0],
            Kind::Expression(expression) => self.expression(expression, shape),
            Kind::Across(across) => self.across(*across, ty, operands),
            Kind::Induction
            | Kind::Bit
            | Kind::SetBit
            | Kind::Horner(_)
            | Kind::HornerScan(_)
            | Kind::Packed
            | Kind::Indexed(_)
            | Kind::Final => {
                unreachable!("a transform spells {kind:?} out")
            }
            Kind::Replicate(_) | Kind::BuildStructVector => unreachable!("replication leaves no {kind:?}"),
            Kind::Block(_)
            | Kind::If(_)
            | Kind::Loop(_)
            | Kind::Break
            | Kind::Merge
            | Kind::Phi(_)
            | Kind::Yield(_) => {
                unreachable!("{kind:?} is control flow")
            }
            Kind::Input(_) | Kind::Quantity(_) | Kind::State(_) => unreachable!("{kind:?} comes from outside"),
        }
    }

    /// The splice of two splices that follow each other, straight from the vectors behind them. The splices of a
    /// recurrence of higher order then share their work.
    fn longer_slide(&mut self, previous: Value, x: Value) -> Option<Value> {
        let ty = self.type_of(x);
        let ((before, [_, shared]), (first, sources)) = (self.as_slide(previous)?, self.as_slide(x)?);
        let follows = before == first && first > 0 && shared == sources[0] && !ty.lanes.scalable;
        follows.then(|| self.emit(Op::Shuffle((first - 1..).take(ty.lanes.min.into()).collect()), ty, &sources))
    }

    /// The first lane and the sources of `x`, if it is consecutive lanes of two vectors of its type.
    fn as_slide(&self, x: Value) -> Option<(u16, [Value; 2])> {
        let (ty, (op, operands)) = (self.type_of(x), self.definition(x)?);
        let first = match op {
            Op::Splice => ty.lanes.min - 1,
            Op::Shuffle(indices) if indices.windows(2).all(|pair| pair[1] == pair[0] + 1) => indices[0],
            _ => return None,
        };
        (self.type_of(operands[0]) == ty).then(|| (first, [operands[0], operands[1]]))
    }

    /// `x` where `mask` holds, and what `op` ignores elsewhere.
    fn or_identity(&mut self, op: BinaryOp, mask: Option<Value>, x: Value) -> Value {
        let ty = self.type_of(x);
        let identity = self.constant(ty, op.identity(ty).expect("what is folded has an identity"));
        mask.map_or(x, |mask| self.select(mask, x, identity))
    }

    fn accumulate(&mut self, op: BinaryOp, shape: &Instruction) -> Value {
        let (ty, sums, mut x, mut mask) = (shape.ty, shape.operands[0], shape.operands[1], shape.mask);
        // Zeroing the value keeps the mask off the chain that goes round the loop.
        if op.identity(ty) == Some(0) {
            x = self.or_identity(op, mask.take(), x);
        }
        let folded = self.emit_with(Op::Binary(op), ty, &[x, sums], shape.flags);
        let condition = mask.unwrap_or_else(|| self.constant(ty.with_bits(1), 1));
        self.predicated(Instruction {
            length: shape.length,
            ..Instruction::new(Op::Select, ty, &[condition, folded, sums])
        })
    }

    fn ordered_sum(&mut self, shape: &Instruction) -> Value {
        let values: Vec<Value> =
            shape.operands[1..].iter().map(|&x| self.or_identity(BinaryOp::FAdd, shape.mask, x)).collect();
        let ty = self.type_of(values[0]);
        let in_order = match values[..] {
            [only] => only,
            _ => self.emit(Op::Interleave, ty.with_lanes(ty.lanes.times(values.len() as u32)), &values),
        };
        self.emit(Op::OrderedSum, shape.ty, &[shape.operands[0], in_order])
    }

    /// A scalar counter or pointer, after a step for each active lane.
    fn count(&mut self, shape: &Instruction) -> Value {
        let (counter, step) = (shape.operands[0], shape.operands[1]);
        let active = self.emit(Op::CountLanes, self.index_type(), &[shape.mask.expect("a counter is conditional")]);
        let active = self.resize(Sign::Unsigned, active, self.type_of(step).bits());
        let distance = self.binary(BinaryOp::Mul, active, step);
        if shape.ty.is_pointer() {
            self.offset(counter, distance)
        } else {
            self.binary(BinaryOp::Add, counter, distance)
        }
    }

    /// A bundle's mask goes to its memory access, or else zeroes what it would add up.
    fn expression(&mut self, expression: &Expression, mut shape: Instruction) -> Value {
        if expression.members.iter().all(|member| member.op.access().is_none()) {
            let mask = shape.mask.take();
            shape.operands[1..].iter_mut().for_each(|x| *x = self.or_identity(BinaryOp::Add, mask, *x));
        }
        if let Some(whole) = &expression.whole {
            return self.emit(whole.clone(), shape.ty, &shape.operands);
        }
        expression.decompose(&shape.operands, |member, operands| {
            let (mask, length) = if member.op.access().is_some() { (shape.mask, shape.length) } else { (None, None) };
            self.predicated(Instruction { mask, length, ..Instruction::new(member.op.clone(), member.ty, operands) })
        })
    }

    fn across(&mut self, across: Across, ty: Type, operands: &[Value]) -> Value {
        let (leading, parts) = operands.split_at(across.leading_operands());
        let (&last, earlier) = parts.split_last().expect("there is at least one part");
        let lanes = self.type_of(last).lanes;
        match across {
            Across::AnyOf | Across::Reduce(BinaryOp::Or) if ty == Type::BOOL => {
                let any = self.fold_parts(BinaryOp::Or, parts);
                self.emit(Op::AnyLane, ty, &[any])
            }
            Across::AnyOf => unreachable!("it is a boolean"),
            Across::Reduce(op) => {
                let folded = self.fold_parts(op, parts);
                self.emit_with(
                    Op::Reduce(op),
                    ty,
                    &[folded],
                    if ty.is_float() { Flags::REASSOCIATE } else { Flags::empty() },
                )
            }
            Across::FirstActiveLane => {
                let in_last = self.emit(Op::FirstLane, ty, &[last]);
                earlier.iter().rev().fold(in_last, |later, &part| {
                    let (own, count) = (self.emit(Op::FirstLane, ty, &[part]), self.lane_count(lanes));
                    let (is_empty, past) =
                        (self.compare(Predicate::EQ, own, count), self.binary(BinaryOp::Add, later, count));
                    self.select(is_empty, past, own)
                })
            }
            Across::ExtractLane => {
                let (mut lane, mut vector) = (leading[0], parts[0]);
                for &part in &parts[1..] {
                    let count = self.lane_count(lanes);
                    let (is_past, within) =
                        (self.compare(Predicate::UGE, lane, count), self.binary(BinaryOp::Sub, lane, count));
                    (lane, vector) = (self.select(is_past, within, lane), self.select(is_past, part, vector));
                }
                self.extract(vector, lane)
            }
            Across::Horner => parts[1..].iter().fold(parts[0], |sum, &part| {
                let scaled = self.binary(BinaryOp::Mul, sum, leading[0]);
                self.binary(BinaryOp::Add, scaled, part)
            }),
        }
    }

    /// Folds the parts by lane, as a balanced tree.
    fn fold_parts(&mut self, op: BinaryOp, parts: &[Value]) -> Value {
        let [_, _, ..] = parts else { return parts[0] };
        let (front, back) = parts.split_at(parts.len() / 2);
        let (front, back) = (self.fold_parts(op, front), self.fold_parts(op, back));
        self.binary(op, front, back)
    }
}
