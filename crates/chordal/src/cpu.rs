//! The processors that code can be made for.

use chordal_ir::{Features, Module, Target, Tuning};
use std::fmt;
use std::str::FromStr;

/// The least processor that the code must run on. The levels of x86-64 also serve i686.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Cpu {
    /// `x86-64`: SSE2.
    X86_64,
    /// `x86-64-v2`: adds SSSE3, SSE4 and POPCNT.
    X86_64V2,
    /// `x86-64-v3`: adds AVX, AVX2, FMA, BMI, BMI2, LZCNT and MOVBE.
    X86_64V3,
    /// `skylake`: `x86-64-v3`, tuned for Intel's cores from Skylake to Cooper Lake. LLVM's other names for them work too.
    Skylake,
    /// `native`: the one that the compiler runs on.
    Native,
}

/// A processor that Chordal does not know, or that does not run the target's code.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct CpuError(String);

impl Cpu {
    const ALL: [Cpu; 5] = [Cpu::X86_64, Cpu::X86_64V2, Cpu::X86_64V3, Cpu::Skylake, Cpu::Native];

    fn name(self) -> &'static str {
        match self {
            Cpu::X86_64 => "x86-64",
            Cpu::X86_64V2 => "x86-64-v2",
            Cpu::X86_64V3 => "x86-64-v3",
            Cpu::Skylake => "skylake",
            Cpu::Native => "native",
        }
    }

    /// Gives every function of `module` this processor's extensions and tuning, in the place of its own.
    pub(crate) fn impose(self, module: &mut Module) -> Result<(), CpuError> {
        let features = self.features(module.target)?;
        module.functions.iter_mut().for_each(|function| function.features = features);
        // A level names no family, and leaves each function its own.
        match self {
            Cpu::Skylake => tune(module, Tuning::Skylake),
            Cpu::Native => tune(module, Tuning::of_host()),
            Cpu::X86_64 | Cpu::X86_64V2 | Cpu::X86_64V3 => {}
        }
        Ok(())
    }

    /// Fails unless this machine can run what is made for the processor.
    pub(crate) fn check_host(self, target: Target) -> Result<(), CpuError> {
        if Features::of_host().contains(self.features(target)?) {
            return Ok(());
        }
        Err(CpuError(format!("this machine cannot run code for the processor `{self}`")))
    }

    /// The extensions that code for `target` may use on it.
    pub(crate) fn features(self, target: Target) -> Result<Features, CpuError> {
        let is_x86 = |target: Target| target.isa.is_x86();
        match self {
            Cpu::X86_64 if is_x86(target) => Ok(Features::empty()),
            Cpu::X86_64V2 if is_x86(target) => Ok(Features::X86_64_V2),
            Cpu::X86_64V3 | Cpu::Skylake if is_x86(target) => Ok(Features::X86_64_V3),
            Cpu::Native if Target::host().is_some_and(|host| host == target || is_x86(host) && is_x86(target)) => {
                Ok(Features::of_host())
            }
            Cpu::Native => {
                Err(CpuError(format!("the processor `native` is this machine's, which does not run {target}")))
            }
            _ => Err(CpuError(format!("the processor `{self}` is for x86-64 and i686, but the target is {target}"))),
        }
    }
}

/// Gives every function of `module` the host's extensions. Fusing changes results, so a function gets FMA only if it
/// asks for it.
pub(crate) fn adapt_to_host(module: &mut Module) {
    let host = Features::of_host();
    for function in &mut module.functions {
        let unasked = Features::FMA - function.features;
        function.features = host - unasked;
    }
}

pub(crate) fn tune(module: &mut Module, tuning: Tuning) {
    module.functions.iter_mut().for_each(|function| function.tuning = tuning);
}

impl FromStr for Cpu {
    type Err = CpuError;

    fn from_str(name: &str) -> Result<Cpu, CpuError> {
        if Tuning::of_processor(name.as_bytes()) == Tuning::Skylake {
            return Ok(Cpu::Skylake);
        }
        Cpu::ALL.into_iter().find(|cpu| cpu.name() == name).ok_or_else(|| {
            let known = Cpu::ALL.map(Cpu::name).join(", ");
            CpuError(format!("unknown processor `{name}`; the known processors are {known}"))
        })
    }
}

impl fmt::Display for Cpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
