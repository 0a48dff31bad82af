//! The rules of types and of SSA that lifting and splicing rely on.

use itertools::Itertools;
use vplan_core::ir::cfg::Cfg;
use vplan_core::ir::{Block, Domain};

use super::parser::{Parsed, Parser};
use super::{Definition, Home, Instruction, Kind, Operand, Shape};
use crate::Cause;

impl<'a> Parser<'a> {
    pub fn check(&self, definition: &Definition<'a>) -> Parsed<()> {
        for instruction in &definition.instructions {
            instruction.operands.iter().try_for_each(|operand| self.check_type(definition, operand))?;
            let fits = self.is_well_typed(definition, instruction);
            self.require(fits, instruction.span, "the instruction does not work on these types")?;
        }
        let cfg = definition.cfg();
        let reenters = cfg.predecessors(Block::ENTRY).first().map(|&from| definition.terminator(from).span);
        self.require(reenters.is_none(), reenters.unwrap_or_default(), "nothing may jump to the entry block")?;
        cfg.order.iter().try_for_each(|&block| self.check_block(definition, &cfg, block))
    }

    fn check_type(&self, definition: &Definition, operand: &Operand) -> Parsed<()> {
        match operand.local().and_then(|local| definition.local(local).ty) {
            Some(defined) if !self.types.agree(defined, operand.ty) => {
                let [defined, used] = [defined, operand.ty].map(|ty| self.types.spell(ty));
                let name = self.text[operand.span.range()].into();
                Err(self.error(operand.span, Cause::WrongType { name, defined, used }))
            }
            _ => Ok(()),
        }
    }

    fn is_well_typed(&self, definition: &Definition, instruction: &Instruction) -> bool {
        let (types, operands) = (&self.types, &instruction.operands);
        let lane = |index: usize| types.lane(operands[index].ty);
        let is_label = |operand| definition.label(operand).is_some();
        match &instruction.kind {
            Kind::Binary(_) => matches!(lane(0), Shape::Int(_) | Shape::Float(..)),
            Kind::Compare(predicate) => {
                predicate.domain == Domain::Float || matches!(lane(0), Shape::Int(_) | Shape::Pointer { .. })
            }
            Kind::Unary => instruction.opcode == "freeze" || matches!(lane(0), Shape::Float(..)),
            Kind::Select => *lane(0) == Shape::Int(1) && types.agree(operands[1].ty, operands[2].ty),
            Kind::Cast => instruction.ty.is_some_and(|to| self.can_cast(instruction.opcode, &operands[0], to)),
            Kind::Phi => operands.iter().skip(1).step_by(2).all(is_label),
            Kind::Branch if operands.len() == 1 => is_label(&operands[0]),
            Kind::Branch => *types.shape(operands[0].ty) == Shape::Int(1) && operands[1..].iter().all(is_label),
            Kind::Switch => operands.chunks(2).all(|case| {
                matches!(types.shape(case[0].ty), Shape::Int(_)) && case[0].ty == operands[0].ty && is_label(&case[1])
            }),
            Kind::Return => match operands.first() {
                Some(value) => types.agree(value.ty, definition.signature.result),
                None => *types.shape(definition.signature.result) == Shape::Void,
            },
            Kind::InsertValue(index) => {
                types.member(operands[0].ty, Some((*index).into())).is_some_and(|ty| types.agree(ty, operands[1].ty))
            }
            _ => true,
        }
    }

    fn can_cast(&self, opcode: &str, operand: &Operand, to: super::TypeId) -> bool {
        use Shape::{Float, Int, Pointer};
        match (opcode, self.types.lane(operand.ty), self.types.lane(to)) {
            ("trunc", Int(from), Int(to)) | ("fptrunc", Float(_, from), Float(_, to)) => from > to,
            ("zext" | "sext", Int(from), Int(to)) | ("fpext", Float(_, from), Float(_, to)) => from < to,
            ("fptoui" | "fptosi", Float(..), Int(_))
            | ("uitofp" | "sitofp", Int(_), Float(..))
            | ("ptrtoint" | "ptrtoaddr", Pointer { .. }, Int(_))
            | ("inttoptr", Int(_), Pointer { .. })
            | ("addrspacecast", Pointer { .. }, Pointer { .. }) => true,
            ("bitcast", ..) => match (self.types.shape(operand.ty), self.types.shape(to)) {
                (Int(from) | Float(_, from), Int(to) | Float(_, to)) => from == to,
                (Pointer { .. }, Int(_) | Float(..)) | (Int(_) | Float(..), Pointer { .. }) => false,
                _ => true,
            },
            _ => false,
        }
    }

    fn check_block(&self, definition: &Definition, cfg: &Cfg, block: Block) -> Parsed<()> {
        let rows = definition.blocks[block.index()].instructions.clone();
        let phi_count = definition.phis(block).count();
        for (row, instruction) in rows.clone().zip(definition.body(block)) {
            if !instruction.is_phi() {
                let mut operands = instruction.operands.iter();
                operands.try_for_each(|operand| self.check_available(definition, cfg, operand, block, row))?;
                continue;
            }
            self.require(row < rows.start + phi_count, instruction.span, "phis must come first in their block")?;
            let reached = || definition.incoming(instruction).filter(|&(from, _)| cfg.position(from).is_some());
            let matches = reached().map(|(from, _)| from).sorted().eq(cfg.predecessors(block).iter().copied().sorted());
            self.require(matches, instruction.span, "a phi needs one entry for each edge into its block")?;
            reached().try_for_each(|(from, value)| self.check_available(definition, cfg, value, from, usize::MAX))?;
        }
        Ok(())
    }

    /// Checks that `operand` is defined before `row` of `block` on every path.
    fn check_available(
        &self,
        definition: &Definition,
        cfg: &Cfg,
        operand: &Operand,
        block: Block,
        row: usize,
    ) -> Parsed<()> {
        let available = match operand.local().map(|local| definition.local(local).place) {
            Some(Home::Instruction(home, defined)) if home == block => (defined as usize) < row,
            Some(Home::Instruction(home, _)) => cfg.dominates(home, block),
            _ => true,
        };
        if available {
            Ok(())
        } else {
            Err(self.error(operand.span, Cause::NotDominated(self.text[operand.span.range()].into())))
        }
    }
}
