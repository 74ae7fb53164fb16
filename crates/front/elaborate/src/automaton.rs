//! Automata that are written out, and those of `traces(...)`.

use fixedbitset::FixedBitSet;
use twinproof_budget::Stop;
use twinproof_model::{Automaton, Edge, Events, Graph, Names, Numbered, SILENT, System, SystemKind};
use twinproof_source::{Diagnostic, Span};
use twinproof_syntax::ast::{self, Regex};

use crate::items::Kind;
use crate::minimal::minimal;
use crate::scope::Scope;
use crate::{Checked, Elaborator, all};

/// How many states the deterministic automaton of `traces` may have before it is minimised.
const MAX_TRACES_STATES: usize = 1 << 20;

/// Thompson's construction. Labels are one more than events, since `tau` is a letter like any other here.
#[derive(Default)]
struct Thompson {
    events: Events,
    transitions: Vec<(u32, Edge)>,
    states: u32,
}

impl Thompson {
    fn state(&mut self) -> u32 {
        self.states += 1;
        self.states - 1
    }

    fn link(&mut self, source: u32, label: u32, target: u32) {
        self.transitions.push((source, Edge { label, target }));
    }
}

impl<'a> Elaborator<'a, '_> {
    pub fn automaton(&mut self, name: &ast::Name, written: &'a ast::Automaton) -> Checked<System> {
        let (scope, mut events, mut names) = (Scope::default(), Events::default(), Names::default());
        let mut state = |name: &ast::StateName| names.intern(&name.text);
        let initial: Numbered<u32> = written.initial.iter().map(&mut state).collect();
        let mut event = |event| {
            let labels = self.spelt_out(event, &scope)?;
            Ok(labels.iter().map(|label| events.intern(label)).collect::<Vec<u32>>())
        };
        let (labels, declared) = (all(written.labels.iter().map(&mut event)), all(written.events.iter().map(event)));
        let labels = declared.and(labels)?;
        let mut transitions = Vec::with_capacity(written.transitions.len());
        for ast::Transition { source, target, label } in &written.transitions {
            let (source, target) = (state(source), state(target));
            transitions.extend(labels[*label].iter().map(|label| (source, Edge { label: *label, target })));
        }
        let finals: Vec<usize> = written.finals.iter().map(|name| state(name) as usize).collect();
        if initial.is_empty() {
            let error = Diagnostic::new(name.span, format!("`{}` has no initial state", name.text));
            return Err(self.report_unknown("init", error.help("name one with `init s;`")));
        }
        self.require_spelt_states(written, &names, name.span)?;
        let mut is_final = FixedBitSet::with_capacity(names.count());
        is_final.extend(finals);
        let graph = Graph::from_transitions(transitions.iter().copied(), initial.into_iter().collect(), is_final);
        Ok(System::new(&name.text, SystemKind::Automaton(Automaton::new(graph, events, Some(names)).into())))
    }

    /// The minimal deterministic automaton of an expression.
    pub fn traces(&mut self, regex: &'a Regex, span: Span, scope: &Scope<'a>) -> Checked<Automaton> {
        let mut nfa = Thompson::default();
        let (start, end) = (nfa.state(), nfa.state());
        self.add_regex(regex, span, [start, end], &mut nfa, scope)?;
        let mut finals = FixedBitSet::with_capacity(nfa.states as usize);
        finals.insert(end as usize);
        let graph = Graph::from_transitions(nfa.transitions.iter().copied(), Vec::new(), finals);
        let minimal = minimal(&graph, start, MAX_TRACES_STATES, self.budget).or_else(|stop| match stop {
            Stop::Capacity => {
                self.fail(span, format!("the automaton of this expression has more than {MAX_TRACES_STATES} states"))
            }
            stop => Err(self.stopped(stop)),
        })?;
        let transitions = minimal.transitions().map(|(source, edge)| (source, Edge { label: edge.label - 1, ..edge }));
        let graph = Graph::from_transitions(transitions, minimal.initial.clone(), minimal.finals.clone());
        Ok(Automaton { is_generated: true, ..Automaton::new(graph, nfa.events, None) })
    }

    /// `a(X | Y)` is the event `a` and then a choice of events, which is hardly meant if `X` is a value.
    fn require_no_values(&mut self, first: &'a Regex, mut group: &'a Regex, scope: &Scope<'a>) -> Checked<()> {
        let Regex::BeforeGroup(event) = first else { return Ok(()) };
        let inner = loop {
            group = match group {
                Regex::Event(inner) | Regex::BeforeGroup(inner) => break scope.resolve(inner).0,
                Regex::Sequence(items) | Regex::Choice(items) if !items.is_empty() => &items[0],
                Regex::Star(body) | Regex::Omega(body) => body,
                _ => return Ok(()),
            }
        };
        let is_value = |name: &&str| !self.candidates(name, Kind::Value, scope).is_empty();
        let Some((name, value)) = event.as_name().zip(inner.as_name().filter(is_value)) else { return Ok(()) };
        let error = Diagnostic::new(
            event.span.to(inner.span),
            format!("it is unclear whether `{value}` is a value of `{name}` or an event"),
        );
        Err(self.report(error.help(format!(
            "for values write `({name}({value}) | {name}(...))`; for a sequence put a space after `{name}`"
        ))))
    }

    /// Adds the paths of an expression between two states. None enters `start` or leaves `end`, so choices share both.
    fn add_regex(
        &mut self,
        regex: &'a Regex,
        span: Span,
        [start, end]: [u32; 2],
        nfa: &mut Thompson,
        scope: &Scope<'a>,
    ) -> Checked<()> {
        if let Regex::Sequence(items) = regex {
            items.windows(2).try_for_each(|pair| self.require_no_values(&pair[0], &pair[1], scope))?;
        }
        let mut add =
            |inner, ends, nfa: &mut Thompson| self.nested(span, |this| this.add_regex(inner, span, ends, nfa, scope));
        match regex {
            Regex::Event(event) | Regex::BeforeGroup(event) => {
                for label in self.spelt_out(event, scope)? {
                    let label = nfa.events.intern(&label) + 1;
                    nfa.link(start, label, end);
                }
            }
            Regex::Sequence(items) if let Some((last, others)) = items.split_last() => {
                let from = others.iter().try_fold(start, |from, item| {
                    let to = nfa.state();
                    add(item, [from, to], nfa).map(|()| to)
                })?;
                add(last, [from, end], nfa)?;
            }
            Regex::Sequence(_) => nfa.link(start, SILENT, end),
            Regex::Choice(branches) => _ = all(branches.iter().map(|branch| add(branch, [start, end], nfa)))?,
            Regex::Star(body) | Regex::Omega(body) => {
                let (head, tail) = (nfa.state(), nfa.state());
                nfa.link(start, SILENT, head);
                add(body, [head, tail], nfa)?;
                nfa.link(tail, SILENT, head);
                if let Regex::Star(_) = regex {
                    nfa.link(head, SILENT, end);
                }
            }
        }
        Ok(())
    }
}
