//! Writes the module's own entries. A function or a block is written only once code or another entry refers to it.

use super::Builder;
use super::lines::text;
use chordal_base::debug::{Datum, Descriptions, EntryId, Part, dw};
use chordal_mach::debug::Leaf;
use gimli::write::{AttributeValue, UnitEntryId};

impl Builder<'_> {
    /// Writes all that is in no function, and gives the unit what a debugger needs, where the module has not.
    pub(super) fn start_unit(&mut self) {
        let root = self.dwarf.unit.root();
        let (name, directory) = (self.files.names[0].clone(), self.files.directory.clone());
        for (attribute, bytes) in
            [(dw::DW_AT_producer, &b"Chordal"[..]), (dw::DW_AT_name, &name), (dw::DW_AT_comp_dir, &directory)]
        {
            let value = self.string(bytes);
            self.set(root, attribute, value);
        }
        self.set(root, dw::DW_AT_language, AttributeValue::Language(dw::DW_LANG_C99));
        self.adopt(Descriptions::UNIT, root);
    }

    pub(super) fn string(&mut self, bytes: &[u8]) -> AttributeValue {
        AttributeValue::StringRef(self.dwarf.strings.add(text(bytes)))
    }

    /// The written form of an entry. This recurses as deep as entries nest, which is bounded.
    pub(super) fn entry(&mut self, id: EntryId) -> UnitEntryId {
        self.written[id].unwrap_or_else(|| {
            let parent = self.entry(self.descriptions[id].parent);
            self.written[id].unwrap_or_else(|| self.add(id, parent))
        })
    }

    fn add(&mut self, id: EntryId, parent: UnitEntryId) -> UnitEntryId {
        let written = self.dwarf.unit.add(parent, self.descriptions[id].tag);
        self.adopt(id, written);
        written
    }

    fn adopt(&mut self, id: EntryId, written: UnitEntryId) {
        self.written[id] = Some(written);
        self.bare.push(id);
        for at in 0..self.children[id].len() {
            let child = self.children[id][at];
            if !self.descriptions[child].is_scope() {
                self.add(child, written);
            }
        }
    }

    /// Gives each written entry its attributes, which may bring in further entries.
    pub(super) fn complete_entries(&mut self) {
        while let Some(id) = self.bare.pop() {
            let written = self.entry(id);
            for (name, datum) in &self.descriptions[id].attributes {
                if let Some(value) = self.attribute(id, datum) {
                    self.set(written, *name, value);
                }
            }
        }
    }

    /// A static variable that the optimiser has removed has no location.
    fn attribute(&mut self, owner: EntryId, datum: &Datum) -> Option<AttributeValue> {
        Some(match datum {
            Datum::Flag => AttributeValue::FlagPresent,
            &Datum::Unsigned(number) => AttributeValue::Udata(number),
            &Datum::Signed(number) => AttributeValue::Sdata(number),
            Datum::Text(bytes) => self.string(bytes),
            Datum::Bytes(bytes) => AttributeValue::Block(bytes.to_vec()),
            &Datum::Entry(entry) => AttributeValue::UnitRef(self.entry(entry)),
            &Datum::File(file) => AttributeValue::FileIndex(Some(self.files.id(file))),
            Datum::Place(parts) => {
                let parts: Vec<Part<Leaf>> = parts.iter().map(|part| part.map(|_| None)).collect();
                AttributeValue::Exprloc(self.expression(self.size_of(owner), parts.iter().collect())?)
            }
        })
    }

    pub(super) fn size_of(&self, variable: EntryId) -> u32 {
        self.descriptions.size_of(variable, self.unit.target.pointer_bytes())
    }
}
