//! Apple's targets without Apple's tools: clang with the headers of Linux, and `ld64.lld`.

use crate::{Toolchain, check, llvm_tool};
use anyhow::Result;
use chordal_base::Arch;
use std::ffi::OsStr;
use std::path::Path;
use std::process::Command;

/// The first release whose executables have chains of fixups.
const RELEASE: &str = "13.0";

/// The tools for one of Apple's targets.
#[derive(Clone, Copy, Debug)]
pub struct Darwin {
    /// Apple's name for the processor.
    cpu: &'static str,
    /// The tools of Linux on the same processor.
    pub linux: Toolchain,
}

impl Darwin {
    pub fn of(arch: Arch) -> Option<Darwin> {
        match arch {
            Arch::Aarch64Darwin => Some(Darwin { cpu: "arm64", linux: Toolchain::new(Arch::Aarch64) }),
            Arch::X86_64Darwin => Some(Darwin { cpu: "x86_64", linux: Toolchain::new(Arch::X86_64) }),
            _ => None,
        }
    }

    pub fn triple(self) -> String {
        format!("{}-apple-macos{RELEASE}", self.cpu)
    }

    /// What makes clang compile for the target, with glibc's headers, which have their own `__nonnull`.
    pub fn clang_flags(self) -> Vec<String> {
        let linux = self.linux.arch();
        let folders = [format!("/usr/{linux}/include"), format!("/usr/include/{linux}"), "/usr/include".into()];
        let flags = [format!("--target={}", self.triple()), "-nostdlibinc".into(), "-U__nonnull".into()];
        flags.into_iter().chain(folders.map(|folder| format!("-idirafter{folder}"))).collect()
    }

    /// Links an executable that has only what `main` and the constructors need, and leaves its imports to the loader.
    pub fn link(self, inputs: impl IntoIterator<Item = impl AsRef<OsStr>>, program: &Path) -> Result<()> {
        let mut linker: Command = llvm_tool("ld64.lld");
        linker.args(["-arch", self.cpu, "-platform_version", "macos", RELEASE, RELEASE, "-fatal_warnings"]);
        linker.args(["-fixup_chains", "-dead_strip", "-undefined", "dynamic_lookup", "-exported_symbol", "_main"]);
        check(linker.args(inputs).arg("-o").arg(program)).map(drop)
    }
}
