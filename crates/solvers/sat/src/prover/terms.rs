//! Ground terms and atoms, and the axioms of equality, which are added only when a solution breaks them.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use twinproof_model::first_order::{Assignment, Element, Sort, Structure, Symbol, Variable, Vocabulary};

use crate::{Bit, Circuit, Logic};

/// A term without variables, by position in [`Terms`].
pub type Ground = u32;
pub type Arguments = SmallVec<[Ground; 4]>;

struct Node {
    sort: Sort,
    /// How far instantiation has led from the terms of the query.
    depth: u32,
    member: Option<Element>,
}

pub struct Terms<'a> {
    vocabulary: &'a Vocabulary,
    nodes: Vec<Node>,
    /// For each sort, its first term. The members of an enumeration follow it.
    first: Vec<Option<Ground>>,
    derived: usize,
    applications: FxHashMap<(Symbol, Arguments), Ground>,
    atoms: FxHashMap<(Symbol, Arguments), Bit>,
    equalities: FxHashMap<(Ground, Ground), Bit>,
}

/// The structure that a solution describes. What the solution does not mention is false, or the first element.
pub struct Candidate {
    pub structure: Structure,
    elements: Vec<Element>,
    /// For each sort and element, its shallowest term.
    names: Vec<Vec<Ground>>,
}

impl Candidate {
    pub fn term(&self, sort: Sort, element: Element) -> Ground {
        self.names[sort.index()][element as usize]
    }

    pub fn assignment(&self, bindings: &[(Variable, Ground)]) -> Assignment {
        bindings.iter().map(|&(variable, term)| (variable, self.elements[term as usize])).collect()
    }
}

/// A spanning forest of the true equalities. Each root is the shallowest term of its class.
struct Classes {
    roots: Vec<Ground>,
    parents: Vec<Option<(Ground, Bit)>>,
}

impl Classes {
    fn root(&self, term: Ground) -> Ground {
        self.roots[term as usize]
    }

    fn roots_of(&self, terms: &[Ground]) -> Arguments {
        terms.iter().map(|&term| self.root(term)).collect()
    }

    /// The negations of equalities that together make `left` and `right` equal, term by term.
    fn unless_equal(&self, left: &[Ground], right: &[Ground]) -> Vec<Bit> {
        let path = |term: Ground| -> Vec<Bit> {
            let steps = std::iter::successors(self.parents[term as usize], |&(next, _)| self.parents[next as usize]);
            steps.map(|(_, bit)| !bit).collect()
        };
        let connection = |(&left, &right)| {
            let (mut up, mut down) = (path(left), path(right));
            while !up.is_empty() && up.last() == down.last() {
                up.pop();
                down.pop();
            }
            up.into_iter().chain(down)
        };
        left.iter().zip(right).flat_map(connection).collect()
    }
}

impl<'a> Terms<'a> {
    pub fn new(vocabulary: &'a Vocabulary) -> Self {
        let (nodes, applications, atoms, equalities) = Default::default();
        let first = vec![None; vocabulary.sorts().len()];
        let mut terms = Self { vocabulary, nodes, first, derived: 0, applications, atoms, equalities };
        for sort in vocabulary.sorts() {
            for member in 0..vocabulary[sort].members.len() as Element {
                terms.push(Node { sort, depth: 0, member: Some(member) });
            }
        }
        terms
    }

    fn push(&mut self, node: Node) -> Ground {
        let term = self.nodes.len() as Ground;
        self.first[node.sort.index()].get_or_insert(term);
        self.nodes.push(node);
        term
    }

    pub fn depth(&self, term: Ground) -> u32 {
        self.nodes[term as usize].depth
    }

    /// How many terms outside enumerations came from instances.
    pub fn derived(&self) -> usize {
        self.derived
    }

    /// Makes sure that `sort` has a term.
    pub fn inhabit(&mut self, sort: Sort) {
        if self.first[sort.index()].is_none() {
            self.push(Node { sort, depth: 0, member: None });
        }
    }

    pub fn member(&self, sort: Sort, member: Element) -> Ground {
        self.first[sort.index()].expect("an enumeration has members") + member
    }

    /// A term about which nothing is known.
    pub fn witness(&mut self, sort: Sort, depth: u32, circuit: &mut Circuit) -> Ground {
        let (term, members) = (self.push(Node { sort, depth, member: None }), self.vocabulary[sort].members.len());
        if members > 0 {
            for (bit, member) in circuit.one_of(&vec![circuit.truth(); members]).into_iter().zip(0..) {
                self.equalities.insert((self.member(sort, member), term), bit);
            }
        } else if depth > 0 {
            self.derived += 1;
        }
        term
    }

    pub fn application(
        &mut self,
        function: Symbol,
        arguments: Arguments,
        derived: bool,
        circuit: &mut Circuit,
    ) -> Ground {
        let key = (function, arguments);
        self.applications.get(&key).copied().unwrap_or_else(|| {
            let depth = key.1.iter().map(|&argument| self.depth(argument) + u32::from(derived)).max().unwrap_or(0);
            let term = self.witness(self.vocabulary[function].result.expect("it is a function"), depth, circuit);
            self.applications.insert(key, term);
            term
        })
    }

    pub fn atom(&mut self, relation: Symbol, arguments: Arguments, circuit: &mut Circuit) -> Bit {
        *self.atoms.entry((relation, arguments)).or_insert_with(|| circuit.fresh())
    }

    pub fn equality(&mut self, left: Ground, right: Ground, circuit: &mut Circuit) -> Bit {
        if left == right {
            circuit.truth()
        } else if [left, right].iter().all(|&term| self.nodes[term as usize].member.is_some()) {
            !circuit.truth()
        } else {
            *self.equalities.entry((left.min(right), left.max(right))).or_insert_with(|| circuit.fresh())
        }
    }

    /// The structure of the circuit's solution, or `None` after adding axioms of equality that the solution breaks.
    pub fn candidate(&mut self, circuit: &mut Circuit) -> Option<Candidate> {
        let classes = self.classes(circuit);
        if classes.parents.iter().any(Option::is_some) && self.add_broken_axioms(&classes, circuit) {
            return None;
        }
        let (mut names, mut elements) = (vec![Vec::new(); self.first.len()], vec![0; self.nodes.len()]);
        for (node, term) in self.nodes.iter().zip(0..).filter(|&(_, term)| classes.root(term) == term) {
            elements[term as usize] = names[node.sort.index()].len() as Element;
            names[node.sort.index()].push(term);
        }
        let elements: Vec<_> = classes.roots.iter().map(|&root| elements[root as usize]).collect();
        let mut structure = Structure::new(names.iter().map(|names| names.len().max(1) as u32).collect());
        let holding = self.atoms.iter().filter(|&(_, &bit)| circuit.value(bit)).map(|(key, _)| (key, 1));
        let applied = self.applications.iter().map(|(key, &term)| (key, elements[term as usize]));
        for ((symbol, arguments), value) in holding.chain(applied) {
            structure.set(
                *symbol,
                &arguments.iter().map(|&term| elements[term as usize]).collect::<Arguments>(),
                value,
            );
        }
        Some(Candidate { structure, elements, names })
    }

    fn classes(&self, circuit: &Circuit) -> Classes {
        let count = self.nodes.len();
        let mut classes = Classes { roots: (0..count as Ground).collect(), parents: vec![None; count] };
        let holding = self.equalities.iter().filter(|&(_, &bit)| circuit.value(bit));
        let mut links: Vec<_> = holding.flat_map(|(&(a, b), &bit)| [(a, b, bit), (b, a, bit)]).collect();
        links.sort_unstable();
        let mut starts: Vec<_> = links.iter().map(|link| link.0).collect();
        starts.sort_by_key(|&term| self.depth(term));
        let mut queue = Vec::new();
        for root in starts {
            queue.extend((classes.root(root) == root).then_some(root));
            while let Some(term) = queue.pop() {
                let from = links.partition_point(|link| link.0 < term);
                for &(_, next, bit) in links[from..].iter().take_while(|link| link.0 == term) {
                    if classes.root(next) != root {
                        (classes.roots[next as usize], classes.parents[next as usize]) = (root, Some((term, bit)));
                        queue.push(next);
                    }
                }
            }
        }
        classes
    }

    fn add_broken_axioms(&mut self, classes: &Classes, circuit: &mut Circuit) -> bool {
        let mut axioms = Vec::new();
        let mut add = |left: &[Ground], right: &[Ground], consequence: &[Bit]| {
            axioms.push([&classes.unless_equal(left, right), consequence].concat());
        };
        for (node, term) in self.nodes.iter().zip(0..) {
            if node.member.is_some() && classes.root(term) != term {
                add(&[term], &[classes.root(term)], &[]);
            }
        }
        for (&(left, right), &bit) in &self.equalities {
            if !circuit.value(bit) && classes.root(left) == classes.root(right) {
                add(&[left], &[right], &[bit]);
            }
        }
        let holding = self.atoms.iter().filter(|&(_, &bit)| circuit.value(bit));
        let holding: FxHashMap<_, _> =
            holding.map(|((relation, terms), &bit)| ((*relation, classes.roots_of(terms)), (terms, bit))).collect();
        for ((relation, terms), &bit) in self.atoms.iter().filter(|&(_, &bit)| !circuit.value(bit)) {
            if let Some(&(others, other)) = holding.get(&(*relation, classes.roots_of(terms))) {
                add(terms, others, &[!other, bit]);
            }
        }
        let (mut seen, mut clashes) = (FxHashMap::default(), Vec::new());
        for ((function, terms), &value) in &self.applications {
            match seen.entry((*function, classes.roots_of(terms))) {
                Entry::Vacant(entry) => drop(entry.insert((terms, value))),
                Entry::Occupied(entry) if classes.root(entry.get().1) != classes.root(value) => {
                    clashes.push((terms.clone(), entry.get().0.clone(), value, entry.get().1));
                }
                Entry::Occupied(_) => {}
            }
        }
        for (terms, others, value, other) in clashes {
            add(&terms, &others, &[self.equality(value, other, circuit)]);
        }
        let broken = !axioms.is_empty();
        axioms.into_iter().for_each(|axiom| circuit.require(axiom));
        broken
    }
}
