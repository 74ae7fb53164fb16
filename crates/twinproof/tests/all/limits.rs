//! The limits of docs/limits.md: what is past them is refused, and what is just below them works.

use twinproof::{Budget, Error, Project, Request, Verdict};

use crate::support::{certified, folder_with, run};

const MANY: usize = 100_000;

/// For each level from 1 on, the pattern with `#` as that level and `@` as the one before.
fn levels(count: usize, pattern: &str) -> String {
    (1..=count).map(|level| pattern.replace('#', &level.to_string()).replace('@', &(level - 1).to_string())).collect()
}

#[test]
fn what_is_past_a_limit_is_refused_with_one_error() {
    let model = |rest: String| format!("MODULE main VAR b: boolean; {rest}");
    let tower = |item: &str, step: &str| "(".repeat(400) + item + &(step.repeat(400) + ")").repeat(400);
    for (extension, text, cause) in [
        ("twin", format!("const A = {}", "(".repeat(MANY)), "1000 levels"),
        ("twin", format!("system S {{ {}", "loop {".repeat(MANY)), "1000 levels"),
        ("twin", format!("const A = 1{}; const B = A;", "+1".repeat(MANY)), "1000 levels"),
        ("twin", format!("system S = traces({});", tower("a", "*")), "4000 levels"),
        ("twin", format!("type T0 = bool; {}", levels(1100, "type T# = [T@; 1];")), "1000 levels"),
        ("twin", format!("system S0 = traces(a); {}", levels(4100, "system S# = determinize(S@);")), "4000 levels"),
        ("twin", format!("system S0 = traces(a); {}", levels(40, "system S# = determinize(S@ || S@);")), "10000 parts"),
        ("twin", format!("const A0 = 3; {}", levels(40, "const A# = A@ * A@;")), "1048576 bits"),
        ("twin", format!("system S {{ {} }}", levels(300, "event e#(u16);")), "16777216 labels"),
        ("twin", format!("const A = {};", "9".repeat(MANY)), "1000 digits"),
        ("twin", "use \"m.twin\";".into(), "uses itself"),
        ("twin", "c\0o\0n\0s\0t\0".into(), "byte order mark"),
        ("smv", model(format!("INIT {}", "(".repeat(MANY))), "1000 levels"),
        ("smv", model(format!("DEFINE {}", levels(20, &format!("d@ := {} d#;", "!".repeat(900))))), "8000 levels"),
        ("smv", model(format!("DEFINE d0 := b; {}", levels(40, "d# := d@ & d@;"))), "operations"),
        ("smv", model(format!("m: m0; {} MODULE m40", levels(40, "MODULE m@ VAR l: m#; r: m#;"))), "16384 variables"),
        ("smv", model(format!("m: array 1..9999 of m; MODULE m INIT TRUE{}", "&TRUE".repeat(999))), "grows by"),
        ("hyena", format!("(define-program p {}{})", "(repeat ".repeat(MANY), ")".repeat(MANY)), "500 levels"),
        ("hyena", format!("(define-program p (let x int {}))", "9".repeat(MANY)), "1000 digits"),
        ("aut", "des (0, 1, 4000000000)".into(), "fewer than"),
        ("aut", "des (0, 0, 2000000000)".into(), "touch at most"),
        ("gen", "<G>".repeat(MANY), "100 levels"),
        ("gen", "<G><S><Consecutive> 1 4000000000 </Consecutive></S><T/></G>".into(), "16777216 states"),
        ("mata", format!("@NFA-bits\np {}a0 q", levels(16, "a#|")), "at most 16"),
    ] {
        let folder = folder_with(&format!("m.{extension}"), &text);
        let loaded = Project::load(&Request::files([folder.path().join("m").with_extension(extension)]));
        let Err(Error::Input { errors, .. }) = loaded else { panic!("{text:.80} is not refused") };
        assert!(errors.len() == 1 && errors[0].message.contains(cause), "{text:.80}: {errors:?}");
    }
}

#[test]
fn errors_are_counted_only_so_far() {
    for text in ["?\n".repeat(MANY), "x y;\n".repeat(MANY), levels(5000, "const A# = B#;\n")] {
        let Err(Error::Input { errors, .. }) = Project::load(&Request::text(&text)) else { panic!("it has errors") };
        assert_eq!(errors.len(), 1000, "{text:.20}");
    }
}

#[test]
fn a_model_just_below_the_limits_on_nesting_is_decided() {
    let text = format!(
        "fn f0(x: int) -> int = x; {} system S0 {{ event h, l; var x: 0..=1; {} assume f1900(x) > 0; {} emit h; emit l; }}
         {} check c: noninference(S3900, high: {{h}});",
        levels(1900, "fn f#(x: int) -> int = f@(x) + 1;"),
        "if true {".repeat(990),
        "}".repeat(990),
        levels(3900, "system S# = determinize(S@);"),
    );
    assert_eq!(run(folder_with("m.twin", text).path(), &["check", "m.twin"], "").0, 1);
}

#[test]
fn long_lists_are_no_nesting() {
    let text = format!(
        "system S {{ event h, {} l; var x: 0..=1; {} if false {{ }} {} emit l; }}
         check c: noninference(S, high: {{ {} h }});",
        levels(5000, "e#(bool),"),
        levels(5000, "let v# = x;"),
        levels(5000, "else if v# == 2 { emit e#(true); }"),
        levels(5000, "e#,"),
    );
    let project = Project::load(&Request::text(text)).unwrap();
    assert_eq!(certified(&project, &project.checks()[0]).verdict, Verdict::Holds);
}

#[test]
fn long_lists_of_arguments_and_variants_are_looked_up_by_name() {
    let text = format!(
        "enum E {{ {} }} const ALL = [{}]; property p({}) = noninference(traces(h l), high: x{MANY}); check c: p({} x{MANY}: h);",
        levels(MANY, "V#,"),
        levels(MANY, "E.V#,"),
        levels(MANY, "x#,"),
        levels(MANY - 1, "x#: l,"),
    );
    let project = Project::load(&Request::text(text)).unwrap();
    assert_eq!(certified(&project, &project.checks()[0]).verdict, Verdict::Violated);
}

#[test]
fn a_mapping_is_not_expanded_again_for_each_event() {
    let (steps, mapping) = (levels(3000, "s -> s on e@, e#;"), levels(3000, "e#: e@,"));
    let text = format!("automaton A {{ init s; {steps} }} check c: pih(A, mapping: {{ {mapping} }});");
    let project = Project::load(&Request::text(text)).unwrap();
    assert_eq!(project.run(&project.checks()[0], false, &Budget::unlimited()).unwrap().verdict, Verdict::Holds);
}

#[test]
fn a_budget_ends_a_long_load() {
    let budget = Budget::unlimited();
    budget.cancel();
    let text = format!("system S {{ p20(); }} proc p0() {{ }} {}", levels(20, "proc p#() { p@(); p@(); }"));
    assert!(matches!(Project::load_within(&Request::text(text), &budget), Err(Error::Stopped(_))));
}

#[cfg(unix)]
#[test]
fn an_endless_input_is_refused() {
    let folder = folder_with("m.twin", "automaton A { init s; s -> s on a; } check c: opacity(A, secret: s);");
    std::os::unix::fs::symlink("/dev/zero", folder.path().join("zero.aut")).unwrap();
    for line in [
        "check zero.aut",
        "solve /dev/zero",
        "certify m.twin --evidence /dev/zero",
        "monitor m.twin --events /dev/zero",
    ] {
        let (code, printed) = run(folder.path(), &line.split(' ').collect::<Vec<_>>(), "");
        assert!(code == 2 && printed.contains("cannot read"), "{line}: {printed}");
    }
}
