//! What metadata says about loops, and about places in the source.

use vplan_core::ir::{Location, LoopHints};

use super::Context;
use super::attributes::{Meaning, forbids_vectors, lists};
use super::intrinsic::is_annotation;
use crate::syntax::token::readable;
use crate::syntax::{Field, Instruction, Kind, Node};

/// The metadata of instructions that vector code may go without: facts that it can forget, and notes for tools.
const DISPENSABLE: &str = "\
    DIAssignID alias.scope align annotation callback callee_type callees dbg dereferenceable \
    dereferenceable_or_null fpmath heapallocsite invariant.group invariant.load irr_loop llvm.access.group llvm.loop \
    llvm.mem.parallel_loop_access memprof callsite misexpect noalias noalias.addrspace nofpclass nofree nonnull \
    nosanitize noundef captures prof range srcloc tbaa tbaa.struct unpredictable";

/// How the properties of a loop start that are for other passes, which then see only the scalar loop.
const FOR_OTHER_PASSES: [&str; 14] = [
    "llvm.loop.mustprogress",
    "llvm.loop.align",
    "llvm.loop.estimated_trip_count",
    "llvm.loop.peeled.",
    "llvm.loop.pipeline.",
    "llvm.loop.licm_versioning.",
    "llvm.loop.unswitch.",
    "llvm.loop.distribute.",
    "llvm.loop.isdistributed",
    "llvm.loop.unroll.",
    "llvm.loop.unroll_and_jam.",
    "llvm.licm.",
    "irce.",
    "loop_constrainer.",
];

impl Context<'_> {
    /// The node that the latches of loop `id` carry.
    pub fn loop_node(self, id: usize) -> Option<Node> {
        let mut terminators = self.cfg.loops[id].latches.iter().map(|&latch| self.definition.terminator(latch));
        terminators.find_map(|terminator| Some(terminator.attachment("llvm.loop")?.node))
    }

    pub fn hints(self, id: usize) -> LoopHints {
        let metadata = &self.module.metadata;
        let attributes = self.attributes();
        let mut hints = LoopHints {
            expected_trips: self.expected_trips(id),
            saves_size: attributes.has("optsize") || attributes.has("minsize"),
            ..LoopHints::default()
        };
        let (mut only_if_forced, mut unknown, mut unroll_count) = (false, None, None);
        for property in self.loop_node(id).into_iter().flat_map(|node| metadata.children(node)) {
            let fields = metadata.fields(property);
            let number = fields.get(1).and_then(|field| field.integer()).map(|number| number as u32);
            let is_on = number != Some(0);
            // The loop itself and its places in the source stand among its properties, and have no name.
            let Some(name) = fields.first().filter(|name| name.text.starts_with("!\"")).map(Field::string) else {
                continue;
            };
            match name.strip_prefix("llvm.loop.").unwrap_or_default() {
                "vectorize.enable" => hints.vectorize = Some(is_on),
                "vectorize.width" => hints.width = number.filter(|_| is_on),
                "vectorize.scalable.enable" => hints.scalable = Some(is_on),
                "interleave.count" => hints.interleave = number.filter(|_| is_on),
                "unroll.count" => unroll_count = number.filter(|_| is_on),
                "vectorize.predicate.enable" => hints.fold_tail = Some(is_on),
                "isvectorized" => hints.already_vectorized = is_on,
                "disable_nonforced" => only_if_forced = true,
                "parallel_accesses" => hints.parallel = self.has_only_accesses_in(id, &metadata.children(property)),
                _ if FOR_OTHER_PASSES.iter().any(|start| name.starts_with(start)) => {}
                _ => unknown = Some(format!("the loop's property `{name}`")),
            }
        }
        hints.interleave = hints.interleave.or(unroll_count);
        // A width of one is how clang spells `vectorize(disable)`.
        let is_off = hints.width.take_if(|width| *width == 1).is_some() || only_if_forced && hints.vectorize.is_none();
        if is_off || forbids_vectors(&attributes) {
            hints.vectorize = Some(false);
        }
        let barring = attributes.0.iter().find(|attribute| Meaning::of(attribute) == Meaning::Bars);
        let barring = barring.map(|attribute| format!("the function's attribute `{}`", attribute.key));
        hints.barred_by = barring.or(unknown).or_else(|| self.indispensable_metadata(id)).map(Into::into);
        hints
    }

    /// Metadata in the loop's own blocks that vector code would lose, and that may matter.
    fn indispensable_metadata(self, id: usize) -> Option<String> {
        let instructions = self.cfg.loops[id].own_blocks.iter().flat_map(|&block| self.definition.body(block));
        let mut names = instructions.flat_map(|instruction| &instruction.attachments).map(|attachment| attachment.name);
        names.find(|name| !lists(DISPENSABLE, name)).map(|name| format!("the metadata `!{name}`"))
    }

    /// Whether everything in the loop that may touch memory is in one of the access `groups`.
    fn has_only_accesses_in(self, id: usize, groups: &[Node]) -> bool {
        let metadata = &self.module.metadata;
        let is_member = |node| {
            groups.contains(&metadata.resolve(node))
                || metadata.children(node).iter().any(|group| groups.contains(group))
        };
        self.cfg.blocks(id).into_iter().flat_map(|block| self.definition.body(block)).all(|instruction| {
            let may_touch = match instruction.kind {
                Kind::Load(_) | Kind::Store(_) => true,
                Kind::Call(_) => {
                    !is_annotation(instruction) && !instruction.callee().is_some_and(|name| name.starts_with("llvm."))
                }
                _ => false,
            };
            !may_touch || instruction.attachment("llvm.access.group").is_some_and(|group| is_member(group.node))
        })
    }

    fn expected_trips(self, id: usize) -> Option<u32> {
        let [latch] = self.cfg.loops[id].latches[..] else { return None };
        let weights = self.module.metadata.fields(self.definition.terminator(latch).attachment("prof")?.node);
        let weights = weights.iter().filter_map(|weight| weight.integer()).map(|weight| u64::from(weight as u32));
        let (mut stays, mut leaves) = (0, 0);
        for (to, weight) in self.definition.successors(latch).zip(weights) {
            *(if self.cfg.contains(id, to) { &mut stays } else { &mut leaves }) += weight;
        }
        u32::try_from((stays + leaves / 2).checked_div(leaves)? + 1).ok()
    }

    pub fn loop_location(self, id: usize) -> Option<Location> {
        let properties = self.loop_node(id).into_iter().flat_map(|node| self.module.metadata.children(node));
        let body = self.definition.body(self.cfg.loops[id].header);
        properties
            .filter_map(|node| self.location_of(node))
            .chain(body.iter().filter_map(|instruction| self.location(instruction)))
            .next()
    }

    pub fn location(self, instruction: &Instruction) -> Option<Location> {
        self.location_of(instruction.attachment("dbg")?.node)
    }

    fn location_of(self, node: Node) -> Option<Location> {
        let metadata = &self.module.metadata;
        let number = |key| metadata.field(node, key)?.integer().map(|number| number as u32);
        let line = number("line").filter(|&line| line > 0)?;
        let file = metadata.field(metadata.field(node, "scope")?.node?, "file")?.node?;
        let file = readable(metadata.field(file, "filename")?.string()).into();
        Some(Location { file, line, column: number("column").unwrap_or(0) })
    }
}
