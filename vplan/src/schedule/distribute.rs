//! Distribution: a loop becomes several, one after another, which share out its stores.
//!
//! A statement is a store with all that it needs; the loop's results are one more, which comes last. Statements on a
//! cycle of dependences stay together, and the others run in the order of their dependences, which need not be the
//! source's. Each loop loads for itself what it needs, and has all the branches.

use itertools::{Itertools, iproduct};
use rustc_hash::{FxHashMap, FxHashSet};

use super::counted::Counted;
use super::{Reference, Schedule};
use crate::ir::*;
use crate::nest::Conditions;

/// Each pair of statements is compared, and each part is planned.
const MOST_STATEMENTS: usize = 12;

/// Some statements that run in one loop.
struct Part {
    /// A bit for each statement.
    members: u16,
    /// Whether an iteration needs the one before.
    is_serial: bool,
    /// The innermost loops that work for it.
    loops: Vec<usize>,
}

struct Statement {
    store: Option<Value>,
    /// What it needs within the loop.
    slice: FxHashSet<Value>,
}

/// For each statement, a bit for each that may not precede it.
#[derive(Default)]
struct Dependences {
    all: Vec<u16>,
    /// Those of them that come in a later iteration.
    carried: Vec<u16>,
}

impl Schedule<'_> {
    pub(super) fn distribute(&mut self, id: usize) -> Option<()> {
        let (own, references, mut needs) = (self.counted(id)?, self.references(id), Conditions::default());
        let statements = self.statements(id, &own, &references)?;
        let dependences = self.dependences(id, &own, (&statements, &references), &mut needs);
        let parts = self.parts(id, &statements, &dependences);
        let (last, earlier) = parts.split_last().filter(|parts| !parts.1.is_empty())?;
        let is_deep = self.within(id).any(|inner| self.cfg.loops[inner].parent != Some(id));
        let frees_lanes = parts.iter().any(|part| !part.is_serial) && dependences.carried.iter().any(|&bits| bits != 0);
        (frees_lanes || is_deep).then_some(())?;

        let foreign = |part: &Part| {
            let others = statements.iter().enumerate().filter(|each| part.members >> each.0 & 1 == 0);
            others.filter_map(|each| each.1.store).collect_vec()
        };
        let mut own = own;
        for part in earlier {
            let (copy, copies) = self.duplicate(id, &own);
            let (function, dead) = (&mut self.function, copies.list(&foreign(part)));
            copies
                .blocks
                .values()
                .for_each(|&block| function[block].instructions.retain(|value| !dead.contains(value)));
            let preheader = function.add_block();
            function[preheader].terminator =
                Terminator::Jump(std::mem::replace(own.entry(function), Edge::new(copy.preheader, [])));
            (*copy.exit(function), own.preheader) = (Edge::new(preheader, []), preheader);
        }
        self.remove(&references, &foreign(last));
        self.rely_on(&needs);
        self.settle();
        self.remove_idle_loops();
        Some(())
    }

    fn statements(&self, id: usize, own: &Counted, references: &[Reference]) -> Option<Vec<Statement>> {
        let (function, blocks) = (&self.function, self.cfg.blocks(id));
        let (mut needs, mut tests): (FxHashMap<Value, Vec<Value>>, _) = (FxHashMap::default(), Vec::new());
        for data in blocks.iter().map(|&block| &function[block]) {
            needs.extend(data.instructions.iter().map(|&value| (value, function[value].inputs().collect())));
            if let Terminator::Branch(test, _) | Terminator::Switch(test, ..) = data.terminator {
                tests.push(test);
            }
            for edge in data.terminator.edges().iter().filter(|edge| self.cfg.contains(id, edge.target)) {
                let passed = function[edge.target].parameters.iter().zip(&edge.arguments);
                passed.for_each(|(&parameter, &argument)| needs.entry(parameter).or_default().push(argument));
            }
        }
        let statement = |store: Option<Value>, roots: &[Value]| {
            let (mut slice, mut pending) = (FxHashSet::default(), [roots, &tests].concat());
            while let Some(value) = pending.pop() {
                pending.extend(needs.get(&value).filter(|_| slice.insert(value)).into_iter().flatten());
            }
            Statement { store, slice }
        };
        let (stores, results) =
            (references.iter().filter(|each| each.writes), &function[own.latch].terminator.edges()[1].arguments);
        (2..=MOST_STATEMENTS).contains(&(stores.clone().count() + usize::from(!results.is_empty()))).then_some(())?;
        let last = (!results.is_empty()).then(|| statement(None, results));
        Some(stores.map(|store| statement(Some(store.value), &[store.value])).chain(last).collect())
    }

    fn dependences(
        &self,
        id: usize,
        own: &Counted,
        (statements, references): (&[Statement], &[Reference]),
        needs: &mut Conditions,
    ) -> Dependences {
        let users = |value: Value| (0..statements.len()).filter(move |&place| statements[place].slice.contains(&value));
        let mut found = Dependences { all: vec![0; statements.len()], carried: vec![0; statements.len()] };
        let mut add = |from: Value, to: Value, is_carried: bool| {
            for (from, to) in iproduct!(users(from), users(to)) {
                found.all[from] |= 1 << to;
                found.carried[from] |= u16::from(is_carried) << to;
            }
        };
        let (carried, within) = (self.carried_by(id), self.standing(Some(id)));
        for ((place, one), (other_place, other)) in
            iproduct!(references.iter().enumerate(), references.iter().enumerate())
        {
            let shares_loop = self
                .chain(self.cfg.innermost_loop(one.block))
                .take_while(|&inner| inner != id)
                .any(|inner| self.cfg.contains(inner, other.block));
            if self.depends([one, other], &carried, needs) {
                add(one.value, other.value, true);
            } else if (place < other_place || shares_loop) && self.depends([one, other], &within, needs) {
                add(one.value, other.value, false);
            }
        }
        // To work a chain out twice would be right, but never faster.
        for inner in self.within(id).chain([id]) {
            let counter = self.counted(inner).map_or(own.counter, |inner| inner.counter);
            let chains = self.function[self.cfg.loops[inner].header]
                .parameters
                .iter()
                .filter(|&&parameter| parameter != counter);
            chains.for_each(|&parameter| add(parameter, parameter, inner == id));
        }
        if statements[statements.len() - 1].store.is_none() {
            found.all.iter_mut().for_each(|bits| *bits |= 1 << (statements.len() - 1));
        }
        found
    }

    /// The cycles of dependences, in an order that keeps the others. Neighbours that are alike are joined again.
    fn parts(&self, id: usize, statements: &[Statement], Dependences { all, carried }: &Dependences) -> Vec<Part> {
        let (mut reach, places) = (all.clone(), 0..statements.len());
        for (middle, from) in iproduct!(places.clone(), places.clone()) {
            reach[from] |= (1 << from) | if reach[from] >> middle & 1 == 1 { reach[middle] } else { 0 };
        }
        let each = |members: u16| places.clone().filter(move |place| members >> place & 1 == 1);
        let carries = |from: u16, to: u16| each(from).any(|place| carried[place] & to != 0);
        let (mut parts, mut left) = (Vec::<Part>::new(), (1u16 << statements.len()) - 1);
        let leads_to = |from: usize, to: usize| reach[from] >> to & 1 == 1;
        while let Some(first) =
            each(left).find(|&own| each(left).all(|other| !leads_to(other, own) || leads_to(own, other)))
        {
            let members = each(left).filter(|&other| leads_to(other, first)).map(|place| 1 << place).sum();
            let works = |&inner: &usize| {
                let mut values =
                    self.cfg.loops[inner].own_blocks.iter().flat_map(|&block| &self.function[block].instructions);
                values.any(|value| {
                    self.function[*value].op.access().is_some()
                        && each(members).any(|place| statements[place].slice.contains(value))
                })
            };
            let part =
                Part { members, is_serial: carries(members, members), loops: self.within(id).filter(works).collect() };
            left &= !members;
            match parts.last_mut() {
                Some(last)
                    if (last.is_serial, &last.loops) == (part.is_serial, &part.loops)
                        && (last.is_serial || !carries(last.members, members)) =>
                {
                    last.members |= members;
                }
                _ => parts.push(part),
            }
        }
        parts
    }

    /// Removes the loops that neither store nor have results.
    fn remove_idle_loops(&mut self) {
        let idle = |schedule: &Self| {
            let stores = |id: usize| schedule.references(id).iter().any(|each| each.writes);
            let loops = (0..schedule.cfg.loops.len()).rev().filter(|&id| !stores(id));
            loops.filter_map(|id| schedule.counted(id)).find(|own| !own.has_results(&schedule.function))
        };
        while let Some(own) = idle(self) {
            *own.entry(&mut self.function) = own.exit(&mut self.function).clone();
            self.settle();
        }
    }
}
