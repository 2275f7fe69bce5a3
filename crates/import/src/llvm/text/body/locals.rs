//! The names of a function's values and blocks. A number indexes the table directly, and only a word is hashed.

use crate::llvm::body::Names;
use crate::llvm::fault::Result;
use crate::llvm::text::cursor::Cursor;
use crate::llvm::text::line::Line;
use crate::llvm::types::{Ty, Types};
use chordal_ir::{Block, Value};
use hashbrown::HashMap;
use std::ops::{Index, IndexMut, Range};

/// Twice a number, or one more than twice the number of a word.
#[derive(Clone, Copy)]
pub struct LocalId(pub u32);

#[derive(Clone, Copy)]
pub enum Local {
    Unknown,
    Value {
        ty: Ty,
        value: Value,
        block: Block,
    },
    /// It has a `block` once something branches to it, and a `start` once its label has been seen.
    Block {
        block: Option<Block>,
        start: Option<u32>,
    },
}

#[derive(Default)]
pub struct Locals<'t> {
    entries: Vec<Local>,
    words: HashMap<&'t [u8], LocalId>,
    /// Numbers may skip, and one that is larger than the function must not size the table.
    sparse: HashMap<u64, LocalId>,
    dense_bound: u64,
}

impl<'t> Locals<'t> {
    pub fn reset(&mut self, size: usize) {
        /// Bytes of text for each entry of the table and for each word, as in LLVM's optimised output.
        const BYTES_PER_ENTRY: usize = 24;
        const BYTES_PER_WORD: usize = 512;
        self.entries.clear();
        self.entries.reserve(size / BYTES_PER_ENTRY);
        // A table that one large function has grown would be slow to clear for each small one.
        self.words = HashMap::with_capacity(size / BYTES_PER_WORD);
        self.sparse.clear();
        self.dense_bound = size as u64 / 2;
    }

    /// Reads `%name`.
    #[inline(always)]
    pub fn read(&mut self, cursor: &mut Cursor<'t>) -> Result<LocalId> {
        let mut line = Line::at(cursor);
        if line.eat("%")
            && let Some(id) = self.take(&mut line)
        {
            let mut general = *cursor;
            cursor.advance_to(line.position(cursor));
            debug_assert!(self.read_unusual(&mut general).is_ok_and(|same| same.0 == id.0) && general.at == cursor.at);
            return Ok(id);
        }
        self.read_unusual(cursor)
    }

    /// Takes a name without its sigil, if it is a short number or starts with no digit.
    #[inline(always)]
    pub fn take(&mut self, line: &mut Line<'t>) -> Option<LocalId> {
        if line.peek()?.is_ascii_digit() { Some(self.numbered(line.number()?)) } else { Some(self.named(line.word()?)) }
    }

    fn read_unusual(&mut self, cursor: &mut Cursor<'t>) -> Result<LocalId> {
        Ok(self.id(cursor.name(b'%')?))
    }

    pub fn id(&mut self, name: &'t [u8]) -> LocalId {
        if let Some((number, end)) = (Cursor { text: name, at: 0 }).digits(0)
            && end == name.len()
        {
            return self.numbered(number);
        }
        self.named(name)
    }

    fn named(&mut self, name: &'t [u8]) -> LocalId {
        let next = self.next_word();
        let id = *self.words.entry(name).or_insert(next);
        self.reserve(id)
    }

    #[inline(always)]
    pub fn numbered(&mut self, number: u64) -> LocalId {
        let id = if number < self.dense_bound { LocalId(2 * number as u32) } else { self.sparse_id(number) };
        self.reserve(id)
    }

    #[cold]
    fn sparse_id(&mut self, number: u64) -> LocalId {
        let next = self.next_word();
        *self.sparse.entry(number).or_insert(next)
    }

    fn next_word(&self) -> LocalId {
        LocalId(2 * (self.words.len() + self.sparse.len()) as u32 + 1)
    }

    #[inline(always)]
    fn reserve(&mut self, id: LocalId) -> LocalId {
        if id.0 as usize >= self.entries.len() {
            self.grow(id);
        }
        id
    }

    #[cold]
    fn grow(&mut self, id: LocalId) {
        /// Entries added beyond the one needed, so that most new numbers find theirs.
        const SPARE: usize = 64;
        self.entries.resize(id.0 as usize + SPARE, Local::Unknown);
    }
}

impl Index<LocalId> for Locals<'_> {
    type Output = Local;
    #[inline(always)]
    fn index(&self, id: LocalId) -> &Local {
        &self.entries[id.0 as usize]
    }
}

impl IndexMut<LocalId> for Locals<'_> {
    #[inline(always)]
    fn index_mut(&mut self, id: LocalId) -> &mut Local {
        &mut self.entries[id.0 as usize]
    }
}

/// The names of a body, with the text that explains a fault in their use.
pub struct LocalNames<'r, 't> {
    pub locals: &'r Locals<'t>,
    pub cursor: Cursor<'t>,
    pub body: &'r Range<usize>,
}

impl LocalNames<'_, '_> {
    #[cold]
    pub fn bad_use<T>(&self, id: LocalId, expected: Ty, types: &Types, at: usize) -> Result<T> {
        let (name, body) = (self.cursor.token(at), self.body);
        let is_definition =
            |found: usize| Cursor::new(self.cursor.text, body.start + found + name.len()).peek() == b'=';
        let message = match self.locals[id] {
            Local::Value { ty, .. } => {
                format!("`{name}` has type `{}`, but `{}` is expected", types.display(ty), types.display(expected))
            }
            Local::Block { .. } => format!("`{name}` is a block, but a value is expected"),
            _ if memchr::memmem::find_iter(&self.cursor.text[body.clone()], name.as_bytes()).any(is_definition) => {
                return self.not_dominated(at);
            }
            Local::Unknown => format!("the value `{name}` is not defined"),
        };
        self.cursor.fail_at(at, message)
    }
}

impl Names for LocalNames<'_, '_> {
    #[inline]
    fn block(&self, label: u32, at: usize) -> Result<Option<Block>> {
        if let Local::Block { block, .. } = self.locals[LocalId(label)] { Ok(block) } else { self.no_such_block(at) }
    }

    #[inline]
    fn value(&self, name: u32, expected: Ty, types: &Types, at: usize) -> Result<(Value, Block)> {
        match self.locals[LocalId(name)] {
            Local::Value { ty, value, block } if ty == expected => Ok((value, block)),
            _ => self.bad_use(LocalId(name), expected, types, at),
        }
    }

    fn spell(&self, at: usize) -> String {
        format!("`{}`", self.cursor.token(at))
    }
}
