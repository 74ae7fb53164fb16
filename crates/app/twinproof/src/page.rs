//! Outcomes as a page for a browser.

use twinproof_budget::Budget;
use twinproof_model::Check;
use twinproof_report::{Outcome, html};

use crate::{Project, on_large_stack};

impl Project {
    /// One self-contained HTML page for some of [`Self::checks`] with their outcomes. The budget is for its pictures.
    pub fn page(&self, results: &[(&Check, &Outcome)], budget: &Budget) -> String {
        on_large_stack(|| html::page(results, &self.sources, budget))
    }
}
