//! WGSL in and out, through naga.

mod alignment;
mod compute;
mod layout;
mod lift;
mod native;
mod shape;
mod words;
mod write;

use naga::back::{pipeline_constants, spv, wgsl};
use naga::valid::{Capabilities, ModuleInfo, ValidationError, ValidationFlags, Validator};
use naga::{Binding, BuiltIn, ImageClass, Span, TypeInner};
use native::Native;
use vplan_core::plan::Plan;

use crate::{Declarations, Error, Place, Result, read};

/// What is kept of a module besides its bodies.
#[derive(Clone, Debug)]
pub struct Module {
    /// Its types, variables and the signatures of its entry points.
    declarations: naga::Module,
    /// For each entry point, how to write each of its intrinsics again.
    natives: Vec<Vec<Native>>,
    /// All of it with its text, if it has overrides, to be lifted again once they have values.
    unspecialized: Option<(naga::Module, String)>,
}

/// A valid module.
struct Parsed {
    module: naga::Module,
    info: ModuleInfo,
    /// Whether it asks for precision anywhere.
    is_exact: bool,
    /// What spans refer to.
    text: String,
}

impl Parsed {
    fn place(&self, span: Span) -> Option<Place> {
        place(&self.text, span)
    }
}

pub fn place(text: &str, span: Span) -> Option<Place> {
    read::place(text, span.to_range()?.start)
}

pub fn read(text: String) -> Result<crate::Module> {
    let module = parse(&text)?;
    alignment::check(&module, &text)?;
    lift(module, text, false)
}

fn parse(text: &str) -> Result<naga::Module> {
    naga::front::wgsl::parse_str(text)
        .map_err(|error| Error::new(error.labels().next().and_then(|(span, _)| place(text, span)), error.message()))
}

/// Lifts the entry points of what naga has made of `text`.
pub fn lift(module: naga::Module, text: String, is_precise: bool) -> Result<crate::Module> {
    let info = validate(&module).map_err(|error| {
        Error::caused_by(error.spans().last().and_then(|(span, _)| place(&text, *span)), error.as_inner())
    })?;
    let mut parsed = Parsed { is_exact: is_precise || has_invariant_position(&module), module, info, text };
    let (entries, natives) = lift::entries(&parsed)?.into_iter().unzip();
    let unspecialized = (!parsed.module.overrides.is_empty()).then(|| (parsed.module.clone(), parsed.text));
    parsed.module.functions.clear();
    let declarations = Declarations::Wgsl(Module { declarations: parsed.module, natives, unspecialized }.into());
    Ok(crate::Module { declarations, is_exact: parsed.is_exact, entries })
}

fn validate(module: &naga::Module) -> std::result::Result<ModuleInfo, Box<naga::WithSpan<ValidationError>>> {
    Validator::new(ValidationFlags::all(), Capabilities::all()).validate(module)
}

/// Whether all handles of `module` refer to something.
pub fn is_well_formed(module: &naga::Module) -> bool {
    !validate(module).is_err_and(|error| matches!(error.as_inner(), ValidationError::InvalidHandle(_)))
}

/// A module as WGSL that is valid and lays its buffers out in the same way.
pub fn translate(module: &naga::Module) -> Result<String> {
    let check = |module: &naga::Module| validate(module).map_err(|error| Error::caused_by(None, error.as_inner()));
    let text = wgsl::write_string(module, &check(module)?, wgsl::WriterFlags::empty())
        .map_err(|error| Error::caused_by(None, &error))?;
    let reread = |text: &str| parse(text).map_err(|error| Error::new(None, error.cause));
    let text = layout::with_sizes(module, &reread(&text)?, text);
    let written = reread(&text)?;
    check(&written)?;
    layout::compare(module, &written).map(|()| text)
}

fn has_invariant_position(module: &naga::Module) -> bool {
    let is_invariant =
        |binding: &Option<Binding>| *binding == Some(Binding::BuiltIn(BuiltIn::Position { invariant: true }));
    module.entry_points.iter().filter_map(|entry| entry.function.result.as_ref()).any(|result| {
        match &module.types[result.ty].inner {
            TypeInner::Struct { members, .. } => members.iter().any(|member| is_invariant(&member.binding)),
            _ => is_invariant(&result.binding),
        }
    })
}

impl Module {
    pub fn to_wgsl(&self, plans: &[&Plan]) -> Result<String> {
        translate(&write::module(self, plans)?.0)
    }

    pub fn to_spirv(&self, plans: &[&Plan], exact: bool) -> Result<Vec<u32>> {
        let (module, info) = write::module(self, plans)?;
        if module.types.iter().any(|(_, ty)| matches!(ty.inner, TypeInner::Image { class: ImageClass::External, .. })) {
            return Err(Error::new(None, "SPIR-V has no `texture_external`"));
        }
        let (module, info) = pipeline_constants::process_overrides(&module, &info, None, &Default::default())
            .map_err(|error| Error::caused_by(None, &error))?;
        let options = spv::Options {
            lang_version: (1, 3),
            flags: spv::WriterFlags::LABEL_VARYINGS,
            force_loop_bounding: false,
            ..spv::Options::default()
        };
        let words = spv::write_vec(&module, &info, &options, None).map_err(|error| Error::caused_by(None, &error))?;
        Ok(if exact { words::forbid_contraction(&words) } else { words })
    }
}
