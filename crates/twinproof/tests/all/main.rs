//! Tests through the library's face and the command line. They are one program, since each takes long to link.

mod examples;
mod game_commands;
mod mu_calculus;
mod opacity;
mod policies;
mod random;
mod spaces;
mod support;
