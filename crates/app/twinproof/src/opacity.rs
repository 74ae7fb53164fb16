//! What an opacity check offers besides its verdict: the attacker's monitor, and a repair by supervision.

use std::collections::HashMap;
use std::io::{self, Write};

use twinproof_budget::Budget;
use twinproof_checker::Verdict;
use twinproof_checker::leak::Sighting;
use twinproof_formats::write::twin;
pub use twinproof_inclusion::opacity::Monitor;
use twinproof_inclusion::opacity::{Supervised, revealing_observations, supervise};
use twinproof_model::{Automaton, Check, EventSet, Halt, Label, Notion, Opacity, Property};
pub use twinproof_report::monitor::Known;
use twinproof_report::mu::show_state;
use twinproof_report::{Outcome, Story, repair};
use twinproof_source::Diagnostic;
pub use twinproof_traces_smt::abstraction::Monitor as AbstractMonitor;

use crate::{Error, Project, Request, abstraction, on_large_stack};

/// The monitor of whichever attacker a check has.
pub enum Watcher {
    Exact(Box<Monitor>),
    /// It may miss that the secret is known, and never claims so wrongly.
    Abstract(Box<AbstractMonitor>),
}

impl Watcher {
    /// Takes one more event. Unless it is [`Sighting::Seen`], nothing changes.
    pub fn observe(&mut self, label: &str) -> Result<Sighting, Halt> {
        match self {
            Watcher::Exact(monitor) => monitor.observe(label),
            Watcher::Abstract(monitor) => monitor.observe(label),
        }
    }

    pub fn known(&self) -> Known<'_> {
        match self {
            Watcher::Exact(monitor) => Known::Exact(monitor.knowledge()),
            Watcher::Abstract(monitor) => Known::Abstract(monitor.belief()),
        }
    }
}

/// A system under the most permissive supervisor that keeps its secret.
pub struct Repair {
    /// The state `s@n` is the plant's state `s` beside the supervisor's state `n`.
    pub automaton: Automaton,
    /// What the supervisor forbids.
    pub story: Story,
    /// The check on the supervised system, run afresh on the text that [`Self::write_twin`] writes.
    pub recheck: Outcome,
    text: Vec<u8>,
}

impl Repair {
    /// The supervised system and its check, as a `.twin` file.
    pub fn write_twin(&self, out: &mut dyn Write) -> io::Result<()> {
        out.write_all(&self.text)
    }
}

impl Project {
    /// The only check, which must be about opacity.
    pub fn opacity_check(&self) -> Result<(&Check, &Opacity), Error> {
        match self.only_check()? {
            check @ Check { property: Property::Opacity(opacity), .. } => Ok((check, opacity)),
            check => Err(self.error(Diagnostic::new(check.span, "this check is not about opacity"))),
        }
    }

    /// Lends out the monitor for [`Self::opacity_check`]. It is an abstract one if the check names an attacker, or if
    /// the states are too many to list. Such a monitor stays on the thread that made it.
    pub fn watch<T: Send>(&self, budget: &Budget, follow: impl FnOnce(Watcher) -> T + Send) -> Result<T, Error> {
        let (_, opacity) = self.opacity_check()?;
        let followed = on_large_stack(|| {
            Ok(follow(match abstraction::is_abstract(opacity, budget)? {
                true => Watcher::Abstract(AbstractMonitor::new(opacity, budget)?.into()),
                false => Watcher::Exact(Monitor::new(opacity, budget)?.into()),
            }))
        });
        followed.map_err(|halt| self.explain(&halt))
    }

    /// The exact attacker's monitor for [`Self::opacity_check`]. The budget applies for as long as it is used.
    pub fn monitor(&self, budget: &Budget) -> Result<Monitor, Error> {
        let (_, opacity) = self.opacity_check()?;
        on_large_stack(|| Monitor::new(opacity, budget)).map_err(|halt| self.explain(&halt))
    }

    /// The minimal automaton of the observations that violate [`Self::opacity_check`]. Where [`Self::watch`] has an
    /// abstract monitor, it is that monitor, whose events are classes of the system's.
    pub fn revealing_observations(&self, budget: &Budget) -> Result<Automaton, Error> {
        let (_, opacity) = self.opacity_check()?;
        let automaton = on_large_stack(|| match abstraction::is_abstract(opacity, budget)? {
            true => AbstractMonitor::new(opacity, budget)?.automaton(),
            false => revealing_observations(opacity, budget),
        });
        automaton.map_err(|halt| self.explain(&halt))
    }

    /// Makes [`Self::opacity_check`] hold by forbidding as little as possible. `None` if no supervisor can.
    pub fn repair(&self, budget: &Budget) -> Result<Option<Repair>, Error> {
        let (check, opacity) = self.opacity_check()?;
        let controllable = controllable(opacity, check).map_err(|error| self.error(error))?;
        let supervised =
            on_large_stack(|| supervise(opacity, controllable, budget)).map_err(|halt| self.explain(&halt))?;
        let Some(supervised) = supervised else { return Ok(None) };
        let automaton = named(&supervised, opacity, controllable);

        let mut text = Vec::new();
        write_with_check(&automaton, &supervised, opacity, &mut text)
            .map_err(|error| Error::usage(error.to_string()))?;
        let unreadable = |error| match error {
            Error::Stopped(_) => error,
            _ => Error::Internal(format!("the supervised system cannot be read back: {error}")),
        };
        let written =
            Project::load_within(&Request::text(String::from_utf8_lossy(&text)), budget).map_err(unreadable)?;
        let mut recheck = written.run(&written.checks()[0], false, budget)?;
        if recheck.verdict == Verdict::Violated {
            return Err(Error::Internal(format!("the supervised system still leaks: {}", recheck.story.summary)));
        }
        recheck.property = "the supervised system, checked again".into();
        let story = repair::story(supervised.supervisor_states, &supervised.restrictions, supervised.new_deadlocks);
        Ok(Some(Repair { automaton, story, recheck, text }))
    }
}

/// The controllable events, if the problem is one whose most permissive solution is known.
fn controllable<'a>(opacity: &'a Opacity, check: &Check) -> Result<&'a EventSet, Diagnostic> {
    let error = |message: String| Diagnostic::new(check.span, message);
    if !matches!(opacity.notion, Notion::Weak { delay: Some(0), .. }) {
        return Err(error("only `opacity` and `secrecy` without a delay can be repaired".into()));
    }
    let missing =
        || error("nothing says which events the supervisor may forbid".into()).help("add `controllable: {...}`");
    let controllable = opacity.control.controllable.as_ref().ok_or_else(missing)?;
    let sees = &opacity.control.sees;
    let patterns = [sees, controllable, &opacity.observable].into_iter().flat_map(EventSet::patterns);
    let too_many = || error("these sets tell too many values of an event apart; give it a narrower type".into());
    let unlisted = opacity.system.unlisted_samples(patterns.collect()).ok_or_else(too_many)?;
    for label in opacity.system.events().audible().cloned().chain(unlisted).filter(|label| !sees.contains(label)) {
        let what = if controllable.contains(&label) { "controllable" } else { "observable" };
        if controllable.contains(&label) || opacity.observable.contains(&label) {
            let error = error(format!("`{label}` is {what}, and the supervisor does not see it"));
            let error = error.note("a supervisor must see what it controls and what the attacker sees");
            return Err(error.help("change `controllable:` or `supervisor_sees:`"));
        }
    }
    Ok(controllable)
}

fn named(supervised: &Supervised, opacity: &Opacity, controllable: &EventSet) -> Automaton {
    // States of a program can differ only in what has no name.
    let mut uses = HashMap::new();
    let name = |(state, control): &(_, u32)| {
        let name = format!("{}@{control}", show_state(&opacity.system, state));
        let earlier = *uses.entry(name.clone()).and_modify(|count| *count += 1).or_insert(0);
        Label::from(if earlier == 0 { name } else { format!("{name}.{earlier}") })
    };
    let names = supervised.states.iter().map(name).collect();
    let those = |set: &EventSet| supervised.events.audible().filter(|label| set.contains(label)).cloned().collect();
    let (unobservable, controllable) = (those(&opacity.observable.complement()), Some(those(controllable)));
    Automaton {
        unobservable,
        controllable,
        ..Automaton::new(supervised.graph.clone(), supervised.events.clone(), Some(names))
    }
}

fn write_with_check(
    automaton: &Automaton,
    supervised: &Supervised,
    opacity: &Opacity,
    out: &mut dyn Write,
) -> io::Result<()> {
    writeln!(out, "// The state `s@n` is the plant's state `s` beside the supervisor's state `n`.")?;
    twin::automaton("Supervised", automaton, out)?;
    let property = if matches!(opacity.notion, Notion::Weak { both_ways: true, .. }) { "secrecy" } else { "opacity" };
    let secret = twin::list(supervised.secret.ones().map(|state| automaton.state_name(state as u32)));
    let observable = twin::list(automaton.events.audible().filter(|label| opacity.observable.contains(label)));
    writeln!(out, "\ncheck repaired: {property}(Supervised,\n  secret: {{{secret}}},\n  observable: {{{observable}}});")
}
