//! Trace formulas on programs over integers, beside Hyena, which needs `yices` on `PATH` too. Hyena only refutes: where
//! it finds nothing, its time is that of a search up to the bound in the file.

use std::path::Path;

use fastrand::Rng;

use super::Bench;
use crate::Result;

pub fn run(bench: &Bench) -> Result<()> {
    let compare = |name: &str, file: &Path| {
        let ours = bench.ours(bench.twinproof("check").arg(file))?;
        let hyena = bench.rival(
            ("Hyena", "hyena0"),
            |hyena| hyena.arg(file),
            |run| run.output.contains("\"counterexample\":true").then_some("violated"),
        )?;
        bench.table.row(name, &ours, hyena.iter().filter(|_| ours.run.verdict() != Some("holds")));
        Ok(())
    };
    type Family = (&'static str, fn(usize, &mut Rng) -> [String; 2], [usize; 3]);
    let families: [Family; 3] = [
        ("random walk", walk, [3, 6, 60]),
        ("silent loop with branches", branching, [3, 5, 50]),
        ("sums of a loop", multiples, [5, 20, 200]),
    ];
    for (family, generate, size) in families.iter().flat_map(|it| it.2.map(|size| (it.0, it.1, size))) {
        bench.generated(&format!("{family}, {size}"), |name, rng| {
            let [universal, existential] = generate(size, rng);
            let query = "(forall (traces p a) (exists (traces q b) (= (trace-value a x) (trace-value b x))))";
            let text = format!(
                "(define-program p {universal})\n(define-program q {existential})\n(find-counterexample {query})\n(print-stats)"
            );
            compare(name, &bench.write_text("pair.hyena", &text)?)
        })?;
    }
    bench.real("hyena")?.iter().try_for_each(|(name, path)| compare(name, path))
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

/// Any number of a stretch, and a sum of at least two equal parts, which is never a prime.
fn multiples(rounds: usize, rng: &mut Rng) -> [String; 2] {
    let low = rounds * rounds / 2 + rng.usize(..rounds);
    let parts = format!("(let m int (nondet (min 2) (max {rounds}))) (let n int (nondet (min 2) (max {})))", 2 * low);
    [
        format!("(let x int (nondet (min {low}) (max {}))) (observe)", 2 * low),
        format!("{parts} (let x int 0) (let i int 0) (while (< i m) (set x (+ x n)) (set i (+ i 1))) (observe)"),
    ]
}
