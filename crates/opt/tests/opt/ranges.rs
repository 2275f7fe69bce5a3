//! Nests of comparisons and loops over three integers of four bits give the same results after the optimiser.
//!
//! With so few bits, every sum is near wrapping and many comparisons follow from earlier ones. Promises and assumptions
//! are made at random: an input that breaks one has no result, and is not compared.

use crate::{optimize_with, print};
use chordal_ir::symbol::SymbolKind;
use chordal_ir::{
    Arch, Build, Builder, Edge, Flags, Function, IntCond, Interpreter, Module, Op, Range, Signature, Type, Value,
};
use chordal_testkit::random::seeds;
use fastrand::Rng;
use std::sync::Arc;

const SMALL: Type = Type::int(4);
const INPUTS: usize = 150;
/// No loop of four bits goes round more often without going on for ever.
const MOST_STEPS: u64 = 3000;

struct Nest {
    builder: Builder,
    rng: Rng,
    values: Vec<Value>,
    /// What the function has seen so far, which is its result.
    trace: Value,
}

impl Nest {
    fn operand(&mut self) -> Value {
        let value = self.values[self.rng.usize(..self.values.len()).max(self.rng.usize(..self.values.len()))];
        match self.rng.u32(..6) {
            0 => self.builder.int(SMALL, self.rng.u8(..16)),
            1 => {
                let (step, flags) = (self.builder.int(SMALL, self.rng.i8(-2..=2)), self.promise());
                self.builder.binary_with(Op::Add, flags, value, step)
            }
            _ => value,
        }
    }

    fn promise(&mut self) -> Flags {
        [Flags::NO_SIGNED_WRAP, Flags::NO_UNSIGNED_WRAP].get(self.rng.usize(..5)).copied().unwrap_or_default()
    }

    fn compute(&mut self) {
        use Op::*;
        let ops = [Add, Add, Sub, Sub, Mul, And, Or, Xor, UMin, UMax, SMin, SMax, USubSat, UAddSat, LShr, AShr, Shl];
        let op = self.rng.choice([&ops[..], &[UDiv, URem, SDiv, SRem, Abs, Popcount, Select, SExt]].concat()).unwrap();
        let (a, b) = (self.operand(), self.operand());
        let value = match op {
            Add | Sub | Mul => {
                let flags = self.promise();
                self.builder.binary_with(op, flags, a, b)
            }
            LShr | AShr | Shl => self.builder.binary_imm(op, a, self.rng.u8(..4)),
            Abs | Popcount => self.builder.unary(op, a),
            Select => {
                let condition = self.condition();
                self.builder.select(condition, a, b)
            }
            SExt => {
                let wide = self.builder.resize(Type::I8, a, self.rng.bool());
                let upper = self.builder.binary_imm(LShr, wide, 2);
                self.builder.resize(SMALL, upper, false)
            }
            _ => self.builder.binary(op, a, b),
        };
        self.values.push(value);
        self.observe(value);
    }

    fn observe(&mut self, value: Value) {
        let (moved, wide) =
            (self.builder.binary_imm(Op::Mul, self.trace, 37), self.builder.resize(Type::I64, value, false));
        self.trace = self.builder.binary(Op::Add, moved, wide);
    }

    fn condition(&mut self) -> Value {
        use Op::*;
        let (a, b) = (self.operand(), self.operand());
        let cond = self.rng.choice(IntCond::ALL).unwrap();
        match self.rng.u32(..12) {
            0 => {
                let tests = [SAddOverflow, UAddOverflow, SSubOverflow, USubOverflow, SMulOverflow, UMulOverflow];
                self.builder.op(self.rng.choice(tests).unwrap(), Type::I1, Flags::empty(), &[a, b], 0)
            }
            1 => {
                let (first, second) = (self.builder.icmp(cond, a, b), self.condition());
                self.builder.binary(if self.rng.bool() { And } else { Or }, first, second)
            }
            2 => {
                let [a, b] = [a, b].map(|value| self.builder.resize(Type::I8, value, cond.is_signed()));
                self.builder.icmp(cond, a, b)
            }
            _ => self.builder.icmp(cond, a, b),
        }
    }

    fn statements(&mut self, depth: u32) {
        for _ in 0..self.rng.u32(1..4) {
            match self.rng.u32(..10) {
                0..4 if depth > 0 => self.conditional(depth - 1),
                4 | 5 if depth > 1 => self.repeat(depth - 2),
                6 if self.rng.u32(..3) == 0 => {
                    let condition = self.condition();
                    self.builder.op(Op::Assume, Type::VOID, Flags::empty(), &[condition], 0);
                }
                7 | 8 => self.compute(),
                _ => {
                    let condition = self.condition();
                    self.observe(condition);
                }
            }
        }
    }

    fn conditional(&mut self, depth: u32) {
        let ([then, otherwise, join], condition) = ([(); 3].map(|()| self.builder.add_block()), self.condition());
        let (known, trace, leaves) = (self.values.len(), self.trace, self.rng.u32(..3) == 0);
        self.builder.branch(condition, Edge::new(then, &[]), Edge::new(otherwise, &[]));
        for (block, mark) in [(then, 1), (otherwise, 2)] {
            self.builder.switch_to(block);
            self.trace = self.builder.binary_imm(Op::Add, trace, mark);
            self.statements(depth);
            let value = self.operand();
            if leaves && block == otherwise {
                self.builder.ret(&[self.trace]);
            } else {
                self.builder.jump(join, &[self.trace, value]);
            }
            self.values.truncate(known);
        }
        self.builder.switch_to(join);
        self.trace = self.builder.add_phi(join, Type::I64);
        self.values.push(self.builder.add_phi(join, SMALL));
    }

    /// A loop that tests at its top or at its bottom, before or after its step.
    fn repeat(&mut self, depth: u32) {
        let ([header, body, exit], start, bound) =
            ([(); 3].map(|()| self.builder.add_block()), self.operand(), self.operand());
        self.builder.jump(header, &[self.trace, start]);
        self.builder.switch_to(header);
        self.trace = self.builder.add_phi(header, Type::I64);
        let (counter, step) =
            (self.builder.add_phi(header, SMALL), self.rng.choice([1, 1, 1, -1, -1, 2, -2, 3]).unwrap());
        let (step, flags, known) = (self.builder.int(SMALL, step), self.promise(), self.values.len());
        let next = self.builder.binary_with(Op::Add, flags, counter, step);
        let (tested, tests_first) = (if self.rng.bool() { next } else { counter }, self.rng.bool());
        let goes_on = self.builder.icmp(self.rng.choice(&IntCond::ALL[1..]).copied().unwrap(), tested, bound);
        self.values.extend([bound, start, counter]);
        if tests_first {
            self.builder.branch(goes_on, Edge::new(body, &[]), Edge::new(exit, &[self.trace]));
        } else {
            self.builder.jump(body, &[]);
        }
        self.builder.switch_to(body);
        if self.rng.u32(..5) > 0 {
            self.statements(depth + 1);
        }
        if tests_first {
            self.builder.jump(header, &[self.trace, next]);
        } else {
            self.builder.branch(goes_on, Edge::new(header, &[self.trace, next]), Edge::new(exit, &[self.trace]));
        }
        self.values.truncate(known);
        self.values.push(counter);
        self.builder.switch_to(exit);
        self.trace = self.builder.add_phi(exit, Type::I64);
    }
}

fn module(seed: u64) -> Module {
    let (mut module, mut rng) = (Module::new(Arch::X86_64), Rng::with_seed(seed));
    let symbol = module.globals.symbols.declare(b"f", SymbolKind::Function);
    module.globals.symbols.info_mut(symbol).defined = true;
    let mut signature = Signature::new(&[SMALL; 3], &[Type::I64]);
    signature.params[0].range = rng.bool().then(|| Range::between(rng.u64(..16), rng.u64(..16), SMALL.int_bits()));
    let mut builder = Builder::new(Function::new(symbol, Arc::new(signature), Type::I64));
    let (values, trace) = (builder.function().params().to_vec(), builder.int(Type::I64, 0));
    let mut nest = Nest { builder, rng, values, trace };
    nest.statements(4);
    nest.builder.ret(&[nest.trace]);
    module.functions.push(nest.builder.finish());
    module
}

#[test]
fn decided_comparisons_keep_every_result() {
    let (mut compared, mut shortened) = (0, 0);
    for seed in seeds(0..1500) {
        let (before, mut rng) = (module(seed), Rng::with_seed(seed));
        let (mut after, mut without) = (before.clone(), before.clone());
        optimize_with(&mut after, |_| {});
        optimize_with(&mut without, |options| options.disabled_passes = vec!["prove".into(), "branch-facts".into()]);
        shortened += usize::from(print(&after).len() < print(&without).len());
        let (mut plain, mut optimized) = (Interpreter::new(&before).unwrap(), Interpreter::new(&after).unwrap());
        let function = &before.functions[0];
        for _ in 0..INPUTS {
            let inputs = [(); 3].map(|()| rng.u128(..16));
            plain.limit_steps(MOST_STEPS);
            optimized.limit_steps(10 * MOST_STEPS);
            if function.signature.params[0].range.is_none_or(|range| range.has(inputs[0] as u64))
                && let Ok(&[Some(expected)]) = plain.call(function.symbol, &inputs).as_deref()
            {
                let found = optimized.call(function.symbol, &inputs);
                let shown = || format!("seed {seed}, {inputs:?}\n{}\n{}", print(&before), print(&after));
                assert_eq!(found, Ok(vec![Some(expected)]), "{}", shown());
                compared += 1;
            }
        }
    }
    assert!(compared > 0 && shortened > 0, "{compared} results compared, {shortened} programs shortened");
}
