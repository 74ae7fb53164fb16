//! Writing to the terminal and to files.

use std::fs::File;
use std::io::{self, BufRead, BufWriter, ErrorKind, Write};
use std::path::Path;

use atomic_write_file::AtomicWriteFile;
use twinproof::{Error, Project};

/// Prints to standard output, with colours only where they are wanted. A reader that has gone away is no error.
pub fn say(text: &str) -> Result<(), Error> {
    let mut out = anstream::stdout().lock();
    quietly_closed(out.write_all(text.as_bytes()).and_then(|()| out.flush()))
}

/// The same for data, which is passed on byte for byte.
pub fn emit(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Error> {
    let mut out = BufWriter::new(io::stdout().lock());
    quietly_closed(write(&mut out).and_then(|()| out.flush()))
}

fn quietly_closed(result: io::Result<()>) -> Result<(), Error> {
    match result {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Error::usage(format!("cannot write the output: {error}")))
        }
        _ => Ok(()),
    }
}

/// Shows a screen and a prompt, and gives the next line that is typed, if there is one.
pub fn ask(screen: &str) -> Result<Option<String>, Error> {
    say(&format!("{screen}\n> "))?;
    let mut line = Vec::new();
    match io::stdin().lock().read_until(b'\n', &mut line) {
        Ok(0) => say("\n").map(|()| None),
        Ok(_) => Ok(Some(String::from_utf8_lossy(&line).into_owned())),
        Err(error) => Err(Error::usage(format!("cannot read the input: {error}"))),
    }
}

pub fn complain(text: &str) {
    _ = anstream::stderr().write_all(text.as_bytes());
}

/// Refuses, before any work is done, a path that cannot be written or that would destroy input.
pub fn require_writable(path: &Path, project: &Project) -> Result<(), Error> {
    require_free(path, project.has_read(path))
}

/// The same for a command without a project.
pub fn require_free(path: &Path, is_input: bool) -> Result<(), Error> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let reason = match () {
        () if is_input => "it is one of the input files",
        () if path.is_dir() => "it is a folder",
        () if !folder.is_dir() => "its folder does not exist",
        () => return Ok(()),
    };
    Err(Error::usage(format!("cannot write `{}`: {reason}", path.display())))
}

/// Writes a whole file, or leaves the old one as it was.
pub fn write_file(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Error> {
    let fill = |file: &mut dyn Write| {
        let mut buffered = BufWriter::new(file);
        write(&mut buffered).and_then(|()| buffered.flush())
    };
    let result = if path.exists() && !path.is_file() {
        // A pipe or a device must not be replaced.
        File::create(path).and_then(|mut file| fill(&mut file))
    } else {
        let target = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        AtomicWriteFile::open(target).and_then(|mut file| fill(&mut file).and_then(|()| file.commit()))
    };
    result.map_err(|error| Error::usage(format!("cannot write `{}`: {error}", path.display())))
}
