//! Z3 as a child process. It is killed when its budget ends and when it is dropped.

use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use twinproof_budget::Budget;
use twinproof_model::Halt;

/// The major version that Twinproof is tested with.
const VERSION: &str = "5";
const HOW_TO_GET_IT: &str = "install it with `pip install \"z3-solver==5.*\"`, or set TWINPROOF_Z3 to its path";
/// Z3 clears large tables as it starts, which takes half as long with fewer page faults.
const LARGE_PAGES: &str = "glibc.malloc.hugetlb=1:glibc.malloc.top_pad=33554432";
const WATCH_PERIOD: Duration = Duration::from_millis(5);
/// The solver echoes this after each batch of commands.
const DONE: &str = "@done";

pub(crate) struct Process {
    watched: Arc<Mutex<Watched>>,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
}

struct Watched {
    child: Child,
    /// Of the question under way.
    budget: Option<Budget>,
}

fn lock(watched: &Mutex<Watched>) -> MutexGuard<'_, Watched> {
    watched.lock().unwrap_or_else(PoisonError::into_inner)
}

/// In `TWINPROOF_Z3`, else beside our executable, else on `PATH`.
fn program() -> PathBuf {
    let name = format!("z3{}", std::env::consts::EXE_SUFFIX);
    let beside = || Some(std::env::current_exe().ok()?.with_file_name(&name)).filter(|path| path.is_file());
    let named = std::env::var_os("TWINPROOF_Z3").filter(|path| !path.is_empty());
    named.map(PathBuf::from).or_else(beside).unwrap_or_else(|| name.into())
}

impl Process {
    pub fn start(budget: &Budget) -> Result<Self, Halt> {
        let path = program();
        let unusable = |why: String| Halt::Unsupported(format!("it needs Z3 {VERSION}, and {why}: {HOW_TO_GET_IT}"));
        let mut command = Command::new(&path);
        command.arg("-in").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        if std::env::var_os("GLIBC_TUNABLES").is_none() {
            command.env("GLIBC_TUNABLES", LARGE_PAGES);
        }
        let spawned = command.spawn();
        let mut child = spawned.map_err(|error| unusable(format!("`{}` does not start ({error})", path.display())))?;
        let (input, output) = child.stdin.take().zip(child.stdout.take()).expect("both were piped");
        let watched = Arc::new(Mutex::new(Watched { child, budget: None }));
        let weak = Arc::downgrade(&watched);
        thread::spawn(move || {
            while let Some(watched) = weak.upgrade() {
                let mut watched = lock(&watched);
                if watched.budget.as_ref().is_some_and(|budget| budget.check().is_err()) {
                    _ = watched.child.kill();
                }
                drop(watched);
                thread::sleep(WATCH_PERIOD);
            }
        });
        let mut process = Self { watched, input, output: BufReader::new(output) };
        let answer = process.ask("(get-info :version)", budget)?.unwrap_or_default();
        match answer.split('"').nth(1) {
            Some(version) if version.split('.').next() == Some(VERSION) => Ok(process),
            Some(version) => Err(unusable(format!("`{}` is version {version}", path.display()))),
            None => Err(unusable(format!("`{}` does not tell its version", path.display()))),
        }
    }

    /// What the commands print, or `None` after a crash or an error line. The process is then of no further use.
    pub fn ask(&mut self, commands: &str, budget: &Budget) -> Result<Option<String>, Halt> {
        lock(&self.watched).budget = Some(budget.clone());
        let answer = self.exchange(commands);
        lock(&self.watched).budget = None;
        if answer.is_none() {
            // Ctrl-C reaches the child before it reaches the budget.
            thread::sleep(if budget.check().is_ok() { 2 * WATCH_PERIOD } else { Duration::ZERO });
        }
        budget.check()?;
        Ok(answer)
    }

    fn exchange(&mut self, commands: &str) -> Option<String> {
        self.input.write_all(format!("{commands}(echo \"{DONE}\")\n").as_bytes()).ok()?;
        let mut answer = String::new();
        loop {
            let start = answer.len();
            self.output.read_line(&mut answer).ok().filter(|length| *length > 0)?;
            match answer[start..].trim() {
                DONE => return Some(answer[..start].trim().to_owned()),
                line if line.starts_with("(error") => return None,
                _ => {}
            }
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let child = &mut lock(&self.watched).child;
        _ = child.kill();
        _ = child.wait();
    }
}
