//! The directives for COFF: GNU's for MinGW, and LLVM's for MSVC, whose groups the GNU assembler cannot say.

use super::text::{Addend, Quoted, Word, put_line};
use super::{Directives, Kind, Writer};
use crate::OutputError;
use crate::coff::unwind::{self, Step};
use crate::coff::{self, Binding, Coff, Comdat, OPTIONS_SECTION};
use crate::exception_table::ExceptionTable;
use crate::placement::SectionId;
use crate::section::Class;
use chordal_base::Symbol;
use chordal_base::symbol::{Data, DllStorage};
use chordal_mach::{Anchor, Cfi, Code, Reg};
use gimli::write::CallFrameInstruction;
use object::pe;

pub(crate) struct CoffDirectives;

/// What the directives keep between lines.
#[derive(Default)]
pub(super) struct State {
    /// What is left of the prologue, last first.
    steps: Vec<Option<Step>>,
    /// The sections that `.linkonce` has been said of.
    linked_once: hashbrown::HashSet<SectionId>,
}

impl Directives for CoffDirectives {
    fn local_prefix(&self) -> &'static str {
        ".L"
    }

    fn begin_file(&self, writer: &mut Writer<'_>) -> Result<(), OutputError> {
        let unit = writer.unit;
        let mut symbols = unit.globals.symbols.iter().filter(|_| *Coff::of(unit.target) == Coff::Gnu);
        if let Some((symbol, _)) = symbols.find(|(_, info)| info.comdat.is_some() && info.section.is_some()) {
            let problem = "has both a section and a COMDAT, which MinGW's assembly cannot say; write an object instead";
            return Err(unit.error(symbol, problem));
        }
        coff::check(&unit)
    }

    fn end_file(&self, writer: &mut Writer<'_>) {
        let options = coff::linker_options(&writer.unit, false);
        if !options.is_empty() {
            put_line!(writer, "\t.section ", OPTIONS_SECTION, ",\"yn\"\n\t.ascii ", Quoted(&options));
        }
    }

    fn section(&self, writer: &mut Writer<'_>, id: SectionId) {
        let (coff, section) = (*Coff::of(writer.unit.target), &writer.placement.sections[id]);
        let has = |flag: pe::SectionFlags| coff.flags(section).0 & flag.0 != 0;
        let flags = match (has(pe::IMAGE_SCN_MEM_EXECUTE), has(pe::IMAGE_SCN_MEM_WRITE)) {
            _ if has(pe::IMAGE_SCN_LNK_INFO) => ",\"yn\"",
            _ if has(pe::IMAGE_SCN_CNT_UNINITIALIZED_DATA) => ",\"bw\"",
            (true, true) => ",\"xw\"",
            (true, false) => ",\"xr\"",
            (false, true) => ",\"dw\"",
            (false, false) => ",\"dr\"",
        };
        let name = Word(&section.name);
        match (coff, coff.comdat(&writer.unit, &writer.placement, id)) {
            (Coff::Msvc, Comdat::Of(leader)) => put_line!(writer, "\t.section ", name, flags, ",discard,", leader),
            (Coff::Msvc, Comdat::With(leader)) => {
                put_line!(writer, "\t.section ", name, flags, ",associative,", leader)
            }
            (Coff::Gnu, Comdat::Of(_)) if writer.coff.linked_once.insert(id) => {
                put_line!(writer, "\t.section ", name, flags, "\n\t.linkonce discard");
            }
            // The GNU assembler has flags of its own for these.
            (_, Comdat::None) if matches!(&section.name[..], b".text" | b".data" | b".bss") => {
                put_line!(writer, "\t", name)
            }
            _ => put_line!(writer, "\t.section ", name, flags),
        }
    }

    fn declare(&self, writer: &mut Writer<'_>, symbol: Symbol, kind: Kind) {
        let binding = coff::binding(&writer.unit, &writer.placement, symbol);
        match binding {
            Binding::Local => {}
            Binding::Global => put_line!(writer, "\t.globl ", symbol),
            Binding::Weak => put_line!(writer, "\t.weak ", symbol),
        }
        if kind == Kind::Function && !writer.speller.is_hidden_from_linker(symbol) {
            let class =
                if binding == Binding::Local { pe::IMAGE_SYM_CLASS_STATIC } else { pe::IMAGE_SYM_CLASS_EXTERNAL };
            put_line!(writer, "\t.def ", symbol, "; .scl ", class.0, "; .type 32; .endef");
        }
    }

    fn refer(&self, writer: &mut Writer<'_>, symbol: Symbol) {
        if writer.unit.globals.symbols[symbol].is_weak_reference() {
            put_line!(writer, "\t.weak ", symbol);
        }
    }

    fn common(&self, writer: &mut Writer<'_>, symbol: Symbol, size: u64) {
        put_line!(writer, "\t.comm ", symbol, ",", size, ",", writer.unit.globals.symbols[symbol].align.ilog2());
    }

    fn variable(&self, writer: &mut Writer<'_>, symbol: Symbol, data: &Data) -> Result<(), OutputError> {
        writer.enter(writer.placement.homes[symbol], writer.unit.globals.symbols[symbol].align);
        writer.declare(symbol, Kind::Variable);
        put_line!(writer, symbol, ":");
        writer.data(symbol, data)
    }

    fn begin_function(&self, writer: &mut Writer<'_>, code: &Code) {
        for reloc in &code.relocs {
            if let (true, Anchor::Symbol(symbol)) = (coff::reads_slot(reloc.kind), reloc.target)
                && writer.unit.globals.symbols[symbol].dll != Some(DllStorage::Import)
            {
                writer.pointed_to.insert(symbol);
            }
        }
        writer.coff.steps = unwind::steps(writer.unit.isa.machine(), code);
        writer.coff.steps.reverse();
        if !code.unwind.is_empty() {
            put_line!(writer, "\t.seh_proc ", code.symbol);
        }
    }

    fn unwind(&self, writer: &mut Writer<'_>, _: Cfi, _: CallFrameInstruction) {
        let names = writer.unit.isa.machine().register_names;
        let name = |reg: Reg| names[reg.index()];
        match writer.coff.steps.pop().flatten() {
            Some(Step::Push(reg)) => put_line!(writer, "\t.seh_pushreg %", name(reg)),
            Some(Step::Allocate(bytes)) => put_line!(writer, "\t.seh_stackalloc ", bytes),
            Some(Step::SetFramePointer(reg)) => put_line!(writer, "\t.seh_setframe %", name(reg), ", 0"),
            Some(Step::SaveVector(reg, offset)) => put_line!(writer, "\t.seh_savexmm %", name(reg), ", ", offset),
            None => {}
        }
        if writer.coff.steps.is_empty() {
            put_line!(writer, "\t.seh_endprologue");
        }
    }

    fn end_function(&self, writer: &mut Writer<'_>, code: &Code) {
        if code.unwind.is_empty() {
            return;
        }
        if let Some(exceptions) = &code.exceptions {
            put_line!(writer, "\t.seh_handler ", exceptions.personality, ", @unwind, @except\n\t.seh_handlerdata");
            // That directive has entered the section.
            writer.section = writer.placement.beside(Class::ExceptionTable, code.symbol);
            writer.exception_table(code.symbol, &ExceptionTable::new(exceptions));
            writer.enter(writer.placement.homes[code.symbol], 1);
        }
        put_line!(writer, "\t.seh_endproc");
    }

    fn section_offset(&self, writer: &mut Writer<'_>, _: &str, section: gimli::SectionId, offset: i64) {
        put_line!(writer, "\t.secrel32 ", section.name(), Addend(offset));
    }

    fn thread_offset(&self, writer: &mut Writer<'_>, _: &str, symbol: Symbol, addend: i64) {
        put_line!(writer, "\t.secrel32 ", symbol, Addend(addend), "\n\t.long 0");
    }
}
