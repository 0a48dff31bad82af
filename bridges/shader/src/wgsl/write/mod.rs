//! Turns plans back into the entry points of a naga module.
//!
//! Every integer is a `u32`, reinterpreted where an operation needs its sign. Phis and merges are variables.

mod calls;
mod operation;

use naga::compact::{KeepUnused, compact};
use naga::proc::TypeResolution;
use naga::valid::ModuleInfo;
use naga::{Block, Expression, Handle, LocalVariable, Span, Statement};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use vplan_core::ir::Op;
use vplan_core::plan::{Kind, Plan, RecipeId, RecipeMap, RegionId};

use crate::Error;
use crate::spell::spelled_out;
use crate::wgsl::native::{Native, Root};
use crate::wgsl::{Module, validate};

type Value = Handle<Expression>;

pub fn module(source: &Module, plans: &[&Plan]) -> Result<(naga::Module, ModuleInfo), Error> {
    let mut module = source.declarations.clone();
    for (place, (natives, plan)) in source.natives.iter().zip(plans).enumerate() {
        let old = std::mem::take(&mut module.entry_points[place].function);
        let function = naga::Function {
            name: old.name,
            arguments: old.arguments,
            result: old.result,
            diagnostic_filter_leaf: old.diagnostic_filter_leaf,
            ..naga::Function::default()
        };
        let writer = Writer {
            module: &mut module,
            plan: &spelled_out(plan, false),
            natives,
            function,
            block: Block::new(),
            inputs: Vec::new(),
            values: RecipeMap::new(),
            variables: RecipeMap::new(),
            carried: RecipeMap::new(),
            roots: FxHashMap::default(),
        };
        module.entry_points[place].function = writer.finish();
    }
    let validate = |module: &naga::Module| validate(module).map_err(|error| Error::caused_by(None, error.as_inner()));
    validate(&module)?;
    compact(&mut module, KeepUnused::No);
    validate(&module).map(|info| (module, info))
}

struct Writer<'a> {
    module: &'a mut naga::Module,
    plan: &'a Plan,
    natives: &'a [Native],
    function: naga::Function,
    /// Where statements go.
    block: Block,
    inputs: Vec<Value>,
    /// The value of each recipe, or those of a tuple.
    values: RecipeMap<SmallVec<[Value; 4]>>,
    /// A pointer to the variable of each phi and merge.
    variables: RecipeMap<Value>,
    /// For each break, the merges after its loop and its place among their operands.
    carried: RecipeMap<(&'a [RecipeId], usize)>,
    /// A pointer to each variable in memory.
    roots: FxHashMap<Root, Value>,
}

impl<'a> Writer<'a> {
    fn finish(mut self) -> naga::Function {
        for place in 0..self.function.arguments.len() {
            let ty = TypeResolution::Handle(self.function.arguments[place].ty);
            let argument = self.add(Expression::FunctionArgument(place as u32));
            let leaves = self.take_apart(argument, &ty);
            self.inputs.extend(leaves);
        }
        self.region(self.plan.root);
        naga::Function { body: self.block, ..self.function }
    }

    fn region(&mut self, region: RegionId) {
        let plan = self.plan;
        let recipes = &plan[region].recipes;
        for (place, &id) in recipes.iter().enumerate() {
            match &plan[id].kind {
                Kind::If(arms) => self.branch(plan[id].operands[0], *arms, plan.merges(&recipes[place + 1..])),
                Kind::Loop(body) => self.repeat(*body, plan.merges(&recipes[place + 1..])),
                Kind::Break => self.leave(id),
                Kind::Phi(_) | Kind::Merge => {
                    let pointer = self.variable(id);
                    let value = self.add(Expression::Load { pointer });
                    self.define(id, value);
                }
                Kind::Op(Op::Call(callee)) => self.call(id, &self.natives[callee.handle as usize]),
                Kind::Op(Op::Field(field)) => self.define(id, self.values[plan[id].operands[0]][usize::from(*field)]),
                Kind::Op(op) => {
                    let value = self.operation(op, plan[id].ty, &plan[id].operands);
                    self.define(id, value);
                }
                other => unreachable!("no {other:?} is in a shader"),
            }
        }
    }

    fn branch(&mut self, condition: RecipeId, arms: [RegionId; 2], merges: &[RecipeId]) {
        let condition = self.value(condition);
        let [accept, reject] = [0, 1].map(|way| {
            self.within(|writer| {
                writer.region(arms[way]);
                writer.assign(merges, way);
            })
        });
        self.push(Statement::If { condition, accept, reject });
    }

    fn repeat(&mut self, body: RegionId, merges: &'a [RecipeId]) {
        self.carried.extend(self.plan.breaks(body).into_iter().enumerate().map(|(way, exit)| (exit, (merges, way))));
        let phis = self.plan.phis(body);
        self.assign(phis, 0);
        let body = self.within(|writer| {
            writer.region(body);
            writer.assign(phis, 1);
        });
        self.push(Statement::Loop { body, continuing: Block::new(), break_if: None });
    }

    fn leave(&mut self, id: RecipeId) {
        let (merges, way) = self.carried[id];
        let mut accept = self.within(|writer| {
            writer.assign(merges, way);
            writer.push(Statement::Break);
        });
        if self.plan.constant(self.plan[id].operands[0]) == Some(1) {
            self.block.append(&mut accept);
        } else {
            let condition = self.value(self.plan[id].operands[0]);
            self.push(Statement::If { condition, accept, reject: Block::new() });
        }
    }

    /// Stores one operand of each of these phis or merges in its variable.
    fn assign(&mut self, recipes: &[RecipeId], place: usize) {
        for &id in recipes {
            let (pointer, value) = (self.variable(id), self.value(self.plan[id].operands[place]));
            self.push(Statement::Store { pointer, value });
        }
    }

    fn variable(&mut self, id: RecipeId) -> Value {
        if !self.variables.contains_key(id) {
            let ty = self.type_handle(&TypeResolution::Value(operation::scalar_of(self.plan[id].ty).to_inner_scalar()));
            let pointer = self.add_local(ty);
            self.variables.insert(id, pointer);
        }
        self.variables[id]
    }

    fn add_local(&mut self, ty: Handle<naga::Type>) -> Value {
        let name = Some(format!("carried{}", self.function.local_variables.len()));
        let local = self.function.local_variables.append(LocalVariable { name, ty, init: None }, Span::UNDEFINED);
        self.add(Expression::LocalVariable(local))
    }

    /// Each value gets a name, which keeps text from nesting deeper than a parser allows.
    fn define(&mut self, id: RecipeId, value: Value) {
        if !self.function.expressions[value].needs_pre_emit() {
            let name = format!("v{}", self.function.named_expressions.len());
            self.function.named_expressions.entry(value).or_insert(name);
        }
        self.values.insert(id, SmallVec::from_elem(value, 1));
    }

    fn within(&mut self, write: impl FnOnce(&mut Self)) -> Block {
        let outer = std::mem::take(&mut self.block);
        write(self);
        std::mem::replace(&mut self.block, outer)
    }

    fn push(&mut self, statement: Statement) {
        self.block.push(statement, Span::UNDEFINED);
    }

    /// Evaluates `expression` here.
    fn add(&mut self, expression: Expression) -> Value {
        let is_name = expression.needs_pre_emit();
        let handle = self.function.expressions.append(expression, Span::UNDEFINED);
        if !is_name {
            self.push(Statement::Emit(naga::Range::new_from_bounds(handle, handle)));
        }
        handle
    }

    fn type_handle(&mut self, ty: &TypeResolution) -> Handle<naga::Type> {
        match ty {
            TypeResolution::Handle(handle) => *handle,
            TypeResolution::Value(inner) => {
                self.module.types.insert(naga::Type { name: None, inner: inner.clone() }, Span::UNDEFINED)
            }
        }
    }
}
