//! Paths such as `/dev/stdout` that name an open descriptor. Opening one anew would empty or replace the file behind it.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

/// As many as Linux follows.
const MAX_LINKS: usize = 40;

pub struct Descriptor {
    /// Its entry in a folder of descriptors.
    entry: PathBuf,
    number: i32,
    /// Whether it is one of this process, and not of the shell, say.
    is_own: bool,
}

impl Descriptor {
    /// The one that a path leads to, through any links.
    pub fn named(path: &Path) -> Option<Self> {
        let mut path = std::path::absolute(path).ok()?;
        for _ in 0..MAX_LINKS {
            let folder = path.parent()?.canonicalize().ok()?;
            let is_own = folder == Path::new("/dev/fd")
                || Path::new("/proc/self").canonicalize().is_ok_and(|own| folder.starts_with(own));
            if folder.ends_with("fd") && (is_own || folder.starts_with("/proc")) {
                let number = path.file_name()?.to_str()?.parse().ok()?;
                return Some(Self { entry: path, number, is_own });
            }
            path = folder.join(path.read_link().ok()?);
        }
        None
    }

    /// A file that writes where the descriptor would write next.
    pub fn open(&self) -> io::Result<File> {
        if self.entry.symlink_metadata().is_err() {
            return Err(io::Error::other("that descriptor is not open"));
        }
        if self.is_own { duplicate(self.number) } else { File::options().append(true).open(&self.entry) }
    }
}

/// The copy shares its position with the original, so neither writes over the other.
#[cfg(unix)]
fn duplicate(number: i32) -> io::Result<File> {
    use rustix::fs::{OFlags, fcntl_getfl};
    // SAFETY: it was just seen to be open, and nothing closes a descriptor that the process has inherited.
    #[expect(unsafe_code)]
    let original = unsafe { std::os::fd::BorrowedFd::borrow_raw(number) };
    if !fcntl_getfl(original)?.intersects(OFlags::WRONLY | OFlags::RDWR) {
        return Err(io::Error::other("that descriptor is not open for writing"));
    }
    original.try_clone_to_owned().map(File::from)
}

#[cfg(not(unix))]
fn duplicate(_: i32) -> io::Result<File> {
    Err(io::ErrorKind::Unsupported.into())
}
