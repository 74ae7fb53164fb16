//! What `write_json` of Yosys writes.

use std::borrow::Cow;

use indexmap::IndexMap;
use num_bigint::BigUint;
use serde::Deserialize;

pub type Map<'a, T> = IndexMap<Cow<'a, str>, T, rustc_hash::FxBuildHasher>;

#[derive(Deserialize)]
pub struct File<'a> {
    #[serde(borrow)]
    pub modules: Map<'a, Module<'a>>,
}

#[derive(Deserialize)]
pub struct Module<'a> {
    #[serde(borrow)]
    pub attributes: Attributes<'a>,
    #[serde(borrow)]
    pub ports: Map<'a, Port>,
    #[serde(borrow)]
    pub cells: Map<'a, Cell<'a>>,
    #[serde(borrow, default)]
    pub memories: Map<'a, Memory<'a>>,
    #[serde(borrow)]
    pub netnames: Map<'a, Net<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Attributes<'a> {
    /// Places such as `file:1.2-3.4`, with `|` between them.
    #[serde(borrow)]
    pub src: Cow<'a, str>,
    /// Binary digits and `x`, from the most significant.
    #[serde(borrow)]
    pub init: Cow<'a, str>,
    pub top: Option<serde::de::IgnoredAny>,
}

#[derive(Deserialize)]
pub struct Port {
    pub direction: Direction,
    pub bits: Vec<Bit>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Direction {
    Input,
    Output,
    Inout,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Deserialize)]
#[serde(untagged)]
pub enum Bit {
    Net(u32),
    /// `0`, `1`, `x` or `z`.
    Constant(char),
}

#[derive(Deserialize)]
pub struct Cell<'a> {
    #[serde(borrow, rename = "type")]
    pub kind: Cow<'a, str>,
    /// A number is a string of binary digits.
    #[serde(borrow)]
    pub parameters: Map<'a, Cow<'a, str>>,
    #[serde(borrow)]
    pub attributes: Attributes<'a>,
    #[serde(borrow)]
    pub connections: Map<'a, Vec<Bit>>,
}

#[derive(Deserialize)]
pub struct Memory<'a> {
    #[serde(borrow)]
    pub attributes: Attributes<'a>,
    pub width: usize,
    pub start_offset: i64,
    pub size: usize,
}

#[derive(Deserialize)]
pub struct Net<'a> {
    pub hide_name: u8,
    pub bits: Vec<Bit>,
    #[serde(default)]
    pub offset: i64,
    #[serde(default)]
    pub upto: u8,
    #[serde(default)]
    pub signed: u8,
    #[serde(borrow)]
    pub attributes: Attributes<'a>,
}

impl Cell<'_> {
    pub fn port(&self, name: &str) -> &[Bit] {
        self.connections.get(name).map_or(&[], Vec::as_slice)
    }

    pub fn parameter(&self, name: &str) -> &str {
        self.parameters.get(name).map_or("", |text| text)
    }

    pub fn number(&self, name: &str) -> BigUint {
        BigUint::parse_bytes(self.parameter(name).as_bytes(), 2).unwrap_or_default()
    }

    pub fn is_set(&self, name: &str) -> bool {
        self.parameter(name).contains('1')
    }
}
