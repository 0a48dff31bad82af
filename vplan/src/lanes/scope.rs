//! What a loop's plan needs to know of the function around the loop.

use crate::analysis::base::{Source, base_object};
use crate::ir::cfg::Cfg;
use crate::ir::{Block, Facts, Function, Object, Op, Value};

/// A function with canonical loops, analysed once for all of them.
pub struct Scope<'a> {
    /// The function.
    pub function: &'a Function,
    /// Its control flow.
    pub cfg: Cfg,
    /// The block and place of each block parameter.
    parameters: Vec<Option<(Block, usize)>>,
}

impl<'a> Scope<'a> {
    /// Analyses `function`.
    pub fn new(function: &'a Function) -> Self {
        let mut parameters = vec![None; function.values.len()];
        for block in function.block_ids() {
            let places = function[block].parameters.iter().enumerate();
            places.for_each(|(place, parameter)| parameters[parameter.index()] = Some((block, place)));
        }
        Self { function, cfg: Cfg::of(function), parameters }
    }

    /// What is known of a value from before a loop.
    pub(crate) fn facts(&self, value: Value) -> Facts {
        match (self.parameters[value.index()], &self.function[value].op) {
            (Some((Block::ENTRY, place)), _) => self.function.facts[place],
            (_, &Op::StackSlot(bytes)) => {
                Facts { object: Object::Exclusive(!value.0), readable_bytes: bytes.into(), ..Facts::default() }
            }
            _ if self.function[value].ty.is_pointer() => Facts { object: self.object(value), ..Facts::default() },
            _ => Facts::default(),
        }
    }

    /// The values that edges pass to the parameter at `place` of `block`, with the blocks they come from.
    pub(crate) fn arguments(&self, block: Block, place: usize) -> impl Iterator<Item = (Block, Value)> {
        self.cfg.predecessors(block).iter().flat_map(move |&from| {
            let edges = self.function[from].terminator.edges().iter().filter(move |edge| edge.target == block);
            edges.map(move |edge| (from, edge.arguments[place]))
        })
    }

    /// The one object that all sources of `pointer` point into.
    fn object(&self, pointer: Value) -> Object {
        base_object([pointer], |value| {
            let definition = &self.function[value];
            Source::Derived(match (self.parameters[value.index()], &definition.op) {
                (Some((Block::ENTRY, _)), _) | (_, Op::StackSlot(_)) => return Source::Root(self.facts(value).object),
                (_, Op::Symbol(symbol)) => return Source::Root(symbol.object),
                (Some((block, place)), _) => self.arguments(block, place).map(|(_, passed)| passed).collect(),
                (_, Op::PtrAdd) => definition.operands[..1].into(),
                (_, Op::Select) => definition.operands[1..].into(),
                _ => return Source::Root(Object::Unknown),
            })
        })
    }
}
