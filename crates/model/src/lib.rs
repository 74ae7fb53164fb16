//! Systems and properties, and the plain interpreter that defines their meaning.

pub mod first_order;
pub mod game;
