//! Decides trace formulas on finite systems: any quantifier prefix, and any LTL body.
//!
//! The `encoding` crate turns the formula into a query over decision diagrams, which [`solve`] answers.

mod cases;
mod certificate;
mod copying;
mod duel;
mod explored;
mod game;
mod guessing;
mod machine;
mod paths;
mod race;
mod slices;
mod solve;
mod source;
mod subsets;

use twinproof_budget::{Budget, Stop};
use twinproof_checker::runs::{Runs, Search};
use twinproof_checker::{Evidence, Finding, Rejection, Verdict};
use twinproof_encoding::{Outline, Process, Query, distinct_systems, require_narrow};
use twinproof_model::runs::{self, NEEDS_ALL_RUNS};
use twinproof_model::wording::{empty_reason, no_certificate};
use twinproof_model::{Halt, Quantifier, TraceFormula};
use twinproof_source::Diagnostic;

use crate::certificate::Maker;
use crate::paths::Paths;
pub use crate::race::Method;
use crate::source::{Shape, Source, Stopping, Witness, lines, query, realize, shown};

/// The work that is spent on the certificate of a violation if nobody asked for one.
const AFFORDABLE_WORK: u64 = 1 << 20;

/// Gives [`Halt::Unsupported`] at once if a program's data is unbounded or too wide to list.
pub fn decide(formula: &TraceFormula, wants_certificate: bool, budget: &Budget) -> Result<Finding, Halt> {
    decide_by(formula, &Method::ALL, wants_certificate, budget)
}

/// The same with only these methods in the race. If all of them give up, it ends as if cancelled.
pub fn decide_by(
    formula: &TraceFormula,
    methods: &[Method],
    wants_certificate: bool,
    budget: &Budget,
) -> Result<Finding, Halt> {
    let (systems, positions) = distinct_systems(formula);
    systems.iter().filter(|system| system.machine().is_none()).try_for_each(|system| require_narrow(system))?;
    let outlines: Vec<_> = systems
        .iter()
        .map(|system| system.machine().map(|(program, machine)| Outline::new(program, machine)))
        .collect();
    let surveys = systems
        .iter()
        .zip(&outlines)
        .map(|(system, outline)| Source::survey(system, formula, outline.as_ref(), budget));
    let surveys = surveys.collect::<Result<Vec<_>, _>>()?;
    let sources: Vec<&(Source, Shape)> = positions.iter().map(|position| &surveys[*position]).collect();
    let fuel = (!wants_certificate).then_some(AFFORDABLE_WORK);
    let maker = Maker { surveys: &surveys, sources: &sources, fuel, budget };

    let mut notes = Vec::new();
    let shapes: Vec<_> = formula.prefix.iter().zip(sources.iter().map(|(_, shape)| shape)).collect();
    if let Some(run) = formula.misfit(|run| shapes[run].1.has_last_state) {
        return Err(Halt::Refused(runs::misfit(run).into()));
    }
    let asks_negation = asks_negation(formula, &shapes, &mut notes)?;
    let verdict = |holds| if holds { Verdict::Holds } else { Verdict::Violated };
    let without_runs = |verdict, proved: Option<(&Query, &[Method])>, mut notes: Vec<String>| {
        let certificate = (wants_certificate || verdict == Verdict::Violated).then(|| maker.certificate(proved, None));
        let certificate = certificate.and_then(|made| made.map_err(|stop| notes.push(uncertified(stop))).ok());
        Finding { verdict, evidence: certificate.map(|made| Evidence::Absence(made.into())), notes }
    };
    if let Some((run, shape)) = shapes.iter().find(|(_, shape)| !shape.has_run) {
        if formula.needs_runs && run.system.machine().is_none() || formula.heeds_stopped_runs() && !shape.is_restricted
        {
            return Err(Halt::Refused(runs::no_run(run).into()));
        }
        let kind = if shape.is_restricted { "fair run" } else { "run" };
        notes.push(empty_reason(&format!("no {kind} of `{}` gets to an observation", run.system.name())));
        return Ok(without_runs(verdict(run.universal), None, notes));
    }
    let asked = if asks_negation { formula.negated() } else { formula.clone() };
    let asked = asked.given_that(shapes.iter().any(|(_, shape)| shape.has_last_state));
    let query = query(&asked, &sources, budget)?;
    refuse_faults(&query, &sources, budget)?;
    let (witness, winner) = solve::solve(&query, methods, budget)?;
    let Some(witness) = witness else {
        // A shortcut has overtaken all others, so only it is asked for the certificate. Else none of them is.
        let is_asked = |method: &Method| if winner.is_shortcut() { *method == winner } else { !method.is_shortcut() };
        let provers: Vec<Method> = methods.iter().copied().filter(is_asked).collect();
        return Ok(without_runs(verdict(asks_negation), Some((&query, &provers)), notes));
    };
    let runs: Vec<_> = sources.iter().map(|(source, _)| source).zip(&query.copies).take(query.blocks[0].end).collect();
    let mut runs = realize(&witness, &runs, budget)?;
    if runs.is_none() {
        notes.push("The runs that show this take too long to repeat, so they are not shown.".into());
    }
    if let Some((run, stopping)) = first_stopping(&shapes).filter(|_| formula.heeds_stopped_runs()) {
        let found = runs.as_mut().ok_or_else(|| refusal(run, stopping, NEEDS_ALL_RUNS))?;
        match found.replay(formula, budget) {
            Ok(_) if found.search == Search::Stopping => return Err(refusal(run, stopping, NEEDS_ALL_RUNS)),
            Err(Rejection::Stopped(stop)) => return Err(stop.into()),
            // A run that does not replay is reported where all are replayed.
            _ => {}
        }
    }
    if let Some(runs) = runs.as_mut().filter(|_| wants_certificate)
        && needs_certificate(runs, formula, budget)
    {
        match maker.beside(runs, formula, methods) {
            Ok(certificate) => (runs.rest, runs.search) = (Some(certificate.into()), Search::Unfinished),
            Err(halt) => notes.push(format!("There is no certificate for the other runs, because {halt}.")),
        }
    }
    Ok(Finding { verdict: verdict(!asks_negation), evidence: runs.map(Evidence::Runs), notes })
}

fn uncertified(stop: Stop) -> String {
    match stop {
        Stop::Cancelled => {
            "That no run exists was not checked a second time. `--evidence` and `certify` do that.".into()
        }
        _ => no_certificate(stop),
    }
}

/// Whether the runs of the remaining quantifiers are too many for the checker to list, or alternate.
fn needs_certificate(runs: &mut Runs, formula: &TraceFormula, budget: &Budget) -> bool {
    runs.loops_to.is_some()
        && runs.count() < formula.prefix.len()
        && runs.replay(formula, budget).is_ok()
        && !matches!(runs.search, Search::Exhausted { .. })
}

fn first_stopping<'a>(shapes: &[(&'a Quantifier, &'a Shape)]) -> Option<(&'a Quantifier, &'a Stopping)> {
    let all = || shapes.iter().filter_map(|(run, shape)| Some((*run, shape.stopping.as_ref()?)));
    all().find(|(_, stopping)| !stopping.ends).or_else(|| all().next())
}

/// Whether the search is for a counterexample, and not for a witness. Fails if runs stop and the formula cannot say
/// what that means.
fn asks_negation(
    formula: &TraceFormula,
    shapes: &[(&Quantifier, &Shape)],
    notes: &mut Vec<String>,
) -> Result<bool, Halt> {
    let Some((run, stopping)) = first_stopping(shapes) else { return Ok(formula.prefix[0].universal) };
    let help = match formula.safety_form() {
        _ if shapes.iter().any(|(_, shape)| shape.is_restricted) => {
            "with fairness, or with inputs that cannot always be taken, every state needs a successor"
        }
        None => NEEDS_ALL_RUNS,
        Some((_, negates)) => {
            if !stopping.ends && !stopping.states.is_empty() {
                let (name, steps) = (run.system.name(), lines(&run.system, &stopping.states).join("; "));
                notes.push(format!("This run of `{name}` is cut off or hangs, and counts as far as it gets: {steps}."));
            }
            return Ok(!negates);
        }
    };
    Err(refusal(run, stopping, help))
}

fn refusal(run: &Quantifier, stopping: &Stopping, help: &str) -> Halt {
    let name = run.system.name();
    let error =
        Diagnostic::new(run.span, format!("this formula needs whole runs, and a run of `{name}` is cut off or hangs"));
    let error = match &stopping.states[..] {
        [] => error.note("it loops for ever before its first observation"),
        states => shown(error, "it may neither end nor be observed after these states", &run.system, states),
    };
    Halt::Refused(error.help(help).into())
}

/// Fails if the runs can together reach states in which an atom is a fault.
fn refuse_faults(query: &Query, sources: &[&(Source, Shape)], budget: &Budget) -> Result<(), Halt> {
    if !query.formula.atoms.iter().any(|atom| atom.can_fail()) {
        return Ok(());
    }
    let manager = &twinproof_bdd::Manager::new(budget);
    let encoded = query.encode(manager);
    let all = Process::product(manager, &encoded.runs);
    for (atom, fault) in query.faults(manager, &encoded.bits) {
        let Some(path) = (!fault.is_false()).then(|| all.find_path(&fault)).transpose()?.flatten() else { continue };
        let runs: Vec<_> = sources.iter().map(|(source, _)| source).zip(&query.copies).collect();
        let runs = realize(&Witness::read(&path, &encoded.bits)?, &runs, budget)?.expect("a path is not filled in");
        let fault = runs.fault_at_end(query.formula, atom, budget)?.expect("the diagrams agree with the evaluator");
        let mut error = Diagnostic::new(fault.span, format!("the formula has a fault: {fault}"));
        for (number, run) in query.formula.prefix.iter().enumerate() {
            let states: Vec<_> = runs.positions.iter().map(|states| states[number].clone()).collect();
            error = shown(error, &format!("`{}` gets there so", run.name), &run.system, &states);
        }
        return Err(Halt::Refused(error.into()));
    }
    Ok(manager.check()?)
}
