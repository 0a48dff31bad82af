//! `vplan targets`.

use std::fmt::Write;
use std::process::ExitCode;

use anyhow::Result;
use itertools::Itertools;
use vplan::Target;

use super::files;

pub fn run() -> Result<ExitCode> {
    let mut text = String::from("CPUs, for --cpu:\n");
    for (name, target) in
        Target::all().map(|target| (target.to_string(), target)).chain([("native".into(), Target::host())])
    {
        writeln!(text, "  {name:<16} {}, priced as {}", target.architecture(), target.model())?;
        writeln!(text, "  {:<16} features: {}", "", target.features().format(" "))?;
        if name != "native" && target.aliases().next().is_some() {
            writeln!(text, "  {:<16} also: {}", "", target.aliases().format(" "))?;
        }
    }
    #[cfg(feature = "shader")]
    {
        text += "\nGPUs, for --gpu:\n";
        for gpu in vplan::shader::Gpu::all() {
            let features = Some(gpu.features().join(" ")).filter(|all| !all.is_empty());
            writeln!(text, "  {gpu:<16} features: {}", features.as_deref().unwrap_or("none"))?;
        }
    }
    files::print(&text)?;
    Ok(ExitCode::SUCCESS)
}
