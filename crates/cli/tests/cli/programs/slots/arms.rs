//! Prints how much stack one level of `walk` takes. Each of its arms has an array and a string.

use std::hint::black_box;

macro_rules! arms {
    ($arm:expr, $depth:expr, $($n:literal)*) => {
        match $arm {
            $($n => {
                let bytes = black_box([$n as u8; 256]);
                let text = format!("{} {:?} {}", $depth, &bytes[..2], $n);
                let lowest = walk($depth - 1, ($arm + 1) % 12);
                black_box(text);
                lowest
            })*
            _ => 0,
        }
    };
}

/// An address in the deepest frame.
#[inline(never)]
fn walk(depth: u32, arm: u32) -> usize {
    if depth == 0 {
        let local = 0u8;
        return black_box(&local) as *const u8 as usize;
    }
    arms!(arm, depth, 0 1 2 3 4 5 6 7 8 9 10 11)
}

fn main() {
    println!("{}", (walk(black_box(1), 0) - walk(black_box(101), 0)) / 100);
}
