//! A table of results that fills as they are asked for, even through a shared reference.

use std::hash::Hash;
use std::sync::{Mutex, PoisonError};

use rustc_hash::FxHashMap;

#[derive(Debug)]
pub struct Memo<K, V>(Mutex<FxHashMap<K, V>>);

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Eq + Hash, V: Clone> Memo<K, V> {
    /// The result for `key`. `compute` may ask for others.
    pub fn get(&self, key: K, compute: impl FnOnce() -> V) -> V {
        let table = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let known = table().get(&key).cloned();
        known.unwrap_or_else(|| {
            let value = compute();
            table().entry(key).or_insert(value).clone()
        })
    }
}
