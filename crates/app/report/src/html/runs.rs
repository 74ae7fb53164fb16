//! Pictures of runs: each automaton with its state and the observer's estimate, and each program with its line.

use std::collections::BTreeMap;

use twinproof_budget::Budget;
use twinproof_checker::attack::Attack;
use twinproof_checker::leak::{Estimate, Leak};
use twinproof_checker::mu::Play;
use twinproof_checker::{Evidence, abstraction, programs, reachability};
use twinproof_explore::explain::runs::{estimates, observations, secret_states};
use twinproof_model::mu::Formula;
use twinproof_model::program::{Instruction, Location};
use twinproof_model::{
    Halt, Opacity, Program, Property, Quantifier, Reachability, Run, State, Step, System, SystemKind, TAU,
    TraceFormula, event_name,
};
use twinproof_source::Sources;

use super::automaton::Sketch;
use super::drawing::{Drawing, MOST_NODES};
use super::panel::{Figure, Frames, Look, Panel, step_number};
use super::{source, topology};
use crate::runs::{changes, lines, members};
use crate::trace_formula::Comparison;

/// How many members of a composition are shown. Those that move come first.
const MOST_PARTS: usize = 6;
/// Larger estimates are not worked out again for a picture.
const MOST_ESTIMATED: usize = 10_000;

/// One run of a story.
struct Lane<'a> {
    title: String,
    system: &'a System,
    run: Run,
    /// Each frame, with how many steps are done.
    progress: Vec<(usize, usize)>,
    /// Whether its steps lead from one `observe` to the next, and so have no events.
    is_observed: bool,
    /// For a number of steps, the states that the observer then thinks possible.
    estimates: BTreeMap<usize, Vec<State>>,
    secret_states: Vec<State>,
}

pub fn panels(
    property: &Property,
    evidence: &Evidence,
    frames: &Frames,
    sources: &Sources,
    budget: &Budget,
) -> Vec<Panel> {
    let lanes = match (property, evidence) {
        (Property::Policy(policy) | Property::Termination(policy), Evidence::Attack(attack)) => {
            attacked([&policy.system; 2], attack, frames)
        }
        (Property::Included([left, right]), Evidence::Attack(attack)) => attacked([left, right], attack, frames),
        (Property::Opacity(opacity), Evidence::Leak(leak)) => {
            let mut lane = Lane::numbered("this run", &opacity.system, &leak.run, frames);
            // Without estimates, the run is still worth showing.
            _ = lane.estimate(opacity, leak, budget);
            vec![lane]
        }
        (Property::Reachable(claim), Evidence::Reachability(reachability::Witness::Run(run)))
            if let Reachability::Target(system, _) = &**claim =>
        {
            vec![Lane::numbered("this run", system, run, frames)]
        }
        (Property::Mu(formula), Evidence::Strategy(strategy)) => {
            strategy.play.iter().flat_map(|play| copies(formula, play, frames)).collect()
        }
        (Property::Termination(policy), Evidence::CompleteAttack(found)) => {
            vec![Lane::numbered("this run", &policy.system, &found.attack.run, frames)]
        }
        (Property::Opacity(opacity), Evidence::Abstraction(witness))
            if let abstraction::Witness::Attack(abstraction::Attack { illustration: Some(found), .. }) = &**witness =>
        {
            vec![Lane::numbered("this run", &opacity.system, &found.run, frames)]
        }
        (Property::Traces(formula), _) => compared(formula, evidence, frames, budget).unwrap_or_default(),
        _ => Vec::new(),
    };
    lanes.iter().flat_map(|lane| lane.panels(sources)).collect()
}

fn attacked<'a>([own, other]: [&'a System; 2], attack: &Attack, frames: &Frames) -> Vec<Lane<'a>> {
    let closest = attack.closest.iter().map(|run| {
        let mut lines = lines(other, run, None, false).into_iter().peekable();
        let progress = frames.progress(|done, row| {
            let cell = row.cells.get(frames.table.headings.len() - 1);
            let told =
                lines.next_if(|line| [None, Some("put in")].iter().any(|remark| cell == Some(&line.text(*remark))));
            told.map_or(done, |line| line.first + line.steps)
        });
        Lane::new("closest run", other, run.clone(), progress)
    });
    std::iter::once(Lane::numbered("this run", own, &attack.run, frames)).chain(closest).collect()
}

/// Each copy of a play has a column of the table, with a step in each cell that is not empty.
fn copies<'a>(formula: &'a Formula, play: &Play, frames: &Frames) -> Vec<Lane<'a>> {
    let each = formula.actors.iter().zip(&play.start).enumerate().map(|(actor, (copy, start))| {
        let steps = play.plies.iter().filter_map(|ply| ply.step.clone()).filter(|(mover, _)| *mover == actor);
        let run = Run::new(start.clone(), steps.map(|(_, step)| step).collect());
        let moves = |row: &crate::Row| step_number(row).is_some() && !row.cells[actor + 1].is_empty();
        Lane::new(&copy.name, &copy.system, run, frames.progress(|done, row| done + usize::from(moves(row))))
    });
    each.collect()
}

fn compared<'a>(
    formula: &'a TraceFormula,
    evidence: &Evidence,
    frames: &Frames,
    budget: &Budget,
) -> Option<Vec<Lane<'a>>> {
    let found = Comparison::of(formula, evidence)?;
    let choices: Vec<&programs::Run> = match evidence {
        Evidence::Programs(witness) if let programs::Witness::Refutation(it) = &**witness => {
            it.runs.iter().chain(&it.explanation.closest).collect()
        }
        _ => Vec::new(),
    };
    let each = formula.prefix.iter().take(found.shown().len()).enumerate().filter_map(|(number, quantifier)| {
        let states = match (quantifier.system.code(), choices.get(number)) {
            (Some(program), Some(run)) => observations(program, run, budget)?,
            _ => found.positions.iter().map(|states| states[number].clone()).collect(),
        };
        Lane::observed(quantifier, states, frames)
    });
    Some(each.collect())
}

impl<'a> Lane<'a> {
    fn new(title: &str, system: &'a System, run: Run, progress: Vec<(usize, usize)>) -> Self {
        let progress = progress.into_iter().map(|(frame, done)| (frame, done.min(run.steps.len()))).collect();
        let (estimates, secret_states) = Default::default();
        Self { title: title.to_owned(), system, run, progress, is_observed: false, estimates, secret_states }
    }

    /// A run whose rows start with the number of their step.
    fn numbered(title: &str, system: &'a System, run: &Run, frames: &Frames) -> Self {
        Self::new(title, system, run.clone(), frames.progress(|done, row| step_number(row).unwrap_or(done)))
    }

    /// A run of a trace formula, whose rows start with the number of their observation.
    fn observed(quantifier: &'a Quantifier, states: impl IntoIterator<Item = State>, frames: &Frames) -> Option<Self> {
        let mut states = states.into_iter();
        let run = Run::new(states.next()?, states.map(|to| Step { event: TAU.into(), to }).collect());
        let progress = frames.progress(|done, row| step_number(row).map_or(done, |number| number - 1));
        Some(Self { is_observed: true, ..Self::new(&quantifier.name, &quantifier.system, run, progress) })
    }

    fn estimate(&mut self, opacity: &Opacity, leak: &Leak, budget: &Budget) -> Result<(), Halt> {
        let is_small = |estimate: &Estimate| estimate.states <= MOST_ESTIMATED;
        let has_drawing = self.system.automata().iter().any(|it| it.graph.state_count() <= MOST_NODES);
        if !has_drawing || !leak.summarized.is_empty() || !leak.estimates.iter().all(is_small) {
            return Ok(());
        }
        let shown = self.progress.iter().map(|(_, done)| *done);
        self.secret_states = secret_states(opacity, budget)?;
        self.estimates = estimates(opacity, leak, &shown.collect::<Vec<_>>(), budget)?;
        Ok(())
    }

    fn panels(&self, sources: &Sources) -> Vec<Panel> {
        let first = members(self.system, &self.run.start);
        let states: Vec<_> =
            (0..=self.run.steps.len()).map(|done| members(self.system, self.run.state(done))).collect();
        let mut parts: Vec<usize> = (0..first.len()).collect();
        parts.sort_by_key(|part| states.iter().all(|now| now[*part].1 == first[*part].1));
        parts.truncate(MOST_PARTS);
        parts.sort_unstable();
        let each = parts.into_iter().map(|part| {
            let member = Member {
                lane: self,
                part,
                system: first[part].0,
                states: states.iter().map(|now| now[part].1).collect(),
            };
            member.panel(sources)
        });
        each.collect()
    }
}

/// What one member does in a run.
struct Member<'a> {
    lane: &'a Lane<'a>,
    part: usize,
    system: &'a System,
    /// After each number of steps.
    states: Vec<&'a State>,
}

impl Member<'_> {
    fn panel(&self, sources: &Sources) -> Panel {
        let figure = match self.system.kind() {
            SystemKind::Network(program, network) => {
                let values = |done: usize| match self.states[done] {
                    State::Program { values, .. } => program.configuration(0, values).values,
                    _ => program.entry().values,
                };
                if let Some(panel) = topology::panel(network, &self.lane.progress, &values) {
                    return Panel { title: format!("{}: {}", self.lane.title, panel.title), ..panel };
                }
                None
            }
            SystemKind::Program(program) => self.source(program, sources),
            _ => Sketch::of(self.system).and_then(|sketch| self.drawing(sketch)).map(Figure::Drawing),
        };
        let is_drawn = matches!(figure, Some(Figure::Drawing(_)));
        let caption = |&(frame, done): &(usize, usize)| (frame, changes(self.system, None, self.states[done], true));
        Panel {
            title: format!("{} in {}", self.lane.title, self.system.name()),
            figure: figure.unwrap_or(Figure::None),
            legend: match (is_drawn && !self.lane.estimates.is_empty(), self.lane.secret_states.is_empty()) {
                (false, _) => "",
                (true, true) => "Yellow: the observer also thinks this state possible.",
                (true, false) => "Yellow: the observer also thinks this state possible. Heavy border: secret.",
            },
            captions: self.lane.progress.iter().filter(|_| !is_drawn).map(caption).collect(),
        }
    }

    /// The event of the last of so many steps, if this member took part in it.
    fn event(&self, done: usize) -> Option<&str> {
        let event = &*self.lane.run.steps[..done].last()?.event;
        let is_alone = self.lane.system.part_count() == 1;
        (is_alone || self.states[done - 1] != self.states[done] || (event != TAU && self.system.has_event(event)))
            .then_some(event)
    }

    fn drawing(&self, mut sketch: Sketch) -> Option<Drawing> {
        for state in &self.lane.secret_states {
            sketch.node(state)?.is_special = true;
        }
        for &(frame, done) in &self.lane.progress {
            sketch.node(self.states[done])?.cues.add(Look::Now, frame);
            let last_step = self.event(done).and_then(|_| sketch.arrow(self.states[done - 1], self.states[done]));
            last_step.into_iter().for_each(|cues| cues.add(Look::Now, frame));
            for state in self.lane.estimates.get(&done).into_iter().flatten() {
                sketch.node(members(self.lane.system, state)[self.part].1)?.cues.add(Look::Possible, frame);
            }
        }
        Some(sketch.drawing)
    }

    /// The instructions that can have been the last of so many steps.
    fn places(&self, program: &Program, done: usize) -> Vec<Location> {
        let State::Program { at, .. } = self.states[done] else { return Vec::new() };
        let is_last = |location: &Location| match (&program.instructions[*location], self.lane.is_observed) {
            (Instruction::Observe { next }, true) => next == at,
            (Instruction::Start { .. }, false) => done == 0,
            (Instruction::Emit { event, next, .. }, false) if next == at => self.event(done).is_some_and(|told| {
                told == TAU || event.is_some_and(|event| program.events[event].name == event_name(told))
            }),
            _ => false,
        };
        (0..program.instructions.len()).filter(is_last).collect()
    }

    fn source(&self, program: &Program, sources: &Sources) -> Option<Figure> {
        let places = |done: usize| self.places(program, done).into_iter().map(|place| program.spans[place]).collect();
        source::figure(program, self.lane.progress.iter().map(|&(frame, done)| (frame, places(done))), sources)
    }
}
