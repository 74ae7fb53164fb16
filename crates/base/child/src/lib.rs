//! A child process that cannot outlast its budget or its owner, and whose memory counts as ours.

use std::io;
use std::path::PathBuf;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::sync::atomic::Ordering;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError, Weak};
use std::thread;
use std::time::Duration;

use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System};
use twinproof_budget::{Budget, CHILD_MEMORY};

pub const WATCH_PERIOD: Duration = Duration::from_millis(5);
/// Its memory is read once in so many periods.
const MEMORY_PERIODS: u64 = 4;

/// The path in this variable, else the program beside our executable, else its name, for `PATH`.
pub fn locate(name: &str, variable: &str) -> PathBuf {
    let name = format!("{name}{}", std::env::consts::EXE_SUFFIX);
    // pipx and uv start it through a link, which not every system resolves.
    let own_path = || std::env::current_exe()?.canonicalize();
    let beside = || Some(own_path().ok()?.with_file_name(&name)).filter(|path| path.is_file());
    let named = std::env::var_os(variable).filter(|path| !path.is_empty());
    named.map(PathBuf::from).or_else(beside).unwrap_or_else(|| name.into())
}

/// It must be dropped by the thread that started it.
pub struct Supervised(Arc<Mutex<Watched>>);

struct Watched {
    child: Child,
    /// Of the work under way.
    budget: Option<Budget>,
    /// Its share of [`CHILD_MEMORY`], until it has ended.
    resident: Option<u64>,
}

fn lock(watched: &Mutex<Watched>) -> MutexGuard<'_, Watched> {
    watched.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Supervised {
    pub fn spawn(command: &mut Command) -> io::Result<(Self, ChildStdin, ChildStdout)> {
        #[cfg(target_os = "linux")]
        tie_to_this_thread(command);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let (input, output) = child.stdin.take().zip(child.stdout.take()).expect("both were piped");
        let watched = Arc::new(Mutex::new(Watched { child, budget: None, resident: Some(0) }));
        let weak = Arc::downgrade(&watched);
        thread::spawn(move || watch(&weak));
        Ok((Self(watched), input, output))
    }

    /// Kills the child if the budget ends during the work, which ends any wait on its pipes.
    pub fn within<T>(&self, budget: &Budget, work: impl FnOnce() -> T) -> T {
        lock(&self.0).budget = Some(budget.clone());
        let result = work();
        lock(&self.0).budget = None;
        result
    }

    /// Waits for the end of a child that has closed its output.
    pub fn has_succeeded(&self) -> io::Result<bool> {
        loop {
            let mut watched = lock(&self.0);
            if let Some(status) = watched.child.try_wait()? {
                watched.account(None);
                return Ok(status.success());
            }
            drop(watched);
            thread::sleep(WATCH_PERIOD / 16);
        }
    }
}

/// Gives the child a process group, so that what it starts can be killed with it, and has the kernel kill it when
/// this thread ends, in whatever way.
#[cfg(target_os = "linux")]
#[expect(unsafe_code)]
fn tie_to_this_thread(command: &mut Command) {
    use std::os::unix::process::CommandExt;

    use rustix::process::{Signal, set_parent_process_death_signal};
    // SAFETY: between `fork` and `exec` this makes one system call, and neither allocates nor locks.
    unsafe { command.process_group(0).pre_exec(|| Ok(set_parent_process_death_signal(Some(Signal::KILL))?)) };
}

fn watch(watched: &Weak<Mutex<Watched>>) {
    let mut system = LazyLock::new(System::new);
    for period in 1u64.. {
        thread::sleep(WATCH_PERIOD);
        let Some(watched) = watched.upgrade() else { return };
        let resident = period.is_multiple_of(MEMORY_PERIODS).then(|| {
            let (id, memory) =
                (Pid::from_u32(lock(&watched).child.id()), ProcessRefreshKind::nothing().without_tasks().with_memory());
            let Ok(system) = &mut *system else { return 0 };
            system.refresh_processes_specifics(ProcessesToUpdate::Some(&[id]), true, memory);
            system.process(id).map_or(0, sysinfo::Process::memory)
        });
        let mut watched = lock(&watched);
        if watched.budget.as_ref().is_some_and(|budget| budget.status().is_err()) {
            watched.end();
        } else if resident.is_some() && watched.resident.is_some() {
            watched.account(resident);
        }
    }
}

impl Watched {
    fn account(&mut self, resident: Option<u64>) {
        let before = std::mem::replace(&mut self.resident, resident);
        CHILD_MEMORY.fetch_add(resident.unwrap_or(0).wrapping_sub(before.unwrap_or(0)), Ordering::Relaxed);
    }

    fn end(&mut self) {
        // Once it has been waited for, its number may be another's.
        if self.resident.is_some() {
            #[cfg(target_os = "linux")]
            let _ = rustix::process::kill_process_group(
                rustix::process::Pid::from_child(&self.child),
                rustix::process::Signal::KILL,
            );
            _ = self.child.kill();
            _ = self.child.wait();
            self.account(None);
        }
    }
}

impl Drop for Supervised {
    fn drop(&mut self) {
        lock(&self.0).end();
    }
}
