//! The states of a deterministic automaton that follows all runs of a nondeterministic one.
//!
//! In general they are Safra's trees, with Piterman's names by age and with a justice condition of its own for each
//! node. Plain subsets do for safety, and Miyano and Hayashi's pairs where runs must settle down.

use twinproof_bdd::Bdd;

/// The least priority that a word gets again and again is even if it is accepted.
pub type Priority = u32;

pub const REJECTING: Priority = 1;
const ACCEPTING: Priority = 2;
const UNEVENTFUL: Priority = Priority::MAX;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Node {
    pub states: Bdd,
    pub parent: usize,
    /// Which justice condition it waits for.
    pub awaited: usize,
}

/// The oldest node first. The root has all states, and without any the tree is empty.
pub type Tree = Vec<Node>;

pub enum Acceptance {
    /// Every infinite path accepts.
    Safety,
    /// A word is accepted if and only if some path on it ends up within these states for ever.
    Settling(Bdd),
    Justice(Vec<Bdd>),
}

pub fn root(states: Bdd) -> Node {
    Node { states, parent: 0, awaited: 0 }
}

impl Acceptance {
    /// Puts a tree in order whose nodes have just taken a step.
    pub fn tidy(&self, mut tree: Tree) -> (Tree, Priority) {
        match self {
            _ if tree[0].states.is_false() => (Tree::new(), REJECTING),
            Self::Safety => (tree, ACCEPTING),
            Self::Settling(calm) => match tree.get(1).map(|node| &node.states & calm).filter(|kept| !kept.is_false()) {
                Some(kept) => (vec![tree.swap_remove(0), root(kept)], ACCEPTING),
                None => (vec![tree[0].clone(), root(&tree[0].states & calm)], REJECTING),
            },
            Self::Justice(justice) => safra(tree, justice),
        }
    }
}

fn safra(mut tree: Tree, justice: &[Bdd]) -> (Tree, Priority) {
    let old = tree.len();
    for parent in 0..old {
        tree.push(Node { states: &tree[parent].states & &justice[tree[parent].awaited], parent, awaited: 0 });
    }
    // A state belongs to the oldest child that has it.
    let mut unclaimed = vec![tree[0].states.clone()];
    for node in &mut tree[1..] {
        node.states &= &unclaimed[node.parent];
        unclaimed[node.parent] &= !&node.states;
        unclaimed.push(node.states.clone());
    }
    // For each node, its new position if it stays and may keep children.
    let (mut places, mut kept, mut priority) = (Vec::<Option<usize>>::new(), Tree::new(), UNEVENTFUL);
    for (age, mut node) in tree.into_iter().enumerate() {
        let parent = if age == 0 { Some(0) } else { places[node.parent] };
        let Some(parent) = parent.filter(|_| !node.states.is_false()) else {
            priority = if age < old { priority.min(2 * age as Priority + 1) } else { priority };
            places.push(None);
            continue;
        };
        let is_fulfilled = unclaimed[age].is_false();
        if is_fulfilled {
            priority = priority.min(2 * age as Priority + 2);
            node.awaited = (node.awaited + 1) % justice.len();
        }
        places.push((!is_fulfilled).then_some(kept.len()));
        kept.push(Node { parent, ..node });
    }
    (kept, priority)
}
