//! The words that a model cannot use as names.

use twinproof_source::Diagnostic;

use super::lexer::Token;

pub const SECTIONS: [&str; 25] = [
    "MODULE",
    "VAR",
    "IVAR",
    "FROZENVAR",
    "DEFINE",
    "CONSTANTS",
    "ASSIGN",
    "INIT",
    "INVAR",
    "TRANS",
    "FAIRNESS",
    "JUSTICE",
    "SPEC",
    "CTLSPEC",
    "LTLSPEC",
    "INVARSPEC",
    "PSLSPEC",
    "COMPUTE",
    "COMPASSION",
    "ISA",
    "MDEFINE",
    "PRED",
    "MIRROR",
    "PREDICATES",
    "FUN",
];

pub const CTL_PREFIXES: &[&str] = &["EX", "AX", "EF", "AF", "EG", "AG"];
/// A range follows each.
pub const BOUNDED_CTL_PREFIXES: &[&str] = &["EBF", "ABF", "EBG", "ABG"];
pub const LTL_PREFIXES: &[&str] = &["X", "F", "G", "Y", "Z", "O", "H"];
pub const LTL_INFIXES: &[&str] = &["U", "V", "S", "T"];

/// `abs`, `min` and `max` are missing, since NuSMV 2.5 has them as names.
pub const FUNCTIONS: &[&str] = &[
    "next", "bool", "word1", "toint", "count", "signed", "unsigned", "extend", "resize", "sizeof", "uwconst",
    "swconst", "READ", "WRITE",
];

const OF_CTL: [&[&str]; 3] = [CTL_PREFIXES, BOUNDED_CTL_PREFIXES, &["A", "E", "BU"]];
const OF_LTL: [&[&str]; 2] = [LTL_PREFIXES, LTL_INFIXES];
const OTHERS: [&[&str]; 5] = [
    FUNCTIONS,
    &["TRUE", "FALSE", "self", "init", "case", "esac", "mod", "union", "in", "xor", "xnor"],
    &["boolean", "word", "Word", "array", "of", "process"],
    &["NAME", "IN", "MIN", "MAX"],
    &["CONSTRAINT", "SIMPWFF", "NEXTWFF", "CTLWFF", "LTLWFF", "COMPWFF", "COMPID"],
];

fn is_among(groups: &[&[&str]], word: &str) -> bool {
    groups.iter().any(|group| group.contains(&word))
}

/// Whether NuSMV reserves a word that starts no section.
pub fn is_keyword(word: &str) -> bool {
    is_among(&OF_CTL, word) || is_among(&OF_LTL, word) || is_among(&OTHERS, word)
}

/// The error for a keyword where it has no meaning.
pub fn misplaced(Token { text, span, .. }: Token) -> Diagnostic {
    let rename = format!("a name needs another spelling, such as `{text}_`");
    let help = match text {
        "init" | "next" => format!("`{text}(x) := ...;` stands under `ASSIGN`, and {rename}"),
        "bool" => format!("the type is `boolean`, and {rename}"),
        _ if is_among(&OF_CTL, text) => format!("it is an operator of `SPEC`, and {rename}"),
        _ if is_among(&OF_LTL, text) => format!("it is an operator of `LTLSPEC`, and {rename}"),
        _ => rename,
    };
    Diagnostic::new(span, format!("`{text}` is a keyword of NuSMV, and cannot stand here")).help(help)
}
