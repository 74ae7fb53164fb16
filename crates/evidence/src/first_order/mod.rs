//! Evidence about first-order systems.
