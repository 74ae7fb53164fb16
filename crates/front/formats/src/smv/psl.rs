//! Finds the end of a `PSLSPEC`: operands and operators by turns, up to a `;`. Brackets need only match.

use twinproof_source::Diagnostic;

use super::Read;
use super::keywords::CTL_PREFIXES;
use super::lexer::{Kind, Token};
use super::terms::Parser;

/// The others, such as `next_event`, have brackets after them, and so pass for operands.
const PREFIXES: [&str; 10] = ["!", "-", "+", "always", "never", "eventually", "next", "X", "F", "G"];

const INFIX_WORDS: [&str; 11] =
    ["until", "until_", "before", "before_", "abort", "in", "union", "xor", "xnor", "mod", "IN"];

/// An operator such as `|=>` is several tokens of these characters.
const INFIX_CHARACTERS: &str = "&|^=<>+-*/%.";

fn is_infix_symbol(Token { kind, text, .. }: Token) -> bool {
    kind == Kind::Symbol && (matches!(text, "!=" | "::") || text.chars().all(|c| INFIX_CHARACTERS.contains(c)))
}

fn closing(opening: &str) -> Option<&'static str> {
    let pairs = [("(", ")"), ("[", "]"), ("{", "}"), ("case", "esac")];
    pairs.into_iter().find(|pair| pair.0 == opening).map(|pair| pair.1)
}

impl Parser<'_> {
    /// Passes over a formula and its `;`.
    pub fn pass_psl(&mut self) -> Read<()> {
        // Each `?` and each quantifier is followed by one `:`.
        let mut colons = 0;
        loop {
            while self.eat("forall") || self.eat("forany") {
                colons += 1;
            }
            if PREFIXES.contains(&self.peek().text) || CTL_PREFIXES.contains(&self.peek().text) {
                self.advance();
                continue;
            }
            self.pass_psl_operand()?;
            if colons == 0 && self.eat(";") {
                return Ok(());
            } else if colons > 0 && self.eat(":") {
                colons -= 1;
            } else if self.eat("?") {
                colons += 1;
            } else if INFIX_WORDS.contains(&self.peek().text) {
                self.advance();
                self.pass_strength();
            } else if is_infix_symbol(self.peek()) {
                while is_infix_symbol(self.peek()) {
                    self.advance();
                }
            } else {
                return Err(self.unfinished_psl(if colons == 0 { "an operator or `;`" } else { "an operator or `:`" }));
            }
        }
    }

    fn pass_psl_operand(&mut self) -> Read<()> {
        if closing(self.peek().text).is_none() {
            if self.peek().kind == Kind::Symbol || self.is_at_section() {
                return Err(self.unfinished_psl("an expression"));
            }
            self.advance();
        } else {
            self.pass_brackets()?;
        }
        self.pass_strength();
        while matches!(self.peek().text, "(" | "[" | "{") {
            self.pass_brackets()?;
            self.pass_strength();
        }
        Ok(())
    }

    /// The `!` or `!_` that marks a strong operator.
    fn pass_strength(&mut self) {
        if self.eat("!") {
            self.eat("_");
        }
    }

    fn pass_brackets(&mut self) -> Read<()> {
        let mut open = Vec::from_iter(closing(self.advance().text));
        while let Some(&awaited) = open.last() {
            let text = self.peek().text;
            if text == awaited {
                open.pop();
            } else if self.is_at_section() || matches!(text, ":=" | ")" | "]" | "}" | "esac") {
                return Err(self.unfinished_psl(&format!("`{awaited}`")));
            }
            open.extend(closing(self.advance().text));
        }
        Ok(())
    }

    fn unfinished_psl(&self, wanted: &str) -> Diagnostic {
        self.unexpected(wanted).help("a `PSLSPEC` is one formula and a `;`, as in `PSLSPEC always (p -> next q);`")
    }
}
