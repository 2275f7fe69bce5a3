//! The processors that code can be made for.

mod replace;

use chordal_ir::{FeatureChanges, Features, InstructionSet, Model, Module, Target, Tuning};
use replace::replace_features;
use std::fmt;
use std::str::FromStr;

/// The least processor that the code must run on. Those of x86-64 also serve i686.
///
/// Any of LLVM's names for a processor of x86 or AArch64 can be parsed, and after it single extensions to add or to
/// take away:
///
/// ```
/// # use chordal::Cpu;
/// assert_eq!("x86-64-v3".parse(), Ok(Cpu::X86_64V3));
/// for name in ["znver4", "x86-64-v2+aes", "native+nofma", "neoverse-n1", "generic+lse"] {
///     assert_eq!(name.parse::<Cpu>().unwrap().to_string(), name);
/// }
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Cpu {
    /// `x86-64`: SSE2.
    X86_64,
    /// `x86-64-v2`: adds SSE3, SSSE3, SSE4 and POPCNT.
    X86_64V2,
    /// `x86-64-v3`: adds AVX, AVX2, FMA, F16C, BMI, BMI2, LZCNT and MOVBE.
    X86_64V3,
    /// `skylake`: Intel's cores from Skylake to Comet Lake.
    Skylake,
    /// `native`: the one that the compiler runs on.
    Native,
    /// Any other that was parsed.
    Named(NamedCpu),
}

/// The name of a processor, and the extensions that were named after it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct NamedCpu {
    name: &'static str,
    changes: FeatureChanges,
}

/// A processor that Chordal does not know, or that does not run the target's code.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct CpuError(String);

const NATIVE: &str = "native";
/// The instruction sets that have named processors and extensions, and the targets of each.
const FAMILIES: [(InstructionSet, &str); 2] =
    [(InstructionSet::X86_64, "x86-64 and i686"), (InstructionSet::Aarch64, "AArch64")];

impl Cpu {
    const PLAIN: [Cpu; 5] = [Cpu::X86_64, Cpu::X86_64V2, Cpu::X86_64V3, Cpu::Skylake, Cpu::Native];

    fn parts(self) -> NamedCpu {
        let name = match self {
            Cpu::X86_64 => "x86-64",
            Cpu::X86_64V2 => "x86-64-v2",
            Cpu::X86_64V3 => "x86-64-v3",
            Cpu::Skylake => "skylake",
            Cpu::Native => NATIVE,
            Cpu::Named(named) => return named,
        };
        NamedCpu { name, changes: FeatureChanges::default() }
    }

    /// Gives every function of `module` this processor's extensions and tuning, in the place of its own.
    pub(crate) fn impose(self, module: &mut Module) -> Result<(), CpuError> {
        let model = self.model(module.target)?;
        replace_features(module, |_| model.features);
        if let Some(tuning) = model.tuning {
            tune(module, tuning);
        }
        Ok(())
    }

    /// Fails unless this machine can run what is made for the processor.
    pub(crate) fn check_host(self, target: Target) -> Result<(), CpuError> {
        let missing = self.model(target)?.features - Features::of_host();
        if missing.is_empty() {
            return Ok(());
        }
        Err(CpuError(format!("this machine cannot run code for the processor `{self}`: it lacks {}", list(missing))))
    }

    /// What code for `target` may use on it, and is tuned for.
    pub(crate) fn model(self, target: Target) -> Result<Model, CpuError> {
        let parts = self.parts();
        let is_same = |host: Target| host == target || host.isa.is_x86() && target.isa.is_x86();
        if parts.name == NATIVE && !Target::host().is_some_and(is_same) {
            return Err(CpuError(format!("the processor `{self}` is this machine's, which does not run {target}")));
        }
        parts.model(target.isa).ok_or_else(|| {
            let families = FAMILIES.iter().filter(|&&(isa, _)| parts.model(isa).is_some());
            let targets = families.map(|&(_, targets)| targets).collect::<Vec<_>>().join(" and for ");
            CpuError(format!("the processor `{self}` is for {targets}, but the target is {target}"))
        })
    }
}

impl NamedCpu {
    /// Nothing, if the processor or an extension is of another instruction set.
    fn model(self, isa: InstructionSet) -> Option<Model> {
        let model = match self.name {
            NATIVE => Model { name: NATIVE, features: Features::of_host(), tuning: Some(Tuning::of_host()) },
            name => Model::named(isa, name.as_bytes())?,
        };
        let is_of_isa = Features::of_isa(isa).contains(self.named_as_added() | self.named_as_removed());
        is_of_isa.then_some(Model { features: self.changes.apply(model.features), ..model })
    }

    /// The added extensions that no other of them implies.
    fn named_as_added(self) -> Features {
        let added = self.changes.added;
        added.iter().filter(|&flag| !(added - flag).with_bases().contains(flag)).collect()
    }

    fn named_as_removed(self) -> Features {
        let removed = self.changes.removed;
        removed.iter().filter(|&flag| !(removed - flag).with_dependents().contains(flag)).collect()
    }

    /// Takes in `extensions`, or gives the first that `isa` does not have.
    fn with<'a>(mut self, isa: InstructionSet, extensions: &[&'a str]) -> Result<NamedCpu, &'a str> {
        for &extension in extensions {
            let is_known = match extension.strip_prefix("no") {
                Some(unwanted) => self.changes.disable(isa, unwanted.as_bytes()),
                None => self.changes.enable(isa, extension.as_bytes()),
            };
            if !is_known {
                return Err(extension);
            }
        }
        Ok(self)
    }
}

/// Gives every function of `module` the host's extensions. Fusing changes results, so a function gets FMA only if it
/// asks for it.
pub(crate) fn adapt_to_host(module: &mut Module) {
    let host = Features::of_host();
    replace_features(module, |own| host - (Features::FMA - own));
}

pub(crate) fn tune(module: &mut Module, tuning: Tuning) {
    module.functions.iter_mut().for_each(|function| function.tuning = tuning);
}

fn list(features: Features) -> String {
    features.llvm_names().collect::<Vec<_>>().join(", ")
}

impl FromStr for Cpu {
    type Err = CpuError;

    fn from_str(text: &str) -> Result<Cpu, CpuError> {
        let mut words = text.split('+');
        let name = words.next().unwrap_or_default();
        let extensions: Vec<_> = words.collect();
        let mut unknown = None;
        let mut known = Features::empty();
        for (isa, _) in FAMILIES {
            let model = Model::named(isa, name.as_bytes());
            let Some(name) = model.map(|model| model.name).or((name == NATIVE).then_some(NATIVE)) else { continue };
            match (NamedCpu { name, changes: FeatureChanges::default() }).with(isa, &extensions) {
                Ok(named) => {
                    return Ok(Cpu::PLAIN.into_iter().find(|cpu| cpu.parts() == named).unwrap_or(Cpu::Named(named)));
                }
                Err(extension) => unknown = Some(extension),
            }
            known |= Features::of_isa(isa);
        }
        Err(CpuError(match unknown {
            Some(extension) => {
                format!("unknown extension `{extension}` of `{name}`; the known extensions are {}", list(known))
            }
            None => format!(
                "unknown processor `{name}`; the known processors are x86-64, x86-64-v2 to -v4, armv8-a to armv9.6-a, \
                 generic, native, and LLVM's names for those of AArch64 and of x86 with SSE2, such as neoverse-n1 and znver4"
            ),
        }))
    }
}

impl fmt::Display for Cpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = self.parts();
        f.write_str(parts.name)?;
        parts.named_as_removed().llvm_names().try_for_each(|name| write!(f, "+no{name}"))?;
        parts.named_as_added().llvm_names().try_for_each(|name| write!(f, "+{name}"))
    }
}
