//! Mutable variables for whoever builds a function: set and get them in any block, in any order.
//!
//! A read that its own block does not answer gives a placeholder. When the graph is complete, each placeholder becomes
//! the definition or phi that reaches its block, and the function is rebuilt so that folding sees through it.

use crate::debug::{Binding, EntryId};
use crate::{Build, Builder, Demoter, Flags, Function, Node, Op, Rebuild, SsaSolver, Sweep, Type, Value};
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
    /// Those two, by variable.
    grouped: (Groups<Variable, (Block, Value)>, Groups<Variable, Value>),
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
        if !self.placeholders.is_empty() {
            self.survey(builder.function());
        }
        self.finish_surveyed(builder)
    }

    /// Analyses the edges of the complete function, for a caller that wants to check them too.
    pub fn survey(&mut self, function: &Function) {
        function.compute_cfg(&mut self.cfg);
        self.dominators.compute(&self.cfg);
    }

    pub fn cfg(&self) -> &Cfg {
        &self.cfg
    }

    pub fn dominators(&self) -> &Dominators {
        &self.dominators
    }

    /// [`Variables::finish`], if the edges have not changed since [`Variables::survey`].
    pub fn finish_surveyed(&mut self, builder: Builder) -> Function {
        let keeps_places = builder.keeps_places();
        let mut function = builder.finish();
        if !self.placeholders.is_empty() {
            self.resolve(&mut function, keeps_places);
            function = self.rebuild(&function, keeps_places);
        }
        self.types.clear();
        self.described.clear();
        self.latest.clear();
        self.writes.clear();
        self.placeholders.clear();
        function
    }

    fn resolve(&mut self, function: &mut Function, may_hold_references: bool) {
        self.solver.prepare(&self.cfg, &self.dominators);
        let (writes, reads) = &mut self.grouped;
        writes.collect(self.types.len(), self.writes.iter().copied());
        reads.collect(self.types.len(), self.placeholders.iter().copied());
        self.map.reset(function.nodes.len(), Value::NONE);
        let (nodes, mut demoter) = (function.nodes.len(), Demoter::default());
        // The rebuild goes by the numbers of nodes, and would put a new store between an `invoke` and its call.
        // And a collector would not find a reference in such a slot.
        let may_demote = !may_hold_references && !function.nodes.values().iter().any(|node| node.op == Op::Invoke);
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

    fn rebuild(&mut self, old: &Function, keeps_places: bool) -> Function {
        let Self { cfg, sweep, map, .. } = self;
        sweep.compute(old, cfg);
        let mut out = Rebuild::new(old, sweep, map, Builder::new(old.without_graph()));
        if keeps_places {
            out.builder.keep_places();
        }
        out.copy_phis();
        for &block in cfg.reverse_postorder() {
            out.enter(block);
            out.nodes(Rebuild::copy);
            out.copy_edges();
        }
        out.finish().finish()
    }
}
