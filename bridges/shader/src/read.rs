//! From a file's bytes to a valid naga module, with a place and a cause for whatever stops that.

use std::cell::Cell;

use naga::front::{glsl, spv, wgsl};
use naga::valid::{Capabilities, ModuleInfo, ValidationError, ValidationFlags, Validator};
use naga::{Binding, BuiltIn, ShaderStage, Span};

use crate::{Error, Place, words};

/// The most bytes of a shader.
pub const FILE_LIMIT: usize = 4 << 20;
/// The name of the threads that naga runs on. Their panics become errors, so a panic hook can leave them unprinted.
pub const THREAD_NAME: &str = "vplan-shader";

/// naga recurses once for each level of brackets and each operator of a chain. These limits keep it in its stack.
const BRACKET_LIMIT: usize = 256;
const CHAIN_LIMIT: usize = 2048;
const STACK_BYTES: usize = 256 << 20;

const TRANSLATOR_FAULT: &str =
    "the shader translator fails on this file, which may still be read as SPIR-V from `glslangValidator -V`";

/// What a shader is written in. A GLSL file does not say its stage.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names say it")]
pub enum Language {
    Wgsl,
    SpirV,
    GlslVertex,
    GlslFragment,
    GlslCompute,
}

/// A valid module.
pub struct Parsed {
    pub module: naga::Module,
    pub info: ModuleInfo,
    /// Whether it asks for precision anywhere.
    pub is_exact: bool,
    /// What spans refer to; they are offsets into SPIR-V without it.
    text: Option<String>,
}

impl Parsed {
    pub fn place(&self, span: Span) -> Option<Place> {
        place(self.text.as_deref(), span)
    }
}

fn place(text: Option<&str>, span: Span) -> Option<Place> {
    let start = span.to_range()?.start;
    let Some(text) = text else { return Some(Place::Byte(start)) };
    let (line, last) = text.get(..start)?.split('\n').enumerate().last()?;
    Some(Place::Text(line as u32 + 1, last.chars().count() as u32 + 1))
}

/// Runs `work` on a deep stack, and makes an error of a panic in it.
pub fn guarded<T: Send>(work: impl FnOnce() -> Result<T, Error> + Send) -> Result<T, Error> {
    std::thread::scope(|scope| {
        let builder = std::thread::Builder::new().name(THREAD_NAME.into()).stack_size(STACK_BYTES);
        let thread = builder.spawn_scoped(scope, work).map_err(|error| Error::caused_by(None, &error))?;
        thread.join().unwrap_or_else(|panic| {
            let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
            Err(Error::new(None, format!("the shader translator panicked: {}", message.unwrap_or("no message"))))
        })
    })
}

pub fn parse(bytes: &[u8], language: Language) -> Result<Parsed, Error> {
    if bytes.len() > FILE_LIMIT {
        return Err(Error::new(None, format!("the file is larger than the limit of {FILE_LIMIT} bytes")));
    }
    let text = (language != Language::SpirV).then(|| decode(bytes)).transpose()?;
    let source = text.as_deref().unwrap_or_default();
    let (module, is_precise) = match language {
        Language::Wgsl => (parse_wgsl(source)?, false),
        Language::SpirV => parse_spirv(bytes)?,
        Language::GlslVertex => parse_glsl(source, ShaderStage::Vertex)?,
        Language::GlslFragment => parse_glsl(source, ShaderStage::Fragment)?,
        Language::GlslCompute => parse_glsl(source, ShaderStage::Compute)?,
    };
    let info = validate(&module).map_err(|error| {
        let innermost = error.spans().last().and_then(|(span, _)| place(text.as_deref(), *span));
        match error.as_inner() {
            // The source cannot be at fault for a dangling handle, and no place in it goes with one.
            ValidationError::InvalidHandle(_) => Error::new(None, format!("{TRANSLATOR_FAULT}: {}", error.as_inner())),
            cause => Error::caused_by(innermost, cause),
        }
    })?;
    Ok(Parsed { is_exact: is_precise || has_invariant_position(&module), module, info, text })
}

pub fn validate(module: &naga::Module) -> Result<ModuleInfo, Box<naga::WithSpan<ValidationError>>> {
    Validator::new(ValidationFlags::all(), Capabilities::all()).validate(module)
}

fn decode(bytes: &[u8]) -> Result<String, Error> {
    let text = str::from_utf8(bytes)
        .map_err(|error| Error::new(Some(Place::Byte(error.valid_up_to())), "the file is not UTF-8 text"))?;
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    match too_deep(&text) {
        Some((offset, cause)) => Err(Error::new(place(Some(&text), Span::from(offset..offset + 1)), cause)),
        None => Ok(text),
    }
}

/// The first offset at which `text` is past a limit on nesting, and which limit that is.
fn too_deep(text: &str) -> Option<(usize, String)> {
    // For each open bracket, the operators and `else`s so far of the statement or argument that is under way in it.
    let (mut chains, mut total, mut offset) = (vec![0], 0, 0);
    while let Some(rest) = text.as_bytes().get(offset..).filter(|rest| !rest.is_empty()) {
        let goes_on = || rest[1..].trim_ascii_start().starts_with(b"else");
        let skip_to = |end: &str| text[offset..].find(end).unwrap_or(rest.len());
        match rest {
            [b'/', b'/', ..] => offset += skip_to("\n"),
            [b'/', b'*', ..] => offset += skip_to("*/") + 1,
            [b'(' | b'[' | b'{', ..] => chains.push(0),
            [b')' | b']' | b'}', ..] if chains.len() > 1 => total -= chains.pop()?,
            [
                b'+' | b'-' | b'*' | b'/' | b'%' | b'&' | b'|' | b'^' | b'!' | b'~' | b'<' | b'>' | b'=' | b'?' | b'.',
                ..,
            ]
            | [b'i', b'f', b' ' | b'(', ..] => (*chains.last_mut()?, total) = (chains.last()? + 1, total + 1),
            _ => {}
        }
        if rest[0] == b',' || matches!(rest[0], b';' | b'}') && !goes_on() {
            total -= std::mem::take(chains.last_mut()?);
        }
        if chains.len() > BRACKET_LIMIT {
            return Some((offset, format!("brackets nest deeper than the limit of {BRACKET_LIMIT}")));
        } else if total > CHAIN_LIMIT {
            return Some((offset, format!("a statement has more operators than the limit of {CHAIN_LIMIT}")));
        }
        offset += 1;
    }
    None
}

fn parse_wgsl(text: &str) -> Result<naga::Module, Error> {
    wgsl::parse_str(text).map_err(|error| {
        Error::new(error.labels().next().and_then(|(span, _)| place(Some(text), span)), error.message())
    })
}

/// naga does not know `precise`, so a file that it rejects is tried again without that word, as an exact one.
fn parse_glsl(text: &str, stage: ShaderStage) -> Result<(naga::Module, bool), Error> {
    let mut options = glsl::Options::from(stage);
    let mut parsed = glsl::Frontend::default().parse(&options, text).map(|module| (module, false));
    if parsed.is_err() && text.contains("precise") {
        options.defines.insert("precise".into(), String::new());
        parsed = glsl::Frontend::default().parse(&options, text).map(|module| (module, true));
    }
    parsed.map_err(|failure| match failure.errors.first() {
        Some(first) => Error::caused_by(place(Some(text), first.meta), &first.kind),
        None => Error::caused_by(None, &failure),
    })
}

fn parse_spirv(bytes: &[u8]) -> Result<(naga::Module, bool), Error> {
    let (chunks, rest) = bytes.as_chunks();
    let words: Vec<u32> = chunks.iter().copied().map(u32::from_le_bytes).collect();
    if !rest.is_empty() {
        return Err(Error::new(Some(Place::Byte(words.len() * 4)), "SPIR-V ends in the middle of a word"));
    }
    if let Some(word) = words::too_deep(&words, BRACKET_LIMIT) {
        let cause = format!("branches and loops nest deeper than the limit of {BRACKET_LIMIT}");
        return Err(Error::new(Some(Place::Byte(word * 4)), cause));
    }
    let options = spv::Options { adjust_coordinate_space: false, strict_capabilities: false, ..Default::default() };
    let taken = Cell::new(0);
    let parsed = spv::Frontend::new(words.iter().copied().inspect(|_| taken.set(taken.get() + 1)), &options).parse();
    let module = parsed.map_err(|error| Error::caused_by(Some(Place::Byte(taken.get() * 4)), &error))?;
    Ok((module, words::forbids_contraction(&words)))
}

fn has_invariant_position(module: &naga::Module) -> bool {
    let is_invariant =
        |binding: &Option<Binding>| *binding == Some(Binding::BuiltIn(BuiltIn::Position { invariant: true }));
    module.entry_points.iter().filter_map(|entry| entry.function.result.as_ref()).any(|result| {
        match &module.types[result.ty].inner {
            naga::TypeInner::Struct { members, .. } => members.iter().any(|member| is_invariant(&member.binding)),
            _ => is_invariant(&result.binding),
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_is_an_error_with_its_message() {
        let error = guarded::<()>(|| panic!("no {}", "handle")).unwrap_err();
        assert_eq!(error.to_string(), "the shader translator panicked: no handle");
    }
}
