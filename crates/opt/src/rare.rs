//! Finds the blocks that a function does not mean to run: panics, throws, clean-ups, and what its author calls unlikely.
//!
//! Estimated frequencies cannot tell these from the arms of a large switch, or from the end of a long row of tests.
//!
//! ```text
//!     branch %ok, fast, slow
//! slow:                            ; rare, as it must lead to a cold call and its sibling need not
//!     call @grow() cold
//!     jump copy
//! copy:                            ; rare, as only rare blocks lead to it
//!     jump fast
//! ```

use crate::analyses::{Analyses, Need};
use crate::context::Context;
use chordal_base::BitSet;
use chordal_ir::{Block, Effects, Function, Op, Value};

/// An edge is unlikely if the input gives a sibling this many times its weight.
const UNLIKELY_RATIO: u64 = 100;

#[derive(Default)]
pub(crate) struct RareBlocks {
    /// Every way from these leads to a cold call or out of the program.
    doomed: BitSet<Block>,
    usual: BitSet<Block>,
}

impl RareBlocks {
    pub fn compute(&mut self, analyses: &mut Analyses, context: &Context, function: &Function) {
        let has_weights = function.blocks.values().iter().flat_map(|block| &block.edges).any(|edge| edge.weight != 0);
        analyses.require(context, function, if has_weights { Need::LOOPS } else { Need::CFG });
        let flow = &analyses.flow;
        let order = flow.cfg.reverse_postorder();
        self.doomed.reset(function.blocks.len());
        for &block in order.iter().rev() {
            if self.is_doomed(context, function, block) {
                self.doomed.insert(block);
            }
        }
        self.usual.reset(function.blocks.len());
        self.usual.insert(Block::ENTRY);
        for &block in order {
            if !self.usual.contains(block) {
                continue;
            }
            let edges = normal_edges(function, block);
            let heaviest = edges.iter().map(|edge| u64::from(edge.weight)).max().unwrap_or(0);
            for edge in edges {
                // However unlikely the exit of a loop is on one trip, it is taken in the end.
                let stays = || flow.loops.innermost(block).is_none_or(|around| flow.loops.contains(around, edge.to));
                let is_unlikely = u64::from(edge.weight) * UNLIKELY_RATIO < heaviest && stays();
                if !is_unlikely && (self.doomed.contains(block) || !self.doomed.contains(edge.to)) {
                    self.usual.insert(edge.to);
                }
            }
        }
    }

    #[inline]
    pub fn contains(&self, block: Block) -> bool {
        !self.usual.contains(block)
    }

    /// Whether every call of the function comes to a cold call or ends the program.
    pub fn is_function_cold(&self) -> bool {
        self.doomed.contains(Block::ENTRY)
    }

    fn is_doomed(&self, context: &Context, function: &Function, block: Block) -> bool {
        let is_cold_call = |&value: &Value| {
            function[value].op == Op::Call
                && context.effects(function, value).intersects(Effects::COLD | Effects::NO_RETURN)
        };
        let edges = normal_edges(function, block);
        matches!(function[function.terminator(block)].op, Op::Unreachable | Op::Trap | Op::Resume)
            || (!edges.is_empty() && edges.iter().all(|edge| self.doomed.contains(edge.to)))
            || function.blocks[block].body.iter().any(is_cold_call)
    }
}

/// The edges of a block but for the one to a landing pad.
pub(crate) fn normal_edges(function: &Function, block: Block) -> &[chordal_ir::Edge] {
    let edges = &function.blocks[block].edges;
    if invoked_call(function, block).is_some() { &edges[..1] } else { edges }
}

/// The call that ends a block, if it has a landing pad. That is the target of the block's second edge.
#[inline]
pub(crate) fn invoked_call(function: &Function, block: Block) -> Option<Value> {
    match function.blocks[block].body[..] {
        [.., call, last] if function[last].op == Op::Invoke && function[call].op == Op::Call => Some(call),
        _ => None,
    }
}
