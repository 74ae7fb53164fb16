//! Renames the members of sorts, so that states which differ only in names mostly become one.
//!
//! The language cannot single out a member of a sort without an order, so any renaming of those behaves like the state.
//! Only [`renamed`] must be right for that. The order of the members, from colour refinement, merely decides how many
//! states meet.

use std::hash::{BuildHasher, Hash};

use rustc_hash::{FxBuildHasher, FxHashSet};
use twinproof_model::Value;
use twinproof_model::network::{Network, SortId, State};

/// A sort, and a member of it.
type Member = (SortId, usize);

pub struct Renamer {
    /// For each variable, the sort of each column and of the entries, where that has no order, and its blank entry.
    tables: Vec<(Vec<Option<SortId>>, Option<SortId>, Value)>,
    sizes: Vec<usize>,
}

fn hash(item: impl Hash) -> u64 {
    let plain = FxBuildHasher.hash_one(item);
    plain.wrapping_mul(plain >> 29 | 1)
}

/// `names` has the new name of each member of each sort.
fn renamed(table: &Value, columns: &[Option<SortId>], entry: Option<SortId>, names: &[Vec<usize>]) -> Value {
    let Some((column, rest)) = columns.split_first() else {
        // One past the last member is `none`.
        let name = entry.and_then(|sort| names[sort].get(usize::try_from(table.as_int()).ok()?));
        return name.map_or_else(|| table.clone(), |name| Value::int(*name));
    };
    let mut rows = table.as_array().to_vec();
    for (index, row) in table.as_array().iter().enumerate() {
        rows[column.map_or(index, |sort| names[sort][index])] = renamed(row, rest, entry, names);
    }
    Value::array(rows)
}

impl Renamer {
    pub fn new(network: &Network) -> Self {
        let tables = network.variables.iter().enumerate().map(|(id, variable)| {
            let sort = |ty| network.sort_of(ty).filter(|sort| !network.sorts[*sort].is_ordered);
            (variable.columns.iter().map(sort).collect(), sort(&variable.entry), network.blank_entry(id))
        });
        let sizes = network.sorts.iter().map(|sort| network.blank(sort.live).as_array().len());
        Self { tables: tables.collect(), sizes: sizes.collect() }
    }

    pub fn normalized(&self, state: &State) -> State {
        let ranks = |colours: &Vec<u64>| {
            let (mut order, mut names) = (Vec::from_iter(0..colours.len()), vec![0; colours.len()]);
            order.sort_by_key(|member| colours[*member]);
            order.into_iter().enumerate().for_each(|(name, member)| names[member] = name);
            names
        };
        let names: Vec<Vec<usize>> = self.colours(&self.facts(state)).iter().map(ranks).collect();
        state
            .iter()
            .zip(&self.tables)
            .map(|(table, (columns, entry, _))| renamed(table, columns, *entry, &names))
            .collect()
    }

    /// Each entry that is not blank: a hash of all but the members in it, and those.
    fn facts(&self, state: &State) -> Vec<(u64, Vec<Member>)> {
        let mut facts = Vec::new();
        for (id, (table, (columns, entry, blank))) in state.iter().zip(&self.tables).enumerate() {
            let mut pending = vec![(table, &columns[..], hash(id), Vec::new())];
            while let Some((value, columns, seed, mut members)) = pending.pop() {
                if let [column, rest @ ..] = columns {
                    let rows = value.as_array().iter().enumerate().filter(|(_, row)| *row != blank || !rest.is_empty());
                    pending.extend(rows.map(|(index, row)| match column {
                        Some(sort) => (row, rest, seed, [&members[..], &[(*sort, index)]].concat()),
                        None => (row, rest, hash((seed, index)), members.clone()),
                    }));
                } else if value != blank {
                    members.extend(entry.and_then(|sort| Some((sort, usize::try_from(value.as_int()).ok()?))));
                    facts.push((if entry.is_some() { seed } else { hash((seed, value)) }, members));
                }
            }
        }
        facts
    }

    /// For each sort and member. Whenever refining leaves a tie, one member is singled out.
    fn colours(&self, facts: &[(u64, Vec<Member>)]) -> Vec<Vec<u64>> {
        let mut colours: Vec<Vec<u64>> = self.sizes.iter().map(|size| vec![0; *size]).collect();
        let used = FxHashSet::from_iter(facts.iter().flat_map(|(_, members)| members).copied());
        let (mut used, mut ties) = (Vec::from_iter(used), usize::MAX);
        for round in 0..2 * used.len() {
            let before = colours.clone();
            for (seed, members) in facts {
                let whole = members.iter().fold(*seed, |whole, (sort, member)| hash((whole, before[*sort][*member])));
                for (place, (sort, member)) in members.iter().enumerate() {
                    colours[*sort][*member] = colours[*sort][*member].wrapping_add(hash((whole, place)));
                }
            }
            let key = |(sort, member): &Member| (*sort, colours[*sort][*member]);
            used.sort_by_key(key);
            let tied: Vec<Member> =
                used.windows(2).filter(|pair| key(&pair[0]) == key(&pair[1])).map(|pair| pair[0]).collect();
            let Some(&(sort, member)) = tied.first() else { break };
            if std::mem::replace(&mut ties, tied.len()) == tied.len() {
                colours[sort][member] = hash((colours[sort][member], round));
            }
        }
        colours
    }
}
