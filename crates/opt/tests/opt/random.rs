//! Random programs print the same before and after. `CHORDAL_SEEDS=FIRST..END` tries other seeds.

use crate::{optimize_with, print};
use chordal::Options;
use chordal_ir::{Arch, Interpreter, Module, Stop};
use chordal_testkit::random::{self, Features};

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
    let mut module = program(seed);
    let expected = output(&module).unwrap();
    println!("seed {seed}");
    optimize_with(&mut module, change);
    let found = output(&module);
    assert!(found == Ok(expected), "seed {seed}: {:?}", found.err());
}

#[test]
fn programs_keep_their_output() {
    random::seeds(0..400).for_each(|seed| keeps_its_output(seed, |_| {}));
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
