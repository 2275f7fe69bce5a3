//! The bytes of the debug sections, and the words in them that someone else fills in.

use crate::OutputError;
use chordal_base::Symbol;
use chordal_mach::Label;
use gimli::write::{Address, DwarfUnit, EndianVec, Result, Sections, Writer};
use gimli::{LittleEndian, SectionId};

/// What a word of a debug section refers to.
#[derive(Clone, Copy)]
pub(crate) enum Referent {
    /// The code that this unit has for a function, whichever definition the linker chooses for its name.
    Function(Symbol),
    Label(Symbol, Label),
    Symbol(Symbol),
    /// The offset of a variable in its module's thread-local storage.
    ThreadLocal(Symbol),
    Section(SectionId),
}

/// A word that holds zero so far.
#[derive(Clone, Copy)]
pub(crate) struct Reference {
    pub offset: usize,
    pub size: u8,
    pub to: Referent,
    pub addend: i64,
}

pub(crate) struct Section {
    pub id: SectionId,
    pub bytes: Vec<u8>,
    /// By ascending offset.
    pub references: Vec<Reference>,
}

#[derive(Clone)]
struct Recorder<'a> {
    bytes: EndianVec<LittleEndian>,
    references: Vec<Reference>,
    referents: &'a [Referent],
}

/// The sections that are not empty. The symbols of the unit's addresses index `referents`.
pub(super) fn write(dwarf: &mut DwarfUnit, referents: &[Referent]) -> std::result::Result<Vec<Section>, OutputError> {
    let mut recorders =
        Sections::new(Recorder { bytes: EndianVec::new(LittleEndian), references: Vec::new(), referents });
    let mut sections = Vec::new();
    let collect = |id, recorder: &mut Recorder<'_>| {
        let (bytes, mut references) = (recorder.bytes.take(), std::mem::take(&mut recorder.references));
        references.sort_by_key(|reference| reference.offset);
        sections.extend((!bytes.is_empty()).then_some(Section { id, bytes, references }));
        Ok(())
    };
    let outcome = dwarf.write(&mut recorders).and_then(|()| recorders.for_each_mut(collect));
    outcome.map(|()| sections).map_err(OutputError::failed("write the debug information"))
}

impl Writer for Recorder<'_> {
    type Endian = LittleEndian;

    fn endian(&self) -> LittleEndian {
        LittleEndian
    }

    fn len(&self) -> usize {
        self.bytes.len()
    }

    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.bytes.write(bytes)
    }

    fn write_at(&mut self, offset: usize, bytes: &[u8]) -> Result<()> {
        self.bytes.write_at(offset, bytes)
    }

    fn write_address(&mut self, address: Address, size: u8) -> Result<()> {
        let (to, addend) = match address {
            Address::Constant(value) => return self.write_udata(value, size),
            Address::Symbol { symbol, addend } => (self.referents[symbol], addend),
        };
        if let Referent::ThreadLocal(_) = to {
            // gimli has no relocated constant, so this one was given to it as the operand of `DW_OP_addr`.
            let constant = if size == 8 { gimli::DW_OP_const8u } else { gimli::DW_OP_const4u };
            self.write_at(self.len() - 1, &[constant.0])?;
        }
        self.references.push(Reference { offset: self.len(), size, to, addend });
        self.write_udata(0, size)
    }

    fn write_offset(&mut self, value: usize, section: SectionId, size: u8) -> Result<()> {
        self.write_udata(0, size)?;
        self.write_offset_at(self.len() - usize::from(size), value, section, size)
    }

    fn write_offset_at(&mut self, offset: usize, value: usize, section: SectionId, size: u8) -> Result<()> {
        self.references.push(Reference { offset, size, to: Referent::Section(section), addend: value as i64 });
        Ok(())
    }
}
