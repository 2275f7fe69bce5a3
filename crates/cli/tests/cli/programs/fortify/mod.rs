//! The sizes of objects are found after inlining, at every level, and `_FORTIFY_SOURCE` stops overflows with them.

use super::{Workshop, all_pass};
use anyhow::{Context, Result};

on_every_target!(sizes_are_known, overflows_are_stopped, new_gives_a_size);

/// The C library fortifies only what the front end takes to be optimised.
fn expect(shop: &Workshop, extension: &str, source: &str, flag: &str, expected: &str) -> Result<()> {
    let source = shop.write(extension, source)?;
    all_pass([0, 1, 2].map(|level| {
        let object = shop.compile_c(&source, level, &["-O2", flag])?;
        shop.expect_output(&[&object, "-lstdc++".as_ref()], expected).with_context(|| format!("-O{level} {flag}"))
    }))
}

fn sizes_are_known(shop: &Workshop) -> Result<()> {
    all_pass(["-g0", "-g"].map(|debug| expect(shop, "c", include_str!("sizes.c"), debug, "210\n")))
}

fn overflows_are_stopped(shop: &Workshop) -> Result<()> {
    let levels = [("-D_FORTIFY_SOURCE=2", "75\n"), ("-D_FORTIFY_SOURCE=3", "120\n")];
    all_pass(levels.map(|(flag, count)| expect(shop, "c", include_str!("overflows.c"), flag, count)))
}

fn new_gives_a_size(shop: &Workshop) -> Result<()> {
    let source = r#"#include <cstdio>
        inline __attribute__((always_inline)) int size(void *p) { return __builtin_dynamic_object_size(p, 0); }
        __attribute__((weak)) void may_throw() {}
        int main(int one, char **) {
          try {
            void *chosen = one ? static_cast<void *>(new short[one + 2]) : new char[7];
            may_throw();
            std::printf("%d %d\n", size(new double), size(chosen));
          } catch (...) {}
        }"#;
    expect(shop, "cpp", source, "-g0", "8 6\n")
}
