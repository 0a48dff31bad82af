//! The walk from a pointer back to the object that it points into.

use smallvec::SmallVec;

use crate::ir::Object;

/// A pointer with more possible sources than this may point anywhere.
const MOST_SOURCES: usize = 64;

/// Where one pointer comes from.
pub enum Source<P> {
    /// It points into what one of these does.
    Derived(SmallVec<[P; 2]>),
    /// The walk ends here.
    Root(Object),
}

/// The one object that all of `pointers` point into, where `source` says what each is made from.
pub fn base_object<P: Copy + PartialEq>(
    pointers: impl IntoIterator<Item = P>,
    mut source: impl FnMut(P) -> Source<P>,
) -> Object {
    let (mut pending, mut seen) = (SmallVec::<[P; 8]>::from_iter(pointers), SmallVec::<[P; 8]>::new());
    let mut common = None;
    while let Some(pointer) = pending.pop() {
        if seen.contains(&pointer) {
            continue;
        } else if seen.len() + pending.len() > MOST_SOURCES {
            return Object::Unknown;
        }
        seen.push(pointer);
        match (source(pointer), common) {
            (Source::Derived(sources), _) => pending.extend(sources),
            // Nothing tells two ordinary arguments apart, so either stands for both.
            (Source::Root(Object::Argument(_)), Some(Object::Argument(_))) => {}
            (Source::Root(object), _) if common.is_none_or(|common| common == object) => common = Some(object),
            (Source::Root(_), _) => return Object::Unknown,
        }
    }
    common.unwrap_or_default()
}
