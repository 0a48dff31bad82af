//! Joins two accesses of neighbouring vectors or floats into `ldp` or `stp`.
//!
//! A load moves up to its partner, and a store down to its own. Either passes another access only if both are loads,
//! or if they lie apart from one base.

use std::ops::Range;

use regalloc2::VReg;

use super::Translator;
use crate::aarch64::instruction::{Content, Instruction, Operand, Shape::*, number};
use crate::aarch64::opcodes;
use crate::program::{self, Label};

/// How many accesses back a partner is sought. Further ones would keep a register too long.
const WINDOW: usize = 8;

/// An access at a constant distance from a register.
#[derive(Clone)]
pub(super) struct Recent {
    label: Label,
    /// Its place in that block, unless it is half of a pair.
    single: Option<usize>,
    base: VReg,
    bytes: Range<i64>,
    data: Operand,
}

impl Recent {
    fn writes(&self) -> bool {
        matches!(self.data.content, Content::Read(_) | Content::Zero)
    }

    fn can_pass(&self, other: &Self) -> bool {
        let is_apart =
            self.base == other.base && (self.bytes.end <= other.bytes.start || other.bytes.end <= self.bytes.start);
        is_apart || !self.writes() && !other.writes()
    }

    fn adjoins(&self, other: &Self) -> bool {
        (self.base, self.data.shape, self.writes()) == (other.base, other.data.shape, other.writes())
            && (self.bytes.end == other.bytes.start || other.bytes.end == self.bytes.start)
    }
}

impl Translator<'_> {
    /// Does the access together with a recent one if it can. If not, it must be the next instruction, or be forgotten.
    pub(super) fn try_pair(&mut self, data: Operand, base: VReg, bytes: Range<i64>) -> bool {
        let place = self.program.blocks[self.label].instructions.len();
        let mut own = Recent { label: self.label, single: Some(place), base, bytes, data };
        self.own.recent.retain(|other| other.label == own.label);
        let is_joined = self.join(&own).is_some();
        own.single = own.single.filter(|_| !is_joined);
        self.own.recent.drain(..self.own.recent.len().saturating_sub(WINDOW - 1));
        self.own.recent.push(own);
        is_joined
    }

    fn join(&mut self, own: &Recent) -> Option<()> {
        let recent = &mut self.own.recent;
        let found = recent.iter().rposition(|other| other.single.is_some() && other.adjoins(own))?;
        let (partner, between) = (&recent[found], &recent[found + 1..]);
        let moved = if own.writes() { partner } else { own };
        between.iter().all(|other| moved.can_pass(other)).then_some(())?;
        let [lower, upper] = if partner.bytes.start < own.bytes.start { [partner, own] } else { [own, partner] };
        let operands = [lower.data, upper.data, Base.holding(Content::Read(own.base)), number(lower.bytes.start)];
        let opcode = opcodes::find(if own.writes() { "stp" } else { "ldp" }, &operands, self.features)?;
        let (pair, place) = (Instruction::encoded(opcode, &operands), recent[found].single.take()?);
        let instructions = &mut self.program.blocks[self.label].instructions;
        if own.writes() {
            instructions[place] = program::Instruction::declare(Vec::new());
            instructions.push(pair);
            // It now happens last.
            recent[found..].rotate_left(1);
        } else {
            instructions[place] = pair;
        }
        Some(())
    }

    /// After anything else that touches memory.
    pub(super) fn forget_accesses(&mut self) {
        self.own.recent.clear();
    }
}
