//! Finds where an indirect branch may land, and which registers to clear before a function leaves.
//!
//! Both wait for the last graph, since tails are merged and prologues put on edges, and a mark must come before those.

use super::graph::Graph;
use crate::{Function, Inst, Landing, Machine, RegSet};
use chordal_base::{Block, Table};

#[derive(Default)]
pub(super) struct Plan {
    /// Empty if the function marks nothing.
    landings: Table<Block, Option<Landing>>,
    cleared: RegSet,
}

impl Plan {
    pub fn compute(&mut self, machine: &Machine, function: &Function, graph: &Graph) {
        self.landings.clear();
        if function.hardening.marks_targets {
            self.find_landings(function, graph);
        }
        self.cleared = function.hardening.cleared;
        if !self.cleared.is_empty() {
            self.cleared = (self.cleared & machine.allocatable(function)) - function.frame.saved.kept;
            if function.hardening.clears_only_used {
                self.cleared &= used_registers(machine, function);
            }
            self.cleared |= machine.frame.scratch.into_iter().collect();
        }
    }

    fn find_landings(&mut self, function: &Function, graph: &Graph) {
        self.landings.reset(graph.nodes.len(), None);
        for table in function.tables.values() {
            graph
                .original_edges(function, table.block)
                .iter()
                .for_each(|edge| self.landings[edge.to] = Some(Landing::Case));
        }
        for &(_, block) in &function.labels {
            self.landings[Block(graph.label_of(block).0)] = Some(Landing::Jump);
        }
        let mut is_pad = Table::from(vec![false; function.blocks.len()]);
        function.handlers.iter().for_each(|&(pad, _)| is_pad[pad] = true);
        for (original, link) in function.edges.iter().zip(&graph.edges) {
            if is_pad[original.to] {
                self.landings[link.to] = Some(Landing::Jump);
            }
        }
    }

    #[inline]
    pub fn landing_at(&self, node: Block) -> Option<Landing> {
        self.landings.get(node).copied().flatten()
    }

    /// What to clear before a return or a tail call, if the function clears anything.
    #[inline]
    pub fn cleared_before(&self, function: &Function, exit: &Inst) -> Option<RegSet> {
        let passed = || function.operands_of(exit).iter().map(|operand| operand.reg).collect();
        (!function.hardening.cleared.is_empty()).then(|| self.cleared - passed())
    }
}

/// The registers that the function itself reads or writes. What a callee leaves in the others is the callee's affair.
fn used_registers(machine: &Machine, function: &Function) -> RegSet {
    let mut used = RegSet::EMPTY;
    for inst in function.blocks.keys().flat_map(|block| function.insts_of(block)) {
        let operands = function.operands_of(inst).iter().filter(|operand| operand.is_use() || operand.is_def());
        used |= operands.map(|operand| operand.reg).filter(|&reg| reg != crate::Reg::NONE).collect();
        if !machine.facts(inst.opcode).facts.contains(crate::Facts::CALL) {
            used |= function.set(inst.clobbers);
        }
    }
    used
}
