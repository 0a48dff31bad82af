//! Calls as the instructions that they were lifted from.

use itertools::Itertools;
use spirv::{Decoration, Op, StorageClass, Word};
use vplan_core::ir;
use vplan_core::plan::RecipeId;

use super::control::{Typed, Writer};
use crate::spv::native::{BOOLEAN, Native, Operand, Root, Route, Step, UNSIGNED};
use crate::spv::tree::ends_invocation;

const NON_UNIFORM: &[Word] = &[Decoration::NonUniform as Word];

/// The operands of a call that are still to be used, and the variables that it sets.
struct Call<'p> {
    rest: &'p [RecipeId],
    outs: Vec<Typed>,
}

impl<'p> Call<'p> {
    fn take(&mut self, count: usize) -> &'p [RecipeId] {
        self.rest.split_off(..count).expect("a call has the operands that its instruction takes")
    }
}

impl Writer<'_, '_> {
    pub(super) fn call(&mut self, id: RecipeId, native: &Native) {
        let mut call = Call { rest: &self.plan[id].operands, outs: Vec::new() };
        let mut results = vec![Typed { id: self.instruction(native, &mut call), ty: self.output.ty(native.ty) }];
        results.extend(call.outs.iter().map(|out| Typed { id: self.add(Op::Load, out.ty, &[out.id]), ..*out }));
        self.values.insert(id, results);
    }

    /// Returns the id of its result, or zero.
    fn instruction(&mut self, native: &Native, call: &mut Call) -> Word {
        let operands = native.operands.iter().map(|operand| self.operand(operand, call)).collect_vec();
        match native.op {
            Op::Nop => {}
            Op::CopyObject => return operands[0],
            op if ends_invocation(op) => {
                let always = self.constant(1, BOOLEAN);
                self.end_block_if(always, |writer| writer.push(op, &operands));
            }
            op if native.ty == 0 => self.push(op, &operands),
            op => {
                let id = self.add(op, native.ty, &operands);
                native.decorations.iter().for_each(|decoration| self.output.decorate(id, decoration));
                let rules = [Decoration::NoContraction as Word, Decoration::FPFastMathMode as Word];
                if !native.decorations.iter().any(|decoration| rules.contains(&decoration[0])) {
                    self.keep_exact(op, id);
                }
                return id;
            }
        }
        0
    }

    fn operand(&mut self, operand: &Operand, call: &mut Call) -> Word {
        match *operand {
            Operand::Word(word) => word,
            Operand::Constant(ty, ref words) => self.output.declare(Op::Constant, ty, words),
            Operand::Value(ty) => self.put_together(ty, call),
            Operand::Pointer(ref route) => self.pointer(route, call),
            Operand::Fixed(ref route) => self.fixed_pointer(route),
            Operand::Nested(ref native) => self.instruction(native, call),
            Operand::Out(ty) => {
                let pointer_type = self.output.declare(Op::TypePointer, 0, &[StorageClass::Function as Word, ty]);
                let id = self.add_variable(pointer_type);
                call.outs.push(Typed { id, ty });
                id
            }
        }
    }

    /// A value of type `ty` whose leaves are the next operands.
    fn put_together(&mut self, ty: Word, call: &mut Call) -> Word {
        let whole = &self.output.known.types[&ty];
        if whole.held_as.is_some() {
            return self.value_as(call.take(1)[0], ty);
        }
        let count = whole.leaves.unwrap_or(0);
        if let Some(result) = self.whole_result(&call.rest[..count]).filter(|result| result.ty == ty) {
            call.take(count);
            return result.id;
        }
        let parts = whole.parts().map(|part| self.put_together(part, call)).collect_vec();
        self.add(Op::CompositeConstruct, ty, &parts)
    }

    /// The result of a call, if `leaves` are its fields from the first on. A rounding mode holds only for a
    /// conversion that is stored as it is.
    fn whole_result(&self, leaves: &[RecipeId]) -> Option<Typed> {
        let tuple = *self.plan[*leaves.first()?].operands.first()?;
        let is_field = |(&leaf, place)| self.plan.operation(leaf) == Some((&ir::Op::Field(place), &[tuple]));
        (leaves.len() <= u8::MAX.into() && leaves.iter().zip(0..=u8::MAX).all(is_field)).then(|| self.values[tuple][0])
    }

    /// The leaf at `place` among the results of a call.
    pub(super) fn field(&mut self, call: RecipeId, place: usize) -> Typed {
        let known = self.output.known;
        let leaves = |result: &Typed| known.leaves(result.ty).into_iter().map(|leaf| (result.id, leaf)).collect_vec();
        if !known.types.contains_key(&self.values[call][0].ty) {
            return self.values[call][0];
        }
        let (whole, leaf) = self.values[call].iter().flat_map(leaves).nth(place).expect("a call has its fields");
        let operands = [whole].into_iter().chain(leaf.path.iter().copied()).collect_vec();
        Typed {
            id: if leaf.path.is_empty() { whole } else { self.add(Op::CompositeExtract, leaf.ty, &operands) },
            ty: leaf.ty,
        }
    }

    pub(super) fn fixed_pointer(&mut self, route: &Route) -> Word {
        let fixed = |step: &Step| if let Step::Fixed(index) = *step { Some(self.output.unsigned(index)) } else { None };
        let indices = route.steps.iter().filter_map(fixed).collect_vec();
        let root = self.root(route.root, &mut Call { rest: &[], outs: Vec::new() });
        self.chain(route, root, &indices)
    }

    fn pointer(&mut self, route: &Route, call: &mut Call) -> Word {
        let varying = self.varying_indices(route, call.take(2));
        let root = self.root(route.root, call);
        let index = |(step, varying): (&Step, Word)| match *step {
            Step::Fixed(index) => self.output.unsigned(index),
            Step::Varying(_) => varying,
            Step::Given(ty) => {
                let index = self.value_as(call.take(1)[0], ty);
                if route.is_non_uniform { self.non_uniform(Op::CopyObject, ty, &[index]) } else { index }
            }
        };
        let indices = route.steps.iter().zip(varying).map(index).collect_vec();
        self.chain(route, root, &indices)
    }

    /// For each step, its index if it is a varying one. The offset that the plan computed is divided by each stride,
    /// so the access is where that offset says. The greatest stride goes first: in a row-major matrix it is the last.
    fn varying_indices(&mut self, route: &Route, offset: &[RecipeId]) -> Vec<Word> {
        let stride = |(place, step): (usize, &Step)| {
            if let Step::Varying(stride) = *step { Some((place, stride)) } else { None }
        };
        let strides = route.steps.iter().enumerate().filter_map(stride).sorted_by_key(|&(_, stride)| !stride);
        let mut indices = vec![0; route.steps.len()];
        let constant = (self.plan.constant(offset[1]).unwrap_or(0) as u32).wrapping_sub(route.fixed_bytes);
        if let Some(bytes) = self.plan.constant(offset[0]) {
            strides.fold((bytes as u32).wrapping_add(constant), |rest, (place, stride)| {
                indices[place] = self.output.unsigned(rest / stride);
                rest % stride
            });
            return indices;
        }
        let (mut rest, mut pending) =
            (self.value_as(offset[0], UNSIGNED), (constant != 0).then_some((Op::IAdd, constant)));
        for (place, stride) in strides {
            rest = pending.replace((Op::UMod, stride)).map_or(rest, |(op, number)| self.with_number(op, rest, number));
            indices[place] = self.with_number(Op::UDiv, rest, stride);
        }
        indices
    }

    fn with_number(&mut self, op: Op, value: Word, number: Word) -> Word {
        let number = self.output.unsigned(number);
        self.add(op, UNSIGNED, &[value, number])
    }

    fn root(&mut self, root: Root, call: &mut Call) -> Word {
        match root {
            Root::Global(variable) => variable,
            Root::Address(ty) => self.value_as(call.take(1)[0], ty),
            Root::Local(object, ty) => {
                let variable = self.locals.get(&object).copied().unwrap_or_else(|| self.add_local(ty));
                *self.locals.entry(object).or_insert(variable)
            }
        }
    }

    /// A variable that holds addresses has to say whether they may alias.
    fn add_local(&mut self, pointer_type: Word) -> Word {
        let variable = self.add_variable(pointer_type);
        if self.output.known.holds_addresses(pointer_type) {
            self.output.decorate(variable, &[Decoration::AliasedPointer as Word]);
        }
        variable
    }

    fn chain(&mut self, route: &Route, root: Word, indices: &[Word]) -> Word {
        if indices.is_empty() {
            return root;
        }
        let (ty, operands) =
            (self.output.declare(Op::TypePointer, 0, &[route.class, route.ty]), [&[root], indices].concat());
        if route.is_non_uniform {
            self.non_uniform(Op::AccessChain, ty, &operands)
        } else {
            self.add(Op::AccessChain, ty, &operands)
        }
    }

    fn non_uniform(&mut self, op: Op, ty: Word, operands: &[Word]) -> Word {
        let id = self.add(op, ty, operands);
        self.output.decorate(id, NON_UNIFORM);
        id
    }
}
