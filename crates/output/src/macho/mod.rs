//! Mach-O, the object format of Apple's systems.
//!
//! Its linkers keep, drop and move *atoms*: the stretches of a section between one symbol and the next. So whatever is
//! reached on its own has a symbol, and no distance between two atoms is known before the link. The jump table
//!
//! ```text
//! ltable:  .long Lcase - ltable
//! ```
//!
//! is thus a pair of relocations, which subtract the table's atom from the function's. A name that starts with `l`
//! makes an atom and stays out of the linked file; one that starts with `L` is the assembler's alone.

mod object;
mod relocations;
pub(crate) mod sections;

use crate::assembly::{Directives, MachODirectives};
use crate::file_format::FileFormat;
use crate::placement::{is_common, resolve};
use crate::section::Class;
use crate::{OutputError, Sparse, Unit};
use chordal_base::symbol::{Linkage, SymbolInfo, SymbolKind, VERBATIM_MARK};
use chordal_base::{InstructionSet, Target};
use sections::Specifier;
use std::borrow::Cow;

/// What the descriptor of a thread-local variable calls until the loader has replaced it.
pub(crate) const THREAD_BOOTSTRAP: &str = "__tlv_bootstrap";

/// A common symbol has four bits for the logarithm of its alignment.
const MOST_COMMON_ALIGN: u32 = 1 << 15;

pub(crate) struct MachO;

impl FileFormat for MachO {
    fn check(&self, unit: &Unit<'_>) -> Result<(), OutputError> {
        check(unit)
    }

    fn symbol_name<'a>(&self, name: &'a [u8]) -> Cow<'a, [u8]> {
        match name {
            [VERBATIM_MARK, rest @ ..] => rest.into(),
            _ => [b"_", name].concat().into(),
        }
    }

    fn section_name(&self, class: Class) -> Vec<u8> {
        sections::name(class).into()
    }

    fn class_of_name(&self, name: &[u8]) -> Option<Class> {
        Specifier::parse(name).ok()?.class()
    }

    fn own_section_name(&self, class: Class, _: &[u8]) -> Vec<u8> {
        self.section_name(class)
    }

    fn priority_section_name(&self, class: Class, _: u16) -> Vec<u8> {
        self.section_name(class)
    }

    fn has_groups(&self) -> bool {
        false
    }

    fn has_wide_eh_frame(&self) -> bool {
        true
    }

    fn write_object(&self, unit: &Unit<'_>) -> Result<Sparse, OutputError> {
        object::write(unit)
    }

    fn directives(&self) -> &'static dyn Directives {
        &MachODirectives
    }
}

/// The oldest release of macOS that an object says it is for. A linker takes it for any later one.
pub(crate) fn oldest_release(target: Target) -> (u16, u8) {
    if target.isa == InstructionSet::Aarch64 { (11, 0) } else { (10, 12) }
}

/// The name of what a thread-local variable starts as.
pub(crate) fn first_value_name(info: &SymbolInfo) -> Vec<u8> {
    [&*MachO.symbol_name(info.name()), b"$tlv$init"].concat()
}

/// Whether the linker keeps one of several definitions. That is also how it merges the members of a COMDAT group.
pub(crate) fn is_weak_definition(info: &SymbolInfo) -> bool {
    !info.is_local() && (info.linkage != Linkage::External || info.comdat.is_some())
}

/// Refuses what Mach-O cannot say.
fn check(unit: &Unit<'_>) -> Result<(), OutputError> {
    let globals = unit.globals;
    if globals.executable_stack {
        let cause = "macOS runs no code on the stack, as a trampoline needs".into();
        return Err(OutputError::Failed { action: "write the module", cause });
    }
    let refuse = |symbol, what: &str| Err(unit.error(symbol, format!("{what}, which is not supported in Mach-O")));
    if let Some(code) = unit.functions.iter().find(|code| code.stack_maps.is_some()) {
        return refuse(code.symbol, "has stack maps");
    }
    for entry in globals.constructors.iter().chain(&globals.destructors) {
        if entry.associated.is_some_and(|symbol| globals.symbols[symbol].comdat.is_some()) {
            return refuse(entry.function, "is to run only if the linker keeps a COMDAT group");
        }
    }
    let mut sizes = hashbrown::HashMap::new();
    for (symbol, data) in &globals.variables {
        let info = &globals.symbols[*symbol];
        if is_common(info, data) && info.align > MOST_COMMON_ALIGN {
            return refuse(*symbol, "is common and aligned to more than 32 KiB");
        }
        sizes.insert(*symbol, data.size);
    }
    sizes.extend(unit.functions.iter().map(|code| (code.symbol, code.bytes.len() as u64)));
    for (symbol, info) in globals.symbols.iter().filter(|&(symbol, info)| info.defined && unit.is_emitted(symbol)) {
        match info.kind {
            SymbolKind::Indirect { .. } => return refuse(symbol, "is an indirect function"),
            SymbolKind::Function if info.prefix.is_some() => return refuse(symbol, "has bytes before its code"),
            SymbolKind::Alias { .. } => {
                let (target, offset) = resolve(unit, symbol)?;
                if offset != 0 && sizes.get(&target).is_some_and(|&size| offset as u64 >= size) {
                    return refuse(symbol, "lies outside what it is an alias of");
                }
            }
            _ => {}
        }
        if let Some(name) = &info.section {
            if info.tls.is_some() {
                return refuse(symbol, "is thread-local and names its section");
            }
            let fault = |cause| unit.error(symbol, format!("is in the section `{}`, {cause}", name.escape_ascii()));
            Specifier::parse(name).map_err(fault)?;
        }
    }
    Ok(())
}
