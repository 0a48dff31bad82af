//! What the attributes of a function mean to us. One that is not listed here might forbid anything.

use vplan_core::ir::Rules;

use super::Context;
use crate::splice::FEATURES;
use crate::syntax::{Attribute, Attributes};

/// What an attribute has to do with vector code, and with machine code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meaning {
    /// Our code keeps it, or it is a promise or a hint that needs no keeping.
    Kept,
    /// It shapes machine code in a way that only LLVM's back end knows. Vector code does not disturb it.
    ForLlvm,
    /// It forbids our vector code, or is unknown.
    Bars,
}

const KEPT: &str = "\
    private internal available_externally linkonce linkonce_odr weak weak_odr external default hidden protected \
    dso_local dso_preemptable unnamed_addr local_unnamed_addr ccc fastcc \
    align dereferenceable dereferenceable_or_null noalias noext nofpclass nonnull noundef range signext zeroext \
    allockind allocsize alwaysinline argmemonly builtin cold convergent coro_elide_safe coro_only_destroy_when_complete \
    denormal_fpenv disable_sanitizer_instrumentation flatten hot inaccessiblemem_or_argmemonly inaccessiblememonly \
    inlinehint memory minsize mustprogress nobuiltin nocallback nocf_check nocreateundeforpoison nodivergencesource \
    noduplicate nofree noimplicitfloat noinline nomerge nonlazybind nooutline noprofile norecurse noredzone noreturn \
    nosanitize_bounds nosanitize_coverage nosync nounwind null_pointer_is_valid optdebug optforfuzzing optnone optsize \
    readnone readonly returns_twice skipprofile speculatable ssp sspstrong strictfp uwtable vscale_range willreturn \
    writeonly";

const KEPT_STRINGS: &str = "\
    alloc-family alloc-variant-zeroed approx-func-fp-math correctly-rounded-divide-sqrt-fp-math denormal-fp-math \
    denormal-fp-math-f32 disable-tail-calls dontcall-error dontcall-warn frame-pointer less-precise-fpmad \
    min-legal-vector-width modular-format no-infs-fp-math no-inline-line-tables no-jump-tables no-nans-fp-math \
    no-signed-zeros-fp-math no-stack-arg-probe no-trapping-math prefer-vector-width probe-stack profile-sample-accurate \
    sample-profile-suffix-elision-policy stack-protector-buffer-size target-cpu target-features tune-cpu \
    uniform-work-group-size unsafe-fp-math use-sample-profile use-soft-float";

const FOR_LLVM: &str = "\
    addrspace alignstack dllexport dllimport fn_ret_thunk_extern hybrid_patchable inreg jumptable safestack \
    shadowcallstack speculative_load_hardening sspreq aarch64_vector_pcs aarch64_sve_vector_pcs";

const FOR_LLVM_STRINGS: &str = "\
    aarch64-jump-table-hardening aarch64_in_za aarch64_in_zt0 aarch64_inout_za aarch64_inout_zt0 aarch64_new_za \
    aarch64_new_zt0 aarch64_out_za aarch64_out_zt0 aarch64_preserves_za aarch64_preserves_zt0 aarch64_za_state_agnostic \
    backchain branch-protection-pauth-lr branch-target-enforcement fentry-call fmv-features function-instrument \
    guarded-control-stack implicit-section-name mnop-mcount mrecord-mcount no-realign-stack no_callee_saved_registers \
    reciprocal-estimates split-stack stack-probe-size stackrealign target-abi trap-func-name warn-stack-size \
    zero-call-used-regs";

/// How the names of families of attributes start.
const FAMILIES: [(&str, Meaning); 8] = [
    ("sanitize_", Meaning::Kept),
    ("\"no-builtin", Meaning::Kept),
    ("\"_ZGV", Meaning::ForLlvm),
    ("\"instrument-function-", Meaning::ForLlvm),
    ("\"patchable-function", Meaning::ForLlvm),
    ("\"ptrauth-", Meaning::ForLlvm),
    ("\"sign-return-address", Meaning::ForLlvm),
    ("\"xray-", Meaning::ForLlvm),
];

/// Whether `word` is one of the words of `list`.
pub fn lists(list: &str, word: &str) -> bool {
    let is_edge = |byte: Option<&u8>| byte.is_none_or(|&byte| byte == b' ');
    let is_whole = |at: usize| is_edge(list.as_bytes()[..at].last()) && is_edge(list.as_bytes().get(at + word.len()));
    !word.contains(' ') && list.contains(word) && list.match_indices(word).any(|(at, _)| is_whole(at))
}

impl Meaning {
    pub fn of(attribute: &Attribute) -> Self {
        let (key, name) = (attribute.key, attribute.key.trim_matches('"'));
        let [kept, for_llvm] = if key == name { [KEPT, FOR_LLVM] } else { [KEPT_STRINGS, FOR_LLVM_STRINGS] };
        if lists(kept, name) {
            Self::Kept
        } else if lists(for_llvm, name) || key.ends_with("cc") {
            Self::ForLlvm
        } else {
            FAMILIES.iter().find(|(start, _)| key.starts_with(start)).map_or(Self::Bars, |&(_, meaning)| meaning)
        }
    }
}

/// Whether the last mention of `feature` among a function's `attributes` turns it on, if there is one.
pub fn has_feature(attributes: &Attributes, feature: &str) -> Option<bool> {
    // The list is long, and a search of it is much quicker than splitting it.
    let list = attributes.get(FEATURES).filter(|list| list.contains(feature))?;
    let mut edits = list.rsplit(',').filter_map(|edit| edit.split_at_checked(1));
    edits.find(|&(_, name)| name == feature).map(|(sign, _)| sign == "+")
}

/// Whether the function is to stay free of vector code.
pub fn forbids_vectors(attributes: &Attributes) -> bool {
    attributes.has("optnone") || attributes.has("noimplicitfloat") || uses_soft_floats(attributes)
}

pub fn uses_soft_floats(attributes: &Attributes) -> bool {
    attributes.get("\"use-soft-float\"") == Some("true") || has_feature(attributes, "soft-float") == Some(true)
}

/// The widest vectors that the function asks for, or may hold.
pub fn vector_bits(attributes: &Attributes) -> Option<u32> {
    let preferred =
        attributes.get("\"prefer-vector-width\"").and_then(|bits| bits.parse().ok()).filter(|&bits| bits > 0);
    preferred.into_iter().chain((has_feature(attributes, "evex512") == Some(false)).then_some(256)).min()
}

impl<'m> Context<'m> {
    pub fn attributes(self) -> Attributes<'m> {
        self.module.expand(&self.definition.signature.attributes)
    }

    pub(super) fn rules(self) -> Rules {
        let (attributes, triple) = (self.attributes(), self.module.triple.unwrap_or_default());
        // Android and Apple's systems tag the heap of programs that were not compiled for it.
        let is_tagged = has_feature(&attributes, "mte") == Some(true)
            || ["aarch64", "arm64"].iter().any(|name| triple.starts_with(name))
                && ["android", "apple"].iter().any(|system| triple.contains(system));
        Rules {
            exact_reads: is_tagged || attributes.0.iter().any(|attribute| attribute.key.starts_with("sanitize_")),
            strict_floats: attributes.has("strictfp"),
            keeps_frame_pointer: attributes.get("\"frame-pointer\"").is_some_and(|kind| kind != "none"),
        }
    }
}
