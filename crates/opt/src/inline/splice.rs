//! Replaces calls by the bodies of their callees.
//!
//! The callee's tables are appended to the caller's with their indices shifted, and nothing is folded here.

use super::lifetimes::Lifetimes;
use super::unwind::{self, Exit};
use super::{Candidate, positions};
use crate::finished::{Contents, Finished};
use chordal_base::Table;
use chordal_ir::{
    Access, Appender, Block, Build, Edge, EdgeAt, Function, Op, Passing, Renaming, Risk, SideTable, Slot, SlotInfo,
    Tail, Type, Value, Values,
};

#[derive(Default)]
pub(super) struct Splicer {
    replacements: Table<Value, Value>,
    /// The caller's landing pads that have been split, in ascending order.
    split_pads: Vec<Block>,
    lifetimes: Lifetimes,
    /// For each block that is split: the part that its nodes have reached, and the end of its splits that lie ahead.
    passed: Table<Block, (Block, usize)>,
}

impl Splicer {
    pub fn run(&mut self, function: &mut Function, chosen: &mut [Candidate]) {
        self.replacements.clear();
        self.split_pads(function, chosen);
        // From the end of each block to its start, so that each split moves only what lies up to the last one.
        chosen.sort_unstable_by_key(|each| std::cmp::Reverse((function.homes[each.call], each.call)));
        let (old_nodes, mut splits) = (function.nodes.keys(), Vec::with_capacity(chosen.len()));
        let old_blocks = function.blocks.len();
        for each in chosen {
            splits.push((function.homes[each.call], each.call, self.splice(function, each.call, each.callee)));
        }
        // The values ascend, so each block passes its splits from the last in the list to the first.
        self.passed.reset(old_blocks, (Block::NONE, 0));
        splits.iter().zip(1..).for_each(|(split, end)| self.passed[split.0] = (split.0, end));
        for value in old_nodes {
            let home = function.homes[value];
            let Some((rest, end)) = self.passed.values_mut().get_mut(home.index()).filter(|it| it.0 != Block::NONE)
            else {
                continue;
            };
            while let Some(split) = splits[..*end].last().filter(|split| split.0 == home && split.1 < value) {
                (*rest, *end) = (split.2, *end - 1);
            }
            if function[value].op != Op::Phi {
                function.homes[value] = *rest;
            }
        }
        self.lifetimes.finish_handlers(function);
    }

    /// Puts the arguments in place of the parameters, and the results in place of the calls.
    pub fn connect_values(&mut self, function: &mut Function) {
        function.replace_uses(&mut self.replacements);
    }

    /// Splits the pads that an exception will also reach by a jump.
    fn split_pads(&mut self, function: &mut Function, chosen: &[Candidate]) {
        self.split_pads.clear();
        for each in chosen {
            let jumps = each.callee.summary.contents.intersects(Contents::RESUME | Contents::ALLOCA);
            if jumps && unwind::has_pad(function, each.call) {
                self.split_pads.push(function.blocks[function.homes[each.call]].edges[1].to);
            }
        }
        self.split_pads.sort_unstable();
        self.split_pads.dedup();
        self.split_pads.iter().for_each(|&pad| unwind::split_pad(function, pad, &mut self.replacements));
    }

    /// Replaces one call, and returns the block that holds what followed it.
    fn splice(&mut self, function: &mut Function, call: Value, callee: &Finished) -> Block {
        let (block, args) = (function.homes[call], Values::from(&function.operands(call)[1..]));
        let tail = function.call_site(call).tail;
        let mut exit = unwind::has_pad(function, call).then(|| {
            let unwind = &function.blocks[block].edges[1];
            Exit::new(function, unwind, self.split_pads.binary_search(&unwind.to).is_ok())
        });
        let catcher = exit.as_ref().and_then(|exit| exit.catcher(function));
        let rest = remove_call(function, call);

        let start = function.append_body(&callee.function);
        let (first_block, first_slot) = (start.block, start.slot(Slot(0)));
        for site in &mut function.calls[start.first(SideTable::Calls)..] {
            site.tail = tail_within(tail, site.tail);
        }
        positions::append(function, &callee.function, call, start, rest);
        let new_blocks = first_block.0..function.blocks.len() as u32;
        self.replacements.values_mut().resize(function.nodes.len(), Value::NONE);
        function.blocks[first_block].phis.clear();

        let mut out = Appender { function, block };
        for ((&param, info), arg) in callee.function.params().iter().zip(&callee.function.signature.params).zip(args) {
            self.replacements[start.value(param)] = self.pass_argument(&mut out, arg, &info.passing);
        }
        self.lifetimes.start_unmarked(&mut out, &callee.function, first_slot);
        catcher.inspect(|&catcher| self.lifetimes.end_at_handler(out.function, first_slot, catcher));
        crate::alias::scopes::renew(&mut out, &callee.function, start);
        let has_alloca = callee.summary.contents.contains(Contents::ALLOCA);
        let saved = has_alloca.then(|| out.pin(Op::StackSave, Type::PTR, &[], 0));
        out.terminate(Op::Jump, &[], [Edge::new(first_block, &[])]);
        // Without this, a loop round the call would never give the callee's dynamic stack space back.
        if let Some(saved) = saved {
            let restore = |out: &mut Appender| _ = out.pin(Op::StackRestore, Type::VOID, &[saved], 0);
            restore(&mut Appender { function, block: rest });
            function.blocks[rest].body.rotate_right(1);
            exit.iter_mut().for_each(|exit| exit.pass_through(function, restore));
        }

        let after = self.lifetimes.end_before(function, rest);
        for result in function.results(call) {
            self.replacements[result] = function.append_phi(after, function.ty(result));
        }
        exit.iter().for_each(|exit| exit.extend_handlers(function, start.first(SideTable::Handlers)));
        for block in new_blocks.map(Block) {
            return_to(function, block, after);
            exit.iter().for_each(|exit| exit.connect(function, block));
        }
        rest
    }

    /// The value of a parameter: the argument, or the address of a copy of what it points to.
    fn pass_argument(&mut self, out: &mut Appender, arg: Value, passing: &Passing) -> Value {
        let (size, align) = match passing {
            &Passing::ByValue { size, align } => (size.into(), align),
            Passing::Aggregate(aggregate) => (aggregate.size, aggregate.align),
            _ => return arg,
        };
        let slot = out.function.slots.push(SlotInfo { risk: Risk::MaybeArray, ..SlotInfo::new(size, align) });
        self.lifetimes.start(out, slot);
        let (copy, length) = (out.slot_addr(slot), out.constant(out.function.word, size));
        out.pin(Op::MemCopy, Type::VOID, &[copy, arg, length], Access::aligned(1).aux());
        copy
    }
}

/// Ends a block just before a call, and returns the new block that goes on after it.
fn remove_call(function: &mut Function, call: Value) -> Block {
    let block = function.homes[call];
    let at = function.blocks[block].body.iter().rposition(|&value| value == call).expect("a call is in its block");
    let rest = function.split_block(block, at + 1);
    function.blocks[block].body.pop();
    if function[function.blocks[rest].body[0]].op == Op::Invoke {
        function.keep_only_edge(EdgeAt::new(rest, 0));
    }
    rest
}

/// Turns a `return` into a jump, unless it belongs to a required tail call.
fn return_to(function: &mut Function, block: Block, rest: Block) {
    let Some((&last, before)) = function.blocks[block].body.split_last() else { return };
    let is_required = |&call: &Value| function[call].op == Op::Call && function.call_site(call).tail == Tail::Required;
    if function[last].op == Op::Return && !before.last().is_some_and(is_required) {
        function.end_with_jump(block, Edge::new(rest, function.operands(last)));
    }
}

/// What a call is given may now be in the frame of the function that makes it. Only a chain of required tail calls
/// rules that out, and it must go on in constant space.
fn tail_within(outer: Tail, inner: Tail) -> Tail {
    match (outer, inner) {
        (Tail::Required, Tail::Required) => Tail::Required,
        (Tail::Never, _) | (_, Tail::Never) => Tail::Never,
        _ => Tail::No,
    }
}
