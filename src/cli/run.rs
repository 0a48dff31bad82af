//! `vplan run`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow, ensure};
use clap::error::ErrorKind;
use clap::{Args, value_parser};
use itertools::Itertools;
use vplan::shader::{Compute, Pipeline};

use super::files::{self, Input};
use super::planning::Choices;
use super::{diagnostic, shader};

type Slot = (u32, u32);

#[derive(Args)]
pub struct Run {
    /// A compute shader that ends in .wgsl, .comp or .spv; `-` is WGSL or SPIR-V
    #[arg(value_name = "FILE")]
    file: PathBuf,
    /// How many workgroups run along each axis
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = |text: &str| triple(text, &[',']))]
    workgroups: [u32; 3],
    /// Bind the raw bytes of this file, which is never changed
    #[arg(long, value_name = "GROUP:BINDING=PATH", value_parser = bound_path)]
    buffer: Vec<(Slot, PathBuf)>,
    /// Write a buffer's bytes to this file after the run
    #[arg(long, value_name = "GROUP:BINDING=PATH", value_parser = bound_path)]
    save: Vec<(Slot, PathBuf)>,
    /// Bind the raw bytes of this file as push constants
    #[arg(long, value_name = "PATH")]
    push_constants: Option<PathBuf>,
    /// Use at most this many threads [default: one for each core]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    threads: Option<u32>,
    #[command(flatten)]
    settings: Settings,
    #[command(flatten)]
    choices: Choices,
}

/// The flags that become a [`Pipeline`].
#[derive(Args)]
pub struct Settings {
    /// The compute shader's entry point, where there are several
    #[arg(long, value_name = "NAME")]
    entry: Option<String>,
    /// Set an override or specialization constant, by its name or number
    #[arg(long = "override", value_name = "NAME=VALUE", value_parser = constant)]
    constants: Vec<(String, f64)>,
    /// The size of a texture, whose texels are a buffer, and a format for one whose type states none
    #[arg(long, value_name = "GROUP:BINDING=WxH[xD][,FORMAT]", value_parser = texture)]
    texture: Vec<(Slot, [u32; 3], Option<String>)>,
}

impl Settings {
    pub fn is_empty(&self) -> bool {
        self.entry.is_none() && self.constants.is_empty() && self.texture.is_empty()
    }

    /// Reads a shader and compiles it.
    pub fn compile(&self, path: &Path, options: &vplan::Options) -> Result<Compute> {
        shader::silence_translator_panics();
        let pipeline = self.entry.iter().fold(Pipeline::new(), |pipeline, name| pipeline.entry(name));
        let pipeline = self.constants.iter().fold(pipeline, |pipeline, (name, value)| pipeline.constant(name, *value));
        let formats = self.texture.iter().filter_map(|(slot, _, format)| Some((slot, format.as_deref()?)));
        let pipeline =
            formats.fold(pipeline, |pipeline, (slot, format)| pipeline.texture_format(slot.0, slot.1, format));
        shader::read(path)?.jit(&pipeline, options).with_context(|| path.display().to_string())
    }
}

impl Run {
    pub fn run(self) -> Result<ExitCode> {
        self.check_usage();
        let compute = self.settings.compile(&self.file, &self.choices.options())?;
        if let Some(cause) = compute.fallback() {
            diagnostic::report(&diagnostic::warning(&format!("the shader is interpreted, which is slow: {cause}")));
        }
        let read = |path| Input::read(path, Compute::BUFFER_LIMIT).map(|input| input.bytes);
        let mut buffers = BTreeMap::new();
        for (slot, path) in &self.buffer {
            buffers.insert(*slot, read(path).with_context(|| name(*slot))?);
        }
        let pushed = self.push_constants.as_deref().map(read).transpose().context("the push constants")?;
        self.check_bound(&compute, &buffers)?;
        let mut dispatch = pushed.iter().fold(compute.dispatch(), |dispatch, bytes| dispatch.push_constants(bytes));
        for (&(group, binding), bytes) in &mut buffers {
            dispatch = match self.settings.texture.iter().find(|texture| texture.0 == (group, binding)) {
                Some(&(_, size, _)) => dispatch.texture(group, binding, bytes, size),
                None => dispatch.buffer(group, binding, bytes),
            };
        }
        self.start_threads()?;
        dispatch.run(self.workgroups)?;
        files::write_all(self.save.iter().map(|(slot, path)| (path.as_path(), &buffers[slot][..])))?;
        Ok(ExitCode::SUCCESS)
    }

    fn check_usage(&self) {
        let inputs = self.buffer.iter().map(|given| &given.1).chain(&self.push_constants).chain([&self.file]);
        let twice = |flag: &str, slots: Vec<Slot>| {
            slots.into_iter().duplicates().next().map(|slot| format!("`--{flag}` is given twice for {}", name(slot)))
        };
        let fault = twice("buffer", self.buffer.iter().map(|given| given.0).collect())
            .or_else(|| twice("texture", self.settings.texture.iter().map(|given| given.0).collect()))
            .or_else(|| (inputs.filter(|path| *path == "-").count() > 1).then(|| "only one input can be `-`".into()))
            .or_else(|| {
                let path = self.save.iter().map(|saved| &saved.1).filter(|path| *path != "-").duplicates().next()?;
                Some(format!("two buffers would be saved as `{}`", path.display()))
            });
        if let Some(fault) = fault {
            clap::Error::raw(ErrorKind::ArgumentConflict, fault + "\n").exit()
        }
    }

    /// Says which flag is missing, which the library cannot.
    fn check_bound(&self, compute: &Compute, buffers: &BTreeMap<Slot, Vec<u8>>) -> Result<()> {
        for binding in compute.bindings() {
            let Some(slot @ (group, number)) = binding.slot() else {
                ensure!(self.push_constants.is_some(), "{binding} is missing; give it with `--push-constants PATH`");
                continue;
            };
            ensure!(buffers.contains_key(&slot), "{binding} is missing; give it with `--buffer {group}:{number}=PATH`");
            let lacks_size = binding.format().is_some() && self.settings.texture.iter().all(|given| given.0 != slot);
            ensure!(!lacks_size, "{binding} is a texture; give its size with `--texture {group}:{number}=WxH`");
        }
        let unbound = self.save.iter().find(|saved| !buffers.contains_key(&saved.0));
        unbound.map_or(Ok(()), |saved| Err(anyhow!("{} is to be saved, but no `--buffer` gives it", name(saved.0))))
    }

    fn start_threads(&self) -> Result<()> {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let threads = self.threads.map_or(cores, |most| cores.min(most as usize));
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).use_current_thread();
        pool.build_global().context("cannot start threads")
    }
}

fn name((group, binding): Slot) -> String {
    format!("binding {group}:{binding}")
}

/// One to three numbers. Those that are left out are one.
fn triple(text: &str, separators: &[char]) -> Result<[u32; 3], String> {
    let number =
        |word: &str| word.trim().parse().map_err(|_| format!("`{word}` is no whole number from 0 to {}", u32::MAX));
    match text.split(separators).map(number).collect::<Result<Vec<u32>, _>>()?[..] {
        [x] => Ok([x, 1, 1]),
        [x, y] => Ok([x, y, 1]),
        [x, y, z] => Ok([x, y, z]),
        _ => Err("there are three axes at most".into()),
    }
}

/// The slot with which `text` starts, and what follows its `=`.
fn bound(text: &str) -> Result<(Slot, &str), String> {
    let parts = || {
        let (slot, rest) = text.split_once('=').filter(|(_, rest)| !rest.is_empty())?;
        let (group, binding) = slot.split_once(':')?;
        Some(((group.trim().parse().ok()?, binding.trim().parse().ok()?), rest))
    };
    parts().ok_or_else(|| "it takes two numbers and a value, as in `0:1=VALUE`".into())
}

fn bound_path(text: &str) -> Result<(Slot, PathBuf), String> {
    bound(text).map(|(slot, path)| (slot, path.into()))
}

fn texture(text: &str) -> Result<(Slot, [u32; 3], Option<String>), String> {
    let (slot, rest) = bound(text)?;
    let (size, format) = rest.split_once(',').map_or((rest, None), |(size, format)| (size, Some(format.trim().into())));
    Ok((slot, triple(size, &['x', 'X'])?, format))
}

fn constant(text: &str) -> Result<(String, f64), String> {
    let (name, value) = text.split_once('=').ok_or("it takes a name and a value, as in `steps=4`")?;
    let value = value.trim().to_ascii_lowercase();
    let number = value.parse::<bool>().map(f64::from).or_else(|_| value.parse());
    Ok((name.trim().into(), number.map_err(|_| format!("`{value}` is no number, `true` or `false`"))?))
}
