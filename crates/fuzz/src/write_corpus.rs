//! Fills `fuzz/corpus/` with the inputs that the readers' fuzz targets start from.
//!
//! Besides the samples, these are the functions of `tests/cases/` and of the tests of inline assembly one by one, as
//! clang writes them for each target and as Chordal then prints them.

use anyhow::Result;
use chordal::{Arch, Emit, Level};
use chordal_fuzz::{Format, compiler, samples};
use chordal_testkit::{Toolchain, bitcode_of, check, llvm_tool, repository};
use std::fs;
use std::path::Path;

/// Longer inputs slow the search more than they help it.
const LONGEST: usize = 8 << 10;
const CLANG_FLAGS: [&[&str]; 3] = [&["-O2"], &["-O1", "-Xclang", "-disable-llvm-passes"], &["-O1", "-g"]];
const WITH_ASSEMBLY: [(&str, &[Arch]); 4] = [
    ("tests/x86/assembly.c", &[Arch::X86_64, Arch::I686]),
    ("tests/x86/goto_outputs.c", &[Arch::X86_64, Arch::I686]),
    ("tests/riscv/assembly.c", &[Arch::Riscv64]),
    ("crates/cli/tests/cli/programs/aarch64/assembly.c", &[Arch::Aarch64]),
];

fn main() -> Result<()> {
    for (target, format) in [("cir", Format::Chordal), ("llvm", Format::Llvm), ("qbe", Format::Qbe)] {
        for (index, text) in samples::texts(format).iter().enumerate() {
            save(target, &format!("sample-{index}"), text)?;
        }
    }
    for (index, module) in samples::bitcode()?.iter().enumerate() {
        save("bitcode", &format!("sample-{index}"), module)?;
    }
    let mut sources =
        fs::read_dir(repository().join("tests/cases"))?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    sources.retain(|path| path.extension().is_some_and(|extension| extension == "c"));
    sources.sort();
    for (index, source) in sources.iter().enumerate() {
        for (turn, flags) in CLANG_FLAGS.into_iter().enumerate() {
            save_functions(source, Arch::ALL[(index + turn) % 4], flags)?;
        }
    }
    for (source, arches) in WITH_ASSEMBLY {
        arches.iter().try_for_each(|&arch| save_functions(&repository().join(source), arch, CLANG_FLAGS[0]))?;
    }
    Ok(())
}

fn save_functions(source: &Path, arch: Arch, flags: &[&str]) -> Result<()> {
    let (whole, mut compiler) = (tempfile::NamedTempFile::new()?, compiler(Level::O0));
    check(
        Toolchain::new(arch).clang().args(flags).args(["-w", "-S", "-emit-llvm", "-o"]).arg(whole.path()).arg(source),
    )?;
    for line in fs::read_to_string(whole.path())?.lines().filter(|line| line.starts_with("define ")) {
        let Some(function) = line.split(['@', '(']).find(|word| line.contains(&format!("@{word}("))) else { continue };
        let text = check(llvm_tool("llvm-extract").args(["-S", "-o", "-", "--func", function]).arg(whole.path()))?;
        let name = format!("{}-{function}-{arch}", source.file_stem().unwrap_or_default().display());
        save("llvm", &name, text.as_bytes())?;
        save("bitcode", &name, &bitcode_of(text.as_bytes())?)?;
        // A function that has lost a label's other users, for one, is not a module by itself.
        if let Ok(module) = compiler.read(text.as_bytes(), Format::Llvm, None) {
            save("cir", &name, &compiler.compile(module, Emit::Ir)?)?;
        }
    }
    Ok(())
}

fn save(target: &str, name: &str, text: &[u8]) -> Result<()> {
    let folder = repository().join("fuzz/corpus").join(target);
    if text.len() <= LONGEST {
        fs::create_dir_all(&folder)?;
        fs::write(folder.join(name), text)?;
    }
    Ok(())
}
