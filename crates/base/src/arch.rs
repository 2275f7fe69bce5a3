//! The targets that Chordal knows, by name.

use crate::Target;
use std::fmt;
use std::str::FromStr;
use target_lexicon::{Aarch64Architecture, Architecture, BinaryFormat, Environment, OperatingSystem, Triple};

/// A target: an instruction set and a system. A name without a system means Linux.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Arch {
    X86_64,
    Aarch64,
    Riscv64,
    I686,
    X86_64Darwin,
    Aarch64Darwin,
    /// Windows with MinGW-w64.
    X86_64WindowsGnu,
    /// Windows with Microsoft's C runtime and tools.
    X86_64WindowsMsvc,
}

/// A target triple that Chordal has no back end for.
#[derive(Debug, thiserror::Error)]
#[error("unknown target `{0}`; the known targets are {known}", known = Arch::KNOWN.map(Arch::triple).join(", "))]
pub struct UnknownTarget(String);

impl Arch {
    /// All instruction sets, each with Linux.
    pub const ALL: [Arch; 4] = [Arch::X86_64, Arch::Aarch64, Arch::Riscv64, Arch::I686];

    /// The targets of every system.
    pub const KNOWN: [Arch; 8] = [
        Arch::X86_64,
        Arch::Aarch64,
        Arch::Riscv64,
        Arch::I686,
        Arch::X86_64Darwin,
        Arch::Aarch64Darwin,
        Arch::X86_64WindowsGnu,
        Arch::X86_64WindowsMsvc,
    ];

    /// The target that this program runs on, if it is one of the known ones.
    pub fn host() -> Option<Arch> {
        Self::of(&target_lexicon::HOST)
    }

    pub const fn triple(self) -> &'static str {
        match self {
            Arch::X86_64 => "x86_64-linux-gnu",
            Arch::Aarch64 => "aarch64-linux-gnu",
            Arch::Riscv64 => "riscv64-linux-gnu",
            Arch::I686 => "i686-linux-gnu",
            Arch::X86_64Darwin => "x86_64-apple-darwin",
            Arch::Aarch64Darwin => "aarch64-apple-darwin",
            Arch::X86_64WindowsGnu => "x86_64-pc-windows-gnu",
            Arch::X86_64WindowsMsvc => "x86_64-pc-windows-msvc",
        }
    }

    /// What the names of GCC and binutils for the target start with.
    pub const fn tool_prefix(self) -> &'static str {
        match self {
            Arch::X86_64WindowsGnu => "x86_64-w64-mingw32",
            _ => self.triple(),
        }
    }

    pub const fn pointer_bytes(self) -> u32 {
        Target::of(self).pointer_bytes()
    }

    fn of(triple: &Triple) -> Option<Arch> {
        use Environment::{Gnu, GnuLlvm, Msvc, Musl, Unknown};
        use OperatingSystem::{Darwin, Linux, MacOSX, Windows};
        let on_linux = match triple.architecture {
            Architecture::X86_64 => Arch::X86_64,
            Architecture::Aarch64(Aarch64Architecture::Aarch64) => Arch::Aarch64,
            Architecture::Riscv64(_) => Arch::Riscv64,
            Architecture::X86_32(_) => Arch::I686,
            _ => return None,
        };
        let has_usual_format = triple.binary_format != BinaryFormat::Elf;
        match (on_linux, triple.operating_system, triple.environment) {
            (_, Linux, Gnu | Musl | Unknown) => Some(on_linux),
            _ if !has_usual_format => None,
            (Arch::X86_64, Darwin(_) | MacOSX(_), Unknown) => Some(Arch::X86_64Darwin),
            (Arch::Aarch64, Darwin(_) | MacOSX(_), Unknown) => Some(Arch::Aarch64Darwin),
            (Arch::X86_64, Windows, Gnu | GnuLlvm) => Some(Arch::X86_64WindowsGnu),
            (Arch::X86_64, Windows, Msvc | Unknown) => Some(Arch::X86_64WindowsMsvc),
            _ => None,
        }
    }
}

impl FromStr for Arch {
    type Err = UnknownTarget;

    fn from_str(name: &str) -> Result<Arch, UnknownTarget> {
        let triple = name.split('-').map(usual_spelling).collect::<Vec<_>>().join("-");
        triple.parse().ok().as_ref().and_then(Arch::of).ok_or_else(|| UnknownTarget(name.to_owned()))
    }
}

/// A triple may give the oldest system and C library that a program is for, as in `linux5.10.0-gnu2.31.0` or
/// `macosx11.0.0`. No code depends on them. MinGW names its target `x86_64-w64-mingw32`.
fn usual_spelling(part: &str) -> &str {
    let name = part.trim_end_matches(|letter: char| letter.is_ascii_digit() || letter == '.');
    match name {
        "linux" | "gnu" | "musl" | "msvc" | "darwin" => name,
        "macos" | "macosx" => "darwin",
        "mingw" => "windows-gnu",
        _ if part == "w64" => "pc",
        _ => part,
    }
}

impl fmt::Display for Arch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.triple())
    }
}
