//! Dead-code analysis and use counts.

use crate::{Function, Op, Type, Value};
use chordal_base::{Block, Cfg, Groups, Table};

/// Which nodes an effect depends on, and how many live nodes and edges use each.
#[derive(Default)]
pub struct Liveness {
    /// One more than the number of uses for a node that has an effect, so that zero means dead.
    counts: Table<Value, u32>,
    /// The phi's position in its block.
    phi_index: Table<Value, u32>,
    /// The source and the edge number of each edge into a block that has phis.
    incoming: Groups<Block, (Block, u32)>,
    work: Vec<Value>,
}

impl Liveness {
    pub fn compute(&mut self, function: &Function, cfg: &Cfg) {
        let Self { counts, phi_index, incoming, work } = self;
        counts.reset(function.nodes.len(), 0);
        phi_index.reset(function.nodes.len(), 0);
        let edges = cfg.reverse_postorder().iter().flat_map(|&from| {
            let numbered = function.blocks[from].edges.iter().zip(0..);
            numbered.filter(|(edge, _)| !edge.args.is_empty()).map(move |(edge, index)| (edge.to, (from, index)))
        });
        incoming.collect(function.blocks.len(), edges);
        for &block in cfg.reverse_postorder() {
            let data = &function.blocks[block];
            data.phis.iter().zip(0..).for_each(|(&phi, index)| phi_index[phi] = index);
            for &value in data.body.iter().filter(|&&value| function[value].has_effect()) {
                counts[value] = 1;
                work.push(value);
            }
        }
        while let Some(value) = work.pop() {
            let mut add_use = |used: Value| {
                counts[used] += 1;
                if counts[used] == 1 {
                    work.push(used);
                }
            };
            if function[value].op == Op::Phi {
                for &(from, edge) in &incoming[function.homes[value]] {
                    add_use(function.blocks[from].edges[edge as usize].args[phi_index[value] as usize]);
                }
            } else {
                function.operands(value).iter().copied().for_each(add_use);
            }
        }
    }

    #[inline]
    pub fn is_live(&self, value: Value) -> bool {
        self.counts[value] != 0
    }

    /// The number of operands of live nodes and phis that name `value`. A tuple's uses are its live results.
    #[inline]
    pub fn use_count(&self, function: &Function, value: Value) -> u32 {
        let node = &function[value];
        if node.ty == Type::VOID { 0 } else { self.counts[value].saturating_sub(node.has_effect().into()) }
    }
}
