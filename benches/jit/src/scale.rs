//! What a million modules cost. Each has one function, which counts its calls in a variable.

use crate::clock::timed;
use crate::with_chordal;
use chordal::{Constant, Jit, Level, Linkage, Signature, Storage, Type};

const QUARTER: i64 = 250_000;
const PANICS: u32 = 2000;

fn add(jit: &Jit, number: i64) {
    let mut b = jit.builder();
    let count = b.declare_global("count", Type::I64, Storage::Mutable);
    b.define_global(count, &Constant::Int(number.into()));
    b.set_linkage(count, Linkage::Internal);
    let function = b.declare_function(&format!("function{number}"), Signature::new([], Type::I64));
    b.begin_function(function);
    let (address, one) = (b.address(count), b.int(Type::I64, 1));
    let old = b.load(Type::I64, address);
    let new = b.add(old, one);
    b.store(address, new);
    b.ret(new);
    b.end_function();
    jit.add(b.finish().unwrap()).unwrap();
}

fn call(jit: &Jit, number: i64) {
    let address = jit.address(&format!("function{number}")).unwrap();
    // SAFETY: the function has this signature.
    assert_eq!(unsafe { std::mem::transmute::<*const (), extern "C" fn() -> i64>(address) }(), number + 1);
}

fn free(jit: &Jit, number: i64) {
    assert!(jit.free(&format!("function{number}")));
}

fn resident_bytes() -> i64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).unwrap();
    1024 * line.trim().trim_end_matches(" kB").parse::<i64>().unwrap()
}

/// The mean time of a panic that crosses no loaded code.
fn panic_micros() -> f64 {
    let once = |_| assert!(std::panic::catch_unwind(|| std::panic::resume_unwind(Box::new(0))).is_err());
    timed(|| (0..PANICS).for_each(once)).1.as_secs_f64() * 1e6 / f64::from(PANICS)
}

pub fn run() {
    let jit = with_chordal::jit(Level::default());
    let before = resident_bytes();
    println!("{:8} {:>27} {:>14} {:>14}", "", "µs each, by quarter", "bytes each", "host's panic");
    println!("{:8} {:27} {:14} {:11.2} µs", "start", "", "", panic_micros());
    for (title, step) in [("add", add as fn(&Jit, i64)), ("call", call), ("free", free)] {
        print!("{title:8}");
        for quarter in 0..4 {
            let ((), taken) =
                timed(|| (quarter * QUARTER..(quarter + 1) * QUARTER).for_each(|number| step(&jit, number)));
            print!(" {:6.2}", taken.as_secs_f64() * 1e6 / QUARTER as f64);
        }
        println!(" {:14} {:11.2} µs", (resident_bytes() - before) / (4 * QUARTER), panic_micros());
    }
}
