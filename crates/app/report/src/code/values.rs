//! The story of a visible value that machine code makes depend on a secret.

use twinproof_checker::code::Leak;
use twinproof_model::wording::{a_few, in_prose};
use twinproof_model::{Expr, Pairs, evaluate};

use super::Teller;
use super::inputs::rows;
use crate::pairs::quoted;
use crate::{Section, Story, Table};

impl Teller<'_> {
    pub(super) fn interference(&self, pairs: &Pairs, visible: &[Expr], leak: &Leak) -> Story {
        let (program, mut table) = (pairs.program(), Table::new(["", "one run", "another run"]));
        self.inputs(leak).into_iter().for_each(|row| _ = table.row(row));
        let span = self.harness.place(leak.instruction).expect("it is an observation").span;
        let is_end = program.spans.last() == Some(&span);
        let when = if is_end { "at the end".into() } else { format!("at line {}", self.sources.line(span)) };
        let states = [0, 1].map(|run| self.harness.values_at(leak, run, program));
        let mut differing = Vec::new();
        for value in visible {
            if let [Ok(one), Ok(other)] = states.each_ref().map(|state| evaluate(value, &state[..]))
                && one != other
            {
                let name = differing.push_mut(quoted(value, self.sources)).trim_matches('`');
                for [name, one, other] in rows(name, [&one, &other], value.ty()) {
                    table.row([format!("{name} {when}"), one, other]);
                }
            }
        }
        let verb = if differing.len() == 1 { "depends" } else { "depend" };
        let summary = format!("{} {verb} on {} {when}.", in_prose(differing), a_few(self.blamed(leak)));
        Story::new(summary).with(Section::Table(table))
    }
}
