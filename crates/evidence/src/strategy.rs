//! The checker of winning strategies.
