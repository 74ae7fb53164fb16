//! The solvers that can be asked, and all that differs between them. The rest is SMT-LIB 2.6.

use std::cell::Cell;
use std::path::PathBuf;
use std::time::Duration;

thread_local! {
    static CURRENT: Cell<Option<Backend>> = const { Cell::new(None) };
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Backend {
    #[default]
    Z3,
    /// It solves no Horn clauses and reports no work, so it serves the checker and not the engines.
    Cvc5,
}

/// How a solver is found and started.
pub(crate) struct Installation {
    pub name: &'static str,
    /// The major version that Twinproof is tested with.
    pub version: &'static str,
    pub how_to_get_it: &'static str,
    pub variable: &'static str,
    pub arguments: &'static [&'static str],
    /// The first commands.
    pub prelude: &'static str,
    /// The options for quantifiers over uninterpreted sorts.
    pub for_quantifiers: &'static str,
}

/// Without `set-logic`, Z3 picks its methods by the formula.
const Z3: Installation = Installation {
    name: "Z3",
    version: "5",
    how_to_get_it: "install it with `pip install \"z3-solver==5.*\"`",
    variable: "TWINPROOF_Z3",
    arguments: &["-in"],
    prelude: "",
    for_quantifiers: "",
};

const CVC5: Installation = Installation {
    name: "cvc5",
    version: "1",
    how_to_get_it: "install your system's package `cvc5`",
    variable: "TWINPROOF_CVC5",
    arguments: &["--lang=smt2", "--incremental"],
    prelude: "(set-option :print-success false)(set-option :produce-models true)(set-logic ALL)",
    for_quantifiers: "(set-option :print-success false)(set-option :finite-model-find true)",
};

impl Backend {
    /// Has this solver answer the questions that `work` asks on this thread.
    pub fn serve<T>(self, work: impl FnOnce() -> T) -> T {
        let before = CURRENT.replace(Some(self));
        let result = work();
        CURRENT.set(before);
        result
    }

    /// The solver that [serves](Self::serve) this thread, if one was named.
    pub fn chosen() -> Option<Self> {
        CURRENT.get()
    }

    pub(crate) fn installation(self) -> &'static Installation {
        match self {
            Backend::Z3 => &Z3,
            Backend::Cvc5 => &CVC5,
        }
    }

    /// The commands that limit the next check. An effort of 0 is none.
    pub(crate) fn limits(self, effort: u32, time: Option<Duration>) -> String {
        let time = time.and_then(|time| u32::try_from(time.as_millis()).ok());
        match self {
            Backend::Z3 => format!("(set-option :rlimit {effort})(set-option :timeout {})", time.unwrap_or(u32::MAX)),
            Backend::Cvc5 => {
                format!(
                    "(set-option :reproducible-resource-limit {effort})(set-option :tlimit-per {})",
                    time.unwrap_or(0)
                )
            }
        }
    }

    /// After a `push`, Z3's `check-sat` no longer turns words into bits.
    pub(crate) fn check_sat(self, is_only_words: bool) -> &'static str {
        if self == Backend::Z3 && is_only_words { "(check-sat-using qfbv)" } else { "(check-sat)" }
    }
}

impl Installation {
    pub fn program(&self) -> PathBuf {
        twinproof_child::locate(&self.name.to_lowercase(), self.variable)
    }
}
