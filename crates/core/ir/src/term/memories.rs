//! Memories: rows of scalars that are read and written at computed positions (McCarthy, 1962).

use num_traits::ToPrimitive;

use crate::{Node, Op, Sort, Term, Terms};

/// The sort of what a memory holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Element {
    Bool,
    Int,
    Bits(u32),
}

impl Sort {
    /// The sort of memories that hold scalars of this one.
    pub fn memory(self) -> Sort {
        Sort::Memory(match self {
            Sort::Bool => Element::Bool,
            Sort::Int => Element::Int,
            Sort::Bits(width) => Element::Bits(width),
            Sort::Memory(_) => unreachable!("a memory holds scalars"),
        })
    }

    /// What a memory of this sort holds, or the scalar sort itself.
    pub fn element(self) -> Sort {
        match self {
            Sort::Memory(Element::Bool) => Sort::Bool,
            Sort::Memory(Element::Int) => Sort::Int,
            Sort::Memory(Element::Bits(width)) => Sort::Bits(width),
            scalar => scalar,
        }
    }
}

impl Terms {
    /// The memory with these scalars, of which there is at least one.
    pub fn table(&self, items: &[Term]) -> Term {
        self.intern(Node::Apply(Op::Table, items.to_vec()), self.sort(items[0]).memory())
    }

    /// Outside the memory it is the first scalar. Whoever lowers an access makes that a fault.
    pub fn load(&self, memory: Term, position: Term) -> Term {
        match (&*self.node(memory), self.value(position)) {
            (Node::Apply(Op::Table, items), Some(position)) => {
                *position.to_usize().and_then(|position| items.get(position)).unwrap_or(&items[0])
            }
            (Node::Apply(Op::Store, stored), _) => {
                self.ite(self.equal(stored[1], position), stored[2], self.load(stored[0], position))
            }
            _ => self.intern(Node::Apply(Op::Load, vec![memory, position]), self.sort(memory).element()),
        }
    }

    pub fn store(&self, memory: Term, position: Term, value: Term) -> Term {
        self.intern(Node::Apply(Op::Store, vec![memory, position, value]), self.sort(memory))
    }
}
