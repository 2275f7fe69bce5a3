//! Bounds the lives of an inlined body's slots by its call, so that they can share the frame with others.

use chordal_base::BitSet;
use chordal_ir::{Appender, Block, BlockData, Edge, Function, Op, Slot, Type, Values};

#[derive(Default)]
pub(super) struct Lifetimes {
    /// The slots that have been started for the call at hand.
    started: Vec<Slot>,
    has_start: BitSet<Slot>,
    /// The ends that handlers need. They are put in together, since many calls may have one handler.
    at_handlers: Vec<(Block, Slot)>,
}

impl Lifetimes {
    pub fn start(&mut self, out: &mut Appender, slot: Slot) {
        out.pin(Op::LifetimeStart, Type::VOID, &[], slot.0);
        self.started.push(slot);
    }

    /// Starts each slot to which `callee` gives no lifetime. In the caller they are numbered from `first`.
    pub fn start_unmarked(&mut self, out: &mut Appender, callee: &Function, first: Slot) {
        if callee.slots.is_empty() {
            return;
        }
        self.has_start.reset(callee.slots.len());
        for &value in callee.blocks.values().iter().flat_map(|block| &block.body) {
            if callee[value].op == Op::LifetimeStart {
                self.has_start.insert(callee[value].slot());
            }
        }
        for slot in callee.slots.keys() {
            if !self.has_start.contains(slot) {
                self.start(out, Slot(first.0 + slot.0));
            }
        }
    }

    /// The block for the body to return to. It ends what has been started, and leads to `rest`.
    pub fn end_before(&mut self, function: &mut Function, rest: Block) -> Block {
        if self.started.is_empty() {
            return rest;
        }
        let block = function.blocks.push(BlockData::default());
        let mut out = Appender { function, block };
        for slot in self.started.drain(..) {
            out.pin(Op::LifetimeEnd, Type::VOID, &[], slot.0);
        }
        out.terminate(Op::Jump, &[], [Edge::new(rest, &[])]);
        block
    }

    /// Has all slots from `first` on end where `handler` starts. Front ends leave their markers out of paths that
    /// unwind, and the slots would then stay in use in all that follows a `catch`.
    pub fn end_at_handler(&mut self, function: &Function, first: Slot, handler: Block) {
        self.at_handlers.extend(function.slots.keys_from(first).map(|slot| (handler, slot)));
    }

    pub fn finish_handlers(&mut self, function: &mut Function) {
        self.at_handlers.sort_unstable();
        for group in self.at_handlers.chunk_by(|a, b| a.0 == b.0) {
            let block = group[0].0;
            let old = std::mem::take(&mut function.blocks[block].body);
            let (landing, after) = old.split_at(usize::from(function[old[0]].op == Op::LandingPad));
            function.blocks[block].body = Values::from_slice(landing);
            for &(_, slot) in group {
                Appender { function, block }.pin(Op::LifetimeEnd, Type::VOID, &[], slot.0);
            }
            function.blocks[block].body.extend_from_slice(after);
        }
        self.at_handlers.clear();
    }
}
