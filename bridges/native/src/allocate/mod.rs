//! Register allocation. The types are regalloc2's, whose checker looks over the result in debug builds.

mod edges;
mod liveness;
mod moves;
mod registers;
mod sweep;

use itertools::Itertools;
use regalloc2::checker::Checker;
use regalloc2::{
    Allocation, Edit, Inst, InstRange, MachineEnv, OperandConstraint, OperandKind, Output, PReg, PRegSet, RegClass,
    VReg,
};
use smallvec::SmallVec;
use vplan_costmodel::Features;

use crate::program::{Exit, Instruction, Kind, Label, Program, Role};

/// The unit in which spill slots are counted.
pub(crate) const SLOT_BYTES: u32 = 8;

/// The registers that a function may use.
pub(crate) struct Environment {
    /// A row per class: those that cost nothing to use.
    pub cheap: [PRegSet; 3],
    /// The same for those that must be saved first, or that make instructions longer.
    pub dear: [PRegSet; 3],
    /// Those that a call may change.
    pub clobbered: PRegSet,
}

/// A program with a place for every operand.
pub(crate) struct Allocated<'a> {
    view: View<'a>,
    output: Output,
    /// The width of each edit.
    kinds: Vec<Kind>,
}

/// What happens next in a block.
pub(crate) enum Step<'a> {
    Move {
        from: Allocation,
        to: Allocation,
        kind: Kind,
    },
    /// The instruction at this place in the block, with the places of its registers.
    Run(usize, &'a [Allocation]),
}

impl<'a> Allocated<'a> {
    pub fn new(program: &'a Program<impl Instruction>, features: Features, registers: &Environment) -> Self {
        let environment = MachineEnv {
            preferred_regs_by_class: registers.cheap,
            non_preferred_regs_by_class: registers.dear,
            scratch_by_class: [None; 3],
            fixed_stack_slots: Vec::new(),
        };
        Self::of(View::new(program, features, registers.clobbered), &environment)
    }

    fn of(view: View<'a>, environment: &MachineEnv) -> Self {
        let moves::Mover { output, kinds, .. } = sweep::sweep(&view, environment);
        if cfg!(debug_assertions) {
            let mut checker = Checker::new(&view, environment);
            checker.prepare(&output);
            checker.run().expect("each operand is where its instruction looks for it");
        }
        Self { view, output, kinds: kinds.into_iter().map(|edit| edit.1).collect() }
    }

    pub fn spill_bytes(&self) -> u32 {
        self.output.num_spillslots as u32 * SLOT_BYTES
    }

    pub fn spill_alignment(&self) -> u32 {
        let spills = self
            .output
            .edits
            .iter()
            .zip(&self.kinds)
            .filter(|((_, Edit::Move { from, to }), _)| from.is_stack() || to.is_stack());
        spills.map(|(_, kind)| kind.bytes()).max().unwrap_or(1)
    }

    /// Every register that is read or written.
    pub fn used_registers(&self) -> PRegSet {
        let moved = self.output.edits.iter().map(|(_, Edit::Move { to, .. })| to);
        self.output.allocs.iter().chain(moved).filter_map(|place| place.as_reg()).collect()
    }

    /// The moves and instructions of a block, up to its exit.
    pub fn steps(&self, label: Label) -> impl Iterator<Item = Step<'_>> {
        use regalloc2::Function;
        let items = self.view.block_insns(self.view.positions[label]);
        let first = self.output.edits.partition_point(|edit| edit.0.inst() < items.first());
        let mut edits = self.output.edits[first..].iter().zip(&self.kinds[first..]).peekable();
        let (start, mut items) = (items.first().index(), items.iter());
        let mut item = items.next();
        std::iter::from_fn(move || {
            let id = item?;
            if let Some((&(_, Edit::Move { from, to }), &kind)) = edits.next_if(|edit| edit.0.0.inst() == id) {
                return Some(Step::Move { from, to, kind });
            }
            item = items.next();
            item.map(|_| Step::Run(id.index() - start, self.output.inst_allocs(id)))
        })
    }
}

fn fixed(operand: &regalloc2::Operand) -> Option<PReg> {
    if let OperandConstraint::FixedReg(register) = operand.constraint() { Some(register) } else { None }
}

#[derive(Clone, Copy)]
enum Item<'a> {
    Instruction,
    Call,
    Exit(&'a Exit),
}

#[derive(Clone)]
struct Node<'a> {
    parameters: &'a [VReg],
    exit: &'a Exit,
    role: Role,
    items: InstRange,
    successors: SmallVec<[regalloc2::Block; 2]>,
    predecessors: SmallVec<[regalloc2::Block; 2]>,
}

/// A program as regalloc2 wants it, with blocks and instructions numbered in order.
struct View<'a> {
    kinds: &'a [Kind],
    widest: Kind,
    clobbered: PRegSet,
    positions: Vec<regalloc2::Block>,
    nodes: Vec<Node<'a>>,
    items: Vec<Item<'a>>,
    operands: Vec<regalloc2::Operand>,
    operand_starts: Vec<usize>,
    /// The instructions that need particular registers, in order.
    special: Vec<Inst>,
}

impl<'a> View<'a> {
    fn new(program: &'a Program<impl Instruction>, features: Features, clobbered: PRegSet) -> Self {
        let mut positions = vec![regalloc2::Block::invalid(); program.blocks.len()];
        for (position, &label) in program.order.iter().enumerate() {
            positions[label] = regalloc2::Block::new(position);
        }
        let count = program.blocks.iter().map(|block| block.instructions.len() + 1).sum();
        let (mut items, mut operands) = (Vec::with_capacity(count), Vec::with_capacity(3 * count));
        let (mut operand_starts, mut nodes) = (Vec::with_capacity(count + 1), Vec::with_capacity(positions.len()));
        for block in program.order.iter().map(|&label| &program.blocks[label]) {
            let first = Inst::new(items.len());
            for instruction in &block.instructions {
                items.push(if instruction.is_call() { Item::Call } else { Item::Instruction });
                operand_starts.push(operands.len());
                instruction.list_constraints(features, &mut operands);
            }
            items.push(Item::Exit(&block.exit));
            operand_starts.push(operands.len());
            if let Exit::Return(results) | Exit::Trap(_, results) = &block.exit {
                operands.extend(results);
            }
            nodes.push(Node {
                parameters: &block.parameters,
                exit: &block.exit,
                role: block.role,
                items: InstRange::new(first, Inst::new(items.len())),
                successors: block.exit.successors().iter().map(|&label| positions[label]).collect(),
                predecessors: SmallVec::new(),
            });
        }
        operand_starts.push(operands.len());
        for &label in &program.order {
            for &successor in program.blocks[label].exit.successors() {
                nodes[positions[successor].index()].predecessors.push(positions[label]);
            }
        }
        let is_special = |(place, item): (usize, &Item)| {
            let mut own = operands[operand_starts[place]..operand_starts[place + 1]].iter();
            matches!(item, Item::Call) || own.any(|operand| fixed(operand).is_some())
        };
        let (special, widest) =
            (items.iter().enumerate().positions(is_special).map(Inst::new).collect(), program.widest());
        Self { kinds: &program.kinds, widest, clobbered, positions, nodes, items, operands, operand_starts, special }
    }

    fn blocks(&self) -> impl Iterator<Item = regalloc2::Block> + use<> {
        (0..self.nodes.len()).map(regalloc2::Block::new)
    }

    /// What `block` passes to the one that it jumps to.
    fn arguments(&self, block: regalloc2::Block) -> &[VReg] {
        if let Exit::Jump(_, arguments) = self.block(block).exit { arguments } else { &[] }
    }

    fn block(&self, block: regalloc2::Block) -> &Node<'a> {
        &self.nodes[block.index()]
    }
}

impl regalloc2::Function for View<'_> {
    fn num_insts(&self) -> usize {
        self.items.len()
    }

    fn num_blocks(&self) -> usize {
        self.nodes.len()
    }

    fn entry_block(&self) -> regalloc2::Block {
        regalloc2::Block::new(0)
    }

    fn block_insns(&self, block: regalloc2::Block) -> InstRange {
        self.nodes[block.index()].items
    }

    fn block_succs(&self, block: regalloc2::Block) -> &[regalloc2::Block] {
        &self.nodes[block.index()].successors
    }

    fn block_preds(&self, block: regalloc2::Block) -> &[regalloc2::Block] {
        &self.nodes[block.index()].predecessors
    }

    fn block_params(&self, block: regalloc2::Block) -> &[VReg] {
        self.block(block).parameters
    }

    fn is_block_cold(&self, block: regalloc2::Block) -> bool {
        self.block(block).role == Role::Cold
    }

    fn is_ret(&self, id: Inst) -> bool {
        matches!(self.items[id.index()], Item::Exit(exit) if exit.successors().is_empty())
    }

    fn is_branch(&self, id: Inst) -> bool {
        matches!(self.items[id.index()], Item::Exit(Exit::Jump(..) | Exit::Branch(..)))
    }

    fn branch_blockparams(&self, block: regalloc2::Block, _: Inst, _: usize) -> &[VReg] {
        self.arguments(block)
    }

    fn inst_operands(&self, id: Inst) -> &[regalloc2::Operand] {
        &self.operands[self.operand_starts[id.index()]..self.operand_starts[id.index() + 1]]
    }

    fn inst_clobbers(&self, id: Inst) -> PRegSet {
        let Item::Call = self.items[id.index()] else { return PRegSet::empty() };
        let results = self.inst_operands(id).iter().filter(|operand| operand.kind() == OperandKind::Def);
        self.clobbered & results.filter_map(fixed).collect::<PRegSet>().invert()
    }

    fn num_vregs(&self) -> usize {
        self.kinds.len()
    }

    fn spillslot_size(&self, class: RegClass) -> usize {
        if class == RegClass::Float { (self.widest.bytes() / SLOT_BYTES) as usize } else { 1 }
    }
}
