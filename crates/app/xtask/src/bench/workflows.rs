//! Figure 2 of Müller, Seidl and Zălinescu beside mypyvy's invariant inference, and workflows of growing length.

use super::Bench;
use crate::{Result, root};

/// The same workflow as two runs in mypyvy's language.
const FIGURE_2: [(&str, &str); 2] =
    [("stubborn", include_str!("mypyvy/fig2_stubborn.pyv")), ("causal", include_str!("mypyvy/fig2_causal.pyv"))];

pub fn figure_2(bench: &Bench) -> Result<()> {
    FIGURE_2.into_iter().try_for_each(|(agents, model)| {
        bench.generated(&format!("Figure 2, {agents}"), |name, _| {
            let conference = root().join("examples/workflows/conference.twin");
            let ours = bench.check(&[&conference], &format!("noninterference(Discussion, agents: {agents})"))?;
            let model = bench.write_text("figure_2.pyv", model)?;
            let endings = [("frame is safe and inductive", "holds"), ("abstract counterexample", "violated")];
            let mypyvy =
                bench.rival(("mypyvy", "mypyvy"), |mypyvy| mypyvy.arg("updr").arg(model), |run| run.said(&endings))?;
            bench.table.row(name, &ours, &mypyvy);
            Ok(())
        })
    })
}

#[derive(Clone, Copy, PartialEq)]
enum Variant {
    Plain,
    /// A paper is shared only by members with the same conflicts.
    Repaired,
    /// The last block shows everyone the last reviews.
    Published,
}

pub fn growth(bench: &Bench) -> Result<()> {
    let families = [
        ("stubborn", Variant::Plain, "stubborn"),
        ("causal", Variant::Plain, "causal"),
        ("leak in the last block", Variant::Published, "stubborn"),
        ("repaired, causal", Variant::Repaired, "causal"),
    ];
    for (name, variant, agents) in families {
        for blocks in [5, 10, 20, 50] {
            bench.generated(&format!("{name}, {blocks} blocks"), |name, _| {
                let file = bench.write_text("phases.twin", &phases(blocks, variant))?;
                bench.table.row(
                    name,
                    &bench.check(&[&file], &format!("noninterference(Phases, agents: {agents})"))?,
                    [],
                );
                Ok(())
            })?;
        }
    }
    Ok(())
}

/// Figure 2 with one discussion after another, each a loop with relations of its own that starts from the last.
fn phases(blocks: usize, variant: Variant) -> String {
    let mut text = "workflow Phases {
        agents Agent;
        sort Paper, Report;
        relation conflict(Agent, Paper), assigned(Agent, Paper);
        relation review0(Agent, Paper, Report), published(Agent, Paper, Report);
        oracle opinion(x: Agent, p: Paper, r: Report) declassified when !conflict(observer, p);
        forall x: Agent, p: Paper may { conflict += (x, p); }
        forall x: Agent, p: Paper may { assigned += (x, p) if !conflict(x, p); }\n"
        .to_owned();
    if variant == Variant::Repaired {
        text += "forall x: Agent, y: Agent, p: Paper, q: Paper {
            assigned -= (y, q) if assigned(x, q) && conflict(x, p) && !conflict(y, p); }\n";
    }
    text += "forall x: Agent, p: Paper, r: Report { review0 += (x, p, r) if assigned(x, p) && opinion(x, p, r); }\n";
    let discussing = blocks - 3 - usize::from(variant != Variant::Plain);
    let last = discussing.div_ceil(2);
    for phase in 1..=last {
        let before = phase - 1;
        let reading = format!("assigned(x, p) && (review{before}(y, p, r) || review{phase}(y, p, r))");
        text += &format!(
            "relation read{phase}(Agent, Paper, Report), review{phase}(Agent, Paper, Report);
            repeat {{ forall x: Agent, y: Agent, p: Paper, r: Report {{ read{phase} += (x, p, r) if {reading}; }}\n"
        );
        if 2 * phase <= discussing {
            let writing =
                if variant == Variant::Published { format!("read{phase}(x, p, r)") } else { "assigned(x, p)".into() };
            text +=
                &format!("forall x: Agent, p: Paper, r: Report may {{ review{phase} += (x, p, r) if {writing}; }}\n");
        }
        text += "}\n";
    }
    if variant == Variant::Published {
        text += &format!(
            "forall x: Agent, y: Agent, p: Paper, r: Report {{ published += (x, p, r) if read{last}(y, p, r); }}\n"
        );
    }
    text + "}\n"
}
