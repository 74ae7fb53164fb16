//! Trace formulas on gates, against the engine on states and decision diagrams.

use fastrand::Rng;
use twinproof::model::circuit::Claim;
use twinproof::model::{Halt, Property, TraceFormula};
use twinproof::{Budget, Project, Request, Verdict};
use twinproof_budget::Stop;
use twinproof_checker::{Finding, verify};

use crate::campaign::seeds;
use crate::programs::random;
use crate::support::{folder_with, pick};

/// Without alternation, over models that have `x` and `y`.
fn formula(rng: &mut Rng, [first, second]: [&str; 2]) -> String {
    let mut atom = || {
        format!(
            "b.{} {} {}",
            pick(rng, &["x", "y"]),
            pick(rng, &["==", "==", "<=", "!="]),
            pick(rng, &["a.x", "a.y", "1"])
        )
    };
    let [p, q, r] = [(); 3].map(|()| atom());
    let body = match rng.usize(..7) {
        0 => format!("always ({p} ==> next {q})"),
        1 => format!("({p}) unless ({q})"),
        2 => format!("(always {p}) ==> (always {q})"),
        3 => format!("(a.x == b.x && (always a.y == b.y)) ==> (always {q})"),
        4 => format!("{p} ==> always ({q} || {r})"),
        5 => format!("(always {p}) || (next always ({q} ==> (always {r})))"),
        _ => format!("always ({p} || {q})"),
    };
    match rng.u8(..4) {
        0 => format!("exists a in {first}, b in {second} :: !({body})"),
        _ => format!("forall a in {first}, b in {second} :: {body}"),
    }
}

/// Counts the verdict, unless either engine has none.
fn compare(
    property: &Property,
    found: Result<Finding, Halt>,
    other: &TraceFormula,
    counts: &mut [usize; 2],
    text: &str,
) {
    let (budget, found) = match found {
        Ok(found) => (Budget::unlimited(), found),
        Err(halt) => {
            return assert!(
                matches!(halt, Halt::Unsupported(_) | Halt::Refused(_) | Halt::Stopped(Stop::Capacity)),
                "{halt}\n{text}"
            );
        }
    };
    assert_eq!(verify(property, &found.evidence.unwrap(), &budget), Ok(found.verdict), "{text}");
    match twinproof_traces_bits::decide(other, false, &budget) {
        Ok(wanted) => assert_eq!(found.verdict, wanted.verdict, "{text}"),
        Err(halt) => return assert_eq!(found.verdict == Verdict::Holds, !other.prefix[0].universal, "{halt}\n{text}"),
    }
    counts[usize::from(found.verdict == Verdict::Holds)] += 1;
}

/// `model` gives the extension and the text of a file, and the names of two systems.
fn agree(model: impl Fn(&mut Rng) -> (&'static str, String, [&'static str; 2])) {
    let (mut counts, budget) = ([0; 2], Budget::unlimited());
    for seed in seeds(150) {
        let rng = &mut Rng::with_seed(seed);
        let (name, text, systems) = model(rng);
        let (folder, written) = (folder_with(name, &text), formula(rng, systems));
        let Ok(project) = Project::load(&Request::files([folder.path().join(name)]).with_property(&written)) else {
            continue;
        };
        let (property, text) = (&project.checks()[0].property, format!("{text}\n{written}"));
        match property {
            Property::Traces(formula) if twinproof_circuits::formula::applies(formula) => compare(
                property,
                twinproof_circuits::formula::decide(formula, true, &budget),
                formula,
                &mut counts,
                &text,
            ),
            Property::Circuit(claim) if let Claim::Formula(formula, _) = &**claim => {
                let found = twinproof_circuits::decide(claim, true, &budget);
                compare(property, found, &formula.with_machines().unwrap(), &mut counts, &text)
            }
            _ => {}
        }
    }
    assert!(counts.iter().all(|count| *count >= 10), "{counts:?}");
}

#[test]
fn gates_and_states_agree_on_programs() {
    agree(|rng| {
        (
            "m.twin",
            format!("system P {} system Q {}", random::small(rng), random::small(rng)),
            ["P", pick(rng, &["P", "Q"])],
        )
    });
}

#[test]
fn gates_and_diagrams_agree_on_machines() {
    agree(|rng| {
        let values =
            ["0", "x", "y", "{0, x}", "(x + 1) mod 3", "(x + y) mod 3", "2 - y", "case x = y : 2; TRUE : x; esac"];
        let rule = |rng: &mut Rng, name| {
            let lines =
                [format!("init({name}) := {};", rng.u8(..2)), format!("next({name}) := {};", pick(rng, &values))];
            String::from_iter(lines.into_iter().filter(|_| rng.u8(..4) > 0))
        };
        let constraint =
            pick(rng, &["", "", "", "INVAR x + y < 4", "TRANS next(y) <= y", "INIT x = y", "FAIRNESS y = 0"]);
        (
            "m.smv",
            format!("MODULE main VAR x : 0..2; y : 0..2; ASSIGN {} {} {constraint}", rule(rng, "x"), rule(rng, "y")),
            ["M"; 2],
        )
    });
}

#[test]
fn gates_and_diagrams_agree_on_circuits() {
    agree(|rng| {
        let mut text = "1 sort bitvec 2\n2 input 1 y\n3 state 1 x\n4 state 1 z\n5 one 1\n".to_owned();
        for line in 6..10 {
            text += &format!(
                "{line} {} 1 {} {}\n",
                pick(rng, &["and", "or", "add", "xor"]),
                rng.usize(2..line),
                rng.usize(3..line)
            );
        }
        text += &format!("10 next 1 3 9\n11 next 1 4 {}\n", rng.usize(2..9));
        ("m.btor2", text + pick(rng, &["", "12 init 1 3 5\n", "12 init 1 3 5\n13 init 1 4 -5\n"]), ["M"; 2])
    });
}
