//! Turns the blocks of each function into nested statements, as its merge instructions declare them.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{Op, Word};

use super::cases::{Cases, RUN_LIMIT};
use super::declarations::Declarations;
use super::instruction::Instruction;
use super::scopes::Scopes;
use crate::Result;
use crate::lift::{DEPTH_LIMIT, too_deep};

/// How many times its size a function may grow to by copies of its blocks.
const COPY_LIMIT: usize = 8;

pub struct Function<'m> {
    pub start: &'m Instruction,
    /// All that follows `start`.
    pub code: &'m [Instruction],
    pub body: Statements<'m>,
    pub scopes: Scopes<'m>,
}

pub type Statements<'m> = Vec<Statement<'m>>;

pub enum Statement<'m> {
    /// Instructions in a row. One that ends the invocation goes on to the end of the statements around it.
    Run(&'m [Instruction]),
    /// An edge to a block with phis: each phi, and the value that it gets.
    Pass(Vec<(Word, Word)>),
    If(Condition, [Statements<'m>; 2]),
    /// Cases of which at most one is taken.
    Switch(Vec<(Condition, Statements<'m>)>),
    /// Statements that can jump to their end, which is at this label.
    Block(Word, Statements<'m>),
    /// The body, and the continue construct.
    Loop([Statements<'m>; 2]),
    Jump(Jump),
}

pub enum Condition {
    Value(Word),
    /// Whether a selector is one of these numbers, or none of them.
    Among {
        selector: Word,
        numbers: Vec<u64>,
        is_inverted: bool,
    },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Jump {
    Return(Option<Word>),
    Break,
    Continue,
    /// To the end of the block with this label.
    Skip(Word),
}

/// The functions of `code`, by id.
pub fn functions<'m>(code: &'m [Instruction], known: &Declarations) -> Result<FxHashMap<Word, Function<'m>>> {
    let mut functions = FxHashMap::default();
    for code in code.split_inclusive(|instruction| instruction.op == Op::FunctionEnd) {
        let Some(first) = code.iter().position(|instruction| !known.is_debug_information(instruction)) else { break };
        let (start, code) = (&code[first], &code[first + 1..]);
        if start.op != Op::Function || code.last().is_none_or(|last| last.op != Op::FunctionEnd) {
            return Err(start.refuse("does not start a function that ends"));
        }
        let entry = code.iter().find(|instruction| instruction.op == Op::Label);
        let entry = entry.ok_or_else(|| start.refuse("has no body: modules that need linking are not supported"))?;
        let mut body = Statements::new();
        Nester::new(start, code, known)?.enter(entry.id, 0, &mut body)?;
        functions.insert(start.id, Function { start, code, scopes: Scopes::of(code, &body, known)?, body });
    }
    Ok(functions)
}

#[derive(Clone, Copy)]
struct Block<'m> {
    code: &'m [Instruction],
    merge: Option<&'m Instruction>,
    last: &'m Instruction,
}

impl<'m> Block<'m> {
    fn new(code: &'m [Instruction], known: &Declarations) -> Option<Self> {
        let find = |found: fn(Op) -> bool| code.iter().position(|instruction| found(instruction.op));
        let end = code.iter().rposition(|last| last.op != Op::FunctionEnd && !known.is_debug_information(last))?;
        let merge = find(|op| matches!(op, Op::SelectionMerge | Op::LoopMerge));
        let run = if ends_invocation(code[end].op) { end + 1 } else { merge.unwrap_or(end) };
        Some(Self { code: &code[..run], merge: merge.map(|merge| &code[merge]), last: &code[end] })
    }
}

pub fn ends_invocation(op: Op) -> bool {
    use Op::*;
    matches!(op, Kill | TerminateInvocation | IgnoreIntersectionKHR | TerminateRayKHR | EmitMeshTasksEXT)
}

struct Nester<'m> {
    blocks: FxHashMap<Word, Block<'m>>,
    /// How many more instructions may be placed. A block where paths meet without a merge instruction is placed once
    /// for each, which is sound since invocations need not run together there.
    room: usize,
    /// For each edge, the phis at its end with their values.
    edges: FxHashMap<[Word; 2], Vec<(Word, Word)>>,
    /// The values that take two words as literals.
    wide: FxHashSet<Word>,
    /// What a branch to each label means here, and within how many loops that label is.
    exits: FxHashMap<Word, (Jump, usize)>,
    /// The labels that have been skipped to.
    skipped: FxHashSet<Word>,
    loops: usize,
    depth: usize,
    /// What errors point to.
    current: &'m Instruction,
}

impl<'m> Nester<'m> {
    fn new(start: &'m Instruction, code: &'m [Instruction], known: &Declarations) -> Result<Self> {
        let (mut blocks, mut edges) = (FxHashMap::default(), FxHashMap::<_, Vec<_>>::default());
        for chunk in code.chunk_by(|_, next| next.op != Op::Label).filter(|chunk| chunk[0].op == Op::Label) {
            let label = &chunk[0];
            blocks
                .insert(label.id, Block::new(&chunk[1..], known).ok_or_else(|| label.refuse("starts an empty block"))?);
            for phi in chunk.iter().filter(|instruction| instruction.op == Op::Phi) {
                for (&value, &from) in phi.operands.iter().tuples() {
                    edges.entry([from, label.id]).or_default().push((phi.id, value));
                }
            }
        }
        let selectors = code.iter().filter(|last| last.op == Op::Switch).filter_map(|last| known.get(last.operands[0]));
        let is_wide = |value: &&Instruction| known.types.get(&value.ty).is_some_and(|ty| ty.bytes == Some(8));
        let wide = code.iter().chain(selectors).filter(is_wide).map(|value| value.id).collect();
        let (exits, skipped) = Default::default();
        Ok(Self {
            blocks,
            room: COPY_LIMIT * code.len(),
            edges,
            wide,
            exits,
            skipped,
            loops: 0,
            depth: 0,
            current: start,
        })
    }

    /// Adds the block `label` and what follows it, up to the label `end`, which is where `out` ends anyway.
    fn enter(&mut self, mut label: Word, end: Word, out: &mut Statements<'m>) -> Result<()> {
        if self.depth > DEPTH_LIMIT {
            return Err(self.current.refuse(format!("is where {}", too_deep())));
        }
        self.depth += 1;
        while let Some(next) = self.block(label, end, out)?
            && !self.ends_at(next, end, out)?
        {
            label = next;
        }
        self.depth -= 1;
        Ok(())
    }

    /// Whether `out` ends when it gets to `label`, if need be with a jump.
    fn ends_at(&mut self, label: Word, end: Word, out: &mut Statements<'m>) -> Result<bool> {
        let Some(&(jump, loops)) = self.exits.get(&label).filter(|_| label != end) else { return Ok(label == end) };
        if loops != self.loops {
            return Err(self.current.refuse("leaves a loop other than by its merge block"));
        }
        self.skipped.insert(label);
        out.push(Statement::Jump(jump));
        Ok(true)
    }

    fn go_on(&mut self, label: Word, end: Word, out: &mut Statements<'m>) -> Result<()> {
        if self.ends_at(label, end, out)? { Ok(()) } else { self.enter(label, end, out) }
    }

    fn pass(&self, edge: [Word; 2]) -> Statements<'m> {
        self.edges.get(&edge).cloned().map(Statement::Pass).into_iter().collect()
    }

    fn arm(&mut self, edge: [Word; 2], end: Word) -> Result<Statements<'m>> {
        let mut arm = self.pass(edge);
        self.go_on(edge[1], end, &mut arm).map(|()| arm)
    }

    /// Nests something within which these labels have these meanings.
    fn with_exits<T>(&mut self, exits: &[(Word, Jump)], nest: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let outer =
            exits.iter().map(|&(label, jump)| (label, self.exits.insert(label, (jump, self.loops)))).collect_vec();
        let nested = nest(self);
        for (label, meaning) in outer.into_iter().rev() {
            self.exits.remove(&label);
            self.exits.extend(meaning.map(|meaning| (label, meaning)));
        }
        nested
    }

    /// Adds one block, or the construct that it heads. Returns the label that comes next in `out`, if one does.
    fn block(&mut self, label: Word, end: Word, out: &mut Statements<'m>) -> Result<Option<Word>> {
        let block = *self.blocks.get(&label).ok_or_else(|| self.current.refuse(format!("needs the block %{label}")))?;
        let tangled = || self.current.refuse("is in a loop with no merge block, or in branches that are too tangled");
        self.room = self.room.checked_sub(1 + block.code.len()).ok_or_else(tangled)?;
        self.current = block.last;
        match block.merge {
            Some(merge) if merge.op == Op::LoopMerge => {
                out.push(self.repeat(label, block, [merge.operands[0], merge.operands[1]])?);
                Ok(Some(merge.operands[0]))
            }
            merge => {
                out.push(Statement::Run(block.code));
                self.leave(label, block.last, merge.map(|merge| merge.operands[0]), end, out)
            }
        }
    }

    fn repeat(&mut self, header: Word, block: Block<'m>, [merge, target]: [Word; 2]) -> Result<Statement<'m>> {
        let (mut body, mut continuing) = (vec![Statement::Run(block.code)], Statements::new());
        self.loops += 1;
        self.with_exits(&[(merge, Jump::Break), (target, Jump::Continue)], |nester| {
            let next = nester.leave(header, block.last, None, target, &mut body)?;
            next.map_or(Ok(()), |next| nester.go_on(next, target, &mut body))
        })?;
        if target != header {
            self.with_exits(&[(merge, Jump::Break)], |nester| nester.enter(target, header, &mut continuing))?;
        }
        self.loops -= 1;
        Ok(Statement::Loop([body, continuing]))
    }

    /// Adds what the `last` instruction of the block `from` does.
    fn leave(
        &mut self,
        from: Word,
        last: &'m Instruction,
        merge: Option<Word>,
        end: Word,
        out: &mut Statements<'m>,
    ) -> Result<Option<Word>> {
        match (last.op, &last.operands[..], merge) {
            (Op::Switch, _, Some(merge)) => {
                self.switch(from, last, merge, out)?;
                return Ok(Some(merge));
            }
            (Op::BranchConditional, &[condition, then, otherwise, ..], _) if then != otherwise => {
                let (condition, edges) = (Condition::Value(condition), [[from, then], [from, otherwise]]);
                return match merge {
                    Some(merge) => self.selection(condition, edges, merge, end, out),
                    None => self.exit_if(condition, edges, end, out),
                };
            }
            (Op::Branch, &[to], _) | (Op::BranchConditional, &[_, to, ..], _) => {
                let Some(merge) = merge else {
                    out.extend(self.pass([from, to]));
                    return Ok(Some(to));
                };
                let only = self.with_exits(&[(merge, Jump::Skip(merge))], |nester| nester.arm([from, to], merge))?;
                out.push(Statement::Block(merge, only));
                return Ok(Some(merge));
            }
            (Op::Return | Op::ReturnValue, value, _) => out.push(Statement::Jump(Jump::Return(value.first().copied()))),
            (op, ..) if op == Op::Unreachable || ends_invocation(op) => {}
            _ => return Err(last.refuse("cannot end this block")),
        }
        Ok(None)
    }

    /// A branch with no merge block, of which one side leaves a construct.
    fn exit_if(
        &mut self,
        condition: Condition,
        edges: [[Word; 2]; 2],
        end: Word,
        out: &mut Statements<'m>,
    ) -> Result<Option<Word>> {
        let breaks = |edge: &[Word; 2]| self.exits.get(&edge[1]).is_some_and(|exit| exit.0 == Jump::Break);
        let staying = edges.iter().position(breaks).map(|way| 1 - way);
        let mut arms = [Statements::new(), Statements::new()];
        for way in (0..2).filter(|&way| Some(way) != staying) {
            arms[way] = self.arm(edges[way], end)?;
        }
        out.push(Statement::If(condition, arms));
        out.extend(staying.into_iter().flat_map(|way| self.pass(edges[way])));
        Ok(staying.map(|way| edges[way][1]))
    }

    fn selection(
        &mut self,
        condition: Condition,
        [first, second]: [[Word; 2]; 2],
        merge: Word,
        end: Word,
        out: &mut Statements<'m>,
    ) -> Result<Option<Word>> {
        let exits = [(merge, Jump::Skip(merge))];
        let mut arms = self.with_exits(&exits, |nester| Ok([nester.arm(first, merge)?, nester.arm(second, merge)?]))?;
        if self.skipped.contains(&merge) {
            out.push(Statement::Block(merge, vec![Statement::If(condition, arms)]));
            return Ok(Some(merge));
        }
        // What follows a branch with an arm that always jumps belongs to the other arm, and then needs no flag.
        let sets_a_flag = |arm: &Statements| match arm.last() {
            Some(Statement::Jump(Jump::Return(_))) => self.loops == 0,
            last => matches!(last, Some(Statement::Jump(Jump::Continue | Jump::Skip(_)))),
        };
        let jumping = arms.iter().position(sets_a_flag);
        if let Some(way) = jumping {
            self.go_on(merge, end, &mut arms[1 - way])?;
        }
        out.push(Statement::If(condition, arms));
        Ok(jumping.is_none().then_some(merge))
    }

    /// Each run of cases that fall into each other is one case of the result.
    fn switch(&mut self, from: Word, last: &Instruction, merge: Word, out: &mut Statements<'m>) -> Result<()> {
        let cases = Cases::new(last, self.wide.contains(&last.operands[0]))?;
        let targets = cases.targets();
        out.extend(targets.iter().flat_map(|&to| self.pass([from, to])));
        let targets = targets.into_iter().filter(|&to| to != merge).collect_vec();
        let own: FxHashSet<Word> = targets.iter().copied().filter(|to| !self.exits.contains_key(to)).collect();
        let exits = own.iter().copied().chain([merge]).map(|label| (label, Jump::Skip(label))).collect_vec();
        let (mut bodies, mut nexts) = (FxHashMap::default(), FxHashMap::default());
        self.with_exits(&exits, |nester| {
            for &target in &targets {
                let (mut body, outer) = (Statements::new(), std::mem::take(&mut nester.skipped));
                match own.contains(&target) {
                    true => nester.enter(target, 0, &mut body)?,
                    false => nester.go_on(target, 0, &mut body)?,
                }
                let skipped = std::mem::replace(&mut nester.skipped, outer);
                let next = skipped.iter().copied().find(|label| own.contains(label));
                nexts.extend(next.map(|next| (target, next)));
                nester.skipped.extend(skipped);
                bodies.insert(target, body);
            }
            Ok(())
        })?;
        let fallen_into: FxHashSet<Word> = nexts.values().copied().collect();
        let mut runs = Vec::new();
        for &first in targets.iter().filter(|first| !fallen_into.contains(first)) {
            let run = std::iter::successors(Some(first), |label| nexts.get(label).copied());
            let run = run.map_while(|label| Some((label, bodies.remove(&label)?))).collect_vec();
            if run.len() > RUN_LIMIT {
                return Err(last.refuse(format!("falls through more cases in a row than the limit of {RUN_LIMIT}")));
            }
            runs.push(cases.joined(run, merge));
        }
        out.push(Statement::Switch(runs));
        if bodies.is_empty() { Ok(()) } else { Err(last.refuse("has cases that fall into each other in a circle")) }
    }
}
