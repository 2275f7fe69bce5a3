//! Finds the state at the start of each block: what holds on every path to it.
//!
//! The search is optimistic, so a state only ever shrinks.

use super::clock::Tick;
use super::state::{DebugState, Name, Piece, PieceInfo, Subject};
use super::{Notes, Source};
use crate::{Block, Function, Machine, SourcePos};
use chordal_base::{Cfg, Table};

/// A function that has not settled after this many rounds has every block start with nothing known.
const MOST_ROUNDS: usize = 40;
/// Each instruction and each edge costs as much as there are places to follow. They share this many between them, which
/// gives the most to all but generated code.
const SHARED_FOLLOWED: usize = 1 << 23;
const LEAST_FOLLOWED: usize = 48;
const MOST_FOLLOWED: usize = 512;

impl<'a> Subject<'a> {
    /// A variable that is only ever put in fixed memory is not followed, if the frame `is_steady`.
    pub fn new(machine: &'a Machine, function: &'a Function, notes: &'a Notes, is_steady: bool) -> Subject<'a> {
        let describe = |(id, (variable, part)): (_, &(_, chordal_base::debug::Part<Source>))| {
            (PieceInfo { variable: *variable, offset: part.offset, size: part.size }, id)
        };
        let mut all: Vec<_> = notes.bindings.iter().map(describe).collect();
        all.sort_unstable();
        let (mut pieces, mut piece_of) = (Table::default(), Table::from(vec![Piece::NONE; all.len()]));
        for bindings in all.chunk_by(|a, b| a.0.variable == b.0.variable) {
            let mut parts = bindings.iter().map(|each| &notes.bindings[each.1].1);
            let stays = parts.all(|it| it.in_memory && !it.leaves().any(|leaf| matches!(leaf, Source::Value(..))))
                && !bindings.windows(2).any(|pair| pair[0].0.overlaps(&pair[1].0));
            for same in bindings.chunk_by(|a, b| a.0 == b.0).filter(|_| !(stays && is_steady)) {
                let piece = pieces.push(same[0].0);
                same.iter().for_each(|each| piece_of[each.1] = piece);
            }
        }
        let share = SHARED_FOLLOWED / (function.insts.len() + function.edges.len());
        let most_followed = share.clamp(LEAST_FOLLOWED, MOST_FOLLOWED);
        Subject { machine, function, notes, pieces, piece_of, most_followed }
    }
}

/// A state, and how far into its block it is.
#[derive(Clone, Default)]
pub(super) struct Cursor {
    pub state: DebugState,
    block: Block,
    /// The next instruction to run, and the next mark to pass.
    inst: usize,
    clock: u32,
}

pub(super) struct Flow<'a> {
    pub subject: &'a Subject<'a>,
    pub ticks: &'a [Tick],
    entries: Table<Block, Option<DebugState>>,
}

impl<'a> Flow<'a> {
    pub fn solve(subject: &'a Subject<'a>, ticks: &'a [Tick]) -> Flow<'a> {
        let function = subject.function;
        let mut flow = Flow { subject, ticks, entries: vec![None; function.blocks.len()].into() };
        if subject.pieces.is_empty() {
            return flow;
        }
        let mut cfg = Cfg::default();
        function.compute_cfg(&mut cfg);
        let last_ranks = flow.last_ranks(&cfg);
        // For a block that the allocator put on an edge, that edge.
        let mut split = Table::<Block, usize>::from(vec![0; function.blocks.len()]);
        function.edges.iter().enumerate().for_each(|(index, edge)| split[edge.to] = index);
        let mut is_stale = Table::from(vec![false; function.blocks.len()]);
        (flow.entries[Block::ENTRY], is_stale[Block::ENTRY]) = (Some(DebugState::on_entry(subject)), true);
        let mut cursor = Cursor::default();
        for _ in 0..MOST_ROUNDS {
            for &block in cfg.reverse_postorder() {
                if !std::mem::take(&mut is_stale[block]) {
                    continue;
                }
                flow.restart(&mut cursor, block);
                flow.run(&mut cursor, function.blocks[block].insts.end as usize);
                flow.pass_marks(&mut cursor, subject.notes.marks_of(block).len() as u32);
                for index in function.blocks[block].edges.range() {
                    let (to, mut state) = (function.edges[index].to, cursor.state.clone());
                    let is_over = |piece: Piece| {
                        let site = subject.pieces[piece].variable.inlined_at;
                        last_ranks.get(site).is_some_and(|&last| last < cfg.rank(to).min(cfg.rank(block) + 1))
                    };
                    state.bound.retain(|each| !is_over(each.0));
                    state.holdings.retain(|each| !matches!(each.name, Name::Piece(piece) if is_over(piece)));
                    if cfg.predecessors(to).len() > 1 {
                        state.cross(
                            subject,
                            if block.index() < subject.notes.names.blocks { index } else { split[block] },
                        );
                    }
                    is_stale[to] |= match &mut flow.entries[to] {
                        Some(known) if cfg.predecessors(to).len() > 1 => known.meet(&state),
                        entry => entry.replace(state) != *entry,
                    };
                }
            }
            if !is_stale.values().contains(&true) {
                return flow;
            }
        }
        flow.entries.reset(function.blocks.len(), None);
        flow
    }

    /// For each inlined call, the last block in reverse postorder that has code of it. Its variables end there.
    fn last_ranks(&self, cfg: &Cfg) -> Table<SourcePos, u32> {
        let locations = &self.subject.notes.locations;
        let mut ranks = Table::from(vec![0; locations.len()]);
        for tick in self.ticks {
            if let super::Line::At(position) = tick.line {
                ranks[position] = cfg.rank(tick.block).max(ranks[position]);
            }
        }
        for (position, location) in locations.iter().rev() {
            if let Some(site) = location.inlined_at.get() {
                ranks[site] = ranks[site].max(ranks[position]);
            }
        }
        ranks
    }

    /// Moves the cursor to just before an instruction, with the marks before that passed.
    pub fn seek(&self, cursor: &mut Cursor, inst: usize) {
        let Tick { block, clock, .. } = self.ticks[inst];
        if self.subject.pieces.is_empty() {
            return;
        } else if cursor.block != block || cursor.inst > inst {
            self.restart(cursor, block);
        }
        self.run(cursor, inst);
        self.pass_marks(cursor, clock);
    }

    fn restart(&self, cursor: &mut Cursor, block: Block) {
        let inst = self.subject.function.blocks[block].insts.start as usize;
        *cursor = Cursor { state: self.entries[block].clone().unwrap_or_default(), block, inst, clock: 0 };
    }

    fn run(&self, cursor: &mut Cursor, end: usize) {
        for inst in std::mem::replace(&mut cursor.inst, end)..end {
            self.pass_marks(cursor, self.ticks[inst].clock);
            cursor.state.execute(self.subject, &self.subject.function.insts[inst]);
        }
    }

    fn pass_marks(&self, cursor: &mut Cursor, clock: u32) {
        let passed = std::mem::replace(&mut cursor.clock, clock) as usize..clock as usize;
        self.subject.notes.marks_of(cursor.block)[passed].iter().for_each(|&it| cursor.state.bind(self.subject, it));
    }
}
