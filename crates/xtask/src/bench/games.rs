//! `solve` beside the best of Oink's solvers for each game, and a formula on two copies of a system beside Oink on the
//! finished game of that formula.

use std::path::{Path, PathBuf};

use fastrand::Rng;

use super::{Bench, Measurement, measure};
use crate::Result;

/// Priority promotion, Zielonka's algorithm, tangle learning in two forms, strategy improvement, fixpoint iteration.
const OINK_SOLVERS: [&str; 6] = ["npp", "zlk", "tl", "rtl", "psi", "fpj"];

/// Vertices, priorities, and the least and most edges of a vertex.
type Shape = (usize, usize, usize, usize);

pub fn random(bench: &Bench) -> Result<()> {
    let shapes = [(100_000, 1000, 1, 5), (1_000_000, 1000, 1, 5), (1_000_000, 8, 2, 10), (1_000_000, 1000, 1, 2)];
    shapes.into_iter().try_for_each(|shape| compare_random(bench, shape))
}

pub fn huge(bench: &Bench) -> Result<()> {
    compare_random(bench, (10_000_000, 1000, 1, 5))
}

/// Files are read with the highest priority deciding, whatever they were made for.
pub fn files(bench: &Bench) -> Result<()> {
    let files = [bench.inputs("pg")?, bench.inputs("gm")?].concat();
    files.iter().try_for_each(|path| compare(bench, &file_name(path), path))
}

pub fn formulas(bench: &Bench) -> Result<()> {
    let mut systems = vec![("philosophers, 6".to_owned(), philosophers(bench, 6)?, "Table", "eat(0)".to_owned())];
    for path in bench.inputs("aut")? {
        let text = std::fs::read_to_string(&path)?;
        // Which event is the secret is an arbitrary choice. Larger systems have games that no file should hold.
        let labels =
            text.lines().filter_map(|line| line.split('"').nth(1)).filter(|label| !["i", "tau"].contains(label));
        if let Some(secret) = labels.max().filter(|_| (1000..5000).contains(&text.lines().count())) {
            systems.push((file_name(&path), path, "M", format!("{secret:?}")));
        }
    }
    for (name, system, model, secret) in systems {
        let property = &format!("incremental_noninference({model}, visible: !{secret}, confidential: {secret})");
        let game = export(bench, &system, property)?;
        let ours = bench.check(&[&system], property)?;
        let oink = best_of_oink(bench, &game)?;
        let verdict = |winners: &[bool]| winners.first().map(|&even| if even { "holds" } else { "violated" });
        let peers: Vec<_> = oink.iter().map(|oink| (oink.name.as_str(), &oink.run, verdict(&oink.even_wins))).collect();
        bench.row(&format!("{name}, formula"), (&ours, ours.verdict()), &peers)?;
        row(bench, &format!("{name}, its game"), &game, oink)?;
    }
    Ok(())
}

fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().chars().take(38).collect()
}

fn compare_random(bench: &Bench, (vertices, priorities, least, most): Shape) -> Result<()> {
    let mut rng = Rng::with_seed(bench.seed);
    let path = bench.write("random.pg", |out| {
        writeln!(out, "parity {};", vertices - 1)?;
        for vertex in 0..vertices {
            write!(out, "{vertex} {} {} {}", rng.usize(..priorities), rng.u8(..2), rng.usize(..vertices))?;
            (1..rng.usize(least..=most)).try_for_each(|_| write!(out, ",{}", rng.usize(..vertices)))?;
            writeln!(out, ";")?;
        }
        Ok(())
    })?;
    compare(bench, &format!("random {vertices}, {priorities} pr., {least}-{most} edges"), &path)
}

fn compare(bench: &Bench, name: &str, game: &Path) -> Result<()> {
    row(bench, name, game, best_of_oink(bench, game)?)
}

/// The answer is how many vertices Even wins.
fn row(bench: &Bench, name: &str, game: &Path, oink: Option<Oink>) -> Result<()> {
    let ours = measure(bench.twinproof("solve").arg(game))?;
    let answer = ours.output.strip_prefix("Even wins ").and_then(|rest| rest.split(' ').next());
    let solved = oink.as_ref().filter(|oink| !oink.even_wins.is_empty());
    let theirs = solved.map(|oink| oink.even_wins.iter().filter(|&&even| even).count().to_string());
    let peers: Vec<_> = oink.iter().map(|oink| (oink.name.as_str(), &oink.run, theirs.as_deref())).collect();
    bench.row(name, (&ours, answer), &peers)
}

struct Oink {
    name: String,
    run: Measurement,
    /// For each vertex, or empty if no solver finished.
    even_wins: Vec<bool>,
}

fn best_of_oink(bench: &Bench, game: &Path) -> Result<Option<Oink>> {
    let mut best: Option<(&str, Measurement)> = None;
    // The later solvers are the quickest only on small games.
    let tried = match game.metadata()?.len() >> 20 {
        0..10 => OINK_SOLVERS.len(),
        10..100 => 3,
        _ => 2,
    };
    for solver in OINK_SOLVERS.into_iter().take(tried) {
        let Some(mut oink) = bench.peer("oink") else { return Ok(None) };
        oink.arg(format!("--{solver}")).arg(game);
        // Its limit is in whole seconds, and leaves out the loading.
        let seconds = best.as_ref().map_or(20.0, |(_, run)| run.wall.ceil());
        let run = measure(oink.args(["--timeout", &seconds.to_string()]))?;
        let key = |run: &Measurement| (run.code != Some(0), run.wall);
        if best.as_ref().is_none_or(|(_, best)| key(&run) < key(best)) {
            best = Some((solver, run));
        }
    }
    let (Some((solver, run)), Some(mut oink)) = (best, bench.peer("oink")) else { return Ok(None) };
    let solution = bench.write("oink.sol", |_| Ok(()))?;
    if run.code == Some(0) {
        oink.arg(format!("--{solver}")).args([game, &solution]).output()?;
    }
    let text = std::fs::read_to_string(solution)?;
    let even_wins = text.lines().skip(1).map(|line| line.split([' ', ';']).nth(1) == Some("0")).collect();
    Ok(Some(Oink { name: format!("Oink {solver}"), run, even_wins }))
}

fn export(bench: &Bench, model: &Path, property: &str) -> Result<PathBuf> {
    let path = bench.write("formula.pg", |_| Ok(()))?;
    let run = bench.twinproof("export").arg(model).args(["-e", property, "--output"]).arg(&path).output()?;
    if run.status.success() { Ok(path) } else { Err(String::from_utf8_lossy(&run.stderr).into()) }
}

/// Dining philosophers who take and return their forks silently.
fn philosophers(bench: &Bench, count: usize) -> Result<PathBuf> {
    bench.write("philosophers.twin", |out| {
        for seat in 0..count {
            let next = (seat + 1) % count;
            let [left, right] = [seat, next].map(|fork| format!("({seat}, {fork})"));
            let [own, neighbour] = [seat, (seat + count - 1) % count].map(|diner| format!("({diner}, {seat})"));
            writeln!(out, "system P{seat} = traces((take{left} take{right} eat({seat}) put{left} put{right})^omega);")?;
            writeln!(out, "system F{seat} = traces((take{own} put{own} | take{neighbour} put{neighbour})^omega);")?;
        }
        let members: Vec<_> = (0..count).map(|seat| format!("P{seat} || F{seat}")).collect();
        writeln!(out, "system Table = hide({}, {{take, put}});", members.join(" || "))
    })
}
