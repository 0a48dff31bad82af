//! Allocation in one sweep, for a function that needs no spill and no particular register past its entry.
//!
//! In SSA form a value can keep one register for life: taken in dominance order, any register that is free at its
//! definition will do. Most kernels are of this kind, and a sweep takes a tenth of the time of a general allocator.
//! The choice among the free registers only decides how many moves the edges need.

use regalloc2::{
    Allocation, Block, Edit, Function, Inst, MachineEnv, Operand, OperandConstraint, OperandKind, Output, PReg,
    PRegSet, ProgPoint, VReg,
};
use smallvec::SmallVec;

use super::View;
use super::liveness::Liveness;

/// Liveness takes a bit for each register in each block.
const MOST_REGISTERS: usize = 2048;

/// How many copies ahead a value looks for the register that it will be wanted in.
const FORESIGHT: usize = 6;

/// From where, and to where.
type Moves = SmallVec<[(PReg, PReg); 8]>;

/// The allocation, unless the function is of another kind.
pub(super) fn sweep(view: &View, environment: &MachineEnv) -> Option<Output> {
    let liveness = (view.num_vregs() <= MOST_REGISTERS).then(|| Liveness::of(view))?;
    let output = Output {
        allocs: Vec::with_capacity(view.operands.len()),
        inst_alloc_offsets: view.operand_starts[..view.num_insts()].iter().map(|&start| start as u32).collect(),
        ..Output::default()
    };
    let mut sweep = Sweep { view, environment, liveness, rows: rows(view), loops: Vec::new(), output };
    let mut blocks = (0..view.num_blocks()).map(Block::new);
    blocks.clone().try_for_each(|block| sweep.block(block))?;
    blocks.try_for_each(|block| sweep.pass_arguments(block))?;
    sweep.output.edits.sort_by_key(|edit| edit.0);
    Some(sweep.output)
}

/// What is known of a virtual register.
#[derive(Clone, Copy, Default)]
struct Row {
    home: Option<PReg>,
    /// The register that would save a move.
    wish: Option<PReg>,
    /// The parameter or the result that takes its value over.
    heir: Option<VReg>,
    /// The least number of register that some instruction cannot name it by.
    limit: Option<usize>,
}

fn rows(view: &View) -> Vec<Row> {
    let mut rows = vec![Row::default(); view.num_vregs()];
    for block in (0..view.num_blocks()).map(Block::new) {
        let items = view.block_insns(block);
        for operands in items.iter().map(|item| view.inst_operands(item)) {
            for operand in operands {
                match operand.constraint() {
                    OperandConstraint::Limit(limit) => rows[operand.vreg().vreg()].limit = Some(limit),
                    OperandConstraint::FixedReg(register) => rows[operand.vreg().vreg()].wish = Some(register),
                    OperandConstraint::Reuse(input) => rows[operands[input].vreg().vreg()].heir = Some(operand.vreg()),
                    _ => {}
                }
            }
        }
        let &[target] = view.block_succs(block) else { continue };
        for (argument, &parameter) in
            view.branch_blockparams(block, items.last(), 0).iter().zip(view.block_params(target))
        {
            // A move on the way back to a header runs most often.
            let heir = &mut rows[argument.vreg()].heir;
            *heir = heir.filter(|_| target > block).or(Some(parameter));
        }
    }
    rows
}

struct Sweep<'a> {
    view: &'a View<'a>,
    environment: &'a MachineEnv,
    liveness: Liveness,
    rows: Vec<Row>,
    /// For each open loop: its last block, and the homes of its parameters, which their next values will want.
    loops: Vec<(Block, PRegSet)>,
    output: Output,
}

impl Sweep<'_> {
    fn block(&mut self, block: Block) -> Option<()> {
        let view = self.view;
        self.loops.retain(|&(last, _)| last >= block);
        let (mut busy, mut parameters) = (self.homes_entering(block)?, view.block_params(block).to_vec());
        // Those that can stay where their arguments are go first.
        parameters.sort_by_key(|parameter| self.rows[parameter.vreg()].wish.is_none_or(|wish| busy.contains(wish)));
        let mut homes = PRegSet::empty();
        for parameter in parameters {
            let home = self.choose(parameter, busy, None)?;
            self.settle(parameter, home);
            busy.add(home);
            homes.add(home);
        }
        let latches = view.block_preds(block).iter().copied().filter(|&from| from >= block);
        self.loops.extend(latches.max().map(|last| (last, homes)));
        view.block_insns(block).iter().try_for_each(|item| self.instruction(item, &mut busy))
    }

    fn homes_entering(&self, block: Block) -> Option<PRegSet> {
        self.liveness.entering[block.index()].ones().map(|id| self.rows[id].home).collect()
    }

    fn instruction(&mut self, item: Inst, busy: &mut PRegSet) -> Option<()> {
        let (operands, first, before) = (self.view.inst_operands(item), self.output.allocs.len(), *busy);
        if self.view.is_ret(item) {
            return self.leave(item, operands);
        }
        if self.view.inst_clobbers(item) != PRegSet::empty() {
            return None;
        }
        self.output.allocs.resize(first + operands.len(), Allocation::none());
        let of_kind = |kind| (first..).zip(operands).filter(move |(_, operand)| operand.kind() == kind);
        let mut released = None;
        for (place, operand) in of_kind(OperandKind::Use) {
            let home = self.rows[operand.vreg().vreg()].home.filter(|_| fixed(operand).is_none())?;
            self.output.allocs[place] = Allocation::reg(home);
            if self.liveness.ends[place] {
                busy.remove(home);
                released = released.or(Some(home));
            }
        }
        let mut kept = *busy;
        for (place, operand) in of_kind(OperandKind::Def) {
            let home = match operand.constraint() {
                OperandConstraint::FixedReg(register) => Some(register).filter(|&register| !busy.contains(register))?,
                OperandConstraint::Reuse(input) => self.overwrite(item, first + input, operand.vreg(), before)?,
                _ => self.choose(operand.vreg(), *busy, released)?,
            };
            self.settle(operand.vreg(), home);
            self.output.allocs[place] = Allocation::reg(home);
            busy.add(home);
            if !self.liveness.ends[place] {
                kept.add(home);
            }
        }
        *busy = kept;
        Some(())
    }

    /// The register of a `result` that overwrites the operand at `place`: that operand's, or that of a copy of it.
    fn overwrite(&mut self, item: Inst, place: usize, result: VReg, busy: PRegSet) -> Option<PReg> {
        let old = self.output.allocs[place].as_reg()?;
        if self.liveness.ends[place] && self.can_hold(old, result) {
            return Some(old);
        }
        let limit = match self.view.operands[place].constraint() {
            OperandConstraint::Limit(limit) => Some(limit),
            _ => None,
        };
        self.rows[result.vreg()].limit = limit.or(self.rows[result.vreg()].limit);
        let copy = self.choose(result, busy, None)?;
        self.add_move(item, old, copy);
        self.output.allocs[place] = Allocation::reg(copy);
        Some(copy)
    }

    fn can_hold(&self, register: PReg, id: VReg) -> bool {
        register.class() == id.class() && self.rows[id.vreg()].limit.is_none_or(|limit| register.hw_enc() < limit)
    }

    /// A register for `id` that is not `busy`. An input has just left the one that is `released`.
    fn choose(&self, id: VReg, busy: PRegSet, released: Option<PReg>) -> Option<PReg> {
        let heirs = std::iter::successors(Some(id), |id| self.rows[id.vreg()].heir).take(FORESIGHT);
        let wishes = heirs.filter_map(|id| self.rows[id.vreg()].home.or(self.rows[id.vreg()].wish));
        let wanted = self.loops.iter().fold(PRegSet::empty(), |all, &(_, homes)| all | homes);
        let class = id.class() as usize;
        let cheap = self.environment.preferred_regs_by_class[class] & busy.invert();
        let dear = self.environment.non_preferred_regs_by_class[class] & busy.invert();
        let others = [cheap & wanted.invert(), dear & wanted.invert(), cheap | dear].into_iter().flatten();
        let mut candidates = wishes.chain(released.filter(|&register| !wanted.contains(register))).chain(others);
        candidates.find(|&register| !busy.contains(register) && self.can_hold(register, id))
    }

    fn settle(&mut self, id: VReg, home: PReg) {
        self.rows[id.vreg()].home = Some(home);
        if let Some(heir) = self.rows[id.vreg()].heir {
            self.rows[heir.vreg()].wish.get_or_insert(home);
        }
    }

    fn leave(&mut self, item: Inst, results: &[Operand]) -> Option<()> {
        let moves = results.iter().map(|result| self.rows[result.vreg().vreg()].home.zip(fixed(result)));
        let moves: Moves = moves.collect::<Option<_>>()?;
        self.output.allocs.extend(moves.iter().map(|&(_, to)| Allocation::reg(to)));
        self.move_all(item, moves, PRegSet::empty())
    }

    fn pass_arguments(&mut self, block: Block) -> Option<()> {
        let (view, exit) = (self.view, self.view.block_insns(block).last());
        let &[target] = view.block_succs(block) else { return Some(()) };
        let pairs = view.branch_blockparams(block, exit, 0).iter().zip(view.block_params(target));
        let moves = pairs.map(|(from, to)| self.rows[from.vreg()].home.zip(self.rows[to.vreg()].home));
        self.move_all(exit, moves.collect::<Option<_>>()?, self.homes_entering(target)?)
    }

    /// Does `moves` as if at once, before `item`. A cycle goes through a register that is not `busy`.
    fn move_all(&mut self, item: Inst, mut moves: Moves, busy: PRegSet) -> Option<()> {
        let busy = busy | moves.iter().flat_map(|&(from, to)| [from, to]).collect();
        moves.retain(|&mut (from, to)| from != to);
        while let Some(&(first, _)) = moves.first() {
            if let Some(place) = moves.iter().position(|&(_, to)| moves.iter().all(|&(from, _)| from != to)) {
                let (from, to) = moves.swap_remove(place);
                self.add_move(item, from, to);
                continue;
            }
            let spare = (PRegSet::from(self.environment) & busy.invert())
                .into_iter()
                .find(|spare| spare.class() == first.class())?;
            self.add_move(item, first, spare);
            moves.iter_mut().filter(|(from, _)| *from == first).for_each(|(from, _)| *from = spare);
        }
        Some(())
    }

    fn add_move(&mut self, item: Inst, from: PReg, to: PReg) {
        let (from, to) = (Allocation::reg(from), Allocation::reg(to));
        self.output.edits.push((ProgPoint::before(item), Edit::Move { from, to }));
    }
}

fn fixed(operand: &Operand) -> Option<PReg> {
    if let OperandConstraint::FixedReg(register) = operand.constraint() { Some(register) } else { None }
}
