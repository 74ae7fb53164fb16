//! Systems in which a set has some parts of a multi-action and not the others, rewritten so that none does. Engines then
//! take each label as a whole.

use crate::{Automaton, Edge, EventSet, Events, Graph, Label, Policy, System, SystemKind, event_parts};

impl System {
    /// A multi-action of which the set has some parts and not all.
    pub fn divided_by(&self, set: &EventSet) -> Option<&Label> {
        self.events().audible().find(|label| set.divides(label))
    }

    /// The system in which each multi-action that the set divides has lost its parts in the set.
    pub fn without_parts(&self, set: &EventSet) -> System {
        let rest = set.complement();
        self.respelt(&|label| set.divides(label).then(|| vec![rest.share_of(label)]))
    }

    /// Takes the steps that `spell` gives in place of one with that label. Determinized members stay as they are.
    fn respelt(&self, spell: &dyn Fn(&str) -> Option<Vec<String>>) -> System {
        let spell = |label: &str| spell(label).filter(|_| self.has_event(label));
        let mut rewrite =
            |part: &System| Some(part.rewritten(SystemKind::Automaton(part.automaton()?.respelt(&spell)?.into())));
        self.with_parts(&mut rewrite).unwrap_or_else(|| self.clone())
    }
}

impl Policy {
    /// The policy on the system that takes the parts of a multi-action one kind after another: the confidential ones, the
    /// neutral ones, then the visible ones. A run without the secret then has none of the rest, and the observer still sees
    /// the visible parts of a run with it.
    pub fn with_multi_actions_apart(self) -> Self {
        let neutral = self.neutral();
        let kinds = [&self.confidential, &neutral, &self.visible];
        let spell = |label: &str| {
            let shares = kinds.iter().filter(|_| event_parts(label).len() > 1).map(|kind| kind.share_of(label));
            Some(shares.filter(|share| !share.is_empty()).collect::<Vec<_>>()).filter(|steps| steps.len() > 1)
        };
        Self { system: self.system.respelt(&spell), ..self }
    }
}

impl Automaton {
    fn respelt(&self, spell: &dyn Fn(&str) -> Option<Vec<String>>) -> Option<Automaton> {
        let spellings: Vec<_> = self.events.labels().map(|label| spell(label)).collect();
        spellings.iter().find(|steps| steps.is_some())?;
        let mut events = Events::default();
        let mut number = |(label, steps): (&Label, Option<Vec<String>>)| -> Vec<u32> {
            steps.unwrap_or_else(|| vec![label.to_string()]).iter().map(|step| events.intern(step)).collect()
        };
        let steps: Vec<Vec<u32>> = self.events.labels().zip(spellings).map(&mut number).collect();
        let (mut transitions, mut finals, mut names) = (Vec::new(), self.graph.finals.clone(), self.names.clone());
        for (mut source, edge) in self.graph.transitions() {
            let (last, earlier) = steps[edge.label as usize].split_last().expect("there is a step");
            for &label in earlier {
                let target = finals.len() as u32;
                finals.grow(finals.len() + 1);
                // The name of no state in a file has a line break.
                names.iter_mut().for_each(|names| _ = names.intern(&format!("within a step\n{target}")));
                transitions.push((std::mem::replace(&mut source, target), Edge { label, target }));
            }
            transitions.push((source, Edge { label: *last, ..edge }));
        }
        let graph = Graph::from_transitions(transitions.iter().copied(), self.graph.initial.clone(), finals);
        Some(Automaton { graph: graph.into(), events, names, ..self.clone() })
    }
}
