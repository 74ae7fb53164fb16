//! What every engine says of a formula that has no meaning on the runs that it finds.

use twinproof_source::{Diagnostic, Span};

use crate::Quantifier;

/// The help for a formula on runs that are cut or hang.
pub const NEEDS_ALL_RUNS: &str = "to count such a run, let it end or be observed in each round; to pass over it, start with `forall`, put any `exists` after that, and use no `eventually` or `until`";

/// The error for a [`super::Misfit`].
pub fn misfit(run: &Quantifier) -> Diagnostic {
    let name = run.system.name();
    let error =
        Diagnostic::new(run.span, format!("a run of `{name}` can end, and these quantifiers give that no meaning"));
    let error = error.note("only after `forall`s is it settled that an `exists` run may not end before them");
    error.help("let the runs go on for ever with `loop { observe; }` or a loop at each last state, or write `forall`s, then `exists`s, with `!` in front if need be")
}

/// For a formula that would be decided by there being no run.
pub fn no_run(run: &Quantifier) -> Diagnostic {
    let name = run.system.name();
    let error = Diagnostic::new(run.span, format!("no run of `{name}` gets to an observation, so this says nothing"));
    error.help("look for an `assume` that cannot hold, or a loop in front of the first `observe;`")
}

/// For an assignment that the property would not see. A formula names the run that it is in.
pub fn unobserved(assignment: Span, run: Option<&Quantifier>) -> Diagnostic {
    let mut error = Diagnostic::new(assignment, "no observation can follow this assignment");
    if let Some(run) = run {
        error = error.label(run.span, "this run would never show it, and the formula reads the variable");
    }
    error.help("to see the new value put `observe;` after it; otherwise take it out")
}
