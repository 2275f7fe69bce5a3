//! Finds the definition of a variable that reaches a block, adding phis to the function as they are needed.
//!
//! A phi can stand only on the iterated dominance frontier of the definitions, and is made only when a read reaches it,
//! so the result is pruned SSA. A read climbs the dominator tree, and leaves its answer on the blocks that it passed.

use crate::{Flags, Function, Node, Op, Type, Value};
use chordal_base::{Block, Cfg, Dominators, Groups, Table};

/// What is known of a block for the variable in hand; anything with an older stamp is about another variable.
#[derive(Clone, Copy, Default)]
struct State {
    stamp: u32,
    is_join: bool,
    on_entry: Value,
    on_exit: Value,
}

/// Puts one variable after another into SSA form, in a function whose edges are final.
#[derive(Default)]
pub struct SsaSolver {
    parents: Table<Block, Block>,
    frontiers: Groups<Block, Block>,
    incoming: Groups<Block, (Block, u32)>,
    states: Table<Block, State>,
    stamp: u32,
    pairs: Vec<(Block, Block)>,
    work: Vec<Block>,
    path: Vec<Block>,
}

impl SsaSolver {
    pub fn prepare(&mut self, cfg: &Cfg, dominators: &Dominators) {
        let count = cfg.block_count();
        self.parents.reset(count, Block::NONE);
        self.states.reset(count, State::default());
        self.pairs.clear();
        for &block in &cfg.reverse_postorder()[1..] {
            let parent = dominators.parent(block).unwrap_or(Block::NONE);
            self.parents[block] = parent;
            for mut runner in cfg.predecessors(block).iter().copied() {
                while runner != parent && std::mem::replace(&mut self.states[runner].stamp, block.0) != block.0 {
                    self.pairs.push((runner, block));
                    runner = dominators.parent(runner).unwrap_or(parent);
                }
            }
        }
        self.stamp = count as u32;
        self.frontiers.collect(count, self.pairs.iter().copied());
        let edges = cfg
            .reverse_postorder()
            .iter()
            .flat_map(|&from| cfg.successors(from).iter().zip(0..).map(move |(&to, index)| (to, (from, index))));
        self.incoming.collect(count, edges);
    }

    /// Starts on a variable, given its value at the end of each block that sets it. A later entry for a block wins.
    pub fn define(&mut self, definitions: impl IntoIterator<Item = (Block, Value)>) {
        self.stamp += 1;
        for (block, value) in definitions {
            if std::mem::replace(&mut self.state(block).on_exit, value) == Value::NONE {
                self.work.push(block);
            }
        }
        while let Some(block) = self.work.pop() {
            for at in 0..self.frontiers[block].len() {
                let join = self.frontiers[block][at];
                let state = self.state(join);
                if !std::mem::replace(&mut state.is_join, true) && state.on_exit == Value::NONE {
                    self.work.push(join);
                }
            }
        }
    }

    /// The variable's value where `block` starts. Where it has not been set, that is `Undef`.
    pub fn on_entry(&mut self, function: &mut Function, ty: Type, block: Block) -> Value {
        let value = self.climb(function, ty, block);
        while let Some(join) = self.work.pop() {
            for at in 0..self.incoming[join].len() {
                let (from, edge) = self.incoming[join][at];
                let arg = self.state(from).on_exit.get().unwrap_or_else(|| self.climb(function, ty, from));
                function.blocks[from].edges[edge as usize].args.push(arg);
            }
        }
        value
    }

    /// The variable's value where `block` starts, if that is known without a further phi.
    pub fn known_on_entry(&mut self, mut block: Block) -> Option<Value> {
        loop {
            let state = *self.state(block);
            if state.on_entry != Value::NONE || state.is_join {
                return state.on_entry.get();
            }
            block = self.parents[block].get()?;
            if let Some(defined) = self.state(block).on_exit.get() {
                return Some(defined);
            }
        }
    }

    fn climb(&mut self, function: &mut Function, ty: Type, mut block: Block) -> Value {
        let value = loop {
            let state = *self.state(block);
            if let Some(known) = state.on_entry.get() {
                break known;
            }
            self.path.push(block);
            if state.is_join {
                self.work.push(block);
                break function.append_phi(block, ty);
            }
            let Some(parent) = self.parents[block].get() else {
                break function.append(Node::new(Op::Undef, ty, &[], 0), Block::ENTRY);
            };
            if let Some(defined) = self.state(parent).on_exit.get() {
                break defined;
            }
            block = parent;
        };
        self.path.drain(..).for_each(|passed| self.states[passed].on_entry = value);
        value
    }

    #[inline]
    fn state(&mut self, block: Block) -> &mut State {
        let state = &mut self.states[block];
        if state.stamp != self.stamp {
            *state = State { stamp: self.stamp, ..State::default() };
        }
        state
    }
}

/// Edits in place. They may leave operands after their users, which the next rebuild puts right.
#[doc(hidden)]
impl Function {
    /// Adds a node without folding it, numbering it or listing it in a block.
    #[inline]
    pub fn append(&mut self, node: Node, home: Block) -> Value {
        self.homes.push(home);
        self.nodes.push(node)
    }

    /// Adds a phi, for which the edges to `block` have no argument yet.
    pub fn append_phi(&mut self, block: Block, ty: Type) -> Value {
        let phi = self.append(Node::new(Op::Phi, ty, &[], 0).with_flags(Flags::PINNED), block);
        self.blocks[block].phis.push(phi);
        phi
    }

    /// Makes every use of a value a use of its replacement, or of that one's replacement in turn.
    /// The table holds `Value::NONE` for the values that stay, and may be shorter than the nodes.
    pub fn replace_uses(&mut self, replacements: &mut Table<Value, Value>) {
        replacements.values_mut().resize(self.nodes.len(), Value::NONE);
        let mut resolve = |used: &mut Value| {
            let mut last = *used;
            while let Some(next) = replacements[last].get() {
                last = next;
            }
            while *used != last {
                *used = std::mem::replace(&mut replacements[*used], last);
            }
        };
        for node in self.nodes.values_mut() {
            node.words[..node.op.arity().unwrap_or(0)].iter_mut().for_each(&mut resolve);
        }
        self.pool.iter_mut().for_each(&mut resolve);
        let edges = self.blocks.values_mut().iter_mut().flat_map(|block| &mut block.edges);
        edges.flat_map(|edge| &mut edge.args).for_each(&mut resolve);
        self.debug.iter_mut().flat_map(|notes| notes.values_mut()).for_each(resolve);
    }
}
