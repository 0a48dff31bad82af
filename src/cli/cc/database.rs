//! `-MJ`: the entries of a compilation database, which clang's driver writes itself, but not when it only lists jobs.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use itertools::Itertools;

use crate::cli::files;

/// Makes the driver do its own work, and run nothing.
const DRIVER_ONLY: &str = "-fdriver-only";

/// Writes the entries, if `arguments` ask for them.
pub fn write(clang: &OsStr, arguments: &[OsString]) -> Result<()> {
    let words = arguments.iter().map(|argument| argument.to_str().unwrap_or_default()).chain([""]);
    let paths = words.tuple_windows().filter_map(|(word, next)| match word.strip_prefix("-MJ")? {
        "" => Some(next),
        joined => Some(joined),
    });
    let Some(path) = paths.last() else { return Ok(()) };
    // The driver writes the last file that is named, and its entries list all options but that one.
    let scratch = tempfile::NamedTempFile::new()?;
    let output = Command::new(clang).arg(DRIVER_ONLY).args(arguments).arg("-MJ").arg(scratch.path()).output()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let entries = fs::read_to_string(&scratch).context("cannot read the entries for -MJ")?;
    files::write(Path::new(path), entries.replace(&format!(" \"{DRIVER_ONLY}\","), "").as_bytes())
}
