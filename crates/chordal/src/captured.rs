//! Exported names that would capture a helper.
//!
//! A linker binds every reference to `fmod` to the one public `fmod` of the program. That is meant if the module is a C
//! library, but not if its `fmod` is a variable or another language's function. Local names are no such danger, since
//! the outputs keep them apart, and neither is any name in memory.

use crate::Error;
use chordal_ir::symbol::{SymbolKind, Symbols};
use chordal_ir::{Attributes, Module, Signature, Symbol};
use chordal_mach::{Anchor, Code};

/// The helpers that the module's code must not refer to.
pub(crate) struct Captured(Vec<Symbol>);

/// Each helper whose name the module exports, and that export.
fn exported_helpers(symbols: &Symbols) -> impl Iterator<Item = (Symbol, Symbol)> {
    let pairs = symbols.iter().filter_map(|(helper, _)| Some((helper, symbols.namesake(helper)?)));
    pairs.filter(|&(_, own)| symbols[own].is_exported())
}

impl Captured {
    /// Finds the captured helpers among those that are declared, and has the functions do without them where they can.
    pub fn avoid(module: &mut Module) -> Captured {
        let (symbols, mut captured) = (&module.globals.symbols, Vec::new());
        for (helper, own) in exported_helpers(symbols) {
            let name = symbols[own].name();
            let can_serve = match module.functions.iter().find(|function| function.symbol == own) {
                Some(function) => could_be(name, &function.signature),
                None => (symbols[own].kind == SymbolKind::Variable) == (symbols[helper].kind == SymbolKind::Variable),
            };
            if !can_serve {
                captured.push(helper);
            }
        }
        if captured.iter().any(|&helper| is_block_function(symbols[helper].link_name())) {
            module.functions.iter_mut().for_each(|function| function.attributes |= Attributes::NO_LIBRARY);
        }
        Captured(captured)
    }

    pub fn check(&self, module: &Module, code: &Code) -> Result<(), Error> {
        let symbols = &module.globals.symbols;
        let is_used = |&&helper: &&Symbol| code.relocs.iter().any(|reloc| reloc.target == Anchor::Symbol(helper));
        let Some(&helper) = self.0.iter().find(is_used) else { return Ok(()) };
        let name = symbols[helper].link_name().escape_ascii();
        Err(Error::Unsupported {
            function: symbols[code.symbol].display_name().into_owned(),
            cause: format!(
                "it needs the C runtime's `{name}`, but the module exports something else of that name; \
                 rename that, or make it internal"
            ),
        })
    }
}

fn is_block_function(name: &[u8]) -> bool {
    matches!(name, b"memcpy" | b"memmove" | b"memset")
}

/// Whether a function could be the C runtime's of this name.
fn could_be(name: &[u8], signature: &Signature) -> bool {
    if is_block_function(name) {
        return signature.params.len() == 3 && signature.params.iter().all(|param| !param.ty.is_float());
    }
    // No program has a name with an underscore in front by chance, and the others are mathematical functions.
    name.starts_with(b"_") || signature.params.first().is_some_and(|param| param.ty.is_float())
}
