//! COFF, the format of Windows: its names for sections, and what it makes of a module's symbols.
//!
//! GNU ld tells the sections of a COMDAT by their names, as in `.text$f` and `.pdata$f`, and Microsoft's linker by
//! the section that each is associated with. The two flavours differ in that, and in how constructors are found.

mod object;
mod symbols;
pub(crate) mod unwind;

pub use symbols::prepare;
pub(crate) use symbols::{Binding, binding, check, linker_options};

use crate::assembly::{CoffDirectives, Directives};
use crate::file_format::FileFormat;
use crate::placement::{Placement, SectionId};
use crate::section::{Class, Section, Traits};
use crate::{OutputError, Sparse, Unit};
use ::object::pe;
use chordal_base::{Abi, Symbol, Target};
use chordal_mach::RelocKind;

/// Holds options for the linker.
pub(crate) const OPTIONS_SECTION: &str = ".drectve";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Coff {
    Gnu,
    Msvc,
}

/// How the linker decides whether to keep a section.
#[derive(Clone, Copy)]
pub(crate) enum Comdat {
    None,
    /// It keeps one of those that define this symbol.
    Of(Symbol),
    /// It keeps one of those with the section's name.
    ByName,
    /// It keeps it if it keeps the section of this symbol.
    With(Symbol),
}

/// Whether a relocation is for a word with an address: an entry of the import table, or else one of the object's own.
pub(crate) fn reads_slot(kind: RelocKind) -> bool {
    matches!(kind, RelocKind::Slot32 | RelocKind::SlotLoad32 | RelocKind::SlotBranch32)
}

impl Coff {
    pub const fn of(target: Target) -> &'static Coff {
        if matches!(target.abi, Abi::Win64Msvc) { &Coff::Msvc } else { &Coff::Gnu }
    }

    /// [`prepare`] has made each group that of a symbol of its name.
    pub fn comdat(self, unit: &Unit<'_>, placement: &Placement<'_>, id: SectionId) -> Comdat {
        let section = &placement.sections[id];
        let Some(leader) = section.group.and_then(|group| unit.globals.symbols.find(group)) else {
            return Comdat::None;
        };
        let is_for_leader = |class| section.name == self.own_section_name(class, unit.globals.symbols[leader].name());
        if placement.homes[leader] == id {
            Comdat::Of(leader)
        } else if self == Coff::Gnu && (is_for_leader(Class::Unwind) || is_for_leader(Class::ExceptionTable)) {
            Comdat::ByName
        } else {
            Comdat::With(leader)
        }
    }

    /// All but those for its alignment and its group.
    pub fn flags(self, section: &Section<'_>) -> pe::SectionFlags {
        // The loader fills in addresses before it protects anything.
        let is_constant =
            section.name.starts_with(b".rdata") || (self == Coff::Msvc && section.name.starts_with(b".CRT$"));
        let contents = match section.class {
            _ if section.name == OPTIONS_SECTION.as_bytes() => {
                return pe::IMAGE_SCN_LNK_INFO | pe::IMAGE_SCN_LNK_REMOVE;
            }
            _ if section.has(Traits::EXECUTABLE) => pe::IMAGE_SCN_CNT_CODE | pe::IMAGE_SCN_MEM_EXECUTE,
            Class::Zero => pe::IMAGE_SCN_CNT_UNINITIALIZED_DATA,
            Class::Debug(_) => pe::IMAGE_SCN_CNT_INITIALIZED_DATA | pe::IMAGE_SCN_MEM_DISCARDABLE,
            _ => pe::IMAGE_SCN_CNT_INITIALIZED_DATA,
        };
        let readable = contents | pe::IMAGE_SCN_MEM_READ;
        if section.has(Traits::WRITABLE) && !is_constant { readable | pe::IMAGE_SCN_MEM_WRITE } else { readable }
    }
}

impl FileFormat for Coff {
    fn section_name(&self, class: Class) -> Vec<u8> {
        match (class, self) {
            (Class::Text, _) => ".text",
            (Class::Data, _) => ".data",
            (Class::Zero, _) => ".bss",
            // The linker sorts by what follows the `$`, and the C runtime marks the end with `.tls$ZZZ`.
            (Class::ThreadData, _) => ".tls$",
            (Class::ThreadZero, _) => ".tls$0",
            (Class::Unwind, _) => ".pdata",
            (Class::ExceptionTable, _) => ".xdata",
            (Class::Constructors | Class::EarlyConstructors, Coff::Gnu) => ".ctors",
            (Class::Constructors | Class::EarlyConstructors, Coff::Msvc) => ".CRT$XCU",
            (Class::Destructors, Coff::Gnu) => ".dtors",
            (Class::Destructors, Coff::Msvc) => ".CRT$XTX",
            (Class::Debug(id), _) => id.name(),
            _ => ".rdata",
        }
        .into()
    }

    fn class_of_name(&self, name: &[u8]) -> Option<Class> {
        match name.split(|&byte| byte == b'$').next()? {
            b".text" => Some(Class::Text),
            b".data" => Some(Class::Data),
            b".bss" => Some(Class::Zero),
            b".tls" => Some(Class::ThreadData),
            _ => None,
        }
    }

    fn own_section_name(&self, class: Class, owner: &[u8]) -> Vec<u8> {
        [&self.section_name(class), &b"$"[..], owner].concat()
    }

    fn priority_section_name(&self, class: Class, priority: u16) -> Vec<u8> {
        let reversed = u16::MAX - priority;
        match (self, class, priority) {
            (Coff::Gnu, Class::Destructors, _) => format!(".dtors.{reversed:05}"),
            (Coff::Gnu, ..) => format!(".ctors.{reversed:05}"),
            (Coff::Msvc, Class::Destructors, _) => format!(".CRT$XTY{reversed:05}"),
            // These two are the `init_seg` of the compiler and of libraries.
            (Coff::Msvc, _, 200) => ".CRT$XCC".into(),
            (Coff::Msvc, _, 400) => ".CRT$XCL".into(),
            (Coff::Msvc, _, ..200) => format!(".CRT$XCA{priority:05}"),
            (Coff::Msvc, _, 201..400) => format!(".CRT$XCC{priority:05}"),
            (Coff::Msvc, ..) => format!(".CRT$XCT{priority:05}"),
        }
        .into()
    }

    fn has_eh_frame(&self) -> bool {
        false
    }

    fn write_object(&self, unit: &Unit<'_>) -> Result<Sparse, OutputError> {
        symbols::check(unit)?;
        object::write(*self, unit)
    }

    fn directives(&self) -> &'static dyn Directives {
        &CoffDirectives
    }
}
