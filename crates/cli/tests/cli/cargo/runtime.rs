//! A program that leans on what a back end must arrange with the linker, the unwinder and the kernel.
#![feature(f16, f128)]

use std::arch::{global_asm, naked_asm};
use std::hint::black_box;
use std::sync::atomic::{AtomicU32, Ordering};

static STARTED: AtomicU32 = AtomicU32::new(0);

extern "C" fn start() {
    STARTED.store(7, Ordering::Relaxed);
}

#[used]
#[unsafe(link_section = ".init_array")]
static START: extern "C" fn() = start;

global_asm!(".globl twice", "twice:", "lea eax, [rdi + rdi]", "ret");

unsafe extern "C" {
    safe fn twice(number: u32) -> u32;
}

#[unsafe(naked)]
extern "C" fn plus_five(number: u32) -> u32 {
    naked_asm!("lea eax, [rdi + {}]", "ret", const 5)
}

struct Guard;

impl Drop for Guard {
    fn drop(&mut self) {
        println!("dropped");
    }
}

#[inline(never)]
fn traced(depth: u32) -> String {
    let trace = std::backtrace::Backtrace::force_capture(); // The breakpoint.
    format!("{depth} {trace}")
}

/// Its frame is larger than the guard page.
#[inline(never)]
fn descend(depth: usize) -> u8 {
    let mut frame = std::mem::MaybeUninit::<[u8; 300_000]>::uninit();
    black_box(&mut frame);
    if black_box(true) { black_box(descend(depth + 1)) } else { 0 }
}

fn main() {
    if std::env::args().len() > 1 {
        std::thread::spawn(|| descend(0)).join().unwrap();
    }
    println!("{} {} {}", STARTED.load(Ordering::Relaxed), twice(21), plus_five(4));
    let (half, quad) = (black_box(1.5f16) * black_box(3.0), black_box(1.0f128) / black_box(3.0));
    println!("{:x} {:x}", half.to_bits(), quad.to_bits());
    let caught = std::panic::catch_unwind(|| {
        let _guard = Guard;
        std::panic::panic_any(black_box(9u8))
    });
    println!("{:?}", caught.map(drop::<()>).unwrap_err().downcast_ref::<u8>());
    print!("{}", traced(black_box(3)));
}
