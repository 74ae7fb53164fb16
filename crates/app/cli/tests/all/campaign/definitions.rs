//! Trace formulas, `constant_time` and `noninterference` against their definitions, read directly on all runs of programs
//! that surely end. The programs have an interpreter of their own here, so no rewriting of the model crate is trusted.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;

use super::{Campaign, seeds};

/// The secret, an input and an output.
const NAMES: [&str; 3] = ["h", "l", "o"];
const DECLARATIONS: &str = "var h: 0..=3; var l: 0..=1; var o: 0..=3 = 0; o = 0;";
const MOST_RUNS: usize = 400;

type State = [u8; 3];

enum Term {
    Number(u8),
    Variable(usize),
    Sum(Box<[Term; 2]>),
    Third(Box<Term>),
    Table(Box<Term>),
    /// The third if the first is less than the second, else the fourth.
    Pick {
        has_branch: bool,
        operands: Box<[Term; 4]>,
    },
}

enum Statement {
    Assign(Term),
    Any(usize),
    If([Term; 2], [Vec<Statement>; 2]),
    Choose([Vec<Statement>; 2]),
    Times(Term, Vec<Statement>),
    Assume([Term; 2]),
    Declassify(Term),
    Observe,
}

/// What a run has done.
#[derive(Clone, PartialEq)]
enum Step {
    /// A branch, an index or an operand of a division.
    Timed(u8),
    /// A shared choice or a declassified value, with the address of its statement.
    Tie(usize, u8),
    Observed(State),
}

#[derive(Clone)]
struct Run {
    input: u8,
    state: State,
    steps: Vec<Step>,
    is_cut: bool,
}

impl Term {
    fn random(rng: &mut Rng, depth: u32) -> Self {
        let kind = rng.u8(..if depth == 0 { 6 } else { 11 });
        let mut next = || Term::random(rng, depth.saturating_sub(1));
        match kind {
            6 | 7 => Term::Sum([next(), next()].into()),
            8 => [Term::Third, Term::Table][usize::from(depth.is_multiple_of(2))](next().into()),
            9 | 10 => Term::Pick { has_branch: kind == 9, operands: [next(), next(), next(), next()].into() },
            0 => Term::Number(rng.u8(..4)),
            _ => Term::Variable([0, 1, 1, 2, 2][usize::from(kind) - 1]),
        }
    }

    fn text(&self) -> String {
        match self {
            Term::Number(number) => number.to_string(),
            Term::Variable(variable) => NAMES[*variable].into(),
            Term::Sum(both) => format!("(({} + {}) % 4)", both[0].text(), both[1].text()),
            Term::Third(whole) => format!("({} / 3)", whole.text()),
            Term::Table(index) => format!("[3, 1, 1, 0][{}]", index.text()),
            Term::Pick { has_branch, operands } => match (has_branch, operands.each_ref().map(Term::text)) {
                (true, [a, b, c, d]) => format!("(if {a} < {b} {{ {c} }} else {{ {d} }})"),
                (false, [a, b, c, d]) => format!("select({a} < {b}, {c}, {d})"),
            },
        }
    }

    fn value(&self, run: &mut Run) -> u8 {
        match self {
            Term::Number(number) => *number,
            Term::Variable(variable) => run.state[*variable],
            Term::Sum(both) => (both[0].value(run) + both[1].value(run)) % 4,
            Term::Third(whole) => whole.timed(run) / 3,
            Term::Table(index) => [3, 1, 1, 0][usize::from(index.timed(run))],
            Term::Pick { has_branch: true, operands } => {
                operands[3 - usize::from(run.tests(&operands[..2]))].value(run)
            }
            Term::Pick { operands, .. } => {
                let [a, b, c, d] = operands.each_ref().map(|operand| operand.value(run));
                if a < b { c } else { d }
            }
        }
    }

    fn timed(&self, run: &mut Run) -> u8 {
        let value = self.value(run);
        run.steps.push(Step::Timed(value));
        value
    }
}

impl Run {
    fn tests(&mut self, sides: &[Term]) -> bool {
        let is_less = sides[0].value(self) < sides[1].value(self);
        self.steps.push(Step::Timed(is_less.into()));
        is_less
    }

    fn observations(&self) -> Vec<State> {
        self.steps
            .iter()
            .filter_map(|step| if let Step::Observed(state) = step { Some(*state) } else { None })
            .collect()
    }
}

/// `may_cut` allows `assume` and `declassify`.
fn block(rng: &mut Rng, depth: u32, may_observe: bool, may_cut: bool) -> Vec<Statement> {
    let count = rng.usize(1..4);
    let statement = |_| {
        let (kind, sides) = (rng.u8(..if depth == 0 { 9 } else { 14 }), [0; 2].map(|depth| Term::random(rng, depth)));
        let (term, variable) = (Term::random(&mut rng.fork(), rng.u32(..3)), [0, 1, 2, 2][rng.usize(..4)]);
        let mut inner = || block(rng, depth - 1, may_observe, may_cut);
        match kind {
            0 => Statement::Any(variable),
            1 if may_cut => Statement::Assume(sides),
            2 if may_cut => Statement::Declassify(term),
            3..6 if may_observe => Statement::Observe,
            9 | 10 => Statement::If(sides, [inner(), inner()]),
            11 => Statement::Choose([inner(), inner()]),
            12 | 13 => Statement::Times(Term::Variable(variable), inner()),
            _ => Statement::Assign(term),
        }
    };
    (0..count).map(statement).collect()
}

fn text(statements: &[Statement], depth: usize) -> String {
    let inner = |block| format!("{{ {} }}", text(block, depth + 1));
    let each = statements.iter().map(|statement| match statement {
        Statement::Assign(value) => format!("o = {}; ", value.text()),
        Statement::Any(variable) => format!("{} = any; ", NAMES[*variable]),
        Statement::If([a, b], [then, other]) => {
            format!("if {} < {} {} else {} ", a.text(), b.text(), inner(then), inner(other))
        }
        Statement::Choose([one, other]) => format!("choose {} or {} ", inner(one), inner(other)),
        Statement::Times(count, body) => format!("for i{depth} in 0..{} {} ", count.text(), inner(body)),
        Statement::Assume([a, b]) => format!("assume {} < {}; ", a.text(), b.text()),
        Statement::Declassify(value) => format!("declassify {}; ", value.text()),
        Statement::Observe => "observe; ".into(),
    });
    each.collect()
}

/// `None` if the runs are too many.
fn execute(statements: &[Statement], runs: Vec<Run>) -> Option<Vec<Run>> {
    statements.iter().try_fold(runs, |runs, statement| {
        let each = runs.into_iter().map(|run| if run.is_cut { Some(vec![run]) } else { take(statement, run) });
        Some(each.collect::<Option<Vec<_>>>()?.concat()).filter(|runs| runs.len() <= MOST_RUNS)
    })
}

fn take(statement: &Statement, mut run: Run) -> Option<Vec<Run>> {
    let tie = |value| Step::Tie(std::ptr::from_ref(statement).addr(), value);
    let chosen = |run: &Run, value, is_shared: bool| Run {
        steps: run.steps.iter().cloned().chain(is_shared.then(|| tie(value))).collect(),
        ..*run
    };
    match statement {
        Statement::Assign(value) => run.state[2] = value.value(&mut run),
        Statement::Any(variable) => {
            let each = (0..if *variable == 1 { 2 } else { 4 }).map(|value| {
                let mut run = chosen(&run, value, *variable != 0);
                run.state[*variable] = value;
                run
            });
            return Some(each.collect());
        }
        Statement::If(sides, ways) => return execute(&ways[usize::from(!run.tests(sides))], vec![run]),
        Statement::Choose([one, other]) => {
            return Some(
                [execute(one, vec![chosen(&run, 0, true)])?, execute(other, vec![chosen(&run, 1, true)])?].concat(),
            );
        }
        Statement::Times(count, body) => {
            let count = count.value(&mut run);
            return (0..=count).try_fold(vec![run], |mut runs, round| {
                runs.iter_mut()
                    .filter(|run| !run.is_cut)
                    .for_each(|run| run.steps.push(Step::Timed((round < count).into())));
                if round < count { execute(body, runs) } else { Some(runs) }
            });
        }
        Statement::Assume(sides) => run.is_cut = !run.tests(sides),
        Statement::Declassify(value) => {
            // Nothing is computed for it.
            let value = value.value(&mut run.clone());
            run.steps.push(tie(value));
        }
        Statement::Observe => run.steps.push(Step::Observed(run.state)),
    }
    Some(vec![run])
}

/// The text of a program with all its runs.
fn program(statements: &[Statement]) -> Option<(String, Vec<Run>)> {
    let start = |n: u8| Run { input: n % 2, state: [n / 2, n % 2, 0], steps: Vec::new(), is_cut: false };
    Some((format!("{{ {DECLARATIONS} {} }}", text(statements, 0)), execute(statements, (0..8).map(start).collect())?))
}

fn differ_in_time(a: &Run, b: &Run) -> bool {
    let [a, b] = [a, b].map(|run| run.steps.iter().filter(|step| !matches!(step, Step::Observed(_))));
    matches!(a.zip(b).find(|(a, b)| a != b), Some((Step::Timed(_), _)))
}

/// Whether the n-th values of each tie agree, as far as both have got.
fn are_a_pair(pasts: [&[Step]; 2]) -> bool {
    let [a, b] = pasts.map(|steps| {
        let mut ties: BTreeMap<usize, Vec<u8>> = BTreeMap::new();
        for step in steps {
            if let Step::Tie(place, value) = step {
                ties.entry(*place).or_default().push(*value);
            }
        }
        ties
    });
    a.iter().all(|(place, values)| b.get(place).is_none_or(|others| values.iter().zip(others).all(|(a, b)| a == b)))
}

/// The output at an observation, and all that came before it.
fn shown(run: &Run, position: usize) -> Option<(u8, &[Step])> {
    let places: Vec<usize> = (0..run.steps.len()).filter(|at| matches!(run.steps[*at], Step::Observed(_))).collect();
    let seen = run.observations();
    match places.get(position) {
        Some(place) => Some((seen[position][2], &run.steps[..*place])),
        None => (!run.is_cut).then(|| (seen.last().unwrap_or(&run.state)[2], &run.steps[..])),
    }
}

fn differ_in_sight(a: &Run, b: &Run) -> bool {
    let differ_at = |position| {
        shown(a, position).zip(shown(b, position)).is_some_and(|((x, a), (y, b))| x != y && are_a_pair([a, b]))
    };
    let ends_differ = !a.is_cut && !b.is_cut && a.state[2] != b.state[2] && are_a_pair([&a.steps, &b.steps]);
    ends_differ || (0..=a.observations().len().max(b.observations().len())).any(differ_at)
}

#[test]
fn claims_on_pairs_of_runs_agree_with_their_definitions() {
    let mut campaign = Campaign::default();
    for seed in seeds(80) {
        let rng = &mut Rng::with_seed(seed);
        let statements = block(rng, 2, seed % 2 == 0, true);
        let Some((text, runs)) = program(&statements) else { continue };
        campaign.model = format!("system P {text}");
        let never = |differ: fn(&Run, &Run) -> bool| {
            !runs.iter().any(|a| runs.iter().any(|b| a.input == b.input && differ(a, b)))
        };
        campaign.expect("constant_time and its definition", "constant_time(P, secret: {h})", never(differ_in_time));
        let claim = "noninterference(P, secret: {h}, visible: {o})";
        campaign.expect("noninterference and its definition", claim, never(differ_in_sight));
    }
    campaign.finish();
}

/// The observations of a run, each with whether it has ended. The last one repeats.
type Word = Vec<(State, bool)>;

enum Body {
    Ended(usize),
    AtMost([(usize, usize); 2]),
    Not(Box<Body>),
    Next(Box<Body>),
    Always(Box<Body>),
    Or(Box<[Body; 2]>),
    Until(Box<[Body; 2]>),
}

impl Body {
    fn random(rng: &mut Rng, runs: usize, depth: u32) -> Self {
        let kind = if depth == 0 { rng.u8(..5) } else { rng.u8(4..12) };
        let mut next = || Body::random(rng, runs, depth.saturating_sub(1));
        match kind {
            5 | 6 => Body::Not(next().into()),
            7 => Body::Next(next().into()),
            8 | 9 => Body::Always(next().into()),
            10 => Body::Or([next(), next()].into()),
            11 => Body::Until([next(), next()].into()),
            0 => Body::Ended(rng.usize(..runs)),
            _ => Body::AtMost([(); 2].map(|()| (rng.usize(..runs), rng.usize(1..3)))),
        }
    }

    fn text(&self) -> String {
        match self {
            Body::Ended(run) => format!("r{run}.ended"),
            Body::AtMost([(a, x), (b, y)]) => format!("(r{a}.{} <= r{b}.{})", NAMES[*x], NAMES[*y]),
            Body::Not(body) => format!("(!{})", body.text()),
            Body::Next(body) => format!("(next {})", body.text()),
            Body::Always(body) => format!("(always {})", body.text()),
            Body::Or(both) => format!("({} || {})", both[0].text(), both[1].text()),
            Body::Until(both) => format!("({} until {})", both[0].text(), both[1].text()),
        }
    }

    fn holds(&self, words: &[&Word], position: usize) -> bool {
        let at = |run: usize| words[run][position.min(words[run].len() - 1)];
        let mut future = position..=words.iter().map(|word| word.len()).fold(position, usize::max);
        match self {
            Body::Ended(run) => at(*run).1,
            Body::AtMost([(a, x), (b, y)]) => at(*a).0[*x] <= at(*b).0[*y],
            Body::Not(body) => !body.holds(words, position),
            Body::Next(body) => body.holds(words, position + 1),
            Body::Always(body) => future.all(|later| body.holds(words, later)),
            Body::Or(both) => both.iter().any(|body| body.holds(words, position)),
            Body::Until(both) => {
                let decides = |later: &usize| both[1].holds(words, *later) || !both[0].holds(words, *later);
                future.find(decides).is_some_and(|later| both[1].holds(words, later))
            }
        }
    }
}

/// The prefix has, for each run, whether it is universal and the words that it ranges over.
fn is_true(prefix: &[(bool, &BTreeSet<Word>)], chosen: &[&Word], body: &Body) -> bool {
    let Some((universal, words)) = prefix.get(chosen.len()) else {
        let shortest =
            |universal| chosen.iter().zip(prefix).filter(move |(_, run)| run.0 == universal).map(|it| it.0.len()).min();
        let keeps_up =
            shortest(true).zip(shortest(false)).is_none_or(|(universal, existential)| existential >= universal);
        return keeps_up && body.holds(chosen, 0);
    };
    let mut each = words.iter().map(|word| is_true(prefix, &[chosen, &[word]].concat(), body));
    if *universal { each.all(|holds| holds) } else { each.any(|holds| holds) }
}

#[test]
fn formulas_on_runs_that_end_agree_with_their_definition() {
    let mut campaign = Campaign::default();
    for seed in seeds(120) {
        let rng = &mut Rng::with_seed(seed);
        let may_observe = seed % 4 != 0;
        let programs = [(); 2].map(|()| {
            let mut statements = block(rng, 1, may_observe, false);
            // One `observe` that each run gets to, at the end or at the start.
            let place = if rng.u8(..4) == 0 { 0 } else { statements.len() };
            statements.splice(place..place, may_observe.then_some(Statement::Observe));
            program(&statements)
        });
        let [Some((p, p_runs)), Some((q, q_runs))] = programs else { continue };
        let words = [p_runs, q_runs].map(|runs| {
            let word = |run: &Run| {
                let seen = run.observations();
                seen.iter().map(|state| (*state, false)).chain([(*seen.last().unwrap_or(&run.state), true)]).collect()
            };
            runs.iter().map(word).collect::<BTreeSet<Word>>()
        });
        let runs = rng.usize(1..4);
        let (foralls, systems) = (rng.usize(..=runs), (0..runs).map(|_| rng.usize(..2)).collect::<Vec<_>>());
        let prefix: Vec<_> = (0..runs).map(|run| (run < foralls, &words[systems[run]])).collect();
        if prefix.iter().map(|(_, words)| words.len()).product::<usize>() > 100_000 {
            continue;
        }
        let body = Body::random(rng, runs, 2);
        let quantifier = |run: usize| {
            format!("{} r{run} in {} :: ", if run < foralls { "forall" } else { "exists" }, ["P", "Q"][systems[run]])
        };
        let (formula, holds) =
            ((0..runs).map(quantifier).collect::<String>() + &body.text(), is_true(&prefix, &[], &body));
        campaign.model = format!("system P {p}\nsystem Q {q}");
        campaign.expect("listing and the definition", &formula, holds);
        campaign.expect("terms and the definition", &format!("hinted({formula}, invariant: true)"), holds);
    }
    campaign.finish();
}

#[test]
fn the_values_after_the_end_agree_with_the_last_observation() {
    let mut campaign = Campaign::default();
    for seed in seeds(30) {
        let rng = &mut Rng::with_seed(seed);
        // Each round shows what the one before has assigned, and nothing shows the last.
        let step = Statement::Assign(Term::Sum([Term::Variable(2), Term::Number(1)].into()));
        let mut statements = block(rng, 1, true, false);
        statements.push(Statement::Times(Term::Number(2), vec![Statement::Observe, step]));
        let Some((text, runs)) = program(&statements) else { continue };
        campaign.model = format!("system P {text}");
        for value in 0..4 {
            let holds = runs.iter().all(|run| run.observations().last().unwrap()[2] != value);
            let formula = format!("forall a in P :: always (a.ended ==> a.o != {value})");
            campaign.expect("the last values and the definition", &formula, holds);
        }
    }
    campaign.finish();
}
