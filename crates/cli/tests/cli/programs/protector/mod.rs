//! The stack protector: what lies next to the canary, and when it is checked.

use super::{LEVELS, RUN_LIMIT, Workshop, all_pass};
use anyhow::{Context, Result, ensure};
use chordal_testkit::capture;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;

on_every_target!(arrays_lie_on_top, the_text_form_ranks_slots, every_way_out_checks, tail_calls_check_and_jump);

const STRONG: &str = "-fstack-protector-strong";

fn arrays_lie_on_top(shop: &Workshop) -> Result<()> {
    let source = shop.write("c", include_str!("layout.c"))?;
    all_pass(LEVELS.map(|level| shop.expect_output(&[&shop.compile_c(&source, level, &[STRONG])?], "admin=0\n")))
}

/// A slot that says nothing of itself is ranked by its uses.
fn the_text_form_ranks_slots(shop: &Workshop) -> Result<()> {
    let module = shop.write(
        "cir",
        "declare @ranks(ptr, ptr, ptr, ptr, ptr)
        func @frame(%i: word) protect_stack {
            %buffer = slot 8 buffer\n%array = slot 16 array\n%small = slot 24 small_array
            %indexed = slot 32\n%taken = slot 400
            %element = ptr_add %indexed, %i
            call @ranks(%buffer, %array, %small, %element, %taken)
            return
        }",
    )?;
    let driver = "#include <stdio.h>\nvoid frame(long);\nint main(void) { frame(0); }\n\
        void ranks(size_t a, size_t b, size_t c, size_t d, size_t e) { printf(\"%d%d%d%d\", a > b, b > c, c > d, d > e); }";
    let driver = shop.gcc(&shop.write("c", driver)?, &[])?;
    all_pass(LEVELS.map(|level| shop.expect_output(&[&driver, &shop.compile(&module, level)?], "1111")))
}

/// Runs a program that writes up to the end of an array, and then two bytes past it.
fn expect_caught(shop: &Workshop, objects: &[&Path], way: &str) -> Result<()> {
    const SIGABRT: i32 = 6;
    let run = |excess| capture(shop.link(objects)?.args([way, excess]), RUN_LIMIT);
    ensure!(run("0")?.status.success(), "a write within the array is stopped");
    let smashed = run("2")?;
    let is_reported = String::from_utf8_lossy(&smashed.stderr).contains("stack smashing");
    ensure!(is_reported && smashed.status.signal() == Some(SIGABRT), "a write past the array goes unnoticed");
    Ok(())
}

fn every_way_out_checks(shop: &Workshop) -> Result<()> {
    let source = shop.write("cpp", include_str!("exits.cpp"))?;
    for level in LEVELS {
        let object = shop.compile_c(&source, level, &[STRONG])?;
        all_pass(["0", "1", "2", "3", "4"].map(|way| {
            expect_caught(shop, &[&object, Path::new("-lstdc++")], way).context(format!("way {way} at -O{level}"))
        }))?;
    }
    Ok(())
}

/// Ten million frames would not fit the stack.
fn tail_calls_check_and_jump(shop: &Workshop) -> Result<()> {
    let source = "#include <stdlib.h>\n#include <unistd.h>\n\
        int left, last, step(void), (*volatile next)(void) = step;\n\
        int step(void) { if (!left--) _exit(0); { volatile char bytes[16]; bytes[last] ^= 1; } return next(); }\n\
        int main(int argc, char **argv) { left = atoi(argv[1]), last = 15 + atoi(argv[2]); return next() + 1; }";
    expect_caught(shop, &[&shop.compile_c(&shop.write("c", source)?, 2, &[STRONG])?], "10000000")
}
