//! Any function of three bits, as the fewest of the operations that AVX2 has.
//!
//! A function is known by its truth table: bit `4a + 2b + c` is its value for the inputs `a`, `b` and `c`.

use chordal_ir::{Build, Builder, Op, Value};
use std::sync::LazyLock;

/// The tables of the inputs themselves.
const INPUTS: [u8; 3] = [0xf0, 0xcc, 0xaa];

/// The last step of a formula, on the functions with these tables.
#[derive(Clone, Copy)]
enum Step {
    Input(usize),
    Constant(i8),
    Both(Op, u8, u8),
    /// `!a & b`, which is one instruction.
    AndNot(u8, u8),
}

/// For each table, the last step of a shortest formula. The formulas of each length are made from shorter ones.
static STEPS: LazyLock<[Option<Step>; 256]> = LazyLock::new(|| {
    let mut steps = [None; 256];
    INPUTS.into_iter().enumerate().for_each(|(at, table)| steps[usize::from(table)] = Some(Step::Input(at)));
    steps[0] = Some(Step::Constant(0));
    steps[0xff] = Some(Step::Constant(-1));
    let mut by_length = vec![[&INPUTS[..], &[0, 0xff]].concat()];
    while steps.iter().any(Option::is_none) {
        let mut found = Vec::new();
        for (left, right) in by_length.iter().zip(by_length.iter().rev()) {
            for (a, b) in left.iter().flat_map(|&a| right.iter().map(move |&b| (a, b))) {
                let both = |op| Step::Both(op, a, b);
                for (table, step) in [
                    (a ^ b, both(Op::Xor)),
                    (a & b, both(Op::And)),
                    (a | b, both(Op::Or)),
                    (!a & b, Step::AndNot(a, b)),
                ] {
                    if steps[usize::from(table)].is_none() {
                        steps[usize::from(table)] = Some(step);
                        found.push(table);
                    }
                }
            }
        }
        by_length.push(found);
    }
    steps
});

pub fn build(builder: &mut Builder, table: u8, inputs: [Value; 3]) -> Value {
    match STEPS[usize::from(table)].expect("every table has a formula") {
        Step::Input(at) => inputs[at],
        Step::Constant(bits) => builder.int(builder.ty(inputs[0]), bits),
        Step::Both(op, a, b) => {
            let [a, b] = [a, b].map(|table| build(builder, table, inputs));
            builder.binary(op, a, b)
        }
        Step::AndNot(a, b) => {
            let [a, b] = [a, b].map(|table| build(builder, table, inputs));
            let inverse = builder.not(a);
            builder.binary(Op::And, inverse, b)
        }
    }
}
