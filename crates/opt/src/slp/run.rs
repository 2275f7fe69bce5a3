//! A run of a block's pinned nodes among which accesses can move, and which moves keep what they do.

use crate::alias::{Aliases, Location};
use crate::evolution::Evolution;
use chordal_ir::{Block, Function, Op, Scopes, Value};

/// Each move is checked against the accesses that it passes, which takes time in the square of this.
const LONGEST: usize = 256;

pub(super) struct Run<'a> {
    pub block: Block,
    /// The last may be one that no access passes.
    pub nodes: Vec<Value>,
    /// The innermost loop.
    pub around: Option<&'a Evolution<'a>>,
    pub aliases: Aliases<'a>,
}

/// An access, and the places that it may end up at.
struct Mover {
    location: Location,
    writes: bool,
    earliest: usize,
    latest: usize,
}

/// The moves that a forest may make. Any of them may be left out, and the others are still right.
pub(super) struct Moves<'a> {
    aliases: Aliases<'a>,
    /// By place in the run.
    movers: Vec<Option<Mover>>,
}

/// Cuts a block's body after each node that no access may pass.
pub(super) fn split<'b>(function: &Function, body: &'b [Value]) -> impl Iterator<Item = &'b [Value]> {
    let is_barrier = |&value: &Value| match function[value].op {
        Op::Load | Op::Store => !function[value].access().is_plain(),
        Op::Assume | Op::ScopeStart | Op::LifetimeStart | Op::LifetimeEnd => false,
        op => !op.only_computes(),
    };
    body.split_inclusive(is_barrier).flat_map(|run| run.chunks(LONGEST))
}

impl<'a> Run<'a> {
    /// The place of a plain load or store.
    pub fn place(&self, function: &Function, access: Value) -> Option<usize> {
        let is_plain = matches!(function[access].op, Op::Load | Op::Store) && function[access].access().is_plain();
        (is_plain && function.homes[access] == self.block)
            .then(|| self.nodes.iter().position(|&node| node == access))?
    }

    pub fn moves(&self, function: &Function) -> Moves<'a> {
        let starts = self.nodes.iter().filter(|&&value| function[value].op == Op::ScopeStart);
        let restarted: Scopes = starts.fold(0, |scopes, &start| scopes | function[start].aux());
        let mover = |(at, &value): (usize, &Value)| {
            let op = Some(function[value].op)
                .filter(|op| matches!(op, Op::Load | Op::Store | Op::LifetimeStart | Op::LifetimeEnd))?;
            let mut location = self.aliases.accessed_in_scopes(function, value);
            location.scoping = location.scoping.without(restarted);
            Some(Mover { location, writes: op != Op::Load, earliest: at, latest: at })
        };
        Moves { aliases: self.aliases, movers: self.nodes.iter().enumerate().map(mover).collect() }
    }
}

impl Moves<'_> {
    /// Moves the loads at these places up to the first, or the stores down to the last, and gives that place.
    pub fn join(&mut self, places: &[usize]) -> Option<usize> {
        let writes = self.movers[places[0]].as_ref()?.writes;
        let to = if writes { *places.iter().max()? } else { *places.iter().min()? };
        for &at in places {
            let own = self.movers[at].as_ref()?;
            let others = self.movers.iter().enumerate().filter(|(other, _)| !places.contains(other));
            // Loads only go up and stores only down, so an access can only pass a store that came before it.
            let conflicts = |(other_at, other): (usize, &Mover)| {
                let (store, later) = if writes { (own, other) } else { (other, own) };
                let passes =
                    if writes { other_at > at && other.earliest <= to } else { other_at < at && other.latest >= to };
                match (passes && store.writes, later.writes) {
                    (false, _) => false,
                    (true, true) => self.aliases.may_alias(&store.location, &later.location),
                    (true, false) => self.aliases.may_supply(&store.location, &later.location),
                }
            };
            if others.filter_map(|(at, mover)| Some((at, mover.as_ref()?))).any(conflicts) {
                return None;
            }
        }
        for &at in places {
            let mover = self.movers[at].as_mut()?;
            (mover.earliest, mover.latest) = (mover.earliest.min(to), mover.latest.max(to));
        }
        Some(to)
    }
}
