//! Mutual exclusion on a changing topology: mutable functions, an enumeration, parameters and quantified guards.

use twinproof_budget::Budget;
use twinproof_checker::first_order::replay_violation;
use twinproof_first_order::{Outcome, solve};
use twinproof_model::first_order::{
    Edge, Formula, Location, Symbol, Term, TransitionSystem, Update, Value, Variable, Vocabulary,
};

fn apply(function: Symbol, argument: &Term) -> Term {
    Term::Apply(function, vec![argument.clone()])
}

fn atom<const N: usize>(relation: Symbol, arguments: [&Term; N]) -> Formula {
    Formula::Atom(relation, arguments.map(Term::clone).into())
}

fn equal(left: &Term, right: &Term) -> Formula {
    Formula::equal(left.clone(), right.clone())
}

/// Users see their rivals along edges. If `careful`, no edge between rivals is removed.
fn mutex(careful: bool) -> TransitionSystem {
    let mut vocabulary = Vocabulary::default();
    let [user, place, resource] = ["User", "Node", "Section"].map(|name| vocabulary.sort(name));
    let stage = vocabulary.enumeration("Phase", ["Idle", "Waiting", "Claiming", "Critical"].map(String::from).into());
    let [idle, waiting, claiming, critical] = [0, 1, 2, 3].map(|member| Term::Member(stage, member));
    let (live, edge) = (vocabulary.relation("live", &[user]), vocabulary.relation("edge", &[place, place]));
    let [node, section, phase] = [("node", place), ("section", resource), ("phase", stage)]
        .map(|(name, sort)| vocabulary.function(name, &[user], sort));
    let [me, m, n, s] = [("self", user), ("m", place), ("n", place), ("s", resource)]
        .map(|(name, sort)| Term::constant(vocabulary.input(name, &[], Some(sort))));
    let variables = [(0, user), (1, user), (2, place), (3, place)].map(|(id, sort)| Variable { id, sort });
    let [u, v, x, y] = variables.map(Term::from);

    let is = |who: &Term, what: &Term| equal(&apply(phase, who), what);
    let rivals = |a: &Term, b: &Term| {
        atom(live, [a]) & atom(live, [b]) & !equal(a, b) & equal(&apply(section, a), &apply(section, b))
    };
    let near = rivals(&me, &v) & atom(edge, [&apply(node, &me), &apply(node, &v)]);
    let contested = Formula::exists(&variables[1..2], near & (is(&v, &claiming) | is(&v, &critical)));
    let assign = |symbol, value: &Term| Update {
        symbol,
        parameters: variables[..1].into(),
        value: Value::Function(vec![(equal(&u, &me), value.clone())]),
    };
    let set = |symbol, parameters: &[Variable], new| Update {
        symbol,
        parameters: parameters.into(),
        value: Value::Relation(new),
    };
    let action = |name: &str, guard, updates| Edge { name: name.into(), from: 0, to: 0, guard, updates };
    let step = |name, from, guard, to| action(name, atom(live, [&me]) & is(&me, from) & guard, vec![assign(phase, to)]);

    let this_edge = (equal(&x, &m) & equal(&y, &n)) | (equal(&x, &n) & equal(&y, &m));
    let in_use = rivals(&u, &v) & equal(&apply(node, &u), &m) & equal(&apply(node, &v), &n);
    let removable = if careful { !Formula::exists(&variables[..2], in_use) } else { Formula::TRUE };
    let reaches = (atom(live, [&v]) & equal(&apply(section, &v), &s)).implies(atom(edge, [&n, &apply(node, &v)]));
    let joined = set(live, &variables[..1], atom(live, [&u]) | equal(&u, &me));
    let edges = vec![
        step("request", &idle, Formula::TRUE, &waiting),
        step("claim", &waiting, !contested.clone(), &claiming),
        step("retreat", &claiming, contested.clone(), &waiting),
        step("enter", &claiming, !contested, &critical),
        step("leave", &critical, Formula::TRUE, &idle),
        action("add_edge", Formula::TRUE, vec![set(edge, &variables[2..], atom(edge, [&x, &y]) | this_edge.clone())]),
        action("remove_edge", removable, vec![set(edge, &variables[2..], atom(edge, [&x, &y]) & !this_edge)]),
        action("quit", Formula::TRUE, vec![set(live, &variables[..1], atom(live, [&u]) & !equal(&u, &me))]),
        action(
            "join",
            !atom(live, [&me]) & Formula::forall(&variables[1..2], reaches),
            vec![joined, assign(node, &n), assign(section, &s), assign(phase, &idle)],
        ),
    ];
    let safe = Formula::forall(&variables[..2], !(rivals(&u, &v) & is(&u, &critical) & is(&v, &critical)));
    TransitionSystem { vocabulary, locations: vec![Location { name: "always".into(), safe }], edges }
}

#[test]
fn exclusion_is_proved_for_all_sizes() {
    let (system, budget) = (mutex(true), Budget::unlimited());
    let Outcome::Safe(mut invariant) = solve(&system, &Default::default(), &budget) else { panic!("it is safe") };
    assert_eq!(invariant.check(&system, &budget), Ok(()));
    assert!(invariant.check(&mutex(false), &budget).is_err());
    invariant.locations[0] = vec![system.locations[0].safe.clone()];
    assert!(invariant.check(&system, &budget).is_err(), "the property alone is not inductive");
}

#[test]
fn removing_any_edge_breaks_exclusion_with_two_users_on_one_node() {
    let (system, budget) = (mutex(false), Budget::unlimited());
    let Outcome::Unsafe(mut run) = solve(&system, &Default::default(), &budget) else { panic!("it is unsafe") };
    assert!(replay_violation(&system, &run, &budget).is_ok());
    assert_eq!((&run.start.sizes()[..3], run.steps.len()), (&[2, 1, 1][..], 10));
    assert!(replay_violation(&mutex(true), &run, &budget).is_err());
    run.steps.pop();
    assert!(replay_violation(&system, &run, &budget).is_err());
}
