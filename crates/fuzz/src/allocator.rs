//! The checker accepts the allocation of any function, on a made-up machine of 3 to 16 registers.

use chordal_mach::{Allocator, Checker, Effort, text};
use chordal_testkit::machines::{self, random};
use fastrand::Rng;

const MOST_BLOCKS: u8 = 40;

pub fn check(choices: &[u8]) {
    let ([registers, saved, blocks, effort, seed @ ..], seeds) = crate::settings_and_seeds::<12>(choices);
    let registers = 3 + registers % 14;
    let machine = machines::machine(registers, saved % registers);
    let mut rng = Rng::with_seed(u64::from_le_bytes(seed));
    let before = random::steered_function(&machine, &mut rng, (1 + blocks % MOST_BLOCKS).into(), &seeds);
    let effort = if effort % 4 == 0 { Effort::Low } else { Effort::Full };

    let mut after = before.clone();
    if let Err(error) = Allocator::default().allocate(&machine, &mut after, effort) {
        panic!("{error}\n{}", text::print(&machine, &before));
    }
    if let Err(error) = Checker::default().check(&machine, &before, &after) {
        panic!("{error}\n{}\n{}", text::print(&machine, &before), text::print(&machine, &after));
    }
}
