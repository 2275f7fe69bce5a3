//! How fast the code runs. The compilers take turns, and each keeps its best try.

use crate::clock::timed;
use crate::front::{Compiler, Front, Function};
use crate::{columns, dynamic, with_chordal, with_cranelift};
use chordal::Level;
use std::time::Duration;

const TRIES: usize = 50;
const CALLS_IN_A_TRY: u32 = 200;

pub struct Kernel {
    pub name: &'static str,
    pub body: fn(&mut dyn Front),
    /// Makes the data, and gives what calls the kernel on it and checks the result.
    pub prepare: fn() -> Box<dyn FnMut(Function)>,
}

/// So many random numbers below `limit`.
pub fn numbers(seed: u64, count: usize, limit: i64) -> impl Iterator<Item = i64> {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..count).map(move |_| random.i64(0..limit))
}

pub fn run() {
    let (mut cranelift, [mut o1, mut o2]) = (with_cranelift::jit(), [Level::O1, Level::O2].map(with_chordal::jit));
    println!("{:16} {:>12} {:>11} {:>11}", "Kernel", "Cranelift", "O1 speed-up", "O2 speed-up");
    let mut all = Vec::new();
    for (kind, kernels) in [("dynamic language", dynamic::KERNELS), ("column queries", columns::KERNELS)] {
        let start = all.len();
        for Kernel { name, body, prepare } in kernels {
            let compilers: [&mut dyn Compiler; 3] = [&mut cranelift, &mut o1, &mut o2];
            let (functions, mut call) = (compilers.map(|compiler| compiler.define(name, &body)), prepare());
            let mut best = [Duration::MAX; 3];
            for _ in 0..TRIES {
                for (function, best) in functions.into_iter().zip(&mut best) {
                    *best = timed(|| (0..CALLS_IN_A_TRY).for_each(|_| call(function))).1.min(*best);
                }
            }
            let [o1, o2] = [1, 2].map(|at| best[0].div_duration_f64(best[at]));
            println!("{name:16} {:9.2} µs {o1:11.2} {o2:11.2}", (best[0] / CALLS_IN_A_TRY).as_secs_f64() * 1e6);
            all.push([o1, o2]);
        }
        print_mean(kind, &all[start..]);
    }
    print_mean("all", &all);
}

fn print_mean(title: &str, ratios: &[[f64; 2]]) {
    let [o1, o2] = [0, 1].map(|at| (ratios.iter().map(|it| it[at].ln()).sum::<f64>() / ratios.len() as f64).exp());
    println!("{:29} {o1:11.2} {o2:11.2}", format!("  mean of {title}"));
}
