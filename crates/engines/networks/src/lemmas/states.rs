//! Reads a structure of a network's first-order system as a state of the sized network.

use twinproof_model::first_order::{Element, Sort, Structure, Symbol, Vocabulary, tuples};
use twinproof_model::network::{Network, Role, State};
use twinproof_model::program::store;
use twinproof_model::{Type, VarId};

/// A structure of which only some members count.
#[derive(Clone)]
pub struct Excerpt {
    pub structure: Structure,
    /// For each sort of the network, the elements that stand for its members, in order.
    pub members: Vec<Vec<Element>>,
}

/// The symbols follow the variables. Locals have none, nor has the table of the members of a constant sort.
pub fn symbol(network: &Network, variable: VarId) -> Option<Symbol> {
    let has_one = |id: &VarId| match network.variables[*id].role {
        Role::Live => !network.is_constant(*id),
        role => role != Role::Local,
    };
    has_one(&variable).then(|| Symbol((0..variable).filter(has_one).count() as u32))
}

impl Excerpt {
    pub fn whole(network: &Network, vocabulary: &Vocabulary, structure: Structure) -> Self {
        let members = (0..).zip(&network.sorts).map(|(number, sort)| {
            let mut elements = Vec::from_iter(0..structure.size(Sort(number)));
            let is_order = |it: &Symbol| vocabulary[*it].name == "<=" && vocabulary[*it].parameters[0] == Sort(number);
            if let Some(order) = vocabulary.symbols().find(is_order) {
                elements.sort_by_key(|high| structure.rows(order).filter(|row| row[1] == *high).count());
            } else if let Some(live) = symbol(network, sort.live) {
                elements.sort_by_key(|element| !structure.contains(live, &[*element]));
            }
            elements
        });
        Self { members: members.collect(), structure }
    }

    /// Bounds within which the network can start, and any mutation can happen.
    pub fn sizes(&self, network: &Network) -> Vec<u32> {
        let size = |(sort, first): (usize, u32)| {
            let made = network.mutations.iter().map(|it| network.made_by(it.statements(), sort)).max();
            first.max(self.members[sort].len() as u32 + made.unwrap_or(0))
        };
        network.first_sizes().into_iter().enumerate().map(size).collect()
    }

    /// Blank but for the chosen variables. `None` if one of those refers to a member that does not count.
    pub fn state(&self, sized: &Network, is_chosen: impl Fn(VarId) -> bool) -> Option<State> {
        let mut state = sized.blank_state();
        // Whether an entry is in use depends on the live members and on the marks of mutations.
        let is_mark = |id: VarId| sized.mutations.iter().flat_map(|it| &it.steps).any(|step| step.done == Some(id));
        let mut variables = Vec::from_iter((0..sized.variables.len()).filter(|id| is_chosen(*id)));
        variables.sort_by_key(|id| sized.variables[*id].role != Role::Live && !is_mark(*id));
        for id in variables {
            let is_held = || sized.in_progress(&state).is_some_and(|it| sized.mutations[it].held.contains(&id));
            match sized.variables[id].role {
                Role::Local => {}
                Role::Held if !is_mark(id) && !is_held() => {}
                _ => self.read(sized, id, &mut state)?,
            }
        }
        Some(state)
    }

    fn read(&self, sized: &Network, id: VarId, state: &mut State) -> Option<()> {
        let (variable, low) = (&sized.variables[id], |ty: &Type| ty.bounds().map_or(0, |(low, _)| low));
        // Each row of each dimension, with its element.
        let mut axes: Vec<Vec<(usize, Element)>> = Vec::new();
        for column in &variable.columns {
            axes.push(match sized.sort_of(column) {
                Some(sort) => {
                    let live = state[sized.sorts[sort].live].as_array();
                    let rows = self.members[sort].iter().copied().enumerate();
                    rows.filter(|(row, _)| variable.role == Role::Live || live[*row].as_bool()).collect()
                }
                None => (low(column) as usize..).zip(0..column.cardinality()? as Element).collect(),
            });
        }
        let mut scalar = &variable.entry;
        while let Type::Array(element, length) = scalar {
            axes.push((0..).zip(0..*length as Element).collect());
            scalar = element;
        }
        for choice in tuples(axes.iter().map(|axis| axis.len() as u32)) {
            let (rows, tuple): (Vec<_>, Vec<_>) = axes.iter().zip(choice).map(|(axis, at)| axis[at as usize]).unzip();
            let element = symbol(sized, id).map_or(1, |symbol| self.structure.get(symbol, &tuple));
            let number = match sized.sort_of(scalar) {
                Some(sort) => self.members[sort].iter().position(|member| *member == element)? as i128,
                None => low(scalar) + i128::from(element),
            };
            store(&mut state[id], &rows, scalar.assemble(&mut || number));
        }
        Some(())
    }
}
