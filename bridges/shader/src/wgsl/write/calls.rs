//! Calls as the operations that they were lifted from.

use itertools::Itertools;
use naga::proc::TypeResolution;
use naga::{BinaryOperator, Expression, Scalar, Span};
use smallvec::SmallVec;
use vplan_core::plan::RecipeId;

use super::operation::scalar_of;
use super::{Value, Writer};
use crate::wgsl::native::{Native, Node, Operand, Root, Route, Step};
use crate::wgsl::shape::{Shape, plan_type};

type Operands<'a> = std::slice::Iter<'a, RecipeId>;

impl Writer<'_> {
    pub(super) fn call(&mut self, id: RecipeId, native: &Native) {
        let (mut node, mut rest) = (native.node.clone(), self.plan[id].operands.iter());
        for (handle, operand) in node.operands().into_iter().zip(&native.operands) {
            *handle = match operand {
                Operand::Resource(global) => self.root(Root::Global(*global)),
                Operand::Value(ty) => self.put_together(ty, &mut rest),
                Operand::Pointer(route) => self.pointer(route, &mut rest),
            };
        }
        let result = match node {
            Node::Expression(expression) => Some(self.add(expression)),
            Node::Statement(_, ref mut result) => {
                let result = result.take().map(|result| self.function.expressions.append(result, Span::UNDEFINED));
                node.result().into_iter().zip(result).for_each(|(handle, result)| *handle = result);
                if let Node::Statement(statement, _) = node {
                    self.push(statement);
                }
                result
            }
        };
        if let Some((result, ty)) = result.zip(native.result.as_ref()) {
            self.define(id, result);
            self.values[id] = self.take_apart(result, ty);
        }
    }

    /// A value of type `ty` whose leaves are the next of `operands`.
    fn put_together(&mut self, ty: &TypeResolution, operands: &mut Operands) -> Value {
        let shape = Shape::of(self.module, ty);
        if let Some(scalar) = shape.leaf() {
            return self.value_as(*operands.next().expect("a call has an operand for each leaf"), scalar);
        }
        let components = shape.parts().collect_vec().iter().map(|part| self.put_together(&part.ty, operands)).collect();
        let ty = self.type_handle(ty);
        self.add(Expression::Compose { ty, components })
    }

    /// The leaves of `value`.
    pub(super) fn take_apart(&mut self, value: Value, ty: &TypeResolution) -> SmallVec<[Value; 4]> {
        let shape = Shape::of(self.module, ty);
        if let Some(scalar) = shape.leaf() {
            return SmallVec::from_elem(
                self.reinterpret(value, scalar, plan_type(scalar).map_or(scalar, scalar_of)),
                1,
            );
        }
        let mut leaves = SmallVec::new();
        for (part, index) in shape.parts().collect_vec().into_iter().zip(0..) {
            let value = self.add(Expression::AccessIndex { base: value, index });
            leaves.extend(self.take_apart(value, &part.ty));
        }
        leaves
    }

    /// Divides the offset that the plan computed by each stride on the way, so the access is where that offset says.
    fn pointer(&mut self, route: &Route, operands: &mut Operands) -> Value {
        let (&offset, &constant) = operands.next_tuple().expect("an access has an offset and a constant");
        let constant = (self.plan.constant(constant).unwrap_or(0) as u32).wrapping_sub(route.fixed_bytes);
        let mut known = self.plan.constant(offset).map(|bytes| (bytes as u32).wrapping_add(constant));
        let (mut base, mut rest) = (self.root(route.root), self.value(offset));
        if known.is_none() && constant != 0 {
            rest = self.with_constant(BinaryOperator::Add, rest, constant);
        }
        for &step in &route.steps {
            let access = match (step, &mut known) {
                (Step::Fixed(index), _) => Expression::AccessIndex { base, index },
                // A constant index that is out of bounds would make the module invalid.
                (Step::Varying { stride, last }, Some(bytes)) => {
                    let index = last.min(std::mem::replace(bytes, *bytes % stride) / stride);
                    Expression::AccessIndex { base, index }
                }
                (Step::Varying { stride, .. }, None) => {
                    let index = self.with_constant(BinaryOperator::Divide, rest, stride);
                    rest = self.with_constant(BinaryOperator::Modulo, rest, stride);
                    Expression::Access { base, index }
                }
            };
            base = self.add(access);
        }
        base
    }

    fn with_constant(&mut self, op: BinaryOperator, left: Value, constant: u32) -> Value {
        let right = self.literal(constant, Scalar::U32);
        self.binary(op, left, right)
    }

    fn root(&mut self, root: Root) -> Value {
        if !self.roots.contains_key(&root) {
            let pointer = match root {
                Root::Global(global) => self.add(Expression::GlobalVariable(global)),
                Root::Local(_, ty) => self.add_local(ty),
            };
            self.roots.insert(root, pointer);
        }
        self.roots[&root]
    }
}
