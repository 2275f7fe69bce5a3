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

#[test]
fn three_doubles_come_back_as_from_clang() -> Result<()> {
    let shop = Workshop::new(chordal_testkit::Arch::X86_64)?;
    let header = "#include <stdio.h>\ntypedef double three __attribute__((ext_vector_type(3))); three make(double);";
    let callee = shop.write("c", format!("{header} three make(double x) {{ return (three){{x, 2 * x, 3 * x}}; }}"))?;
    let main =
        "int main(void) { for (int i = 0; i < 9; i++) make(i); three v = make(2); printf(\"%g\", v.x + v.y * v.z); }";
    let caller = shop.write("c", format!("{header} {main}"))?;
    let flags = ["-w"];
    let by_clang = |source| {
        let object = shop.new_path("o");
        chordal_testkit::check(shop.tools.clang().args(flags).arg("-c").arg(source).arg("-o").arg(&object))
            .map(|_| object)
    };
    for level in super::LEVELS {
        shop.expect_output(&[&by_clang(&callee)?, &shop.compile_c(&caller, level, &flags)?], "26")?;
        shop.expect_output(&[&by_clang(&caller)?, &shop.compile_c(&callee, level, &flags)?], "26")?;
    }
    Ok(())
}
