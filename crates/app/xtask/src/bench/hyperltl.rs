//! HyperLTL on NuSMV models beside AutoHyper.

use std::path::PathBuf;

use fastrand::Rng;

use super::Bench;
use crate::Result;

const SHORTEST: &str = r#"exists A. forall B. F "goal"_A & G ("goal"_B -> "goal"_A)"#;
const HIDES: &str = r#"forall A. forall B. exists C. G ({"wire"_C = "wire"_A} & {"message"_C = "message"_B})"#;
const DETERMINED: &str = r#"forall A. forall B. G ({"input"_A = "input"_B}) -> G ({"output"_A = "output"_B})"#;

/// Real inputs are the rows of each `.tsv` table whose columns `id` and `files` name models and then a formula.
pub fn run(bench: &Bench) -> Result<()> {
    type Family = (&'static str, fn(&mut Rng, usize) -> String, &'static str, [usize; 3]);
    let families: [Family; 4] = [
        ("shortest path in a maze", maze, SHORTEST, [8, 24, 76]),
        (
            "cipher with a fresh key",
            |_, values| {
                cipher(values, &format!("{{{}}}", Vec::from_iter((0..values).map(|key| key.to_string())).join(", ")))
            },
            HIDES,
            [3, 5, 16],
        ),
        (
            "cipher with a stepping key",
            |_, values| cipher(values, &format!("(key + 1) mod {values}")),
            HIDES,
            [3, 5, 16],
        ),
        ("table of random steps", table, DETERMINED, [10, 100, 1000]),
    ];
    for (family, model, formula, size) in families.iter().flat_map(|it| it.3.map(|size| (it.0, it.1, it.2, size))) {
        bench.generated(&format!("{family}, {size}"), |name, rng| {
            compare(
                bench,
                name,
                &[bench.write_text("model.smv", &model(rng, size))?, bench.write_text("formula.hq", formula)?],
            )
        })?;
    }
    for (table, [id, files]) in bench.rows(["id", "files"])?.into_iter().filter(|(_, row)| row[1].contains(".smv")) {
        compare(bench, &id, &files.split(' ').map(|file| table.with_file_name(file)).collect::<Vec<_>>())?;
    }
    Ok(())
}

fn compare(bench: &Bench, name: &str, files: &[PathBuf]) -> Result<()> {
    let ours = bench.ours(bench.twinproof("check").args(files))?;
    // Only its own dialect has quotes.
    let theirs = match std::fs::read_to_string(&files[files.len() - 1])?.contains('"') {
        true => bench.rival(
            ("AutoHyper", "AutoHyper"),
            |peer| peer.arg("--nusmv").args(files),
            |run| run.said(&[("UNSAT", "violated"), ("SAT", "holds")]),
        )?,
        false => None,
    };
    bench.table.row(name, &ours, &theirs);
    Ok(())
}

/// A robot that stays on any trap that it steps on. The way along two edges is always free.
fn maze(rng: &mut Rng, size: usize) -> String {
    let last = size - 1;
    let traps: Vec<String> =
        (0..size * size / 6).map(|_| format!("(x = {} & y = {})", rng.usize(..last), rng.usize(1..size))).collect();
    let axis = |name, up, down| {
        format!(
            "init({name}) := 0; next({name}) := case trapped : {name}; way = {up} & {name} < {last} : {name} + 1; way = {down} & {name} > 0 : {name} - 1; TRUE : {name}; esac;"
        )
    };
    format!(
        "MODULE main VAR x : 0..{last}; y : 0..{last}; way : 0..3;\nASSIGN {}\n{}\nDEFINE trapped := {}; goal := x = {last} & y = {last};",
        axis("x", 0, 1),
        axis("y", 2, 3),
        traps.join(" | ")
    )
}

fn cipher(values: usize, next_key: &str) -> String {
    let last = values - 1;
    format!(
        "MODULE main VAR message : 0..{last}; key : 0..{last};\nASSIGN next(key) := {next_key};\nDEFINE wire := (message + key) mod {values};"
    )
}

/// A machine without any structure for a decision diagram to exploit.
fn table(rng: &mut Rng, states: usize) -> String {
    let mut step = |state| {
        format!("state = {state} & input : {}; state = {state} : {};", rng.usize(..states), rng.usize(..states))
    };
    format!(
        "MODULE main VAR state : 0..{}; input : boolean;\nASSIGN init(state) := 0; next(state) := case {} TRUE : 0; esac;\nDEFINE output := state mod 3;",
        states - 1,
        (0..states).map(&mut step).collect::<Vec<_>>().join("\n")
    )
}
