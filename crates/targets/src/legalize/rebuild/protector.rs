//! Where the stack protector checks its canary: before each way out on which something reads the saved registers. That
//! is a return, a tail call, and a call that throws, since the unwinder reads them too.

use super::Rebuild;
use crate::select::{final_call, returns_results};
use chordal_ir::{Block, Effects, Op, Tail, Value};

impl Rebuild<'_> {
    pub(super) fn check_canary(&mut self) {
        if let Some(canary) = self.canary {
            self.emitter.check_canary(canary);
        }
    }

    pub(super) fn is_checked_before(&self, call: Value) -> bool {
        self.canary.is_some() && (self.only_unwinds(call) || self.tail_call(self.old.homes[call]) == Some(call))
    }

    /// Checks before the return of the current block, unless its tail call has done so.
    pub(super) fn check_before_return(&mut self) {
        if self.canary.is_some() && self.tail_call(self.block).is_none() {
            self.check_canary();
        }
    }

    fn only_unwinds(&self, call: Value) -> bool {
        let (old, effects) = (self.old, self.old.call_site(call).effects);
        let body = &old.blocks[old.homes[call]].body;
        let is_last = matches!(body[..], [.., last, end] if last == call && old[end].op == Op::Unreachable);
        (is_last || effects.contains(Effects::NO_RETURN)) && !effects.contains(Effects::NO_UNWIND)
    }

    /// The call whose results a block returns, if it cannot touch the frame and may become a jump.
    fn tail_call(&self, block: Block) -> Option<Value> {
        let (old, rules) = (self.old, &self.emitter.rules);
        let end = old.terminator(block);
        if old[end].op != Op::Return {
            return None;
        }
        let call = final_call(old, block).filter(|&call| returns_results(old, call, old.operands(end)))?;
        let site = old.call_site(call);
        // What legalising a signature adds to the frame may be handed to the callee.
        let is_plain = rules.accepts_signature(&site.signature) && rules.accepts_signature(&old.signature);
        (site.tail == Tail::Required || is_plain && !rules.is_unoptimized).then_some(call)
    }
}
