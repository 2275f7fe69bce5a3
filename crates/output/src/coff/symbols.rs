//! How a module's symbols are linked on Windows, where nothing is interposed and there is no global offset table.

use super::Coff;
use crate::placement::{Placement, is_common, resolve};
use crate::{OutputError, Unit};
use chordal_base::symbol::{DllStorage, Globals, Linkage, SymbolInfo, SymbolKind, Visibility};
use chordal_base::{Symbol, Target};

/// The flags of a section have no room for more.
const MOST_ALIGN: u32 = 8192;
/// Microsoft's linker aligns a common variable by its size, up to this.
const MOST_COMMON_ALIGN: u32 = 32;

/// Decides, before any code is made, which symbols are near, and gives groups the one shape that COFF has for them.
pub fn prepare(globals: &mut Globals, target: Target) {
    let (coff, symbols) = (*Coff::of(target), &mut globals.symbols);
    let all = (0..symbols.len() as u32).map(Symbol);
    for symbol in all.clone() {
        let info = symbols.info_mut(symbol);
        let is_here = info.defined && info.linkage != Linkage::AvailableExternally;
        info.dll.take_if(|dll| is_here == (*dll == DllStorage::Import));
        // The linker gives a function from a DLL a stub. For a variable, MinGW's runtime patches a word with its address.
        let may_be_patched = coff == Coff::Gnu && info.kind == SymbolKind::Variable && !is_here && !info.dso_local;
        info.dso_local = info.dll != Some(DllStorage::Import) && !may_be_patched;
        let is_mergeable = matches!(info.linkage, Linkage::WeakOdr | Linkage::LinkOnceOdr) && info.section.is_none();
        if !is_here || !matches!(info.kind, SymbolKind::Function | SymbolKind::Variable) {
            info.comdat = None;
        } else if !info.is_local() && (info.comdat.is_some() || is_mergeable) {
            // GNU ld would keep every copy of a public symbol that does not lead a group.
            info.comdat = Some(info.name().into());
        }
    }
    for symbol in all {
        let leader = symbols[symbol].comdat.as_deref().and_then(|group| symbols.find(group));
        if leader.is_none_or(|leader| symbols[leader].is_local() || symbols[leader].comdat.is_none()) {
            symbols.info_mut(symbol).comdat = None;
        }
    }
    // These lists are run in the other direction than ELF's.
    globals.destructors.reverse();
    if coff == Coff::Gnu {
        globals.constructors.reverse();
    }
}

/// Refuses what the format cannot say.
pub(crate) fn check(unit: &Unit<'_>) -> Result<(), OutputError> {
    let refuse = |symbol, what: &str| Err(unit.error(symbol, format!("{what}, which is not supported on Windows")));
    if unit.globals.executable_stack {
        let cause = "an executable stack is not supported on Windows".into();
        return Err(OutputError::Failed { action: "write a module with trampolines", cause });
    }
    if let Some(code) = unit.functions.iter().find(|code| code.stack_maps.is_some()) {
        return refuse(code.symbol, "has stack maps");
    }
    let is_msvc = *Coff::of(unit.target) == Coff::Msvc;
    for (symbol, info) in unit.globals.symbols.iter() {
        let most_align = if is_msvc && info.linkage == Linkage::Common { MOST_COMMON_ALIGN } else { MOST_ALIGN };
        let is_in_tls = |name: &[u8]| name == b".tls" || name.starts_with(b".tls$");
        if matches!(info.kind, SymbolKind::Indirect { .. }) {
            return refuse(symbol, "is an indirect function");
        } else if info.defined && info.align > most_align {
            return refuse(symbol, &format!("is aligned to more than {most_align} bytes"));
        } else if info.tls.is_some() && (info.dll.is_some() || info.is_weak_reference()) {
            return refuse(symbol, "is thread-local and imported, exported or a weak reference");
        } else if info.tls.is_some() && info.section.as_deref().is_some_and(|name| !is_in_tls(name)) {
            return refuse(symbol, "is thread-local in a section other than `.tls`");
        } else if info.dll == Some(DllStorage::Export) && info.name().contains(&b'"') {
            return refuse(symbol, "is exported under a name with a quotation mark");
        }
    }
    Ok(())
}

/// How the linker treats a name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Binding {
    Local,
    Global,
    /// Another definition wins. Without one it means this module's, or null.
    Weak,
}

pub(crate) fn binding(unit: &Unit<'_>, placement: &Placement<'_>, symbol: Symbol) -> Binding {
    let info = &unit.globals.symbols[symbol];
    let home = resolve(unit, symbol).ok().and_then(|(target, _)| placement.homes[target].get());
    match info.linkage {
        Linkage::Internal | Linkage::Private => Binding::Local,
        Linkage::External | Linkage::AvailableExternally => Binding::Global,
        _ if home.is_some_and(|home| placement.sections[home].group.is_some()) => Binding::Global,
        _ => Binding::Weak,
    }
}

/// What the module tells the linker in the form of options. An assembler adds the alignments of common variables itself.
pub(crate) fn linker_options(unit: &Unit<'_>, with_alignments: bool) -> Vec<u8> {
    let coff = *Coff::of(unit.target);
    let mut options = Vec::new();
    let mut put = |option: &str, info: &SymbolInfo, rest: &str| {
        if !info.name().contains(&b'"') {
            options.extend([b" ", option.as_bytes(), b":\"", info.name(), b"\"", rest.as_bytes()].concat());
        }
    };
    for (symbol, info) in unit.globals.symbols.iter().filter(|(_, info)| info.is_exported()) {
        let is_data = || resolve(unit, symbol).is_ok_and(|it| unit.globals.symbols[it.0].kind == SymbolKind::Variable);
        match (coff, info.dll) {
            (Coff::Gnu, Some(DllStorage::Export)) => put("-export", info, if is_data() { ",data" } else { "" }),
            (Coff::Msvc, Some(DllStorage::Export)) => put("/EXPORT", info, if is_data() { ",DATA" } else { "" }),
            // A DLL that names no exports has all its public symbols for those.
            (Coff::Gnu, _) if info.visibility == Visibility::Hidden => put("-exclude-symbols", info, ""),
            _ => {}
        }
        if coff == Coff::Msvc && info.retain {
            put("/INCLUDE", info, "");
        }
    }
    for (symbol, data) in unit.globals.variables.iter().filter(|_| with_alignments && coff == Coff::Gnu) {
        let info = &unit.globals.symbols[*symbol];
        if is_common(info, data) {
            put("-aligncomm", info, &format!(",{}", info.align.ilog2()));
        }
    }
    options
}
