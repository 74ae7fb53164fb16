//! From a blocked cube to lemmas. Literals are dropped while it stays blocked, with the help of lemmas for the states that
//! stand in the way (Hassan, Bradley and Somenzi, 2013). Then the lemma is tried with the runs exchanged, and for the other bits
//! of its registers. Each such guess costs one query, where finding it anew costs dozens.

use twinproof_budget::Stop;
use twinproof_miter::Place;
use twinproof_model::circuit::Literal;

use super::{Cube, Ic3, NARROW_BITS};

/// How many states in a row are blocked for the sake of dropping one literal.
const MAX_OBSTACLES: usize = 3;
/// After so many bits in a row for which a lemma fails, the others are not tried.
const MAX_MISSES: usize = 2;
const ACTIVITY_GROWTH: f32 = 1.01;
const MAX_BUMP: f32 = 1e20;

impl Ic3<'_> {
    /// If no state of the frame below, outside the cube, steps into it: a part of it of which that is true too.
    pub(super) fn is_blocked(&mut self, cube: &[Literal], level: usize) -> Result<Option<Cube>, Stop> {
        let mut ordered = cube.to_vec();
        ordered.sort_by(|a, b| self.activities[b.node()].total_cmp(&self.activities[a.node()]));
        let (targets, outside) = (self.after_step(&ordered), Vec::from_iter(cube.iter().map(|literal| !*literal)));
        let solver = self.frames.solver(level - 1);
        if solver.is_possible(self.graph, &targets, Some(&outside))? {
            return Ok(None);
        }
        let blamed = ordered.iter().zip(targets).filter(|(_, target)| solver.blames(*target));
        let mut core: Cube = blamed.map(|(literal, _)| *literal).collect();
        if self.frames.meets_start(&core) {
            // One literal keeps the initial states out, or else two of latches that start alike.
            let one = ordered.iter().find(|literal| !self.frames.meets_start(&[&core[..], &[**literal]].concat()));
            core = one.map_or_else(|| cube.to_vec(), |literal| [&core[..], &[*literal]].concat());
        }
        core.sort_unstable();
        Ok(Some(core))
    }

    /// Makes lemmas of a blocked cube, and gives the highest frame in which it is blocked.
    pub(super) fn learn(&mut self, cube: Cube, level: usize) -> Result<usize, Stop> {
        let cube = self.generalize(cube, level, true)?;
        self.settle(cube, level)
    }

    fn settle(&mut self, mut cube: Cube, mut level: usize) -> Result<usize, Stop> {
        while level < self.frames.top()
            && let Some(core) = self.is_blocked(&cube, level + 1)?
        {
            (cube, level) = (core, level + 1);
        }
        self.bump *= ACTIVITY_GROWTH;
        if self.bump > MAX_BUMP {
            self.activities.iter_mut().chain([&mut self.bump]).for_each(|activity| *activity /= MAX_BUMP);
        }
        cube.iter().for_each(|literal| self.activities[literal.node()] += self.bump);
        self.frames.add(cube.clone(), level);
        self.try_twin(&cube, level)?;
        for step in [1, -1] {
            let mut misses = 0;
            for shifted in (1..).map_while(|distance| self.shifted(&cube, step * distance)).collect::<Vec<_>>() {
                misses = if self.try_lemma(shifted.clone(), level)? { 0 } else { misses + 1 };
                match misses {
                    0 => self.try_twin(&shifted, level)?,
                    MAX_MISSES => break,
                    _ => {}
                }
            }
        }
        Ok(level)
    }

    fn try_twin(&mut self, cube: &[Literal], level: usize) -> Result<(), Stop> {
        let twin = cube.iter().map(|literal| Some(self.twins[literal.node()]? ^ literal.is_negated())).collect();
        Option::into_iter(twin).try_for_each(|twin| self.try_lemma(twin, level).map(drop))
    }

    /// Tells whether it is a lemma of this frame now.
    fn try_lemma(&mut self, mut cube: Cube, level: usize) -> Result<bool, Stop> {
        cube.sort_unstable();
        let is_state =
            |it: &Literal| self.reduced.netlist.latches().contains(&it.node()) && !self.is_cut.contains(it.node());
        if !cube.iter().all(is_state)
            || cube.windows(2).any(|it| it[0].node() == it[1].node())
            || self.frames.meets_start(&cube)
        {
            return Ok(false);
        } else if self.frames.blocking_level(&cube, level).is_some() {
            return Ok(true);
        }
        Ok(self.is_blocked(&cube, level)?.map(|core| self.frames.add(core, level)).is_some())
    }

    /// The cube with other bits of the wide registers, if it has one bit of those and they have the others.
    fn shifted(&self, cube: &[Literal], distance: isize) -> Option<Cube> {
        let is_wide = |literal: &&Literal| self.widths[self.reduced.place(literal.node()).word] > NARROW_BITS;
        let position = |literal: &Literal| self.reduced.place(literal.node()).position;
        let first = position(cube.iter().find(is_wide)?);
        let shift = |literal: &Literal| match is_wide(&literal) {
            false => Some(*literal),
            true if position(literal) != first => None,
            true => {
                let place =
                    Place { position: first.checked_add_signed(distance)?, ..self.reduced.place(literal.node()) };
                Some(Literal::of(*self.latches.get(&place)?) ^ literal.is_negated())
            }
        };
        cube.iter().map(shift).collect()
    }

    fn generalize(&mut self, mut cube: Cube, level: usize, clears_way: bool) -> Result<Cube, Stop> {
        // A lemma of the frame below is the likeliest to hold here too.
        let parent = self.frames.covering(&cube, level - 1).next().cloned().unwrap_or_default();
        let mut order = cube.clone();
        let rank = |literal: &Literal| (parent.contains(literal), self.activities[literal.node()]);
        order.sort_by(|a, b| rank(a).partial_cmp(&rank(b)).expect("activities are numbers"));
        let mut needed = Vec::new();
        for literal in order {
            let Some(at) = cube.binary_search(&literal).ok().filter(|_| cube.len() > 1) else { continue };
            match self.shrink([&cube[..at], &cube[at + 1..]].concat(), level, &needed, clears_way)? {
                Some(smaller) => cube = smaller,
                None => needed.push(literal),
            }
        }
        Ok(cube)
    }

    /// A blocked part of a cube that has the `needed` literals, if one is found.
    fn shrink(
        &mut self,
        mut cube: Cube,
        level: usize,
        needed: &[Literal],
        clears_way: bool,
    ) -> Result<Option<Cube>, Stop> {
        let mut obstacles = 0;
        while !self.frames.meets_start(&cube) {
            if let Some(core) = self.is_blocked(&cube, level)? {
                return Ok(Some(core));
            } else if !clears_way {
                break;
            }
            let solver = self.frames.solver(level - 1);
            let (shared, lost): (Cube, Cube) = cube.iter().partition(|literal| solver.value(**literal) != Some(false));
            if obstacles < MAX_OBSTACLES && level > 1 {
                let (obstacle, _) = self.lifted(level - 1, &self.after_step(&cube));
                if !self.frames.meets_start(&obstacle)
                    && let Some(core) = self.is_blocked(&obstacle, level - 1)?
                {
                    obstacles += 1;
                    let lemma = self.generalize(core, level - 1, false)?;
                    self.settle(lemma, level - 1)?;
                    continue;
                }
            }
            if lost.iter().any(|literal| needed.contains(literal)) {
                break;
            }
            (cube, obstacles) = (shared, 0);
        }
        Ok(None)
    }
}
