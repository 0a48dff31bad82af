//! The procedure of Mesa's `nir_lower_flrp`, as the baseline.
//!
//! Exact flrps do not get here. Unlike Mesa's, they never become an LRP, whose end points are not documented.

use itertools::Itertools;
use vplan_core::ir::Flags;
use vplan_core::plan::{Plan, RecipeId};
use vplan_core::shading::FlrpForm;
use vplan_costmodel::gpu::{Gpu, GpuFeatures};

use super::Forms;

/// How far apart the exponents of constant ends may be for their difference to be precise enough.
const EXPONENT_GAP: u32 = 11;

/// The form of an exact flrp.
pub fn strict_form(gpu: &Gpu) -> FlrpForm {
    if gpu.has(GpuFeatures::FMA) { FlrpForm::StrictFma } else { FlrpForm::Strict }
}

pub fn choose(plan: &Plan, flrps: &[RecipeId], gpu: &Gpu) -> Forms {
    let with_t = |id: RecipeId, end: usize| (plan[id].operands[end], plan[id].operands[2]);
    // Mesa's algebra has made `a - a * t` of these before its lowering looks at the others.
    let fades_out = |id: RecipeId| {
        let is_zero = |bits| f32::from_bits(bits as u32) == 0.0;
        plan[id].flags.contains(Flags::PERMISSIONS) && plan.constant(plan[id].operands[1]).is_some_and(is_zero)
    };
    let partners = [0, 1].map(|end| flrps.iter().filter(|&&id| !fades_out(id)).map(|&id| with_t(id, end)).counts());
    let form = |id: RecipeId| {
        let [a, b, t] =
            [0, 1, 2].map(|place| plan.constant(plan[id].operands[place]).map(|bits| f32::from_bits(bits as u32)));
        let [shares_a, shares_b] = [0, 1].map(|end| partners[end].get(&with_t(id, end)) > Some(&1));
        let is_unit = |end: Option<f32>| end.is_some_and(|end| end.abs() == 1.0);
        match () {
            () if fades_out(id) => FlrpForm::StrictFma,
            () if gpu.has(GpuFeatures::LRP) => FlrpForm::Native,
            () if a.zip(b).is_some_and(|(a, b)| exponent(a).abs_diff(exponent(b)) <= EXPONENT_GAP) => FlrpForm::Fast,
            () if is_unit(a) => FlrpForm::UnitA,
            () if is_unit(b) => FlrpForm::Strict,
            () if shares_a => strict_form(gpu),
            () if shares_b && gpu.has(GpuFeatures::FMA) => FlrpForm::SingleFma,
            () if shares_b || t.is_some() => FlrpForm::Strict,
            () => FlrpForm::Fast,
        }
    };
    flrps.iter().map(|&id| (id, form(id))).collect()
}

/// As `frexp` gives it.
fn exponent(value: f32) -> i32 {
    if value == 0.0 { 0 } else { (f64::from(value).to_bits() >> 52 & 0x7ff) as i32 - 1022 }
}
