//! What a workload is built for: a target, at its baseline or for a later processor.

use anyhow::{Context, Result, ensure};
use chordal_testkit::{Arch, Toolchain};
use std::path::Path;
use std::process::Command;

/// A processor beyond a target's baseline.
#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Cpu {
    #[value(name = "x86-64-v3")]
    X86Level3,
}

#[derive(Clone, Copy)]
pub struct Platform {
    pub tools: Toolchain,
    pub cpu: Option<Cpu>,
}

impl From<Toolchain> for Platform {
    fn from(tools: Toolchain) -> Platform {
        Platform { tools, cpu: None }
    }
}

impl Platform {
    /// The default target is the processor's, or else the host.
    pub fn new(target: Option<Arch>, cpu: Option<Cpu>) -> Result<Platform> {
        let arch = target.or(cpu.map(|Cpu::X86Level3| Arch::X86_64)).or_else(Arch::host);
        let arch = arch.context("this host is not one of Chordal's targets; name one with --target")?;
        ensure!(cpu.is_none() || arch == Arch::X86_64, "x86-64-v3 is not a processor of {arch}");
        Ok(Platform { tools: Toolchain::new(arch), cpu })
    }

    /// The processor's name, or at the baseline the first word of the triple.
    pub fn name(self) -> &'static str {
        self.cpu.map_or(self.tools.cpu(), |Cpu::X86Level3| "x86-64-v3")
    }

    /// The option by which a C compiler chooses the processor. Clang notes it on each function, where both back ends
    /// find it.
    pub fn c_flag(self) -> Option<String> {
        self.cpu.map(|_| format!("-march={}", self.name()))
    }

    /// The command that runs `program`, under an emulator if it needs one.
    pub fn command(self, program: &Path) -> Command {
        match self.cpu {
            None => self.tools.command(program),
            Some(Cpu::X86Level3) => self.tools.command_at_level_3(program),
        }
    }

    pub fn is_emulated(self) -> bool {
        let program = Path::new("program");
        self.command(program).get_program() != program
    }
}
