//! Blocks, phis and terminators.

use rustc_hash::FxHashMap;
use vplan_core::ir::{Block, Edge, Terminator, low_bits};

use super::{Fields, Lifted, Lifter};
use crate::syntax::{Instruction, Kind};
use crate::{LiftError, Obstacle};

/// The lifted block that stands for each block of the text.
pub type Blocks = FxHashMap<Block, Block>;

impl<'m> Lifter<'m> {
    /// Lifts all but the terminators of `order`, in which each block follows those that dominate it.
    pub(super) fn bodies(&mut self, order: &[Block]) -> Result<Blocks, LiftError> {
        let (context, definition) = (self.context, self.context.definition);
        let mut blocks = Blocks::default();
        for &block in order {
            self.block = if block == Block::ENTRY { block } else { self.function.add_block() };
            blocks.insert(block, self.block);
            let mut source = context.block_source(block);
            if let Some(id) = context.cfg.innermost_loop(block).filter(|&id| context.cfg.loops[id].header == block) {
                self.function[self.block].hints = context.hints(id);
                source.location = context.loop_location(id);
            }
            self.function[self.block].origin = self.function.add_source(source);
            let rows = &definition.blocks[block.index()].instructions;
            for (row, instruction) in (rows.start..rows.end - 1).zip(definition.body(block)) {
                let lifted = if instruction.is_phi() { self.phi(instruction) } else { self.instruction(row) };
                lifted.map_err(|obstacle| context.error(instruction, obstacle))?;
            }
        }
        Ok(blocks)
    }

    fn phi(&mut self, phi: &Instruction) -> Lifted<()> {
        let (origin, mut fields) = (self.source(phi), Fields::new());
        for ty in phi.ty.map(|ty| self.word_types(ty)).transpose()?.unwrap_or_default() {
            let parameter = self.function.add_block_parameter(self.block, ty);
            self.function[parameter].origin = origin;
            fields.push(parameter);
        }
        self.values.extend(phi.result.map(|local| (local, fields)));
        Ok(())
    }

    /// The edge that passes `to` the values that its phis take from `from`.
    pub(super) fn edge(&mut self, from: Block, to: Block, blocks: &Blocks) -> Lifted<Edge> {
        let (definition, mut arguments) = (self.context.definition, Vec::new());
        for phi in definition.phis(to) {
            if let Some((_, value)) = definition.incoming(phi).find(|&(source, _)| source == from) {
                arguments.extend(self.fields(value)?);
            }
        }
        Ok(Edge::new(blocks[&to], arguments))
    }

    /// Lifts the terminator of `from`, with `edge` to make each edge.
    pub(super) fn terminator(
        &mut self,
        from: Block,
        mut edge: impl FnMut(&mut Self, Block) -> Lifted<Edge>,
    ) -> Result<Terminator, LiftError> {
        let (context, instruction) = (self.context, self.context.definition.terminator(from));
        let mut lift = || {
            let operands = &instruction.operands;
            if matches!(instruction.kind, Kind::Other) {
                return Err(Obstacle::Instruction(instruction.opcode.into()));
            }
            let mut edges = context.definition.successors(from).map(|to| edge(self, to)).collect::<Lifted<Vec<_>>>()?;
            Ok(match instruction.kind {
                Kind::Branch if edges.len() == 1 => Terminator::Jump(edges.remove(0)),
                Kind::Branch => Terminator::Branch(self.value(&operands[0])?, [edges.remove(0), edges.remove(0)]),
                Kind::Switch => {
                    let value = self.value(&operands[0])?;
                    let kept = low_bits(self.function[value].ty.bits());
                    let cases = operands[2..].iter().filter_map(|case| Some(case.integer()? & kept)).collect();
                    edges.rotate_left(1);
                    Terminator::Switch(value, cases, edges)
                }
                Kind::Return if operands.is_empty() => Terminator::Return(Vec::new()),
                Kind::Return => Terminator::Return(self.passed(&operands[0])?.to_vec()),
                _ => Terminator::Unreachable,
            })
        };
        lift().map_err(|obstacle| context.error(instruction, obstacle))
    }
}
