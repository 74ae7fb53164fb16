//! The methods that may give up, on random machines with parameters, against a list of all their runs.

use fastrand::Rng;
use twinproof_budget::{Budget, Stop};
use twinproof_checker::absence::Case;
use twinproof_checker::{Evidence, Finding, Verdict, verify};
use twinproof_formats::smv::{Dialect, read_formula};
use twinproof_model::{Halt, Property, TraceFormula};
use twinproof_source::FileId;
use twinproof_traces_bits::{Method, decide_by};

/// Two parameters, and two variables that are compared with one each.
const NAMES: [&str; 4] = ["p", "q", "x", "y"];

type Values = [u8; 4];

/// After two steps nothing changes but the input, which no formula reads.
type Run = [Values; 3];

type Guard = (&'static str, fn(bool, Values) -> bool);

const GUARDS: [Guard; 6] = [
    ("i", |input, _| input),
    ("!i", |input, _| !input),
    ("x = p", |_, [p, _, x, _]| x == p),
    ("i & x != p", |input, [p, _, x, _]| input && x != p),
    ("i | y = q", |input, [_, q, _, y]| input || y == q),
    ("x = p & y != q", |_, [p, q, x, y]| x == p && y != q),
];

/// The guards under which `x` and `y` flip.
#[derive(Clone, Copy)]
struct Model([Guard; 2]);

impl Model {
    fn new(rng: &mut Rng) -> Self {
        Self([(); 2].map(|()| GUARDS[rng.usize(..GUARDS.len())]))
    }

    fn text(self) -> String {
        let [(x, _), (y, _)] = self.0;
        format!(
            "MODULE main FROZENVAR p: 0..1; q: 0..1; VAR i: boolean; clock: 0..2; x: 0..1; y: 0..1;
             ASSIGN init(clock) := 0; init(x) := 0; init(y) := 0; next(clock) := min(clock + 1, 2);
             next(x) := clock < 2 & ({x}) ? 1 - x : x; next(y) := clock < 2 & ({y}) ? 1 - y : y;"
        )
    }

    fn runs(self) -> Vec<Run> {
        let step = |input, now @ [p, q, x, y]: Values| {
            let [flips_x, flips_y] = self.0.map(|(_, guard)| u8::from(guard(input, now)));
            [p, q, x ^ flips_x, y ^ flips_y]
        };
        let run = |choices: u8| {
            let first = [choices & 1, choices >> 1 & 1, 0, 0];
            let second = step(choices & 4 != 0, first);
            [first, second, step(choices & 8 != 0, second)]
        };
        (0..16).map(run).collect()
    }
}

enum Body {
    /// Each side is a run and one of the names.
    Equal([(usize, usize); 2]),
    Not(Box<Body>),
    Or(Box<[Body; 2]>),
    Next(Box<Body>),
    Always(Box<Body>),
}

impl Body {
    /// Of the first run it reads only so many names.
    fn new(rng: &mut Rng, runs: usize, names: usize, depth: u32) -> Self {
        if depth == 0 {
            let (first, second) = (rng.usize(..runs - 1), runs - 1);
            let name = rng.usize(..if first == 0 { names } else { NAMES.len() });
            return Self::Equal([(first, name), (second, if rng.bool() { name } else { name ^ 2 })]);
        }
        let operator = rng.u8(..5);
        let mut operand = || Self::new(rng, runs, names, depth - 1);
        match operator {
            0 => Self::Not(operand().into()),
            1 => Self::Or([operand(), operand()].into()),
            2 => Self::Not(Self::Or([operand(), operand()].map(|it| Self::Not(it.into())).into()).into()),
            3 => Self::Next(operand().into()),
            _ => Self::Always(operand().into()),
        }
    }

    fn text(&self) -> String {
        match self {
            Self::Equal([(a, left), (b, right)]) => format!("({}[R{a}] = {}[R{b}])", NAMES[*left], NAMES[*right]),
            Self::Not(body) => format!("(! {})", body.text()),
            Self::Or(both) => format!("({} | {})", both[0].text(), both[1].text()),
            Self::Next(body) => format!("(X {})", body.text()),
            Self::Always(body) => format!("(G {})", body.text()),
        }
    }

    fn holds(&self, runs: &[Run], at: usize) -> bool {
        match self {
            Self::Equal([(a, left), (b, right)]) => runs[*a][at][*left] == runs[*b][at][*right],
            Self::Not(body) => !body.holds(runs, at),
            Self::Or(both) => both.iter().any(|body| body.holds(runs, at)),
            Self::Next(body) => body.holds(runs, 2.min(at + 1)),
            Self::Always(body) => (at..3).all(|later| body.holds(runs, later)),
        }
    }
}

struct Problem {
    universal: &'static [bool],
    models: Vec<Model>,
    body: Body,
}

impl Problem {
    fn new(rng: &mut Rng) -> Self {
        let prefixes: [&[bool]; 5] =
            [&[true, false], &[false, true], &[true, true, false], &[true, false, false], &[false, true, false]];
        let (universal, common) = (prefixes[rng.usize(..prefixes.len())], Model::new(rng));
        let models = universal.iter().map(|_| if rng.bool() { common } else { Model::new(rng) }).collect();
        // To read only the parameters of the first run makes it a problem of synthesis.
        let names = if rng.bool() { 2 } else { NAMES.len() };
        Self { universal, models, body: Body::new(rng, universal.len(), names, 3) }
    }

    fn formula(&self) -> TraceFormula {
        let quantifier =
            |(run, universal): (usize, &bool)| format!("{} R{run}. ", if *universal { "forall" } else { "exists" });
        let text = self.universal.iter().enumerate().map(quantifier).collect::<String>() + &self.body.text();
        let systems: Vec<_> = self.models.iter().map(|model| crate::machine(&model.text())).collect();
        read_formula(FileId::default(), &text, Dialect::HyperLasso, &systems).unwrap()
    }

    /// The remaining quantifiers as loops.
    fn holds(&self, chosen: &[Run]) -> bool {
        let Some(model) = self.models.get(chosen.len()) else { return self.body.holds(chosen, 0) };
        let mut verdicts = model.runs().into_iter().map(|run| self.holds(&[chosen, &[run]].concat()));
        if self.universal[chosen.len()] { verdicts.all(|holds| holds) } else { verdicts.any(|holds| holds) }
    }
}

/// What one method finds, with evidence that the checker accepts, unless it gives up.
pub fn found_by(method: Method, formula: &TraceFormula) -> Option<Finding> {
    let budget = &Budget::unlimited();
    let own = if method == Method::Guessing { budget.with_fuel(1 << 15) } else { budget.clone() };
    let mut finding = match decide_by(formula, &[method], true, &own) {
        Err(Halt::Stopped(Stop::Cancelled)) => return None,
        finding => finding.unwrap(),
    };
    let checked = match finding.evidence.as_mut().unwrap() {
        // The method may give up on the certificate for the other runs.
        Evidence::Runs(runs) if runs.rest.is_none() => runs.replay(formula, budget),
        evidence => verify(&Property::Traces(formula.clone()), evidence, budget),
    };
    assert_eq!(checked, Ok(finding.verdict), "{method:?}");
    Some(finding)
}

/// How many of 300 problems it answers.
fn answers_of(method: Method) -> usize {
    let is_answered = |seed: &u64| {
        let problem = Problem::new(&mut Rng::with_seed(*seed));
        let Some(finding) = found_by(method, &problem.formula()) else { return false };
        assert_eq!(finding.verdict == Verdict::Holds, problem.holds(&[]), "seed {seed}");
        true
    };
    (0..300).filter(is_answered).count()
}

#[test]
fn cases_of_the_parameters_agree_with_listing_the_runs() {
    // In the others, the formula depends on no parameter of the first block.
    assert!(answers_of(Method::Cases) > 240);
}

#[test]
fn guessed_runs_agree_with_listing_the_runs() {
    assert!(answers_of(Method::Guessing) > 60);
}

#[test]
fn copying_agrees_with_listing_the_runs() {
    assert!(answers_of(Method::Copying) > 40);
}

#[test]
fn a_certificate_by_cases_is_rejected_without_one_or_with_the_proof_of_another() {
    let (budget, mut missed) = (&Budget::unlimited(), 0);
    for seed in 0..200 {
        let formula = Problem::new(&mut Rng::with_seed(seed)).formula();
        let Some(Evidence::Absence(certificate)) = found_by(Method::Cases, &formula).and_then(|it| it.evidence) else {
            continue;
        };
        let cases = &certificate.proof.as_ref().unwrap().cases;
        let [.., before, last] = &cases[..] else { continue };
        let is_rejected = |replacement: Option<Case>| {
            let mut spoilt = certificate.clone();
            spoilt.proof.as_mut().unwrap().cases.splice(cases.len() - 1.., replacement);
            spoilt.decides(&formula, budget).is_err()
        };
        // The last case has a value that no other has.
        assert!(is_rejected(Some(Case { starts: last.starts, ..before.clone() })), "seed {seed}");
        // A case needs no proof if nothing is owed after its first position.
        missed += u32::from(is_rejected(None));
    }
    assert!(missed > 25, "only {missed} cases were missed");
}

#[test]
fn a_certificate_of_a_shortcut_proves_no_wrong_verdict_after_a_change_of_a_model() {
    let mut flips = 0;
    for seed in 0..1500 {
        let rng = &mut Rng::with_seed(seed);
        let mut problem = Problem::new(rng);
        let (before, held) = (problem.formula(), problem.holds(&[]));
        problem.models[rng.usize(..problem.universal.len())] = Model::new(rng);
        if problem.holds(&[]) == held {
            continue;
        }
        for finding in [Method::Cases, Method::Copying].into_iter().filter_map(|method| found_by(method, &before)) {
            let after = Property::Traces(problem.formula());
            assert!(verify(&after, &finding.evidence.unwrap(), &Budget::unlimited()).is_err(), "seed {seed}");
            flips += 1;
        }
    }
    assert!(flips > 30, "only {flips} verdicts changed");
}

#[test]
fn one_run_rules_out_many_values_and_without_that_the_split_gives_up() {
    let bits = |form: &dyn Fn(usize) -> String, joint| (0..24).map(form).collect::<Vec<_>>().join(joint);
    let model = crate::machine(&format!(
        "MODULE main FROZENVAR {} VAR {}",
        bits(&|n| format!("mask_{n}: boolean;"), " "),
        bits(&|n| format!("line_{n}: boolean;"), " ")
    ));
    let verdict = |body: String| {
        let text = format!("exists A. forall B. {body}");
        let formula =
            read_formula(FileId::default(), &text, Dialect::HyperLasso, std::slice::from_ref(&model)).unwrap();
        found_by(Method::Cases, &formula).map(|finding| finding.verdict)
    };
    // Only one of the 2^24 masks covers every line, and each run names a bit that is missing.
    assert_eq!(
        verdict(format!("G ({})", bits(&|n| format!("(line_{n}[B] -> mask_{n}[A])"), " & "))),
        Some(Verdict::Holds)
    );
    assert_eq!(verdict(bits(&|n| format!("(line_{n}[B] <-> mask_{n}[A])"), " | ")), None);
}

#[test]
fn copying_finds_an_input_of_another_name_and_leaves_alone_what_must_differ() {
    let machine = |input: &str, rule: &str| {
        crate::machine(&format!(
            "MODULE main FROZENVAR secret: boolean; VAR {input}: 0..3; out: 0..3; ASSIGN init(out) := 0; next(out) := {rule};"
        ))
    };
    let verdict = |rule: &str| {
        let text = "forall A. exists B. (secret[A] != secret[B]) & (G (out[A] = out[B]))";
        let systems = [machine("key", "key"), machine("button", rule)];
        let formula = read_formula(FileId::default(), text, Dialect::HyperLasso, &systems).unwrap();
        found_by(Method::Copying, &formula).map(|finding| finding.verdict)
    };
    assert_eq!(verdict("button"), Some(Verdict::Holds));
    assert_eq!(verdict("min(button, 2)"), None);
}
