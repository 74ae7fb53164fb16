//! Opacity with unbounded data, which no peer decides: verdicts on further models, and the rate of the monitor.

use super::{Bench, Peer};
use crate::Result;

const MODELS: &str = include_str!("unbounded.twin");

/// The same events are seen by one attacker, and only read and parsed for the other.
const SENSOR: &str = "system Sensor {
  event reading(int), alarm(int, bool), idle;
  var level: int;
  var armed: bool;
  loop {
    let noise: int = any;
    assume noise >= -50 && noise <= 50;
    choose { emit reading(level + noise); level = any; } or { emit alarm(level % 4, armed); level = level + 1; armed = any; }
    or { emit idle; }
  }
}
check predicates: opacity(Sensor, secret: level > 900 && level % 2 == 0, attacker: predicates);
check intervals: opacity(Sensor, secret: level > 900 && level % 2 == 0, attacker: intervals);
check ignored: opacity(Sensor, secret: level > 900 && level % 2 == 0, observable: {idle}, attacker: predicates);";

pub fn verdicts(bench: &Bench) -> Result<()> {
    let file = bench.write_text("unbounded.twin", MODELS)?;
    let mut checks = MODELS
        .lines()
        .filter_map(|line| Some((line.strip_prefix("check ")?.split_once(':')?.0, line.split_once("// ")?.1)));
    checks.try_for_each(|(name, stated)| {
        bench.generated(name, |_, _| {
            let ours = bench.ours(bench.twinproof("check").arg(&file).args(["--only", name, "--timeout", "10"]))?;
            bench.table.row(name, &ours, []);
            let is_right = ours.run.verdict().is_none_or(|verdict| verdict == stated);
            if is_right { Ok(()) } else { Err(format!("`{name}` is said to be {stated}").into()) }
        })
    })
}

pub fn monitor(bench: &Bench) -> Result<()> {
    let model = bench.write_text("sensor.twin", SENSOR)?;
    [2, 20].into_iter().try_for_each(|millions| {
        bench.generated(&format!("{millions}M events"), |name, rng| {
            let mut level = 0i32;
            let events = bench.write("events", |out| {
                (0..millions * 1_000_000).try_for_each(|_| {
                    if rng.bool() {
                        let reading = std::mem::replace(&mut level, rng.i32(-2000..2000)) + rng.i32(-50..=50);
                        return writeln!(out, "reading({reading})");
                    }
                    level += 1;
                    writeln!(out, "alarm({}, {})", (level - 1).rem_euclid(4), rng.bool())
                })
            })?;
            let follow = |check| {
                let options = ["--quiet", "--only", check, "--events"];
                let run = bench.measure(bench.twinproof("monitor").arg(&model).args(options).arg(&events))?;
                run.verdict().map(|_| run).ok_or_else(|| -> Box<dyn std::error::Error> {
                    "the monitor did not follow the stream to its end".into()
                })
            };
            let parsing = Peer {
                name: "parsing".into(),
                mode: String::new(),
                run: follow("ignored")?,
                answer: Some("followed".into()),
            };
            for attacker in ["predicates", "intervals"] {
                bench.table.row_with(
                    &format!("{attacker}, {name}"),
                    &follow(attacker)?.into(),
                    Some("followed"),
                    [&parsing],
                );
            }
            Ok(())
        })
    })
}
