//! Networks of a fixed size beside Spin, without symmetry, and beside Rumur, with it. Both turn a model into C, so
//! each is timed from its source, and for its search alone.

use std::process::Command;

use super::{Bench, Measurement, measure};
use crate::Result;

/// One model in the three languages, with the same states and steps in each.
struct Model {
    name: String,
    twin: String,
    promela: String,
    murphi: String,
    /// For Spin: enough depth, and the binary logarithm of about as many slots as there are states.
    options: [&'static str; 2],
}

pub fn spin(bench: &Bench) -> Result<()> {
    for model in [filter(6), dijkstra(16)] {
        let source = bench.write("model.pml", |out| out.write_all(model.promela.as_bytes()))?;
        let flags = ["-O2", "-DSAFETY", "-DNOREDUCE", "-DNOFAIR", "-w", "pan.c"];
        let peer = bench
            .peer("spin")
            .map(|mut spin| verifier(bench, spin.arg("-a").arg(&source), &flags, &model.options))
            .transpose()?;
        let count = peer.as_ref().and_then(|[search, _]| number_before(&search.output, " states, stored"));
        for threads in [&["--threads", "1"][..], &[]] {
            let name = format!("{}, {}", model.name, if threads.is_empty() { "all cores" } else { "one thread" });
            compare(bench, &name, (&model, false, threads), ("Spin", &peer, count.as_deref()))?;
        }
    }
    Ok(())
}

pub fn rumur(bench: &Bench) -> Result<()> {
    for model in [filter(6), filter(7), dijkstra(16)] {
        let source = bench.write("model.m", |out| out.write_all(model.murphi.as_bytes()))?;
        let options = ["--threads", "1", "--deadlock-detection", "off", "--output", "model.c"];
        let flags = ["-std=c11", "-O3", "-march=native", "model.c", "-lpthread"];
        let peer = bench
            .peer("rumur")
            .map(|mut rumur| verifier(bench, rumur.args(options).arg(&source), &flags, &[]))
            .transpose()?;
        // Neither reduction is sure to be perfect, so the counts need not agree.
        compare(
            bench,
            &format!("{}, one thread", model.name),
            (&model, true, &["--threads", "1"]),
            ("Rumur", &peer, None),
        )?;
    }
    Ok(())
}

/// Generates, compiles and runs a verifier. Gives the search alone, and then all three together.
fn verifier(bench: &Bench, generate: &mut Command, flags: &[&str], options: &[&str]) -> Result<[Measurement; 2]> {
    let generated = measure(generate.current_dir(&bench.scratch))?;
    let compiled = measure(Command::new("cc").args(flags).args(["-o", "verifier"]).current_dir(&bench.scratch))?;
    let search = measure(Command::new(bench.scratch.join("verifier")).args(options).current_dir(&bench.scratch))?;
    let (wall, cpu) = (generated.wall + compiled.wall + search.wall, generated.cpu + compiled.cpu + search.cpu);
    let whole = Measurement { wall, cpu, output: String::new(), ..search };
    Ok([search, whole])
}

fn compare(
    bench: &Bench,
    name: &str,
    (model, symmetry, threads): (&Model, bool, &[&str]),
    (peer, runs, count): (&str, &Option<[Measurement; 2]>, Option<&str>),
) -> Result<()> {
    let file = bench.write("model.twin", |out| out.write_all(model.twin.as_bytes()))?;
    let exclusive = "forall s: Thread, t: Thread :: s == t || s.stage != Critical || t.stage != Critical";
    let property = format!("invariant(Lock, symmetry: {symmetry}, condition: {exclusive})");
    let ours = measure(bench.twinproof("check").arg(file).args(["-e", &property]).args(threads))?;
    let states = number_before(&ours.output, " states");
    let names = [format!("{peer}'s search"), "from source".to_owned()];
    let answer = runs.as_ref().and_then(|[search, _]| count.or(states.as_deref()).filter(|_| search.code == Some(0)));
    let peers: Vec<_> =
        names.iter().zip(runs.iter().flatten()).map(|(name, run)| (name.as_str(), run, answer)).collect();
    bench.row(name, (&ours, states.as_deref()), &peers)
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
    let promela = format!("byte pc[{n}], level[{n}], victim[{n}];\n{steps}");
    Model { name: format!("filter lock, {n}"), twin, promela, murphi, options: ["-m800000", "-w23"] }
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
    Model {
        name: format!("Dijkstra's lock, {n}"),
        twin,
        promela: format!("byte pc[{n}];\n{steps}"),
        murphi,
        options: ["-m270000", "-w21"],
    }
}
