//! The question whether code is constant-time, and what refutes that.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Image;

/// All pairs of runs from `entry` whose public inputs agree leak the same, and no run has a fault.
#[derive(Clone)]
pub struct Task {
    pub image: Image,
    pub entry: u64,
}

/// The bytes that one [`crate::Request::Secret`] or [`crate::Request::Public`] gave to each of two runs. A list of them
/// is in the order in which the requests were made.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "CodeInput")]
pub struct Input {
    /// Of the instruction, and of the bytes.
    pub request: u64,
    pub address: u64,
    pub bytes: [Vec<u8>; 2],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum LeakKind {
    Branch,
    Target,
    Address,
    Division,
    Assumption,
}

/// Two runs that leak different values at one instruction.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "CodeLeak")]
pub struct Leak {
    pub kind: LeakKind,
    pub instruction: u64,
    /// The calls under way, the innermost first, each by the address of its instruction.
    pub calls: Vec<u64>,
    /// How many values each run has leaked before, at any instruction.
    pub moment: u64,
    pub values: [u64; 2],
    pub inputs: Vec<Input>,
}
