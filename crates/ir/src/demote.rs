//! Keeps a variable in a stack slot, when its phis are past the budget of the [`SsaSolver`](crate::SsaSolver).
//!
//! With a thousand variables and a thousand edges to one join, the phis have a million arguments. In memory, each
//! variable costs a store for each block that sets it and a load for each that reads it first:
//!
//! ```text
//!     %p = call @get()                    %p = call @get()
//!     (p is set to %p)                    store %slot, %p
//!     branch %failed, out, next           branch %failed, out, next
//! out:                                out:
//!     (%q is a read of p)                 %q = load %slot
//! ```

use crate::{Access, Block, Flags, Function, Node, Op, SlotInfo, Type, Value, Values};

/// More could make the frame need realignment.
const MOST_ALIGN: u32 = 8;

/// Gathers the loads and stores of any number of variables, so that each block is edited once.
#[derive(Default)]
pub struct Demoter {
    /// Each with its block, and the place in that block's body before which it goes.
    accesses: Vec<(Block, u32, Value)>,
}

impl Demoter {
    /// `writes` are the variable's values at the ends of blocks; a later one for a block wins. `reads` are the
    /// placeholders for its value where their home starts, each with the place in that block at which it is first
    /// needed. They become loads.
    pub fn demote(
        &mut self,
        function: &mut Function,
        ty: Type,
        writes: &[(Block, Value)],
        reads: impl Iterator<Item = (Value, u32)>,
    ) {
        let bytes = ty.bytes(function.word);
        let align = bytes.next_power_of_two().min(MOST_ALIGN);
        // It is exposed so that no later pass promotes it.
        let slot = function.slots.push(SlotInfo { exposed: true, ..SlotInfo::new(bytes.into(), align) });
        let address = function.append(Node::new(Op::SlotAddr, Type::PTR, &[], slot.0), Block::ENTRY);
        let access = Access::aligned(align.into()).aux();
        for (read, place) in reads {
            function.nodes[read] = Node::new(Op::Load, ty, &[address], access).with_flags(Flags::PINNED);
            self.accesses.push((function.homes[read], place, read));
        }
        let mut writes = writes.to_vec();
        writes.sort_by_key(|&(block, _)| block);
        for of_block in writes.chunk_by(|a, b| a.0 == b.0) {
            let (block, value) = of_block[of_block.len() - 1];
            if !function.blocks[block].edges.is_empty() {
                let store = Node::new(Op::Store, Type::VOID, &[address, value], access).with_flags(Flags::PINNED);
                self.accesses.push((block, u32::MAX, function.append(store, block)));
            }
        }
    }

    /// Lists the loads and stores in their blocks.
    pub fn finish(&mut self, function: &mut Function) {
        self.accesses.sort_unstable();
        for accesses in self.accesses.chunk_by(|a, b| a.0 == b.0) {
            let block = accesses[0].0;
            let old = std::mem::take(&mut function.blocks[block].body);
            // Nothing may come between an `invoke` and its call.
            let ending = if old.last().is_some_and(|&last| function[last].op == Op::Invoke) { 2 } else { 1 };
            let (mut body, mut copied) = (Values::new(), 0);
            for &(_, place, access) in accesses {
                let place = (place as usize).min(old.len().saturating_sub(ending));
                body.extend_from_slice(&old[copied..place]);
                body.push(access);
                copied = place;
            }
            body.extend_from_slice(&old[copied..]);
            function.blocks[block].body = body;
        }
        self.accesses.clear();
    }
}
