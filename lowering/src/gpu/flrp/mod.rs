//! Chooses the form of each flrp, and writes it out.

mod mesa;
mod search;
mod terms;

pub(crate) use search::improve;
pub(crate) use terms::{Need, Numbered, Term, Way};
use vplan_core::ir::Flags;
use vplan_core::plan::{Plan, RecipeId, RecipeMap};
use vplan_core::shading::{FlrpForm, as_flrp};
use vplan_costmodel::gpu::GpuFeatures;

use super::select::fusing_pays;
use super::{Context, FlrpChoice};

/// A form for each flrp.
pub type Forms = RecipeMap<FlrpForm>;

/// Gives each exact flrp the one form that it has on this GPU. Nothing around it has a say, so two shaders that
/// compute an invariant output in the same way get the same instructions for it.
pub fn lower_exact_flrps(plan: &mut Plan, context: Context) {
    let (form, fuses) = (mesa::strict_form(context.gpu), context.gpu.has(GpuFeatures::FMA));
    plan.rewrite(plan.root, |editor, id| {
        let operands = as_flrp(editor.plan, id).filter(|_| !editor.plan[id].flags.contains(Flags::REASSOCIATE));
        operands.map(|operands| form.expand(editor, operands, Flags::empty(), |_, _| fuses)).into()
    });
}

/// Lowers every other flrp of `plan` as `choice` says.
pub fn lower_flrps(plan: &mut Plan, context: Context, choice: FlrpChoice) {
    let flrps = flrps(plan);
    if flrps.is_empty() {
        return;
    }
    let strict = mesa::strict_form(context.gpu);
    let forms: Forms = match choice {
        FlrpChoice::Plan | FlrpChoice::Mesa => mesa::choose(plan, &flrps, context.gpu),
        FlrpChoice::Strict => flrps.iter().map(|&id| (id, strict)).collect(),
        FlrpChoice::Fast => flrps.iter().map(|&id| (id, FlrpForm::Fast)).collect(),
    };
    let searched = (choice == FlrpChoice::Plan).then(|| improve(plan, &terms::needs(plan, context), &forms));
    let rival = searched.filter(|searched| *searched != forms).map(|searched| with_forms(plan, context, &searched));
    *plan = with_forms(plan, context, &forms);
    // The search counts instructions. Only the finished code shows whether they cost cycles or registers.
    if let Some(rival) = rival.filter(|rival| context.measure(rival).is_no_worse_than(&context.measure(plan))) {
        *plan = rival;
    }
}

/// The flrps of `plan`, in order.
pub fn flrps(plan: &Plan) -> Vec<RecipeId> {
    plan.walk(plan.root).into_iter().filter(|&id| as_flrp(plan, id).is_some()).collect()
}

/// The forms that the flrp `id` can take on this GPU.
pub fn candidates(plan: &Plan, context: Context, id: RecipeId) -> impl Iterator<Item = FlrpForm> {
    let exists = move |form| form != FlrpForm::Native || context.gpu.has(GpuFeatures::LRP);
    FlrpForm::ALL.into_iter().filter(move |&form| exists(form) && form.suits(plan, id))
}

/// A finished copy of `plan` in which each flrp has the form that `forms` gives it.
pub fn with_forms(plan: &Plan, context: Context, forms: &Forms) -> Plan {
    let mut lowered = plan.clone();
    lowered.rewrite(plan.root, |editor, id| {
        let flags = editor.plan[id].flags;
        let chosen = forms.get(id).zip(as_flrp(editor.plan, id));
        chosen
            .map(|(form, operands)| {
                form.expand(editor, operands, flags, |editor, sum| fusing_pays(editor.plan, context, sum))
            })
            .into()
    });
    context.finish(&mut lowered);
    lowered
}
