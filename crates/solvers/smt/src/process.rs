//! The conversation with a solver in a child process.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{ChildStdin, ChildStdout, Command};
use std::thread;

use twinproof_budget::Budget;
use twinproof_child::{Supervised, WATCH_PERIOD};
use twinproof_model::Halt;

use crate::backend::{Backend, Installation};

/// Z3 clears large tables as it starts, which takes half as long with fewer page faults.
const LARGE_PAGES: &str = "glibc.malloc.hugetlb=1:glibc.malloc.top_pad=33554432";
/// A longer answer counts as a crash.
const MAX_ANSWER_BYTES: u64 = 1 << 25;

pub struct Process {
    pub backend: Backend,
    child: Supervised,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    /// The solver echoes this after each batch of commands, so that no answer is taken for that of another.
    batches: u64,
}

impl Process {
    pub(crate) fn start(backend: Backend, budget: &Budget) -> Result<Self, Halt> {
        let own @ Installation { name, version: wanted, how_to_get_it, variable, .. } = backend.installation();
        let path = own.program();
        let unusable = |why: String| {
            let advice = format!("{how_to_get_it}, or set {variable} to its path");
            let reason = format!("it needs {name} {wanted}, and `{}` {why}: {advice}", path.display());
            budget.note_lack(&reason);
            Halt::Unsupported(reason)
        };
        let mut command = Command::new(&path);
        if std::env::var_os("GLIBC_TUNABLES").is_none() {
            command.env("GLIBC_TUNABLES", LARGE_PAGES);
        }
        let spawned = Supervised::spawn(command.args(own.arguments));
        let (child, input, output) = spawned.map_err(|error| unusable(format!("does not start ({error})")))?;
        let mut process = Self { backend, child, input, output: BufReader::new(output), batches: 0 };
        let answer = process.ask(&format!("{}(get-info :version)", own.prelude), budget)?.unwrap_or_default();
        let version = answer.strip_prefix("(:version \"").and_then(|rest| rest.split(['"', ' ']).next());
        match version.filter(|version| version.len() < 100) {
            Some(version) if version.split('.').next() == Some(wanted) => Ok(process),
            Some(version) => Err(unusable(format!("is version {version}"))),
            None => Err(unusable("does not tell its version".into())),
        }
    }

    /// What the commands print, or `None` after a crash or an error line. The process is then of no further use.
    pub fn ask(&mut self, commands: &str, budget: &Budget) -> Result<Option<String>, Halt> {
        self.batches += 1;
        let done = format!("done {}", self.batches);
        let answer = self.child.within(budget, || {
            self.input.write_all(format!("{commands}(echo \"{done}\")\n").as_bytes()).ok()?;
            read_up_to(&done, self.output.by_ref().take(MAX_ANSWER_BYTES))
        });
        if answer.is_none() && budget.status().is_ok() {
            // Ctrl-C can reach the child before it reaches the budget.
            thread::sleep(2 * WATCH_PERIOD);
        }
        budget.status()?;
        Ok(answer)
    }
}

fn read_up_to(done: &str, mut output: impl BufRead) -> Option<String> {
    let mut answer = String::new();
    loop {
        let start = answer.len();
        output.read_line(&mut answer).ok().filter(|length| *length > 0)?;
        // The standard has `echo` keep the quotes, and Z3 drops them.
        match answer[start..].trim().trim_matches('"') {
            line if line == done => return Some(answer[..start].trim().to_owned()),
            line if line.starts_with("(error") => return None,
            _ => {}
        }
    }
}
