//! The slices that one run of a compute shader gets, checked against what it needs.

use std::num::NonZeroUsize;

use super::workers::{Bound, Job};
use super::{Binding, Compute};
use crate::argument::Passed;
use crate::{Argument, Error, ErrorKind, Type};

/// One run of a [`Compute`]. Each slice is of numbers, as in `&x` or `&mut y`, and is taken as its bytes. A later one for
/// the same binding replaces an earlier one, and one that the shader does not use is left alone.
#[derive(Debug)]
#[must_use]
pub struct Dispatch<'a> {
    compute: &'a Compute,
    given: Vec<Given<'a>>,
    threads: Option<NonZeroUsize>,
}

#[derive(Debug)]
struct Given<'a> {
    slot: Option<(u32, u32)>,
    slice: Argument<'a>,
    extents: Option<[u32; 3]>,
}

impl<'a> Dispatch<'a> {
    pub(super) fn new(compute: &'a Compute) -> Self {
        Self { compute, given: Vec::new(), threads: None }
    }

    fn bind(mut self, slot: Option<(u32, u32)>, slice: Argument<'a>, extents: Option<[u32; 3]>) -> Self {
        self.given.retain(|earlier| earlier.slot != slot);
        self.given.push(Given { slot, slice, extents });
        self
    }

    /// Binds a uniform or storage buffer.
    pub fn buffer(self, group: u32, binding: u32, slice: impl Into<Argument<'a>>) -> Self {
        self.bind(Some((group, binding)), slice.into(), None)
    }

    /// Binds a texture of one level. Its texels lie row after row with no padding, and `size` is its width, its height,
    /// and its depth or layers.
    pub fn texture(self, group: u32, binding: u32, slice: impl Into<Argument<'a>>, size: [u32; 3]) -> Self {
        self.bind(Some((group, binding)), slice.into(), Some(size))
    }

    /// Binds the push constants, which WGSL calls immediate data.
    pub fn push_constants(self, slice: impl Into<Argument<'a>>) -> Self {
        self.bind(None, slice.into(), None)
    }

    /// Uses at most this many threads, of which the caller's is one and the others are from the current `rayon` pool.
    /// The default, and the meaning of zero, is as many as that pool has.
    pub fn threads(mut self, threads: usize) -> Self {
        self.threads = NonZeroUsize::new(threads);
        self
    }

    /// Runs this many workgroups along each axis, and returns when all are done.
    ///
    /// # Errors
    /// [`ErrorKind::Signature`] if a binding is missing, too short, too long, or of the wrong kind; nothing has run then.
    pub fn run(self, workgroups: [u32; 3]) -> Result<(), Error> {
        let (compute, threads) = (self.compute, self.threads);
        self.with_job(workgroups, |job| match &compute.executable {
            Ok(executable) => {
                job.execute(executable, threads);
                Ok(())
            }
            Err(_) => job.interpret(&compute.vectorized),
        })
    }

    /// Runs the scalar code in the interpreter, on this thread. That is slow, and checks every access.
    ///
    /// # Errors
    /// As for [`Dispatch::run`].
    pub fn interpret(self, workgroups: [u32; 3]) -> Result<(), Error> {
        let compute = self.compute;
        self.with_job(workgroups, |job| job.interpret(&compute.scalar.function))
    }

    fn with_job(mut self, workgroups: [u32; 3], work: impl FnOnce(Job) -> Result<(), Error>) -> Result<(), Error> {
        let compute = self.compute;
        if workgroups.iter().map(|&count| u128::from(count)).product::<u128>() >= 1 << 62 {
            return Err(Error::new(ErrorKind::Signature, "a dispatch has fewer than 2^62 workgroups"));
        }
        let mut slices = Vec::new();
        for binding in &compute.bindings {
            let place = self.given.iter().position(|given| given.slot == binding.slot());
            let given = place.map(|place| self.given.swap_remove(place));
            let slice = given.ok_or_else(|| "is missing".to_owned()).and_then(|given| check(binding, given));
            slices.push(slice.map_err(|cause| Error::new(ErrorKind::Signature, format_args!("{binding} {cause}")))?);
        }
        // An atomic needs its word aligned, which a slice of bytes need not be.
        let mut copies: Vec<_> = slices.iter().map(|slice| aligned_copy(slice.bytes())).collect();
        let bound = slices.iter_mut().zip(&mut copies).map(|(slice, copy)| slice.reborrow(copy.as_deref_mut()));
        work(Job { compute, workgroups, bound: bound.collect() })?;
        for (slice, copy) in slices.into_iter().zip(copies) {
            if let (Passed::Exclusive { bytes, .. }, Some(copy)) = (slice.slice, copy) {
                bytes.copy_from_slice(&bytemuck::cast_slice(&copy)[..bytes.len()]);
            }
        }
        Ok(())
    }
}

fn check<'a>(binding: &Binding, Given { slice, extents, .. }: Given<'a>) -> Result<Bound<'a>, String> {
    let bound = match (slice.passed, binding.format(), extents) {
        (Passed::Word(_), ..) => return Err("takes a slice".into()),
        _ if slice.ty == Type::Bool => return Err("takes numbers, not booleans".into()),
        (Passed::Shared { .. }, ..) if binding.is_written() => {
            return Err("is written, so it takes a mutable slice".into());
        }
        (_, Some(_), None) => return Err("is a texture, and needs a size".into()),
        (_, None, Some(_)) => return Err("is a buffer, not a texture".into()),
        (slice, ..) => Bound { slice, extents: extents.unwrap_or([1; 3]) },
    };
    let texels: u128 = bound.extents.iter().map(|&extent| u128::from(extent)).product();
    let (bytes, least) = (bound.bytes().len(), binding.least_bytes() as u128 * texels.max(1));
    match bytes {
        _ if (bytes as u128) < least => Err(format!("is too short: it has {bytes} bytes, and needs at least {least}")),
        _ if bytes > Compute::BUFFER_LIMIT => Err(format!("is past the limit of {} bytes", Compute::BUFFER_LIMIT)),
        _ => Ok(bound),
    }
}

fn aligned_copy(bytes: &[u8]) -> Option<Vec<u32>> {
    (!bytes.as_ptr().cast::<u32>().is_aligned()).then(|| {
        let mut words = vec![0; bytes.len().div_ceil(4)];
        bytemuck::cast_slice_mut(&mut words)[..bytes.len()].copy_from_slice(bytes);
        words
    })
}
