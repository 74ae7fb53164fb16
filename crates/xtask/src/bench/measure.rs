//! The time and memory of a whole process.
//!
//! A process starts with the peak memory of its parent as its own. So each command is run by a fresh, small copy of this
//! program, which reports the figures.

use std::process::{Command, Stdio};
use std::sync::mpsc::channel;
use std::time::{Duration, Instant};

use wait4::Wait4;

use crate::Result;

/// The task that makes this program such a copy.
pub const TASK: &str = "measure";

const TIME_LIMIT: f64 = 30.0;

/// A command is run three times, unless it takes more seconds than this.
const REPEAT_BELOW: f64 = 2.0;

pub struct Measurement {
    pub wall: f64,
    pub cpu: f64,
    pub megabytes: f64,
    /// `None` if it was killed at the time limit.
    pub code: Option<i32>,
    pub output: String,
}

impl Measurement {
    /// The verdict that Twinproof's exit code stands for.
    pub fn verdict(&self) -> Option<&'static str> {
        ["holds", "violated"].get(self.code? as usize).copied()
    }

    /// The verdict of a peer that prints `true` or `false`.
    pub fn printed_verdict(&self) -> Option<&'static str> {
        self.output.trim().parse().ok().map(|holds| if holds { "holds" } else { "violated" })
    }
}

/// The run with the median wall time.
pub fn measure(command: &mut Command) -> Result<Measurement> {
    measure_within(command, None)
}

/// The same with a time limit of so many seconds in place of the usual one.
pub fn measure_within(command: &mut Command, limit: Option<f64>) -> Result<Measurement> {
    let limit = limit.unwrap_or(TIME_LIMIT);
    let mut runs = vec![once(command, limit)?];
    while runs.len() < 3 && runs[0].wall < REPEAT_BELOW.min(limit) {
        runs.push(once(command, limit)?);
    }
    runs.sort_by(|a, b| a.wall.total_cmp(&b.wall));
    Ok(runs.swap_remove(runs.len() / 2))
}

fn once(command: &Command, limit: f64) -> Result<Measurement> {
    let mut copy = Command::new(std::env::current_exe()?);
    copy.arg(TASK).arg(limit.to_string()).arg(command.get_program()).args(command.get_args()).stdin(Stdio::null());
    copy.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    let ended = copy.current_dir(command.get_current_dir().unwrap_or(".".as_ref())).output()?;
    let report = String::from_utf8_lossy(&ended.stderr);
    let [wall, cpu, bytes, code] = report.split_whitespace().collect::<Vec<_>>()[..] else { return Err(report.into()) };
    let output = String::from_utf8_lossy(&ended.stdout).into_owned();
    Ok(Measurement {
        wall: wall.parse()?,
        cpu: cpu.parse()?,
        megabytes: bytes.parse::<f64>()? / 1e6,
        code: code.parse().ok(),
        output,
    })
}

/// Runs a command, passes its output on, and prints its figures to standard error.
pub fn run_and_report(limit: f64, program: &str, arguments: &[String]) -> Result<()> {
    let started = Instant::now();
    let mut child = Command::new(program).args(arguments).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
    let (mut pipe, (sender, receiver)) = (child.stdout.take().expect("it was piped"), channel());
    std::thread::spawn(move || sender.send(std::io::copy(&mut pipe, &mut std::io::stdout())));
    if receiver.recv_timeout(Duration::from_secs_f64(limit)).is_err() {
        child.kill()?;
    }
    let ended = child.wait4()?;
    let (wall, cpu) = (started.elapsed().as_secs_f64(), (ended.rusage.utime + ended.rusage.stime).as_secs_f64());
    eprintln!(
        "{wall} {cpu} {} {}",
        ended.rusage.maxrss,
        ended.status.code().map_or("killed".into(), |code| code.to_string())
    );
    Ok(())
}
