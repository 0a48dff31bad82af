//! Counts the instructions, cycles and registers of selected code.
//!
//! Cycles are a static estimate for one wave. Each straight run of code takes as long as its instructions take to
//! issue, or as its longest chain of dependences shared among the waves in flight, whichever is more. Both arms of
//! a branch count, and a loop counts ten times.

use vplan_core::ir::{Op, Type};
use vplan_core::plan::{Kind, Plan, RecipeId, RecipeMap, RegionId};
use vplan_core::shading::repeats;
use vplan_costmodel::gpu::{Gpu, Occupancy, Timing};

use super::forms::MOVE;
use super::select::{Place, Selection, Source};

const TRIPS: u64 = 10;

/// What a shader costs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Statistics {
    /// Machine instructions.
    pub instructions: u32,
    /// Estimated cycles.
    pub cycles: u64,
    /// The most 32-bit values that are live at once.
    pub registers: u32,
    /// Loops that are not unrolled.
    pub loops: u32,
    /// What follows from the registers.
    pub occupancy: Occupancy,
}

impl Statistics {
    /// Whether this takes no more instructions, cycles or registers than `other`, so that no report calls it hurt.
    pub fn is_no_worse_than(&self, other: &Self) -> bool {
        self.instructions <= other.instructions && self.cycles <= other.cycles && self.registers <= other.registers
    }

    pub(super) fn fits_as_well_as(&self, other: &Self) -> bool {
        self.occupancy.widths.last() >= other.occupancy.widths.last() && self.occupancy.spills <= other.occupancy.spills
    }
}

pub fn measure(plan: &Plan, selection: &Selection, gpu: &Gpu) -> Statistics {
    let mut meter = Meter {
        plan,
        selection,
        gpu,
        values: RecipeMap::with_capacity(plan.recipes.capacity()),
        runs: vec![Run { weight: 1, ..Run::default() }],
        loops: Vec::new(),
        open_loops: Vec::new(),
        now: 0,
        instructions: 0,
    };
    meter.region(plan.root, 1);
    let registers = meter.pressure();
    let occupancy = gpu.occupancy(registers);
    let cycles = |run: &Run| run.weight.saturating_mul(run.issue.max(run.chain.div_ceil(occupancy.waves)).into());
    Statistics {
        instructions: meter.instructions,
        cycles: meter.runs.iter().map(cycles).fold(0, u64::saturating_add),
        registers,
        loops: meter.loops.len() as u32,
        occupancy,
    }
}

/// Code without branches.
#[derive(Default)]
struct Run {
    weight: u64,
    issue: u32,
    chain: u32,
}

/// A value in a register. Times count recipes.
#[derive(Clone, Copy)]
struct Life {
    born: usize,
    last_use: usize,
    /// The last loop that uses it and began after it was born.
    outlives: Option<usize>,
    /// The run that computes it, and the cycle of that run in which it is ready.
    ready: (usize, u32),
}

struct Meter<'a> {
    plan: &'a Plan,
    selection: &'a Selection,
    gpu: &'a Gpu,
    values: RecipeMap<Life>,
    runs: Vec<Run>,
    /// When each loop starts and ends.
    loops: Vec<(usize, usize)>,
    open_loops: Vec<usize>,
    now: usize,
    instructions: u32,
}

impl Meter<'_> {
    fn region(&mut self, region: RegionId, weight: u64) {
        let (plan, selection) = (self.plan, self.selection);
        let recipes = &plan[region].recipes;
        for (place, &id) in recipes.iter().enumerate() {
            let Some(instruction) = selection.get(id) else { continue };
            self.now += 1;
            let sources = if matches!(plan[id].kind, Kind::Phi(_) | Kind::Merge) { &[] } else { &*instruction.sources };
            let start = sources.iter().map(|source| self.read(source)).max().unwrap_or(0);
            self.execute(id, instruction.form.cost(self.gpu), start);
            let merges = || plan.merges(&recipes[place + 1..]);
            match plan[id].kind {
                Kind::If(arms) => self.branch(arms, merges(), weight),
                Kind::Loop(body) => self.repeat(body, merges(), weight),
                Kind::Break => self.start_run(weight),
                _ => {}
            }
        }
    }

    fn branch(&mut self, arms: [RegionId; 2], merges: &[RecipeId], weight: u64) {
        let start = self.now;
        for (way, arm) in arms.into_iter().enumerate() {
            self.start_run(weight);
            self.region(arm, weight);
            self.pass_on(merges, way, start);
        }
        self.start_run(weight);
    }

    fn repeat(&mut self, body: RegionId, merges: &[RecipeId], weight: u64) {
        let (start, phis, repeats) = (self.now, self.plan.phis(body), repeats(self.plan, body));
        self.pass_on(phis, 0, 0);
        let (inner, depth) = (if repeats { weight.saturating_mul(TRIPS) } else { weight }, self.open_loops.len());
        if repeats {
            self.open_loops.push(self.loops.len());
            self.loops.push((start, start));
        }
        self.start_run(inner);
        self.region(body, inner);
        self.pass_on(phis, 1, start);
        self.open_loops.drain(depth..).for_each(|place| self.loops[place].1 = self.now);
        self.start_run(weight);
        // The values for one merge share its register, so each break only pays for those that must be copied there.
        for source in merges.iter().filter_map(|&merge| self.selection.get(merge)).flat_map(|merge| &merge.sources) {
            if self.needs_copy(source, start) {
                self.read(source);
                self.charge(MOVE.cost(self.gpu), 0);
            }
        }
    }

    /// Puts one operand of each of `recipes` in that recipe's register.
    fn pass_on(&mut self, recipes: &[RecipeId], way: usize, start: usize) {
        for instruction in recipes.iter().filter_map(|&id| self.selection.get(id)) {
            let source = &instruction.sources[way];
            let ready = self.read(source);
            if self.needs_copy(source, start) {
                self.charge(MOVE.cost(self.gpu), ready);
            }
        }
    }

    /// A value that was born after `start` can be computed right where it is needed.
    fn needs_copy(&self, source: &Source, start: usize) -> bool {
        match self.values.get(source.value).filter(|_| source.place == Place::Register) {
            Some(life) => life.born <= start,
            None => self.plan[source.value].op() != Some(&Op::Poison),
        }
    }

    /// Notes a use, and returns the cycle of this run in which the value is ready.
    fn read(&mut self, source: &Source) -> u32 {
        if source.place == Place::Direct {
            return 0;
        }
        if !self.values.contains_key(source.value) {
            self.bring_in(source);
        }
        let life = &mut self.values[source.value];
        life.last_use = self.now;
        life.outlives = self.open_loops.iter().copied().find(|&open| self.loops[open].0 >= life.born).or(life.outlives);
        if life.ready.0 == self.runs.len() { life.ready.1 } else { 0 }
    }

    /// Inputs and moved constants get their register just before their first use, or before its outermost loop.
    fn bring_in(&mut self, source: &Source) {
        let form = self.selection.get(source.value).map(|input| input.form);
        let cost = form.or((source.place == Place::Moved).then_some(MOVE)).map(|form| form.cost(self.gpu));
        let cost = cost.unwrap_or(Timing { instructions: 0, issue: 0, latency: 0 });
        self.instructions += cost.instructions;
        self.runs[0].issue += cost.issue;
        let born = self.open_loops.first().map_or(self.now - 1, |&outermost| self.loops[outermost].0);
        self.values.insert(source.value, Life { born, last_use: born, outlives: None, ready: (0, 0) });
    }

    fn execute(&mut self, id: RecipeId, cost: Timing, start: u32) {
        let ready = (self.runs.len(), self.charge(cost, start));
        self.values.insert(id, Life { born: self.now, last_use: self.now, outlives: None, ready });
    }

    fn charge(&mut self, cost: Timing, start: u32) -> u32 {
        self.instructions += cost.instructions;
        let run = self.runs.last_mut().expect("a run is always open");
        run.issue += cost.issue;
        run.chain = run.chain.max(start + cost.latency);
        start + cost.latency
    }

    fn start_run(&mut self, weight: u64) {
        self.runs.push(Run { weight, ..Run::default() });
    }

    /// Booleans live in flag registers, and a tuple's values are counted as its fields.
    fn pressure(&self) -> u32 {
        let mut changes = vec![0i32; self.now + 1];
        for (id, life) in self.values.iter().filter(|&(id, _)| self.plan[id].ty != Type::BOOL) {
            let registers = self.plan[id].ty.bits().div_ceil(32).cast_signed();
            changes[life.born] += registers;
            changes[life.last_use.max(life.outlives.map_or(0, |place| self.loops[place].1))] -= registers;
        }
        let live = changes.into_iter().scan(0, |live, change| {
            *live += change;
            Some(*live)
        });
        live.max().unwrap_or(0).unsigned_abs()
    }
}
