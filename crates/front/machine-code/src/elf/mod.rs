//! Loading and linking ELF files.
