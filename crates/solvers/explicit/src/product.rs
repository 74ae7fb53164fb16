//! The lazy product of parts. Nested `||` and `hide` are flattened into Arnold and Nivat's synchronisation vectors.

use indexmap::IndexMap;
use twinproof_budget::{Budget, Stop};
use twinproof_model::{Edge, Events, Graph, Halt, Label, MAX_INDEX, SILENT, System, SystemKind, TAU};

use crate::exploration::{Exploration, Successors};
use crate::part::Part;
use crate::{NONE, entry};

/// The parts that take one step together, each with its own number for the event.
type Vector = Vec<(usize, u32)>;

/// How the events of parts become those of the whole.
#[derive(Default)]
pub struct Wiring {
    /// `None` for an event that a member blocks for good.
    audible: IndexMap<Label, Option<Vector>>,
    hidden: Vec<Vector>,
}

impl Wiring {
    /// Wires up `system`, whose first part is `first`.
    pub fn new(system: &System, parts: &[Part], first: usize) -> Self {
        match system.kind() {
            SystemKind::Parallel(members) => Self::join(system, members, parts, first, System::has_event),
            SystemKind::Watch(pair) => Self::join(system, pair, parts, first, |_, _| true),
            SystemKind::Restart(inner, _) => Self::new(inner, parts, first),
            SystemKind::Hide(inner, set) => {
                let mut wiring = Self::new(inner, parts, first);
                let gone = wiring.audible.extract_if(.., |label, _| set.contains(label));
                wiring.hidden.extend(gone.filter_map(|(_, vector)| vector));
                wiring
            }
            _ => {
                let own = (1..).zip(parts[first].events.audible());
                Self {
                    audible: own.map(|(event, label)| (label.clone(), Some(vec![(first, event)]))).collect(),
                    hidden: Vec::new(),
                }
            }
        }
    }

    fn join(
        system: &System,
        members: &[System],
        parts: &[Part],
        mut first: usize,
        takes_part: fn(&System, &str) -> bool,
    ) -> Self {
        let mut whole = Self::default();
        let mut offers = IndexMap::<Label, (Option<Vector>, usize)>::new();
        for member in members {
            let wiring = Self::new(member, parts, first);
            first += member.part_count();
            whole.hidden.extend(wiring.hidden);
            for (label, vector) in wiring.audible {
                let (joint, count) = offers.entry(system.events().respell(label)).or_insert((Some(Vec::new()), 0));
                *joint = joint.take().zip(vector).map(|(joint, vector)| [joint, vector].concat());
                *count += 1;
            }
        }
        // A member has an unlisted event even with values that it never emits, and blocks those.
        let may_block = members.iter().any(|member| !member.unlisted_events().is_empty());
        for (label, (vector, count)) in offers {
            let is_blocked = may_block && members.iter().filter(|member| takes_part(member, &label)).count() > count;
            whole.audible.insert(label, vector.filter(|_| !is_blocked));
        }
        whole
    }

    pub fn events(&self) -> Events {
        self.audible.keys().collect()
    }
}

/// Where the state of a part lies in a packed tuple.
#[derive(Clone, Copy)]
struct Field {
    word: usize,
    shift: u32,
    mask: u64,
}

impl Field {
    #[inline]
    fn get(self, tuple: &[u64]) -> u32 {
        (tuple[self.word] >> self.shift & self.mask) as u32
    }

    #[inline]
    fn set(self, tuple: &mut [u64], state: u32) {
        tuple[self.word] = tuple[self.word] & !(self.mask << self.shift) | u64::from(state) << self.shift;
    }
}

/// What follows from a step of the first part of a vector.
#[derive(Clone)]
struct Rule {
    event: u32,
    others: Vector,
}

#[derive(Clone)]
struct Rules {
    fields: Vec<Field>,
    /// By part and its event.
    of_step: Vec<Vec<Option<Rule>>>,
}

#[derive(Clone)]
pub struct Product {
    rules: Rules,
    exploration: Exploration,
    /// For each state that was asked for ahead of the exploration, the start and end of its edges.
    rows: Vec<(u32, u32)>,
    edges: Vec<Edge>,
    successors: Successors,
}

impl Product {
    pub fn new(parts: &[Part], wiring: Wiring, events: &Events) -> Self {
        let (mut fields, mut word, mut shift) = (Vec::new(), 0, 0);
        for part in parts {
            let bits = part.graph.state_count().next_power_of_two().trailing_zeros().max(1);
            if shift + bits > 64 {
                (word, shift) = (word + 1, 0);
            }
            fields.push(Field { word, shift, mask: (1 << bits) - 1 });
            shift += bits;
        }
        let mut of_step: Vec<Vec<Option<Rule>>> = parts.iter().map(|part| vec![None; part.events.count()]).collect();
        let alone = (0..parts.len()).map(|part| vec![(part, SILENT)]);
        let silent = alone.chain(wiring.hidden).map(|vector| (Label::from(TAU), Some(vector)));
        for (label, vector) in wiring.audible.into_iter().chain(silent) {
            if let (Some([(part, own), others @ ..]), Some(event)) = (vector.as_deref(), events.find(&label)) {
                of_step[*part][*own as usize] = Some(Rule { event, others: others.to_vec() });
            }
        }
        let (exploration, (rows, edges, successors)) =
            (Exploration::new(word + 1, Events::default()), Default::default());
        Self { rules: Rules { fields, of_step }, exploration, rows, edges, successors }
    }

    pub fn intern(&mut self, states: &[u32]) -> Result<u32, Stop> {
        let mut tuple = vec![0; self.exploration.frontier.states.width()];
        self.rules.fields.iter().zip(states).for_each(|(field, state)| field.set(&mut tuple, *state));
        Ok(self.exploration.frontier.states.intern(&tuple)?.0)
    }

    #[inline]
    pub fn state_of(&self, state: u32, part: usize) -> u32 {
        self.rules.fields[part].get(self.exploration.frontier.states.get(state))
    }

    /// Explores until it has about so many states and edges. Gives the graph if that was all of it, and only once.
    pub fn explore(&mut self, until: u64, parts: &[Part], budget: &Budget) -> Result<Option<Graph>, Halt> {
        while !self.exploration.is_complete() {
            let (states, edges) = (self.exploration.closed().state_count(), self.exploration.closed().edge_count());
            let left = until.saturating_sub((states + edges) as u64);
            if left == 0 {
                return Ok(None);
            }
            let more = (left / (1 + edges / states.max(1)) as u64).clamp(1, 1 + states as u64);
            let rules = &self.rules;
            let expander = |budget: Budget| {
                move |tuple: &[u64], found: &mut Successors| {
                    rules.expand(tuple, parts, found, &budget)?;
                    Ok(parts.iter().zip(&rules.fields).all(|(part, field)| part.graph.is_final(field.get(tuple))))
                }
            };
            self.exploration.advance(states + more as usize, expander, |_| {}, budget)?;
        }
        (self.rows, self.edges) = Default::default();
        Ok(Some(self.exploration.finish(Vec::new())?))
    }

    #[inline]
    pub fn edges(&mut self, state: u32, parts: &[Part], budget: &Budget) -> Result<&[Edge], Stop> {
        if self.exploration.closed().states().contains(&state) {
            return Ok(self.exploration.closed().edges(state));
        } else if entry(&mut self.rows, state, (NONE, NONE)).0 == NONE {
            let (start, states) = (self.edges.len(), &mut self.exploration.frontier.states);
            self.successors.clear();
            self.rules.expand(states.get(state), parts, &mut self.successors, budget)?;
            budget.spend(self.successors.labels.len() as u64)?;
            for (label, tuple) in self.successors.labels.iter().zip(self.successors.targets.chunks(states.width())) {
                self.edges.push(Edge { label: *label, target: states.intern(tuple)?.0 });
            }
            if self.edges.len() >= MAX_INDEX {
                return Err(Stop::Capacity);
            }
            self.rows[state as usize] = (start as u32, self.edges.len() as u32);
        }
        let (start, end) = self.rows[state as usize];
        Ok(&self.edges[start as usize..end as usize])
    }
}

impl Rules {
    #[inline]
    fn expand(&self, from: &[u64], parts: &[Part], found: &mut Successors, budget: &Budget) -> Result<(), Stop> {
        budget.check()?;
        let (width, Successors { labels, targets, .. }) = (from.len(), found);
        for (index, part) in parts.iter().enumerate() {
            'edges: for edge in part.graph.edges(self.fields[index].get(from)) {
                let Some(rule) = &self.of_step[index][edge.label as usize] else { continue };
                let start = targets.len();
                targets.extend(from.iter().copied());
                self.fields[index].set(&mut targets[start..], edge.target);
                let mut count = 1;
                for &(other, event) in &rule.others {
                    let field = self.fields[other];
                    let Some((first, rest)) = parts[other].graph.edges_on(field.get(from), event).split_first() else {
                        targets.truncate(start);
                        continue 'edges;
                    };
                    let so_far = start..targets.len();
                    for choice in rest {
                        budget.check()?;
                        targets.extend_from_within(so_far.clone());
                        targets.rchunks_mut(width).take(count).for_each(|tuple| field.set(tuple, choice.target));
                    }
                    (0..count).for_each(|tuple| field.set(&mut targets[start + tuple * width..], first.target));
                    count *= 1 + rest.len();
                }
                labels.extend(std::iter::repeat_n(rule.event, count));
            }
        }
        Ok(())
    }
}
