//! Networks of a fixed size beside Spin, without symmetry, and beside Rumur, with it. Both turn a model into C, so
//! each is timed from its source, and for its search alone.

use std::process::Command;

use super::{Bench, Measurement, Peer};
use crate::Result;

/// One model in the three languages, with the same states and steps in each. One without symmetry has no Murphi.
struct Model {
    name: String,
    twin: String,
    promela: String,
    murphi: String,
    /// For Spin: enough depth, and the binary logarithm of about as many slots as there are states.
    options: [String; 2],
}

fn spin_options(states: f64, depth: f64) -> [String; 2] {
    [format!("-m{}", depth as u64 + 10_000), format!("-w{}", states.log2().ceil().max(18.0))]
}

pub fn spin(bench: &Bench) -> Result<()> {
    for model in [filter(4), filter(5), filter(6), dijkstra(13), dijkstra(16), ring(12, 200), ring(100, 3)] {
        bench.generated(&model.name, |_, _| {
            let source = bench.write_text("model.pml", &model.promela)?;
            let flags = ["-O2", "-DSAFETY", "-DNOREDUCE", "-DNOFAIR", "-w", "pan.c"];
            let spin =
                bench.peer("spin").map(|mut spin| verifier(bench, spin.arg("-a").arg(&source), &flags, &model.options));
            compare(bench, &model, false, ("Spin", spin.transpose()?), |search| {
                number_before(search, " states, stored")
            })
        })?;
    }
    Ok(())
}

pub fn rumur(bench: &Bench) -> Result<()> {
    for model in [filter(6), filter(7), dijkstra(8), dijkstra(16)] {
        bench.generated(&model.name, |_, _| {
            let source = bench.write_text("model.m", &model.murphi)?;
            let options = ["--threads", "1", "--deadlock-detection", "off", "--output", "model.c"];
            let flags = ["-std=c11", "-O3", "-march=native", "model.c", "-lpthread"];
            let rumur =
                bench.peer("rumur").map(|mut rumur| verifier(bench, rumur.args(options).arg(&source), &flags, &[]));
            // Neither reduction is sure to be perfect, so the counts need not agree.
            compare(bench, &model, true, ("Rumur", rumur.transpose()?), |_| None)
        })?;
    }
    Ok(())
}

/// Generates, compiles and runs a verifier. Gives the search alone, and then all three together.
fn verifier(bench: &Bench, generate: &mut Command, flags: &[&str], options: &[String]) -> Result<[Measurement; 2]> {
    let generated = bench.measure(generate)?;
    let compiled = bench.measure(Command::new("cc").args(flags).args(["-o", "verifier"]))?;
    let search = bench.measure(Command::new(bench.scratch.join("verifier")).args(options))?;
    let (wall, cpu) = (generated.wall + compiled.wall + search.wall, generated.cpu + compiled.cpu + search.cpu);
    Ok([search.clone(), Measurement { wall, cpu, ..search }])
}

/// The answer is the number of states. `count` reads the peer's, if that must be the same.
fn compare(
    bench: &Bench,
    model: &Model,
    symmetry: bool,
    (tool, runs): (&str, Option<[Measurement; 2]>),
    count: impl Fn(&str) -> Option<String>,
) -> Result<()> {
    let exclusive = "forall s: Thread, t: Thread :: s == t || s.stage != Critical || t.stage != Critical";
    let property = format!("invariant(Lock, symmetry: {symmetry}, condition: {exclusive})");
    let ours = bench.check(&[&bench.write_text("model.twin", &model.twin)?], &property)?;
    let states = number_before(&ours.run.output, " states");
    let peer = |(name, run): (String, Measurement)| {
        let answer = count(&run.output).or(states.clone()).filter(|_| run.code == Some(0));
        Peer { name, mode: String::new(), run, answer }
    };
    let names = [format!("{tool}'s search"), format!("{tool} from source")];
    let peers: Vec<_> = names.into_iter().zip(runs.into_iter().flatten()).map(peer).collect();
    bench.table.row_with(&model.name, &ours, states.as_deref(), &peers);
    Ok(())
}

fn number_before(output: &str, words: &str) -> Option<String> {
    Some(output.split_once(words)?.0.split_whitespace().next_back()?.replace(',', ""))
}

/// Promela for so many processes. `steps` is given a process, and a way to say something of all others.
fn processes(count: usize, steps: impl Fn(usize, &dyn Fn(&str) -> String) -> Vec<String>) -> String {
    let each = (0..count).map(|me| {
        let others = |test: &str| {
            let tests = (0..count).filter(|other| *other != me).map(|other| test.replace('#', &other.to_string()));
            format!("({})", tests.collect::<Vec<_>>().join(" && "))
        };
        let options: String = steps(me, &others).iter().map(|step| format!("  :: d_step {{ {step} }}\n")).collect();
        format!("active proctype p{me}() {{ do\n{options}  od }}\n")
    });
    each.collect()
}

/// Peterson's filter lock.
fn filter(n: usize) -> Model {
    let twin = format!(
        "const N = {n};
        enum Stage {{ Raise, GiveWay, Wait, Critical }}
        network Lock {{
          var victim: [0..=N; N] = [0; N];
          process Thread(id: 1..=N) {{
            var stage: Stage = Raise;
            var level: 0..=N - 1 = 0;
            step raise when stage == Raise {{ level = level + 1; stage = GiveWay; }}
            step give_way when stage == GiveWay {{ victim[level] = id; stage = Wait; }}
            step pass when stage == Wait && (victim[level] != id || (forall t: Thread :: t == self || t.level < level)) {{
              stage = if level == N - 1 {{ Critical }} else {{ Raise }};
            }}
            step leave when stage == Critical {{ level = 0; stage = Raise; }}
          }}
          init {{ for i in 1..=N {{ new Thread(i); }} }}
        }}"
    );
    let steps = processes(n, |me, others| {
        let (pc, level, id) = (format!("pc[{me}]"), format!("level[{me}]"), me + 1);
        let (is_highest, is_alone) = (others(&format!("level[#] < {level}")), others("pc[#] != 3"));
        vec![
            format!("{pc} == 0 -> {level}++; {pc} = 1"),
            format!("{pc} == 1 -> victim[{level}] = {id}; {pc} = 2"),
            format!(
                "{pc} == 2 && (victim[{level}] != {id} || {is_highest}) -> {pc} = ({level} == {n} - 1 -> 3 : 0); assert({pc} != 3 || {is_alone})"
            ),
            format!("{pc} == 3 -> {level} = 0; {pc} = 0"),
        ]
    });
    let murphi = format!(
        "const N: {n};
        type pid: scalarset(N); loc: enum {{Raise, Write, Wait, Crit}};
        var pc: array [pid] of loc; level: array [pid] of 0..N-1; victim: array [1..N-1] of pid;
        startstate begin for i: pid do pc[i] := Raise; level[i] := 0; end; undefine victim; end;
        ruleset i: pid do
          rule pc[i] = Raise ==> begin level[i] := level[i] + 1; pc[i] := Write; end;
          rule pc[i] = Write ==> begin victim[level[i]] := i; pc[i] := Wait; end;
          rule pc[i] = Wait & (victim[level[i]] != i | forall j: pid do j = i | level[j] < level[i] end) ==>
            begin if level[i] = N-1 then pc[i] := Crit; else pc[i] := Raise; end; end;
          rule pc[i] = Crit ==> begin level[i] := 0; pc[i] := Raise; end;
        end;
        {EXCLUSIVE}"
    );
    let states = 6.7e6 * 22f64.powi(n as i32 - 6);
    let promela = format!("byte pc[{n}], level[{n}], victim[{n}];\n{steps}");
    Model { name: format!("filter lock, {n}"), twin, promela, murphi, options: spin_options(states, states / 8.0) }
}

const EXCLUSIVE: &str = "invariant forall i: pid do pc[i] = Crit -> forall j: pid do j = i | pc[j] != Crit end end;";

/// Dijkstra's lock with four states, as in section 4.2 of Scott's thesis.
fn dijkstra(n: usize) -> Model {
    let twin = format!(
        "enum Stage {{ Outside, Asking, Claiming, Critical }}
        network Lock {{
          fn alone(me: Thread) -> bool = forall t: Thread :: t == me || t.stage == Outside || t.stage == Asking;
          process Thread {{
            var stage: Stage = Outside;
            step ask when stage == Outside {{ stage = Asking; }}
            step claim when stage == Asking && alone(self) {{ stage = Claiming; }}
            step enter when stage == Claiming && alone(self) {{ stage = Critical; }}
            step retreat when stage == Claiming && !alone(self) {{ stage = Asking; }}
            step leave when stage == Critical {{ stage = Outside; }}
          }}
          init {{ for i in 0..{n} {{ new Thread; }} }}
        }}"
    );
    let steps = processes(n, |me, others| {
        let (pc, is_alone) = (format!("pc[{me}]"), others("pc[#] < 2"));
        vec![
            format!("{pc} == 0 -> {pc} = 1"),
            format!("{pc} == 1 && {is_alone} -> {pc} = 2"),
            format!("{pc} == 2 && {is_alone} -> {pc} = 3; assert{}", others("pc[#] != 3")),
            format!("{pc} == 2 && !{is_alone} -> {pc} = 1"),
            format!("{pc} == 3 -> {pc} = 0"),
        ]
    });
    let murphi = format!(
        "type pid: scalarset({n}); loc: enum {{Outside, Asking, Claiming, Crit}};
        var pc: array [pid] of loc;
        function alone(i: pid): boolean; begin
          return forall j: pid do j = i | pc[j] = Outside | pc[j] = Asking end; end;
        startstate begin for i: pid do pc[i] := Outside; end; end;
        ruleset i: pid do
          rule pc[i] = Outside ==> begin pc[i] := Asking; end;
          rule pc[i] = Asking & alone(i) ==> begin pc[i] := Claiming; end;
          rule pc[i] = Claiming & alone(i) ==> begin pc[i] := Crit; end;
          rule pc[i] = Claiming & !alone(i) ==> begin pc[i] := Asking; end;
          rule pc[i] = Crit ==> begin pc[i] := Outside; end;
        end;
        {EXCLUSIVE}"
    );
    let states = (n + 1) as f64 * 2f64.powi(n as i32);
    Model {
        name: format!("Dijkstra's lock, {n}"),
        twin,
        promela: format!("byte pc[{n}];\n{steps}"),
        murphi,
        options: spin_options(states, states / 4.0),
    }
}

/// A token that goes round a ring of so many threads, beside two clocks with this period. Its states are wide or its
/// runs long, and each state has few successors.
fn ring(n: usize, period: usize) -> Model {
    let laps = 3_000_000 / (3 * n * period * period);
    let twin = format!(
        "enum Stage {{ Idle, Holding, Critical, Done }}
        network Lock {{
          var token: 0..{n} = 0;
          var lap: 0..{laps} = 0;
          process Clock {{ var time: 0..{period} = 0; step tick {{ time = (time + 1) % {period}; }} }}
          process Thread(id: 0..{n}) {{
            var stage: Stage = Idle;
            step take when stage == Idle && token == id {{ stage = Holding; }}
            step enter when stage == Holding {{ stage = Critical; }}
            step pass when stage == Critical {{
              stage = Idle;
              token = (id + 1) % {n};
              if id == {n} - 1 {{ lap = (lap + 1) % {laps}; }}
            }}
          }}
          init {{ new Clock; new Clock; for i in 0..{n} {{ new Thread(i); }} }}
        }}"
    );
    let steps = processes(n, |me, others| {
        let (pc, lap) =
            (format!("pc[{me}]"), if me == n - 1 { format!("; lap = (lap + 1) % {laps}") } else { String::new() });
        let clocks = (0..2).filter(|_| me == 0).map(|clock| format!("time[{clock}] = (time[{clock}] + 1) % {period}"));
        let own = [
            format!("{pc} == 0 && token == {me} -> {pc} = 1"),
            format!("{pc} == 1 -> {pc} = 2; assert{}", others("pc[#] != 2")),
            format!("{pc} == 2 -> {pc} = 0; token = {}{lap}", (me + 1) % n),
        ];
        own.into_iter().chain(clocks).collect()
    });
    Model {
        name: format!("token ring, {n}, clocks of {period}"),
        twin,
        promela: format!("byte pc[{n}], token, time[2]; short lap;\n{steps}"),
        murphi: String::new(),
        options: spin_options(3e6, 3e6),
    }
}
