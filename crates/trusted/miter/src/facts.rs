//! Invariants of a miter, and the three conditions on them.
//!
//! Equalities are used as they are checked: each node is built from the representatives of its operands, so what is equal
//! by structure needs no solver. This is the speculative reduction of Mony, Baumgartner, Paruthi and Kanzelman (2005).

use twinproof_model::circuit::{Aig, Literal};

use crate::Miter;

/// What holds in every cycle that a run gets to, whatever the inputs of that cycle.
#[derive(Clone, Debug)]
pub struct Facts {
    /// By node, a literal of an earlier node that it is equal to, or itself.
    pub equals: Vec<Literal>,
    pub clauses: Vec<Vec<Literal>>,
}

/// One cycle of a circuit, built into another graph.
pub struct Frame {
    /// By node, the literal of its representative.
    pub images: Vec<Literal>,
    /// By leaf, the literal that it was given.
    pub own_leaves: Vec<Literal>,
    /// The nodes that have a representative, each with when it differs from that, unless it cannot.
    pub differences: Vec<(usize, Literal)>,
}

/// None of the breaches can be true where all premises are.
pub struct Duty {
    pub name: &'static str,
    pub premises: Vec<Literal>,
    pub breaches: Vec<Literal>,
}

impl Facts {
    pub fn none(nodes: usize) -> Self {
        Self { equals: (0..nodes).map(Literal::of).collect(), clauses: Vec::new() }
    }

    pub fn is_merged(&self, node: usize) -> bool {
        self.equals[node].node() != node
    }

    /// The first so many nodes. `leaf` gives the literal of each leaf, or nothing to take that of its representative.
    pub fn frame(
        &self,
        source: &Aig,
        nodes: usize,
        target: &mut Aig,
        mut leaf: impl FnMut(usize, &mut Aig) -> Option<Literal>,
    ) -> Frame {
        let (mut images, mut differences) = (Vec::with_capacity(nodes), Vec::new());
        let mut own_leaves = vec![*images.push_mut(Literal::FALSE)];
        for node in 1..nodes {
            let own = source.gate(node).map(|[a, b]| target.and(a.image(&images), b.image(&images)));
            let own = own.or_else(|| leaf(node, target));
            let image = if self.is_merged(node) {
                self.equals[node].image(&images)
            } else {
                own.expect("it has no representative")
            };
            differences.extend(own.filter(|own| *own != image).map(|own| (node, target.xor(own, image))));
            own_leaves.extend(source.gate(node).is_none().then(|| own.unwrap_or(image)));
            images.push(image);
        }
        Frame { images, own_leaves, differences }
    }

    /// Any cycle. The equalities hold in it unless it has a difference.
    pub fn any_cycle(&self, source: &Aig, target: &mut Aig) -> Frame {
        self.frame(source, source.node_count(), target, |node, target| (!self.is_merged(node)).then(|| target.leaf()))
    }

    /// How many nodes it takes to have all that the facts are about.
    pub fn extent(&self, miter: &Miter) -> usize {
        let merged = (0..self.equals.len()).rfind(|node| self.is_merged(*node));
        let last = merged.into_iter().chain(self.clauses.iter().flatten().map(|literal| literal.node())).max();
        miter.netlist.leaves().end.max(last.map_or(0, |last| last + 1))
    }

    /// The first cycle, or the one after `before`, as far as the facts need it.
    pub fn next_cycle(&self, miter: &Miter, before: Option<&Frame>, target: &mut Aig) -> Frame {
        let (netlist, mut own) = (&miter.netlist, vec![Literal::FALSE]);
        self.frame(&netlist.aig, self.extent(miter), target, |node, target| {
            let literal = match before {
                _ if netlist.inputs().contains(&node) => target.leaf(),
                Some(before) => netlist.latch(node).next.image(&before.images),
                None if netlist.starts_free(node) => target.leaf(),
                None => netlist.latch(node).first.image(&own),
            };
            Some(*own.push_mut(literal))
        })
    }

    /// When each fact fails in a cycle.
    fn breaches(&self, frame: &Frame, target: &mut Aig) -> Vec<Literal> {
        let clauses = self.clauses.iter().map(|clause| target.all(clause.iter().map(|it| !it.image(&frame.images))));
        frame.differences.iter().map(|(_, differs)| *differs).chain(clauses).collect()
    }

    /// What makes them an invariant that rules out the bad signal, over the graph that comes with it.
    pub fn duties(&self, miter: &Miter) -> (Aig, [Duty; 3]) {
        let mut aig = Aig::default();
        let (first, now) = (self.next_cycle(miter, None, &mut aig), self.any_cycle(&miter.netlist.aig, &mut aig));
        let later = self.next_cycle(miter, Some(&now), &mut aig);
        let held = self.breaches(&now, &mut aig).into_iter().map(|breach| !breach);
        let premises: Vec<Literal> = held.chain([miter.netlist.constraint.image(&now.images)]).collect();
        let duty = |name, premises: &[Literal], breaches| Duty { name, premises: premises.to_vec(), breaches };
        let duties = [
            duty("the invariant holds in the first cycle", &[], self.breaches(&first, &mut aig)),
            duty("each cycle keeps the invariant", &premises, self.breaches(&later, &mut aig)),
            duty("the invariant implies the property", &premises, vec![miter.bad.image(&now.images)]),
        ];
        (aig, duties)
    }
}
