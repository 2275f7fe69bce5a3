//! LLVM's bitstream: nested blocks of records, each a code and a list of numbers, and the abbreviations that say how
//! those are written.
//!
//! No count in the file is trusted further than the bits that are left, so what is allocated is in proportion to them.

use super::bits::{Bits, Encoding, Group};
use super::damaged;
use super::pool::{Element, Pool};
use crate::llvm::fault::{Result, fail};
use std::borrow::Cow;

/// What stands before each item of a block. The numbers from [`FIRST_ABBREVIATION`] on start a record.
const END_BLOCK: u64 = 0;
const ENTER_BLOCK: u64 = 1;
const DEFINE_ABBREVIATION: u64 = 2;
const PLAIN_RECORD: u64 = 3;
const FIRST_ABBREVIATION: u64 = 4;

/// How counts are written, and all of a record without an abbreviation.
const PLAIN: &Encoding = &Encoding::variable(6);

/// A literal takes no bits, so a long abbreviation would blow a file up. LLVM's longest has about twenty parts.
const MOST_PARTS: u64 = 100;

const SIX_BIT_CHARACTERS: &[u8; 64] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";

/// What follows the single numbers of a record, after its length.
#[derive(Clone, Copy)]
enum Tail {
    Array(Encoding),
    Characters,
    Blob,
}

#[derive(Clone)]
pub struct Abbreviation {
    code: Encoding,
    /// The single numbers, and how many they are.
    groups: Box<[Group]>,
    count: usize,
    tail: Option<Tail>,
}

/// A block that is yet to be read.
#[derive(Clone, Copy)]
pub struct Block {
    pub id: u64,
    /// That of the number before each item.
    width: u32,
    /// In bits.
    pub start: usize,
    pub end: usize,
}

impl Block {
    /// What follows the magic number. It holds only blocks, and has no mark at its end.
    pub fn outermost(bytes: &[u8]) -> Block {
        Block { id: u64::MAX, width: 2, start: 32, end: 8 * bytes.len() }
    }
}

pub enum Step {
    End,
    /// The stream has stepped over it.
    Block(Block),
    /// With its code. Its operands must be read next.
    Record(u64),
}

/// A place in a block.
#[derive(Clone)]
pub struct Stream<'t, 'a> {
    bits: Bits<'t>,
    end: usize,
    /// How the number before each item is written.
    selector: Encoding,
    abbreviations: Cow<'a, [Abbreviation]>,
    /// That of the current record, or none of them.
    abbreviation: usize,
    /// That of the last record that had one.
    pub blob: &'t [u8],
}

impl<'t, 'a> Stream<'t, 'a> {
    /// `shared` has the abbreviations of all blocks of this kind.
    pub fn new(bytes: &'t [u8], block: Block, shared: &'a [Abbreviation]) -> Self {
        let (bits, Block { width, end, .. }) = (Bits { bytes, at: block.start }, block);
        Stream {
            bits,
            end,
            selector: Encoding::fixed(width),
            abbreviations: shared.into(),
            abbreviation: usize::MAX,
            blob: &[],
        }
    }

    pub fn bits_left(&self) -> usize {
        self.end.saturating_sub(self.bits.at)
    }

    pub fn take_abbreviations(&mut self) -> Vec<Abbreviation> {
        std::mem::take(&mut self.abbreviations).into_owned()
    }

    #[inline(always)]
    pub fn step(&mut self) -> Result<Step> {
        loop {
            let selector = self.bits.read_fixed(&self.selector);
            self.abbreviation = selector.wrapping_sub(FIRST_ABBREVIATION) as usize;
            if let Some(abbreviation) = self.abbreviations.get(self.abbreviation) {
                return Ok(Step::Record(
                    abbreviation.code.as_literal().unwrap_or_else(|| self.bits.read(&abbreviation.code)),
                ));
            } else if selector == PLAIN_RECORD {
                return Ok(Step::Record(self.bits.read(PLAIN)));
            } else if let Some(step) = self.other_step(selector)? {
                return Ok(step);
            }
        }
    }

    #[inline(never)]
    fn other_step(&mut self, selector: u64) -> Result<Option<Step>> {
        match selector {
            END_BLOCK => {
                self.bits.align();
                if self.bits.at == self.end {
                    Ok(Some(Step::End))
                } else {
                    damaged("a block does not end where it says")
                }
            }
            ENTER_BLOCK => self.block().map(|block| Some(Step::Block(block))),
            DEFINE_ABBREVIATION => {
                let abbreviation = self.abbreviation()?;
                self.abbreviations.to_mut().push(abbreviation);
                Ok(None)
            }
            _ => damaged("a record has an abbreviation that is not defined"),
        }
    }

    fn block(&mut self) -> Result<Block> {
        let (id, width) = (self.bits.variable(8), self.bits.variable(4));
        self.bits.align();
        let words = self.bits.fixed(32);
        let (start, end) = (self.bits.at, self.bits.at as u64 + 32 * words);
        if end > 8 * self.bits.bytes.len() as u64 {
            return fail(0, "the file ends inside a block; is it cut short?");
        } else if end > self.end as u64 || !(2..=Encoding::MOST_BITS).contains(&width) {
            return damaged("a block does not fit the one around it");
        }
        self.bits.at = end as usize;
        Ok(Block { id, width: width as u32, start, end: end as usize })
    }

    fn abbreviation(&mut self) -> Result<Abbreviation> {
        let (mut left, mut numbers, mut tail) = (self.bits.variable(5), Vec::new(), None);
        if left > MOST_PARTS {
            return damaged("an abbreviation is too long");
        }
        while left > 0 {
            left -= 1;
            match (self.part()?, left) {
                (Part::Number(encoding), _) => numbers.push(encoding),
                (Part::Blob, 0) => tail = Some(Tail::Blob),
                (Part::Array, 1) => {
                    left = 0;
                    tail = match self.part()? {
                        Part::Number(encoding) if encoding.width > 0 => Some(Tail::Array(encoding)),
                        Part::Character => Some(Tail::Characters),
                        _ => return damaged("an abbreviation has an array of nothing"),
                    };
                }
                _ => return damaged("an abbreviation has a part in the wrong place"),
            }
        }
        let Some((&code, numbers)) = numbers.split_first() else { return damaged("an abbreviation has no code") };
        Ok(Abbreviation {
            code,
            groups: numbers.chunks(Group::SIZE).map(Group::new).collect(),
            count: numbers.len(),
            tail,
        })
    }

    fn part(&mut self) -> Result<Part> {
        if self.bits.fixed(1) == 1 {
            return Ok(Part::Number(Encoding::literal(self.bits.variable(8))));
        }
        Ok(match self.bits.fixed(3) {
            way @ (1 | 2) => Part::Number(match self.bits.variable(5) {
                0 => Encoding::literal(0),
                width @ ..=Encoding::MOST_BITS if way == 1 => Encoding::fixed(width as u32),
                width @ ..=Encoding::MOST_BITS => Encoding::variable(width as u32),
                _ => return damaged("an abbreviation has a number that is too wide"),
            }),
            3 => Part::Array,
            4 => Part::Character,
            5 => Part::Blob,
            _ => return damaged("an abbreviation has a part of no known kind"),
        })
    }

    /// Appends the operands of the current record.
    #[inline(always)]
    pub fn operands<T: Element>(&mut self, out: &mut Pool<T>) -> Result<()> {
        let Some(abbreviation) = self.abbreviations.get(self.abbreviation) else {
            return plain_operands(&mut self.bits, self.end, out);
        };
        let start = out.len();
        for group in &abbreviation.groups {
            self.bits.read_group(group, out.grow_by());
        }
        out.truncate(start + abbreviation.count);
        if let Some(tail) = &abbreviation.tail {
            return tail.read(&mut self.bits, self.end, out, &mut self.blob);
        }
        check_end(&self.bits, self.end)
    }

    /// Replaces `out` by the operands of the next record, in a block that holds no blocks. Gives the record's code.
    #[inline(always)]
    pub fn record(&mut self, out: &mut Pool<u64>) -> Result<Option<u64>> {
        out.clear();
        match self.step()? {
            Step::End => Ok(None),
            Step::Block(_) => damaged("a block stands where none can"),
            Step::Record(code) => self.operands(out).map(|()| Some(code)),
        }
    }
}

/// A part of an abbreviation.
enum Part {
    Number(Encoding),
    Array,
    Character,
    Blob,
}

impl Tail {
    #[inline(never)]
    fn read<'t, T: Element>(
        &self,
        bits: &mut Bits<'t>,
        end: usize,
        out: &mut Pool<T>,
        blob: &mut &'t [u8],
    ) -> Result<()> {
        match self {
            Tail::Array(encoding) => array(bits, end, encoding, out),
            Tail::Characters => {
                let start = out.len();
                array(bits, end, &Encoding::fixed(6), out)?;
                for place in &mut out[start..] {
                    *place = T::cut(SIX_BIT_CHARACTERS[(*place).into() as usize].into());
                }
                Ok(())
            }
            Tail::Blob => {
                let length = bits.read(PLAIN);
                bits.align();
                if bits.at > end || length > (end - bits.at) as u64 / 8 {
                    return too_long();
                }
                *blob = &bits.bytes[bits.at / 8..][..length as usize];
                bits.at += (8 * length as usize).next_multiple_of(32);
                check_end(bits, end)
            }
        }
    }
}

#[inline(never)]
fn plain_operands<T: Element>(bits: &mut Bits, end: usize, out: &mut Pool<T>) -> Result<()> {
    array(bits, end, PLAIN, out)
}

#[inline(always)]
fn array<T: Element>(position: &mut Bits, end: usize, encoding: &Encoding, out: &mut Pool<T>) -> Result<()> {
    let mut bits = *position;
    let count = bits.read(PLAIN);
    if count > u32::MAX.into() || count * u64::from(encoding.width) + bits.at as u64 > end as u64 {
        return too_long();
    }
    bits.read_array(encoding, out.grow(count as usize));
    position.at = bits.at;
    check_end(&bits, end)
}

#[inline(always)]
fn check_end(bits: &Bits, end: usize) -> Result<()> {
    if bits.at > end { too_long() } else { Ok(()) }
}

#[cold]
fn too_long<T>() -> Result<T> {
    damaged("a record is longer than its block")
}

/// The operands of a record, from some one on.
#[derive(Clone, Copy)]
pub struct Operands<'a>(pub &'a [u64]);

impl<'a> Operands<'a> {
    #[inline(always)]
    pub fn next(&mut self) -> Result<u64> {
        self.take().map(|[only]| only)
    }

    #[inline(always)]
    pub fn take<const N: usize>(&mut self) -> Result<[u64; N]> {
        let Some((&taken, rest)) = self.0.split_first_chunk() else { return too_short() };
        self.0 = rest;
        Ok(taken)
    }

    #[inline(always)]
    pub fn take_some(&mut self, count: u64) -> Result<&'a [u64]> {
        let taken = usize::try_from(count).ok().and_then(|count| self.0.split_off(..count));
        taken.map_or_else(too_short, Ok)
    }

    /// One that is left out if it and all after it are zero.
    #[inline(always)]
    pub fn optional(&mut self) -> u64 {
        self.0.split_off_first().copied().unwrap_or(0)
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Steps over a range of integers of this width.
    pub fn skip_range(&mut self, bits: u64) -> Result<()> {
        let words = if bits > 64 { self.next().map(|counts| (counts & 0xffff_ffff) + (counts >> 32))? } else { 2 };
        self.take_some(words).map(drop)
    }

    /// Checks that the rest says nothing. What a newer LLVM adds to a record may be a demand.
    #[inline(always)]
    pub fn end(&self) -> Result<()> {
        if self.is_empty() || self.0.iter().all(|&operand| operand == 0) {
            return Ok(());
        }
        fail(0, "a record has a field that is not known; the file is damaged, or its LLVM is too new")
    }
}

#[cold]
fn too_short<T>() -> Result<T> {
    damaged("a record is too short")
}

/// Operands that are characters.
pub fn bytes_of(operands: &[u64]) -> Vec<u8> {
    operands.iter().map(|&byte| byte as u8).collect()
}

pub fn text_of(operands: &[u64]) -> String {
    String::from_utf8_lossy(&bytes_of(operands)).into_owned()
}
