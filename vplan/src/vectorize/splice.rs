//! Puts vector code in front of its scalar loop.

use crate::ir::cfg::Cfg;
use crate::ir::{Block, BlockData, Edge, Function, Handover, Op, Terminator, Value};

/// Code that runs before an untouched scalar loop and does some or all of its iterations.
#[derive(Clone, Debug)]
pub struct VectorCode {
    /// Ends in [`Terminator::Leave`]. Its origins and alias classes are those of the scalar loop's function.
    pub function: Function,
    /// The values from before the scalar loop that its parameters stand for.
    pub inputs: Vec<Value>,
}

/// Inserts `code` on the edge into the canonical loop at `header`. `cfg` may predate the splicing of other loops.
pub fn splice(function: &mut Function, cfg: &Cfg, header: Block, code: &VectorCode) {
    let Some(id) = cfg.innermost_loop(header) else { return };
    let latch_edges = function[cfg.loops[id].latches[0]].terminator.edges();
    let exit = latch_edges.iter().map(|edge| edge.target).find(|&target| target != header).unwrap_or(header);
    let source = &code.function;
    let first_block = function.blocks.len() as u32;
    let values = copy_values(function, code);
    for data in &source.blocks {
        let rename = |list: &[Value]| list.iter().map(|value| values[value.index()]).collect();
        let mut terminator = data.terminator.clone();
        terminator.inputs_mut().for_each(|input| *input = values[input.index()]);
        terminator.edges_mut().iter_mut().for_each(|edge| edge.target.0 += first_block);
        if let Terminator::Leave(handover, arguments) = terminator {
            terminator =
                Terminator::Jump(Edge::new(if handover == Handover::Resume { header } else { exit }, arguments));
        }
        let own = data.instructions.iter().filter(|&&value| !matches!(source[value].op, Op::StackSlot(_)));
        let (parameters, instructions) = (rename(&data.parameters), own.map(|value| values[value.index()]).collect());
        function.blocks.push(BlockData { parameters, instructions, terminator, hints: data.hints.clone(), ..*data });
    }
    function[Block(first_block)].parameters.clear();
    for &preheader in cfg.predecessors(header).iter().filter(|&&from| !cfg.contains(id, from)) {
        function[preheader].terminator = Terminator::Jump(Edge::new(Block(first_block), []));
    }
    function[header].hints.already_vectorized = true;
}

/// Gives each value of `code` a value in `function`.
fn copy_values(function: &mut Function, code: &VectorCode) -> Vec<Value> {
    let source = &code.function;
    let first_new = function.values.len();
    let mut values: Vec<Value> = (source.values.iter())
        .map(|definition| match &definition.op {
            op if op.floats() => function.floating(op.clone(), definition.ty),
            Op::StackSlot(_) => function.scratch(),
            _ => function.add_value(definition.clone()),
        })
        .collect();
    source.parameters().iter().zip(&code.inputs).for_each(|(parameter, &input)| values[parameter.index()] = input);
    for definition in function.values[first_new..].iter_mut().filter(|definition| definition.op != Op::Parameter) {
        definition.inputs_mut().for_each(|input| *input = values[input.index()]);
    }
    values
}
