//! Decides policies with `termination: sensitive`, by the inclusion that [`twinproof_model::complete`] makes of them.

mod lasso;

use twinproof_budget::{Budget, Setback};
use twinproof_checker::attack::{Attack, Change};
use twinproof_checker::termination::{Certificate, CompleteAttack};
use twinproof_checker::{Evidence, Finding, Verdict};
use twinproof_explicit::Space;
use twinproof_model::complete::{Arc, Sequel, Translation, Unfolded, stalls};
use twinproof_model::wording::no_certificate;
use twinproof_model::{Demand, Edge, Graph, Halt, Policy, Property, Run, SILENT, State, Step};

use crate::termination::lasso::cycle;

struct Task<'a> {
    space: Space,
    system: std::sync::Arc<Graph>,
    translation: Translation,
    budget: &'a Budget,
}

pub fn decide(policy: &Policy, wants_certificate: bool, budget: &Budget) -> Result<Finding, Halt> {
    // The policy itself is searched lazily, so an attack on it needs no full exploration.
    let plain = crate::decide(&Property::Policy(policy.clone()), false, budget)?;
    if plain.verdict == Verdict::Violated {
        return Ok(plain);
    }
    let mut space = Space::new(&policy.system, budget)?;
    let system = space.explore()?;
    let stalls = stalls(&policy.system, &system, |state| space.state(state), budget)?;
    let translation = Translation::new(policy, (&system, space.events(), &stalls), wants_certificate, budget)?;
    let included = crate::decide(&Property::Included(translation.systems()), wants_certificate, budget)?;
    let mut notes = if included.verdict == Verdict::Holds { plain.notes } else { Vec::new() };
    let evidence = match included.evidence {
        Some(Evidence::Attack(Attack { run, .. })) => {
            Some(Evidence::CompleteAttack(Task { space, system, translation, budget }.attack(policy, &run)?))
        }
        Some(Evidence::Antichain(inclusion)) => {
            let states = system.states().map(|state| space.state(state)).collect();
            Some(Evidence::CompleteAntichain(Certificate { states, inclusion }))
        }
        _ => None,
    };
    if wants_certificate && evidence.is_none() {
        notes.push(no_certificate("a limit was reached first"));
    }
    Ok(Finding { verdict: included.verdict, evidence, notes })
}

impl Task<'_> {
    fn steps(&self, unfolded: &Unfolded, arcs: &[Arc]) -> Vec<Step> {
        let step = |arc: &Arc| Some(self.space.step(arc.event?, unfolded.state(arc.target)));
        arcs.iter().filter_map(step).collect()
    }

    /// The attack that a run of the translation's left side stands for.
    fn attack(&self, policy: &Policy, excluded: &Run) -> Result<CompleteAttack, Halt> {
        let (left, side) = (&self.translation.left, &self.translation.sides[0]);
        let node = |state: &State| match state {
            State::Numbered(node) => *node,
            State::Named(name) => side.find_state(name).expect("it is a state"),
            _ => unreachable!("it is an automaton"),
        };
        let letter = |step: &Step| side.events.find(&step.event).expect("it is a letter");
        let (last, steps) = excluded.steps.split_last().expect("a word ends with a sequel");
        let (start, mark) = (node(&excluded.start), self.space.events().count() as u32);
        let (mut at, mut arcs) = (start, Vec::new());
        for step in steps {
            let arc =
                left.arcs[at as usize].iter().find(|arc| (arc.letter, arc.target) == (letter(step), node(&step.to)));
            at = arcs.push_mut(*arc.expect("an edge is an arc")).target;
        }
        let (mut loops_to, mut stalls) = (None, false);
        match self.translation.sequel(letter(last)) {
            Sequel::Any => return Err(Halt::disagreement()),
            Sequel::Ends => {}
            Sequel::FallsSilent => match left.recurring(self.budget)?[at as usize] {
                Some(first) => {
                    loops_to = Some(self.steps(left, &arcs).len());
                    arcs.extend(cycle(left, at, first));
                }
                None => stalls = true,
            },
        }
        let marked =
            arcs.iter().position(|arc| arc.letter >= mark).filter(|_| !matches!(policy.demand, Demand::Removal));
        let change = marked.map(|place| {
            let after = self.steps(left, &arcs[..place]).len();
            match arcs[place].letter - mark {
                0 => Change::Delete { after },
                event => Change::Insert {
                    after,
                    event: self.space.events().label(event).clone(),
                    admitted_by: self.admission(policy, &arcs[..place], event),
                },
            }
        });
        let run = Run::new(self.space.state(left.state(start)), self.steps(left, &arcs));
        Ok(CompleteAttack { attack: Attack::new(run, change, None), loops_to, stalls })
    }

    /// A run that agrees with the past on the events that admissibility looks at, and then takes this event.
    fn admission(&self, policy: &Policy, past: &[Arc], event: u32) -> Option<Run> {
        let (watched, events) = (policy.admissible()?, self.space.events());
        let is_watched = |event: &u32| *event != SILENT && watched.contains(events.label(*event));
        let word: Vec<u32> = past.iter().filter_map(|arc| arc.event).filter(is_watched).collect();
        // A state with how much of the word has been read, and how the search came there.
        let mut seen: twinproof_model::Numbered<(u32, usize)> =
            self.system.initial.iter().map(|state| (*state, 0)).collect();
        let mut came_by = vec![None; seen.len()];
        for index in 0.. {
            let &(state, read) = seen.get_index(index)?;
            for &edge in self.system.edges(state) {
                if read == word.len() && edge.label == event {
                    let back: Vec<(usize, Edge)> =
                        std::iter::successors(Some((index, edge)), |(at, _)| came_by[*at]).collect();
                    let step = |(_, edge): &(usize, Edge)| self.space.step(edge.label, edge.target);
                    return Some(Run::new(
                        self.space.state(seen[back.last()?.0].0),
                        back.iter().rev().map(step).collect(),
                    ));
                }
                let counts = is_watched(&edge.label);
                if (!counts || word.get(read) == Some(&edge.label))
                    && seen.insert((edge.target, read + usize::from(counts)))
                {
                    came_by.push(Some((index, edge)));
                }
            }
        }
        None
    }
}
