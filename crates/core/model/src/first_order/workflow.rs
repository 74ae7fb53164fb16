//! Multi-agent workflows after Müller, Seidl and Zălinescu: what a block does, and the same as a transition system.

use super::structure::never_stop;
use super::{
    Assignment, ControlFlow, Edge, Element, Flow, Formula, Location, Sort, Structure, Symbol, Term, TransitionSystem,
    Update, Value, Variable, Vocabulary,
};

/// The vocabulary's relations are the state, and its functions are constants. Its inputs are the oracles and the
/// choices of `may` blocks.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Workflow {
    pub vocabulary: Vocabulary,
    pub agents: Sort,
    /// The constant for the agent from whom secrets are to be kept. Only declassification reads it.
    pub observer: Symbol,
    pub oracles: Vec<Oracle>,
    pub blocks: Vec<Block>,
    pub flow: Vec<Flow>,
    pub releases: Vec<Release>,
    /// Whether the start and the end of each block are program points of their own. It changes no run.
    pub keeps_points: bool,
}

/// What the observer may know beyond the answers that are declassified as they are given. Conditions read the first of
/// two runs, in the state before a block, and no input.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Release {
    /// From a block before which the condition holds for the oracle's parameters, all its earlier answers for those.
    Answers { oracle: usize, condition: Formula },
    /// From this block on, whether the value was true there, for the values of its variables that meet the condition.
    Value { block: usize, value: Formula, condition: Formula },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Oracle {
    pub symbol: Symbol,
    pub parameters: Vec<Variable>,
    /// When the observer may know the answer. It reads no input.
    pub declassified: Formula,
}

/// Changes that happen at once, for all values of the variables. A tuple that is both added and removed is added.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Block {
    /// Where the block starts in its file.
    pub line: usize,
    pub variables: Vec<Variable>,
    /// In a `may` block, the input that holds the values for which the first variable, an agent, takes part.
    pub choice: Option<Symbol>,
    pub changes: Vec<Change>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    pub relation: Symbol,
    pub adds: bool,
    pub tuple: Vec<Term>,
    pub guard: Formula,
}

impl Workflow {
    /// A workflow without blocks, whose only sort is that of its agents.
    pub fn new(agents: &str) -> Self {
        let mut vocabulary = Vocabulary::default();
        let agents = vocabulary.sort(agents);
        let observer = vocabulary.function("observer", &[], agents);
        let (oracles, blocks, flow, releases) = Default::default();
        Self { vocabulary, agents, observer, oracles, blocks, flow, releases, keeps_points: false }
    }

    /// Adds a block, and returns it for the caller to place in the flow.
    pub fn block(&mut self, line: usize, variables: Vec<Variable>, may: bool, changes: Vec<Change>) -> Flow {
        let sorts: Vec<_> = variables.iter().map(|variable| variable.sort).collect();
        let name = self.vocabulary.unused_name(format!("choice{}", self.blocks.len() + 1));
        let choice = may.then(|| self.vocabulary.input(name, &sorts, None));
        self.blocks.push(Block { line, variables, choice, changes });
        Flow::Block(self.blocks.len() - 1)
    }

    pub fn control_flow(&self) -> ControlFlow {
        ControlFlow::new(&self.flow, self.keeps_points)
    }

    /// Whether a block declassifies a value.
    pub fn releases_value(&self, number: usize) -> bool {
        self.releases.iter().any(|release| matches!(release, Release::Value { block, .. } if *block == number))
    }

    pub fn relations(&self) -> impl Iterator<Item = Symbol> {
        self.vocabulary.symbols().filter(|&symbol| {
            let info = &self.vocabulary[symbol];
            info.result.is_none() && !info.input
        })
    }

    /// Whether each tuple of `relation` is seen by the agent that comes first in it.
    pub fn is_visible(&self, relation: Symbol) -> bool {
        self.vocabulary[relation].parameters.first() == Some(&self.agents)
    }

    /// The relations that the secret answers of oracles can reach through guards.
    pub fn reached_by_secrets(&self) -> Vec<Symbol> {
        let secrets = self.oracles.iter().filter(|oracle| oracle.declassified != Formula::all([]));
        let mut reached: crate::Numbered<Symbol> = secrets.map(|oracle| oracle.symbol).collect();
        let changes = self.blocks.iter().flat_map(|block| &block.changes);
        let flows: Vec<(Vec<Symbol>, Symbol)> =
            changes.map(|change| (change.guard.symbols(), change.relation)).collect();
        let mut next = 0;
        while let Some(&source) = reached.get_index(next) {
            reached.extend(flows.iter().filter(|(read, _)| read.contains(&source)).map(|(_, written)| *written));
            next += 1;
        }
        self.relations().filter(|relation| reached.contains(relation)).collect()
    }

    /// The tuples that `agent` sees in `state`.
    pub fn view<'a>(&self, state: &'a Structure, agent: Element) -> Vec<(Symbol, &'a [Element])> {
        let seen = state.entries().filter(|&(relation, tuple, _)| self.is_visible(relation) && tuple[0] == agent);
        seen.map(|(relation, tuple, _)| (relation, tuple)).collect()
    }

    /// Whether the observer may know this answer of `oracle` in `state`.
    pub fn is_declassified(&self, oracle: &Oracle, tuple: &[Element], state: &Structure) -> bool {
        state.holds(&oracle.declassified, &mut oracle.assignment(tuple))
    }

    /// One run, of which `condition` is to hold everywhere. Locations and edges are numbered as in the control flow.
    pub fn system(&self, condition: &Formula) -> TransitionSystem {
        let control = self.control_flow();
        let edges = control.moves.iter().map(|step| Edge {
            name: step.block.map_or_else(|| "a jump".to_owned(), |block| format!("block {}", block + 1)),
            from: step.from,
            to: step.to,
            guard: Formula::TRUE,
            updates: step.block.map_or_else(Vec::new, |block| self.blocks[block].updates(&self.vocabulary)),
        });
        TransitionSystem {
            vocabulary: self.vocabulary.clone(),
            locations: control
                .point_names()
                .into_iter()
                .map(|name| Location { name, safe: condition.clone() })
                .collect(),
            edges: edges.collect(),
        }
    }
}

impl Oracle {
    /// The values of its parameters for one of its answers.
    pub fn assignment(&self, tuple: &[Element]) -> Assignment {
        self.parameters.iter().copied().zip(tuple.iter().copied()).collect()
    }
}

impl Block {
    /// The state after this block, given the answers and choices in `inputs`.
    pub fn execute(&self, state: &Structure, inputs: &Structure) -> Structure {
        let Ok(next) = self.try_execute(state, inputs, &never_stop);
        next
    }

    /// The same, unless `check` ends it.
    pub fn try_execute<E>(
        &self,
        state: &Structure,
        inputs: &Structure,
        check: &impl Fn() -> Result<(), E>,
    ) -> Result<Structure, E> {
        let (old, mut new) = (state.with(inputs), state.clone());
        for adds in [false, true] {
            for change in self.changes.iter().filter(|change| change.adds == adds) {
                let condition = self.condition(change);
                for mut assignment in old.assignments(&self.variables) {
                    if old.try_holds(&condition, &mut assignment, check)? {
                        new.set(change.relation, &old.values(&change.tuple, &assignment), adds.into());
                    }
                }
            }
        }
        Ok(new)
    }

    /// The values of the variables for which `change` takes place, in a state that includes the inputs.
    pub fn firings(&self, change: &Change, state: &Structure) -> impl Iterator<Item = Assignment> {
        let condition = self.condition(change);
        let fires = move |mut assignment| state.holds(&condition, &mut assignment).then_some(assignment);
        state.assignments(&self.variables).filter_map(fires)
    }

    /// The guard of `change`, with the agent's choice if there is one.
    pub fn condition(&self, change: &Change) -> Formula {
        let chosen = self.choice.map(|choice| Formula::Atom(choice, Term::variables(&self.variables)));
        Formula::all(chosen.into_iter().chain([change.guard.clone()]))
    }

    /// The relations that this block changes.
    pub fn targets(&self) -> Vec<Symbol> {
        let mut targets: Vec<_> = self.changes.iter().map(|change| change.relation).collect();
        targets.sort_unstable();
        targets.dedup();
        targets
    }

    fn updates(&self, vocabulary: &Vocabulary) -> Vec<Update> {
        let update = |relation| {
            let (parameters, [added, removed]) = self.effect(relation, vocabulary);
            let old = Formula::Atom(relation, Term::variables(&parameters));
            Update { symbol: relation, parameters, value: Value::Relation(added | (old & !removed)) }
        };
        self.targets().into_iter().map(update).collect()
    }

    /// Variables for a tuple of `relation`, and the conditions on which it is added and removed.
    pub(super) fn effect(&self, relation: Symbol, vocabulary: &Vocabulary) -> (Vec<Variable>, [Formula; 2]) {
        let unused = self.variables.iter().map(|variable| variable.id + 1).max().unwrap_or(0);
        let parameters = vocabulary.parameters(relation, unused);
        let hits = |change: &Change| {
            let (mut omitted, mut bindings, mut matches) = (self.variables.clone(), Vec::new(), Vec::new());
            for (term, &parameter) in change.tuple.iter().zip(&parameters) {
                match omitted.iter().position(|&variable| *term == variable.into()) {
                    Some(position) => bindings.push((omitted.remove(position), parameter.into())),
                    None => matches.push(Formula::equal(term.clone(), parameter.into())),
                }
            }
            Formula::exists(&omitted, (Formula::all(matches) & self.condition(change)).substitute(&bindings))
        };
        let of_kind =
            |adds| Formula::any(self.changes.iter().filter(|it| it.relation == relation && it.adds == adds).map(hits));
        let conditions = [true, false].map(of_kind);
        (parameters, conditions)
    }
}
