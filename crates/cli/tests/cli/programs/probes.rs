//! Stack probes: a frame of any shape faults in the guard page, and not beyond it.

use super::{LEVELS, Workshop, all_pass};
use anyhow::Result;

on_every_target!(touch_the_guard_page);

fn touch_the_guard_page(shop: &Workshop) -> Result<()> {
    let source = shop.write("c", include_str!("probes.c"))?;
    all_pass(LEVELS.map(|level| {
        shop.expect_output(
            &[&shop.compile_c(&source, level, &["-fstack-clash-protection"])?],
            "0 skips, faults: 1, 2023\n",
        )
    }))
}
