//! Reads metadata nodes. What a node has in place, such as a string or a list, becomes an entry after the numbered ones.

use super::cursor::Cursor;
use super::literal::{self, eat_small_integer};
use super::skim::Items;
use super::types::eat_scalar;
use crate::llvm::debug::{LLVM_OPERATIONS, NO_DEBUG, flags};
use crate::llvm::fault::Result;
use crate::llvm::metadata::{Attachment, Entry, Field, Item, Kind, Metadata, NodeId, Place};
use chordal_ir::Type;
use chordal_ir::debug::constant_named;

/// A node that is written inside more than this many others is passed over. No meaning lies so deep.
const MOST_NESTING: u32 = 8;

/// The numbers that the text gives to its nodes, ascending.
pub struct Nodes(Vec<u32>);

impl Nodes {
    /// Reads `!N`.
    #[inline]
    pub fn reference(&self, cursor: &mut Cursor) -> Result<NodeId> {
        let at = cursor.at;
        cursor.expect(b'!')?;
        let number = cursor.number()?;
        let missing = || format!("the metadata `!{number}` is not defined; is the file cut short?");
        self.numbered(number).ok_or_else(|| cursor.fault_at(at, missing()))
    }

    /// The node that the text calls by this number.
    #[inline]
    pub fn numbered(&self, number: u64) -> Option<NodeId> {
        let number = u32::try_from(number).ok()?;
        if self.0.get(number as usize) == Some(&number) {
            return Some(NodeId(number));
        }
        self.0.binary_search(&number).ok().map(|index| NodeId(index as u32))
    }

    /// Reads an attachment, `!kind !N`.
    #[inline]
    pub fn attachment(&self, cursor: &mut Cursor) -> Result<(Attachment, Option<NodeId>)> {
        let (at, name) = (cursor.at, cursor.name(b'!')?);
        Ok((Attachment::named(name, at)?, self.attached(cursor)?))
    }

    /// Reads an attachment's node. One that is written in place is passed over.
    #[inline]
    pub fn attached(&self, cursor: &mut Cursor) -> Result<Option<NodeId>> {
        if cursor.byte(cursor.at + 1).is_ascii_digit() {
            return self.reference(cursor).map(Some);
        }
        cursor.expect(b'!')?;
        cursor.word();
        cursor.skip_token().map(|()| None)
    }
}

struct Reader<'r, 't> {
    cursor: Cursor<'t>,
    nodes: &'r Nodes,
    metadata: Metadata<'t>,
    /// The fields of the nodes that are being read, outermost first.
    fields: Vec<(Field, Item)>,
}

pub fn read<'t>(text: &'t [u8], items: &Items<'t>) -> Result<(Nodes, Metadata<'t>)> {
    let mut numbered = items.metadata.clone();
    numbered.sort_unstable();
    let nodes = Nodes(numbered.iter().map(|node| node.0).collect());
    let mut reader =
        Reader { cursor: Cursor::new(text, 0), nodes: &nodes, metadata: Metadata::default(), fields: Vec::new() };
    for _ in &numbered {
        reader.metadata.push(Entry::OTHER, 0);
    }
    for (&(_, start), id) in numbered.iter().zip(0..) {
        reader.cursor.at = start as usize;
        reader.cursor.eat_word("distinct");
        let (at, entry) = (reader.cursor.at, reader.node(0)?);
        reader.metadata.replace(NodeId(id), entry, at);
    }
    for &(name, at, start) in &items.named_metadata {
        reader.cursor.at = start;
        let list = reader.item(0)?.node().map_or(&[][..], |list| reader.metadata.node(list).items);
        let operands = list.iter().filter_map(|item| item.node()).collect();
        reader.metadata.add_named(name, operands, at)?;
    }
    let metadata = reader.metadata;
    Ok((nodes, metadata))
}

impl<'t> Reader<'_, 't> {
    /// Reads `!{..}` or `!Kind(..)`.
    fn node(&mut self, depth: u32) -> Result<Entry<'t>> {
        self.cursor.expect(b'!')?;
        let (word, first) = (self.cursor.word(), self.fields.len());
        let (kind, is_location) = (kind_named(word), word == b"DILocation");
        if (kind == Kind::Other && !is_location) || depth > MOST_NESTING {
            return self.cursor.skip_token().map(|()| Entry::OTHER);
        }
        let (open, close) = if kind == Kind::List { (b'{', b'}') } else { (b'(', b')') };
        self.cursor.expect(open)?;
        let mut is_first = true;
        while self.cursor.next_element(std::mem::take(&mut is_first), close)? {
            let field = match kind {
                Kind::List | Kind::Expression => Some(Field::Unnamed),
                _ => field_named(self.cursor.word()).filter(|_| self.cursor.eat(b':')),
            };
            if let Some(field) = field {
                let item = self.item(depth)?;
                self.fields.push((field, item));
            }
            skip_value(&mut self.cursor)?;
        }
        let fields = self.fields.drain(first..);
        if is_location {
            return Ok(Entry::Location(place(fields)));
        }
        fields.for_each(|(field, item)| self.metadata.add_field(field, item));
        Ok(self.metadata.take_node(kind))
    }

    /// Reads as much of a value as means something.
    #[inline]
    fn item(&mut self, depth: u32) -> Result<Item> {
        let cursor = &mut self.cursor;
        let (at, entry) = match (cursor.peek(), cursor.byte(cursor.at + 1)) {
            (b'!', b'0'..=b'9') => return self.nodes.reference(cursor).map(Item::Node),
            (b'!', b'"') | (b'"', _) => {
                cursor.eat(b'!');
                (cursor.at, Entry::Text(cursor.string()?))
            }
            (b'!', _) => (cursor.at, self.node(depth + 1)?),
            (b'i' | b'h', _) | (b'f', b'l' | b'p') | (b'd', b'o') | (b'x', _) => match constant(cursor) {
                Some(entry) => (cursor.at, entry),
                None => return Ok(Item::Null),
            },
            _ => return Ok(read_number(cursor).map_or(Item::Null, |number| self.metadata.integer(number))),
        };
        Ok(Item::Node(self.metadata.push(entry, at)))
    }
}

fn place(fields: impl Iterator<Item = (Field, Item)>) -> Place {
    let mut place = Place { line: 0, column: 0, scope: NodeId::NONE, inlined_at: NodeId::NONE };
    for field in fields {
        match field {
            (Field::Line, Item::Number(line)) => place.line = line as u32,
            (Field::Column, Item::Number(column)) => place.column = column as u32,
            (Field::Scope, Item::Node(scope)) => place.scope = scope,
            (Field::InlinedAt, Item::Node(call)) => place.inlined_at = call,
            _ => {}
        }
    }
    place
}

/// Takes a number with its type before it, as in `i32 7`.
fn constant(cursor: &mut Cursor) -> Option<Entry<'static>> {
    let ty = eat_scalar(cursor)?.ok().filter(|ty| ty.is_float() || (ty.is_int() && ty.bits(Type::I64) <= 128))?;
    if let Some(small) = ty.is_int().then(|| eat_small_integer(cursor)).flatten() {
        return Some(Entry::Constant(ty, [small as u64, (small >> 63) as u64]));
    }
    let limbs = literal::read(cursor, ty).ok()?;
    Some(Entry::Constant(ty, [limbs[0], limbs.get(1).copied().unwrap_or(0)]))
}

/// Takes a number, wrapped to 128 bits, or words that stand for one.
#[inline]
pub fn read_number(cursor: &mut Cursor) -> Option<i128> {
    if let Some(small) = eat_small_integer(cursor) {
        return Some(small.into());
    }
    match cursor.word() {
        b"true" => Some(1),
        b"false" => Some(0),
        b"NoDebug" => Some(NO_DEBUG.into()),
        word @ [b'D', b'I', ..] => {
            let mut bits = flags::named(word).unwrap_or(0);
            while cursor.eat(b'|') {
                bits |= flags::named(cursor.word()).unwrap_or(0);
            }
            Some(bits.into())
        }
        word @ [b'D', b'W', ..] => {
            let own = || LLVM_OPERATIONS.iter().find(|row| row.0.as_bytes() == word).map(|row| row.1.into());
            constant_named(word).map(i128::from).or_else(own)
        }
        word @ [b'-' | b'0'..=b'9', ..] => {
            let word = str::from_utf8(word).ok()?;
            word.parse().ok().or_else(|| Some(word.parse::<u128>().ok()? as i128))
        }
        _ => None,
    }
}

/// Moves to the comma or the bracket that ends a field or an argument.
#[inline]
pub fn skip_value(cursor: &mut Cursor) -> Result<()> {
    while !matches!(cursor.peek(), b',' | b')' | b'}') {
        cursor.skip_token()?;
    }
    Ok(())
}

fn kind_named(word: &[u8]) -> Kind {
    match word {
        b"" => Kind::List,
        b"DIBasicType" => Kind::BasicType,
        b"DICompileUnit" => Kind::CompileUnit,
        b"DICompositeType" => Kind::CompositeType,
        b"DIDerivedType" => Kind::DerivedType,
        b"DIEnumerator" => Kind::Enumerator,
        b"DIExpression" => Kind::Expression,
        b"DIFile" => Kind::File,
        b"DIFixedPointType" => Kind::FixedPointType,
        b"DIGlobalVariable" => Kind::GlobalVariable,
        b"DIGlobalVariableExpression" => Kind::GlobalVariableExpression,
        b"DIImportedEntity" => Kind::ImportedEntity,
        b"DILexicalBlock" => Kind::LexicalBlock,
        b"DILexicalBlockFile" => Kind::LexicalBlockFile,
        b"DILocalVariable" => Kind::LocalVariable,
        b"DIModule" => Kind::Module,
        b"DINamespace" => Kind::Namespace,
        b"DIStringType" => Kind::StringType,
        b"DISubprogram" => Kind::Subprogram,
        b"DISubrange" => Kind::Subrange,
        b"DISubrangeType" => Kind::SubrangeType,
        b"DISubroutineType" => Kind::SubroutineType,
        b"DITemplateTypeParameter" => Kind::TemplateTypeParameter,
        b"DITemplateValueParameter" => Kind::TemplateValueParameter,
        _ => Kind::Other,
    }
}

fn field_named(word: &[u8]) -> Option<Field> {
    Some(match word {
        b"arg" => Field::Arg,
        b"baseType" => Field::BaseType,
        b"column" => Field::Column,
        b"containingType" => Field::ContainingType,
        b"count" => Field::Count,
        b"declaration" => Field::Declaration,
        b"directory" => Field::Directory,
        b"discriminator" => Field::Discriminator,
        b"elements" => Field::Elements,
        b"emissionKind" => Field::EmissionKind,
        b"encoding" => Field::Encoding,
        b"entity" => Field::Entity,
        b"enums" => Field::Enums,
        b"exportSymbols" => Field::ExportSymbols,
        b"expr" => Field::Expr,
        b"extraData" => Field::ExtraData,
        b"file" => Field::File,
        b"filename" => Field::Filename,
        b"flags" => Field::Flags,
        b"globals" => Field::Globals,
        b"imports" => Field::Imports,
        b"inlinedAt" => Field::InlinedAt,
        b"isDefinition" => Field::IsDefinition,
        b"isLocal" => Field::IsLocal,
        b"language" => Field::Language,
        b"line" => Field::Line,
        b"linkageName" => Field::LinkageName,
        b"lowerBound" => Field::LowerBound,
        b"name" => Field::Name,
        b"offset" => Field::Offset,
        b"producer" => Field::Producer,
        b"retainedNodes" => Field::RetainedNodes,
        b"retainedTypes" => Field::RetainedTypes,
        b"scope" => Field::Scope,
        b"size" => Field::Size,
        b"spFlags" => Field::SpFlags,
        b"tag" => Field::Tag,
        b"templateParams" => Field::TemplateParams,
        b"type" => Field::Type,
        b"types" => Field::Types,
        b"upperBound" => Field::UpperBound,
        b"value" => Field::Value,
        b"var" => Field::Var,
        b"virtualIndex" => Field::VirtualIndex,
        b"vtableHolder" => Field::VtableHolder,
        _ => return None,
    })
}
