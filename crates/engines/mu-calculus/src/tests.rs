//! The engine against Tarski's reading of formulas and Mantel's of unwinding, and the checker against wrong strategies.

use std::collections::BTreeSet;
use std::sync::Arc;

use fastrand::Rng;
use fixedbitset::FixedBitSet;
use twinproof_budget::Budget;
use twinproof_checker::mu::{Duel, Strategy};
use twinproof_checker::{Evidence, Verdict};
use twinproof_model::game::Player;
use twinproof_model::mu::{ATTACKER, Builder, DEFENDER, Formula, NodeId, Respects, Term, Test, Unwinding};
use twinproof_model::{Automaton, Edge, EventSet, Expr, ExprKind, Graph, System, SystemKind, Type};
use twinproof_source::Span;

use crate::{WholeGame, decide_within};

const EVENTS: [&str; 4] = ["tau", "a", "b", "c"];

/// A set of [`EVENTS`], one bit each.
type Mask = u8;

fn event_set(mask: Mask) -> EventSet {
    EventSet::exactly((0..).zip(EVENTS).filter(|(event, _)| mask >> event & 1 == 1).map(|(_, label)| label))
}

fn random_graph(rng: &mut Rng, most_states: u32) -> Graph {
    let states = rng.u32(1..=most_states);
    let transition = |_| (rng.u32(..states), Edge { label: rng.u32(..4), target: rng.u32(..states) });
    let transitions: Vec<_> = (0..3 * states).map(transition).collect();
    let initial = BTreeSet::from([0, if rng.u8(..4) == 0 { states - 1 } else { 0 }]);
    let finals =
        FixedBitSet::with_capacity_and_blocks(states as usize, [rng.usize(..) & rng.usize(..) & ((1 << states) - 1)]);
    Graph::from_transitions(transitions.into_iter(), initial.into_iter().collect(), finals)
}

/// A hidden system is explored lazily.
fn system(graph: &Graph, lazy: bool) -> System {
    let automaton = Automaton::new(graph.clone(), EVENTS[1..].iter().collect(), None);
    let plain = System::new("S", SystemKind::Automaton(Arc::new(automaton)));
    if lazy { System::new("S", SystemKind::Hide(plain, event_set(0))) } else { plain }
}

#[derive(Debug)]
enum Tree {
    Final(usize, bool),
    /// Counted from the outermost fixpoint.
    Variable(usize),
    Choice(Player, Vec<Tree>),
    Step(Player, usize, Mask, Box<Tree>),
    Fixpoint(Player, Box<Tree>),
}

fn random_tree(rng: &mut Rng, copies: usize, bound: usize, depth: u32) -> Tree {
    let player = Player::of(rng.u32(..));
    match rng.u32(if depth == 0 { 0..3 } else { 3..10 }) {
        1..3 if bound > 0 => Tree::Variable(rng.usize(..bound)),
        0..3 => Tree::Final(rng.usize(..copies), rng.bool()),
        3..6 => {
            let option = |_| {
                let depth = rng.u32(depth / 2..depth);
                random_tree(rng, copies, bound, depth)
            };
            Tree::Choice(player, (0..[0, 2, 2, 2, 3, 3][(bound + depth as usize) % 6]).map(option).collect())
        }
        6..8 => {
            Tree::Step(player, rng.usize(..copies), rng.u8(1..16), Box::new(random_tree(rng, copies, bound, depth - 1)))
        }
        _ => Tree::Fixpoint(player, Box::new(random_tree(rng, copies, bound + 1, depth - 1))),
    }
}

impl Tree {
    fn term(&self, builder: &mut Builder, bound: &mut Vec<NodeId>) -> Term {
        match *self {
            Tree::Final(part, expected) => {
                let condition = Expr::new(ExprKind::Final { part }, Type::Bool, Span::default());
                Term::test(Test { condition, text: "final".into(), expected })
            }
            Tree::Variable(level) => Term::variable(bound[level]),
            Tree::Choice(owner, ref options) => {
                let options = options.iter().map(|option| option.term(builder, bound)).collect();
                builder.choice(owner, options)
            }
            Tree::Step(owner, copy, mask, ref then) => {
                let selector = match mask.count_ones() {
                    1 => builder.event(copy, &EVENTS[mask.ilog2() as usize].into()),
                    _ => builder.set(copy, event_set(mask), "set"),
                };
                let then = then.term(builder, bound);
                builder.modality(owner, copy, selector, then)
            }
            Tree::Fixpoint(favoured, ref body) => {
                bound.push(builder.open("X", favoured));
                let body = body.term(builder, bound);
                builder.close(bound.pop().unwrap(), body)
            }
        }
    }

    /// The tuples, among `all`, that satisfy it.
    fn meaning(&self, graphs: &[Graph], all: &Tuples, bound: &mut Vec<Tuples>) -> Tuples {
        let such_that = |test: &dyn Fn(&Vec<u32>) -> bool| all.iter().filter(|tuple| test(tuple)).cloned().collect();
        let wins = |owner, outcomes: Vec<bool>| {
            if owner == DEFENDER { outcomes.contains(&true) } else { !outcomes.contains(&false) }
        };
        match *self {
            Tree::Final(copy, expected) => such_that(&|tuple| graphs[copy].is_final(tuple[copy]) == expected),
            Tree::Variable(level) => bound[level].clone(),
            Tree::Choice(owner, ref options) => {
                let sets: Vec<_> = options.iter().map(|option| option.meaning(graphs, all, bound)).collect();
                such_that(&|tuple| wins(owner, sets.iter().map(|set| set.contains(tuple)).collect()))
            }
            Tree::Step(owner, copy, mask, ref then) => {
                let after = then.meaning(graphs, all, bound);
                such_that(&|tuple| {
                    let edges = graphs[copy].edges(tuple[copy]).iter().filter(|edge| mask >> edge.label & 1 == 1);
                    wins(
                        owner,
                        edges
                            .map(|edge| after.contains(&[&tuple[..copy], &[edge.target], &tuple[copy + 1..]].concat()))
                            .collect(),
                    )
                })
            }
            Tree::Fixpoint(favoured, ref body) => {
                let mut set = such_that(&|_| favoured == DEFENDER);
                loop {
                    bound.push(set);
                    set = body.meaning(graphs, all, bound);
                    if bound.pop().unwrap() == set {
                        return set;
                    }
                }
            }
        }
    }
}

type Tuples = BTreeSet<Vec<u32>>;

fn tuples(graphs: &[Graph], states: impl Fn(&Graph) -> Vec<u32>) -> Tuples {
    graphs.iter().fold(Tuples::from([Vec::new()]), |starts, graph| {
        starts.iter().flat_map(|start| states(graph).into_iter().map(|last| [&start[..], &[last]].concat())).collect()
    })
}

/// The formula on some random systems, and whether it holds there.
fn random_instance(tree: &Tree, copies: usize, rng: &mut Rng) -> (Formula, bool) {
    let (mut graphs, mut systems) = (Vec::<Graph>::new(), Vec::<System>::new());
    for copy in 0..copies {
        let is_same = copy > 0 && rng.bool();
        graphs.push(if is_same { graphs[0].clone() } else { random_graph(rng, 8 - 2 * copies as u32 + 1) });
        systems.push(if is_same { systems[0].clone() } else { system(&graphs[copy], rng.bool()) });
    }
    let mut builder = Builder::new(systems.into_iter().map(|system| (String::new(), system)));
    let term = tree.term(&mut builder, &mut Vec::new());
    let satisfying = tree.meaning(&graphs, &tuples(&graphs, |graph| graph.states().collect()), &mut Vec::new());
    (builder.finish(term), tuples(&graphs, |graph| graph.initial.clone()).is_subset(&satisfying))
}

fn strategy(formula: &Formula, allowance: usize) -> Strategy {
    let finding = decide_within(formula, true, |_| allowance, &Budget::unlimited()).unwrap();
    let Some(Evidence::Strategy(strategy)) = finding.evidence else { panic!("no strategy") };
    assert_eq!(strategy.verdict(), finding.verdict);
    *strategy
}

/// Decides the formula with and without reduction, and plays each strategy out.
fn assert_decided(formula: &Formula, holds: bool, about: &dyn std::fmt::Debug) {
    let budget = Budget::unlimited();
    for allowance in [1, usize::MAX] {
        let strategy = strategy(formula, allowance);
        assert_eq!(strategy.verdict(), if holds { Verdict::Holds } else { Verdict::Violated }, "{about:?}");
        let replay = strategy.replay(formula, &budget).unwrap_or_else(|rejection| panic!("{rejection}: {about:?}"));
        Duel::new(replay).play_out().unwrap();
    }
    let solution = twinproof_games::solve(&WholeGame::new(formula, &budget).unwrap().game, &budget).unwrap();
    assert_eq!(solution[0].winner(), if holds { DEFENDER } else { ATTACKER }, "{about:?}");
}

#[test]
fn verdicts_agree_with_the_fixpoint_semantics() {
    let mut rng = Rng::with_seed(1);
    for _ in 0..3000 {
        let copies = rng.usize(1..=3);
        let tree = Tree::Fixpoint(Player::of(rng.u32(..)), Box::new(random_tree(&mut rng, copies, 1, 6)));
        let (formula, holds) = random_instance(&tree, copies, &mut rng);
        assert_decided(&formula, holds, &tree);
    }
}

#[test]
fn no_strategy_for_the_wrong_verdict_is_accepted() {
    let (mut rng, mut tried) = (Rng::with_seed(2), 0);
    while tried < 1000 {
        let tree = Tree::Fixpoint(Player::of(rng.u32(..)), Box::new(random_tree(&mut rng, 2, 1, 5)));
        let [(formula, holds), (other, other_holds)] = [(); 2].map(|()| random_instance(&tree, 2, &mut rng));
        if holds != other_holds {
            let own = Strategy { defends: !holds, ..strategy(&formula, 1) };
            for wrong in [own, strategy(&other, 1), strategy(&other, usize::MAX)] {
                assert!(wrong.replay(&formula, &Budget::unlimited()).is_err(), "{tree:?}");
            }
            tried += 1;
        }
    }
}

/// Section 4.4 as it is written, on sets of states.
fn unwinds(graph: &Graph, visible: Mask, confidential: Mask, backwards: bool, admissible: Option<Mask>) -> bool {
    type Set = BTreeSet<u32>;
    fn closure<T: Ord + Clone>(start: impl IntoIterator<Item = T>, next: impl Fn(&T) -> Vec<T>) -> BTreeSet<T> {
        let (mut found, mut pending) = (BTreeSet::new(), Vec::from_iter(start));
        while let Some(item) = pending.pop() {
            pending.extend(found.insert(item.clone()).then(|| next(&item)).into_iter().flatten());
        }
        found
    }
    let targets = |state: u32, event| graph.edges_on(state, event).iter().map(|edge| edge.target).collect::<Vec<_>>();
    let silently = |states: Vec<u32>| closure(states, |&state| targets(state, 0));
    let step = |set: &Set, event| {
        Some(silently(set.iter().flat_map(|&s| targets(s, event)).collect())).filter(|set| !set.is_empty())
    };
    let events = |mask: Mask| (1..4).filter(move |event| mask >> event & 1 == 1);
    let steps = |set: &Set, mask| events(mask).filter_map(|event| step(set, event)).collect::<Vec<_>>();
    let start = silently(graph.initial.clone());
    let states = closure([start.clone()], |set| steps(set, !0));
    let neutrally = |sets: Vec<Set>| closure(sets, |set| steps(set, !(visible | confidential)));
    let answers = |set: &Set, event: u32| match neutrally(vec![set.clone()]) {
        before if visible >> event & 1 == 1 => neutrally(before.iter().filter_map(|set| step(set, event)).collect()),
        before => before,
    };

    let mut relation: BTreeSet<_> =
        states.iter().flat_map(|s| states.iter().map(move |t| (s.clone(), t.clone()))).collect();
    while let Some(broken) = relation.iter().find(|(s, t)| {
        let is_unanswered =
            |event, after: Set| answers(t, event).into_iter().all(|t| !relation.contains(&(after.clone(), t)));
        events(!confidential).any(|event| step(s, event).is_some_and(|after| is_unanswered(event, after)))
    }) {
        relation.remove(&broken.clone());
    }
    let agreeing = closure([(start.clone(), start)], |(s, t)| {
        let watched = admissible.unwrap_or(0);
        let both = events(watched).filter_map(|event| step(s, event).zip(step(t, event)));
        let left = steps(s, !watched).into_iter().map(|s| (s, t.clone()));
        both.chain(left).chain(steps(t, !watched).into_iter().map(|t| (s.clone(), t))).collect()
    });
    let is_enabled = |state: &Set, event| {
        admissible.is_none() || agreeing.iter().any(|(s, t)| s == state && step(t, event).is_some())
    };
    states.iter().all(|state| {
        events(confidential).all(|event| match step(state, event) {
            after if backwards => {
                !is_enabled(state, event) || after.is_some_and(|after| relation.contains(&(state.clone(), after)))
            }
            after => after.is_none_or(|after| relation.contains(&(after, state.clone()))),
        })
    })
}

#[test]
fn unwinding_agrees_with_its_definition() {
    let (mut rng, mut verdicts) = (Rng::with_seed(3), [0; 2]);
    for _ in 0..1500 {
        let (graph, confidential, backwards) = (random_graph(&mut rng, 4), 0b10, rng.bool());
        let (visible, admissible) =
            (0b100 | rng.u8(..2) << 3, (backwards && rng.u8(..3) > 0).then(|| rng.u8(..8) << 1));
        let respects =
            if backwards { Respects::Backwards { admissible: admissible.map(event_set) } } else { Respects::Forwards };
        let unwinding = Unwinding {
            system: system(&graph, false),
            visible: event_set(visible),
            confidential: event_set(confidential),
            respects,
        };
        let holds = unwinds(&graph, visible, confidential, backwards, admissible);
        assert_decided(&unwinding.formula(), holds, &unwinding);
        verdicts[usize::from(holds)] += 1;
    }
    assert!(verdicts.iter().all(|&count| count > 300), "{verdicts:?}");
}
