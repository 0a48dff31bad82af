//! Checks the invariants of a plan: every use sees its definition, phis and merges stand where they belong, and
//! each recipe has the types that its kind asks for and belongs in the plan's phase.

use std::ops::RangeInclusive;

use super::*;
use crate::ir::typing;

/// The first broken invariant of a plan.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("recipe {place} of {region}, {kind}: {fault}")]
pub struct PlanError {
    region: &'static str,
    place: usize,
    kind: String,
    fault: String,
}

/// How far a loop's plan has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    /// The source's phis and exits are being given their recipes.
    Recognize,
    /// Accesses are being given theirs.
    Prove,
    /// It has a stage's tail.
    Tail,
    /// It has vectors.
    Widened,
    /// Its loop has a latch, and only such recipes as stand for operations.
    Closed,
    /// It is ready to be executed.
    Final,
}

/// The phases in which a recipe of `kind` may exist.
fn lifetime(kind: &Kind) -> RangeInclusive<Phase> {
    use Phase::*;
    match kind {
        Kind::Op(_) | Kind::Input(_) | Kind::Block(_) | Kind::Loop(_) | Kind::Break | Kind::Merge => Recognize..=Final,
        Kind::Phi(_) | Kind::Quantity(_) | Kind::State(_) | Kind::Yield(_) | Kind::Across(_) => Recognize..=Final,
        Kind::Accumulate(_) | Kind::Scan(_) | Kind::Splice | Kind::LastLane => Recognize..=Final,
        Kind::Bit | Kind::SetBit | Kind::Packed | Kind::Active => Recognize..=Tail,
        Kind::Induction | Kind::Horner(_) | Kind::HornerScan(_) => Recognize..=Widened,
        Kind::Final => Recognize..=Closed,
        Kind::Indexed(_) => Prove..=Tail,
        Kind::If(_) => Recognize..=Final,
        Kind::Expression(_) => Prove..=Final,
        Kind::HeaderMask => Tail..=Final,
        Kind::EndPointer(_) => Widened..=Final,
        Kind::Replicate(_) => Widened..=Closed,
        Kind::BuildStructVector => Closed..=Closed,
    }
}

/// Checks a shader's plan.
pub fn verify(plan: &Plan) -> Result<(), PlanError> {
    check(plan, None)
}

/// Checks a loop's plan, and that it holds only what belongs in `phase`.
pub fn verify_in(plan: &Plan, phase: Phase) -> Result<(), PlanError> {
    check(plan, Some(phase))
}

fn check(plan: &Plan, phase: Option<Phase>) -> Result<(), PlanError> {
    Verifier { plan, phase, visible: RecipeMap::new(), defined: Vec::new(), breaks: Vec::new() }.region(plan.root)
}

struct Verifier<'a> {
    plan: &'a Plan,
    phase: Option<Phase>,
    visible: RecipeMap<()>,
    defined: Vec<RecipeId>,
    /// For each open loop, how many recipes were defined at each of its breaks.
    breaks: Vec<Vec<usize>>,
}

impl Verifier<'_> {
    fn region(&mut self, region: RegionId) -> Result<(), PlanError> {
        let recipes = &self.plan[region].recipes;
        let mut ways = 0;
        for (place, &id) in recipes.iter().enumerate() {
            let previous = place.checked_sub(1).map(|before| &self.plan[recipes[before]].kind);
            self.recipe(id, region, previous, ways).map_err(|fault| self.error(region, place, fault))?;
            ways = self.enter(id)?.unwrap_or(ways);
            self.visible.insert(id, ());
            self.defined.push(id);
        }
        let is_open =
            |&id: &RecipeId| matches!(self.plan[id].kind, Kind::Phi(_)) && !self.sees(self.plan[id].operands[1]);
        match recipes.iter().position(is_open) {
            Some(place) => Err(self.error(region, place, "its next value is not defined in the loop".into())),
            None => Ok(()),
        }
    }

    /// Checks the regions of `id`, and returns the number of ways out of them.
    fn enter(&mut self, id: RecipeId) -> Result<Option<usize>, PlanError> {
        match self.plan[id].kind {
            Kind::Block(region) => self.region(region).map(|()| None),
            Kind::If(regions) => {
                let before = self.defined.len();
                regions.into_iter().try_for_each(|region| self.region(region).map(|()| self.forget(before)))?;
                Ok(Some(2))
            }
            Kind::Loop(region) => {
                let skipped = self.plan[id].mask.map(|_| self.defined.len());
                self.breaks.push(Vec::new());
                self.region(region)?;
                let breaks = self.breaks.pop().unwrap_or_default();
                self.forget(skipped.or(breaks.first().copied()).unwrap_or(usize::MAX));
                Ok(Some(breaks.len()))
            }
            Kind::Break => {
                self.breaks.last_mut().into_iter().for_each(|breaks| breaks.push(self.defined.len()));
                Ok(None)
            }
            _ => Ok(None),
        }
    }

    fn forget(&mut self, kept: usize) {
        self.defined.drain(kept.min(self.defined.len())..).for_each(|id| _ = self.visible.remove(id));
    }

    fn sees(&self, id: RecipeId) -> bool {
        self.visible.contains_key(id) || self.plan.recipes.get(id).is_some_and(|recipe| recipe.region.is_none())
    }

    fn recipe(&self, id: RecipeId, region: RegionId, previous: Option<&Kind>, ways: usize) -> Result<(), String> {
        let recipe = &self.plan[id];
        let require = |holds: bool, fault: &str| if holds { Ok(()) } else { Err(fault.to_owned()) };
        require(recipe.region == Some(region), "it names another region as its own")?;
        require(recipe.inputs().all(|input| self.plan.recipes.contains_key(input)), "it uses a removed recipe")?;
        let seen = match recipe.kind {
            Kind::Phi(_) => 1,
            Kind::Merge | Kind::Final => 0,
            _ => usize::MAX,
        };
        require(recipe.inputs().take(seen).all(|input| self.sees(input)), "it uses a value that it cannot see")?;
        require(recipe.mask.is_none_or(|mask| self.plan[mask].ty.is_boolean()), "its mask is not boolean")?;
        if let Some(phase) = self.phase {
            require(lifetime(&recipe.kind).contains(&phase), &format!("it does not belong in {phase:?}"))?;
            require(phase >= Phase::Widened || !recipe.ty.is_vector(), "it is a vector before widening")?;
        }
        let index = self.plan.index_type;
        let types: Vec<Type> = recipe.operands.iter().map(|&operand| self.plan[operand].ty).collect();
        let keeps_type = |count: usize| types.iter().take(count).all(|&ty| ty == recipe.ty);
        match &recipe.kind {
            Kind::Op(Op::Field(_)) if recipe.ty.is_vector() => require(types[0].is_vector(), "it needs a wide tuple"),
            Kind::Op(op) => typing::check(op, recipe.ty, &types, self.plan.index_type.bits() as u8)
                .map_err(|error| format!("{error}: {types:?}")),
            Kind::Phi(_) => {
                require(matches!(previous, None | Some(Kind::Phi(_))), "a phi stands first in its loop")?;
                require(types.len() == 2 && keeps_type(2), "a phi takes two values of its type")
            }
            Kind::Merge => {
                require(matches!(previous, Some(Kind::Merge | Kind::If(_) | Kind::Loop(_))), "it follows no branch")?;
                require(types.len() == ways && keeps_type(ways), "a merge takes a value of its type per way")
            }
            Kind::If(_) | Kind::Break => require(types == [Type::BOOL], "it needs one scalar condition"),
            Kind::Final
            | Kind::Accumulate(_)
            | Kind::Scan(_)
            | Kind::Horner(_)
            | Kind::Splice
            | Kind::Packed
            | Kind::Active
            | Kind::EndPointer(_) => require(keeps_type(1), "its type is not its first operand's"),
            Kind::Induction => require(types[0] == recipe.ty.lane(), "it starts from another type"),
            Kind::Expression(expression) => {
                require(expression.members.iter().zip(&types).all(|(member, &ty)| member.ty == ty), "wrong operands")
            }
            Kind::Input(_) => Err("an input floats".into()),
            Kind::Block(_) | Kind::Loop(_) => {
                require(types.is_empty() && recipe.ty == Type::VOID, "it only holds a region")
            }
            Kind::LastLane => {
                require(matches!(types[..], [x] if x.lane() == recipe.ty), "it yields a lane of its operand")
            }
            Kind::Bit => require(
                matches!(types[..], [test, Type::PTR, at] if test == recipe.ty && test.is_boolean() && at == index),
                "it takes a test, a pointer and an index",
            ),
            Kind::SetBit => require(
                matches!(types[..], [Type::PTR, at, clear, set] if at == index && clear.is_boolean() && set.is_boolean()),
                "it takes a pointer, an index and two booleans",
            ),
            Kind::HornerScan(_) => {
                require(types.len() == 2 && keeps_type(2) && recipe.ty.is_int(), "it takes two of its integers")
            }
            Kind::Indexed(_) => require(
                matches!(types[..], [Type::PTR, at] if at.is_int()) && recipe.ty.is_pointer(),
                "it takes one pointer and integers",
            ),
            Kind::HeaderMask => require(types == [index] && recipe.ty.is_boolean(), "it makes a mask from a count"),
            Kind::Replicate(_) => require(
                types.iter().chain([&recipe.ty]).any(|ty| ty.is_vector()) || recipe.mask.is_some(),
                "it has neither lanes nor a mask",
            ),
            Kind::BuildStructVector => require(
                types.len() == usize::from(recipe.ty.lanes.min) && types.iter().all(|&ty| ty == Type::TUPLE),
                "it takes a tuple for each lane",
            ),
            Kind::Across(across) => {
                let parts = types.get(across.leading_operands()..).unwrap_or_default();
                require(parts.first().is_some_and(|first| parts.iter().all(|part| part == first)), "its parts differ")
            }
            Kind::Quantity(_) => require(types.is_empty() && recipe.ty == index, "it is one index"),
            Kind::State(slot) => require(
                types.is_empty() && !recipe.ty.is_vector() && (*slot > 0 || recipe.ty == index),
                "a slot is a scalar",
            ),
            Kind::Yield(_) => {
                require(self.plan[region].recipes.last() == Some(&id), "a yield ends its region")?;
                require(types.iter().all(|ty| !ty.is_vector()), "only scalars leave a stage")
            }
        }
    }

    fn error(&self, region: RegionId, place: usize, fault: String) -> PlanError {
        let kind = format!("{:?}", self.plan[self.plan[region].recipes[place]].kind);
        PlanError { region: self.plan[region].name, place, kind, fault }
    }
}
