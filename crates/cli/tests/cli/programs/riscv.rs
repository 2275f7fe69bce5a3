//! What only RISC-V has: its inline assembly, and jumps beyond the reach of `jal`.

use super::{LEVELS, Workshop, all_pass};
use anyhow::{Result, ensure};
use chordal_testkit::{Arch, check, repository};
use std::fs;
use std::process::Command;

#[test]
fn inline_assembly() -> Result<()> {
    let workshop = Workshop::new(Arch::Riscv64)?;
    let source = repository().join("tests/riscv/assembly.c");
    all_pass([&[][..], &["-DBEYOND_TABLE"]].into_iter().flat_map(|flags| {
        LEVELS.map(|level| workshop.expect_output(&[&workshop.compile_c(&source, level, flags)?], "done\n"))
    }))
}

#[test]
fn a_loop_of_more_than_a_mebibyte() -> Result<()> {
    let workshop = Workshop::new(Arch::Riscv64)?;
    let padding = "fence.tso;".repeat((1 << 20) / 4);
    let text = format!(
        r#"define i32 @main() {{
        entry:
          br label %head
        head:
          %trip = phi i32 [0, %entry], [%next, %tail]
          %next = add i32 %trip, 1
          %odd = trunc i32 %trip to i1
          br i1 %odd, label %tail, label %padding
        padding:
          call void asm sideeffect "{padding}", ""()
          br label %tail
        tail:
          %again = icmp slt i32 %next, 5
          br i1 %again, label %head, label %exit
        exit:
          %status = sub i32 %next, 5
          ret i32 %status
        }}"#
    );
    let (module, assembly) = (workshop.write("ll", text)?, workshop.new_path("s"));
    let mut chordal = Command::new(env!("CARGO_BIN_EXE_chordal"));
    chordal.args(["build", "-O0", "--target", Arch::Riscv64.triple(), "--emit", "asm"]);
    check(chordal.arg(&module).arg("-o").arg(&assembly))?;
    ensure!(fs::read_to_string(&assembly)?.contains("\tjump\t"), "no jump is a far one");
    workshop.expect_output(&[&assembly], "")?;
    workshop.expect_output(&[&workshop.compile(&module, 0)?], "")
}
