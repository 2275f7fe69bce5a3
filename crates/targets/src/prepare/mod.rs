//! Small passes over a legalised function that let selection do better.
//!
//! Each edits the function in place, asks `may_rewrite` before a change, and says whether it made any.

mod duplicate_returns;
mod reuse_compared;
mod split_conditions;

pub use duplicate_returns::duplicate_returns;
pub use reuse_compared::reuse_compared;
pub use split_conditions::split_conditions;

use chordal_ir::{Block, Function, Op};

/// Tries `rewrite` on each block that there is now and that ends in `op`.
fn rewrite_ends(function: &mut Function, op: Op, mut rewrite: impl FnMut(&mut Function, Block) -> bool) -> bool {
    let mut changed = false;
    for block in function.blocks.keys() {
        if function.blocks[block].body.last().is_some_and(|&last| function[last].op == op) {
            changed |= rewrite(function, block);
        }
    }
    changed
}
