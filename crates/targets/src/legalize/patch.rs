//! Legalises a function in place, if all that it needs is local: most need only a switch, a block copy or a division
//! by a constant, and rebuilding them would cost several times as much.
//!
//! Each expansion is appended to the nodes, in a block that nothing reaches. So if one turns out to need blocks or
//! compounds, the function can be cut back and rebuilt after all. Otherwise one pass of renumbering moves each expansion
//! into the place of its node. A switch needs no such move, since nothing comes after it.

use super::compound::is_compound;
use super::emit::{Emitter, Storage};
use super::rules::Rules;
use super::{Runtime, switch};
use chordal_base::{Cfg, SourcePos, Table};
use chordal_ir::{Block, BlockData, Build, Builder, Function, Node, Op, Value};
use std::ops::Range;

/// The expansion of one node.
struct Splice {
    old: Value,
    /// [`Value::NONE`] if the node has no result.
    new: Value,
    nodes: Range<u32>,
    /// The position of a pinned node in the body of its block.
    place: Option<usize>,
}

/// The tables of patching, which a worker keeps between functions.
#[derive(Default)]
pub(super) struct Patcher {
    /// By ascending old node.
    splices: Vec<Splice>,
    /// The nodes in their new order, and the new number of each.
    order: Vec<Value>,
    numbers: Table<Value, Value>,
}

/// Whether the expansion of a node that the target refuses needs to know nothing of the nodes around it.
pub(super) fn is_local(rules: &Rules, function: &Function, value: Value) -> bool {
    let node = &function[value];
    let suits = match node.op {
        Op::Switch | Op::MemCopy | Op::MemMove | Op::MemSet | Op::Load | Op::Store => true,
        Op::Result => false,
        // An overflow test shares its sum or product, as a pinned remainder shares its quotient.
        op => !node.is_pinned() && op.arity().is_some_and(|arity| arity > 0) && !op.is_overflow_test(),
    };
    let mut values = function.operands(value).iter().copied().chain([value]);
    suits && values.all(|value| !function.ty(value).is_vector() && rules.in_register(function.ty(value)))
}

impl Patcher {
    /// Expands the `refused` nodes, which ascend and are all [local](is_local). If it returns false, the function is as
    /// it was, but for entries of side tables that nothing names.
    pub fn patch(
        &mut self,
        function: &mut Function,
        refused: &[Value],
        cfg: &Cfg,
        (rules, runtime, storage): (Rules, &Runtime, &mut Storage),
    ) -> bool {
        let (nodes, blocks) = (function.nodes.len(), function.blocks.len());
        let hollow = Function::new(function.symbol, function.signature.clone(), function.word);
        let mut emitter =
            Emitter::resume(Builder::resume(std::mem::replace(function, hollow)), rules, runtime, storage);
        let workshop = emitter.builder.add_block();
        self.splices.clear();
        let is_done = refused.iter().all(|&value| self.expand(&mut emitter, cfg, workshop, value, nodes).is_some());
        let expansions_end = emitter.builder.function().nodes.len() as u32;
        if is_done {
            cfg.reverse_postorder().iter().for_each(|&block| self.lower_switch(&mut emitter, block));
        }
        *function = emitter.builder.finish();
        if !is_done {
            function.nodes.values_mut().truncate(nodes);
            function.homes.values_mut().truncate(nodes);
            function.positions.values_mut().truncate(nodes);
            function.blocks.values_mut().truncate(blocks);
        } else if !self.splices.is_empty() {
            self.find_order(function, nodes as u32..expansions_end);
            self.renumber_marks(function, nodes);
            self.renumber(function, cfg);
        }
        is_done
    }

    /// What now stands for an operand.
    fn current(&self, value: Value) -> Value {
        self.splices.binary_search_by_key(&value, |splice| splice.old).map_or(value, |at| self.splices[at].new)
    }

    /// `None` if the expansion cannot simply take the node's place. The function had `count` nodes at first.
    fn expand(&mut self, emitter: &mut Emitter, cfg: &Cfg, workshop: Block, old: Value, count: usize) -> Option<()> {
        let function = emitter.builder.function();
        let (node, home, first) = (function[old], function.homes[old], function.nodes.len());
        let is_listed = node.is_pinned() && cfg.is_reachable(home);
        let place = is_listed.then(|| function.blocks[home].body.binary_search(&old).ok()).flatten();
        if node.op == Op::Switch || (node.is_pinned() && place.is_none()) {
            return Some(());
        }
        let mut operands = node.words;
        operands.iter_mut().zip(function.operands(old)).for_each(|(new, &old)| *new = self.current(old));
        emitter.builder.set_position(function.position(old));
        emitter.builder.switch_to(workshop);
        emitter.last_division = None;
        let mut new = Value::NONE;
        match node.op {
            Op::MemCopy | Op::MemMove | Op::MemSet => emitter.block_operation(node.op, operands, node.access()),
            Op::Store => _ = emitter.node(Node { words: operands, ..node }),
            _ => new = emitter.node(Node { words: operands, ..node }),
        }
        let function = emitter.builder.function_mut();
        // Whether the users are legal may depend on an operand that has become a constant.
        let is_variable = |new: Value| {
            !is_compound(new)
                && new.index() >= count
                && !matches!(function[new].op, Op::Const | Op::WideConst | Op::Undef)
        };
        let fits = function.blocks.len() == workshop.index() + 1
            && (node.is_pinned() || function.blocks[workshop].body.is_empty())
            && (function.results(old).len() == 0 || is_variable(new));
        function.blocks[workshop].body.clear();
        function.homes.values_mut()[first..].fill(home);
        self.splices.push(Splice { old, new, nodes: first as u32..function.nodes.len() as u32, place });
        fits.then_some(())
    }

    fn lower_switch(&self, emitter: &mut Emitter, block: Block) {
        let function = emitter.builder.function_mut();
        let value = function.terminator(block);
        let (node, position) = (function[value], function.position(value));
        if node.op != Op::Switch {
            return;
        }
        let (cases, has_default) =
            (function.switches[node.aux() as usize].clone(), switch::has_default(function, block));
        function.blocks[block].body.pop();
        let edges = function.remove_edges(block);
        emitter.builder.switch_to(block);
        emitter.builder.set_position(position);
        emitter.switch(self.current(node.a()), &cases, &edges, has_default);
    }

    /// Orders the old nodes with the `expansions` among them, and then what the switches have become.
    fn find_order(&mut self, function: &Function, expansions: Range<u32>) {
        let Self { splices, order, numbers } = self;
        order.clear();
        numbers.reset(function.nodes.len(), Value::NONE);
        let mut list = |numbers: &mut Table<Value, Value>, value: Value| {
            if numbers[value] == Value::NONE {
                numbers[value] = Value(order.len() as u32);
                order.push(value);
            }
        };
        let mut next = 0;
        for splice in splices.iter() {
            (next..splice.old.0).for_each(|old| list(numbers, Value(old)));
            for value in splice.nodes.clone().map(Value) {
                // It may share a constant that comes later.
                function.operands(value).iter().for_each(|&operand| list(numbers, operand));
                list(numbers, value);
            }
            numbers[splice.old] = splice.new.get().map_or(Value::NONE, |new| numbers[new]);
            next = splice.old.0 + 1;
        }
        let rest = (next..expansions.start).chain(expansions.end..function.nodes.len() as u32);
        rest.for_each(|value| list(numbers, Value(value)));
    }

    /// A mark of debug information goes after all that the nodes before it have become. There were `count` at first.
    fn renumber_marks(&self, function: &mut Function, count: usize) {
        let Some(notes) = &mut function.debug else { return };
        let (mut splices, mut starts) = (self.splices.iter().peekable(), vec![0]);
        for old in 0..count as u32 {
            let nodes =
                splices.next_if(|splice| splice.old.0 == old).map_or(old..old + 1, |splice| splice.nodes.clone());
            starts.push(nodes.map(|value| self.numbers[Value(value)].0 + 1).fold(starts[old as usize], u32::max));
        }
        notes.marks.values_mut().iter_mut().flatten().for_each(|mark| mark.before.0 = starts[mark.before.index()]);
        notes.values_mut().for_each(|value| *value = self.numbers[*value]);
    }

    fn renumber(&self, function: &mut Function, cfg: &Cfg) {
        // Nodes that no reachable block lists have not been verified, and may name anything.
        let rename = |value: &mut Value| *value = self.numbers.get(*value).copied().unwrap_or(Value::NONE);
        for splice in &self.splices {
            let Some(place) = splice.place else { continue };
            let body = &mut function.blocks[function.homes[splice.old]].body;
            body[place] = Value::NONE;
            body.extend(splice.nodes.clone().map(Value).filter(|&value| function.nodes[value].is_pinned()));
        }
        for (block, data) in function.blocks.keys().zip(function.blocks.values_mut()) {
            if block.index() < cfg.block_count() && !cfg.is_reachable(block) {
                *data = BlockData::default();
            }
            data.phis.iter_mut().for_each(rename);
            data.body.iter_mut().for_each(rename);
            if !data.body.is_sorted() {
                data.body.retain(|value| *value != Value::NONE);
                data.body.sort_unstable();
            }
        }
        function.all_arguments_mut().for_each(rename);
        function.pool.iter_mut().for_each(rename);
        let renamed = |&value: &Value| {
            let mut node: Node = function[value];
            node.words.iter_mut().take(node.op.arity().unwrap_or(0)).for_each(rename);
            node
        };
        function.nodes = self.order.iter().map(renamed).collect::<Vec<_>>().into();
        function.homes = self.order.iter().map(|&value| function.homes[value]).collect::<Vec<_>>().into();
        if !function.positions.is_empty() {
            let positions: Vec<SourcePos> = self.order.iter().map(|&value| function.position(value)).collect();
            function.positions = positions.into();
        }
    }
}
