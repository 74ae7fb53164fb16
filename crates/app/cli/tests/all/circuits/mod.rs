//! Circuits, from Verilog to the waveform, and the engine on gates beside the others.

mod formulas;
mod verilog;

use crate::support::{folder_with, repository, run};

#[test]
fn a_leak_is_told_by_its_path_and_written_as_a_waveform() {
    let folder = folder_with("lock.v", std::fs::read(repository().join("examples/hardware/lock.v")).unwrap());
    let property = "noninterference(M, secret: {code}, visible: {done}, reset: reset)";
    let (code, output) = run(folder.path(), &["check", "lock.v", "-e", property, "--vcd", "leak.vcd"], "");
    assert_eq!(code, 1);
    insta::assert_snapshot!(output);

    let dump = std::fs::read(folder.path().join("leak.vcd")).unwrap();
    let mut parser = vcd::Parser::new(&dump[..]);
    let header = parser.parse_header().unwrap();
    let done = ["first", "second"].map(|run| header.find_var(&["twinproof", run, "done"]).unwrap().code);
    let (mut time, mut rises) = (0, Vec::new());
    for command in parser {
        match command.unwrap() {
            vcd::Command::Timestamp(now) => time = now,
            vcd::Command::ChangeScalar(code, vcd::Value::V1) if done.contains(&code) => rises.push(time),
            _ => {}
        }
    }
    assert_eq!(rises, [30]);
}

#[test]
fn a_property_that_would_mislead_is_refused() {
    let design = "module d (input clk, rst, go, input [7:4] key, input [0:3] up, output reg [3:0] out);
        reg [3:0] fixed = 0, fuse, cleared; wire [3:0] mixed = key ^ fuse; reg [3:0] store [0:1];
        always @(posedge clk) begin
            fixed <= key; fuse <= fuse; cleared <= rst ? 0 : cleared; store[go] <= store[0];
            out <= {key[7], up[0], store[1][0], 1'b0};
        end
    endmodule";
    let folder = folder_with("d.v", design);
    for (arguments, code, said) in [
        ("secret: {key[7]}, visible: {out}", 1, "depends on `key[7]`"),
        ("secret: {key[6]}, visible: {out}", 0, "learns nothing"),
        ("secret: {key}, visible: {out[2], out[1]}", 0, "learns nothing"),
        ("secret: {up[0]}, visible: {out[2]}", 1, "in cycle 1"),
        ("secret: {key}, visible: {out}, assume: key[7] == 0", 0, "for as long as"),
        ("secret: {store[0]}, visible: {out}", 1, "depends on `store[0]`"),
        ("secret: {key}, visible: {out[4]}", 2, "only the bits 0 to 3"),
        ("secret: {kye}, visible: {out}", 2, "did you mean `key`"),
        ("secret: {mixed}, visible: {out}", 2, "is computed from other signals"),
        ("secret: {fixed}, visible: {out}", 2, "starts with a fixed value"),
        ("secret: {clk}, visible: {out}", 2, "is a clock"),
        ("secret: {cleared}, visible: {out}, reset: rst", 2, "the reset overwrites"),
        ("secret: {key}, visible: {out}, assume: key == 3", 2, "cannot differ"),
        ("secret: {key}, visible: {out}, reset: rst, assume: !rst", 2, "could not fail"),
        ("secret: {fuse}, visible: {out}", 0, "at power-up are secret"),
    ] {
        let (found, output) =
            run(folder.path(), &["check", "d.v", "-e", &format!("noninterference(M, {arguments})")], "");
        assert!(found == code && output.contains(said), "{arguments} gives {found}:\n{output}");
    }
}

#[test]
fn a_circuit_has_formulas_and_nothing_about_events() {
    let folder = folder_with("m.btor2", include_str!("../../inputs/latch.btor2"));
    for (property, code, said) in [
        ("reachable(M, condition: out == 5 && open)", 0, "is met in cycle"),
        ("forall a in M :: always (a.open && a.key[0] ==> next a.\"out\" % 2 == 1)", 0, "the condition holds"),
        ("forall a in M :: always eventually a.open", 1, "repeats from here"),
        ("forall a in M :: exists b in M :: always (b.out == a.out && b.open)", 0, "the condition holds"),
        ("forall a in M :: always 8 / a.key > 0", 2, "division by zero"),
        ("forall a in M :: always a.core.key == 0", 2, "no value named `core.key`"),
        ("forall a in M :: always !a.final", 2, "no `final` states"),
        ("opacity(M, secret: open)", 2, "is a circuit"),
        ("forall a in M || M :: always true", 2, "is a circuit"),
    ] {
        let (found, output) = run(folder.path(), &["check", "m.btor2", "-e", property], "");
        assert!(found == code && output.contains(said), "{property} gives {found}:\n{output}");
    }
    assert_eq!(run(folder.path(), &["simulate", "m.btor2"], "").0, 2);
}
