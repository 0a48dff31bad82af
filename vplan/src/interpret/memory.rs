//! Memory as a set of bounded objects at addresses of the caller's choice.

use std::cell::Cell;
use std::ops::Range;

use super::{Cause, Lane};

/// The least size of a page on any target.
pub const PAGE_BYTES: u64 = 4096;

/// The objects that a run can touch. Arrays that overlap are parts of one object.
#[derive(Debug, Default)]
pub struct Memory<'a> {
    regions: Vec<Region<'a>>,
}

/// One object.
#[derive(Debug)]
pub struct Region<'a> {
    address: u64,
    bytes: Bytes<'a>,
    marks: Vec<u8>,
    reached: Cell<Option<(usize, usize)>>,
}

const WRITTEN: u8 = 1;
const POISON: u8 = 2;

#[derive(Debug)]
enum Bytes<'a> {
    Owned(Vec<u8>),
    Constant(Vec<u8>),
    Shared(&'a [u8]),
    Exclusive(&'a mut [u8]),
}

impl Bytes<'_> {
    fn get(&self) -> &[u8] {
        match self {
            Self::Owned(bytes) | Self::Constant(bytes) => bytes,
            Self::Shared(bytes) => bytes,
            Self::Exclusive(bytes) => bytes,
        }
    }

    fn get_mut(&mut self) -> Option<&mut [u8]> {
        match self {
            Self::Owned(bytes) => Some(bytes),
            Self::Exclusive(bytes) => Some(bytes),
            Self::Constant(_) | Self::Shared(_) => None,
        }
    }
}

impl Region<'_> {
    /// Where it starts.
    pub fn address(&self) -> u64 {
        self.address
    }

    /// What it holds.
    pub fn bytes(&self) -> &[u8] {
        self.bytes.get()
    }

    /// Whether a store has touched the byte at `offset`, even if it wrote what was there.
    pub fn is_written(&self, offset: usize) -> bool {
        self.marks[offset] & WRITTEN != 0
    }

    /// Whether the byte at `offset` is poison.
    pub fn is_poison(&self, offset: usize) -> bool {
        self.marks[offset] & POISON != 0
    }

    /// The offsets that accesses and in-bounds pointers have reached: the least part of it that would have done.
    pub fn reached(&self) -> Option<Range<usize>> {
        self.reached.get().map(|(start, end)| start..end)
    }

    fn reach(&self, span: &Range<usize>) {
        let (start, end) = self.reached.get().unwrap_or((span.start, span.end));
        self.reached.set(Some((start.min(span.start), end.max(span.end))));
    }

    /// The offsets of these bytes, if it has them all.
    fn span(&self, address: u64, bytes: u32) -> Option<Range<usize>> {
        let start = usize::try_from(address.checked_sub(self.address)?).ok()?;
        let end = start.checked_add(bytes as usize)?;
        (end <= self.marks.len()).then_some(start..end)
    }

    fn overlaps(&self, addresses: Range<u64>) -> bool {
        self.address < addresses.end && addresses.start < self.address.saturating_add(self.marks.len() as u64)
    }
}

impl<'a> Memory<'a> {
    /// Memory with no object in it.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds an object.
    pub fn add(&mut self, address: u64, bytes: Vec<u8>) {
        self.push(address, Bytes::Owned(bytes), 0);
    }

    /// Adds the caller's slice as an object that can only be read.
    pub fn wrap(&mut self, address: u64, bytes: &'a [u8]) {
        self.push(address, Bytes::Shared(bytes), 0);
    }

    /// Adds the caller's slice as an object that stores change in place.
    pub fn wrap_mut(&mut self, address: u64, bytes: &'a mut [u8]) {
        self.push(address, Bytes::Exclusive(bytes), 0);
    }

    /// The objects, in the order they were added.
    pub fn regions(&self) -> &[Region<'a>] {
        &self.regions
    }

    /// The start of a page from which `bytes` are free, with a free page on either side.
    pub fn free_address(&self, bytes: usize) -> u64 {
        let mut address = 1 << 24;
        let surroundings = |address| address - PAGE_BYTES..address + bytes as u64 + 2 * PAGE_BYTES;
        while let Some(taken) = self.regions.iter().rfind(|region| region.overlaps(surroundings(address))) {
            address = (taken.address + taken.marks.len() as u64 + PAGE_BYTES).next_multiple_of(PAGE_BYTES);
        }
        address
    }

    /// The little-endian number in the 1 to 8 `bytes` at `address`.
    pub fn load(&self, address: u64, bytes: u32) -> Result<Lane, Cause> {
        let (place, span) = self.find(address, bytes)?;
        let region = &self.regions[place];
        let is_poison = region.marks[span.clone()].iter().any(|marks| marks & POISON != 0);
        Ok((!is_poison).then(|| region.bytes()[span].iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte))))
    }

    /// Writes the low 1 to 8 `bytes` of `lane` at `address`.
    pub fn store(&mut self, address: u64, bytes: u32, lane: Lane) -> Result<(), Cause> {
        let (place, span) = self.find(address, bytes)?;
        let region = &mut self.regions[place];
        let contents = region.bytes.get_mut().ok_or(Cause::ReadOnly(address))?;
        contents[span.clone()].copy_from_slice(&lane.unwrap_or(0).to_le_bytes()[..span.len()]);
        region.marks[span].fill(if lane.is_some() { WRITTEN } else { WRITTEN | POISON });
        Ok(())
    }

    /// Whether both addresses are within one object or just past it.
    pub(super) fn share_object(&self, first: u64, second: u64) -> bool {
        self.regions.iter().any(|region| {
            let spans = region.span(first, 0).zip(region.span(second, 0));
            spans.inspect(|(first, second)| [first, second].into_iter().for_each(|span| region.reach(span))).is_some()
        })
    }

    /// Whether the page with this number holds part of an object, so that hardware can read all of it.
    pub(super) fn is_mapped(&self, page: u64) -> bool {
        let start = page * PAGE_BYTES;
        self.regions.iter().any(|region| region.overlaps(start..start.saturating_add(PAGE_BYTES)))
    }

    pub(super) fn stack_slot(&mut self, bytes: usize) -> u64 {
        self.push(self.free_address(bytes), Bytes::Owned(vec![0; bytes]), POISON)
    }

    pub(super) fn symbol(&mut self, symbol: &crate::ir::Symbol) -> u64 {
        let contents = symbol.contents.clone().unwrap_or_default();
        self.push(self.free_address(contents.len()), Bytes::Constant(contents), 0)
    }

    /// Drops the objects that a run added for itself.
    pub(super) fn release_from(&mut self, count: usize) {
        self.regions.truncate(count);
    }

    fn push(&mut self, address: u64, bytes: Bytes<'a>, marks: u8) -> u64 {
        self.regions.push(Region { address, marks: vec![marks; bytes.get().len()], bytes, reached: Cell::new(None) });
        address
    }

    fn find(&self, address: u64, bytes: u32) -> Result<(usize, Range<usize>), Cause> {
        let mut regions = self.regions.iter().enumerate();
        let found = regions.find_map(|(place, region)| Some((place, region.span(address, bytes)?)));
        found.inspect(|(place, span)| self.regions[*place].reach(span)).ok_or(Cause::OutOfBounds { address, bytes })
    }
}
