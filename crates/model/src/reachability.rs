//! The claim that something can happen, with which a model tests itself.

use crate::{EventSet, Expr, Property, System};

#[derive(Clone, Debug)]
pub enum Reachability {
    /// Some run of an event system gets there.
    Target(System, Target),
    /// This claim, that the condition is never true, is violated. Its engine and its evidence serve as they are.
    Breach(Property),
}

#[derive(Clone, Debug)]
pub enum Target {
    /// A formula over one state.
    Condition(Expr),
    Event(EventSet),
}

impl Property {
    /// The property that the evidence for this one is about: itself, or the claim of a [`Reachability::Breach`].
    pub fn searched(&self) -> &Property {
        match self {
            Property::Reachable(claim) if let Reachability::Breach(never) = &**claim => never,
            _ => self,
        }
    }
}
