//! One sweep over a function that hands each live node to the emitter. Blocks keep their numbers.
//!
//! The trap is a floating node whose expansion does not float, such as a call of `fmod`: its home need not dominate
//! its uses. A function with such a node is rebuilt *carefully*. Each new value then has a floor, the block from which
//! on it is valid, and is made again for a use that its floor does not dominate.

use super::call::Plan;
use super::canary::Canary;
use super::emit::{Emitter, is_compound};
use super::indirect::Goto;
use chordal_base::{Cfg, Dominators, Table};
use chordal_ir::{Attributes, Block, Edge, Effects, Function, Op, Sweep, Tail, Value, Values};
use smallvec::SmallVec;

/// The tables of a rebuild, which a worker keeps between functions.
#[derive(Default)]
pub(super) struct Tables {
    values: Table<Value, Value>,
    floors: Table<Value, Block>,
    wanted: Vec<Value>,
    /// The floating nodes that have been made again for the current edge of an `Invoke`.
    remade: Vec<Value>,
}

/// Says that the function must be rebuilt carefully.
pub(super) struct NeedsCare;

pub(super) struct Rebuild<'a> {
    old: &'a Function,
    sweep: &'a Sweep,
    /// Present in a careful rebuild.
    dominators: Option<&'a Dominators>,
    tables: &'a mut Tables,
    emitter: Emitter<'a>,
    plan: &'a Plan,
    result_address: Value,
    canary: Option<Canary>,
    gotos: Vec<Goto>,
    /// The old block that is being rebuilt.
    block: Block,
}

impl<'a> Rebuild<'a> {
    pub fn new(
        (old, plan, sweep): (&'a Function, &'a Plan, &'a Sweep),
        dominators: Option<&'a Dominators>,
        tables: &'a mut Tables,
        emitter: Emitter<'a>,
    ) -> Self {
        tables.values.reset(old.nodes.len(), Value::NONE);
        tables.floors.reset(if dominators.is_some() { old.nodes.len() } else { 0 }, Block::NONE);
        let (result_address, gotos, block) = (Value::NONE, Vec::new(), Block::ENTRY);
        Rebuild { old, sweep, dominators, tables, emitter, plan, result_address, canary: None, gotos, block }
    }

    pub fn run(mut self, cfg: &Cfg) -> Result<Function, NeedsCare> {
        self.start(cfg);
        for &block in cfg.reverse_postorder() {
            self.block = block;
            if block != Block::ENTRY {
                self.emitter.builder.switch_to(block);
            }
            self.rebuild_block()?;
        }
        self.emitter.indirect_jumps(self.gotos, &self.old.labels);
        if let Some(canary) = self.canary {
            self.emitter.finish_canary(canary);
        }
        Ok(self.emitter.builder.finish())
    }

    /// Makes the blocks with their live phis, and receives the parameters. A landing pad's results become phis too.
    fn start(&mut self, cfg: &Cfg) {
        let old = self.old;
        (1..old.blocks.len()).for_each(|_| _ = self.emitter.builder.add_block());
        for &block in &cfg.reverse_postorder()[1..] {
            self.emitter.builder.switch_to(block);
            let live = old.blocks[block].phis.iter().copied().filter(|&phi| self.sweep.liveness().is_live(phi));
            for phi in live.chain(self.landing_pad(block).into_iter().flat_map(|pad| old.results(pad))) {
                let new = self.emitter.phi(block, old.ty(phi));
                self.define(phi, new, block);
            }
        }
        self.emitter.builder.switch_to(Block::ENTRY);
        let params;
        (params, self.result_address) = self.emitter.enter(self.plan);
        old.params().iter().zip(params).for_each(|(&param, new)| self.define(param, new, Block::ENTRY));
        if old.attributes.contains(Attributes::PROTECT_STACK) {
            self.canary = Some(self.emitter.place_canary());
        }
    }

    fn landing_pad(&self, block: Block) -> Option<Value> {
        Some(self.old.blocks[block].body[0]).filter(|&first| self.old[first].op == Op::LandingPad)
    }

    fn rebuild_block(&mut self) -> Result<(), NeedsCare> {
        let old = self.old;
        let nodes = self.sweep.nodes(self.block);
        for (at, &value) in nodes.iter().enumerate() {
            if !old[value].is_pinned() {
                self.floating(value)?;
                continue;
            }
            let operands = self.operands(value);
            self.emitter.builder.set_position(old.position(value));
            match (old[value].op, &old.blocks[self.block].body[..]) {
                (Op::Call | Op::InlineAsm, &[.., call, last]) if call == value && old[last].op == Op::Invoke => {
                    return self.invoke(value, &operands, &nodes[at + 1..nodes.len() - 1]);
                }
                (Op::Call, _) if old.call_site(value).tail == Tail::Required => {
                    self.tail_call(value, &operands);
                    return self.skipped(&nodes[at + 1..]);
                }
                (op, _) if op.is_terminator() => self.terminator(value, &operands),
                _ => self.translate(value, &operands, self.block),
            }
        }
        Ok(())
    }

    // Values.

    #[inline]
    fn define(&mut self, old: Value, new: Value, floor: Block) {
        self.tables.values[old] = new;
        if self.dominators.is_some() {
            self.tables.floors[old] = floor;
        }
    }

    fn define_results(&mut self, old: Value, results: &[Value], floor: Block) {
        self.define(old, Value::NONE, floor);
        self.old.results(old).zip(results).for_each(|(old, &new)| self.define(old, new, floor));
    }

    fn is_available(&self, value: Value) -> bool {
        self.dominators.is_none_or(|dominators| {
            self.tables.floors[value].get().is_some_and(|floor| dominators.dominates(floor, self.block))
        })
    }

    /// A floating node at its turn. A careful rebuild leaves it for its first use if it cannot be made here.
    #[inline]
    fn floating(&mut self, value: Value) -> Result<(), NeedsCare> {
        if self.dominators.is_some() && !self.old.operands(value).iter().all(|&operand| self.is_available(operand)) {
            return Ok(());
        }
        if self.make_floating(value) && self.dominators.is_none() { Err(NeedsCare) } else { Ok(()) }
    }

    /// Returns whether the expansion has pinned anything.
    #[inline]
    fn make_floating(&mut self, value: Value) -> bool {
        let place = |emitter: &Emitter<'_>| {
            let block = emitter.builder.current_block();
            (block, emitter.builder.function().blocks[block].body.len())
        };
        let (before, old_operands) = (place(&self.emitter), self.old.operands(value));
        let operands: Values = old_operands.iter().map(|&operand| self.tables.values[operand]).collect();
        self.emitter.builder.set_position(self.old.position(value));
        self.translate(value, &operands, self.block);
        let has_pinned = place(&self.emitter) != before;
        if let Some(dominators) = self.dominators.filter(|_| !has_pinned) {
            let floors = &mut self.tables.floors;
            let deepest =
                old_operands.iter().map(|&operand| floors[operand]).max_by_key(|&floor| dominators.depth(floor));
            self.old.results(value).for_each(|result| floors[result] = deepest.unwrap_or(Block::ENTRY));
        }
        has_pinned
    }

    /// The new value for a use in the current block.
    #[inline]
    fn demand(&mut self, root: Value) -> Value {
        if !self.is_available(root) {
            self.make_again(root);
        }
        self.tables.values[root]
    }

    fn make_again(&mut self, root: Value) {
        self.tables.wanted.push(root);
        while let Some(&value) = self.tables.wanted.last() {
            let node = if self.old[value].op == Op::Result { self.old[value].a() } else { value };
            match self.old.operands(node).iter().find(|&&operand| !self.is_available(operand)) {
                Some(&missing) => self.tables.wanted.push(missing),
                None => {
                    self.make_floating(node);
                    self.tables.remade.extend(self.old.results(node));
                    self.tables.wanted.pop();
                }
            }
        }
    }

    #[inline]
    fn operands(&mut self, value: Value) -> Values {
        self.old.operands(value).iter().map(|&operand| self.demand(operand)).collect()
    }

    /// Any node but a terminator.
    #[inline]
    fn translate(&mut self, value: Value, operands: &[Value], floor: Block) {
        let (old, emitter) = (self.old, &mut self.emitter);
        let mut node = old[value];
        let new = match node.op {
            Op::Const if emitter.rules.in_register(node.ty) => emitter.builder.node(node),
            Op::Const => emitter.constant(node.ty, node.bits().into()),
            Op::WideConst => {
                let limbs = old.operands(value);
                emitter.constant_from_limbs(node.ty, &|at| limbs.get(at as usize).map_or(0, |&limb| old[limb].bits()))
            }
            Op::BuildVector => emitter.vector(node.ty, operands),
            Op::Shuffle => emitter.shuffle(node.ty, operands),
            Op::CmpXchg => emitter.compare_exchange(operands[0], operands[1], operands[2], node.access()),
            Op::PairCmp => emitter.compare_words(node.int_cond(), &operands[..2], &operands[2..]),
            Op::SDiv | Op::UDiv if node.is_pinned() => emitter.divide(node.op, operands[0], operands[1]),
            Op::MemCopy | Op::MemMove | Op::MemSet => {
                return emitter.block_operation(node.op, [operands[0], operands[1], operands[2]], node.access());
            }
            Op::LandingPad => return,
            Op::PairAdd | Op::PairSub | Op::Call | Op::InlineAsm => {
                let results = self.with_several_results(value, operands);
                return self.define_results(value, &results, floor);
            }
            _ => {
                node.words.iter_mut().zip(operands).for_each(|(word, &operand)| *word = operand);
                emitter.emit(node)
            }
        };
        self.define(value, new, floor);
    }

    fn with_several_results(&mut self, value: Value, operands: &[Value]) -> Values {
        let (old, emitter) = (self.old, &mut self.emitter);
        let rules = emitter.rules;
        let is_plain = |value: Value| rules.in_register(old.ty(value)) && rules.carrier(old.ty(value)) == old.ty(value);
        match old[value].op {
            Op::PairAdd => return emitter.add_words(Op::Add, &operands[..2], &operands[2..]),
            Op::PairSub => return emitter.add_words(Op::Sub, &operands[..2], &operands[2..]),
            Op::Call if !rules.accepts_signature(&old.call_site(value).signature) => {
                let call = emitter.begin_call(old.call_site(value), operands, Value::NONE);
                return emitter.finish_call(&call);
            }
            Op::InlineAsm
                if operands.iter().any(|&operand| is_compound(operand)) || !old.results(value).all(is_plain) =>
            {
                return emitter.inline_assembly(&old.asms[old[value].aux() as usize], operands);
            }
            _ => {}
        }
        let new = emitter.builder.copy(old, value, operands);
        emitter.builder.function().results(new).collect()
    }

    // The ends of blocks.

    fn edge(&mut self, old: &Edge) -> Edge {
        let mut args = Values::new();
        for (&arg, &phi) in old.args.iter().zip(&self.old.blocks[old.to].phis) {
            if self.sweep.liveness().is_live(phi) {
                let arg = self.demand(arg);
                self.emitter.flatten(arg, &mut args);
            }
        }
        Edge { to: old.to, weight: old.weight, args }
    }

    fn terminator(&mut self, value: Value, operands: &[Value]) {
        let (old, node) = (self.old, self.old[value]);
        let mut edges: SmallVec<[Edge; 2]> = old.blocks[self.block].edges.iter().map(|edge| self.edge(edge)).collect();
        let emitter = &mut self.emitter;
        emitter.builder.set_position(old.position(value));
        match node.op {
            Op::Switch => {
                let default = &old.blocks[edges[0].to].body;
                let has_default = old[default[0]].op != Op::Unreachable;
                emitter.switch(operands[0], &old.switches[node.aux() as usize], &edges, has_default);
            }
            Op::IndirectJump if edges.is_empty() => emitter.builder.terminate(Op::Unreachable, &[], 0, []),
            Op::IndirectJump => {
                edges.sort_by_key(|edge| edge.to);
                let block = emitter.builder.current_block();
                self.gotos.push(Goto { block, address: operands[0], edges: edges.into_vec() });
            }
            Op::Return => {
                let registers = emitter.leave(self.plan, self.result_address, operands);
                self.canary.inspect(|&canary| emitter.check_canary(canary));
                emitter.builder.ret(&registers);
            }
            Op::Resume => {
                emitter.call_helper("_Unwind_Resume", operands, &[], Effects::NO_RETURN);
                emitter.builder.terminate(Op::Unreachable, &[], 0, []);
            }
            op => emitter.builder.terminate(op, operands, node.aux(), edges),
        }
    }

    /// The callee's registers are returned as they come, so that nothing stands between the call and the return.
    fn tail_call(&mut self, value: Value, operands: &[Value]) {
        self.canary.inspect(|&canary| self.emitter.check_canary(canary));
        let call = self.emitter.begin_call(self.old.call_site(value), operands, self.result_address);
        let registers: Values = self.emitter.builder.function().results(call.node).collect();
        self.emitter.builder.ret(&registers);
    }

    /// Floating nodes that were left out may still have uses elsewhere, for which only a careful rebuild makes them.
    fn skipped(&self, nodes: &[Value]) -> Result<(), NeedsCare> {
        let all_pinned = nodes.iter().all(|&value| self.old[value].is_pinned());
        if all_pinned || self.dominators.is_some() { Ok(()) } else { Err(NeedsCare) }
    }

    /// Gives each edge a block of its own. `floating` are the nodes between the call and its `Invoke`.
    fn invoke(&mut self, value: Value, operands: &[Value], floating: &[Value]) -> Result<(), NeedsCare> {
        let old = self.old;
        let call =
            (old[value].op == Op::Call).then(|| self.emitter.begin_call(old.call_site(value), operands, Value::NONE));
        if call.is_none() {
            self.translate(value, operands, self.block);
        }
        let edges = &old.blocks[self.block].edges;
        let builder = &mut self.emitter.builder;
        let own = |edge: &Edge| Edge { to: builder.add_block(), weight: edge.weight, args: Values::new() };
        let own: SmallVec<[Edge; 2]> = edges.iter().map(own).collect();
        builder.terminate(Op::Invoke, &[], 0, own.iter().cloned());
        for (index, (edge, own)) in edges.iter().zip(&own).enumerate() {
            self.emitter.builder.switch_to(own.to);
            let pad = self.landing_pad(edge.to).map(|pad| self.emitter.builder.copy(old, pad, &[]));
            if index == 0 {
                if let Some(call) = &call {
                    let results = self.emitter.finish_call(call);
                    self.define_results(value, &results, self.block);
                }
                if self.dominators.is_none() {
                    floating.iter().try_for_each(|&value| self.floating(value))?;
                }
            }
            // What is made for one edge does not dominate the others.
            self.tables.remade.clear();
            let mut args = self.edge(edge).args;
            self.tables.remade.drain(..).for_each(|value| self.tables.floors[value] = Block::NONE);
            args.extend(pad.into_iter().flat_map(|pad| self.emitter.builder.function().results(pad)));
            self.emitter.builder.jump(edge.to, &args);
        }
        Ok(())
    }
}
