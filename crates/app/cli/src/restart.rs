//! Replacing the process by a fresh copy of itself. That ends all its threads and frees all its memory, and keeps its
//! number, its arguments and its streams.

use std::fs::File;
use std::io::{self, BufReader};
use std::path::Path;
use std::time::SystemTime;

use serde::Serialize;
use serde::de::DeserializeOwned;

use twinproof::Error;

/// It has the number of a descriptor, behind which is what the process before has handed over.
const VARIABLE: &str = "TWINPROOF_HANDOVER";

/// Whether a fresh process would read the same from this path as one that began at that time.
pub fn can_read_again(path: &Path, began: SystemTime) -> bool {
    let is_unchanged = |file: std::fs::Metadata| file.is_file() && file.modified().is_ok_and(|time| time <= began);
    path.metadata().is_ok_and(is_unchanged)
}

/// Comes back only if it fails.
#[cfg(target_os = "linux")]
pub fn with(handover: &impl Serialize) -> io::Result<()> {
    use std::io::{BufWriter, Write};
    use std::os::fd::AsRawFd;
    use std::os::unix::process::CommandExt;

    use rustix::fs::{MemfdFlags, memfd_create};
    let file = File::from(memfd_create("handover", MemfdFlags::empty())?);
    let mut out = BufWriter::new(&file);
    serde_json::to_writer(&mut out, handover)?;
    out.flush()?;
    let mut arguments = std::env::args_os();
    let mut command = std::process::Command::new(std::env::current_exe()?);
    command.arg0(arguments.next().unwrap_or_default()).args(arguments);
    Err(command.env(VARIABLE, file.as_raw_fd().to_string()).exec())
}

#[cfg(not(target_os = "linux"))]
pub fn with(_: &impl Serialize) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

/// What the process before has handed over, if there was one. It can be taken once.
pub fn handover<T: DeserializeOwned>() -> Result<Option<T>, Error> {
    let Ok(number) = std::env::var(VARIABLE) else { return Ok(None) };
    let take = || -> io::Result<T> {
        let file = File::options().read(true).write(true).open(Path::new("/proc/self/fd").join(number))?;
        let handover = serde_json::from_reader(BufReader::new(&file))?;
        // The inherited descriptor stays open, and would keep the memory.
        file.set_len(0).map(|()| handover)
    };
    take().map(Some).map_err(|error| Error::Internal(format!("the results before a restart are lost: {error}")))
}
