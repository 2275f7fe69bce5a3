//! What differs between object formats. Each is one implementation of [`FileFormat`], and one of [`Directives`].

use crate::assembly::Directives;
use crate::section::Class;
use crate::{OutputError, Sparse, Unit};
use chordal_base::{ObjectFormat, Target};
use std::borrow::Cow;

pub(crate) trait FileFormat {
    /// Refuses what the format cannot say.
    fn check(&self, _: &Unit<'_>) -> Result<(), OutputError> {
        Ok(())
    }

    /// What the linker calls a symbol of C.
    fn symbol_name<'a>(&self, name: &'a [u8]) -> Cow<'a, [u8]> {
        name.into()
    }

    fn section_name(&self, class: Class) -> Vec<u8>;

    /// The class that the name of a custom section implies.
    fn class_of_name(&self, name: &[u8]) -> Option<Class>;

    /// The name of a section that holds only what belongs to `owner`.
    fn own_section_name(&self, class: Class, owner: &[u8]) -> Vec<u8>;

    /// The name of the section of the constructors or destructors that name this priority.
    fn priority_section_name(&self, class: Class, priority: u16) -> Vec<u8>;

    /// Whether the linker keeps or drops sections, and groups of them. If not, it cuts sections at their symbols.
    fn has_groups(&self) -> bool {
        true
    }

    /// Whether unwind rules are DWARF's. If not, the format adds its own, and the exception tables with them.
    fn has_eh_frame(&self) -> bool {
        true
    }

    /// Whether those rules hold distances of 64 bits, and reach a personality routine through the linker's own table.
    fn has_wide_eh_frame(&self) -> bool {
        false
    }

    fn write_object(&self, unit: &Unit<'_>) -> Result<Sparse, OutputError>;

    fn directives(&self) -> &'static dyn Directives;
}

pub(crate) fn of(target: Target) -> &'static dyn FileFormat {
    match target.format {
        ObjectFormat::Elf => &crate::format::Elf,
        ObjectFormat::Coff => crate::coff::Coff::of(target),
        ObjectFormat::MachO => &crate::macho::MachO,
    }
}

/// The unit as an object file.
pub fn write_object(unit: &Unit<'_>) -> Result<Sparse, OutputError> {
    of(unit.target).write_object(unit)
}
