//! The choice of each flrp's form.

use itertools::Itertools;
use rstest::rstest;
use vplan_core::plan::{Plan, RecipeId};
use vplan_core::shading::{Body, FlrpForm};
use vplan_costmodel::gpu::Gpu;
use vplan_lowering::gpu::flrp::{Forms, candidates, flrps, with_forms};
use vplan_lowering::gpu::{Context, FlrpChoice, Options};
use vplan_shader::{Language, Module};

use crate::evaluate::evaluate;
use crate::{body, bytes_of, gpu, listing, lower};

const CHOICES: [FlrpChoice; 4] = [FlrpChoice::Plan, FlrpChoice::Mesa, FlrpChoice::Strict, FlrpChoice::Fast];

/// A shader of the inputs `a` to `d`, `t` and `u`, whose outputs are these expressions.
fn source(outputs: &[&str]) -> String {
    let members = (0..outputs.len()).map(|place| format!("@location({place}) o{place}: f32")).join(", ");
    let inputs =
        "abcdtu".chars().zip(0..).map(|(name, place)| format!("@location({place}) @interpolate(flat) {name}: f32"));
    format!(
        "struct Out {{ {members} }} @fragment fn main({}) -> Out {{ return Out({}); }}",
        inputs.format(", "),
        outputs.join(", ")
    )
}

fn options(flrp: FlrpChoice) -> Options {
    Options { flrp, ..Options::default() }
}

/// The instructions besides those of a shader that does nothing.
fn cost(outputs: &[&str], gpu: &str, flrp: FlrpChoice) -> u32 {
    let [total, nothing] = [outputs, &["a"]].map(|outputs| lower(&body(&source(outputs)), gpu, options(flrp)));
    total.statistics.instructions - nothing.statistics.instructions
}

fn run(body: &Body, plan: &Plan, inputs: [f32; 6]) -> Vec<f32> {
    let outputs = evaluate(plan, &body.interface, &inputs.map(|input| input.to_bits().into())).outputs;
    outputs.into_iter().map(|bits| f32::from_bits(bits as u32)).collect()
}

/// Counts are for Mesa and for the plan: first with neither FMA nor LRP, then with FMA.
#[rstest]
#[case::alone(&["mix(a, b, t)"], [3, 3], [2, 2])]
#[case::unit_a(&["mix(1.0, b, t)"], [3, 3], [2, 2])]
#[case::unit_b(&["mix(a, -1.0, t)"], [3, 3], [2, 2])]
#[case::constant_t(&["mix(a, b, 0.3)"], [3, 3], [2, 2])]
#[case::constant_ends(&["mix(2.0, 5.0, t)"], [2, 2], [1, 1])]
#[case::shared_t(&["mix(a, b, t)", "mix(c, d, t)"], [6, 6], [4, 4])]
#[case::shared_a_and_t(&["mix(a, b, t)", "mix(a, c, t)", "mix(a, d, t)"], [8, 8], [4, 4])]
#[case::shared_b_and_t(&["mix(b, a, t)", "mix(c, a, t)", "mix(d, a, t)"], [8, 8], [5, 5])]
#[case::shared_ends(&["mix(a, b, t)", "mix(a, b, u)"], [5, 5], [3, 3])]
#[case::shared_ends_beat_a_partner(&["mix(a, b, t)", "mix(a, b, u)", "mix(c, b, t)"], [9, 8], [6, 5])]
#[case::existing_terms(&["mix(a, b, t)", "1.0 - t", "b * t"], [5, 4], [4, 3])]
#[case::trivial(&["mix(a, b, 0.0)", "mix(c, c, t)", "mix(0.0, b, t)", "mix(a, a + d, u)"], [3, 3], [2, 2])]
#[case::from_a_boolean(&["mix(a, b, step(c, d))"], [2, 2], [2, 2])]
#[case::common_factor(&["mix(a * c, c * b, t)"], [4, 4], [3, 3])]
fn groups_cost_what_their_forms_do(#[case] outputs: &[&str], #[case] neither: [u32; 2], #[case] with_fma: [u32; 2]) {
    let costs = |gpu| [FlrpChoice::Mesa, FlrpChoice::Plan].map(|flrp| cost(outputs, gpu, flrp));
    assert_eq!([costs("gm45"), costs("rdna2")], [neither, with_fma]);
}

#[rstest]
#[case::mix("mix(a, b, t)")]
#[case::fast("a + (b - a) * t")]
#[case::strict("t * b + (1.0 - t) * a")]
fn lrp_is_formed_only_where_it_exists_and_is_permitted(#[case] output: &str) {
    let body = body(&source(&[output]));
    assert!(listing(&body, "skylake", Options::default()).contains("lrp in[0], in[1], in[4]"));
    assert!(!listing(&body, "skylake", Options { exact: true, ..Options::default() }).contains("lrp"));
    assert!(!listing(&body, "icelake", Options::default()).contains("lrp"));
}

fn random_outputs(seed: u64, most: usize) -> Vec<String> {
    let mut random = fastrand::Rng::with_seed(seed);
    let (count, existing) = (random.usize(1..=most), random.usize(..3));
    let mut pick = |choices: &[&'static str]| choices[random.usize(..choices.len())];
    let ends = ["a", "a", "a", "b", "b", "c", "d", "1f", "-1f", "0.3f", "-a", "abs(b)"];
    let mut outputs = (0..count)
        .map(|_| format!("mix({}, {}, {})", pick(&ends), pick(&ends), pick(&["t", "t", "t", "u", "0.7f"])))
        .collect_vec();
    outputs
        .extend((0..existing).map(|_| pick(&["1.0 - t", "b - a", "b * t", "a * (1.0 - t)", "fma(c, d, 0.3)"]).into()));
    outputs
}

#[test]
fn the_search_equals_an_exhaustive_one_on_small_groups() {
    let mut gains = 0;
    for (seed, gpu) in (0..160).zip(Gpu::ALL.iter().cycle()) {
        let outputs = random_outputs(seed, 3);
        let body = body(&source(&outputs.iter().map(String::as_str).collect_vec()));
        let context = Context { gpu, interface: &body.interface };
        let plan = vplan_lowering::gpu::before_flrps(&body, gpu, &Options::default());
        let forms =
            flrps(&plan).into_iter().map(|id| candidates(&plan, context, id).map(|form| (id, form)).collect_vec());
        let cost = |forms: Vec<(_, FlrpForm)>| context.measure(&with_forms(&plan, context, &Forms::from_iter(forms)));
        let [chosen, mesa] =
            [FlrpChoice::Plan, FlrpChoice::Mesa].map(|flrp| lower(&body, gpu.name, options(flrp)).statistics);
        let costs = forms.multi_cartesian_product().map(cost).collect_vec();
        let least =
            costs.iter().filter(|cost| cost.is_no_worse_than(&mesa)).map(|cost| cost.instructions).min().unwrap();
        // The search does not count registers, and what it finds is given up if it needs more of them.
        let is_given_up =
            chosen == mesa && costs.iter().any(|cost| cost.instructions <= least && cost.registers > mesa.registers);
        assert!(chosen.instructions == least || is_given_up, "{outputs:?} on {}", gpu.name);
        gains += u32::from(chosen.instructions < mesa.instructions);
    }
    assert!(gains > 10, "only {gains} groups had anything to find");
}

#[test]
fn every_choice_computes_the_interpolation() {
    let inputs = [0.7, -1.3, 2.1, 0.4, 0.35, 0.8];
    for (seed, gpu) in (0..64).zip(Gpu::ALL.iter().cycle()) {
        let outputs = random_outputs(seed, 6);
        let body = body(&source(&outputs.iter().map(String::as_str).collect_vec()));
        let expected = run(&body, &body.plan, inputs);
        for flrp in CHOICES {
            let found = run(&body, &lower(&body, gpu.name, options(flrp)).plan, inputs);
            assert!(
                expected.iter().zip_eq(&found).all(|(x, y)| (x - y).abs() < 1e-6),
                "{outputs:?}, {flrp:?}: {found:?}"
            );
        }
    }
}

#[test]
fn exact_flrps_give_both_ends() {
    let body = body(&source(&["mix(a, b, t)", "mix(a, b, u)", "mix(1.0, b, t)", "mix(1e30, 1.0, t)", "mix(c, b, t)"]));
    for (gpu, flrp) in Gpu::ALL.into_iter().cartesian_product(CHOICES) {
        let plan = lower(&body, gpu.name, Options { flrp, exact: true, ..Options::default() }).plan;
        assert_eq!(run(&body, &plan, [1e38, 1e-9, 3.0, 0.0, 1.0, 0.0]), [1e-9, 1e38, 1e-9, 1.0, 1e-9]);
        assert_eq!(run(&body, &plan, [1e-9, 1e38, 3.0, 0.0, 0.0, 1.0]), [1e-9, 1e38, 1.0, 1e30, 3.0]);
    }
    let loose = lower(&body, "gm45", options(FlrpChoice::Fast)).plan;
    assert_eq!(run(&body, &loose, [1e38, 1.0, 3.0, 0.0, 1.0, 0.0])[0], 0.0);
}

#[rstest]
fn an_invariant_position_is_computed_alike_whatever_else_is_output(
    #[values("gm45", "skylake", "icelake", "gcn")] gpu: &str,
) {
    /// `id` as one expression of the inputs.
    fn spelled(plan: &Plan, id: RecipeId) -> String {
        format!("{:?}({})", plan[id].kind, plan[id].operands.iter().map(|&operand| spelled(plan, operand)).join(", "))
    }
    let position = |other: &str, flrp| {
        let body = body(&format!(
            "struct Out {{ @builtin(position) @invariant place: vec4f, @location(0) other: vec2f }}
            @vertex fn main(@location(0) p: vec4f) -> Out {{ return Out(vec4f(mix(p.x, p.y, p.z)), vec2f({other})); }}"
        ));
        let plan = lower(&body, gpu, options(flrp)).plan;
        spelled(&plan, plan[*plan[plan.root].recipes.last().unwrap()].operands[0])
    };
    let others = ["0.0", "1.0 - p.z, p.y * p.z", "mix(p.w, p.y, p.z), mix(p.x * p.w, p.y, p.z)", "p.x * (1.0 - p.z)"];
    let positions = others.into_iter().cartesian_product(CHOICES).map(|(other, flrp)| position(other, flrp));
    assert_eq!(positions.unique().count(), 1);
}

#[rstest]
fn precise_and_no_contraction_make_a_module_exact(#[values("", "precise")] qualifier: &str) {
    let glsl = format!(
        "#version 450 // nothing precise in a comment counts
        layout(location = 0) in vec3 v; layout(location = 0) out float o;
        void main() {{ {qualifier} float x = mix(v.x, v.y, v.z); o = x; }}"
    );
    let end = |module: &Module| {
        let body = &module.entries[0].body;
        let plan = vplan_lowering::gpu::lower(body, gpu("gm45"), &options(FlrpChoice::Fast)).plan;
        (run(body, &plan, [1e38, 1.0, 1.0, 0.0, 0.0, 0.0])[0], plan)
    };
    let module = Module::read(glsl.as_bytes(), Language::GlslFragment).unwrap();
    assert_eq!(end(&module).0, if qualifier.is_empty() { 0.0 } else { 1.0 });
    let spirv = bytes_of(&module.to_spirv(&[&end(&module).1], module.is_exact).unwrap());
    let again = Module::read(&spirv, Language::SpirV).unwrap();
    assert_eq!(again.is_exact, !qualifier.is_empty());
    assert_eq!(listing(&again.entries[0].body, "icelake", Options::default()).contains("mad"), qualifier.is_empty());
}
