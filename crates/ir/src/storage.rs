//! The arrays that hold a function's graph, apart from any function.
//!
//! While a function is optimised, it grows by inlining and is rebuilt several times. A thread does that in arrays of its
//! own, which soon have room for any function and stay in the cache, and then moves what is left to arrays that fit.

use crate::{BlockData, CallSite, Function, Node, Value};
use chordal_base::{Block, SourcePos};
use std::mem::swap;

/// Empty arrays, which may have room.
#[derive(Default)]
pub struct Storage {
    nodes: Vec<Node>,
    homes: Vec<Block>,
    positions: Vec<SourcePos>,
    pool: Vec<Value>,
    blocks: Vec<BlockData>,
    calls: Vec<CallSite>,
}

impl Function {
    /// Moves the graph to `storage`, and leaves that the arrays that it was in.
    pub fn move_to(&mut self, storage: &mut Storage) {
        fn relocate<T>(own: &mut Vec<T>, spare: &mut Vec<T>) {
            if spare.capacity() < own.len() {
                *spare = Vec::with_capacity(own.len());
            }
            spare.append(own);
            swap(own, spare);
        }
        relocate(self.nodes.values_mut(), &mut storage.nodes);
        relocate(self.homes.values_mut(), &mut storage.homes);
        relocate(self.positions.values_mut(), &mut storage.positions);
        relocate(&mut self.pool, &mut storage.pool);
        relocate(self.blocks.values_mut(), &mut storage.blocks);
        relocate(&mut self.calls, &mut storage.calls);
    }

    /// Drops the graph with its call sites, and exchanges the arrays that it was in for those of `storage`.
    pub fn clear_into(&mut self, storage: &mut Storage) {
        fn exchange<T>(own: &mut Vec<T>, spare: &mut Vec<T>) {
            own.clear();
            swap(own, spare);
        }
        exchange(self.nodes.values_mut(), &mut storage.nodes);
        exchange(self.homes.values_mut(), &mut storage.homes);
        exchange(self.positions.values_mut(), &mut storage.positions);
        exchange(&mut self.pool, &mut storage.pool);
        exchange(self.blocks.values_mut(), &mut storage.blocks);
        exchange(&mut self.calls, &mut storage.calls);
    }
}
