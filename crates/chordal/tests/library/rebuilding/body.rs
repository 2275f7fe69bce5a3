//! Says the body of a function that has been read from text through the public builder, node by node.

use super::items::{Names, part};
use chordal::ir::{Builder, Detail, InlinedCall, Op, Root, Type};
use chordal::{Access, Block, Call, Clause, Edge, Flags, Ordering, Value};
use chordal_base::{Cfg, Dominators, SourcePos};
use chordal_ir::debug::{Mark, Source};
use chordal_ir::{self as ir, Function, Node, symbol};
use std::collections::HashMap;

struct Rebuild<'a> {
    b: &'a mut Builder,
    names: &'a Names<'a>,
    old: &'a Function,
    dominators: Dominators,
    blocks: Vec<Block>,
    slots: Vec<Value>,
    roots: HashMap<ir::gc::Root, Root>,
    /// Each with the block from which on it may be used.
    values: HashMap<ir::Value, (Value, ir::Block)>,
    inlined: HashMap<SourcePos, InlinedCall>,
    current: ir::Block,
}

pub fn rebuild(b: &mut Builder, names: &Names<'_>, old: &Function) {
    let (mut cfg, mut dominators) = (Cfg::default(), Dominators::default());
    old.compute_cfg(&mut cfg);
    dominators.compute(&cfg);
    b.clear_position();
    b.begin_function(names.global(old.symbol));
    let blocks =
        old.blocks.keys().map(|it| if it == ir::Block::ENTRY { b.current_block() } else { b.block() }).collect();
    let slots = old.slots.values().iter().map(|&info| b.slot(info)).collect();
    let (roots, values, inlined) = Default::default();
    let mut rebuild =
        Rebuild { b, names, old, dominators, blocks, slots, roots, values, inlined, current: ir::Block::ENTRY };
    rebuild.outline();
    cfg.reverse_postorder().iter().for_each(|&block| rebuild.block(block));
    b.end_function();
}

impl Rebuild<'_> {
    fn outline(&mut self) {
        for (block, data) in self.old.blocks.iter() {
            for (index, &phi) in data.phis.iter().enumerate() {
                let value = match block {
                    ir::Block::ENTRY => self.b.param(index),
                    _ => self.b.block_param(self.blocks[block.index()], self.old.ty(phi)),
                };
                self.values.insert(phi, (value, block));
            }
        }
        for &(label, block) in &self.old.labels {
            self.b.define_label(self.names.global(label), self.blocks[block.index()]);
        }
        for is_derived in [false, true] {
            for (root, info) in self.old.roots.iter().filter(|(_, info)| info.base.get().is_some() == is_derived) {
                let base = info.base.get().map(|base| self.roots[&base]);
                self.roots.insert(root, self.b.root(info.ty, base));
            }
        }
        if let Some(notes) = &self.old.debug {
            self.b.set_subprogram(self.names.entries[notes.subprogram.index()]);
        }
    }

    fn block(&mut self, block: ir::Block) {
        let old = self.old;
        self.current = block;
        self.b.switch_to(self.blocks[block.index()]);
        let mut marks = old.debug.iter().flat_map(|notes| notes.of(block)).peekable();
        for value in old.nodes.keys().filter(|&value| old.homes[value] == block) {
            while let Some(mark) = marks.next_if(|mark| mark.before <= value) {
                self.mark(mark);
            }
            // The reader may leave a part of a literal behind, after the block's end.
            if value <= old.terminator(block) {
                self.value(value);
            }
        }
    }

    fn set_position(&mut self, position: SourcePos) {
        let Some(&location) = self.old.locations.get(position) else { return self.b.clear_position() };
        let call = location.inlined_at.get().map(|call| {
            if !self.inlined.contains_key(&call) {
                self.set_position(call);
                self.inlined.insert(call, self.b.inlined_call());
            }
            self.inlined[&call]
        });
        self.b.set_position(&self.names.module.files[location.file as usize], location.line, location.column);
        self.b.set_scope(location.scope.get().map(|scope| self.names.entries[scope.index()]), call);
    }

    fn mark(&mut self, mark: &Mark) {
        let Some(binding) = &mark.binding else {
            self.set_position(mark.position);
            return self.b.mark_statement();
        };
        let terms = self.names.terms(&binding.part, |source| match source {
            Source::Value(value) => self.value(value),
            Source::Slot(..) => unreachable!("text names a slot by its address"),
        });
        self.set_position(mark.position);
        self.b.bind(self.names.entries[binding.variable.index()], part(&binding.part, &terms));
    }

    /// A floating node may serve blocks that its first one does not dominate. It is then said again.
    fn value(&mut self, old: ir::Value) -> Value {
        if let Some(&(known, home)) = self.values.get(&old)
            && self.dominators.dominates(home, self.current)
        {
            return known;
        }
        let operands: Vec<_> = self.old.operands(old).iter().map(|&operand| self.value(operand)).collect();
        let new =
            if self.old[old].op.is_terminator() { self.terminator(old, &operands) } else { self.node(old, &operands) };
        self.values.insert(old, (new, self.current));
        new
    }

    fn node(&mut self, value: ir::Value, operands: &[Value]) -> Value {
        self.set_position(self.old.position(value));
        let (old, node) = (self.old, &self.old[value]);
        match node.op {
            Op::Const => self.b.constant(node.ty, node.bits().into()),
            Op::WideConst => {
                let limbs: Vec<_> = old.operands(value).iter().map(|&limb| old[limb].bits()).collect();
                self.b.wide_constant(node.ty, &limbs)
            }
            Op::Undef => self.b.undef(node.ty),
            Op::GlobalAddr if node.bits() != 0 => {
                let bytes = node.bits() & u64::MAX >> (64 - old.word.int_bits());
                let sum = [self.b.address(self.names.global(node.symbol())), self.b.constant(old.word, bytes.into())];
                self.b.op(Op::PtrAdd, Type::PTR, &sum)
            }
            Op::GlobalAddr | Op::TlsAddr => self.b.address(self.names.global(node.symbol())),
            Op::SlotAddr => self.slots[node.slot().index()],
            Op::LifetimeStart | Op::LifetimeEnd => self.b.op(node.op, node.ty, &[self.slots[node.slot().index()]]),
            Op::Result if old[node.a()].op == Op::LandingPad => unreachable!("it came with its pad"),
            Op::Result => self.b.result(operands[0], node.aux() as usize),
            Op::Intrinsic | Op::EffectIntrinsic => {
                let results: Vec<_> = old.results(value).map(|result| old.ty(result)).collect();
                self.b.intrinsic(&node.intrinsic().to_string(), &results, operands)
            }
            Op::Call => {
                let site = old.call_site(value);
                let how = Call::new().effects(site.effects).inlining(site.inlining).tail(site.tail);
                self.b.call_indirect_with(operands[0], site.signature.clone(), &operands[1..], how)
            }
            Op::RootGet => self.b.root_get(self.roots[&ir::gc::Root(node.aux())]),
            Op::RootSet => {
                self.b.root_set(self.roots[&ir::gc::Root(node.aux())], operands[0]);
                Value::default()
            }
            Op::InlineAsm => self.b.asm((*old.asms[node.aux() as usize]).clone(), operands),
            Op::LandingPad => self.landing_pad(value),
            op => {
                let is_of_floats = old.operands(value).last().is_some_and(|&last| old.ty(last).element().is_float());
                let flags = u16::from((node.flags - ir::Flags::PINNED).bits()) << if is_of_floats { 8 } else { 0 };
                self.b.op_with(op, node.ty, operands, Flags::from_bits_retain(flags), self.detail(node))
            }
        }
    }

    fn landing_pad(&mut self, pad: ir::Value) -> Value {
        let handler = &self.old.handlers[self.old[pad].aux() as usize];
        let types = |clause: &symbol::Clause| match clause {
            symbol::Clause::Catch(caught) => caught.iter().map(|&it| self.names.global(it)).collect(),
            symbol::Clause::Filter(allowed) => allowed.iter().map(|&it| self.names.global(it)).collect(),
        };
        let lists: Vec<Vec<_>> = handler.clauses.iter().map(types).collect();
        let clauses = handler.clauses.iter().zip(&lists).map(|(clause, list)| match clause {
            symbol::Clause::Catch(_) => Clause::Catch(list.first().copied()),
            symbol::Clause::Filter(_) => Clause::Filter(list),
        });
        let (exception, selector) = self.b.landing_pad(handler.cleanup, &clauses.collect::<Vec<_>>());
        self.values.extend(self.old.results(pad).zip([(exception, self.current), (selector, self.current)]));
        exception
    }

    fn detail(&self, node: &Node) -> Detail {
        match node.op {
            Op::ICmp | Op::ICmpMask | Op::PairCmp => node.int_cond().into(),
            Op::FCmp | Op::FCmpMask => node.float_cond().into(),
            Op::Reduce => Detail::Reduction(node.reduction()),
            Op::AtomicRmw => Detail::Update(node.access().rmw_op(), self.access(node)),
            op if op.has_access() => self.access(node).into(),
            Op::Alloca => Detail::Align(node.aux()),
            Op::FrameAddress | Op::ReturnAddress => Detail::Level(node.aux() as u16),
            Op::Prefetch => Detail::Prefetch { locality: node.aux() as u8 & 3, write: node.aux() & 4 != 0 },
            Op::ObjectSize => Detail::SizeQuestion(node.size_question()),
            Op::ScopeStart => Detail::Scopes(node.aux()),
            Op::TypeId => Detail::Type(node.symbol().get().map(|symbol| self.names.global(symbol))),
            _ => Detail::None,
        }
    }

    fn access(&self, node: &Node) -> Access {
        const ORDERINGS: [Ordering; 5] =
            [Ordering::Relaxed, Ordering::Acquire, Ordering::Release, Ordering::AcqRel, Ordering::SeqCst];
        let (old, facts) = (node.access(), self.old.access_facts(node.access()));
        let mut access = Access::aligned(old.align()).scopes(facts.scoping.inside, facts.scoping.apart);
        access = access.dereferenceable(facts.dereferenceable);
        if old.is_volatile() {
            access = access.volatile();
        }
        if node.op != Op::AtomicRmw && old.is_inline() {
            access = access.inline();
        }
        if node.op == Op::Load && old.may_overrun() {
            access = access.overrun();
        }
        if facts.invariant {
            access = access.invariant();
        }
        if let Some(&ordering) = ORDERINGS.iter().find(|&&ordering| old.ordering() == ordering.into()) {
            access = access.atomic(ordering);
        }
        if let Some(range) = facts.range {
            access = access.range(range.start.into(), (range.start.wrapping_add(range.span) & range.mask).into());
        }
        facts.tag.map_or(access, |tag| access.tag(self.names.tags[tag.index()]))
    }

    fn terminator(&mut self, value: ir::Value, operands: &[Value]) -> Value {
        let (old, node) = (self.old, &self.old[value]);
        let exits = &old.blocks[self.current].edges;
        let arguments: Vec<Vec<_>> =
            exits.iter().map(|edge| edge.args.iter().map(|&it| self.value(it)).collect()).collect();
        let edges =
            exits.iter().zip(&arguments).map(|(edge, it)| self.blocks[edge.to.index()].with(it).weight(edge.weight));
        let mut edges: Vec<Edge> = edges.collect();
        // The weights of the cases that share an edge add up, so only the first has one.
        let mut take = |number: u32| {
            let edge = edges[number as usize];
            edges[number as usize] = edge.weight(0);
            edge
        };
        self.set_position(old.position(value));
        match node.op {
            Op::Jump => self.b.jump(take(0)),
            Op::Branch => self.b.branch(operands[0], take(0), take(1)),
            Op::Switch => {
                let (default, mut cases) = (take(0), old.switches[node.aux() as usize].clone());
                cases.sort_by_key(|case| case.edge);
                let cases: Vec<_> = cases.iter().map(|case| (case.value as i128, take(case.edge))).collect();
                self.b.switch(operands[0], &cases, default);
            }
            Op::JumpTable => {
                let table: Vec<_> = old.switches[node.aux() as usize].iter().map(|case| take(case.edge)).collect();
                self.b.jump_table(operands[0], &table);
            }
            Op::IndirectJump => self.b.indirect_jump(operands[0], &edges),
            Op::Invoke => self.b.invoke(&edges),
            Op::Return => self.b.ret_values(operands),
            Op::Resume => self.b.resume(operands[0], operands.get(1).copied()),
            Op::Trap => self.b.trap(),
            Op::Unreachable => self.b.unreachable(),
            op => panic!("the builder has no method for `{}`", op.name()),
        }
        Value::default()
    }
}
