//! Sorts, relations and first-order formulas.
