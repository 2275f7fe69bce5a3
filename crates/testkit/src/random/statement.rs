//! Random statements: assignments, memory operations, calls, and control flow that always ends.

use super::{ARRAY_ALIGN, ARRAY_BYTES, Features, Generator, WORK_LIMIT, define};
use chordal_base::Block;
use chordal_base::symbol::{Linkage, SymbolKind};
use chordal_ir::{Access, Build, CallSite, Case, Edge, Effects, Flags, IntCond, Op, Ordering, RmwOp, Type, Value};

const DEEPEST_NEST: u32 = 4;
/// A counter stays below this, so that it can index an array of eight-byte elements.
const MOST_TRIPS: usize = 8;

impl Generator<'_> {
    pub(super) fn statement(&mut self, depth: u32) {
        if let Some(seed) = self.program.seeds.pop_front() {
            self.program.rng.seed(seed.into());
        }
        self.statements_left = self.statements_left.saturating_sub(1);
        self.work += self.trips;
        let nests = depth < DEEPEST_NEST && self.statements_left > 0;
        let repeats = nests && self.work + self.trips * 8 * (MOST_TRIPS as u64) < WORK_LIMIT;
        match self.below(32) {
            0 if self.has(Features::RARE_OPERATIONS) => self.checked_arithmetic(),
            0..5 if nests => self.conditional(depth + 1),
            5..8 if repeats => self.counted_loop(depth + 1),
            8 if repeats => self.tangle(depth + 1),
            9 if nests => self.switch(depth + 1),
            10 if nests && self.has(Features::DYNAMIC_STACK) && self.one_in(3) => self.dynamic_array(depth + 1),
            11 if self.has(Features::ATOMICS) => self.atomic(),
            12 => self.block_operation(),
            13..16 if !self.program.work.is_empty() => {
                let callee = self.below(self.program.work.len());
                if self.work + self.trips * self.program.work[callee] < WORK_LIMIT {
                    self.call(callee);
                }
            }
            16..21 => {
                let (ty, array) = (self.type_where(Self::is_raw), self.array());
                let value = self.expression(ty, 2);
                let value = if ty.element().is_float() { self.without_payload(value, "7") } else { value };
                let (address, access) = self.address(array, ty.bytes(Type::I64).into(), 2);
                match self.enabled_lanes(ty, access, 2) {
                    Some(mask) => self.builder.op(
                        Op::MaskedStore,
                        Type::VOID,
                        Flags::empty(),
                        &[address, value, mask],
                        access.aux(),
                    ),
                    None => self.builder.store(address, value, access),
                };
            }
            21..24 => {
                let ty = self.any_type();
                let value = self.expression(ty, 3);
                self.observe(value);
            }
            _ => {
                let at = self.below(self.places.len());
                let ((ty, place), depth) = (self.places[at], self.below(4) as u32);
                let value = self.expression(ty, depth);
                self.assign(place, value);
            }
        }
    }

    /// Fills `block` with a few statements, and ends it by `end`. Its values are forgotten afterwards.
    fn fill(&mut self, block: Block, depth: u32, end: impl FnOnce(&mut Self)) {
        let known = self.recent.len();
        self.builder.switch_to(block);
        for _ in 0..self.below(4) {
            self.statement(depth);
        }
        end(self);
        self.recent.truncate(known);
    }

    fn blocks<const N: usize>(&mut self) -> [Block; N] {
        std::array::from_fn(|_| self.builder.add_block())
    }

    fn branch(&mut self, condition: Value, if_true: Block, if_false: Block) {
        let weights = if self.one_in(6) { [self.below(100) as u32, 9] } else { [0; 2] };
        let edge = |to, weight| Edge { weight, ..Edge::new(to, &[]) };
        self.builder.branch(condition, edge(if_true, weights[0]), edge(if_false, weights[1]));
    }

    /// An operation and its test for overflow, with the result used before the branch, after it, or in a choice.
    fn checked_arithmetic(&mut self) {
        use Op::*;
        let (op, test) = self.pick(&[
            (Add, SAddOverflow),
            (Add, UAddOverflow),
            (Sub, SSubOverflow),
            (Sub, USubOverflow),
            (Mul, SMulOverflow),
            (Mul, UMulOverflow),
        ]);
        let ty = self.type_where(|ty| ty.is_int() && ty != Type::I1);
        let (a, b) = (self.expression(ty, 1), if self.one_in(3) { self.constant(ty) } else { self.expression(ty, 1) });
        let result = self.builder.binary(op, a, b);
        let overflows = match (test, self.one_in(2)) {
            (UAddOverflow, true) => self.builder.icmp(IntCond::Ult, result, b),
            _ => self.builder.op(test, Type::I1, Flags::empty(), &[a, b], 0),
        };
        if self.one_in(4) {
            self.observe(result);
        }
        if self.one_in(3) {
            let other = self.expression(ty, 2);
            let chosen = self.builder.select(overflows, other, result);
            return self.observe(chosen);
        }
        let [failed, passed, join] = self.blocks();
        self.branch(overflows, failed, passed);
        for (block, value) in [(failed, self.pick(&[a, b, result])), (passed, result)] {
            self.builder.switch_to(block);
            self.observe(value);
            self.builder.jump(join, &[]);
        }
        self.builder.switch_to(join);
        self.recent.push(result);
    }

    fn conditional(&mut self, depth: u32) {
        let [then, otherwise, join] = self.blocks();
        let (condition, known) = (self.condition(1), self.recent.len());
        if self.one_in(3) {
            let [second] = self.blocks();
            if self.one_in(2) {
                self.branch(condition, second, otherwise)
            } else {
                self.branch(condition, then, second)
            }
            self.builder.switch_to(second);
            let condition = self.condition(1);
            self.branch(condition, then, otherwise);
            self.recent.truncate(known);
        } else {
            self.branch(condition, then, otherwise);
        }
        let leaves = self.one_in(16);
        self.fill(then, depth, |this| if leaves { this.leave() } else { this.builder.jump(join, &[]) });
        self.fill(otherwise, depth, |this| this.builder.jump(join, &[]));
        self.builder.switch_to(join);
    }

    /// A loop as a front end writes it, with its test first, perhaps counting down and perhaps with a `break`.
    fn counted_loop(&mut self, depth: u32) {
        let [header, body, latch, exit] = self.blocks();
        let bound = if self.one_in(2) { self.expression(Type::I32, 1) } else { self.constant(Type::I32) };
        let bound = self.builder.binary_imm(Op::And, bound, MOST_TRIPS as i64 - 1);
        let zero = self.builder.int(Type::I32, 0);
        let (start, end, step, cond) = match self.below(4) {
            0 => (bound, zero, -1, self.pick(&[IntCond::Sgt, IntCond::Sge, IntCond::Ne])),
            1 => (zero, bound, self.pick(&[1, 2, 3]), self.pick(&[IntCond::Sle, IntCond::Ult])),
            _ => (zero, bound, 1, self.pick(&[IntCond::Slt, IntCond::Ne])),
        };
        self.builder.jump(header, &[start]);
        let counter = self.builder.add_phi(header, Type::I32);
        self.builder.switch_to(header);
        let goes_on = self.builder.icmp(cond, counter, end);
        self.branch(goes_on, body, exit);
        self.recent.push(counter);
        self.counters.push(counter);
        self.trips *= MOST_TRIPS as u64;
        self.fill(body, depth, |this| {
            this.statement(depth);
            let breaks = if this.one_in(3) { this.condition(1) } else { this.builder.int(Type::I1, 0) };
            match this.builder.function().constant(breaks) {
                Some(_) => this.builder.jump(latch, &[]),
                None => this.branch(breaks, exit, latch),
            }
        });
        self.trips /= MOST_TRIPS as u64;
        self.counters.pop();
        self.builder.switch_to(latch);
        let (step, promise) = (self.builder.int(Type::I32, step), self.pick(&[Flags::NO_SIGNED_WRAP, Flags::empty()]));
        let next = self.builder.op(Op::Add, Type::I32, promise, &[counter, step], 0);
        self.builder.jump(header, &[next]);
        self.builder.switch_to(exit);
    }

    /// Blocks that jump among themselves at random, often irreducibly, until their fuel is spent.
    fn tangle(&mut self, depth: u32) {
        let (blocks, [exit]) = (self.blocks::<3>(), self.blocks());
        let (fuel, full) = (self.variables.declare(Type::I32), self.builder.int(Type::I32, MOST_TRIPS as i64));
        self.variables.set(&self.builder, fuel, full);
        let mut labels = Vec::new();
        if self.has(Features::INDIRECT_JUMPS) && self.one_in(3) {
            for block in blocks {
                let (module, function) = (&mut self.program.module, self.builder.function().symbol);
                let label = define(
                    module,
                    &format!("label{}", module.globals.symbols.len()),
                    SymbolKind::Label { function },
                    true,
                );
                module.globals.symbols.info_mut(label).linkage = Linkage::Private;
                self.builder.function_mut().labels.push((label, block));
                labels.push(self.builder.global_addr(label, 0));
            }
        }
        let go_on = |this: &mut Self| {
            let (condition, a, b) = (this.condition(1), this.below(3), this.below(3));
            if labels.is_empty() {
                return this.branch(condition, blocks[a], blocks[b]);
            }
            let target = this.builder.select(condition, labels[a], labels[b]);
            this.builder.terminate(Op::IndirectJump, &[target], 0, blocks.map(|block| Edge::new(block, &[])));
        };
        go_on(self);
        self.trips *= MOST_TRIPS as u64;
        for block in blocks {
            self.fill(block, depth, |this| {
                let left = this.variables.get(&mut this.builder, fuel);
                let (left, zero) = (this.builder.binary_imm(Op::Sub, left, 1), this.builder.int(Type::I32, 0));
                this.variables.set(&this.builder, fuel, left);
                let ([next], is_spent) = (this.blocks(), this.builder.icmp(IntCond::Eq, left, zero));
                this.branch(is_spent, exit, next);
                this.builder.switch_to(next);
                go_on(this);
            });
        }
        self.trips /= MOST_TRIPS as u64;
        self.builder.switch_to(exit);
    }

    /// A switch whose arms may fall through, or may only choose a constant.
    fn switch(&mut self, depth: u32) {
        let ty = self.type_where(|ty| ty.is_int() && (8..=128).contains(&ty.int_bits()));
        let (mut selector, mask) = (self.expression(ty, 2), self.pick(&[7, 15, 15, -1]));
        let bias = if self.one_in(2) { self.constant(ty) } else { self.builder.int(ty, 0) };
        selector = self.builder.binary_imm(Op::And, selector, mask);
        selector = self.builder.binary(Op::Add, selector, bias);
        let arms: Vec<_> = (0..2 + self.below(6)).map(|_| self.builder.add_block()).collect();
        let mut cases: Vec<Case> = Vec::new();
        for number in 0..self.below(20) {
            let value =
                if self.one_in(5) { self.constant(ty) } else { self.builder.binary_imm(Op::Add, bias, number as i64) };
            let value = self.builder.function().wide_constant(value).expect("constants fold");
            if cases.iter().all(|case| case.value != value) {
                cases.push(Case { value, edge: self.below(arms.len()) as u32 });
            }
        }
        self.builder.switch(selector, cases, arms.iter().map(|&arm| Edge::new(arm, &[])));
        let ([join], at, only_chooses) = (self.blocks(), self.below(self.places.len()), self.one_in(3));
        for (index, &arm) in arms.iter().enumerate() {
            if only_chooses {
                self.builder.switch_to(arm);
                let value = self.constant(self.places[at].0);
                self.assign(self.places[at].1, value);
                self.builder.jump(join, &[]);
            } else {
                let next = arms.get(index + 1).copied().filter(|_| self.one_in(4)).unwrap_or(join);
                self.fill(arm, depth + 1, |this| this.builder.jump(next, &[]));
            }
        }
        self.builder.switch_to(join);
    }

    fn dynamic_array(&mut self, depth: u32) {
        let saved = self.builder.op(Op::StackSave, Type::PTR, Flags::empty(), &[], 0);
        let extra = self.expression(Type::I8, 1);
        let extra = self.builder.resize(self.builder.function().word, extra, false);
        let (size, align) =
            (self.builder.binary_imm(Op::Add, extra, ARRAY_BYTES as i64), self.pick(&[ARRAY_ALIGN, 64]));
        let array = self.builder.op(Op::Alloca, Type::PTR, Flags::empty(), &[size], align);
        self.initialise_array(array);
        self.arrays.push(array);
        self.fill(self.builder.current_block(), depth, |this| this.observe_array(array));
        self.arrays.pop();
        self.builder.op(Op::StackRestore, Type::VOID, Flags::empty(), &[saved], 0);
    }

    pub(super) fn initialise_array(&mut self, array: Value) {
        let length = self.builder.int(self.builder.function().word, ARRAY_BYTES as i64);
        let (op, source) =
            if self.one_in(2) { (Op::MemSet, self.expression(Type::I8, 0)) } else { (Op::MemCopy, self.array()) };
        self.builder.op(
            op,
            Type::VOID,
            Flags::empty(),
            &[array, source, length],
            Access::aligned(ARRAY_ALIGN.into()).aux(),
        );
    }

    fn block_operation(&mut self) {
        let (size, word) = (1 + self.below(ARRAY_BYTES as usize / 2) as u64, self.builder.function().word);
        let mut length = self.builder.int(word, size as i64);
        if self.one_in(4) {
            let limit = self.expression(Type::I8, 1);
            let limit = self.builder.resize(word, limit, false);
            length = self.builder.binary(Op::UMin, limit, length);
        }
        let (target, source) = (self.array(), self.array());
        let ((to, to_access), (from, from_access)) = (self.address(target, size, 1), self.address(source, size, 1));
        let is_object = |array: Value| matches!(self.builder.function()[array].op, Op::GlobalAddr | Op::SlotAddr);
        let (op, from) = match target != source && is_object(target) && is_object(source) {
            _ if self.one_in(3) => (Op::MemSet, self.expression(Type::I8, 1)),
            true => (Op::MemCopy, from),
            false => (Op::MemMove, from),
        };
        let access = to_access.with_align(to_access.align().min(from_access.align()).into());
        self.builder.op(op, Type::VOID, Flags::empty(), &[to, from, length], access.aux());
    }

    fn atomic(&mut self) {
        let (ty, array) = (self.pick(&[Type::I8, Type::I16, Type::I32, self.builder.function().word]), self.array());
        let size = ty.bytes(Type::I64);
        let offset = self.below(4) as u32 * size;
        let address = self.builder.offset(array, offset.into());
        let access = Access::aligned(size.into()).with_ordering(self.pick(&[Ordering::Relaxed, Ordering::SeqCst]));
        let value = self.expression(ty, 1);
        let old = match self.below(5) {
            0 => {
                self.builder.store(address, value, access);
                value
            }
            1 => self.builder.load(ty, address, access),
            2 => {
                let expected = if self.one_in(2) { self.builder.load(ty, address, access) } else { self.constant(ty) };
                self.builder.op(Op::CmpXchg, ty, Flags::empty(), &[address, expected, value], access.aux())
            }
            _ => {
                let op = self.pick(&RmwOp::ALL[..RmwOp::FAdd as usize]);
                self.builder.op(Op::AtomicRmw, ty, Flags::empty(), &[address, value], access.with_rmw_op(op).aux())
            }
        };
        self.observe(old);
    }

    pub(super) fn call(&mut self, callee: usize) {
        self.work += self.trips * self.program.work[callee];
        let function = &self.program.module.functions[callee];
        let (signature, address) = (function.signature.clone(), self.builder.global_addr(function.symbol, 0));
        let mut args = vec![self.array()];
        args.extend(signature.params[1..].iter().map(|param| self.expression(param.ty, 1)));
        let call = self.builder.call(CallSite::new(signature, Effects::empty()), address, &args);
        for result in self.builder.function().results(call) {
            self.observe(result);
            self.recent.push(result);
        }
    }
}
