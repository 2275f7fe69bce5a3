//! Arguments that cannot be passed as the input asks.

use super::{LEVELS, Workshop, all_pass};
use anyhow::{Result, ensure};

on_every_target!(a_tail_call_cannot_keep_its_frame);

fn a_tail_call_cannot_keep_its_frame(shop: &Workshop) -> Result<()> {
    // What LLVM's optimiser leaves of a large struct in such a call: the copy is gone, and the parameter is not for writing.
    let module = "declare void @g(ptr)
        define void @f(ptr dead_on_return readonly %p) {
          %copy = alloca [40 x i8]
          musttail call void @g(ptr dead_on_return %copy)
          ret void
        }";
    let module = shop.write("ll", module)?;
    all_pass(LEVELS.map(|level| {
        let outcome = format!("{:?}", shop.compile(&module, level));
        ensure!(outcome.contains("passes an address in its caller's frame"), "at -O{level}: {outcome}");
        Ok(())
    }))
}
