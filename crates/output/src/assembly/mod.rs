//! Writes GNU assembly that links to the same program as the object does.

mod debug;
mod function;
mod names;
mod text;

use crate::contents::undefined_target;
use crate::format::{AARCH64_EXTENSIONS, PROPERTY_SECTION, RISCV_EXTENSIONS, property_note};
use crate::placement::{Placement, SectionId, is_common, resolve};
use crate::section::{Class, Traits};
use crate::{OutputError, Unit};
use chordal_base::symbol::{Data, DataAddress, Linkage, SymbolKind, Visibility};
use chordal_base::{BitSet, InstructionSet, Symbol};
use hashbrown::HashMap;
use names::Speller;
use object::elf;
use text::{Addend, Own, Quoted, Word, put_line};

/// The most bytes of data on a line.
const LINE_BYTES: usize = 64;

struct Writer<'a> {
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
    let name = |symbol: Symbol| unit.globals.symbols[symbol].name();
    let stand_ins: HashMap<_, _> = unreadable.iter().map(|&it| (names::stand_in(it, name(it)), name(it))).collect();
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
    let mut writer = Writer {
        unit: *unit,
        placement: Placement::new(unit)?,
        speller: Speller::new(unit, displaced),
        text: Vec::new(),
        section: SectionId::NONE,
        defined: BitSet::default(),
        pointed_to: BitSet::default(),
        files: None,
    };
    writer.defined.reset(globals.symbols.len());
    writer.pointed_to.reset(globals.symbols.len());
    writer.preamble();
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
    writer.notes();
    Ok(Text { capturing: writer.speller.capturing(), unreadable: writer.speller.unreadable(), bytes: writer.text })
}

impl Writer<'_> {
    fn preamble(&mut self) {
        let globals = self.unit.globals;
        if !globals.source_name.is_empty() && !globals.source_name.contains('\0') {
            put_line!(self, "\t.file ", Quoted(globals.source_name.as_bytes()));
        }
        if self.unit.target.isa == InstructionSet::Riscv64 {
            put_line!(self, "\t.attribute arch, ", Quoted(RISCV_EXTENSIONS.as_bytes()));
            put_line!(self, "\t.attribute stack_align, ", self.unit.isa.machine().frame.stack_align);
            // Distances in the code are final.
            put_line!(self, "\t.option pic\n\t.option norelax");
        }
        if !globals.assembly.is_empty() {
            put_line!(self, "\t.text\n", self.unit.isa.foreign_text(&globals.assembly).as_str());
        }
        self.allow_extensions();
    }

    fn notes(&mut self) {
        let Unit { target, globals, .. } = self.unit;
        if let Some(note) = property_note(target, globals.protections) {
            put_line!(self, "\t.section ", PROPERTY_SECTION, ",\"a\",@note\n\t.balign ", target.pointer_bytes());
            self.bytes(&note);
        }
        put_line!(
            self,
            "\t.section .note.GNU-stack,\"",
            if globals.executable_stack { "x" } else { "" },
            "\",@progbits"
        );
    }

    fn allow_extensions(&mut self) {
        if self.unit.target.isa == InstructionSet::Aarch64 {
            put_line!(self, "\t.arch ", AARCH64_EXTENSIONS);
        }
    }

    fn enter(&mut self, id: SectionId, align: u32) {
        if std::mem::replace(&mut self.section, id) != id {
            let section = &self.placement.sections[id];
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
                    put_line!(self, "\t.section ", name, ",\"", flags, "G\",@", kind, ",", Word(group), ",comdat");
                }
                (None, 0) => put_line!(self, "\t.section ", name, ",\"", flags, "\",@", kind),
                (None, size) => put_line!(self, "\t.section ", name, ",\"", flags, "\",@", kind, ",", size),
            }
        }
        if align > 1 {
            put_line!(self, "\t.balign ", align);
        }
    }

    /// Gives a symbol that is about to be defined its binding, visibility and type.
    fn declare(&mut self, symbol: Symbol, kind: &str) {
        self.defined.insert(symbol);
        match self.unit.globals.symbols[symbol].linkage {
            Linkage::Internal | Linkage::Private => {}
            Linkage::External => put_line!(self, "\t.globl ", symbol),
            _ => put_line!(self, "\t.weak ", symbol),
        }
        self.visibility(symbol);
        put_line!(self, "\t.type ", symbol, ",@", kind);
    }

    fn visibility(&mut self, symbol: Symbol) {
        match self.unit.globals.symbols[symbol].visibility {
            Visibility::Default => {}
            Visibility::Hidden => put_line!(self, "\t.hidden ", symbol),
            Visibility::Protected => put_line!(self, "\t.protected ", symbol),
        }
    }

    fn variable(&mut self, symbol: Symbol, data: &Data) -> Result<(), OutputError> {
        let info = &self.unit.globals.symbols[symbol];
        if is_common(info, data) {
            self.defined.insert(symbol);
            self.visibility(symbol);
            put_line!(self, "\t.comm ", symbol, ",", data.size.max(1), ",", info.align);
            return Ok(());
        }
        let home = self.placement.homes[symbol];
        self.enter(home, info.align);
        self.declare(symbol, "object");
        put_line!(self, symbol, ":");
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
        put_line!(self, "\t.size ", symbol, ",", data.size);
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
                        (SymbolKind::Indirect { .. }, _) => "gnu_indirect_function",
                        (_, SymbolKind::Function) => "function",
                        _ => "object",
                    };
                    self.declare(symbol, kind);
                    put_line!(self, "\t.set ", symbol, ",", target, Addend(offset));
                }
                SymbolKind::Label { function } if self.defined.contains(function) && self.defined.insert(symbol) => {
                    put_line!(self, "\t.set ", symbol, ",", Own("start", function));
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
            if info.linkage == Linkage::Weak {
                put_line!(self, "\t.weak ", symbol);
            }
            self.visibility(symbol);
        }
        Ok(())
    }
}
