//! Makes a loop that stays scalar faster, for a back end that has no such passes of its own.
//!
//! A copy runs in front of the loop for as long as every exit that can be counted is known not to be taken. It lacks
//! those tests, bounds checks included, is unrolled, and steps its addresses and products where the source works them
//! out. The loop itself runs the last iterations.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::evolution::{Evolution, Stream};
use crate::analysis::linear::Arithmetic;
use crate::ir::cfg::Cfg;
use crate::ir::*;

/// The most instructions that a copy may have, and the most parts.
const MOST_INSTRUCTIONS: usize = 128;
const MOST_PARTS: usize = 8;

/// More streams than this would take the registers that the work needs.
const MOST_STREAMS: usize = 6;

/// Puts such a copy in front of the canonical loop `id`, if it is an innermost one that gains. Says whether it did.
/// `cfg` may predate changes to other loops. The copy wants [cleaning](crate::clean::remove_dead_code).
pub fn unroll(function: &mut Function, cfg: &Cfg, id: usize) -> bool {
    let Some(parts) = parts(function, cfg, id) else { return false };
    let (shape, mut evolution) = (&cfg.loops[id], Evolution::new(function, cfg, id));
    let preheader = cfg.immediate_dominator(shape.header).expect("a canonical loop has a preheader");
    let counted = |&block: &Block| Some((block, evolution.passes(&mut Cursor::new(function, preheader), block)?));
    let counted: FxHashMap<Block, (Value, usize)> = shape.own_blocks.iter().filter_map(counted).collect();
    if !counted.contains_key(&shape.latches[0]) {
        return false;
    }
    let mut before = Cursor::new(function, preheader);
    let passes = shape.own_blocks.iter().filter_map(|block| counted.get(block)).map(|passes| passes.0).collect_vec();
    let passes = passes
        .into_iter()
        .reduce(|one, other| before.binary(BinaryOp::UMin, one, other))
        .expect("the latch is counted");
    let passes = before.unary(UnaryOp::Freeze, passes);
    let rounds = before.binary_constant(BinaryOp::UDiv, passes, parts as u64);
    let has_rounds = before.compare_constant(Predicate::NE, rounds, 0);
    let (streams, stepped) = evolution.streams(&mut before, &shape.own_blocks, MOST_STREAMS);
    let copier = Copier { blocks: &shape.own_blocks, counted, streams, stepped };
    let entry = function[preheader].terminator.edges()[0].clone();
    let copy = copier.copy(function, &entry, rounds, parts);
    function[preheader].terminator = Terminator::Branch(has_rounds, [Edge::new(copy, []), entry]);
    true
}

/// How many iterations the copy runs at a time.
fn parts(function: &Function, cfg: &Cfg, id: usize) -> Option<usize> {
    let (shape, hints) = (&cfg.loops[id], &function[cfg.loops[id].header].hints);
    let instructions = shape.own_blocks.iter().flat_map(|&block| &function[block].instructions);
    let is_plain = |&value: &Value| {
        !function[value].ty.is_vector() && !matches!(function[value].op, Op::Call(_) | Op::StackSlot(_))
    };
    let is_wanted =
        !hints.saves_size && !hints.already_vectorized && hints.barred_by.is_none() && hints.interleave != Some(1);
    let size = instructions.clone().count() + shape.own_blocks.len();
    let parts = 1 << (MOST_INSTRUCTIONS / size).min(MOST_PARTS).checked_ilog2()?;
    let is_long = hints.expected_trips.is_none_or(|trips| trips as usize > 2 * parts);
    (shape.children.is_empty() && is_wanted && is_long && instructions.into_iter().all(is_plain)).then_some(parts)
}

struct Copier<'a> {
    /// The header first.
    blocks: &'a [Block],
    /// The blocks whose exit is not taken, each with the place of the edge that is.
    counted: FxHashMap<Block, (Value, usize)>,
    streams: Vec<Stream>,
    /// The values that are a stream plus a constant.
    stepped: FxHashMap<Value, (usize, i64)>,
}

impl Copier<'_> {
    /// Adds a loop that goes round `rounds` times from `entry`, and then to the loop itself. Gives its preheader.
    fn copy(&self, function: &mut Function, entry: &Edge, rounds: Value, parts: usize) -> Block {
        let [preheader, header] = [(); 2].map(|()| function.add_block());
        let starts = entry
            .arguments
            .iter()
            .copied()
            .chain(self.streams.iter().map(|stream| stream.start))
            .chain([rounds])
            .collect_vec();
        let mut carried =
            starts.iter().map(|&start| function.add_block_parameter(header, function[start].ty)).collect_vec();
        function[preheader].terminator = Terminator::Jump(Edge::new(header, starts));
        let left = carried.pop().expect("the count of rounds is among them");
        let (mut positions, mut last) = (carried.split_off(entry.arguments.len()), header);
        for _ in 0..parts {
            (last, carried) = self.iteration(function, last, &carried, &positions);
            let mut cursor = Cursor::new(function, last);
            positions
                .iter_mut()
                .zip(&self.streams)
                .for_each(|(position, stream)| *position = cursor.advance(*position, stream.step));
        }
        let mut latch = Cursor::new(function, last);
        let (goes_on, left) =
            (latch.compare_constant(Predicate::NE, left, 1), latch.binary_constant(BinaryOp::Add, left, u64::MAX));
        let again = Edge::new(header, [&carried[..], &positions, &[left]].concat());
        function[last].terminator = Terminator::Branch(goes_on, [again, Edge::new(entry.target, carried)]);
        preheader
    }

    /// Adds one iteration from the end of `first` on. Gives the block in which it ends, and the header's next arguments.
    fn iteration(
        &self,
        function: &mut Function,
        first: Block,
        carried: &[Value],
        positions: &[Value],
    ) -> (Block, Vec<Value>) {
        let header = self.blocks[0];
        let mut values: FxHashMap<Value, Value> =
            function[header].parameters.iter().copied().zip(carried.iter().copied()).collect();
        let mut copies: FxHashMap<Block, Block> = [(header, first)].into_iter().collect();
        copies.extend(self.blocks[1..].iter().map(|&block| (block, function.add_block())));
        let mut end = (first, Vec::new());
        for &block in self.blocks {
            let (data, copy) = (function[block].clone(), copies[&block]);
            for &parameter in data.parameters.iter().filter(|_| block != header) {
                values.insert(parameter, function.add_block_parameter(copy, function[parameter].ty));
            }
            function[copy].hints.is_rare |= data.hints.is_rare && block != header;
            for &value in &data.instructions {
                let own = self.instruction(
                    Cursor { origin: function[value].origin, function, block: copy },
                    value,
                    &values,
                    positions,
                );
                values.insert(value, own);
            }
            let mut terminator = match self.counted.get(&block) {
                Some(&(_, stays)) => Terminator::Jump(data.terminator.edges()[stays].clone()),
                None => data.terminator,
            };
            terminator.inputs_mut().for_each(|input| *input = values.get(input).copied().unwrap_or(*input));
            match &terminator {
                Terminator::Jump(back) if back.target == header => end = (copy, back.arguments.clone()),
                _ => terminator
                    .edges_mut()
                    .iter_mut()
                    .for_each(|edge| edge.target = copies.get(&edge.target).copied().unwrap_or(edge.target)),
            }
            function[copy].terminator = terminator;
        }
        end
    }

    fn instruction(
        &self,
        mut cursor: Cursor,
        value: Value,
        values: &FxHashMap<Value, Value>,
        positions: &[Value],
    ) -> Value {
        if let Some(&(stream, ahead)) = self.stepped.get(&value) {
            let ahead = cursor.constant(cursor.type_of(self.streams[stream].step), ahead as u64);
            return cursor.advance(positions[stream], ahead);
        }
        let Instruction { op, ty, mut operands, flags, .. } = cursor.function[value].clone();
        operands.iter_mut().for_each(|input| *input = values.get(input).copied().unwrap_or(*input));
        cursor.emit_with(op, ty, &operands, flags)
    }
}
