//! Vector code as a function by itself, so that tests can hand any operation to LLVM without a loop around it.

use itertools::Itertools;
use vplan_core::ir::{Block, Function, Handover, Op};
use vplan_costmodel::Target;
use vplan_lowering::Lowered;

use super::{Additions, Printer};
use crate::lift::{Context, LiftedLoop};
use crate::syntax::Module;

/// A module with a function for each piece of code, under its own name. The code must pass nothing when it leaves.
/// Fails with the first operation that LLVM cannot spell.
pub fn write_functions<'l>(code: impl IntoIterator<Item = &'l Lowered>, target: &Target) -> Result<String, Op> {
    in_empty_module(target, |context, additions| {
        let mut text = String::new();
        for lowered in code {
            let (function, mut printer) = (&lowered.function, Printer::new(context, additions, "v"));
            let parameter =
                |value: &vplan_core::ir::Value| printer.known(format!("%p{}", value.0), function[*value].ty);
            let inputs = function.parameters().iter().map(parameter).collect_vec();
            printer.label("entry");
            printer.body((lowered, target), &no_loop(function), &inputs, "%entry");
            for handover in [Handover::Resume, Handover::Finish] {
                printer.label(&printer.handover_label(handover));
                printer.line(format_args!("ret void"));
            }
            printer.unspellable.take().map_or(Ok(()), Err)?;
            text +=
                &format!("define void @{}({}) nounwind {{\n{}}}\n", function.name, printer.list(&inputs), printer.text);
        }
        Ok(text)
    })
}

/// What `write` prints with no module's text around it, and then the declarations that this needs.
pub(super) fn in_empty_module(
    target: &Target,
    write: impl FnOnce(Context, &mut Additions) -> Result<String, Op>,
) -> Result<String, Op> {
    let bits = target.architecture().pointer_bits();
    let surroundings =
        format!("target datalayout = \"p:{bits}:{bits}\"\ndefine void @llvm.none(ptr %p) {{ ret void }}");
    let module = Module::parse(&surroundings).expect("the text is well formed");
    let (definition, mut additions) = (&module.definitions[0], Additions::new(&module));
    let text =
        write(Context { module: &module, definition, cfg: &definition.cfg(), inlines_math: false }, &mut additions)?;
    Ok(format!("{text}{additions}"))
}

pub(super) fn no_loop<'m>(function: &Function) -> LiftedLoop<'m> {
    LiftedLoop {
        id: 0,
        blocks: Default::default(),
        function: function.clone(),
        header: Block::ENTRY,
        live_ins: Vec::new(),
        exits: Vec::new(),
        finish: None,
        debug_nodes: Default::default(),
    }
}
