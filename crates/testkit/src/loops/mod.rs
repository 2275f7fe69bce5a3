//! Random loops over arrays, for the vectorisers, as programs in Chordal's text.
//!
//! Each loop is a function of three arrays, a number of trips and one more number. The program calls it on arrays that
//! are exactly as long as it needs, or that overlap, and prints a hash of the arrays and the result. With an argument it
//! also tries every number of trips up to past twice the longest step, against a copy that is not optimised.
//!
//! The arrays come from `@take`, which is weak. [`GUARDED_MEMORY`] replaces it by one that puts them against an unmapped
//! page.

mod expression;
mod function;

use chordal_ir::Type;
use fastrand::Rng;
use std::fmt::Write;

pub const GUARDED_MEMORY: &str = include_str!("guarded.c");
const DRIVER: &str = include_str!("driver.cir");

/// Twice the longest step, and a few.
const MOST_TRIPS: u32 = 263;
/// The calls of each loop whose results are printed.
const SAMPLES: u32 = 3;

/// The program with the loops of these seeds, which are `@loopSEED`.
pub fn program(seeds: impl Iterator<Item = u64>, word: Type) -> String {
    let (mut text, mut calls) = (String::from(DRIVER), String::new());
    for seed in seeds {
        let mut rng = Rng::with_seed(seed);
        let made = function::random(&mut rng, word);
        let (head, body) = (&made.signature, &made.body);
        let sizes = made.sizes.map(|(each, extra, halving)| format!("{each}, {extra}, {halving}")).join(", ");
        let (may_overlap, elements) =
            (u8::from(made.may_overlap), made.elements.map(|bytes| bytes.to_string()).join(", "));
        writeln!(text, "func @loop{seed}{head} never_inline {{\n{body}}}").unwrap();
        writeln!(text, "func @plain{seed}{head} never_inline no_optimize {{\n{body}}}").unwrap();
        writeln!(text, "data @shape{seed} internal constant align 4 = i32 {sizes}, {elements}, {may_overlap}").unwrap();
        for _ in 0..SAMPLES {
            let most = [8, 20, 40, 70, MOST_TRIPS][rng.usize(..5)];
            let (trips, layout) = (made.trips.unwrap_or_else(|| rng.u32(..=most)), rng.u32(..1 << 30));
            writeln!(calls, "call @sample(i32 {seed}, @loop{seed}, @shape{seed}, i32 {trips}, i32 {layout})").unwrap();
        }
        let (first, last) = made.trips.map_or((0, MOST_TRIPS), |trips| (trips, trips));
        writeln!(
            calls,
            "call @sweep(%count, i32 {seed}, @loop{seed}, @plain{seed}, @shape{seed}, i32 {first}, i32 {last})"
        )
        .unwrap();
    }
    text + &format!("func @main(%count: i32) -> i32 no_optimize {{\n{calls}return 0\n}}\n")
}
