//! Proofs that a [`Problem`] meets its aim. Their terms are in SMT-LIB, as [`twinproof_ir::Terms::text`] writes it.

use rustc_hash::FxHashMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use twinproof_ir::{Sort, Term};
use twinproof_model::Halt;
use twinproof_smt::{Solver, UNLIMITED};
use twinproof_symbolic::{Aim, Pace, Position, Problem, Unrolled, Unrolling, Watch};

use crate::{Rejection, confirm, invalid, require};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "ProgramProof")]
pub enum Proof {
    Bounded(Bounded),
    /// The existential runs can keep the play inside these regions, and it starts in one.
    Inductive(Vec<Region>),
}

/// The universal runs are short, and all of them have been looked at.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Bounded {
    /// Enough for every universal run.
    pub unrolling: Unrolling,
    /// What the existential runs need.
    pub reach: Unrolling,
    /// For each number of observations that the universal runs can make, the existential choices in terms of theirs.
    pub strategies: Vec<String>,
    /// The runs make more observations, but by then all have ended and only repeat themselves.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub settles: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Region {
    pub position: Position,
    pub pace: Pace,
    /// The invariant and the rank, over the state there.
    pub claims: String,
    /// The existential choices of the turn, in terms of the state and the universal choices.
    pub strategy: String,
}

/// The obligation that the formulas cannot hold together, at a `place` of a proof.
fn exclude(
    problem: &Problem,
    solver: &Solver,
    place: &str,
    formulas: &[Term],
    otherwise: &str,
) -> Result<(), Rejection> {
    let aim = match problem.aim {
        Aim::Keep => "the formula holds",
        Aim::NoFault => "there is no fault",
        Aim::Break { .. } => "the counterexample has no answer",
    };
    let duty = format!("in the proof that {aim}, {place}, it cannot be that {otherwise}");
    confirm(solver.discharge(&duty, formulas, UNLIMITED)?, otherwise)
}

/// Terms of these sorts, over no other variables than those `known`.
fn parse(
    solver: &Solver,
    text: &str,
    known: &[Term],
    sorts: impl Iterator<Item = Sort>,
) -> Result<Vec<Term>, Rejection> {
    let fits = |found: &Vec<Term>| found.iter().map(|term| solver.terms.sort(*term)).eq(sorts);
    solver.terms.parse(text, known).filter(fits).ok_or_else(|| invalid("one of its terms does not fit the model"))
}

/// The goal with a strategy put in for the choices.
fn played_out(
    solver: &Solver,
    goal: Term,
    choices: &[Term],
    strategy: &str,
    known: &[Term],
) -> Result<Term, Rejection> {
    let strategy = parse(solver, strategy, known, choices.iter().map(|choice| solver.terms.sort(*choice)))?;
    Ok(solver.terms.instance(goal, choices, &strategy))
}

impl Proof {
    pub fn proves(&self, problem: &Problem, solver: &Solver) -> Result<(), Rejection> {
        match (self, &problem.aim) {
            (Proof::Inductive(regions), _) => is_closed(regions, problem, solver),
            (Proof::Bounded(Bounded { unrolling, .. }), &Aim::Break { observations, .. }) => {
                let mut runs = Unrolled::new(problem, 0..problem.universal, *unrolling, &solver.terms);
                let (all, looping, _) = answers(problem, &mut runs, observations, solver)?;
                let place = "over all observations";
                exclude(
                    problem,
                    solver,
                    place,
                    &[solver.terms.or(all, looping)],
                    "an existential run may answer its runs",
                )
            }
            (Proof::Bounded(bounded), _) => bounded.proves(problem, solver),
        }
    }
}

/// For [`Aim::Break`], unrolls so many observations. Gives when the runs make them all without the body failing, when
/// one is left in a loop before it fails, and where the monitor then is.
pub fn answers(
    problem: &Problem,
    runs: &mut Unrolled,
    observations: usize,
    solver: &Solver,
) -> Result<(Term, Term, Watch), Halt> {
    let (terms, mut watch, mut so_far, mut looping) = (&solver.terms, Watch::default(), Term::TRUE, Term::FALSE);
    for seen in 0..observations {
        let layer = runs.extend(solver)?;
        looping = terms.or(looping, terms.and(so_far, layer.looping));
        let survives = watch.step(problem, &problem.observe(solver, &layer.states, seen)?.0, terms);
        so_far = terms.all([so_far, layer.reached, survives]);
    }
    Ok((so_far, looping, watch))
}

impl Bounded {
    fn proves(&self, problem: &Problem, solver: &Solver) -> Result<(), Rejection> {
        let (terms, mut watch, mut goal) = (&solver.terms, Watch::default(), Term::TRUE);
        let mut universal = Unrolled::new(problem, 0..problem.universal, self.unrolling, terms);
        let mut existential = Unrolled::new(problem, problem.universal..problem.machines.len(), self.reach, terms);
        let if_asked = |fault| if let Aim::NoFault = problem.aim { fault } else { Term::FALSE };
        for seen in 0.. {
            let place = format!("at observation {}", seen + 1);
            let exclude = |formulas: &[Term], otherwise| exclude(problem, solver, &place, formulas, otherwise);
            let (before, layer) = (universal.reached(seen, terms), universal.extend(solver)?);
            exclude(&[before, layer.looping], "a loop goes round more often than it was unrolled")?;
            exclude(&[before, if_asked(layer.fault)], "a run has a fault")?;
            let Some(strategy) = self.strategies.get(seen) else {
                exclude(&[before, layer.reached], "the runs make more observations than it covers")?;
                break;
            };
            let reply = existential.extend(solver)?;
            let (atoms, fault) = problem.observe(solver, &[layer.states, reply.states].concat(), seen)?;
            goal = terms.all([goal, reply.reached, watch.step(problem, &atoms, terms), terms.not(if_asked(fault))]);
            let played = played_out(solver, goal, &existential.variables(), strategy, &universal.variables())?;
            exclude(&[before, layer.reached, terms.not(played)], "its strategy lets the body fail")?;
            if self.settles && seen + 1 == self.strategies.len() {
                let is_settled = problem.is_settled(solver, &universal.layers, &existential.layers)?;
                let is_settled =
                    played_out(solver, is_settled, &existential.variables(), strategy, &universal.variables())?;
                return exclude(
                    &[before, layer.reached, terms.not(is_settled)],
                    "a run goes on past its last observation",
                );
            }
        }
        Ok(())
    }
}

fn is_closed(regions: &[Region], problem: &Problem, solver: &Solver) -> Result<(), Rejection> {
    let (terms, mut claims) = (&solver.terms, FxHashMap::default());
    for Region { position, pace, claims: text, .. } in regions {
        require(problem.allows(position, pace), "it names a place that does not exist, or lets the runs stall")?;
        let generic = problem.generic(terms, position);
        let both = parse(solver, text, &generic.parameters, [Sort::Bool, Sort::Int].into_iter())?;
        require(claims.insert(position, (generic, both[0], both[1])).is_none(), "it has two invariants for one place")?;
    }
    let (start, invariant, _) = claims.get(&problem.start()).ok_or_else(|| invalid("it leaves out the start"))?;
    exclude(
        problem,
        solver,
        "in the first region",
        &[start.typed, terms.not(*invariant)],
        "its invariant does not hold at the start",
    )?;
    for (number, Region { position, pace, strategy, .. }) in regions.iter().enumerate() {
        let (generic, invariant, rank) = &claims[position];
        let turn = problem.turn(solver, position, pace, *rank)?;
        let goal = turn.goal(terms, |reply| match claims.get(&reply.to) {
            Some((there, invariant, _)) => terms.instance(*invariant, &there.parameters, &reply.arguments),
            None => Term::FALSE,
        });
        let played =
            played_out(solver, goal, &turn.choices, strategy, &[&generic.parameters[..], &turn.variables].concat())?;
        let place = format!("in region {}", number + 1);
        exclude(
            problem,
            solver,
            &place,
            &[generic.typed, *invariant, terms.not(played)],
            "its invariant is not inductive",
        )?;
    }
    Ok(())
}
