//! The files of mypyvy beside that tool: `verify` where a file gives its invariants, and otherwise `updr`.

use super::Bench;
use crate::Result;

pub fn run(bench: &Bench) -> Result<()> {
    for (name, path) in bench.real("pyv")? {
        let is_given = std::fs::read_to_string(&path)?.lines().any(|line| line.starts_with("invariant"));
        let (mode, proof) = if is_given { ("verify", "all ok!") } else { ("updr", "frame is safe and inductive") };
        let ours = bench.ours(bench.twinproof("check").arg(&path))?;
        // Its abstract counterexamples may be spurious, so only its proofs are answers.
        let mypyvy =
            bench.rival(("mypyvy", "mypyvy"), |it| it.arg(mode).arg(&path), |run| run.said(&[(proof, "holds")]))?;
        bench.table.row(&name, &ours, &mypyvy);
    }
    Ok(())
}
