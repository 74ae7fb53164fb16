//! `noninference` on files beside MERC, which is asked whether the system with its secrets hidden weakly refines the
//! system with its secrets blocked; and on programs and compositions, whose states have to be found first.

use fastrand::Rng;

use super::Bench;
use super::lts::{self, Lts, SECRET, SILENT};
use crate::Result;

type Generator = fn(&mut Rng) -> Lts;

pub fn files(bench: &Bench) -> Result<()> {
    let generated: [(&str, Generator); 15] = [
        ("philosophers, 6", |_| lts::philosophers(6)),
        ("philosophers, 10", |_| lts::philosophers(10)),
        ("buffers, 6 cells", |_| lts::buffers(6)),
        ("buffers, 10 cells", |_| lts::buffers(10)),
        ("buffers, 12 cells", |_| lts::buffers(12)),
        ("two levels, 10k transitions", |rng| lts::two_levels(rng, [100, 10, 16], false)),
        ("two levels, 1M transitions", |rng| lts::two_levels(rng, [10_000, 10, 16], false)),
        ("two levels, 10M transitions", |rng| lts::two_levels(rng, [100_000, 10, 16], false)),
        ("two levels with a leak, 10M", |rng| lts::two_levels(rng, [100_000, 10, 16], true)),
        ("two levels, wide secret, 10M", |rng| lts::two_levels(rng, [1_000, 1_000, 16], false)),
        ("two levels, 100k events, 1M", |rng| lts::two_levels(rng, [10_000, 10, 100_000], false)),
        ("chain, 10k steps", |_| lts::chain(10_000)),
        ("chain, 100k steps", |_| lts::chain(100_000)),
        ("haze, 100k states", |rng| lts::haze(rng, 100_000)),
        ("haze, 1M states", |rng| lts::haze(rng, 1_000_000)),
    ];
    for (name, generate) in generated {
        bench.generated(name, |name, rng| compare(bench, name, &generate(rng), SECRET))?;
    }
    for (name, path) in bench.real("aut")? {
        let lts = Lts::read(&path)?;
        lts.last_label().into_iter().try_for_each(|secret| compare(bench, &name, &lts, secret))?;
    }
    Ok(())
}

fn compare(bench: &Bench, name: &str, lts: &Lts, secret: &str) -> Result<()> {
    let file = |name, stand_in| {
        bench.write(name, |out| lts.write(out, |label| if label == secret { stand_in } else { Some(label) }))
    };
    let (whole, pair) =
        (file("whole.aut", Some(secret))?, [file("hidden.aut", Some(SILENT))?, file("blocked.aut", None)?]);
    let ours = bench.check(&[&whole], &format!("noninference(M, high: {{{secret:?}}})"))?;
    let merc = bench.rival(
        ("MERC", "merc-lts"),
        |merc| merc.args(["refines", "weaktrace"]).args(pair),
        |run| run.printed_verdict(),
    )?;
    bench.table.row(name, &ours, &merc);
    Ok(())
}

/// No peer reads these.
pub fn explored(bench: &Bench) -> Result<()> {
    let row = |name: String, model: String, property: &str| {
        bench.generated(&name, |name, _| {
            bench.table.row(name, &bench.check(&[&bench.write_text("model.twin", &model)?], property)?, []);
            Ok(())
        })
    };
    for count in [6, 10, 11] {
        row(
            format!("composition of {count} philosophers"),
            philosophers(count),
            "noninference(Table, high: {eat(0)})",
        )?;
    }
    for cells in [4, 7, 9] {
        row(format!("program with {cells} cells"), vault(cells), "noninference(Vault, high: {rekey})")?;
        row(
            format!("opacity of that with {cells} cells"),
            vault(cells),
            "opacity(Vault, secret: key == 0, observable: !{rekey})",
        )?;
    }
    Ok(())
}

/// Dining philosophers who take and return their forks silently.
pub fn philosophers(count: usize) -> String {
    let seat = |seat: usize| {
        let next = (seat + 1) % count;
        let [left, right] = [seat, next].map(|fork| format!("({seat}, {fork})"));
        let [own, neighbour] = [seat, (seat + count - 1) % count].map(|diner| format!("({diner}, {seat})"));
        format!(
            "system P{seat} = traces((take{left} take{right} eat({seat}) put{left} put{right})^omega);
            system F{seat} = traces((take{own} put{own} | take{neighbour} put{neighbour})^omega);\n"
        )
    };
    let members: Vec<_> = (0..count).map(|seat| format!("P{seat} || F{seat}")).collect();
    (0..count).map(seat).collect::<String>()
        + &format!("system Table = hide({}, {{take, put}});\n", members.join(" || "))
}

/// Cells that are kept masked with a key, which a secret event changes.
pub fn vault(cells: usize) -> String {
    format!(
        "system Vault {{
          event write(0..{cells}), read(0..{cells}, 0..4), rekey;
          var key: 0..4 = 1;
          var cell: [0..4; {cells}] = [1; {cells}];
          loop {{
            choose {{ let i: 0..{cells} = any; cell[i] = (cell[i] + 1) % 4; emit write(i); }}
            or {{ let i: 0..{cells} = any; emit read(i, (cell[i] + 4 - key) % 4); }}
            or {{ key = (key + 1) % 4; for i in 0..{cells} {{ cell[i] = (cell[i] + 1) % 4; }} emit rekey; }}
          }}
        }}\n"
    )
}
