//! PGSolver's games and solutions.
