//! Alias classes, from type-based alias analysis and alias scopes.

use itertools::Itertools;
use rustc_hash::FxHashSet;
use vplan_core::ir::Block;

use super::Context;
use super::intrinsic::base_name;
use crate::limits;
use crate::syntax::{Instruction, Metadata, Node};

/// Each pair of classes is compared, so accesses beyond this many kinds get none.
const MOST_CLASSES: usize = 128;

/// The metadata that accesses of one class share.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Tags {
    type_tag: Option<Node>,
    scopes: Option<Node>,
    excluded_scopes: Option<Node>,
}

/// Class `n` is row `n - 1`.
#[derive(Default)]
pub struct Classes(Vec<Tags>);

impl Classes {
    pub fn of(&mut self, metadata: &Metadata, access: &Instruction) -> u16 {
        let node = |name| access.attachment(name).map(|attachment| metadata.resolve(attachment.node));
        let tags = Tags { type_tag: node("tbaa"), scopes: node("alias.scope"), excluded_scopes: node("noalias") };
        if tags != Tags::default() && self.0.len() < MOST_CLASSES && !self.0.contains(&tags) {
            self.0.push(tags);
        }
        self.0.iter().position(|&known| known == tags).map_or(0, |row| row as u16 + 1)
    }

    /// The pairs whose accesses may be reordered. A scope that one of the `repeated` blocks declares begins anew each
    /// time, and says nothing about accesses from different iterations.
    pub fn unordered_pairs(&self, context: Context, repeated: impl Iterator<Item = Block>) -> FxHashSet<(u16, u16)> {
        let metadata = &context.module.metadata;
        let declarations = repeated.flat_map(|block| context.definition.body(block));
        let declarations = declarations.filter(|call| base_name(call) == Some("experimental.noalias.scope.decl"));
        let lists = declarations.filter_map(|call| call.operands.get(1));
        let renewed: FxHashSet<Node> = lists.flat_map(|list| metadata.children(Node(list.span.start))).collect();
        let paths = self.0.iter().map(|tags| TypePath::of(metadata, tags.type_tag?)).collect_vec();
        let are_disjoint = |&(one, other): &(usize, usize)| {
            paths[one].as_ref().zip(paths[other].as_ref()).is_some_and(|(one, other)| one.is_disjoint_from(other))
                || excludes(metadata, self.0[one], self.0[other], &renewed)
                || excludes(metadata, self.0[other], self.0[one], &renewed)
        };
        let pairs = (0..self.0.len()).flat_map(|other| (0..other).map(move |one| (one, other)));
        pairs.filter(are_disjoint).map(|(one, other)| (one as u16 + 1, other as u16 + 1)).collect()
    }
}

/// Whether, in some domain, `one` is said not to alias any scope that `other` is in.
fn excludes(metadata: &Metadata, one: Tags, other: Tags, renewed: &FxHashSet<Node>) -> bool {
    let (Some(excluded), Some(scopes)) = (one.excluded_scopes, other.scopes) else { return false };
    let (excluded, scopes) = (metadata.children(excluded), metadata.children(scopes));
    let domains =
        scopes.into_iter().into_group_map_by(|&scope| metadata.fields(scope).get(1).and_then(|field| field.node));
    domains.values().any(|scopes| scopes.iter().all(|scope| excluded.contains(scope) && !renewed.contains(scope)))
}

/// What a `!tbaa` tag says is accessed.
struct TypePath {
    /// The outermost type and the offset in it, then the same for each member on the way to the accessed one, and
    /// for each more general type up to the root.
    steps: Vec<(Node, u64)>,
    accessed: Node,
}

impl TypePath {
    fn of(metadata: &Metadata, tag: Node) -> Option<Self> {
        let [base, accessed, offset, ..] = metadata.fields(tag)[..] else { return None };
        let mut steps = vec![(base.node?, offset.integer()?)];
        while steps.len() < limits::NESTING as usize {
            let (ty, offset) = *steps.last()?;
            let fields = metadata.fields(ty);
            // Types that start with their parent, and not their name, are of a newer format that is not read.
            let members = fields.split_first().filter(|(name, _)| name.node.is_none())?.1.chunks(2);
            let mut members =
                members.map(|pair| (pair[0].node, pair.get(1).and_then(|start| start.integer()).unwrap_or(0)));
            let Some((member, start)) = members.rfind(|&(_, start)| start <= offset) else {
                let accessed = accessed.node.filter(|&accessed| steps.iter().any(|&(ty, _)| ty == accessed))?;
                return Some(Self { steps, accessed });
            };
            steps.push((member?, offset - start));
        }
        None
    }

    fn is_disjoint_from(&self, other: &Self) -> bool {
        let share_root = self.steps.last().map(|step| step.0) == other.steps.last().map(|step| step.0);
        share_root && !self.may_overlap_within(other) && !other.may_overlap_within(self)
    }

    /// Whether this path goes through the outermost type of `other`, at the place that `other` accesses.
    fn may_overlap_within(&self, other: &Self) -> bool {
        let (base, offset) = other.steps[0];
        self.steps
            .iter()
            .any(|&(ty, within)| ty == base && (within == offset || ty == self.accessed || base == other.accessed))
    }
}
