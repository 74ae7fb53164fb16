//! Workflows as users write them: the stories, the evidence, invariants of their own, and mistakes.

use serde_json::{Value, json};
use twinproof::report::terminal;
use twinproof::{Budget, Error, Evidence, Limits, Outcome, Project, Request, Verdict};

use crate::support::certified;

/// Figure 2 of Müller, Seidl and Zălinescu, with one more block after the assignment.
fn conference(repair: &str) -> String {
    format!(
        "workflow W {{
          agents Agent;
          sort Paper, Report;
          relation conflict(Agent, Paper), assigned(Agent, Paper);
          relation review(Agent, Paper, Report), read(Agent, Paper, Report);
          oracle opinion(x: Agent, p: Paper, r: Report) declassified when !conflict(observer, p);
          forall x: Agent, p: Paper may {{ conflict += (x, p); }}
          forall x: Agent, p: Paper may {{ assigned += (x, p) if !conflict(x, p); }} {repair}
          forall x: Agent, p: Paper, r: Report {{ review += (x, p, r) if assigned(x, p) && opinion(x, p, r); }}
          repeat {{
            forall x: Agent, y: Agent, p: Paper, r: Report {{ read += (x, p, r) if assigned(x, p) && review(y, p, r); }}
            forall x: Agent, p: Paper, r: Report may {{ review += (x, p, r) if assigned(x, p); }}
          }}
        }}"
    )
}

const NO_GO_BETWEEN: &str = "forall x: Agent, y: Agent, p: Paper, q: Paper {
    assigned -= (y, q) if conflict(x, p) && assigned(y, p) && assigned(x, q) && assigned(y, q); }";
const STUBBORN: &str = "noninterference(W, agents: stubborn)";
const CAUSAL: &str = "noninterference(W, agents: causal)";

fn load(model: &str, property: &str) -> Result<Project, Error> {
    Project::load(&Request::text(format!("{model} check c: {property};")))
}

fn run(model: &str, property: &str) -> Outcome {
    let project = load(model, property).unwrap();
    certified(&project, &project.checks()[0])
}

/// What the terminal shows, with single spaces.
fn shown(outcome: &Outcome) -> String {
    terminal::outcome(outcome).split_whitespace().collect::<Vec<_>>().join(" ")
}

fn assert_in_order(text: &str, pieces: &[&str]) {
    pieces
        .iter()
        .fold(text, |rest, piece| rest.split_once(piece).unwrap_or_else(|| panic!("no `{piece}` in {text}")).1);
}

#[test]
fn an_attack_is_told_from_the_conflict_to_what_the_observer_sees() {
    let outcome = run(&conference(""), CAUSAL);
    assert_eq!(outcome.verdict, Verdict::Violated);
    let pieces = [
        "Agent1 learns the secret `opinion(Agent2, Paper",
        "through Agent2",
        "2 of Agent, 2 of Paper and 1 of Report, with Agent1 as `observer`",
        "block 1 (line 7) Agent1 chooses to add conflict(Agent1, Paper",
        "the same",
        "block 3 (line 9) opinion(",
        "not so",
        "<- the secret",
        "<- Agent2 learns it",
        "block 5 (line 12) Agent2 chooses",
        "because Agent2 knows the secret, and acts on it",
        "block 4 (line 11) read(",
        "<- the observer sees it",
        "is declassified only when `!conflict(observer, Paper",
    ];
    assert_in_order(&shown(&outcome), &pieces);
}

#[test]
fn a_chain_of_two_go_betweens_needs_two_causal_agents() {
    let model = conference(NO_GO_BETWEEN);
    assert_eq!(run(&model, "noninterference(W, agents: causal(1))").verdict, Verdict::Holds);
    let outcome = run(&model, "noninterference(W, agents: causal(2))");
    assert_in_order(&shown(&outcome), &["and then Agent", "3 of Agent, 3 of Paper and 1 of Report"]);
}

#[test]
fn a_proof_shows_its_invariant_and_says_whether_the_search_is_complete() {
    let pieces =
        ["uniform and leveled", "is complete", "assigned(observer, p) ==> !review_differs(a, p, r)", "after block 3-5"];
    assert_in_order(&shown(&run(&conference(""), STUBBORN)), &pieces);
    let with_loop = |body: &str| conference(&format!("repeat {{ forall x: Agent, y: Agent, p: Paper {{ {body} }} }}"));
    for (body, reason) in [
        ("assigned -= (x, p) if assigned(y, p) && x != y;", "not leveled: in a loop, `assigned` depends on itself"),
        ("assigned -= (x, p); assigned += (x, p) if !conflict(x, p);", "a loop adds to `assigned` and removes from it"),
        ("assigned -= (x, p) if forall q: Paper :: conflict(x, q);", "a guard of block 3 is universal"),
    ] {
        assert_in_order(&shown(&run(&with_loop(body), STUBBORN)), &["holds", reason]);
    }
    let unread = "workflow W { agents A; relation r(A); oracle o(x: A); forall x: A may { r += (x); } }";
    assert!(load(unread, CAUSAL).is_err_and(|error| error.to_string().contains("could not fail")));
}

#[test]
fn the_evidence_does_not_depend_on_the_number_of_threads() {
    for property in [STUBBORN, CAUSAL] {
        let project = load(&conference(NO_GO_BETWEEN), property).unwrap();
        let [one, two] = [1, 2].map(|threads: usize| {
            let budget = Budget::new(&Limits { threads: threads.try_into().ok(), ..Limits::default() });
            json!(project.run(&project.checks()[0], true, &budget).unwrap().evidence)
        });
        assert_eq!(one, two);
    }
}

#[test]
fn an_invariant_of_the_users_is_checked_and_not_searched_for() {
    let check = |inductive: &str| {
        run(&conference(""), &format!("noninterference(W, agents: stubborn, inductive: {inductive})"))
    };
    let weak = "forall x: Agent, p: Paper, r: Report :: (review_differs(x, p, r) ==> conflict(observer, p))";
    let outcome = check(weak);
    assert_eq!(outcome.verdict, Verdict::Unknown);
    let pieces = [
        "before block 3 does not ensure",
        "`conflict(Agent1, Paper1)`, `assigned(Agent1, Paper1)`",
        "`review_differs(Agent1,",
    ];
    assert_in_order(&shown(&outcome), &pieces);
    let strong = format!("{weak} && (assigned(x, p) ==> !conflict(x, p) && !after(0))");
    assert_eq!(check(&strong).verdict, Verdict::Holds);
    assert_in_order(&shown(&check("false")), &["unknown", "`false` does not hold at the start"]);
}

#[test]
fn enumerations_constants_functions_and_templates_work_together() {
    let model = "enum Grade { Low, High }  const COPY_ALL = false;
        property secret(M, who) = noninterference(M, agents: who);
        workflow W {
          forall x: A { grade += (x, High) if good(x); grade += (x, Grade.Low) if !good(x); }
          choose { } or { forall x: A, y: A, g: Grade { grade += (y, g) if grade(x, g) && (COPY_ALL || is_boss(y)); } }
          agents A;  const boss: A;  relation grade(A, Grade);
          fn is_boss(x: A) -> bool = x == boss;
          oracle good(x: A) declassified when observer == x || is_boss(observer);
        }";
    assert_eq!(run(model, "secret(W, causal(1))").verdict, Verdict::Holds);
    assert_eq!(run(&model.replace("= false", "= true"), "secret(W, stubborn)").verdict, Verdict::Violated);
    let outcome = run(model, "invariant(W, condition: forall x: A :: !(grade(x, Low) && grade(x, High)))");
    assert_in_order(&shown(&outcome), &["fails after block 2", "2 of A, with A", "as `boss`"]);
}

#[test]
fn a_tuple_that_one_block_adds_and_removes_is_added() {
    let model = "workflow W { agents A; relation r(A), done(); forall x: A { r += (x); r -= (x); done += (); } }";
    assert_eq!(run(model, "invariant(W, condition: forall x: A :: done ==> r(x))").verdict, Verdict::Holds);
}

/// Every value inside `value`, as a JSON pointer.
fn places(value: &Value, path: String, all: &mut Vec<String>) {
    match value {
        Value::Array(items) => {
            items.iter().enumerate().for_each(|(at, item)| places(item, format!("{path}/{at}"), all))
        }
        Value::Object(fields) => fields.iter().for_each(|(name, item)| places(item, format!("{path}/{name}"), all)),
        _ => {}
    }
    all.push(path);
}

/// The evidence with one number changed or one list cut, in every way.
fn tampered(evidence: &Evidence) -> Vec<Evidence> {
    let (original, mut paths) = (json!(evidence), Vec::new());
    places(&original, String::new(), &mut paths);
    let changed = |path: &String| {
        let values = match original.pointer(path).unwrap() {
            Value::Number(number) => vec![json!(number.as_u64().unwrap() ^ 1), json!(u32::MAX)],
            Value::Array(items) if !items.is_empty() => vec![json!(items[1..]), json!(items[..items.len() - 1])],
            _ => Vec::new(),
        };
        let put = |value| {
            let mut copy = original.clone();
            *copy.pointer_mut(path).unwrap() = value;
            serde_json::from_value(copy).ok()
        };
        values.into_iter().filter_map(put).collect::<Vec<_>>()
    };
    paths.iter().flat_map(changed).collect()
}

#[test]
fn no_tampering_makes_the_checker_accept_a_false_claim() {
    let careless = conference("").replace("if !conflict(x, p); }", "; }");
    let fair = "invariant(W, condition: forall x: Agent, p: Paper :: assigned(x, p) ==> !conflict(x, p))";
    let cases = [
        ((conference(""), STUBBORN), (careless.clone(), STUBBORN)),
        ((careless.clone(), STUBBORN), (conference(""), STUBBORN)),
        ((conference(""), fair), (careless.clone(), fair)),
        ((careless, fair), (conference(""), fair)),
        ((conference(NO_GO_BETWEEN), CAUSAL), (conference(NO_GO_BETWEEN), "noninterference(W, agents: causal(1))")),
    ];
    for ((model, property), (other_model, other_property)) in cases {
        let (evidence, other) = (run(&model, property).evidence.unwrap(), load(&other_model, other_property).unwrap());
        // With the other claim's names, so that only the content can give it away.
        let mut forged = json!(run(&other_model, other_property).evidence);
        forged["first_order"]["content"] = json!(evidence)["first_order"]["content"].take();
        let forged: Evidence = serde_json::from_value(forged).unwrap();
        let variants = tampered(&forged);
        assert!(variants.len() > 20);
        for variant in variants.iter().chain([&forged, &evidence]) {
            assert!(other.certify(&other.checks()[0], variant, &Budget::unlimited()).is_err(), "{}", json!(variant));
        }
    }
}

#[test]
fn mistakes_are_named() {
    let blocks =
        |text: &str| format!("workflow W {{ agents A; sort P; const c: A; relation r(A, P); oracle o(p: P); {text} }}");
    let doubling: String = (1..40).map(|n| format!("fn f{n}(x: A) -> bool = f{0}(x) <==> !f{0}(x);", n - 1)).collect();
    let variables: Vec<_> = (0..13).map(|n| format!("x{n}: A")).collect();
    let cases = [
        (blocks("forall p: P may { r += (c, p); }"), "the first variable of a `may` block is the agent who chooses"),
        (blocks("forall x: A, p: P { r += (p, x); }"), "expected `A`, found `P`"),
        (blocks("forall x: A { r += (x); }"), "`r` has 2 columns, and is given 1"),
        (blocks("forall p: P { o += (p); }"), "`o` cannot be changed"),
        (blocks("forall p: P { r += (observer, p); }"), "`observer` has a meaning only in what is declassified"),
        (blocks("forall c: A, p: P { r += (c, p); }"), "`c` could mean more than one thing"),
        (blocks("forall x: Q { }"), "there is no sort named `Q`"),
        (blocks("oracle q(p: P) declassified when o(p);"), "only a block can read it"),
        (blocks("fn f(x: A) -> bool = !f(x);"), "`f` is defined in terms of itself"),
        (blocks("agents B;"), "one sort of agents"),
        (blocks("relation o(A);"), "`o` is given twice"),
        (blocks("repeat { sort Q; }"), "belongs at the top level of a workflow"),
        (blocks(&format!("fn f0(x: A) -> bool = x == c; {doubling}")), "more than 20000 parts"),
        (blocks(&format!("forall {} {{ }}", variables.join(", "))), "at most 12 variables"),
        (blocks(&"forall x: A { }".repeat(2001)), "at most 1000 declarations and 2000 blocks"),
        ("workflow W { sort P; }".to_owned(), "does not say who its agents are"),
        ("system W = traces(a);".to_owned(), "is a property of a workflow"),
    ];
    for (model, message) in cases {
        let Err(Error::Input { errors, .. }) = load(&model, CAUSAL) else { panic!("`{message}` is missed") };
        assert!(errors.iter().any(|error| error.message.contains(message)), "{message}: {errors:?}");
    }
}

/// No single answer can change without changing the declassified parity, and two together can.
#[test]
fn a_leak_beside_a_declassified_value_may_need_two_secrets() {
    let model = |shown: &str| {
        format!(
            "workflow W {{ agents Agent; relation seen(Agent); oracle a(), b();
              forall x: Agent {{ declassify a() != b(); seen += (x) if {shown}; }} }}"
        )
    };
    assert_eq!(run(&model("a() == b()"), STUBBORN).verdict, Verdict::Holds);
    assert_eq!(run(&model("a()"), STUBBORN).verdict, Verdict::Violated);
}
