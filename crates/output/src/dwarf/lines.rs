//! The line table and its files.

use super::{Builder, Described, Reader, SourceInfo};
use crate::Unit;
use chordal_base::debug::{Datum, Descriptions, Location, dw};
use chordal_mach::debug::{Description, Line};
use gimli::LineEncoding;
use gimli::write::{FileId, LineProgram, LineString};
use hashbrown::HashMap;

/// The files as the line table numbers them. The first is the unit's own.
pub(crate) struct Files {
    pub directory: Vec<u8>,
    /// Relative to `directory`, or absolute. No two are equal.
    pub names: Vec<Vec<u8>>,
    /// The number of each of the module's files.
    numbers: Vec<u32>,
    ids: Vec<FileId>,
}

/// A name as a string of DWARF can hold it.
pub(super) fn text(name: &[u8]) -> Vec<u8> {
    name.iter().map(|&byte| if byte == 0 { b'?' } else { byte }).collect()
}

impl Files {
    pub fn new(unit: &Unit<'_>, SourceInfo { descriptions, files }: SourceInfo<'_>) -> Files {
        let given = |name| match descriptions[Descriptions::UNIT].get(name) {
            Some(Datum::Text(text)) if !text.is_empty() => Some(&**text),
            _ => None,
        };
        let directory = text(given(dw::DW_AT_comp_dir).unwrap_or(b"."));
        let own = given(dw::DW_AT_name).unwrap_or(files.first().unwrap_or(&unit.globals.source_name).as_bytes());
        let (mut names, mut known) = (Vec::new(), HashMap::new());
        let mut number = |path: &[u8]| {
            let relative = path.strip_prefix(&directory[..]).and_then(|rest| rest.strip_prefix(b"/")).unwrap_or(path);
            *known.entry(text(if relative.is_empty() { b"?" } else { relative })).or_insert_with_key(|name| {
                names.push(name.clone());
                names.len() as u32 - 1
            })
        };
        number(own);
        let numbers = files.iter().map(|path| number(path.as_bytes())).collect();
        Files { directory, names, numbers, ids: Vec::new() }
    }

    pub fn number(&self, file: u32) -> u32 {
        self.numbers.get(file as usize).copied().unwrap_or(0)
    }

    pub(super) fn id(&self, file: u32) -> FileId {
        self.ids[self.number(file) as usize]
    }
}

/// The file, line and column of a function's code. The line of code from nowhere is zero.
pub(crate) fn location_of(descriptions: &Descriptions, description: &Description, line: Line) -> Location {
    if let Line::At(position) = line {
        return description.locations[position];
    }
    let entry = &descriptions[description.subprogram];
    let file = if let Some(&Datum::File(file)) = entry.get(dw::DW_AT_decl_file) { file } else { 0 };
    let opening = entry.number(dw::DW_AT_decl_line).and_then(|line| line.try_into().ok()).unwrap_or(0);
    Location::new(file, if line == Line::Opening { opening } else { 0 }, 0)
}

impl Builder<'_> {
    pub(super) fn write_lines(&mut self, functions: &[Described<'_>]) {
        let string = |bytes: &[u8]| LineString::String(bytes.into());
        let (directory, own) = (string(&self.files.directory), string(&self.files.names[0]));
        let mut program =
            LineProgram::new(self.dwarf.unit.encoding(), LineEncoding::default(), directory, None, own, None);
        let directory = program.default_directory();
        self.files.ids = self.files.names.iter().map(|name| program.add_file(string(name), directory, None)).collect();
        for &Described { code, description, start } in functions.iter().filter(|_| self.reader != Reader::Assembler) {
            program.begin_sequence(Some(start));
            for row in &description.rows {
                let (location, next) = (location_of(self.descriptions, description, row.line), program.row());
                (next.address_offset, next.file) = (code.labels[row.label].into(), self.files.id(location.file));
                (next.line, next.column) = (location.line.into(), location.column.into());
                (next.is_statement, next.prologue_end) = (row.starts_statement, row.ends_prologue);
                program.generate_row();
            }
            program.end_sequence(code.bytes.len() as u64);
        }
        self.dwarf.unit.line_program = program;
    }
}
