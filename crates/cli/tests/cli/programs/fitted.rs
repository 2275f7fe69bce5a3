//! What selection does to loops and idioms keeps their results, in LLVM's optimised output as in Chordal's own.

use super::Workshop;
use anyhow::Result;
use chordal_testkit::check;

on_every_target!(agrees_with_gcc);

fn agrees_with_gcc(shop: &Workshop) -> Result<()> {
    let source = shop.write("c", include_str!("fitted.c"))?;
    let expected = shop.output(&[&shop.gcc(&source, &[])?])?;
    for unrolling in ["-funroll-loops", "-fno-unroll-loops"] {
        let module = shop.new_path("ll");
        let flags = ["-O2", "-fPIE", "-fno-vectorize", "-fno-slp-vectorize", unrolling, "-S", "-emit-llvm", "-o"];
        check(shop.tools.clang().arg(&source).args(flags).arg(&module))?;
        shop.expect_output(&[&shop.compile(&module, 1)?], &expected)?;
    }
    shop.expect_output(&[&shop.compile_c(&source, 2, &[])?], &expected)
}
