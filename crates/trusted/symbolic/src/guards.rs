//! Path conditions in a tree, so that paths which meet again lose the tests that parted them.

use std::collections::BTreeMap;

use twinproof_ir::{Scalars, Term, Terms, choose};
use twinproof_model::VarId;

/// A node of [`Guards`], and the variables on the paths that it stands for.
#[derive(Clone)]
pub(crate) struct Bundle {
    pub guard: usize,
    pub values: Vec<Scalars>,
}

struct Node {
    parent: usize,
    test: Term,
    whole: Term,
}

pub(crate) struct Guards<'a> {
    terms: &'a Terms,
    /// Parents come first.
    nodes: Vec<Node>,
}

impl<'a> Guards<'a> {
    pub const ROOT: usize = 0;

    pub fn new(terms: &'a Terms) -> Self {
        Self { terms, nodes: vec![Node { parent: Self::ROOT, test: Term::TRUE, whole: Term::TRUE }] }
    }

    pub fn term(&self, guard: usize) -> Term {
        self.nodes[guard].whole
    }

    /// The paths that also pass the test, unless there are plainly none.
    pub fn narrowed(&mut self, bundle: Bundle, test: Term) -> Option<Bundle> {
        let whole = self.terms.and(self.term(bundle.guard), test);
        if test == Term::TRUE {
            return Some(bundle);
        }
        self.nodes.push(Node { parent: bundle.guard, test, whole });
        (whole != Term::FALSE).then(|| Bundle { guard: self.nodes.len() - 1, ..bundle })
    }

    /// Joins bundles that share no path. Each climbs the tree until it meets another. Only `live` variables are joined.
    pub fn merged(&mut self, bundles: Vec<Bundle>, live: impl Iterator<Item = VarId> + Clone) -> Option<Bundle> {
        let terms = self.terms;
        let mut climbing = BTreeMap::<usize, (Term, Vec<Scalars>)>::new();
        let add = |climbing: &mut BTreeMap<usize, (Term, Vec<Scalars>)>, node, test, values: Vec<Scalars>| {
            if let Some((others, joined)) = climbing.get_mut(&node) {
                live.clone().for_each(|id| joined[id] = choose(terms, test, &values[id], &joined[id]));
                *others = terms.or(test, *others);
            } else {
                climbing.insert(node, (test, values));
            }
        };
        bundles.into_iter().for_each(|bundle| add(&mut climbing, bundle.guard, Term::TRUE, bundle.values));
        loop {
            let (guard, (below, values)) = climbing.pop_last()?;
            if climbing.is_empty() {
                return self.narrowed(Bundle { guard, values }, below);
            }
            add(&mut climbing, self.nodes[guard].parent, terms.and(self.nodes[guard].test, below), values);
        }
    }
}
