//! One target's compilers, linker and emulator, as Debian names them.

use crate::check;
use anyhow::Result;
use chordal_base::Arch;
use std::ffi::OsStr;
use std::fs;
use std::path::Path;
use std::process::Command;

const LLVM_VERSION: u32 = 22;

/// A tool of the LLVM release that Chordal is compared with: `llc`, `opt`, `llvm-mc` and so on.
pub fn llvm_tool(name: &str) -> Command {
    Command::new(format!("{name}-{LLVM_VERSION}"))
}

/// Turns LLVM IR text into bitcode. It is not verified, so that a test can see what becomes of an invalid module.
pub fn write_bitcode(text: &Path, bitcode: &Path) -> Result<()> {
    check(llvm_tool("llvm-as").arg("-disable-verify").arg(text).arg("-o").arg(bitcode)).map(drop)
}

/// [`write_bitcode`] in memory.
pub fn bitcode_of(text: &[u8]) -> Result<Vec<u8>> {
    let scratch = tempfile::tempdir()?;
    let [source, bitcode] = ["module.ll", "module.bc"].map(|name| scratch.path().join(name));
    // LLVM would name the source after its random folder.
    fs::write(&source, [b"source_filename = \"\"\n", text].concat())?;
    write_bitcode(&source, &bitcode)?;
    Ok(fs::read(bitcode)?)
}

/// The tools that build and run programs for one target.
#[derive(Clone, Copy, Debug)]
pub struct Toolchain {
    arch: Arch,
}

impl Toolchain {
    pub fn new(arch: Arch) -> Toolchain {
        Toolchain { arch }
    }

    pub fn arch(self) -> Arch {
        self.arch
    }

    /// The first word of the target's triple.
    pub fn cpu(self) -> &'static str {
        self.arch.triple().trim_end_matches("-linux-gnu")
    }

    /// Whether programs run under an emulator, so that their time means nothing.
    pub fn is_emulated(self) -> bool {
        let host = Arch::host();
        host != Some(self.arch) && (host, self.arch) != (Some(Arch::X86_64), Arch::I686)
    }

    /// A GNU tool for this target: `gcc`, `g++`, `objdump` and so on.
    pub fn gnu_tool(self, name: &str) -> Command {
        Command::new(format!("{}-{name}", self.arch.tool_prefix()))
    }

    /// gcc, set to the floating-point unit that Chordal uses.
    pub fn gcc(self) -> Command {
        let mut gcc = self.gnu_tool("gcc");
        if self.arch == Arch::I686 {
            gcc.args(["-msse2", "-mfpmath=sse"]);
        }
        gcc
    }

    pub fn clang(self) -> Command {
        let mut clang = llvm_tool("clang");
        clang.arg(format!("--target={}", self.arch));
        clang.args(crate::Darwin::of(self.arch).into_iter().flat_map(crate::Darwin::clang_flags));
        clang
    }

    /// LLVM's back end, for position-independent code and the target's baseline.
    pub fn llc(self) -> Command {
        let mut llc = llvm_tool("llc");
        llc.arg("-relocation-model=pic");
        if self.arch == Arch::Riscv64 {
            // The object's ABI and its compressed branches follow the command line, not the functions' attributes.
            llc.arg("-mattr=+m,+a,+f,+d,+c");
        } else if self.arch == Arch::I686 {
            // Chordal's baseline. Without it LLVM would compute on the x87 stack.
            llc.arg("-mattr=+sse2");
        }
        llc
    }

    /// Links objects, assembly files and linker options into a position-independent executable.
    pub fn link(self, inputs: impl IntoIterator<Item = impl AsRef<OsStr>>, program: &Path) -> Result<()> {
        // Wine would not find MinGW's DLLs.
        let linking = (self.arch == Arch::X86_64WindowsGnu).then_some("-static");
        check(self.gcc().args(linking).args(inputs).arg("-o").arg(program).args(["-lm", "-lpthread"])).map(drop)
    }

    /// The command that runs `program`, under an emulator if it needs one.
    pub fn command(self, program: &Path) -> Command {
        if self.arch == Arch::X86_64WindowsGnu {
            return crate::wine(program);
        }
        if self.is_emulated() { self.emulated(program, None) } else { Command::new(program) }
    }

    /// The command that runs an x86 `program` on a processor with all of `x86-64-v3`.
    pub fn command_at_level_3(self, program: &Path) -> Command {
        if host_has_level_3() { self.command(program) } else { self.emulated(program, Some("max")) }
    }

    /// The command that runs `program` under an emulator, on the `processor` that qemu knows by this name.
    pub fn emulated(self, program: &Path, processor: Option<&str>) -> Command {
        let mut qemu = Command::new(format!("qemu-{}", if self.arch == Arch::I686 { "i386" } else { self.cpu() }));
        if self.is_emulated() {
            qemu.arg("-L").arg(format!("/usr/{}", self.arch));
        }
        qemu.args(processor.into_iter().flat_map(|name| ["-cpu", name])).arg(program);
        qemu
    }
}

fn host_has_level_3() -> bool {
    let described = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    ["avx2", "fma", "bmi1", "bmi2", "abm", "movbe"]
        .iter()
        .all(|flag| described.split_whitespace().any(|it| it == *flag))
}
