//! Programs that are compiled with `--verify`, linked by gcc and run, on every target.

/// Makes a test for each target of a function that takes a [`Workshop`].
macro_rules! on_every_target {
    ($($check:ident),+) => {$(
        mod $check {
            on_every_target!(@tests $check: x86_64 X86_64, aarch64 Aarch64, riscv64 Riscv64, i686 I686);
        }
    )+};
    (@tests $check:ident: $($name:ident $arch:ident),+) => {$(
        #[test]
        fn $name() -> anyhow::Result<()> {
            super::$check(&crate::programs::Workshop::new(chordal_testkit::Arch::$arch)?)
        }
    )+};
}

/// The same for Apple's targets.
macro_rules! on_apple_targets {
    ($($check:ident),+) => {
        mod on_apple {$(
            mod $check {
                fn run(arch: chordal_testkit::Arch) -> anyhow::Result<()> {
                    super::super::$check(&crate::programs::Workshop::new(arch)?)
                }

                #[test]
                fn aarch64() -> anyhow::Result<()> {
                    run(chordal_testkit::Arch::Aarch64Darwin)
                }

                #[test]
                fn x86_64() -> anyhow::Result<()> {
                    run(chordal_testkit::Arch::X86_64Darwin)
                }
            }
        )+}
    };
}

/// Makes tests of functions that take a [`Workshop`], for the processors beyond a baseline that follow each.
macro_rules! on_later_processors {
    ($($check:ident: $($name:ident)+),+) => {
        mod later_processors {$(
            mod $check {$(
                #[test]
                fn $name() -> anyhow::Result<()> {
                    let (arch, cpu) = on_later_processors!($name);
                    let baseline = crate::programs::Workshop::new(arch)?;
                    super::super::$check(&crate::programs::Workshop { cpu: Some(cpu), ..baseline })
                }
            )+}
        )+}
    };
    (x86_64) => { (chordal::Arch::X86_64, chordal::Cpu::X86_64) };
    (core2) => { (chordal::Arch::X86_64, "core2".parse()?) };
    (nehalem) => { (chordal::Arch::X86_64, "nehalem".parse()?) };
    (sandybridge) => { (chordal::Arch::X86_64, "sandybridge".parse()?) };
    (i686) => { (chordal::Arch::I686, chordal::Cpu::X86_64) };
    (x86_64_v2) => { (chordal::Arch::X86_64, chordal::Cpu::X86_64V2) };
    (x86_64_v3) => { (chordal::Arch::X86_64, chordal::Cpu::X86_64V3) };
    (armv8_2) => { (chordal::Arch::Aarch64, "armv8.2-a+fullfp16+sha3".parse()?) };
    (i686_v3) => { (chordal::Arch::I686, chordal::Cpu::X86_64V3) };
}

mod aarch64;
mod apple;
mod cases;
mod conventions;
mod demands;
mod fitted;
mod fortify;
mod gc;
mod immintrin;
mod inlining;
mod instruction_cache;
mod intrinsics;
mod llvm_ir;
mod one_meaning;
mod operations;
mod probes;
mod processors;
mod protector;
mod random;
mod riscv;
mod signatures;
mod slots;
mod thread_local;
mod transit;
mod type_changes;
mod vector_idioms;
mod vector_moves;
mod vectorized;
mod windows;
mod x86;

use anyhow::{Context, Result, ensure};
use chordal::Cpu;
use chordal_ir::Module;
use chordal_testkit::{Arch, Darwin, Toolchain, check, check_within};
use std::cell::Cell;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

/// The fastest level and the strongest.
const LEVELS: [u8; 2] = [0, 2];
/// Only an endless loop runs for this long.
const RUN_LIMIT: Duration = Duration::from_secs(120);

/// One target's tools, and a folder for what they make. The folder stays if `CHORDAL_KEEP` is set.
pub struct Workshop {
    tools: Toolchain,
    cpu: Option<Cpu>,
    folder: tempfile::TempDir,
    files: Cell<u32>,
}

impl Workshop {
    fn new(arch: Arch) -> Result<Workshop> {
        let folder = tempfile::Builder::new().disable_cleanup(std::env::var_os("CHORDAL_KEEP").is_some()).tempdir()?;
        Ok(Workshop { tools: Toolchain::new(arch), cpu: None, folder, files: Cell::new(0) })
    }

    fn arch(&self) -> Arch {
        self.tools.arch()
    }

    fn new_path(&self, extension: &str) -> PathBuf {
        self.files.set(self.files.get() + 1);
        self.folder.path().join(format!("{}.{extension}", self.files.get()))
    }

    fn write(&self, extension: &str, contents: impl AsRef<[u8]>) -> Result<PathBuf> {
        let path = self.new_path(extension);
        fs::write(&path, contents)?;
        Ok(path)
    }

    fn write_module(&self, module: &Module) -> Result<PathBuf> {
        self.write("cir", chordal_ir::text::print(module))
    }

    /// The object that Chordal makes of a module.
    fn compile(&self, module: &Path, level: u8) -> Result<PathBuf> {
        let object = self.new_path("o");
        let mut chordal = Command::new(env!("CARGO_BIN_EXE_chordal"));
        chordal.arg("build").arg(module).arg(format!("-O{level}")).args(["--target", self.arch().triple()]);
        chordal.args(self.cpu.map(|cpu| format!("--cpu={cpu}")));
        check(chordal.args(["--verify", "-j1", "-o"]).arg(&object))?;
        Ok(object)
    }

    /// The object that Chordal makes of a C file, with clang as its front end.
    fn compile_c(&self, source: &Path, level: u8, flags: &[&str]) -> Result<PathBuf> {
        self.compile(&self.clang_module(source, level, flags)?, level)
    }

    /// The IR that clang makes of a C file, before any of its passes.
    fn clang_module(&self, source: &Path, level: u8, flags: &[&str]) -> Result<PathBuf> {
        let module = self.new_path("ll");
        let mut clang = self.tools.clang();
        clang.arg(format!("-O{level}")).args(["-fPIE", "-Xclang", "-disable-llvm-passes", "-S", "-emit-llvm"]);
        check(clang.args(flags).arg(source).arg("-o").arg(&module))?;
        Ok(module)
    }

    /// The object that gcc makes of a C file, or clang where that is the system's compiler.
    fn gcc(&self, source: &Path, flags: &[&str]) -> Result<PathBuf> {
        if Darwin::of(self.arch()).is_some() {
            return self.clang(source, flags);
        }
        self.object_by(self.tools.gcc(), source, flags)
    }

    /// The object that clang makes of a C or C++ file.
    fn clang(&self, source: &Path, flags: &[&str]) -> Result<PathBuf> {
        self.object_by(self.tools.clang(), source, flags)
    }

    fn object_by(&self, mut compiler: Command, source: &Path, flags: &[&str]) -> Result<PathBuf> {
        let object = self.new_path("o");
        check(compiler.args(["-fPIE", "-c"]).args(flags).arg(source).arg("-o").arg(&object))?;
        Ok(object)
    }

    /// Links objects, and gives the command that runs the result.
    fn link(&self, objects: &[&Path]) -> Result<Command> {
        if let Some(darwin) = Darwin::of(self.arch()) {
            return apple::link(self, darwin, objects);
        }
        let program = self.new_path("out");
        self.tools.link(objects.iter().chain([&Path::new("-latomic")]), &program)?;
        Ok(match self.cpu.map(|cpu| cpu.to_string()).as_deref() {
            // The emulator refuses what these processors lack.
            Some("core2") => self.tools.emulated(&program, Some("Conroe")),
            Some("x86-64-v2") => self.tools.emulated(&program, Some("Nehalem")),
            Some("sandybridge") => self.tools.emulated(&program, Some("SandyBridge,-x2apic,-tsc-deadline")),
            Some("x86-64-v3") => self.tools.command_at_level_3(&program),
            _ => self.tools.command(&program),
        })
    }

    fn output(&self, objects: &[&Path]) -> Result<String> {
        let output = check_within(&mut self.link(objects)?, RUN_LIMIT)?;
        Ok(if self.arch() == Arch::X86_64WindowsGnu { output.replace("\r\n", "\n") } else { output })
    }

    fn expect_output(&self, objects: &[&Path], expected: &str) -> Result<()> {
        let output = self.output(objects).context("the program failed")?;
        ensure!(output == expected, "the program prints\n{output}\ninstead of\n{expected}");
        Ok(())
    }
}

/// Fails with all the errors, if there are any.
fn all_pass(outcomes: impl IntoIterator<Item = Result<()>>) -> Result<()> {
    let outcomes: Vec<Result<()>> = outcomes.into_iter().collect();
    let failures: Vec<String> =
        outcomes.iter().filter_map(|it| it.as_ref().err()).map(|it| format!("{it:#}")).collect();
    ensure!(!outcomes.is_empty(), "there was nothing to check");
    ensure!(failures.is_empty(), "{} of {} failed:\n{}", failures.len(), outcomes.len(), failures.join("\n\n"));
    Ok(())
}
