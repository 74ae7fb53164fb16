//! Everything that a search of one sized network needs: its machine, its first states and its symmetry.

use twinproof_budget::Budget;
use twinproof_explicit::packed::{Compiler, Layout, Place};
use twinproof_ir::{Dialect, System};
use twinproof_model::network::{Claim, Flat, Goal, Network, Role, State};
use twinproof_model::{Expr, Halt, Value, VarId};

use crate::machine::{Machine, Test};
use crate::symmetry::{Colouring, Domains, Symmetry};

pub struct Space<'a> {
    pub claim: &'a Claim,
    pub machine: Machine,
    pub initial: Vec<Vec<u64>>,
    pub domains: Domains,
    pub symmetry: Option<Symmetry>,
    /// What every state must satisfy.
    pub invariant: Test,
    /// For each variable, its value if it has no place in a state.
    known: Vec<Option<Value>>,
}

impl<'a> Space<'a> {
    pub fn new(claim: &'a Claim, initial: &[State], uses_symmetry: bool, budget: &Budget) -> Result<Self, Halt> {
        let (network, flat) = (&claim.network, Flat::new(&claim.network));
        let constants = constants(claim, &flat, initial);
        let mut domains = Domains::of(claim);
        domains.retain(|_, _| uses_symmetry);
        if let (false, Some(first)) = (domains.is_empty(), initial.first()) {
            // Values that the unchanging part of the state tells apart are never exchanged, so they need no ordering.
            let whole = layout(&flat.network, &[]);
            let unchanging = Symmetry::new(network, &whole, &domains, |variable| constants[variable].is_some());
            let is_rigid = unchanging.distinguishes(&whole.encode(first)?);
            domains.retain(|domain, _| !is_rigid[domain]);
        }
        let fixed = |(id, value): (VarId, Option<Value>)| {
            value.filter(|value| value.try_scalars().is_some_and(|scalars| domains.fixes(id, &scalars)))
        };
        let known: Vec<Option<Value>> = constants.into_iter().enumerate().map(fixed).collect();
        let layout = layout(&flat.network, &known);
        let symmetry = (!domains.is_empty()).then(|| Symmetry::new(network, &layout, &domains, |_| true));
        let system = &mut lowered(&layout, &known, symmetry.is_some(), budget);
        let invariant = match &claim.goal {
            Goal::Invariant(condition) => system.condition(condition)?,
            Goal::EachTopology(_) | Goal::Temporal(_) => system.condition(&Expr::truth(true, network.span))?,
        };
        let invariant = Test::new(invariant, &mut Compiler::new(system, &layout));
        let initial = initial.iter().map(|state| layout.encode(state)).collect::<Result<_, _>>()?;
        let machine = Machine::new(&flat, system, layout, claim.schedule)?;
        Ok(Self { claim, machine, initial, domains, symmetry, invariant, known })
    }

    /// Further conditions on its states.
    pub fn tests(&self, conditions: &[Expr], budget: &Budget) -> Result<Vec<Test>, Halt> {
        let system = lowered(&self.machine.layout, &self.known, self.symmetry.is_some(), budget);
        let compiler = &mut Compiler::new(&system, &self.machine.layout);
        conditions.iter().map(|condition| Ok(Test::new(system.condition(condition)?, compiler))).collect()
    }

    pub fn width(&self) -> usize {
        self.machine.layout.width
    }

    pub fn decode(&self, state: &[u64]) -> State {
        let network = &self.claim.network;
        let value = |id: VarId| match network.variables[id].role {
            Role::Local => network.blank(id),
            _ => self.machine.layout.decode(id, state),
        };
        (0..network.variables.len()).map(value).collect()
    }

    /// The state that a search stores for this one.
    #[inline]
    pub fn representative<'s>(&self, state: &'s [u64], colouring: &'s mut Colouring) -> &'s [u64] {
        self.symmetry.as_ref().map_or(state, |symmetry| symmetry.representative(state, colouring))
    }
}

fn layout(network: &Network, known: &[Option<Value>]) -> Layout {
    let place = |id: VarId| match known.get(id).cloned().flatten() {
        Some(value) => Place::Constant(value),
        None if network.variables[id].role == Role::Local => Place::Frame,
        None => Place::State,
    };
    Layout::new((0..network.variables.len()).map(|id| network.storage(id)).collect(), place)
}

/// A system with the variables of a layout.
fn lowered(layout: &Layout, known: &[Option<Value>], is_symmetric: bool, budget: &Budget) -> System {
    let dialect = if is_symmetric { Dialect::Symmetric } else { Dialect::Finite };
    let mut system = System::new(layout.types.iter().map(|ty| (String::new(), ty.clone())), dialect, budget);
    known.iter().enumerate().for_each(|(id, value)| system.know(id, value.as_ref()));
    system
}

/// For each variable, its value if that is the same in all states.
fn constants(claim: &Claim, flat: &Flat, initial: &[State]) -> Vec<Option<Value>> {
    let network = &claim.network;
    let (written, topology) =
        (flat.network.written_by(flat.rules.iter().flat_map(|rule| &rule.body)), network.topology());
    let constant = |id: VarId| {
        let is_reset = matches!(claim.goal, Goal::EachTopology(_)) && !topology[id];
        let varies = written[id] || is_reset || matches!(network.variables[id].role, Role::Held | Role::Local);
        let first = initial.first().filter(|first| !varies && initial.iter().all(|state| state[id] == first[id]))?;
        Some(first[id].clone())
    };
    (0..network.variables.len()).map(constant).collect()
}
