//! `__builtin___clear_cache` reaches the function that really flushes on each target.

use super::{LEVELS, Workshop, all_pass};
use anyhow::Result;
use chordal_testkit::Arch;

on_every_target!(is_flushed);

/// An emulator has no stale instructions to show, so these stand in for the libraries' functions.
const DRIVER: &str = r#"
#include <stdio.h>
static char code[8];
void flush(char *, char *);
void __clear_cache(void *start, void *end) { printf("libgcc %d %d", start == code, end == code + 8); }
int __riscv_flush_icache(void *start, void *end, long flags) {
  return printf("kernel %d %d %ld", start == code, end == code + 8, flags);
}
int main(void) { flush(code, code + 8); }
"#;

fn is_flushed(shop: &Workshop) -> Result<()> {
    let source = shop.write("c", "void flush(char *start, char *end) { __builtin___clear_cache(start, end); }")?;
    let driver = shop.gcc(&shop.write("c", DRIVER)?, &[])?;
    let expected = if shop.arch() == Arch::Riscv64 { "kernel 1 1 0" } else { "libgcc 1 1" };
    all_pass(LEVELS.map(|level| shop.expect_output(&[&driver, &shop.compile_c(&source, level, &[])?], expected)))
}
