//! The fields of a node such as `!DIBasicType(name: "int", size: 32)`. A field that is missing, or is not of the kind
//! that is asked for, counts as its default, as most of LLVM's do.

use crate::llvm::cursor::{Cursor, Result};
use crate::llvm::metadata::{Metadata, NodeId};
use chordal_ir::debug::{Datum, constant_named};
use smallvec::SmallVec;

pub struct Node<'t, 'm> {
    /// As in `DIBasicType`. It is empty for a list.
    pub kind: &'t [u8],
    /// Where it starts.
    pub cursor: Cursor<'t>,
    /// A list's elements have no names.
    fields: SmallVec<[(&'t [u8], Cursor<'t>); 12]>,
    metadata: &'m Metadata<'t>,
}

/// The kind of a node, without reading it.
pub fn kind_of<'t>(metadata: &Metadata<'t>, node: NodeId) -> &'t [u8] {
    let mut cursor = metadata.start(node);
    if cursor.eat(b'!') { cursor.word() } else { b"" }
}

/// Moves to the comma or the bracket that ends a field or an argument.
pub fn skip_value(cursor: &mut Cursor) -> Result<()> {
    while !matches!(cursor.peek(), b',' | b')' | b'}') {
        cursor.skip_token()?;
    }
    Ok(())
}

impl<'t, 'm> Node<'t, 'm> {
    pub fn open(metadata: &'m Metadata<'t>, node: NodeId) -> Result<Self> {
        Node::read(metadata, &mut metadata.start(node))
    }

    /// Takes a node that is written in place, or a reference to one.
    pub fn read(metadata: &'m Metadata<'t>, cursor: &mut Cursor<'t>) -> Result<Self> {
        let start = *cursor;
        let mut referent = match cursor.digits(cursor.at + 1) {
            Some(_) => Some(metadata.start(metadata.reference(cursor)?)),
            None => None,
        };
        let cursor = referent.as_mut().unwrap_or(cursor);
        cursor.expect(b'!')?;
        let mut node = Node { kind: cursor.word(), cursor: start, fields: SmallVec::new(), metadata };
        let (open, close) = if node.kind.is_empty() { (b'{', b'}') } else { (b'(', b')') };
        cursor.expect(open)?;
        while cursor.next_element(node.fields.is_empty(), close)? {
            let mut value = *cursor;
            let name = value.word();
            node.fields.push(if value.eat(b':') { (name, value) } else { (b"", *cursor) });
            skip_value(cursor)?;
        }
        Ok(node)
    }

    /// The operands of a list or of an expression.
    pub fn operands(&self) -> impl Iterator<Item = Cursor<'t>> {
        self.fields.iter().map(|field| field.1)
    }

    pub fn field(&self, name: &str) -> Option<Cursor<'t>> {
        self.fields.iter().find(|field| field.0 == name.as_bytes()).map(|field| field.1)
    }

    pub fn number(&self, name: &str) -> Option<u64> {
        integer(self.field(name)?)?.try_into().ok()
    }

    pub fn text(&self, name: &str) -> Option<Datum> {
        Some(Datum::Text(self.field(name)?.string().ok().filter(|text| !text.is_empty())?.into()))
    }

    /// A number, or one of DWARF's constants by its name.
    pub fn constant(&self, name: &str) -> Option<u16> {
        constant_named(self.field(name)?.peek_word()).or_else(|| self.number(name)?.try_into().ok())
    }

    /// Whether a field is `word`, or has it among its flags.
    pub fn has(&self, name: &str, word: &str) -> bool {
        self.field(name).is_some_and(|mut flags| {
            loop {
                if flags.word() == word.as_bytes() {
                    return true;
                } else if !flags.eat(b'|') {
                    return false;
                }
            }
        })
    }

    pub fn reference(&self, name: &str) -> Result<Option<NodeId>> {
        self.field(name).map_or(Ok(None), |value| self.reference_at(value))
    }

    fn reference_at(&self, mut value: Cursor<'t>) -> Result<Option<NodeId>> {
        let is_reference = value.peek() == b'!' && value.digits(value.at + 1).is_some();
        is_reference.then(|| self.metadata.reference(&mut value)).transpose()
    }

    /// The node that a field is or names.
    pub fn inner(&self, name: &str) -> Result<Option<Node<'t, 'm>>> {
        let value = self.field(name).filter(|value| value.peek() == b'!' && value.byte(value.at + 1) != b'"');
        value.map(|mut value| Node::read(self.metadata, &mut value)).transpose()
    }

    /// The nodes in the list that a field names, with `None` for each `null`.
    pub fn list(&self, name: &str) -> Result<Vec<Option<NodeId>>> {
        let Some(list) = self.inner(name)? else { return Ok(Vec::new()) };
        list.operands().map(|value| self.reference_at(value)).collect()
    }
}

/// The decimal integer at a cursor, wrapped to 128 bits.
pub fn integer(cursor: Cursor) -> Option<i128> {
    let word = str::from_utf8(cursor.peek_word()).ok()?;
    word.parse().ok().or_else(|| Some(word.parse::<u128>().ok()? as i128))
}

/// An integer as the value of an attribute.
pub fn datum(number: i128) -> Datum {
    match (u64::try_from(number), i64::try_from(number)) {
        (Ok(number), _) => Datum::Unsigned(number),
        (_, Ok(number)) => Datum::Signed(number),
        _ => Datum::Bytes(number.to_le_bytes().into()),
    }
}
