//! Finds the module's blocks without reading them, and keeps its own records.

use super::pool::Pool;
use super::stream::{Abbreviation, Block, Operands, Step, Stream, bytes_of, text_of};
use super::{MAGIC, WRAPPER_MAGIC, damaged, unknown};
use crate::llvm::fault::{Result, fail};
use std::ops::Range;

/// The kinds of block.
pub mod block {
    pub const INFO: u64 = 0;
    pub const MODULE: u64 = 8;
    pub const ATTRIBUTE_LISTS: u64 = 9;
    pub const ATTRIBUTE_GROUPS: u64 = 10;
    pub const CONSTANTS: u64 = 11;
    pub const FUNCTION: u64 = 12;
    pub const IDENTIFICATION: u64 = 13;
    pub const VALUE_NAMES: u64 = 14;
    pub const METADATA: u64 = 15;
    pub const ATTACHMENTS: u64 = 16;
    pub const TYPES: u64 = 17;
    pub const USE_ORDER: u64 = 18;
    pub const THIN_SUMMARY: u64 = 20;
    pub const BUNDLE_TAGS: u64 = 21;
    pub const METADATA_KINDS: u64 = 22;
    pub const STRINGS: u64 = 23;
    pub const FULL_SUMMARY: u64 = 24;
    pub const LINKER_SYMBOLS: u64 = 25;
    pub const SYNC_SCOPES: u64 = 26;
    pub const COUNT: usize = 27;
}

/// The codes of the module's own records.
const VERSION: u64 = 1;
const TRIPLE: u64 = 2;
const LAYOUT: u64 = 3;
const ASSEMBLY: u64 = 4;
const SECTION: u64 = 5;
const VARIABLE: u64 = 7;
const FUNCTION: u64 = 8;
const COLLECTOR: u64 = 11;
const COMDAT: u64 = 12;
const NAMES_OFFSET: u64 = 13;
const ALIAS: u64 = 14;
const SOURCE_NAME: u64 = 16;
const HASH: u64 = 17;
const INDIRECT_FUNCTION: u64 = 18;

/// That of modules with a table of strings, and with operands that count back from their instruction.
const KNOWN_VERSION: u64 = 2;

/// In the order in which the text has them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum GlobalKind {
    Variable,
    Alias,
    Indirect,
    Function,
}

pub struct GlobalRecord<'t> {
    pub kind: GlobalKind,
    /// Empty if it has none.
    pub name: &'t [u8],
    /// Those after its name.
    operands: Range<usize>,
}

#[derive(Default)]
pub struct Items<'t> {
    bytes: &'t [u8],
    /// The abbreviations that all blocks of a kind have.
    shared: [Vec<Abbreviation>; block::COUNT],
    /// The blocks in the module, in order.
    blocks: Vec<Block>,
    pub triple: String,
    pub layout: String,
    pub source_name: String,
    pub assembly: String,
    pub sections: Vec<Vec<u8>>,
    /// Each with the number of its kind.
    pub comdats: Vec<(&'t [u8], u64)>,
    /// By their numbers as values.
    pub globals: Vec<GlobalRecord<'t>>,
    operands: Vec<u64>,
}

impl<'t> Items<'t> {
    /// Sets `producer` as soon as the file has named it.
    pub fn skim(input: &'t [u8], producer: &mut Option<Vec<u8>>) -> Result<Self> {
        if u32::try_from(input.len()).is_err() {
            return fail(0, "an input of 4 GiB or more is not supported");
        }
        let mut items = Items { bytes: unwrapped(input)?, ..Items::default() };
        let (mut stream, mut module, mut strings) = (items.open(Block::outermost(items.bytes)), None, None);
        // An archive may pad its members with fewer bytes than the smallest block has.
        while stream.bits_left() >= 3 * 32 {
            let Step::Block(found) = stream.step()? else { return damaged("a record stands outside all blocks") };
            match found.id {
                block::IDENTIFICATION => items.identify(found, producer)?,
                block::MODULE if module.is_some() => return fail(0, "a file with several modules is not supported"),
                block::MODULE => module = Some(found),
                block::STRINGS => {
                    let mut table = items.open(found);
                    strings = table.record(&mut Pool::default())?.map(|_| table.blob);
                }
                block::LINKER_SYMBOLS => {}
                id => return unknown("block", id),
            }
        }
        let (Some(module), Some(strings)) = (module, strings) else {
            return fail(0, "the file ends before its module is complete; is it cut short?");
        };
        items.read_module(module, strings).map(|()| items)
    }

    pub fn open(&self, block: Block) -> Stream<'t, '_> {
        let shared = usize::try_from(block.id).ok().and_then(|id| self.shared.get(id));
        Stream::new(self.bytes, block, shared.map_or(&[], Vec::as_slice))
    }

    /// The module's blocks of one kind.
    pub fn all(&self, id: u64) -> impl Iterator<Item = Stream<'t, '_>> {
        self.blocks.iter().filter(move |block| block.id == id).map(|&block| self.open(block))
    }

    /// Gives each record in the module's blocks of one kind to `take`, with its code.
    pub fn each_record(&self, id: u64, mut take: impl FnMut(u64, Operands) -> Result<()>) -> Result<()> {
        let mut operands = Pool::default();
        for mut stream in self.all(id) {
            while let Some(code) = stream.record(&mut operands)? {
                take(code, Operands(&operands))?;
            }
        }
        Ok(())
    }

    pub fn operands(&self, global: &GlobalRecord) -> Operands<'_> {
        Operands(&self.operands[global.operands.clone()])
    }

    pub fn bundle_tags(&self) -> Result<Vec<Vec<u8>>> {
        let mut tags = Vec::new();
        self.each_record(block::BUNDLE_TAGS, |_, name| {
            tags.push(bytes_of(name.0));
            Ok(())
        })?;
        Ok(tags)
    }

    fn identify(&self, block: Block, producer: &mut Option<Vec<u8>>) -> Result<()> {
        const NAME: u64 = 1;
        const EPOCH: u64 = 2;
        /// No more of a name is shown.
        const LONGEST_NAME: usize = 100;
        let (mut stream, mut operands) = (self.open(block), Pool::default());
        while let Some(code) = stream.record(&mut operands)? {
            match (code, &operands[..]) {
                (NAME, name) => *producer = Some(bytes_of(&name[..name.len().min(LONGEST_NAME)])),
                (EPOCH, [0]) => {}
                (EPOCH, [epoch, ..]) => return unknown("epoch", epoch),
                _ => return unknown("identification record", code),
            }
        }
        Ok(())
    }

    fn read_module(&mut self, module: Block, strings: &'t [u8]) -> Result<()> {
        let (mut stream, mut operands, mut version) = (Stream::new(self.bytes, module, &[]), Pool::default(), 0);
        loop {
            match stream.step()? {
                Step::End => break,
                Step::Block(found) => self.add_block(found)?,
                Step::Record(code) => {
                    operands.clear();
                    stream.operands(&mut operands)?;
                    match code {
                        VERSION => version = Operands(&operands).next()?,
                        _ if version != KNOWN_VERSION => return unknown("version", version),
                        _ => self.add_record(code, Operands(&operands), strings)?,
                    }
                }
            }
        }
        Ok(())
    }

    fn add_block(&mut self, found: Block) -> Result<()> {
        use block::*;
        match found.id {
            INFO => return self.read_shared_abbreviations(found),
            ATTRIBUTE_LISTS | ATTRIBUTE_GROUPS | CONSTANTS | FUNCTION | METADATA | TYPES | BUNDLE_TAGS
            | METADATA_KINDS => self.blocks.push(found),
            // These say nothing that the module does not. Of the scopes, only one with a fixed number matters.
            VALUE_NAMES | USE_ORDER | THIN_SUMMARY | FULL_SUMMARY | SYNC_SCOPES => {}
            id => return unknown("block", id),
        }
        Ok(())
    }

    fn read_shared_abbreviations(&mut self, info: Block) -> Result<()> {
        /// The record that says which kind of block the abbreviations after it are for.
        const SET_KIND: u64 = 1;
        let (mut stream, mut operands, mut kind) = (Stream::new(self.bytes, info, &[]), Pool::default(), u64::MAX);
        loop {
            let (code, abbreviations) = (stream.record(&mut operands)?, stream.take_abbreviations());
            if let Some(shared) = usize::try_from(kind).ok().and_then(|kind| self.shared.get_mut(kind)) {
                shared.extend(abbreviations);
            }
            match code {
                None => return Ok(()),
                Some(SET_KIND) => kind = Operands(&operands).next()?,
                Some(_) => {}
            }
        }
    }

    fn add_record(&mut self, code: u64, mut operands: Operands, strings: &'t [u8]) -> Result<()> {
        let mut name = || {
            let [start, length] = operands.take()?.map(|number| usize::try_from(number).unwrap_or(usize::MAX));
            let name = strings.get(start..).and_then(|rest| rest.get(..length));
            name.map_or_else(|| damaged("a name lies outside the table of strings"), Ok)
        };
        let kind = match code {
            VARIABLE => GlobalKind::Variable,
            ALIAS => GlobalKind::Alias,
            INDIRECT_FUNCTION => GlobalKind::Indirect,
            FUNCTION => GlobalKind::Function,
            _ => {
                match code {
                    COMDAT => self.comdats.push((name()?, operands.next()?)),
                    TRIPLE => self.triple = text_of(operands.0),
                    LAYOUT => self.layout = text_of(operands.0),
                    ASSEMBLY => self.assembly = text_of(operands.0),
                    SOURCE_NAME => self.source_name = text_of(operands.0),
                    SECTION => self.sections.push(bytes_of(operands.0)),
                    // A function that names a collector is refused.
                    COLLECTOR | NAMES_OFFSET | HASH => {}
                    _ => return unknown("module record", code),
                }
                return Ok(());
            }
        };
        let (name, start) = (name()?, self.operands.len());
        self.operands.extend_from_slice(operands.0);
        self.globals.push(GlobalRecord { kind, name, operands: start..self.operands.len() });
        Ok(())
    }
}

/// The bitcode in a file, which may have a wrapper's header: its magic number and version, then an offset and a size.
fn unwrapped(input: &[u8]) -> Result<&[u8]> {
    if !input.starts_with(&WRAPPER_MAGIC) {
        return Ok(input);
    }
    let inner = match *input.as_chunks::<4>().0 {
        [_, _, start, size, ..] => {
            let [start, size] = [start, size].map(|word| u32::from_le_bytes(word) as usize);
            input.get(start..).and_then(|rest| rest.get(..size))
        }
        _ => None,
    };
    match inner {
        Some(inner) if inner.starts_with(&MAGIC) => Ok(inner),
        Some(_) => damaged("its wrapper holds no bitcode"),
        None => fail(0, "the file is shorter than its wrapper says; is it cut short?"),
    }
}
