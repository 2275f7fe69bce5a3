//! Compiling, linking and running.

use chordal::{Arch, Compiler, Emit, Format, Jit, Level, Module, Options};
use chordal_testkit::{Toolchain, check};
use std::path::PathBuf;
use std::process::Command;
use tempfile::TempDir;

pub const LEVELS: [Level; 3] = [Level::O0, Level::O1, Level::O2];

pub fn options(level: Level) -> Options {
    let mut options = Options::default();
    (options.level, options.verify, options.threads) = (level, true, Some(1.try_into().unwrap()));
    options
}

pub fn compiler(level: Level) -> Compiler {
    Compiler::new(options(level)).unwrap()
}

pub fn read(llvm: &str, arch: Arch) -> Module {
    compiler(Level::O0).read(llvm.as_bytes(), Format::Llvm, Some(arch)).unwrap()
}

/// Reads a module for this machine.
pub fn read_text(text: &str, format: Format) -> Module {
    compiler(Level::O0).read(text.as_bytes(), format, None).unwrap()
}

pub fn cir(text: &str) -> Module {
    read_text(text, Format::Chordal)
}

/// A JIT to which these modules, in Chordal's own text, have been added.
pub fn jit_with(level: Level, modules: &[&str]) -> Jit {
    let jit = Jit::new(compiler(level)).unwrap();
    modules.iter().for_each(|text| jit.add(cir(text)).unwrap());
    jit
}

/// # Safety
/// `F` is a pointer to a function with the signature of the one called `name`.
#[allow(unsafe_code)]
pub unsafe fn function<F>(jit: &Jit, name: &str) -> F {
    // SAFETY: the caller vouches for the type.
    unsafe { std::mem::transmute_copy(&jit.address(name).unwrap()) }
}

/// Set for a test that runs again in a process of its own.
const CHILD: &str = "CHORDAL_TEST_CHILD";

/// The command that runs one test alone, unless this already is that run.
pub fn alone(test: &str, launcher: &[&str]) -> Option<Command> {
    std::env::var_os(CHILD).is_none().then(|| {
        let mut command = Command::new("env");
        // Built for another machine, the tests run under an emulator.
        let runner = format!("CARGO_TARGET_{}_UNKNOWN_LINUX_GNU_RUNNER", std::env::consts::ARCH.to_uppercase());
        let runner = std::env::var(runner).unwrap_or_default();
        command.env(CHILD, "1").args(launcher).args(runner.split_whitespace()).arg(std::env::current_exe().unwrap());
        command.args(["--exact", "--nocapture", test]);
        command
    })
}

pub fn resident_pages() -> i64 {
    let pages = std::fs::read_to_string("/proc/self/statm").unwrap();
    pages.split(' ').nth(1).unwrap().parse().unwrap()
}

/// A directory for the files of programs for one target.
pub struct Workshop {
    pub tools: Toolchain,
    directory: TempDir,
}

impl Workshop {
    pub fn new(arch: Arch) -> Workshop {
        Workshop { tools: Toolchain::new(arch), directory: TempDir::new().unwrap() }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        std::fs::write(self.path(name), contents).unwrap();
        self.path(name)
    }

    /// The module as an object, which Chordal writes itself or the assembler makes of its text.
    pub fn object(&self, name: &str, module: &Module, options: Options, emit: Emit) -> PathBuf {
        let output = Compiler::new(options).unwrap().compile(module.clone(), emit).unwrap();
        if emit == Emit::Object {
            return self.write(name, output);
        }
        let mut gcc = self.tools.gcc();
        gcc.args(["-c", "-Wa,--fatal-warnings"]).arg(self.write("text.s", output));
        check(gcc.arg("-o").arg(self.path(name))).unwrap();
        self.path(name)
    }

    /// Links files and options into a program, and gives what that prints.
    pub fn run(&self, files: &[PathBuf], flags: &[&str]) -> String {
        let flags = ["-Wl,--fatal-warnings"].iter().chain(flags).map(PathBuf::from);
        self.tools.link(files.iter().cloned().chain(flags), &self.path("program")).unwrap();
        check(&mut self.tools.command(&self.path("program"))).unwrap()
    }
}

/// Makes a test of each function for each target.
macro_rules! on_each_target {
    ($($test:ident),+) => {$(
        mod $test {
            use chordal::Arch;

            #[test]
            fn x86_64() {
                super::$test(Arch::X86_64);
            }

            #[test]
            fn aarch64() {
                super::$test(Arch::Aarch64);
            }

            #[test]
            fn riscv64() {
                super::$test(Arch::Riscv64);
            }

            #[test]
            fn i686() {
                super::$test(Arch::I686);
            }
        }
    )+};
}

pub(crate) use on_each_target;
