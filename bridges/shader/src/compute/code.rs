//! Replaces the inputs and calls of a body, and keeps the tables of what takes their place.

use std::ops::{Deref, DerefMut};

use rustc_hash::FxHashSet;
use vplan_core::ir::{BinaryOp, Callee, CastOp, Effects, Emit, Op, Predicate, Sign, Type};
use vplan_core::plan::{Editor, Kind, Plan, RecipeId, RecipeMap, RegionId, Rewrite};
use vplan_core::shading::Space;
use vplan_core::shading::cpu::{Atomic, Id, LONGEST_ROW, Part, Primitive, Program, SUBGROUP_SIZE, Variable};

use super::{Compute, Format, Resource, Slot, unsupported};
use crate::lift::{Leaves, ORDERED};
use crate::{Entry, Error, Result};

/// What a reader knows of the inputs and calls that it has made.
pub trait Dialect {
    /// Adds what runs before the body, and gives the value of each input.
    fn start(&mut self, code: &mut Code) -> Result<Leaves>;

    /// Adds what a call does, and gives its results.
    fn call(&mut self, code: &mut Code, callee: &Callee, operands: &[RecipeId]) -> Result<Leaves>;
}

/// A built-in input of a compute shader.
#[derive(Clone, Copy)]
pub enum Input {
    Id(Id),
    Size(usize),
    Subgroups,
    Subgroup,
    SubgroupSize,
    Lane,
}

#[derive(Default)]
struct Tables {
    size: [u32; 3],
    primitives: Vec<Primitive>,
    variables: Vec<Variable>,
    resources: Vec<Resource>,
    /// The regions that are in no loop.
    run_once: FxHashSet<RegionId>,
}

/// Adds recipes, with primitives among them.
pub struct Code<'a> {
    editor: Editor<'a>,
    tables: &'a mut Tables,
}

pub fn translate(entry: &Entry, size: [u32; 3], dialect: &mut impl Dialect) -> Result<Compute> {
    let invocations: u128 = size.iter().map(|&length| u128::from(length)).product();
    if invocations == 0 || invocations > LONGEST_ROW.into() {
        let [x, y, z] = size;
        return Err(Error::new(None, format!("a workgroup has 1 to {LONGEST_ROW} invocations, not {x} x {y} x {z}")));
    }
    let (mut plan, mut tables) = (entry.body.plan.clone(), Tables { size, ..Tables::default() });
    let root = plan.root;
    find_outside_loops(&plan, root, &mut tables.run_once);
    let body = std::mem::take(&mut plan[root].recipes);
    let inputs = dialect.start(&mut Code { editor: plan.edit(root), tables: &mut tables })?;
    let start = std::mem::replace(&mut plan[root].recipes, body);
    let input = |kind: &Kind| if let Kind::Input(place) = *kind { Some(inputs[place as usize]) } else { None };
    let replaced = plan.recipes.iter().filter_map(|(id, recipe)| Some((id, input(&recipe.kind)?))).collect();
    plan.replace_uses(&replaced);
    replace_calls(&mut plan, &mut tables, dialect)?;
    plan[root].recipes.splice(..0, start);
    plan.remove_dead();
    let (Tables { primitives, variables, resources, .. }, sources) = (tables, entry.body.interface.sources.clone());
    Ok(Compute { program: Program { name: entry.name.clone(), plan, sources, primitives, variables, size }, resources })
}

fn find_outside_loops(plan: &Plan, region: RegionId, found: &mut FxHashSet<RegionId>) {
    found.insert(region);
    let branches = plan[region].recipes.iter().filter(|&&id| !matches!(plan[id].kind, Kind::Loop(_)));
    branches.flat_map(|&id| plan[id].kind.regions()).for_each(|&arm| find_outside_loops(plan, arm, found));
}

fn replace_calls(plan: &mut Plan, tables: &mut Tables, dialect: &mut impl Dialect) -> Result<()> {
    let (mut tuples, mut outcome) = (RecipeMap::<Leaves>::new(), Ok(()));
    plan.rewrite(plan.root, |editor, id| {
        let (recipe, code) = (editor.plan[id].clone(), &mut Code { editor: editor.at(editor.region), tables });
        match recipe.op().filter(|_| outcome.is_ok()) {
            Some(Op::Call(callee)) => match dialect.call(code, callee, &recipe.operands) {
                Ok(results) if !results.iter().map(|&result| code.type_of(result)).eq(callee.results.clone()) => {
                    outcome = Err(unsupported(format_args!("`{}` with these types", callee.name)));
                }
                Ok(results) if results.len() == 1 => return Rewrite::Replace(results[0]),
                Ok(results) => _ = tuples.insert(id, results),
                Err(error) => outcome = Err(error),
            },
            Some(&Op::Field(place)) => return Rewrite::Replace(tuples[recipe.operands[0]][usize::from(place)]),
            Some(&Op::Binary(op)) if op.divides() && code.plan.may_trap(&recipe) => {
                return Rewrite::Replace(code.divide(op, recipe.operands[0], recipe.operands[1]));
            }
            _ => return Rewrite::Keep,
        }
        Rewrite::Remove
    });
    outcome
}

impl Code<'_> {
    pub fn primitive(&mut self, primitive: Primitive, ty: Type, operands: &[RecipeId], effects: Effects) -> RecipeId {
        primitive.call(&mut self.editor, &mut self.tables.primitives, ty, operands, effects)
    }

    /// A number that is fixed while an invocation runs.
    pub fn setting(&mut self, primitive: Primitive) -> RecipeId {
        self.primitive(primitive, Type::I32, &[], Effects::empty())
    }

    pub fn input(&mut self, input: Input) -> RecipeId {
        let (size, index) = (self.tables.size, |code: &mut Self| code.setting(Primitive::Id(Id::Index)));
        let (op, index) = match input {
            Input::Id(id) => return self.setting(Primitive::Id(id)),
            Input::Size(axis) => return self.index(size[axis].into()),
            Input::Subgroups => return self.index(size.iter().product::<u32>().div_ceil(SUBGROUP_SIZE).into()),
            Input::SubgroupSize => return self.index(SUBGROUP_SIZE.into()),
            Input::Subgroup => (BinaryOp::UDiv, index(self)),
            Input::Lane => (BinaryOp::URem, index(self)),
        };
        self.binary_constant(op, index, SUBGROUP_SIZE.into())
    }

    pub fn barrier(&mut self) {
        self.primitive(Primitive::Barrier, Type::VOID, &[], ORDERED);
    }

    /// Adds a variable of the workgroup or of an invocation.
    pub fn variable(&mut self, space: Space, bytes: u32) -> usize {
        self.tables.variables.push(Variable { space, bytes, is_written: false });
        self.tables.variables.len() - 1
    }

    /// The variable of a buffer or texture that has at least these `bytes`. All views of one slot share it.
    pub fn resource(&mut self, slot: Option<Slot>, name: &str, bytes: u32, format: Option<Format>) -> usize {
        let known = self.tables.resources.iter().find(|known| known.slot == slot).map(|known| known.variable);
        let variable = known.unwrap_or_else(|| {
            let variable = self.variable(Space::Storage, bytes);
            self.tables.resources.push(Resource { variable, slot, name: name.into(), format });
            variable
        });
        self.reach(variable, bytes, false);
        variable
    }

    fn reach(&mut self, variable: usize, bytes: u32, writes: bool) {
        let variable = &mut self.tables.variables[variable];
        (variable.bytes, variable.is_written) = (variable.bytes.max(bytes), variable.is_written || writes);
    }

    /// The elements of the array that fills a buffer from `start` on.
    pub fn array_length(&mut self, variable: usize, start: u32, stride: u32) -> RecipeId {
        let bytes = self.setting(Primitive::Length(variable));
        let rest = self.binary_constant(BinaryOp::Sub, bytes, start.into());
        self.binary_constant(BinaryOp::UDiv, rest, stride.max(1).into())
    }

    pub fn always(&mut self) -> RecipeId {
        self.constant(Type::BOOL, 1)
    }

    /// Reads `count` numbers of `width` bytes each, at `[offset, is_enabled]`.
    pub fn load(&mut self, variable: usize, place: [RecipeId; 2], (ty, width): (Type, u32), count: u32) -> Leaves {
        let held = if ty == Type::BOOL { Type::int(8 * width) } else { ty };
        self.reach(variable, count * width, false);
        let load = |part: u32| {
            let part = Part { variable, at: part * width, span: count * width };
            let loaded = self.primitive(Primitive::Load(part), held, &place, Effects::READS);
            if held == ty { loaded } else { self.compare_constant(Predicate::NE, loaded, 0) }
        };
        (0..count).map(load).collect()
    }

    pub fn store(&mut self, variable: usize, place: [RecipeId; 2], width: u32, values: &[RecipeId]) {
        let Variable { space, is_written, .. } = self.tables.variables[variable];
        let is_fresh = space == Space::Scratch && !is_written && self.tables.run_once.contains(&self.region);
        if is_fresh && values.iter().all(|&value| self.as_constant(value) == Some(0)) {
            return;
        }
        let span = values.len() as u32 * width;
        self.reach(variable, span, true);
        for (&value, part) in values.iter().zip(0..) {
            let is_flag = self.type_of(value) == Type::BOOL;
            let value = if is_flag { self.resize(Sign::Unsigned, value, 8 * width) } else { value };
            let part = Part { variable, at: part * width, span };
            self.primitive(Primitive::Store(part), Type::VOID, &[place[0], place[1], value], Effects::WRITES);
        }
    }

    /// Gives the old value in the type of `value`.
    pub fn atomic(
        &mut self,
        variable: usize,
        place: [RecipeId; 2],
        atomic: Atomic,
        [value, expected]: [RecipeId; 2],
    ) -> Result<RecipeId> {
        let (ty, space) = (self.type_of(value), self.tables.variables[variable].space);
        if ty.bits() != 32 || ty != self.type_of(expected) || space == Space::Scratch {
            return Err(unsupported("an atomic that is private, or not of 32 bits,"));
        }
        // Within a workgroup, nothing else runs at the same time.
        if space == Space::Shared && atomic == Atomic::Load {
            return Ok(self.load(variable, place, (ty, 4), 1)[0]);
        }
        self.reach(variable, 4, atomic != Atomic::Load);
        let [value, expected] = [value, expected].map(|word| self.cast(CastOp::Bitcast, word, Type::I32.element));
        let primitive = Primitive::Atomic(Part { variable, at: 0, span: 4 }, atomic);
        let old = self.primitive(primitive, Type::I32, &[place[0], place[1], value, expected], ORDERED);
        Ok(self.cast(CastOp::Bitcast, old, ty.element))
    }

    pub fn atomic_store(&mut self, variable: usize, place: [RecipeId; 2], value: RecipeId) -> Result<()> {
        if self.tables.variables[variable].space == Space::Shared {
            self.store(variable, place, 4, &[value]);
            return Ok(());
        }
        self.atomic(variable, place, Atomic::Exchange, [value; 2]).map(drop)
    }

    /// A division by zero, or one that overflows, is by one instead, as in WGSL.
    fn divide(&mut self, op: BinaryOp, x: RecipeId, y: RecipeId) -> RecipeId {
        let mut divisor = self.binary_constant(BinaryOp::UMax, y, 1);
        if op.division_sign() == Sign::Signed {
            let (is_least, one) = (self.compare_constant(Predicate::EQ, x, 1 << 31), self.index(1));
            let is_minus_one = self.compare_constant(Predicate::EQ, y, u64::MAX);
            let overflows = self.binary(BinaryOp::And, is_least, is_minus_one);
            divisor = self.select(overflows, one, divisor);
        }
        self.binary(op, x, divisor)
    }
}

impl<'a> Deref for Code<'a> {
    type Target = Editor<'a>;

    fn deref(&self) -> &Editor<'a> {
        &self.editor
    }
}

impl<'a> DerefMut for Code<'a> {
    fn deref_mut(&mut self) -> &mut Editor<'a> {
        &mut self.editor
    }
}
