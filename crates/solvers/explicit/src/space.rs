//! The state space of any finite system. Its parts are explored in full, and their product only as far as asked.

use std::sync::Arc;

use twinproof_budget::Budget;
use twinproof_model::{
    Edge, Events, Expr, ExprKind, Failure, Graph, Halt, Label, State, Step, System, SystemKind, Valuation, Value,
    VarId, evaluate,
};

use crate::part::Part;
use crate::product::{Product, Wiring};
use crate::{Steps, shortest_path};

/// For each check of a composition, so many of its states and edges are explored in the hope that all can share it whole.
const SHARED_WORK: u64 = 1 << 18;

/// States are numbered from 0 as they are met, and keep their numbers. Edges carry numbers of [`Self::events`].
#[derive(Clone)]
pub struct Space {
    system: System,
    parts: Vec<Part>,
    events: Events,
    initial: Vec<u32>,
    /// `None` if the system is its only part.
    product: Option<Arc<Product>>,
    /// All of it, once that is known.
    graph: Option<Arc<Graph>>,
    budget: Budget,
}

impl Space {
    /// Fails if a run reaches a fault, so that no search needs to look for one.
    pub fn new(system: &System, budget: &Budget) -> Result<Self, Halt> {
        let systems = system.parts();
        let mut parts =
            systems.iter().map(|part| Part::new(part, systems.len() == 1, budget)).collect::<Result<Vec<_>, _>>()?;
        if restart(system).is_some() {
            // Any state of a part may be a start, so its own runs count whatever the others allow.
            let failing = systems.iter().zip(&parts).find(|(_, part)| !part.failures.is_empty());
            failing.map(|(system, _)| Self::new(system, budget)).transpose()?;
        }
        if let (SystemKind::Watch([watched, _]), [inner @ .., watcher]) = (system.kind(), &mut parts[..]) {
            watcher.complete_over(Wiring::new(watched, inner, 0).events())?;
        }
        let (events, mut product, graph) = if is_plain(system) {
            (parts[0].events.clone(), None, Some(parts[0].graph.clone()))
        } else {
            let wiring = Wiring::new(system, &parts, 0);
            let events = wiring.events();
            let product = Product::new(&parts, wiring, &events);
            (events, Some(product), None)
        };
        let tuples = initial_tuples(system, &parts, budget)?;
        let number = |tuple: &[u32]| product.as_mut().map_or(Ok(tuple[0]), |product| product.intern(tuple));
        let initial = tuples.chunks(parts.len()).map(number).collect::<Result<_, _>>()?;
        let product = product.map(Arc::new);
        let mut space = Self { system: system.clone(), parts, events, initial, product, graph, budget: budget.clone() };
        if space.graph.is_none() && budget.checks_of(system.subject()) > 1 {
            space.share()?;
        }
        if space.parts.iter().any(|part| !part.failures.is_empty()) {
            space.find_fault()?;
        }
        Ok(space)
    }

    /// Takes the product over from another check of the system, or explores it for them. Whether this is tried does not
    /// depend on which came first, since it decides the numbers of the states.
    fn share(&mut self) -> Result<(), Halt> {
        let (subject, budget) = (self.system.subject(), self.budget.clone());
        let shared = budget.shared(
            subject,
            |_| true,
            || {
                let mut product = Product::clone(self.product.as_ref().expect("what is not explored is a product"));
                let graph = product.explore(SHARED_WORK * budget.checks_of(subject) as u64, &self.parts, &budget)?;
                Ok::<_, Halt>(graph.map(|graph| (Arc::new(product), self.started(graph))))
            },
        )?;
        if let Some((product, graph)) = Arc::unwrap_or_clone(shared) {
            (self.product, self.graph) = (Some(product), Some(graph));
        }
        Ok(())
    }

    fn started(&self, mut graph: Graph) -> Arc<Graph> {
        graph.initial.clone_from(&self.initial);
        Arc::new(graph)
    }

    fn find_fault(&mut self) -> Result<(), Halt> {
        let failure = |space: &Self, state| {
            let mut parts = space.parts.iter().enumerate();
            parts.find_map(|(index, part)| part.failures.get(&space.state_of(state, index)).cloned())
        };
        let (initial, budget) = (self.initial.clone(), self.budget.clone());
        let Some(path) = shortest_path(self, &initial, &budget, |space, state| failure(space, state).is_some())? else {
            return Ok(());
        };
        let failure = failure(self, path.end()).expect("the path ends at a failure");
        Err(Halt::Failed(Box::new(Failure { trace: self.labels(&path.edges), ..failure })))
    }

    fn labels(&self, edges: &[Edge]) -> Vec<Label> {
        edges.iter().map(|edge| self.events.label(edge.label).clone()).collect()
    }

    pub fn system(&self) -> &System {
        &self.system
    }

    /// The declared events, and the unlisted ones that a part can emit.
    pub fn events(&self) -> &Events {
        &self.events
    }

    pub fn initial(&self) -> &[u32] {
        &self.initial
    }

    /// The whole graph, if it is known already.
    pub fn explored(&self) -> Option<&Arc<Graph>> {
        self.graph.as_ref()
    }

    /// Explores until about so many states and edges are known, and tells whether those are all.
    pub fn explore_until(&mut self, size: u64) -> Result<bool, Halt> {
        if let (None, Some(product)) = (&self.graph, &mut self.product) {
            let graph = Arc::make_mut(product).explore(size, &self.parts, &self.budget)?;
            self.graph = graph.map(|graph| self.started(graph));
        }
        Ok(self.graph.is_some())
    }

    /// The whole graph. That of a lone automaton may have states that cannot be reached.
    pub fn explore(&mut self) -> Result<Arc<Graph>, Halt> {
        self.explore_until(u64::MAX)?;
        let graph = self.graph.as_mut().expect("it was just built");
        if graph.initial != self.initial {
            Arc::make_mut(graph).initial.clone_from(&self.initial);
        }
        Ok(graph.clone())
    }

    #[inline]
    fn state_of(&self, state: u32, part: usize) -> u32 {
        self.product.as_ref().map_or(state, |product| product.state_of(state, part))
    }

    /// What formulas read of a state.
    pub fn valuation(&self, state: u32) -> impl Valuation {
        let has_no_step = self.graph.as_ref().is_some_and(|graph| graph.edges(state).is_empty());
        Tuple(&self.parts, move |part| self.state_of(state, part), has_no_step)
    }

    /// A fault in the formula comes with a run that reaches the state.
    #[inline]
    pub fn satisfies(&mut self, state: u32, formula: &Expr) -> Result<bool, Halt> {
        let value = match formula.kind() {
            ExprKind::Among { part, states } => return Ok(states.contains(self.state_of(state, *part) as usize)),
            _ => evaluate(formula, &self.valuation(state)),
        };
        value.map(|value| value.as_bool()).or_else(|fault| {
            let (initial, budget) = (self.initial.clone(), self.budget.clone());
            let path = shortest_path(self, &initial, &budget, |_, other| other == state)?;
            let trace = path.map(|path| self.labels(&path.edges)).unwrap_or_default();
            Err(Halt::Failed(Box::new(Failure {
                fault,
                trace,
                variables: self.system.describe(&self.state(state), false),
            })))
        })
    }

    /// A state in the model's own terms.
    pub fn state(&self, state: u32) -> State {
        let mut states = self.parts.iter().enumerate().map(|(index, part)| part.state(self.state_of(state, index)));
        nest(&self.system, &mut states)
    }

    /// The same for a step.
    pub fn step(&self, event: u32, target: u32) -> Step {
        Step { event: self.events.label(event).clone(), to: self.state(target) }
    }
}

impl Steps for Space {
    #[inline]
    fn edges(&mut self, state: u32) -> Result<&[Edge], Halt> {
        match (&self.graph, &mut self.product) {
            (Some(graph), _) => Ok(graph.edges(state)),
            (None, Some(product)) => Ok(Arc::make_mut(product).edges(state, &self.parts, &self.budget)?),
            (None, None) => unreachable!("a lone part is explored"),
        }
    }

    #[inline]
    fn is_final(&mut self, state: u32) -> Result<bool, Halt> {
        Ok(match &self.graph {
            Some(graph) => graph.is_final(state),
            None => self.parts.iter().enumerate().all(|(index, part)| part.graph.is_final(self.state_of(state, index))),
        })
    }
}

/// Whether the steps of a system are those of its only part.
fn is_plain(system: &System) -> bool {
    match system.kind() {
        SystemKind::Restart(inner, _) => is_plain(inner),
        SystemKind::Parallel(_) | SystemKind::Hide(..) | SystemKind::Watch(_) => false,
        _ => true,
    }
}

/// Groups the states of parts as the system groups the parts.
fn nest(system: &System, states: &mut dyn Iterator<Item = State>) -> State {
    match system.kind() {
        SystemKind::Parallel(members) => State::Tuple(members.iter().map(|member| nest(member, states)).collect()),
        SystemKind::Watch(pair) => State::Tuple(pair.iter().map(|member| nest(member, states)).collect()),
        SystemKind::Hide(inner, _) | SystemKind::Restart(inner, _) => nest(inner, states),
        _ => states.next().expect("there is a state for each part"),
    }
}

/// The formula for the states in which a system is restarted, and how many of its parts that concerns.
fn restart(system: &System) -> Option<(&Expr, usize)> {
    match system.kind() {
        SystemKind::Watch([inner, _]) => restart(inner),
        SystemKind::Restart(inner, formula) => Some((formula, inner.part_count())),
        _ => None,
    }
}

/// The initial states as rows of one state for each part, end to end.
fn initial_tuples(system: &System, parts: &[Part], budget: &Budget) -> Result<Vec<u32>, Halt> {
    let (formula, restarted) = restart(system).unzip();
    let options = |(index, part): (usize, &Part)| match restarted {
        Some(count) if index < count => part.graph.states().collect(),
        _ => part.graph.initial.clone(),
    };
    let options: Vec<Vec<u32>> = parts.iter().enumerate().map(options).collect();
    let (mut tuples, mut counters) = (Vec::new(), vec![0; parts.len()]);
    while options.iter().all(|options| !options.is_empty()) {
        budget.check()?;
        let state_of = |part: usize| options[part][counters[part]];
        if formula.map_or(Ok(Value::Bool(true)), |formula| evaluate(formula, &Tuple(parts, state_of, false)))?.as_bool()
        {
            tuples.extend((0..parts.len()).map(state_of));
        }
        let Some(turning) = (0..parts.len()).rfind(|part| counters[*part] + 1 < options[*part].len()) else { break };
        counters[turning] += 1;
        counters[turning + 1..].fill(0);
    }
    Ok(tuples)
}

/// Parts, the state that each is in, and whether the whole is known to have no step there.
struct Tuple<'a, F>(&'a [Part], F, bool);

impl<F: Fn(usize) -> u32> Valuation for Tuple<'_, F> {
    fn variable(&self, part: usize, variable: VarId) -> Value {
        self.0[part].variable(self.1(part), variable)
    }

    fn node(&self, part: usize) -> u32 {
        self.1(part)
    }

    fn is_final(&self, part: usize) -> bool {
        self.0[part].graph.is_final(self.1(part))
    }

    fn has_ended(&self, _: usize) -> bool {
        self.2
    }
}
