//! The edges of the control-flow graph. `edit/edges.rs` changes those of a function.

use crate::{Block, Value, Values};
use smallvec::SmallVec;

/// A way out of a block.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edge {
    pub to: Block,
    /// How likely it is, relative to the block's other edges. All zero means unknown.
    pub weight: u32,
    /// One operand for each phi of `to`.
    pub args: Values,
}

impl Edge {
    #[inline]
    pub fn new(to: Block, args: &[Value]) -> Edge {
        Edge { to, weight: 0, args: Values::from_slice(args) }
    }

    /// An edge that is taken whenever this one would be.
    #[inline]
    pub fn rerouted(&self, to: Block, args: Values) -> Edge {
        Edge { to, weight: self.weight, args }
    }

    /// An edge that is taken whenever one of `edges` would be.
    pub fn merged(edges: &[Edge], to: Block, args: Values) -> Edge {
        Edge { to, weight: edges.iter().fold(0, |sum, edge| sum.saturating_add(edge.weight)), args }
    }

    /// The edge with nothing known of its odds. Its block's other edges must have none either, or it reads as never taken.
    #[inline]
    pub fn without_weight(self) -> Edge {
        Edge { weight: 0, ..self }
    }
}

/// The edges of a block, in the order that its terminator gives them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Edges(pub(crate) SmallVec<[Edge; 2]>);

impl std::ops::Deref for Edges {
    type Target = [Edge];
    #[inline]
    fn deref(&self) -> &[Edge] {
        &self.0
    }
}

impl<'a> IntoIterator for &'a Edges {
    type Item = &'a Edge;
    type IntoIter = std::slice::Iter<'a, Edge>;
    #[inline]
    fn into_iter(self) -> Self::IntoIter {
        self.0.iter()
    }
}

/// An edge, by its source and its position there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EdgeAt {
    pub from: Block,
    pub index: usize,
}

impl EdgeAt {
    #[inline]
    pub fn new(from: Block, index: u32) -> EdgeAt {
        EdgeAt { from, index: index as usize }
    }
}
