//! The fuzz targets' checks on a few seeded inputs, and on what the fuzzers have found.

mod findings;

use chordal_fuzz::{Format, allocator, mutate, program, reader, samples};
use fastrand::Rng;
use std::panic::catch_unwind;

/// Each text is a sample with up to three changes.
fn changed_samples_are_refused_or_compile(format: Format) {
    const ROUNDS: usize = 1000;
    let (mut rng, samples, mut accepted) = (Rng::with_seed(1), samples::texts(format), 0);
    for sample in samples.iter().cycle().take(ROUNDS) {
        let text = (0..rng.u8(1..=3)).fold(sample.clone(), |text, _| mutate::text(&text, format, &mut rng));
        let outcome = catch_unwind(|| reader::check(&text, format));
        accepted += usize::from(outcome.unwrap_or_else(|_| panic!("on:\n{}", String::from_utf8_lossy(&text))));
    }
    assert!((ROUNDS / 20..ROUNDS * 9 / 10).contains(&accepted), "{accepted} texts were accepted");
}

#[test]
fn chordal_text() {
    changed_samples_are_refused_or_compile(Format::Chordal);
}

#[test]
fn llvm_text() {
    changed_samples_are_refused_or_compile(Format::Llvm);
}

#[test]
fn llvm_bitcode() {
    const ROUNDS: usize = 1500;
    let (mut rng, samples, mut accepted) = (Rng::with_seed(1), samples::bitcode().unwrap(), 0);
    assert!(samples.iter().all(|sample| reader::check(sample, Format::Llvm)));
    for (round, sample) in samples.iter().cycle().take(ROUNDS).enumerate() {
        let changed = (0..rng.u8(1..=3)).fold(sample.clone(), |module, _| mutate::bitcode(&module, &mut rng));
        let outcome = catch_unwind(|| reader::check(&changed, Format::Llvm));
        accepted += usize::from(outcome.unwrap_or_else(|_| panic!("in round {round}")));
    }
    assert!((ROUNDS / 20..ROUNDS * 9 / 10).contains(&accepted), "{accepted} modules were accepted");
}

#[test]
fn qbe_text() {
    changed_samples_are_refused_or_compile(Format::Qbe);
}

#[test]
fn the_samples_are_valid() {
    for format in [Format::Chordal, Format::Llvm, Format::Qbe] {
        for text in samples::texts(format) {
            let accepted = reader::check_as(text, format, None, chordal::Level::O2, chordal::Emit::Object);
            assert!(accepted, "{}", String::from_utf8_lossy(text));
        }
    }
}

fn on_random_bytes(rounds: u64, check: fn(&[u8])) {
    for seed in 0..rounds {
        let mut rng = Rng::with_seed(seed);
        let bytes: Vec<u8> = (0..rng.usize(..200)).map(|_| rng.u8(..)).collect();
        assert!(catch_unwind(|| check(&bytes)).is_ok(), "on {bytes:?}");
    }
}

#[test]
fn programs_agree_with_the_interpreter() {
    on_random_bytes(60, program::check);
}

#[test]
fn allocations_pass_the_checker() {
    on_random_bytes(300, allocator::check);
}
