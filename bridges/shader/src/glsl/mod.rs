//! GLSL in. glslang is the language's reference compiler, so it does the reading wherever it is installed.

mod macros;
mod subset;
mod tokens;

use std::io;
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

pub use subset::read_subset;

use crate::{Error, FILE_LIMIT, Language, Module, Place, Result, spv};

const COMPILER: &str = "glslangValidator";
/// Macros can make a small file take any time.
const TIME_LIMIT: Duration = Duration::from_secs(10);

pub fn read(text: String, language: Language) -> Result<Module> {
    let failed = |error: io::Error| Error::new(None, format!("cannot run {COMPILER}: {error}"));
    let folder = tempfile::tempdir().map_err(failed)?;
    let (source, log) = (format!("shader.{}", extension(language)), folder.path().join("log"));
    std::fs::write(folder.path().join(&source), &text).map_err(failed)?;
    let compiler = match start(folder.path(), &source, &log, &text) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return read_subset(text, language),
        started => started.map_err(failed)?,
    };
    let too_slow = || Error::new(None, format!("{COMPILER} takes longer than the limit of {} s", TIME_LIMIT.as_secs()));
    let status = wait(compiler).map_err(failed)?.ok_or_else(too_slow)?;
    if !status.success() {
        let log = std::fs::read(log).map_err(failed)?;
        let complaint = first_complaint(&String::from_utf8_lossy(&log), &source, &text);
        return Err(complaint.unwrap_or_else(|| Error::new(None, format!("{COMPILER} fails with {status}"))));
    }
    let compiled = std::fs::read(folder.path().join("shader.spv")).map_err(failed)?;
    if compiled.len() > FILE_LIMIT {
        return Err(Error::new(None, format!("as SPIR-V, the shader is larger than the limit of {FILE_LIMIT} bytes")));
    }
    // glslang leaves no trace of `precise` on a built-in function such as `mix`.
    let read = spv::read(&compiled, tokens::has_precise(&tokens::tokens(&text)));
    // A place in the SPIR-V would mean nothing to the author.
    read.map_err(|error| Error::new(None, error.cause))
}

fn extension(language: Language) -> &'static str {
    match language {
        Language::GlslVertex => "vert",
        Language::GlslTessellationControl => "tesc",
        Language::GlslTessellationEvaluation => "tese",
        Language::GlslGeometry => "geom",
        Language::GlslFragment => "frag",
        Language::GlslCompute | Language::Wgsl | Language::SpirV => "comp",
    }
}

/// Compiles for Vulkan 1.1, or for 1.2 if the shader asks for an extension that needs its SPIR-V.
fn start(folder: &Path, source: &str, log: &Path, text: &str) -> io::Result<Child> {
    let environment = if text.contains("GL_EXT_ray_") { "vulkan1.2" } else { "vulkan1.1" };
    let mut command = Command::new(COMPILER);
    command.args(["-V", "--target-env", environment, source, "-o", "shader.spv"]).current_dir(folder);
    command.stdin(Stdio::null()).stdout(std::fs::File::create(log)?).stderr(Stdio::null()).spawn()
}

/// How `child` ends, unless it has to be stopped.
fn wait(mut child: Child) -> io::Result<Option<ExitStatus>> {
    let deadline = Instant::now() + TIME_LIMIT;
    while Instant::now() < deadline {
        match child.try_wait()? {
            Some(status) => return Ok(Some(status)),
            None => std::thread::sleep(Duration::from_millis(2)),
        }
    }
    child.kill()?;
    child.wait().map(|_| None)
}

/// From a line such as `ERROR: shader.frag:4: 'w' : undeclared identifier`. The column is that of the quoted word.
fn first_complaint(log: &str, source: &str, text: &str) -> Option<Error> {
    let complaint = log.lines().find_map(|line| line.strip_prefix("ERROR: "))?.trim();
    let located = complaint.strip_prefix(source).and_then(|rest| rest.strip_prefix(':')?.split_once(": "));
    let Some((Ok(line), cause)) = located.map(|(line, cause)| (line.parse::<u32>(), cause)) else {
        return Some(Error::new(None, complaint));
    };
    let (word, rest) = cause.strip_prefix('\'').and_then(|cause| cause.split_once("' : ")).unwrap_or(("", cause));
    let at_fault = text.lines().nth(line.saturating_sub(1) as usize).unwrap_or_default();
    let before = at_fault.find(word).map_or(0, |start| at_fault[..start].chars().count());
    let cause = if word.is_empty() { rest.trim().into() } else { format!("`{word}`: {}", rest.trim()) };
    Some(Error::new(Some(Place::Text(line.max(1), before as u32 + 1)), cause))
}
