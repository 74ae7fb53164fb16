//! Mantel's basic security predicates, as Milushev extends them, and their translation to an inclusion.

use fixedbitset::FixedBitSet;

use crate::question::{Guard, Jump, Move, Phase, Question, When};
use crate::{EventSet, Events, SILENT, System, TAU};

/// A demand on the traces of a system, under a view of its events. Those in neither set are neutral.
#[derive(Clone, Debug)]
pub struct Policy {
    pub system: System,
    pub visible: EventSet,
    pub confidential: EventSet,
    pub corrections: Corrections,
    pub demand: Demand,
    /// An event that it inserts with more values than are listed. An attack can then be found, and no proof.
    pub unlisted_insertion: Option<String>,
}

/// Where neutral events may differ between a trace and its cover story.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Corrections {
    Anywhere,
    /// After the place that was changed. For a removal, that is the first confidential event.
    Future,
    None,
}

#[derive(Clone, Debug)]
pub enum Demand {
    /// A trace stays possible without any of its confidential events.
    Removal,
    /// A trace stays possible with one confidential event deleted, or inserted, or each.
    Change { deletion: bool, insertion: Option<Insertion>, at: Place },
}

#[derive(Clone, Debug)]
pub struct Insertion {
    /// Insert only an event that can follow some trace that agrees with the past on these events.
    pub admissible: Option<EventSet>,
}

/// Where a trace is changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// After all other confidential events.
    Last,
    /// Anywhere. The confidential events that follow must stay.
    Any,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Silent,
    Visible,
    Confidential,
    Neutral,
}

/// The phases of [`Policy::question`]. A run enters `AFTER` at the place that is changed.
const REAL: u32 = 0;
const COVER: u32 = 1;
const AFTER: u32 = 2;
const EXTRA: u32 = 3;
const DONE: u32 = 4;

impl Policy {
    pub fn role(&self, label: &str) -> Role {
        match label {
            TAU => Role::Silent,
            _ if self.confidential.contains(label) => Role::Confidential,
            _ if self.visible.contains(label) => Role::Visible,
            _ => Role::Neutral,
        }
    }

    pub fn neutral(&self) -> EventSet {
        self.visible.complement().without(&self.confidential)
    }

    pub fn admissible(&self) -> Option<&EventSet> {
        match &self.demand {
            Demand::Change { insertion: Some(insertion), .. } => insertion.admissible.as_ref(),
            _ => None,
        }
    }

    /// Whether a cover story may add and drop this event, before or after the changed place.
    pub fn is_free(&self, role: Role, after_change: bool) -> bool {
        let correctable = match self.corrections {
            Corrections::Anywhere => true,
            Corrections::Future => after_change,
            Corrections::None => false,
        };
        role == Role::Silent || (role == Role::Neutral && correctable)
    }

    /// The policy as an inclusion. A word is what a cover story must keep of a trace, with a mark at the changed place.
    /// An event is its own letter, and the mark for inserting event `c` is `events.count() + c`.
    ///
    /// Without `guarded`, every insertion counts as admissible, which asks for more.
    pub fn question(&self, events: &Events, guarded: bool) -> Question {
        let roles: Vec<Role> = events.labels().map(|label| self.role(label)).collect();
        let mark = events.count() as u32;
        let letter = |event: u32, after| if self.is_free(roles[event as usize], after) { SILENT } else { event };
        let secret = |event: u32| roles[event as usize] == Role::Confidential;
        let phase = |accepts, moves: &dyn Fn(u32) -> [Option<Move>; 2]| Phase::new(accepts, (0..mark).map(moves));
        let to = |letter, phase| Move { letter, phase };
        let jump = |letter| Jump { when: When::Always, to: to(letter, AFTER) };

        let Demand::Change { deletion, insertion, at } = &self.demand else {
            let hiding = |here, after, on_secret| {
                phase(When::Always, &|e| [Some(if secret(e) { on_secret } else { to(letter(e, after), here) }), None])
            };
            let blocking =
                |here, after| phase(When::Always, &|e| [(!secret(e)).then(|| to(letter(e, after), here)), None]);
            if self.corrections != Corrections::Future {
                return Question::new(vec![hiding(REAL, false, to(SILENT, REAL)), blocking(COVER, false)], REAL, COVER);
            }
            let cover =
                Phase { jumps: vec![Jump { when: When::Always, to: to(mark, EXTRA) }], ..blocking(COVER, false) };
            let after = hiding(AFTER, true, to(SILENT, AFTER));
            return Question::new(
                vec![hiding(REAL, false, to(mark, AFTER)), cover, after, blocking(EXTRA, true)],
                REAL,
                COVER,
            );
        };

        let watched = self
            .admissible()
            .filter(|_| guarded)
            .map(|set| events.labels().map(|label| set.contains(label)).collect::<Vec<_>>());
        let is_watched = |event: u32| watched.as_ref().is_some_and(|watched| watched[event as usize]);
        let insertable = |event| insertion.is_some() && secret(event);
        let mut real = phase(When::Never, &|e| {
            let kept = to(if is_watched(e) { e } else { letter(e, false) }, REAL);
            [Some(kept), (*deletion && secret(e)).then(|| to(mark, AFTER))]
        });
        real.jumps = (0..mark).filter(|event| insertable(*event)).map(|event| jump(mark + event)).collect();
        let mut cover =
            phase(When::Never, &|e| [Some(to(letter(e, false), COVER)), insertable(e).then(|| to(mark + e, AFTER))]);
        cover.jumps.extend(deletion.then(|| jump(mark)));
        let after =
            phase(When::Always, &|e| [(*at == Place::Any || !secret(e)).then(|| to(letter(e, true), AFTER)), None]);
        let mut question = Question::new(vec![real, cover, after], REAL, COVER);

        if watched.is_some() {
            question.phases.push(phase(When::Never, &|e| {
                [Some(to(if is_watched(e) { e } else { SILENT }, EXTRA)), secret(e).then(|| to(mark + e, DONE))]
            }));
            question.phases.push(phase(When::Always, &|_| [None, None]));
            let letters = |test: &dyn Fn(u32) -> bool| (0..2 * mark).filter(|l| test(*l)).map(|l| l as usize).collect();
            let watches: FixedBitSet = letters(&|l| l > mark || (l < mark && is_watched(l)));
            let erases = letters(&|l| l < mark && letter(l, false) == SILENT);
            question.guard = Some(Guard { start: EXTRA, watches, erases, ends_from: mark });
        }
        question
    }
}
