//! Load forwarding: the memory SSA of the part that has been built, and the search in it for the value that a load would give.
//!
//! ```text
//! set:                           set:
//!     store @g, %x                   store @g, %x
//!     jump join                      jump join(%x)
//! other:                   =>    other:
//!     jump join                      %old: i32 = load @g
//! join:                              jump join(%old)
//!     %r: i32 = load @g          join(%r: i32):
//! ```
//!
//! Each access links to the state before it, and a join to the states of its edges. A loop's header links only to the
//! state on entry, and stands for all the writes in the loop, which are looked up in the old function. The search has
//! a budget of steps, and makes a phi where the edges of a join give different values. At a copy it goes on for the source.
//!
//! The shared [`MemorySsa`](crate::memory_ssa) cannot serve here. It describes the old function, whose addresses the walk
//! is only now folding, and many of whose writes it will never build.

use super::Walk;
use super::control::Arrival;
use crate::alias::{Aliases, Escapes, Location, Object, is_writer};
use crate::reinterpret::{Reinterpret, is_reinterpretable};
use chordal_base::{Loop, Table};
use chordal_ir::{Access, Appender, Block, Build, Node, Op, Type, Value, Values};
use smallvec::SmallVec;
use std::ops::Range;

const MOST_STEPS: u32 = 160;
/// Joins inside joins, which bounds the recursion.
const DEEPEST_JOIN: u32 = 12;
/// A loop with more writes is taken to change everything.
const MOST_LOOP_WRITES: usize = 24;

chordal_base::handle! {
    /// The contents of memory at a point; `NONE` where nothing is known.
    pub(super) struct MemoryState = "state"
}

#[derive(Clone)]
enum Link {
    /// A plain load or store.
    Access {
        node: Value,
        location: Location,
        before: MemoryState,
    },
    /// Any other node that may write.
    Effect {
        node: Value,
        before: MemoryState,
    },
    Loop {
        of: Loop,
        before: MemoryState,
    },
    /// `answer` is what the search numbered `search` found here.
    Join {
        block: Block,
        first_node: Value,
        arrivals: Range<u32>,
        search: u32,
        answer: Option<Value>,
    },
}

#[derive(Default)]
pub(super) struct Memory {
    links: Table<MemoryState, Link>,
    arrivals: Vec<Arrival>,
    /// The old nodes in each loop that may write, up to one too many. Empty until it is needed.
    loop_writes: Vec<SmallVec<[Value; 4]>>,
    search: u32,
    steps_left: u32,
    /// The first node of the latest join.
    pub first_in_block: Value,
    /// Of the new function.
    pub escapes: Escapes,
    /// The allocations that are not made, and the last old node that has gone with one or has been answered.
    pub left_out: Vec<Object>,
    pub last_dropped: Value,
}

impl Memory {
    pub fn clear(&mut self) {
        self.links.clear();
        self.arrivals.clear();
        self.loop_writes.clear();
        self.left_out.clear();
        self.search = 0;
        self.last_dropped = Value::NONE;
    }
}

/// What a search is for.
#[derive(Clone, Copy)]
struct Wanted {
    location: Location,
    ty: Type,
    /// The location was changed on the way, so the answers of joins are not its own.
    is_translated: bool,
}

impl Wanted {
    /// Forgets the scopes that a node starts.
    #[inline]
    fn pass(&mut self, node: &Node) {
        if node.op == Op::ScopeStart {
            let left = self.location.scoping.without(node.aux());
            self.is_translated |= std::mem::replace(&mut self.location.scoping, left) != left;
        }
    }
}

/// What a block operation has put where a load reads.
enum Origin {
    Value(Value),
    /// What these held before it.
    Bytes(Location),
}

impl Walk<'_> {
    #[inline]
    pub(super) fn new_aliases(&self) -> Aliases<'_> {
        Aliases { context: self.context, escapes: &self.tables.memory.escapes }
    }

    /// The state at the start of an old block, which no edge enters from the side of a cycle.
    pub(super) fn merge_states(&mut self, block: Block, arrivals: &[Arrival], is_loop: bool) -> MemoryState {
        let memory = &mut self.tables.memory;
        let mut before = arrivals[0].state;
        if arrivals.iter().any(|arrival| arrival.state != before) {
            if is_loop {
                return MemoryState::NONE;
            }
            let start = memory.arrivals.len() as u32;
            memory.arrivals.extend_from_slice(arrivals);
            let (block, first_node) = (self.new.builder.current_block(), memory.first_in_block);
            let arrivals = start..memory.arrivals.len() as u32;
            before = memory.links.push(Link::Join { block, first_node, arrivals, search: 0, answer: None });
        }
        match self.analyses.flow.loops.innermost(block).filter(|_| is_loop) {
            Some(of) => memory.links.push(Link::Loop { of, before }),
            None => before,
        }
    }

    /// Enters a new pinned node other than a plain load or store.
    pub(super) fn note_effect(&mut self, node: Value) {
        if is_writer(self.new.function(), node) {
            self.state = self.tables.memory.links.push(Link::Effect { node, before: self.state });
        }
    }

    /// Enters a new load or store.
    pub(super) fn note_access(&mut self, node: Value, location: Location) {
        let access = self.new.at(node);
        if !access.access().is_plain() {
            return self.note_effect(node);
        }
        self.new.facts_mut(access.a()).is_accessed = true;
        self.state = self.tables.memory.links.push(Link::Access { node, location, before: self.state });
    }

    /// The value that a plain load at this point would give, if that can be had more cheaply.
    pub(super) fn find_value(
        &mut self,
        ty: Type,
        address: Value,
        location: Location,
        access: Option<Access>,
    ) -> Option<Value> {
        let may_be_known = self.new.facts_mut(address).is_accessed
            || matches!(location.object, Object::Slot(_) | Object::Fresh(_))
            || location.base.get().is_some_and(|base| self.new.at(base).op == Op::Phi);
        if !self.forwards_loads || !may_be_known {
            return None;
        }
        let memory = &mut self.tables.memory;
        (memory.search, memory.steps_left) = (memory.search + 1, MOST_STEPS);
        self.search(
            self.state,
            Wanted { location, ty, is_translated: false },
            0,
            access.map(|access| (address, access)),
        )
    }

    /// `movable` is the load itself, while it could run at the point that the search has reached.
    fn search(
        &mut self,
        mut state: MemoryState,
        mut wanted: Wanted,
        depth: u32,
        mut movable: Option<(Value, Access)>,
    ) -> Option<Value> {
        loop {
            let memory = &mut self.tables.memory;
            memory.steps_left = memory.steps_left.checked_sub(1)?;
            state = match *memory.links.get(state)? {
                Link::Access { node, location, before } => {
                    let (node, value) = (self.new.at(node), node);
                    let held = if node.op == Op::Store { node.b() } else { value };
                    match location.position_of(&wanted.location) {
                        Some(offset) if self.is_cheap_part(held, wanted.ty) => {
                            return Some(self.new.extract(held, offset as u32, wanted.ty));
                        }
                        _ if node.op == Op::Store && self.new_aliases().may_supply(&location, &wanted.location) => {
                            return None;
                        }
                        _ => before,
                    }
                }
                Link::Effect { node, before } => {
                    if self.new_aliases().may_write(self.new.function(), node, &wanted.location, |location| location) {
                        match self.origin_of(node, wanted)? {
                            Origin::Value(value) => return Some(value),
                            Origin::Bytes(location) => wanted = Wanted { location, is_translated: true, ..wanted },
                        }
                    }
                    wanted.pass(&self.new.at(node));
                    movable = movable.filter(|_| matches!(self.new.at(node).op, Op::LifetimeStart | Op::LifetimeEnd));
                    before
                }
                Link::Loop { of, before } => {
                    movable = None;
                    (!self.loop_may_write(of, &mut wanted)).then_some(before)?
                }
                Link::Join { search, answer, .. } if search == memory.search && !wanted.is_translated => return answer,
                Link::Join { .. } => {
                    let found =
                        (depth < DEEPEST_JOIN).then(|| self.search_join(state, wanted, depth, movable)).flatten();
                    let memory = &mut self.tables.memory;
                    if let (Link::Join { search, answer, .. }, false) = (&mut memory.links[state], wanted.is_translated)
                    {
                        (*search, *answer) = (memory.search, found);
                    }
                    return found;
                }
            };
        }
    }

    fn is_cheap_part(&self, whole: Value, ty: Type) -> bool {
        let (from, word) = (self.new.ty(whole), self.old.word);
        let is_simple = |ty: Type| is_reinterpretable(ty) && ty.bits(word) <= 64 && ty.bits(word).is_multiple_of(8);
        let is_like_vector = ty.is_vector() && is_reinterpretable(ty) && ty.bits(word) == from.bits(word);
        from == ty
            || (is_simple(from) && is_simple(ty))
            || (from.is_vector() && is_reinterpretable(from) && (from.element() == ty || is_like_vector))
    }

    fn origin_of(&mut self, writer: Value, wanted: Wanted) -> Option<Origin> {
        let (function, node) = (self.new.function(), self.new.at(writer));
        let is_block = matches!(node.op, Op::MemSet | Op::MemCopy | Op::MemMove) && node.access().is_plain();
        let offset = is_block.then(|| self.new_aliases().accessed(function, writer))?.position_of(&wanted.location)?;
        let source = function.operands(writer)[1];
        if node.op == Op::MemSet {
            let is_simple =
                function.constant(source).is_some() && wanted.location.size <= 64 && is_reinterpretable(wanted.ty);
            return is_simple.then(|| Origin::Value(self.new.repeat_byte(source, wanted.ty)));
        }
        let from = self.new_aliases().locate(function, source, wanted.location.size, None);
        let from = Location { offset: from.offset.wrapping_add(offset as i64), ..from };
        Some(self.constant_at(from, wanted.ty).map_or(Origin::Bytes(from), Origin::Value))
    }

    fn search_join(
        &mut self,
        join: MemoryState,
        wanted: Wanted,
        depth: u32,
        movable: Option<(Value, Access)>,
    ) -> Option<Value> {
        let Link::Join { block, first_node, arrivals, .. } = self.tables.memory.links[join].clone() else {
            return None;
        };
        let (base, function) = (wanted.location.base, self.new.function());
        let phi = function.blocks[block].phis.iter().position(|&phi| phi == base);
        if phi.is_none() && base.get().is_some_and(|base| base >= first_node) {
            return None;
        }
        // A load that all edges but one make needless moves to that one.
        let mut movable = movable.filter(|_| block == self.new.builder.current_block() && arrivals.len() <= 4);
        let (mut values, mut lacking) = (Values::new(), None);
        for at in arrivals.clone() {
            let (arrival, mut wanted) = (self.tables.memory.arrivals[at as usize], wanted);
            if let Some(index) = phi {
                let start = self.new_aliases().locate(self.new.function(), self.argument(&arrival, index), 0, None);
                (wanted.location, wanted.is_translated) = (wanted.location.rebased(start), true);
            }
            let value = self.search(arrival.state, wanted, depth + 1, None);
            if value.is_none() {
                let is_splittable = self.new.function().has_direct_edges(arrival.from);
                lacking = Some((at, values.len(), movable.take().filter(|_| is_splittable)?));
            }
            values.push(value.unwrap_or_default());
        }
        if let Some((at, position, (mut address, access))) = lacking {
            if !self.context.may_rewrite() {
                return None;
            }
            if let Some(index) = phi {
                let base = self.argument(&self.tables.memory.arrivals[at as usize], index);
                address = self.new.binary_imm(Op::PtrAdd, base, wanted.location.offset);
            }
            values[position] = self.load_on_edge(at as usize, Node::new(Op::Load, wanted.ty, &[address], access.aux()));
        }
        if values.iter().all(|&value| value == values[0]) {
            return Some(values[0]);
        }
        let merged = self.new.builder.add_phi(block, wanted.ty);
        if wanted.ty == Type::PTR {
            self.tables.memory.escapes.set_origin(merged, Object::Escaped);
        }
        for (at, value) in arrivals.zip(values) {
            let arrival = self.tables.memory.arrivals[at as usize];
            self.arguments_mut(&arrival).push(value);
        }
        Some(merged)
    }

    /// Adds a load at the end of the source of a join's edge, or in a new block if that has other edges.
    fn load_on_edge(&mut self, at: usize, load: Node) -> Value {
        let arrival = &mut self.tables.memory.arrivals[at];
        let function = self.new.builder.function_mut();
        let onward = if function[function.terminator(arrival.from)].op == Op::Jump {
            function.blocks[arrival.from].body.pop();
            function.edge(arrival.at()).clone()
        } else {
            let (between, onward) = function.open_edge(arrival.at());
            (arrival.from, arrival.edge) = (between, 0);
            onward
        };
        let mut out = Appender { function, block: arrival.from };
        let value = out.pin(Op::Load, load.ty, &[load.a()], load.aux());
        out.terminate(Op::Jump, &[], [onward]);
        value
    }

    fn loop_may_write(&mut self, of: Loop, wanted: &mut Wanted) -> bool {
        let (old, flow, writes) = (self.old, &self.analyses.flow, &mut self.tables.memory.loop_writes);
        if writes.is_empty() {
            writes.resize(flow.loops.all().len(), SmallVec::new());
            for &block in flow.cfg.reverse_postorder().iter().filter(|&&block| flow.loops.depth(block) > 0) {
                for &writer in old.blocks[block].body.iter().filter(|&&value| is_writer(old, value)) {
                    let mut around = flow.loops.innermost(block);
                    while let Some(of) = around.filter(|of| writes[of.index()].len() <= MOST_LOOP_WRITES) {
                        writes[of.index()].push(writer);
                        around = flow.loops.parent(of);
                    }
                }
            }
        }
        let (writes, function) = (&self.tables.memory.loop_writes[of.index()], self.new.function());
        // The new form of a base that has been built knows more, and one that has not is unlike any other.
        let translate = |location: Location| match location.base.get().map(|base| self.tables.map[base].get()) {
            None => location,
            Some(Some(base)) => location.rebased(self.new_aliases().locate(function, base, 0, None)),
            Some(None) => location.blurred(),
        };
        writes.iter().for_each(|&writer| wanted.pass(&old[writer]));
        writes.len() > MOST_LOOP_WRITES
            || writes.iter().any(|&writer| self.aliases.may_write(old, writer, &wanted.location, translate))
    }
}
