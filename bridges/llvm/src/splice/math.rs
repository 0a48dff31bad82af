//! Gives a scalar loop the same math functions as the vector code before it, so that an element's result does not
//! depend on which of them computes it. Each becomes an internal function of the module, which the loop calls.

use itertools::Itertools;
use vplan_core::ir::{Block, Cursor, Facts, Flags, Function, Handover, Terminator};
use vplan_costmodel::Target;
use vplan_lowering::lower;

use super::Splice;
use super::attributes::target_attributes;
use crate::lift::{Context, MathCall};
use crate::syntax::Span;
use crate::write::{Additions, Printer};

/// The callee of each math call in the loop of `splice`, with the function that is to take its place.
pub fn replace_calls(
    context: Context,
    splice: &Splice,
    target: &Target,
    additions: &mut Additions,
) -> Vec<(Span, String)> {
    let instructions =
        context.cfg.blocks(splice.lifted.id).into_iter().flat_map(|block| context.definition.body(block));
    let calls = instructions.filter_map(|instruction| Some((instruction, context.math_call(instruction)?)));
    calls
        .map(|(instruction, call)| (instruction.operands[0].span, define(context, call, splice, target, additions)))
        .collect()
}

/// Returns the function's name.
fn define(context: Context, call: MathCall, splice: &Splice, target: &Target, additions: &mut Additions) -> String {
    // It is never inlined, since the caller's attributes may let LLVM reorder its arithmetic.
    let attributes = "noinline nounwind readnone speculatable willreturn";
    let group = additions.group(format!("{attributes} {}", target_attributes(context, target)));
    let exponent = call.exponent.map_or(String::new(), |exponent| format!(".{:x}", exponent.to_bits()));
    let accuracy = if call.math.is_approximate { "approx" } else { "precise" };
    let name = format!("@vplan.{}.{accuracy}.{}{exponent}.{}", call.math.function.name(), call.ty, &group[1..]);
    if additions.defines(&name) {
        return name;
    }
    let mut function = Function::new(&name, splice.lifted.function.pointer_bits);
    let arguments = (0..call.math.function.arity()).map(|_| function.add_parameter(call.ty, Facts::default()));
    let arguments = arguments.collect_vec();
    let result = call.emit(&mut Cursor::new(&mut function, Block::ENTRY), &arguments, Flags::empty());
    function[Block::ENTRY].terminator = Terminator::Leave(Handover::Finish, vec![result]);
    let lowered = lower(&function, target).expect("a target with vectors of floats has scalar ones");

    let mut printer = Printer::new(context, additions, "v");
    let inputs = (0..arguments.len()).map(|place| printer.known(format!("%p{place}"), call.ty)).collect_vec();
    printer.label("entry");
    let leaves = printer.body((&lowered, target), &splice.lifted, &inputs, "%entry");
    let (ty, result) = (printer.spell(call.ty), printer.bare(leaves[0].2[0]));
    printer.label(&printer.handover_label(Handover::Finish));
    printer.line(format_args!("ret {ty} {result}"));
    let text = format!("define internal {ty} {name}({}) {group} {{\n{}}}", printer.list(&inputs), printer.text);
    additions.define(&name, text);
    name
}
