//! The limits on a file, and the guard around everything that reads or writes one.

use crate::{Error, Place, Result};

/// The most bytes of a shader.
pub const FILE_LIMIT: usize = 4 << 20;
/// The name of the threads that shaders are translated on. Their panics become errors, which a hook need not print.
pub const THREAD_NAME: &str = "vplan-shader";

/// A parser recurses once for each level of brackets and each operator of a chain. These limits keep it in its stack.
const BRACKET_LIMIT: usize = 256;
const CHAIN_LIMIT: usize = 2048;
const STACK_BYTES: usize = 256 << 20;

/// What a shader is written in. A GLSL file does not say its stage.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names say it")]
pub enum Language {
    Wgsl,
    SpirV,
    GlslVertex,
    GlslFragment,
    GlslCompute,
    GlslGeometry,
    GlslTessellationControl,
    GlslTessellationEvaluation,
}

/// The line and column of the byte `start`.
pub fn place(text: &str, start: usize) -> Option<Place> {
    let (line, last) = text.get(..start)?.split('\n').enumerate().last()?;
    Some(Place::Text(line as u32 + 1, last.chars().count() as u32 + 1))
}

/// Runs `work` on a deep stack, and makes an error of a panic in it.
pub fn guarded<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    std::thread::scope(|scope| {
        let builder = std::thread::Builder::new().name(THREAD_NAME.into()).stack_size(STACK_BYTES);
        let thread = builder.spawn_scoped(scope, work).map_err(|error| Error::caused_by(None, &error))?;
        thread.join().unwrap_or_else(|panic| {
            let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
            Err(Error::new(None, format!("the shader translator panicked: {}", message.unwrap_or("no message"))))
        })
    })
}

/// The text of a file that is within the limits, without a byte-order mark and with plain line ends.
pub fn decode(bytes: &[u8]) -> Result<String> {
    let text = str::from_utf8(bytes)
        .map_err(|error| Error::new(Some(Place::Byte(error.valid_up_to())), "the file is not UTF-8 text"))?;
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    match too_deep(&text) {
        Some((offset, cause)) => Err(Error::new(place(&text, offset), cause)),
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_is_an_error_with_its_message() {
        let error = guarded::<()>(|| panic!("no {}", "handle")).unwrap_err();
        assert_eq!(error.to_string(), "the shader translator panicked: no handle");
    }
}
