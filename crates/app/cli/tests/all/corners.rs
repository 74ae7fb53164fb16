//! Places where two features of the language meet, and a name or a value could silently get another meaning.

use crate::support::{folder_with, run};

/// Checks each property on the model. `holds` and `violated` are verdicts, and anything else is part of an error.
fn assert_answers(file: &str, model: &str, cases: &[(&str, &str)]) {
    let folder = folder_with(file, model);
    for (property, answer) in cases {
        let (code, printed) = run(folder.path(), &["check", file, "-e", property], "");
        let wanted = ["holds", "violated"].iter().position(|verdict| verdict == answer).unwrap_or(2);
        assert!(code == wanted as i32 && printed.contains(answer), "{property}: {printed}");
    }
}

#[test]
fn a_parameter_hides_a_name_wherever_that_stands() {
    let model = "type Narrow = 0..=1; type Wide = 0..=3; enum One { only }
        system P { var level: 0..=3 = 3; loop { observe; } }
        automaton A { init s; s -> s on send(1), one, heads; event recv(1), zero, tails; }
        workflow W { agents Agent; sort Paper; relation r(One); forall x: Agent { r += (only); } }
        network N {
          sort X, Y; mutation x { new X; } mutation y { new Y; }
          fn one_y() -> bool = forall a: Y, b: Y :: a == b;
        }
        network Lamps { process Q { var on: bool = false; step go { on = any; } } init { new Q; } }
        property avoids(Narrow) = forall a in P :: forall i: Narrow :: always a.level != i;
        property below(level) = forall a in P :: always a.level <= level;
        property single(One) = invariant(W, condition: forall x: One, y: One :: x == y);
        property few(X, Y) = invariant(N, condition: one_y(), up_to: {X: 2, Y: 1});
        property swaps(zero, one) = pih(A, mapping: {zero: one});
        property can(send) = with a in A :: <a.send(1)> true;
        property good(u) = u.on || !u.on;
        property stays_off(u) = always !u.on;
        property everyone(good) = forall u: Q :: good(u);
        property EF(p) = eventually p;";
    let cases = [
        ("avoids(Narrow)", "holds"),
        ("avoids(Wide)", "violated"),
        ("below(2)", "more than one thing"),
        ("single(One)", "holds"),
        ("single(Paper)", "violated"),
        ("few(X, Y)", "holds"),
        ("few(Y, X)", "violated"),
        ("few(X, X)", "given twice"),
        ("swaps(heads, tails)", "cannot be a parameter"),
        ("can(recv)", "violated"),
        (r#"can("recv")"#, "must be given a name"),
        ("each_topology(Lamps, formula: everyone(stays_off))", "violated"),
        ("each_topology(Lamps, formula: forall u: Q :: EF(u.on))", "violated"),
    ];
    assert_answers("m.twin", model, &cases);
}

#[test]
fn a_name_with_two_meanings_is_refused() {
    let model = "const busy = false; const Max = 3; enum Level { Min, Max }
        workflow W { agents A; relation r(A); fn busy() -> bool = exists x: A :: r(x); forall x: A may { r += (x); } }
        automaton Busy { init s; } automaton Done { init s; }
        automaton T { init Idle; Idle -> Busy on go; Busy -> Done on set(3), set(Min); }";
    let cases = [
        ("invariant(W, condition: !busy)", "more than one thing"),
        ("opacity(T, secret: Busy || Done)", "more than one thing"),
        ("included(T, traces(go set(Max)))", "more than one thing"),
        ("with a in T :: forall go: Level :: [a.go] false", "is a value here"),
    ];
    assert_answers("m.twin", model, &cases);
    let any = "invariant(N, condition: true)";
    assert_answers("m.twin", "enum A { a } workflow N { agents A; }", &[(any, "more than one thing")]);
    assert_answers("m.twin", "network N { var x: bool; mutation tau { x = true; } }", &[(any, "the silent event")]);
}

#[test]
fn an_event_means_the_same_however_many_values_it_has() {
    for wide in ["1..=200", "1..=200000"] {
        let model = format!(
            "system P {{ event send({wide}, bool), l; emit send(1, true); emit l; }}
            system Q {{ event send({wide}, bool), h; emit h; emit send(1, true); }}
            system Typo {{ event sned({wide}, bool); emit sned(1, true); }}"
        );
        let cases = [
            (r#"noninference(P, high: {"*, true)"})"#, "violated"),
            (r#"noninference(P, high: {"send(*, ture)"})"#, "matches no event"),
            (r#"noninference(P, high: {"send(*,true)"})"#, "violated"),
            (r#"removal(P, visible: {"send(1,*"}, confidential: {"send(*, true)"}, corrections: none)"#, "overlaps"),
            ("noninference(P || Q, high: {h})", "violated"),
            ("noninference(hide(P, !{send(1, true), l}), high: {send})", "violated"),
            ("removal(hide(P, send - send(1, true)), visible: {l}, confidential: {})", "`corrections:`"),
            ("insertion(hide(P, {send}), visible: {l}, confidential: !{l})", "no event is secret"),
            ("opacity(P, secret: Typo)", "sned"),
        ];
        assert_answers("m.twin", &model, &cases);
    }
    let long = "system S { event block([u64; 4096]), l; }";
    assert_answers("m.twin", long, &[(r#"noninference(S, high: {"block(*)"})"#, "holds")]);
}

#[test]
fn a_mask_is_computed_in_its_word_and_a_shift_loses_no_bits() {
    let model = "system S {
        var ones: u8 = 255; var zero: u8 = 0; var four: 0..=7 = 4; var eight: 0..=9 = 8; var big: 0..=300 = 0;
        loop { observe; } }";
    let cases = [
        ("reachable(S, condition: ones & (!0 << four) == !0 << four)", "holds"),
        ("reachable(S, condition: ones == !big)", "in which word"),
        ("reachable(S, condition: [ones] == [!big])", "in which word"),
        ("reachable(S, condition: ones == !1 & !2)", "violated"),
        ("reachable(S, condition: [zero] == [1 << eight])", "violated"),
    ];
    assert_answers("m.twin", model, &cases);
}

#[test]
fn reachable_reads_the_observations_of_a_program_also_beside_final() {
    let model = "system S { var x: 0..=1 = 0; observe; x = 1; observe; }";
    let cases = [
        ("reachable(S, condition: x == 1 && final)", "holds"),
        ("reachable(S, condition: x == 0 && final)", "violated"),
    ];
    assert_answers("m.twin", model, &cases);
}

#[test]
fn a_secret_in_a_first_value_does_not_go_unnoticed() {
    let model = "const T: [u8; 2] = [1, 2];
        system Lookup { var k: 0..2; var y: u8 = T[k]; }
        system Copy { var k: u8; var c: u8 = k; if c == 0 { c = 1; } }";
    let cases = [("constant_time(Lookup, secret: {k})", "violated"), ("constant_time(Copy, secret: {k})", "violated")];
    assert_answers("m.twin", model, &cases);
}

#[test]
fn a_block_may_range_over_an_enumeration_and_a_guard_protects_a_tuple() {
    let model = "enum Kind { A, B }
        workflow W { agents Agent; relation r(Agent); forall x: Agent, k: Kind may { r += (x) if k == A; } }
        network N {
          sort Node; relation root(Node); init { new Node; new Node; }
          mutation replace(a: Node, b: Node) { delete a; root += (b) if a != b; }
          relation edge(Node, Node);
          mutation link(a: Node, b: Node) { delete a; forall x: Node { edge += (x, b) if a != b; } }
        }";
    let cases = [
        ("invariant(W, condition: forall x: Agent :: !r(x))", "violated"),
        ("invariant(N, condition: true, up_to: {})", "holds"),
    ];
    assert_answers("m.twin", model, &cases);
}

#[test]
fn inputs_and_fairness_count_or_the_property_is_refused() {
    let toggle = "MODULE main IVAR i : boolean; VAR x : boolean; ASSIGN init(x) := FALSE; next(x) := !x; TRANS i = x";
    let cases = [
        ("forall a in M :: always a.i == a.x", "holds"),
        ("reachable(M, condition: x)", "holds"),
        ("forall a in hide(M, {}) :: always a.i == a.x", "cannot be composed"),
        ("with a in M :: <a._> a.x", "cannot step"),
        ("reachable(M, condition: i != x)", "no part of a state"),
        ("opacity(M, secret: i)", "has no events"),
    ];
    assert_answers("m.smv", toggle, &cases);
    let fair = "MODULE main VAR x : boolean; FAIRNESS x";
    assert_answers(
        "m.smv",
        fair,
        &[
            ("forall a in hide(M, {}) :: eventually a.x", "cannot be composed"),
            ("with a in M :: <a._> a.x", "or fairness"),
        ],
    );
}

#[test]
fn the_faults_of_an_smv_model_do_not_depend_on_its_order() {
    for set in ["{0, 1, 2}", "{2, 0, 1}", "0..2"] {
        let model = format!("MODULE main VAR x : {{0, 1}}; ASSIGN init(x) := 0; next(x) := {set};");
        assert_answers("m.smv", &model, &[("forall a in M :: always a.x < 2", "has a fault")]);
    }
    let later =
        "MODULE main VAR x : 0..3; y : 0..3; ASSIGN init(x) := 1; next(x) := next(y) + 1; next(y) := {0, 1, 2};";
    assert_answers("m.smv", later, &[("with a in M :: nu X :: a.x > 0 && [a._] X", "holds")]);
}

#[test]
fn the_marks_of_files_end_at_hide_and_outlast_an_export() {
    let folder = folder_with("seen.fsm", "2\n\np 0 1\na s c o\n\ns 1 0\n");
    let files = [("unseen.fsm", "1\n\nq 1 1\na q c uo\n"), ("veip.fsm", "2 1\n\np 0 1\na s o\n\ns 1 0\n")];
    files.iter().for_each(|(name, text)| std::fs::write(folder.path().join(name), text).unwrap());
    for (line, code, said) in [
        ("check seen.fsm unseen.fsm -e opacity(M1||hide(M2,{a}),secret:M1.s)", 1, "violated"),
        ("check veip.fsm unseen.fsm -e opacity(M1||M2,secret:M1.s)", 2, "observable in one file"),
        ("export seen.fsm unseen.fsm --system M1||M2 -o both.fsm", 2, "observable in one file"),
        ("export seen.fsm --system M||M -o twice.fsm", 0, ""),
        ("repair twice.fsm -e opacity(M,secret:final) -o repaired.aut", 0, "note: "),
        ("export unseen.fsm -o unseen.twin", 0, "does not mark unobservable events"),
    ] {
        let (found, printed) = run(folder.path(), &line.split(' ').collect::<Vec<_>>(), "");
        assert!(found == code && printed.contains(said), "{line}: {printed}");
    }
}

#[test]
fn a_check_that_is_named_after_its_file_takes_no_other_checks_name() {
    let folder = folder_with("m.smv", "MODULE main VAR x : boolean;");
    let files = [("q.twin", "check q: forall a in M :: a.x expect violated;"), ("q.hp", "forall A. x[A]")];
    files.iter().for_each(|(name, text)| std::fs::write(folder.path().join(name), text).unwrap());
    let (code, printed) = run(folder.path(), &["check", "m.smv", "q.twin", "q.hp"], "");
    assert!(code == 1 && printed.contains("violated  q.hp"), "{printed}");
}
