//! Finds out whether a value is live across a safepoint, in a function whose nodes are all in their places.
//!
//! A place within a block is told by its *epoch*: the number of the block's safepoints that come before it.

use crate::{Block, Function, Op, Sweep, Value};
use chordal_base::{Cfg, Groups, Table};
use hashbrown::HashSet;
use std::collections::BTreeSet;

pub(super) struct Crossings<'a> {
    function: &'a Function,
    cfg: &'a Cfg,
    /// The epoch at the end of each block.
    ends: Table<Block, u32>,
    /// The epoch after each node.
    definitions: Table<Value, u32>,
    uses: Groups<Value, (Block, u32)>,
    /// The last value that was found to be live where each block starts.
    visitors: Table<Block, Value>,
    work: Vec<(Block, u32)>,
}

impl<'a> Crossings<'a> {
    /// Only the values for which `matters` holds can be asked about.
    pub fn new(function: &'a Function, cfg: &'a Cfg, sweep: &Sweep, matters: impl Fn(Value) -> bool) -> Crossings<'a> {
        let mut ends = Table::from(vec![0; function.blocks.len()]);
        let mut definitions = Table::from(vec![0; function.nodes.len()]);
        let mut uses = Vec::new();
        for &block in cfg.reverse_postorder() {
            // A call that is invoked counts as the last node of its block, after the arguments of the edges.
            let invoked = function.invoked_in(block);
            let mut epoch = 0;
            for &value in sweep.nodes(block).iter().filter(|&&value| function[value].op != Op::Reference) {
                let operands = function.operands(value).iter().filter(|&&operand| matters(operand));
                uses.extend(operands.map(|&operand| (operand, (block, epoch))));
                let after = epoch + u32::from(function.is_safepoint(value));
                function.results(value).chain([value]).for_each(|result| definitions[result] = after);
                if Some(value) != invoked {
                    epoch = after;
                }
            }
            for edge in &function.blocks[block].edges {
                let args = sweep.liveness().live_arguments(function, edge).filter(|&(_, arg)| matters(arg));
                uses.extend(args.map(|(_, arg)| (arg, (block, epoch))));
            }
            ends[block] = epoch + u32::from(invoked.is_some_and(|call| function.is_safepoint(call)));
        }
        let visitors = vec![Value::NONE; function.blocks.len()].into();
        let mut this = Crossings { function, cfg, ends, definitions, uses: Groups::default(), visitors, work: vec![] };
        this.uses.collect(function.nodes.len(), uses.iter().copied());
        this
    }

    /// Walks up from the uses, until the definition or a safepoint. A value that crosses may be asked about only once.
    pub fn crosses(&mut self, value: Value) -> bool {
        let home = self.function.homes[value];
        // Its argument was passed before the call that has unwound.
        if self.function[value].op == Op::Phi && is_landing_pad(self.function, home) {
            return true;
        }
        self.work.clear();
        self.work.extend(&self.uses[value]);
        while let Some((block, epoch)) = self.work.pop() {
            let first = if block == home { self.definitions[value] } else { 0 };
            if epoch > first {
                return true;
            }
            if block != home && std::mem::replace(&mut self.visitors[block], value) != value {
                self.work.extend(self.cfg.predecessors(block).iter().map(|&from| (from, self.ends[from])));
            }
        }
        false
    }

    /// The like for a word of memory: one of the pinned `reads` that a safepoint reaches with none of `writes` between.
    pub fn find_read_across(&self, reads: &[Value], writes: &[Value]) -> Option<Value> {
        let homes = &self.function.homes;
        let writes: BTreeSet<_> = writes.iter().map(|&write| (homes[write], write)).collect();
        let mut visited = HashSet::new();
        reads.iter().copied().find(|&read| {
            let mut work =
                vec![(homes[read], read, self.definitions[read] - u32::from(self.function.is_safepoint(read)))];
            while let Some((block, place, epoch)) = work.pop() {
                let write = writes.range((block, Value(0))..(block, place)).next_back();
                if epoch > write.map_or(0, |&(_, write)| self.definitions[write]) {
                    return true;
                }
                if write.is_none() && visited.insert(block) {
                    work.extend(self.cfg.predecessors(block).iter().map(|&from| (from, Value::NONE, self.ends[from])));
                }
            }
            false
        })
    }
}

pub(super) fn is_landing_pad(function: &Function, block: Block) -> bool {
    function[function.blocks[block].body[0]].op == Op::LandingPad
}
