//! A protocol that is given in first-order logic, and what a search for its invariant may lean on.

use twinproof_source::Span;

use super::{Formula, Symbol, TransitionSystem};

/// Closed formulas about the states at one location. No verdict rests on one that has not been proved.
#[derive(Clone, Debug, Default)]
pub struct Advice {
    pub location: usize,
    /// The way there makes them true, and no step changes that.
    pub axioms: Vec<Formula>,
    /// The user holds them to be invariants.
    pub lemmas: Vec<Formula>,
    /// They are worth a try.
    pub hints: Vec<Formula>,
    /// Each of these relations holds the members of one sort that matter.
    pub live: Vec<Symbol>,
}

/// A formula with its place in a file.
#[derive(Clone, Debug)]
pub struct Statement {
    pub name: Option<String>,
    pub span: Span,
    pub formula: Formula,
}

/// The claim that its `safety` holds in every reachable state, for all sizes.
#[derive(Clone, Debug)]
pub struct Protocol {
    /// Its first edge is the start.
    pub system: TransitionSystem,
    pub advice: Advice,
    pub safety: Vec<Statement>,
    pub lemmas: Vec<Statement>,
    /// For each edge, the inputs that its name takes.
    pub parameters: Vec<Vec<Symbol>>,
    /// The file has no `safety`, so its `invariant`s are the claim.
    pub claims_lemmas: bool,
    /// How many of its declarations make other claims.
    pub unchecked: usize,
}

impl Protocol {
    /// The location after the start.
    pub const RUNNING: usize = 1;
}
