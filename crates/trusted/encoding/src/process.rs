//! Transition systems with justice conditions, whose steps are conjunctions of diagrams.
//!
//! Images quantify each variable as soon as no later conjunct reads it (Burch, Clarke and Long).

use std::cell::OnceCell;
use std::cmp::Reverse;

use rustc_hash::FxHashMap;
use twinproof_bdd::{Bdd, Manager, Var};

/// Neighbouring conjuncts are joined while they stay below this many nodes.
const CLUSTER_SIZE: usize = 1500;

/// Its runs are the infinite paths that meet each justice condition again and again.
///
/// It may also read variables that are not its own, and then it is an automaton on their values: `initial` reads the
/// first letter, and a step reads the letter of the state that it leads to.
#[derive(Clone)]
pub struct Process {
    pub vars: Vec<Var>,
    pub initial: Bdd,
    pub justice: Vec<Bdd>,
    /// Each with its support.
    parts: Vec<(Bdd, Vec<Var>)>,
    forward: OnceCell<Schedule>,
    backward: OnceCell<Schedule>,
}

/// Conjuncts, each with the variables to quantify after it.
#[derive(Clone)]
struct Schedule(Vec<(Bdd, Bdd)>);

/// Whether a conjunct with this support is an arrival, which reads only the state that a step leads to.
fn is_arrival(manager: &Manager, support: &[Var]) -> bool {
    support.iter().all(|var| var % 2 == 1 || manager.is_rigid(*var))
}

/// Joins neighbours, and gives each cluster with its support.
fn clusters(conjuncts: Vec<Bdd>) -> Vec<(Bdd, Vec<Var>)> {
    let mut clusters: Vec<(Bdd, usize)> = Vec::new();
    for conjunct in conjuncts.into_iter().filter(|conjunct| !conjunct.is_true()) {
        let size = conjunct.size();
        let last = clusters.last_mut().filter(|(_, own)| own + size < CLUSTER_SIZE);
        let joined = last.as_ref().map(|(last, _)| last & &conjunct).map(|both| (both.size(), both));
        match (last, joined) {
            (Some(last), Some((size, both))) if size < CLUSTER_SIZE => *last = (both, size),
            _ => clusters.push((conjunct, size)),
        }
    }
    clusters.into_iter().map(|(part, _)| (part.clone(), part.support())).collect()
}

impl Process {
    pub fn new(vars: Vec<Var>, initial: Bdd, conjuncts: Vec<Bdd>, justice: Vec<Bdd>) -> Self {
        let (arrivals, moves) = conjuncts.into_iter().partition(|it| is_arrival(it.manager(), &it.support()));
        let parts = [clusters(arrivals), clusters(moves)].concat();
        Self { vars, initial, justice, parts, forward: OnceCell::new(), backward: OnceCell::new() }
    }

    /// All of them in lock step.
    pub fn product<'a>(manager: &Manager, members: impl IntoIterator<Item = &'a Self>) -> Self {
        let mut all = Self::new(Vec::new(), manager.constant(true), Vec::new(), Vec::new());
        for member in members {
            all.vars.extend(&member.vars);
            all.initial &= &member.initial;
            all.justice.extend_from_slice(&member.justice);
            all.parts.extend_from_slice(&member.parts);
        }
        all
    }

    /// The same process from only these of its initial states.
    pub fn starting_in(&self, states: &Bdd) -> Self {
        Self { initial: &self.initial & states, ..self.clone() }
    }

    /// The same with a value for each of some rigid variables, which its steps then no longer read.
    pub fn given(&self, values: &Bdd) -> Self {
        let fixed = self.manager().cube(&values.support());
        let steps = self.parts.iter().map(|(part, _)| part.and_exists(values, &fixed)).collect();
        Self::new(self.vars.clone(), &self.initial & values, steps, self.justice.clone())
    }

    pub fn manager(&self) -> &Manager {
        self.initial.manager()
    }

    /// Whether a step reads this variable, now or a step later.
    pub fn reads(&self) -> impl Fn(Var) -> bool + use<> {
        let read = self.parts.iter().flat_map(|(_, support)| support);
        let read: rustc_hash::FxHashSet<Var> = read.map(|var| var & !1).collect();
        move |var| read.contains(&var)
    }

    /// The successors of `states`, which may also restrict the variables a step later.
    pub fn after(&self, states: &Bdd) -> Bdd {
        self.forward.get_or_init(|| self.schedule(0)).apply(states).renamed()
    }

    pub fn before(&self, states: &Bdd) -> Bdd {
        self.leading_to(&states.renamed())
    }

    /// The states with a step that satisfies a condition, which reads the successor in the variables a step later.
    pub fn leading_to(&self, condition: &Bdd) -> Bdd {
        self.backward.get_or_init(|| self.schedule(1)).apply(condition)
    }

    /// Takes first the conjunct that lets the most variables go, and among those the one that brings the fewest. Going
    /// backwards it begins with the arrivals, so that the next inputs are gone before the present ones come in.
    fn schedule(&self, when: Var) -> Schedule {
        let manager = self.manager();
        let bound = || self.vars.iter().filter(|var| !manager.is_rigid(**var)).map(|var| var + when);
        let mut readers: FxHashMap<Var, usize> = bound().map(|var| (var, 0)).collect();
        for var in self.parts.iter().flat_map(|(_, support)| support) {
            readers.entry(*var).and_modify(|count| *count += 1);
        }
        let unread: Vec<Var> = bound().filter(|var| readers[var] == 0).collect();
        let mut steps = vec![(manager.constant(true), manager.cube(&unread))];
        let mut rest: Vec<&(Bdd, Vec<Var>)> = self.parts.iter().collect();
        let merit = |support: &[Var], readers: &FxHashMap<Var, usize>| {
            let freed = support.iter().filter(|var| readers.get(var) == Some(&1)).count();
            (
                when == 1 && !is_arrival(manager, support),
                Reverse(freed),
                support.iter().filter(|var| !readers.contains_key(var) && !manager.is_rigid(**var)).count(),
            )
        };
        while let Some(best) = (0..rest.len()).min_by_key(|index| merit(&rest[*index].1, &readers)) {
            let (part, support) = rest.remove(best);
            support.iter().for_each(|var| _ = readers.entry(*var).and_modify(|count| *count -= 1));
            let done: Vec<Var> = support.iter().copied().filter(|var| readers.get(var) == Some(&0)).collect();
            steps.push((part.clone(), manager.cube(&done)));
        }
        Schedule(steps)
    }
}

impl Schedule {
    fn apply(&self, start: &Bdd) -> Bdd {
        self.0.iter().fold(start.clone(), |so_far, (part, cube)| so_far.and_exists(part, cube))
    }
}
