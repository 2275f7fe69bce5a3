//! How long it takes to build, compile and load one function.
//!
//! Each function is a loop over some words, with as many steps in its body as give the wanted number of instructions.
//! Each copy gets other constants, and is called and checked after the clock has stopped.

use crate::clock::timed;
use crate::front::{Compiler, Front, Op, Region, Type, Value};
use crate::{dynamic, with_chordal, with_cranelift};
use chordal::Level;
use std::time::Duration;

const ROUNDS: usize = 15;
const INSTRUCTIONS_IN_A_ROUND: i64 = 10_000;
const FEWEST_IN_A_ROUND: i64 = 5;
/// Those of the loop and the return.
const OTHER_INSTRUCTIONS: i64 = 14;

/// A kind of step, from the value so far, a word and a number that is different for each.
struct Shape {
    name: &'static str,
    instructions: i64,
    emit: fn(&mut dyn Front, Value, Value, i64) -> Value,
    compute: fn(i64, i64, i64) -> i64,
}

const SHAPES: [Shape; 2] = [
    Shape {
        name: "arithmetic",
        instructions: 6,
        emit: |f, value, word, number| {
            let product = f.with_constant(Op::Mul, value, 1_000_003 + 2 * number);
            let shifted = f.with_constant(Op::Shr, product, 11 + number % 32);
            let mixed = f.binary(Op::Xor, product, shifted);
            f.binary(Op::Add, mixed, word)
        },
        compute: |value, word, number| {
            let product = value.wrapping_mul(1_000_003 + 2 * number);
            (product ^ product >> (11 + number % 32)).wrapping_add(word)
        },
    },
    // A dynamic language's addition: two tests of tags, one of overflow, and a call on the slow path.
    Shape {
        name: "tagged",
        instructions: 18,
        emit: |f, value, word, number| {
            let operand = f.with_constant(Op::Xor, word, 2 * number);
            dynamic::generic(f, Op::Add, value, operand)
        },
        compute: |value, word, number| value + (word ^ (2 * number)),
    },
];

/// The median time that one function takes, in one round.
fn time(mut compiler: impl Compiler, shape: &Shape, instructions: i64) -> Duration {
    let steps = (instructions - OTHER_INSTRUCTIONS) / shape.instructions;
    let once = |copy: i64| {
        let (name, numbers) = (format!("f{copy}"), 1 + copy * steps..=(copy + 1) * steps);
        let body = |f: &mut dyn Front| {
            let (words, count, result) = (f.param(0), f.param(1), f.variable_from(Type::I64, 0));
            f.for_each(count, |f, index| {
                let (word, value) = (f.load_element(Region::Input, Type::I64, words, index), f.get(result));
                let value = numbers.clone().fold(value, |value, number| (shape.emit)(f, value, word, number));
                f.set(result, value);
            });
            f.ret_variable(result);
        };
        let (function, taken) = timed(|| compiler.define(&name, &body));
        let mut words = [6, 2, 8, 2, 10];
        let trip = |value, word| numbers.clone().fold(value, |value, number| (shape.compute)(value, word, number));
        assert_eq!(function(words.as_mut_ptr().cast(), words.len() as i64, 0), words.into_iter().fold(0, trip));
        taken
    };
    let mut times: Vec<_> = (0..FEWEST_IN_A_ROUND.max(INSTRUCTIONS_IN_A_ROUND / instructions)).map(once).collect();
    times.sort();
    times[times.len() / 2]
}

pub fn run() {
    println!("{:16} {:>12} {:>6} {:>6} {:>6}", "Function", "Cranelift", "O0", "O1", "O2");
    for (shape, instructions) in SHAPES.iter().flat_map(|shape| [50, 500, 5000].map(|size| (shape, size))) {
        let mut best = [Duration::MAX; 4];
        for _ in 0..ROUNDS {
            let [o0, o1, o2] =
                [Level::O0, Level::O1, Level::O2].map(|it| time(with_chordal::jit(it), shape, instructions));
            let round = [time(with_cranelift::jit(), shape, instructions), o0, o1, o2];
            best = std::array::from_fn(|at| best[at].min(round[at]));
        }
        let [o0, o1, o2] = [1, 2, 3].map(|at| best[at].div_duration_f64(best[0]));
        let micros = best[0].as_secs_f64() * 1e6;
        println!("{:10} {instructions:5} {micros:9.1} µs {o0:6.2} {o1:6.2} {o2:6.2}", shape.name);
    }
}

/// Compiles one kind of function over and over, for a profiler.
pub fn repeat(level: Level, shape: &str, instructions: i64) {
    let shape = SHAPES.iter().find(|known| known.name == shape).expect("the shapes are `arithmetic` and `tagged`");
    let best = (0..10 * ROUNDS).map(|_| time(with_chordal::jit(level), shape, instructions)).min();
    println!("{:.1?}", best.unwrap());
}
