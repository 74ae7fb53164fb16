//! Replacing a member of a composition by its own observer, where that cannot change any notion of opacity.
//!
//! If the secret does not read a member, and no other member shares its unobservable events, then all that it does to
//! the others and to the attacker is to allow some observable sequences. Its observer allows the same, and adds nothing
//! to an estimate, where the member would multiply it. If no chain of shared events links it to the secret at all, even
//! its observable events only pass the time, and it is replaced by one state.

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use crate::{EventSet, Expr, ExprKind, Opacity, System, SystemKind};

fn add_parts_read(expr: &Expr, first: usize, parts: &mut FixedBitSet) {
    match expr.kind() {
        _ if !expr.reads_state() => return,
        ExprKind::Variable { part, .. } | ExprKind::Among { part, .. } | ExprKind::Final { part } => {
            parts.insert(first + part)
        }
        ExprKind::Call { part, function, .. } => add_parts_read(&function.body, first + part, parts),
        _ => {}
    }
    expr.kind().operands().into_iter().for_each(|operand| add_parts_read(operand, first, parts));
}

/// The members of nested compositions, each with its first part.
fn members<'a>(system: &'a System, first: usize, found: &mut Vec<(usize, &'a System)>) {
    let SystemKind::Parallel(inner) = system.kind() else { return found.push((first, system)) };
    inner.iter().fold(first, |first, member| {
        members(member, first, found);
        first + member.part_count()
    });
}

impl Opacity {
    /// The parts that may be replaced, each with its system and the events that its replacement hides.
    pub fn summarizable(&self) -> Vec<(usize, &System, EventSet)> {
        let (mut all, mut is_kept) = (Vec::new(), FixedBitSet::with_capacity(self.system.part_count()));
        members(&self.system, 0, &mut all);
        add_parts_read(&self.secret, 0, &mut is_kept);
        is_kept.extend(
            all.iter().filter(|(_, member)| !matches!(member.kind(), SystemKind::Automaton(_))).map(|(part, _)| *part),
        );

        let (mut linked, mut apart): (Vec<_>, Vec<_>) = all.iter().copied().partition(|(part, _)| is_kept[*part]);
        let mut next = 0;
        while let Some(&(_, known)) = linked.get(next) {
            linked.extend(
                apart.extract_if(.., |(_, member)| member.events().audible().any(|label| known.has_event(label))),
            );
            next += 1;
        }
        let unseen = self.observable.complement();
        linked.retain(|(part, member)| {
            let is_private = |label: &str| all.iter().all(|(other, system)| other == part || !system.has_event(label));
            !is_kept[*part] && member.events().audible().all(|label| !unseen.contains(label) || is_private(label))
        });
        let linked = linked.into_iter().map(|(part, member)| (part, member, unseen.clone()));
        linked.chain(apart.into_iter().map(|(part, member)| (part, member, EventSet::all()))).collect()
    }

    /// The same question with these parts replaced, if all of them may be.
    pub fn summarized(&self, parts: &[usize]) -> Option<Opacity> {
        if parts.is_empty() {
            return Some(self.clone());
        }
        let allowed: FxHashMap<usize, EventSet> =
            self.summarizable().into_iter().map(|(part, _, hidden)| (part, hidden)).collect();
        let chosen = parts.iter().map(|part| Some((*part, allowed.get(part)?))).collect::<Option<_>>()?;
        Some(Opacity { system: replace(&self.system, 0, &chosen), ..self.clone() })
    }
}

fn replace(system: &System, mut first: usize, hidden: &FxHashMap<usize, &EventSet>) -> System {
    let kind = match (system.kind(), hidden.get(&first)) {
        (SystemKind::Parallel(inner), _) => {
            let replaced = inner.iter().map(|member| {
                first += member.part_count();
                replace(member, first - member.part_count(), hidden)
            });
            SystemKind::Parallel(replaced.collect())
        }
        (_, Some(events)) => {
            SystemKind::Determinize(System::new(system.name(), SystemKind::Hide(system.clone(), (*events).clone())))
        }
        (_, None) => return system.clone(),
    };
    System::new(system.name(), kind)
}
