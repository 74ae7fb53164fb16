//! Builds a formula from the inside out, merging nested choices of one player.

use fixedbitset::FixedBitSet;

use super::test::Readings;
use super::{ATTACKER, Actor, DEFENDER, Formula, Modality, Node, NodeId, Selector, Test};
use crate::game::Player;
use crate::{EventSet, Label, Numbered, System};

/// A subformula that is not yet a node of its own.
#[derive(Clone, Debug)]
pub struct Term(Node);

impl Term {
    /// A choice among nothing, which `owner` loses.
    fn empty(owner: Player) -> Self {
        let (tests, jumps, modalities) = Default::default();
        Self(Node { owner, priority: 0, variable: None, tests, jumps, modalities, needs: FixedBitSet::new() })
    }

    pub fn truth(truth: bool) -> Self {
        Self::empty(if truth { ATTACKER } else { DEFENDER })
    }

    pub fn test(test: Test) -> Self {
        Self(Node { tests: vec![test], ..Self::empty(DEFENDER).0 })
    }

    /// The variable of a fixpoint.
    pub fn variable(fixpoint: NodeId) -> Self {
        Self(Node { jumps: vec![fixpoint], ..Self::empty(DEFENDER).0 })
    }

    /// Whether it is a constant that `player` wins.
    fn is_won_by(&self, player: Player) -> bool {
        self.0.owner != player && self.counts() == (0, 0, 0)
    }

    fn counts(&self) -> (usize, usize, usize) {
        (self.0.tests.len(), self.0.jumps.len(), self.0.modalities.len())
    }
}

pub struct Builder {
    actors: Vec<Actor>,
    nodes: Vec<Node>,
    /// The nodes that are `false` and `true`.
    constants: [Option<NodeId>; 2],
}

impl Builder {
    pub fn new(copies: impl IntoIterator<Item = (String, System)>) -> Self {
        let actor = |(name, system)| Actor {
            name,
            system,
            selectors: Numbered::default(),
            sets: Vec::new(),
            readings: Vec::new(),
        };
        Self { actors: copies.into_iter().map(actor).collect(), nodes: Vec::new(), constants: [None; 2] }
    }

    pub fn event(&mut self, actor: usize, label: &Label) -> Selector {
        self.actors[actor].selectors.insert_full((crate::canonical(label).into(), None)).0 as Selector
    }

    /// A new selector, shown as `text`. Each costs a test for each event, so use it again where the set is the same.
    pub fn set(&mut self, actor: usize, set: EventSet, text: &str) -> Selector {
        let Actor { selectors, sets, .. } = &mut self.actors[actor];
        let selector = selectors.insert_full((text.into(), Some(sets.len()))).0 as Selector;
        sets.push((set, selector));
        selector
    }

    /// `[..]` for the attacker, and `<..>` for the defender.
    pub fn modality(&mut self, owner: Player, actor: usize, selector: Selector, then: Term) -> Term {
        let mut term = Term::empty(owner);
        if !then.is_won_by(owner.opponent()) {
            term.0.modalities.push(Modality { actor, selector, then: self.node(then) });
        }
        term
    }

    /// `&&` for the attacker, and `||` for the defender.
    pub fn choice(&mut self, owner: Player, mut options: Vec<Term>) -> Term {
        options.retain(|option| !option.is_won_by(owner.opponent()));
        if let Some(place) = options.iter().position(|option| options.len() == 1 || option.is_won_by(owner)) {
            return options.swap_remove(place);
        }
        let mut all = Term::empty(owner).0;
        for mut option in options {
            match option.counts() {
                _ if option.0.owner == owner => {}
                (0, 1, 0) => {}
                (1, 0, 0) => option.0.tests[0].expected ^= true,
                _ => option = Term::variable(self.node(option)),
            }
            all.tests.append(&mut option.0.tests);
            all.jumps.append(&mut option.0.jumps);
            all.modalities.append(&mut option.0.modalities);
        }
        Term(all)
    }

    /// Starts a fixpoint: `nu` if it favours the defender, and `mu` if the attacker.
    pub fn open(&mut self, variable: &str, favoured: Player) -> NodeId {
        let priority = if favoured == DEFENDER { 2 } else { 1 };
        self.nodes.push(Node { variable: Some(variable.to_owned()), priority, ..Term::empty(favoured).0 });
        self.nodes.len() as NodeId - 1
    }

    /// Gives a fixpoint its body, and the least priority of its kind that no fixpoint inside exceeds.
    pub fn close(&mut self, fixpoint: NodeId, body: Term) -> Term {
        let highest = self.nodes[fixpoint as usize..].iter().map(|node| node.priority).max().unwrap_or(0);
        let node = &mut self.nodes[fixpoint as usize];
        let priority = highest + (highest + node.priority) % 2;
        *node = Node { variable: node.variable.take(), priority, ..body.0 };
        Term::variable(fixpoint)
    }

    fn node(&mut self, term: Term) -> NodeId {
        let next = self.nodes.len() as NodeId;
        let node = match term.counts() {
            (0, 1, 0) => term.0.jumps[0],
            (0, 0, 0) => *self.constants[term.0.owner as usize].get_or_insert(next),
            _ => next,
        };
        self.nodes.extend((node == next).then_some(term.0));
        node
    }

    pub fn finish(mut self, formula: Term) -> Formula {
        let root = self.node(formula);
        let Self { mut actors, mut nodes, .. } = self;
        let mut readings = Readings::default();
        let mut users = vec![Vec::new(); nodes.len()];
        for (index, node) in nodes.iter_mut().enumerate() {
            node.modalities.sort_unstable();
            node.modalities.dedup();
            node.jumps = node.jumps.iter().copied().collect::<Numbered<_>>().into_iter().collect();
            node.needs.grow(actors.len());
            node.needs.extend(node.modalities.iter().map(|modality| modality.actor));
            for test in &node.tests {
                readings.add(&test.condition, 0, &mut actors, &mut |actor| node.needs.insert(actor));
            }
            let successors = node.modalities.iter().map(|modality| &modality.then).chain(&node.jumps);
            successors.for_each(|&next| users[next as usize].push(index));
        }
        let mut grown: Vec<usize> = (0..nodes.len()).collect();
        while let Some(index) = grown.pop() {
            let needs = nodes[index].needs.clone();
            for &user in &users[index] {
                if !needs.is_subset(&nodes[user].needs) {
                    nodes[user].needs.union_with(&needs);
                    grown.push(user);
                }
            }
        }
        Formula { actors, nodes, root, unwinding: None }
    }
}
