//! WGSL, GLSL and SPIR-V in and out of vplan.
