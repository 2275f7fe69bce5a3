//! Rebuilds a function in one walk down the dominator tree, simplifying everything on the way.
//!
//! ```text
//!     jump test(3)          =>    %r = add %x, 3
//! test(%k: i32):
//!     %c = icmp eq %k, 3
//!     branch %c, yes, no
//! yes:
//!     %r = add %x, %k
//! ```
//!
//! Each node is built through the algebraic rules with its operands already simplified. A branch that constants or
//! earlier branches decide becomes a jump, what it no longer reaches is never built, blocks in a row are merged, and a
//! load takes its value from earlier accesses where it can. All of these feed each other within the one walk.

mod control;
mod library;
mod loads;
mod memory;
mod phis;

use crate::alias::{Aliases, Escapes, Usage};
use crate::analyses::{Analyses, Need};
use crate::context::Context;
use crate::edit::is_literal;
use crate::ranges::{Conditions, Facts, Point};
use crate::reinterpret::Reinterpret;
use crate::rules::{Rewriter, ValueFacts};
use chordal_base::{Groups, Table, sift};
use chordal_ir::debug::Carrier;
use chordal_ir::{
    Access, Block, Build, Builder, CallSite, Effects, Function, Op, Renaming, Slot, Storage, Tail, Type, Value,
};
use control::{Arrival, Entrance};
use memory::{Memory, MemoryState};
use smallvec::SmallVec;

/// The parts that can be switched off like passes.
pub(crate) const PARTS: [&str; 3] = ["rules", "branch-facts", "forward-loads"];

/// How far a rebuild looks for what it can simplify.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reach {
    /// At the operands of each node.
    Operands,
    /// Also at the branches and the accesses on the ways to it.
    Paths,
}

/// A call with these promises does nothing but give its results.
const REMOVABLE: Effects = Effects::NO_WRITE.union(Effects::WILL_RETURN).union(Effects::NO_UNWIND);

#[derive(Default)]
pub(crate) struct Simplifier {
    /// The new value of each old one that has been built.
    map: Table<Value, Value>,
    /// For each old phi that is the same as another value, that value.
    leaders: Table<Value, Value>,
    /// The live floating nodes by their homes.
    floating: Groups<Block, Value>,
    pairs: Vec<(Block, Value)>,
    stack: Vec<Value>,
    entrances: Table<Block, Entrance>,
    arrivals: Vec<Arrival>,
    conditions: Conditions,
    memory: Memory,
    value_facts: Table<Value, ValueFacts>,
    /// The next rebuild goes here, and leaves the arrays of the old function in exchange.
    spare: Storage,
}

/// One rebuild.
struct Walk<'a> {
    tables: &'a mut Simplifier,
    context: &'a Context<'a>,
    analyses: &'a Analyses,
    /// Of the old function.
    aliases: Aliases<'a>,
    old: &'a Function,
    new: Rewriter<'a>,
    uses_facts: bool,
    forwards_loads: bool,
    /// Whether `aliases` has an escape analysis.
    tracks_objects: bool,
    /// What holds at the point being built.
    facts: Facts,
    state: MemoryState,
}

impl Simplifier {
    /// Rebuilds a function, which may be loose, and returns the set of the rules that applied.
    pub fn run(&mut self, analyses: &mut Analyses, context: &Context, function: &mut Function, reach: Reach) -> u128 {
        let tracks_objects = reach == Reach::Paths && Escapes::are_needed_for(function);
        analyses.require(context, function, Need::LOOPS | if tracks_objects { Need::ESCAPES } else { Need::LIVENESS });
        self.prepare(analyses, function);

        let builder = Builder::for_nodes(function.nodes.len(), function.successor(&mut self.spare));
        let [uses_rules, uses_facts, forwards_loads] = PARTS.map(|part| context.is_enabled(part));
        let (uses_facts, forwards_loads) =
            (uses_facts && reach == Reach::Paths, forwards_loads && reach == Reach::Paths);
        let new = Rewriter::new(builder, std::mem::take(&mut self.value_facts), context, uses_rules);
        let untracked = Escapes::default();
        let aliases = Aliases { context, escapes: if tracks_objects { &analyses.escapes } else { &untracked } };
        self.memory.escapes.start_copy(aliases.escapes);
        let (facts, state) = (Facts::NONE, MemoryState::NONE);
        let mut walk = Walk {
            tables: self,
            context,
            analyses,
            aliases,
            old: function,
            new,
            uses_facts,
            forwards_loads,
            tracks_objects,
            facts,
            state,
        };
        for &block in analyses.flow.dominators.preorder() {
            if walk.enter(block) {
                walk.body(block);
            }
        }
        walk.place_labels();
        let (mut new, rules);
        (new, self.value_facts, rules) = walk.new.finish();
        new.translate_marks(function, &self.map);
        std::mem::replace(function, new).clear_into(&mut self.spare);
        rules
    }

    fn prepare(&mut self, analyses: &Analyses, function: &Function) {
        self.map.reset(function.nodes.len(), Value::NONE);
        self.entrances.reset(function.blocks.len(), Entrance::default());
        function.labels.iter().for_each(|label| self.entrances[label.1].has_label = true);
        self.arrivals.clear();
        self.conditions.clear();
        self.memory.clear();
        phis::find_leaders(analyses, function, &mut self.leaders);
        let is_listed =
            |value| analyses.liveness.is_live(value) & !function[value].is_pinned() & !is_literal(function, value);
        sift(&mut self.pairs, function.homes.iter().map(|(value, &home)| (is_listed(value), (home, value))));
        self.floating.collect(function.blocks.len(), self.pairs.iter().copied());
    }
}

impl Walk<'_> {
    /// Builds a block's pinned nodes, with the floating nodes that it is home to in their old places among them.
    fn body(&mut self, block: Block) {
        let (old, mut next, mut marks) = (self.old, 0, Carrier::new(self.old, block));
        for &pinned in old.blocks[block].body.iter().filter(|&&value| self.analyses.liveness.is_live(value)) {
            let is_last = old[pinned].op.is_terminator();
            while let Some(&value) = self.tables.floating[block].get(next).filter(|&&value| is_last || value < pinned) {
                next += 1;
                marks.reach(value, if is_last { Value::NONE } else { pinned }, &mut self.new.builder);
                self.build_floating(value);
            }
            marks.reach(pinned, pinned, &mut self.new.builder);
            if is_last {
                marks.finish(&mut self.new.builder);
                self.leave(block, pinned);
            } else if self.pinned(pinned) == Flow::Stops && !old.is_invoked(pinned) {
                return self.new.builder.terminate(Op::Unreachable, &[], 0, []);
            }
        }
    }

    /// The new value of an operand.
    #[inline]
    fn value(&mut self, old: Value) -> Value {
        if self.tables.map[old] == Value::NONE {
            self.build_floating(old);
            assert!(self.tables.map[old] != Value::NONE, "{old} is used where its definition does not dominate");
        }
        self.tables.map[old]
    }

    /// Builds a floating node after its operands, unless it depends on a pinned node that has not been built.
    fn build_floating(&mut self, root: Value) {
        let (old, map) = (self.old, &self.tables.map);
        if map[root] != Value::NONE {
            return;
        }
        let is_ready = |operand: Value| (operand == root) | (map[operand] != Value::NONE);
        if let Some([a, b]) = old[root].padded_operands(root)
            && is_ready(a) & is_ready(b) & !old[root].is_pinned()
        {
            let new = self.copy_floating(root);
            return self.record(root, new);
        }
        self.tables.stack.push(root);
        while let Some(&value) = self.tables.stack.last() {
            if self.tables.map[value] != Value::NONE {
                self.tables.stack.pop();
            } else if old[value].is_pinned() {
                self.tables.stack.clear();
            } else if let Some(&operand) =
                old.operands(value).iter().find(|&&operand| self.tables.map[operand] == Value::NONE)
            {
                self.tables.stack.push(operand);
            } else {
                self.tables.stack.pop();
                let new = self.copy_floating(value);
                self.record(value, new);
            }
        }
    }

    #[inline]
    fn copy_floating(&mut self, value: Value) -> Value {
        let (old, map) = (self.old, &self.tables.map);
        self.new.builder.set_position(old.position(value));
        // No rule is about a node with a list of operands.
        if old[value].op.arity().is_none() {
            return self.new.builder.copy(old, value, map);
        }
        self.new.node(map.node(old[value]))
    }

    #[inline]
    fn record(&mut self, old: Value, new: Value) {
        self.old.note_copy(&mut self.tables.map, old, new);
        self.tables.memory.escapes.name_copy(self.aliases.escapes, old, new);
        self.new.add_uses(new, self.analyses.liveness.use_count(old));
    }

    fn pinned(&mut self, value: Value) -> Flow {
        let (old, node) = (self.old, self.old[value]);
        if (node.op == Op::Call && self.is_removable(value)) || self.goes_with_allocation(value) {
            return Flow::Continues;
        }
        // These are most of the pinned nodes, and need no list of operands.
        if matches!(node.op, Op::Load | Op::Store) {
            self.access(value);
            return Flow::Continues;
        }
        let mut operands: SmallVec<[Value; 8]> = SmallVec::from_slice(old.operands(value));
        operands.iter_mut().for_each(|operand| *operand = self.value(*operand));
        self.new.builder.set_position(old.position(value));
        // A length that a branch has just compared, as where slices are copied or compared.
        if let (Op::MemCopy | Op::MemMove | Op::MemSet, [_, _, length]) | (Op::Call, [_, _, _, length]) =
            (node.op, &mut operands[..])
            && self.new.ty(*length) == old.word
            && let Some(known) = self.point().constant(*length)
        {
            *length = self.new.builder.constant(old.word, known);
        }
        let new = match node.op {
            Op::MemCopy | Op::MemMove | Op::MemSet => self.block_operation(node.op, &operands, node.access()),
            Op::LifetimeStart | Op::LifetimeEnd if self.is_unused(node.slot()) => None,
            Op::Call => return self.call(value, &mut operands),
            Op::Assume => return self.assume(operands[0], true),
            Op::Freeze => Some(self.new.builder.unary(Op::Freeze, operands[0])),
            op if op.is_division() => Some(self.new.node(self.tables.map.node(node))),
            _ => {
                let new = self.new.builder.copy(old, value, &self.tables.map);
                self.note_effect(new);
                Some(new)
            }
        };
        if let Some(new) = new {
            self.record(value, new);
        }
        Flow::Continues
    }

    fn is_unused(&self, slot: Slot) -> bool {
        self.tracks_objects && self.aliases.escapes.of_slot(slot) == Usage::empty()
    }

    /// What holds at the point being built.
    fn point(&mut self) -> Point<'_, &mut Conditions> {
        let facts = if self.uses_facts { self.facts } else { Facts::NONE };
        Point::new(self.new.function(), &mut self.tables.conditions, facts).at_a_glance()
    }

    /// Keeps an assumption that an `i1` is `holds`, if that is news.
    fn assume(&mut self, condition: Value, holds: bool) -> Flow {
        match self.point().decide(condition) {
            Some(known) if known == holds => {}
            Some(_) => return Flow::Stops,
            None => {
                let condition = if holds { condition } else { self.new.not(condition) };
                self.new.builder.op(Op::Assume, Type::VOID, chordal_ir::Flags::empty(), &[condition], 0);
                self.facts = self.tables.conditions.assume(self.new.function(), condition, true, self.facts);
            }
        }
        Flow::Continues
    }

    fn is_removable(&self, call: Value) -> bool {
        let (site, effects) = (self.old.call_site(call), self.context.effects(self.old, call));
        let fills_result = matches!(
            site.signature.params.first().map(|first| &first.passing),
            Some(chordal_ir::Passing::AggregateResult(_))
        );
        effects.contains(REMOVABLE)
            && !effects.intersects(Effects::NO_RETURN | Effects::RETURNS_TWICE)
            && !fills_result
            && self.analyses.liveness.use_count(call) == 0
            && self.context.may_rewrite()
    }

    fn call(&mut self, call: Value, operands: &mut [Value]) -> Flow {
        if self.answer_call(call, operands) {
            return Flow::Continues;
        }
        let site = CallSite { effects: self.context.effects(self.old, call), ..self.old.call_site(call).clone() };
        let stops = site.effects.contains(Effects::NO_RETURN) && site.tail != Tail::Required;
        for (index, arg) in operands[1..].iter_mut().enumerate() {
            if self.context.is_unused_argument(self.old, call, index) && self.context.may_rewrite() {
                *arg = self.new.builder.undef(self.new.ty(*arg));
            }
        }
        let new = self.new.builder.call(site, operands[0], &operands[1..]);
        self.note_effect(new);
        self.record(call, new);
        if stops { Flow::Stops } else { Flow::Continues }
    }

    /// A block operation of one of these lengths is a load and a store, which other rewrites can see through.
    fn block_operation(&mut self, op: Op, operands: &[Value], access: Access) -> Option<Value> {
        let (word, length) = (self.old.word, self.new.function().constant(operands[2]).filter(|_| access.is_plain()));
        match length {
            Some(0) => None,
            Some(length @ (1 | 2 | 4 | 8)) if length <= word.bytes(word).into() && self.context.may_rewrite() => {
                let (ty, access) = (Type::int(8 * length as u32), access.with_tag(None));
                let value = if op == Op::MemSet {
                    self.new.repeat_byte(operands[1], ty)
                } else {
                    self.load(ty, operands[1], access)?
                };
                self.store(operands[0], value, access)
            }
            _ => {
                let new = self.new.builder.op(op, Type::VOID, chordal_ir::Flags::empty(), operands, access.aux());
                self.note_effect(new);
                Some(new)
            }
        }
    }
}

/// Whether control passes a node.
#[derive(PartialEq, Eq)]
enum Flow {
    Continues,
    Stops,
}
