//! NuSMV's models, and the HyperLTL formulas that AutoHyper, HyperQB and HyperLasso check on them.

mod flatten;
mod formula;
mod grammar;
mod lexer;
mod modules;
mod names;
mod operators;
mod terms;
mod values;

pub use formula::{Dialect, read_formula};
use twinproof_model::Program;
use twinproof_source::{Diagnostic, FileId};

/// How deep an expression may nest, and how deep modules may.
const MAX_DEPTH: usize = 1000;

type Read<T> = Result<T, Diagnostic>;

/// The program has a [`Program::machine`].
pub fn read(file: FileId, text: &str) -> Result<Program, Diagnostic> {
    flatten::flatten(&modules::parse(file, text)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_assignment_cannot_read_its_own_result() {
        let assign = |text: &str| {
            read(FileId::default(), &format!("MODULE main VAR x: 0..1; y: 0..1; DEFINE d := x = 0; ASSIGN {text};"))
        };
        for text in [
            "init(x) := 1 - x",
            "init(x) := case x = 0 : 1; TRUE : 0; esac",
            "x := case y = 0 : 0; d : 1; TRUE : 0; esac",
            "next(x) := {0, next(d) ? 1 : 0}",
        ] {
            assert!(assign(text).err().unwrap().message.contains("depends on itself"), "{text}");
        }
        assert!(assign("next(x) := case d : {0, 1}; next(y) = 0 : 0..1; esac").is_ok());
    }
}
