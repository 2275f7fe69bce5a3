//! The stack protector: a secret word between the locals and the return address, checked on the way out.

use super::control::{LIKELY, UNLIKELY};
use super::emit::Emitter;
use chordal_ir::{Access, Block, Build, Edge, Effects, IntCond, Node, Op, Slot, Type, Value, Values};

/// The slot with the copy of the secret, and the block that reports a changed one.
#[derive(Clone, Copy)]
pub(super) struct Canary {
    slot: Slot,
    failure: Block,
}

impl Emitter<'_> {
    /// Volatile, so that each check reads memory afresh, and no copy of the secret is kept on the stack.
    fn canary_access(&self) -> Access {
        Access::aligned(self.word.bytes(self.word).into()).with_volatile(true)
    }

    fn load_secret(&mut self) -> Value {
        let address = match self
            .rules
            .facts
            .canary_offset
            .filter(|_| self.rules.target.format == chordal_base::ObjectFormat::Elf)
        {
            Some(offset) => {
                let thread = self.builder.node(Node::new(Op::ThreadPointer, Type::PTR, &[], 0));
                self.builder.offset(thread, offset.into())
            }
            None => self.builder.global_addr(self.runtime.canary(), 0),
        };
        self.load(self.word, address, self.canary_access())
    }

    pub fn place_canary(&mut self) -> Canary {
        let bytes = self.word.bytes(self.word);
        let slot = self.builder.add_slot(bytes.into(), bytes);
        let (address, secret) = (self.builder.slot_addr(slot), self.load_secret());
        self.store(address, secret, self.canary_access());
        Canary { slot, failure: self.builder.add_block() }
    }

    pub fn check_canary(&mut self, canary: Canary) {
        let (address, secret) = (self.builder.slot_addr(canary.slot), self.load_secret());
        let copy = self.load(self.word, address, self.canary_access());
        let changed = self.icmp(IntCond::Ne, copy, secret);
        self.leave_if(changed, Edge { to: canary.failure, weight: UNLIKELY, args: Values::new() }, LIKELY);
    }

    /// Fills the block that reports, and moves the canary to the last slot, which the frame puts above the others.
    pub fn finish_canary(&mut self, canary: Canary) {
        self.builder.switch_to(canary.failure);
        self.call_helper("__stack_chk_fail", &[], &[], Effects::NO_RETURN | Effects::NO_UNWIND | Effects::COLD);
        self.builder.terminate(Op::Unreachable, &[], 0, []);

        // Slots that expansions have added since have nothing but their address to name them.
        let function = self.builder.function_mut();
        let last = Slot(function.slots.len() as u32 - 1);
        function.slots.values_mut().swap(canary.slot.index(), last.index());
        for node in function.nodes.values_mut().iter_mut().filter(|node| node.op == Op::SlotAddr) {
            if [canary.slot, last].contains(&node.slot()) {
                node.words[2].0 ^= canary.slot.0 ^ last.0;
            }
        }
    }
}
