//! Which events the files of a system mark as unobservable or controllable. A mark ends where its event is hidden, since
//! another member may have an event of that name.

use crate::{Automaton, EventSet, Label, System, SystemKind};

fn all_but(automaton: &Automaton, these: &[Label]) -> Vec<Label> {
    let these = EventSet::exactly(these);
    automaton.events.audible().filter(|label| !these.contains(label)).cloned().collect()
}

impl System {
    fn marked(&self, pick: &dyn Fn(&Automaton) -> Option<Vec<Label>>) -> Vec<Label> {
        match self.kind() {
            SystemKind::Automaton(automaton) => pick(automaton).unwrap_or_default(),
            SystemKind::Hide(inner, hidden) => {
                inner.marked(pick).into_iter().filter(|it| !hidden.contains(it)).collect()
            }
            _ => self.operands().iter().flat_map(|system| system.marked(pick)).collect(),
        }
    }

    pub fn unobservable(&self) -> Vec<Label> {
        self.marked(&|automaton| Some(automaton.unobservable.clone()))
    }

    /// An event that is observable in one file and not in another.
    pub fn disputed(&self) -> Option<Label> {
        let unobservable = EventSet::exactly(self.unobservable());
        let observable = self.marked(&|it| it.marks_observation.then(|| all_but(it, &it.unobservable)));
        observable.into_iter().find(|label| unobservable.contains(label))
    }

    /// The events that no file forbids a supervisor to control, and some file lets it. `None` if no file has such marks.
    pub fn controllable(&self) -> Option<Vec<Label>> {
        self.automata().iter().find(|automaton| automaton.controllable.is_some())?;
        let free = EventSet::exactly(self.marked(&|it| Some(all_but(it, it.controllable.as_ref()?))));
        Some(self.marked(&|it| it.controllable.clone()).into_iter().filter(|label| !free.contains(label)).collect())
    }
}
