//! `termination: sensitive` against its definition, on automata that have only a few complete traces.

use fastrand::Rng;
use twinproof::{Project, Request, Verdict};

use crate::support::certified;

/// Visible, confidential, neutral and silent.
const EVENTS: [&str; 4] = ["v", "c", "n", "tau"];

/// An infinite trace is cut off here. Traces of so small an automaton differ far earlier if they do at all.
const LONG: usize = 60;
const COMPARED: usize = 12;

type Edges = Vec<Vec<(&'static str, usize)>>;

/// The events of each run of up to [`LONG`] steps, and the state that it is in then.
fn runs(edges: &Edges) -> Vec<(Vec<&'static str>, usize)> {
    let mut runs = vec![(Vec::new(), 0)];
    let mut next = 0;
    while let Some((events, state)) = runs.get(next).cloned() {
        runs.extend(
            edges[state]
                .iter()
                .filter(|_| events.len() < LONG)
                .map(|(event, to)| ([&events[..], &[*event]].concat(), *to)),
        );
        next += 1;
    }
    runs
}

fn holds(edges: &Edges, finals: &[usize], kind: &str, corrections: &str, at: &str, watched: Option<&str>) -> bool {
    let runs = runs(edges);
    let audible = |events: &[&'static str]| events.iter().copied().filter(|event| *event != "tau").collect::<Vec<_>>();
    // A run that does not end has endless events, or goes on silently, or is stuck outside the final states.
    let complete = runs.iter().filter_map(|(events, state)| {
        let is_stuck = edges[*state].is_empty() && !finals.contains(state);
        let ends = events.len() < COMPARED && finals.contains(state);
        (ends || is_stuck || events.len() == LONG).then(|| (audible(events), !ends))
    });
    let finite: Vec<_> =
        runs.iter().filter(|(events, _)| events.len() < COMPARED).map(|it| (audible(&it.0), false)).collect();
    [complete.collect(), finite].iter().all(|traces: &Vec<_>| holds_on(traces, &runs, [kind, corrections, at], watched))
}

/// Each trace comes with whether it does not end.
fn holds_on(
    traces: &[(Vec<&'static str>, bool)],
    runs: &[(Vec<&'static str>, usize)],
    [kind, corrections, at]: [&str; 3],
    watched: Option<&str>,
) -> bool {
    let kept = |events: &[&'static str], is_future: bool| {
        let is_corrected = corrections == "anywhere" || (corrections == "future" && is_future);
        events.iter().copied().filter(|event| !is_corrected || *event != "n").take(COMPARED).collect::<Vec<_>>()
    };
    let is_covered = |past: &[&'static str], inserted: &[&'static str], future: &[&'static str], is_infinite: bool| {
        let splits = traces
            .iter()
            .filter(|trace| trace.1 == is_infinite)
            .flat_map(|(trace, _)| (0..=trace.len()).map(|at| trace.split_at(at)));
        let mut same_past =
            splits.filter(|(before, _)| before.len() <= COMPARED && kept(before, false) == kept(past, false));
        same_past
            .any(|(_, rest)| rest.strip_prefix(inserted).is_some_and(|rest| kept(rest, true) == kept(future, true)))
    };
    let admits = |past: &[&str]| {
        let seen = |events: &[&str]| events.iter().filter(|event| Some(**event) == watched).count();
        watched.is_none()
            || runs.iter().any(|(events, _)| {
                events.split_last().is_some_and(|(last, before)| *last == "c" && seen(before) == seen(past))
            })
    };
    // A finite trace that is nearly cut off may lack a cover story only for that.
    let is_judged = |(trace, is_infinite): &&(Vec<&str>, bool)| *is_infinite || trace.len() < COMPARED / 2;
    traces.iter().filter(is_judged).all(|(trace, is_infinite)| {
        (0..=trace.len().min(7)).map(|place| trace.split_at(place)).all(|(past, rest)| {
            let may_follow = |future: &[&str]| at == "any" || !future.contains(&"c");
            match (kind, rest.split_first()) {
                ("removal", Some((&"c", _))) if !past.contains(&"c") => is_covered(
                    past,
                    &[],
                    &rest.iter().copied().filter(|event| *event != "c").collect::<Vec<_>>(),
                    *is_infinite,
                ),
                ("deletion", Some((&"c", future))) if may_follow(future) => is_covered(past, &[], future, *is_infinite),
                ("insertion", _) if may_follow(rest) && admits(past) => is_covered(past, &["c"], rest, *is_infinite),
                _ => true,
            }
        })
    })
}

#[test]
fn verdicts_are_those_of_the_definition() {
    let mut violated = 0;
    for seed in 0..1500 {
        let rng = &mut Rng::with_seed(seed);
        // Choices lead upwards, and the two highest states have at most a loop.
        let targets = |rng: &mut Rng, state: usize| {
            if state < 3 {
                (0..rng.u8(1..4)).map(|_| rng.usize(state + 1..5)).collect()
            } else {
                vec![state; rng.usize(..2)]
            }
        };
        let edges: Edges = (0..5)
            .map(|state| targets(rng, state).into_iter().map(|to| (rng.choice(EVENTS).unwrap(), to)).collect())
            .collect();
        let finals: Vec<usize> = (0..5)
            .filter(|state| *state == 4 || rng.u8(..3) == 0)
            .filter(|state| edges[*state].iter().all(|(_, to)| to != state))
            .collect();
        let [kind, corrections, at] =
            [&["removal", "deletion", "insertion"][..], &["anywhere", "future", "none"], &["last", "any"]]
                .map(|words| *rng.choice(words).unwrap());
        let watched = (kind == "insertion" && rng.u8(..4) > 0).then(|| *rng.choice(&EVENTS[..3]).unwrap());

        let transitions = edges
            .iter()
            .enumerate()
            .flat_map(|(from, all)| all.iter().map(move |(event, to)| format!("s{from} -> s{to} on {event}; ")));
        let finals_text: String = finals.iter().map(|state| format!(", s{state}")).collect();
        let more = [
            (kind != "removal").then(|| format!(", at: {at}")),
            watched.map(|event| format!(", admissible: {{{event}}}")),
        ];
        let text = format!(
            "automaton T {{ init s0; final apart{finals_text}; apart -> apart on v, c, n; {} }}
             check c: {kind}(T, visible: {{v}}, confidential: {{c}}, corrections: {corrections}{}, termination: sensitive);",
            transitions.collect::<String>(),
            more.into_iter().flatten().collect::<String>(),
        );
        let project = Project::load(&Request::text(&text)).unwrap();
        let expected = holds(&edges, &finals, kind, corrections, at, watched);
        assert_eq!(certified(&project, &project.checks()[0]).verdict == Verdict::Holds, expected, "{text}");
        violated += u32::from(!expected);
    }
    assert!((300..1300).contains(&violated));
}
