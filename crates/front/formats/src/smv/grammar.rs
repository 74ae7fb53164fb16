//! The operators of each tool, as its own parser ranks them.

use super::keywords::LTL_INFIXES;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Grammar {
    NuSmv,
    /// In a model's `SPEC` and `COMPUTE`.
    Ctl,
    /// In a model's `LTLSPEC`.
    Ltl,
    AutoHyper,
    /// Between AutoHyper's braces.
    AutoHyperAtom,
    HyperQb,
    HyperLasso,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Grouping {
    Left,
    Right,
    /// Two in a row need brackets.
    Never,
    /// Its right operand takes all operators from this one on, though its left one takes none.
    Greedy(&'static str),
}

use Grouping::*;

const COMPARISONS: &[&str] = &["=", "!=", "<", ">", "<=", ">="];

/// The rank of a prefix operator that binds tighter than any infix one.
pub const TIGHTEST: usize = 100;

impl Grammar {
    /// The infix operators, from the loosest.
    fn levels(self) -> &'static [(&'static [&'static str], Grouping)] {
        match self {
            Self::NuSmv | Self::Ctl | Self::Ltl => &[
                (&["->"], Right),
                (&["<->"], Left),
                (&["?"], Right),
                (&["|", "xor", "xnor"], Left),
                (&["&"], Left),
                (LTL_INFIXES, Left),
                (COMPARISONS, Left),
                (&["in"], Left),
                (&["union"], Left),
                (&[".."], Never),
                (&["<<", ">>"], Left),
                (&["+", "-"], Left),
                (&["*", "/", "mod"], Left),
                (&["::"], Left),
            ],
            Self::AutoHyper => &[
                (&["<->", "xor"], Never),
                (&["->"], Left),
                (&["|"], Left),
                (&["&"], Left),
                (&["U", "W", "M", "R"], Left),
            ],
            Self::AutoHyperAtom => {
                &[(&["|"], Left), (&["&"], Left), (COMPARISONS, Left), (&["-"], Left), (&["+"], Left), (&["*"], Left)]
            }
            Self::HyperQb => {
                &[(&["="], Right), (&["->"], Right), (&["|"], Left), (&["&"], Left), (&["U"], Right), (&["R"], Right)]
            }
            Self::HyperLasso => &[
                (&["?"], Never),
                (&["|"], Left),
                (&["&"], Left),
                (&["->", "<->"], Right),
                (COMPARISONS, Never),
                (&["U", "V"], Never),
                (&["in"], Left),
                (&["+", "-", "*", "union"], Left),
                // These two have no rank in its grammar, so its parser always reads on.
                (&["mod"], Greedy("+")),
                (&["xor"], Greedy("?")),
            ],
        }
    }

    pub fn infix(self, text: &str) -> Option<(usize, Grouping)> {
        if matches!(self, Self::NuSmv | Self::Ctl) && LTL_INFIXES.contains(&text) {
            return None;
        }
        self.levels().iter().enumerate().find(|(_, level)| level.0.contains(&text)).map(|(rank, level)| (rank, level.1))
    }

    /// The rank of the loosest infix operator that the right operand of this one may have.
    pub fn right_operand(self, rank: usize, grouping: Grouping) -> usize {
        match grouping {
            Left | Never => rank + 1,
            Right => rank,
            Greedy(loosest) => self.infix(loosest).map_or(0, |(rank, _)| rank),
        }
    }

    /// The rank of the loosest infix operator that its operand may have.
    pub fn prefix(self, text: &str) -> Option<usize> {
        match (self, text) {
            (Self::AutoHyperAtom, "!") => self.infix("=").map(|(rank, _)| rank),
            (_, "!" | "-" | "+") if self.is_of_model() => Some(TIGHTEST),
            (Self::AutoHyperAtom | Self::HyperLasso, "-") | (Self::HyperQb, "~") => Some(TIGHTEST),
            (Self::AutoHyper | Self::HyperLasso, "!") => Some(TIGHTEST),
            _ => None,
        }
    }

    pub fn is_of_model(self) -> bool {
        matches!(self, Self::NuSmv | Self::Ctl | Self::Ltl)
    }

    /// Whether `G`, `F` and `X` are read as in the files of formulas.
    pub fn is_temporal(self) -> bool {
        matches!(self, Self::AutoHyper | Self::HyperQb | Self::HyperLasso)
    }
}
