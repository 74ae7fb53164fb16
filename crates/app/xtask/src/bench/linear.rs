//! What no peer does and should take linear time, each at two sizes, of which the second is ten times the first; and the
//! time to start.

use std::path::PathBuf;

use fastrand::Rng;

use super::policies::vault;
use super::{Bench, Ours, lts};
use crate::{Result, root};

type Job = fn(&Bench, &mut Rng, usize) -> Result<Ours>;

const LEAK_FREE: &str = "noninference(M, high: {secret})";

/// Each with its smaller size.
const JOBS: &[(&str, usize, Job)] = &[
    ("reading .aut, transitions", 1_000_000, |bench, rng, size| {
        bench.check(&[&levels(bench, rng, size)?], "reachable(M, event: {secret})")
    }),
    ("reading an automaton, transitions", 100_000, |bench, rng, size| {
        let steps = lines(size, |n| format!("s{} -> s{} on e{};", n / 2, rng.usize(..size / 2), n % 50));
        twin(bench, &format!("automaton A {{ init s0;\n{steps} }} check c: reachable(A, event: {{e0}});"))
    }),
    ("reading .smv, definitions", 1_000, |bench, _, size| {
        let defined = lines(size, |n| format!("d{n} := (x + {n}) mod 7 = 0;"));
        let model =
            format!("MODULE main VAR x : 0..7; ASSIGN init(x) := 0; next(x) := (x + 1) mod 8; DEFINE\n{defined}");
        bench.check(&[&bench.write_text("model.smv", &model)?], "forall a in M :: always eventually a.x == 0")
    }),
    ("a finite program, statements", 10_000, |bench, rng, size| {
        let steps = lines(size / 2, |_| format!("x = (x + {}) % 8; emit out(x);", rng.u8(..8)));
        let program = format!("system P {{ event out(0..8), h; var x: 0..8 = 0; emit h;\n{steps} }}");
        twin(bench, &format!("{program} check c: noninference(P, high: {{h}}) expect violated;"))
    }),
    ("a program over int, statements", 1_000, |bench, rng, size| {
        let steps = lines(size / 2, |_| format!("h = h + l + {}; l = l + {};", rng.u8(..), rng.u8(..)));
        let program = format!("system P {{ var h: int; var l: int; observe;\n{steps} observe; }}");
        twin(bench, &format!("{program} check c: observational_determinism(P, input: l, output: l);"))
    }),
    ("an alphabet, events", 10_000, |bench, _, size| {
        let program = format!(
            "system P {{ event say(0..{size}), h(0..{size}); loop {{ choose {{ emit say(any); }} or {{ emit h(any); }} }} }}"
        );
        twin(bench, &format!("{program} check c: perfect_security(P, high: {{h}});"))
    }),
    ("a workflow, relations side by side", 10, |bench, _, size| {
        let block = |n| {
            format!(
                "relation r{n}(Agent, Paper);
                forall x: Agent, p: Paper {{ r{n} += (x, p) if !conflict(x, p) && opinion(p); }}"
            )
        };
        twin(
            bench,
            &format!(
                "workflow W {{ agents Agent; sort Paper; relation conflict(Agent, Paper);
                oracle opinion(p: Paper) declassified when !conflict(observer, p);
                forall x: Agent, p: Paper may {{ conflict += (x, p); }}\n{} }}
                check c: noninterference(W, agents: stubborn);",
                lines(size, block)
            ),
        )
    }),
    ("checks of small models", 1_000, |bench, _, size| {
        let check = |n| format!("system S{n} = traces((a h* b{n})*); check c{n}: noninference(S{n}, high: {{h}});");
        twin(bench, &lines(size, check))
    }),
    ("checks of one large program", 100, |bench, _, size| {
        let check = |n| format!("check c{n}: reachable(Vault, condition: cell[{}] == {});", n % 7, n % 4);
        twin(bench, &(vault(7) + &lines(size, check)))
    }),
    ("checks of one large network", 10, |bench, _, size| {
        let network = "network N {
            process P(id: 0..8) { var count: 0..5 = 0; step up { count = (count + 1 + id % 2) % 5; } }
            init { for i in 0..8 { new P(i); } } }\n";
        let check = |n| format!("check c{n}: invariant(N, condition: forall p: P :: p.count + p.id != {});", 20 + n);
        twin(bench, &(network.to_owned() + &lines(size, check)))
    }),
    ("check --evidence, transitions", 300_000, |bench, rng, size| {
        let options = ["-e", LEAK_FREE, "--evidence", "proof.json"];
        Ok(bench.measure(bench.twinproof("check").arg(levels(bench, rng, size)?).args(options))?.into())
    }),
    ("certify, transitions", 300_000, |bench, rng, size| {
        let (model, options) = (levels(bench, rng, size)?, ["-e", LEAK_FREE, "--evidence", "proof.json"]);
        bench.twinproof("check").arg(&model).args(options).current_dir(&bench.scratch).output()?;
        Ok(bench.measure(bench.twinproof("certify").arg(model).args(options))?.into())
    }),
    ("export, transitions", 1_000_000, |bench, rng, size| {
        Ok(bench.measure(bench.twinproof("export").arg(levels(bench, rng, size)?).args(["-o", "copy.aut"]))?.into())
    }),
    ("monitor, events", 300_000, |bench, rng, size| {
        let events = bench.write_text("events", &lines(size, |_| format!("write({})", rng.u8(..4))))?;
        let (model, secret) =
            (bench.write_text("model.twin", &vault(4))?, "opacity(Vault, secret: key == 0, observable: !{rekey})");
        Ok(bench
            .measure(bench.twinproof("monitor").arg(model).args(["-e", secret, "--quiet", "--events"]).arg(events))?
            .into())
    }),
    ("--html, steps of an attack", 10_000, |bench, _, size| {
        let program = format!(
            "system P {{ event tick, h, leak; var n: 0..={size} = 0; while n < {size} {{ n = n + 1; emit tick; }} emit h; emit leak; }}
            check c: noninference(P, high: {{h}}) expect violated;"
        );
        Ok(bench
            .measure(
                bench.twinproof("check").arg(bench.write_text("model.twin", &program)?).args(["--html", "page.html"]),
            )?
            .into())
    }),
    ("simulate, steps", 10_000, |bench, _, size| {
        let options = ["--seed", "1", "--steps", &size.to_string()];
        Ok(bench
            .measure(bench.twinproof("simulate").arg(bench.write_text("model.twin", &vault(7))?).args(options))?
            .into())
    }),
];

pub fn run(bench: &Bench) -> Result<()> {
    JOBS.iter().try_for_each(|(name, size, job)| {
        bench.generated(name, |name, rng| {
            let mut walls = Vec::new();
            for size in [*size, 10 * size] {
                let ours = job(bench, rng, size)?;
                walls.push(ours.run.wall);
                let growth = walls.get(1).map(|large| format!("{:.1}x", large / walls[0]));
                let answer = (ours.run.code == Some(0)).then(|| growth.as_deref().unwrap_or("done"));
                bench.table.row_with(&format!("{name}: {size}"), &ours, answer, []);
            }
            Ok(())
        })
    })
}

pub fn start_up(bench: &Bench) -> Result<()> {
    bench.generated("--version", |name, _| {
        bench.table.row_with(name, &bench.measure(&mut bench.twinproof("--version"))?.into(), Some("done"), []);
        Ok(())
    })?;
    for (name, file, check) in [
        ("a small finite check", "mailbox.twin", "shared"),
        ("a small check that needs Z3", "programs/masking.twin", "reused"),
    ] {
        bench.generated(name, |name, _| {
            let file = root().join("examples").join(file);
            bench.table.row(name, &bench.ours(bench.twinproof("check").arg(file).args(["--only", check]))?, []);
            Ok(())
        })?;
    }
    Ok(())
}

fn lines(count: usize, mut line: impl FnMut(usize) -> String) -> String {
    (0..count).map(|number| line(number) + "\n").collect()
}

fn twin(bench: &Bench, text: &str) -> Result<Ours> {
    bench.ours(bench.twinproof("check").arg(bench.write_text("model.twin", text)?))
}

/// A secure system with about so many transitions.
fn levels(bench: &Bench, rng: &mut Rng, transitions: usize) -> Result<PathBuf> {
    let lts = lts::two_levels(rng, [transitions / 100, 10, 16], false);
    bench.write("model.aut", |out| lts.write(out, Some))
}
