//! The operations that become calls, and the effects of each.
//!
//! `TRAPS` alone marks one that may be merged with its twin, but is too dear to run where the source does not.

use itertools::Itertools;
use naga::proc::TypeResolution;
use naga::{Expression, Handle, ImageClass, Statement, TypeInner};
use vplan_core::ir::{Effects, Emit, Op, Type};
use vplan_core::shading::{Intrinsic, MemoryOp};

use super::{Leaves, Lifted, Lifter, Result};
use crate::native::{Native, Node, Operand, placeholder};

/// The name of a call, its kind and its effects.
pub type Description<'a> = (&'a str, Intrinsic, Effects);

/// What must keep its place among all other accesses, and among the invocations that get there.
const ORDERED: Effects = Effects::READS.union(Effects::WRITES).union(Effects::OBSERVABLE);

impl Lifter<'_> {
    /// Calls `node` on `operands`, and returns the leaves of its result.
    pub(super) fn call(
        &mut self,
        (name, intrinsic, effects): Description,
        node: Node,
        operands: Vec<(Lifted, TypeResolution)>,
        result: Option<TypeResolution>,
    ) -> Result<Leaves> {
        let results = result.as_ref().map(|ty| self.leaf_types(ty)).transpose()?.unwrap_or_default();
        if results.len() > usize::from(u8::MAX) {
            return Err(self.refuse(format!("one operation yields more than {} scalars", u8::MAX)));
        }
        self.spend(1)?;
        let (mut name, mut values) = (name.to_owned(), Leaves::new());
        let operands = operands.into_iter().map(|(lifted, ty)| self.pass(lifted, ty, &mut name, &mut values));
        let native = Native { node, operands: operands.try_collect()?, result };
        let op = self.calls.entry(format!("{native:?}")).or_insert_with(|| {
            self.natives.push(native);
            self.interface.declare(name, intrinsic, effects, results.clone())
        });
        let (mut editor, op) = (self.code.edit(), op.clone());
        Ok(match results[..] {
            [] => {
                editor.append(op, Type::VOID, &values, self.flags);
                Leaves::new()
            }
            [ty] => Leaves::from_elem(editor.append(op, ty, &values, self.flags), 1),
            _ => {
                let tuple = editor.append(op, Type::TUPLE, &values, self.flags);
                results
                    .into_iter()
                    .zip(0..=u8::MAX)
                    .map(|(ty, place)| editor.emit(Op::Field(place), ty, &[tuple]))
                    .collect()
            }
        })
    }

    /// Adds an operand to the `values` of a call, and to its `name` if it names a variable.
    fn pass(&mut self, lifted: Lifted, ty: TypeResolution, name: &mut String, values: &mut Leaves) -> Result<Operand> {
        match lifted {
            Lifted::Value(leaves) => {
                values.extend(leaves);
                Ok(Operand::Value(ty))
            }
            Lifted::Resource(global) => {
                name.extend(self.module.global_variables[global].name.iter().flat_map(|name| [".", name]));
                Ok(Operand::Resource(global))
            }
            Lifted::Pointer(pointer) => {
                let address = pointer.address().ok_or_else(|| self.refuse("this operation needs a place in memory"))?;
                name.extend([".", &address.name]);
                values.extend([address.varying_bytes, self.code.edit().index(address.route.fixed_bytes.into())]);
                Ok(Operand::Pointer(address.route.clone()))
            }
        }
    }

    /// Calls one of the current function's own operations.
    fn call_as_written(
        &mut self,
        what: Description,
        mut node: Node,
        result: Option<Handle<Expression>>,
    ) -> Result<Leaves> {
        let (info, mut operands) = (self.frame.info, Vec::new());
        for handle in node.operands() {
            let handle = std::mem::replace(handle, placeholder());
            operands.push((self.lifted(handle)?, info[handle].ty.clone()));
        }
        self.call(what, node, operands, result.map(|result| info[result].ty.clone()))
    }

    pub(super) fn native_expression(&mut self, handle: Handle<Expression>) -> Result<Leaves> {
        let expression = &self.frame.function.expressions[handle];
        let function_name;
        let what = match *expression {
            Expression::ImageSample { .. } => ("sample", Intrinsic::Texture, Effects::TRAPS),
            Expression::ImageQuery { .. } => ("measure", Intrinsic::Texture, Effects::TRAPS),
            Expression::ImageLoad { image, .. } => match self.shape(&self.frame.info[image].ty).inner {
                TypeInner::Image { class: ImageClass::Storage { .. }, .. } => {
                    ("fetch", Intrinsic::Texture, Effects::READS)
                }
                _ => ("fetch", Intrinsic::Texture, Effects::TRAPS),
            },
            Expression::Derivative { .. } => ("derivative", Intrinsic::CrossLane, Effects::TRAPS),
            Expression::ArrayLength(_) => ("length", Intrinsic::Setting, Effects::empty()),
            Expression::Override(_) => ("override", Intrinsic::Setting, Effects::empty()),
            Expression::Math { fun, .. } => {
                function_name = format!("{fun:?}").to_lowercase();
                (function_name.as_str(), Intrinsic::Repack, Effects::empty())
            }
            _ => return Err(self.refuse("ray tracing and cooperative matrices are not supported")),
        };
        self.call_as_written(what, Node::Expression(expression.clone()), Some(handle))
    }

    pub(super) fn native_statement(&mut self, statement: &Statement) -> Result<()> {
        let what = match *statement {
            Statement::Kill => ("discard", Intrinsic::Discard, ORDERED),
            Statement::ControlBarrier(_) => ("barrier", Intrinsic::Barrier, ORDERED),
            Statement::MemoryBarrier(_) => ("fence", Intrinsic::Barrier, ORDERED),
            Statement::ImageStore { .. } => ("store", Intrinsic::Texture, Effects::WRITES),
            Statement::ImageAtomic { .. } => ("atomic", Intrinsic::Texture, ORDERED),
            Statement::Atomic { pointer, .. } => ("atomic", self.access(MemoryOp::Atomic, pointer)?, ORDERED),
            Statement::WorkGroupUniformLoad { pointer, .. } => {
                ("broadcast", self.access(MemoryOp::Load, pointer)?, ORDERED)
            }
            Statement::SubgroupBallot { .. }
            | Statement::SubgroupGather { .. }
            | Statement::SubgroupCollectiveOperation { .. }
            | Statement::SubgroupBallotFindBit { .. } => ("subgroup", Intrinsic::CrossLane, ORDERED),
            _ => return Err(self.refuse("ray tracing, cooperative matrices and printing are not supported")),
        };
        let mut node = Node::Statement(statement.clone(), None);
        let result = node.result().map(|handle| std::mem::replace(handle, placeholder()));
        if let (Node::Statement(_, expression), Some(result)) = (&mut node, result) {
            *expression = Some(self.frame.function.expressions[result].clone());
        }
        let leaves = self.call_as_written(what, node, result)?;
        self.frame.expressions.extend(result.map(|result| (result, Lifted::Value(leaves))));
        Ok(())
    }

    fn access(&mut self, op: MemoryOp, pointer: Handle<Expression>) -> Result<Intrinsic> {
        let object = self.pointer(pointer)?.address().map(|address| Intrinsic::Memory(op, address.object));
        object.ok_or_else(|| self.refuse("this operation needs a place in memory"))
    }
}
