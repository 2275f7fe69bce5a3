//! Turns a call of a checking function of the C library, such as `__memcpy_chk`, into the plain operation where the
//! check cannot fail: the size of the target is unknown, or is known to be enough.
//!
//! ```text
//! call @__memcpy_chk(%to, %from, 5, 20)           memcopy %to, %from, 5
//! call @__memcpy_chk(%to, %from, %n, -1)    =>    memcopy %to, %from, %n
//! call @__memcpy_chk(%to, %from, %n, 20)          call @__memcpy_chk(%to, %from, %n, 20)
//! ```

use crate::change::Change;
use crate::checkers::{Checker, Plain, Written};
use crate::context::Context;
use chordal_base::Table;
use chordal_ir::{
    Access, Appender, Build, CallSite, Effects, Flags, Function, Op, Signature, Symbol, Type, Value, Values,
};
use std::sync::Arc;

/// The function may be loose.
pub(crate) fn run(context: &Context, function: &mut Function) -> Change {
    let checkers = &context.facts.checkers.0;
    if checkers.is_empty() {
        return Change::Nothing;
    }
    let (mut replacements, mut changed) = (Table::default(), false);
    for block in function.blocks.keys() {
        for at in 0..function.blocks[block].body.len() {
            let call = function.blocks[block].body[at];
            let callee = if function[call].op == Op::Call { function.callee(call) } else { None };
            let Some(&(_, checker, helper)) = checkers.iter().find(|each| Some(each.0) == callee) else { continue };
            if !checker.fits(function, call) || !checker.is_needless(context, function, call) || !context.may_rewrite()
            {
                continue;
            }
            let has_pad = function[function.blocks[block].body[at + 1]].op == Op::Invoke;
            let out = &mut Appender { function, block };
            match checker.length(context, out, call) {
                Some(length) if !has_pad => {
                    let result = checker.make_block_operation(out, call, length);
                    replacements.values_mut().resize(function.nodes.len(), Value::NONE);
                    replacements[call] = result;
                }
                _ => checker.make_plain_call(out, call, helper),
            }
            changed = true;
        }
    }
    if changed {
        function.replace_uses(&mut replacements);
    }
    Change::graph_if(changed)
}

impl Checker {
    /// Whether a call is one of the library's function, with the types that the rewrites rely on.
    fn fits(&self, function: &Function, call: Value) -> bool {
        let (site, args) = (function.call_site(call), &function.operands(call)[1..]);
        let has = |index: usize, ty: Type| args.get(index).is_some_and(|&arg| function.ty(arg) == ty);
        let source = if self.plain == Plain::Block(Op::MemSet) { Type::I32 } else { Type::PTR };
        !site.effects.contains(Effects::NO_BUILTIN)
            && site.tail != chordal_ir::Tail::Required
            && site.signature.variadic.is_none_or(|fixed| fixed as usize > self.size)
            && has(0, Type::PTR)
            && has(self.size, function.word)
            && !matches!(self.written, Written::Length(index) if !has(index, function.word))
            && (self.plain == Plain::Call || (has(1, source) && function.ty(call) == Type::PTR))
    }

    fn is_needless(&self, context: &Context, function: &Function, call: Value) -> bool {
        let args = &function.operands(call)[1..];
        if self.has_flag && function.constant(args[self.size - 1]) != Some(0) {
            return false;
        }
        let written = match self.written {
            _ if function.signed_constant(args[self.size]) == Some(-1) => return true,
            Written::Length(index) if args[index] == args[self.size] => return true,
            Written::Length(index) => function.constant(args[index]),
            Written::Source => context.string_length(function, args[1]).map(|length| length + 1),
            Written::Unknown => None,
        };
        written.zip(function.constant(args[self.size])).is_some_and(|(written, size)| written <= size)
    }

    /// The length of the block operation that does the same, if there is one.
    fn length(&self, context: &Context, out: &mut Appender, call: Value) -> Option<Value> {
        let args = &out.function.operands(call)[1..];
        match self.written {
            _ if self.plain == Plain::Call => None,
            Written::Length(index) => Some(args[index]),
            Written::Source => {
                let length = context.string_length(out.function, args[1])?;
                Some(out.constant(out.function.word, length + 1))
            }
            Written::Unknown => None,
        }
    }

    /// Changes the call's node, and returns what stands for its result.
    fn make_block_operation(&self, out: &mut Appender, call: Value, length: Value) -> Value {
        let (to, mut source) = (out.function.operands(call)[1], out.function.operands(call)[2]);
        let op = if let Plain::Block(op) = self.plain { op } else { Op::MemCopy };
        if op == Op::MemSet {
            source = out.cast(Op::Trunc, Type::I8, source);
        }
        let node = out.function.make_node(op, Type::VOID, &[to, source, length], Access::aligned(1).aux());
        out.function.nodes[call] = node.with_flags(Flags::PINNED);
        if self.plain != Plain::CopyToEnd {
            return to;
        }
        // The end of a string is its terminator.
        let copied = out.binary_imm(Op::Sub, length, self.written == Written::Source);
        out.binary(Op::PtrAdd, to, copied)
    }

    fn make_plain_call(&self, out: &mut Appender, call: Value, helper: Symbol) {
        let dropped = self.size - usize::from(self.has_flag)..self.size + 1;
        let site = out.function.call_site(call).clone();
        let mut signature = Signature::clone(&site.signature);
        signature.params.drain(dropped.clone());
        signature.variadic = signature.variadic.map(|fixed| fixed - dropped.len() as u32);
        let mut operands = Values::from_slice(out.function.operands(call));
        operands.drain(dropped.start + 1..dropped.end + 1);
        operands[0] = out.global_addr(helper, 0);
        let (ty, index) = (out.ty(call), out.function.calls.len() as u32);
        out.function.calls.push(CallSite { signature: Arc::new(signature), ..site });
        out.function.nodes[call] = out.function.make_node(Op::Call, ty, &operands, index).with_flags(Flags::PINNED);
    }
}
