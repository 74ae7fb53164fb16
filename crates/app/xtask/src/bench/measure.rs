//! The time and memory of a whole process.
//!
//! A process starts with the peak memory of its parent as its own. So each command is run by a fresh, small copy of this
//! program, which reports the figures.

use std::io::Write;
use std::process::{Command, Stdio};
use std::sync::mpsc::channel;
use std::time::{Duration, Instant};

use wait4::Wait4;

use crate::Result;

/// A command is run three times, unless it takes more seconds than this.
const REPEAT_BELOW: f64 = 2.0;

#[derive(Clone)]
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

    /// The verdict that goes with the first of these phrases that the output has.
    pub fn said(&self, endings: &[(&str, &'static str)]) -> Option<&'static str> {
        endings.iter().find(|(phrase, _)| self.output.contains(phrase)).map(|(_, verdict)| *verdict)
    }

    /// The verdict of a peer that prints `true` or `false`.
    pub fn printed_verdict(&self) -> Option<&str> {
        self.output.trim().parse().ok().map(|holds| if holds { "holds" } else { "violated" })
    }
}

/// The run with the median wall time. A run is killed after `limit` seconds.
pub fn median(command: &Command, limit: f64) -> Result<Measurement> {
    let mut runs = vec![once(command, limit)?];
    while runs.len() < 3 && runs[0].wall < REPEAT_BELOW.min(limit) {
        runs.push(once(command, limit)?);
    }
    runs.sort_by(|a, b| a.wall.total_cmp(&b.wall));
    Ok(runs.swap_remove(runs.len() / 2))
}

fn once(command: &Command, limit: f64) -> Result<Measurement> {
    let mut copy = Command::new(std::env::current_exe()?);
    copy.args(["measure", &limit.to_string()]).arg(command.get_program()).args(command.get_args()).stdin(Stdio::null());
    copy.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    // As the leader of a group, the copy can kill all that the command has started.
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut copy, 0);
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
    let code = ended.status.code().map_or("killed".into(), |code| code.to_string());
    std::io::stdout().flush()?;
    eprintln!("{wall} {cpu} {} {code}", ended.rusage.maxrss);
    #[cfg(unix)]
    rustix::process::kill_process_group(rustix::process::getpid(), rustix::process::Signal::KILL)?;
    Ok(())
}
