//! Mutable variables for whoever builds a function: set and get them in any block, in any order.
//!
//! A read that its own block does not answer gives a placeholder. When the graph is complete, each placeholder becomes
//! the definition or phi that reaches its block, and the function is rebuilt so that folding sees through it.

use crate::debug::{Binding, Carrier, EntryId};
use crate::{Build, Builder, Demoter, Flags, Function, Node, Op, SsaSolver, Sweep, Type, Value};
use chordal_base::{Block, Cfg, Dominators, Groups, SourcePos, Table};
use hashbrown::HashMap;

chordal_base::handle! {
    /// A variable of [`Variables`].
    pub struct Variable = "var"
}

/// The variables of the function being built. They add phis of their own, after those of the builder's user.
#[derive(Default)]
pub struct Variables {
    types: Table<Variable, Type>,
    described: HashMap<Variable, (SourcePos, EntryId, u32)>,
    latest: HashMap<(Block, Variable), Value>,
    writes: Vec<(Variable, (Block, Value))>,
    placeholders: Vec<(Variable, Value)>,
    cfg: Cfg,
    dominators: Dominators,
    solver: SsaSolver,
    sweep: Sweep,
    map: Table<Value, Value>,
}

impl Variables {
    /// A new variable, which is `Undef` until it is set.
    pub fn declare(&mut self, ty: Type) -> Variable {
        self.types.push(ty)
    }

    pub fn ty(&self, variable: Variable) -> Type {
        self.types[variable]
    }

    /// Makes a variable one of the source, given where that is declared, its entry and its size.
    pub fn describe(&mut self, builder: &mut Builder, variable: Variable, description: (SourcePos, EntryId, u32)) {
        self.described.insert(variable, description);
        if let Some(&value) = self.latest.get(&(builder.current_block(), variable)) {
            self.announce(builder, variable, value);
        }
    }

    /// Tells a debugger of an assignment, if the variable has been described.
    #[inline]
    pub fn announce(&self, builder: &mut Builder, variable: Variable, value: Value) {
        if let Some(&(position, variable, size)) = self.described.get(&variable) {
            builder.mark(position, Some(Binding { variable, part: builder.function().value_part(value, 0, size) }));
        }
    }

    /// Assigns to a variable in the builder's current block.
    pub fn set(&mut self, builder: &Builder, variable: Variable, value: Value) {
        self.latest.insert((builder.current_block(), variable), value);
        self.writes.push((variable, (builder.current_block(), value)));
    }

    /// The value of a variable at the end of what the builder's current block holds so far.
    pub fn get(&mut self, builder: &mut Builder, variable: Variable) -> Value {
        let block = builder.current_block();
        *self.latest.entry((block, variable)).or_insert_with(|| {
            let node = Node::new(Op::Phi, self.types[variable], &[], 0).with_flags(Flags::PINNED);
            let placeholder = builder.function_mut().append(node, block);
            self.placeholders.push((variable, placeholder));
            placeholder
        })
    }

    /// Completes the function, whose reachable blocks must all be terminated, and forgets the variables.
    ///
    /// Blocks keep their numbers. Values do not, if a variable was read outside the block that set it.
    pub fn finish(&mut self, builder: Builder) -> Function {
        let mut function = builder.finish();
        if !self.placeholders.is_empty() {
            self.resolve(&mut function);
            function = self.rebuild(&function);
        }
        self.types.clear();
        self.described.clear();
        self.latest.clear();
        self.writes.clear();
        self.placeholders.clear();
        function
    }

    fn resolve(&mut self, function: &mut Function) {
        function.compute_cfg(&mut self.cfg);
        self.dominators.compute(&self.cfg);
        self.solver.prepare(&self.cfg, &self.dominators);
        let (mut writes, mut reads) = (Groups::default(), Groups::default());
        writes.collect(self.types.len(), self.writes.iter().copied());
        reads.collect(self.types.len(), self.placeholders.iter().copied());
        self.map.reset(function.nodes.len(), Value::NONE);
        let (nodes, mut demoter) = (function.nodes.len(), Demoter::default());
        // The rebuild goes by the numbers of nodes, and would put a new store between an `invoke` and its call.
        let may_demote = !function.nodes.values().iter().any(|node| node.op == Op::Invoke);
        for (variable, &ty) in self.types.iter().filter(|&(variable, _)| !reads[variable].is_empty()) {
            if may_demote && !self.solver.affords(&self.dominators, nodes, &writes[variable], reads[variable].len()) {
                demoter.demote(function, ty, &writes[variable], reads[variable].iter().map(|&read| (read, 0)));
                continue;
            }
            self.solver.define(&self.dominators, writes[variable].iter().copied());
            let first = function.nodes.next_key();
            for &read in &reads[variable] {
                self.map[read] = self.solver.on_entry(&self.dominators, function, ty, function.homes[read]);
            }
            if let Some(&(position, entry, size)) = self.described.get(&variable) {
                function.mark_phis(first, position, entry, 0, size);
            }
        }
        demoter.finish(function);
        function.debug.iter_mut().for_each(|notes| notes.sort());
        function.replace_uses(&mut self.map);
    }

    fn rebuild(&mut self, old: &Function) -> Function {
        let Self { cfg, sweep, map, .. } = self;
        sweep.compute(old, cfg);
        map.reset(old.nodes.len(), Value::NONE);
        let mut builder = Builder::new(Function { labels: old.labels.clone(), ..old.without_graph() });
        old.params().iter().zip(builder.function().params()).for_each(|(&param, &new)| map[param] = new);
        let is_live = |phi: Value| sweep.liveness().is_live(phi);
        for (_, data) in old.blocks.iter().skip(1) {
            let block = builder.add_block();
            for &phi in data.phis.iter().filter(|&&phi| is_live(phi)) {
                builder.set_position(old.position(phi));
                map[phi] = builder.add_phi(block, old.ty(phi));
            }
        }
        for &block in cfg.reverse_postorder() {
            builder.switch_to(block);
            let mut marks = Carrier::new(old, block);
            for &value in sweep.nodes(block) {
                if old.homes[value] == block {
                    marks.reach(value, value, &mut builder);
                }
                builder.set_position(old.position(value));
                let new = builder.copy(old, value, map);
                old.note_copy(map, value, new);
            }
            builder.set_edges(old.blocks[block].edges.iter().map(|edge| {
                let live = edge.args.iter().zip(&old.blocks[edge.to].phis).filter(|&(_, &phi)| is_live(phi));
                edge.rerouted(edge.to, live.map(|(&arg, _)| map[arg]).collect())
            }));
        }
        let mut function = builder.finish();
        function.translate_marks(old, map);
        function
    }
}
