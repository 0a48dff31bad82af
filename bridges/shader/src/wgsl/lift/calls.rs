//! The operations that become calls, and the effects of each.

use itertools::Itertools;
use naga::proc::TypeResolution;
use naga::{Expression, Handle, ImageClass, MathFunction, Scalar, Statement, TypeInner};
use vplan_core::ir::{Effects, Emit};
use vplan_core::plan::RecipeId;
use vplan_core::shading::{Intrinsic, MemoryOp, Transcendental};

use super::{Leaves, Lifted, Lifter, Result};
use crate::lift::{Description, ORDERED, same_name};
use crate::wgsl::native::{Native, Node, Operand, placeholder};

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
        let (mut name, mut values) = (name.to_owned(), Leaves::new());
        let operands = operands.into_iter().map(|(lifted, ty)| self.pass(lifted, ty, &mut name, &mut values));
        let native = Native { node, operands: operands.try_collect()?, result };
        let op = self.front.calls.entry(format!("{native:?}")).or_insert_with(|| {
            self.front.natives.push(native);
            self.interface.declare(name, intrinsic, effects, results.clone())
        });
        let op = op.clone();
        self.add_call(op, &results, &values)
    }

    pub(super) fn call_math(&mut self, function: Transcendental, operands: &[RecipeId]) -> Result<RecipeId> {
        let fun = same_name!(function, Transcendental => MathFunction).expect("naga has each of them");
        let float = || TypeResolution::Value(TypeInner::Scalar(Scalar::F32));
        let arg1 = (operands.len() > 1).then(placeholder);
        let node = Node::Expression(Expression::Math { fun, arg: placeholder(), arg1, arg2: None, arg3: None });
        let scalars = operands.iter().map(|&operand| (Lifted::Value(Leaves::from_elem(operand, 1)), float()));
        let name = format!("{function:?}").to_lowercase();
        Ok(self.call((&name, Intrinsic::Math(function), Effects::empty()), node, scalars.collect(), Some(float()))?[0])
    }

    /// Adds an operand to the `values` of a call, and to its `name` if it names a variable.
    fn pass(&mut self, lifted: Lifted, ty: TypeResolution, name: &mut String, values: &mut Leaves) -> Result<Operand> {
        match lifted {
            Lifted::Value(leaves) => {
                values.extend(leaves);
                Ok(Operand::Value(ty))
            }
            Lifted::Resource(global) => {
                name.extend(self.front.module.global_variables[global].name.iter().flat_map(|name| [".", name]));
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
        let (info, mut operands) = (self.front.frame.info, Vec::new());
        for handle in node.operands() {
            let handle = std::mem::replace(handle, placeholder());
            operands.push((self.lifted(handle)?, info[handle].ty.clone()));
        }
        self.call(what, node, operands, result.map(|result| info[result].ty.clone()))
    }

    pub(super) fn native_expression(&mut self, handle: Handle<Expression>) -> Result<Leaves> {
        let expression = &self.front.frame.function.expressions[handle];
        let function_name;
        let what = match *expression {
            Expression::ImageSample { .. } => ("sample", Intrinsic::Texture, Effects::TRAPS),
            Expression::ImageQuery { .. } => ("measure", Intrinsic::Texture, Effects::TRAPS),
            Expression::ImageLoad { image, .. } => match self.shape(&self.front.frame.info[image].ty).inner {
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
            *expression = Some(self.front.frame.function.expressions[result].clone());
        }
        let leaves = self.call_as_written(what, node, result)?;
        self.front.frame.expressions.extend(result.map(|result| (result, Lifted::Value(leaves))));
        Ok(())
    }

    fn access(&mut self, op: MemoryOp, pointer: Handle<Expression>) -> Result<Intrinsic> {
        let object = self.pointer(pointer)?.address().map(|address| Intrinsic::Memory(op, address.object));
        object.ok_or_else(|| self.refuse("this operation needs a place in memory"))
    }
}
