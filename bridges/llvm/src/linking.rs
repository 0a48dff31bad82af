//! What a module asks of an object file. Each wish is kept in a [`Linkage`], needs no keeping, or is refused by name.

use std::collections::HashMap;

use thiserror::Error;
use vplan_core::ir::{Binding, Linkage, Visibility};
use vplan_costmodel::{Architecture, System, Target};

use crate::lift::attributes::{Meaning, has_feature, lists, uses_soft_floats};
use crate::splice::FEATURES;
use crate::syntax::token::{name_of, readable};
use crate::syntax::{Attributes, Definition, Global, Kind, Module, Node, Span, Term};

/// The greatest alignment that is kept. An object is padded to it.
const MOST_ALIGNMENT: u64 = 1 << 16;

/// The clauses that are kept or say nothing to a linker. A personality only serves `invoke`, which is refused.
const KEPT_CLAUSES: &str = "section comdat align personality no_sanitize_address no_sanitize_hwaddress \
    !dbg !prof !type !section_prefix";

const KEPT_LISTS: &str = "!llvm.ident !llvm.dbg.cu !llvm.errno.tbaa !llvm.module.flags";

/// The flags of a module that position-independent code with no debug information satisfies.
const KEPT_FLAGS: [&str; 19] = [
    "wchar_size",
    "min_enum_size",
    "PIC Level",
    "PIE Level",
    "uwtable",
    "frame-pointer",
    "RtLibUseGOT",
    "direct-access-external-data",
    "SemanticInterposition",
    "Dwarf Version",
    "DWARF64",
    "Debug Info Version",
    "debug-info-assignment-tracking",
    "openmp",
    "EnableSplitLTOUnit",
    "UnifiedLTO",
    "ThinLTO",
    "ProfileSummary",
    "CG Profile",
];

/// The features that ask for hardened instruction sequences, or for aligned accesses.
const HARDENING: &str =
    "lvi-cfi lvi-load-hardening seses harden-sls-ret harden-sls-ijmp harden-sls-retbr harden-sls-blr strict-align";

/// How the features start that take one of AArch64's registers from the allocator, or have calls preserve it.
const RESERVATIONS: [&str; 2] = ["+reserve-x", "+call-saved-x"];

/// Something that an object of ours would lose.
#[derive(Clone, Debug, Error, PartialEq, Eq)]
#[error("the back end cannot {what}")]
pub struct LinkError {
    /// Its line in the file, from 1.
    pub line: u32,
    what: String,
}

/// The symbols of a module's object.
#[derive(Clone, Debug, Default)]
pub struct Symbols {
    /// The functions to define, in the order of the file.
    pub functions: Vec<String>,
    /// For those, and for all that they may refer to.
    pub linkages: HashMap<String, Linkage>,
}

impl Module<'_> {
    /// Checks that the function called `name`, and each call in it, passes values as they are lifted on `target`.
    pub fn check_convention(&self, name: &str, target: &Target) -> Result<(), LinkError> {
        let Some(definition @ Definition { signature, .. }) = self.definition(name) else { return Ok(()) };
        let passed = definition.instructions.iter().flat_map(|instruction| match &instruction.kind {
            Kind::Call(call) => &call.argument_attributes[..],
            _ => &[],
        });
        let mut all = signature.parameters.iter().map(|(_, attributes)| attributes).chain(passed);
        let lost = match (target.architecture(), target.system()) {
            (Architecture::AArch64, _) if all.any(|attributes| attributes.has("sret")) => "`sret` on AArch64",
            (_, System::Windows) if self.passes_words(name) => "a 16-bit float or a 128-bit integer on Windows",
            _ => return Ok(()),
        };
        Err(self.refusal(signature.span.start, format!("pass {lost}, as `@{}` does", signature.name)))
    }

    /// How to link it.
    pub fn symbols(&self) -> Result<Symbols, LinkError> {
        self.directives.iter().try_for_each(|&span| self.check_directive(span))?;
        let mut symbols = Symbols::default();
        for (&name, global) in &self.globals {
            let linkage = match global {
                Global::Declared(signature) => linkage(name, &signature.attributes, &Attributes::default()),
                Global::Defined(row) => self.function_linkage(&self.definitions[*row])?,
                Global::Variable { linkage, start, is_final, .. } => {
                    self.variable_linkage(name, linkage, *start, *is_final)?
                }
                Global::Alias(start) => return Err(self.refusal(*start, format!("define the alias `@{name}`"))),
            };
            symbols.linkages.insert(readable(name), linkage);
        }
        let signatures = self.definitions.iter().map(|definition| &definition.signature);
        let own = signatures.filter(|signature| !signature.attributes.has("available_externally"));
        symbols.functions = own.map(|signature| readable(signature.name)).collect();
        Ok(symbols)
    }

    fn refusal(&self, offset: u32, what: String) -> LinkError {
        LinkError { line: self.line(offset), what }
    }

    fn check_directive(&self, span: Span) -> Result<(), LinkError> {
        let text = self.slice(span);
        let (name, value) = text.split_once('=').map_or((text, ""), |(name, value)| (name.trim(), value.trim()));
        let lost = match name {
            _ if text.starts_with("module") => Some("assembly at the top of a file".into()),
            _ if text.starts_with('$') => (!text.ends_with("any")).then(|| format!("the group `{text}`")),
            "!llvm.module.flags" => self.lost_flag(Node(span.end - value.len() as u32)),
            _ => (!lists(KEPT_LISTS, name) && value != "!{}").then(|| format!("`{name}`")),
        };
        lost.map_or(Ok(()), |lost| Err(self.refusal(span.start, format!("keep {lost}"))))
    }

    fn lost_flag(&self, flags: Node) -> Option<String> {
        self.metadata.children(flags).into_iter().find_map(|flag| {
            let [_, name, value] = self.metadata.fields(flag)[..] else { return None };
            let is_default = value.integer() == Some(if name.string() == "Code Model" { 1 } else { 0 });
            (!is_default && !KEPT_FLAGS.contains(&name.string())).then(|| format!("the flag `{}`", name.string()))
        })
    }

    fn function_linkage(&self, definition: &Definition) -> Result<Linkage, LinkError> {
        let (signature, clauses) = (&definition.signature, &definition.clauses);
        let attributes = self.expand(&signature.attributes);
        // These two guard only a function that has memory of its own on the stack.
        let has_slots =
            || definition.instructions.iter().any(|instruction| matches!(instruction.kind, Kind::Alloca(..)));
        let is_lost = |attribute: &&_| Meaning::of(attribute) != Meaning::Kept;
        let lost = (attributes.0.iter().find(is_lost).map(|attribute| attribute.key))
            .or_else(|| ["ssp", "sspstrong"].into_iter().find(|key| attributes.has(key) && has_slots()))
            .or_else(|| HARDENING.split(' ').find(|feature| has_feature(&attributes, feature) == Some(true)))
            .or_else(|| reserved_register(&attributes))
            .or(uses_soft_floats(&attributes).then_some("soft-float"))
            .or_else(|| lost_clause(clauses));
        match lost.filter(|_| !attributes.has("available_externally")) {
            Some(key) => Err(self.refusal(signature.span.start, format!("keep `{key}` on `@{}`", signature.name))),
            None => Ok(linkage(signature.name, &attributes, clauses)),
        }
    }

    /// The only variables that an object of ours defines are constants that no other object sees.
    fn variable_linkage(
        &self,
        name: &str,
        words: &Attributes,
        start: u32,
        is_final: bool,
    ) -> Result<Linkage, LinkError> {
        let is_copy = words.has("available_externally");
        if words.has("external")
            || words.has("extern_weak")
            || is_copy && !is_final
            || self.only_keeps_functions(name, start)
        {
            return Ok(linkage(name, words, &Attributes::default()));
        }
        let is_private = words.has("private") || words.has("internal") || is_copy && words.has("unnamed_addr");
        let clauses = (is_final && is_private).then(|| self.clauses_at(start)).flatten();
        let clauses = clauses.ok_or_else(|| self.refusal(start, format!("define the global variable `@{name}`")))?;
        match lost_clause(&clauses).or(clauses.has("section").then_some("section")) {
            Some(key) => Err(self.refusal(start, format!("keep `{key}` on `@{name}`"))),
            None => Ok(Linkage { binding: Binding::Local, group: None, ..linkage(name, words, &clauses) }),
        }
    }

    /// Whether the variable only asks that functions not be left out of the object, which none is.
    fn only_keeps_functions(&self, name: &str, start: u32) -> bool {
        let is_function = |term: &Term| matches!(term, Term::Global(name) if self.signature(name).is_some());
        name == "llvm.compiler.used"
            && matches!(self.constant_at(start), Some(Term::Aggregate(all)) if all.iter().all(|one| is_function(&one.term)))
    }
}

/// No code of ours touches `x18`.
fn reserved_register<'a>(attributes: &Attributes<'a>) -> Option<&'a str> {
    let list = attributes.get(FEATURES).filter(|list| RESERVATIONS.iter().any(|start| list.contains(start)))?;
    list.split(',').find(|edit| RESERVATIONS.iter().any(|start| edit.starts_with(start)) && !edit.ends_with("x18"))
}

fn lost_clause<'a>(clauses: &Attributes<'a>) -> Option<&'a str> {
    let mut keys = clauses.0.iter().map(|clause| clause.key);
    keys.find(|key| !lists(KEPT_CLAUSES, key)).or((alignment(clauses) > MOST_ALIGNMENT).then_some("align"))
}

fn alignment(clauses: &Attributes) -> u64 {
    clauses.get("align").and_then(|bytes| bytes.parse::<u64>().ok()?.checked_next_power_of_two()).unwrap_or(0)
}

fn linkage(name: &str, words: &Attributes, clauses: &Attributes) -> Linkage {
    let mut linkage = Linkage {
        section: clauses.get("section").map(readable),
        group: clauses.get("comdat").map(|group| readable(if group.is_empty() { name } else { name_of(group.trim()) })),
        align: alignment(clauses),
        ..Linkage::default()
    };
    for word in &words.0 {
        match word.key {
            "private" | "internal" => linkage.binding = Binding::Local,
            "weak" | "weak_odr" | "linkonce" | "linkonce_odr" | "extern_weak" => linkage.binding = Binding::Weak,
            "hidden" => linkage.visibility = Visibility::Hidden,
            "protected" => linkage.visibility = Visibility::Protected,
            _ => {}
        }
    }
    linkage
}
