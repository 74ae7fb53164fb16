//! `solve` beside the best of Oink's solvers for each game, and a formula on two copies of a system beside Oink on the
//! finished game of that formula.

use std::path::{Path, PathBuf};

use fastrand::Rng;

use super::lts::Lts;
use super::policies::philosophers;
use super::{Bench, Measurement, Peer};
use crate::Result;

/// Priority promotion, Zielonka's algorithm, tangle learning in two forms, strategy improvement, fixpoint iteration.
const OINK_SOLVERS: [&str; 6] = ["npp", "zlk", "tl", "rtl", "psi", "fpj"];

/// Real files are read with the highest priority deciding, whatever they were made for.
pub fn run(bench: &Bench) -> Result<()> {
    let sizes = [10_000, 100_000, 1_000_000, 10_000_000].map(|vertices| (vertices, 1000, 1..=5));
    for (vertices, priorities, edges) in sizes.into_iter().chain([(1_000_000, 8, 2..=10), (1_000_000, 1000, 1..=2)]) {
        let name = format!("random, {vertices}, {priorities} priorities, {edges:?} edges");
        bench.generated(&name, |name, rng| {
            let row = |rng: &mut Rng, _| (rng.usize(..priorities), rng.usize(edges.clone()), 0..vertices);
            compare(bench, name, &generate(bench, rng, vertices, row)?)
        })?;
    }
    // The games of model checkers have few priorities, and edges to nearby vertices.
    for vertices in [100_000, 1_000_000] {
        bench.generated(&format!("local, {vertices}, 3 priorities"), |name, rng| {
            let near = |vertex: usize| vertex.saturating_sub(100)..vertices.min(vertex + 300);
            let row = |rng: &mut Rng, vertex| (rng.usize(..3), rng.usize(1..=6), near(vertex));
            compare(bench, name, &generate(bench, rng, vertices, row)?)
        })?;
    }
    [bench.real("pg")?, bench.real("gm")?].concat().iter().try_for_each(|(name, path)| compare(bench, name, path))
}

pub fn formulas(bench: &Bench) -> Result<()> {
    let compare_formula = |name: &str, system: &Path, model: &str, secret: &str| {
        let property = &format!("incremental_noninference({model}, visible: !{secret}, confidential: {secret})");
        let (game, ours) = (export(bench, system, property)?, bench.check(&[system], property)?);
        let verdict = |even_wins: &[bool]| Some(if *even_wins.first()? { "holds" } else { "violated" }.to_owned());
        bench.table.row(name, &ours, &best_of_oink(bench, &game, verdict)?);
        Ok(())
    };
    for count in [4, 6] {
        bench.generated(&format!("philosophers, {count}"), |name, _| {
            compare_formula(name, &bench.write_text("table.twin", &philosophers(count))?, "Table", "eat(0)")
        })?;
    }
    for (name, path) in bench.real("aut")? {
        // Larger systems have games that no file should hold.
        let lts = Lts::read(&path).ok().filter(|lts| (1000..5000).contains(&lts.size()));
        if let Some(secret) = lts.as_ref().and_then(Lts::last_label) {
            compare_formula(&name, &path, "M", &format!("{secret:?}"))?;
        }
    }
    Ok(())
}

/// `row` gives a vertex its priority, its number of edges, and the vertices that they may lead to.
fn generate(
    bench: &Bench,
    rng: &mut Rng,
    vertices: usize,
    row: impl Fn(&mut Rng, usize) -> (usize, usize, std::ops::Range<usize>),
) -> Result<PathBuf> {
    bench.write("game.pg", |out| {
        writeln!(out, "parity {};", vertices - 1)?;
        for vertex in 0..vertices {
            let (priority, edges, targets) = row(rng, vertex);
            write!(out, "{vertex} {priority} {} {}", rng.u8(..2), rng.usize(targets.clone()))?;
            (1..edges).try_for_each(|_| write!(out, ",{}", rng.usize(targets.clone())))?;
            writeln!(out, ";")?;
        }
        Ok(())
    })
}

/// The answer is how many vertices Even wins.
fn compare(bench: &Bench, name: &str, game: &Path) -> Result<()> {
    let ours = bench.ours(bench.twinproof("solve").arg(game))?;
    let answer = ours.run.output.strip_prefix("Even wins ").and_then(|rest| rest.split(' ').next());
    let count = |even_wins: &[bool]| Some(even_wins.iter().filter(|even| **even).count().to_string());
    bench.table.row_with(name, &ours, answer, &best_of_oink(bench, game, count)?);
    Ok(())
}

/// `answer` is told for each vertex whether Even wins it.
fn best_of_oink(bench: &Bench, game: &Path, answer: impl Fn(&[bool]) -> Option<String>) -> Result<Option<Peer>> {
    let mut best: Option<(&str, Measurement)> = None;
    // The later solvers are the quickest only on small games.
    let tried = match game.metadata()?.len() >> 20 {
        0..10 => OINK_SOLVERS.len(),
        10..100 => 3,
        _ => 2,
    };
    for solver in OINK_SOLVERS.into_iter().take(tried) {
        let Some(mut oink) = bench.peer("oink") else { return Ok(None) };
        let seconds = best.as_ref().map_or(f64::INFINITY, |(_, run)| 0.02 + run.wall);
        let run = bench.measure_within(oink.arg(format!("--{solver}")).arg(game), seconds)?;
        let key = |run: &Measurement| (run.code != Some(0), run.wall);
        if best.as_ref().is_none_or(|(_, best)| key(&run) < key(best)) {
            best = Some((solver, run));
        }
    }
    let (Some((mode, run)), Some(mut oink)) = (best, bench.peer("oink")) else { return Ok(None) };
    let solution = bench.write_text("oink.sol", "")?;
    if run.code == Some(0) {
        oink.arg(format!("--{mode}")).args([game, &solution]).output()?;
    }
    let text = std::fs::read_to_string(solution)?;
    let even_wins: Vec<_> = text.lines().skip(1).map(|line| line.split([' ', ';']).nth(1) == Some("0")).collect();
    Ok(Some(Peer {
        name: "Oink".into(),
        mode: mode.into(),
        answer: answer(&even_wins).filter(|_| run.code == Some(0)),
        run,
    }))
}

fn export(bench: &Bench, model: &Path, property: &str) -> Result<PathBuf> {
    let path = bench.write_text("formula.pg", "")?;
    let run = bench.twinproof("export").arg(model).args(["-e", property, "--output"]).arg(&path).output()?;
    if run.status.success() { Ok(path) } else { Err(String::from_utf8_lossy(&run.stderr).into()) }
}
