//! The blocks of metadata. What only one function mentions is in a block of its own, and numbered after the module's.
//! All of it goes into one table.

use super::bits::{Bits, signed};
use super::constants::Constants;
use super::pool::Pool;
use super::skim::{Items, block};
use super::stream::{Operands, Stream, bytes_of};
use super::types::TypeTable;
use super::{damaged, unknown};
use crate::llvm::fault::Result;
use crate::llvm::metadata::{Attachment, Entry, Field, Item, Kind, Metadata, NodeId, Place};

const VALUE: u64 = 2;
const LIST: u64 = 3;
const NAME: u64 = 4;
const DISTINCT_LIST: u64 = 5;
const LOCATION: u64 = 7;
const NAMED_LIST: u64 = 10;
const ENUMERATOR: u64 = 14;
const EXPRESSION: u64 = 29;
const STRINGS: u64 = 35;
const GLOBAL_ATTACHMENT: u64 = 36;
const INDEX_OFFSET: u64 = 38;
const INDEX: u64 = 39;
const ARG_LIST: u64 = 46;

/// How a field is written.
#[derive(Clone, Copy)]
enum As {
    Number,
    /// One more than the number of a node, or zero.
    Node,
    /// A number up to LLVM 20. It is a node if the first operand has this bit.
    Size(u64),
}

/// Which operands of a record are which fields. The first operand holds flags.
type Layout = &'static [(usize, Field, As)];

#[rustfmt::skip]
fn layout(code: u64) -> Option<(Kind, Layout)> {
    use As::{Node, Number, Size as Bits};
    use Field::*;
    Some(match code {
        13 => (Kind::Subrange, &[(1, Count, Node), (2, LowerBound, Node), (3, UpperBound, Node)]),
        15 => (Kind::BasicType, &[(1, Tag, Number), (2, Name, Node), (3, Size, Bits(2)), (5, Encoding, Number), (6, Flags, Number)]),
        16 => (Kind::File, &[(1, Filename, Node), (2, Directory, Node)]),
        17 => (Kind::DerivedType, &[
            (1, Tag, Number), (2, Name, Node), (3, File, Node), (4, Line, Number), (5, Scope, Node), (6, BaseType, Node),
            (7, Size, Bits(2)), (9, Offset, Bits(2)), (10, Flags, Number), (11, ExtraData, Node),
        ]),
        18 => (Kind::CompositeType, &[
            (1, Tag, Number), (2, Name, Node), (3, File, Node), (4, Line, Number), (5, Scope, Node), (6, BaseType, Node),
            (7, Size, Bits(4)), (9, Offset, Bits(4)), (10, Flags, Number), (11, Elements, Node), (13, VtableHolder, Node),
            (14, TemplateParams, Node), (16, Discriminator, Node),
        ]),
        19 => (Kind::SubroutineType, &[(1, Flags, Number), (2, Types, Node)]),
        20 => (Kind::CompileUnit, &[
            (1, Language, Number), (2, File, Node), (3, Producer, Node), (8, EmissionKind, Number), (9, Enums, Node),
            (10, RetainedTypes, Node), (12, Globals, Node), (13, Imports, Node),
        ]),
        21 => (Kind::Subprogram, &[
            (1, Scope, Node), (4, File, Node), (9, SpFlags, Number), (11, Flags, Number), (2, Name, Node),
            (3, LinkageName, Node), (5, Line, Number), (6, Type, Node), (8, ContainingType, Node),
            (10, VirtualIndex, Number), (13, TemplateParams, Node), (14, Declaration, Node), (15, RetainedNodes, Node),
        ]),
        22 => (Kind::LexicalBlock, &[(1, Scope, Node), (2, File, Node)]),
        23 => (Kind::LexicalBlockFile, &[(1, Scope, Node), (2, File, Node)]),
        24 => (Kind::Namespace, &[(1, Scope, Node), (2, Name, Node)]),
        25 => (Kind::TemplateTypeParameter, &[(1, Name, Node), (2, Type, Node)]),
        26 => (Kind::TemplateValueParameter, &[(1, Tag, Number), (2, Name, Node), (3, Type, Node), (5, Value, Node)]),
        27 => (Kind::GlobalVariable, &[
            (1, Scope, Node), (2, Name, Node), (3, LinkageName, Node), (4, File, Node), (5, Line, Number), (6, Type, Node),
            (7, IsLocal, Number), (8, IsDefinition, Number), (9, Declaration, Node), (10, TemplateParams, Node),
        ]),
        28 => (Kind::LocalVariable, &[
            (1, Scope, Node), (2, Name, Node), (3, File, Node), (4, Line, Number), (5, Type, Node), (6, Arg, Number),
            (7, Flags, Number),
        ]),
        31 => (Kind::ImportedEntity, &[
            (1, Tag, Number), (2, Scope, Node), (3, Entity, Node), (4, Line, Number), (5, Name, Node), (6, File, Node),
        ]),
        32 => (Kind::Module, &[(1, File, Node), (2, Scope, Node), (3, Name, Node), (7, Line, Number)]),
        37 => (Kind::GlobalVariableExpression, &[(1, Var, Node), (2, Expr, Node)]),
        41 => (Kind::StringType, &[(1, Tag, Number), (2, Name, Node), (6, Size, Bits(2)), (8, Encoding, Number)]),
        48 => (Kind::SubrangeType, &[
            (1, Name, Node), (2, File, Node), (3, Line, Number), (4, Scope, Node), (5, Size, Bits(2)), (7, Flags, Number),
            (8, BaseType, Node), (9, LowerBound, Node), (10, UpperBound, Node),
        ]),
        49 => (Kind::FixedPointType, &[(1, Tag, Number), (2, Name, Node), (3, Size, Bits(2)), (5, Encoding, Number), (6, Flags, Number)]),
        // Generic nodes, properties, macros and their files, labels, common blocks, generic subranges, and assignments.
        12 | 30 | 33 | 34 | 40 | 44 | 45 | 47 => (Kind::Other, &[]),
        _ => return None,
    })
}

/// What each number of an attachment's kind means.
pub struct Kinds(Vec<Option<Result<Attachment>>>);

impl Kinds {
    pub fn read(items: &Items) -> Result<Kinds> {
        let mut kinds = Vec::new();
        items.each_record(block::METADATA_KINDS, |_, mut operands| {
            let Ok(kind) = u16::try_from(operands.next()?).map(usize::from) else {
                return damaged("the kinds of attachment are too many");
            };
            kinds.resize(kinds.len().max(kind + 1), None);
            kinds[kind] = Some(Attachment::named(&bytes_of(operands.0), 0));
            Ok(())
        })?;
        Ok(Kinds(kinds))
    }

    #[inline(always)]
    pub fn get(&self, kind: u64) -> Result<Attachment> {
        match usize::try_from(kind).ok().and_then(|kind| self.0.get(kind)) {
            Some(&Some(Ok(attachment))) => Ok(attachment),
            other => refuse_kind(other),
        }
    }
}

#[cold]
fn refuse_kind(known: Option<&Option<Result<Attachment>>>) -> Result<Attachment> {
    known.cloned().flatten().unwrap_or_else(|| damaged("an attachment is of no kind"))
}

pub struct GlobalAttachment {
    pub value: u64,
    pub kind: u64,
    pub node: NodeId,
}

/// How the numbers of nodes in one function become those in the table.
#[derive(Clone, Copy, Default)]
pub struct Numbering {
    /// The module's own keep theirs.
    module_count: u64,
    /// The number of nodes in earlier functions.
    skipped: u64,
    end: u64,
}

impl Numbering {
    #[inline(always)]
    fn unchecked(self, id: u64) -> NodeId {
        NodeId(if id < self.module_count { id } else { id.wrapping_add(self.skipped) } as u32)
    }

    #[inline(always)]
    pub fn node(self, id: u64) -> Result<NodeId> {
        if id < self.end { Ok(self.unchecked(id)) } else { not_defined() }
    }

    /// For one more than a number, or zero.
    #[inline(always)]
    pub fn optional(self, id: u64) -> Result<NodeId> {
        id.checked_sub(1).map_or(Ok(NodeId::NONE), |id| self.node(id))
    }
}

#[cold]
fn not_defined<T>() -> Result<T> {
    damaged("a node of metadata is not defined")
}

#[derive(Default)]
pub struct MetadataReader<'t> {
    pub metadata: Metadata<'t>,
    pub numbering: Numbering,
    /// One more than the highest number that has been mentioned.
    mentioned: u64,
    operands: Pool<u64>,
    name: Vec<u8>,
    attachments: Vec<GlobalAttachment>,
}

impl<'t> MetadataReader<'t> {
    pub fn read_module(
        &mut self,
        items: &Items<'t>,
        constants: &Constants,
        types: &TypeTable,
    ) -> Result<Vec<GlobalAttachment>> {
        items.all(block::METADATA).try_for_each(|stream| self.read_block(stream, constants, types))?;
        self.numbering.module_count = self.numbering.end;
        Ok(std::mem::take(&mut self.attachments))
    }

    pub fn start_function(&mut self) {
        let module_count = self.numbering.module_count;
        self.numbering =
            Numbering { module_count, skipped: self.metadata.len() as u64 - module_count, end: module_count };
    }

    pub fn read_block(&mut self, mut stream: Stream<'t, '_>, constants: &Constants, types: &TypeTable) -> Result<()> {
        let mut operands = std::mem::take(&mut self.operands);
        while let Some(code) = stream.record(&mut operands)? {
            let mut operands = Operands(&operands);
            match code {
                STRINGS => self.strings(operands, stream.blob)?,
                NAME => self.name = bytes_of(operands.0),
                NAMED_LIST => {
                    let nodes = operands.0.iter().map(|&id| self.node(id)).collect();
                    self.metadata.add_named(&self.name, nodes, 0)?;
                }
                GLOBAL_ATTACHMENT => {
                    let value = operands.next()?;
                    for &[kind, node] in operands.0.as_chunks().0 {
                        let node = self.node(node);
                        self.attachments.push(GlobalAttachment { value, kind, node });
                    }
                }
                INDEX_OFFSET | INDEX => {}
                VALUE => {
                    let id = operands.take::<2>()?[1];
                    let scalar = constants.scalar(id, constants.module, types);
                    let other = || Entry::Value(id.try_into().unwrap_or(u32::MAX));
                    self.metadata.push(scalar.map_or_else(other, |(ty, bits)| Entry::Constant(ty, bits)), 0);
                }
                _ => {
                    let entry = self.entry(code, operands)?;
                    self.metadata.push(entry, 0);
                }
            }
        }
        self.operands = operands;
        self.numbering.end = self.metadata.len() as u64 - self.numbering.skipped;
        if std::mem::take(&mut self.mentioned) > self.numbering.end { not_defined() } else { Ok(()) }
    }

    /// The blob has the length of each string, and from an offset on their bytes.
    fn strings(&mut self, mut operands: Operands, blob: &'t [u8]) -> Result<()> {
        let [count, offset] = operands.take()?;
        let parts = usize::try_from(offset).ok().and_then(|offset| blob.split_at_checked(offset));
        let Some((lengths, mut bytes)) = parts else { return damaged("a string lies outside its record") };
        let mut lengths = Bits { bytes: lengths, at: 0 };
        for _ in 0..count {
            let text = usize::try_from(lengths.variable(6)).ok().and_then(|length| bytes.split_off(..length));
            let Some(text) = text.filter(|_| lengths.at <= 8 * lengths.bytes.len()) else {
                return damaged("a string lies outside its record");
            };
            self.metadata.push(Entry::Text(text.into()), 0);
        }
        Ok(())
    }

    #[inline(always)]
    fn node(&mut self, id: u64) -> NodeId {
        self.mentioned = self.mentioned.max(id.saturating_add(1));
        self.numbering.unchecked(id)
    }

    /// For one more than a number, or zero.
    #[inline(always)]
    fn item(&mut self, id: u64) -> Item {
        id.checked_sub(1).map_or(Item::Null, |id| Item::Node(self.node(id)))
    }

    fn entry(&mut self, code: u64, mut operands: Operands) -> Result<Entry<'t>> {
        let kind = match code {
            LOCATION => {
                let [_, line, column, scope, inlined_at] = operands.take()?;
                let (scope, inlined_at) = (self.node(scope), self.item(inlined_at).node().unwrap_or_default());
                return Ok(Entry::Location(Place { line: line as u32, column: column as u32, scope, inlined_at }));
            }
            LIST | DISTINCT_LIST | ARG_LIST => {
                for &id in operands.0 {
                    let item = if code == ARG_LIST { Item::Node(self.node(id)) } else { self.item(id) };
                    self.metadata.add_field(Field::Unnamed, item);
                }
                if code == ARG_LIST { Kind::ArgList } else { Kind::List }
            }
            EXPRESSION => {
                operands.next()?;
                operands.0.iter().for_each(|&word| self.metadata.add_field(Field::Unnamed, Item::Number(word)));
                Kind::Expression
            }
            ENUMERATOR => self.enumerator(operands)?,
            _ => self.fields(code, operands)?,
        };
        Ok(self.metadata.take_node(kind))
    }

    fn enumerator(&mut self, mut operands: Operands) -> Result<Kind> {
        const UNSIGNED: u64 = 2;
        let [flags, width, name] = operands.take()?;
        let [low, high] = [operands.optional(), operands.optional()].map(|word| u128::from(signed(word) as u64));
        let (bits, spare) = (high << 64 | low, 128 - width.clamp(1, 128));
        let value = if flags & UNSIGNED != 0 { bits as i128 } else { (bits << spare) as i128 >> spare };
        let (name, value) = (self.item(name), self.metadata.integer(value));
        self.metadata.add_field(Field::Name, name);
        self.metadata.add_field(Field::Value, value);
        Ok(Kind::Enumerator)
    }

    fn fields(&mut self, code: u64, Operands(operands): Operands) -> Result<Kind> {
        /// Among the flags of a namespace.
        const EXPORTS_SYMBOLS: u64 = 2;
        let Some((kind, fields)) = layout(code) else { return unknown("metadata record", code) };
        let flags = operands.first().copied().unwrap_or(0);
        for &(index, field, written) in fields {
            let Some(&operand) = operands.get(index) else { return damaged("a node of metadata lacks a field") };
            let item = match written {
                // Text leaves out a zero too, but for these two.
                _ if operand == 0 && !matches!(field, Field::EmissionKind | Field::IsDefinition) => continue,
                As::Size(bit) if flags & bit == 0 => Item::Number(operand),
                As::Number => Item::Number(operand),
                As::Node | As::Size(_) => self.item(operand),
            };
            self.metadata.add_field(field, item);
        }
        if kind == Kind::Namespace && flags & EXPORTS_SYMBOLS != 0 {
            self.metadata.add_field(Field::ExportSymbols, Item::Number(1));
        }
        Ok(kind)
    }
}
