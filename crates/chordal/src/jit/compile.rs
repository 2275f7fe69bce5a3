//! From a module to code that is ready to be installed.

use super::escape::{self, Escapes};
use super::interface::{self, Kind, Uses};
use super::positions::{FileNames, Positions};
use super::version::Details;
use super::{Jit, names::Name};
use crate::{Compiler, DebugInfo, Error, Level, Options};
use chordal_ir::symbol::{Linkage, SymbolInfo, SymbolKind};
use chordal_ir::{self as ir, Symbol};
use chordal_mach::Code;
use chordal_output::jit::{self as loader, Layout};
use std::sync::{Mutex, PoisonError};

/// A module's machine code, which has no address yet. [`Jit::install`] loads it.
pub struct CompiledModule {
    /// It has no functions any more.
    pub(super) module: ir::Module,
    pub(super) functions: Vec<Code>,
    /// One for each function.
    pub(super) details: Vec<Option<Box<Details>>>,
    pub(super) layout: Layout,
    /// By ascending symbol.
    pub(super) exports: Vec<Export>,
    pub(super) uses: Uses,
    pub(super) escapes: Escapes,
}

impl std::fmt::Debug for CompiledModule {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let names = self.exports.iter().map(|export| self.module.globals.symbols[export.symbol].display_name());
        f.debug_tuple("CompiledModule").field(&names.collect::<Vec<_>>()).finish()
    }
}

/// A symbol that a module defines for others.
pub(super) struct Export {
    pub symbol: Symbol,
    pub kind: Kind,
    /// It is a function with a body of its own, which is called through an entry.
    pub is_replaceable: bool,
    /// It gives way to an earlier definition.
    pub is_weak: bool,
}

/// The compilers that are not in use. Each keeps its tables warm from one module to the next.
pub(super) struct Compilers {
    pub options: Options,
    #[allow(clippy::vec_box)]
    idle: Mutex<Vec<Box<Compiler>>>,
}

impl Compilers {
    pub fn new(compiler: Compiler) -> Compilers {
        Compilers { options: compiler.driver.options.clone(), idle: Mutex::new(vec![Box::new(compiler)]) }
    }

    fn compile(&self, module: &mut ir::Module, level: Level) -> Result<Vec<Code>, Error> {
        let idle = || self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        let found = idle().extract_if(.., |compiler| compiler.driver.options.level == level).next();
        let mut compiler = match found {
            Some(compiler) => compiler,
            None => Box::new(Compiler::new(Options { level, ..self.options.clone() })?),
        };
        let functions = compiler.compile_for_memory(module);
        idle().push(compiler);
        functions
    }
}

impl CompiledModule {
    pub(super) fn new(jit: &Jit, mut module: ir::Module, level: Level) -> Result<CompiledModule, Error> {
        loader::prepare(&mut module.globals);
        module.shared_library = true;
        // One indirect call, which loading points at the word of the callee's entry, beats a call and an indirect jump.
        module.no_plt |= module.target.isa == ir::InstructionSet::X86_64;
        let mut exports = exports(&module);
        let is_known = drop_known_definitions(jit, &mut module, &mut exports)?;
        interface::disown_library(&mut module, &is_known);
        for export in exports.iter().filter(|export| export.is_replaceable || export.is_weak) {
            // Whose definition counts is decided later, so references go through the table.
            let info = module.globals.symbols.info_mut(export.symbol);
            info.dso_local = false;
            if export.is_replaceable {
                // The optimiser assumes nothing about a weak function.
                info.linkage = Linkage::Weak;
            }
        }
        let (uses, escapes) = (Uses::of(&module), escape::separate(&mut module));
        let compilers = &jit.0.compilers;
        if !module.files.is_empty() && compilers.options.debug_info != DebugInfo::Never {
            // Positions come from the rows of the debug information.
            module.descriptions.get_or_insert_default();
        }
        let mut functions = compilers.compile(&mut module, level)?;
        let mut files = FileNames::default();
        let describe =
            |code: &mut Code| Details::new(Positions::new(&module, code, &mut files), code.stack_maps.take());
        let details = functions.iter_mut().map(describe).collect();
        let layout = Layout::new(&crate::compiler::unit(&module, &functions))?;
        Ok(CompiledModule { module, functions, details, layout, exports, uses, escapes })
    }
}

fn exports(module: &ir::Module) -> Vec<Export> {
    let signatures = interface::signatures(module);
    let export = |(symbol, info): (Symbol, &SymbolInfo)| Export {
        symbol,
        kind: Kind::of(module, &signatures, symbol),
        is_replaceable: signatures[symbol.index()].is_some(),
        is_weak: info.linkage != Linkage::External && matches!(info.kind, SymbolKind::Function | SymbolKind::Variable),
    };
    let is_export = |info: &SymbolInfo| info.is_exported() && !matches!(info.kind, SymbolKind::Label { .. });
    module.globals.symbols.iter().filter(|(_, info)| is_export(info)).map(export).collect()
}

/// Turns the weak definitions that the JIT has already into references, which saves compiling them. Says of each symbol
/// whether the JIT has its name.
fn drop_known_definitions(jit: &Jit, module: &mut ir::Module, exports: &mut Vec<Export>) -> Result<Vec<bool>, Error> {
    let (names, symbols) = (jit.names(), &mut module.globals.symbols);
    for export in exports.iter() {
        if export.gives_way(&symbols[export.symbol], names.get(symbols[export.symbol].name()))? {
            let info = symbols.info_mut(export.symbol);
            (info.defined, info.dso_local, info.linkage) = (false, false, Linkage::External);
        }
    }
    let is_known = |info: &SymbolInfo| !info.defined && names.get(info.name()).is_some();
    let is_known = symbols.iter().map(|(_, info)| is_known(info)).collect();
    drop(names);
    exports.retain(|export| symbols[export.symbol].defined);
    module.functions.retain(|function| symbols[function.symbol].defined);
    module.globals.variables.retain(|&(symbol, _)| symbols[symbol].defined);
    Ok(is_known)
}

impl Export {
    /// Whether what the JIT has under its name counts instead.
    pub fn gives_way(&self, info: &SymbolInfo, known: Option<&Name>) -> Result<bool, Error> {
        match known {
            Some(known @ (Name::Host(..) | Name::Function(_) | Name::Fixed(..))) if self.is_weak => {
                interface::check_kind(info, &known.kind(), &self.kind).map(|()| true)
            }
            _ => Ok(false),
        }
    }
}
