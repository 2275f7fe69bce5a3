//! Removes the landing pads that nothing needs, and shares those that do the same.
//!
//! A call loses its pad if it cannot unwind, or if the pad only passes the exception on. Inlined destructors leave many
//! such pads. Of the other blocks that only exceptions reach, one stands for all that are alike:
//!
//! ```text
//! first:  %e, %s = landing_pad cleanup        first:  %e, %s = landing_pad cleanup
//!         call @drop(%a)                              call @drop(%a)
//!         resume %e, %s                 =>            resume %e, %s
//! second: %f, %t = landing_pad cleanup
//!         call @drop(%a)                      ; and the calls that had `second` have `first`
//!         resume %f, %t
//! ```

use crate::analyses::{Analyses, Need};
use crate::change::Change;
use crate::context::Context;
use crate::edit::remove_dead;
use crate::rare::{invoked_call, normal_edges};
use chordal_base::BitSet;
use chordal_base::symbol::Handler;
use chordal_ir::{Block, CallSite, EdgeAt, Effects, Function, Op, Type, Value};
use hashbrown::HashMap;

/// How many blocks an exception is followed through, to see that nothing is done on its way out.
const LONGEST_IDLE_PATH: usize = 8;
/// Blocks with more operations and operands than this are seldom alike.
const LONGEST_DESCRIPTION: usize = 256;
const UNSHARED: Effects = Effects::NO_MERGE.union(Effects::RETURNS_TWICE).union(Effects::MAY_RETURN_TWICE);

/// Turns the calls that need no pad into plain ones.
pub(crate) fn prune(context: &Context, function: &mut Function) -> Change {
    let mut changed = false;
    for block in function.blocks.keys().take(if function.handlers.is_empty() { 0 } else { usize::MAX }) {
        let Some(call) = invoked_call(function, block) else { continue };
        let is_needless = context.effects(function, call).contains(Effects::NO_UNWIND)
            || only_resumes(function, function.blocks[block].edges[1].to);
        if is_needless && context.may_rewrite() {
            function.keep_only_edge(EdgeAt::new(block, 0));
            changed = true;
        }
    }
    Change::tidy_if(changed)
}

fn only_resumes(function: &Function, pad: Block) -> bool {
    let landing = function.blocks[pad].body[0];
    if !function.handlers[function[landing].aux() as usize].clauses.is_empty() {
        return false;
    }
    let (mut block, mut exception) = (pad, function.results(landing).next());
    for _ in 0..LONGEST_IDLE_PATH {
        let data = &function.blocks[block];
        let is_idle = |&&value: &&Value| matches!(function[value].op, Op::LandingPad | Op::LifetimeEnd | Op::Assume);
        let Some(&last) = data.body.iter().find(|value| !is_idle(value)) else { return false };
        match function[last].op {
            Op::Resume => return exception == Some(function.operands(last)[0]),
            Op::Jump => block = data.edges[0].to,
            _ => return false,
        }
        if let Some(at) = data.edges[0].args.iter().position(|&arg| Some(arg) == exception) {
            exception = Some(function.blocks[block].phis[at]);
        }
    }
    false
}

#[derive(Default)]
pub(crate) struct Merger {
    /// The blocks that run without any exception, and those from which the function may still return.
    normal: BitSet<Block>,
    returning: BitSet<Block>,
    known: HashMap<Vec<Word>, Block>,
}

/// A part of the description of a block, which is equal for blocks that are alike.
#[derive(PartialEq, Eq, Hash)]
enum Word {
    /// With the words of the node that are no operands. The operands follow.
    Node(Op, u8, Type, [u32; 3]),
    /// The pinned node at this place in the block.
    Own(usize),
    Other(Value),
    Edge(Block),
    Site(CallSite),
    Handler(Handler),
}

impl Merger {
    pub fn run(&mut self, analyses: &mut Analyses, context: &Context, function: &mut Function) -> Change {
        if function.handlers.is_empty() {
            return Change::Nothing;
        }
        let mut changed = prune(context, function) != Change::Nothing;
        if changed {
            analyses.forget();
        }
        analyses.require(context, function, Need::CFG);
        self.classify(analyses, function);
        let is_normal = |block: &Block| self.normal.contains(*block);
        if analyses.flow.cfg.reverse_postorder().iter().all(is_normal) {
            return Change::tidy_if(changed);
        }
        analyses.require(context, function, Need::LIVENESS);
        changed |= remove_dead(analyses, function);
        self.known.clear();
        // Successors come first, so that chains of blocks are merged from their ends.
        for &block in analyses.flow.cfg.reverse_postorder().iter().rev() {
            if !self.normal.contains(block) {
                changed |= self.merge(analyses, context, function, block);
            }
        }
        Change::tidy_if(changed)
    }

    fn classify(&mut self, analyses: &Analyses, function: &Function) {
        let cfg = &analyses.flow.cfg;
        self.normal.reset(function.blocks.len());
        self.normal.insert(Block::ENTRY);
        let mut work = vec![Block::ENTRY];
        while let Some(block) = work.pop() {
            work.extend(normal_edges(function, block).iter().map(|edge| edge.to).filter(|&to| self.normal.insert(to)));
        }
        self.returning.reset(function.blocks.len());
        for &block in cfg.reverse_postorder().iter().rev() {
            let goes_on = |&to: &Block| self.returning.contains(to) || self.normal.contains(to);
            if function[function.terminator(block)].op == Op::Return || cfg.successors(block).iter().any(goes_on) {
                self.returning.insert(block);
            }
        }
    }

    fn merge(&mut self, analyses: &Analyses, context: &Context, function: &mut Function, block: Block) -> bool {
        let mut changed = false;
        // The frame is about to go, so the ends of lifetimes are all that tells many blocks apart, to no purpose.
        let ends = |&value: &Value| function.nodes[value].op == Op::LifetimeEnd;
        if !self.returning.contains(block) && function.blocks[block].body.iter().any(ends) && context.may_rewrite() {
            function.blocks[block].body.retain(|value| !ends(value));
            changed = true;
        }
        // Of two blocks with the same successors and no way back, neither dominates any other block.
        let cfg = &analyses.flow.cfg;
        if analyses.is_cycle_entry(block) || cfg.successors(block).iter().any(|&to| cfg.is_back_edge(block, to)) {
            return changed;
        }
        let Some(description) = (Describer { function, block, words: Vec::new() }).describe() else { return changed };
        let model = *self.known.entry(description).or_insert(block);
        for &from in cfg.predecessors(block).iter().filter(|_| model != block) {
            let edge_to = |to: Block| function.blocks[from].edges.iter().position(|edge| edge.to == to);
            let can_move = function.has_direct_edges(from) || invoked_call(function, from).is_some();
            if let (Some(index), None) = (edge_to(block), edge_to(model))
                && can_move
                && context.may_rewrite()
            {
                function.redirect_edge(EdgeAt { from, index }, model);
                changed = true;
            }
        }
        changed
    }
}

struct Describer<'a> {
    function: &'a Function,
    block: Block,
    words: Vec<Word>,
}

impl Describer<'_> {
    /// Gives nothing for a block that must stay its own.
    fn describe(mut self) -> Option<Vec<Word>> {
        let data = &self.function.blocks[self.block];
        data.phis.iter().chain(&data.body).try_for_each(|&value| self.node(value))?;
        for edge in &data.edges {
            self.words.push(Word::Edge(edge.to));
            edge.args.iter().try_for_each(|&arg| self.operand(arg))?;
        }
        Some(self.words)
    }

    fn node(&mut self, value: Value) -> Option<()> {
        let (function, node) = (self.function, &self.function[value]);
        let (operands, mut words) = (function.operands(value), node.words.map(|word| word.0));
        match node.op.arity() {
            Some(arity) => words[..arity].fill(0),
            None => words[0] = 0,
        }
        match node.op {
            _ if self.words.len() > LONGEST_DESCRIPTION => return None,
            // The address of a trap is all that tells which check has failed.
            Op::Trap | Op::DebugTrap | Op::InlineAsm | Op::IndirectJump => return None,
            Op::Call if function.call_site(value).effects.intersects(UNSHARED) => return None,
            Op::Call => self.words.push(Word::Site(function.calls[std::mem::take(&mut words[2]) as usize].clone())),
            Op::LandingPad => {
                self.words.push(Word::Handler(function.handlers[std::mem::take(&mut words[2]) as usize].clone()));
            }
            _ => {}
        }
        self.words.push(Word::Node(node.op, node.flags.bits(), node.ty, words));
        operands.iter().try_for_each(|&operand| self.operand(operand))
    }

    fn operand(&mut self, value: Value) -> Option<()> {
        if !self.function[value].is_pinned() {
            return self.node(value);
        }
        let data = &self.function.blocks[self.block];
        let place = data.phis.iter().chain(&data.body).take(LONGEST_DESCRIPTION).position(|&own| own == value);
        self.words.push(place.map_or(Word::Other(value), Word::Own));
        Some(())
    }
}
