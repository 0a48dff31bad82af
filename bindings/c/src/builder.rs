//! The builder, which records steps and plays them back when it is finished.

use std::ffi::c_char;
use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicU32, Ordering};

use vplan_recording::{Action, Id, Step};

use crate::error::{Error, ErrorKind, Outcome, boundary, present, text};
use crate::function::Function;

/// Playing back takes some stack for each level.
const DEEPEST_NESTING: usize = 128;

/// Describes one function, a step at a time. No step fails: `vplan_builder_finish` reports the first mistake.
pub struct Builder {
    name: String,
    /// The upper half of its handles, which no other builder has.
    serial: u32,
    calls: Id,
    tag: Option<u64>,
    steps: Vec<Step>,
    /// Each block that has not ended, with the steps before it.
    open: Vec<(Vec<Step>, Step, Part)>,
    mistake: Option<Error>,
}

#[derive(PartialEq)]
enum Part {
    First,
    Else,
}

impl Builder {
    pub fn id(&self, handle: u64) -> Outcome<Id> {
        match (handle >> 32, handle as Id) {
            (serial, id) if serial == self.serial.into() => Ok(id),
            (0, _) => Err(mistake("an operand is null")),
            _ => Err(mistake("an operand belongs to another builder")),
        }
    }

    fn step(&self, action: Action) -> Step {
        Step { id: self.calls, tag: Some(self.tag()), action }
    }

    fn tag(&self) -> u64 {
        self.tag.unwrap_or(self.calls.into())
    }

    pub fn begin_else(&mut self) -> Outcome<()> {
        let Some((_, Step { action: Action::If { then, .. }, .. }, part @ Part::First)) = self.open.last_mut() else {
            return Err(mistake("the innermost block is not the first part of an `if`"));
        };
        (*then, *part) = (std::mem::take(&mut self.steps), Part::Else);
        Ok(())
    }

    pub fn end(&mut self) -> Outcome<()> {
        let (before, mut step, part) = self.open.pop().ok_or_else(|| mistake("no block is open"))?;
        let body = match &mut step.action {
            Action::If { otherwise, .. } if part == Part::Else => otherwise,
            Action::If { then: body, .. }
            | Action::For { body, .. }
            | Action::Repeat(body)
            | Action::Allow(_, body) => body,
            _ => unreachable!("only these begin a block"),
        };
        *body = std::mem::replace(&mut self.steps, before);
        self.steps.push(step);
        Ok(())
    }
}

pub fn mistake(message: impl ToString) -> Error {
    Error::new(ErrorKind::Build, message)
}

/// Does the `work` of the C function `name`, and keeps its mistake if that is the first. Gives the handle of its result.
pub fn attempt(builder: Option<&mut Builder>, name: &str, work: impl FnOnce(&mut Builder) -> Outcome<()>) -> u64 {
    let Some(builder) = builder.filter(|builder| builder.mistake.is_none()) else { return 0 };
    builder.calls = builder.calls.wrapping_add(1);
    builder.mistake = work(builder).err().map(|error| error.in_step(name, builder.tag()));
    u64::from(builder.serial) << 32 | u64::from(builder.calls)
}

/// Records a step.
pub fn record(builder: Option<&mut Builder>, name: &str, action: impl FnOnce(&Builder) -> Outcome<Action>) -> u64 {
    attempt(builder, name, |builder| {
        builder.steps.push(builder.step(action(builder)?));
        Ok(())
    })
}

/// Records a step whose body follows, up to `vplan_end`.
pub fn begin(builder: Option<&mut Builder>, name: &str, action: impl FnOnce(&Builder) -> Outcome<Action>) -> u64 {
    attempt(builder, name, |builder| {
        if builder.open.len() == DEEPEST_NESTING {
            return Err(mistake(format_args!("blocks are nested more than {DEEPEST_NESTING} deep")));
        }
        let step = builder.step(action(builder)?);
        builder.open.push((std::mem::take(&mut builder.steps), step, Part::First));
        Ok(())
    })
}

/// Starts a function whose symbol is `name`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vplan_builder_new(name: *const c_char) -> Box<Builder> {
    static BUILDERS: AtomicU32 = AtomicU32::new(0);
    let serial = BUILDERS.fetch_add(1, Ordering::Relaxed) % u32::MAX + 1;
    // SAFETY: the caller passes a C string.
    let (name, mistake) =
        unsafe { text(name, "name") }.map_or_else(|error| (String::new(), Some(error)), |name| (name, None));
    Box::new(Builder { name, serial, calls: 0, tag: None, steps: Vec::new(), open: Vec::new(), mistake })
}

/// Frees the builder, and gives the function or the first mistake in it.
#[unsafe(no_mangle)]
pub extern "C" fn vplan_builder_finish(
    builder: Option<Box<Builder>>,
    error: Option<&mut MaybeUninit<*mut Error>>,
) -> Option<Box<Function>> {
    boundary(error, || {
        let builder = *present(builder, "builder")?;
        builder.mistake.map_or(Ok(()), Err)?;
        if let Some((_, step, _)) = builder.open.last() {
            return Err(mistake("a block has no `vplan_end`").tagged(step.tag));
        }
        let built = vplan_recording::build(&builder.name, &builder.steps);
        built.map(|function| Box::new(Function(function))).map_err(|error| mistake(error.message).tagged(error.tag))
    })
}

/// Frees a builder that will not be finished.
#[unsafe(no_mangle)]
pub extern "C" fn vplan_builder_free(builder: Option<Box<Builder>>) {
    drop(builder);
}

/// Gives `tag` to the steps that follow, for errors and remarks to carry back. Until this is called, a step's tag is
/// its number among the calls on the builder, from 1.
#[unsafe(no_mangle)]
pub extern "C" fn vplan_set_tag(builder: Option<&mut Builder>, tag: u64) {
    if let Some(builder) = builder {
        builder.tag = Some(tag);
    }
}
