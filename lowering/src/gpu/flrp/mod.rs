//! Chooses the form of each flrp, and writes it out.

mod mesa;
mod search;
mod terms;

use vplan_core::ir::Flags;
use vplan_core::plan::{Plan, RecipeId, RecipeMap};
use vplan_core::shading::{FlrpForm, as_flrp};
use vplan_costmodel::gpu::GpuFeatures;

use super::select::fusing_pays;
use super::{Context, FlrpChoice};

/// A form for each flrp.
pub type Forms = RecipeMap<FlrpForm>;

/// Lowers every flrp of `plan` as `choice` says.
pub fn lower_flrps(plan: &mut Plan, context: Context, choice: FlrpChoice) {
    let flrps = flrps(plan);
    if flrps.is_empty() {
        return;
    }
    let strict = mesa::strict_form(context.gpu);
    let fast = |id| if FlrpForm::Fast.suits(plan, id) { FlrpForm::Fast } else { strict };
    let forms: Forms = match choice {
        FlrpChoice::Plan | FlrpChoice::Mesa => mesa::choose(plan, &flrps, context.gpu),
        FlrpChoice::Strict => flrps.iter().map(|&id| (id, strict)).collect(),
        FlrpChoice::Fast => flrps.iter().map(|&id| (id, fast(id))).collect(),
    };
    let searched = (choice == FlrpChoice::Plan).then(|| search::improve(plan, context, &forms));
    let rival = searched.filter(|searched| *searched != forms).map(|searched| with_forms(plan, context, &searched));
    *plan = with_forms(plan, context, &forms);
    // The search counts instructions. Only the finished code shows whether they cost cycles or a SIMD width.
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
        let flags = flags_of_form(editor.plan, id);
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

/// An exact flrp passes on no permission, so that nothing regroups what it becomes.
fn flags_of_form(plan: &Plan, id: RecipeId) -> Flags {
    if plan[id].flags.contains(Flags::REASSOCIATE) { plan[id].flags } else { Flags::empty() }
}
