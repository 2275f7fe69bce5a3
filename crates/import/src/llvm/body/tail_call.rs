//! Large structs in a `musttail` call, where the convention passes the address of a copy.
//!
//! clang makes that copy in the caller's frame, which the jump gives up. It marks such an argument `dead_on_return`.
//! The caller has the same prototype, and so was given a copy of its own in the same place, which outlives it.

use super::Translator;
use chordal_ir::{Access, Build, Flags, Op, ParamFacts, Type};

impl Translator<'_, '_> {
    /// Moves the copy that is argument number `index` to where the caller's own parameter points. One that cannot be
    /// moved stays in the frame, and the back end refuses the call.
    pub(super) fn hand_over_copy(&mut self, index: usize) {
        let (function, copy) = (self.builder.function(), self.scratch.arguments[index]);
        let own = function.signature.params.get(index);
        let is_writable = own.is_some_and(|own| own.ty == Type::PTR && !own.facts.contains(ParamFacts::READ_ONLY));
        if function[copy].op != Op::SlotAddr || !is_writable {
            return;
        }
        let (home, size) = (function.params()[index], function.slots[function[copy].slot()].size);
        let size = self.builder.constant(self.word, size);
        self.builder.op(Op::MemCopy, Type::VOID, Flags::empty(), &[home, copy, size], Access::aligned(1).aux());
        self.scratch.arguments[index] = home;
    }
}
