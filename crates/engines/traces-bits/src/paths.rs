//! Reachability, fair cycles by Emerson and Lei's fixpoint, and the paths that show them.

use twinproof_bdd::Bdd;
use twinproof_budget::Stop;
use twinproof_encoding::Process;

/// How many steps a walk may take to close a loop.
const WALK_LENGTH: usize = 128;

/// A diagram with fewer nodes is cheap in any case.
const SMALL: usize = 64;

/// Single states in a row. With `loops_to`, the last is followed by that one.
pub struct Path {
    pub states: Vec<Bdd>,
    pub loops_to: Option<usize>,
}

/// A breadth-first search.
struct Layers<'a> {
    process: &'a Process,
    within: &'a Bdd,
    layers: Vec<Bdd>,
    reached: Bdd,
}

impl<'a> Layers<'a> {
    fn new(process: &'a Process, from: &Bdd, within: &'a Bdd) -> Self {
        let reached = from & within;
        Self { process, within, layers: vec![reached.clone()], reached }
    }

    fn last(&self) -> &Bdd {
        &self.layers[self.layers.len() - 1]
    }

    /// Adds a layer, and says whether there was one.
    fn grow(&mut self) -> Result<bool, Stop> {
        let fresh = self.process.after(smaller(self.last(), &self.reached)) & self.within & !&self.reached;
        self.reached |= &fresh;
        self.process.manager().check()?;
        let is_new = !fresh.is_false();
        self.layers.extend(is_new.then_some(fresh));
        Ok(is_new)
    }

    fn reach(&mut self, goal: &Bdd) -> Result<bool, Stop> {
        while !self.last().meets(goal) {
            if !self.grow()? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// A shortest path to a goal that was reached.
    fn path_to(&self, goal: &Bdd) -> Result<Vec<Bdd>, Stop> {
        let depth = self.layers.iter().position(|layer| layer.meets(goal)).unwrap_or(0);
        let mut path = vec![(&self.layers[depth] & goal).pick(&self.process.vars)?];
        for layer in self.layers[..depth].iter().rev() {
            let sources = self.process.leading_to(&(path[path.len() - 1].renamed() & layer));
            path.push(sources.pick(&self.process.vars)?);
        }
        path.reverse();
        Ok(path)
    }
}

/// One step of [`Paths::peel`], which takes away states that are on no run.
pub enum Peeled<'a> {
    /// Those without a successor, so many times over.
    DeadEnds { rounds: u32 },
    /// Those that cannot reach this justice condition.
    Unjust { justice: usize, rest: &'a Bdd },
}

pub trait Paths {
    fn reachable(&self, within: &Bdd) -> Result<Bdd, Stop>;

    /// A shortest path from an initial state to the goal.
    fn find_path(&self, goal: &Bdd) -> Result<Option<Path>, Stop>;

    /// The states from which a run stays within these.
    fn fair_states(&self, within: &Bdd) -> Result<Bdd, Stop> {
        self.peel(within, &mut |_| {})
    }

    /// The same, and each step on the way.
    fn peel(&self, within: &Bdd, note: &mut dyn FnMut(Peeled)) -> Result<Bdd, Stop>;

    /// A run that stays within these states. One that is near is found before all states are.
    fn find_run(&self, within: &Bdd) -> Result<Option<Path>, Stop>;

    /// A run from one of these states, some of which must be among the [`Self::fair_states`] given.
    fn run_from(&self, starts: &Bdd, fair: &Bdd) -> Result<Path, Stop>;
}

impl Paths for Process {
    fn reachable(&self, within: &Bdd) -> Result<Bdd, Stop> {
        let mut search = Layers::new(self, &self.initial, within);
        while search.grow()? {
            search.layers.drain(..search.layers.len() - 1);
        }
        Ok(search.reached)
    }

    fn find_path(&self, goal: &Bdd) -> Result<Option<Path>, Stop> {
        let everywhere = self.manager().constant(true);
        let mut search = Layers::new(self, &self.initial, &everywhere);
        search.reach(goal)?.then(|| Ok(Path { states: search.path_to(goal)?, loops_to: None })).transpose()
    }

    fn peel(&self, within: &Bdd, note: &mut dyn FnMut(Peeled)) -> Result<Bdd, Stop> {
        let mut fair = within.clone();
        loop {
            let mut rounds = 0;
            fair = fixpoint(fair, |fair| {
                rounds += 1;
                self.before(fair) & fair
            })?;
            note(Peeled::DeadEnds { rounds: rounds - 1 });
            let before = fair.clone();
            for (number, justice) in self.justice.iter().enumerate() {
                let (mut fresh, mut leading) = (&fair & justice, &fair & justice);
                while !fresh.is_false() && leading != fair {
                    fresh = self.before(smaller(&fresh, &leading)) & &fair & !&leading;
                    leading |= &fresh;
                    self.manager().check()?;
                }
                if leading != fair {
                    note(Peeled::Unjust { justice: number, rest: &leading });
                }
                fair = leading;
            }
            if fair == before {
                return self.manager().check().map(|()| fair);
            }
        }
    }

    fn find_run(&self, within: &Bdd) -> Result<Option<Path>, Stop> {
        let just = self.manager().all(&self.justice) & within;
        let mut search = Layers::new(self, &self.initial, within);
        let (mut next_walk, mut next_review) = (0, 8);
        loop {
            let depth = search.layers.len();
            if depth >= next_walk && search.last().meets(&just) {
                next_walk = 2 * depth;
                if let Some(run) = walk(self, search.path_to(&(search.last() & &just))?, &just)? {
                    return Ok(Some(run));
                }
            }
            let is_complete = !search.grow()?;
            if (is_complete || depth >= next_review)
                && self.justice.iter().all(|justice| justice.meets(&search.reached))
            {
                next_review = 4 * depth;
                let fair = self.fair_states(&search.reached)?;
                if !fair.is_false() {
                    return self.run_from(&self.initial, &fair).map(Some);
                }
            }
            if is_complete {
                return self.manager().check().map(|()| None);
            }
        }
    }

    fn run_from(&self, starts: &Bdd, fair: &Bdd) -> Result<Path, Stop> {
        let mut states = vec![(starts & fair).pick(&self.vars)?];
        let onwards = |states: &[Bdd]| Layers::new(self, &self.after(&states[states.len() - 1]), fair);
        loop {
            let start = states.len() - 1;
            for justice in &self.justice {
                if !states[start..].iter().any(|state| state.meets(justice)) {
                    let mut search = onwards(&states);
                    search.reach(justice)?;
                    states.extend(search.path_to(justice)?);
                }
            }
            let mut search = onwards(&states);
            if search.reach(&states[start])? {
                states.extend(search.path_to(&states[start])?);
                states.pop();
                // The way to the loop may have been a detour.
                let mut stem = Layers::new(self, starts, fair);
                stem.reach(&self.manager().any(&states[start..]))?;
                let mut stem = stem.path_to(&self.manager().any(&states[start..]))?;
                let entry = stem.pop().and_then(|entry| states[start..].iter().position(|state| *state == entry));
                self.manager().check()?;
                states[start..].rotate_left(entry.expect("the stem ends on the loop"));
                return Ok(Path { loops_to: Some(stem.len()), states: [&stem, &states[start..]].concat() });
            }
            // There is no way back, so the next try starts in a later component.
            states.extend(search.path_to(search.last())?);
        }
    }
}

/// Goes on from a path, within these states, in the hope of closing a loop.
fn walk(process: &Process, mut states: Vec<Bdd>, within: &Bdd) -> Result<Option<Path>, Stop> {
    let (start, mut seen) = (states.len() - 1, states[states.len() - 1].clone());
    for _ in 0..WALK_LENGTH {
        let successors = process.after(&states[states.len() - 1]) & within;
        if successors.meets(&seen) {
            let loops_to = (start..states.len()).find(|position| states[*position].meets(&successors));
            return process.manager().check().map(|()| Some(Path { states, loops_to }));
        } else if successors.is_false() {
            break;
        }
        seen |= &*states.push_mut(successors.pick(&process.vars)?);
    }
    Ok(None)
}

/// A search may go on from its newest states or from all of them. The smaller diagram is the cheaper.
fn smaller<'a>(newest: &'a Bdd, all: &'a Bdd) -> &'a Bdd {
    let size = newest.size();
    if size < SMALL || !all.is_smaller_than(size) { newest } else { all }
}

pub fn fixpoint(mut current: Bdd, mut step: impl FnMut(&Bdd) -> Bdd) -> Result<Bdd, Stop> {
    loop {
        let next = step(&current);
        next.manager().check()?;
        if next == current {
            return Ok(current);
        }
        current = next;
    }
}
