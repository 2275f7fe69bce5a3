//! Chordal's output: objects, assembly files, unwind tables, DWARF and the JIT.
//!
//! All three outputs start from a [`Unit`], and agree on which section holds what. An object and the JIT also share the
//! sections' bytes: the one writes their relocations down, and the other applies them.

mod assembly;
mod coff;
mod contents;
mod dwarf;
mod elf;
mod exception_table;
mod file_format;
mod format;
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
pub mod jit;
mod macho;
mod placement;
mod section;
mod sparse;
mod unwind;

pub use assembly::{write_assembled, write_assembly};
pub use coff::prepare as prepare_for_coff;
pub use dwarf::SourceInfo;
pub use file_format::write_object;
pub use format::{AARCH64_EXTENSIONS, elf_relocation};
pub use sparse::Sparse;

use chordal_base::symbol::{Globals, Linkage, SymbolInfo};
use chordal_base::{Symbol, Target};
use chordal_mach::{Code, Isa};

/// A compiled module.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Unit<'a> {
    pub target: Target,
    pub isa: &'a dyn Isa,
    pub globals: &'a Globals,
    /// In the order in which they are written.
    pub functions: &'a [Code],
    /// Give each function a section of its own.
    pub function_sections: bool,
    /// Give each variable a section of its own.
    pub data_sections: bool,
    /// Put variables that are all zero among the others.
    pub zeros_as_data: bool,
    /// With this, the output has debug information.
    pub source: Option<SourceInfo<'a>>,
}

impl<'a> Unit<'a> {
    pub fn new(target: Target, isa: &'a dyn Isa, globals: &'a Globals, functions: &'a [Code]) -> Unit<'a> {
        Unit {
            target,
            isa,
            globals,
            functions,
            function_sections: false,
            data_sections: false,
            zeros_as_data: false,
            source: None,
        }
    }

    /// Whether it holds assembly text that is not encoded, so that only [`write_assembly`] can write it.
    pub fn needs_assembler(&self) -> bool {
        !self.globals.assembly.trim().is_empty() || self.functions.iter().any(Code::needs_assembler)
    }

    fn is_emitted(&self, symbol: Symbol) -> bool {
        self.globals.symbols[symbol].linkage != Linkage::AvailableExternally
    }

    /// The symbol that a linker takes this one for: a helper is the module's own public symbol of its name, if there is one.
    fn linked_as(&self, symbol: Symbol) -> Symbol {
        let symbols = &self.globals.symbols;
        symbols.namesake(symbol).filter(|&own| !symbols[own].is_local() && symbols[own].tls.is_none()).unwrap_or(symbol)
    }

    #[cold]
    fn error(&self, symbol: Symbol, problem: impl Into<String>) -> OutputError {
        OutputError::about(&self.globals.symbols[symbol], problem)
    }
}

/// Why a unit cannot be written or loaded.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum OutputError {
    #[error("`{name}` {problem}")]
    Symbol { name: String, problem: String },
    #[error("the module holds assembly outside its functions, which only the system's assembler can encode")]
    NeedsAssembler,
    #[error("code for {0} cannot run on this machine")]
    NotHost(Target),
    #[error("cannot {action}: {cause}")]
    Failed { action: &'static str, cause: String },
}

impl OutputError {
    #[cold]
    fn about(symbol: &SymbolInfo, problem: impl Into<String>) -> OutputError {
        OutputError::Symbol { name: symbol.display_name().into_owned(), problem: problem.into() }
    }

    fn failed<E: ToString>(action: &'static str) -> impl FnOnce(E) -> OutputError {
        move |cause| OutputError::Failed { action, cause: cause.to_string() }
    }
}
