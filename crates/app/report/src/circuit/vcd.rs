//! Runs of circuits as a value change dump (IEEE 1364, section 18), for a waveform viewer. Each run is a scope.

use std::io::{self, Write};

use fixedbitset::FixedBitSet;
use twinproof_checker::circuit::Replay;
use twinproof_model::Type;
use twinproof_model::circuit::{Circuit, Cycle, Literal, Signal, SourceKind};
use vcd::{IdCode, ReferenceIndex, TimescaleUnit, VarType, Writer};

/// In nanoseconds. The clocks rise at the start of a cycle, and fall in its middle.
const PERIOD: u64 = 10;

struct Wave<'a> {
    code: IdCode,
    run: usize,
    bits: &'a [Literal],
    is_clock: bool,
    /// From the most significant bit.
    shown: Vec<bool>,
}

/// White space would end a name, and `$` could start a keyword.
fn plain(name: &str) -> String {
    let safe = |c: char| if c.is_ascii_graphic() && c != '$' { c } else { '_' };
    if name.is_empty() { "_".into() } else { name.chars().map(safe).collect() }
}

pub fn write(replay: &Replay, out: &mut dyn Write) -> io::Result<()> {
    let (mut writer, mut waves) = (Writer::new(out), Vec::new());
    writer.timescale(1, TimescaleUnit::NS)?;
    writer.add_module("twinproof")?;
    let counter = writer.add_var(VarType::Integer, u32::BITS, "cycle", None)?;
    for (run, (name, circuit)) in replay.claim.runs().into_iter().enumerate() {
        writer.add_module(&plain(name))?;
        declare(&mut writer, run, circuit, &mut waves)?;
        writer.upscope()?;
    }
    writer.upscope()?;
    writer.enddefinitions()?;
    replay.follow(|number, Cycle(runs)| {
        for (time, level) in [(0, true), (PERIOD / 2, false)] {
            writer.timestamp(number as u64 * PERIOD + time)?;
            if level {
                writer.change_vector(counter, (0..u32::BITS).rev().map(|at| (number >> at & 1 == 1).into()))?;
            }
            for wave in waves.iter_mut().filter(|wave| level || wave.is_clock) {
                let value =
                    |bit: &Literal| if wave.is_clock { level != bit.is_negated() } else { bit.value(runs[wave.run].1) };
                let now: Vec<bool> = wave.bits.iter().rev().map(value).collect();
                match now[..] {
                    _ if now == wave.shown => {}
                    [only] => writer.change_scalar(wave.code, only)?,
                    _ => writer.change_vector(wave.code, now.iter().map(|bit| (*bit).into()))?,
                }
                wave.shown = now;
            }
        }
        Ok::<_, io::Error>(())
    })?;
    writer.timestamp(replay.cycle_count() as u64 * PERIOD)
}

fn declare<'a>(
    writer: &mut Writer<&mut dyn Write>,
    run: usize,
    circuit: &'a Circuit,
    waves: &mut Vec<Wave<'a>>,
) -> io::Result<()> {
    let clocks = circuit.sources.iter().filter(|source| source.kind == SourceKind::Clock);
    let clocks: FixedBitSet = clocks.flat_map(|source| source.nodes.iter().copied()).collect();
    let split = |signal: &'a Signal| {
        let mut scopes: Vec<&str> = signal.name.split('.').collect();
        let own = scopes.pop().unwrap_or_default();
        (scopes, own, signal)
    };
    let mut signals: Vec<_> = circuit.signals.iter().map(split).collect();
    signals.sort_by(|a, b| (&a.0, a.1).cmp(&(&b.0, b.1)));
    let mut open: Vec<&str> = Vec::new();
    for (scopes, own, signal) in signals {
        let kept = open.iter().zip(&scopes).take_while(|(a, b)| a == b).count();
        (kept..open.len()).try_for_each(|_| writer.upscope())?;
        scopes[kept..].iter().try_for_each(|scope| writer.add_module(&plain(scope)))?;
        open = scopes;
        for (index, bits) in signal.words().enumerate() {
            let name = if let Type::Array(..) = signal.ty { format!("{own}[{index}]") } else { own.to_owned() };
            let (low, high) = (signal.offset as i32, (signal.offset + bits.len() as i64 - 1) as i32);
            let range =
                if signal.is_ascending { ReferenceIndex::Range(low, high) } else { ReferenceIndex::Range(high, low) };
            let code =
                writer.add_var(VarType::Wire, bits.len() as u32, &plain(&name), (bits.len() > 1).then_some(range))?;
            let is_clock = bits.iter().all(|bit| clocks.contains(bit.node()));
            waves.push(Wave { code, run, bits, is_clock, shown: Vec::new() });
        }
    }
    open.iter().try_for_each(|_| writer.upscope())
}
