//! Everything that a search of one sized network needs: its machine, its first states and its symmetry.

use twinproof_budget::Budget;
use twinproof_model::network::{Claim, Flat, Goal, Interpreter, Role, State};
use twinproof_model::{Halt, VarId};

use crate::compile::{Grounder, Layout, Machine, Term, scalars};
use crate::symmetry::{Colouring, Domains, Symmetry};

pub struct Space<'a> {
    pub claim: &'a Claim,
    pub machine: Machine,
    pub initial: Vec<Vec<u64>>,
    pub domains: Domains,
    pub symmetry: Option<Symmetry>,
    /// What every state must satisfy.
    pub invariant: Term,
}

impl<'a> Space<'a> {
    pub fn new(claim: &'a Claim, uses_symmetry: bool, budget: &Budget) -> Result<Self, Halt> {
        let (network, flat) = (&claim.network, Flat::new(&claim.network));
        let initial = Interpreter::new(network, claim.schedule, budget).initial()?;
        let constants = constants(claim, &flat, &initial);
        let mut domains = Domains::of(claim);
        domains.retain(|_, _| uses_symmetry);
        if let (false, Some(first)) = (domains.is_empty(), initial.first()) {
            // Values that the unchanging part of the state tells apart are never exchanged, so they need no ordering.
            let whole = Layout::new(&flat.network, |_| None);
            let unchanging = Symmetry::new(network, &whole, &domains, |variable| constants[variable].is_some());
            let is_rigid = unchanging.distinguishes(&whole.encode(first)?);
            domains.retain(|domain, _| !is_rigid[domain]);
        }
        let layout =
            Layout::new(&flat.network, |id| constants.get(id)?.clone().filter(|value| domains.fixes(id, value)));
        let symmetry = (!domains.is_empty()).then(|| Symmetry::new(network, &layout, &domains, |_| true));
        let invariant = match &claim.goal {
            Goal::Invariant(condition) => Grounder::new(&layout, symmetry.is_some(), budget).term(condition)?,
            Goal::EachTopology(_) => Term::constant(1),
        };
        let initial = initial.iter().map(|state| layout.encode(state)).collect::<Result<_, _>>()?;
        let machine = Machine::new(&flat, layout, claim.schedule, symmetry.is_some(), budget)?;
        Ok(Self { claim, machine, initial, domains, symmetry, invariant })
    }

    pub fn width(&self) -> usize {
        self.machine.layout.width
    }

    pub fn decode(&self, state: &[u64]) -> State {
        self.machine.layout.decode(&self.claim.network, state)
    }

    /// The state that a search stores for this one.
    #[inline]
    pub fn representative<'s>(&self, state: &'s [u64], colouring: &'s mut Colouring) -> &'s [u64] {
        self.symmetry.as_ref().map_or(state, |symmetry| symmetry.representative(state, colouring))
    }
}

/// For each variable, its value if that is the same in all states.
fn constants(claim: &Claim, flat: &Flat, initial: &[State]) -> Vec<Option<Vec<i64>>> {
    let network = &claim.network;
    let (written, topology) =
        (flat.network.written_by(flat.rules.iter().flat_map(|rule| &rule.body)), network.topology());
    let constant = |id: VarId| {
        let is_reset = matches!(claim.goal, Goal::EachTopology(_)) && !topology[id];
        let varies = written[id] || is_reset || matches!(network.variables[id].role, Role::Held | Role::Local);
        scalars(&initial.first().filter(|first| !varies && initial.iter().all(|state| state[id] == first[id]))?[id])
    };
    (0..network.variables.len()).map(constant).collect()
}
