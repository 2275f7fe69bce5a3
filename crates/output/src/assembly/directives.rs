//! The lines of assembly text that depend on the object format.

use super::Writer;
use super::text::{Addend, put_line};
use crate::OutputError;
use crate::placement::SectionId;
use chordal_base::Symbol;
use chordal_base::symbol::Data;
use chordal_mach::{Cfi, Code};
use gimli::write::CallFrameInstruction;

/// What a symbol names.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Function,
    Variable,
    IndirectFunction,
}

pub(crate) trait Directives {
    /// What starts a name that the assembler keeps to itself.
    fn local_prefix(&self) -> &'static str;

    /// What starts such a name of data or of a function, which a linker that cuts sections at symbols must see.
    fn atom_prefix(&self) -> &'static str {
        self.local_prefix()
    }

    /// The first lines of the file.
    fn begin_file(&self, writer: &mut Writer<'_>) -> Result<(), OutputError>;

    fn end_file(&self, writer: &mut Writer<'_>);

    fn section(&self, writer: &mut Writer<'_>, section: SectionId);

    /// Gives a symbol that is about to be defined its binding, visibility and type.
    fn declare(&self, writer: &mut Writer<'_>, symbol: Symbol, kind: Kind);

    /// Gives a symbol that the text mentions, but does not define, its attributes.
    fn refer(&self, writer: &mut Writer<'_>, symbol: Symbol);

    /// Leaves a variable for the linker to place.
    fn common(&self, writer: &mut Writer<'_>, symbol: Symbol, size: u64);

    /// Defines a variable in its section, with [`Writer::data`].
    fn variable(&self, writer: &mut Writer<'_>, symbol: Symbol, data: &Data) -> Result<(), OutputError>;

    /// Defines a symbol that has been declared as another's address plus `offset`.
    fn alias(&self, writer: &mut Writer<'_>, symbol: Symbol, target: Symbol, offset: i64) {
        put_line!(writer, "\t.set ", symbol, ",", target, Addend(offset));
    }

    /// Follows the labels at the start of a function.
    fn begin_function(&self, writer: &mut Writer<'_>, code: &Code);

    /// A change to the unwind rules, and the same in DWARF's terms.
    fn unwind(&self, writer: &mut Writer<'_>, _: Cfi, rule: CallFrameInstruction) {
        writer.unwind_rule(rule);
    }

    /// Follows the label at the end of a function.
    fn end_function(&self, writer: &mut Writer<'_>, code: &Code);

    /// A word of debug information that holds an offset in a debug section.
    fn section_offset(&self, writer: &mut Writer<'_>, directive: &str, section: gimli::SectionId, offset: i64) {
        put_line!(writer, directive, section.name(), Addend(offset));
    }

    /// A word of debug information by which a debugger finds a thread-local variable.
    fn thread_offset(&self, writer: &mut Writer<'_>, directive: &str, symbol: Symbol, addend: i64);
}
