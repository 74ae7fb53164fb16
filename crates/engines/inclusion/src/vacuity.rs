//! Notices when a property holds for an empty reason.

use twinproof_budget::Budget;
use twinproof_explicit::{Space, Steps, shortest_path};
use twinproof_model::{Demand, Halt, Notion, Property, Role, wording};

/// A search that is cut short leaves no note, since the verdict stands without it.
pub fn notes(property: &Property, spaces: &mut [Space], budget: &Budget) -> Vec<String> {
    let reason = empty_reason(property, &mut spaces[0], budget).ok().flatten();
    reason.map(|reason| wording::empty_reason(&reason)).into_iter().collect()
}

fn empty_reason(property: &Property, space: &mut Space, budget: &Budget) -> Result<Option<String>, Halt> {
    let (name, initial) = (space.system().name().to_owned(), space.initial().to_vec());
    if initial.is_empty() {
        return Ok(Some(format!("`{name}` has no initial state")));
    }
    let never = |space: &mut Space, test: &dyn Fn(&mut Space, u32) -> Result<bool, Halt>| {
        Ok::<_, Halt>(
            shortest_path(space, &initial, budget, |space, state| test(space, state).unwrap_or(true))?.is_none(),
        )
    };
    let can_do = |wanted: Vec<bool>| {
        move |space: &mut Space, state| Ok(space.edges(state)?.iter().any(|edge| wanted[edge.label as usize]))
    };
    Ok(match property {
        Property::Policy(policy) => {
            let [secret, visible] = [Role::Confidential, Role::Visible]
                .map(|role| can_do(space.events().labels().map(|label| policy.role(label) == role).collect()));
            if never(space, &secret)? {
                Some("no secret event can happen".into())
            } else {
                (matches!(policy.demand, Demand::Removal) && never(space, &visible)?)
                    .then(|| "no visible event can happen".into())
            }
        }
        Property::Opacity(opacity) if opacity.notion == Notion::Initial => {
            let is_secret = |state: &u32| space.satisfies(*state, &opacity.secret).unwrap_or(true);
            (!initial.iter().any(is_secret)).then(|| "no initial state is secret".into())
        }
        Property::Opacity(opacity) => never(space, &|space, state| space.satisfies(state, &opacity.secret))?
            .then(|| "no secret state can be reached".into()),
        _ if space.system().counts_unfinished_traces() => None,
        _ => never(space, &|space, state| space.is_final(state))?.then(|| format!("`{name}` reaches no final state")),
    })
}
