//! The relation behind an inclusion: each state that needs a cover story, with the states that give it one.
//!
//! A certificate is about classes of a reduced system, which mean nothing to a person. So for a small system the
//! relation is worked out again on its own states, by the subset construction.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use twinproof_budget::Budget;
use twinproof_model::question::{Facts, Question};
use twinproof_model::{Halt, Interpreter, Label, Property, SILENT, State, System};

/// About how many states and steps are looked at.
const EFFORT: u64 = 1 << 16;

/// A state of a system, with the events of a run to it.
pub struct Arrival<'a> {
    pub system: &'a System,
    pub state: State,
    pub run: Vec<Label>,
}

/// A state that needs a match.
pub struct Row<'a> {
    pub own: Arrival<'a>,
    /// Those with the shortest runs come first.
    pub covers: Vec<Arrival<'a>>,
}

/// A phase, and a state of its system.
type Node = (u32, u32);
/// Nodes, each with the events of a run to it.
type Reached = BTreeMap<Node, Vec<Label>>;

struct Reader<'a> {
    systems: &'a [System],
    interpreters: Vec<Interpreter>,
    question: Question,
    budget: Budget,
}

/// The first rows, up to `most`. `None` if the property is no inclusion.
pub fn rows<'a>(property: &'a Property, most: usize, budget: &Budget) -> Result<Option<Vec<Row<'a>>>, Halt> {
    let Some(systems) = property.inclusion_systems() else { return Ok(None) };
    let budget = budget.with_fuel(EFFORT);
    let mut interpreters: Vec<_> = systems.iter().map(|system| Interpreter::new(system, &budget)).collect();
    // Events with many values are known only once they have happened.
    for interpreter in &mut interpreters {
        let initial = interpreter.initial()?;
        interpreter.reach(initial, |_| true)?;
    }
    let events: Vec<_> = interpreters.iter().map(Interpreter::events).collect();
    // Words that a guard or an allowance excuses have no match, and a row for one of those must hide no other.
    let asks_for_all = property.question(&events, true).guard.is_none();
    let question = property.question(&events, false);
    let (asks_for_all, starts) = (asks_for_all && question.allowance.is_none(), [question.left, question.right]);
    let mut reader = Reader { systems, interpreters, question, budget };
    let [left, right] = [reader.start(starts[0])?, reader.start(starts[1])?];
    let right = reader.closed(right)?;
    let mut pending: VecDeque<_> = left.into_iter().map(|(node, run)| (node, run, right.clone())).collect();
    let (mut seen, mut shown) = (BTreeMap::<Node, Vec<BTreeSet<Node>>>::new(), BTreeSet::new());
    let mut rows = Vec::new();
    while let Some((node, run, covers)) = pending.pop_front() {
        let (earlier, set) = (seen.entry(node).or_default(), covers.keys().copied().collect());
        if earlier.iter().any(|other| *other == set || (asks_for_all && other.is_subset(&set))) {
            continue;
        }
        earlier.push(set);
        let mut accepting = Vec::new();
        for (cover, run) in &covers {
            accepting.extend(reader.accepts(*cover)?.then_some((*cover, run)));
        }
        accepting.sort_by_key(|(_, run)| run.len());
        let states: BTreeSet<u32> = accepting.iter().map(|((_, state), _)| *state).collect();
        if reader.accepts(node)? && !states.is_empty() && shown.insert((node.1, states)) {
            let covers = accepting.iter().map(|(cover, run)| reader.arrival(*cover, run)).collect();
            rows.push(Row { own: reader.arrival(node, &run), covers });
            if rows.len() == most {
                break;
            }
        }
        for (letter, next, run) in reader.steps(node, &run)? {
            pending.push_back((
                next,
                run,
                if letter == SILENT { covers.clone() } else { reader.after(&covers, letter)? },
            ));
        }
    }
    Ok(Some(rows))
}

impl<'a> Reader<'a> {
    fn system(&self, phase: u32) -> usize {
        self.question.phases[phase as usize].system
    }

    fn start(&mut self, phase: u32) -> Result<Reached, Halt> {
        let system = self.system(phase);
        Ok(self.interpreters[system].initial()?.into_iter().map(|state| ((phase, state), Vec::new())).collect())
    }

    fn facts(&mut self, (phase, state): Node) -> Result<Facts, Halt> {
        self.budget.check()?;
        let system = &mut self.interpreters[self.question.phases[phase as usize].system];
        let is_secret = self.question.secret.as_ref().map_or(Ok(false), |secret| system.satisfies(state, secret))?;
        Ok(Facts { is_final: system.is_final(state)?, is_secret })
    }

    fn accepts(&mut self, node: Node) -> Result<bool, Halt> {
        self.facts(node).map(|facts| self.question.phases[node.0 as usize].is_accepting(facts))
    }

    /// Each with its letter, and with the run made longer.
    fn steps(&mut self, (phase, state): Node, run: &[Label]) -> Result<Vec<(u32, Node, Vec<Label>)>, Halt> {
        let (facts, system, mut steps) = (self.facts((phase, state))?, self.system(phase), Vec::new());
        let edges = self.interpreters[system].edges(state)?.to_vec();
        self.question.phases[phase as usize].steps(state, facts, &edges, |to, target, event| {
            let event = event.map(|event| self.interpreters[system].events().label(event).clone());
            steps.push((to.letter, (to.phase, target), run.iter().cloned().chain(event).collect()));
        });
        steps.iter().try_for_each(|_| self.budget.check())?;
        Ok(steps)
    }

    /// With all that silent steps lead to.
    fn closed(&mut self, mut reached: Reached) -> Result<Reached, Halt> {
        let mut pending: VecDeque<_> = reached.clone().into_iter().collect();
        while let Some((node, run)) = pending.pop_front() {
            for (_, next, run) in self.steps(node, &run)?.into_iter().filter(|step| step.0 == SILENT) {
                reached.entry(next).or_insert_with(|| pending.push_back_mut((next, run)).1.clone());
            }
        }
        Ok(reached)
    }

    fn after(&mut self, from: &Reached, letter: u32) -> Result<Reached, Halt> {
        let mut reached = Reached::new();
        for (node, run) in from {
            reached.extend(self.steps(*node, run)?.into_iter().filter(|step| step.0 == letter).map(|it| (it.1, it.2)));
        }
        self.closed(reached)
    }

    fn arrival(&self, (phase, state): Node, run: &[Label]) -> Arrival<'a> {
        let system = self.system(phase);
        Arrival { system: &self.systems[system], state: self.interpreters[system].state(state), run: run.to_vec() }
    }
}
