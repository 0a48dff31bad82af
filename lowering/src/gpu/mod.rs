//! Lowers a shader body for a GPU, and says what it costs there.
//!
//! Where there is a choice, the candidates are finished and measured as the result will be, so the price that
//! decides is the price that is reported.

mod amul;
pub mod flrp;
mod forms;
mod listing;
mod measure;
mod select;
mod unroll;

pub use measure::Statistics;
use vplan_core::ir::Flags;
use vplan_core::plan::Plan;
use vplan_core::plan::dump::Dump;
use vplan_core::plan::simplify;
use vplan_core::plan::verify::verify;
use vplan_core::shading::{self, Body, Interface};
use vplan_costmodel::gpu::{Gpu, GpuFeatures};

/// How the form of each flrp is chosen. An exact flrp gets the same exact form under all of them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum FlrpChoice {
    /// By cost, across all flrps that could share an operation.
    #[default]
    Plan,
    /// As Mesa's `nir_lower_flrp` does.
    Mesa,
    /// Always an exact form.
    Strict,
    /// Always `a + t * (b - a)`.
    Fast,
}

/// What may be done to a shader.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// How flrps are lowered.
    pub flrp: FlrpChoice,
    /// Whether 24-bit multiplies are used where they are safe and pay.
    pub narrows_multiplies: bool,
    /// The most bytes that are ever bound to a buffer whose size the shader does not state.
    pub binding_limit: Option<u64>,
    /// Whether to withdraw every permission to regroup, fuse or approximate floats.
    pub exact: bool,
    /// Whether to keep the plan as it is after each of the [`PASSES`].
    pub snapshots: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self { flrp: FlrpChoice::Plan, narrows_multiplies: true, binding_limit: None, exact: false, snapshots: false }
    }
}

/// The passes, in order.
pub const PASSES: [&str; 6] = ["build", "clean-up", "unroll", "offsets", "amul", "flrp"];

/// A body as its GPU runs it.
#[derive(Clone, Debug)]
pub struct LoweredBody {
    /// Each recipe is one form of the GPU, or a modifier of one.
    pub plan: Plan,
    /// What it costs.
    pub statistics: Statistics,
    /// The plan after each pass, titled with the pass's name.
    pub snapshots: Vec<Dump>,
}

/// A GPU, and what the body being lowered for it refers to.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    /// The GPU.
    pub gpu: &'a Gpu,
    /// The body's tables.
    pub interface: &'a Interface,
}

/// Lowers `body` for `gpu`.
pub fn lower(body: &Body, gpu: &Gpu, options: &Options) -> LoweredBody {
    let (context, mut snapshots) = (Context { gpu, interface: &body.interface }, Vec::new());
    let plan = run(body, gpu, options, &PASSES, |name, plan| {
        snapshots.extend(options.snapshots.then(|| Dump::of(plan, &body.interface.sources, name)));
    });
    LoweredBody { statistics: context.measure(&plan), plan, snapshots }
}

/// The plan of `body` when only its flrps are left to lower.
pub fn before_flrps(body: &Body, gpu: &Gpu, options: &Options) -> Plan {
    run(body, gpu, options, &PASSES[..PASSES.len() - 1], |_, _| {})
}

/// Runs the first passes, as many as there are `names`, and shows `observe` the plan after each.
fn run(body: &Body, gpu: &Gpu, options: &Options, names: &[&str], mut observe: impl FnMut(&str, &Plan)) -> Plan {
    let context = Context { gpu, interface: &body.interface };
    let withdrawn = if options.exact { Flags::PERMISSIONS } else { Flags::empty() };
    let passes: [&dyn Fn(&mut Plan); PASSES.len()] = [
        &|plan| plan.recipes.values_mut().for_each(|recipe| recipe.flags -= withdrawn),
        &|plan| {
            flrp::lower_exact_flrps(plan, context);
            shading::clean_up(plan, context.interface);
        },
        &|plan| unroll::unroll_loops(plan, context),
        &|plan| context.prepare(plan),
        &|plan| amul::lower_multiplies(plan, context, options),
        &|plan| flrp::lower_flrps(plan, context, options.flrp),
    ];
    let mut plan = body.plan.clone();
    for (name, pass) in names.iter().zip(passes) {
        pass(&mut plan);
        debug_assert_eq!(verify(&plan), Ok(()), "after {name}");
        observe(name, &plan);
    }
    plan
}

impl Context<'_> {
    /// What a finished plan costs.
    pub fn measure(self, plan: &Plan) -> Statistics {
        measure::measure(plan, &select::select(plan, self), self.gpu)
    }

    /// The instructions of a finished plan, a line each.
    pub fn listing(self, plan: &Plan, title: String) -> Dump {
        listing::listing(plan, &select::select(plan, self), title)
    }

    /// Does what comes before the choices, so that they see the operations that will really be there.
    fn prepare(self, plan: &mut Plan) {
        shading::pull_constant_offsets(plan, self.interface, self.gpu.offset_field);
        if self.gpu.has(GpuFeatures::LRP) {
            shading::recognize_flrps(plan);
        }
        self.finish(plan);
    }

    /// The clean-up that follows every choice.
    fn finish(self, plan: &mut Plan) {
        simplify(plan, plan.root);
        shading::fuse_multiply_adds(plan, |plan, operands| select::fusing_pays(plan, self, operands));
        simplify(plan, plan.root);
    }
}
