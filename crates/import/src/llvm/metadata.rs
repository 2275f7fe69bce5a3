//! A module's metadata, decoded: strings, constants, locations, and nodes with the fields that the translator reads.
//!
//! The two decoders number the nodes differently, so nothing that reaches an object may depend on their order. A field
//! that is missing, or is not of the kind that is asked for, counts as its default, as most of LLVM's do.

use super::fault::{Result, unsupported};
use chordal_ir::Type;
use std::borrow::Cow;

chordal_base::handle! {
    /// An entry of [`Metadata`].
    pub struct NodeId = "!"
}

/// What a node is. All but the first are LLVM's `DI` nodes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    List,
    ArgList,
    BasicType,
    CompileUnit,
    CompositeType,
    DerivedType,
    Enumerator,
    Expression,
    File,
    FixedPointType,
    GlobalVariable,
    GlobalVariableExpression,
    ImportedEntity,
    LexicalBlock,
    LexicalBlockFile,
    LocalVariable,
    Module,
    Namespace,
    StringType,
    Subprogram,
    Subrange,
    SubrangeType,
    SubroutineType,
    TemplateTypeParameter,
    TemplateValueParameter,
    /// One that says nothing to the translator, or an entry that is no node.
    Other,
}

/// The fields that the translator reads, by LLVM's names.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Field {
    /// What the operands of a list or an expression have.
    Unnamed,
    Arg,
    BaseType,
    Column,
    ContainingType,
    Count,
    Declaration,
    Directory,
    Discriminator,
    Elements,
    EmissionKind,
    Encoding,
    Entity,
    Enums,
    ExportSymbols,
    Expr,
    ExtraData,
    File,
    Filename,
    Flags,
    Globals,
    Imports,
    InlinedAt,
    IsDefinition,
    IsLocal,
    Language,
    Line,
    LinkageName,
    LowerBound,
    Name,
    Offset,
    Producer,
    RetainedNodes,
    RetainedTypes,
    Scope,
    Size,
    SpFlags,
    Tag,
    TemplateParams,
    Type,
    Types,
    UpperBound,
    Value,
    Var,
    VirtualIndex,
    VtableHolder,
}

/// The value of a field, or an operand.
#[derive(Clone, Copy, PartialEq)]
pub enum Item {
    Null,
    Number(u64),
    /// Any other integer, from [`Metadata::integer`].
    Wide(u32),
    Node(NodeId),
}

/// A `DILocation`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Place {
    pub line: u32,
    pub column: u32,
    pub scope: NodeId,
    pub inlined_at: NodeId,
}

pub enum Entry<'t> {
    Text(Cow<'t, [u8]>),
    /// A scalar of at most 128 bits, least significant half first. Bits above its type's width are unspecified.
    Constant(Type, [u64; 2]),
    /// Any other value, by its decoder's number for it.
    Value(u32),
    Location(Place),
    /// It has a bit for each field that it has.
    Node {
        kind: Kind,
        present: u64,
        start: u32,
        end: u32,
    },
}

impl Entry<'_> {
    pub const OTHER: Entry<'static> = Entry::Node { kind: Kind::Other, present: 0, start: 0, end: 0 };
}

#[derive(Default)]
pub struct Metadata<'t> {
    entries: Vec<Entry<'t>>,
    /// Where each entry is in the input.
    places: Vec<u32>,
    /// These two hold the fields of all nodes, side by side.
    fields: Vec<Field>,
    items: Vec<Item>,
    /// The fields from `start` on are those of the node that is being decoded.
    start: u32,
    present: u64,
    wide: Vec<i128>,
    /// The operands of `llvm.module.flags` and of `llvm.dbg.cu`.
    pub module_flags: Vec<NodeId>,
    pub units: Vec<NodeId>,
}

impl<'t> Metadata<'t> {
    // Decoding.

    #[inline]
    pub fn push(&mut self, entry: Entry<'t>, at: usize) -> NodeId {
        self.entries.push(entry);
        self.places.push(at as u32);
        NodeId(self.entries.len() as u32 - 1)
    }

    pub fn replace(&mut self, id: NodeId, entry: Entry<'t>, at: usize) {
        (self.entries[id.index()], self.places[id.index()]) = (entry, at as u32);
    }

    /// Adds a field to the node that [`Metadata::take_node`] will give.
    #[inline]
    pub fn add_field(&mut self, field: Field, item: Item) {
        self.present |= 1 << field as u32;
        self.fields.push(field);
        self.items.push(item);
    }

    #[inline]
    pub fn take_node(&mut self, kind: Kind) -> Entry<'t> {
        let end = self.items.len() as u32;
        Entry::Node {
            kind,
            present: std::mem::take(&mut self.present),
            start: std::mem::replace(&mut self.start, end),
            end,
        }
    }

    pub fn integer(&mut self, number: i128) -> Item {
        u64::try_from(number).map(Item::Number).unwrap_or_else(|_| {
            self.wide.push(number);
            Item::Wide(self.wide.len() as u32 - 1)
        })
    }

    /// Takes in a named list, such as `!llvm.module.flags`.
    pub fn add_named(&mut self, name: &[u8], operands: Vec<NodeId>, at: usize) -> Result<()> {
        match name {
            b"llvm.module.flags" => self.module_flags.extend(operands),
            b"llvm.dbg.cu" => self.units.extend(operands),
            _ if is_demand(name) && !operands.is_empty() => return refuse(name, at),
            _ => {}
        }
        Ok(())
    }

    // Questions.

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    #[inline]
    pub fn entry(&self, id: NodeId) -> &Entry<'t> {
        self.entries.get(id.index()).unwrap_or(&Entry::OTHER)
    }

    pub fn place_of(&self, id: NodeId) -> usize {
        self.places.get(id.index()).map_or(0, |&at| at as usize)
    }

    #[inline]
    pub fn node(&self, id: NodeId) -> Node<'_> {
        let (kind, present, range) = match *self.entry(id) {
            Entry::Node { kind, present, start, end } => (kind, present, start as usize..end as usize),
            _ => (Kind::Other, 0, 0..0),
        };
        Node { id, kind, present, fields: &self.fields[range.clone()], items: &self.items[range], metadata: self }
    }

    pub fn all(&self, wanted: Kind) -> impl Iterator<Item = Node<'_>> {
        let entries = self.entries.iter().zip(0..);
        let found = entries.filter(move |(entry, _)| matches!(entry, Entry::Node { kind, .. } if *kind == wanted));
        found.map(|(_, id)| self.node(NodeId(id)))
    }

    #[inline]
    pub fn location(&self, id: NodeId) -> Option<Place> {
        if let Entry::Location(place) = *self.entry(id) { Some(place) } else { None }
    }

    pub fn text(&self, item: Item) -> Option<&[u8]> {
        if let Entry::Text(text) = self.entry(item.node()?) { Some(text) } else { None }
    }

    pub fn constant(&self, item: Item) -> Option<(Type, u128)> {
        let Entry::Constant(ty, [low, high]) = *self.entry(item.node()?) else { return None };
        Some((ty, u128::from(high) << 64 | u128::from(low)))
    }

    /// A number, or an integer constant, which has a sign unless it is an `i1`.
    #[inline]
    pub fn integer_of(&self, item: Item) -> Option<i128> {
        match item {
            Item::Number(number) => Some(number.into()),
            Item::Wide(index) => Some(self.wide[index as usize]),
            _ => match self.constant(item)? {
                (Type::I1, bits) => Some(bits as i128 & 1),
                (ty, bits) if ty.is_int() => Some((bits << (128 - ty.int_bits())) as i128 >> (128 - ty.int_bits())),
                _ => None,
            },
        }
    }

    /// The string that is a metadata argument of an intrinsic, or is all that such a list holds.
    pub fn argument_text(&self, id: NodeId) -> &[u8] {
        self.text(self.node(id).items.first().copied().unwrap_or(Item::Node(id))).unwrap_or_default()
    }

    /// The bytes of a list of `i32` constants.
    pub fn prefix(&self, id: NodeId) -> Result<Box<[u8]>> {
        let word =
            |&item: &Item| self.constant(item).filter(|it| it.0 == Type::I32).map(|it| (it.1 as u32).to_le_bytes());
        match self.node(id).items.iter().map(word).collect::<Option<Vec<_>>>() {
            Some(words) => Ok(words.concat().into()),
            None => unsupported(self.place_of(id), "form of the metadata", "!func_sanitize"),
        }
    }

    /// The weights in a `branch_weights` node; none for any other.
    pub fn weights(&self, id: NodeId) -> impl Iterator<Item = u32> {
        let items = match self.node(id).items {
            [name, items @ ..] if self.text(*name) == Some(b"branch_weights") => items,
            _ => &[],
        };
        items.iter().filter_map(|&item| self.integer_of(item)).map(|weight| weight as u32)
    }
}

impl Item {
    #[inline]
    pub fn node(self) -> Option<NodeId> {
        if let Item::Node(id) = self { Some(id) } else { None }
    }
}

#[derive(Clone, Copy)]
pub struct Node<'m> {
    pub id: NodeId,
    pub kind: Kind,
    /// The values of its fields, or its operands.
    pub items: &'m [Item],
    fields: &'m [Field],
    present: u64,
    metadata: &'m Metadata<'m>,
}

impl<'m> Node<'m> {
    #[inline]
    pub fn item(&self, field: Field) -> Item {
        if self.present >> field as u32 & 1 == 0 {
            return Item::Null;
        }
        self.fields.iter().position(|&own| own == field).map_or(Item::Null, |index| self.items[index])
    }

    #[inline]
    pub fn integer(&self, field: Field) -> Option<i128> {
        self.metadata.integer_of(self.item(field))
    }

    /// Zero if it is missing. LLVM has no negative sizes, but writes some as constants, which have a sign.
    #[inline]
    pub fn number(&self, field: Field) -> u64 {
        self.integer(field).unwrap_or(0) as u64
    }

    /// `None` if it is empty.
    #[inline]
    pub fn text(&self, field: Field) -> Option<&'m [u8]> {
        self.metadata.text(self.item(field)).filter(|text| !text.is_empty())
    }

    #[inline]
    pub fn inner(&self, field: Field) -> Option<Node<'m>> {
        self.item(field).node().map(|id| self.metadata.node(id))
    }

    /// The operands of the list that a field names.
    #[inline]
    pub fn list(&self, field: Field) -> &'m [Item] {
        self.inner(field).filter(|list| list.kind == Kind::List).map_or(&[], |list| list.items)
    }

    /// The operands of a `DIExpression`. One that is not understood is no operation's number.
    pub fn words(&self) -> impl Iterator<Item = u64> + use<'m> {
        let metadata = self.metadata;
        self.items.iter().map(move |&item| metadata.integer_of(item).map_or(u64::MAX, |word| word as u64))
    }

    pub fn at(&self) -> usize {
        self.metadata.place_of(self.id)
    }
}

/// What an attachment means.
#[derive(Clone, Copy, PartialEq)]
pub enum Attachment {
    Debug,
    AliasTag,
    Weights,
    Assignment,
    Promise(Promise),
    /// The words that `-fsanitize=function` looks for before a function's code.
    Prefix,
    /// On a variable of a coroutine that must outlive the coroutine's frame.
    OutsideFrame,
    Harmless,
}

/// An attachment that promises something of an access.
#[derive(Clone, Copy, PartialEq)]
pub enum Promise {
    Range,
    NonNull,
    Defined,
    Readable,
    ReadableOrNull,
    Invariant,
    Inside,
    Apart,
}

impl Promise {
    pub const COUNT: usize = Promise::Apart as usize + 1;
}

impl Attachment {
    #[inline]
    pub fn named(name: &[u8], at: usize) -> Result<Attachment> {
        Ok(match name {
            b"dbg" => Attachment::Debug,
            b"tbaa" => Attachment::AliasTag,
            b"prof" => Attachment::Weights,
            b"DIAssignID" => Attachment::Assignment,
            b"func_sanitize" => Attachment::Prefix,
            b"coro.outside.frame" => Attachment::OutsideFrame,
            b"range" => Attachment::Promise(Promise::Range),
            b"nonnull" => Attachment::Promise(Promise::NonNull),
            b"noundef" => Attachment::Promise(Promise::Defined),
            b"dereferenceable" => Attachment::Promise(Promise::Readable),
            b"dereferenceable_or_null" => Attachment::Promise(Promise::ReadableOrNull),
            b"invariant.load" => Attachment::Promise(Promise::Invariant),
            b"alias.scope" => Attachment::Promise(Promise::Inside),
            b"noalias" => Attachment::Promise(Promise::Apart),
            _ if is_demand(name) => return refuse(name, at),
            _ => Attachment::Harmless,
        })
    }
}

fn refuse<T>(name: &[u8], at: usize) -> Result<T> {
    unsupported(at, "metadata", format_args!("!{}", name.escape_ascii()))
}

/// The table of the attachments and of the named nodes that ask for something which Chordal does not do: sections
/// with links or with tables, addresses of their own, checks of calls, counters, and libraries for the linker.
///
/// All the others that LLVM knows are promises, hints and notes, and a front end's own mean nothing to it.
#[inline]
fn is_demand(name: &[u8]) -> bool {
    matches!(
        name,
        b"absolute_symbol"
            | b"associated"
            | b"exclude"
            | b"implicit.ref"
            | b"kcfi_type"
            | b"pcsections"
            | b"llvm.dependent-libraries"
            | b"llvm.embedded.objects"
            | b"llvm.gcov"
            | b"llvm.linker.options"
            | b"llvm.pseudo_probe_desc"
    )
}
