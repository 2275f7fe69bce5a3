//! Variables, aliases and indirect functions, and the linkage and placement that they share with functions.

use super::attributes::{FunctionAttributes, Text};
use super::fault::{Result, fail, unsupported};
use super::scope::{GlobalId, Scope, checked_name};
use chordal_ir::symbol::{Data, DllStorage, Initializer, Linkage, SymbolInfo, SymbolKind, TlsModel, Visibility};
use chordal_ir::{Module, Symbol, Target};

/// What is said of a symbol, apart from its kind and contents.
#[derive(Default)]
pub struct Properties {
    pub linkage: Linkage,
    pub visibility: Visibility,
    pub dso_local: bool,
    pub dll: Option<DllStorage>,
    pub unnamed_address: bool,
    pub tls: Option<TlsModel>,
    pub align: Option<u32>,
    section: Option<Box<[u8]>>,
    comdat: Option<Box<[u8]>>,
}

impl Properties {
    pub fn set_section(&mut self, name: &[u8], at: usize) -> Result<()> {
        self.section = Some(checked_name(name, "section", at)?).filter(|name| !name.is_empty());
        Ok(())
    }

    /// A group that [`is_merged_comdat`] says no to is no group.
    pub fn set_comdat(&mut self, name: &[u8], is_merged: bool, at: usize) -> Result<()> {
        if name.is_empty() || memchr::memchr(0, name).is_some() {
            return fail(at, "a COMDAT's name cannot be empty or hold a NUL byte");
        }
        self.comdat = is_merged.then(|| name.into());
        Ok(())
    }

    /// Puts a symbol that has no section in the one that an attribute gives, and says whether that was done.
    pub(super) fn take_section(&mut self, attributes: &FunctionAttributes, which: Text) -> Result<bool> {
        let Some((name, at)) = attributes.text(which).filter(|_| self.section.is_none()) else { return Ok(false) };
        self.set_section(name, at).map(|()| self.section.is_some())
    }

    /// A declaration leaves alone a symbol that is defined under another spelling of its name.
    pub(super) fn apply(self, defined: bool, info: &mut SymbolInfo, target: Target, at: usize) -> Result<()> {
        if let Some(storage) = self.dll.filter(|_| !target.abi.is_windows()) {
            let word = if storage == DllStorage::Import { "dllimport" } else { "dllexport" };
            return unsupported(at, "storage class", word);
        }
        if info.defined {
            return if defined { fail(at, format!("`@{}` is defined twice", info.display_name())) } else { Ok(()) };
        }
        info.defined = defined;
        info.linkage = self.linkage;
        info.visibility = self.visibility;
        info.dso_local = self.dso_local;
        info.dll = self.dll;
        info.unnamed_address = self.unnamed_address;
        info.tls = self.tls;
        info.align = self.align.unwrap_or(1);
        info.section = self.section;
        info.comdat = self.comdat;
        Ok(())
    }
}

/// The table of the kinds of COMDAT: whether the linker keeps only one group of a name.
pub fn is_merged_comdat(kind: &[u8], at: usize) -> Result<bool> {
    match kind {
        b"any" => Ok(true),
        b"nodeduplicate" => Ok(false),
        _ => unsupported(at, "kind of COMDAT", kind.escape_ascii()),
    }
}

/// An alignment in bytes. LLVM's largest is one bit too wide, and stands for "any".
#[inline]
pub fn alignment(bytes: u64, at: usize) -> Result<u32> {
    if bytes.is_power_of_two() {
        Ok(bytes.min(1 << 31) as u32)
    } else {
        fail(at, "an alignment must be a power of two")
    }
}

/// What stands behind a symbol that is no function.
pub enum Meaning {
    External,
    /// With the alignment of its type.
    Data(Data, u32),
    Alias(Symbol, i64),
    Indirect(Symbol),
}

pub struct Variable<'a> {
    pub symbol: Symbol,
    pub properties: Properties,
    pub meaning: Meaning,
    pub is_constant: bool,
    /// Something outside the module writes it.
    pub is_initialized_elsewhere: bool,
    pub attributes: &'a FunctionAttributes,
    pub at: usize,
}

impl Variable<'_> {
    pub fn define(self, module: &mut Module) -> Result<()> {
        let Variable { symbol, mut properties, meaning, is_initialized_elsewhere, attributes, at, .. } = self;
        let is_constant = self.is_constant && !is_initialized_elsewhere;
        let (defined, mut zero_fill) = (!matches!(meaning, Meaning::External), false);
        let kind = match meaning {
            Meaning::External => SymbolKind::Variable,
            Meaning::Alias(target, offset) => SymbolKind::Alias { target, offset },
            Meaning::Indirect(resolver) => SymbolKind::Indirect { resolver },
            Meaning::Data(data, align) => {
                properties.align.get_or_insert(align);
                if properties.tls.is_none() && properties.linkage != Linkage::Common {
                    let section = kind_of_section(&data, is_constant);
                    zero_fill = properties.take_section(attributes, section)? && section == Text::ZeroSection;
                }
                module.globals.variables.push((symbol, data));
                SymbolKind::Variable
            }
        };
        let info = module.globals.symbols.info_mut(symbol);
        if !info.defined {
            info.kind = kind;
            info.constant = is_constant;
            info.zero_fill = zero_fill;
            info.used |= is_initialized_elsewhere;
        }
        properties.apply(defined, info, module.target, at)
    }
}

/// The attribute that gives the section of such a variable.
fn kind_of_section(data: &Data, is_constant: bool) -> Text {
    match is_constant {
        true if data.needs_relocation() => Text::RelocatedSection,
        true => Text::ConstantSection,
        false if data.is_zero() => Text::ZeroSection,
        false => Text::DataSection,
    }
}

/// Checks an alias or an indirect function, once all are defined.
pub fn check_target(id: GlobalId, scope: &Scope, module: &Module, at: usize) -> Result<()> {
    if scope.symbol(id).is_some_and(|symbol| module.globals.symbols.leads_nowhere(symbol)) {
        return fail(at, format!("`{}` must lead to a definition in this module", scope.display(id)));
    }
    Ok(())
}

/// One of the arrays that LLVM gives a meaning to.
#[derive(Clone, Copy)]
pub enum Special {
    /// Of `{ i32 priority, ptr function, ptr associated }`.
    Initializers {
        at_exit: bool,
    },
    /// Of symbols to keep, which the linker may have to `retain` too.
    Used {
        retain: bool,
    },
    Harmless,
}

impl Special {
    pub fn of(id: GlobalId, scope: &Scope, at: usize) -> Result<Special> {
        Ok(match scope.name(id) {
            b"llvm.global_ctors" => Special::Initializers { at_exit: false },
            b"llvm.global_dtors" => Special::Initializers { at_exit: true },
            b"llvm.used" => Special::Used { retain: true },
            b"llvm.compiler.used" => Special::Used { retain: false },
            b"llvm.global.annotations" => Special::Harmless,
            _ => return unsupported(at, "variable", scope.display(id)),
        })
    }
}

pub fn add_initializer(at_exit: bool, priority: u64, [function, associated]: [Option<Symbol>; 2], module: &mut Module) {
    let list = if at_exit { &mut module.globals.destructors } else { &mut module.globals.constructors };
    let priority = u16::try_from(priority).unwrap_or(u16::MAX);
    list.extend(function.map(|function| Initializer { function, priority, associated }));
}

pub fn mark_used(symbol: Option<Symbol>, retain: bool, module: &mut Module) {
    if let Some(info) = symbol.map(|symbol| module.globals.symbols.info_mut(symbol)) {
        info.used = true;
        info.retain |= retain;
    }
}
