//! What lowering a shader gives.

use std::sync::Arc;

use vplan_core::shading::{Body, Interface};
use vplan_lowering::gpu::{self, Context, PASSES, Statistics};
use vplan_shader::Module;

use super::{Gpu, Options};
use crate::{Error, Plan};

/// A shader whose entry points are lowered for one GPU.
#[derive(Clone, Debug)]
pub struct Lowered {
    module: Option<Arc<Module>>,
    entry_points: Vec<EntryPoint>,
    is_exact: bool,
}

/// One lowered entry point. Its figures come from a model of the GPU, not from a driver.
#[derive(Clone, Debug)]
pub struct EntryPoint {
    name: String,
    stage: &'static str,
    gpu: Gpu,
    plan: vplan_core::plan::Plan,
    interface: Interface,
    statistics: Statistics,
    passes: Vec<Plan>,
}

impl Lowered {
    pub(super) fn new(module: Option<Arc<Module>>, entry_points: Vec<EntryPoint>, options: &Options) -> Self {
        let is_exact = options.0.exact || module.as_ref().is_some_and(|module| module.is_exact);
        Self { module, entry_points, is_exact }
    }

    /// The entry points, in the order of the source.
    pub fn entry_points(&self) -> &[EntryPoint] {
        &self.entry_points
    }

    /// The shader as WGSL, with the chosen forms spelled out. It keeps the types and bindings that it still uses.
    ///
    /// # Errors
    /// [`ErrorKind::Unsupported`](crate::ErrorKind::Unsupported) if WGSL cannot say something that it does.
    pub fn to_wgsl(&self) -> Result<String, Error> {
        self.module()?.to_wgsl(&self.plans()).map_err(Error::unsupported)
    }

    /// The same as SPIR-V, in which each override of WGSL has its default value.
    ///
    /// In an exact shader, all float arithmetic is marked `NoContraction`.
    ///
    /// # Errors
    /// [`ErrorKind::Unsupported`](crate::ErrorKind::Unsupported) if SPIR-V cannot say something that it does.
    pub fn to_spirv(&self) -> Result<Vec<u32>, Error> {
        self.module()?.to_spirv(&self.plans(), self.is_exact).map_err(Error::unsupported)
    }

    fn module(&self) -> Result<&Module, Error> {
        self.module.as_deref().ok_or_else(|| Error::unsupported("a built function has no bindings to write"))
    }

    fn plans(&self) -> Vec<&vplan_core::plan::Plan> {
        self.entry_points.iter().map(|entry| &entry.plan).collect()
    }
}

impl EntryPoint {
    pub(super) fn new(name: &str, stage: &'static str, body: &Body, gpu: Gpu, options: &Options) -> Self {
        let gpu::LoweredBody { plan, statistics, snapshots } = gpu::lower(body, gpu.0, &options.0);
        let passes = PASSES.into_iter().zip(snapshots).map(|(pass, dump)| Plan::of(pass, dump)).collect();
        Self { name: name.into(), stage, gpu, plan, interface: body.interface.clone(), statistics, passes }
    }

    /// The names of the passes, in order.
    pub fn pass_names() -> impl Iterator<Item = &'static str> {
        PASSES.into_iter()
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its stage in words, such as `vertex`, `tessellation control`, `fragment` or `compute`.
    pub fn stage(&self) -> &str {
        self.stage
    }

    /// How many machine instructions it takes.
    pub fn instructions(&self) -> u32 {
        self.statistics.instructions
    }

    /// An estimate of the cycles for one wave, with both arms of each branch and ten rounds of each loop.
    pub fn cycles(&self) -> u64 {
        self.statistics.cycles
    }

    /// The most 32-bit values that one invocation keeps at once.
    pub fn registers(&self) -> u32 {
        self.statistics.registers
    }

    /// How many of those do not fit in the GPU's registers.
    pub fn spills(&self) -> u32 {
        self.statistics.occupancy.spills
    }

    /// How many loops are left after unrolling.
    pub fn loops(&self) -> u32 {
        self.statistics.loops
    }

    /// The SIMD widths at which it fits, of those that the GPU's driver ships.
    pub fn simd_widths(&self) -> &[u32] {
        &self.statistics.occupancy.widths
    }

    /// How many waves or threads can hide each other's latency.
    pub fn waves(&self) -> u32 {
        self.statistics.occupancy.waves
    }

    /// Its instructions, a line each.
    pub fn listing(&self) -> Plan {
        let context = Context { gpu: self.gpu.0, interface: &self.interface };
        Plan::of("select", context.listing(&self.plan, format!("{} for {}", self.name.escape_debug(), self.gpu)))
    }

    /// The plan after each pass, if [`Options::explain`] asked for them.
    pub fn passes(&self) -> &[Plan] {
        &self.passes
    }
}
