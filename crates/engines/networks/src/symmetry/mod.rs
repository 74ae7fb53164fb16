//! Symmetry reduction: renames the exchangeable values of a state so that states which differ only in names meet.
//!
//! The order comes from colour refinement, with one element singled out whenever a tie remains, as in McKay's nauty but
//! without its backtracking. It takes polynomial time. On rare, very regular topologies two renamings of one state stay
//! apart, which costs time and changes no verdict.

mod domains;

use std::ops::Range;

pub use domains::Domains;
use twinproof_explicit::packed::{Cell, Layout};
use twinproof_model::network::Network;
use twinproof_model::{Type, VarId};

/// An *element* is one value of one domain. They are numbered through all domains.
pub struct Symmetry {
    /// The value of each element.
    values: Vec<i64>,
    domains: Vec<Range<usize>>,
    sites: Vec<Site>,
    /// The indices of all sites: an element, and how many cells one more of its value moves the site on.
    indices: Vec<(u32, u32)>,
    cells: std::sync::Arc<[Cell]>,
    /// For each word, the bits that belong to no site.
    fixed: Vec<u64>,
}

/// A cell that a renaming can move or change.
struct Site {
    cell: Cell,
    /// Its position if all its exchangeable indices were 0.
    base: usize,
    indices: Range<usize>,
    /// The domain of its value.
    domain: Option<usize>,
    /// The same for all sites that a renaming can move it to.
    seed: u64,
}

/// A site with a value that matters, which is `element` if it is exchangeable.
struct Entry {
    site: usize,
    value: i64,
    element: Option<usize>,
}

/// One thread's memory for renaming.
#[derive(Default)]
pub struct Colouring {
    entries: Vec<Entry>,
    /// The entries with more than one element: a hash, and where their elements end in `linked`.
    links: Vec<(u64, usize)>,
    linked: Vec<u32>,
    is_linked: Vec<bool>,
    colours: Vec<u64>,
    next: Vec<u64>,
    /// The elements by domain, and within one by colour.
    order: Vec<u32>,
    /// The new value of each element.
    renamed: Vec<i64>,
    state: Vec<u64>,
}

#[inline]
fn mix(a: u64, b: u64) -> u64 {
    let product = u128::from(a ^ 0x243f_6a88_85a3_08d3) * u128::from(b.wrapping_add(0x9e37_79b9_7f4a_7c15));
    product as u64 ^ (product >> 64) as u64
}

impl Symmetry {
    /// It looks only at the variables that `reads` picks.
    pub fn new(network: &Network, layout: &Layout, domains: &Domains, reads: impl Fn(VarId) -> bool) -> Self {
        let mut symmetry = Self {
            values: Vec::new(),
            domains: Vec::new(),
            sites: Vec::new(),
            indices: Vec::new(),
            cells: layout.cells.clone(),
            fixed: vec![u64::MAX; layout.width],
        };
        for values in &domains.values {
            symmetry.domains.push(symmetry.values.len()..symmetry.values.len() + values.len());
            symmetry.values.extend(values);
        }
        for (variable, places) in domains.of_variable.iter().enumerate().filter(|(variable, _)| reads(*variable)) {
            let (cells, ty) = (layout.range(variable), network.storage(variable));
            for position in cells.clone().filter(|position| layout.cells[*position].mask != 0) {
                symmetry.add_site(position, position - cells.start, &ty, places);
            }
        }
        symmetry
    }

    fn add_site(&mut self, position: usize, offset: usize, mut ty: &Type, places: &[Option<usize>]) {
        let (first, mut base, mut repeats) = (self.indices.len(), position, 0);
        for domain in places {
            let Type::Array(row, length) = ty else { break };
            let (stride, index) = (row.scalar_count(), offset / row.scalar_count() % length);
            if let Some(element) = domain.and_then(|domain| self.element(domain, index as i64)) {
                let earlier = self.indices[first..].iter().position(|(other, _)| *other as usize == element);
                repeats = mix(repeats, earlier.map_or(0, |earlier| earlier as u64 + 1));
                self.indices.push((element as u32, stride as u32));
                base -= index * stride;
            }
            ty = row;
        }
        let (cell, indices, domain) = (self.cells[position], first..self.indices.len(), places[places.len() - 1]);
        if !indices.is_empty() || domain.is_some() {
            self.fixed[cell.word as usize] &= !(cell.mask << cell.shift);
            self.sites.push(Site { cell, base, indices, domain, seed: mix(repeats, base as u64) });
        }
    }

    #[inline]
    fn element(&self, domain: usize, value: i64) -> Option<usize> {
        let elements = &self.domains[domain];
        self.values[elements.clone()].binary_search(&value).ok().map(|position| elements.start + position)
    }

    /// A renaming of the state.
    pub fn representative<'a>(&self, state: &[u64], colouring: &'a mut Colouring) -> &'a [u64] {
        let mut classes = self.colour(state, colouring);
        while let Some(tied) = self.tie(colouring) {
            colouring.colours[tied] = mix(colouring.colours[tied], classes as u64);
            classes = self.refine(classes + 1, colouring);
        }
        let Colouring { entries, order, renamed, state: result, .. } = colouring;
        renamed.resize(order.len(), 0);
        order.iter().zip(&self.values).for_each(|(element, value)| renamed[*element as usize] = *value);
        result.clear();
        result.extend(state.iter().zip(&self.fixed).map(|(word, fixed)| word & fixed));
        for entry in entries {
            let site = &self.sites[entry.site];
            let moves = self.indices[site.indices.clone()].iter();
            let cell = self.cells
                [moves.fold(site.base, |at, &(index, stride)| at + renamed[index as usize] as usize * stride as usize)];
            result[cell.word as usize] |=
                cell.bits(entry.element.map_or(entry.value, |element| renamed[element]).into());
        }
        result
    }

    /// A hash that all renamings of a state share.
    pub fn signature(&self, state: &[u64], colouring: &mut Colouring) -> u64 {
        self.colour(state, colouring);
        let fixed = state.iter().zip(&self.fixed).fold(0, |hash, (word, fixed)| mix(hash, word & fixed));
        let plain = colouring.entries.iter().filter(|entry| entry.element.is_none());
        let plain =
            plain.fold(fixed, |sum, entry| sum.wrapping_add(mix(self.sites[entry.site].seed, entry.value as u64)));
        colouring.order.iter().fold(plain, |hash, element| mix(hash, colouring.colours[*element as usize]))
    }

    /// For each domain, whether the state tells all its values apart.
    pub fn distinguishes(&self, state: &[u64]) -> Vec<bool> {
        let colouring = &mut Colouring::default();
        self.colour(state, colouring);
        let differ = |pair: &[u32]| colouring.colours[pair[0] as usize] != colouring.colours[pair[1] as usize];
        self.domains.iter().map(|elements| colouring.order[elements.clone()].windows(2).all(differ)).collect()
    }

    /// Reads a state, and gives its elements their stable colours. Counts those.
    fn colour(&self, state: &[u64], colouring: &mut Colouring) -> usize {
        let Colouring { entries, links, linked, is_linked, colours, order, .. } = colouring;
        let count = self.values.len();
        entries.clear();
        links.clear();
        linked.clear();
        is_linked.clear();
        is_linked.resize(count, false);
        colours.clear();
        colours.resize(count, 0);
        order.clear();
        order.extend(0..count as u32);
        for (number, site) in self.sites.iter().enumerate() {
            let value = site.cell.get(state) as i64;
            let element = site.domain.and_then(|domain| self.element(domain, value));
            if element.is_none() && value == site.cell.low {
                continue;
            }
            entries.push(Entry { site: number, value, element });
            let hash = if element.is_some() { site.seed } else { mix(site.seed, value as u64) };
            match (&self.indices[site.indices.clone()], element.map(|element| element as u32)) {
                ([], None) => {}
                (&[(only, _)], None) | (&[], Some(only)) => {
                    colours[only as usize] = colours[only as usize].wrapping_add(hash)
                }
                (indices, element) => {
                    indices.iter().for_each(|(index, _)| linked.push(*index));
                    element.into_iter().for_each(|element| linked.push(element));
                    links.push((hash, linked.len()));
                }
            }
        }
        linked.iter().for_each(|element| is_linked[*element as usize] = true);
        if links.is_empty() { self.sort(colouring) } else { self.refine(0, colouring) }
    }

    /// Mixes into each colour those of the elements that it is linked to, until no more classes split.
    fn refine(&self, mut classes: usize, colouring: &mut Colouring) -> usize {
        loop {
            let Colouring { links, linked, colours, next, .. } = colouring;
            next.clear();
            next.extend(colours.iter().map(|colour| mix(*colour, 1)));
            let mut start = 0;
            for &(hash, end) in links.iter() {
                let elements = &linked[std::mem::replace(&mut start, end)..end];
                let whole = elements.iter().fold(hash, |hash, element| mix(hash, colours[*element as usize]));
                for (place, element) in elements.iter().enumerate() {
                    next[*element as usize] = next[*element as usize].wrapping_add(mix(whole, place as u64));
                }
            }
            std::mem::swap(colours, next);
            let before = std::mem::replace(&mut classes, self.sort(colouring));
            if classes <= before || classes == self.values.len() {
                return classes.max(before);
            }
        }
    }

    /// Orders the elements, and counts their classes.
    fn sort(&self, colouring: &mut Colouring) -> usize {
        let colour = |element: &u32| colouring.colours[*element as usize];
        let each = self.domains.iter().map(|elements| {
            let order = &mut colouring.order[elements.clone()];
            order.sort_unstable_by_key(colour);
            order.chunk_by(|a, b| colour(a) == colour(b)).count()
        });
        each.sum()
    }

    /// The first element whose place among others of its colour matters.
    fn tie(&self, colouring: &Colouring) -> Option<usize> {
        let pairs = self.domains.iter().flat_map(|elements| colouring.order[elements.clone()].windows(2));
        let mut pairs = pairs.map(|pair| (pair[0] as usize, pair[1] as usize));
        pairs
            .find(|&(a, b)| colouring.is_linked[a] && colouring.colours[a] == colouring.colours[b])
            .map(|(first, _)| first)
    }
}
