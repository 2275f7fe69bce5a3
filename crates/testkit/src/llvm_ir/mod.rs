//! Seeded random LLVM IR, whose behaviour is the same under every correct compiler, and its comparison with `llc`.
//!
//! A *case* is a function with its helpers and its data, and depends only on its seed and the target. `driver.cc` runs
//! it for a few *rounds*, in each of which it loads other inputs, and hashes what it has stored in `@seen` and `@arena`:
//!
//! ```text
//! @input.7.1 = global [6 x i77] [i77 -2, ..]
//! define void @case.7() {
//!   %v3 = load i77, ptr %v2                  ; the round's element of @input.7.1
//!   %v4 = call i77 @llvm.fshl.i77(i77 %v3, i77 -1, i77 %v3)
//!   %v5 = zext i77 %v4 to i80
//!   store i80 %v5, ptr @seen, align 1
//! ```
//!
//! Operands are bent until no result is poison. The trap is a NaN, whose sign and payload LLVM leaves open: a value that
//! may hold such a one is *loose*, and is *settled* before anything looks at its bits.

mod aggregates;
mod calls;
mod compare;
mod constants;
mod control;
mod exceptions;
mod floats;
mod hints;
mod integers;
mod memory;
mod types;
mod values;
mod vectors;
mod writer;
mod x86;

pub use compare::{Comparison, Outcome};

use chordal_base::Arch;
use std::ops::Range;
use writer::Writer;

/// These three are the same in `driver.cc`.
const ROUNDS: u32 = 6;
const ARENA_BYTES: u32 = 256;
const SEEN_BYTES: u32 = 1 << 16;

/// What the driver and the C++ library define.
const DECLARATIONS: &str = "\
@current_round = external global i32
@seen = external global [0 x i8], align 64
@arena = external global [0 x i8], align 64
@_ZTIi = external constant ptr
@_ZTIj = external constant ptr
@_ZTIf = external constant ptr
declare void @fill(ptr, i32 signext, i32 signext) nounwind
declare i32 @digest(ptr, i32 signext) nounwind
declare i32 @digest_list(ptr, ptr) nounwind
declare void @throw_some(i32 signext)
declare i32 @__gxx_personality_v0(...)
declare ptr @__cxa_begin_catch(ptr)
declare void @__cxa_end_catch()
!llvm.module.flags = !{!0, !1}
!0 = !{i32 8, !\"PIC Level\", i32 2}
!1 = !{i32 7, !\"PIE Level\", i32 2}
";

/// The cases of these seeds, with the driver's table of them. The spelling is lax: `opt` makes it LLVM's own.
fn module(arch: Arch, seeds: Range<u32>) -> String {
    let mut text = format!("target triple = \"{}\"\n{DECLARATIONS}", arch.triple().replace("-linux", "-unknown-linux"));
    let mut rows = String::new();
    for seed in seeds.clone() {
        let (case, seen) = Writer::case(arch, seed);
        text += &case;
        rows += &format!("{{ ptr, i32, i32 }} {{ ptr @case.{seed}, i32 {seed}, i32 {seen} }}, ");
    }
    let row = "{ ptr, i32, i32 }";
    text + &format!("@cases = constant [{} x {row}] [{rows}{row} zeroinitializer]\n", seeds.len() + 1)
}
