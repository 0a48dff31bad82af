//! Picks the form of each recipe, and folds into it what costs nothing: negations, magnitudes, saturation,
//! immediates and uniforms. A constant that an instruction cannot take is moved to a register once for the whole
//! shader, and so is such a uniform.

use smallvec::SmallVec;
use vplan_core::ir::{BinaryOp, CastOp, Compound, Op, ShadingOp, Type, UnaryOp};
use vplan_core::plan::{Kind, Plan, RecipeId, RecipeMap};
use vplan_core::shading::{Input, Intrinsic, Space, operation_of};
use vplan_costmodel::gpu::{GpuFeatures, Operands};

use super::Context;
use super::forms::{self, Form, Sources};

/// Where an instruction finds a source.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// In a register.
    Register,
    /// In the instruction, or among the uniforms.
    Direct,
    /// In a register to which that constant or uniform was moved.
    Moved,
}

/// A source of an instruction.
#[derive(Clone, Copy, Debug)]
pub struct Source {
    /// The value, before modifiers.
    pub value: RecipeId,
    /// Whether its sign is cleared.
    pub is_absolute: bool,
    /// Whether its sign is then flipped.
    pub is_negated: bool,
    /// Where it is.
    pub place: Place,
}

/// The form of one recipe.
#[derive(Clone, Debug)]
pub struct Instruction {
    /// What is executed.
    pub form: Form,
    /// The recipe whose operation that is: a saturation takes over its operand's.
    pub operation: RecipeId,
    /// What it reads.
    pub sources: SmallVec<[Source; 3]>,
    /// Whether it clamps its result.
    pub saturates: bool,
}

/// The instruction of each recipe that needs one. That of a phi or merge lists all values that flow into it.
pub type Selection = RecipeMap<Instruction>;

/// Selects the instructions of `plan`.
pub fn select(plan: &Plan, context: Context) -> Selection {
    let (order, uses) = (plan.walk(plan.root), plan.use_counts());
    let selector = Selector { plan, context };
    let mut selection = Selection::with_capacity(plan.recipes.capacity());
    let mut pending: Vec<RecipeId> = order.into_iter().filter(|&id| plan[id].kind.effects().must_run()).collect();
    while let Some(id) = pending.pop() {
        if !selection.contains_key(id)
            && let Some(instruction) = selector.saturated(id, &uses).or_else(|| selector.instruction(id))
        {
            pending.extend(instruction.sources.iter().map(|source| source.value));
            selection.insert(id, instruction);
        }
    }
    selection
}

/// Whether one instruction for `x * y + z` needs no more moves than the add that it saves.
pub fn fusing_pays(plan: &Plan, context: Context, [x, y, z]: [RecipeId; 3]) -> bool {
    let (selector, gpu) = (Selector { plan, context }, context.gpu);
    let moves = |operands: &[RecipeId], rules: &Operands| {
        let sources = selector.sources(operands, Sources::Modified, rules);
        let is_extra = |source: &&Source| source.place == Place::Moved || selector.is_modifier(source.value);
        sources.iter().filter(is_extra).count()
    };
    gpu.has(if plan[x].ty.is_float() { GpuFeatures::FMA } else { GpuFeatures::MUL24 })
        && moves(&[x, y, z], &gpu.three_sources) <= moves(&[x, y], &gpu.two_sources) + 1
}

/// Selects for single recipes.
#[derive(Clone, Copy)]
pub struct Selector<'a> {
    /// Where they are.
    pub plan: &'a Plan,
    /// The GPU.
    pub context: Context<'a>,
}

impl Selector<'_> {
    /// The instruction that computes `id` into a register, unless it is there without one.
    pub fn instruction(self, id: RecipeId) -> Option<Instruction> {
        let (plan, interface) = (self.plan, self.context.interface);
        let all = &plan[id].operands[..];
        let (form, operands) = match &plan[id].kind {
            _ if self.is_direct(id) => return None,
            Kind::Input(place) if interface.inputs[*place as usize] == Input::Interpolated => (forms::INTERPOLATE, all),
            Kind::Input(_) => return None,
            Kind::If([_, otherwise]) if plan[*otherwise].recipes.is_empty() => (forms::IF, all),
            Kind::If(_) => (forms::IF_ELSE, all),
            Kind::Loop(_) => (forms::LOOP, all),
            Kind::Break => (forms::BREAK, all),
            Kind::Phi(_) | Kind::Merge | Kind::Op(Op::Field(_)) => return Some(self.without_instruction(id)),
            Kind::Op(Op::Call(_)) => {
                let space = interface.object(plan, id).map(|object| object.space);
                (forms::of_intrinsic(interface.intrinsic(plan, id)?, space), all)
            }
            _ if self.is_modifier(id) => (forms::MOVE, std::slice::from_ref(&id)),
            _ => self.operation(operation_of(plan, id)?, all),
        };
        let gpu = self.context.gpu;
        let is_product = matches!(
            operation_of(plan, id),
            Some(Op::Compound(Compound::MulAdd) | Op::Fma | Op::Shading(ShadingOp::Flrp | ShadingOp::Imad24(_)))
        );
        let rules = if is_product && gpu.has(GpuFeatures::FMA) { &gpu.three_sources } else { &gpu.two_sources };
        let mut sources = self.sources(operands, form.sources, rules);
        if let Some(Op::Binary(BinaryOp::Shl | BinaryOp::LShr | BinaryOp::AShr)) = plan[id].op()
            && let Some((Op::Binary(BinaryOp::And), &[amount, mask])) = plan.operation(operands[1])
            && plan.constant(mask) == Some(31)
        {
            // A shift looks at the low five bits of its amount anyway.
            sources = self.sources(&[operands[0], amount], form.sources, rules);
        }
        if interface.object(plan, id).is_some() {
            // The constant offset is part of the instruction, and a zero needs no register beside it.
            let is_fixed = plan.constant(sources[0].value) == Some(0);
            sources[..2].iter_mut().skip(usize::from(!is_fixed)).for_each(|source| source.place = Place::Direct);
        }
        Some(Instruction { form, operation: id, sources, saturates: plan[id].op() == Some(&SATURATE) })
    }

    fn operation<'a>(self, op: &Op, operands: &'a [RecipeId]) -> (Form, &'a [RecipeId]) {
        let constant = |place: usize| operands.get(place).and_then(|&operand| self.plan.constant(operand));
        if *op == Op::Select && constant(1).is_some() && constant(2) == Some(0) {
            return (forms::FROM_BOOLEAN, &operands[..2]);
        }
        if *op == Op::Binary(BinaryOp::FDiv) && constant(0) == Some(1f32.to_bits().into()) {
            return (forms::RECIPROCAL, &operands[1..]);
        }
        (forms::of_operation(op, constant(operands.len() - 1), self.context.gpu), operands)
    }

    fn without_instruction(self, id: RecipeId) -> Instruction {
        let source = |&operand| {
            let source = self.source(operand, None);
            Source { place: if self.is_direct(source.value) { Place::Direct } else { Place::Register }, ..source }
        };
        let sources = self.plan[id].operands.iter().map(source).collect();
        Instruction { form: Form { steps: &[], ..forms::MOVE }, operation: id, sources, saturates: false }
    }

    /// The instruction of a saturation's operand, made to saturate, if nothing else needs it as it was.
    fn saturated(self, id: RecipeId, uses: &RecipeMap<u32>) -> Option<Instruction> {
        let (_, &[operand]) = self.plan.operation(id).filter(|(op, _)| **op == SATURATE)? else { return None };
        let is_private = uses[operand] == 1 && self.plan[operand].region == self.plan[id].region;
        let instruction = self.instruction(operand).filter(|_| is_private)?;
        (instruction.form.saturates && !instruction.form.steps.is_empty())
            .then_some(Instruction { saturates: true, ..instruction })
    }

    fn sources(self, operands: &[RecipeId], kind: Sources, rules: &Operands) -> SmallVec<[Source; 3]> {
        let modifiers = (kind == Sources::Modified).then_some(rules);
        let mut sources: SmallVec<[Source; 3]> = operands.iter().map(|&id| self.source(id, modifiers)).collect();
        let (mut literals, mut shared) = (0, 0);
        for place in 0..sources.len() {
            let value = sources[place].value;
            if !self.is_direct(value) {
                continue;
            }
            let ty = self.plan[value].ty;
            let constant = self.plan.constant(value);
            let is_free = ty == Type::BOOL
                || self.plan[value].op() == Some(&Op::Poison)
                || constant.is_some_and(|bits| (rules.is_inline)(bits as u32, ty.is_float()));
            let is_barred = kind == Sources::Registers
                || rules.needs_register_factor && place == 1 && sources[0].place == Place::Direct;
            let fits = shared < rules.shared && (constant.is_none() || literals < rules.literals);
            let is_direct = !is_barred && (is_free || fits);
            if is_direct && !is_free {
                (literals, shared) = (literals + u8::from(constant.is_some()), shared + 1);
            }
            sources[place].place = if is_direct { Place::Direct } else { Place::Moved };
        }
        sources
    }

    /// Looks through what needs no instruction, and through the modifiers that `rules` allow.
    fn source(self, mut value: RecipeId, rules: Option<&Operands>) -> Source {
        let (mut is_absolute, mut is_negated) = (false, false);
        while let Some((op, &[x])) = self.plan.operation(value) {
            match (op, rules) {
                (Op::Cast(CastOp::Bitcast), _) => {}
                (Op::Unary(UnaryOp::FNeg), Some(_)) => is_negated ^= !is_absolute,
                (Op::Unary(UnaryOp::FAbs), Some(rules)) if rules.takes_absolute => is_absolute = true,
                _ => break,
            }
            value = x;
        }
        Source { value, is_absolute, is_negated, place: Place::Register }
    }

    /// Whether `id` is a negation or a magnitude.
    pub fn is_modifier(self, id: RecipeId) -> bool {
        matches!(self.plan[id].op(), Some(Op::Unary(UnaryOp::FNeg | UnaryOp::FAbs)))
    }

    /// Whether `id` is a constant, or a uniform that is in place before the shader starts.
    pub fn is_direct(self, id: RecipeId) -> bool {
        let (plan, interface) = (self.plan, self.context.interface);
        match &plan[id].kind {
            Kind::Input(place) => interface.inputs[*place as usize] == Input::Uniform,
            Kind::Op(Op::Field(_)) => self.is_direct(plan[id].operands[0]),
            Kind::Op(Op::Call(_)) => match interface.object(plan, id) {
                Some(object) => object.space == Space::Uniform && plan.constant(plan[id].operands[0]).is_some(),
                None => interface.intrinsic(plan, id) == Some(Intrinsic::Setting),
            },
            Kind::Op(op) => op.floats(),
            _ => false,
        }
    }
}

const SATURATE: Op = Op::Shading(ShadingOp::Saturate);
