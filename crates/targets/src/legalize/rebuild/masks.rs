//! The width of the lanes in which a phi holds a mask: that of a comparison which leads to it.

use crate::legalize::rules::is_mask;
use chordal_base::Cfg;
use chordal_ir::{Function, Op, Value, Values};

/// A mask is seldom further from its comparison, and any width is right.
const MOST_STEPS: usize = 12;

pub(super) fn width_of(function: &Function, cfg: &Cfg, phi: Value) -> Option<u32> {
    if !is_mask(function.ty(phi)) {
        return None;
    }
    let mut found = Values::from_slice(&[phi]);
    for step in 0..MOST_STEPS {
        let value = *found.get(step)?;
        let (node, block) = (&function[value], function.homes[value]);
        match node.op {
            Op::ICmp | Op::FCmp => {
                return Some(function.ty(node.a()).element().bits(function.word))
                    .filter(|it| matches!(it, 8 | 16 | 32 | 64));
            }
            Op::And | Op::Or | Op::Xor | Op::Freeze | Op::Select => found.extend_from_slice(function.operands(value)),
            Op::Phi if cfg.is_reachable(block) => {
                let at = function.blocks[block].phis.iter().position(|&other| other == value)?;
                let edges = cfg.predecessors(block).iter().flat_map(|&from| &function.blocks[from].edges);
                found.extend(edges.filter(|edge| edge.to == block).map(|edge| edge.args[at]));
            }
            _ => {}
        }
    }
    None
}
