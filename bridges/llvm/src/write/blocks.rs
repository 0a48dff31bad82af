//! Whole bodies of vector code: their inputs, blocks, phis and branches.

use itertools::Itertools;
use vplan_core::ir::{
    AccessKind, Block, Edge, Emit, Function, Handover, Op, Origin, Predicate, Scalar, Sign, Terminator, Type, Value,
    sign_extend,
};
use vplan_costmodel::Target;
use vplan_lowering::{Lowered, Site};

use super::{Printed, Printer, VECTORIZED};
use crate::lift::LiftedLoop;

/// A way out of vector code: the label of the block that takes it, and what it passes.
pub type Leave = (Handover, String, Vec<Printed>);

/// What each value of a function was printed as.
pub(super) struct Values<'f> {
    pub function: &'f Function,
    rows: Vec<Option<Printed>>,
}

impl<'f> Values<'f> {
    fn new(function: &'f Function, parameters: &[Printed]) -> Self {
        let mut rows = vec![None; function.values.len()];
        function.parameters().iter().zip(parameters).for_each(|(value, &printed)| rows[value.index()] = Some(printed));
        Self { function, rows }
    }
}

/// An edge, as the phis of its target see it: the label that it comes from, and each value without its type.
type Incoming = (String, Vec<String>);

/// The type of the phi for a block parameter. A mask stays as wide as its lanes, or LLVM would pack it on each edge.
fn carried_type(ty: Type) -> Type {
    if let Scalar::Mask(bits) = ty.element { ty.with_bits(bits.into()) } else { ty }
}

impl Printer<'_, '_> {
    /// Prints what the loop computes before its header, and returns the `inputs` among that. `parameters` are the
    /// values from the module.
    pub fn inputs(
        &mut self,
        lifted: &LiftedLoop,
        parameters: &[Printed],
        inputs: &[Value],
        code: &Function,
    ) -> Vec<Printed> {
        let passes_exit =
            code.values.iter().any(|value| value.op.access().is_some_and(|access| access.kind == AccessKind::PastExit));
        let mut values = Values::new(&lifted.function, &[]);
        let entry = &lifted.function[Block::ENTRY];
        let mut needed = vec![false; lifted.function.values.len()];
        inputs.iter().for_each(|input| needed[input.index()] = true);
        for &value in entry.instructions.iter().rev() {
            if needed[value.index()] {
                lifted.function[value].inputs().for_each(|input| needed[input.index()] = true);
            }
        }
        for (&value, &given) in entry.parameters.iter().zip(parameters).filter(|(value, _)| needed[value.index()]) {
            let frozen = self.freeze(given);
            values.rows[value.index()] =
                Some(if passes_exit && self.type_of(frozen) == Type::PTR { self.hide_origin(frozen) } else { frozen });
        }
        for &value in entry.instructions.iter().filter(|value| needed[value.index()]) {
            values.rows[value.index()] = Some(self.plain_instruction(&mut values, value));
        }
        inputs.iter().map(|&input| self.value(&mut values, input)).collect()
    }

    /// The same value, but LLVM cannot tell where it came from. Of a pointer it so draws nothing from a read past the end.
    pub(super) fn hide_origin(&mut self, value: Printed) -> Printed {
        let (ty, spelled) = (self.type_of(value), self.spell(self.type_of(value)));
        self.define(ty, format_args!("call {spelled} asm \"\", \"=r,0\"({}) nounwind readnone", self.typed(value)))
    }

    /// A value that has been printed, or one that belongs to no block.
    pub(super) fn value(&mut self, values: &mut Values, value: Value) -> Printed {
        let definition = &values.function[value];
        let known = values.rows[value.index()];
        let printed = known.unwrap_or_else(|| self.append(definition.op.clone(), definition.ty, &[], definition.flags));
        // Poison takes an instruction, which other blocks may not see.
        values.rows[value.index()] = Some(printed).filter(|_| definition.op != Op::Poison);
        printed
    }

    /// Prints `lowered`, whose entry block has been begun under the label `entry`. A way out jumps to `exit`'s label.
    pub fn body(
        &mut self,
        (lowered, target): (&Lowered, &Target),
        lifted: &LiftedLoop,
        inputs: &[Printed],
        entry: &str,
    ) -> Vec<Leave> {
        let function = &lowered.function;
        let mut values = Values::new(function, inputs);
        let (mut incoming, mut leaves) = (vec![Vec::<Incoming>::new(); function.blocks.len()], Vec::new());
        // Phis need the edges of later blocks, so they are put in last: after this much text, under these names.
        let mut phis = Vec::new();
        for &block in &lowered.cfg.order {
            let label = if block == Block::ENTRY { entry.into() } else { self.block_label(block) };
            if block != Block::ENTRY {
                self.label(&label);
                phis.push((block, self.text.len(), self.parameters(&mut values, block)));
            }
            for &value in &function[block].instructions {
                self.locate(lifted, function[value].origin);
                let (site, form) =
                    (Site { function, instruction: &function[value], target }, lowered.forms[value.index()]);
                values.rows[value.index()] =
                    Some(self.instruction(&mut values, value, &site, form.map(|form| &form.llvm)));
            }
            self.locate(lifted, Origin::NONE);
            for edge in function[block].terminator.edges() {
                incoming[edge.target.index()].push((label.clone(), self.arguments(&mut values, edge)));
            }
            if let Terminator::Leave(handover, passed) = &function[block].terminator {
                leaves.push((*handover, label, passed.iter().map(|&value| self.value(&mut values, value)).collect()));
            }
            self.terminator(&mut values, lowered, block);
        }
        for (block, place, phis) in phis.into_iter().rev() {
            let later = self.text.split_off(place);
            for (index, phi) in phis.into_iter().enumerate() {
                let entries = incoming[block.index()]
                    .iter()
                    .map(|(from, passed)| format!("[ {}, {from} ]", passed[index]))
                    .join(", ");
                self.line(format_args!("{} = phi {} {entries}", self.bare(phi), self.dialect.ty(self.type_of(phi))));
            }
            self.text += &later;
        }
        leaves
    }

    /// The label that a way out of vector code jumps to.
    pub fn handover_label(&self, handover: Handover) -> String {
        format!("%{}.{}", self.prefix, if handover == Handover::Resume { "resume" } else { "finish" })
    }

    fn block_label(&self, block: Block) -> String {
        format!("%{}.b{}", self.prefix, block.0)
    }

    fn locate(&mut self, lifted: &LiftedLoop, origin: Origin) {
        let node = lifted.debug_nodes.get(&origin.0).map(|&node| self.context.module.slice(node));
        self.attachments = node.map_or(String::new(), |node| format!(", !dbg {node}"));
    }

    /// Names the phis of `block`.
    fn parameters(&mut self, values: &mut Values, block: Block) -> Vec<Printed> {
        let parameter = |&value: &Value| {
            let (ty, name) = (values.function[value].ty, self.fresh_name());
            let phi = self.known(name, carried_type(ty));
            values.rows[value.index()] =
                Some(if carried_type(ty) == ty { phi } else { self.compare_constant(Predicate::SLT, phi, 0) });
            phi
        };
        values.function[block].parameters.iter().map(parameter).collect()
    }

    fn arguments(&mut self, values: &mut Values, edge: &Edge) -> Vec<String> {
        let argument = |&value: &Value| {
            let (ty, printed) = (values.function[value].ty, self.value(values, value));
            let carried = if carried_type(ty) == ty {
                printed
            } else {
                self.resize(Sign::Signed, printed, carried_type(ty).bits())
            };
            self.bare(carried)
        };
        edge.arguments.iter().map(argument).collect()
    }

    fn terminator(&mut self, values: &mut Values, lowered: &Lowered, block: Block) {
        let terminator = &lowered.function[block].terminator;
        let label = |printer: &Self, edge: &Edge| format!("label {}", printer.block_label(edge.target));
        let mut text = match terminator {
            Terminator::Jump(edge) => format!("br {}", label(self, edge)),
            Terminator::Branch(condition, [then, otherwise]) => {
                let condition = self.value(values, *condition);
                let weights = match [then, otherwise].map(|edge| lowered.function[edge.target].hints.is_rare) {
                    [true, false] => r#", !prof !{!"branch_weights", i32 1, i32 2000}"#,
                    [false, true] => r#", !prof !{!"branch_weights", i32 2000, i32 1}"#,
                    _ => "",
                };
                format!("br {}, {}, {}{weights}", self.typed(condition), label(self, then), label(self, otherwise))
            }
            Terminator::Switch(value, cases, edges) => {
                let (ty, value) = (values.function[*value].ty, self.value(values, *value));
                let mut cases = cases
                    .iter()
                    .zip(edges)
                    .map(|(&case, edge)| format!("{ty} {}, {}", sign_extend(case, ty.bits()), label(self, edge)));
                format!(
                    "switch {}, {} [ {} ]",
                    self.typed(value),
                    label(self, &edges[edges.len() - 1]),
                    cases.join(" ")
                )
            }
            Terminator::Leave(handover, _) => format!("br label {}", self.handover_label(*handover)),
            Terminator::Return(results) if self.whole_for.is_some() => {
                let results = results.iter().map(|&result| self.value(values, result)).collect_vec();
                self.return_text(&results)
            }
            Terminator::Trap(..) if self.whole_for.is_some() => self.call_text("trap", "", "void", &[]) + "unreachable",
            Terminator::Return(_) | Terminator::Trap(..) | Terminator::Unreachable => "unreachable".into(),
        };
        let closes_vector_loop = |edge: &Edge| {
            lowered.cfg.dominates(edge.target, block) && lowered.function[edge.target].hints.already_vectorized
        };
        if terminator.edges().iter().any(closes_vector_loop) {
            let node = self.additions.loop_node([r#"!{!"llvm.loop.unroll.disable"}"#].into_iter().chain(VECTORIZED));
            text += &format!(", !llvm.loop {node}");
        }
        self.line(format_args!("{text}"));
    }
}
