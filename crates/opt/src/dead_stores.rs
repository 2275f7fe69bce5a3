//! Removes stores, fills and copies whose bytes nothing reads, and trims the ends that nothing reads off the last two.
//!
//! ```text
//! store @g, i32 1                store @g, %x
//! store @g, %x             =>    %rest = ptr_add %p, 16
//! memset %p, 0, 64               memset %rest, 0, 48
//! memcopy %p, %q, 16             memcopy %p, %q, 16
//! ```
//!
//! From each write, a walk goes down the memory SSA with the set of its parts that are still there. A way ends where they
//! have all been overwritten, their slot ends, their object is freed, or the function leaves them behind. A loop
//! may never end, so what others can see is needed at its entry: a device or a debugger may be waiting for it.

use crate::address::root;
use crate::alias::{ANY_SIZE, Location, Object, Usage, is_dead_after};
use crate::analyses::{Analyses, Need};
use crate::change::Change;
use crate::context::Context;
use crate::debug::lose_stores;
use crate::edit::remove_pinned;
use crate::memory_ssa::{Kind, Query, Search, State};
use chordal_base::BitSet;
use chordal_ir::{Appender, Block, Build, Effects, Function, Op, Value};

/// A trimmed operation keeps whole pieces of this size, so that it takes no more and no narrower moves than before.
const PIECE_BYTES: u64 = 16;

pub(crate) fn run(analyses: &mut Analyses, context: &Context, function: &mut Function) -> Change {
    let has_write = function.nodes.values().iter().any(|node| is_write(node.op));
    // After a second return, a path that the graph does not show may read anything.
    if !has_write || function.has_call_that(Effects::RETURNS_TWICE) {
        return Change::Nothing;
    }
    analyses.require(context, function, Need::MEMORY);
    let mut finder = Finder { search: Search::new(analyses, context), gone: BitSet::default(), pending: Vec::new() };
    finder.gone.reset(function.nodes.len());
    let (mut removed, mut trimmed): (Vec<(Block, Value)>, Vec<_>) = Default::default();
    for (state, write) in analyses.memory.definitions().rev() {
        if !is_write(function[write].op) || !function[write].access().is_plain() {
            continue;
        }
        let location = finder.search.aliases.accessed_in_scopes(function, write);
        let parts = Parts::of(location.size);
        match finder.needed_parts(function, state, write, location, parts) {
            Some(0) if context.may_rewrite() => {
                finder.gone.insert(write);
                removed.push((function.homes[write], write));
            }
            Some(needed @ 1..) => {
                trimmed.extend(parts.span(needed).filter(|_| context.may_rewrite()).map(|kept| (write, kept)));
            }
            _ => {}
        }
    }
    let lost = removed.iter().copied().chain(trimmed.iter().map(|it| (function.homes[it.0], it.0)));
    let mut lost: Vec<_> = lost.collect();
    lost.sort_unstable();
    lose_stores(function, &finder.search.aliases, &lost);
    remove_pinned(function, removed.iter().map(|it| it.1));
    trimmed.iter().for_each(|(write, kept)| trim(function, *write, kept));
    // With a copy gone, loads may be forwarded past it, and its source may be promoted.
    let opens_more = !trimmed.is_empty() || removed.iter().any(|it| function[it.1].op != Op::Store);
    Change::graph_if(opens_more).max(Change::tidy_if(!lost.is_empty()))
}

fn is_write(op: Op) -> bool {
    matches!(op, Op::Store | Op::MemSet | Op::MemCopy | Op::MemMove)
}

/// Divides the bytes of a write into at most 64 parts, so that a word can be a set of them.
#[derive(Clone, Copy)]
struct Parts {
    size: u64,
    bytes_in_each: u64,
}

impl Parts {
    fn of(size: u64) -> Parts {
        Parts { size, bytes_in_each: if size == ANY_SIZE { size } else { size.div_ceil(64).next_power_of_two() } }
    }

    fn all(self) -> u64 {
        Parts::between(0, self.size.div_ceil(self.bytes_in_each))
    }

    fn between(first: u64, end: u64) -> u64 {
        if first < end { u64::MAX >> (64 - (end - first)) << first } else { 0 }
    }

    /// The bytes of `written` that `other` is known to be.
    fn overlap(self, written: &Location, other: &Location) -> Option<(u64, u64)> {
        let start = i128::from(written.distance_to(other).filter(|_| written.size.max(other.size) != ANY_SIZE)?);
        let clamp = |at: i128| at.clamp(0, self.size.into()) as u64;
        Some((clamp(start), clamp(start + i128::from(other.size))))
    }

    fn covered_by(self, written: &Location, other: &Location) -> u64 {
        let Some((start, end)) = self.overlap(written, other) else { return 0 };
        let last = if end == self.size { end.div_ceil(self.bytes_in_each) } else { end / self.bytes_in_each };
        Parts::between(start.div_ceil(self.bytes_in_each), last)
    }

    fn touched_by(self, written: &Location, other: &Location) -> u64 {
        let touched =
            |(start, end): (u64, u64)| Parts::between(start / self.bytes_in_each, end.div_ceil(self.bytes_in_each));
        self.overlap(written, other).map_or(u64::MAX, touched)
    }

    /// The bytes to keep for these parts, unless that is all of them.
    fn span(self, needed: u64) -> Option<std::ops::Range<u64>> {
        let start = u64::from(needed.trailing_zeros()) * self.bytes_in_each / PIECE_BYTES * PIECE_BYTES;
        let end = u64::from(needed.ilog2() + 1).saturating_mul(self.bytes_in_each);
        let end = end.checked_next_multiple_of(PIECE_BYTES)?.min(self.size);
        Some(start..end).filter(|_| end - start < self.size)
    }
}

struct Finder<'a> {
    search: Search<'a>,
    /// The writes that are dead. A copy among them no longer reads.
    gone: BitSet<Value>,
    pending: Vec<(State, u64)>,
}

impl Finder<'_> {
    /// The parts of a write that may be read, or `None` if it must stay as it is.
    fn needed_parts(
        &mut self,
        function: &Function,
        start: State,
        write: Value,
        location: Location,
        parts: Parts,
    ) -> Option<u64> {
        let (memory, aliases) = (self.search.memory, self.search.aliases);
        if matches!(location.object, Object::Slot(slot) if !aliases.escapes.of_slot(slot).contains(Usage::READ)) {
            return Some(0);
        }
        let can_trim = function[write].op != Op::Store && (PIECE_BYTES + 1..ANY_SIZE).contains(&location.size);
        let (mut query, mut needed) = (Query::new(location), 0);
        'walk: loop {
            self.search.start_walk();
            self.pending.clear();
            self.pending.push((start, parts.all()));
            while let Some((state, arriving)) = self.pending.pop() {
                for &user in memory.users(state) {
                    let mut left = self.search.visit(user, arriving & !needed);
                    if left == 0 {
                        continue;
                    }
                    query.step()?;
                    if self.search.weaken(function, user, &mut query) {
                        continue 'walk;
                    }
                    if self.search.is_cycle_entry(user) && self.outlives(function, location.object, Op::Trap) {
                        return None;
                    }
                    if let Kind::Def(node) | Kind::Use(node) = memory.kind(user)
                        && !self.gone.contains(node)
                    {
                        if self.ends_object(function, node, write, &query.location) {
                            continue;
                        }
                        needed |= left & self.parts_read(function, node, &query.location, parts);
                        if needed != 0 && (!can_trim || parts.span(needed).is_none()) {
                            return None;
                        }
                        if is_write(function[node].op) && function[node].access().is_plain() {
                            left &= !parts.covered_by(&query.location, &aliases.accessed(function, node));
                        }
                    }
                    self.pending.push((user, left));
                }
            }
            return Some(needed);
        }
    }

    /// Whether `node` ends the life of the object that `write` has written to.
    fn ends_object(&self, function: &Function, node: Value, write: Value, location: &Location) -> bool {
        match function[node].op {
            Op::LifetimeStart | Op::LifetimeEnd => location.object == Object::Slot(function[node].slot()),
            Op::Call if self.search.aliases.context.effects(function, node).contains(Effects::FREES) => {
                let (freed, address) = (function.operands(node).get(1).copied(), function.operands(write)[0]);
                let may_stray = function.attributes.contains(chordal_ir::Attributes::INTEGER_ADDRESSES);
                !location.is_blurred() && !may_stray && freed.is_some() && root(function, address) == freed
            }
            _ => false,
        }
    }

    /// Whether others can look at an object once the function has stopped in this way.
    fn outlives(&self, function: &Function, object: Object, exit: Op) -> bool {
        match object {
            Object::Slot(_) | Object::Fresh(_) if self.search.aliases.is_private(object) => false,
            Object::Slot(_) => exit == Op::Trap,
            Object::Param { index, .. } => {
                exit == Op::Trap || !is_dead_after(&function.signature.params[index as usize], exit)
            }
            _ => true,
        }
    }

    fn parts_read(&self, function: &Function, node: Value, location: &Location, parts: Parts) -> u64 {
        let aliases = self.search.aliases;
        let outlives = |exit: Op| self.outlives(function, location.object, exit);
        let reads = || aliases.may_read(function, node, location);
        let is_read = match function[node].op {
            op @ (Op::Return | Op::Resume | Op::Trap) => outlives(op),
            // If a call unwinds or ends the program, the later stores do not happen.
            Op::Call => {
                let goes_on =
                    aliases.context.effects(function, node).contains(Effects::NO_UNWIND | Effects::WILL_RETURN);
                (!goes_on && outlives(Op::Return)) || reads()
            }
            Op::Load if function[node].access().is_plain() && reads() => {
                return parts.touched_by(location, &aliases.accessed(function, node));
            }
            Op::Load if function[node].access().is_plain() => false,
            Op::MemCopy | Op::MemMove if reads() => {
                return parts.touched_by(location, &aliases.block_operand(function, node, 1));
            }
            _ => reads(),
        };
        if is_read { u64::MAX } else { 0 }
    }
}

fn trim(function: &mut Function, write: Value, kept: &std::ops::Range<u64>) {
    let (node, &[to, mut from, _]) = (function[write], function.operands(write)) else { return };
    let mut out = Appender { block: function.homes[write], function };
    let to = out.offset(to, kept.start as i64);
    if node.op != Op::MemSet {
        from = out.offset(from, kept.start as i64);
    }
    let length = out.constant(out.function.word, kept.end - kept.start);
    function.operands_mut(write).copy_from_slice(&[to, from, length]);
    function.nodes[write].words[2] = Value(node.access().at_offset(kept.start).aux());
}
