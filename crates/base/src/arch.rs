//! The targets that Chordal knows, by name.

use crate::Target;
use std::fmt;
use std::str::FromStr;
use target_lexicon::{Aarch64Architecture, Architecture, Environment, OperatingSystem, Triple};

/// A target: an instruction set, with the Linux ABI for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Arch {
    X86_64,
    Aarch64,
    Riscv64,
    I686,
}

/// A target triple that Chordal has no back end for.
#[derive(Debug, thiserror::Error)]
#[error("unknown target `{0}`; the known targets are {known}", known = Arch::ALL.map(Arch::triple).join(", "))]
pub struct UnknownTarget(String);

impl Arch {
    pub const ALL: [Arch; 4] = [Arch::X86_64, Arch::Aarch64, Arch::Riscv64, Arch::I686];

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
        }
    }

    pub const fn pointer_bytes(self) -> u32 {
        Target::of(self).pointer_bytes()
    }

    fn of(triple: &Triple) -> Option<Arch> {
        let same_abi = matches!(triple.environment, Environment::Gnu | Environment::Musl | Environment::Unknown);
        if triple.operating_system != OperatingSystem::Linux || !same_abi {
            return None;
        }
        match triple.architecture {
            Architecture::X86_64 => Some(Arch::X86_64),
            Architecture::Aarch64(Aarch64Architecture::Aarch64) => Some(Arch::Aarch64),
            Architecture::Riscv64(_) => Some(Arch::Riscv64),
            Architecture::X86_32(_) => Some(Arch::I686),
            _ => None,
        }
    }
}

impl FromStr for Arch {
    type Err = UnknownTarget;

    fn from_str(name: &str) -> Result<Arch, UnknownTarget> {
        let triple = name.split('-').map(without_version).collect::<Vec<_>>().join("-");
        triple.parse().ok().as_ref().and_then(Arch::of).ok_or_else(|| UnknownTarget(name.to_owned()))
    }
}

/// Zig gives the oldest kernel and C library that a program is for, as in `linux5.10.0-gnu2.31.0`. No code depends on them.
fn without_version(part: &str) -> &str {
    let name = part.trim_end_matches(|letter: char| letter.is_ascii_digit() || letter == '.');
    if matches!(name, "linux" | "gnu" | "musl") { name } else { part }
}

impl fmt::Display for Arch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.triple())
    }
}
