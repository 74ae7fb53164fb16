//! Two spellings of one question must get one answer. No engine is the judge here, so this finds the faults of the
//! front end and of the definitions, on which all engines agree.

use fastrand::Rng;
use twinproof::Request;

use super::{Campaign, seeds};
use crate::policies::random_policy;
use crate::programs::random as programs;
use crate::random::Plain;
use crate::support::{folder_with, pick, run};

/// A temporal formula over the runs, and its negation with the dual of each operator.
fn body_and_dual(rng: &mut Rng, runs: &[&str], depth: u32) -> [String; 2] {
    if depth == 0 {
        let (run, other) = (pick(rng, runs), pick(rng, runs));
        let [op, dual] = *rng.choice(&[["==", "!="], ["<=", ">"], [">=", "<"]]).unwrap();
        let right = format!("{other}.{}", pick(rng, &["x", "y"]));
        return match rng.u8(..8) {
            0 => [format!("{run}.ended"), format!("(!{run}.ended)")],
            _ => [op, dual].map(|op| format!("({run}.x {op} {right})")),
        };
    }
    let (kind, [p, not_p], [q, not_q]) =
        (rng.u8(..8), body_and_dual(rng, runs, depth - 1), body_and_dual(rng, runs, 0));
    let pair = match kind {
        0 | 1 => [format!("always {p}"), format!("eventually {not_p}")],
        2 => [format!("eventually {p}"), format!("always {not_p}")],
        3 => [format!("next {p}"), format!("next {not_p}")],
        4 => [format!("{q} until {p}"), format!("{not_q} release {not_p}")],
        5 => [format!("{p} unless {q}"), format!("{not_q} until ({not_p} && {not_q})")],
        6 => [format!("{q} ==> {p}"), format!("{q} && {not_p}")],
        _ => [p, not_p],
    };
    pair.map(|text| format!("({text})"))
}

/// A formula over `P` and `Q`, and the dual of its negation.
fn formula_and_dual(rng: &mut Rng) -> [String; 2] {
    let runs = &["a", "b", "c"][..rng.usize(1..4).min(rng.usize(1..5))];
    let prefix: Vec<_> = runs.iter().map(|run| (rng.usize(..2), run, pick(rng, &["P", "P", "Q"]))).collect();
    let bodies = body_and_dual(rng, runs, 2);
    [0, 1].map(|side| {
        let each = prefix
            .iter()
            .map(|(kind, run, system)| format!("{} {run} in {system} :: ", ["forall", "exists"][kind ^ side]));
        each.collect::<String>() + &bodies[side]
    })
}

const PAIR_CLAIMS: [&str; 2] = ["constant_time(P, secret: {x})", "noninterference(P, secret: {x}, visible: {y})"];

fn program_property(rng: &mut Rng) -> String {
    match rng.u8(..6) {
        0 | 1 => pick(rng, &PAIR_CLAIMS).into(),
        2 => format!("reachable(P, condition: x == {} && y == {})", rng.u8(..3), rng.u8(..3)),
        _ => programs::formula(rng),
    }
}

#[test]
fn a_formula_and_its_dual_agree() {
    let mut campaign = Campaign::default();
    for seed in seeds(80) {
        let rng = &mut Rng::with_seed(seed);
        campaign.model = format!("system P {}\nsystem Q {}", programs::small(rng), programs::small(rng));
        let [formula, dual] = formula_and_dual(rng);
        let (plain, denied) = (campaign.ask(&formula), campaign.ask(format!("!({formula})")));
        campaign.alike("a formula and its negation", &plain, &!denied.clone());
        campaign.alike("a negation and the dual", &denied, &campaign.ask(dual));
    }
    campaign.finish();
}

#[test]
fn a_template_and_its_expansion_agree() {
    let mut campaign = Campaign { refusals: &["a secret is overwritten"], ..Campaign::default() };
    for seed in seeds(40) {
        let rng = &mut Rng::with_seed(seed);
        let model = format!("system P {}\nsystem Q {}", programs::small(rng), programs::small(rng));
        let [formula, _] = formula_and_dual(rng);
        let template = formula.replace(" in P", " in S").replace(".x", ".first").replace(".y", ".second");
        campaign.model = format!("{model}\nproperty own(S, first, second) = {template};");
        campaign.alike("a template and its expansion", &campaign.ask("own(P, x, y)"), &campaign.ask(formula));
        let gni = "forall a in P, b in P :: exists c in P :: always (c.x == a.x && c.y == b.y)";
        let library = campaign.ask("trace_generalized_noninterference(P, secret: x, visible: y)");
        campaign.same("a template of the library and its expansion", &library, &campaign.ask(gni));
    }
    campaign.finish();
}

#[test]
fn a_procedure_and_its_inlining_agree() {
    let mut campaign = Campaign::default();
    for seed in seeds(40) {
        let rng = &mut Rng::with_seed(seed);
        let (program, other, property) = (programs::small(rng), programs::small(rng), program_property(rng));
        let (declarations, body) = program.strip_suffix('}').unwrap().split_once("var y: 0..=2 = 0;").unwrap();
        let body = body.replace("(x + 1) % 3", "up(x)").replace("y = x;", "set(x);").replace("x = any;", "x = draw();");
        let called = format!(
            "{declarations} var y: 0..=2 = 0; fn up(n: int) -> int = (n + 1) % 3; proc set(to: 0..=2) {{ y = to; }}
             proc draw() -> 0..=2 {{ return any; }} proc all() {{ {body} }} all(); }}"
        );
        let [inlined, called] = [program, called].map(|program| {
            campaign.model = format!("system P {program}\nsystem Q {other}");
            campaign.ask(&property)
        });
        campaign.alike("a procedure and its inlining", &called, &inlined);
    }
    campaign.finish();
}

/// Arithmetic on words, ranges and literals, in which `@` stands for a constant.
fn arithmetic(rng: &mut Rng, depth: u32) -> String {
    let kind = if depth == 0 { 0 } else { rng.u8(..10) };
    let mut next = || arithmetic(rng, depth.saturating_sub(1));
    match kind {
        0 => pick(rng, &["@", "@", "w", "w", "r", "1", "100", "(w as int)"]).into(),
        1 => format!("(if r == 8 {{ {} }} else {{ {} }})", next(), next()),
        2 => format!("[{}, {}][r % 2]", next(), next()),
        3 => format!("({} as {})", next(), pick(rng, &["u8", "int", "u16"])),
        _ => {
            let (left, right) = (next(), next());
            format!("({left} {} {right})", pick(rng, &["+", "+", "-", "*", "&", "|", "^", "<<", ">>", "/", "%"]))
        }
    }
}

#[test]
fn a_constant_and_its_text_agree() {
    let mut campaign = Campaign { refusals: &["error"], ..Campaign::default() };
    for seed in seeds(500) {
        let rng = &mut Rng::with_seed(seed);
        let text =
            pick(rng, &["3", "200", "300", "!0", "!3", "1 << 7", "1 << 8", "0 - 1", "2 * 100", "255 as u8", "!0 << 4"]);
        let (w, r) = (pick(rng, &["255", "200", "128", "1"]), pick(rng, &["8", "3"]));
        campaign.model = format!("const K = {text}; system P {{ var w: u8 = {w}; var r: 0..=8 = {r}; }}");
        let condition = format!("{} {} {}", arithmetic(rng, 2), pick(rng, &["==", "<", ">="]), arithmetic(rng, 1));
        let ask =
            |constant: &str| campaign.ask(format!("reachable(P, condition: {})", condition.replace('@', constant)));
        let (named, spelt) = (ask("K"), ask(&format!("({text})")));
        campaign.alike("a constant and its text", &named, &spelt);
    }
    campaign.finish();
}

/// A program that emits `e` with a small value of this type.
fn emitter(automaton: &Plain, ty: &str) -> String {
    let step = |(source, event, target): &(usize, usize, usize)| {
        let event = ["e(0, false)", "e(1, true)", "e(2, true)", "l", "tau"][*event];
        format!("{{ assume at == {source}; at = {target}; emit {event}; }}")
    };
    let steps: Vec<_> = automaton.transitions.iter().map(step).collect();
    format!("system P {{ event e({ty}, bool), l; var at: 0..=9 = 0; repeat {{ choose {} }} }}", steps.join(" or "))
}

#[test]
fn a_narrow_and_a_wide_type_agree() {
    let mut campaign = Campaign::default();
    for seed in seeds(40) {
        let rng = &mut Rng::with_seed(seed);
        let automaton = Plain::random(rng, 5, true);
        let set = pick(
            rng,
            &["{e}", "{e(1, true)}", r#"{"e(*,true)"}"#, r#"{"e(0, *)", "e(2,true)"}"#, "e - e(0, false)", "!{l}"],
        );
        let property = [
            format!("noninference(P, high: {set})"),
            format!("opacity(P, secret: at == 1, observable: {set})"),
            format!("included(hide(P, {set}), traces((l | e(0, false) | e(2, true))*))"),
            format!("noninference(P || Echo, high: {set})"),
            format!("with a in P :: <a.({set})> true"),
        ];
        let property = rng.choice(&property).unwrap();
        let [narrow, wide] = ["0..=2", pick(rng, &["u8", "0..=200000", "u32", "int"])].map(|ty| {
            campaign.model = emitter(&automaton, ty)
                + &format!("system Echo {{ event e({ty}, bool); loop {{ emit e(1, true); }} }}");
            campaign.ask(property)
        });
        campaign.same("a narrow and a wide event", &narrow, &wide);

        // What is chosen stays narrow, so both programs have the same runs.
        let (program, other, property) = (programs::small(rng), programs::small(rng), program_property(rng));
        let program = program.replace("y = any;", "y = 1;").replace("y = y + 1;", "y = 2;");
        let [narrow, wide] = ["0..=2", pick(rng, &["int", "-5..=100000"])].map(|ty| {
            campaign.model = format!("system P {}\nsystem Q {other}", program.replace("y: 0..=2", &format!("y: {ty}")));
            campaign.ask(&property)
        });
        campaign.same("a narrow and a wide variable", &narrow, &wide);
    }
    campaign.finish();
}

#[test]
fn a_file_and_its_export_agree() {
    let mut campaign = Campaign { refusals: &["matches no event", "has no events"], ..Campaign::default() };
    for seed in seeds(50) {
        let rng = &mut Rng::with_seed(seed);
        let automaton = Plain::random(rng, 5, true);
        let (model, property) = match rng.bool() {
            true => (automaton.text("T"), random_policy(rng).0),
            false => {
                let set = pick(rng, &["{e}", "{e(1, true)}", r#"{"e(0,*"}"#, r#"{"e(1,true)"}"#]);
                (emitter(&automaton, "0..=2").replace("system P", "system T"), format!("noninference(T, high: {set})"))
            }
        };
        let (folder, file) = (folder_with("m.twin", &model), pick(rng, &["t.aut", "t.fsm", "t.twin"]));
        let (code, notes) = run(folder.path(), &["export", "m.twin", "-o", file], "");
        campaign.model = model;
        let original = campaign.ask(&property);
        // An event that no step uses can be lost, and matters only where it must be inserted.
        let inserts = !["removal", "deletion", "noninference"].iter().any(|name| property.contains(name));
        if code != 0 || notes.contains("silent event") || inserts && notes.contains("no step") {
            continue;
        }
        let property = property.replace("(T,", if file == "t.twin" { "(Exported," } else { "(M," });
        let request = Request { files: vec![folder.path().join(file)], property: Some(property), ..Request::default() };
        let exported = campaign.answer(&request, 2, file.into());
        campaign.same("a file and its export", &original, &exported);
    }
    campaign.finish();
}

#[test]
fn a_system_alone_and_beside_an_idle_one_agree() {
    let mut campaign = Campaign::default();
    for seed in seeds(60) {
        let rng = &mut Rng::with_seed(seed);
        let automaton = Plain::random(rng, 5, true);
        let idle = pick(rng, &["automaton Idle { init s; final s; }", "system Idle { var unused: bool = false; }"]);
        let (model, property) = match rng.u8(..5) {
            0 => (automaton.text("T"), random_policy(rng).0),
            1 => (automaton.text("T"), random_policy(rng).0.replace(')', ", termination: sensitive)")),
            2 => (
                automaton.text("T"),
                format!("forall a in T :: exists b in T :: {} (a.s0 <==> !b.s0)", pick(rng, &["eventually", "next"])),
            ),
            3 => (
                emitter(&automaton, "0..=2").replace("system P", "system T"),
                "opacity(T, secret: at == 1, observable: {e})".into(),
            ),
            _ => (
                format!("system T {}", programs::small(rng)),
                format!("reachable(T, condition: x == 2 && y == {})", rng.u8(..3)),
            ),
        };
        let beside = pick(rng, &["T || Idle", "Idle || T", "hide(T, {})"]);
        campaign.model = format!("{model}\n{idle}\nsystem Both = {beside};");
        let composed = campaign.ask(property.replace("(T,", "(Both,").replace(" T ", " Both "));
        campaign.same("alone and beside an idle system", &campaign.ask(property), &composed);
    }
    campaign.finish();
}
