//! The script for Yosys. It runs no pass that optimises, since those choose a value for each `x`.
//!
//! All that it takes from the user are identifiers and numbers, and each is checked here.

use crate::verilog::is_identifier;

/// The file that the script writes.
pub const NETLIST: &str = "netlist.json";

/// The name of the file with this number, in the folder where Yosys runs.
pub fn file_name(number: usize) -> String {
    format!("twinproof_source_{number}")
}

/// A number of Verilog, or a string in quotes as the number that it stands for.
fn constant(text: &str) -> Option<String> {
    if let Some(string) = text.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).filter(|it| !it.is_empty()) {
        let digits: String = string.bytes().map(|byte| format!("{byte:02x}")).collect();
        return Some(format!("{}'h{digits}", 8 * string.len()));
    } else if let Ok(number) = text.parse::<i32>() {
        return Some(format!("32'sh{number:08x}"));
    }
    let (width, value) = text.split_once('\'')?;
    let digits = value.trim_start_matches(['s', 'S']).strip_prefix(['b', 'B', 'o', 'O', 'd', 'D', 'h', 'H'])?;
    let is_number = !digits.is_empty() && digits.chars().all(|c| c.is_ascii_hexdigit() || c == '_');
    (is_number && (width.is_empty() || width.parse::<u16>().is_ok())).then(|| text.to_owned())
}

/// The text of a file that makes these definitions, each `NAME` or `NAME=TEXT`.
pub fn definitions(all: &[String]) -> Result<String, String> {
    let line = |written: &String| {
        let (name, text) = written.split_once('=').unwrap_or((written, "1"));
        let is_plain = is_identifier(name) && !text.contains(['\n', '\r']) && !text.ends_with('\\');
        is_plain
            .then(|| format!("`define {name} {text}\n"))
            .ok_or_else(|| format!("`{written}` is no `NAME` or `NAME=TEXT`"))
    };
    all.iter().map(line).collect()
}

/// `files` has the number of each file to read, and whether it is SystemVerilog. A parameter is `NAME=VALUE`.
pub fn script(files: &[(usize, bool)], top: &str, parameters: &[String]) -> Result<String, String> {
    if !is_identifier(top) {
        return Err(format!("the top module must have a plain name, and `{top}` is none"));
    }
    let read = |(number, is_sv): &(usize, bool)| {
        format!("read_verilog -defer{} {}\n", if *is_sv { " -sv" } else { "" }, file_name(*number))
    };
    let mut script: String = files.iter().map(read).collect();
    let mut changes = String::new();
    for written in parameters {
        let pair = written.split_once('=').and_then(|(name, value)| Some((name, constant(value)?)));
        let Some((name, value)) = pair.filter(|(name, _)| is_identifier(name)) else {
            return Err(format!("`{written}` is no `NAME=VALUE` with a number, or with a string in quotes"));
        };
        changes += &format!(" -set {name} {value}");
    }
    if !changes.is_empty() {
        script += &format!("chparam{changes} $abstract\\{top}\n");
    }
    // `rename` gives each register cell the name of its `reg`, which other wires would share after `flatten`.
    Ok(script
        + &format!(
            "hierarchy -check -top {top}\n\
             attrmap -remove parallel_case\n\
             proc -norom -noopt\n\
             rename -wire t:$*dff* t:$*latch*\n\
             setattr -mod -unset keep_hierarchy\n\
             setattr -unset keep_hierarchy\n\
             flatten -wb\n\
             write_json {NETLIST}\n"
        ))
}
