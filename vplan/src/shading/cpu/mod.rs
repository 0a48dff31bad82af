//! Turns a compute shader into an ordinary function, which runs one workgroup.
//!
//! Barriers cut the body into *pieces*, and each piece becomes a loop over the invocations, which the planner then
//! gives the lanes. What all invocations compute alike stands between those loops, and so do the branches and loops
//! that hold a barrier. A value that one piece hands to another waits in its *home*, an array with a word for each
//! invocation.
//!
//! ```text
//! x = a[i]; shared[i] = x           for i: x = a[i]; shared[i] = x; home[i] = x
//! loop { barrier; .. x .. }    ->   loop { for i: .. home[i] .. }
//! ```

mod access;
mod branches;
mod cut;
mod emitter;
mod interior;
mod piece;
mod prefix;
mod prepare;
mod program;
mod spread;
mod subgroup;

use emitter::Emitter;
pub use program::{Atomic, Collective, Id, Part, Primitive, Program, Variable};

use crate::clean::clean;
use crate::ir::Function;
use crate::plan::{Plan, RecipeId, RecipeMap};
use crate::shading::FlrpForm;

/// The invocations of a subgroup. It is the same on every target, so that results are too.
pub const SUBGROUP_SIZE: u32 = 8;
/// The most invocations that one loop of a function may be asked to run.
pub const LONGEST_ROW: u32 = 1 << 12;
/// The most bytes of a buffer. An offset into it stays a positive 32-bit number even if it is a row's length off.
pub const BUFFER_LIMIT: u32 = (1 << 31) - (1 << 20);

/// Gives the address of a function `(start, offset: u32, value: u32, expected: u32) -> u32` that does an [`Atomic`],
/// where other threads see the word or where they do not.
pub type Atomics = fn(Atomic, bool) -> usize;

/// Gives forms for the flrps of a plan, and is told which of its values are uniform. The others take an exact form.
pub type ChooseFlrps<'a> = &'a dyn Fn(&Plan, &dyn Fn(RecipeId) -> bool) -> RecipeMap<FlrpForm>;

/// What the function depends on besides the shader.
#[derive(Clone, Copy)]
pub struct Host<'a> {
    /// Where its atomics are.
    pub atomics: Atomics,
    /// What prices its flrps.
    pub choose_flrps: ChooseFlrps<'a>,
    /// Whether the CPU can load and store a vector under a mask.
    pub has_masks: bool,
}

/// A shader as a scalar function.
#[derive(Clone, Debug)]
pub struct Workgroup {
    /// The code. It touches no memory but what its parameters describe, whatever that holds.
    pub function: Function,
    /// What to pass to it.
    pub parameters: Vec<Parameter>,
    /// The size of [`Parameter::Homes`].
    pub home_bytes: u64,
    /// The operation of each call, by its handle.
    pub atomics: Vec<Atomic>,
}

/// One argument of a [`Workgroup`]. An address has 64 bits, and all else 32.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Parameter {
    /// The workgroup's place along an axis.
    Group(usize),
    /// The number of workgroups along an axis.
    Groups(usize),
    /// How many invocations to run along the first axis: those of one or more workgroups, up to [`LONGEST_ROW`]. Only a
    /// shader that cannot tell where its workgroup ends has this.
    Row,
    /// The address of memory that is zero before the first call, and that only calls change.
    Homes,
    /// The address of a variable. One of the workgroup must be zero, and so must one of an invocation, of which there
    /// is a copy for each.
    Address(usize),
    /// The bytes of a buffer: at least its [`Variable::bytes`], and at most [`BUFFER_LIMIT`].
    Length(usize),
    /// The texels of a texture along an axis.
    Extent(usize, usize),
}

impl Workgroup {
    /// Cuts `program` at its barriers.
    pub fn new(program: &Program, host: Host) -> Self {
        let program = prepare::prepare(program, host.choose_flrps);
        let mut emitter = Emitter::new(&program, host);
        emitter.collective_region(program.plan.root);
        emitter.end_piece();
        let mut workgroup = emitter.finish();
        clean(&mut workgroup.function);
        workgroup
    }
}
