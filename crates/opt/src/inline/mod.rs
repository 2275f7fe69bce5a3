//! Inlines calls to finished functions, the most frequent first, within a budget for the caller's growth.
//!
//! The callee's tables are appended to the caller's with their indices shifted, and nothing is folded here.

mod cost;
mod forced;
mod positions;

pub(crate) use cost::weight;
pub(crate) use forced::forced_callees;
pub use forced::forces_inlining;

use crate::analyses::{Analyses, Need};
use crate::context::{Context, Finished};
use crate::edit::{Appender, end_with_jump, split_block};
use crate::pipeline::Change;
use crate::reinterpret::Emit;
use chordal_base::Table;
use chordal_ir::{
    Access, Attributes, Block, BlockData, CallSite, Edge, Effects, Function, Inlining, Node, Op, Passing, SlotInfo,
    Tail, Type, Value, Values,
};

/// A function may grow by this much and by its own size again.
const GROWTH_ALLOWANCE: u32 = 8000;
/// Even functions that ask always to be inlined stop here, so that a deep nest of them cannot exhaust memory.
const MOST_FORCED_GROWTH: u32 = 200_000;

#[derive(Default)]
pub(crate) struct Inliner {
    estimator: cost::Estimator,
    replacements: Table<Value, Value>,
    may_choose: bool,
    allowance: u32,
    growth: u32,
    /// The caller's [`Summary::moves`](crate::summary::Summary::moves).
    pub moves: u8,
    /// The number of calls through a pointer after the last run, if there has been one.
    indirect_calls: Option<usize>,
}

struct Candidate<'a> {
    call: Value,
    callee: &'a Finished,
    frequency: f32,
}

impl Inliner {
    /// Begins on a new caller. Unless it `may_choose`, the inliner takes only the calls that must always be inlined.
    pub fn start(&mut self, function: &Function, may_choose: bool) {
        (self.may_choose, self.moves) = (may_choose, 0);
        (self.allowance, self.growth, self.indirect_calls) = (GROWTH_ALLOWANCE + function.nodes.len() as u32, 0, None);
    }

    pub fn run(&mut self, analyses: &mut Analyses, context: &Context, function: &mut Function) -> Change {
        // A second run is for the calls whose callee has become known.
        if self.indirect_calls.is_some_and(|before| before == 0 || count_indirect_calls(function) >= before) {
            return Change::Nothing;
        }
        let mut chosen = self.choose(analyses, context, function);
        // From the end of each block to its start, so that each split moves only what lies up to the last one.
        chosen.sort_unstable_by_key(|each| std::cmp::Reverse((function.homes[each.call], each.call)));
        let (old_nodes, mut splits) = (function.nodes.keys(), Vec::new());
        self.replacements.clear();
        for each in &chosen {
            self.moves = self.moves.max(cost::moves_after(each.callee));
            splits.push((function.homes[each.call], each.call, self.splice(function, each.call, each.callee)));
        }
        self.indirect_calls = Some(count_indirect_calls(function));
        if chosen.is_empty() {
            return Change::Nothing;
        }
        for value in old_nodes {
            let home = function.homes[value];
            let split = splits.get(splits.partition_point(|split| (split.0, split.1) >= (home, value)));
            if let Some(&(_, _, rest)) = split.filter(|split| split.0 == home && function[value].op != Op::Phi) {
                function.homes[value] = rest;
            }
        }
        function.replace_uses(&mut self.replacements);
        Change::Graph
    }

    fn choose<'a>(
        &mut self,
        analyses: &mut Analyses,
        context: &Context<'a>,
        function: &Function,
    ) -> Vec<Candidate<'a>> {
        let calls = function
            .blocks
            .values()
            .iter()
            .flat_map(|block| &block.body)
            .filter(|&&value| function[value].op == Op::Call);
        let candidate = |&call: &Value| {
            let callee = context.bodies.get(function.callee(call)?)?.as_deref()?;
            can_inline(function, call, callee).then_some(Candidate { call, callee, frequency: 0.0 })
        };
        let mut candidates: Vec<_> = calls.filter_map(candidate).collect();
        if candidates.is_empty() {
            return candidates;
        }
        analyses.require(context, function, Need::FREQUENCIES);
        candidates.iter_mut().for_each(|each| each.frequency = analyses.flow.frequencies[function.homes[each.call]]);
        candidates.sort_by(|a, b| b.frequency.total_cmp(&a.frequency));
        let mut personality = function.personality;
        candidates.retain(|&Candidate { call, callee, frequency }| {
            let is_forced = wish(function, call, &callee.function) == Inlining::Always;
            let room = if is_forced { MOST_FORCED_GROWTH } else { self.allowance }.saturating_sub(self.growth);
            let brought = callee.function.personality.filter(|_| callee.summary.has_landing_pad);
            let agrees = brought.is_none() || personality.is_none() || brought == personality;
            let growth = self.estimator.growth(context, function, call, callee, frequency);
            let growth = growth.filter(|&growth| {
                frequency > 0.0 && agrees && growth <= room && (is_forced || (self.may_choose && context.may_rewrite()))
            });
            growth
                .inspect(|growth| (self.growth, personality) = (self.growth + growth, personality.or(brought)))
                .is_some()
        });
        candidates
    }

    /// Replaces a call by its callee's body, and returns the block that holds what followed it.
    fn splice(&mut self, function: &mut Function, call: Value, callee: &Finished) -> Block {
        let (block, args) = (function.homes[call], Values::from(&function.operands(call)[1..]));
        let at = function.blocks[block].body.iter().rposition(|&value| value == call).expect("a call is in its block");
        let rest = split_block(function, block, at + 1);
        function.blocks[block].body.pop();
        let unwind = (function[function.blocks[rest].body[0]].op == Op::Invoke).then(|| {
            let [normal, unwind] = [0, 1].map(|edge| function.blocks[rest].edges[edge].clone());
            end_with_jump(function, rest, normal);
            unwind
        });

        let (first_value, first_block) = (function.nodes.len() as u32, function.blocks.next_key());
        let start = positions::Start { value: Value(first_value), block: first_block, slot: function.slots.next_key() };
        append_body(function, &callee.function);
        positions::append(function, &callee.function, call, start, rest);
        let new_blocks = first_block.0..function.blocks.len() as u32;
        self.replacements.values_mut().resize(function.nodes.len(), Value::NONE);
        function.blocks[first_block].phis.clear();
        let mut out = Appender { function, block };
        for ((&param, info), arg) in callee.function.params().iter().zip(&callee.function.signature.params).zip(args) {
            self.replacements[Value(first_value + param.0)] = pass_argument(&mut out, arg, &info.passing);
        }
        let saved = callee.summary.has_alloca.then(|| out.pin(Op::StackSave, Type::PTR, &[], 0));
        out.terminate(Op::Jump, &[], [Edge::new(first_block, &[])]);
        if let Some(saved) = saved {
            Appender { function, block: rest }.pin(Op::StackRestore, Type::VOID, &[saved], 0);
            function.blocks[rest].body.rotate_right(1);
        }
        for result in function.results(call) {
            self.replacements[result] = function.append_phi(rest, function.ty(result));
        }
        for block in new_blocks.map(Block) {
            if let Some(&last) = function.blocks[block].body.last().filter(|&&last| function[last].op == Op::Return) {
                end_with_jump(function, block, Edge::new(rest, function.operands(last)));
            }
            unwind.iter().for_each(|unwind| add_unwind_edges(function, block, unwind));
        }
        rest
    }
}

/// What the call says about inlining, or else its callee.
fn wish(caller: &Function, call: Value, callee: &Function) -> Inlining {
    Some(caller.call_site(call).inlining).filter(|&wish| wish != Inlining::Auto).unwrap_or(callee.inlining)
}

fn count_indirect_calls(function: &Function) -> usize {
    if function.calls.is_empty() {
        return 0;
    }
    let pinned = function.blocks.values().iter().flat_map(|block| &block.body);
    pinned.filter(|&&value| function[value].op == Op::Call && function.callee(value).is_none()).count()
}

fn can_inline(caller: &Function, call: Value, callee: &Finished) -> bool {
    let (site, wanted) = (caller.call_site(call), &callee.function.signature);
    let same = |a: &[chordal_ir::Param], b: &[chordal_ir::Param]| {
        a.iter().map(|each| (each.ty, &each.passing)).eq(b.iter().map(|each| (each.ty, &each.passing)))
    };
    let unwinds = caller.is_invoked(call);
    callee.summary.is_inlinable
        && site.tail != Tail::Required
        && !(unwinds && (callee.summary.has_landing_pad || callee.summary.has_alloca))
        && same(&site.signature.params, &wanted.params)
        && same(&site.signature.results, &wanted.results)
}

/// The value of a parameter: the argument, or the address of a copy of what it points to.
fn pass_argument(out: &mut Appender, arg: Value, passing: &Passing) -> Value {
    let (size, align) = match passing {
        &Passing::ByValue { size, align } => (size.into(), align),
        Passing::Aggregate(aggregate) => (aggregate.size, aggregate.align),
        _ => return arg,
    };
    let slot = out.function.slots.push(SlotInfo { size, align });
    let (copy, length) =
        (out.node(Node::new(Op::SlotAddr, Type::PTR, &[], slot.0)), out.constant(out.function.word, size));
    out.pin(Op::MemCopy, Type::VOID, &[copy, arg, length], Access::aligned(1).aux());
    copy
}

/// Appends the nodes, blocks and side tables of `callee`.
fn append_body(function: &mut Function, callee: &Function) {
    let (values, blocks, pool) =
        (function.nodes.len() as u32, function.blocks.len() as u32, function.pool.len() as u32);
    let value = |value: &Value| Value(value.0 + values);
    let (slots, calls, switches) = (function.slots.len(), function.calls.len(), function.switches.len());
    let (asms, handlers) = (function.asms.len(), function.handlers.len());
    function.nodes.values_mut().extend(callee.nodes.values().iter().map(|&node| {
        let mut node = node;
        match node.op.arity() {
            Some(arity) => node.words[..arity].iter_mut().for_each(|operand| *operand = value(operand)),
            None => node.words[0].0 += pool,
        }
        node.words[2].0 += match node.op {
            Op::SlotAddr | Op::LifetimeStart | Op::LifetimeEnd => slots,
            Op::Call => calls,
            Op::Switch | Op::JumpTable => switches,
            Op::InlineAsm => asms,
            Op::LandingPad => handlers,
            _ => 0,
        } as u32;
        node
    }));
    function.homes.values_mut().extend(callee.homes.values().iter().map(|home| Block(home.0 + blocks)));
    function.pool.extend(callee.pool.iter().map(value));
    function.blocks.values_mut().extend(callee.blocks.values().iter().map(|block| {
        BlockData {
            phis: block.phis.iter().map(value).collect(),
            body: block.body.iter().map(value).collect(),
            edges: block
                .edges
                .iter()
                .map(|edge| Edge {
                    to: Block(edge.to.0 + blocks),
                    weight: edge.weight,
                    args: edge.args.iter().map(value).collect(),
                })
                .collect(),
        }
    }));
    function.slots.values_mut().extend(callee.slots.values());
    // What a call is given may now be in the frame of the function that makes it.
    function.calls.extend(callee.calls.iter().map(|site| CallSite { tail: Tail::No, ..site.clone() }));
    function.switches.extend_from_slice(&callee.switches);
    function.asms.extend_from_slice(&callee.asms);
    function.handlers.extend_from_slice(&callee.handlers);
    function.personality = function.personality.or(callee.personality.filter(|_| !callee.handlers.is_empty()));
    function.attributes |=
        callee.attributes & (Attributes::PROBE_STACK | Attributes::PROTECT_STACK | Attributes::NO_RED_ZONE);
}

/// Ends `block` after each call that may unwind, with an edge to the landing pad.
fn add_unwind_edges(function: &mut Function, block: Block, unwind: &Edge) {
    for at in (0..function.blocks[block].body.len()).rev() {
        let call = function.blocks[block].body[at];
        if function[call].op == Op::Call && !function.call_site(call).effects.contains(Effects::NO_UNWIND) {
            let rest = split_block(function, block, at + 1);
            Appender { function, block }.terminate(
                Op::Invoke,
                &[],
                [Edge::new(rest, &[]), Edge { weight: 0, ..unwind.clone() }],
            );
        }
    }
}
