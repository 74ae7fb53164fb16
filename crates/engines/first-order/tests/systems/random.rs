//! Random formulas and systems that use the whole logic, against enumeration of small structures.

use std::time::Duration;

use fastrand::Rng;
use rustc_hash::FxHashSet;
use twinproof_budget::{Budget, Limits};
use twinproof_checker::first_order::replay_violation;
use twinproof_first_order::{Outcome, solve};
use twinproof_model::first_order::{
    Edge, Formula, Location, Sort, Structure, Symbol, Term, TransitionSystem, Update, Value, Variable, Vocabulary,
    tuples,
};
use twinproof_sat::{Answer, Prover};

const THING: Sort = Sort(0);
const COLOUR: Sort = Sort(1);

struct Generator {
    rng: Rng,
    vocabulary: Vocabulary,
    /// Whether formulas may read inputs.
    inputs: bool,
}

impl Generator {
    fn new(seed: u64) -> Self {
        let mut vocabulary = Vocabulary::default();
        vocabulary.sort("Thing");
        vocabulary.enumeration("Colour", vec!["Red".into(), "Blue".into()]);
        vocabulary.relation("marked", &[THING]);
        vocabulary.relation("linked", &[THING, THING]);
        vocabulary.function("colour", &[THING], COLOUR);
        vocabulary.function("chief", &[], THING);
        if seed.is_multiple_of(3) {
            vocabulary.function("next", &[THING], THING);
        }
        vocabulary.input("x", &[], Some(THING));
        vocabulary.input("picked", &[THING], (seed % 4 == 1).then_some(COLOUR));
        Self { rng: Rng::with_seed(seed), vocabulary, inputs: false }
    }

    fn application(&mut self, result: Option<Sort>, scope: &[Variable], depth: u32) -> (Symbol, Vec<Term>) {
        let fits = |&symbol: &Symbol| {
            let info = &self.vocabulary[symbol];
            info.result == result && (self.inputs || !info.input) && (depth > 0 || info.parameters.is_empty())
        };
        let symbol = self.rng.choice(self.vocabulary.symbols().filter(fits).collect::<Vec<_>>()).unwrap();
        let sorts = self.vocabulary[symbol].parameters.clone();
        (symbol, sorts.into_iter().map(|sort| self.term(sort, scope, depth - 1)).collect())
    }

    fn term(&mut self, sort: Sort, scope: &[Variable], depth: u32) -> Term {
        match self.rng.choice(scope.iter().filter(|variable| variable.sort == sort).collect::<Vec<_>>()) {
            Some(&variable) if self.rng.u8(..3) > 0 => variable.into(),
            _ if sort == COLOUR && (depth == 0 || self.rng.bool()) => Term::Member(COLOUR, self.rng.u32(..2)),
            _ => {
                let (function, arguments) = self.application(Some(sort), scope, depth);
                Term::Apply(function, arguments)
            }
        }
    }

    fn formula(&mut self, scope: &[Variable], depth: u32) -> Formula {
        let sort = if self.rng.u8(..4) == 0 { COLOUR } else { THING };
        // Few numbers, so that binders hide each other.
        let bound = Variable { id: self.rng.u32(..3), sort };
        let inner = [scope, &[bound]].concat();
        let formula = match self.rng.u8(if depth == 0 { 0..3 } else { 2..9 }) {
            0 => Formula::equal(self.term(sort, scope, 1), self.term(sort, scope, 1)),
            1 | 2 => {
                let (relation, arguments) = self.application(None, scope, 2);
                Formula::Atom(relation, arguments)
            }
            3..=5 => self.formula(scope, depth - 1) & self.formula(scope, depth - 1),
            6 => self.formula(scope, depth - 1).iff(self.formula(scope, depth - 1)),
            7 => Formula::forall(&[bound], self.formula(&inner, depth - 1)),
            _ => Formula::exists(&[bound], self.formula(&inner, depth - 1)),
        };
        formula.signed(self.rng.u8(..3) > 0)
    }

    fn edge(&mut self, from: usize, to: usize) -> Edge {
        self.inputs = true;
        let mut symbols = self.symbols(false);
        self.rng.shuffle(&mut symbols);
        let update = |&symbol: &Symbol| {
            let parameters = self.vocabulary.parameters(symbol, 0);
            let condition = self.formula(&parameters, 2);
            let value = match self.vocabulary[symbol].result {
                None => Value::Relation(condition | Formula::Atom(symbol, Term::variables(&parameters))),
                Some(sort) => Value::Function(vec![
                    (condition, self.term(sort, &parameters, 1)),
                    (self.formula(&parameters, 0), self.term(sort, &parameters, 1)),
                ]),
            };
            Update { symbol, parameters, value }
        };
        let updates = symbols[..2].iter().map(update).collect();
        let guard = self.formula(&[], 1);
        self.inputs = false;
        Edge { name: "a step".into(), from, to, guard, updates }
    }

    fn symbols(&self, input: bool) -> Vec<Symbol> {
        self.vocabulary.symbols().filter(|&symbol| self.vocabulary[symbol].input == input).collect()
    }

    /// Every way to fill the tables of `symbols`, with so many things.
    fn structures(&self, symbols: &[Symbol], things: u32) -> Vec<Structure> {
        let empty = Structure::new(vec![things, 2]);
        let cells = |&symbol: &Symbol| empty.tuples(&self.vocabulary[symbol].parameters).map(move |it| (symbol, it));
        let cells: Vec<_> = symbols.iter().flat_map(cells).collect();
        let ranges = cells.iter().map(|(symbol, _)| self.vocabulary[*symbol].result.map_or(2, |sort| empty.size(sort)));
        let fill = |values: Vec<u32>| {
            let mut structure = empty.clone();
            cells.iter().zip(values).for_each(|((symbol, tuple), value)| structure.set(*symbol, tuple, value));
            structure
        };
        tuples(ranges).map(fill).collect()
    }

    fn reaches_unsafe_state(&self, system: &TransitionSystem, things: u32) -> bool {
        let mut functions = self.symbols(false);
        functions.retain(|&symbol| self.vocabulary[symbol].result.is_some());
        let inputs = self.structures(&self.symbols(true), things);
        let mut pending: Vec<_> = self.structures(&functions, things).into_iter().map(|state| (0, state)).collect();
        let mut seen: FxHashSet<_> = pending.iter().cloned().collect();
        while let Some((location, state)) = pending.pop() {
            if !state.satisfies(&system.locations[location].safe) {
                return true;
            }
            for edge in system.edges.iter().filter(|edge| edge.from == location) {
                let next = inputs.iter().filter_map(|inputs| Some((edge.to, edge.step(&state, inputs)?)));
                pending.extend(next.filter(|next| seen.insert(next.clone())));
            }
        }
        false
    }
}

#[test]
fn the_prover_denies_only_what_has_no_small_model_and_its_models_are_models() {
    let (budget, mut answers) = (Budget::unlimited(), [0; 3]);
    for seed in 0..1500 {
        let mut generator = Generator::new(seed);
        let formula = Formula::all((0..5).map(|_| generator.formula(&[], 3)).collect::<Vec<_>>());
        let mut prover = Prover::new(&generator.vocabulary, 3, &budget);
        let assumption = prover.assumption(&formula);
        match prover.solve(&[assumption]).unwrap() {
            Answer::Impossible => {
                let mut small = (1..=2).flat_map(|things| generator.structures(&generator.symbols(false), things));
                assert!(!small.any(|structure| structure.satisfies(&formula)), "seed {seed}");
                answers[0] += 1;
            }
            Answer::Possible(model) => {
                assert!(model.structure.fits(&generator.vocabulary), "seed {seed}");
                assert!(!model.exact || model.structure.satisfies(&formula), "seed {seed}");
                answers[1 + usize::from(!model.exact)] += 1;
            }
        }
    }
    assert!(answers[0] > 300 && answers[1] > 300 && answers[2] < 75, "{answers:?}");
}

#[test]
fn a_precondition_is_true_exactly_before_the_states_in_which_its_formula_is() {
    for seed in 0..500 {
        let mut generator = Generator::new(seed);
        let (edge, formula) = (Edge { guard: Formula::TRUE, ..generator.edge(0, 0) }, generator.formula(&[], 3));
        let precondition = edge.precondition(&formula);
        let [states, inputs] = [false, true].map(|input| generator.structures(&generator.symbols(input), 2));
        for _ in 0..20 {
            let (state, inputs) = (generator.rng.choice(&states).unwrap(), generator.rng.choice(&inputs).unwrap());
            let after = edge.step(state, inputs).unwrap();
            assert_eq!(state.with(inputs).satisfies(&precondition), after.satisfies(&formula), "seed {seed}");
        }
    }
}

#[test]
fn verdicts_agree_with_exploration_of_small_universes() {
    let (unlimited, mut verdicts) = (Budget::unlimited(), [0; 3]);
    for seed in 0..300 {
        let mut generator = Generator::new(seed);
        let system = random_system(&mut generator, seed);
        let threads = (1 + seed as usize % 2).try_into().ok();
        let limits = Limits { time: Some(Duration::from_secs(3)), threads, ..Limits::default() };
        let outcome = solve(&system, &Default::default(), &Budget::new(&limits));
        match &outcome {
            Outcome::Safe(invariant) => assert_eq!(invariant.check(&system, &unlimited), Ok(()), "seed {seed}"),
            Outcome::Unsafe(run) => assert_eq!(replay_violation(&system, run, &unlimited).err(), None, "seed {seed}"),
            Outcome::Unknown(_) => verdicts[2] += 1,
            Outcome::Disagreement => panic!("seed {seed}"),
        }
        let is_unsafe = matches!(outcome, Outcome::Unsafe(_));
        assert!(is_unsafe || !(1..=2).any(|things| generator.reaches_unsafe_state(&system, things)), "seed {seed}");
        verdicts[usize::from(is_unsafe)] += 1;
    }
    assert!(verdicts[0] > 60 && verdicts[1] > 30 && verdicts[2] < 15, "{verdicts:?}");
}

fn random_system(generator: &mut Generator, seed: u64) -> TransitionSystem {
    let scope = [0, 1].map(|id| Variable { id, sort: THING });
    let rare = Formula::Atom(Symbol(0), vec![scope[0].into()]) & Formula::Atom(Symbol(1), Term::variables(&scope));
    let safe = Formula::forall(&scope, rare.implies(generator.formula(&scope, 1)));
    let edges = [(0, 0), (0, 1), (1, seed as usize % 2)].map(|(from, to)| generator.edge(from, to)).into();
    let locations = vec![Location { name: "somewhere".into(), safe }; 2];
    TransitionSystem { vocabulary: generator.vocabulary.clone(), locations, edges }
}

#[test]
fn lemmas_from_samples_prove_most_safe_systems_and_no_other() {
    let (mut safe, mut proved) = (0, 0);
    for seed in 0..80 {
        let mut generator = Generator::new(seed);
        let (system, budget) = (random_system(&mut generator, seed), Budget::unlimited().with_fuel(1 << 20));
        let is_safe = !(1..=2).any(|things| generator.reaches_unsafe_state(&system, things));
        let is_proved =
            matches!(twinproof_first_order::lemmas::infer(&system, &Default::default(), &budget), Ok(Some(_)));
        assert!(is_safe || !is_proved, "seed {seed}");
        (safe, proved) = (safe + u32::from(is_safe), proved + u32::from(is_proved));
    }
    assert!(safe > 20 && 4 * proved > 3 * safe, "{proved} of {safe}");
}
