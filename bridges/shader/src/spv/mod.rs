//! SPIR-V in and out.
//!
//! Everything outside the functions goes through word for word. Within them, control flow, private variables and
//! arithmetic on 32 bits become the plan's own; every other instruction becomes a call that is written as it was.

mod cases;
mod compute;
mod declarations;
mod instruction;
mod lift;
mod native;
mod scopes;
mod specialize;
mod to_wgsl;
mod tree;
mod types;
mod write;

use declarations::Declarations;
use native::Natives;
use spirv::Word;
use vplan_core::plan::Plan;

use crate::Result;

/// What is kept of a module besides its bodies.
#[derive(Clone, Debug)]
pub struct Module {
    version: Word,
    /// One more than the greatest id.
    bound: Word,
    declarations: Declarations,
    entries: Vec<Natives>,
    /// Its functions, if it has specialization constants, to be lifted again once those have values.
    unspecialized: Option<Vec<instruction::Instruction>>,
}

/// `is_precise` says that its source asked for precision.
pub fn read(bytes: &[u8], is_precise: bool) -> Result<crate::Module> {
    lift(instruction::parse(bytes)?, is_precise)
}

fn lift(file: instruction::File, is_precise: bool) -> Result<crate::Module> {
    let instruction::File { version, bound, declarations, code } = file;
    let unspecialized = declarations.iter().any(specialize::is_open).then(|| code.clone());
    let declarations = Declarations::new(declarations)?;
    let functions = tree::functions(&code, &declarations)?;
    let is_exact = is_precise || declarations.asks_for_precision();
    let (entries, natives) = lift::entries(&declarations, &functions, is_exact)?.into_iter().unzip();
    let module = Module { version, bound, declarations, entries: natives, unspecialized };
    Ok(crate::Module { declarations: crate::Declarations::SpirV(module.into()), is_exact, entries })
}

impl Module {
    pub fn to_spirv(&self, plans: &[&Plan], exact: bool) -> Vec<Word> {
        write::module(self, plans, exact)
    }

    pub fn to_wgsl(&self, plans: &[&Plan]) -> Result<String> {
        to_wgsl::translate(&self.to_spirv(plans, false))
    }
}
