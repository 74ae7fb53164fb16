//! The one way to build a netlist: leaves in any order, wires to what comes later, and a cone of influence at the end.

use fixedbitset::FixedBitSet;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Aig, Latch, Literal, Netlist};

/// What a leaf of a [`Draft`] is.
#[derive(Clone, Copy, Debug)]
pub enum Role {
    Input,
    Latch(Latch),
    /// It stands for a literal that may have been made after it.
    Wire(Literal),
}

/// A netlist in the making, whose leaves come in any order.
#[derive(Clone, Debug, Default)]
pub struct Draft {
    pub aig: Aig,
    /// By node. A leaf without one is an input.
    roles: Vec<Role>,
}

/// The wires of a [`Draft`] on a loop within one cycle.
#[derive(Clone, Debug)]
pub struct Loop(pub Vec<usize>);

/// The netlist of a draft.
pub struct Finished {
    pub netlist: Netlist,
    /// By node of the draft, its literal if it is kept.
    images: Vec<Option<Literal>>,
    /// By leaf of the netlist, its node in the draft.
    pub origins: Vec<usize>,
}

impl Finished {
    pub fn find(&self, literal: Literal) -> Option<Literal> {
        self.images[literal.node()].map(|image| image ^ literal.is_negated())
    }

    /// For a literal that the roots depend on.
    pub fn image(&self, literal: Literal) -> Literal {
        self.find(literal).expect("the roots depend on it")
    }
}

impl Draft {
    pub fn with_capacity(nodes: usize) -> Self {
        Self { aig: Aig::with_capacity(nodes), roles: Vec::new() }
    }

    /// With the same nodes.
    pub fn of(netlist: &Netlist) -> Self {
        let latches = netlist.latches.iter().copied().map(Role::Latch);
        Self {
            aig: netlist.aig.clone(),
            roles: (0..netlist.inputs().end).map(|_| Role::Input).chain(latches).collect(),
        }
    }

    pub fn role(&self, node: usize) -> Role {
        self.roles.get(node).copied().unwrap_or(Role::Input)
    }

    pub fn define(&mut self, leaf: Literal, role: Role) {
        debug_assert!(self.aig.gate(leaf.node()).is_none() && !leaf.is_negated() && !leaf.is_constant());
        self.roles.resize(self.roles.len().max(leaf.node() + 1), Role::Input);
        self.roles[leaf.node()] = role;
    }

    /// A latch that is true in the first cycle only.
    pub fn is_first_cycle(&mut self) -> Literal {
        let latch = self.aig.leaf();
        self.define(latch, Role::Latch(Latch { next: Literal::FALSE, first: Literal::TRUE }));
        latch
    }

    /// What a node is computed from within one cycle.
    fn operands(&self, node: usize) -> Option<[Literal; 2]> {
        self.aig
            .gate(node)
            .or_else(|| if let Role::Wire(to) = self.role(node) { Some([to, Literal::TRUE]) } else { None })
    }

    /// Keeps the cone of influence of the constraint and the roots.
    pub fn finish(&self, constraint: Literal, roots: impl IntoIterator<Item = Literal>) -> Result<Finished, Loop> {
        let mut is_kept = FixedBitSet::with_capacity(self.aig.node_count());
        let mut pending: Vec<Literal> = roots.into_iter().chain([constraint]).collect();
        let (mut inputs, mut latches) = (Vec::new(), Vec::new());
        while let Some(node) = pending.pop().map(Literal::node) {
            if node == 0 || is_kept.put(node) {
                continue;
            }
            match (self.operands(node), self.role(node)) {
                (Some(operands), _) => pending.extend(operands),
                (None, Role::Latch(latch)) => {
                    pending.extend([latch.next, latch.first]);
                    latches.push((node, latch));
                }
                (None, _) => inputs.push(node),
            }
        }
        inputs.sort_unstable();
        latches.sort_unstable_by_key(|(node, _)| *node);
        let origins: Vec<usize> = [0].into_iter().chain(inputs.clone()).chain(latches.iter().map(|it| it.0)).collect();
        let (mut aig, mut images) = (Aig::with_capacity(is_kept.count_ones(..)), vec![None; self.aig.node_count()]);
        origins.iter().for_each(|node| images[*node] = Some(if *node == 0 { Literal::FALSE } else { aig.leaf() }));
        let (mut is_entered, mut path) = (FixedBitSet::with_capacity(self.aig.node_count()), Vec::new());
        for root in is_kept.ones() {
            path.extend(images[root].is_none().then_some(root));
            while let Some(&node) = path.last() {
                is_entered.insert(node);
                let operands = self.operands(node).expect("the leaves have their images");
                match operands.map(|it| images[it.node()].map(|image| image ^ it.is_negated()).ok_or(it.node())) {
                    [Ok(a), Ok(b)] => {
                        images[node] = Some(aig.and(a, b));
                        path.pop();
                    }
                    [Err(open), _] | [_, Err(open)] if is_entered[open] => return Err(self.looping(&path, open)),
                    [Err(open), _] | [_, Err(open)] => path.push(open),
                }
            }
        }

        let image = |literal: Literal| images[literal.node()].expect("it is kept") ^ literal.is_negated();
        let latches = latches.iter().map(|(_, it)| Latch { next: image(it.next), first: image(it.first) }).collect();
        let netlist = Netlist { aig, input_count: inputs.len(), latches, constraint: image(constraint) };
        Ok(Finished { netlist, images, origins })
    }

    fn looping(&self, path: &[usize], again: usize) -> Loop {
        let on_loop = path.iter().copied().skip_while(|node| *node != again);
        Loop(on_loop.filter(|node| self.aig.gate(*node).is_none()).collect())
    }

    /// A literal without wires, and with other literals for some leaves. `images` has those, and keeps what is worked out.
    pub fn substitute(&mut self, root: Literal, images: &mut FxHashMap<usize, Literal>) -> Result<Literal, Loop> {
        let (mut path, mut entered) = (vec![root.node()], FxHashSet::default());
        while let Some(&node) = path.last() {
            entered.insert(node);
            let image = |it: Literal| images.get(&it.node()).map(|image| *image ^ it.is_negated()).ok_or(it.node());
            let own = match self.operands(node).map(|operands| operands.map(image)) {
                _ if let Some(known) = images.get(&node) => *known,
                None => Literal::of(node),
                Some([Ok(a), Ok(b)]) => self.aig.and(a, b),
                Some([Err(open), _] | [_, Err(open)]) if entered.contains(&open) => {
                    return Err(self.looping(&path, open));
                }
                Some([Err(open), _] | [_, Err(open)]) => {
                    path.push(open);
                    continue;
                }
            };
            images.insert(node, own);
            path.pop();
        }
        Ok(images[&root.node()] ^ root.is_negated())
    }
}
