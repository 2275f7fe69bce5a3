//! Prints debug information.

use super::print::Printer;
use crate::debug::{Datum, Descriptions, EntryId, Fixed, Mark, Part, Source, Term, constant_named, dw};
use crate::{Function, SourcePos, Value};
use chordal_base::Table;

/// The number of each location that is an inlined call, among those of its function.
#[derive(Default)]
pub(super) struct Calls(Table<SourcePos, Option<u32>>);

impl Printer<'_> {
    /// One of DWARF's constants by its name without the prefix, if the reader knows it so.
    fn constant(&mut self, name: Option<&str>, number: u64) -> &mut Self {
        let name = name.filter(|name| constant_named(name.as_bytes()).map(u64::from) == Some(number));
        match name.and_then(|name| name.splitn(3, '_').nth(2)) {
            Some(word) => self.put(word),
            None => self.put(number),
        }
    }

    pub fn descriptions(&mut self) {
        for (id, entry) in self.module.descriptions.iter().flat_map(|descriptions| descriptions.entries().iter()) {
            self.put(format_args!("debug !{id} = ")).constant(entry.tag.static_string(), entry.tag.0.into());
            self.put_if(
                ![EntryId::NONE, Descriptions::UNIT].contains(&entry.parent),
                format_args!(" in !{}", entry.parent),
            );
            self.put_if(!entry.attributes.is_empty(), " (").list(&entry.attributes, |printer, (name, datum)| {
                printer
                    .constant(name.static_string(), name.0.into())
                    .put_if(*datum != Datum::Flag, " ")
                    .datum(*name, datum);
            });
            self.put_if(!entry.attributes.is_empty(), ")").put("\n");
        }
    }

    fn datum(&mut self, name: dw::DwAt, datum: &Datum) -> &mut Self {
        match *datum {
            Datum::Flag => self,
            Datum::Unsigned(number) if name == dw::DW_AT_encoding => {
                self.constant(dw::DwAte(number as u8).static_string(), number)
            }
            Datum::Unsigned(number) if name == dw::DW_AT_language => {
                self.constant(dw::DwLang(number as u16).static_string(), number)
            }
            Datum::Unsigned(number) => self.put(number),
            Datum::Signed(number) => self.put(format_args!("{number:+}")),
            Datum::Text(ref text) => self.string(text),
            Datum::Bytes(ref bytes) => self.put("bytes ").string(bytes),
            Datum::Entry(entry) => self.put("!").put(entry),
            Datum::File(file) => self.put("file ").put(file),
            Datum::Place(ref parts) => self
                .put("[")
                .list(parts, |printer, part| printer.part(part, Part::<Fixed>::REST, |_, leaf| match leaf {}))
                .put("]"),
        }
    }

    fn part<Leaf: Copy>(&mut self, part: &Part<Leaf>, usual_size: u32, leaf: impl Fn(&mut Self, Leaf)) {
        self.put_if(part.in_memory && !part.terms.is_empty(), "memory ");
        self.put_if((part.offset, part.size) != (0, usual_size), format_args!("{}:{} ", part.offset, part.size));
        self.put("(").list(&part.terms, |printer, &term| match term {
            Term::Leaf(value) => leaf(printer, value),
            Term::Constant(bits) => _ = printer.put(bits),
            Term::Address(symbol, offset) => _ = printer.address(symbol, offset),
            Term::Operation(op) => _ = printer.constant(op.static_string(), op.0.into()),
            Term::Load(bytes) => _ = printer.put("load ").put(bytes),
        });
        self.put(")");
    }

    /// Prints a line for each inlined call that one of `positions` is in, callers first.
    pub fn inlined_calls(&mut self, function: &Function, positions: impl Iterator<Item = SourcePos>) -> Calls {
        let (mut calls, mut count) = (Calls(vec![None; function.locations.len()].into()), 0);
        for position in positions {
            let caller = |&at: &SourcePos| function.locations.get(at)?.inlined_at.get();
            let new: Vec<_> =
                std::iter::successors(caller(&position), caller).take_while(|&at| calls.0[at].is_none()).collect();
            for &call in new.iter().rev() {
                self.put("    inlined").position(function, &calls, call).put("\n");
                (calls.0[call], count) = (Some(count), count + 1);
            }
        }
        calls
    }

    pub fn position(&mut self, function: &Function, calls: &Calls, position: SourcePos) -> &mut Self {
        let Some(location) = function.locations.get(position) else { return self };
        self.put(format_args!(" at {}:{}:{}", location.file, location.line, location.column));
        self.put_if(location.scope != EntryId::NONE, format_args!(" in !{}", location.scope));
        calls.0.get(location.inlined_at).into_iter().flatten().for_each(|call| _ = self.put(" from ").put(call));
        self
    }

    /// `number` gives the printed number of each value that has a name.
    pub fn mark(&mut self, function: &Function, calls: &Calls, mark: &Mark, number: impl Fn(Value) -> Option<u32>) {
        let Some(binding) = &mark.binding else {
            self.put("    statement").position(function, calls, mark.position).put("\n");
            return;
        };
        let (mut part, module) = (binding.part.clone(), self.module);
        function.salvage(&mut part, |value| number(value).map(|_| value));
        let size =
            module.descriptions.as_ref().map_or(0, |all| all.size_of(binding.variable, module.target.pointer_bytes()));
        self.put(format_args!("    bind !{} = ", binding.variable)).part(&part, size, |printer, leaf| {
            match leaf {
                Source::Value(value) => printer.put("%").put(number(value).unwrap_or_default()),
                Source::Slot(slot, offset) => {
                    printer.put("%").put(slot).put_if(offset != 0, format_args!(", {}, plus", offset as u64))
                }
            };
        });
        self.position(function, calls, mark.position).put("\n");
    }
}
