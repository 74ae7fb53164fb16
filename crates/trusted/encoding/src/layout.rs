//! Which variables of the diagrams hold which field of which run.
//!
//! Fields of one name share a block, in which their bits alternate, and so do wide fields that meet in arithmetic.
//! Blocks that are read together are drawn to each other, as in the FORCE heuristic of Aloul, Markov and Sakallah.

use twinproof_bdd::{Bdd, Manager, Var};
use twinproof_bits::Number;
use twinproof_budget::Stop;
use twinproof_model::{Numbered, Type};

/// Wider fields must alternate with those that they are compared to.
const NARROW_BITS: usize = 4;

const ROUNDS: usize = 24;

/// A scalar, stored as its distance from the least value.
#[derive(Clone)]
pub struct Field {
    pub name: String,
    pub low: i128,
    pub high: i128,
    /// Its values depend on no other field.
    pub is_input: bool,
}

/// The fields that one piece of a model or of the formula reads, each by its run and its number.
pub struct Tie {
    pub fields: Vec<(usize, usize)>,
    /// It is a comparison.
    pub is_arithmetic: bool,
}

/// For each run and field, its bits from the least significant, as positions in the order.
pub struct Layout(Vec<Vec<Vec<usize>>>);

/// The variables of one run's fields, from the least significant bit.
pub struct Bits(pub Vec<Vec<Var>>);

impl Field {
    pub fn new(name: String, ty: &Type) -> Self {
        let (low, high) = ty.scalar().bounds().expect("the type is finite");
        Self { name, low, high, is_input: false }
    }

    pub fn width(&self) -> usize {
        (i128::BITS - (self.high - self.low).leading_zeros()) as usize
    }
}

impl Layout {
    pub fn new(runs: &[&[Field]], ties: &[Tie]) -> Self {
        let names: Numbered<&str> = runs.iter().flat_map(|fields| fields.iter().map(|field| &*field.name)).collect();
        let name_of =
            |&(run, field): &(usize, usize)| names.get_index_of(&*runs[run][field].name).expect("it is listed");
        let mut block: Vec<usize> = (0..names.len()).collect();
        for tie in ties.iter().filter(|tie| tie.is_arithmetic) {
            let wide = tie.fields.iter().filter(|(run, field)| runs[*run][*field].width() > NARROW_BITS);
            let joined: Numbered<usize> = wide.map(|field| block[name_of(field)]).collect();
            if joined.len() > 1 {
                block.iter_mut().filter(|block| joined.contains(*block)).for_each(|block| *block = joined[0]);
            }
        }
        let blocks_of = |tie: &Tie| {
            let mut blocks: Vec<usize> = tie.fields.iter().map(|field| block[name_of(field)]).collect();
            blocks.sort_unstable();
            blocks.dedup();
            blocks
        };
        let edges: Numbered<Vec<usize>> = ties.iter().map(blocks_of).filter(|blocks| blocks.len() > 1).collect();
        let mut is_input = vec![false; names.len()];
        for field in runs.iter().copied().flatten().filter(|field| field.is_input) {
            is_input[block[names.get_index_of(&*field.name).expect("it is listed")]] = true;
        }
        let place = arrange(is_input, edges.into_iter().collect());

        let mut bits = Vec::new();
        for (run, fields) in runs.iter().enumerate() {
            for (number, field) in fields.iter().enumerate() {
                let name = name_of(&(run, number));
                bits.extend(
                    (0..field.width()).map(|bit| (place[block[name]], std::cmp::Reverse(bit), name, run, number)),
                );
            }
        }
        bits.sort_unstable();
        let mut positions: Vec<_> = runs.iter().map(|fields| vec![Vec::new(); fields.len()]).collect();
        bits.iter().enumerate().rev().for_each(|(position, &(.., run, field))| positions[run][field].push(position));
        Self(positions)
    }

    pub fn allocate(&self, manager: &Manager) -> Vec<Bits> {
        let vars = manager.add_pairs(self.0.iter().flatten().map(Vec::len).sum());
        let field = |positions: &Vec<usize>| positions.iter().map(|position| vars[*position]).collect();
        self.0.iter().map(|fields| Bits(fields.iter().map(field).collect())).collect()
    }
}

/// A place for each vertex such that edges are short. The hubs come first, since they steer the rest: those that are
/// given, and those that are on most of the wide edges and on no narrow one.
fn arrange(mut is_hub: Vec<bool>, mut edges: Vec<Vec<usize>>) -> Vec<usize> {
    let (count, (wide, narrow)) = (is_hub.len(), edges.iter().partition::<Vec<_>, _>(|edge| edge.len() > 2));
    let mut degree = vec![0; count];
    wide.iter().copied().flatten().for_each(|vertex| degree[*vertex] += 1);
    narrow.into_iter().flatten().for_each(|vertex| degree[*vertex] = 0);
    is_hub.iter_mut().zip(degree).for_each(|(is_hub, degree)| *is_hub |= degree >= (4 * wide.len() / 5).max(3));
    edges.iter_mut().for_each(|edge| edge.retain(|vertex| !is_hub[*vertex]));
    edges.retain(|edge| edge.len() > 1);

    let (mut place, mut best): (Vec<usize>, _) = ((0..count).collect(), None::<(f64, Vec<usize>)>);
    for _ in 0..ROUNDS {
        let (mut pull, mut length) = (place.iter().map(|own| (*own as f64 * 1e-3, 1e-3)).collect::<Vec<_>>(), 0.0);
        for edge in &edges {
            let (places, weight) = (edge.iter().map(|vertex| place[*vertex]), 1.0 / (edge.len() - 1) as f64);
            let centre = places.clone().sum::<usize>() as f64 / edge.len() as f64;
            length += weight * (places.clone().max().unwrap_or(0) - places.min().unwrap_or(0)) as f64;
            edge.iter().for_each(|v| pull[*v] = (pull[*v].0 + weight * centre, pull[*v].1 + weight));
        }
        if best.as_ref().is_none_or(|(least, _)| length < *least) {
            best = Some((length, place.clone()));
        }
        let mut order: Vec<usize> = (0..count).collect();
        order.sort_by(|a, b| (pull[*a].0 / pull[*a].1).total_cmp(&(pull[*b].0 / pull[*b].1)));
        order.into_iter().enumerate().for_each(|(rank, vertex)| place[vertex] = rank);
    }
    let (_, place) = best.expect("there was a round");
    (0..count).map(|vertex| if is_hub[vertex] { vertex } else { count + place[vertex] }).collect()
}

impl Bits {
    pub fn vars(&self) -> Vec<Var> {
        self.0.concat()
    }

    /// The value of a field, now or with `when` 1 a step later.
    pub fn number<'m>(&self, manager: &'m Manager, fields: &[Field], field: usize, when: Var) -> Number<'m, Manager> {
        let stored = Number::unsigned(
            manager,
            self.0[field].iter().map(|var| if when == 0 { manager.var(*var) } else { manager.var(*var).renamed() }),
        );
        stored.plus(&stored.like(fields[field].low))
    }

    /// The fields, as stored, of a single state.
    pub fn read(&self, state: &Bdd) -> Result<Vec<u64>, Stop> {
        let values = state.solution()?;
        let field =
            |vars: &Vec<Var>| vars.iter().rev().fold(0, |number, var| number << 1 | u64::from(values[*var as usize]));
        Ok(self.0.iter().map(field).collect())
    }

    /// The variables of some fields, each with its field and its bit.
    pub fn columns(&self, fields: impl Iterator<Item = usize>) -> (Vec<Var>, Vec<(usize, usize)>) {
        fields.flat_map(|field| self.0[field].iter().enumerate().map(move |(bit, var)| (*var, (field, bit)))).unzip()
    }
}
