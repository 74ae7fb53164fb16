//! Paths as URIs, for editors and code review tools.

use std::path::{Path, PathBuf};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');

/// A relative path stays relative.
pub fn of(path: &Path) -> String {
    let text = path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
    let encoded = utf8_percent_encode(&text, RESERVED).to_string();
    if path.is_absolute() { format!("file:///{}", encoded.trim_start_matches('/')) } else { encoded }
}

/// A document that is no file gets its address as its path.
pub fn path(uri: &str) -> PathBuf {
    let prefix = if cfg!(windows) { "file:///" } else { "file://" };
    percent_decode_str(uri.strip_prefix(prefix).unwrap_or(uri)).decode_utf8_lossy().into_owned().into()
}
