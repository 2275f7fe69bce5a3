//! What a module says of its source program, in DWARF's own terms.
//!
//! Types, functions, scopes and variables are one tree of entries, each with a DWARF tag and attributes. The tree says
//! nothing of code: addresses and the places of local variables are added when it is written.

mod part;

pub use gimli::constants as dw;
pub use part::{Fixed, OPERATIONS, Part, Term};

use crate::{SourcePos, Table};
use dw::{DwAt, DwTag};
use hashbrown::HashMap;
use std::ops::RangeInclusive;
use std::sync::LazyLock;

crate::handle! {
    /// An entry of [`Descriptions`].
    pub struct EntryId = "d"
}

/// How deep entries may nest, and how many types may stand between a variable and its size. Writing recurses.
pub const MOST_NESTING: u32 = 400;

/// A place in the user's source program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Location {
    /// Indexes the module's files.
    pub file: u32,
    pub line: u32,
    pub column: u32,
    /// The innermost block or function around it. `NONE` is the function that holds the code.
    pub scope: EntryId,
    /// The call that was inlined to bring the code here. It is an earlier location of the same function.
    pub inlined_at: SourcePos,
}

impl Location {
    pub fn new(file: u32, line: u32, column: u32) -> Location {
        Location { file, line, column, scope: EntryId::NONE, inlined_at: SourcePos::NONE }
    }

    /// Whether a debugger would call both the same line.
    pub fn is_on_line_of(&self, other: &Location) -> bool {
        (self.file, self.line, self.inlined_at) == (other.file, other.line, other.inlined_at)
    }
}

/// The value of an attribute.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Datum {
    Flag,
    Unsigned(u64),
    Signed(i64),
    Text(Box<[u8]>),
    /// A constant that is wider than 64 bits, least significant byte first.
    Bytes(Box<[u8]>),
    Entry(EntryId),
    /// Indexes the module's files.
    File(u32),
    /// Where a static variable is, or how to compute a member's address or a bound.
    Place(Vec<Part<Fixed>>),
}

/// A type, a function, a scope, a variable, or a piece of one of these.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub tag: DwTag,
    /// An earlier entry, or `NONE` for the unit.
    pub parent: EntryId,
    pub attributes: Vec<(DwAt, Datum)>,
}

impl Entry {
    pub fn get(&self, name: DwAt) -> Option<&Datum> {
        self.attributes.iter().find(|each| each.0 == name).map(|each| &each.1)
    }

    pub fn number(&self, name: DwAt) -> Option<u64> {
        if let Datum::Unsigned(number) = *self.get(name)? { Some(number) } else { None }
    }

    pub fn reference(&self, name: DwAt) -> Option<EntryId> {
        if let Datum::Entry(entry) = *self.get(name)? { Some(entry) } else { None }
    }

    /// Whether it is the definition of a function.
    pub fn is_function(&self) -> bool {
        self.tag == dw::DW_TAG_subprogram && self.get(dw::DW_AT_declaration).is_none()
    }

    /// Whether code can be in it.
    pub fn is_scope(&self) -> bool {
        self.tag == dw::DW_TAG_lexical_block || self.is_function()
    }

    pub fn is_variable(&self) -> bool {
        matches!(self.tag, dw::DW_TAG_variable | dw::DW_TAG_formal_parameter)
    }
}

/// The entries of a module. The first is its compilation unit, and children are written in the order of their numbers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Descriptions {
    entries: Table<EntryId, Entry>,
    depths: Table<EntryId, u32>,
}

impl Default for Descriptions {
    fn default() -> Descriptions {
        let unit = Entry { tag: dw::DW_TAG_compile_unit, parent: EntryId::NONE, attributes: Vec::new() };
        Descriptions { entries: vec![unit].into(), depths: vec![0].into() }
    }
}

impl Descriptions {
    pub const UNIT: EntryId = EntryId(0);

    /// Adds an entry without attributes, unless it may not stand in `parent`.
    pub fn add(&mut self, tag: DwTag, parent: EntryId) -> Result<EntryId, String> {
        if self.depths[parent] == MOST_NESTING {
            return Err(format!("scopes and types nest more than {MOST_NESTING} deep"));
        } else if tag == dw::DW_TAG_lexical_block && !self[parent].is_scope() {
            return Err("a block must be in a function or in another block".into());
        }
        Ok(self.push(tag, parent))
    }

    /// [`Descriptions::add`] for an entry that has stood in such a parent before.
    pub fn push(&mut self, tag: DwTag, parent: EntryId) -> EntryId {
        self.depths.push(self.depths[parent] + 1);
        self.entries.push(Entry { tag, parent, attributes: Vec::new() })
    }

    /// Sets an attribute.
    pub fn set(&mut self, entry: EntryId, name: DwAt, datum: Datum) {
        let attributes = &mut self.entries[entry].attributes;
        attributes.retain(|each| each.0 != name);
        attributes.push((name, datum));
    }

    pub fn entries(&self) -> &Table<EntryId, Entry> {
        &self.entries
    }

    /// The size in bytes of a variable or a type, or [`Part::REST`] if that is not known.
    pub fn size_of(&self, entry: EntryId, pointer_bytes: u32) -> u32 {
        let next = |&entry: &EntryId| self[entry].reference(dw::DW_AT_type);
        let size = |entry: EntryId| match self[entry].tag {
            dw::DW_TAG_pointer_type | dw::DW_TAG_reference_type | dw::DW_TAG_rvalue_reference_type => {
                Some(pointer_bytes.into())
            }
            dw::DW_TAG_array_type | dw::DW_TAG_ptr_to_member_type => {
                self[entry].number(dw::DW_AT_byte_size).or(Some(u64::MAX))
            }
            _ => self[entry].number(dw::DW_AT_byte_size),
        };
        let found = std::iter::successors(Some(entry), next).take(MOST_NESTING as usize).find_map(size);
        found.and_then(|size| size.try_into().ok()).unwrap_or(Part::<Fixed>::REST)
    }
}

impl std::ops::Index<EntryId> for Descriptions {
    type Output = Entry;
    fn index(&self, entry: EntryId) -> &Entry {
        &self.entries[entry]
    }
}

/// The value of a tag, an attribute, an encoding, a language or an operation, given a name like `DW_TAG_member`.
pub fn constant_named(name: &[u8]) -> Option<u16> {
    /// Where the standard's constants are, and those of GNU that LLVM uses.
    const RANGES: [RangeInclusive<u16>; 4] = [0..=0xff, 0x2100..=0x213f, 0x4100..=0x410f, 0x8001..=0x8001];
    static CONSTANTS: LazyLock<HashMap<&[u8], u16>> = LazyLock::new(|| {
        let names = |value: u16| {
            let byte = u8::try_from(value).ok();
            let small =
                [byte.and_then(|it| dw::DwAte(it).static_string()), byte.and_then(|it| dw::DwOp(it).static_string())];
            let large = [DwTag(value).static_string(), DwAt(value).static_string(), dw::DwLang(value).static_string()];
            small.into_iter().chain(large).flatten().map(move |name| (name.as_bytes(), value))
        };
        RANGES.into_iter().flatten().flat_map(names).collect()
    });
    CONSTANTS.get(name).copied()
}
