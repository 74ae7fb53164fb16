//! A table about systems, in which the clones of a system are one key.

use rustc_hash::FxHashMap;
use twinproof_model::{System, SystemKind};

/// It keeps each system alive, so that no other can take its address.
pub struct BySystem<T>(FxHashMap<*const SystemKind, (System, T)>);

impl<T> BySystem<T> {
    pub fn new() -> Self {
        Self(FxHashMap::default())
    }

    pub fn get(&self, system: &System) -> Option<&T> {
        self.0.get(&std::ptr::from_ref(system.kind())).map(|(_, value)| value)
    }

    pub fn get_or_insert_with(&mut self, system: &System, value: impl FnOnce() -> T) -> &T {
        &self.0.entry(system.kind()).or_insert_with(|| (system.clone(), value())).1
    }

    pub fn insert(&mut self, system: &System, value: T) {
        self.0.insert(system.kind(), (system.clone(), value));
    }
}
