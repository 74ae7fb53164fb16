//! Tests through the library's face and the command line. They are one program, since each takes long to link.

mod abstraction;
mod architecture;
mod back_ends;
mod campaign;
mod certificates;
mod circuits;
mod commands;
mod compiled;
mod corners;
mod editors;
mod evidence;
mod examples;
mod game_commands;
#[cfg(target_os = "linux")]
mod guard;
mod language;
mod limits;
mod meaning;
mod monitor;
mod mu_calculus;
mod networks;
mod opacity;
mod policies;
mod programs;
mod protocols;
mod random;
mod reading;
mod repair;
mod side_by_side;
mod spaces;
mod stories;
mod subsystems;
mod support;
mod termination;
mod terms;
mod trace_formulas;
mod trying_out;
mod vacuity;
mod workflows;
#[cfg(target_os = "linux")]
mod writing;
