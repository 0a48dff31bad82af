//! Compute shaders on the CPU compute what they do on lavapipe and in the interpreter.

mod case;
mod random;
