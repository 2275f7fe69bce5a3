//! Ranges: the stretches of one block in which a value has a register.
//!
//! A live value without a range is in its slot, or floats. A range that starts at a block's entry is linked, along each
//! edge, to the range that holds the same value, or the phi's argument, at the end of the predecessor.

use super::journal::Journal;
use super::survey::{Point, Survey};
use crate::{Block, Function, Reg, Span, VReg};
use chordal_base::Table;

chordal_base::handle! {
    pub(super) struct RangeId = "range"
}

/// How the value gets into its register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Start {
    Entry,
    Definition,
    /// Loaded or recomputed for its first use.
    Reload,
    /// The range was found useless.
    Void,
}

/// How the value leaves its register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum End {
    /// It is dead, or known to be in memory.
    Release,
    /// It is still live.
    Eviction,
    Exit,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Range {
    pub value: VReg,
    pub block: Block,
    pub start: Point,
    /// The point after the last one at which an operand or the entry needs the register.
    pub last: Point,
    /// The point after the range: `last`, or the end of the block.
    pub end: Point,
    /// Where an instruction first reads it, or [`Range::UNUSED`].
    pub first_use: Point,
    /// The position of its value among the block's phis if it starts with that phi, or else [`Range::NO_PHI`].
    pub phi: u32,
    pub starts: Start,
    pub ends: End,
    pub class: u8,
    /// The value is stored as soon as the range starts.
    pub stores: bool,
    /// The value is in memory on every path to the range's start.
    pub clean: bool,
    /// The register that it should have, if any.
    pub planned: Reg,
    /// The register that an [`Start::Entry`] range has on entry.
    pub on_entry: Reg,
    /// The register that it has now, and in the end the one that it had last.
    pub reg: Reg,
}

impl Range {
    pub const UNUSED: Point = Point::MAX;
    pub const NO_PHI: u32 = u32::MAX;

    #[inline]
    pub fn is_phi(&self) -> bool {
        self.phi != Range::NO_PHI
    }

    /// What the value of an entry is at the start of an edge with these arguments.
    #[inline]
    pub fn before_edge(&self, args: &[VReg]) -> VReg {
        args.get(self.phi as usize).copied().unwrap_or(self.value)
    }

    #[inline]
    pub fn is_used(&self) -> bool {
        self.first_use != Range::UNUSED
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct BlockRanges {
    /// In [`Ranges::all`]: those that the spiller started at the entry. Some may have been given up since.
    pub entries: Span,
    /// In [`Ranges::all`], after the entries: the others, by the instruction that starts them.
    pub inner: Span,
    /// In [`Ranges::exits`]: those that the spiller ended at the exit. Likewise.
    pub exits: Span,
    /// Whether [`reloads`](super::reloads) has given up any of the entries.
    pub gave_up: bool,
}

/// An entry that a range leads to, and the frequency of that edge.
#[derive(Clone, Copy)]
struct Follower {
    entry: RangeId,
    frequency: f32,
    next: u32,
}

/// Few blocks have more entries, for lack of registers.
const USUAL_ENTRIES: usize = 32;

const NO_FOLLOWER: u32 = u32::MAX;

#[derive(Default)]
pub(super) struct Ranges {
    /// By block in reverse postorder, and then by where the spiller started them.
    pub all: Table<RangeId, Range>,
    pub blocks: Table<Block, BlockRanges>,
    pub exits: Vec<(VReg, RangeId)>,
    /// Beside [`Function::operands`]. An input without a range is read from memory.
    pub of_operands: Vec<RangeId>,
    /// Whether any live value loses its register or lacks one.
    pub any_evicted: bool,
    /// Whether one of those may not be in memory yet.
    pub any_unsaved: bool,
    /// Whether any entry lacks a source on some edge.
    pub any_unlinked: bool,
    /// Why the ranges are as they are.
    pub journal: Journal,
    /// For each edge, for each entry of its target, the range that leads there.
    sources: Vec<RangeId>,
    first_source: Vec<u32>,
    /// Beside `sources`: the same links, in a list for each source.
    followers: Vec<Follower>,
    first_follower: Table<RangeId, u32>,
    leaving: Table<VReg, RangeId>,
}

impl Ranges {
    /// There are `live_ins` pairs of a block and a value that is live on entry to it.
    pub fn reset(&mut self, function: &Function, live_ins: usize) {
        let entries = live_ins.min(USUAL_ENTRIES * function.blocks.len());
        self.all.clear();
        self.all.values_mut().reserve(entries + function.values.len() + function.insts.len() / 2);
        self.blocks.reset(function.blocks.len(), BlockRanges::default());
        self.exits.clear();
        self.exits.reserve(entries + function.blocks.len());
        self.of_operands.clear();
        self.of_operands.resize(function.operands.len(), RangeId::NONE);
        (self.any_evicted, self.any_unsaved) = (false, false);
    }

    #[inline]
    pub fn entries(&self, block: Block) -> impl Iterator<Item = RangeId> + Clone + use<> {
        let span = self.blocks[block].entries;
        (span.start..span.end).map(RangeId)
    }

    #[inline]
    pub fn of_block(&self, block: Block) -> impl Iterator<Item = RangeId> + use<> {
        (self.blocks[block].entries.start..self.blocks[block].inner.end).map(RangeId)
    }

    #[inline]
    pub fn exits(&self, block: Block) -> &[(VReg, RangeId)] {
        &self.exits[self.blocks[block].exits.range()]
    }

    pub fn link(&mut self, function: &Function, survey: &Survey) {
        let Self { all, blocks, sources, first_source, followers, first_follower, leaving, .. } = self;
        sources.clear();
        followers.clear();
        let links = function.edges.iter().map(|edge| blocks[edge.to].entries.len()).sum();
        sources.reserve(links);
        followers.reserve(links);
        first_source.clear();
        first_source.resize(function.edges.len(), 0);
        first_follower.reset(all.len(), NO_FOLLOWER);
        leaving.reset(function.values.len(), RangeId::NONE);
        for &block in survey.order() {
            let Self { all, blocks, exits, sources, first_source, followers, first_follower, leaving, .. } = self;
            let (data, exits) = (&function.blocks[block], &exits[blocks[block].exits.range()]);
            exits.iter().for_each(|&(value, range)| leaving[value] = range);
            for (index, edge) in data.edges.range().zip(function.edges_of(block)) {
                let (args, entries) = (function.args_of(edge), blocks[edge.to].entries);
                let first = sources.len();
                first_source[index] = first as u32;
                let before = all.values()[entries.range()].iter().map(|entry| entry.before_edge(args));
                sources.extend(before.map(|value| leaving.get(value).copied().unwrap_or_default()));
                let frequency = data.frequency * edge.probability;
                followers.extend(sources[first..].iter().zip(entries.start..).zip(first as u32..).map(
                    |((source, entry), at)| {
                        let head = first_follower.values_mut().get_mut(source.index());
                        let next = head.map_or(NO_FOLLOWER, |head| std::mem::replace(head, at));
                        Follower { entry: RangeId(entry), frequency, next }
                    },
                ));
            }
            exits.iter().for_each(|&(value, _)| leaving[value] = RangeId::NONE);
        }
        self.any_unlinked = self.sources.contains(&RangeId::NONE);
    }

    /// The source of each entry of `to` along an edge, as it was when linked, or `NONE`.
    #[inline]
    pub fn sources(&self, edge: usize, to: Block) -> &[RangeId] {
        &self.sources[self.first_source[edge] as usize..][..self.blocks[to].entries.len()]
    }

    /// The pairs (source, entry) of an edge to `to`, as they were when linked. A source may be `NONE`.
    #[inline]
    pub fn links(&self, edge: usize, to: Block) -> impl Iterator<Item = (RangeId, RangeId)> {
        self.sources(edge, to).iter().copied().zip(self.entries(to))
    }

    /// The links of all edges that had a source, each with its edge's frequency, by the blocks of the sources.
    #[inline]
    pub fn all_links(&self) -> impl DoubleEndedIterator<Item = (RangeId, RangeId, f32)> {
        let links = self.sources.iter().zip(&self.followers).filter(|(source, _)| **source != RangeId::NONE);
        links.map(|(&source, follower)| (source, follower.entry, follower.frequency))
    }

    /// Visits [`Ranges::all_links`], for a caller that reads the entries.
    #[inline]
    pub fn for_each_link(&self, mut visit: impl FnMut(RangeId, RangeId, f32)) {
        for (&source, follower) in self.sources.iter().zip(&self.followers) {
            if source != RangeId::NONE {
                visit(source, follower.entry, follower.frequency);
            }
        }
    }

    /// The source of `entry`, a range of `to`, along an edge, if the value is in a register there.
    #[inline]
    pub fn source(&self, edge: usize, to: Block, entry: RangeId) -> Option<RangeId> {
        let at = self.first_source[edge] + (entry.0 - self.blocks[to].entries.start);
        self.leaves(self.sources[at as usize])
    }

    /// Visits the entries that `range` leads to, each with the frequency of the edge.
    #[inline]
    pub fn for_each_successor(&self, range: RangeId, mut visit: impl FnMut(RangeId, f32)) {
        let mut at = self.first_follower[range];
        while let Some(&Follower { entry, frequency, next }) = self.followers.get(at as usize) {
            if self.all[entry].starts == Start::Entry {
                visit(entry, frequency);
            }
            at = next;
        }
    }

    /// `range`, if it exists and still reaches the end of its block.
    #[inline]
    pub fn leaves(&self, range: RangeId) -> Option<RangeId> {
        range.get().filter(|&range| self.all[range].ends == End::Exit)
    }

    /// The range that holds `value` at the end of `block`.
    pub fn exit_of(&self, block: Block, value: VReg) -> Option<RangeId> {
        self.exits(block).iter().find(|exit| exit.0 == value).and_then(|exit| self.leaves(exit.1))
    }

    /// The range that holds `value` on entry to `block`.
    pub fn entry_of(&self, block: Block, value: VReg) -> Option<RangeId> {
        self.entries(block).find(|&range| self.all[range].value == value && self.all[range].starts == Start::Entry)
    }
}
