//! The limits of docs/limits.md: what is past them is refused, and what is just below them works.

use std::time::Duration;

use twinproof::report::json::EvidenceFile;
use twinproof::{Budget, Error, Limits, Project, ReasonKind, Request, Verdict};

use crate::support::{certified, command, folder_with, load, run};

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
        (
            "smv",
            model(format!(
                "m: m0; {} MODULE m12 INIT TRUE{}",
                levels(12, "MODULE m@ VAR l: m#; r: m#;"),
                "&TRUE".repeat(999)
            )),
            "grows by",
        ),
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

#[test]
fn a_budget_ends_the_reading_of_every_large_file_and_of_no_small_one() {
    let budget = Budget::unlimited();
    budget.cancel();
    let files = |count: usize| {
        [
            ("twin", format!("automaton A {{ init s0; {} }}", levels(count, "s@ -> s# on a;"))),
            ("aut", format!("des (0, {count}, {})\n{}", count + 1, levels(count, "(@, a, #)\n"))),
            ("fsm", format!("{count}\n{}", levels(count, "s# 0 0\n"))),
            ("gen", format!("<G><T> {} </T></G>", levels(count, "s@ a s# "))),
            ("mata", format!("@NFA-explicit\n{}", levels(count, "q@ a q#\n"))),
        ]
    };
    // The second size is read in one block, so its reader has to look at the budget.
    for (count, is_stopped) in [(3, false), (MANY / 10, true), (MANY, true)] {
        for (extension, text) in files(count).into_iter().filter(|(kind, _)| count != MANY / 10 || *kind != "aut") {
            let folder = folder_with(&format!("m.{extension}"), text);
            let request = Request::files([folder.path().join("m").with_extension(extension)]);
            match Project::load_within(&request, &budget) {
                Err(Error::Stopped(_)) if is_stopped => {}
                Ok(_) if !is_stopped => {}
                other => panic!("{count} lines of {extension}: {:?}", other.err()),
            }
        }
    }
    let entries = levels(MANY, r##"{"name": "c#", "verdict": "unknown"},"##);
    let evidence = format!(r#"{{"format": 1, "checks": [{}]}}"#, entries.trim_end_matches(','));
    assert!(EvidenceFile::parse(&evidence).is_ok() && EvidenceFile::parse_within(&evidence, &budget).is_err());
}

#[test]
fn a_state_with_too_many_successors_ends_as_unknown() {
    let text = "system S { event h, l(u32); var n: u32 = 0; loop { n = any; emit l(n); choose { emit h; } or { } } }
        check wide: noninference(S, high: {h});
        check small: noninference(traces(h l | l), high: {h});";
    let folder = folder_with("m.twin", text);
    for (option, limit, cause) in [("--timeout", "1", "time limit"), ("--memory", "60M", "memory limit")] {
        let (code, printed) = run(folder.path(), &["check", "m.twin", option, limit], "");
        assert!(code == 3 && printed.contains(cause) && printed.contains("holds  small"), "{printed}");
    }
}

#[test]
fn a_missing_solver_ends_the_checks_that_need_it_and_no_other() {
    let text = "
        system Pad { var m: T = 0; var c: T = 0; loop { m = any; let k: T = any; c = m + k; observe; } }
        system Double { var k: int; var n: T; var i: T = 0; while i < n { i = i + 1; k = k * 2; } }
        system Queue { event put, get; var n: int = 0; loop { choose { n = n + 1; emit put; } or { emit get; } } }
        system Few { event a; var n: int = 0; var k: bool; while n < 3 { n = n + 1; emit a; observe; } }
        system Sum { var k: [u8; 64]; var s: u8 = 0; for i in 0..64 { s = s + k[i]; } }
        check formula: trace_generalized_noninterference(Pad, secret: m, visible: c);
        check timing: constant_time(Double, secret: k);
        check opaque: opacity(Queue, secret: n == 5, observable: {get});
        check listed: opacity(Few, secret: k);
        check simplified: constant_time(Sum, secret: k);";
    for ty in ["int", "u64"] {
        let folder = folder_with("m.twin", format!("type T = {ty}; {text}"));
        let mut check = command(folder.path(), &["check", "m.twin", "--json", "--timeout", "inf", "--memory", "2G"]);
        let output = check.env("TWINPROOF_Z3", folder.path().join("missing")).output().unwrap();
        let results: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
        let (needy, others) = results["checks"].as_array().unwrap().split_at(3);
        for summary in needy.iter().map(|check| check["summary"].as_str().unwrap()) {
            assert!(summary.contains("needs Z3") && !summary.contains("limit was reached"), "{ty}: {summary}");
        }
        assert!(needy.iter().all(|check| check["reason"]["kind"] == "solver_missing"), "{needy:?}");
        assert!(others.iter().all(|check| check["verdict"] == "holds" && check.get("reason").is_none()), "{others:?}");
    }
}

#[test]
fn an_unknown_verdict_has_a_typed_reason() {
    let project = load("system Door = traces(code open | open); check quiet: noninference(Door, high: {code});");
    let kind = |limits: Limits| {
        let outcome = project.run(&project.checks()[0], false, &Budget::new(&limits)).unwrap();
        outcome.reason.map(|reason| reason.kind)
    };
    let interrupted = Limits { interrupt: std::sync::Arc::new(true.into()), ..Limits::default() };
    assert_eq!(kind(Limits::default()), None);
    assert_eq!(kind(Limits { time: Some(Duration::ZERO), ..Limits::default() }), Some(ReasonKind::TimeLimit));
    assert_eq!(kind(interrupted), Some(ReasonKind::Interrupted));
}

/// In a mount namespace of its own, the test lays plain files over the cgroups.
#[cfg(target_os = "linux")]
#[test]
fn the_default_memory_limit_is_that_of_the_cgroup() {
    const SCRIPT: &str = r#"
        own=$(sed -n 's/^[0-9]*:memory://p' /proc/self/cgroup)
        if [ -n "$own" ]; then root=/sys/fs/cgroup/memory; else root=/sys/fs/cgroup; own=$(sed -n 's/^0:://p' /proc/self/cgroup); fi
        grep -q " / $root " /proc/self/mountinfo && mount -t tmpfs none /sys/fs/cgroup || exit 77
        group=$root${own%/}; limit=60000000; mkdir -p "$group"
        while [ ${#group} -ge ${#root} ]; do
            echo $limit | tee "$group/memory.max" > "$group/memory.limit_in_bytes"
            echo 0 | tee "$group/memory.current" > "$group/memory.usage_in_bytes"
            printf 'anon 0\ntotal_rss 0\n' > "$group/memory.stat"
            group=${group%/*}; limit=9223372036854771712
        done
        exec "$0" check m.twin --timeout 20"#;
    let text =
        "system S { event h, l; var n: u64 = 0; loop { n = n + 1; emit l; } } check c: noninference(S, high: {h});";
    let folder = folder_with("m.twin", text);
    let mut unshare = std::process::Command::new("unshare");
    unshare.args(["--map-root-user", "--mount", "sh", "-c", SCRIPT, env!("CARGO_BIN_EXE_twinproof")]);
    // Not every machine allows the namespace.
    if let Some(output) = unshare.current_dir(&folder).output().ok().filter(|output| !output.stdout.is_empty()) {
        assert!(String::from_utf8_lossy(&output.stdout).contains("memory limit"), "{output:?}");
    }
}
