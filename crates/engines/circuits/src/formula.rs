//! Trace formulas without alternation on machines and finite programs, beside the engines that list or rank their states.
//!
//! Those know how to report a fault, a model without a run, and runs that must go on for ever. So this one gives way there.

use twinproof_budget::Budget;
use twinproof_checker::circuit::{Invariant, Witness};
use twinproof_checker::programs::{self, Choices, Refutation};
use twinproof_checker::runs::Runs;
use twinproof_checker::{Evidence, Finding, Verdict};
use twinproof_miter::Product;
use twinproof_model::ltl::{Formula, Ltl};
use twinproof_model::{Halt, State, TraceFormula};

use crate::{Answer, METHODS, Method, solve};

/// Whether [`decide`] may have an answer.
pub fn applies(formula: &TraceFormula) -> bool {
    let are_all = |test: fn(&twinproof_model::System) -> bool| formula.prefix.iter().all(|run| test(&run.system));
    formula.assumed_form().is_some() && (are_all(|it| it.machine().is_some()) || are_all(|it| it.program().is_some()))
}

pub fn decide(formula: &TraceFormula, wants_certificate: bool, budget: &Budget) -> Result<Finding, Halt> {
    decide_by(formula, &METHODS, wants_certificate, budget)
}

/// The same with only these methods.
pub fn decide_by(
    formula: &TraceFormula,
    methods: &[Method],
    wants_certificate: bool,
    budget: &Budget,
) -> Result<Finding, Halt> {
    // Its cycles are not the observations of a program.
    let budget = &budget.aside();
    let (product, is_universal) = (Product::new(formula, budget)?, formula.prefix[0].universal);
    let gives_way = |reason: &str| Err(Halt::Unsupported(reason.into()));
    let stimulus = match solve(&product.miter, methods, wants_certificate, budget)? {
        Answer::Run(stimulus) => stimulus,
        Answer::Safe(facts) => {
            let any_run = if is_universal { Formula::FALSE } else { Formula::TRUE };
            let observed =
                TraceFormula::new(formula.prefix.clone(), Vec::new(), Ltl::default(), any_run, formula.ending);
            if let Answer::Safe(_) = solve(&Product::new(&observed, budget)?.miter, &METHODS, false, budget)? {
                return gives_way("a model has no run");
            }
            let may_stop = !product.is_total && formula.prefix[0].system.machine().is_some();
            let stops =
                "If the constraints leave a state without a step, a run that gets there counts as far as it gets.";
            let witness = (wants_certificate || !is_universal)
                .then(|| Witness::Invariant(Invariant::new(&product.miter, &facts)));
            return Ok(Finding {
                verdict: if is_universal { Verdict::Holds } else { Verdict::Violated },
                evidence: witness.map(|it| Evidence::Circuit(it.into())),
                notes: Vec::from_iter(may_stop.then(|| stops.into())),
            });
        }
    };
    let found = product.runs(formula, &stimulus, budget)?;
    if found.has_fault {
        return gives_way("the model may have a fault");
    } else if product.assumes_for_ever {
        return gives_way("the runs must go on for ever");
    }
    let observations = found.observations.len();
    let evidence = if formula.prefix[0].system.machine().is_some() {
        let positions =
            found.observations.into_iter().map(|states| states.into_iter().map(State::of_machine).collect());
        Evidence::Runs(Runs::new(positions.collect(), None))
    } else {
        let mut runs = Vec::new();
        for (run, program) in formula.prefix.iter().filter_map(|run| run.system.program()).enumerate() {
            let choices = found.models.iter().flat_map(|model| Choices::in_model(product.choices(run), model));
            let replayed = programs::Run::replay(program, choices.collect(), observations, budget)?;
            runs.push(replayed.ok_or_else(|| Halt::Internal("a run of the gates is none of the program".into()))?);
        }
        let (exclusion, explanation, alignment) = Default::default();
        Evidence::Programs(
            programs::Witness::Refutation(Refutation { observations, runs, exclusion, explanation, alignment }).into(),
        )
    };
    Ok(Finding {
        verdict: if is_universal { Verdict::Violated } else { Verdict::Holds },
        evidence: Some(evidence),
        notes: Vec::new(),
    })
}
