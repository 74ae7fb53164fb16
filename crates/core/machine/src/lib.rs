//! Machine code in a form that knows no processor: blocks of operations on 64-bit registers, over one memory of bytes.

mod build;
mod image;
mod meaning;
mod memory;
mod op;
mod state;
mod task;

pub use build::{Builder, Operand, Word};
pub use image::{Code, Frame, Image, Obstacle, Segment};
pub use meaning::{mask, signed};
pub use memory::Memory;
pub use op::{Binary, Block, Divide, Exit, Op, Reg, Request, Unary, Wide};
pub use state::{Ending, Hook, State};
pub use task::{Input, Leak, LeakKind, Task};
