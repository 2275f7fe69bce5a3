//! The ends of blocks. Terminators come last, since an edge's arguments may be any nodes.

use super::Rebuild;
use crate::legalize::indirect::Goto;
use crate::legalize::rules::is_mask;
use crate::legalize::switch;
use chordal_base::Cfg;
use chordal_ir::{Block, Build, Edge, Effects, Op, Value, Values};
use smallvec::SmallVec;

impl Rebuild<'_> {
    /// Emits a call that nothing may follow in its block, with the terminator after it.
    ///
    /// Each edge of an `Invoke` gets a block of its own. After a required tail call, the callee's registers are
    /// returned as they come.
    pub(super) fn closing_call(&mut self, value: Value, operands: &[Value]) {
        let old = self.old;
        let site = (old[value].op == Op::Call).then(|| old.call_site(value));
        let edges = &old.blocks[self.block].edges;
        let is_tail = edges.is_empty();
        let call = site.map(|site| {
            if !is_tail {
                return self.emitter.begin_call(site, operands);
            }
            let params: Values = old.params().iter().map(|&param| self.tables.values[param]).collect();
            self.emitter.begin_tail_call(site, operands, (self.plan, &params, self.result_address))
        });
        if call.is_none() {
            self.translate(value, operands);
        }
        let builder = &mut self.emitter.builder;
        self.tables.ends[self.block].closed_in = Some(builder.current_block());
        if let Some(call) = call.as_ref().filter(|_| is_tail) {
            let registers: Values = builder.function().results(call.node).collect();
            return builder.ret(&registers);
        }
        let own = |edge: &Edge| edge.rerouted(builder.add_block(), Values::new());
        let own: SmallVec<[Edge; 2]> = edges.iter().map(own).collect();
        let normal = own[0].to;
        builder.terminate(Op::Invoke, &[], 0, own);
        builder.switch_to(normal);
        if let Some(call) = call {
            let results = self.emitter.finish_call(&call);
            self.define_results(value, &results);
        }
    }

    pub(super) fn end_blocks(&mut self, cfg: &Cfg) {
        let mut gotos = Vec::new();
        for &block in cfg.reverse_postorder() {
            self.enter(block);
            match self.tables.ends[block].closed_in {
                None => self.terminator(&mut gotos),
                Some(call_block) => self.after_invoke(call_block),
            }
        }
        self.emitter.indirect_jumps(gotos, &self.old.labels);
    }

    #[inline]
    fn edge(&mut self, old: &Edge) -> Edge {
        let mut args = Values::new();
        for (index, &arg) in old.args.iter().enumerate() {
            let phi = self.old.blocks[old.to].phis[index];
            if !self.is_wanted(phi) {
                continue;
            }
            let arg = self.demand(arg);
            if is_mask(self.old.ty(phi)) {
                self.emitter.flatten_mask(arg, self.tables.values[phi], &mut args);
            } else {
                self.emitter.flatten(arg, &mut args);
            }
        }
        old.rerouted(old.to, args)
    }

    fn terminator(&mut self, gotos: &mut Vec<Goto>) {
        let (old, value) = (self.old, self.old.terminator(self.block));
        let (node, operands) = (old[value], self.operands(value));
        let mut edges: SmallVec<[Edge; 2]> = SmallVec::new();
        old.blocks[self.block].edges.iter().for_each(|edge| edges.push(self.edge(edge)));
        let emitter = &mut self.emitter;
        emitter.builder.set_position(old.position(value));
        match node.op {
            Op::Switch => {
                let has_default = switch::has_default(old, self.block);
                emitter.switch(operands[0], &old.switches[node.aux() as usize], &edges, has_default);
            }
            Op::IndirectJump if edges.is_empty() => emitter.builder.terminate(Op::Unreachable, &[], 0, []),
            Op::IndirectJump => {
                edges.sort_by_key(|edge| edge.to);
                gotos.push(Goto {
                    block: emitter.builder.current_block(),
                    address: operands[0],
                    edges: edges.into_vec(),
                });
            }
            Op::Return => {
                let registers = emitter.leave(self.plan, self.result_address, &operands);
                self.check_before_return();
                self.emitter.builder.ret(&registers);
            }
            Op::Resume => {
                self.check_canary();
                self.emitter.call_helper("_Unwind_Resume", &operands[..1], &[], Effects::NO_RETURN);
                self.emitter.builder.terminate(Op::Unreachable, &[], 0, []);
            }
            op => {
                emitter.builder.op(op, node.ty, node.flags, &operands, node.aux());
                emitter.builder.set_edges(edges);
            }
        }
    }

    /// Fills the blocks of an `Invoke`'s edges. The builder is at the end of the first.
    fn after_invoke(&mut self, call_block: Block) {
        let old = self.old;
        for (index, edge) in old.blocks[self.block].edges.iter().enumerate() {
            let pad = self.landing_pad(edge.to);
            let builder = &mut self.emitter.builder;
            if index > 0 {
                builder.switch_to(builder.function().blocks[call_block].edges[index].to);
            }
            let pad = pad.map(|pad| builder.copy(old, pad, &self.tables.values));
            // What is made for one edge does not dominate the others.
            self.tables.remade.clear();
            let mut args = self.edge(edge).args;
            self.tables.remade.drain(..).for_each(|value| self.tables.floors[value] = Block::NONE);
            args.extend(pad.into_iter().flat_map(|pad| self.emitter.builder.function().results(pad)));
            self.emitter.builder.jump(edge.to, &args);
        }
    }
}
