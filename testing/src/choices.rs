//! Random choices that can be undone one at a time, which is how a failure shrinks.
//!
//! Choices form a tree. Each is a hash of its place in that tree, so silencing one part leaves the others as they
//! were. A silenced choice is zero, and generators put their simplest alternative first.

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};

/// A seed, and the choices that are silenced.
#[derive(Clone, Debug)]
pub struct Choices {
    /// The scope that is open, the next place in it, and whether it is silenced.
    scope: (u64, u64, bool),
    silenced: BTreeSet<u64>,
    /// The places that gave something other than zero, each scope before its contents.
    made: Vec<u64>,
}

impl Choices {
    /// The choices that follow from `seed`.
    pub fn new(seed: u64) -> Self {
        Self { scope: (seed, 0, false), silenced: BTreeSet::new(), made: Vec::new() }
    }

    /// Silences as many choices as it can while `still_fails` holds for what they generate.
    pub fn shrink(mut self, mut still_fails: impl FnMut(&mut Self) -> bool) -> Self {
        let mut probe = self.clone();
        still_fails(&mut probe);
        let (mut made, mut tried) = (probe.made, BTreeSet::new());
        while let Some(place) = made.iter().copied().find(|&place| tried.insert(place)) {
            let mut simpler = self.clone();
            simpler.silenced.insert(place);
            if still_fails(&mut simpler) {
                (self.silenced, made) = (simpler.silenced, simpler.made);
            }
        }
        self
    }

    /// The next place, unless it is silenced.
    fn next(&mut self) -> Option<u64> {
        let mut hasher = DefaultHasher::new();
        (self.scope.0, self.scope.1).hash(&mut hasher);
        self.scope.1 += 1;
        Some(hasher.finish()).filter(|place| !self.scope.2 && !self.silenced.contains(place))
    }

    /// Opens a scope, and returns what [`Choices::close`] takes.
    pub(crate) fn open(&mut self) -> (u64, u64, bool) {
        let place = self.next();
        self.made.extend(place);
        std::mem::replace(&mut self.scope, (place.unwrap_or(0), 0, place.is_none()))
    }

    pub(crate) fn close(&mut self, outer: (u64, u64, bool)) {
        self.scope = outer;
    }

    /// A number below `count`.
    pub(crate) fn below(&mut self, count: usize) -> usize {
        let place = self.next().filter(|place| !place.is_multiple_of(count as u64));
        self.made.extend(place);
        (place.unwrap_or(0) % count as u64) as usize
    }

    /// True so many times in a hundred.
    pub(crate) fn chance(&mut self, percent: usize) -> bool {
        let place = self.next().filter(|place| place % 100 < percent as u64);
        self.made.extend(place);
        place.is_some()
    }

    pub(crate) fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.below(options.len())].clone()
    }

    /// One of `options`, as often as its weight says.
    pub(crate) fn weighted<T: Clone>(&mut self, options: &[(usize, T)]) -> T {
        let mut left = self.below(options.iter().map(|(weight, _)| weight).sum());
        let found = options.iter().find(|(weight, _)| left.checked_sub(*weight).map(|rest| left = rest).is_none());
        found.expect("the draw is below the total").1.clone()
    }
}
