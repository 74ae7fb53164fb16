//! Parity games.
