//! Prices the forms of a compute shader's flrps for a CPU, for the search that GPUs use.
//!
//! Only vector instructions count. So a term that is the same for all invocations is free, and so is a negation, which
//! the sum or the multiply-add that uses it takes in.

use smallvec::SmallVec;
use vplan_core::ir::{Compound, Flags, Op, UnaryOp};
use vplan_core::plan::{Plan, RecipeId, RecipeMap};
use vplan_core::shading::{FlrpForm, as_flrp};
use vplan_costmodel::Target;

use crate::gpu::flrp::{Forms, Need, Numbered, Term, Way, flrps, improve};

/// The forms that take the fewest instructions together. An flrp keeps its exact ends unless another form is shorter.
pub fn choose_flrps(plan: &Plan, is_uniform: &dyn Fn(RecipeId) -> bool, target: &Target) -> Forms {
    let mut free = flrps(plan);
    free.retain(|&id| plan[id].flags.contains(Flags::REASSOCIATE));
    let mut graph = Numbered::new(plan);
    let mut uniform: RecipeMap<()> = plan.recipes.keys().filter(|&id| is_uniform(id)).map(|id| (id, ())).collect();
    let mut way = |id: RecipeId, form: FlrpForm| {
        let (operands, region) = (as_flrp(plan, id).expect("it is one"), plan[id].region.unwrap_or(plan.root));
        graph.touched.clear();
        form.expand(&mut graph, operands, Flags::empty(), |_, _| true);
        let mut terms = SmallVec::new();
        for &value in &graph.touched {
            let is_shared =
                |&operand: &RecipeId| uniform.contains_key(operand) || graph.plan.constant(operand).is_some();
            if graph.plan[value].operands.iter().all(is_shared) {
                uniform.insert(value, ());
            } else {
                terms.push((Term { value, region }, instructions(graph.plan[value].op(), target)));
            }
        }
        Way { form: Some(form), terms }
    };
    let need = |&id: &RecipeId| {
        let forms = FlrpForm::ALL.into_iter().filter(|&form| form != FlrpForm::Native && form.suits(plan, id));
        Need { recipe: id, ways: forms.map(|form| way(id, form)).collect() }
    };
    let needs: Vec<Need> = free.iter().map(need).collect();
    improve(plan, &needs, &free.iter().map(|&id| (id, FlrpForm::StrictFma)).collect())
}

fn instructions(op: Option<&Op>, target: &Target) -> u32 {
    match op {
        Some(Op::Unary(UnaryOp::FNeg)) => 0,
        Some(Op::Compound(Compound::MulAdd)) if !target.fuses_multiply_add() => 2,
        _ => 1,
    }
}
