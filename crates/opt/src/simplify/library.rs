//! Calls of the library in the walk: the length of a constant string, and allocations that nothing reads.
//!
//! ```text
//! %p = call @malloc(8)
//! store %p, %x               =>    return %x
//! call @free(%p)
//! return %x
//! ```

use super::Walk;
use crate::alias::{Object, Usage};
use crate::library::Meaning;
use chordal_ir::{Build, Effects, Op, Tail, Type, Value};

/// Stands for the address of an allocation that has been left out. It is only ever compared with null.
const SOME_ADDRESS: u64 = 4096;

impl Walk<'_> {
    /// Builds the result of an old call that need not be made, and says whether it is one.
    pub(super) fn answer_call(&mut self, call: Value, operands: &[Value]) -> bool {
        let answer = self.string_length(call, operands).or_else(|| self.leave_out_allocation(call));
        if let Some(answer) = answer {
            self.tables.memory.last_dropped = call;
            self.record(call, answer);
        }
        answer.is_some()
    }

    /// C++ makes a `string_view` of each literal in this way.
    fn string_length(&mut self, call: Value, operands: &[Value]) -> Option<Value> {
        self.context.routine(self.old, call).filter(|routine| routine.meaning == Meaning::StringLength)?;
        let length = self.context.string_length(self.new.function(), operands[1])?;
        self.may_drop(call).then(|| self.new.builder.constant(self.old.word, length))
    }

    fn leave_out_allocation(&mut self, call: Value) -> Option<Value> {
        if self.old.ty(call) != Type::PTR || !self.context.effects(self.old, call).contains(Effects::ALLOCATES) {
            return None;
        }
        // The calls that free the object may have been inlined, and would then not go with it.
        let is_defined = self.old.callee(call).is_none_or(|callee| self.context.symbol(callee).defined);
        let object = self.aliases.escapes.object_of(self.context, self.old, call);
        let is_unread = self.aliases.escapes.usage(object).is_some_and(|usage| Usage::WRITTEN.contains(usage));
        if is_defined
            || !is_unread
            || self.old.calls.iter().any(|site| site.tail == Tail::Required)
            || !self.may_drop(call)
        {
            return None;
        }
        self.tables.memory.left_out.push(object);
        Some(self.new.builder.constant(Type::PTR, SOME_ADDRESS))
    }

    fn may_drop(&self, call: Value) -> bool {
        self.old.call_site(call).tail != Tail::Required && self.context.may_rewrite()
    }

    /// Whether an old node writes or frees an allocation that has been left out.
    #[inline]
    pub(super) fn goes_with_allocation(&mut self, value: Value) -> bool {
        if self.tables.memory.left_out.is_empty() {
            return false;
        }
        let address = match (self.old[value].op, self.old.operands(value)) {
            (Op::Store | Op::MemSet | Op::MemCopy | Op::MemMove, &[address, ..]) | (Op::Call, &[_, address, ..]) => {
                address
            }
            _ => return false,
        };
        let object: Object = self.aliases.escapes.object_of(self.context, self.old, address);
        let goes = self.tables.memory.left_out.contains(&object);
        if goes {
            self.tables.memory.last_dropped = value;
        }
        goes
    }
}
