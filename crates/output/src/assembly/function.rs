//! The assembly of one function: its instructions, unwind directives, tables and constants.

use super::text::{Own, put_line};
use super::{Kind, Writer};
use crate::OutputError;
use crate::exception_table::{ExceptionTable, Point, Range};
use crate::placement::SectionId;
use crate::section::Class;
use crate::unwind::Rules;
use chordal_base::Symbol;
use chordal_mach::{Anchor, Code, Item, Listing, StackMaps};
use gimli::leb128::write::Leb128;
use gimli::write::CallFrameInstruction;

impl Writer<'_> {
    pub(super) fn function(&mut self, code: &Code) -> Result<(), OutputError> {
        let symbol = code.symbol;
        let listing =
            code.listing.as_ref().ok_or_else(|| self.unit.error(symbol, "was compiled without its listing"))?;
        self.speller.function = symbol;
        let align = code.align.max(self.unit.globals.symbols[symbol].align);
        self.enter(self.placement.homes[symbol], align);
        if let Some(prefix) = &self.unit.globals.symbols[symbol].prefix {
            self.zeros((prefix.len().next_multiple_of(align as usize) - prefix.len()) as u64);
            self.bytes(prefix);
        }
        self.declare(symbol, Kind::Function);
        put_line!(self, symbol, ":\n", Point::Start, ":");
        self.directives.begin_function(self, code);
        self.instructions(code, listing);
        put_line!(self, Point::End, ":");
        self.directives.end_function(self, code);
        for &(label_symbol, label) in &code.label_symbols {
            self.defined.insert(label_symbol);
            put_line!(self, "\t.set ", label_symbol, ",", label);
        }
        for (id, entries) in code.tables.iter() {
            let section = self.placement.beside(Class::ReadOnly, symbol);
            self.enter(section, 4);
            put_line!(self, Anchor::Table(id), ":");
            entries.iter().for_each(|&entry| put_line!(self, "\t.long ", entry, "-", Anchor::Table(id)));
        }
        for (id, constant) in code.constants.iter() {
            let section = self.placement.plain(Class::Constants(constant.size()));
            self.enter(section, constant.size().into());
            put_line!(self, Anchor::Constant(id), ":");
            for &word in constant.bytes().as_chunks().0 {
                put_line!(self, "\t.long ", u32::from_le_bytes(word));
            }
        }
        if let Some(exceptions) = code.exceptions.as_ref().filter(|_| self.placement.format.has_eh_frame()) {
            self.exception_table(symbol, &ExceptionTable::new(exceptions));
        }
        if let Some(maps) = &code.stack_maps {
            self.stack_maps(symbol, maps);
        }
        Ok(())
    }

    fn stack_maps(&mut self, function: Symbol, maps: &StackMaps) {
        let section = self.placement.stack_maps(function);
        self.enter(section, 4);
        put_line!(self, "\t.long ", Point::Start, "-.");
        for (word, label) in maps.words().skip(1) {
            match label {
                Some(label) => put_line!(self, "\t.long ", label, "-", Point::Start),
                None => put_line!(self, "\t.long ", word as i32),
            }
        }
    }

    fn instructions(&mut self, code: &Code, Listing { stream, forms }: &Listing) {
        let isa = self.unit.isa;
        let mut mentioned = vec![!stream.texts.is_empty() || code.debug.is_some(); stream.labels as usize];
        let sites = code.exceptions.iter().flat_map(|exceptions| &exceptions.call_sites);
        let from_code = stream.items.iter().filter_map(|item| match item {
            Item::Inst(inst) | Item::Assembled(inst) if let Anchor::Label(label) = inst.anchor => Some(label),
            _ => None,
        });
        (from_code.chain(code.tables.values().iter().flatten().copied()))
            .chain(code.label_symbols.iter().map(|&(_, label)| label))
            .chain(sites.flat_map(|site| [site.start, site.end, site.pad]))
            .chain(code.stack_maps.iter().flat_map(|maps| maps.words()).filter_map(|(_, label)| label))
            .for_each(|label| mentioned[label.index()] = true);
        let (mut forms, mut rules) = (forms.iter(), Rules::new(isa.machine()));
        let mut rows = code.debug.iter().flat_map(|it| it.rows.iter().map(move |row| (it, row))).peekable();
        for item in &stream.items {
            if let Some((description, row)) = rows.next_if(|(_, row)| *item == Item::Label(row.label)) {
                self.row(description, row);
            }
            match *item {
                Item::Inst(ref inst) | Item::Assembled(ref inst) => {
                    let is_branch = matches!(inst.anchor, Anchor::Label(_)) && !isa.branch_forms(inst).is_empty();
                    let form = if is_branch { *forms.next().expect("each branch has a form") } else { 0 };
                    isa.print(inst, form.into(), &self.speller, &mut self.text);
                }
                Item::Label(label) if mentioned[label.index()] => put_line!(self, label, ":"),
                // To an assembler, a limit of zero is no limit.
                Item::Byte(byte) => put_line!(self, "\t.byte ", byte),
                Item::Align { most: 0, .. } => {}
                Item::Align { bytes, most } => put_line!(self, "\t.balign ", bytes, ",,", most),
                Item::Cfi(change) => self.directives.unwind(self, change, rules.apply(change)),
                Item::Verbatim(text) => {
                    let verbatim = &stream.texts[text as usize];
                    put_line!(self, "\t", *verbatim);
                    // These directives make the assembler forget the extensions.
                    if [".arch", ".cpu"].iter().any(|directive| verbatim.text.contains(directive)) {
                        self.allow_extensions();
                    }
                }
                Item::Label(_) | Item::Position(_) => {}
            }
        }
        if code.needs_assembler() {
            self.section = SectionId::NONE;
        }
    }

    pub(super) fn unwind_rule(&mut self, rule: CallFrameInstruction) {
        match rule {
            CallFrameInstruction::Cfa(base, offset) => put_line!(self, "\t.cfi_def_cfa ", base.0, ",", offset),
            CallFrameInstruction::CfaRegister(base) => put_line!(self, "\t.cfi_def_cfa_register ", base.0),
            CallFrameInstruction::CfaOffset(offset) => put_line!(self, "\t.cfi_def_cfa_offset ", offset),
            CallFrameInstruction::Offset(reg, offset) => put_line!(self, "\t.cfi_offset ", reg.0, ",", offset),
            CallFrameInstruction::Restore(reg) => put_line!(self, "\t.cfi_restore ", reg.0),
            CallFrameInstruction::NegateRaState => put_line!(self, "\t.cfi_negate_ra_state"),
            CallFrameInstruction::RememberState => put_line!(self, "\t.cfi_remember_state"),
            CallFrameInstruction::RestoreState => put_line!(self, "\t.cfi_restore_state"),
            _ => unreachable!("no change to unwinding gives {rule:?}"),
        }
    }

    pub(super) fn exception_table(&mut self, function: Symbol, table: &ExceptionTable) {
        let section = self.placement.beside(Class::ExceptionTable, function);
        self.enter(section, 1);
        put_line!(self, Own("exceptions", function), ":");
        // The fields have a fixed size, since RISC-V's assembler leaves distances in code to the linker.
        let range_bytes = table.ranges.iter().map(|range| 3 * 4 + Leb128::unsigned(range.action).bytes().len()).sum();
        self.bytes(&table.header(gimli::DW_EH_PE_udata4, range_bytes));
        for &Range { start, end, pad, action } in &table.ranges {
            put_line!(self, "\t.long ", start, "-", Point::Start, ",", end, "-", start, ",", pad, "-", Point::Start);
            put_line!(self, "\t.uleb128 ", action);
        }
        self.bytes(&table.actions);
        for &of in table.types.iter().rev() {
            match of {
                Some(symbol) => {
                    self.pointed_to.insert(symbol);
                    put_line!(self, "\t.long ", Own("pointer", symbol), "-.");
                }
                None => put_line!(self, "\t.long 0"),
            }
        }
        self.bytes(&table.filters);
    }
}
