//! The interpreter: what a [`Function`] means, whether it is scalar, generic vector code or legal code.
//!
//! It tracks poison and bounds, reports undefined behaviour as a [`Fault`], and leaves each choice that hardware
//! may make to its [`Settings`]. It expects a function that [verifies](crate::ir::verify).

mod access;
mod across;
mod interpreter;
mod memory;
mod promises;
#[cfg(test)]
mod tests;

use interpreter::Interpreter;
pub use memory::{Memory, PAGE_BYTES, Region};

use crate::ir::{Block, Callee, Edge, Function, Handover, Origin, Terminator, Trap, Value};

/// The bits of one lane, zero above its width, or `None` for poison.
pub type Lane = Option<u64>;

/// The most that the stack slots of a run may take together: several times what a thread usually has.
const STACK_BYTES: u64 = 1 << 26;

/// Runs calls. Gets the lanes of the arguments, end to end, and gives those of the results, or `None` if it cannot.
pub type Host<'a> = dyn FnMut(&Callee, &[u64], &mut Memory) -> Option<Vec<u64>> + 'a;

/// How [`Op::VectorLength`](crate::ir::Op::VectorLength) chooses where it has a choice.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EvlPolicy {
    /// As many lanes as fit.
    Greedy,
    /// As few as allowed, which splits the last two iterations evenly.
    Halving,
    /// Anything between, by [`Settings::seed`].
    Random,
}

impl EvlPolicy {
    /// Every policy.
    pub const ALL: [Self; 3] = [Self::Greedy, Self::Halving, Self::Random];
}

/// The choices that the IR leaves to the machine.
#[derive(Clone, Copy, Debug)]
pub struct Settings {
    /// The factor of scalable vectors.
    pub vscale: u32,
    /// How explicit vector lengths are chosen.
    pub evl: EvlPolicy,
    /// Whether [`Compound::MulAdd`](crate::ir::Compound::MulAdd) rounds once, and math functions use an FMA.
    pub fuse: bool,
    /// Decides random lengths, the lanes that partial reductions add to, and what frozen poison becomes.
    pub seed: u64,
    /// For legal code: promises count for nothing, and a vector lane that would be poison holds garbage.
    pub lowered: bool,
    /// How many instructions and terminators may run.
    pub step_limit: u64,
}

impl Default for Settings {
    fn default() -> Self {
        Self { vscale: 1, evl: EvlPolicy::Greedy, fuse: false, seed: 0, lowered: false, step_limit: 100_000_000 }
    }
}

/// The terminator that ended a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    /// It returned.
    Return,
    /// It handed over to a scalar loop.
    Leave(Handover),
    /// A check failed.
    Trap(Trap, Origin),
}

/// What a run gave.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Outcome {
    /// How it ended.
    pub exit: Exit,
    /// The lanes of the values that it ended with, end to end.
    pub values: Vec<Lane>,
    /// How often each block ran.
    pub visits: Vec<u64>,
    /// Whether it froze poison, so that another run may rightly give something else.
    pub arbitrary: bool,
    /// Whether it loaded or stored a NaN, whose sign and payload another run may rightly choose otherwise.
    pub moved_nan: bool,
}

/// Why a run has no outcome, and where.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("in {block}, at {}: {cause}", .value.map_or("its end".into(), |value| value.to_string()))]
pub struct Fault {
    /// The block that was running.
    pub block: Block,
    /// The instruction at fault; without one, the terminator is.
    pub value: Option<Value>,
    /// What went wrong.
    pub cause: Cause,
}

/// Undefined behaviour, or a run that cannot go on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs, reason = "each has its message")]
pub enum Cause {
    #[error("poison is used as {0}")]
    Poison(&'static str),
    #[error("a division is by zero or overflows")]
    Division,
    #[error("{bytes} bytes at {address:#x} are not within an object")]
    OutOfBounds { address: u64, bytes: u32 },
    #[error("the object at {0:#x} is read-only")]
    ReadOnly(u64),
    #[error("{address:#x} is not a multiple of {align}")]
    Misaligned { address: u64, align: u16 },
    #[error("a length of {0} is more than the vector has")]
    Length(u64),
    #[error("`unreachable` is reached")]
    Unreachable,
    #[error("the host does not run this call")]
    Call,
    #[error("{given} lanes of arguments are given where {taken} are taken")]
    Arguments { given: usize, taken: usize },
    #[error("the stack slots take more than the limit of {STACK_BYTES} bytes")]
    StackLimit,
    #[error("the step limit is reached")]
    StepLimit,
}

/// Runs a function that makes no calls. `arguments` has the lanes of its parameters, end to end.
pub fn run(function: &Function, arguments: &[u64], memory: &mut Memory, settings: &Settings) -> Result<Outcome, Fault> {
    run_with_host(function, arguments, memory, settings, &mut |_, _, _| None)
}

/// The same for a function whose calls `host` runs.
pub fn run_with_host(
    function: &Function,
    arguments: &[u64],
    memory: &mut Memory,
    settings: &Settings,
    host: &mut Host,
) -> Result<Outcome, Fault> {
    let lasting = memory.regions().len();
    let outcome = run_blocks(&mut Interpreter::new(function, memory, *settings), arguments, host);
    memory.release_from(lasting);
    outcome
}

fn run_blocks(interpreter: &mut Interpreter, arguments: &[u64], host: &mut Host) -> Result<Outcome, Fault> {
    let function = interpreter.function;
    let mut block = Block::ENTRY;
    let locate = |block, value| move |cause| Fault { block, value, cause };
    interpreter.assign(function.parameters(), arguments).map_err(locate(block, None))?;
    let (mut visits, mut steps_left) = (vec![0; function.blocks.len()], interpreter.settings.step_limit);
    loop {
        let data = &function[block];
        visits[block.index()] += 1;
        let steps = data.instructions.len() as u64 + 1;
        steps_left = steps_left.checked_sub(steps).ok_or(locate(block, None)(Cause::StepLimit))?;
        for &value in &data.instructions {
            interpreter.execute(value, host).map_err(locate(block, Some(value)))?;
        }
        match next(interpreter, &data.terminator).map_err(locate(block, None))? {
            Next::Take(edge) => {
                interpreter.pass(&edge.arguments, &function[edge.target].parameters);
                block = edge.target;
            }
            Next::End(exit, values) => {
                let values = values.iter().flat_map(|&value| interpreter.lanes(value)).copied().collect();
                return Ok(Outcome {
                    exit,
                    values,
                    visits,
                    arbitrary: interpreter.froze_poison,
                    moved_nan: interpreter.moved_nan,
                });
            }
        }
    }
}

enum Next<'a> {
    Take(&'a Edge),
    End(Exit, &'a [Value]),
}

fn next<'a>(interpreter: &Interpreter, terminator: &'a Terminator) -> Result<Next<'a>, Cause> {
    Ok(match terminator {
        Terminator::Jump(edge) => Next::Take(edge),
        Terminator::Branch(condition, [then, otherwise]) => {
            Next::Take(if interpreter.defined(*condition, "a branch condition")? != 0 { then } else { otherwise })
        }
        Terminator::Switch(value, cases, edges) => {
            let bits = interpreter.defined(*value, "a switch condition")?;
            Next::Take(&edges[cases.iter().position(|&case| case == bits).unwrap_or(cases.len())])
        }
        Terminator::Return(values) => Next::End(Exit::Return, values),
        Terminator::Leave(handover, values) => Next::End(Exit::Leave(*handover), values),
        Terminator::Trap(trap, origin, values) => Next::End(Exit::Trap(*trap, *origin), values),
        Terminator::Unreachable => return Err(Cause::Unreachable),
    })
}
