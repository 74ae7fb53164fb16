//! What the members of `||` must agree on. An event that only one of them has happens freely, so a slip in its values
//! would silently undo a synchronization.

use std::collections::BTreeSet;

use indexmap::IndexMap;
use rustc_hash::{FxHashMap, FxHashSet};
use twinproof_model::{Label, Numbered, Pattern, System, SystemKind, canonical, event_name, event_parts, event_values};
use twinproof_source::{Diagnostic, Span};

use crate::{Checked, Elaborator};

/// For one name, the members that have it, each with its labels.
type Offers<'s> = IndexMap<usize, Vec<&'s Label>>;

/// The members of a composition, and of those that stand directly in it.
fn members(system: &System) -> Vec<&System> {
    match system.kind() {
        SystemKind::Parallel(inner) => inner.iter().flat_map(members).collect(),
        _ => vec![system],
    }
}

/// The kind of each value of a label.
fn shape(label: &str) -> Vec<&'static str> {
    let kind = |value: &String| match value.as_str() {
        "true" | "false" => "truth",
        _ if value.starts_with('[') => "array",
        _ if value.starts_with(|first: char| first.is_ascii_digit() || first == '-') => "number",
        _ => "name",
    };
    event_values(label).iter().map(kind).collect()
}

fn names_with_values(system: &System) -> FxHashSet<&str> {
    let listed =
        system.events().audible().filter(|label| event_name(label) != &***label).map(|label| event_name(label));
    listed.chain(system.unlisted_events().iter().map(String::as_str)).collect()
}

/// Labels that stand for all those of the members' unlisted events.
fn samples(members: &[&System]) -> Numbered<Label> {
    let wide = || members.iter().filter(|member| !member.unlisted_events().is_empty());
    let names: Numbered<&str> = wide().flat_map(|member| member.unlisted_events()).map(String::as_str).collect();
    let listed =
        members.iter().flat_map(|member| member.events().audible()).filter(|it| names.contains(event_name(it)));
    let mut labels: Numbered<Label> =
        listed.cloned().chain(wide().flat_map(|member| member.unlisted_corners())).collect();
    let named: Vec<Pattern> = labels.iter().map(|label| Pattern::Exact(canonical(label).into())).collect();
    labels.extend(wide().flat_map(|member| member.unlisted_samples(named.clone())).flatten());
    labels
}

impl Elaborator<'_, '_> {
    /// For a system that a property is about. One that is only a member of another is judged with the other members.
    pub fn require_fitting_members(&mut self, system: &System, span: Span) -> Checked<()> {
        if let Some(known) = self.fitting.get(system) {
            return *known;
        }
        let fits = self.require_fit_among(system, &|_| false, span);
        self.fitting.insert(system, fits);
        fits
    }

    /// `is_outside` tells the events that it shares with members of compositions around it.
    fn require_fit_among(&mut self, system: &System, is_outside: &dyn Fn(&str) -> bool, span: Span) -> Checked<()> {
        match system.kind() {
            SystemKind::Parallel(_) => {
                let members = members(system);
                for (number, member) in members.iter().enumerate() {
                    let others = || members[..number].iter().chain(&members[number + 1..]);
                    self.require_fit_among(
                        member,
                        &|it| is_outside(it) || others().any(|other| other.has_event(it)),
                        span,
                    )?;
                }
                self.require_agreement(&members, is_outside, span)
            }
            SystemKind::Hide(inner, hidden) => {
                self.require_fit_among(inner, &|it| !hidden.contains(it) && is_outside(it), span)
            }
            SystemKind::Determinize(inner) => self.require_fit_among(inner, is_outside, span),
            _ => Ok(()),
        }
    }

    /// Refuses to compare systems of which one has an event with values, and the other only its bare name.
    pub fn require_same_shapes(&mut self, [left, right]: [&System; 2], span: Span) -> Checked<()> {
        for [bare, valued] in [[left, right], [right, left]] {
            // Two files may well use one name in two ways.
            if bare
                .automaton()
                .is_none_or(|it| it.names.is_none() && !it.is_generated || it.is_acceptor || it.marks_observation)
            {
                continue;
            }
            let (theirs, own) = (names_with_values(valued), names_with_values(bare));
            let is_odd =
                |name: &&Label| theirs.contains(&***name) && !own.contains(&***name) && !valued.has_event(name);
            if let Some(name) = bare.events().audible().find(is_odd) {
                let error = Diagnostic::new(
                    span,
                    format!("`{name}` has values in `{}`, and none in `{}`", valued.name(), bare.name()),
                );
                return Err(self.report(
                    error.help(format!("they would never match; list the values, as in `{name}(0) | {name}(1)`")),
                ));
            }
        }
        Ok(())
    }

    fn require_agreement(&mut self, members: &[&System], is_outside: &dyn Fn(&str) -> bool, span: Span) -> Checked<()> {
        let (samples, mut by_name) = (samples(members), IndexMap::<&str, Offers>::new());
        for (number, member) in members.iter().enumerate() {
            self.spend(member.events().count() as u64)?;
            let is_unlisted = |label: &&Label| member.events().find(label).is_none() && member.has_event(label);
            let unlisted = samples.iter().take_while(|_| !member.unlisted_events().is_empty()).filter(is_unlisted);
            for label in member.events().audible().chain(unlisted) {
                for part in event_parts(label) {
                    by_name.entry(event_name(part)).or_default().entry(number).or_default().push(label);
                }
            }
        }
        let mut shared = by_name.iter().filter(|(_, offers)| offers.len() > 1);
        match shared.find_map(|(name, offers)| disagreement(name, offers, members, is_outside, span)) {
            Some(error) => Err(self.report(error)),
            None => Ok(()),
        }
    }
}

fn disagreement(
    name: &str,
    offers: &Offers,
    members: &[&System],
    is_outside: &dyn Fn(&str) -> bool,
    span: Span,
) -> Option<Diagnostic> {
    let each = || offers.iter().map(|(member, labels)| (members[*member].name(), labels));
    let mut having = FxHashMap::<String, Numbered<usize>>::default();
    for (member, labels) in offers {
        let parts = labels.iter().flat_map(|label| event_parts(label)).filter(|part| event_name(part) == name);
        parts.for_each(|part| _ = having.entry(canonical(part).into()).or_default().insert(*member));
    }
    let count = |part: &str| having.get(&*canonical(part)).map_or(0, Numbered::len);

    let mut multi_actions =
        each().flat_map(|(_, labels)| labels).filter(|label| event_parts(label).len() > 1).peekable();
    if multi_actions.peek().is_some() {
        let label = multi_actions.find(|label| event_parts(label).into_iter().any(|part| count(part) > 1))?;
        let error =
            Diagnostic::new(span, format!("a part of the multi-action `{label}` is an event of another member"));
        return Some(error.help("hide that part in one member, or compose them in the tool that made the files"));
    }

    let shapes = |labels: &[&Label]| labels.iter().map(|label| shape(label)).collect::<BTreeSet<_>>();
    let (first, own) = each().next()?;
    let own_shapes = shapes(own);
    if let Some((other, theirs)) = each().skip(1).find(|(_, labels)| shapes(labels) != own_shapes) {
        let odd = |labels: &[&Label], known: BTreeSet<_>| {
            labels.iter().find(|label| !known.contains(&shape(label))).unwrap_or(&labels[0]).to_string()
        };
        let (one, another) = (odd(own, shapes(theirs)), odd(theirs, own_shapes));
        let error = Diagnostic::new(span, format!("`{name}` has other kinds of values in `{first}` than in `{other}`"));
        let error = error.note(format!("`{one}` and `{another}` would never happen together"));
        return Some(
            error.help(
                "to synchronize them write the same values in both, each by itself; to keep them apart rename one",
            ),
        );
    }

    let (member, labels) = offers.iter().find(|(_, labels)| labels.len() == having.len())?;
    let (widest, leaves) = (members[*member].name(), members[*member].leaves());
    let is_shared = |label: &str| is_outside(label) || leaves.iter().filter(|leaf| leaf.has_event(label)).count() > 1;
    let alone = labels.iter().filter(|label| count(label) == 1 && !is_shared(label)).min_by_key(|label| label.len())?;
    let error = Diagnostic::new(span, format!("`{widest}` has more values of `{name}` than the other members"));
    Some(error.note(format!("`{alone}` would happen without any of them")).help(format!(
        "to block such values give another member the same type, or list them after `event` in an automaton; to leave them free add a member `system Free {{ event {name}(T); repeat {{ emit {name}(any); }} }}` with that type"
    )))
}
