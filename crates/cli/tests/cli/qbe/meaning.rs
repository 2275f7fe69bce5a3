//! What QBE's language allows and C does not, by every route that such a program can take.

use super::{TARGETS, chordal, failure};
use anyhow::Result;
use chordal_testkit::{Arch, Toolchain, check};
use std::fs;
use std::path::Path;

/// Compiles `program` in each way, and gives the names of the outputs.
fn outputs(folder: &Path, program: &str, (name, arch): (&str, Arch)) -> Result<[&'static str; 4]> {
    fs::write(folder.join("in.ssa"), program)?;
    check(&mut chordal(folder, &["qbe", "-t", name, "-o", "qbe.s", "in.ssa"]))?;
    let build =
        |arguments: &[&str]| check(chordal(folder, &["build", "--verify", "--target", arch.triple()]).args(arguments));
    build(&["-O0", "-o", "O0.o", "in.ssa"])?;
    build(&["-O1", "-o", "O1.o", "in.ssa"])?;
    build(&["-O2", "--emit", "ir", "-o", "in.cir", "in.ssa"])?;
    build(&["-O2", "-o", "again.o", "in.cir"])?;
    Ok(["qbe.s", "O0.o", "O1.o", "again.o"])
}

/// Links `program` with `meaning.c`, whose `main` prints what `$result` gives.
fn check_result(program: &str, expected: u32) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let folder = folder.path();
    fs::write(folder.join("support.c"), include_str!("meaning.c"))?;
    for target in TARGETS {
        let (tools, executable) = (Toolchain::new(target.1), folder.join("program"));
        check(tools.gcc().current_dir(folder).args(["-c", "support.c"]))?;
        for output in outputs(folder, program, target)? {
            tools.link([output, "support.o"].map(|name| folder.join(name)), &executable)?;
            assert_eq!(check(&mut tools.command(&executable))?, format!("{expected}\n"), "{output} for {}", target.0);
        }
    }
    Ok(())
}

#[test]
fn an_address_is_only_an_integer() -> Result<()> {
    check_result(include_str!("addresses.ssa"), 23456)
}

#[test]
fn values_survive_a_second_return_from_any_callee() -> Result<()> {
    let each = |line: fn(u32) -> String| (1..=40).map(line).collect::<String>();
    let program = [
        "data $state = align 16 { z 512 }\nexport function w $result() {\n@start\n".to_owned(),
        each(|n| format!("%a{n} =w call $identity(w {n})\n")),
        "%again =w call $save(l $state)\njnz %again, @again, @first\n@first\n".to_owned(),
        each(|n| format!("%b{n} =w call $identity(w 1000)\n")),
        each(|n| format!("call $identity(w %b{n})\n")),
        "call $restore(l $state)\nhlt\n@again\n%sum =w copy 0\n".to_owned(),
        each(|n| format!("%sum =w add %sum, %a{n}\n")),
        "ret %sum\n}\n".to_owned(),
    ];
    check_result(&program.concat(), 820)
}

#[test]
fn a_loops_variables_survive_although_their_successors_are_ready() -> Result<()> {
    let each = |line: fn(u32) -> String| (1..=40).map(line).collect::<String>();
    let program = [
        "data $state = align 16 { z 512 }\nexport function w $result() {\n@start\n".to_owned(),
        each(|n| format!("%x{n} =w copy {n}\n")),
        "@trip\n%again =w call $save(l $state)\njnz %again, @again, @step\n@step\n".to_owned(),
        each(|n| format!("%y{n} =w add %x{n}, 100\n%y{n} =w call $identity(w %y{n})\n")),
        "%last =w csgtw %y1, 300\njnz %last, @back, @on\n@back\ncall $restore(l $state)\n@on\n".to_owned(),
        each(|n| format!("%x{n} =w copy %y{n}\n")),
        "jmp @trip\n@again\n%sum =w copy 0\n".to_owned(),
        each(|n| format!("%sum =w add %sum, %x{n}\n")),
        "ret %sum\n}\n".to_owned(),
    ];
    check_result(&program.concat(), 820 + 40 * 200)
}

#[test]
fn memory_survives_a_second_return_from_any_callee() -> Result<()> {
    check_result(include_str!("second_return.ssa"), 2345)
}

#[test]
fn frame_records_can_be_walked() -> Result<()> {
    check_result(include_str!("frames.ssa"), 106)
}

#[test]
fn env_is_in_qbes_register() -> Result<()> {
    check_result("export function w $result() {\n@start\n%x =w call $environment(env 77, w 1)\nret %x\n}\n", 77)
}

#[test]
fn a_division_by_zero_is_left_to_the_processor() -> Result<()> {
    let folder = tempfile::tempdir()?;
    for division in ["div %x, 0", "udiv 0, %x", "rem 5, 0", "urem %x, 0"] {
        fs::write(
            folder.path().join("in.ssa"),
            format!("export function w $f(w %x) {{\n@s\n%y =w {division}\nret %y\n}}\n"),
        )?;
        let assembly = check(&mut chordal(folder.path(), &["qbe", "-t", "amd64_sysv", "in.ssa"]))?;
        assert!(assembly.contains("divl"), "{division}: {assembly}");
    }
    Ok(())
}

#[test]
fn no_call_is_invented() -> Result<()> {
    let (folder, program) = (tempfile::tempdir()?, include_str!("no_library.ssa"));
    for target in TARGETS {
        let tools = Toolchain::new(target.1);
        for output in outputs(folder.path(), program, target)? {
            check(tools.gcc().current_dir(folder.path()).args(["-nostdlib", "-static", "-Wl,-e,result", output]))?;
        }
    }
    check_result(program, 7 * 1003)
}

#[test]
fn section_flags_are_honoured_or_refused() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let folder = folder.path();
    fs::write(folder.join("in.ssa"), "section \"kept\" \"awR\" data $d = { w 1 }\n")?;
    assert!(check(&mut chordal(folder, &["qbe", "in.ssa"]))?.contains(".section kept,\"awR\""));
    for (text, cause) in [
        ("section \"code\" \"ax\" data $d = { b 195 }\n", "flag `x`"),
        ("section \"code\" \"awx\" function $f() {\n@start\nret\n}\n", "flag `w`"),
        ("section \"gone\" \"ae\" data $d = { b 1 }\n", "flag `e`"),
    ] {
        fs::write(folder.join("in.ssa"), text)?;
        let (status, message) = failure(&mut chordal(folder, &["qbe", "in.ssa"]))?;
        assert!(status == Some(1) && message.contains("in.ssa:1:") && message.contains(cause), "{message}");
    }
    Ok(())
}
