//! Calls in tail position. A function's calls to itself become a loop, and other calls are marked so that the back end
//! can make them jumps.
//!
//! Both need a frame that no callee can see. A call whose result is only added to or multiplied with another value
//! counts too: the loop then carries the sum or product so far.
//!
//! ```text
//! func @f(%n: i64) -> i64 {          func @f(%start: i64) -> i64 {
//!     ..                                 jump top(%start, 1)
//!     %rest = call @f(%m)      =>    top(%n: i64, %product: i64):
//!     %r = mul %rest, %n                 ..
//!     return %r                          %r = mul %product, %n
//!                                        jump top(%m, %r)
//! ```

use crate::alias::Usage;
use crate::analyses::{Analyses, Need};
use crate::change::Change;
use crate::context::Context;
use chordal_ir::{Appender, Block, Build, CallSite, Edge, Effects, Function, Op, Passing, Tail, Value, Values};

/// A call after which its block only returns.
struct TailCall {
    block: Block,
    call: Value,
    /// The operation that combines the call's result with another value, and that value.
    combined: Option<(Op, Value)>,
}

pub(crate) fn run(analyses: &mut Analyses, context: &Context, function: &mut Function) -> Change {
    if function.calls.is_empty() {
        return Change::Nothing;
    }
    analyses.require(context, function, Need::LIVENESS);
    let blocks = analyses.flow.cfg.reverse_postorder();
    let mut calls: Vec<_> = blocks.iter().filter_map(|&block| tail_call(analyses, function, block)).collect();
    if calls.is_empty() {
        return Change::Nothing;
    }
    analyses.require(context, function, Need::ESCAPES);
    if !has_hidden_frame(analyses, function) {
        return Change::Nothing;
    }
    calls.retain(|_| context.may_rewrite());
    let can_loop = context.symbol(function.symbol).is_final() && function.signature.variadic.is_none();
    let is_recursive = |each: &TailCall| {
        can_loop
            && function.callee(each.call) == Some(function.symbol)
            && function.call_site(each.call).signature == function.signature
    };
    let (mut recursive, others): (Vec<_>, Vec<_>) = calls.into_iter().partition(is_recursive);
    let op = recursive.iter().find_map(|each| each.combined).map(|combined| combined.0);
    recursive.retain(|each| each.combined.is_none_or(|combined| Some(combined.0) == op));
    if op.is_some() && function.calls.iter().any(|site| site.tail == Tail::Required) {
        return Change::Nothing;
    }

    let mut change = Change::Nothing;
    for TailCall { block, call, .. } in others.into_iter().filter(|each| each.combined.is_none() && op.is_none()) {
        if function.call_site(call).tail == Tail::No {
            function.calls.push(CallSite { tail: Tail::Allowed, ..function.call_site(call).clone() });
            function.nodes[call].words[2] = Value(function.calls.len() as u32 - 1);
            end_after(function, block, call);
            let results: Values = function.results(call).take(function.signature.results.len()).collect();
            Appender { function, block }.terminate(Op::Return, &results, []);
            change = Change::Tidy;
        }
    }
    if !recursive.is_empty() {
        make_loop(function, &recursive, op);
        change = Change::Graph;
    }
    change
}

/// Whether no callee can be given an address in the frame.
fn has_hidden_frame(analyses: &Analyses, function: &Function) -> bool {
    let shows_frame = |value: Value| match function[value].op {
        Op::Call => function.call_site(value).effects.contains(Effects::RETURNS_TWICE),
        op => matches!(op, Op::Alloca | Op::VaStart | Op::FrameAddress | Op::ReturnAddress),
    };
    function.signature.params.iter().all(|param| matches!(param.passing, Passing::Direct | Passing::Group { .. }))
        && function.slots.keys().all(|slot| !analyses.escapes.of_slot(slot).intersects(Usage::CAPTURED | Usage::PASSED))
        && !function.blocks.values().iter().flat_map(|block| &block.body).copied().any(shows_frame)
}

fn tail_call(analyses: &Analyses, function: &Function, block: Block) -> Option<TailCall> {
    let matters = |value: &Value| analyses.liveness.is_live(*value) && function[*value].op != Op::LifetimeEnd;
    let mut body = function.blocks[block].body.iter().rev().copied().filter(matters);
    let (last, call) = (body.next()?, body.next().filter(|&call| function[call].op == Op::Call)?);
    if function.call_site(call).tail == Tail::Never {
        return None;
    }
    let returned: Values = match (function[last].op, &function.blocks[block].edges[..]) {
        (Op::Return, _) => function.operands(last).into(),
        (Op::Jump, [edge]) => {
            let target = &function.blocks[edge.to];
            let exit = target.body.iter().copied().find(matters).filter(|&exit| function[exit].op == Op::Return)?;
            let passed = |value: &Value| target.phis.iter().position(|phi| phi == value).map(|at| edge.args[at]);
            function.operands(exit).iter().map(passed).collect::<Option<_>>()?
        }
        _ => return None,
    };
    if returned.is_empty() || returned.iter().copied().eq(function.results(call)) {
        return Some(TailCall { block, call, combined: None });
    }
    let node = Some(&function[returned[0]])
        .filter(|node| returned.len() == 1 && matches!(node.op, Op::Add | Op::Mul) && node.ty.is_int())?;
    let other = [(node.a(), node.b()), (node.b(), node.a())].into_iter().find(|pair| pair.0 == call)?.1;
    (analyses.liveness.use_count(call) == 1).then_some(TailCall { block, call, combined: Some((node.op, other)) })
}

/// Drops what follows a call in its block.
fn end_after(function: &mut Function, block: Block, call: Value) {
    let body = &mut function.blocks[block].body;
    body.truncate(body.iter().rposition(|&value| value == call).map_or(0, |at| at + 1));
}

fn make_loop(function: &mut Function, calls: &[TailCall], op: Option<Op>) {
    let header = function.split_block(Block::ENTRY, 0);
    for value in function.nodes.keys().skip(function.params().len()) {
        if function.homes[value] == Block::ENTRY {
            function.homes[value] = header;
        }
    }
    let mut start: Values = function.params().into();
    let mut replacements =
        start.iter().map(|&param| function.append_phi(header, function.ty(param))).collect::<Vec<_>>().into();
    let total = op.map(|op| (op, function.append_phi(header, function.signature.results[0].ty)));
    for &TailCall { block, call, combined } in calls {
        let block = if block == Block::ENTRY { header } else { block };
        let mut args: Values = function.operands(call)[1..].into();
        let mut out = Appender { function, block };
        args.extend(total.map(|(op, total)| combined.map_or(total, |(_, other)| out.binary(op, total, other))));
        end_after(function, block, call);
        function.end_with_jump(block, Edge::new(header, &args));
    }
    for block in function.blocks.keys() {
        if let (Some((op, total)), Some(&last)) = (total, function.blocks[block].body.last())
            && function[last].op == Op::Return
        {
            let result = function.operands(last)[0];
            function.operands_mut(last)[0] = Appender { function, block }.binary(op, total, result);
        }
    }
    function.replace_uses(&mut replacements);
    // Alias scopes hold for one call, which is now one trip.
    let scopes = function.records.scopes();
    if scopes != 0 {
        Appender { function, block: header }.pin(Op::ScopeStart, chordal_ir::Type::VOID, &[], scopes);
        function.blocks[header].body.rotate_right(1);
    }
    let mut out = Appender { function, block: Block::ENTRY };
    start.extend(total.map(|(op, total)| out.constant(out.ty(total), (op == Op::Mul).into())));
    out.terminate(Op::Jump, &[], [Edge::new(header, &start)]);
}
