//! The GNU assembler's directives for ELF.

use super::text::{Addend, Own, Quoted, Word, put_line};
use super::{Directives, Kind, Writer};
use crate::exception_table::{INDIRECT, Point, RELATIVE};
use crate::format::{Format, PROPERTY_SECTION, RISCV_EXTENSIONS, property_note};
use crate::placement::SectionId;
use crate::section::Traits;
use crate::{OutputError, Unit};
use chordal_base::symbol::{Data, Linkage, Visibility};
use chordal_base::{InstructionSet, Symbol};
use chordal_mach::Code;
use object::elf;

pub(crate) struct ElfDirectives;

impl Directives for ElfDirectives {
    fn local_prefix(&self) -> &'static str {
        ".L"
    }

    fn begin_file(&self, writer: &mut Writer<'_>) -> Result<(), OutputError> {
        let globals = writer.unit.globals;
        if !globals.source_name.is_empty() && !globals.source_name.contains('\0') {
            put_line!(writer, "\t.file ", Quoted(globals.source_name.as_bytes()));
        }
        if writer.unit.target.isa == InstructionSet::Riscv64 {
            put_line!(writer, "\t.attribute arch, ", Quoted(RISCV_EXTENSIONS.as_bytes()));
            put_line!(writer, "\t.attribute stack_align, ", writer.unit.isa.machine().frame.stack_align);
            // Distances in the code are final.
            put_line!(writer, "\t.option pic\n\t.option norelax");
        }
        Ok(())
    }

    fn end_file(&self, writer: &mut Writer<'_>) {
        let Unit { target, globals, .. } = writer.unit;
        if let Some(note) = property_note(target, globals.protections) {
            put_line!(writer, "\t.section ", PROPERTY_SECTION, ",\"a\",@note\n\t.balign ", target.pointer_bytes());
            writer.bytes(&note);
        }
        put_line!(
            writer,
            "\t.section .note.GNU-stack,\"",
            if globals.executable_stack { "x" } else { "" },
            "\",@progbits"
        );
    }

    fn section(&self, writer: &mut Writer<'_>, id: SectionId) {
        let section = &writer.placement.sections[id];
        let letters = [
            (Traits::LOADED, 'a'),
            (Traits::WRITABLE, 'w'),
            (Traits::EXECUTABLE, 'x'),
            (Traits::MERGEABLE, 'M'),
            (Traits::STRINGS, 'S'),
            (Traits::THREAD_LOCAL, 'T'),
            (Traits::RETAINED, 'R'),
        ];
        let flags: String = letters.iter().filter(|&&(flag, _)| section.has(flag)).map(|&(_, c)| c).collect();
        let kind = match crate::format::section_type(section.class) {
            elf::SHT_NOBITS => "nobits",
            elf::SHT_INIT_ARRAY => "init_array",
            elf::SHT_FINI_ARRAY => "fini_array",
            elf::SHT_PREINIT_ARRAY => "preinit_array",
            elf::SHT_NOTE => "note",
            _ => "progbits",
        };
        let (name, flags) = (Word(&section.name), flags.as_str());
        match (section.group, section.entry_size) {
            (Some(group), _) => {
                put_line!(writer, "\t.section ", name, ",\"", flags, "G\",@", kind, ",", Word(group), ",comdat");
            }
            (None, 0) => put_line!(writer, "\t.section ", name, ",\"", flags, "\",@", kind),
            (None, size) => put_line!(writer, "\t.section ", name, ",\"", flags, "\",@", kind, ",", size),
        }
    }

    fn declare(&self, writer: &mut Writer<'_>, symbol: Symbol, kind: Kind) {
        match writer.unit.globals.symbols[symbol].linkage {
            Linkage::Internal | Linkage::Private => {}
            Linkage::External => put_line!(writer, "\t.globl ", symbol),
            _ => put_line!(writer, "\t.weak ", symbol),
        }
        visibility(writer, symbol);
        let kind = match kind {
            Kind::Function => "function",
            Kind::Variable => "object",
            Kind::IndirectFunction => "gnu_indirect_function",
        };
        put_line!(writer, "\t.type ", symbol, ",@", kind);
    }

    fn refer(&self, writer: &mut Writer<'_>, symbol: Symbol) {
        if writer.unit.globals.symbols[symbol].linkage == Linkage::Weak {
            put_line!(writer, "\t.weak ", symbol);
        }
        visibility(writer, symbol);
    }

    fn common(&self, writer: &mut Writer<'_>, symbol: Symbol, size: u64) {
        visibility(writer, symbol);
        put_line!(writer, "\t.comm ", symbol, ",", size, ",", writer.unit.globals.symbols[symbol].align);
    }

    fn variable(&self, writer: &mut Writer<'_>, symbol: Symbol, data: &Data) -> Result<(), OutputError> {
        writer.enter(writer.placement.homes[symbol], writer.unit.globals.symbols[symbol].align);
        writer.declare(symbol, Kind::Variable);
        put_line!(writer, symbol, ":");
        writer.data(symbol, data)?;
        put_line!(writer, "\t.size ", symbol, ",", data.size);
        Ok(())
    }

    fn begin_function(&self, writer: &mut Writer<'_>, code: &Code) {
        put_line!(writer, "\t.cfi_startproc");
        if let Some(exceptions) = &code.exceptions {
            writer.pointed_to.insert(exceptions.personality);
            put_line!(writer, "\t.cfi_personality ", INDIRECT.0, ",", Own("pointer", exceptions.personality));
            put_line!(writer, "\t.cfi_lsda ", RELATIVE.0, ",", Own("exceptions", code.symbol));
        }
    }

    fn end_function(&self, writer: &mut Writer<'_>, code: &Code) {
        put_line!(writer, "\t.cfi_endproc\n\t.size ", code.symbol, ",", Point::End, "-", Point::Start);
    }

    fn thread_offset(&self, writer: &mut Writer<'_>, directive: &str, symbol: Symbol, addend: i64) {
        if writer.unit.target.isa == InstructionSet::Riscv64 {
            let bias = Format::of(writer.unit.target).thread_offset.map_or(0, |offset| offset.1);
            put_line!(writer, "\t.dtpreldword ", symbol, Addend(addend + bias));
        } else {
            put_line!(writer, directive, symbol, "@dtpoff", Addend(addend));
        }
    }
}

fn visibility(writer: &mut Writer<'_>, symbol: Symbol) {
    match writer.unit.globals.symbols[symbol].visibility {
        Visibility::Default => {}
        Visibility::Hidden => put_line!(writer, "\t.hidden ", symbol),
        Visibility::Protected => put_line!(writer, "\t.protected ", symbol),
    }
}
