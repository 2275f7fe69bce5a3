//! Global code motion: decides in which blocks each floating node is computed.
//!
//! One backward sweep sees each node after all of its users. A node goes as late as its uses allow, is lifted out of
//! the loops in which it is invariant, and returns to its home in the input when that is no hotter. A cheap node may be
//! computed in several blocks, none of which dominates another: that undoes the long live ranges that value numbering
//! would otherwise make. Constants are not placed; selection makes them where they are needed.

use super::checked::Checked;
use chordal_base::{BitSet, Loop, Table};
use chordal_ir::{Block, Flow, Function, Liveness, Op, Value};
use chordal_mach::Span;

/// Moving a node, or copying it, must save this much of its executions.
const WORTHWHILE: f32 = 0.7;
/// A node that is not almost free gets at most this many copies for the sake of speed.
const MOST_COPIES: usize = 3;

/// How a node's cost compares with that of keeping its result in a register.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Cost {
    /// Users absorb it, so it belongs beside them: a comparison, a constant offset, a cast that needs no code.
    Absorbed,
    /// One fast instruction on one variable.
    Cheap,
    Other,
}

/// Uses of one node in one block, as an element of a linked list.
#[derive(Clone, Copy)]
struct Uses {
    block: Block,
    count: u32,
    next: u32,
}

/// The blocks of each live floating node.
#[derive(Default)]
pub(super) struct Placement {
    /// In `blocks`, sorted by dominator preorder.
    sites: Table<Value, Span>,
    blocks: Vec<Block>,
    /// Beside `blocks`, for a node that has several: how many uses each serves.
    served: Vec<u32>,
    /// Twice the depth in the dominator tree from which the operands exist, plus one if only after that block's end.
    floors: Table<Value, u32>,
    /// The head of each node's list of using blocks in `uses`.
    first_use: Table<Value, u32>,
    uses: Vec<Uses>,
    /// The nodes that something uses other than as an address.
    escaping: BitSet<Value>,
    calling_loops: BitSet<Loop>,
    candidates: Vec<Block>,
    pub(super) checked: Checked,
}

const END: u32 = u32::MAX;

/// Whether selection makes the node afresh wherever it is needed.
#[inline]
pub(super) fn is_constant(function: &Function, value: Value) -> bool {
    match function[value].op {
        Op::Const | Op::WideConst | Op::Undef | Op::GlobalAddr | Op::SlotAddr | Op::TypeId => true,
        Op::BuildVector => {
            function.operands(value).iter().all(|&lane| matches!(function[lane].op, Op::Const | Op::Undef))
        }
        _ => false,
    }
}

/// The base of a pointer that is a constant distance from one that is not. Uses as an address go to the base.
#[inline]
pub(super) fn offset_base(function: &Function, value: Value) -> Option<Value> {
    let is_offset = |value: Value| function[value].op == Op::PtrAdd && function[function[value].b()].op == Op::Const;
    is_offset(value).then(|| function[value].a()).filter(|&base| !is_offset(base))
}

/// Whether the first operand of this operation can be part of an addressing mode.
#[inline]
pub(super) fn takes_address(op: Op) -> bool {
    matches!(op, Op::Load | Op::Store | Op::Prefetch)
}

impl Placement {
    pub(super) fn compute(&mut self, function: &Function, flow: &Flow, liveness: &Liveness) {
        let count = function.nodes.len();
        self.sites.reset(count, Span::EMPTY);
        self.blocks.clear();
        self.served.clear();
        self.first_use.reset(count, END);
        self.uses.clear();
        self.uses.reserve(count);
        self.escaping.reset(count);
        self.find_floors(function, flow, liveness);
        self.find_calling_loops(function, flow);
        for &block in flow.cfg.reverse_postorder() {
            self.checked.note_block(function, block);
            for &value in function.blocks[block].body.iter().filter(|&&value| liveness.is_live(value)) {
                self.use_operands(function, value, block);
            }
            for edge in &function.blocks[block].edges {
                for (_, arg) in liveness.live_arguments(function, edge) {
                    self.escaping.insert(arg);
                    self.add_use(arg, block);
                }
            }
        }
        for value in
            function.nodes.keys().rev().filter(|&value| !function[value].is_pinned() && liveness.is_live(value))
        {
            if function[value].op == Op::Result {
                self.collect_uses(value);
                (0..self.candidates.len()).for_each(|at| self.add_use(function[value].a(), self.candidates[at]));
            } else if self.first_use[value] != END && !is_constant(function, value) {
                if let Some(testing) = self.checked.note_result(function, value) {
                    self.draw_to_test(flow, value, testing);
                }
                self.place(function, flow, liveness, value);
                for at in self.sites[value].range() {
                    self.use_operands(function, value, self.blocks[at]);
                }
            }
        }
    }

    /// The blocks that compute a floating node.
    #[inline]
    pub(super) fn sites(&self, value: Value) -> &[Block] {
        &self.blocks[self.sites[value].range()]
    }

    /// The block that computes a floating node on the way to `block`.
    pub(super) fn site_above(&self, flow: &Flow, value: Value, block: Block) -> Option<Block> {
        let at = self.last_site_before(flow, value, block)?;
        Some(self.blocks[at]).filter(|&site| flow.dominators.dominates(site, block))
    }

    /// Whether `block` has a copy of the node that serves one use, whatever the copies elsewhere serve.
    pub(super) fn has_copy_for_one_use(&self, flow: &Flow, value: Value, block: Block) -> bool {
        let is_such = |at: usize| self.blocks[at] == block && self.served[at] == 1;
        self.sites[value].len() > 1 && self.last_site_before(flow, value, block).is_some_and(is_such)
    }

    /// A position in `blocks`.
    #[inline]
    fn last_site_before(&self, flow: &Flow, value: Value, block: Block) -> Option<usize> {
        let rank = |block| flow.dominators.preorder_rank(block);
        let before = self.sites(value).partition_point(|&site| rank(site) <= rank(block));
        Some(self.sites[value].start as usize + before.checked_sub(1)?)
    }

    /// Whether something uses the node other than as the address of a load or store.
    #[inline]
    pub(super) fn escapes(&self, value: Value) -> bool {
        self.escaping.contains(value)
    }

    /// Whether a call that is not rare runs in the loop.
    #[inline]
    pub(super) fn has_call(&self, of: Loop) -> bool {
        self.calling_loops.contains(of)
    }

    fn find_floors(&mut self, function: &Function, flow: &Flow, liveness: &Liveness) {
        self.floors.reset(function.nodes.len(), 0);
        self.checked.clear();
        for value in function.nodes.keys().filter(|&value| liveness.is_live(value)) {
            if function[value].op.is_overflow_test() {
                self.checked.note_test(function, value);
            }
            self.floors[value] = if function[value].is_pinned() {
                let home = function.homes[value];
                let ends_block = matches!(function[value].op, Op::Call | Op::InlineAsm) && function.is_invoked(value);
                2 * flow.dominators.depth(home) + u32::from(ends_block)
            } else {
                function.operands(value).iter().map(|&operand| self.floors[operand]).max().unwrap_or(0)
            };
        }
    }

    fn find_calling_loops(&mut self, function: &Function, flow: &Flow) {
        /// A call on fewer trips than this does not decide what the loop keeps in registers.
        const RARE: f32 = 0.1;
        self.calling_loops.reset(flow.loops.all().len());
        for &block in flow.cfg.reverse_postorder() {
            let mut around = flow.loops.innermost(block);
            if around.is_none() || !function.blocks[block].body.iter().any(|&value| function[value].op == Op::Call) {
                continue;
            }
            while let Some(of) = around
                && flow.frequencies[block] >= RARE * flow.frequencies[flow.loops.header(of)]
                && self.calling_loops.insert(of)
            {
                around = flow.loops.parent(of);
            }
        }
    }

    #[inline]
    fn add_use(&mut self, value: Value, block: Block) {
        let head = self.first_use[value];
        if let Some(latest) = self.uses.get_mut(head as usize).filter(|latest| latest.block == block) {
            latest.count += 1;
        } else {
            self.first_use[value] = self.uses.len() as u32;
            self.uses.push(Uses { block, count: 1, next: head });
        }
    }

    #[inline(always)]
    fn use_operands(&mut self, function: &Function, user: Value, block: Block) {
        let op = function[user].op;
        for (at, &operand) in function.operands(user).iter().enumerate() {
            if function[operand].is_pinned() | matches!(function[operand].op, Op::Const | Op::SlotAddr | Op::GlobalAddr)
            {
                continue;
            }
            let mut used = operand;
            if at == 0 && takes_address(op) {
                used = offset_base(function, operand).unwrap_or(operand);
            } else if at != 0 || offset_base(function, user).is_none() {
                self.escaping.insert(operand);
            }
            if !matches!(function[used].op, Op::SlotAddr | Op::GlobalAddr) {
                self.add_use(used, block);
            }
        }
    }

    fn collect_uses(&mut self, value: Value) {
        self.candidates.clear();
        let mut next = self.first_use[value];
        while let Some(uses) = self.uses.get(next as usize) {
            self.candidates.push(uses.block);
            next = uses.next;
        }
    }

    /// Has the block that tests a node for overflow compute it for the blocks below.
    fn draw_to_test(&mut self, flow: &Flow, value: Value, testing: Block) {
        self.collect_uses(value);
        if self.candidates.iter().any(|&block| block != testing && flow.dominators.dominates(testing, block)) {
            self.add_use(value, testing);
        }
    }

    /// Sorts the candidates, and drops those that another dominates.
    #[inline]
    fn keep_topmost(&mut self, flow: &Flow) {
        if self.candidates.len() == 1 {
            return;
        }
        self.candidates.sort_unstable_by_key(|&block| flow.dominators.preorder_rank(block));
        self.candidates.dedup_by(|later, kept| flow.dominators.dominates(*kept, *later));
    }

    fn place(&mut self, function: &Function, flow: &Flow, liveness: &Liveness, value: Value) {
        // Most nodes are used only at home, and cannot leave their loop.
        let (home, latest) = (function.homes[value], self.uses[self.first_use[value] as usize]);
        let varies_in = |of| self.floors[value] + 2 > 2 * flow.dominators.depth(flow.loops.header(of));
        if (latest.block, latest.next) == (home, END) && flow.loops.innermost(home).is_none_or(varies_in) {
            self.sites[value] = Span::append(&mut self.blocks, [home]);
            return;
        }
        self.collect_uses(value);
        self.choose_sites(function, flow, liveness, value);
        self.sites[value] = Span::append(&mut self.blocks, self.candidates.iter().copied());
        if self.candidates.len() > 1 {
            self.served.resize(self.blocks.len(), 0);
            let mut next = self.first_use[value];
            while let Some(&uses) = self.uses.get(next as usize) {
                let site = self.last_site_before(flow, value, uses.block).expect("a site dominates each use");
                (self.served[site], next) = (self.served[site] + uses.count, uses.next);
            }
        }
    }

    /// Replaces the candidates, which are the blocks of the uses, by the blocks that compute the node.
    fn choose_sites(&mut self, function: &Function, flow: &Flow, liveness: &Liveness, value: Value) {
        let (dominators, frequencies) = (&flow.dominators, &flow.frequencies);
        let (home, floor, cost) = (function.homes[value], self.floors[value], cost(function, value));
        let may_hold = |block: Block| 2 * dominators.depth(block) >= floor;
        self.keep_topmost(flow);
        for at in 0..self.candidates.len() {
            self.candidates[at] = self.lift(function, flow, value, cost, self.candidates[at]);
        }
        self.keep_topmost(flow);

        let total = |blocks: &[Block]| blocks.iter().map(|&block| frequencies[block]).sum::<f32>();
        if flow.cfg.is_reachable(home) && may_hold(home) {
            let first = self
                .candidates
                .partition_point(|&block| dominators.preorder_rank(block) < dominators.preorder_rank(home));
            let count = self.candidates[first..].iter().take_while(|&&block| dominators.dominates(home, block)).count();
            let below = &self.candidates[first..first + count];
            let saves_time = total(below) < WORTHWHILE * frequencies[home];
            let stays = match cost {
                _ if count == 0 || below == [home] => false,
                Cost::Absorbed if matches!(function[value].op, Op::PtrAdd) => count > MOST_COPIES,
                Cost::Absorbed => false,
                _ if absorbs_load(function, liveness, value) => true,
                // The branch there may be able to use the flags of a counter's step.
                Cost::Cheap if count == 1 && is_tested_at_end(function, value, below[0]) => false,
                Cost::Cheap => !saves_time || count > MOST_COPIES,
                Cost::Other => !saves_time || count > 1,
            };
            if stays {
                let common = dominators.common(below[0], below[count - 1]);
                let sinks =
                    frequencies[common] < WORTHWHILE * frequencies[home] && !absorbs_load(function, liveness, value);
                let site = self.lift(function, flow, value, cost, if sinks { common } else { home });
                self.candidates.splice(first..first + count, [site]);
                self.keep_topmost(flow);
            }
        }
        // What is left were separate computations in the input. One that is dear is shared where that is no slower.
        if let (Cost::Other, &[first, .., last]) = (cost, &self.candidates[..]) {
            let common = dominators.common(first, last);
            if may_hold(common)
                && frequencies[common] <= total(&self.candidates) * 1.01
                && !is_one_cycle(function[value].op)
            {
                self.candidates.clear();
                self.candidates.push(common);
            }
        }
    }

    /// The block above `block` that lies outside all the loops that it pays to take the node out of.
    fn lift(&self, function: &Function, flow: &Flow, value: Value, cost: Cost, mut block: Block) -> Block {
        let mut around = flow.loops.innermost(block);
        while let Some(of) = around {
            let before = flow.dominators.parent(flow.loops.header(of)).expect("the entry is in no loop");
            let lifted_in_input = !flow.loops.contains(of, function.homes[value]);
            // Across calls, a result that is cheap to compute would only take a saved register or a slot.
            let worth_a_register = match cost {
                Cost::Absorbed => function[value].op == Op::PtrAdd && !self.has_call(of) && flow.loops.is_leaf(of),
                Cost::Cheap => lifted_in_input || !self.has_call(of),
                Cost::Other => true,
            };
            if !worth_a_register || 2 * flow.dominators.depth(before) < self.floors[value] {
                break;
            }
            if flow.frequencies[before] < WORTHWHILE * flow.frequencies[block] {
                block = before;
            }
            around = flow.loops.parent(of);
        }
        block
    }
}

fn cost(function: &Function, value: Value) -> Cost {
    let node = &function[value];
    let variables = || function.operands(value).iter().filter(|&&operand| !is_constant(function, operand)).count();
    match node.op {
        Op::ICmp | Op::FCmp | Op::PairCmp | Op::Trunc | Op::PtrToInt | Op::IntToPtr if !node.ty.is_vector() => {
            Cost::Absorbed
        }
        Op::PtrAdd if offset_base(function, value).is_some() => Cost::Absorbed,
        op if is_one_cycle(op) && variables() <= 1 => Cost::Cheap,
        _ => Cost::Other,
    }
}

/// Whether the node steps a phi, and `block` ends by comparing it with zero.
fn is_tested_at_end(function: &Function, value: Value, block: Block) -> bool {
    let (node, branch) = (&function[value], &function[function.terminator(block)]);
    let compare = || &function[branch.a()];
    (node.op, branch.op) == (Op::Add, Op::Branch)
        && function[node.a()].op == Op::Phi
        && (compare().op, compare().a()) == (Op::ICmp, value)
        && function.constant(compare().b()) == Some(0)
}

fn is_one_cycle(op: Op) -> bool {
    use Op::*;
    matches!(op, Add | Sub | And | Or | Xor | Shl | LShr | AShr | ZExt | SExt | PtrAdd | Select)
}

/// Whether the node is the only user of a load in its home, which it may then take as a memory operand.
fn absorbs_load(function: &Function, liveness: &Liveness, value: Value) -> bool {
    function.operands(value).iter().any(|&operand| {
        function[operand].op == Op::Load
            && function.homes[operand] == function.homes[value]
            && liveness.use_count(operand) == 1
    })
}
