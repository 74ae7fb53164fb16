//! Trace formulas on programs over integers, beside Hyena, which needs `yices` on `PATH` too. Hyena only refutes: where
//! it finds nothing, its time is that of a search up to the bound in the file.

use std::path::Path;

use fastrand::Rng;

use super::{Bench, measure};
use crate::Result;

pub fn run(bench: &Bench) -> Result<()> {
    let rng = &mut Rng::with_seed(bench.seed);
    let mut pairs = Vec::new();
    for steps in [4, 6, 60] {
        pairs.push((format!("random walk, {steps} steps"), walk(steps, rng)));
    }
    for branches in [3, 5, 40] {
        pairs.push((format!("silent loop, {branches} branches"), branching(branches, rng)));
    }
    // Seconds, ours and Hyena's, over the counterexamples that take Hyena more than one.
    let (mut slow, mut worst) = ([0.0; 2], f64::MIN);
    let mut compare = |name: &str, file: &Path| -> Result<()> {
        let ours = measure(bench.twinproof("check").arg(file))?;
        let theirs = bench.peer("hyena0").map(|mut hyena| measure(hyena.arg(file))).transpose()?;
        let refutes = |output: &str| output.contains("\"counterexample\":true").then_some("violated");
        let peers: Vec<_> = theirs.iter().map(|theirs| ("Hyena", theirs, refutes(&theirs.output))).collect();
        for (_, theirs, answer) in &peers {
            worst = worst.max(ours.wall - theirs.wall);
            if answer.is_some() && theirs.wall > 1.0 {
                slow = [slow[0] + ours.wall, slow[1] + theirs.wall];
            }
        }
        bench.row(name, (&ours, ours.verdict()), &peers)
    };
    for (name, [universal, existential]) in pairs {
        let query = "(forall (traces p a) (exists (traces q b) (= (trace-value a x) (trace-value b x))))";
        let text = format!(
            "(define-program p {universal})\n(define-program q {existential})\n(find-counterexample {query})\n(print-stats)"
        );
        compare(&name, &bench.write("pair.hyena", |file| writeln!(file, "{text}"))?)?;
    }
    for path in bench.inputs("hyena")? {
        compare(&path.file_stem().unwrap_or_default().to_string_lossy(), &path)?;
    }
    if slow[0] > 0.0 {
        println!(
            "where Hyena refutes in over 1 s: {:.2} s against {:.2} s, {:.0}x",
            slow[0],
            slow[1],
            slow[1] / slow[0]
        );
        println!("at worst, {:.0} ms slower than Hyena", worst * 1e3);
    }
    Ok(())
}

/// Two walks with the same two steps, of which the second cannot take the long one so many times.
fn walk(steps: usize, rng: &mut Rng) -> [String; 2] {
    let (short, long) = (rng.usize(1..4), rng.usize(4..9));
    let program =
        |far: &str| format!("(let x int 0) (repeat (if (nondet) (then (set x (+ x {short}))) (else {far})) (observe))");
    let far = format!("(set x (+ x {long}))");
    [program(&far), program(&format!("(if (< x {}) (then {far}))", long * (steps - 1)))]
}

/// Two sums of optional steps, of which the second has one step less.
fn branching(branches: usize, rng: &mut Rng) -> [String; 2] {
    let step = rng.usize(1..9);
    [branches, branches - 1].map(|rounds| {
        let body = format!("(if (nondet) (then (set x (+ x {step})))) (set i (+ i 1))");
        format!("(let x int 0) (let i int 0) (while (< i {rounds}) {body}) (observe)")
    })
}
