//! The directives of Apple's and LLVM's assemblers for Mach-O.

use super::text::{Addend, FirstValue, Own, put_line};
use super::{Directives, Kind, Writer};
use crate::OutputError;
use crate::exception_table::{INDIRECT, WIDE_RELATIVE};
use crate::macho::sections::{Specifier, THREAD_DESCRIPTORS};
use crate::macho::{THREAD_BOOTSTRAP, is_weak_definition, oldest_release};
use crate::placement::SectionId;
use crate::section::Class;
use chordal_base::Symbol;
use chordal_base::symbol::{Data, Linkage, Visibility};
use chordal_mach::Code;

pub(crate) struct MachODirectives;

impl Directives for MachODirectives {
    fn local_prefix(&self) -> &'static str {
        "L"
    }

    fn atom_prefix(&self) -> &'static str {
        "l"
    }

    fn begin_file(&self, writer: &mut Writer<'_>) -> Result<(), OutputError> {
        let (major, minor) = oldest_release(writer.unit.target);
        put_line!(writer, "\t.build_version macos, ", major, ", ", minor);
        // The linker keeps sections in the order in which it meets them, which is then that of an object.
        for section in writer.placement.sections.keys() {
            if !writer.placement.sections[section].is_all_zeros() {
                self.section(writer, section);
            }
        }
        Ok(())
    }

    fn end_file(&self, writer: &mut Writer<'_>) {
        put_line!(writer, "\t.subsections_via_symbols");
    }

    fn section(&self, writer: &mut Writer<'_>, section: SectionId) {
        let name = String::from_utf8_lossy(&writer.placement.sections[section].name);
        put_line!(writer, "\t.section ", &*name);
    }

    fn declare(&self, writer: &mut Writer<'_>, symbol: Symbol, _: Kind) {
        let info = &writer.unit.globals.symbols[symbol];
        if !info.is_local() {
            put_line!(writer, "\t.globl ", symbol);
        }
        if is_weak_definition(info) {
            put_line!(writer, "\t.weak_definition ", symbol);
        }
        attributes(writer, symbol);
    }

    fn refer(&self, writer: &mut Writer<'_>, symbol: Symbol) {
        if writer.unit.globals.symbols[symbol].linkage == Linkage::Weak {
            put_line!(writer, "\t.weak_reference ", symbol);
        }
    }

    fn common(&self, writer: &mut Writer<'_>, symbol: Symbol, size: u64) {
        attributes(writer, symbol);
        put_line!(writer, "\t.comm ", symbol, ",", size, ",", writer.unit.globals.symbols[symbol].align.ilog2());
    }

    fn variable(&self, writer: &mut Writer<'_>, symbol: Symbol, data: &Data) -> Result<(), OutputError> {
        let (info, home) = (&writer.unit.globals.symbols[symbol], writer.placement.homes[symbol]);
        let (size, align, value) = (data.size.max(1), info.align.ilog2(), FirstValue(symbol));
        writer.declare(symbol, Kind::Variable);
        match writer.placement.sections[home].class {
            Class::Zero => {
                let Specifier { segment, section, .. } = Specifier::of(&writer.placement.sections[home].name);
                put_line!(writer, "\t.zerofill ", segment, ",", section, ",", symbol, ",", size, ",", align);
            }
            Class::ThreadZero => put_line!(writer, "\t.tbss ", value, ",", size, ",", align),
            class => {
                writer.enter(home, info.align);
                if class == Class::ThreadData {
                    put_line!(writer, value, ":");
                } else {
                    put_line!(writer, symbol, ":");
                }
                writer.data(symbol, data)?;
            }
        }
        if info.tls.is_some() {
            descriptor(writer, symbol, symbol, 0);
        }
        Ok(())
    }

    fn alias(&self, writer: &mut Writer<'_>, symbol: Symbol, target: Symbol, offset: i64) {
        if writer.unit.globals.symbols[target].tls.is_some() {
            return descriptor(writer, symbol, target, offset);
        }
        if offset != 0 {
            put_line!(writer, "\t.alt_entry ", symbol);
        }
        put_line!(writer, "\t.set ", symbol, ",", target, Addend(offset));
    }

    fn begin_function(&self, writer: &mut Writer<'_>, code: &Code) {
        // The assembler would sum up rules that look familiar in a compact form, which holds only for its own layout of
        // frames, and only between the prologue and the epilogue. It keeps them all once it sees one that does nothing.
        put_line!(writer, "\t.cfi_startproc\n\t.cfi_escape ", gimli::DW_CFA_nop.0);
        if let Some(exceptions) = &code.exceptions {
            put_line!(writer, "\t.cfi_personality ", INDIRECT.0, ",", exceptions.personality);
            put_line!(writer, "\t.cfi_lsda ", WIDE_RELATIVE.0, ",", Own("exceptions", code.symbol));
        }
    }

    fn end_function(&self, writer: &mut Writer<'_>, code: &Code) {
        if code.bytes.is_empty() {
            writer.zeros(crate::contents::LEAST_ATOM_BYTES);
        }
        put_line!(writer, "\t.cfi_endproc");
    }

    fn section_offset(&self, writer: &mut Writer<'_>, directive: &str, _: gimli::SectionId, offset: i64) {
        put_line!(writer, directive, offset as u64);
    }

    fn thread_offset(&self, writer: &mut Writer<'_>, directive: &str, symbol: Symbol, addend: i64) {
        put_line!(writer, directive, symbol, Addend(addend));
    }
}

fn attributes(writer: &mut Writer<'_>, symbol: Symbol) {
    let info = &writer.unit.globals.symbols[symbol];
    if info.visibility == Visibility::Hidden && !info.is_local() {
        put_line!(writer, "\t.private_extern ", symbol);
    }
    if info.retain {
        put_line!(writer, "\t.no_dead_strip ", symbol);
    }
}

/// Defines `symbol` as the descriptor of what lies at `offset` in a thread-local variable.
fn descriptor(writer: &mut Writer<'_>, symbol: Symbol, variable: Symbol, offset: i64) {
    let section = writer.placement.named(Class::Data, THREAD_DESCRIPTORS.into(), None);
    writer.enter(section, 8);
    put_line!(writer, symbol, ":\n\t.quad ", THREAD_BOOTSTRAP, ",0,", FirstValue(variable), Addend(offset));
}
