//! Does a `memcmp` or a `bcmp` of a few bytes with loads.
//!
//! ```text
//! %order = call @memcmp(%p, %q, 4)          %a: i32 = load %p align 1
//! %same = icmp eq %order, 0           =>    %b: i32 = load %q align 1
//!                                           %same = icmp eq %a, %b
//! ```
//!
//! Where only equality is asked, several pieces are compared at once, the last reaching back over the one before. The
//! order is found only of bytes that one load holds.

use crate::analyses::{Analyses, Need};
use crate::change::Change;
use crate::context::Context;
use crate::library::Meaning;
use chordal_base::Table;
use chordal_ir::{Access, Appender, Attributes, Build, Function, IntCond, Op, Tail, Type, Value};

/// More pairs of loads than this take more room than they are worth. When room matters, one pair is as small as the call.
const MOST_PIECES: u64 = 4;

pub(crate) fn run(analyses: &mut Analyses, context: &Context, function: &mut Function) -> Change {
    if !context.facts.library.compares_bytes {
        return Change::Nothing;
    }
    let is_candidate = |&call: &Value| {
        function[call].op == Op::Call
            && context.routine(function, call).is_some_and(|routine| routine.meaning == Meaning::CompareBytes)
            && function.constant(function.operands(call)[3]).is_some()
            && function.call_site(call).tail != Tail::Required
    };
    let mut calls: Vec<Value> = function.nodes.keys().filter(is_candidate).collect();
    if calls.is_empty() {
        return Change::Nothing;
    }
    analyses.require(context, function, Need::LIVENESS);
    let liveness = &analyses.liveness;
    calls.retain(|&call| liveness.is_live(call) && !function.is_invoked(call));
    let mut zero_tests = Table::from(vec![0; function.nodes.len()]);
    for (value, node) in function.nodes.iter().filter(|(_, node)| node.op == Op::ICmp) {
        let tests_zero = matches!(node.int_cond(), IntCond::Eq | IntCond::Ne) && function.constant(node.b()) == Some(0);
        zero_tests[node.a()] += u32::from(tests_zero && liveness.is_live(value));
    }
    let (mut replacements, mut changed) = (Table::from(vec![Value::NONE; function.nodes.len()]), false);
    for call in calls {
        let needs_order = zero_tests[call] != liveness.use_count(call);
        let Some(bytes) = piece_bytes(context, function, call, needs_order).filter(|_| context.may_rewrite()) else {
            continue;
        };
        let block = function.homes[call];
        let body = &mut function.blocks[block].body;
        let at = body.iter().position(|&value| value == call).expect("a call is in its block");
        let rest: Vec<Value> = body.drain(at..).skip(1).collect();
        replacements[call] = compare(&mut Appender { function, block }, call, bytes, needs_order);
        function.blocks[block].body.extend(rest);
        changed = true;
    }
    if changed {
        function.replace_uses(&mut replacements);
    }
    Change::graph_if(changed)
}

/// The size of the loads that can do a call's work, if that is worth it.
fn piece_bytes(context: &Context, function: &Function, call: Value, needs_order: bool) -> Option<u64> {
    let length = function.constant(function.operands(call)[3])?;
    let widest = if context.target.unaligned_access { function.word.bytes(function.word).into() } else { 1 };
    let bytes = 1 << length.clamp(1, widest).ilog2();
    let most = if needs_order || function.attributes.contains(Attributes::OPTIMIZE_SIZE) { 1 } else { MOST_PIECES };
    (length.div_ceil(bytes) <= most).then_some(bytes)
}

fn compare(out: &mut Appender, call: Value, bytes: u64, needs_order: bool) -> Value {
    let &[_, first, second, length] = out.function.operands(call) else {
        unreachable!("the call has its routine's shape")
    };
    let (length, ty) = (out.function[length].bits(), Type::int(8 * bytes as u32));
    let mut differences = None;
    for start in (0..length).step_by(bytes as usize) {
        let [a, b] = [first, second].map(|base| {
            let load = out.load_at(ty, base, start.min(length - bytes), Access::aligned(1));
            out.function.set_position(load, out.function.position(call));
            load
        });
        if needs_order {
            return order(out, a, b);
        }
        let difference = out.binary(Op::Xor, a, b);
        differences = Some(differences.map_or(difference, |earlier| out.binary(Op::Or, earlier, difference)));
    }
    let Some(differences) = differences else { return out.constant(Type::I32, 0) };
    let differ = out.icmp_imm(IntCond::Ne, differences, 0);
    out.convert(Op::ZExt, Type::I32, differ)
}

/// The first byte counts most, and all targets are little-endian.
fn order(out: &mut Appender, a: Value, b: Value) -> Value {
    let [a, b] = [a, b].map(|piece| if out.ty(piece) == Type::I8 { piece } else { out.unary(Op::Bswap, piece) });
    let [more, less] =
        if out.ty(a).int_bits() < 32 { [a, b] } else { [IntCond::Ugt, IntCond::Ult].map(|cond| out.icmp(cond, a, b)) };
    let [more, less] = [more, less].map(|value| out.convert(Op::ZExt, Type::I32, value));
    out.binary(Op::Sub, more, less)
}
