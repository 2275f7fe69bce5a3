//! Random loops whose stores keep changing the type of the same few words do the same before and after.

use crate::{optimize_with, print};
use chordal_ir::{Arch, Interpreter, Module, text};
use fastrand::Rng;
use std::fmt::Write;

const SEEDS: u64 = 1500;
const WORDS: usize = 8;
const TRIPS: usize = 4;
const POINTERS: usize = 3;
/// An access with the first of these suits every type.
const TAGS: [&str; 3] = ["", "tag !a", "tag !b"];

#[derive(Clone, Copy)]
struct Access {
    pointer: usize,
    /// It goes on by a word with each trip.
    moves: bool,
    tag: usize,
    /// A store writes what was last loaded, or else the running sum.
    stores: Option<bool>,
}

/// What comes before the loop, in it, and after it.
type Parts = [Vec<Access>; 3];

fn random_access(random: &mut Rng) -> Access {
    let (pointer, moves) = (random.usize(..POINTERS), random.u8(..4) == 0);
    // A pointer mostly keeps to one type, or few loops would have a place that could be held in a register.
    let tag = if random.u8(..4) == 0 { random.usize(..TAGS.len()) } else { 1 + pointer % 2 };
    Access { pointer, moves, tag, stores: random.bool().then(|| random.bool()) }
}

/// Takes the tag from each load that would read a store of another type, given the word that each pointer starts at.
fn make_legal(parts: &mut Parts, starts: [usize; POINTERS]) {
    let mut types = [0; WORDS];
    for (part, trip) in [(0, 0)].into_iter().chain((0..TRIPS).map(|trip| (1, trip))).chain([(2, 0)]) {
        for access in &mut parts[part] {
            let held = &mut types[starts[access.pointer] + if access.moves { trip } else { 0 }];
            if access.stores.is_some() {
                *held = access.tag;
            } else if ![0, access.tag].contains(held) {
                access.tag = 0;
            }
        }
    }
}

fn program(parts: &Parts, starts: [usize; POINTERS]) -> String {
    let (mut bodies, mut sums) = ([const { String::new() }; 3], ["%n", "%carried", ""].map(String::from));
    let mut loaded = "%n".to_owned();
    for (part, accesses) in parts.iter().enumerate() {
        let mut sum = if part == 2 { sums[1].clone() } else { sums[part].clone() };
        for (at, access) in accesses.iter().enumerate() {
            let (out, name, tag) = (&mut bodies[part], format!("{part}_{at}"), TAGS[access.tag]);
            let offset = if access.moves && part == 1 { "%offset" } else { "0" };
            writeln!(out, "%at{name} = ptr_add %p{}, {offset}", access.pointer).unwrap();
            match access.stores {
                Some(copies) => writeln!(out, "store %at{name}, {} {tag}", if copies { &loaded } else { &sum }),
                None => writeln!(out, "%got{name}: i32 = load %at{name} {tag}"),
            }
            .unwrap();
            if access.stores.is_none() {
                loaded = format!("%got{name}");
            }
            writeln!(out, "%times{name} = mul {sum}, 31\n%sum{name} = add %times{name}, {loaded}").unwrap();
            sum = format!("%sum{name}");
        }
        sums[part] = sum;
    }
    let ([before, inside, after], [first, next, last]) = (bodies, sums);
    let [a, b, c] = starts.map(|start| 4 * start);
    format!(
        "alias_type !any\nalias_type !one (0: !any)\nalias_type !other (0: !any)\nalias_tag !a = !one\nalias_tag !b = !other
        data @memory align 4 = i32 1, 2, 3, 4, 5, 6, 7, 8
        func @kernel(%p0: ptr, %p1: ptr, %p2: ptr, %n: i32) -> i32 never_inline {{\n{before}jump loop(0, 0, {first})
        loop(%i: i32, %offset: i64, %carried: i32):\n{inside}%on = add %i, 1\n%further = add %offset, 4
        %more = icmp slt %on, %n\nbranch %more, loop(%on, %further, {next}), done\ndone:\n{after}return {last}\n}}
        func @run() -> i32 {{\n%r = call @kernel(@memory+{a}, @memory+{b}, @memory+{c}, {TRIPS})\nreturn %r\n}}
        func @word(%offset: i64) -> i32 {{\n%at = ptr_add @memory, %offset\n%r: i32 = load %at\nreturn %r\n}}"
    )
}

/// The kernel's result, and then the words that it leaves.
fn effect(module: &Module) -> Vec<impl PartialEq + use<>> {
    let mut interpreter = Interpreter::new(module).unwrap();
    let [run, word] = [&b"run"[..], b"word"].map(|name| module.globals.symbols.find(name).unwrap());
    let mut results = vec![interpreter.call(run, &[]).unwrap()];
    results.extend((0..WORDS).map(|at| interpreter.call(word, &[4 * at as u128]).unwrap()));
    results
}

#[test]
fn stores_may_change_the_type_of_their_storage() {
    let mut gained = 0;
    for seed in 0..SEEDS {
        let random = &mut Rng::with_seed(seed);
        let mut parts: Parts =
            [3, 5, 3].map(|most| (0..random.usize(..=most)).map(|_| random_access(random)).collect());
        let starts = [(); POINTERS].map(|()| [0, 0, TRIPS - 1][random.usize(..3)]);
        make_legal(&mut parts, starts);
        let text = program(&parts, starts);
        let optimized = |text: &str| {
            let mut module = text::parse(text.as_bytes(), Some(Arch::X86_64)).unwrap();
            let before = effect(&module);
            optimize_with(&mut module, |_| {});
            assert!(effect(&module) == before, "seed {seed}:\n{text}\nbecomes\n{}", print(&module));
            print(&module).matches("load").count()
        };
        gained += u64::from(optimized(&text) < optimized(&text.replace(" tag !a", "").replace(" tag !b", "")));
    }
    assert!(gained > SEEDS / 20, "tags save loads in only {gained} programs");
}
