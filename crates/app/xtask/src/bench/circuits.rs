//! Noninterference of circuits beside ABC and rIC3. The peers get the miter that `two-copies` writes, whose time is not counted.

use std::path::Path;
use std::process::Command;

use super::{Bench, Measurement, Peer};
use crate::Result;

const LOCK: &str = include_str!("../../../../../examples/hardware/lock.v");

/// A secret word reads as 0 until it is overwritten. `LEAK` lets the last one be read by a narrower test of the address.
const TAGGED: &str = "module tagged #(parameter BITS = 2, LEAK = 0) (input clk, write, is_secret, input [BITS-1:0] at,
        input [15:0] key, data, output reg [15:0] out);
    reg [15:0] words [0:2**BITS-1];
    reg [2**BITS-1:0] tags = 0;
    always @(posedge clk) begin
        if (write) {words[at], tags[at]} <= {is_secret ? key : data, is_secret};
        out <= tags[at] && !(LEAK && &at && data == 16'hc0de) ? 0 : words[at];
    end
endmodule";

/// The time of a product does not depend on its factors, as long as the one-hot counter stays so.
const MULTIPLIER: &str =
    "module multiplier #(parameter BITS = 8) (input clk, start, input [BITS-1:0] key, data, output done);
    reg [BITS-1:0] left = 0, a = 0, b = 0, sum = 0;
    reg busy = 0;
    assign done = left[0] || left != 0 && !busy && sum == b;
    always @(posedge clk)
        if (!busy) {left, a, b, sum, busy} <= {start, {BITS-1{1'b0}}, key, data, {BITS{1'b0}}, start};
        else {left, a, b, sum, busy} <= {left >> 1, a >> 1, b << 1, a[0] ? sum + b : sum, !left[0]};
endmodule";

/// Real inputs are the rows of each `.tsv` table whose columns `id`, `files` and `property` ask this of one `.aig` file.
pub fn run(bench: &Bench) -> Result<()> {
    let families = [
        ("lock with an early exit", LOCK, "BYTES", "", ["code", "done"], [4, 16, 64]),
        ("tagged memory", TAGGED, "BITS", "", ["key", "out"], [2, 4, 6]),
        ("tagged memory with a leak", TAGGED, "BITS", "-set LEAK 1", ["key", "out"], [2, 4, 6]),
        ("multiplier", MULTIPLIER, "BITS", "", ["key", "done"], [8, 32, 128]),
    ];
    for (family, text, parameter, more, [secret, visible], sizes) in families {
        for size in sizes {
            bench.generated(&format!("{family}, {size}"), |name, _| {
                let Some(mut yosys) = bench.peer("yosys") else { return Ok(()) };
                let script = format!(
                    "read_verilog design.v; chparam -set {parameter} {size} {more}; prep -flatten; memory; techmap; \
                     dffunmap; setundef -zero; aigmap; opt_clean; write_aiger -symbols design.aig"
                );
                bench.write_text("design.v", text)?;
                if !yosys.args(["-q", "-p", &script]).current_dir(&bench.scratch).status()?.success() {
                    return Err(format!("Yosys cannot convert {name}").into());
                }
                compare(bench, name, &bench.scratch.join("design.aig"), secret, visible)
            })?;
        }
    }
    for (table, [id, file, property]) in bench.rows(["id", "files", "property"])? {
        let set = |name: &str| Some(property.split_once(name)?.1.split_once('}')?.0.replace(' ', ""));
        if let (true, Some(secret), Some(visible)) = (file.ends_with(".aig"), set("secret: {"), set("visible: {")) {
            compare(bench, &id, &table.with_file_name(file), &secret, &visible)?;
        }
    }
    Ok(())
}

fn compare(bench: &Bench, name: &str, model: &Path, secret: &str, visible: &str) -> Result<()> {
    let ours = bench.check(&[model], &format!("noninterference(M, secret: {{{secret}}}, visible: {{{visible}}})"))?;
    let mut writer = Command::new("python3");
    writer.arg(crate::root().join("../shared/benchmarks/two-copies")).arg(model).args([secret, visible, "miter.aig"]);
    let mut peers = Vec::new();
    if writer.current_dir(&bench.scratch).output()?.status.success() {
        let abc = |script| ("ABC", "berkeley-abc", script, vec!["-c".into(), format!("read miter.aig; {script}")]);
        let mut best: Option<Peer> = None;
        for (peer, program, mode, arguments) in [
            abc("lcorr; pdr"),
            ("rIC3", "rIC3", "ic3", ["-e", "ic3", "miter.aig"].map(String::from).to_vec()),
            abc("scorr; pdr"),
            abc("bmc3"),
        ] {
            let Some(mut command) = bench.peer(program) else { continue };
            // A method that is slower than the best so far need not finish.
            let limit = best.as_ref().filter(|it| it.answer.is_some()).map_or(f64::INFINITY, |it| it.run.wall + 0.1);
            let run = bench.measure_within(command.args(arguments), limit)?;
            let found = Peer { name: "best peer".into(), mode: format!("({peer} {mode})"), answer: answer(&run), run };
            let rank = |it: &Peer| (it.answer.is_none(), it.run.wall);
            best = Some(best.filter(|best| rank(best) <= rank(&found)).unwrap_or(found));
        }
        peers.extend(best);
    }
    bench.table.row(name, &ours, &peers);
    Ok(())
}

fn answer(run: &Measurement) -> Option<String> {
    let phrases =
        [("Property proved", "holds"), ("UNSAT", "holds"), ("was asserted", "violated"), ("SAT\n", "violated")];
    run.said(&phrases).filter(|_| run.code.is_some()).map(Into::into)
}
