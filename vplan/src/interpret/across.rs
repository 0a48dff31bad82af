//! The operations that move data between lanes, or that depend on how many there are.
//!
//! A question about a mask has a defined answer as long as no poison lane could change it.

use super::interpreter::{Interpreter, scramble};
use super::{Cause, EvlPolicy, Lane};
use crate::ir::*;

impl Interpreter<'_, '_> {
    pub fn across_lanes(&self, instruction: &Instruction, out: &mut Vec<Lane>) -> Result<(), Cause> {
        let (ty, operands, count) = (instruction.ty, &instruction.operands, self.count(instruction.ty));
        let [x, y, z] = [0, 1, 2].map(|place| operands.get(place).map_or(&[][..], |&value| self.lanes(value)));
        let apply = |op: BinaryOp, left: Lane, right: Lane| {
            eval::lane(&Op::Binary(op), ty.element, ty.element, &[left?, right?])?.ok()
        };
        let maybe_on = |lane: &Lane| *lane != Some(0);
        match instruction.op {
            Op::VScale => out.push(Some(self.settings.vscale.into())),
            Op::VectorLength(lanes) => out.push(x[0].map(|remaining| self.choose_length(remaining, lanes))),
            Op::Broadcast => out.resize(count, x[0]),
            Op::StepVector => out.extend((0..count as u64).map(|lane| Some(lane & self.width_mask(ty)))),
            Op::BuildVector | Op::Concat => out.extend(operands.iter().flat_map(|&value| self.lanes(value))),
            Op::Extract => out.push(y[0].and_then(|lane| *x.get(usize::try_from(lane).ok()?)?)),
            Op::Insert => out.extend((0..count).map(|lane| if z[0]? == lane as u64 { y[0] } else { x[lane] })),
            Op::Shuffle(ref indices) => {
                let pick = |lane: usize| if lane < x.len() { x[lane] } else { y[lane - x.len()] };
                out.extend(indices.iter().map(|&lane| pick(lane.into())));
            }
            Op::Slice(first) => {
                let first = Lanes { min: first, ..ty.lanes }.count(self.settings.vscale);
                out.extend(&x[first as usize..][..count]);
            }
            Op::Reverse => out.extend(x[..self.length(instruction, count)?].iter().rev()),
            Op::Splice => out.extend(x[count - 1..].iter().chain(&y[..count - 1])),
            Op::Interleave => {
                out.extend((0..x.len()).flat_map(|lane| operands.iter().map(move |&value| self.lanes(value)[lane])));
            }
            Op::Deinterleave { factor, member } => out.extend(x.iter().skip(member.into()).step_by(factor.into())),
            Op::Reduce(op) => out.push(x[1..].iter().fold(x[0], |total, &lane| apply(op, total, lane))),
            Op::OrderedSum => out.push(y.iter().fold(x[0], |total, &lane| apply(BinaryOp::FAdd, total, lane))),
            Op::PartialReduce => {
                out.extend(x);
                for (lane, &addend) in y.iter().enumerate() {
                    let sum = &mut out[scramble(self.settings.seed ^ lane as u64) as usize % count];
                    *sum = apply(BinaryOp::Add, *sum, addend);
                }
            }
            Op::Scan(op) => {
                out.push(x[0]);
                (1..count).for_each(|lane| out.push(apply(op, x[lane], out[lane - 1])));
            }
            Op::Compress => {
                let decided = x.iter().zip(y).take_while(|(_, on)| on.is_some());
                out.extend(decided.filter(|(_, on)| maybe_on(on)).map(|(&lane, _)| lane));
            }
            Op::Expand => {
                let mut packed = x.iter();
                out.extend(y.iter().map_while(|on| Some(if (*on)? != 0 { *packed.next()? } else { None })));
            }
            Op::FirstLanes => out.extend((0..count as u64).map(|lane| Some((lane < x[0]?).into()))),
            Op::AnyLane if x.contains(&Some(1)) => out.push(Some(1)),
            Op::AnyLane => out.push((!x.contains(&None)).then_some(0)),
            Op::FirstLane => out.push(match x.iter().position(maybe_on) {
                Some(lane) => x[lane].and(Some(lane as u64)),
                None => Some(x.len() as u64),
            }),
            Op::LastLane => out.push(x.iter().rposition(maybe_on).and_then(|lane| x[lane].and(Some(lane as u64)))),
            Op::CountLanes => out.push(x.iter().copied().sum()),
            _ => unreachable!("`{}` works by lane", instruction.op),
        }
        // The lanes that a reverse, compress or expand leaves unspecified.
        out.resize(count, None);
        Ok(())
    }

    /// Like hardware, this gives one answer for one `remaining`.
    fn choose_length(&self, remaining: u64, lanes: Lanes) -> u64 {
        let most = u64::from(lanes.count(self.settings.vscale));
        if remaining <= most {
            return remaining;
        }
        let least = remaining.div_ceil(remaining.div_ceil(most));
        match self.settings.evl {
            EvlPolicy::Greedy => most,
            EvlPolicy::Halving => least,
            EvlPolicy::Random => least + scramble(self.settings.seed ^ remaining) % (most - least + 1),
        }
    }

    /// A lane of the result is poison if any of its bits comes from a poison lane.
    pub fn bitcast(&self, value: Value, ty: Type, out: &mut Vec<Lane>) {
        let [from, to] = [self.type_of(value), ty].map(|ty| self.element(ty).bits(64) as usize);
        let lanes = self.lanes(value);
        out.extend((0..self.count(ty)).map(|lane| {
            let start = lane * to;
            let pieces = (start / from..(start + to).div_ceil(from)).map(|piece| {
                let (bits, at) = (lanes[piece]?, piece * from);
                Some(if at < start { bits >> (start - at) } else { bits << (at - start) } & low_bits(to as u32))
            });
            pieces.sum::<Lane>()
        }));
    }
}
