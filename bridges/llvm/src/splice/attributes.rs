//! Tells LLVM's later passes what has been done: loop metadata, and the attributes that vector code needs.

use itertools::Itertools;
use vplan_costmodel::{Architecture, Features, Target};

use super::{Edits, Splice};
use crate::lift::Context;
use crate::syntax::{Attributes, Span};
use crate::write::{Additions, VECTORIZED};

/// How the hints start that vector code has met.
const SPENT: [&str; 6] = ["vectorize.", "interleave.", "isvectorized", "unroll.count", "unroll.enable", "unroll.full"];

/// Marks the scalar loop of `splice`, and any loop in it, as what is left after vector code. It is worth unrolling only
/// if a failed check can leave it more than a few iterations.
pub fn mark_remainder(context: Context, splice: &Splice, edits: &mut Edits, additions: &mut Additions) {
    let (metadata, loops, id) = (&context.module.metadata, &context.cfg.loops, splice.lifted.id);
    let is_spent = |node| {
        let name = metadata.fields(node).first().and_then(|name| name.string().strip_prefix("llvm.loop."));
        name.is_some_and(|name| SPENT.iter().any(|start| name.starts_with(start)))
    };
    let stays_rolled = (!splice.has_guards).then_some(r#"!{!"llvm.loop.unroll.runtime.disable"}"#);
    let headers = context.cfg.blocks(id).into_iter().filter_map(|block| context.cfg.innermost_loop(block)).unique();
    let latches = headers.flat_map(|id| loops[id].latches.iter().map(move |&latch| (id, latch)));
    for (id, latches) in &latches.unique_by(|&(_, latch)| latch).chunk_by(|&(id, _)| id) {
        // The first field is the node itself.
        let properties = context.loop_node(id).into_iter().flat_map(|node| metadata.fields(node)).skip(1);
        let kept = properties.filter(|property| !property.node.is_some_and(is_spent)).map(|property| property.text);
        // Behind a copy, the inner loops run in full where a guard fails, so LLVM may still vectorize them.
        let is_done = !splice.is_copy || id == splice.lifted.id;
        let node = additions.loop_node(kept.chain(stays_rolled).chain(VECTORIZED.into_iter().filter(|_| is_done)));
        for (_, latch) in latches {
            let terminator = context.definition.terminator(latch);
            match terminator.attachment("llvm.loop") {
                Some(old) => edits.replace(old.span, node.clone()),
                None => edits.replace(Span::at(terminator.span.end), format!(", !llvm.loop {node}")),
            }
        }
    }
}

/// Lets the function use all that `target` has, and vectors as wide as those of its `splices`. If those hold math
/// functions, it loses the permissions that LLVM would apply to all its arithmetic; its instructions keep their own.
pub fn fit_target(
    context: Context,
    splices: &[Splice],
    target: &Target,
    has_math: bool,
    edits: &mut Edits,
    additions: &mut Additions,
) {
    let (module, signature) = (context.module, &context.definition.signature);
    let attributes = context.attributes();
    let mut changes = target_changes(module.triple, &attributes, target);
    let types = splices.iter().flat_map(|splice| &splice.lowered.function.values).map(|value| value.ty);
    let widest = types.map(|ty| ty.bits() * ty.lanes.count(1)).max().unwrap_or(0).min(512);
    let legal_width = attributes.get(MIN_LEGAL_WIDTH).and_then(|width| width.parse::<u32>().ok());
    if target.architecture() == Architecture::X86 && legal_width.is_some_and(|width| width < widest) {
        changes.push((MIN_LEGAL_WIDTH, widest.to_string()));
    }
    let withdrawn = BLANKET_PERMISSIONS.into_iter().filter(|key| has_math && attributes.get(key) == Some("true"));
    changes.extend(withdrawn.map(|key| (key, "false".into())));
    if changes.is_empty() {
        return;
    }
    // A group overrides what is written on the function itself, so the changes go in one that replaces the old ones.
    let groups =
        Attributes(signature.attributes.0.iter().copied().filter(|attribute| attribute.key.starts_with('#')).collect());
    let members = module.expand(&groups).0;
    let kept = members.iter().filter(|member| changes.iter().all(|(key, _)| *key != member.key));
    let kept = kept.map(|member| module.slice(member.span).to_owned());
    let group = additions.group(kept.chain(changes.iter().map(|(key, value)| format!("{key}=\"{value}\""))).join(" "));
    groups.0.iter().for_each(|old| edits.replace(old.span, group.clone()));
    if groups.0.is_empty() {
        edits.replace(Span::at(signature.attributes_end), format!(" {group}"));
    }
}

pub const CPU: &str = "\"target-cpu\"";
pub const FEATURES: &str = "\"target-features\"";
const TUNING: &str = "\"tune-cpu\"";
const MIN_LEGAL_WIDTH: &str = "\"min-legal-vector-width\"";
const BLANKET_PERMISSIONS: [&str; 5] = [
    "\"unsafe-fp-math\"",
    "\"approx-func-fp-math\"",
    "\"no-infs-fp-math\"",
    "\"no-nans-fp-math\"",
    "\"no-signed-zeros-fp-math\"",
];

/// The attributes that say what the function runs on, once it is fitted to `target`.
pub fn target_attributes(context: Context, target: &Target) -> String {
    let attributes = context.attributes();
    let own = [CPU, FEATURES, TUNING, "\"target-abi\""]
        .into_iter()
        .filter_map(|key| Some((key, attributes.get(key)?.into())));
    let changes = target_changes(context.module.triple, &attributes, target).into_iter();
    changes.chain(own).unique_by(|&(key, _)| key).map(|(key, value)| format!("{key}=\"{value}\"")).join(" ")
}

/// Features are only added, since the rest of the function may rely on those it has.
fn target_changes(triple: Option<&str>, attributes: &Attributes, target: &Target) -> Vec<(&'static str, String)> {
    let (cpu, features) = (attributes.get(CPU), attributes.get(FEATURES));
    let own = triple.and_then(|triple| Target::from_llvm(triple, cpu, features).ok());
    let own = own.map_or(Features::empty(), |(own, _)| own.features());
    if own.contains(target.features()) {
        return Vec::new();
    }
    let added = target.features().names().map(|name| format!("+{name}"));
    let mut changes = vec![(
        FEATURES,
        features.filter(|list| !list.is_empty()).map(str::to_owned).into_iter().chain(added).join(","),
    )];
    // A host may be named after a processor that has more than it does, and `rv64gcv` is no processor's name.
    let is_exact = Target::named(target.name()).is_ok_and(|named| target.has(named.features()));
    if is_exact && target.has(own) && target.architecture() != Architecture::RiscV {
        changes.extend([CPU, TUNING].map(|key| (key, target.name().to_owned())));
    }
    changes
}
