//! Inputs and outputs, where `-` is a standard stream.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tempfile::NamedTempFile;

/// The contents of a file, and what messages call it.
pub struct Input {
    pub name: String,
    pub bytes: Vec<u8>,
}

impl Input {
    /// Reads all of `path`, unless it has more than `limit` bytes.
    pub fn read(path: &Path, limit: usize) -> Result<Self> {
        let name = if path == "-" { "<stdin>".into() } else { path.display().to_string() };
        let bytes = read_within(path, limit as u64).with_context(|| format!("cannot read `{name}`"))?;
        Ok(Self { name, bytes })
    }
}

fn read_within(path: &Path, limit: u64) -> Result<Vec<u8>> {
    let (source, size): (Box<dyn Read>, _) =
        if path == "-" { (Box::new(io::stdin()), 0) } else { (Box::new(File::open(path)?), path.metadata()?.len()) };
    let mut bytes = Vec::new();
    if size <= limit {
        bytes.reserve_exact(size as usize);
        source.take(limit + 1).read_to_end(&mut bytes)?;
    }
    ensure!(size.max(bytes.len() as u64) <= limit, "it is larger than the limit of {limit} bytes");
    Ok(bytes)
}

/// Writes `path` whole or not at all. A reader that has stopped reading is no error.
pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    write_all([(path, bytes)])
}

/// The same for several, none of which is replaced until all are ready.
pub fn write_all<'a>(outputs: impl IntoIterator<Item = (&'a Path, &'a [u8])>) -> Result<()> {
    let failure = |path: &Path| format!("cannot write `{}`", path.display());
    // A device or a pipe must be written to, not replaced.
    let is_stream = |path: &Path| path == "-" || path.metadata().is_ok_and(|metadata| !metadata.is_file());
    let (streams, files): (Vec<_>, Vec<_>) = outputs.into_iter().partition(|output| is_stream(output.0));
    let ready = files.iter().map(|&(path, bytes)| beside(path, bytes).with_context(|| failure(path)));
    let ready = ready.collect::<Result<Vec<_>>>()?;
    for (path, bytes) in streams {
        let print = || io::stdout().write_all(bytes).and_then(|()| io::stdout().flush());
        match if path == "-" { print() } else { fs::write(path, bytes) } {
            Err(error) if error.kind() == ErrorKind::BrokenPipe => {}
            written => written.with_context(|| failure(path))?,
        }
    }
    for ((fresh, target), (path, _)) in ready.into_iter().zip(files) {
        fresh.persist(target).map_err(io::Error::from).with_context(|| failure(path))?;
    }
    Ok(())
}

/// Writes to standard output.
pub fn print(text: &str) -> Result<()> {
    write(Path::new("-"), text.as_bytes())
}

/// A new file with `bytes`, and the place that it is to take.
fn beside(path: &Path, bytes: &[u8]) -> io::Result<(NamedTempFile, PathBuf)> {
    let path = if path.exists() { path.canonicalize()? } else { std::path::absolute(path)? };
    // An ordinary new file has the permissions that an output should, which a temporary one would not.
    let mut fresh = tempfile::Builder::new().make_in(path.parent().unwrap_or(&path), |path| File::create_new(path))?;
    fresh.write_all(bytes)?;
    Ok((fresh, path))
}
