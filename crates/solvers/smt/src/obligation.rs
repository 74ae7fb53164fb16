//! Proof obligations: formulas that must be unsatisfiable. Each is put to the solver, or listed in standard SMT-LIB.

use std::cell::RefCell;

use twinproof_ir::Term;
use twinproof_model::Halt;

use crate::{Answer, Process, Solver};

thread_local! {
    static LISTED: RefCell<Option<Vec<Obligation>>> = const { RefCell::new(None) };
}

/// A step of a proof that is left to a solver.
#[derive(Clone, Debug)]
pub struct Obligation {
    /// What it shows, in words. They may include the user's names.
    pub duty: String,
    /// SMT-LIB 2.6 with one `check-sat`, whose answer must be `unsat`.
    pub script: String,
}

/// Declarations and assertions, with their logic.
pub struct Script {
    pub logic: &'static str,
    pub commands: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Proved,
    Refuted,
    /// The solver gave up, crashed or reported an error.
    Open,
}

/// The obligations that `work` meets on this thread. They all pass unasked, so it cannot give back a verdict.
pub fn list_obligations<E>(work: impl FnOnce() -> Result<(), E>) -> Result<Vec<Obligation>, E> {
    /// Not even a panic may leave the thread taking obligations for granted.
    struct Listing;
    impl Drop for Listing {
        fn drop(&mut self) {
            LISTED.set(None);
        }
    }
    let _listing = Listing;
    LISTED.set(Some(Vec::new()));
    work().map(|()| LISTED.take().unwrap_or_default())
}

impl Script {
    fn text(&self) -> String {
        format!("(set-logic {})\n{}\n(check-sat)\n", self.logic, self.commands)
    }

    /// Lists it, if obligations are being listed.
    fn is_listed(&self, duty: &str) -> bool {
        let obligation = || Obligation { duty: duty.to_owned(), script: self.text() };
        LISTED.with_borrow_mut(|listed| listed.as_mut().map(|listed| listed.push(obligation())).is_some())
    }
}

impl Solver {
    /// Lists that the formulas cannot hold together, and tells whether obligations are being listed.
    pub fn list(&self, duty: &str, formulas: &[Term]) -> Result<bool, Halt> {
        Ok(LISTED.with_borrow(Option::is_some) && self.script(formulas)?.is_listed(duty))
    }

    /// The obligation that the formulas cannot hold together.
    pub fn discharge(&self, duty: &str, formulas: &[Term], effort: u32) -> Result<Status, Halt> {
        if self.list(duty, formulas)? {
            return Ok(Status::Proved);
        }
        Ok(match self.solve(formulas, effort)? {
            Answer::Unsat => Status::Proved,
            Answer::Sat(_) => Status::Refuted,
            Answer::Unknown => Status::Open,
        })
    }

    /// The same for a script with quantifiers. It resets the `process`, which is started if there is none.
    pub fn discharge_script(
        &self,
        duty: &str,
        script: &Script,
        effort: u32,
        process: &mut Option<Process>,
    ) -> Result<Status, Halt> {
        if script.is_listed(duty) {
            return Ok(Status::Proved);
        }
        let mut own = process.take().map_or_else(|| self.own_process(), Ok)?;
        let options = self.backend.installation().for_quantifiers;
        let commands = format!("(reset){options}{}{}", self.limits(effort), script.text());
        let status = match own.ask(&commands, &self.budget)?.as_deref() {
            Some("unsat") => Status::Proved,
            Some("sat") => Status::Refuted,
            _ => return Ok(Status::Open),
        };
        *process = Some(own);
        Ok(status)
    }
}
