//! QBE's language and QBE's command line.

mod meaning;

use anyhow::Result;
use chordal_testkit::{Arch, Toolchain, capture, check};
use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

const TARGETS: [(&str, Arch); 3] = [("amd64_sysv", Arch::X86_64), ("arm64", Arch::Aarch64), ("rv64", Arch::Riscv64)];
const LANGUAGE: &str = include_str!("language.ssa");
const EXPECTED: &str =
    "sum 5050\npoint 63\nunion 1.25\nlarge 221\nnarrow -5\nenv 42\nvariadic -2.50\ndata -21\nthread 42\nshift 84\n";

fn chordal(folder: &Path, arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_chordal"));
    command.current_dir(folder).args(arguments);
    command
}

/// The status and the message of a command that fails.
fn failure(command: &mut Command) -> Result<(Option<i32>, String)> {
    let output = capture(command, Duration::from_secs(60))?;
    Ok((output.status.code(), String::from_utf8(output.stderr)?))
}

#[test]
fn the_whole_language_runs_on_each_target() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let folder = folder.path();
    fs::write(folder.join("in.ssa"), LANGUAGE)?;
    for (name, arch) in TARGETS {
        check(&mut chordal(folder, &["qbe", "-t", name, "-o", "out.s", "in.ssa"]))?;
        check(&mut chordal(folder, &["build", "-O0", "--verify", "--target", arch.triple(), "-o", "out.o", "in.ssa"]))?;
        let (tools, program) = (Toolchain::new(arch), folder.join("program"));
        for output in ["out.s", "out.o"] {
            tools.link([folder.join(output)], &program)?;
            assert_eq!(check(&mut tools.command(&program))?, EXPECTED, "{output} for {name}");
        }
    }
    assert_eq!(check(&mut chordal(folder, &["run", "in.ssa"]))?, EXPECTED);
    Ok(())
}

#[test]
fn several_files_with_other_line_ends_give_what_one_clean_file_gives() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let folder = folder.path();
    let (first, second) = LANGUAGE.split_at(LANGUAGE.find("function $show").expect("the function is there"));
    for (name, text, line_end) in [("first.ssa", first, "\r\n"), ("second.ssa", second, "\r")] {
        fs::write(folder.join(name), format!("\u{feff}{}", text.trim_end().replace('\n', line_end)))?;
    }
    fs::write(folder.join("in.ssa"), LANGUAGE)?;
    std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_chordal"), folder.join("qbe"))?;
    let split = check(Command::new(folder.join("qbe")).current_dir(folder).args(["first.ssa", "second.ssa"]))?;
    assert_eq!(split, check(&mut chordal(folder, &["qbe", "in.ssa"]))?);
    Ok(())
}

#[test]
fn names_may_repeat_and_types_that_are_never_passed_may_be_huge() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let text = "type :unsized = align 8 { 18446744073709551615 }\ntype :huge = { :unsized 2, b 500000000000000 }\n\
        function w $last(l %_, d %_, w %_, w %_) {\n@start\nret %_\n}\n\
        export function w $main() {\n@start\n%x =w call $last(l 1, d d_2, w 3, w 5)\n%y =w copy %x\n\
        %x =l shr 158913789952, 32\n%y =w add %x, %y\nret %y\n}\n";
    fs::write(folder.path().join("in.ssa"), text)?;
    assert_eq!(failure(&mut chordal(folder.path(), &["run", "in.ssa"]))?, (Some(42), String::new()));
    Ok(())
}

#[test]
fn a_function_is_declared_at_its_first_dbgloc() -> Result<()> {
    let folder = tempfile::tempdir()?;
    fs::write(
        folder.path().join("in.ssa"),
        "dbgfile \"a.ha\"\nexport function $f() {\n@start\ndbgloc 4\ndbgloc 6\nret\n}\n",
    )?;
    let text = check(&mut chordal(folder.path(), &["build", "--emit", "ir", "-o", "-", "in.ssa"]))?;
    assert!(text.contains("decl_line 4") && text.contains("return at 0:6"), "{text}");
    Ok(())
}

#[test]
fn targets_are_listed_or_refused_by_name() -> Result<()> {
    let here = Path::new(".");
    assert_eq!(check(&mut chordal(here, &["qbe", "-t?"]))?, "amd64_sysv\n");
    let (status, message) = failure(&mut chordal(here, &["qbe", "-tvax"]))?;
    assert!(status == Some(2) && message.contains("arm64, arm64_apple, rv64"), "{message}");
    Ok(())
}

#[test]
fn faults_name_their_file_and_place_and_keep_the_output() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let folder = folder.path();
    fs::write(folder.join("good.ssa"), "data $d = { w 1 }\n")?;
    fs::write(folder.join("out.s"), "earlier")?;
    for (body, place, cause) in [
        ("%x =w add %y, 1\nret\n}", "3:11", "`%y` is never assigned"),
        ("%x =w copy 1\n%y =l add %x, 1\nret\n}", "4:11", "of type `l`, not `w`"),
        ("%x =s rem s_1, s_2\nret\n}", "3:7", "cannot give that type"),
        ("%x =w frob 1\nret\n}", "3:7", "unknown instruction `frob`"),
        ("jmp @nowhere\n}", "3:5", "label is not defined"),
        ("jmp @start\n}", "3:1", "first block"),
        ("@next\n%x =w phi @next 1\nret\n}", "4:1", "lacks a value"),
        ("ret 1\n}", "3:5", "returns nothing"),
        ("call $g(:unknown 0)\nret\n}", "3:9", "`:unknown` is not defined"),
        ("ret\n}\ndata $d = { z 1 }", "5:6", "`$d` is defined twice"),
        ("%x =w add 1,", "3:13", "the file ends"),
    ] {
        fs::write(folder.join("bad.ssa"), format!("function $f() {{\n@start\n{body}"))?;
        let (status, message) = failure(&mut chordal(folder, &["qbe", "-o", "out.s", "good.ssa", "bad.ssa"]))?;
        assert!(
            status == Some(1) && message.contains(&format!("bad.ssa:{place}")) && message.contains(cause),
            "{message}"
        );
        assert_eq!(fs::read_to_string(folder.join("out.s"))?, "earlier");
    }
    Ok(())
}
