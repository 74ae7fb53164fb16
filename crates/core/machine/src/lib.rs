//! Machine code in a form that knows no processor: blocks of operations on 64-bit registers, over one memory of bytes.

mod image;
mod op;
mod task;

pub use image::{Code, Frame, Image, Obstacle, Segment};
pub use op::{Binary, Block, Divide, Exit, Op, Reg, Request, Unary, Wide};
pub use task::{Input, Leak, LeakKind, Task};
