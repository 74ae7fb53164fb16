//! Opacity with unbounded data, which no peer decides: verdicts on further models, and the rate of the monitor.

use fastrand::Rng;

use super::{Bench, measure};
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
    let file = bench.write("unbounded.twin", |out| out.write_all(MODELS.as_bytes()))?;
    let checks = MODELS
        .lines()
        .filter_map(|line| Some((line.strip_prefix("check ")?.split_once(':')?.0, line.split_once("// ")?.1)));
    for (name, stated) in checks {
        let ours = measure(bench.twinproof("check").arg(&file).args(["--only", name, "--timeout", "10"]))?;
        bench.row(name, (&ours, ours.verdict()), &[])?;
        if ours.verdict().is_some_and(|verdict| verdict != stated) {
            return Err(format!("`{name}` is said to be {stated}").into());
        }
    }
    Ok(())
}

pub fn monitor(bench: &Bench) -> Result<()> {
    let model = bench.write("sensor.twin", |out| out.write_all(SENSOR.as_bytes()))?;
    for millions in [2, 20] {
        let (rng, mut level) = (&mut Rng::with_seed(bench.seed), 0i32);
        let events = bench.write("events", |out| {
            (0..millions * 1_000_000).try_for_each(|_| match rng.bool() {
                true => writeln!(
                    out,
                    "reading({})",
                    std::mem::replace(&mut level, rng.i32(-2000..2000)) + rng.i32(-50..=50)
                ),
                false => {
                    level += 1;
                    writeln!(out, "alarm({}, {})", (level - 1).rem_euclid(4), rng.bool())
                }
            })
        })?;
        let follow = |check| {
            measure(bench.twinproof("monitor").arg(&model).args(["--quiet", "--only", check, "--events"]).arg(&events))
        };
        let parsing = follow("ignored")?;
        for attacker in ["predicates", "intervals"] {
            let ours = follow(attacker)?;
            if ours.verdict().and(parsing.verdict()).is_none() {
                return Err("the monitor did not follow the stream to its end".into());
            }
            bench.row(
                &format!("{attacker}, {millions}M events"),
                (&ours, Some("followed")),
                &[("parsing", &parsing, Some("followed"))],
            )?;
        }
    }
    Ok(())
}
