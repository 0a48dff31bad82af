//! What each id stands for: constants, the results of instructions, and the parts of composite values.

use itertools::Itertools;
use spirv::{Decoration, Op, Word};
use vplan_core::ir::{self, Emit, Predicate, Type};
use vplan_core::plan::RecipeId;

use super::memory::Pointer;
use super::{Leaves, Lifted, Lifter, Result, is_plain};
use crate::spv::instruction::Instruction;
use crate::spv::scopes::is_deferred;
use crate::spv::types::Shape;

impl<'m> Lifter<'m> {
    pub(super) fn instruction(&mut self, instruction: &'m Instruction) -> Result<()> {
        let known = self.front.known;
        self.front.current = instruction;
        self.check_decorations(instruction)?;
        if instruction.op == Op::Variable || is_deferred(instruction, known) || known.is_debug_information(instruction)
        {
            return Ok(());
        }
        let leaves = self.evaluate(instruction)?;
        if instruction.ty != 0 {
            self.check(&leaves, instruction.ty)?;
            self.name(&leaves, known.name(instruction.id));
            match self.front.frame.carried.get(&instruction.id) {
                Some(&first) => self.variables[first..][..leaves.len()].copy_from_slice(&leaves),
                None => _ = self.front.frame.ids.insert(instruction.id, Lifted::Value(leaves)),
            }
        }
        Ok(())
    }

    /// A call keeps the decorations of its instruction. Any other may only have those that are heeded in another
    /// way, or that permit or promise something that the result need not make use of.
    pub(super) fn check_decorations(&self, instruction: &Instruction) -> Result<()> {
        use Decoration::*;
        let decorations = self.front.known.decorations(instruction.id, None).iter();
        let mut decorations = decorations.filter_map(|words| Decoration::from_u32(words[0]));
        let is_known = |decoration: &Decoration| match decoration {
            NoContraction | NonUniform | FPFastMathMode | FPRoundingMode | Volatile => true,
            RelaxedPrecision | NoSignedWrap | NoUnsignedWrap | Uniform | UniformId | Alignment => true,
            Restrict | Aliased | RestrictPointer | AliasedPointer | NonWritable | NonReadable => true,
            Coherent | Invariant | UserSemantic | UserTypeGOOGLE => {
                matches!(instruction.op, Op::Variable | Op::FunctionParameter)
            }
            _ => false,
        };
        let unknown = decorations.find(|decoration| !is_known(decoration));
        unknown
            .map_or(Ok(()), |found| Err(instruction.refuse(format!("is decorated {found:?}, which is not supported"))))
    }

    fn evaluate(&mut self, instruction: &'m Instruction) -> Result<Leaves> {
        let (operands, ty) = (&instruction.operands[..], instruction.ty);
        let lifted = match instruction.op {
            Op::Phi => Some(self.variable(self.front.frame.phis[&instruction.id], ty)?),
            Op::Undef => Some(self.zeros(ty)?),
            Op::CopyObject | Op::CopyLogical => Some(self.value(operands[0])?),
            Op::FunctionCall => Some(self.call_function(operands)?),
            Op::Load => Some(self.load_as_written(instruction)?),
            Op::Store => self.store_as_written(instruction).map(|()| Some(Leaves::new()))?,
            Op::CopyMemory if operands.len() == 2 => {
                self.copy(operands[0], operands[1]).map(|()| Some(Leaves::new()))?
            }
            Op::Select => Some(self.choose(operands)?),
            Op::CompositeConstruct => Some(operands.iter().map(|&part| self.value(part)).flatten_ok().try_collect()?),
            Op::CompositeExtract => {
                let (leaves, part) = (self.value(operands[0])?, self.part_at(operands[0], &operands[1..])?);
                Some(leaves[part].into())
            }
            Op::CompositeInsert => Some(self.insert(operands)?),
            Op::VectorShuffle => Some(self.shuffle(operands)?),
            Op::VectorExtractDynamic | Op::VectorInsertDynamic => Some(self.at_varying_index(operands)?),
            Op::Variable | Op::Label | Op::Function | Op::FunctionParameter | Op::FunctionEnd => None,
            _ => return self.arithmetic(instruction)?.map_or_else(|| self.call_as_written(instruction), Ok),
        };
        lifted.ok_or_else(|| self.fault("cannot stand within a block"))
    }

    fn definition(&self, id: Word) -> Result<&'m Instruction> {
        let local = self.front.frame.function.scopes.definitions.get(&id).copied();
        local
            .or_else(|| self.front.known.get(id))
            .ok_or_else(|| self.fault(format!("uses %{id}, which is not defined")))
    }

    pub(super) fn type_of(&self, id: Word) -> Result<Word> {
        Ok(self.definition(id)?.ty)
    }

    pub(super) fn lifted(&mut self, id: Word) -> Result<Lifted> {
        self.spend(1)?;
        if let Some(lifted) = self.front.frame.ids.get(&id) {
            return Ok(lifted.clone());
        }
        if let Some(pointer) = self.front.globals.get(&id) {
            return Ok(Lifted::Pointer(pointer.clone().into()));
        }
        let definition = self.definition(id)?;
        match self.front.frame.carried.get(&id) {
            Some(&first) => self.variable(first, definition.ty).map(Lifted::Value),
            None if self.front.known.get(id).is_some() => self.constant(definition).map(Lifted::Value),
            None if is_deferred(definition, self.front.known) => self.nested(|lifter| lifter.deferred(definition)),
            None => Err(self.fault(format!("uses %{id} where that has no value"))),
        }
    }

    fn variable(&mut self, first: usize, ty: Word) -> Result<Leaves> {
        let count = self.leaf_types(ty)?.len();
        Ok(self.variables[first..][..count].into())
    }

    pub(super) fn value(&mut self, id: Word) -> Result<Leaves> {
        match self.lifted(id)? {
            Lifted::Value(leaves) => self.spend(leaves.len()).map(|()| leaves),
            _ => Err(self.leaf_types(self.type_of(id)?).err().unwrap_or_else(|| self.mismatch())),
        }
    }

    pub(super) fn scalar(&mut self, id: Word) -> Result<RecipeId> {
        self.value(id)?.into_iter().exactly_one().map_err(|_| self.mismatch())
    }

    pub(super) fn of_type(&self, value: RecipeId, ty: Type) -> Result<RecipeId> {
        if self.code.plan[value].ty == ty { Ok(value) } else { Err(self.mismatch()) }
    }

    /// The integer `id` in 32 bits.
    pub(super) fn index(&mut self, id: Word) -> Result<RecipeId> {
        if let Some(number) = self.front.known.number(id) {
            return Ok(self.code.edit().index(number.into()));
        }
        let index = self.scalar(id)?;
        if is_plain(self.code.plan[index].ty) { self.of_type(index, Type::I32) } else { self.call_resize(id) }
    }

    pub(super) fn pointer(&mut self, id: Word) -> Result<Pointer> {
        match self.lifted(id)? {
            Lifted::Pointer(pointer) => Ok(*pointer),
            Lifted::Value(address) => self.at_address(self.type_of(id)?, address),
            Lifted::Handle(..) => Err(self.mismatch()),
        }
    }

    fn deferred(&mut self, instruction: &'m Instruction) -> Result<Lifted> {
        let mut lifted = match instruction.op {
            Op::AccessChain | Op::InBoundsAccessChain => Lifted::Pointer(self.chain(instruction)?.into()),
            Op::CopyObject => self.lifted(instruction.operands[0])?,
            _ => self.handle(instruction)?,
        };
        if instruction.ids().chain([instruction.id]).any(|id| self.front.known.is(id, Decoration::NonUniform)) {
            match &mut lifted {
                Lifted::Pointer(pointer) => pointer.mark_non_uniform(),
                Lifted::Handle(native, ..) => native.mark_non_uniform(),
                Lifted::Value(_) => {}
            }
        }
        Ok(lifted)
    }

    /// What a variable starts as if nothing sets it.
    pub(super) fn zeros(&mut self, ty: Word) -> Result<Leaves> {
        let (types, mut editor) = (self.leaf_types(ty)?, self.code.edit());
        let zero = |ty| editor.emit(if is_plain(ty) { ir::Op::Const(0) } else { ir::Op::Poison }, ty, &[]);
        Ok(types.into_iter().map(zero).collect())
    }

    pub(super) fn constant(&mut self, constant: &'m Instruction) -> Result<Leaves> {
        let types = self.leaf_types(constant.ty)?;
        let is_known = types.iter().copied().all(is_plain);
        let leaves = match (constant.op, &types[..]) {
            (Op::ConstantTrue | Op::ConstantFalse, _) => {
                Leaves::from_elem(self.code.edit().constant(Type::BOOL, (constant.op == Op::ConstantTrue).into()), 1)
            }
            (Op::Constant, &[ty]) if is_known => {
                Leaves::from_elem(self.code.edit().constant(ty, constant.operands[0].into()), 1)
            }
            (Op::ConstantNull, _) if is_known => self.zeros(constant.ty)?,
            (Op::Undef, _) => self.zeros(constant.ty)?,
            (Op::ConstantComposite | Op::SpecConstantComposite, _) if self.ty(constant.ty)?.held_as.is_none() => {
                let part = |&part: &Word| self.nested(|lifter| lifter.value(part));
                constant.operands.iter().map(part).flatten_ok().try_collect()?
            }
            (op, _) if op.is_constant() => self.call_setting(constant)?,
            _ => return Err(self.fault(format!("uses %{} as a value", constant.id))),
        };
        self.check(&leaves, constant.ty).map(|()| leaves)
    }

    /// Which leaves of the value `id` are those of the part that `path` leads to.
    fn part_at(&mut self, id: Word, path: &[u32]) -> Result<std::ops::Range<usize>> {
        let (mut ty, mut first) = (self.ty(self.type_of(id)?)?, 0);
        for &index in path {
            let part = ty.part(index).filter(|_| Some(index) < ty.count() && ty.held_as.is_none());
            first += self.front.known.leaves_before(ty, index);
            ty = self.ty(part.ok_or_else(|| self.mismatch())?)?;
        }
        Ok(first..first + ty.leaves.unwrap_or(0))
    }

    fn insert(&mut self, operands: &[Word]) -> Result<Leaves> {
        let (new, whole) = (self.value(operands[0])?, self.value(operands[1])?);
        let part = self.part_at(operands[1], &operands[2..])?;
        Ok([&whole[..part.start], &new, &whole[part.end..]].concat().into())
    }

    /// The index that stands for any component gives the first.
    fn shuffle(&mut self, operands: &[Word]) -> Result<Leaves> {
        let both = [self.value(operands[0])?, self.value(operands[1])?].concat();
        let component = |&index: &u32| both.get(if index == u32::MAX { 0 } else { index as usize }).copied();
        operands[2..].iter().map(component).collect::<Option<_>>().ok_or_else(|| self.mismatch())
    }

    /// Reads a component of a vector, or replaces it if there is an operand for that.
    fn at_varying_index(&mut self, operands: &[Word]) -> Result<Leaves> {
        let (vector, index) = (self.value(operands[0])?, self.index(operands[operands.len() - 1])?);
        if !matches!(self.ty(self.type_of(operands[0])?)?.shape, Shape::Vector(..)) {
            return Err(self.mismatch());
        }
        let &[_, new, _] = operands else { return Ok(self.part_of_value(&vector, index, 1)) };
        let (new, mut editor) = (self.scalar(new)?, self.code.edit());
        let component = |(old, place)| {
            let is_replaced = editor.compare_constant(Predicate::EQ, index, place);
            editor.select(is_replaced, new, old)
        };
        Ok(vector.into_iter().zip(0..).map(component).collect())
    }

    fn choose(&mut self, operands: &[Word]) -> Result<Leaves> {
        let values: Vec<Leaves> = operands.iter().take(3).map(|&id| self.value(id)).try_collect()?;
        values[1..].iter().try_for_each(|arm| self.check(arm, self.front.current.ty))?;
        let is_condition = |&leaf: &RecipeId| self.code.plan[leaf].ty == Type::BOOL;
        if !values[0].iter().all(is_condition) || values.iter().any(Leaves::is_empty) {
            return if values[1].is_empty() { Ok(Leaves::new()) } else { Err(self.mismatch()) };
        }
        Ok(self.scalars().by_component(&values, |scalars, x| scalars.editor.select(x[0], x[1], x[2])))
    }
}
