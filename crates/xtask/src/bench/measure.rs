//! The time and memory of a whole process.

use std::io::Read;
use std::process::{Command, Stdio};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::{Duration, Instant};

use wait4::Wait4;

use crate::Result;

const TIME_LIMIT: Duration = Duration::from_secs(30);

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
}

/// The run with the median wall time.
pub fn measure(command: &mut Command) -> Result<Measurement> {
    let mut runs = vec![once(command)?];
    while runs.len() < 3 && runs[0].wall < REPEAT_BELOW {
        runs.push(once(command)?);
    }
    runs.sort_by(|a, b| a.wall.total_cmp(&b.wall));
    Ok(runs.swap_remove(runs.len() / 2))
}

fn once(command: &mut Command) -> Result<Measurement> {
    let started = Instant::now();
    let mut child = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
    let (mut pipe, (sender, receiver)) = (child.stdout.take().expect("it was piped"), channel());
    std::thread::spawn(move || {
        let mut bytes = Vec::new();
        _ = pipe.read_to_end(&mut bytes);
        _ = sender.send(String::from_utf8_lossy(&bytes).into_owned());
    });
    let output = receiver.recv_timeout(TIME_LIMIT);
    if output == Err(RecvTimeoutError::Timeout) {
        child.kill()?;
    }
    let ended = child.wait4()?;
    Ok(Measurement {
        wall: started.elapsed().as_secs_f64(),
        cpu: (ended.rusage.utime + ended.rusage.stime).as_secs_f64(),
        megabytes: ended.rusage.maxrss as f64 / 1e6,
        code: ended.status.code(),
        output: output.unwrap_or_default(),
    })
}
