//! What the tests of each instruction set's intrinsics share.

use super::Workshop;
use anyhow::{Result, ensure};
use chordal_testkit::check;
use std::path::PathBuf;
use std::process::Command;

/// Fails unless each of the intrinsics, named as in `.cir`, is in one of the modules.
pub fn all_are_reached(names: impl Iterator<Item = String>, modules: &[PathBuf]) -> Result<()> {
    let mut text = String::new();
    for module in modules {
        let mut chordal = Command::new(env!("CARGO_BIN_EXE_chordal"));
        text += &check(chordal.arg("build").arg(module).args(["-O0", "--emit", "ir", "-o", "-"]))?;
    }
    let missed: Vec<_> = names.filter(|name| !text.contains(&format!("\"{name}\""))).collect();
    ensure!(missed.is_empty(), "no function reaches the rows {missed:?}");
    Ok(())
}

/// Compares what the driver of a header prints, and names the calls that differ.
pub fn calls_agree(output: &str, expected: &str, level: u8) -> Result<()> {
    let differing = output.lines().zip(expected.lines()).filter(|(ours, theirs)| ours != theirs);
    let names: Vec<_> = differing.filter_map(|(line, _)| line.split(' ').next()).collect();
    ensure!(output == expected, "at -O{level} these differ: {}", names.join(" "));
    Ok(())
}

/// Fails unless a call of `llvm.NAME` is refused with `message`. An argument is a type and a value, which may be the
/// `<2 x i64>` `%v` or the `i32` `%n`.
pub fn is_refused(shop: &Workshop, ty: &str, name: &str, arguments: &[(&str, &str)], message: &str) -> Result<()> {
    let params: Vec<_> = arguments.iter().map(|(ty, _)| *ty).collect();
    let arguments: Vec<_> = arguments.iter().map(|(ty, value)| format!("{ty} {value}")).collect();
    let (params, arguments) = (params.join(", "), arguments.join(", "));
    let module = format!(
        "declare {ty} @llvm.{name}({params})\ndefine {ty} @f(<2 x i64> %v, i32 %n) {{\n\
         %r = call {ty} @llvm.{name}({arguments})\nret {ty} %r\n}}"
    );
    let outcome = shop.compile(&shop.write("ll", module)?, 0);
    ensure!(outcome.as_ref().is_err_and(|error| error.to_string().contains(message)), "{name}: {outcome:?}");
    Ok(())
}
