//! Addresses that stand for what has no code in the files: imports that nothing defines, and ifuncs.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use rustc_hash::FxHashMap;

use super::error::{Problem, refuse};
use crate::layout::STUBS;

const SPACING: u64 = 16;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Stub {
    Missing(String),
    /// With the index of its unit.
    Ifunc {
        unit: usize,
        resolver: u64,
    },
}

#[derive(Default)]
pub(super) struct Stubs {
    /// Each with the function that its resolver picked.
    list: Vec<(Stub, OnceLock<u64>)>,
    addresses: FxHashMap<Stub, u64>,
    /// The places that were relocated by an import that is missing and may be a variable, with its name.
    pub missing_data: BTreeMap<u64, String>,
}

impl Stubs {
    pub fn address(&mut self, stub: Stub) -> Result<u64, Problem> {
        let next = STUBS.start + SPACING * self.list.len() as u64;
        if next == STUBS.end {
            refuse!("there are more than {} ifuncs and undefined symbols", self.list.len());
        }
        Ok(*self.addresses.entry(stub).or_insert_with_key(|stub| {
            self.list.push((stub.clone(), OnceLock::new()));
            next
        }))
    }

    pub fn at(&self, address: u64) -> Option<&(Stub, OnceLock<u64>)> {
        let offset = address.checked_sub(STUBS.start).filter(|offset| offset % SPACING == 0)?;
        self.list.get(usize::try_from(offset / SPACING).ok()?)
    }

    /// The unit and the resolver of each ifunc, and where its choice goes.
    pub fn ifuncs(&self) -> impl Iterator<Item = (usize, u64, &OnceLock<u64>)> {
        self.list.iter().filter_map(|(stub, choice)| match *stub {
            Stub::Ifunc { unit, resolver } => Some((unit, resolver, choice)),
            Stub::Missing(_) => None,
        })
    }

    /// The function that an ifunc stands for, or else the address itself.
    pub fn follow(&self, address: u64) -> u64 {
        self.at(address).and_then(|(_, choice)| choice.get().copied()).unwrap_or(address)
    }
}
