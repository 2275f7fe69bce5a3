//! Inlining keeps a program's meaning, and `always_inline` is always.

use super::{LEVELS, Workshop, all_pass};
use anyhow::{Context, Result};
use chordal_testkit::Arch;
use std::path::Path;

on_every_target!(exceptions_pass_through, forced_calls_go, a_cleanup_is_no_excuse, a_loop_stays_a_loop);

const FORCED: &str = "inline __attribute__((always_inline))";

fn expect(shop: &Workshop, extension: &str, source: &str, flags: &[&str], expected: &str) -> Result<()> {
    let source = shop.write(extension, source)?;
    all_pass(LEVELS.map(|level| {
        let object = shop.compile_c(&source, level, flags)?;
        shop.expect_output(&[&object, Path::new("-lstdc++")], expected).with_context(|| format!("-O{level} {flags:?}"))
    }))
}

fn exceptions_pass_through(shop: &Workshop) -> Result<()> {
    let expected = format!(
        "co 200 co 1000 co 2000 co 3000 co out |\n\
         co 210 co 1100 co 220 co 3100 co out |\n\
         ro 200 ro 3100 ro 2100 ro 3100 ro out |\n\
         bo 200 bo 1100 bo 2100 bo 3100 bo out |\n\
         co 200 co 1200 co 2200 co 3200 co out |\n\
         co 201 o 1200 co 2201 o 1200 co out |\n{}60\n",
        ".".repeat(60)
    );
    all_pass(["inline", FORCED].map(|wish| {
        let flags = ["-std=c++14", "-g", &format!("-DINLINE={wish}")];
        expect(shop, "cpp", include_str!("exceptions.cpp"), &flags, &expected)
    }))
}

fn forced_calls_go(shop: &Workshop) -> Result<()> {
    expect(shop, "c", include_str!("forced.c"), &[], "1 1\n1 0\n5 78\n1 1\n125 23\n")
}

fn a_cleanup_is_no_excuse(shop: &Workshop) -> Result<()> {
    let source = r#"extern "C" int puts(const char *);
        struct Guard { ~Guard() { puts("left"); } };
        __attribute__((weak)) void may_throw() { throw 1; }
        extern "C" { extern inline __attribute__((always_inline, gnu_inline)) void helper() { Guard g; may_throw(); } }
        int main() { try { helper(); } catch (...) { puts("caught"); } }"#;
    expect(shop, "cpp", source, &[], "left\ncaught\n")
}

/// A call of `memset` in the place of the loop would never end.
fn a_loop_stays_a_loop(shop: &Workshop) -> Result<()> {
    let source = r#"#include <stddef.h>
        #include <unistd.h>
        __attribute__((no_builtin("memset"))) static void fill(char *p, int c, size_t n) {
          for (size_t i = 0; i < n; i++) p[i] = c;
        }
        __attribute__((noinline)) void *entry(void *p, int c, size_t n) { fill(p, c, n); return p; }
        void *memset(void *p, int c, size_t n) { return entry(p, c, n); }
        int main(int count, char **words) { char bytes[8]; entry(bytes, 'x', count); write(1, bytes, 1); }"#;
    expect(shop, "c", source, &[], "x")
}

/// A C library's start-up changes the canary, in functions that have none.
#[test]
fn a_function_without_a_canary_gains_none() -> Result<()> {
    let source = r#"#include <stdio.h>
        #define FLIP() __asm__ volatile("notq %%fs:0x28" ::: "memory")
        #define GREET char text[16]; snprintf(text, sizeof text, "%s", "ok"); puts(text)
        static void greet(void) { GREET; }
        static inline __attribute__((always_inline)) void flip_and_greet(void) { FLIP(); GREET; }
        __attribute__((no_stack_protector, noinline)) void first(void) { FLIP(); greet(); }
        __attribute__((no_stack_protector, noinline)) void second(void) { flip_and_greet(); }
        __attribute__((no_stack_protector)) int main(void) { first(); second(); }"#;
    expect(&Workshop::new(Arch::X86_64)?, "c", source, &["-fstack-protector-strong"], "ok\nok\n")
}
