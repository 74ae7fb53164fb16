//! What the constructs of the language mean, and what is said about mistakes in them.

use std::collections::BTreeSet;

use twinproof::model::{Interpreter, TAU};
use twinproof::{Budget, Error, Project, Request, Verdict};

/// The traces of `S`, which has no cycles, that cannot go on. A dot ends one that is final.
fn traces(text: &str) -> Vec<String> {
    let project = Project::load(&Request { system: Some("S".into()), ..Request::text(text) }).unwrap();
    let mut system = Interpreter::new(project.system().unwrap(), &Budget::unlimited());
    let mut pending: Vec<_> = system.initial().unwrap().into_iter().map(|state| (state, Vec::new())).collect();
    let mut traces = BTreeSet::new();
    while let Some((state, trace)) = pending.pop() {
        let (edges, is_final) = (system.edges(state).unwrap().to_vec(), system.is_final(state).unwrap());
        let audible = trace.iter().filter(|event| *event != TAU).cloned().chain(is_final.then(|| ".".to_owned()));
        traces.extend((is_final || edges.is_empty()).then(|| audible.collect::<Vec<_>>().join(" ")));
        pending.extend(
            edges
                .iter()
                .map(|edge| (edge.target, [&trace[..], &[system.events().label(edge.label).to_string()]].concat())),
        );
    }
    traces.into_iter().collect()
}

fn verdicts(text: &str) -> Vec<Verdict> {
    let project = crate::support::load(text);
    project.checks().iter().map(|check| project.run(check, false, &Budget::unlimited()).unwrap().verdict).collect()
}

fn messages(result: Result<impl Sized, Error>) -> Vec<String> {
    match result {
        Err(Error::Input { errors, .. }) => errors.into_iter().map(|error| error.message).collect(),
        _ => Vec::new(),
    }
}

#[test]
fn expressions_have_their_documented_values() {
    for (ty, expression, value) in [
        ("int", "-7 / 2 * 10 + -7 % 2", "-39"),
        ("int", "7 / -2 * 10 + 7 % -2", "-29"),
        ("i8", "-7 as i8 / 2 * 10 + -7 as i8 % 2", "-31"),
        ("u8", "200 as u8 + 100", "44"),
        ("i8", "-128 as i8 / -1", "-128"),
        ("u8", "(0xf0 as u8 & !0b1_0000) >> 4", "14"),
        ("u8", "(1 as u8) << 8", "0"),
        ("int", "1 << 100 >> 98", "4"),
        ("bool", "255 as u8 > -1 as i8", "true"),
        ("bool", "forall n in 3..=8 :: 5 as u8 < 1 << n", "true"),
        ("bool", "exists n: u8 :: 0 as u8 == if n < 2 { 1 } else { 1 << n >> 1 }", "false"),
        ("bool", "forall n in 0..8 :: 255 as u8 & 1 << n == 1 << n", "true"),
        ("Colour", "(Red as int + 1) as Colour", "Green"),
        ("[u8; 2]", "if Colour.Red == Red { [1, 2] } else { [0; 2] }", "[1, 2]"),
        ("bool", "forall i in 0..3 :: exists c: Colour :: c as int == i % 2", "true"),
        ("bool", "false && 1 / 0 == 1", "false"),
    ] {
        let text = format!("enum Colour {{ Red, Green }} system S {{ event is({ty}); emit is({expression}); }}");
        assert_eq!(traces(&text), [format!("is({value}) .")], "{expression}");
    }
}

#[test]
fn statements_have_their_documented_runs() {
    for (body, expected) in [
        ("var y: 0..=3 = x + 1; var x: 0..=2; assume x != 1; emit n(y);", &["n(1) .", "n(3) ."][..]),
        ("emit a; assume false; emit b;", &["a"]),
        ("choose { emit a; } or { } or { loop { } }", &[".", "a ."]),
        ("var k: 0..=3 = 2; for i in 0..k { k = 3; emit n(i); }", &["n(0) n(1) ."]),
        (
            "for i in 0..=3 { if i == 1 { continue; } else if i == 3 { break; } emit n(i); } for i in 2..2 { emit a; }",
            &["n(0) n(2) ."],
        ),
        ("let i: 0..=2 = 0; repeat { assume i < 2; i = i + 1; } emit tau; emit n(i);", &["n(0) .", "n(1) .", "n(2) ."]),
        (
            "proc p(x: 0..=1) -> int { loop { if x == 1 { return 3; } x = 1; emit a; } } let r = p(any); emit n(r);",
            &["a n(3) .", "n(3) ."],
        ),
        ("twice(); twice();", &["b b b b ."]),
    ] {
        let text =
            format!("system S {{ event a, b, n(0..=3); {body} }} proc twice() {{ for i in 0..2 {{ emit b; }} }}");
        assert_eq!(traces(&text), expected, "{body}");
    }
}

#[test]
fn systems_combine_as_documented() {
    for (system, expected) in [
        ("traces(a (b | c(1)) | \"d e\" | ())", &[".", "a b .", "a c(1) .", "d e ."][..]),
        ("traces(a s) || traces(b s)", &["a b s .", "b a s ."]),
        ("hide(traces(a s), {s}) || traces(s)", &["a s .", "s a ."]),
        ("traces(a b) || Blocker", &["a"]),
        ("determinize(hide(traces(h a | a b), {h}))", &["a .", "a b ."]),
    ] {
        assert_eq!(
            traces(&format!("system S = {system}; automaton Blocker {{ init p; event b; }}")),
            expected,
            "{system}"
        );
    }
}

#[test]
fn traces_gives_the_minimal_automaton() {
    let project = Project::load(&Request::text("system S = traces((a b | a b a b | tau b)^omega);")).unwrap();
    assert_eq!(project.explore_system(&Budget::unlimited()).unwrap().graph().state_count(), 2);
}

#[test]
fn a_template_reads_its_arguments_where_they_were_written_and_the_state_where_they_are_used() {
    let text = "system S { event go, show; var open: bool = false; fn is_open() -> bool = open; open = true; emit go; }
        events seen = {show};
        property kept(T, seen, what) = opacity(T, secret: what, observable: seen);
        check hidden: kept(S, seen, is_open());
        check shown: kept(S, what: open, seen: !seen);";
    assert_eq!(verdicts(text), [Verdict::Holds, Verdict::Violated]);
}

#[test]
fn a_state_is_known_by_its_spelling() {
    let text = "automaton A { init e; final final; e -> 1 on a; e -> 2 on a; 2 -> 01 on b; 01 -> final on c; }
        check padded: opacity(A, secret: {01});
        check plain: opacity(A, secret: {1});
        check by_value: opacity(A, secret: {1, 0x2});
        check agreeing: opacity(A, secret: final);";
    assert_eq!(verdicts(text), [Verdict::Violated, Verdict::Holds, Verdict::Violated, Verdict::Violated]);
}

#[test]
fn a_step_in_a_template_moves_by_the_events_of_each_use() {
    let text = r#"automaton A { init s; s -> s on ab, b; t -> t on "a\*", e; }
        property can(copy, event) = <copy.event> true;
        property can_answer(copy, mapping, event) = <copy.mapping(event)> true;
        check star: with a in A :: can(a, "a*") && can(a, "a\*");
        check mapped: with a in A :: forall e in {b}, g in {ab} :: can_answer(a, {ab: e}, g);"#;
    assert_eq!(verdicts(text), [Verdict::Violated, Verdict::Holds]);
}

#[test]
fn a_function_hides_a_template_of_the_library() {
    let text = "system S { var x: bool = true; loop { observe; } } fn simulation(x: bool) -> bool = x;
        check c: forall a in S :: always simulation(a.x);";
    assert_eq!(verdicts(text), [Verdict::Holds]);
}

#[test]
fn a_star_that_cannot_match_an_unlisted_event_leaves_it_alone() {
    let text = r#"system S { event out(u32), my_key(bool); emit out(7); }
        check c: insertion(S, visible: {out}, confidential: {"*key*"});"#;
    assert_eq!(verdicts(text), [Verdict::Violated]);
}

#[test]
fn a_typo_is_found_among_values_that_are_too_many_to_list() {
    let model = "enum Role { Admin, Guest }
        system S { event h(Role, [i32; 2], bool), l; emit h(Admin, [-1, 2], true); emit l; }";
    let check = |member: &str| format!("{model} check c: noninference(determinize(S || S), high: {{{member}}});");
    for member in
        ["h(Admin, [-1, 2], true)", r#""h(*""#, r#""h(Ad*""#, r#""h(Admin,*,true)""#, r#""h(Admin,[-1,2],true)""#]
    {
        assert_eq!(verdicts(&check(member)), [Verdict::Violated], "{member}");
    }
    for member in [
        "h(Admn, [-1, 2], true)",
        "h(Admin, [-1, 2])",
        "h(Admin, -1, 2, true)",
        "h(Admin, [-1, 1 << 31], true)",
        r#""h(Admin, [-1, 02], true)""#,
        r#""h(Admn*""#,
        r#""h""#,
    ] {
        let errors = messages(Project::load(&Request::text(check(member))));
        assert!(errors.len() == 1 && errors[0].contains("matches no event"), "{member}: {errors:?}");
    }
}

#[test]
fn each_mistake_has_one_error_that_names_its_cause() {
    let doubling =
        |first: &str, next: fn(usize) -> String| (1..40).map(next).fold(first.to_owned(), |text, line| text + &line);
    for (text, cause) in [
        ("const A = B; const B = A;", "in terms of itself"),
        ("fn f(x: int) -> int = f(x);", "in terms of itself"),
        ("system S { proc p() { p(); } }", "cannot recurse"),
        ("system S { proc p() -> bool { if true { return true; } } }", "without returning"),
        ("system S { var x: bool = y; var y: bool = x; }", "depends on itself"),
        ("system S { for i in 0..2 { i = 0; } }", "cannot be assigned"),
        ("system S { break; }", "not inside a loop"),
        ("system S { var x: [bool; 1 << 40]; }", "at most 1048576 values"),
        ("system S { var x: 3..=2; }", "is empty"),
        ("enum A { X } enum B { X } const C = X;", "more than one thing"),
        ("const A = 1; const A = 2;", "declared twice"),
        ("events h = {l}; system S { event h, l; } check c: noninference(S, high: h);", "both an event and a set"),
        ("check c: noninference(traces(h tau), high: {tau});", "is silent"),
        (
            "automaton A { init s; event a; } automaton B { init s; } check c: opacity(A || B, secret: {s});",
            "more than one thing",
        ),
        (
            r#"system S { event h(u32); } check c: generalized_noninterference(S, high: {"h(1*"}, inputs: {h});"#,
            "too many to list",
        ),
        ("system S { event h(u32); } check c: removal(S, visible: {h(1)}, confidential: {h});", "overlaps"),
        ("system S { event h(u32); } check c: removal(S, visible: {}, confidential: h - h(1));", "`corrections:`"),
        ("automaton A { init s; s -> final on a; } check c: opacity(A, secret: final);", "more than one thing"),
        ("fn p() -> bool = true; property p() = false; check c: forall a in traces(a) :: p();", "more than one thing"),
        ("const p = true; property p = false; check c: with a in traces(a) :: p;", "more than one thing"),
        ("system S { event h(u32); } check c: opacity(S, secret: traces(h(ture)));", "the secret has the event"),
        ("enum A { X } enum B { Y } const C = A.Y;", "has no variant"),
        ("property p(T) = p(T); check c: p(traces(a));", "levels deep"),
        (&doubling("fn f0() -> int = 1;", |n| format!("fn f{n}() -> int = f{0}() + f{0}();", n - 1)), "operations"),
        (
            &doubling("system S { p39(); } proc p0() { }", |n| format!("proc p{n}() {{ p{0}(); p{0}(); }}", n - 1)),
            "expands to more than",
        ),
        (&doubling("system S0 = traces(a);", |n| format!("system S{n} = S{0} || S{0};", n - 1)), "at most 10000 parts"),
    ] {
        let errors = messages(Project::load(&Request::text(text)));
        assert!(errors.len() == 1 && errors[0].contains(cause), "{text}: {errors:?}");
    }
}

#[test]
fn a_fault_counts_even_if_the_states_chosen_as_initial_do_not_reach_it() {
    let text = "system C { event a; var n: 0..=2 = 0; choose { n = 1; emit a; n = 3; } or { n = 2; emit a; emit a; } }";
    let project =
        Project::load(&Request::text(text).with_property("opacity(C, secret: final, initial: n == 2)")).unwrap();
    assert_eq!(messages(project.run(&project.checks()[0], false, &Budget::unlimited())).len(), 1);
}

#[test]
fn a_fault_counts_only_if_the_whole_system_reaches_it() {
    let counter = "system C { event up, h; var n: 0..=2 = 0; loop { emit up; n = n + 1; } }";
    for (partner, expected) in
        [("up up", &[][..]), ("up up up", &["the model has a fault: the value 3 is outside `0..=2`"])]
    {
        let project = Project::load(
            &Request::text(counter).with_property(format!("noninference(C || traces({partner}), high: {{h}})")),
        )
        .unwrap();
        assert_eq!(messages(project.run(&project.checks()[0], false, &Budget::unlimited())), expected);
    }
}
