//! HyperLTL on NuSMV models beside AutoHyper.

use std::io::Write;
use std::path::PathBuf;

use fastrand::Rng;

use super::{Bench, measure};
use crate::Result;

pub fn generated(bench: &Bench) -> Result<()> {
    let rng = &mut Rng::with_seed(bench.seed);
    let shortest = r#"exists A. forall B. F "goal"_A & G ("goal"_B -> "goal"_A)"#;
    let hides = r#"forall A. forall B. exists C. G ({"wire"_C = "wire"_A} & {"message"_C = "message"_B})"#;
    let inputs = [
        ("shortest path in a maze, 12 by 12", maze(rng, 12), shortest),
        ("shortest path in a maze, 24 by 24", maze(rng, 24), shortest),
        ("cipher with a fresh key, 5 values", cipher(5, "{0, 1, 2, 3, 4}"), hides),
        ("cipher with a stepping key, 5 values", cipher(5, "(key + 1) mod 5"), hides),
    ];
    for (name, model, formula) in inputs {
        let file = |name, text: &str| bench.write(name, |out: &mut dyn Write| out.write_all(text.as_bytes()));
        compare(bench, name, &[file("model.smv", &model)?, file("formula.hq", formula)?])?;
    }
    Ok(())
}

/// The rows of each `.tsv` table whose columns `id` and `files` name models and then a formula, relative to the table.
pub fn files(bench: &Bench) -> Result<()> {
    for table in bench.inputs("tsv")? {
        let text = std::fs::read_to_string(&table)?;
        let mut rows = text.lines().map(|line| line.split('\t').collect::<Vec<_>>());
        let headings = rows.next().unwrap_or_default();
        let [Some(id), Some(files)] = ["id", "files"].map(|name| headings.iter().position(|found| *found == name))
        else {
            continue;
        };
        for row in rows.filter(|row| row.len() == headings.len() && row[files].contains(".smv")) {
            compare(bench, row[id], &row[files].split(' ').map(|file| table.with_file_name(file)).collect::<Vec<_>>())?;
        }
    }
    Ok(())
}

fn compare(bench: &Bench, name: &str, files: &[PathBuf]) -> Result<()> {
    let ours = measure(bench.twinproof("check").args(files))?;
    // It writes files where it runs.
    let files = files.iter().map(std::path::absolute).collect::<std::io::Result<Vec<_>>>()?;
    // Only its own dialect has quotes.
    let is_readable = std::fs::read_to_string(&files[files.len() - 1])?.contains('"');
    let theirs = bench
        .peer("AutoHyper")
        .filter(|_| is_readable)
        .map(|mut peer| measure(peer.current_dir(&bench.scratch).arg("--nusmv").args(&files)))
        .transpose()?;
    let answer = |output: &str| {
        let says = |word| output.lines().any(|line| line.trim() == word);
        [("SAT", "holds"), ("UNSAT", "violated")].into_iter().find(|pair| says(pair.0)).map(|pair| pair.1)
    };
    let peers: Vec<_> = theirs.iter().map(|theirs| ("AutoHyper", theirs, answer(&theirs.output))).collect();
    bench.row(name, (&ours, ours.verdict()), &peers)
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
