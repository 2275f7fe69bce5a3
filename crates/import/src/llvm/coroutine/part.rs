//! Builds the ramp of a coroutine, or the function that resumes it, from the blocks that each can reach.
//!
//! Every pinned value becomes a variable, since a resumption gives it a second definition: the load from the frame.

use super::survey::{Item, Suspension, is_defined_in_place, precedes};
use super::{Coroutine, Mark, call_through, entry_signature};
use chordal_base::Table;
use chordal_ir::debug::{self, Binding, Source, Term, dw};
use chordal_ir::{
    Access, Block, Build, Builder, Case, Edge, Effects, Flags, Function, Inlining, Op, Slot, Tail, Type, Value,
    Variable, Variables,
};

struct Part<'a> {
    coroutine: &'a Coroutine<'a>,
    old: &'a Function,
    is_ramp: bool,
    builder: Builder,
    variables: Variables,
    variable_of: Table<Value, Option<Variable>>,
    /// The copy of each value, which holds while its stamp is the current one.
    copies: Table<Value, Value>,
    stamps: Table<Value, u32>,
    stamp: u32,
    blocks: Table<Block, Block>,
    pending: Vec<Block>,
    frame: Value,
    /// Whether the frame exists at the node that is being copied.
    has_frame: bool,
}

pub(super) fn ramp(coroutine: &Coroutine) -> Function {
    let mut part = Part::new(coroutine, coroutine.function.without_graph(), true);
    for (index, &param) in coroutine.function.params().iter().enumerate() {
        part.define(param, part.builder.function().params()[index]);
    }
    part.blocks[Block::ENTRY] = Block::ENTRY;
    part.pending.push(Block::ENTRY);
    part.finish()
}

pub(super) fn resumption(coroutine: &Coroutine) -> Function {
    let old = coroutine.function;
    let (symbol, signature, effects) =
        (coroutine.entries[0], entry_signature(), old.effects & (Effects::NO_BUILTIN | Effects::COLD));
    let mut part = Part::new(
        coroutine,
        Function { symbol, signature, effects, inlining: Inlining::Auto, ..old.without_graph() },
        false,
    );
    part.frame = part.builder.function().params()[0];
    part.has_frame = true;
    if let Some(frame) = coroutine.marks.frame.filter(|&frame| is_defined_in_place(old, frame)) {
        part.define(frame, part.frame);
    }
    // A debugger has been told where these variables are by code that ran before the suspension.
    for mark in old.debug.iter().flat_map(|notes| notes.marks.values()).flatten() {
        if mark.binding.as_ref().is_some_and(|binding| binding.part.in_memory) {
            part.copy_mark(mark);
        }
    }
    part.dispatch();
    part.finish()
}

impl<'a> Part<'a> {
    fn new(coroutine: &'a Coroutine<'a>, header: Function, is_ramp: bool) -> Part<'a> {
        let (old, count) = (coroutine.function, coroutine.function.nodes.len());
        Part {
            coroutine,
            old,
            is_ramp,
            builder: Builder::new(header),
            variables: Variables::default(),
            variable_of: vec![None; count].into(),
            copies: vec![Value::NONE; count].into(),
            stamps: vec![0; count].into(),
            stamp: 1,
            blocks: vec![Block::NONE; old.blocks.len()].into(),
            pending: Vec::new(),
            frame: Value::NONE,
            has_frame: false,
        }
    }

    fn finish(mut self) -> Function {
        while let Some(block) = self.pending.pop() {
            self.copy_block(block);
        }
        self.variables.finish(self.builder)
    }

    /// Goes by the state to a block that reads back what its suspension has kept.
    fn dispatch(&mut self) {
        let state = self.builder.load_at(Type::I32, self.frame, self.coroutine.frame.state, Access::aligned(4));
        let (mut edges, mut cases) = (vec![Edge::new(self.builder.add_block(), &[])], Vec::new());
        self.enter(edges[0].to);
        self.builder.terminate(Op::Unreachable, &[], 0, []);
        for (suspension, number) in self.coroutine.survey.suspensions.iter().zip(0..) {
            let ways = [(2 * number, suspension.resumes), (2 * number + 1, suspension.destroys)];
            for &(value, way) in &ways[usize::from(suspension.is_final)..] {
                let block = self.builder.add_block();
                cases.push(Case { value, edge: edges.len() as u32 });
                edges.push(Edge::new(block, &[]));
                self.enter(block);
                self.builder.set_position(self.old.position(suspension.node));
                suspension.kept.iter().for_each(|&(item, _)| self.read_back(item));
                self.jump_along(self.old.homes[suspension.node], way);
            }
        }
        self.enter(Block::ENTRY);
        self.builder.set_position(chordal_ir::SourcePos::NONE);
        if cases.is_empty() {
            self.builder.terminate(Op::Jump, &[], 0, edges);
        } else {
            self.builder.switch(state, cases, edges);
        }
    }

    fn enter(&mut self, block: Block) {
        self.builder.switch_to(block);
        self.stamp += 1;
    }

    fn copy_block(&mut self, block: Block) {
        let (old, survey) = (self.old, &self.coroutine.survey);
        self.enter(self.blocks[block]);
        self.has_frame = !self.is_ramp || precedes(old, &survey.dominators, survey.begin, old.blocks[block].body[0]);
        for (index, &phi) in old.blocks[block].phis.iter().enumerate().filter(|_| block != Block::ENTRY) {
            self.define(phi, self.builder.function().blocks[self.blocks[block]].phis[index]);
        }
        let mut marks = old.debug.as_ref().map_or(&[][..], |notes| notes.of(block)).iter().peekable();
        for &node in &old.blocks[block].body {
            while let Some(mark) = marks.next_if(|mark| mark.before <= node) {
                self.copy_mark(mark);
            }
            self.builder.set_position(old.position(node));
            let goes_on = match self.coroutine.marks.at.get(&node) {
                Some(&mark) => self.replace(node, mark),
                None => self.copy_node(node),
            };
            if !goes_on {
                return;
            }
        }
    }

    /// Says whether the block goes on.
    fn copy_node(&mut self, value: Value) -> bool {
        let (old, node) = (self.old, self.old[value]);
        if matches!(node.op, Op::LifetimeStart | Op::LifetimeEnd)
            && self.coroutine.survey.residents.contains_key(&node.slot())
        {
            return true;
        }
        old.operands(value).iter().for_each(|&operand| _ = self.value(operand));
        if node.op == Op::Branch
            && let Some(bit) = self.builder.function().constant(self.copies[node.a()])
        {
            self.jump_along(old.homes[value], usize::from(bit == 0));
            return false;
        }
        if node.op.is_terminator() {
            let edges: Vec<_> = old.blocks[old.homes[value]].edges.iter().map(|edge| self.edge(edge)).collect();
            self.builder.copy(old, value, &self.copies);
            self.builder.set_edges(edges);
            return false;
        }
        let copy = self.builder.copy(old, value, &self.copies);
        for (result, new) in old.results(value).zip(self.builder.function().results(copy)) {
            self.define(result, new);
        }
        true
    }

    /// Emits what a marked node stands for, and says whether the block goes on.
    fn replace(&mut self, node: Value, mark: Mark) -> bool {
        let Coroutine { survey, frame, .. } = self.coroutine;
        let numbered = || survey.suspensions.iter().zip(0..);
        let result = match mark {
            Mark::Size => frame.size,
            Mark::Align => frame.align,
            Mark::IsInRamp => self.is_ramp.into(),
            Mark::Begin => {
                self.begin();
                0
            }
            Mark::Save => {
                numbered()
                    .filter(|it| it.0.save == node)
                    .for_each(|(suspension, number)| self.save(suspension, number));
                0
            }
            Mark::Suspend { .. } => {
                numbered()
                    .filter(|it| it.0.node == node)
                    .for_each(|(suspension, number)| self.suspend(suspension, number));
                return false;
            }
            Mark::End { unwinds: false } if !self.is_ramp => {
                self.builder.ret(&[]);
                return false;
            }
            Mark::End { unwinds } => {
                if unwinds && self.has_frame {
                    self.set_done();
                    numbered().filter(|it| it.0.is_final).take(1).for_each(|(_, number)| self.set_state(number));
                }
                (!self.is_ramp).into()
            }
            Mark::Same => {
                let same = self.value(self.old[node].a());
                self.define(node, same);
                return true;
            }
            Mark::Resumes if numbered().any(|it| it.0.transfer == Some(node)) && !self.old.is_invoked(node) => {
                return true;
            }
            Mark::GivesNext | Mark::Resumes => return self.copy_node(node),
        };
        let result = self.builder.constant(self.old.word, result);
        self.define(node, result);
        true
    }

    fn begin(&mut self) {
        self.frame = self.value(self.coroutine.marks.frame.expect("the survey has found it"));
        let bytes = u64::from(self.builder.bytes(Type::PTR));
        for (entry, offset) in self.coroutine.entries.into_iter().zip([0, bytes]) {
            let entry = self.builder.global_addr(entry, 0);
            self.builder.store_at(self.frame, offset, entry, Access::aligned(bytes));
        }
        for (&slot, _) in self.coroutine.survey.residents.iter().filter(|(_, is_early)| **is_early) {
            self.copy_slot(slot, true);
        }
        self.has_frame = true;
        self.stamp += 1;
    }

    fn save(&mut self, suspension: &Suspension, number: u64) {
        suspension.kept.iter().filter(|it| !it.1).for_each(|&(item, _)| self.write(item));
        if suspension.is_final {
            self.set_done();
        }
        self.set_state(number);
    }

    fn suspend(&mut self, suspension: &Suspension, number: u64) {
        if suspension.save == suspension.node {
            self.save(suspension, number);
        }
        suspension.kept.iter().filter(|it| it.1).for_each(|&(item, _)| self.write(item));
        let next = suspension.transfer.and_then(|call| match self.coroutine.marks.at[&call] {
            Mark::GivesNext => Some(call),
            _ => (!self.old.is_invoked(call)).then(|| self.old.operands(call)[1]),
        });
        // A chain of coroutines that resume each other must not grow the stack. Only the ramp has more to do.
        if let Some(next) = next.map(|next| self.value(next)) {
            call_through(&mut self.builder, next, false, if self.is_ramp { Tail::No } else { Tail::Required });
            if !self.is_ramp {
                return self.builder.ret(&[]);
            }
        }
        self.jump_along(self.old.homes[suspension.node], suspension.leaves);
    }

    fn set_done(&mut self) {
        let null = self.builder.constant(Type::PTR, 0);
        self.builder.store(self.frame, null, Access::aligned(self.builder.bytes(Type::PTR).into()));
    }

    fn set_state(&mut self, number: u64) {
        let state = self.builder.constant(Type::I32, 2 * number);
        self.builder.store_at(self.frame, self.coroutine.frame.state, state, Access::aligned(4));
    }

    // The frame.

    fn in_frame(&self) -> Access {
        Access::aligned(self.coroutine.frame.given_align)
    }

    fn write(&mut self, item: Item) {
        match item {
            Item::Slot(slot) => self.copy_slot(slot, true),
            Item::Value(value) => {
                let value = self.value(value);
                self.builder.store_at(self.frame, self.coroutine.frame.offsets[&item], value, self.in_frame());
            }
        }
    }

    fn read_back(&mut self, item: Item) {
        match item {
            Item::Slot(slot) => self.copy_slot(slot, false),
            Item::Value(value) => {
                let loaded = self.builder.load_at(
                    self.old.ty(value),
                    self.frame,
                    self.coroutine.frame.offsets[&item],
                    self.in_frame(),
                );
                self.define(value, loaded);
            }
        }
    }

    fn copy_slot(&mut self, slot: Slot, to_frame: bool) {
        let (on_stack, in_frame, info) = (self.builder.slot_addr(slot), self.home_of(slot), self.old.slots[slot]);
        let [to, from] = if to_frame { [in_frame, on_stack] } else { [on_stack, in_frame] };
        let size = self.builder.constant(self.old.word, info.size);
        self.builder.op(
            Op::MemCopy,
            Type::VOID,
            Flags::empty(),
            &[to, from, size],
            Access::aligned(info.align.into()).aux(),
        );
    }

    /// The address of a slot's place in the frame.
    fn home_of(&mut self, slot: Slot) -> Value {
        let start = self.builder.offset(self.frame, self.coroutine.frame.offsets[&Item::Slot(slot)] as i64);
        if !self.is_realigned(slot) {
            return start;
        }
        let address = self.builder.convert(Op::PtrToInt, self.old.word, start);
        let negated = self.builder.negate(address);
        let padding = self.builder.binary_imm(Op::And, negated, self.old.slots[slot].align - 1);
        self.builder.binary(Op::PtrAdd, start, padding)
    }

    fn is_realigned(&self, slot: Slot) -> bool {
        u64::from(self.old.slots[slot].align) > self.coroutine.frame.given_align
            && self.coroutine.marks.promise != Some(slot)
    }

    fn resides(&self, slot: Slot) -> bool {
        self.has_frame && self.coroutine.survey.residents.contains_key(&slot)
    }

    // Values and edges.

    fn variable(&mut self, value: Value) -> Variable {
        *self.variable_of[value].get_or_insert_with(|| self.variables.declare(self.old.ty(value)))
    }

    fn define(&mut self, old: Value, new: Value) {
        let variable = self.variable(old);
        self.variables.set(&self.builder, variable, new);
        (self.copies[old], self.stamps[old]) = (new, self.stamp);
    }

    /// The copy of a value in the current block.
    fn value(&mut self, root: Value) -> Value {
        let (old, mut stack) = (self.old, vec![root]);
        while let Some(&value) = stack.last() {
            let (node, depth) = (old[value], stack.len());
            if self.stamps[value] == self.stamp {
                stack.pop();
                continue;
            }
            if is_defined_in_place(old, value) {
                let variable = self.variable(value);
                self.copies[value] = self.variables.get(&mut self.builder, variable);
            } else if node.op == Op::SlotAddr && self.resides(node.slot()) {
                self.copies[value] = self.home_of(node.slot());
            } else {
                stack.extend(old.operands(value).iter().filter(|&&operand| self.stamps[operand] != self.stamp));
                if stack.len() > depth {
                    continue;
                }
                // A result has been given its copy together with its tuple.
                if node.op != Op::Result {
                    let copy = self.builder.copy(old, value, &self.copies);
                    old.note_copy(&mut self.copies, value, copy);
                }
            }
            self.stamps[value] = self.stamp;
        }
        self.copies[root]
    }

    fn edge(&mut self, edge: &Edge) -> Edge {
        if self.blocks[edge.to] == Block::NONE {
            let block = self.builder.add_block();
            self.old.blocks[edge.to].phis.iter().for_each(|&phi| _ = self.builder.add_phi(block, self.old.ty(phi)));
            self.blocks[edge.to] = block;
            self.pending.push(edge.to);
        }
        edge.rerouted(self.blocks[edge.to], edge.args.iter().map(|&argument| self.value(argument)).collect())
    }

    fn jump_along(&mut self, block: Block, edge: usize) {
        let edge = self.edge(&self.old.blocks[block].edges[edge]).without_weight();
        self.builder.terminate(Op::Jump, &[], 0, [edge]);
    }

    // Debug information, which must build no node.

    fn copy_mark(&mut self, mark: &debug::Mark) {
        let binding = mark.binding.as_ref().map(|Binding { variable, part }| {
            let terms: Option<Vec<_>> = part.terms.iter().map(|&term| self.terms(term)).collect();
            Binding {
                variable: *variable,
                part: debug::Part { terms: terms.unwrap_or_default().concat().into(), ..*part },
            }
        });
        self.builder.mark(mark.position, binding);
    }

    /// `None` for a value that is no slot's address.
    fn terms(&self, term: Term<Source>) -> Option<Vec<Term<Source>>> {
        let Term::Leaf(Source::Value(value)) = term else { return Some(vec![term]) };
        let slot = (self.old[value].op == Op::SlotAddr).then(|| self.old[value].slot())?;
        if !self.resides(slot) {
            return Some(vec![Term::Leaf(Source::Slot(slot, 0))]);
        }
        let offset = self.coroutine.frame.offsets[&Item::Slot(slot)];
        (!self.is_realigned(slot)).then(|| {
            vec![Term::Leaf(Source::Value(self.frame)), Term::Constant(offset), Term::Operation(dw::DW_OP_plus)]
        })
    }
}
