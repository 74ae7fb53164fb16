//! What Verilog means here, and how its files are found.

use std::fs;

use crate::support::{folder_with, run};

const LEAKS: &str = "noninterference(M, secret: {key}, visible: {out})";

#[test]
fn each_construct_leaks_what_it_does_in_a_simulator() {
    for (body, code, said) in [
        ("always @* begin out = 1'bx; if (go) out = 0; if (out && !go) out = key; end", 1, "x of line"),
        ("always @* (* parallel_case *) casez ({go, 1'b1}) 2'b?1: out = 0; 2'b1?: out = key; endcase", 0, ""),
        ("always @* (* parallel_case *) casez ({go, 1'b1}) 2'b1?: out = key; 2'b?1: out = 0; endcase", 1, ""),
        ("always @* if (go) out = key;", 1, "cycle 0"),
        ("reg kept; always @(posedge clk) kept <= key; always @* out = kept; always @* assume (0);", 1, "kept"),
        ("wire gated = clk & key; initial out = 0; always @(posedge gated) out <= 1;", 1, "cycle 1"),
        ("wire gated = clk & go; initial out = 0; always @(posedge gated) out <= key & !go;", 0, ""),
        ("always @(posedge clk or posedge key) if (key) out <= 0; else out <= 1;", 1, ""),
        ("reg row [0:2]; always @(posedge clk) begin row[3] <= key; out <= row[{go, 1'b0}]; end", 0, ""),
        ("wire open; always @* out = open & go;", 0, "Nothing drives `open`"),
        ("reg half; always @(posedge clk) half <= !half; always @(posedge half) out <= go;", 2, "no clock input"),
        ("wire knot = knot ^ key; always @* out = knot;", 2, "depends on itself"),
        ("wire both; assign both = !go; assign both = !key; always @* out = both;", 2, "more than one driver"),
        ("missing part (key);", 2, "give the file of that module"),
        ("always @* out = ;", 2, "m.sv:2"),
    ] {
        let folder =
            folder_with("m.sv", format!("module m (input clk, go, key, output reg out);\n{body}\nendmodule\n"));
        let (found, output) = run(folder.path(), &["check", "m.sv", "-e", LEAKS], "");
        assert!(found == code && output.contains(said), "{body} gives {found}:\n{output}");
    }
}

#[test]
fn operators_have_the_widths_and_signs_of_verilog() {
    let outputs = [
        ("p + q", "a.p as int + a.q as int"),
        ("s * t", "(a.s as int * a.t as int + 256) % 256"),
        ("s >>> q", "(a.s as int >> a.q) & 255"),
        ("p << q[1:0]", "a.p as int << (a.q % 4)"),
        ("s < t", "if a.s < a.t { 1 } else { 0 }"),
        ("s < q", "if (a.s as int & 15) < a.q as int { 1 } else { 0 }"),
        ("p / (q | 1)", "a.p / (a.q | 1)"),
        ("p ** 2", "a.p as int * a.p as int"),
        ("p[q[0] +: 2]", "(a.p >> (a.q % 2)) % 4"),
    ];
    let lines: String = (0..).zip(outputs).map(|(at, (value, _))| format!("wire [7:0] y{at} = {value};\n")).collect();
    let folder = folder_with("m.v", format!("module m (input [3:0] p, q, input signed [3:0] s, t);\n{lines}endmodule"));
    let check = |(at, (_, value))| format!("check c{at}: forall a in M :: always a.y{at} == ({value});\n");
    fs::write(folder.path().join("m.twin"), String::from_iter((0..).zip(outputs).map(check))).unwrap();
    let (code, output) = run(folder.path(), &["check", "m.v", "m.twin"], "");
    assert_eq!(code, 0, "{output}");
}

#[test]
fn options_choose_the_design_and_no_name_becomes_a_command() {
    let name = "a; b \"c\".v";
    let folder = folder_with(
        name,
        "`include \"mode.vh\"
        module quiet (input key, output out); assign out = 0; endmodule
        module m #(parameter AT = 0) (input key, output out);
            reg table_ [0:1]; initial $readmemb(\"table.txt\", table_);
            assign out = key & (table_[AT] | `MODE);
        endmodule",
    );
    fs::create_dir(folder.path().join("headers")).unwrap();
    fs::write(folder.path().join("headers/mode.vh"), b"// caf\xe9\n`ifndef MODE\n`define MODE 0\n`endif\n").unwrap();
    fs::write(folder.path().join("table.txt"), "0\n1\n").unwrap();
    for (options, code, said) in [
        ("-I headers", 2, "no other instantiates `quiet` and `m`"),
        ("--top m", 2, "mode.vh"),
        ("-I headers --top m", 0, "of `m`"),
        ("-I headers --top m -D MODE", 1, ""),
        ("-I headers --top m -P AT=1", 1, ""),
        ("-I headers --top m -P AT=1;x", 2, "is no `NAME=VALUE`"),
        ("-I headers --top m -P TO=1", 2, "TO"),
        ("-I headers --top quite", 2, "did you mean `quiet`"),
    ] {
        let arguments: Vec<&str> = ["check", name, "-e", LEAKS].into_iter().chain(options.split(' ')).collect();
        let (found, output) = run(folder.path(), &arguments, "");
        assert!(found == code && output.contains(said), "{options} gives {found}:\n{output}");
    }
}
