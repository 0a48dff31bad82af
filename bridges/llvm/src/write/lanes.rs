//! The operations that move or fold lanes. Fixed vectors use only what LLVM 14 has; scalable ones need LLVM 22.

use std::iter::repeat_n;

use itertools::Itertools;
use vplan_core::ir::{BinaryOp, CastOp, Emit, Lanes, Op, Predicate, Sign, Type, UnaryOp, low_bits};

use super::operation::binary_name;
use super::{Printed, Printer};

impl Printer<'_, '_> {
    pub(super) fn lane_operation(&mut self, op: &Op, ty: Type, operands: &[Printed]) -> Printed {
        let source = operands.first().map_or(ty, |&first| self.type_of(first));
        match (op, operands) {
            (Op::VScale, []) => self.intrinsic("vscale", &[ty], ty, &[]),
            (Op::VectorLength(lanes), &[remaining]) => {
                let (min, scalable) =
                    (self.constant(Type::I32, lanes.min.into()), self.constant(Type::BOOL, lanes.scalable.into()));
                let length =
                    self.intrinsic("experimental.get.vector.length", &[ty], Type::I32, &[remaining, min, scalable]);
                self.resize(Sign::Unsigned, length, ty.bits())
            }
            (Op::Broadcast, &[x]) => {
                let vector = self.dialect.ty(ty);
                let first = self.named(format_args!("insertelement {vector} poison, {}, i32 0", self.typed(x)));
                self.define(
                    ty,
                    format_args!(
                        "shufflevector {vector} {first}, {vector} poison, <{} x i32> zeroinitializer",
                        ty.lanes
                    ),
                )
            }
            (Op::BuildVector, _) => {
                let empty = self.known("poison".into(), ty);
                operands.iter().enumerate().fold(empty, |vector, (lane, &x)| {
                    self.define(ty, format_args!("insertelement {}, i32 {lane}", self.list(&[vector, x])))
                })
            }
            (Op::Extract, &[_, lane]) => {
                let result = self.define(ty, format_args!("extractelement {}", self.list(operands)));
                if self.as_constant(lane).is_some_and(|lane| lane < source.lanes.min.into()) {
                    result
                } else {
                    self.freeze(result)
                }
            }
            (Op::Insert, _) => self.define(ty, format_args!("insertelement {}", self.list(operands))),
            (Op::Reduce(op), &[x]) => self.reduce(*op, ty, x),
            (Op::OrderedSum, &[_, x]) => self.intrinsic("vector.reduce.fadd", &[self.type_of(x)], ty, operands),
            (Op::Compress, &[x, mask]) => self.compress(ty, x, mask),
            _ if ty.lanes.scalable || source.lanes.scalable => self.scalable(op, ty, source, operands),
            _ => self.fixed(op, ty, source, operands),
        }
    }

    fn compress(&mut self, ty: Type, x: Printed, mask: Printed) -> Printed {
        // LLVM 22 crashes on eight bytes for AVX-512, so they go as sixteen.
        if ty == Type::I8.with_lanes(Lanes::fixed(8)) {
            let [x, mask] = [x, mask].map(|low| {
                let high = self.constant(self.type_of(low), 0);
                self.concatenate(&[low, high])
            });
            let packed = self.compress(self.type_of(x), x, mask);
            return self.pick([packed; 2], 0..8);
        }
        let rest = self.known("poison".into(), ty);
        let packed = self.intrinsic("experimental.vector.compress", &[ty], ty, &[x, mask, rest]);
        self.freeze(packed)
    }

    fn reduce(&mut self, op: BinaryOp, ty: Type, x: Printed) -> Printed {
        let name = match op {
            BinaryOp::FLesser => "fmin".into(),
            BinaryOp::FGreater => "fmax".into(),
            _ => binary_name(op),
        };
        let name = format!("vector.reduce.{name}.{}", self.dialect.suffix(self.type_of(x)));
        let Some(start) = op.identity(ty).filter(|_| matches!(op, BinaryOp::FAdd | BinaryOp::FMul)) else {
            return self.call(&name, ty, &[self.argument(x)]);
        };
        let start = self.constant(ty, start);
        let result = self.call_text(&name, "reassoc ", &self.dialect.ty(ty), &[self.argument(start), self.argument(x)]);
        self.known(result, ty)
    }

    /// Lanes of `x` followed by `y`.
    fn pick(&mut self, [x, y]: [Printed; 2], lanes: impl IntoIterator<Item = u32>) -> Printed {
        let source = self.type_of(x);
        let (second, reach) = if x == y { ("poison".into(), source.lanes.count(1)) } else { (self.bare(y), u32::MAX) };
        let lanes = lanes.into_iter().map(|lane| format!("i32 {}", lane % reach)).collect_vec();
        let operands = format!("{}, {} {second}", self.typed(x), self.dialect.ty(source));
        let ty = source.with_lanes(Lanes::fixed(lanes.len() as u32));
        self.define(ty, format_args!("shufflevector {operands}, <{} x i32> <{}>", lanes.len(), lanes.join(", ")))
    }

    /// `parts` end to end in two vectors, the second padded to the length of the first.
    fn halves(&mut self, parts: &[Printed]) -> [Printed; 2] {
        let (first, second) = parts.split_at(parts.len().next_power_of_two() / 2);
        let (first, second) = (self.concatenate(first), self.concatenate(second));
        let [long, short] = [first, second].map(|half| self.type_of(half).lanes.count(1));
        [first, if short < long { self.pick([second; 2], 0..long) } else { second }]
    }

    fn concatenate(&mut self, parts: &[Printed]) -> Printed {
        if let [only] = parts {
            return *only;
        }
        let (halves, count) = (self.halves(parts), self.type_of(parts[0]).lanes.count(1) * parts.len() as u32);
        self.pick(halves, 0..count)
    }

    fn fixed(&mut self, op: &Op, ty: Type, source: Type, operands: &[Printed]) -> Printed {
        let (count, source_count) = (ty.lanes.count(1), source.lanes.count(1));
        match (op, operands) {
            (Op::StepVector, []) => {
                self.emit(Op::ConstLanes((0..count.into()).map(|lane| lane & low_bits(ty.bits())).collect()), ty, &[])
            }
            (Op::Shuffle(lanes), &[x, y]) => self.pick([x, y], lanes.iter().map(|&lane| lane.into())),
            (Op::Concat, _) => self.concatenate(operands),
            (Op::Slice(first), &[x]) => self.pick([x; 2], (0..count).map(|lane| lane + u32::from(*first))),
            (Op::Reverse, &[x]) => self.pick([x; 2], (0..count).rev()),
            (Op::Splice, &[previous, x]) => self.pick([previous, x], count - 1..2 * count - 1),
            (Op::Interleave, _) => {
                let (factor, halves) = (operands.len() as u32, self.halves(operands));
                self.pick(halves, (0..count).map(|lane| lane % factor * source_count + lane / factor))
            }
            (&Op::Deinterleave { factor, member }, &[x]) => {
                self.pick([x; 2], (0..count).map(|lane| lane * u32::from(factor) + u32::from(member)))
            }
            (Op::PartialReduce, &[sums, x]) => (0..self.type_of(x).lanes.count(1) / count).fold(sums, |sums, part| {
                let part = if ty.is_vector() {
                    self.pick([x; 2], part * count..(part + 1) * count)
                } else {
                    self.lane(x, part)
                };
                self.binary(BinaryOp::Add, sums, part)
            }),
            (Op::FirstLanes, &[limit]) => {
                let limit = self.binary_constant(BinaryOp::UMin, limit, count.into());
                let bits = (128 / count).clamp(8, 32);
                let (limit, steps) =
                    (self.resize(Sign::Unsigned, limit, bits), self.emit(Op::StepVector, ty.with_bits(bits), &[]));
                let limits = self.broadcast(limit, ty.lanes);
                self.compare(Predicate::ULT, steps, limits)
            }
            (Op::AnyLane | Op::FirstLane | Op::LastLane | Op::CountLanes, &[mask]) if source_count <= 64 => {
                let bits = self.emit(Op::Cast(CastOp::Bitcast), Type::int(source_count), &[mask]);
                self.count_bits(op, ty, bits)
            }
            _ => self.give_up(op, ty),
        }
    }

    fn lane(&mut self, vector: Printed, lane: u32) -> Printed {
        let lane = self.index(lane.into());
        self.extract(vector, lane)
    }

    /// Answers a question about a mask, from its `bits`.
    fn count_bits(&mut self, op: &Op, ty: Type, bits: Printed) -> Printed {
        let count = match op {
            Op::AnyLane => return self.compare_constant(Predicate::NE, bits, 0),
            Op::FirstLane => self.unary(UnaryOp::TrailingZeros, bits),
            Op::CountLanes => self.unary(UnaryOp::CountOnes, bits),
            _ => {
                let last = self.constant(self.type_of(bits), (self.type_of(bits).bits() - 1).into());
                let zeros = self.unary(UnaryOp::LeadingZeros, bits);
                self.binary(BinaryOp::Sub, last, zeros)
            }
        };
        self.resize(Sign::Unsigned, count, ty.bits())
    }

    fn scalable(&mut self, op: &Op, ty: Type, source: Type, operands: &[Printed]) -> Printed {
        match (op, operands) {
            (Op::StepVector, []) => self.intrinsic("stepvector", &[ty], ty, &[]),
            (Op::Concat, _) => {
                let empty = self.known("poison".into(), ty);
                (0..).zip(operands).fold(empty, |whole, (place, &part)| {
                    let first = self.constant(Type::I64, place * u64::from(source.lanes.min));
                    self.intrinsic("vector.insert", &[ty, source], ty, &[whole, part, first])
                })
            }
            (Op::Slice(first), &[x]) => {
                let first = self.constant(Type::I64, (*first).into());
                self.intrinsic("vector.extract", &[ty, source], ty, &[x, first])
            }
            (Op::Reverse, _) => self.intrinsic("vector.reverse", &[ty], ty, operands),
            (Op::Splice, &[previous, x]) => {
                let one = self.constant(Type::I32, 1);
                self.intrinsic("vector.splice.right", &[ty], ty, &[previous, x, one])
            }
            (Op::Interleave, _) => self.intrinsic(&format!("vector.interleave{}", operands.len()), &[ty], ty, operands),
            (&Op::Deinterleave { factor, member }, &[x]) => {
                let members = format!("{{ {} }}", repeat_n(self.dialect.ty(ty), factor.into()).join(", "));
                let name = format!("vector.deinterleave{factor}.{}", self.dialect.suffix(source));
                let all = self.call_text(&name, "", &members, &[self.argument(x)]);
                self.define(ty, format_args!("extractvalue {members} {all}, {member}"))
            }
            (Op::PartialReduce, &[_, x]) => {
                self.intrinsic("vector.partial.reduce.add", &[ty, self.type_of(x)], ty, operands)
            }
            (Op::FirstLanes, &[limit]) => {
                let zero = self.index(0);
                self.intrinsic("get.active.lane.mask", &[ty, source], ty, &[zero, limit])
            }
            (Op::AnyLane, &[mask]) => self.reduce(BinaryOp::Or, ty, mask),
            (Op::FirstLane, &[mask]) => {
                let no = self.constant(Type::BOOL, 0);
                self.intrinsic("experimental.cttz.elts", &[ty, source], ty, &[mask, no])
            }
            (Op::LastLane, &[mask]) => {
                let (reversed, count) = (self.emit(Op::Reverse, source, &[mask]), self.lane_count(source.lanes));
                let (after, last) =
                    (self.emit(Op::FirstLane, ty, &[reversed]), self.binary_constant(BinaryOp::Sub, count, 1));
                self.binary(BinaryOp::Sub, last, after)
            }
            (Op::CountLanes, &[mask]) => {
                let ones = self.resize(Sign::Unsigned, mask, 32);
                let count = self.reduce(BinaryOp::Add, Type::I32, ones);
                self.resize(Sign::Unsigned, count, ty.bits())
            }
            _ => self.give_up(op, ty),
        }
    }
}
