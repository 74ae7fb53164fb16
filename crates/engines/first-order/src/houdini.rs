//! Flanagan and Leino's Houdini, one loop after another: assume all conjectures at the loop's heads, drop those that
//! do not follow, and repeat until the rest support each other. What they need of the code before the loop and inside
//! it is learnt on the way.

use std::rc::Rc;

use twinproof_budget::{Budget, Stop};

use crate::blocking::{Blocker, Loops, Obligation};
use crate::conjecture::conjectures;
use crate::cube::Cube;
use crate::frames::ALWAYS;
use crate::graph::{Component, Graph};
use crate::samples::Samples;

/// The level of what is assumed, and of what rests on that. No count of iterations comes near it.
const ASSUMED: u32 = ALWAYS / 2;
/// How often all loops are gone through, each time with more effort.
const STAGES: u32 = 3;
const WORK_PER_CONJECTURE: u64 = 200_000;

pub struct Houdini<'a> {
    graph: &'a Graph<'a>,
    budget: &'a Budget,
    samples: Option<Samples<'a>>,
    loops: Vec<&'a Component>,
    /// How many loops have had a turn, over all stages.
    turns: usize,
}

impl<'a> Houdini<'a> {
    pub fn new(graph: &'a Graph<'a>, budget: &'a Budget) -> Self {
        let loops = graph.components.iter().filter(|component| !component.inside.is_empty()).collect();
        Self { graph, budget, samples: None, loops, turns: 0 }
    }

    pub fn has_more(&self) -> bool {
        self.turns < STAGES as usize * self.loops.len()
    }

    /// Leaves `blocker` with only lemmas that hold always, those about one more loop among them. Returns whether that
    /// loop ends a stage.
    pub fn next_loop(&mut self, blocker: &mut Blocker<'a>) -> Result<bool, Stop> {
        let (stage, component) = ((self.turns / self.loops.len()) as u32, self.loops[self.turns % self.loops.len()]);
        self.turns += 1;
        let mut assumed = match self.conjectures(component, stage, &mut blocker.work) {
            Err(Stop::Capacity) => Vec::new(),
            conjectures => conjectures?,
        };
        blocker.loops = Loops::Assume;
        blocker.obligations.clear();
        loop {
            blocker.frames.retract();
            assumed.iter().for_each(|(head, cube)| blocker.frames.add(*head, cube, ASSUMED));
            let mut kept = Vec::new();
            for (head, cube) in &assumed {
                if follows(blocker, *head, cube)? {
                    kept.push((*head, cube.clone()));
                }
            }
            if kept.len() == assumed.len() {
                blocker.frames.confirm(ASSUMED - 1);
                return Ok(self.turns.is_multiple_of(self.loops.len()));
            }
            assumed = kept;
        }
    }

    fn conjectures(
        &mut self,
        component: &Component,
        stage: u32,
        work: &mut u64,
    ) -> Result<Vec<(usize, Rc<Cube>)>, Stop> {
        let samples = match &mut self.samples {
            Some(samples) => samples,
            none => none.insert(Samples::new(self.graph, self.budget)?),
        };
        let mut all = Vec::new();
        for head in self.graph.heads(component) {
            all.extend(conjectures(self.graph, samples, head, stage)?.into_iter().map(|cube| (head, Rc::new(cube))));
        }
        *work += std::mem::take(&mut samples.work);
        Ok(all)
    }
}

/// Whether no step leads into `cube` from states in which the assumptions hold.
fn follows(blocker: &mut Blocker, location: usize, cube: &Rc<Cube>) -> Result<bool, Stop> {
    if blocker.frames.excludes(location, cube, ASSUMED + 1) {
        return Ok(true);
    }
    let limit = blocker.work + WORK_PER_CONJECTURE;
    blocker.obligations.push(Obligation { location, cube: cube.clone(), level: ASSUMED, is_guess: false });
    while !blocker.obligations.is_empty() {
        if blocker.work > limit || !blocker.step()? {
            blocker.obligations.clear();
            return Ok(false);
        }
    }
    Ok(true)
}
