//! Variables keep their values in graphs so deep and tangled that SSA construction takes its other routes.

use chordal_ir::symbol::SymbolKind;
use chordal_ir::{
    Arch, Build, Builder, Edge, Function, IntCond, Interpreter, Module, Op, Signature, Type, Variables, Verifier,
};
use fastrand::Rng;
use std::sync::Arc;

const BLOCKS: usize = 400;
const VARIABLES: usize = 60;
const FUEL: u64 = 2000;

/// A block: `sum = 3 * sum + read`, perhaps `written = sum`, and then on to the next block or, now and then, to `other`.
struct Step {
    read: usize,
    written: Option<usize>,
    other: usize,
}

/// A variable is set only near its own place in the chain. Even seeds give a nest of loops, and odd ones a web.
fn steps(seed: u64) -> Vec<Step> {
    let mut rng = Rng::with_seed(seed);
    let step = |at: usize| {
        let nearby = (at + rng.usize(..20)) * VARIABLES / (BLOCKS + 20);
        let other = match seed % 2 {
            0 => at.min(BLOCKS - 1 - at) + usize::from(at < BLOCKS / 2),
            _ => {
                if rng.u8(..4) == 0 {
                    rng.usize(..(at + 9).min(BLOCKS))
                } else {
                    at + 1
                }
            }
        };
        let read = if rng.u8(..4) == 0 { rng.usize(..VARIABLES) } else { nearby };
        Step { read, written: rng.bool().then_some(nearby), other }
    };
    (0..BLOCKS).map(step).collect()
}

fn takes_other(sum: u64, fuel: u64) -> bool {
    sum & 0x70 == 0 && fuel < FUEL
}

/// Gives the result, and for each block whether what it reads has always been set by then.
fn simulate(steps: &[Step], reads: &[bool]) -> (u64, Vec<bool>) {
    let (mut values, mut is_set) = ([None; VARIABLES], reads.to_vec());
    let (mut at, mut sum, mut fuel) = (0, 1u64, 0);
    while let Some(step) = steps.get(at) {
        is_set[at] &= values[step.read].is_some();
        sum = sum.wrapping_mul(3).wrapping_add(values[step.read].filter(|_| reads[at]).unwrap_or(1));
        step.written.inspect(|&written| values[written] = Some(sum));
        fuel += 1;
        at = if takes_other(sum, fuel) { step.other } else { at + 1 };
    }
    (sum, is_set)
}

fn build(steps: &[Step], reads: &[bool]) -> Module {
    let mut module = Module::new(Arch::X86_64);
    let symbol = module.globals.symbols.declare(b"f", SymbolKind::Function);
    let mut b = Builder::new(Function::new(symbol, Arc::new(Signature::new(&[], &[Type::I64])), Type::I64));
    let mut variables = Variables::default();
    let [sum, fuel] = [(); 2].map(|()| variables.declare(Type::I64));
    let others = [(); VARIABLES].map(|()| variables.declare(Type::I64));
    let blocks: Vec<_> = (0..=BLOCKS).map(|_| b.add_block()).collect();
    let [zero, one, most] = [0, 1, FUEL].map(|number| b.int(Type::I64, number));
    variables.set(&b, sum, one);
    variables.set(&b, fuel, zero);
    b.jump(blocks[0], &[]);
    for (at, step) in steps.iter().enumerate() {
        b.switch_to(blocks[at]);
        let read = if reads[at] { variables.get(&mut b, others[step.read]) } else { one };
        let [old, used] = [sum, fuel].map(|variable| variables.get(&mut b, variable));
        let (tripled, used) = (b.binary_imm(Op::Mul, old, 3), b.binary_imm(Op::Add, used, 1));
        let new = b.binary(Op::Add, tripled, read);
        let written = step.written.map(|written| (others[written], new));
        written.into_iter().chain([(sum, new), (fuel, used)]).for_each(|(to, value)| variables.set(&b, to, value));
        let bits = b.binary_imm(Op::And, new, 0x70);
        let (is_clear, has_fuel) = (b.icmp(IntCond::Eq, bits, zero), b.icmp(IntCond::Ult, used, most));
        let turns = b.binary(Op::And, is_clear, has_fuel);
        match step.other == at + 1 {
            true => b.jump(blocks[at + 1], &[]),
            false => b.branch(turns, Edge::new(blocks[step.other], &[]), Edge::new(blocks[at + 1], &[])),
        }
    }
    b.switch_to(blocks[BLOCKS]);
    let result = variables.get(&mut b, sum);
    b.ret(&[result]);
    module.functions.push(variables.finish(b));
    module
}

#[test]
fn variables_keep_their_values_in_nests_and_webs() {
    for seed in 0..12 {
        let (steps, mut reads) = (steps(seed), vec![true; BLOCKS]);
        // A read of a variable that is not yet set is left out, which changes the path.
        let expected = loop {
            match simulate(&steps, &reads) {
                (sum, is_set) if is_set == reads => break sum,
                (_, is_set) => reads = is_set,
            }
        };
        assert!(reads.iter().filter(|&&reads| reads).count() > BLOCKS / 4);
        let module = build(&steps, &reads);
        let found = Interpreter::new(&module).unwrap().call(module.functions[0].symbol, &[]);
        assert_eq!(found, Ok(vec![Some(expected.into())]), "seed {seed}");
    }
}

/// Each variable is set in one block of a chain, any of which may leave for the block that reads them all.
#[test]
fn past_the_budget_for_phis_variables_live_in_slots() {
    const COUNT: u64 = 600;
    let mut module = Module::new(Arch::X86_64);
    let symbol = module.globals.symbols.declare(b"f", SymbolKind::Function);
    let mut b = Builder::new(Function::new(symbol, Arc::new(Signature::new(&[Type::I64], &[Type::I64])), Type::I64));
    let (mut variables, last, out) = (Variables::default(), b.function().params()[0], b.add_block());
    let all: Vec<_> = (0..COUNT).map(|_| variables.declare(Type::I64)).collect();
    let zero = b.int(Type::I64, 0);
    all.iter().for_each(|&variable| variables.set(&b, variable, zero));
    for (number, &variable) in (1..).zip(&all) {
        let (number, next) = (b.int(Type::I64, number), b.add_block());
        variables.set(&b, variable, number);
        let leaves = b.icmp(IntCond::Eq, number, last);
        b.branch(leaves, Edge::new(out, &[]), Edge::new(next, &[]));
        b.switch_to(next);
    }
    b.ret(&[zero]);
    b.switch_to(out);
    let mut sum = zero;
    for &variable in &all {
        let value = variables.get(&mut b, variable);
        sum = b.binary(Op::Add, sum, value);
    }
    b.ret(&[sum]);
    let function = variables.finish(b);
    Verifier::default().check(&module.globals, &function).unwrap();
    assert!(function.blocks[out].phis.len() < all.len() / 4);
    module.functions.push(function);
    for last in [1, 400, COUNT] {
        let found = Interpreter::new(&module).unwrap().call(symbol, &[last.into()]);
        assert_eq!(found, Ok(vec![Some((last * (last + 1) / 2).into())]));
    }
}
