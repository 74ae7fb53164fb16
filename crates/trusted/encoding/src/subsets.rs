//! Determinises an automaton on the words that a process can produce, a state at a time, and complements the result.
//!
//! Its states are listed. Sets of letters, of the automaton's states and of the process's states are diagrams.

use twinproof_bdd::{Bdd, Var};
use twinproof_budget::{Budget, Stop};
use twinproof_model::Numbered;
use twinproof_model::game::Adjacency;

use crate::process::Process;
use crate::trees::{Acceptance, Priority, REJECTING, Tree, root};

/// The state before the first letter, and the one in which no run is left.
pub const START: usize = 0;
pub const EMPTY: usize = 1;

/// A process that reads the states of others, and what is known about it.
#[derive(Clone)]
pub struct Automaton {
    pub process: Process,
    /// Whether [`Acceptance::Settling`] in the states that are just in every way describes it.
    pub settles: bool,
    /// Pairs of a letter and a state, from which the rest of the word is sure to be accepted.
    pub accepting: Bdd,
    /// The pairs from which it may be.
    pub hopeful: Bdd,
}

struct State {
    /// The letters that have been tried. Those without an edge are sure to lead to acceptance.
    tried: Bdd,
    /// By target and priority, so that the complement does not depend on the order of the letters.
    edges: Vec<(Bdd, usize, Priority)>,
}

pub struct Subsets<'a> {
    source: &'a Process,
    within: &'a Bdd,
    automaton: &'a Automaton,
    acceptance: Acceptance,
    /// The variables of the source, those of them that no step of the automaton reads, and the automaton's own.
    cubes: [Bdd; 3],
    pub trees: Numbered<Tree>,
    states: Vec<State>,
}

impl<'a> Subsets<'a> {
    /// The source stays `within` those states.
    pub fn new(source: &'a Process, within: &'a Bdd, automaton: &'a Automaton) -> Self {
        let (manager, process) = (source.manager(), &automaton.process);
        let (reads, hints) = (process.reads(), [automaton.accepting.support(), automaton.hopeful.support()].concat());
        let unread: Vec<Var> = source.vars.iter().copied().filter(|var| !reads(*var) && !hints.contains(var)).collect();
        let acceptance = match &process.justice[..] {
            [] => Acceptance::Safety,
            justice if automaton.settles => Acceptance::Settling(manager.all(justice)),
            justice => Acceptance::Justice(justice.to_vec()),
        };
        let cubes = [&source.vars, &unread, &process.vars].map(|vars| manager.cube(vars));
        let (trees, states) = Default::default();
        let mut subsets = Self { source, within, automaton, acceptance, cubes, trees, states };
        subsets.intern(vec![root(manager.constant(false))]);
        subsets.intern(Tree::new());
        subsets.states[EMPTY].edges.push((manager.constant(true), EMPTY, REJECTING));
        subsets
    }

    /// The number of the state with this tree.
    pub fn intern(&mut self, tree: Tree) -> usize {
        let (state, is_new) = self.trees.insert_full(tree);
        self.states.extend(is_new.then(|| State { tried: self.within.manager().constant(false), edges: Vec::new() }));
        state
    }

    /// Takes one step from a state while the source is in one of `beside`, which does not matter at the start. Gives
    /// each successor, with where the source is then.
    pub fn follow(&mut self, state: usize, beside: &Bdd) -> Result<Vec<(usize, Bdd)>, Stop> {
        let next = if state == START { self.source.initial.clone() } else { self.source.after(beside) } & self.within;
        let letters = if state == START { next.clone() } else { next.exists(&self.cubes[1]) };
        self.add_edges(state, letters & !&self.states[state].tried)?;
        Ok(self.states[state].edges.iter().map(|(letters, target, _)| (*target, letters & &next)).collect())
    }

    /// Splits letters into the classes that lead to one tree each.
    fn add_edges(&mut self, state: usize, mut letters: Bdd) -> Result<(), Stop> {
        if letters.is_false() {
            return Ok(());
        }
        self.states[state].tried |= &letters;
        let (Automaton { process, accepting, hopeful, .. }, mut tree) = (self.automaton, self.trees[state].clone());
        let later = letters.renamed();
        let step =
            |states: &Bdd| if state == START { &process.initial & &letters } else { process.after(&(states & &later)) };
        let images: Vec<Bdd> = tree.iter().map(|node| step(&node.states) & hopeful).collect();
        letters &= !images[0].and_exists(accepting, &self.cubes[2]);
        while !letters.is_false() {
            let (letter, mut class) = (letters.pick(&self.source.vars)?, letters.clone());
            for (node, image) in tree.iter_mut().zip(&images) {
                node.states = image.and_exists(&letter, &self.cubes[0]);
                class &= !image.and_exists(&!&node.states, &self.cubes[2]);
                class &= !(!image).and_exists(&node.states, &self.cubes[2]);
            }
            letters &= !&class;
            let (next, priority) = self.acceptance.tidy(tree.clone());
            let target = self.intern(next);
            let edges = &mut self.states[state].edges;
            match edges.binary_search_by_key(&(target, priority), |edge| (edge.1, edge.2)) {
                Ok(known) => edges[known].0 |= class,
                Err(place) => edges.insert(place, (class, target, priority)),
            }
        }
        Ok(())
    }

    /// An automaton for the words that the part built so far rejects. It guesses the least priority that recurs, and
    /// from when on.
    pub fn complement(&self, budget: &Budget) -> Result<Automaton, Stop> {
        let edges = || {
            self.states.iter().enumerate().flat_map(|(from, state)| state.edges.iter().map(move |edge| (from, edge)))
        };
        let graph = |least: Priority| {
            let mut graph = Adjacency::default();
            for state in &self.states {
                graph.push(state.edges.iter().filter(|edge| edge.2 >= least).map(|edge| edge.1 as u32));
            }
            graph
        };
        // For each odd priority, the component of each state if it has a cycle on which that is the least.
        let mut traps: Vec<(Priority, Vec<Option<u32>>)> = Vec::new();
        for least in edges().map(|(_, edge)| edge.2).filter(|priority| priority % 2 == 1).collect::<Numbered<_>>() {
            let (component, mut is_trap) = (graph(least).component_numbers(budget)?, vec![false; self.states.len()]);
            for (from, &(_, to, priority)) in edges() {
                is_trap[component[to] as usize] |= priority == least && component[from] == component[to];
            }
            traps.push((least, component.into_iter().map(|own| is_trap[own as usize].then_some(own)).collect()));
        }
        let is_trapped = |state: &u32| traps.iter().any(|(_, component)| component[*state as usize].is_some());
        let trapped: Vec<u32> = (0..self.states.len() as u32).filter(is_trapped).collect();
        let leads_to_trap = graph(0).reversed().reachable(trapped.clone());

        // A state, the guess if it was made, and whether the guessed priority has just been seen.
        let mut nodes: Numbered<(usize, Option<usize>, bool)> = [(START, None, false)].into_iter().collect();
        let mut arcs: Vec<Vec<(&Bdd, usize)>> = Vec::new();
        while let Some(&(from, guess, _)) = nodes.get_index(arcs.len()) {
            let mut own = Vec::new();
            for &(ref letters, to, priority) in &self.states[from].edges {
                let mut add = |guess, is_seen| own.push((letters, nodes.insert_full((to, guess, is_seen)).0));
                match guess.map(|guess| &traps[guess]) {
                    Some((least, component)) if priority >= *least && component[to] == component[from] => {
                        add(guess, priority == *least)
                    }
                    None if leads_to_trap[to] => {
                        (0..traps.len())
                            .filter(|trap| traps[*trap].1[to].is_some())
                            .for_each(|trap| add(Some(trap), true));
                        if to != EMPTY {
                            add(None, false);
                        }
                    }
                    _ => {}
                }
            }
            arcs.push(own);
        }
        Ok(self.encode(&nodes, &arcs, trapped == [EMPTY as u32]))
    }

    fn encode(
        &self,
        nodes: &Numbered<(usize, Option<usize>, bool)>,
        arcs: &[Vec<(&Bdd, usize)>],
        settles: bool,
    ) -> Automaton {
        let manager = self.within.manager();
        let vars = manager.add_pairs(nodes.len().ilog2() as usize + 1);
        let among = |mut nodes: Vec<usize>| {
            manager.rows(&vars, &mut nodes, |node, bit| node >> (vars.len() - 1 - bit) & 1 == 1)
        };
        let those = |test: &dyn Fn(usize, bool) -> bool| {
            among((0..nodes.len()).filter(|n| test(nodes[*n].0, nodes[*n].2)).collect())
        };
        let moves = |node: usize| {
            arcs[node].iter().fold(manager.constant(false), |any, (letters, to)| any | (among(vec![*to]) & *letters))
        };
        let steps = (1..arcs.len())
            .fold(manager.constant(false), |any, node| any | (among(vec![node]) & moves(node).renamed()));
        let (justice, accepting) = (those(&|_, is_seen| is_seen), those(&|state, _| state == EMPTY));
        let process = Process::new(vars.clone(), moves(0), vec![steps], vec![justice]);
        Automaton { process, settles, accepting, hopeful: manager.constant(true) }
    }
}
