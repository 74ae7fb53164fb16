//! Seeded programs and formulas.

use fastrand::Rng;

use crate::support::pick;

/// Statements around the given simple ones and tests.
fn block(
    rng: &mut Rng,
    depth: usize,
    simple: &dyn Fn(&mut Rng) -> String,
    test: &dyn Fn(&mut Rng) -> String,
) -> String {
    let count = rng.usize(1..4);
    let statement = |_| {
        let (condition, kind) = (test(rng), if depth == 0 { rng.usize(7..14) } else { rng.usize(..14) });
        let mut inner = || block(rng, depth - 1, simple, test);
        match kind {
            0 | 1 => format!("if {condition} {{ {} }} else {{ {} }}", inner(), inner()),
            2 => format!("choose {{ {} }} or {{ {} }} or {{ }}", inner(), inner()),
            3 => format!("while {condition} {{ {} }}", inner()),
            4 => format!("repeat {{ {} }}", inner()),
            5 => format!("for i{depth} in 0..2 {{ {} if {condition} {{ break; }} }}", inner()),
            6 => format!("if {condition} {{ assume {}; }}", test(rng)),
            7 => "observe;".into(),
            _ => simple(rng),
        }
    };
    (0..count).map(statement).collect::<Vec<_>>().join(" ")
}

/// A program over `x` and `y` in `0..=2`. Few have faults.
pub fn small(rng: &mut Rng) -> String {
    let simple = |rng: &mut Rng| match rng.usize(..30) {
        0 => "y = y + 1;".into(),
        1..4 => "while x < 2 { x = x + 1; }".into(),
        4..6 => "repeat { assume y > 0; y = y - 1; }".into(),
        _ => {
            let value =
                pick(rng, &["any", "any", "0", "1", "x", "y", "(x + 1) % 3", "2 - y", "x * y % 3", "(x + y) / 2"]);
            format!("{} = {value};", pick(rng, &["x", "y"]))
        }
    };
    let test = |rng: &mut Rng| pick(rng, &["x < 2", "x == y", "y > 0", "x != 1", "x + y <= 2"]).to_owned();
    let (first, body) = (pick(rng, &["", "= 0", "= 1"]), block(rng, 2, &simple, &test));
    format!(
        "{{ var x: 0..=2 {first}; var y: 0..=2 = 0; {} {{ {body} observe; }} }}",
        pick(rng, &["loop", "loop", "if true"])
    )
}

/// A formula over `P` and `Q` with a safety body.
pub fn formula(rng: &mut Rng) -> String {
    let (prefix, runs) = [
        ("forall a in P :: exists b in Q", &["a", "b"][..]),
        ("forall a in P :: exists b in P", &["a", "b"]),
        ("forall a in P, b in Q", &["a", "b"]),
        ("forall a in P, c in P :: exists b in Q", &["a", "b", "c"]),
        ("forall a in Q :: exists b in P, c in Q", &["a", "b", "c"]),
        ("exists b in P", &["b"]),
    ][rng.usize(..6)];
    let atom = |_| {
        let (own, op) = (pick(rng, &["x", "y"]), pick(rng, &["==", "==", "<=", ">=", "!="]));
        format!("b.{own} {op} {}.{}", pick(rng, runs), pick(rng, &[own, own, "x", "y"]))
    };
    let [p, q] = [0; 2].map(atom);
    let body = match rng.usize(..8) {
        0 => format!("always ({p} ==> next {q})"),
        1 => format!("({p}) unless ({q})"),
        2 => format!("(always {p}) || (always {q})"),
        3 => format!("{p} ==> always {q}"),
        4 => format!("always ({p} && {q})"),
        _ => format!("always {p}"),
    };
    format!("{prefix} :: {body}")
}

fn word(rng: &mut Rng, ty: &str, depth: usize) -> String {
    let (kind, op) = (rng.usize(..9), pick(rng, &["+", "-", "*", "/", "%", "&", "|", "^"]));
    let (other, shift) = (pick(rng, &["u8", "i8", "u16"]), pick(rng, &["<<", ">>"]));
    let mut next = |ty| word(rng, ty, depth.saturating_sub(1));
    match kind {
        _ if depth == 0 => format!("({} as {ty})", pick(rng, &["u", "s", "n", "r", "t[1]", "3", "f"])),
        0 => format!("({} as {ty})", next(other)),
        1 => format!("({} {shift} {})", next(ty), next(other)),
        2 => format!("(if {} < {} {{ -{} }} else {{ !{} }})", next(other), next(other), next(ty), next(ty)),
        3 => format!("(t[{} & 3] as {ty})", next(other)),
        4 => format!("((n {} r) as {ty})", pick(rng, &["+", "*", "/", "%", "<<", ">>"])),
        5 => format!("((r {} 5) as {ty})", pick(rng, &["&", "|", "^"])),
        _ => format!("({} {op} {})", next(ty), next(ty)),
    }
}

/// A program with every kind of data and operator.
pub fn rich(rng: &mut Rng) -> String {
    let simple = |rng: &mut Rng| match rng.usize(..8) {
        0 => format!("u = {};", word(rng, "u8", 2)),
        1 => format!("s = {};", word(rng, "i8", 2)),
        2 => format!("t[{}] = {};", pick(rng, &["r", "u % 3", "s", "1"]), word(rng, "u8", 1)),
        3 => format!("n = {} as int - n;", word(rng, "i8", 1)),
        4 => "while n < 3 { n = n + 2; }".into(),
        5 => "f = exists i: 0..=2 :: t[i] / u > 0 || f;".into(),
        _ => format!("{} = any;", pick(rng, &["u", "s", "n", "r", "t", "t[r]"])),
    };
    let test = |rng: &mut Rng| format!("{} <= {}", word(rng, "i8", 1), word(rng, "i8", 0));
    let variables = "var u: u8; var s: i8; var n: int; var r: 0..=3; var t: [u8; 3]; var f: bool;";
    format!("{{ {variables} {} observe; }}", block(rng, 1, &simple, &test))
}
