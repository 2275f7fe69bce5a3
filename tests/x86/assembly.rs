//! Rust's inline assembly, in Intel's syntax. Without `--cfg assembler`, the instruction table can assemble all of it.
#![no_std]
#![no_main]
#![allow(bad_asm_style)]

use core::arch::asm;
use core::arch::x86_64::{__cpuid, __m256i};
use core::hint::black_box;
use core::mem::transmute;

unsafe extern "C" {
    fn printf(format: *const core::ffi::c_char, ...) -> i32;
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    unsafe { asm!("ud2", options(noreturn)) }
}

macro_rules! check {
    ($holds:expr) => {
        if !$holds {
            unsafe { printf(c"line %d fails\n".as_ptr(), line!()) };
        }
    };
}

static TABLE: [u32; 4] = [10, 20, 30, 40];

extern "C" fn triple(number: u64) -> u64 {
    3 * number
}

fn divide(high: u64, low: u64, divisor: u64) -> (u64, u64) {
    let (quotient, remainder);
    unsafe { asm!("div {}", in(reg) divisor, inout("rdx") high => remainder, inout("rax") low => quotient) };
    (quotient, remainder)
}

fn sum_of_words(words: &[u16]) -> u32 {
    let sum;
    unsafe {
        asm!(
            "xor {sum:e}, {sum:e} // a comment; with a semicolon",
            "2: movzx {word:e}, word ptr [{start} + {count}*2 - {size}*1]",
            "add {sum:e}, {word:e}",
            "dec {count}",
            "jnz 2b",
            sum = out(reg) sum, word = out(reg) _, start = in(reg) words.as_ptr(), count = inout(reg) words.len() => _,
            size = const 2,
        );
    }
    sum
}

fn third_tripled() -> u64 {
    let result;
    unsafe {
        asm!(
            "mov rax, qword ptr [rip + {table}@GOTPCREL]",
            "mov edi, [rax + 4*2]",
            "call {triple}",
            table = sym TABLE, triple = sym triple, out("rax") result, clobber_abi("C"),
        );
    }
    result
}

fn is_zero(number: u32) -> bool {
    unsafe { asm!("test {0:e}, {0:e}", "jz {1}", in(reg) number, label { return true }) };
    false
}

fn in_both_syntaxes(mut number: u64) -> u64 {
    unsafe {
        asm!("sub {0}, 1", ".att_syntax", "lea (%{0},%{0},8), %{0}", ".intel_syntax", "or {0:l}, 3", inout(reg) number);
        asm!(".intel_syntax noprefix", "add rcx, 256", ".att_syntax", inout("rcx") number, options(att_syntax));
    }
    number
}

#[inline(never)]
#[target_feature(enable = "avx2")]
fn upper_sums(first: [u32; 8], second: [u32; 8]) -> [u32; 8] {
    unsafe {
        let (first, second): (__m256i, __m256i) = (transmute(first), transmute(second));
        let sums: __m256i;
        asm!("vzeroupper", clobber_abi("C"));
        asm!("vpaddd {0}, {1}, {2}", "vextracti128 {0:x}, {0:y}, 1", out(ymm_reg) sums, in(ymm_reg) first, in(ymm_reg) second);
        transmute(sums)
    }
}

/// With AVX-512, Rust names its further registers as outputs that nothing reads. This is compiled but not run.
#[unsafe(no_mangle)]
#[target_feature(enable = "avx512f")]
fn clobbers_all_of_avx_512() {
    unsafe { asm!("nop", clobber_abi("C")) };
}

#[cfg(assembler)]
mod assembler {
    core::arch::global_asm!(".globl negated", "negated: mov rax, rdi // copy", "neg rax", "ret");

    unsafe extern "C" {
        pub safe fn negated(number: i64) -> i64;
    }

    #[unsafe(naked)]
    pub extern "C" fn difference(first: u64, second: u64) -> u64 {
        core::arch::naked_asm!("mov rax, rdi", "sub rax, rsi", "ret")
    }

    pub fn second_byte(number: u32) -> u32 {
        let byte;
        unsafe { core::arch::asm!("movzx {0:e}, {1:h} // a high byte", out(reg_abcd) byte, in(reg_abcd) number) };
        byte
    }
}

#[unsafe(no_mangle)]
extern "C" fn main() -> i32 {
    check!(divide(1, 5, black_box(4)) == ((1 << 62) + 1, 1));
    check!(sum_of_words(black_box(&[1, 0xffff, 7])) == 0x10007);
    check!(third_tripled() == 90);
    check!(is_zero(black_box(0)) && !is_zero(black_box(8)));
    check!(in_both_syntaxes(black_box(3)) == 0x113);
    check!(__cpuid(1).edx >> 26 & 1 == 1);
    let sums = unsafe { upper_sums(black_box([0, 1, 2, 3, 4, 5, 6, 7]), black_box([10; 8])) };
    check!(matches!(sums, [14, 15, 16, 17, 0, 0, 0, 0]));
    #[cfg(assembler)]
    check!(assembler::negated(4) == -4 && assembler::difference(9, 2) == 7 && assembler::second_byte(0x1234) == 0x12);
    unsafe { printf(c"done\n".as_ptr()) };
    0
}
