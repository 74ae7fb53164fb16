//! The arguments of `unwinding`.

use twinproof_model::mu::{Formula, Respects, Unwinding};

use crate::arguments::Arguments;
use crate::{Checked, Elaborator};

impl<'a> Elaborator<'a, '_> {
    pub fn unwinding(&mut self, arguments: &Arguments<'a>) -> Checked<Formula> {
        let written = self.signature(arguments, 1, &["visible", "confidential", "respects", "admissible"])?[0];
        let system = self.event_system_of(written, &arguments.scope)?;
        self.require_listed(&system, arguments.span)?;
        let view = self.view(arguments, &system);
        let admissible = self.optional_set(arguments, "admissible", &system);
        let directions = [("forwards", true), ("backwards", false)];
        let forwards = self.required(arguments, "respects").and_then(|_| self.word(arguments, "respects", &directions));
        let (visible, confidential) = view?;
        for set in [&visible, &confidential].into_iter().chain(admissible.iter().flatten()) {
            self.require_whole(set, &[&system], arguments.span)?;
        }
        let respects = match (forwards?, arguments.get("admissible")) {
            (Some(true), Some(extra)) => {
                return self.fail(extra.span, "`admissible:` goes only with `respects: backwards`");
            }
            (Some(true), None) => Respects::Forwards,
            _ => Respects::Backwards { admissible: admissible? },
        };
        Ok(Unwinding { system, visible, confidential, respects }.formula())
    }
}
