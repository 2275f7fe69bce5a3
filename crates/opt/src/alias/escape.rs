//! What a function does with the addresses of its slots and with its pointer parameters, anywhere in its body.

use crate::address::root;
use crate::context::Context;
use chordal_base::{Cfg, Table};
use chordal_ir::{Effects, Function, Liveness, Op, ParamFacts, Reach, Slot, SlotInfo, Type, Value};

bitflags::bitflags! {
    #[derive(Clone, Copy, Default, PartialEq, Eq)]
    pub(crate) struct Usage: u8 {
        const READ = 1;
        const WRITTEN = 1 << 1;
        /// The address goes where it is not followed: into memory, a phi, an integer, or a callee that may keep it.
        const CAPTURED = 1 << 2;
    }
}

#[derive(Default)]
pub(crate) struct Escapes {
    slots: Table<Slot, Usage>,
    params: Vec<Usage>,
    /// Any call may then go on at an earlier one, and so read whatever is read after that.
    pub may_return_twice: bool,
}

impl Escapes {
    pub fn compute(&mut self, context: &Context, function: &Function, cfg: &Cfg, liveness: &Liveness) {
        self.slots.clear();
        let from_the_start = |slot: &SlotInfo| if slot.exposed { Usage::all() } else { Usage::empty() };
        self.slots.values_mut().extend(function.slots.values().iter().map(from_the_start));
        self.may_return_twice = function.has_call_that(Effects::MAY_RETURN_TWICE);
        self.params.clear();
        self.params.resize(function.params().len(), Usage::empty());
        for (user, node) in function.nodes.iter().filter(|&(user, _)| liveness.is_live(user)) {
            for (index, &operand) in function.operands(user).iter().enumerate() {
                if !matches!(function[operand].op, Op::PtrAdd | Op::SlotAddr | Op::Param)
                    || function.ty(operand).is_int()
                {
                    continue;
                }
                let usage = match (node.op, index) {
                    (Op::PtrAdd, _) if root(function, user).is_some() => continue,
                    (Op::ICmp | Op::Prefetch, _) => continue,
                    (Op::Load, _) | (Op::MemCopy | Op::MemMove, 1) => Usage::READ,
                    (Op::Store | Op::MemCopy | Op::MemMove | Op::MemSet, 0) => Usage::WRITTEN,
                    (Op::Call, 1..) => match context.argument_facts(function, user, index - 1) {
                        facts if !facts.contains(ParamFacts::NO_CAPTURE) => Usage::all(),
                        facts if facts.contains(ParamFacts::READ_ONLY) => Usage::READ,
                        _ => Usage::READ | Usage::WRITTEN,
                    },
                    _ => match node.reach() {
                        Some(Reach::ReadsArguments) if function.ty(operand) == Type::PTR => Usage::READ,
                        Some(Reach::WritesArguments) if function.ty(operand) == Type::PTR => {
                            Usage::READ | Usage::WRITTEN
                        }
                        _ => Usage::all(),
                    },
                };
                self.note(function, operand, usage);
            }
        }
        for edge in cfg.reverse_postorder().iter().flat_map(|&block| &function.blocks[block].edges) {
            for (_, arg) in liveness.live_arguments(function, edge).filter(|&(_, arg)| function.ty(arg) == Type::PTR) {
                self.note(function, arg, Usage::all());
            }
        }
    }

    #[inline]
    fn note(&mut self, function: &Function, address: Value, usage: Usage) {
        match root(function, address).map(|root| &function[root]) {
            Some(node) if node.op == Op::SlotAddr => self.slots[node.slot()] |= usage,
            Some(node) if node.op == Op::Param => self.params[node.aux() as usize] |= usage,
            _ => {}
        }
    }

    #[inline]
    pub fn of_slot(&self, slot: Slot) -> Usage {
        self.slots[slot]
    }

    #[inline]
    pub fn of_param(&self, index: u32) -> Usage {
        self.params[index as usize]
    }
}
