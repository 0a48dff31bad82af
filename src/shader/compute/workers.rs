//! Runs the workgroups of a dispatch: on threads that take them in order, or in the interpreter.
//!
//! Since they are taken in order, a workgroup that waits for an earlier one never waits in vain.

use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicU64, Ordering};

use vplan_core::interpret::{self, Memory, Settings};
use vplan_core::ir;
use vplan_core::shading::cpu::{Atomic, Parameter};
use vplan_native::Executable;

use super::{Compute, atomics, scratch_bytes};
use crate::argument::Passed;
use crate::{Error, ErrorKind};

/// The invocations of a row that make the cost of a call small, and those that fill the widest vectors.
const LONG_ROW: u32 = 1024;
const SHORT_ROW: u32 = 64;
/// A thread comes back for work about this often, so that all end at nearly the same time.
const TURNS: u64 = 32;
const CACHE_LINE: usize = 64;

/// A slice that fits its binding.
pub(super) struct Bound<'a> {
    pub slice: Passed<'a>,
    pub extents: [u32; 3],
}

impl Bound<'_> {
    pub fn bytes(&self) -> &[u8] {
        match &self.slice {
            Passed::Shared { bytes, .. } => bytes,
            Passed::Exclusive { bytes, .. } => bytes,
            Passed::Word(_) => &[],
        }
    }

    /// The same for a shorter time, or `copy` in its place.
    pub fn reborrow<'b>(&'b mut self, copy: Option<&'b mut [u32]>) -> Bound<'b> {
        let length = self.bytes().len();
        let slice = match (copy, &mut self.slice) {
            (Some(copy), _) => Passed::Exclusive { bytes: &mut bytemuck::cast_slice_mut(copy)[..length], length },
            (_, Passed::Exclusive { bytes, .. }) => Passed::Exclusive { bytes, length },
            (_, Passed::Shared { bytes, .. }) => Passed::Shared { bytes, length },
            (_, &mut Passed::Word(word)) => Passed::Word(word),
        };
        Bound { slice, extents: self.extents }
    }

    fn address(&mut self) -> u64 {
        match &mut self.slice {
            Passed::Exclusive { bytes, .. } => bytes.as_mut_ptr().expose_provenance() as u64,
            _ => self.bytes().as_ptr().expose_provenance() as u64,
        }
    }
}

/// A dispatch that can run.
pub(super) struct Job<'a> {
    pub compute: &'a Compute,
    pub workgroups: [u32; 3],
    /// One for each of the shader's bindings.
    pub bound: Vec<Bound<'a>>,
}

/// The calls that a dispatch is made of.
struct Calls<'a> {
    compute: &'a Compute,
    workgroups: [u32; 3],
    /// How many workgroups along the first axis one call runs, and how many calls a row of them takes.
    joined: u32,
    per_row: u64,
    count: u64,
    /// The arguments that no call changes; for what lies in a thread's memory, the offset there.
    words: Vec<u64>,
    /// The places of the latter, and of those that each call sets.
    relative: Vec<usize>,
    moving: Vec<(usize, Parameter)>,
    /// The bytes at the start of a thread's memory that hold variables. The homes follow.
    variable_bytes: usize,
}

impl<'a> Job<'a> {
    fn calls(&mut self, threads: u64) -> Calls<'a> {
        let (compute, [x, y, z]) = (self.compute, self.workgroups.map(u64::from));
        let parameters = &compute.scalar.parameters;
        let even_share = (x * y * z / (threads * TURNS)).saturating_mul(compute.size[0].into());
        let row = (even_share.clamp(SHORT_ROW.into(), LONG_ROW.into()) as u32 / SHORT_ROW) * SHORT_ROW;
        let joined = if parameters.contains(&Parameter::Row) { (row / compute.size[0]).max(1) } else { 1 };
        let (mut variable_bytes, mut relative, mut moving) = (0, Vec::new(), Vec::new());
        let mut words = vec![0; parameters.len()];
        for (place, &parameter) in parameters.iter().enumerate() {
            let binding = |variable| compute.bindings.iter().position(|each| each.resource.variable == variable);
            match parameter {
                Parameter::Group(_) | Parameter::Row => moving.push((place, parameter)),
                Parameter::Groups(axis) => words[place] = self.workgroups[axis].into(),
                Parameter::Homes => relative.push(place),
                Parameter::Address(variable) | Parameter::Length(variable) | Parameter::Extent(variable, _) => {
                    words[place] = match (parameter, binding(variable).map(|place| &mut self.bound[place])) {
                        (Parameter::Length(_), Some(bound)) => bound.bytes().len() as u64,
                        (Parameter::Extent(_, axis), Some(bound)) => bound.extents[axis].into(),
                        (_, Some(bound)) => bound.address(),
                        (_, None) => {
                            let bytes = scratch_bytes(&compute.variables[variable], compute.size) as usize;
                            relative.push(place);
                            variable_bytes += bytes.next_multiple_of(CACHE_LINE);
                            (variable_bytes - bytes.next_multiple_of(CACHE_LINE)) as u64
                        }
                    };
                }
            }
        }
        if let Some(place) = parameters.iter().position(|&parameter| parameter == Parameter::Homes) {
            words[place] = variable_bytes as u64;
        }
        let (per_row, workgroups) = (x.div_ceil(joined.into()), self.workgroups);
        Calls { compute, workgroups, joined, per_row, count: per_row * y * z, words, relative, moving, variable_bytes }
    }

    #[expect(unsafe_code, reason = "forwards to the native back end")]
    pub fn execute(mut self, executable: &Executable, most_threads: Option<NonZeroUsize>) {
        let is_small = self.workgroups.iter().all(|&count| count <= 1);
        let threads = match most_threads.map_or(usize::MAX, NonZeroUsize::get) {
            most if most == 1 || is_small => 1,
            most => most.min(rayon::current_num_threads()) as u64,
        };
        let (calls, next) = (self.calls(threads), AtomicU64::new(0));
        let turn = (calls.count / (threads * TURNS)).max(1);
        let work = || {
            let mut own = vec![0u8; calls.own_bytes() + CACHE_LINE];
            let start = own.as_ptr().addr().wrapping_neg() % CACHE_LINE;
            let mut words = calls.words_at(own[start..].as_mut_ptr().expose_provenance() as u64);
            let firsts = std::iter::repeat_with(|| next.fetch_add(turn, Ordering::Relaxed));
            for first in firsts.take_while(|&first| first < calls.count) {
                for call in first..calls.count.min(first + turn) {
                    own[start..][..calls.variable_bytes].fill(0);
                    calls.move_to(call, &mut words);
                    // SAFETY: the words are what the function's parameters ask for, so it stays within the slices, and
                    // writes only those that are mutable. They are borrowed until all threads are done, and only its
                    // code touches them meanwhile, for which a race makes the bytes unpredictable and does no more.
                    _ = unsafe { executable.enter(&words) };
                }
            }
        };
        match threads.min(calls.count) {
            0 => {}
            1 => work(),
            threads => rayon::in_place_scope(|scope| {
                (1..threads).for_each(|_| scope.spawn(|_| work()));
                work();
            }),
        }
    }

    pub fn interpret(mut self, function: &ir::Function) -> Result<(), Error> {
        let (calls, target, mut memory) = (self.calls(1), self.compute.target.0, Memory::new());
        for bound in &mut self.bound {
            match (bound.address(), &mut bound.slice) {
                (address, Passed::Exclusive { bytes, .. }) => memory.wrap_mut(address, bytes),
                (address, Passed::Shared { bytes, .. }) => memory.wrap(address, bytes),
                (_, Passed::Word(_)) => {}
            }
        }
        let own = memory.free_address(calls.own_bytes());
        memory.add(own, vec![0; calls.own_bytes()]);
        let (vscale, fuse, mut words) = (target.vscale(), target.fuses_multiply_add(), calls.words_at(own));
        let settings = Settings { vscale, fuse, step_limit: u64::MAX, ..Settings::default() };
        let mut host = |callee: &ir::Callee, words: &[u64], memory: &mut Memory| {
            let (atomic, address) = (calls.compute.scalar.atomics[callee.handle as usize], words[0] + words[1]);
            let old = memory.load(address, 4).ok()??;
            if atomic != Atomic::Load {
                let new = atomics::changed(atomic, old as u32, words[2] as u32, words[3] as u32);
                memory.store(address, 4, Some(new.into())).ok()?;
            }
            Some(vec![old])
        };
        let undefined = |cause| Error::new(ErrorKind::Undefined, cause);
        for call in 0..calls.count {
            let mut addresses = (own..own + calls.variable_bytes as u64).step_by(8);
            addresses.try_for_each(|address| memory.store(address, 8, Some(0))).map_err(undefined)?;
            calls.move_to(call, &mut words);
            let outcome = interpret::run_with_host(function, &words, &mut memory, &settings, &mut host);
            outcome.map_err(|fault| undefined(fault.cause))?;
        }
        Ok(())
    }
}

impl Calls<'_> {
    /// The size of a thread's memory.
    fn own_bytes(&self) -> usize {
        self.variable_bytes + self.compute.scalar.home_bytes as usize
    }

    /// The arguments for a thread whose memory is at `address`.
    fn words_at(&self, address: u64) -> Vec<u64> {
        let mut words = self.words.clone();
        self.relative.iter().for_each(|&place| words[place] += address);
        words
    }

    fn move_to(&self, call: u64, words: &mut [u64]) {
        let ([columns, rows, _], joined) = (self.workgroups.map(u64::from), u64::from(self.joined));
        let (row, x) = if call < self.per_row { (0, call) } else { (call / self.per_row, call % self.per_row) };
        for &(place, parameter) in &self.moving {
            words[place] = match parameter {
                Parameter::Group(0) => x * joined,
                Parameter::Group(1) => row % rows,
                Parameter::Group(_) => row / rows,
                _ => joined.min(columns - x * joined) * u64::from(self.compute.size[0]),
            };
        }
    }
}
