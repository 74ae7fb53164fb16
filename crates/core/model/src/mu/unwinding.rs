//! Mantel's unwinding conditions (Milushev, section 4.4), as one formula on the deterministic automaton of a system.
//!
//! Two copies, `real` and `cover`, walk in step to any reachable state. There one of them takes a confidential event,
//! and from then on `cover` must simulate `real`. The largest osc-simulation is closed under neutral steps of `cover`
//! taken backwards, so `cover` never needs to answer a neutral event, nor to take one after its visible event.

use super::{ATTACKER, Builder, DEFENDER, Formula, Selector, Term};
use crate::{EventSet, Label, System, SystemKind};

const REAL: usize = 0;
const COVER: usize = 1;
/// Agrees with the others on the events that admissibility looks at, and shows that an event is admissible.
const WITNESS: usize = 2;

#[derive(Clone, Debug)]
pub struct Unwinding {
    /// It has no unlisted events.
    pub system: System,
    pub visible: EventSet,
    pub confidential: EventSet,
    pub respects: Respects,
}

#[derive(Clone, Debug)]
pub enum Respects {
    /// lrf: the state before a confidential event simulates the state after it.
    Forwards,
    /// lrb: every confidential event is possible, and the state after it simulates the state before. With
    /// `admissible`, lrbe: only an event that can follow a trace that agrees with the past on those events.
    Backwards { admissible: Option<EventSet> },
}

impl Unwinding {
    pub fn formula(&self) -> Formula {
        let automaton = System::new(self.system.name(), SystemKind::Determinize(self.system.clone()));
        let admissible =
            if let Respects::Backwards { admissible } = &self.respects { admissible.as_ref() } else { None };
        let names = &["real", "cover", "witness"][..2 + usize::from(admissible.is_some())];
        let mut builder = Builder::new(names.iter().map(|&name| (name.to_owned(), automaton.clone())));
        let events =
            |set: &EventSet| self.system.events().audible().filter(|label| set.contains(label)).collect::<Vec<_>>();
        let neutral = self.visible.complement().without(&self.confidential);
        let neutral = [REAL, COVER].map(|actor| builder.set(actor, neutral.clone(), "neutral"));

        let osc = builder.open("Simulates", DEFENDER);
        let mut demands = vec![builder.modality(ATTACKER, REAL, neutral[REAL], Term::variable(osc))];
        for event in events(&self.visible) {
            let answer = eventually(&mut builder, event, neutral[COVER], Term::variable(osc));
            demands.push(every(&mut builder, REAL, event, answer));
        }
        let demands = builder.choice(ATTACKER, demands);
        let simulates = builder.close(osc, demands);

        let walk = builder.open("Everywhere", DEFENDER);
        let mut demands = Vec::new();
        for event in events(&self.confidential) {
            let selector = builder.event(COVER, event);
            demands.push(match &self.respects {
                Respects::Forwards => every(&mut builder, REAL, event, simulates.clone()),
                Respects::Backwards { admissible } => {
                    let inserted = builder.modality(DEFENDER, COVER, selector, simulates.clone());
                    if admissible.is_some() { every(&mut builder, WITNESS, event, inserted) } else { inserted }
                }
            });
        }
        for event in events(&EventSet::all()) {
            let mut then = Term::variable(walk);
            if admissible.is_some_and(|watched| watched.contains(event)) {
                then = every(&mut builder, WITNESS, event, then);
            }
            let followed = every(&mut builder, COVER, event, then);
            demands.push(every(&mut builder, REAL, event, followed));
        }
        if let Some(watched) = admissible {
            let unwatched = builder.set(WITNESS, watched.complement(), "unwatched");
            demands.push(builder.modality(ATTACKER, WITNESS, unwatched, Term::variable(walk)));
        }
        let demands = builder.choice(ATTACKER, demands);
        let everywhere = builder.close(walk, demands);
        Formula { unwinding: Some(osc), ..builder.finish(everywhere) }
    }
}

/// `[actor.event] then`
fn every(builder: &mut Builder, actor: usize, event: &Label, then: Term) -> Term {
    let selector = builder.event(actor, event);
    builder.modality(ATTACKER, actor, selector, then)
}

/// `mu Answer :: <cover.event> then || <cover.neutral> Answer`
fn eventually(builder: &mut Builder, event: &Label, neutral: Selector, then: Term) -> Term {
    let (answer, selector) = (builder.open("Answer", ATTACKER), builder.event(COVER, event));
    let now = builder.modality(DEFENDER, COVER, selector, then);
    let later = builder.modality(DEFENDER, COVER, neutral, Term::variable(answer));
    let either = builder.choice(DEFENDER, vec![now, later]);
    builder.close(answer, either)
}
