//! The lazy product of parts. Nested `||` and `hide` are flattened into Arnold and Nivat's synchronisation vectors.

use indexmap::IndexMap;
use twinproof_budget::{Budget, Stop};
use twinproof_model::{Edge, Events, Label, MAX_INDEX, SILENT, System, SystemKind, TAU};

use crate::part::Part;
use crate::table::StateTable;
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
            SystemKind::Parallel(members) => Self::join(members, parts, first, |member, label| member.has_event(label)),
            SystemKind::Watch(pair) => Self::join(pair, parts, first, |_, _| true),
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

    fn join(members: &[System], parts: &[Part], mut first: usize, takes_part: fn(&System, &str) -> bool) -> Self {
        let mut whole = Self::default();
        let mut offers = IndexMap::<Label, (Option<Vector>, usize)>::new();
        for member in members {
            let wiring = Self::new(member, parts, first);
            first += member.part_count();
            whole.hidden.extend(wiring.hidden);
            for (label, vector) in wiring.audible {
                let (joint, count) = offers.entry(label).or_insert((Some(Vec::new()), 0));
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

pub struct Product {
    fields: Vec<Field>,
    /// By part and its event.
    rules: Vec<Vec<Option<Rule>>>,
    tuples: StateTable,
    /// For each state the start and end of its edges, once they are known.
    rows: Vec<(u32, u32)>,
    edges: Vec<Edge>,
    from: Vec<u64>,
    /// The tuples that one step can lead to, end to end.
    targets: Vec<u64>,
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
        let mut rules: Vec<Vec<Option<Rule>>> = parts.iter().map(|part| vec![None; part.events.count()]).collect();
        let alone = (0..parts.len()).map(|part| vec![(part, SILENT)]);
        let silent = alone.chain(wiring.hidden).map(|vector| (Label::from(TAU), Some(vector)));
        for (label, vector) in wiring.audible.into_iter().chain(silent) {
            if let (Some([(part, own), others @ ..]), Some(event)) = (vector.as_deref(), events.find(&label)) {
                rules[*part][*own as usize] = Some(Rule { event, others: others.to_vec() });
            }
        }
        let tuples = StateTable::new(word + 1);
        Self { fields, rules, tuples, rows: Vec::new(), edges: Vec::new(), from: Vec::new(), targets: Vec::new() }
    }

    /// The states met so far.
    pub fn state_count(&self) -> usize {
        self.tuples.count()
    }

    pub fn intern(&mut self, states: &[u32]) -> Result<u32, Stop> {
        let mut tuple = vec![0; self.tuples.width()];
        self.fields.iter().zip(states).for_each(|(field, state)| field.set(&mut tuple, *state));
        Ok(self.tuples.intern(&tuple)?.0)
    }

    #[inline]
    pub fn state_of(&self, state: u32, part: usize) -> u32 {
        self.fields[part].get(self.tuples.get(state))
    }

    /// Frees the edges that were worked out.
    pub fn forget_edges(&mut self) {
        (self.rows, self.edges) = Default::default();
    }

    #[inline]
    pub fn edges(&mut self, state: u32, parts: &[Part], budget: &Budget) -> Result<&[Edge], Stop> {
        if entry(&mut self.rows, state, (NONE, NONE)).0 == NONE {
            let start = self.edges.len();
            self.expand(state, parts, budget)?;
            if self.edges.len() >= MAX_INDEX {
                return Err(Stop::Capacity);
            }
            self.rows[state as usize] = (start as u32, self.edges.len() as u32);
        }
        let (start, end) = self.rows[state as usize];
        Ok(&self.edges[start as usize..end as usize])
    }

    fn expand(&mut self, state: u32, parts: &[Part], budget: &Budget) -> Result<(), Stop> {
        budget.check()?;
        let width = self.tuples.width();
        self.tuples.get(state).clone_into(&mut self.from);
        for (index, part) in parts.iter().enumerate() {
            'edges: for edge in part.graph.edges(self.fields[index].get(&self.from)) {
                let Some(rule) = &self.rules[index][edge.label as usize] else { continue };
                self.targets.clone_from(&self.from);
                self.fields[index].set(&mut self.targets, edge.target);
                for &(other, event) in &rule.others {
                    let field = self.fields[other];
                    let Some((first, rest)) = parts[other].graph.edges_on(field.get(&self.from), event).split_first()
                    else {
                        continue 'edges;
                    };
                    let so_far = self.targets.len();
                    for choice in rest {
                        budget.check()?;
                        self.targets.extend_from_within(..so_far);
                        self.targets.rchunks_mut(width).take(so_far / width).for_each(|t| field.set(t, choice.target));
                    }
                    self.targets[..so_far].chunks_mut(width).for_each(|tuple| field.set(tuple, first.target));
                }
                for tuple in self.targets.chunks(width) {
                    self.edges.push(Edge { label: rule.event, target: self.tuples.intern(tuple)?.0 });
                }
            }
        }
        Ok(())
    }
}
