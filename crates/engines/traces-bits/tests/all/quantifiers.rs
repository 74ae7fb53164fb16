//! Random formulas on random systems, as automata and as machines, by each method.

use std::sync::Arc;

use fastrand::Rng;
use fixedbitset::FixedBitSet;
use twinproof_budget::Budget;
use twinproof_checker::runs::{Runs, Search};
use twinproof_checker::{Evidence, Verdict, verify};
use twinproof_model::ltl::{Formula, Ltl};
use twinproof_model::{
    Automaton, Edge, Events, Expr, ExprKind, Graph, Halt, Property, Quantifier, State, System, SystemKind,
    TraceFormula, Type, Value,
};
use twinproof_source::Span;
use twinproof_traces_bits::{Method, decide_by};

use crate::shortcuts::found_by;

const STATES: usize = 4;

/// The two atoms of a run are the bits of its state.
#[derive(Debug)]
struct Plain {
    initial: Vec<usize>,
    successors: Vec<Vec<usize>>,
    is_machine: bool,
    fair: Option<usize>,
}

/// The states, and where the last leads.
type Lasso = (Vec<usize>, usize);

impl Plain {
    fn new(rng: &mut Rng, successors: impl Fn(&mut Rng, usize) -> Vec<usize>, may_be_fair: bool) -> Self {
        let (initial, is_machine) = (vec![0, rng.usize(..STATES)], rng.bool());
        let fair = (is_machine && may_be_fair && rng.u8(..3) == 0).then(|| rng.usize(..STATES));
        Self { initial, successors: (0..STATES).map(|state| successors(rng, state)).collect(), is_machine, fair }
    }

    fn system(&self) -> System {
        if !self.is_machine {
            let edges = (0..)
                .zip(&self.successors)
                .flat_map(|(from, all)| all.iter().map(move |to| (from, Edge { label: 0, target: *to as u32 })));
            let graph = Graph::from_transitions(
                edges,
                self.initial.iter().map(|s| *s as u32).collect(),
                FixedBitSet::with_capacity(STATES),
            );
            return System::new("A", SystemKind::Automaton(Automaton::new(graph, Events::default(), None).into()));
        }
        let steps = self
            .successors
            .iter()
            .enumerate()
            .flat_map(|(from, all)| all.iter().map(move |to| format!("| s = {from} & next(s) = {to}")));
        let fairness = self.fair.map(|state| format!("FAIRNESS s != {state}")).unwrap_or_default();
        let (steps, start) = (steps.collect::<String>(), self.initial[1]);
        let is_frozen = self.successors.iter().enumerate().all(|(from, all)| all.iter().all(|to| to / 2 == from / 2));
        let section = if is_frozen { "FROZENVAR" } else { "VAR" };
        crate::machine(&format!(
            "MODULE main VAR low: boolean; {section} h: 0..2; DEFINE high := h = 2; s := h + toint(low);
             INVAR h != 1 INIT s in {{0, {start}}} TRANS FALSE {steps} {fairness}"
        ))
    }

    fn state(&self, state: usize) -> State {
        if self.is_machine {
            State::of_machine(vec![Value::Bool(state % 2 == 1), Value::int(state & 2)])
        } else {
            State::Numbered(state as u32)
        }
    }

    fn paths(&self, length: usize) -> Vec<Vec<usize>> {
        let longer = |path: &Vec<usize>| {
            // An automaton's run stays in a state without a step, and a machine's is cut there.
            let last = path[path.len() - 1];
            let stays = (!self.is_machine && self.successors[last].is_empty()).then_some(&last);
            self.successors[last].iter().chain(stays).map(|next| [&path[..], &[*next]].concat()).collect::<Vec<_>>()
        };
        let mut paths = (1..length)
            .fold(self.initial.iter().map(|state| vec![*state]).collect::<Vec<_>>(), |paths, _| {
                paths.iter().flat_map(longer).collect()
            });
        paths.sort();
        paths.dedup();
        paths
    }

    /// The fair lassos with so many states.
    fn lassos(&self, length: usize) -> Vec<Lasso> {
        let all = self.paths(length).into_iter().flat_map(|path| (0..length).map(move |start| (path.clone(), start)));
        let closes = |(path, start): &Lasso| self.successors[path[length - 1]].contains(&path[*start]);
        all.filter(closes)
            .filter(|(path, start)| path[*start..].iter().any(|state| Some(*state) != self.fair))
            .collect()
    }
}

fn body(ltl: &mut Ltl, rng: &mut Rng, runs: usize, depth: u32, is_safety: bool) -> Formula {
    let sign = |rng: &mut Rng, formula: Formula| if rng.bool() { !formula } else { formula };
    if depth == 0 {
        let [a, b] = [(); 2].map(|()| ltl.atom(rng.usize(..2 * runs)));
        let leaf = if rng.bool() { a } else { ltl.iff(a, b) };
        return sign(rng, leaf);
    }
    let [a, b] = [depth - 1, rng.u32(..depth)].map(|depth| body(ltl, rng, runs, depth, is_safety));
    let formula = match rng.u8(..if is_safety { 5 } else { 6 }) {
        0 => ltl.and(a, b),
        1 => ltl.or(a, b),
        2 => ltl.next(a),
        3 => ltl.always(a),
        4 => ltl.unless(a, b),
        _ => {
            let again = ltl.eventually(a);
            ltl.always(again)
        }
    };
    if is_safety { formula } else { sign(rng, formula) }
}

fn formula(rng: &mut Rng, plains: &[Plain], universal: &[bool], is_safety: bool) -> TraceFormula {
    let (span, mut ltl, mut prefix, mut atoms) = (Span::default(), Ltl::default(), Vec::new(), Vec::new());
    for (part, plain) in plains.iter().enumerate() {
        let system = plain.system();
        atoms.extend([[1, 3], [2, 3]].into_iter().enumerate().map(|(bit, states)| {
            let kind = match system.machine() {
                Some(_) if bit == 0 => ExprKind::Variable { part, variable: 0 },
                Some((_, machine)) => {
                    ExprKind::Call { part, function: machine.definitions[0].clone(), arguments: Vec::new() }
                }
                None => ExprKind::Among { part, states: Arc::new(states.into_iter().collect()) },
            };
            Expr::new(kind, Type::Bool, span)
        }));
        prefix.push(Quantifier::new(universal[part], &part.to_string(), system, part, span));
    }
    let body = body(&mut ltl, rng, plains.len(), 3, is_safety);
    TraceFormula::new(prefix, atoms, ltl, body, twinproof_model::Ending::Stays)
}

/// Whether it holds, with the runs that show it. All methods must agree, and the checker accept what they show.
fn decided(formula: &TraceFormula, seed: u64) -> Result<(bool, Option<Runs>), Halt> {
    let budget = &Budget::unlimited();
    let [first, second] = [Method::Subsets, Method::Game].map(|method| {
        let finding = decide_by(formula, &[method], true, budget)?;
        let (property, evidence) = (Property::Traces(formula.clone()), finding.evidence.as_ref().unwrap());
        assert_eq!(verify(&property, evidence, budget), Ok(finding.verdict), "seed {seed}, {method:?}");
        let mut runs = if let Some(Evidence::Runs(runs)) = finding.evidence { Some(runs) } else { None };
        if let Some(runs) = &mut runs {
            assert_eq!(runs.replay(formula, budget), Ok(finding.verdict), "seed {seed}, {method:?}");
            assert_ne!(runs.search, Search::Impossible, "seed {seed}");
        }
        Ok::<_, Halt>((finding.verdict == Verdict::Holds, runs))
    });
    let holds = second?.0;
    assert_eq!(first.as_ref().ok().map(|found| found.0), Some(holds), "seed {seed}");
    for finding in [Method::Cases, Method::Copying].into_iter().filter_map(|method| found_by(method, formula)) {
        assert_eq!(finding.verdict == Verdict::Holds, holds, "seed {seed}");
    }
    first
}

/// The quantifiers as loops over these words, all of one shape.
fn directly(formula: &TraceFormula, words: &[Vec<Vec<usize>>], chosen: &[&[usize]], loops_to: Option<usize>) -> bool {
    let Some(run) = formula.prefix.get(chosen.len()) else {
        let holds = |atom: usize, position: usize| chosen[atom / 2][position] >> (atom % 2) & 1 == 1;
        return formula.ltl.holds_on(formula.body, chosen[0].len(), loops_to, holds);
    };
    let mut verdicts =
        words[chosen.len()].iter().map(|word| directly(formula, words, &[chosen, &[word]].concat(), loops_to));
    if run.universal { verdicts.all(|holds| holds) } else { verdicts.any(|holds| holds) }
}

#[test]
fn any_prefix_agrees_with_listing_the_runs_where_there_are_few() {
    let mut held = 0;
    for seed in 0..1200 {
        let rng = &mut Rng::with_seed(seed);
        // Choices only lead upwards, and the two highest states have none, so a run repeats after two steps.
        let successors = |rng: &mut Rng, state| match state {
            0 | 1 => vec![rng.usize(state + 1..STATES), rng.usize(state + 1..STATES)],
            _ => vec![rng.usize(2..STATES)],
        };
        let plains: Vec<Plain> = (0..rng.usize(1..=4)).map(|_| Plain::new(rng, successors, true)).collect();
        let universal: Vec<bool> = plains.iter().map(|_| rng.bool()).collect();
        let formula = formula(rng, &plains, &universal, false);
        let words = |plain: &Plain| {
            plain.lassos(6).into_iter().filter(|(_, start)| *start == 4).map(|(path, _)| path).collect()
        };
        let expected = directly(&formula, &plains.iter().map(words).collect::<Vec<_>>(), &[], Some(4));
        assert_eq!(decided(&formula, seed).unwrap().0, expected, "seed {seed}");
        held += u32::from(expected);
    }
    assert!((400..800).contains(&held));
}

#[test]
fn where_every_run_is_said_to_have_a_match_the_checker_finds_one_for_each_short_lasso() {
    let mut tried = 0;
    for seed in 0..900 {
        let rng = &mut Rng::with_seed(seed);
        // In a third of the cases the high bit is frozen.
        let kept = if seed % 3 == 0 { 2 } else { 0 };
        let successors =
            |rng: &mut Rng, state| (0..rng.u8(1..4)).map(|_| (rng.usize(..STATES) & !kept) | (state & kept)).collect();
        let plains: Vec<Plain> =
            (0..2 + usize::from(seed % 4 == 0)).map(|_| Plain::new(rng, successors, true)).collect();
        let formula = formula(rng, &plains, &[true, false, false], false);
        for (path, start) in if decided(&formula, seed).unwrap().0 { plains[0].lassos(4) } else { Vec::new() } {
            let runs = Runs::new(path.iter().map(|state| vec![plains[0].state(*state)]).collect(), Some(start));
            let rejection = runs.decide(&formula, &Budget::unlimited()).unwrap_err();
            assert_eq!(rejection.to_string(), "the body can hold beside these runs", "seed {seed}");
            tried += 1;
        }
    }
    assert!(tried > 3000);
}

#[test]
fn two_alternations_on_cyclic_systems_agree_with_one_where_the_first_run_is_fixed() {
    for seed in 0..300 {
        let rng = &mut Rng::with_seed(seed);
        let successors = |rng: &mut Rng, _| vec![rng.usize(..STATES), rng.usize(..STATES)];
        let mut plains = [(); 3].map(|()| Plain::new(rng, successors, false));
        plains[0].initial = vec![0, 0];
        plains[0].successors.iter_mut().for_each(|all| all.truncate(1));
        // Over a single run, `forall` and `exists` are the same.
        let mut formula = formula(rng, &plains, &[true, true, false], false);
        let with_one = decided(&formula, seed).unwrap().0;
        formula.prefix[0].universal = false;
        assert_eq!(decided(&formula, seed).unwrap().0, with_one, "seed {seed}");
    }
}

#[test]
fn a_certificate_proves_no_wrong_verdict_after_a_change_of_the_model_or_the_body() {
    let (budget, mut flips) = (&Budget::unlimited(), 0);
    for seed in 0..1500 {
        let rng = &mut Rng::with_seed(seed);
        let successors = |rng: &mut Rng, _| (0..rng.u8(1..3)).map(|_| rng.usize(..STATES)).collect();
        let mut plains: Vec<Plain> = (0..rng.usize(1..=3)).map(|_| Plain::new(rng, successors, true)).collect();
        let universal: Vec<bool> = plains.iter().map(|_| rng.bool()).collect();
        let before = formula(&mut rng.clone(), &plains, &universal, false);
        let method = if seed % 2 == 0 { Method::Subsets } else { Method::Game };
        let found = decide_by(&before, &[method], true, budget).unwrap();
        let mut same_body = rng.clone();
        let changed = rng.usize(..plains.len());
        plains[changed].successors[rng.usize(..STATES)] = successors(rng, 0);
        let mut after = formula(&mut same_body, &plains, &universal, false);
        if seed % 3 == 0 {
            after.atoms.swap(0, rng.usize(..2 * plains.len()));
        }
        if decide_by(&after, &[method], false, budget).unwrap().verdict != found.verdict {
            flips += 1;
            assert!(verify(&Property::Traces(after), &found.evidence.unwrap(), budget).is_err(), "seed {seed}");
        }
    }
    assert!(flips > 80, "only {flips} verdicts changed");
}

#[test]
fn runs_that_end_stay_and_runs_that_are_cut_count_as_far_as_they_got() {
    for seed in 0..900 {
        let rng = &mut Rng::with_seed(seed);
        let successors = |rng: &mut Rng, _| (0..rng.u8(..3)).map(|_| rng.usize(..STATES)).collect();
        let plains: Vec<Plain> = (0..rng.usize(1..=3)).map(|_| Plain::new(rng, successors, false)).collect();
        let foralls = rng.usize(..=plains.len());
        let formula = formula(rng, &plains, &[0, 1, 2].map(|run| run < foralls), true);
        // Where its negation is a safety formula too, the one that starts with `forall` gives the meaning.
        let formula = formula.safety_form().unwrap().0;
        let (holds, runs) = match decided(&formula, seed) {
            Err(Halt::Refused(_)) if !formula.prefix[0].universal => continue,
            decision => decision.unwrap(),
        };
        let lasts =
            |length| directly(&formula, &plains.iter().map(|plain| plain.paths(length)).collect::<Vec<_>>(), &[], None);
        if holds {
            assert!((1..=5).all(lasts), "seed {seed}");
        } else if let Some(runs) = runs.filter(|runs| runs.loops_to.is_none() && runs.positions.len() <= 5) {
            assert!(!lasts(runs.positions.len()), "seed {seed}");
        }
        assert_eq!(decided(&formula.negated(), seed).unwrap().0, !holds, "seed {seed}");
    }
}
