//! Random programs print the same before and after. `CHORDAL_SEEDS=FIRST..END` tries other seeds.

use crate::{optimize_with, print};
use chordal::{Level, Options};
use chordal_base::symbol::{Linkage, SymbolKind};
use chordal_ir::{Arch, Function, Interpreter, Module, Op, Stop, Value};
use chordal_testkit::random::{self, Features};
use std::collections::HashMap;

fn program(seed: u64) -> Module {
    let features = if seed.is_multiple_of(3) {
        Features::all()
    } else {
        Features::from_bits_truncate(seed as u16) & Features::INDIRECT_JUMPS
    };
    random::module(seed, Arch::ALL[seed as usize / 3 % 4], features, [12, 30, 60][seed as usize / 12 % 3])
}

fn output(module: &Module) -> Result<Vec<u8>, Stop> {
    let mut interpreter = Interpreter::new(module)?;
    interpreter.run_main().map(|_| interpreter.output().to_vec())
}

fn keeps_its_output(seed: u64, change: impl FnOnce(&mut Options)) {
    module_keeps_its_output(seed, program(seed), change);
}

fn module_keeps_its_output(seed: u64, mut module: Module, change: impl FnOnce(&mut Options)) -> Module {
    let expected = output(&module).unwrap();
    println!("seed {seed}");
    optimize_with(&mut module, change);
    let found = output(&module);
    assert!(found == Ok(expected), "seed {seed}: {:?}", found.err());
    module
}

#[test]
fn programs_keep_their_output() {
    random::seeds(0..400).for_each(|seed| keeps_its_output(seed, |_| {}));
}

/// Every fourth stops after some rewrite. The interpreter also checks the promises that the optimiser leaves.
#[test]
fn programs_that_move_records_keep_their_result() {
    for seed in random::seeds(0..600) {
        let text = random::moves::program(seed);
        let arch = [Arch::X86_64, Arch::Riscv64][seed as usize % 2];
        let mut module =
            chordal_ir::text::parse(text.as_bytes(), Some(arch)).unwrap_or_else(|error| panic!("{error}\n{text}"));
        let run = |module: &Module| Interpreter::new(module)?.run_main();
        let expected = run(&module).unwrap_or_else(|stop| panic!("seed {seed}: {stop}\n{text}"));
        optimize_with(&mut module, |options| options.rewrite_limit = (seed % 4 == 3).then_some(seed % 997));
        assert_eq!(run(&module), Ok(expected), "seed {seed}\n{text}");
    }
}

#[test]
fn programs_keep_their_output_when_optimised_for_size() {
    for seed in 4000..4040 {
        keeps_its_output(seed, |options| options.level = [Level::Os, Level::Oz][seed as usize % 2]);
    }
}

/// Gives each function but `main` a twin and an alias, and has each call take one of the three.
fn with_twins(mut module: Module, rng: &mut fastrand::Rng) -> Module {
    let mut names = HashMap::new();
    for place in 0..module.functions.len() {
        let (own, symbols) = (module.functions[place].symbol, &mut module.globals.symbols);
        let name = symbols[own].display_name().into_owned();
        if name == "main" {
            continue;
        }
        let kinds = [("twin", SymbolKind::Function), ("alias", SymbolKind::Alias { target: own, offset: 0 })];
        let [twin, alias] = kinds.map(|(suffix, kind)| symbols.declare(format!("{name}.{suffix}").as_bytes(), kind));
        for symbol in [own, twin, alias] {
            let info = symbols.info_mut(symbol);
            (info.defined, info.unnamed_address, info.linkage) = (true, true, Linkage::External);
        }
        module.functions.push(Function { symbol: twin, ..module.functions[place].clone() });
        names.insert(own, [own, twin, alias]);
    }
    for node in module.functions.iter_mut().flat_map(|function| function.nodes.values_mut()) {
        if let Some(names) = names.get(&node.symbol()).filter(|_| node.op == Op::GlobalAddr) {
            node.words[2] = Value(names[rng.usize(..3)].0);
        }
    }
    module
}

#[test]
fn twins_are_merged_and_aliases_resolved() {
    let mut merged = 0;
    for seed in 5000..5040 {
        let module = with_twins(program(seed), &mut fastrand::Rng::with_seed(seed));
        let before = module.functions.len();
        merged += before - module_keeps_its_output(seed, module, |_| {}).functions.len();
    }
    assert!(merged >= 40, "only {merged} functions were merged");
}

#[test]
fn any_pass_can_be_left_out() {
    for (name, first) in Options::optimiser_passes().into_iter().zip((1000..).step_by(10)) {
        (first..first + 10)
            .for_each(|seed| keeps_its_output(seed, |options| options.disabled_passes.push(name.into())));
    }
}

#[test]
fn the_optimiser_can_stop_after_any_rewrite() {
    (2000..2100).for_each(|seed| keeps_its_output(seed, |options| options.rewrite_limit = Some((seed - 2000) * 3)));
}

#[test]
fn threads_do_not_change_the_result() {
    for seed in 3000..3020 {
        let [one, many] = [1usize, 8].map(|threads| {
            let mut module = program(seed);
            optimize_with(&mut module, |options| options.threads = threads.try_into().ok());
            print(&module)
        });
        assert_eq!(one, many, "seed {seed}");
    }
}
