//! Computed gotos. Their edges cannot be split later, so each label gets a block of its own that only the function's
//! one indirect jump leads to, and the copies for phis go on the ordinary edge out of that block.

use super::emit::Emitter;
use chordal_ir::{Block, Build, Edge, IntCond, Op, Symbol, Value, Values};
use hashbrown::HashMap;

/// A block that is left open for its computed goto. The edges are in the order of their targets.
pub(super) struct Goto {
    pub block: Block,
    pub address: Value,
    pub edges: Vec<Edge>,
}

impl Emitter<'_> {
    /// Ends the blocks of all computed gotos, and gives each label its place.
    ///
    /// Only gotos with the same targets may share the jump: a new path could bypass a definition that a target uses.
    /// The others compare the address with each of their labels.
    pub fn indirect_jumps(&mut self, gotos: Vec<Goto>, labels: &[(Symbol, Block)]) {
        let targets = |goto: &Goto| goto.edges.iter().map(|edge| edge.to).collect::<Vec<_>>();
        let Some(most) = gotos.iter().max_by_key(|goto| goto.edges.len()).map(targets) else {
            return self.builder.function_mut().labels = labels.to_vec();
        };
        let (sharing, others): (Vec<Goto>, Vec<Goto>) = gotos.into_iter().partition(|goto| targets(goto) == most);
        let Goto { block, address, edges } = self.merge_gotos(sharing);

        let mut entrances = vec![Block::NONE; self.builder.function().blocks.len()];
        let mut ways_out = Vec::new();
        for edge in edges {
            entrances[edge.to.index()] = self.builder.add_block();
            ways_out.push(edge.rerouted(entrances[edge.to.index()], Values::new()));
            self.builder.switch_to(entrances[edge.to.index()]);
            self.builder.jump(edge.to, &edge.args);
        }
        // A label that is only compared needs no more than an address of its own.
        for edge in others.iter().flat_map(|goto| &goto.edges) {
            if entrances[edge.to.index()] == Block::NONE {
                entrances[edge.to.index()] = self.builder.add_block();
                ways_out.push(Edge::new(entrances[edge.to.index()], &[]));
                self.builder.switch_to(entrances[edge.to.index()]);
                self.builder.terminate(Op::Trap, &[], 0, []);
            }
        }
        self.builder.switch_to(block);
        self.builder.terminate(Op::IndirectJump, &[address], 0, ways_out);
        others.into_iter().for_each(|goto| self.compare_with_labels(goto, labels));
        let place = |&(symbol, block): &(Symbol, Block)| (symbol, entrances[block.index()].get().unwrap_or(block));
        self.builder.function_mut().labels = labels.iter().map(place).collect();
    }

    /// Leads gotos with the same targets to one block, with a phi for each list of arguments in which they differ.
    fn merge_gotos(&mut self, mut gotos: Vec<Goto>) -> Goto {
        if gotos.len() == 1 {
            return gotos.remove(0);
        }
        let block = self.builder.add_block();
        let mut args = vec![Values::new(); gotos.len()];
        let mut phis: HashMap<Vec<Value>, Value> = HashMap::new();
        let mut merge = |values: Vec<Value>| {
            if values.iter().all(|&value| value == values[0]) {
                return values[0];
            }
            *phis.entry(values).or_insert_with_key(|values| {
                args.iter_mut().zip(values).for_each(|(args, &value)| args.push(value));
                self.builder.add_phi(block, self.builder.ty(values[0]))
            })
        };
        let address = merge(gotos.iter().map(|goto| goto.address).collect());
        let mut edges = gotos[0].edges.clone();
        for (number, edge) in edges.iter_mut().enumerate() {
            for (at, arg) in edge.args.iter_mut().enumerate() {
                *arg = merge(gotos.iter().map(|goto| goto.edges[number].args[at]).collect());
            }
        }
        for (goto, args) in gotos.iter().zip(args) {
            self.builder.switch_to(goto.block);
            self.builder.jump(block, &args);
        }
        Goto { block, address, edges }
    }

    fn compare_with_labels(&mut self, goto: Goto, labels: &[(Symbol, Block)]) {
        self.builder.switch_to(goto.block);
        for edge in goto.edges {
            if let Some(&(symbol, _)) = labels.iter().find(|&&(_, block)| block == edge.to) {
                let label = self.builder.global_addr(symbol, 0);
                let is_it = self.icmp(IntCond::Eq, goto.address, label);
                self.leave_if(is_it, edge.without_weight(), 0);
            }
        }
        self.builder.terminate(Op::Unreachable, &[], 0, []);
    }
}
