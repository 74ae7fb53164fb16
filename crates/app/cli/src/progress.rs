//! A line of progress on standard error, if that is a terminal.

use std::io::IsTerminal;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use twinproof::Budget;
use twinproof_report::printable;

/// Quicker work shows nothing.
const PERIOD: Duration = Duration::from_millis(200);

/// The line that is being shown.
static LINE: Mutex<Option<ProgressBar>> = Mutex::new(None);

fn current() -> MutexGuard<'static, Option<ProgressBar>> {
    LINE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Takes the line away although its work goes on.
pub fn silence() {
    if let Some(line) = current().take() {
        line.finish_and_clear();
        line.set_draw_target(ProgressDrawTarget::hidden());
    }
}

/// Shows what the budget says is established, for as long as `work` takes.
pub fn showing<T>(name: &str, budget: &Budget, work: impl FnOnce() -> T) -> T {
    if !std::io::stderr().is_terminal() {
        return work();
    }
    let (working, done) = channel::<()>();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            let style = ProgressStyle::with_template("{spinner} {elapsed} {wide_msg}").expect("the template is valid");
            let line = ProgressBar::new_spinner().with_style(style);
            *current() = Some(line.clone());
            while done.recv_timeout(PERIOD) == Err(RecvTimeoutError::Timeout) {
                let established = budget.established().map(|fact| format!(": {fact}")).unwrap_or_default();
                line.set_message(printable(&format!("{name}{established}")));
                line.tick();
            }
            line.finish_and_clear();
        });
        let _working = working;
        work()
    })
}
