//! A plan as a function: its regions as structured blocks, and its phis and merges as `OpPhi`.

use rustc_hash::FxHashMap;
use spirv::{BuiltIn, Decoration, Op, StorageClass, Word};
use vplan_core::ir;
use vplan_core::plan::{Kind, Plan, RecipeId, RecipeMap, RegionId};

use super::Output;
use crate::spv::instruction::encode;
use crate::spv::native::{BOOLEAN, Natives, Root};

/// An id and its type.
#[derive(Clone, Copy)]
pub struct Typed {
    pub id: Word,
    pub ty: Word,
}

/// The values of the phis at the end of an edge, and the block that it starts from.
type Edge = (Vec<Word>, Word);

pub struct Writer<'a, 'o> {
    pub output: &'o mut Output<'a>,
    pub plan: &'o Plan,
    pub natives: &'o Natives,
    pub exact: bool,
    code: Vec<Word>,
    /// The variables, which stand first in the function.
    variables: Vec<Word>,
    pub locals: FxHashMap<usize, Word>,
    /// The value of each recipe. A call has one for its result and one for each variable that it sets.
    pub values: RecipeMap<Vec<Typed>>,
    /// The type of each value that the plan only hands on.
    pub held_types: RecipeMap<Word>,
    block: Word,
    /// For each open loop: its merge block, its merges, and the breaks so far.
    loops: Vec<(Word, &'o [RecipeId], Vec<Edge>)>,
}

pub fn function(output: &mut Output, natives: &Natives, plan: &Plan, exact: bool) -> Vec<Word> {
    let (void, first) = (output.declare(Op::TypeVoid, 0, &[]), output.new_id());
    let mut words = Vec::new();
    encode(&mut words, Op::Function, [void, natives.function], &[0, output.declare(Op::TypeFunction, 0, &[void])]);
    encode(&mut words, Op::Label, [0, first], &[]);
    let (code, variables, locals, values, held_types, loops) = Default::default();
    let mut writer =
        Writer { output, plan, natives, exact, code, variables, locals, values, held_types, block: first, loops };
    writer.find_held_types();
    writer.inputs();
    writer.region(plan.root);
    writer.push(Op::Return, &[]);
    writer.push(Op::FunctionEnd, &[]);
    [words, writer.variables, writer.code].concat()
}

impl<'o> Writer<'_, 'o> {
    /// Adds an instruction that has no result.
    pub fn push(&mut self, op: Op, operands: &[Word]) {
        encode(&mut self.code, op, [0; 2], operands);
    }

    /// Adds one that has.
    pub fn add(&mut self, op: Op, ty: Word, operands: &[Word]) -> Word {
        let (ty, id) = (self.output.ty(ty), self.output.new_id());
        encode(&mut self.code, op, [ty, id], operands);
        id
    }

    pub fn add_variable(&mut self, pointer_type: Word) -> Word {
        let id = self.output.new_id();
        encode(&mut self.variables, Op::Variable, [pointer_type, id], &[StorageClass::Function as Word]);
        id
    }

    /// Loads the inputs that the plan uses, and each whose mere use makes a fragment shader run for every sample.
    fn inputs(&mut self) {
        let used = self.plan.recipes.iter().filter_map(|(id, recipe)| match recipe.kind {
            Kind::Input(place) => Some((place as usize, id)),
            _ => None,
        });
        let (used, known): (FxHashMap<_, _>, _) = (used.collect(), self.output.known);
        for (place, route) in self.natives.inputs.iter().enumerate() {
            let Root::Global(variable) = route.root else { continue };
            let block = known.get(variable).and_then(|variable| known.get(variable.ty)?.operands.get(1).copied());
            let is_per_sample = matches!(known.built_in(variable), Some(BuiltIn::SampleId | BuiltIn::SamplePosition))
                || known.is(variable, Decoration::Sample)
                || block.is_some_and(|block| known.has_member(block, Decoration::Sample));
            if used.contains_key(&place) || is_per_sample {
                let pointer = self.fixed_pointer(route);
                let value = Typed { id: self.add(Op::Load, route.ty, &[pointer]), ty: route.ty };
                self.values.extend(used.get(&place).map(|&id| (id, vec![value])));
            }
        }
    }

    fn region(&mut self, region: RegionId) {
        let plan = self.plan;
        let recipes = &plan[region].recipes;
        for (place, &id) in recipes.iter().enumerate() {
            match &plan[id].kind {
                Kind::If(arms) => self.branch(plan[id].operands[0], *arms, plan.merges(&recipes[place + 1..])),
                Kind::Loop(body) => self.repeat(*body, plan.merges(&recipes[place + 1..])),
                Kind::Break => self.leave(plan[id].operands[0]),
                Kind::Phi(_) | Kind::Merge | Kind::Op(ir::Op::Field(_)) => {}
                Kind::Op(ir::Op::Call(callee)) => self.call(id, &self.natives.calls[callee.handle as usize]),
                Kind::Op(op) => {
                    let value = self.operation(id, op);
                    self.values.insert(id, value.into_iter().collect());
                }
                other => unreachable!("no {other:?} is in a shader"),
            }
        }
    }

    fn start(&mut self, label: Word) {
        encode(&mut self.code, Op::Label, [0, label], &[]);
        self.block = label;
    }

    /// Ends the block with a branch to `label`, which gives `phis` their operands at the place `way`.
    fn go_to(&mut self, label: Word, phis: &[RecipeId], way: usize) -> Edge {
        let mut values = Vec::new();
        for &phi in phis {
            values.extend(self.type_of(phi).map(|ty| self.value_as(self.plan[phi].operands[way], ty)));
        }
        self.push(Op::Branch, &[label]);
        (values, self.block)
    }

    /// Starts the block `label` with `phis`, and returns where each of them ends in the code.
    fn join(&mut self, label: Word, phis: &[RecipeId], edges: &[Edge]) -> Vec<usize> {
        self.start(label);
        let mut ends = Vec::new();
        for &phi in phis {
            let Some(ty) = self.type_of(phi) else { continue };
            let operands: Vec<Word> = edges.iter().flat_map(|(values, from)| [values[ends.len()], *from]).collect();
            let id = self.add(Op::Phi, ty, &operands);
            self.values.insert(phi, vec![Typed { id, ty }]);
            ends.push(self.code.len());
        }
        ends
    }

    fn branch(&mut self, condition: RecipeId, arms: [RegionId; 2], merges: &[RecipeId]) {
        let (condition, [then, otherwise, merge]) =
            (self.value_as(condition, BOOLEAN), [(); 3].map(|()| self.output.new_id()));
        self.push(Op::SelectionMerge, &[merge, 0]);
        self.push(Op::BranchConditional, &[condition, then, otherwise]);
        let edges = [(0, then), (1, otherwise)].map(|(way, label)| {
            self.start(label);
            self.region(arms[way]);
            self.go_to(merge, merges, way)
        });
        self.join(merge, merges, &edges);
    }

    fn repeat(&mut self, body: RegionId, merges: &'o [RecipeId]) {
        let (phis, [header, first, latch, merge]) = (self.plan.phis(body), [(); 4].map(|()| self.output.new_id()));
        let entry = self.go_to(header, phis, 0);
        // The values that come round are filled in once they have ids.
        let ends = self.join(header, phis, &[entry.clone(), (entry.0, latch)]);
        self.push(Op::LoopMerge, &[merge, latch, 0]);
        self.push(Op::Branch, &[first]);
        self.start(first);
        self.loops.push((merge, merges, Vec::new()));
        self.region(body);
        let (nexts, _) = self.go_to(latch, phis, 1);
        ends.into_iter().zip(nexts).for_each(|(end, next)| self.code[end - 2] = next);
        self.start(latch);
        self.push(Op::Branch, &[header]);
        let (.., breaks) = self.loops.pop().expect("it was pushed");
        self.join(merge, merges, &breaks);
    }

    fn leave(&mut self, condition: RecipeId) {
        let (merge, merges, breaks) = self.loops.last().expect("a break is in a loop");
        let (merge, merges, way, condition) = (*merge, *merges, breaks.len(), self.value_as(condition, BOOLEAN));
        let edge = self.end_block_if(condition, |writer| writer.go_to(merge, merges, way));
        self.loops.last_mut().expect("a break is in a loop").2.push(edge);
    }

    /// Writes something that ends its block under `condition`, so that what follows it is in a block too.
    pub fn end_block_if<T>(&mut self, condition: Word, write: impl FnOnce(&mut Self) -> T) -> T {
        let [taken, rest] = [(); 2].map(|()| self.output.new_id());
        self.push(Op::SelectionMerge, &[rest, 0]);
        self.push(Op::BranchConditional, &[condition, taken, rest]);
        self.start(taken);
        let written = write(self);
        self.start(rest);
        written
    }
}
