//! AArch64 instructions on virtual registers.

use regalloc2::{Operand as Constraint, OperandConstraint, OperandKind, OperandPos, VReg};
use smallvec::SmallVec;

use super::opcodes::{Field, Opcode};
use crate::program::{self, Callee, Condition, Kind, Link, Program, Register};

/// How an operand is written in assembly. Sizes are in bits: a lane's, and then the whole vector's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Shape {
    W,
    X,
    /// `b0` to `q0`.
    Scalar(u8),
    Vector(u8, u8),
    /// `v0.s`, which a [`Shape::Lane`] follows.
    Element(u8),
    /// This many consecutive vectors.
    List(u8, u8, u8),
    Z(u8),
    ZList(u8, u8),
    P(u8),
    WholeZ,
    WholeP,
    /// `p0/m`.
    Merging,
    /// `p0/z`.
    Zeroing,
    /// The register that starts an address; the operands after it are the rest of that.
    Base,
    /// The first operand again, which SVE names where it overwrites an input.
    Again,
    Number,
    Pattern,
    Condition,
    Lsl,
    Lsr,
    Asr,
    Sxtw,
    Lane,
    /// A displacement in whole vectors.
    Vectors,
    /// A step of the base ahead of the access.
    Before,
    After,
    /// `vl1`.
    FirstLane,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Content {
    Read(VReg),
    Write(VReg),
    /// Reads the first register and leaves the second in its place.
    Modify(VReg, VReg),
    /// The register with this number.
    Fixed(u8),
    Zero,
    Stack,
    Number(i64),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Operand {
    pub shape: Shape,
    pub content: Content,
}

pub(super) const AGAIN: Operand = Shape::Again.number(0);

pub(super) const fn number(value: i64) -> Operand {
    Shape::Number.number(value)
}

impl Shape {
    pub const fn holding(self, content: Content) -> Operand {
        Operand { shape: self, content }
    }

    pub const fn of(self, register: Register) -> Operand {
        self.holding(Content::Read(register.id))
    }

    pub const fn fixed(self, number: u8) -> Operand {
        self.holding(Content::Fixed(number))
    }

    pub const fn zero(self) -> Operand {
        self.holding(Content::Zero)
    }

    pub const fn stack(self) -> Operand {
        self.holding(Content::Stack)
    }

    pub const fn number(self, value: i64) -> Operand {
        self.holding(Content::Number(value))
    }

    /// The general register for integers of `bits`.
    pub fn general(bits: u32) -> Self {
        if bits <= 32 { Self::W } else { Self::X }
    }

    /// What a result of this shape is kept in.
    pub fn kind(self) -> Kind {
        match self {
            Self::W => Kind::Dword,
            Self::Scalar(_) | Self::Vector(..) | Self::Element(_) | Self::List(..) => Kind::V128,
            Self::Z(_) | Self::ZList(..) | Self::WholeZ => Kind::Scalable,
            Self::P(_) | Self::WholeP => Kind::Predicate,
            _ => Kind::Qword,
        }
    }
}

impl From<Condition> for Operand {
    fn from(condition: Condition) -> Self {
        Shape::Condition.number(condition.0.into())
    }
}

/// What an [`Instruction`] does.
#[derive(Clone, Copy, Debug)]
pub(super) enum Action {
    /// This word, with the registers filled in.
    Encode(u32),
    /// Takes no bytes; it only tells the allocator of registers.
    Declare,
    Call(Callee),
    /// Makes the address this far into the function's stack slots.
    Local(u32),
    /// Makes the address of a place.
    Address(Link),
}

#[derive(Clone, Debug)]
pub(crate) struct Instruction {
    pub(super) action: Action,
    pub(super) constraints: SmallVec<[Constraint; 4]>,
    /// What the numbers of the first constraints' registers are multiplied by in the word.
    pub(super) units: SmallVec<[u32; 4]>,
    /// Empty unless it is encoded.
    pub(super) mnemonic: &'static str,
}

impl Instruction {
    pub(super) fn new(action: Action, constraints: impl IntoIterator<Item = Constraint>) -> Self {
        Self { action, constraints: constraints.into_iter().collect(), units: SmallVec::new(), mnemonic: "" }
    }

    /// What [`find`](super::opcodes::find) has found for `operands`.
    pub(super) fn encoded((opcode, word): (&Opcode, u32), operands: &[Operand]) -> Self {
        let mut instruction = Self { mnemonic: opcode.mnemonic, ..Self::new(Action::Encode(word), []) };
        for (operand, slot) in operands.iter().zip(opcode.slots) {
            let Field::Register { unit, count, .. } = slot.1 else { continue };
            // Only the first eight predicates can govern.
            let reach = if count == 8 { OperandConstraint::Limit(8) } else { OperandConstraint::Reg };
            let mut add = |constraint, unit| (instruction.constraints.push(constraint), instruction.units.push(unit)).0;
            match operand.content {
                Content::Read(id) => add(Constraint::new(id, reach, OperandKind::Use, OperandPos::Early), unit),
                Content::Write(id) => add(Constraint::reg_def(id), unit),
                // Only a first operand is overwritten.
                Content::Modify(old, new) => {
                    add(Constraint::reg_use(old), 0);
                    add(Constraint::reg_reuse_def(new, 0), unit);
                }
                Content::Fixed(_) | Content::Zero | Content::Stack | Content::Number(_) => {}
            }
        }
        instruction
    }
}

/// Drops the arithmetic that only served addresses which count whole vectors in its place.
pub(super) fn remove_unread(program: &mut Program<Instruction>) {
    let reads = |instruction: &Instruction| {
        let uses = instruction.constraints.clone().into_iter().filter(|each| each.kind() == OperandKind::Use);
        uses.map(|each| each.vreg())
    };
    let mut uses = vec![0u32; program.kinds.len()];
    for block in &program.blocks {
        block.instructions.iter().flat_map(reads).chain(block.exit.inputs()).for_each(|id| uses[id.vreg()] += 1);
    }
    for &label in program.order.iter().rev() {
        let instructions = &mut program.blocks[label].instructions;
        instructions.reverse();
        instructions.retain(|instruction| {
            let is_pure = matches!(instruction.mnemonic, "add" | "mul" | "ubfm" | "movz" | "movn");
            let is_unread = is_pure && uses[instruction.constraints[0].vreg().vreg()] == 0;
            reads(instruction).filter(|_| is_unread).for_each(|id| uses[id.vreg()] -= 1);
            !is_unread
        });
        instructions.reverse();
    }
}

impl program::Instruction for Instruction {
    fn declare(constraints: Vec<Constraint>) -> Self {
        Self::new(Action::Declare, constraints)
    }

    fn call(callee: Callee, constraints: Vec<Constraint>) -> Self {
        Self::new(Action::Call(callee), constraints)
    }

    fn is_call(&self) -> bool {
        matches!(self.action, Action::Call(_))
    }

    fn list_constraints(&self, _: vplan_costmodel::Features, list: &mut Vec<Constraint>) {
        list.extend(&self.constraints);
    }
}
