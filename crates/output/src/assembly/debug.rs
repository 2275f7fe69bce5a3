//! Debug information in assembly: `.file` and `.loc` for the assembler's line table, and the other sections as data.

use super::Writer;
use super::text::{Addend, Quoted, put_line};
use crate::OutputError;
use crate::dwarf::{self, Files, Reader, Reference, Referent};
use crate::exception_table::Point;
use crate::section::Class;
use chordal_mach::debug::{Description, Row};
use gimli::SectionId;

/// The number of the unit's own file.
fn first_file(target: chordal_base::Target) -> u32 {
    (dwarf::version(target) < 5).into()
}

impl Writer<'_> {
    pub(super) fn file_table(&mut self) {
        let Some(source) = self.unit.source else { return };
        let files = self.files.insert(Files::new(&self.unit, source));
        let first = first_file(self.unit.target);
        for (number, name) in (first..).zip(&files.names) {
            match number {
                0 => put_line!(self, "\t.file 0 ", Quoted(&files.directory), " ", Quoted(name)),
                _ => put_line!(self, "\t.file ", number, " ", Quoted(name)),
            }
        }
    }

    pub(super) fn row(&mut self, description: &Description, row: &Row) {
        let (Some(source), Some(files)) = (self.unit.source, &self.files) else { return };
        let location = dwarf::location_of(source.descriptions, description, row.line);
        let (file, end) = (
            first_file(self.unit.target) + files.number(location.file),
            if row.ends_prologue { " prologue_end" } else { "" },
        );
        let is_statement = u8::from(row.starts_statement);
        put_line!(self, "\t.loc ", file, " ", location.line, " ", location.column, end, " is_stmt ", is_statement);
    }

    pub(super) fn debug_sections(&mut self) -> Result<(), OutputError> {
        for section in dwarf::write(&self.unit, Reader::Assembler)? {
            let home = self.placement.plain(Class::Debug(section.id));
            self.enter(home, 1);
            if section.id == SectionId::DebugLine {
                continue;
            }
            let mut written = 0;
            for reference in &section.references {
                self.bytes(&section.bytes[written..reference.offset]);
                self.reference(reference);
                written = reference.offset + usize::from(reference.size);
            }
            self.bytes(&section.bytes[written..]);
        }
        Ok(())
    }

    fn reference(&mut self, &Reference { size, to, addend, .. }: &Reference) {
        let directive = if size == 8 { "\t.quad " } else { "\t.long " };
        if let Referent::Function(function) | Referent::Label(function, _) = to {
            self.speller.function = function;
        }
        match to {
            Referent::Function(_) => put_line!(self, directive, Point::Start, Addend(addend)),
            Referent::Label(_, label) => put_line!(self, directive, label, Addend(addend)),
            Referent::Symbol(symbol) => put_line!(self, directive, symbol, Addend(addend)),
            Referent::Section(id) => self.directives.section_offset(self, directive, id, addend),
            Referent::ThreadLocal(symbol) => self.directives.thread_offset(self, directive, symbol, addend),
        }
    }
}
