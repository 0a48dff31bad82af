//! What is settled about a compute shader before it is compiled.

/// Which entry point to compile, and with which constants and texel formats.
#[derive(Clone, Debug, Default, PartialEq)]
#[must_use]
pub struct Pipeline(pub(super) vplan_shader::compute::Pipeline);

impl Pipeline {
    /// The only compute shader of a module, with the defaults that it states.
    pub fn new() -> Self {
        Self::default()
    }

    /// The entry point, for a module that has several.
    pub fn entry(mut self, name: &str) -> Self {
        self.0.entry = Some(name.into());
        self
    }

    /// Sets an override or a specialization constant, by its name or by its number in decimal. A boolean is true unless
    /// `value` is zero.
    pub fn constant(mut self, name: &str, value: impl Into<f64>) -> Self {
        self.0.constants.push((name.into(), value.into()));
        self
    }

    /// The format of a texture whose type states none, by WebGPU's name for it, such as `r32float`. Without this, it is
    /// `rgba8unorm`, `rgba8uint` or `rgba8sint`.
    pub fn texture_format(mut self, group: u32, binding: u32, format: &str) -> Self {
        self.0.formats.push(((group, binding), format.into()));
        self
    }
}
