//! Noninterference of a workflow as an invariant of one system that follows two runs.
//!
//! The construction is that of Müller, Seidl and Zălinescu (section III), with three differences.
//!
//! - An agent is informed by any block that changes its view differently, not only by `may` blocks.
//! - The second run is kept as its difference from the first, and only where a secret can have had an effect.
//! - The runs' oracles differ in one tuple, which constants name. That loses no attack. Given any attack, let each
//!   agent choose as in the first run while its view has been that of the first run, and else as in the second. Turn
//!   the first run's answers into the second's one at a time, the latest first. Neighbours in this chain are equal up
//!   to the one answer in which they differ, so that answer is secret in them too, and the observer, who tells the two
//!   ends apart, tells some neighbours apart. With the secret named, "informed of something" needs no existential
//!   quantifier, and universal invariants prove more.
//!
//! That last reduction needs neighbours in the chain to be pairs that count, and a goal that two runs meet if all
//! neighbours do. Neighbours may disagree on a released value, or release an answer that the first run does not if the
//! condition for that depends on secrets. In those cases, and for other goals, any number of answers differ.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::{
    Block, ControlFlow, Element, Formula, Oracle, Release, Run, Sort, Step, Structure, Symbol, Term, TransitionSystem,
    Update, Value, Variable, Vocabulary, Workflow,
};

/// Which agents may choose differently in the two runs, once they have seen a difference.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Agents {
    Stubborn,
    /// Any so many of them.
    CausalUpTo(u32),
    Causal,
}

/// A system that is safe exactly if the workflow keeps its secrets. Its vocabulary extends the workflow's, whose
/// symbols stand for the first run. Locations and edges are numbered as in the control flow.
#[derive(Clone, Debug)]
pub struct TwoRuns {
    pub system: TransitionSystem,
    pub agents: Agents,
    /// For each oracle, the tuple on which the runs may differ. Empty if they may differ on any.
    pub secrets: Vec<Vec<Term>>,
    /// For each location, what is claimed in place of secrecy.
    pub assertions: Option<Vec<Formula>>,
    /// For each relation, the one that holds the tuples that are in exactly one run.
    differences: FxHashMap<Symbol, Symbol>,
    informed: Symbol,
    /// For each input of the workflow, its parameters and the condition on which the second run has it the other way.
    deviations: FxHashMap<Symbol, (Vec<Variable>, Formula)>,
    /// For each location, the differences, and `informed`, that may be non-empty. Nothing reads the others there.
    live: Vec<BTreeSet<Symbol>>,
}

impl TwoRuns {
    pub fn new(workflow: &Workflow, agents: Agents) -> Self {
        let reduced = Self::build(workflow, agents, true);
        let may_differ = |symbol: &Symbol| {
            reduced.differences.get(symbol).is_some_and(|it| reduced.live.iter().any(|live| live.contains(it)))
        };
        let is_public = |release: &Release| match release {
            Release::Answers { condition, .. } => !condition.symbols().iter().any(may_differ),
            Release::Value { .. } => false,
        };
        if workflow.releases.iter().all(is_public) { reduced } else { Self::unreduced(workflow, agents) }
    }

    /// All pairs of runs that count, however many answers differ.
    pub fn unreduced(workflow: &Workflow, agents: Agents) -> Self {
        Self::build(workflow, agents, false)
    }

    pub(super) fn asserting(mut self, assertions: Vec<Formula>) -> Self {
        for (location, assertion) in assertions.iter().enumerate() {
            self.system.locations[location].safe = self.at(location, assertion);
        }
        Self { assertions: Some(assertions), ..self }
    }

    fn build(workflow: &Workflow, agents: Agents, is_reduced: bool) -> Self {
        let mut system = workflow.system(&Formula::TRUE);
        let vocabulary = &mut system.vocabulary;
        let informed = vocabulary.relation(vocabulary.unused_name("informed"), &[workflow.agents]);
        let mut difference = |relation: Symbol| {
            let info = &workflow.vocabulary[relation];
            (relation, vocabulary.relation(vocabulary.unused_name(format!("{}_differs", info.name)), &info.parameters))
        };
        let differences = workflow.relations().map(&mut difference).collect();
        let secrets = if is_reduced { name_secrets(&workflow.oracles, vocabulary) } else { Vec::new() };
        let mut deviations = match is_reduced {
            true => oracle_deviations(workflow, &secrets, vocabulary),
            false => workflow.oracles.iter().map(|oracle| any_deviation(oracle, vocabulary)).collect(),
        };
        deviations.extend(choice_deviations(workflow, agents, informed, vocabulary));

        let mut runs =
            Self { system, agents, secrets, assertions: None, differences, informed, deviations, live: Vec::new() };
        let control = workflow.control_flow();
        let someone_reacts = runs.deviations.len() > workflow.oracles.len();
        runs.live = runs.spread(workflow, &control, someone_reacts || !is_reduced);
        for (index, step) in control.moves.iter().enumerate() {
            let updates = runs.updates(workflow, step.block.map(|block| &workflow.blocks[block]), step.from, step.to);
            runs.system.edges[index].updates.extend(updates);
        }
        workflow.releases.iter().for_each(|release| runs.release(workflow, &control, release));
        let secrecy = Formula::all(workflow.relations().filter(|&it| workflow.is_visible(it)).map(|relation| {
            let rest = &workflow.vocabulary.parameters(relation, 0)[1..];
            let tuple = [vec![Term::constant(workflow.observer)], Term::variables(rest)].concat();
            Formula::forall(rest, !Formula::Atom(runs.differences[&relation], tuple))
        }));
        for location in 0..control.points {
            runs.system.locations[location].safe = runs.at(location, &secrecy);
        }
        runs
    }

    /// Ends each pair of runs at the block from which the observer may know the difference between them.
    fn release(&mut self, workflow: &Workflow, control: &ControlFlow, release: &Release) {
        let moves = control.moves.iter().enumerate().filter(|(_, step)| step.block.is_some());
        let guards: Vec<(usize, Formula)> = match release {
            Release::Answers { oracle, condition } => {
                let (oracle, vocabulary) = (workflow.oracles[*oracle].symbol, &mut self.system.vocabulary);
                let (info, (parameters, deviates)) = (&workflow.vocabulary[oracle], &self.deviations[&oracle]);
                let symbol =
                    vocabulary.relation(vocabulary.unused_name(format!("{}_differed", info.name)), &info.parameters);
                let differed = Formula::Atom(symbol, Term::variables(parameters));
                let update = Update {
                    symbol,
                    parameters: parameters.clone(),
                    value: Value::Relation(differed.clone() | deviates.clone()),
                };
                moves.clone().for_each(|(edge, _)| self.system.edges[edge].updates.push(update.clone()));
                let guard = Formula::forall(parameters, !(differed & condition.clone()));
                moves.map(|(edge, _)| (edge, guard.clone())).collect()
            }
            Release::Value { block, value, condition } => {
                let agree =
                    |from: usize| condition.clone().implies(value.clone().iff(self.second(value, &self.live[from])));
                let own = moves.filter(|(_, step)| step.block == Some(*block));
                own.map(|(edge, step)| (edge, Formula::forall(&workflow.blocks[*block].variables, agree(step.from))))
                    .collect()
            }
        };
        for (edge, guard) in guards {
            self.system.edges[edge].guard = self.system.edges[edge].guard.clone() & guard;
        }
    }

    /// The state of this system that stands for those of two runs, as far as assertions can read it.
    pub fn joined(&self, [first, second]: &[Structure; 2], informed: &BTreeSet<Element>) -> Structure {
        let mut both = first.clone();
        first.differences(second).for_each(|(relation, tuple)| both.set(self.differences[&relation], tuple, 1));
        informed.iter().for_each(|agent| both.set(self.informed, &[*agent], 1));
        both
    }

    /// What `formula` says at `location`, where some differences are known to be empty.
    pub fn at(&self, location: usize, formula: &Formula) -> Formula {
        formula.with_empty(|symbol| self.is_tracking(symbol) && !self.live[location].contains(&symbol))
    }

    /// Whether a secret can have an effect on any relation, judging by the text alone.
    pub fn secrets_are_used(&self) -> bool {
        self.live.iter().any(|live| !live.is_empty())
    }

    /// Whether a symbol is `informed` or a difference. They are declared in a row.
    pub fn is_tracking(&self, symbol: Symbol) -> bool {
        (self.informed.index()..=self.informed.index() + self.differences.len()).contains(&symbol.index())
    }

    /// `formula` as the second run reads it, if only the symbols in `live` can be non-empty.
    fn second(&self, formula: &Formula, live: &BTreeSet<Symbol>) -> Formula {
        let both = formula.map_atoms(&mut |atom| {
            let Formula::Atom(symbol, arguments) = atom else { return atom.clone() };
            let differs = match (self.differences.get(symbol), self.deviations.get(symbol)) {
                (Some(&difference), _) => Formula::Atom(difference, arguments.clone()),
                (_, Some((parameters, deviates))) => deviates.instantiate(parameters, arguments),
                _ => Formula::FALSE,
            };
            atom.clone() ^ differs
        });
        both.with_empty(|symbol| self.is_tracking(symbol) && !live.contains(&symbol))
    }

    /// Follows the text from the oracles to everything that they can touch.
    fn spread(&self, workflow: &Workflow, control: &ControlFlow, tracks_informed: bool) -> Vec<BTreeSet<Symbol>> {
        control.propagate(BTreeSet::new(), |step, before| {
            let mut after = before.clone();
            let Some(block) = step.block.map(|block| &workflow.blocks[block]) else { return after };
            let may_differ = |symbol: &Symbol| match (self.differences.get(symbol), self.deviations.get(symbol)) {
                (Some(difference), _) => before.contains(difference),
                (_, Some(_)) if block.choice == Some(*symbol) => before.contains(&self.informed),
                (_, deviation) => deviation.is_some_and(|(_, deviates)| *deviates != Formula::FALSE),
            };
            for change in block.changes.iter().filter(|it| block.condition(it).symbols().iter().any(may_differ)) {
                after.insert(self.differences[&change.relation]);
                if tracks_informed && workflow.is_visible(change.relation) {
                    after.insert(self.informed);
                }
            }
            after
        })
    }

    /// What a move does to the differences and to `informed`.
    fn updates(&self, workflow: &Workflow, block: Option<&Block>, from: usize, to: usize) -> Vec<Update> {
        let (before, after) = (&self.live[from], &self.live[to]);
        let agent = Variable { id: 0, sort: workflow.agents };
        let (mut updates, mut noticed) = (Vec::new(), Vec::new());
        for (block, relation) in block.iter().flat_map(|block| block.targets().into_iter().map(move |it| (block, it))) {
            let symbol = self.differences[&relation];
            if !after.contains(&symbol) {
                continue;
            }
            let (parameters, first) = block.effect(relation, &workflow.vocabulary);
            let second = first.each_ref().map(|condition| self.second(condition, before));
            let old = Formula::Atom(relation, Term::variables(&parameters));
            let differs = if first == second {
                self.at(from, &Formula::Atom(symbol, Term::variables(&parameters))) & !Formula::any(first)
            } else {
                let new = |[added, removed]: [Formula; 2], old| added | (old & !removed);
                let differs = new(second, self.second(&old, before)) ^ new(first, old);
                if workflow.is_visible(relation) {
                    let seen = Formula::exists(&parameters[1..], differs.clone());
                    noticed.push(seen.substitute(&[(parameters[0], agent.into())]));
                }
                differs
            };
            updates.push(Update { symbol, parameters, value: Value::Relation(differs) });
        }
        if after.contains(&self.informed) && !noticed.is_empty() {
            let informed = self.at(from, &Formula::Atom(self.informed, vec![agent.into()])) | Formula::any(noticed);
            updates.push(Update { symbol: self.informed, parameters: vec![agent], value: Value::Relation(informed) });
        }
        // Saying again that these are empty spares the invariant from carrying that fact up to here.
        for &symbol in after.difference(before) {
            if updates.iter().all(|update| update.symbol != symbol) {
                let parameters = self.system.vocabulary.parameters(symbol, 0);
                updates.push(Update { symbol, parameters, value: Value::Relation(Formula::FALSE) });
            }
        }
        updates
    }

    /// The two runs of the workflow that a run of this system stands for.
    pub fn separate(&self, workflow: &Workflow, run: &Run) -> [Run; 2] {
        let own = &workflow.vocabulary;
        let mut runs = [(); 2].map(|()| Run { start: run.start.restricted(own, |_| true), steps: Vec::new() });
        let mut state = run.start.clone();
        for Step { edge, inputs } in &run.steps {
            let (both, first) = (state.with(inputs), inputs.restricted(own, |_| true));
            let mut second = first.clone();
            for (&input, (parameters, deviates)) in &self.deviations {
                for mut assignment in both.assignments(parameters) {
                    if both.holds(deviates, &mut assignment) {
                        let tuple = both.values(&Term::variables(parameters), &assignment);
                        second.set(input, &tuple, (!first.contains(input, &tuple)).into());
                    }
                }
            }
            runs[0].steps.push(Step { edge: *edge, inputs: first });
            runs[1].steps.push(Step { edge: *edge, inputs: second });
            state = self.system.edges[*edge].step(&state, inputs).expect("it is a run");
        }
        runs
    }
}

/// A tuple of constants for each oracle. Only one oracle differs, so they share them: `secret_paper`, `secret_paper2`.
fn name_secrets(oracles: &[Oracle], vocabulary: &mut Vocabulary) -> Vec<Vec<Term>> {
    let mut constants = FxHashMap::<(Sort, usize), Symbol>::default();
    let mut constant = |sort: Sort, earlier: usize| {
        Term::constant(*constants.entry((sort, earlier)).or_insert_with(|| {
            let number = if earlier == 0 { String::new() } else { (earlier + 1).to_string() };
            let name = vocabulary.unused_name(format!("secret_{}{number}", vocabulary[sort].name.to_lowercase()));
            vocabulary.function(name, &[], sort)
        }))
    };
    let tuple = |Oracle { parameters, .. }: &Oracle| {
        let earlier = |at: usize| parameters[..at].iter().filter(|other| other.sort == parameters[at].sort).count();
        (0..parameters.len()).map(|at| constant(parameters[at].sort, earlier(at))).collect()
    };
    oracles.iter().map(tuple).collect()
}

type Deviations = FxHashMap<Symbol, (Vec<Variable>, Formula)>;

fn oracle_deviations(workflow: &Workflow, secrets: &[Vec<Term>], vocabulary: &mut Vocabulary) -> Deviations {
    let flipped = Formula::Atom(vocabulary.input(vocabulary.unused_name("secret_differs"), &[], None), Vec::new());
    let which = (workflow.oracles.len() > 1).then(|| {
        let names = workflow.oracles.iter().map(|oracle| vocabulary[oracle.symbol].name.clone()).collect();
        let sort = vocabulary.enumeration("Oracle", names);
        (sort, vocabulary.function(vocabulary.unused_name("secret_oracle"), &[], sort))
    });
    let deviation = |((oracle, secret), position): ((&Oracle, &Vec<Term>), u32)| {
        let picked = which.map(|(sort, which)| Formula::equal(Term::constant(which), Term::Member(sort, position)));
        let is_secret = oracle.parameters.iter().zip(secret).map(|(&at, term)| Formula::equal(at.into(), term.clone()));
        let classified = !oracle.declassified.instantiate(&oracle.parameters, secret);
        let deviates = flipped.clone() & Formula::all(picked.into_iter().chain(is_secret)) & classified;
        (oracle.symbol, (oracle.parameters.clone(), deviates))
    };
    workflow.oracles.iter().zip(secrets).zip(0..).map(deviation).collect()
}

fn any_deviation(oracle: &Oracle, vocabulary: &mut Vocabulary) -> (Symbol, (Vec<Variable>, Formula)) {
    let info = vocabulary[oracle.symbol].clone();
    let differs = vocabulary.input(vocabulary.unused_name(format!("{}_differs", info.name)), &info.parameters, None);
    let deviates = Formula::Atom(differs, Term::variables(&oracle.parameters)) & !oracle.declassified.clone();
    (oracle.symbol, (oracle.parameters.clone(), deviates))
}

fn choice_deviations(workflow: &Workflow, agents: Agents, informed: Symbol, vocabulary: &mut Vocabulary) -> Deviations {
    let mut causal =
        |number| vocabulary.function(vocabulary.unused_name(format!("causal{number}")), &[], workflow.agents);
    let coalition: Option<Vec<_>> = match agents {
        Agents::Stubborn | Agents::CausalUpTo(0) => return Deviations::default(),
        Agents::CausalUpTo(count) => Some((1..=count).map(&mut causal).collect()),
        Agents::Causal => None,
    };
    let deviation = |choice: Symbol| {
        let (parameters, info) = (vocabulary.parameters(choice, 0), &workflow.vocabulary[choice]);
        let differs =
            vocabulary.input(vocabulary.unused_name(format!("{}_differs", info.name)), &info.parameters, None);
        let agent = Term::from(parameters[0]);
        let is_causal = coalition.as_ref().map_or(Formula::TRUE, |members| {
            Formula::any(members.iter().map(|&member| Formula::equal(agent.clone(), Term::constant(member))))
        });
        let deviates = Formula::Atom(differs, Term::variables(&parameters)) & Formula::Atom(informed, vec![agent]);
        (choice, (parameters, deviates & is_causal))
    };
    workflow.blocks.iter().filter_map(|block| block.choice).map(deviation).collect()
}
