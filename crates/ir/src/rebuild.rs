//! Rebuilds a function block by block, for a user that changes some nodes on the way. Blocks keep their numbers.

use crate::debug::Carrier;
use crate::{Block, Builder, Function, Op, Sweep, Value};
use chordal_base::Table;

/// A function that is being copied. Its user copies the phis, and then visits the blocks in reverse postorder.
pub struct Rebuild<'a> {
    pub old: &'a Function,
    pub builder: Builder,
    /// The new value of each old one that has been built.
    pub map: &'a mut Table<Value, Value>,
    sweep: &'a Sweep,
}

impl<'a> Rebuild<'a> {
    /// `builder` has only just been started, on a function with the signature of `old`.
    pub fn new(old: &'a Function, sweep: &'a Sweep, map: &'a mut Table<Value, Value>, mut builder: Builder) -> Self {
        map.reset(old.nodes.len(), Value::NONE);
        let new = builder.function_mut();
        new.labels.clone_from(&old.labels);
        for (&param, &copy) in old.params().iter().zip(new.params()) {
            map[param] = copy;
        }
        for _ in 1..old.blocks.len() {
            builder.add_block();
        }
        Rebuild { old, builder, map, sweep }
    }

    /// Copies the live phis of all blocks.
    pub fn copy_phis(&mut self) {
        for data in &self.old.blocks.values()[1..] {
            for &phi in data.phis.iter().filter(|&&phi| self.sweep.liveness().is_live(phi)) {
                self.copy_phi(phi);
            }
        }
    }

    pub fn copy_phi(&mut self, phi: Value) {
        self.builder.set_position(self.old.position(phi));
        self.map[phi] = self.builder.add_phi(self.old.homes[phi], self.old.ty(phi));
    }

    /// Starts a block, and copies its landing pad, before which nothing may come.
    pub fn enter(&mut self, block: Block) {
        self.builder.switch_to(block);
        let first = self.old.blocks[block].body[0];
        if self.old[first].op == Op::LandingPad {
            self.copy(first);
        }
    }

    /// Hands the other live nodes of the current block to `visit`, and carries the debug marks between them.
    pub fn nodes(&mut self, mut visit: impl FnMut(&mut Self, Value)) {
        let (old, block) = (self.old, self.builder.current_block());
        let mut marks = Carrier::new(old, block);
        for &value in self.sweep.nodes(block).iter().filter(|&&value| old[value].op != Op::LandingPad) {
            if old.homes[value] == block {
                marks.reach(value, value, &mut self.builder);
            }
            visit(self, value);
        }
    }

    /// Copies a node whose operands are in the map.
    #[inline]
    pub fn copy(&mut self, value: Value) {
        self.builder.set_position(self.old.position(value));
        let new = self.builder.copy(self.old, value, self.map);
        self.old.note_copy(self.map, value, new);
    }

    /// Gives the current block its old edges, after [`Rebuild::copy_phis`].
    pub fn copy_edges(&mut self) {
        let (old, map, liveness) = (self.old, &*self.map, self.sweep.liveness());
        let edges = old.blocks[self.builder.current_block()].edges.iter();
        let args = |edge| liveness.live_arguments(old, edge).map(|(_, arg)| map[arg]).collect();
        self.builder.set_edges(edges.map(|edge| edge.rerouted(edge.to, args(edge))));
    }

    pub fn finish(mut self) -> Builder {
        self.builder.function_mut().translate_marks(self.old, self.map);
        self.builder
    }
}
