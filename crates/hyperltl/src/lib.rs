//! Decides trace formulas on finite systems: any quantifier prefix, and any LTL body.
//!
//! Each run becomes a process over decision diagrams, and the formula a [`query`] that [`solve`] answers.

mod compile;
mod game;
mod layout;
mod listing;
mod machine;
mod number;
mod paths;
mod process;
mod query;
mod race;
mod reading;
mod solve;
mod source;
mod subsets;
mod tableau;
mod trees;

use twinproof_budget::Budget;
use twinproof_evidence::{Evidence, Finding, Verdict};
use twinproof_model::wording::empty_reason;
use twinproof_model::{Expr, Halt, Quantifier, System, TraceFormula};
use twinproof_source::Diagnostic;

use crate::machine::Outline;
use crate::process::Process;
use crate::query::{Query, Witness};
pub use crate::solve::Method;
use crate::source::{Shape, Source, lines, realize, shown};

/// Gives [`Halt::Unsupported`] at once if a program's data is unbounded or too wide to list.
pub fn decide(formula: &TraceFormula, budget: &Budget) -> Result<Finding, Halt> {
    decide_by(formula, &[Method::Subsets, Method::Game], budget)
}

/// The same with only these methods in the race. Each is complete.
pub fn decide_by(formula: &TraceFormula, methods: &[Method], budget: &Budget) -> Result<Finding, Halt> {
    let mut systems: Vec<&System> = Vec::new();
    for Quantifier { system, .. } in &formula.prefix {
        if system.machine().is_none() {
            listing::require_narrow(system)?;
        }
        systems.extend((!systems.iter().any(|known| known.is(system))).then_some(system));
    }
    let outlines: Vec<_> = systems
        .iter()
        .map(|system| system.machine().map(|(program, machine)| Outline::new(program, machine)))
        .collect();
    let surveys =
        systems.iter().zip(&outlines).map(|(system, outline)| Source::survey(system, outline.as_ref(), budget));
    let surveys = surveys.collect::<Result<Vec<_>, _>>()?;
    let survey_of =
        |run: &Quantifier| &surveys[systems.iter().position(|known| known.is(&run.system)).expect("it is listed")];
    let sources: Vec<&(Source, Shape)> = formula.prefix.iter().map(survey_of).collect();

    let mut notes = Vec::new();
    let shapes: Vec<_> = formula.prefix.iter().zip(sources.iter().map(|(_, shape)| shape)).collect();
    let asks_negation = asks_negation(formula, &shapes, &mut notes)?;
    let verdict = |holds| if holds { Verdict::Holds } else { Verdict::Violated };
    if let Some((run, shape)) = shapes.iter().find(|(_, shape)| !shape.has_run) {
        let kind = if shape.is_restricted { "fair run" } else { "run" };
        notes.push(empty_reason(&format!("no {kind} of `{}` gets to an observation", run.system.name())));
        return Ok(Finding { verdict: verdict(run.universal), evidence: None, notes });
    }
    let asked = if asks_negation { formula.negated() } else { formula.clone() };
    let query = Query::new(&asked, &sources, budget)?;
    refuse_faults(&query, &sources, budget)?;
    let witness = solve::solve(&query, methods, budget)?;
    let runs: Vec<_> = sources.iter().map(|(source, _)| source).zip(&query.copies).take(query.blocks[0].end).collect();
    let evidence = witness.as_ref().map(|witness| realize(witness, &runs, budget)).transpose()?.flatten();
    if evidence.is_none() {
        notes.push(match witness {
            Some(_) => "The runs that show this take too long to repeat, so they are not shown.".into(),
            None => "All runs were searched. There is no certificate for that.".into(),
        });
    }
    Ok(Finding { verdict: verdict(witness.is_some() != asks_negation), evidence: evidence.map(Evidence::Runs), notes })
}

/// Whether the search is for a counterexample, and not for a witness. Fails if runs end and the formula cannot say
/// what that means.
fn asks_negation(
    formula: &TraceFormula,
    shapes: &[(&Quantifier, &Shape)],
    notes: &mut Vec<String>,
) -> Result<bool, Halt> {
    let Some((run, ending)) = shapes.iter().find_map(|(run, shape)| Some((run, shape.ending.as_ref()?))) else {
        return Ok(formula.prefix[0].universal);
    };
    let name = run.system.name();
    let help = match formula.safety_form() {
        _ if shapes.iter().any(|(_, shape)| shape.is_restricted) => {
            "with fairness, or with inputs that cannot always be taken, every state needs a successor"
        }
        None => {
            "let it go on for ever, or write `forall`s, then `exists`s, then a body without `eventually` and `until`"
        }
        Some((_, negates)) => {
            let steps = lines(&run.system, ending).join("; ");
            notes.push(format!("Runs are read for as long as they last, since this run of `{name}` ends: {steps}."));
            return Ok(!negates);
        }
    };
    let error = Diagnostic::new(
        run.span,
        format!("this formula is about runs that go on for ever, and a run of `{name}` ends"),
    );
    Err(Halt::Refused(shown(error, "nothing follows the last of these states", &run.system, ending).help(help).into()))
}

/// Fails if the runs can together reach states in which an atom is a fault.
fn refuse_faults(query: &Query, sources: &[&(Source, Shape)], budget: &Budget) -> Result<(), Halt> {
    let risky: Vec<&Expr> = query.formula.atoms.iter().filter(|atom| atom.can_fail()).collect();
    if risky.is_empty() {
        return Ok(());
    }
    let manager = &race::manager(budget);
    let encoded = query.encode(manager);
    let all = Process::product(manager, &encoded.runs);
    for (atom, (_, fault)) in risky.iter().zip(query.conditions(manager, &encoded.bits, &risky)) {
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
