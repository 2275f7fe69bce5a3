//! Writes assembly that links to the same program as the object does.

mod coff;
mod debug;
mod directives;
mod elf;
mod function;
mod macho;
mod names;
mod text;

pub(crate) use coff::CoffDirectives;
pub(crate) use directives::Directives;
pub(crate) use elf::ElfDirectives;
pub(crate) use macho::MachODirectives;

use crate::contents::undefined_target;
use crate::exception_table::Point;
use crate::format::AARCH64_EXTENSIONS;
use crate::placement::{Placement, SectionId, is_common, resolve};
use crate::section::Class;
use crate::{OutputError, Unit};
use chordal_base::symbol::{Data, DataAddress, SymbolKind};
use chordal_base::{BitSet, InstructionSet, Symbol};
use directives::Kind;
use hashbrown::HashMap;
use names::Speller;
use text::{Addend, Own, Quoted, put_line};

/// The most bytes of data on a line.
const LINE_BYTES: usize = 64;

pub(crate) struct Writer<'a> {
    directives: &'static dyn Directives,
    unit: Unit<'a>,
    placement: Placement<'a>,
    speller: Speller<'a>,
    text: Vec<u8>,
    section: SectionId,
    defined: BitSet<Symbol>,
    /// The symbols that exception tables reach through a word of data.
    pointed_to: BitSet<Symbol>,
    /// With debug information.
    files: Option<crate::dwarf::Files>,
    coff: coff::State,
}

/// The unit as assembly text. Its functions must have been finished with their listings.
pub fn write_assembly(unit: &Unit<'_>) -> Result<Vec<u8>, OutputError> {
    let Text { bytes, unreadable, .. } = write_final_text(unit)?;
    match unreadable.first() {
        Some(&symbol) => Err(unit.error(symbol, "has a name that assembly text cannot hold; write an object instead")),
        None => Ok(bytes),
    }
}

/// The unit as the object that `assemble` makes of its text. Names that the text cannot hold are put in afterwards.
pub fn write_assembled<E: From<OutputError>>(
    unit: &Unit<'_>,
    assemble: impl FnOnce(&[u8]) -> Result<Vec<u8>, E>,
) -> Result<Vec<u8>, E> {
    let Text { bytes, unreadable, .. } = write_final_text(unit)?;
    let mut object = assemble(&bytes)?;
    let format = crate::file_format::of(unit.target);
    let name = |symbol: Symbol| format.symbol_name(unit.globals.symbols[symbol].name());
    let stand_ins: HashMap<_, _> = unreadable.iter().map(|&it| (names::stand_in(it, &name(it)), name(it))).collect();
    if !stand_ins.is_empty() {
        for string in object.split_mut(|&byte| byte == 0) {
            if let Some(name) = stand_ins.get(&*string) {
                string[..=name.len()].copy_from_slice(&[name, &b"\0"[..]].concat());
            }
        }
    }
    Ok(object)
}

struct Text {
    bytes: Vec<u8>,
    /// See [`Speller::capturing`] and [`Speller::unreadable`].
    capturing: Vec<Symbol>,
    unreadable: Vec<Symbol>,
}

fn write_final_text(unit: &Unit<'_>) -> Result<Text, OutputError> {
    // Only the finished text tells which helpers it calls, and nearly no module has a local symbol named like one.
    let text = write_text(unit, &[])?;
    if text.capturing.is_empty() { Ok(text) } else { write_text(unit, &text.capturing) }
}

fn write_text(unit: &Unit<'_>, displaced: &[Symbol]) -> Result<Text, OutputError> {
    let globals = unit.globals;
    let format = crate::file_format::of(unit.target);
    let directives = format.directives();
    let mut writer = Writer {
        directives,
        unit: *unit,
        placement: Placement::new(unit)?,
        speller: Speller::new(unit, format, displaced),
        text: Vec::new(),
        section: SectionId::NONE,
        defined: BitSet::default(),
        pointed_to: BitSet::default(),
        files: None,
        coff: coff::State::default(),
    };
    writer.defined.reset(globals.symbols.len());
    writer.pointed_to.reset(globals.symbols.len());
    writer.preamble()?;
    writer.file_table();
    for code in unit.functions.iter().filter(|code| unit.is_emitted(code.symbol)) {
        writer.function(code)?;
    }
    for (symbol, data) in globals.variables.iter().filter(|(symbol, _)| unit.is_emitted(*symbol)) {
        writer.variable(*symbol, data)?;
    }
    writer.pointers();
    writer.derived_symbols()?;
    writer.debug_sections()?;
    writer.references()?;
    directives.end_file(&mut writer);
    Ok(Text { capturing: writer.speller.capturing(), unreadable: writer.speller.unreadable(), bytes: writer.text })
}

impl Writer<'_> {
    fn preamble(&mut self) -> Result<(), OutputError> {
        let globals = self.unit.globals;
        self.directives.begin_file(self)?;
        if !globals.assembly.is_empty() {
            put_line!(self, "\t.text\n", self.unit.isa.foreign_text(&globals.assembly).as_str());
        }
        self.allow_extensions();
        Ok(())
    }

    fn allow_extensions(&mut self) {
        if self.unit.target.isa == InstructionSet::Aarch64 {
            put_line!(self, "\t.arch ", AARCH64_EXTENSIONS);
        }
    }

    fn enter(&mut self, id: SectionId, align: u32) {
        if std::mem::replace(&mut self.section, id) != id {
            self.directives.section(self, id);
        }
        if align > 1 {
            put_line!(self, "\t.balign ", align);
        }
    }

    fn declare(&mut self, symbol: Symbol, kind: Kind) {
        self.defined.insert(symbol);
        self.directives.declare(self, symbol, kind);
    }

    fn variable(&mut self, symbol: Symbol, data: &Data) -> Result<(), OutputError> {
        let info = &self.unit.globals.symbols[symbol];
        if is_common(info, data) {
            self.defined.insert(symbol);
            self.directives.common(self, symbol, data.size.max(1));
            return Ok(());
        }
        self.directives.variable(self, symbol, data)
    }

    /// The contents of a variable.
    fn data(&mut self, symbol: Symbol, data: &Data) -> Result<(), OutputError> {
        let (info, home) = (&self.unit.globals.symbols[symbol], self.placement.homes[symbol]);
        let runs = if self.placement.sections[home].is_all_zeros() { &[] } else { &data.runs[..] };
        let mut runs = runs.iter().map(|(offset, bytes)| (*offset, &bytes[..])).peekable();
        let mut written = 0;
        // An empty variable still has an address of its own.
        let size = data.size.max(info.section.is_none().into());
        for address in data.addresses.iter().map(Some).chain([None]) {
            let limit = address.map_or(size, |address| address.offset);
            while let Some(&(offset, bytes)) = runs.peek().filter(|(offset, _)| *offset < limit) {
                let (start, end) = (offset.max(written), limit.min(offset + bytes.len() as u64));
                if start < end {
                    self.zeros(start - written);
                    self.bytes(&bytes[(start - offset) as usize..(end - offset) as usize]);
                    written = end;
                }
                if runs.next_if(|_| offset + bytes.len() as u64 <= limit).is_none() {
                    break;
                }
            }
            self.zeros(limit - written);
            if let Some(address) = address {
                self.address(symbol, address)?;
                written = limit + u64::from(address.bytes);
            }
        }
        Ok(())
    }

    fn zeros(&mut self, count: u64) {
        if count > 0 {
            put_line!(self, "\t.zero ", count);
        }
    }

    fn bytes(&mut self, bytes: &[u8]) {
        for line in bytes.chunks(LINE_BYTES) {
            put_line!(self, "\t.ascii ", Quoted(line));
        }
    }

    fn address(&mut self, holder: Symbol, address: &DataAddress) -> Result<(), OutputError> {
        let &DataAddress { bytes, target, addend, minus, .. } = address;
        let directive = match bytes {
            1 if minus.is_some() => "\t.byte ",
            2 if minus.is_some() => "\t.short ",
            4 => "\t.long ",
            8 => "\t.quad ",
            _ => return Err(self.unit.error(holder, format!("holds an address in {bytes} bytes"))),
        };
        match minus {
            Some(minus) => put_line!(self, directive, target, "-", minus, Addend(addend)),
            None => put_line!(self, directive, target, Addend(addend)),
        }
        Ok(())
    }

    /// The constructors, the destructors, and the words that exception tables read.
    fn pointers(&mut self) {
        let bytes = self.unit.target.pointer_bytes();
        let directive = if bytes == 8 { "\t.quad " } else { "\t.long " };
        for (section, function) in self.placement.initializers() {
            self.enter(section, bytes);
            put_line!(self, directive, function);
        }
        for symbol in std::mem::take(&mut self.pointed_to).iter() {
            let section = self.placement.plain(Class::Relocated);
            self.enter(section, bytes);
            put_line!(self, Own("pointer", symbol), ":\n", directive, symbol);
        }
    }

    /// Defines aliases, indirect functions, and the labels of blocks that can never run.
    fn derived_symbols(&mut self) -> Result<(), OutputError> {
        let unit = self.unit;
        for (symbol, info) in unit.globals.symbols.iter() {
            match info.kind {
                SymbolKind::Alias { .. } | SymbolKind::Indirect { .. } if unit.is_emitted(symbol) => {
                    let (target, offset) = resolve(&unit, symbol)?;
                    if self.placement.homes[target] == SectionId::NONE {
                        return Err(undefined_target(&unit, symbol, target));
                    }
                    let kind = match (info.kind, unit.globals.symbols[target].kind) {
                        (SymbolKind::Indirect { .. }, _) => Kind::IndirectFunction,
                        (_, SymbolKind::Function) => Kind::Function,
                        _ => Kind::Variable,
                    };
                    self.declare(symbol, kind);
                    self.directives.alias(self, symbol, target, offset);
                }
                SymbolKind::Label { function } if self.defined.contains(function) && self.defined.insert(symbol) => {
                    self.speller.function = function;
                    put_line!(self, "\t.set ", symbol, ",", Point::Start);
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Gives the undefined symbols that the text mentions their attributes.
    fn references(&mut self) -> Result<(), OutputError> {
        for (symbol, info) in self.unit.globals.symbols.iter() {
            if self.defined.contains(symbol) || !self.speller.mentioned[symbol].get() {
                continue;
            }
            if info.is_local() {
                return Err(self.unit.error(symbol, "is local to the module, which does not define it"));
            }
            self.directives.refer(self, symbol);
        }
        Ok(())
    }
}
