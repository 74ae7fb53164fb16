//! Writing to the terminal and to files.

use std::collections::HashMap;
use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufRead, BufWriter, ErrorKind, IsTerminal, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use atomic_write_file::AtomicWriteFile;
use twinproof::{Error, Project};
use twinproof_formats::stream::MAX_LINE_BYTES;

use crate::descriptor::Descriptor;
use crate::escaping::Escaping;
use crate::pace::Paced;

static ENDS_WITH_THE_READER: AtomicBool = AtomicBool::new(false);

/// For a command that has no result but what it prints: once nobody reads that, the process ends.
pub fn end_with_the_reader() {
    ENDS_WITH_THE_READER.store(true, Ordering::Relaxed);
}

/// Makes a write past `ulimit -f` an error like a full disk. By default it kills the process.
pub fn survive_size_limits() {
    #[cfg(unix)]
    let _ = signal_hook::flag::register(signal_hook::consts::SIGXFSZ, std::sync::Arc::new(AtomicBool::new(false)));
}

/// Prints to standard output, with colours only where they are wanted. A reader that has gone away is no error.
pub fn say(text: &str) -> Result<(), Error> {
    let mut out = anstream::stdout().lock();
    quietly_closed(out.write_all(text.as_bytes()).and_then(|()| out.flush()))
}

/// The same for data, which anything but a terminal gets byte for byte.
pub fn emit(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Error> {
    emit_within(None, write)
}

/// The same, unless it takes longer than this.
pub fn emit_within(time: Option<Duration>, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Error> {
    quietly_closed(fill_stream(io::stdout().lock(), time, write))
}

fn fill(out: &mut dyn Write, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut buffered = BufWriter::new(out);
    write(&mut buffered).and_then(|()| buffered.flush())
}

fn fill_stream(
    out: impl Write + IsTerminal,
    time: Option<Duration>,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let is_terminal = out.is_terminal();
    let mut out = Paced::new(out, time, true);
    if is_terminal { fill(&mut Escaping::new(out), write) } else { fill(&mut out, write) }
}

/// The limit that ended the writing, if one did.
fn stopped(error: &io::Error) -> Option<Error> {
    error.get_ref()?.downcast_ref().copied().map(Error::Stopped)
}

fn quietly_closed(result: io::Result<()>) -> Result<(), Error> {
    match result {
        Err(error) if let Some(stopped) = stopped(&error) => Err(stopped),
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Error::usage(format!("cannot write the output: {error}")))
        }
        Err(_) if ENDS_WITH_THE_READER.load(Ordering::Relaxed) => std::process::exit(0),
        _ => Ok(()),
    }
}

/// Shows a screen and a prompt, and gives the next line that is typed, if there is one.
pub fn ask(screen: &str) -> Result<Option<String>, Error> {
    say(&format!("{screen}\n> "))?;
    let mut line = Vec::new();
    match io::stdin().lock().take(MAX_LINE_BYTES as u64).read_until(b'\n', &mut line) {
        Ok(0) => say("\n").map(|()| None),
        Ok(MAX_LINE_BYTES) => Err(Error::usage(format!("a line of the input is longer than {MAX_LINE_BYTES} bytes"))),
        Ok(_) => Ok(Some(String::from_utf8_lossy(&line).into_owned())),
        Err(error) => Err(Error::usage(format!("cannot read the input: {error}"))),
    }
}

pub fn complain(text: &str) {
    _ = anstream::stderr().write_all(text.as_bytes());
}

pub fn note(notes: &[&str]) {
    notes.iter().for_each(|note| complain(&format!("note: {note}\n")));
}

/// Refuses, before any work is done, a path that cannot be written or that would destroy input.
pub fn require_writable(path: &Path, project: &Project) -> Result<(), Error> {
    require_free(path, path.canonicalize().is_ok_and(|path| project.paths().contains(&path)))
}

/// The same for a command without a project.
pub fn require_free(path: &Path, is_input: bool) -> Result<(), Error> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let reason = match () {
        () if is_input => "it is one of the input files",
        () if path.is_dir() => "it is a folder",
        () if !folder.is_dir() => "its folder does not exist",
        () if let Some(descriptor) = Descriptor::named(path) => {
            return descriptor.open().map(drop).map_err(|error| unwritable(path, error));
        }
        () if is_special(path) => return Ok(()),
        // Replacing it would work all the same.
        () if path.metadata().is_ok_and(|old| old.permissions().readonly()) => "it is read-only",
        () => return draft(path).and_then(AtomicWriteFile::discard).map_err(|error| unwritable(path, error)),
    };
    Err(unwritable(path, reason))
}

/// Refuses options of which one would replace the file that another has written.
pub fn require_distinct(options: &[(&str, &Option<PathBuf>)]) -> Result<(), Error> {
    let mut taken = HashMap::new();
    for (option, path) in options.iter().filter_map(|(option, path)| Some((option, path.as_ref()?))) {
        let place = path.canonicalize().or_else(|_| std::path::absolute(path)).unwrap_or_else(|_| path.clone());
        let replaces = !is_stream(path);
        if let Some((earlier, also_replaces)) = taken.insert(place, (option, replaces))
            && (replaces || also_replaces)
        {
            return Err(Error::usage(format!("`{earlier}` and `{option}` name the same file")));
        }
    }
    Ok(())
}

pub fn create_folder(path: &Path) -> Result<(), Error> {
    std::fs::create_dir_all(path).map_err(|error| unwritable(path, error))
}

fn unwritable(path: &Path, reason: impl Display) -> Error {
    Error::usage(format!("cannot write `{}`: {reason}", path.display()))
}

/// A pipe or a device, which must not be replaced.
fn is_special(path: &Path) -> bool {
    path.exists() && !path.is_file()
}

/// Whether what is written to this path follows what is there, and does not replace it.
pub fn is_stream(path: &Path) -> bool {
    is_special(path) || Descriptor::named(path).is_some()
}

/// A file that takes the place of `path` once it is committed. On Linux it has no name until then, so not even a
/// process that is killed leaves it behind.
fn draft(path: &Path) -> io::Result<AtomicWriteFile> {
    AtomicWriteFile::open(path.canonicalize().unwrap_or_else(|_| path.to_owned()))
}

/// Writes a whole file in so much time, or leaves the old one as it was.
pub fn write_file(
    path: &Path,
    time: Option<Duration>,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<(), Error> {
    let result = if let Some(descriptor) = Descriptor::named(path) {
        descriptor.open().and_then(|file| fill_stream(file, time, write))
    } else if is_special(path) {
        File::create(path).and_then(|file| fill_stream(file, time, write))
    } else {
        draft(path)
            .and_then(|mut file| fill(&mut Paced::new(&mut file, time, false), write).and_then(|()| file.commit()))
    };
    result.map_err(|error| stopped(&error).unwrap_or_else(|| unwritable(path, error)))
}
