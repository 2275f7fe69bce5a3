//! The live range of one root after another, as the steps that it goes through in each block.
//!
//! The work for a root is in proportion to its range, whatever the size of the function.

use chordal_base::{Cfg, Groups, Table};
use chordal_ir::gc::Root;
use chordal_ir::{Block, Function, Liveness, Op, Value};

/// Something that happens to a root while it is live.
#[derive(Clone, Copy)]
pub(super) enum Step {
    /// `NONE` stands for the zero with which the function starts.
    Set(Value),
    Get(Value),
    /// A safepoint begins.
    Call(Value),
    /// A safepoint has ended. `NONE` stands for the one on the way into the block.
    Return(Value),
}

/// The part of a range that lies in one block.
struct Piece {
    block: Block,
    /// Among the root's accesses, and among its steps.
    accesses: std::ops::Range<usize>,
    steps: std::ops::Range<usize>,
    is_live_in: bool,
    is_live_out: bool,
}

/// A block's rank in reverse postorder, and the number of a node there.
pub(super) type Point = (u32, u32);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Direction {
    Forward,
    Backward,
}

pub(super) struct Range<'a> {
    function: &'a Function,
    cfg: &'a Cfg,
    /// Block by block, in the order in which they run.
    accesses: Groups<Root, Value>,
    pub safepoints: Groups<Block, Value>,
    pub steps: Vec<(Block, Step)>,
    pieces: Vec<Piece>,
    /// The position of each block's piece.
    positions: Table<Block, Option<usize>>,
}

impl<'a> Range<'a> {
    pub fn new(function: &'a Function, cfg: &'a Cfg, liveness: &Liveness) -> Range<'a> {
        let (mut accesses, mut safepoints) = (Vec::new(), Vec::new());
        for &block in cfg.reverse_postorder() {
            for &value in function.blocks[block].body.iter().filter(|&&value| liveness.is_live(value)) {
                match function[value].op {
                    Op::RootSet | Op::RootGet => accesses.push((Root(function[value].aux()), value)),
                    _ if function.is_safepoint(value) => safepoints.push((block, value)),
                    _ => {}
                }
            }
        }
        let mut range = Range {
            function,
            cfg,
            accesses: Groups::default(),
            safepoints: Groups::default(),
            steps: Vec::new(),
            pieces: Vec::new(),
            positions: vec![None; function.blocks.len()].into(),
        };
        range.accesses.collect(function.roots.len(), accesses.iter().copied());
        range.safepoints.collect(function.blocks.len(), safepoints.iter().copied());
        range
    }

    pub fn accesses(&self, root: Root) -> &[Value] {
        &self.accesses[root]
    }

    pub fn find(&mut self, root: Root) {
        self.pieces.drain(..).for_each(|piece| self.positions[piece.block] = None);
        self.steps.clear();
        self.find_pieces(root);
        // No collector changes a constant, as the code itself would be out of date.
        let moves = self.accesses[root].iter().map(|&access| &self.function[access]).any(|node| {
            node.op == Op::RootSet && !matches!(self.function[node.a()].op, Op::Const | Op::GlobalAddr | Op::Undef)
        });
        for at in 0..self.pieces.len() {
            let start = self.steps.len();
            self.list_steps(root, at, moves);
            self.pieces[at].steps = start..self.steps.len();
        }
    }

    fn find_pieces(&mut self, root: Root) {
        let function = self.function;
        let mut work = Vec::new();
        let mut start = 0;
        for run in self.accesses[root].chunk_by(|&a, &b| function.homes[a] == function.homes[b]) {
            let (block, is_live_in) = (function.homes[run[0]], function[run[0]].op == Op::RootGet);
            self.positions[block] = Some(self.pieces.len());
            self.pieces.push(Piece {
                block,
                accesses: start..start + run.len(),
                steps: 0..0,
                is_live_in,
                is_live_out: false,
            });
            start += run.len();
            if is_live_in {
                work.push(block);
            }
        }
        while let Some(to) = work.pop() {
            for &block in self.cfg.predecessors(to) {
                if let Some(at) = self.positions[block] {
                    self.pieces[at].is_live_out = true;
                } else {
                    self.positions[block] = Some(self.pieces.len());
                    self.pieces.push(Piece { block, accesses: 0..0, steps: 0..0, is_live_in: true, is_live_out: true });
                    work.push(block);
                }
            }
        }
    }

    fn list_steps(&mut self, root: Root, at: usize, moves: bool) {
        let Range { function, cfg, steps, .. } = self;
        let Piece { block, is_live_in, is_live_out, .. } = self.pieces[at];
        let accesses = &self.accesses[root][self.pieces[at].accesses.clone()];
        let calls = if moves { &self.safepoints[block] } else { &[][..] };
        match cfg.predecessors(block).first() {
            _ if !is_live_in => {}
            None => steps.push((block, Step::Set(Value::NONE))),
            Some(&from) if moves && function.invoked_in(from).is_some_and(|call| function.is_safepoint(call)) => {
                steps.push((block, Step::Return(Value::NONE)));
            }
            Some(_) => {}
        }
        // Each round takes the stretch from one access, or the block's start, up to the next.
        let mut before = None;
        for next in accesses.iter().copied().map(Some).chain([None]) {
            if next.map_or(is_live_out, |next| function[next].op == Op::RootGet) {
                if let Some(set) = before.filter(|&before| function[before].op == Op::RootSet) {
                    steps.push((block, Step::Set(set)));
                }
                let later = &calls[calls.partition_point(|&call| Some(call) < before)..];
                for &call in later.iter().take_while(|&&call| next.is_none_or(|next| call < next)) {
                    steps.push((block, Step::Call(call)));
                    if !function.is_invoked(call) {
                        steps.push((block, Step::Return(call)));
                    }
                }
                steps.extend(next.map(|get| (block, Step::Get(get))));
            }
            before = next;
        }
    }

    /// Whether a state may hold when each step is reached, in this direction. `effect` says whether a step starts the
    /// state, ends it, or does neither.
    pub fn spread(&self, direction: Direction, effect: impl Fn(usize, Step) -> Option<bool>) -> Vec<bool> {
        let is_forward = direction == Direction::Forward;
        let mut holds = vec![false; self.steps.len()];
        let mut is_entered = vec![false; self.pieces.len()];
        let mut work: Vec<_> = (0..self.pieces.len()).map(|at| (at, false)).collect();
        while let Some((at, mut state)) = work.pop() {
            let piece = &self.pieces[at];
            for nth in 0..piece.steps.len() {
                let step = if is_forward { piece.steps.start + nth } else { piece.steps.end - 1 - nth };
                holds[step] |= state;
                state = effect(step, self.steps[step].1).unwrap_or(state);
            }
            if !state || !(is_forward || piece.is_live_in) {
                continue;
            }
            let neighbours =
                if is_forward { self.cfg.successors(piece.block) } else { self.cfg.predecessors(piece.block) };
            for next in neighbours.iter().filter_map(|&block| self.positions[block]) {
                if (!is_forward || self.pieces[next].is_live_in) && !std::mem::replace(&mut is_entered[next], true) {
                    work.push((next, true));
                }
            }
        }
        holds
    }

    /// The first and the last point of the range.
    pub fn extent(&self, root: Root) -> (Point, Point) {
        let (mut first, mut last) = ((u32::MAX, 0), (0, 0));
        for piece in &self.pieces {
            let (rank, accesses) = (self.cfg.rank(piece.block), &self.accesses[root][piece.accesses.clone()]);
            first = first.min((rank, if piece.is_live_in { 0 } else { accesses[0].0 }));
            last = last.max((rank, if piece.is_live_out { u32::MAX } else { accesses[accesses.len() - 1].0 }));
        }
        (first, last)
    }
}
