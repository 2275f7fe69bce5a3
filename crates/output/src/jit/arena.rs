//! One region's code and data, which are near enough to reach each other.
//!
//! Memory comes from the system, and goes back, a chunk at a time. Free data is all zeros, and free code traps.

use super::extents::Extents;
use super::system::{self, Access, Region, SharedPages};
use chordal_base::Target;
use std::alloc::Layout;
use std::io;
use std::ops::Range;

/// A whole number of pages on any system. A chunk of shared code takes two mappings, of which a process may have 65,530.
const CHUNK: usize = 1 << 18;

/// The size of an ordinary arena. Each is a library to the dynamic linker, so they should be few.
const CODE_BYTES: usize = 1 << 25;
const DATA_BYTES: usize = 1 << 27;

const DATA_GRANULE: usize = 16;

/// Zeros are no instruction on the other processors.
const TRAP: u8 = if cfg!(any(target_arch = "x86", target_arch = "x86_64")) { 0xcc } else { 0 };

/// Whether a run of code shares its pages with others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pages {
    /// It is written through a second address, without a system call.
    Shared,
    /// It is written, and then made executable. A debugger can set breakpoints only in such pages, and `perf` looks up
    /// only their addresses in its map.
    Own,
}

/// What a block needs. Sizes are multiples of their granules, and that of the code is not zero.
#[derive(Clone, Copy)]
pub(super) struct Request {
    pub pages: Pages,
    pub code: Layout,
    pub data: Layout,
}

impl Request {
    /// `None` if no process has room for it. Each part has a size and an alignment.
    pub fn new(pages: Pages, code: (u64, u64), functions: usize, data: (u64, u64)) -> Option<Request> {
        let layout = |(size, align): (u64, u64), least: usize, granule: usize| {
            let size = usize::try_from(size).ok()?.max(least).checked_next_multiple_of(granule)?;
            Layout::from_size_align(size, usize::try_from(align).ok()?.max(granule)).ok()
        };
        // Large code would gain nothing by sharing, and its zeros would take memory.
        let pages = if code.0 > CHUNK as u64 { Pages::Own } else { pages };
        let granule = if pages == Pages::Own { system::page_bytes() } else { Region::GRANULE };
        let code = layout(code, functions.max(1) * Region::GRANULE, granule)?;
        Some(Request { pages, code, data: layout(data, 0, DATA_GRANULE)? })
    }
}

pub(super) struct Arena {
    pub pages: Pages,
    pub region: Region,
    /// How many blocks it holds.
    pub blocks: usize,
    free_code: Extents,
    free_data: Extents,
    /// The chunks of shared code that are mapped.
    code_chunks: Vec<Option<CodeChunk>>,
    /// Whether each chunk of data is.
    data_chunks: Vec<bool>,
}

struct CodeChunk {
    pages: SharedPages,
    /// How far it has been written.
    used: usize,
    /// Another process runs these pages too, so they are copied before they change.
    is_forked: bool,
}

impl Arena {
    /// An arena with room for `request`.
    pub fn new(target: Target, request: Request) -> io::Result<Arena> {
        let room = |part: Layout, least: usize| (part.size() + part.align()).max(least).next_multiple_of(CHUNK);
        let region = Region::reserve(target, room(request.code, CODE_BYTES), room(request.data, DATA_BYTES))?;
        let (free_code, free_data) = (Extents::new(region.code.clone()), Extents::new(region.data.clone()));
        let (code_chunks, data_chunks) = (Vec::new(), Vec::new());
        Ok(Arena { pages: request.pages, region, blocks: 0, free_code, free_data, code_chunks, data_chunks })
    }

    /// Whether it was made for one large block, with which it goes.
    pub fn is_oversized(&self) -> bool {
        self.region.code.len() > CODE_BYTES || self.region.data.len() > DATA_BYTES
    }

    /// The addresses of a new block's code and data, if there is room. [`Arena::open_data`] comes next.
    pub fn take(&mut self, Request { code, data, .. }: Request) -> Option<(usize, usize)> {
        if self.is_oversized() && self.blocks > 0 {
            return None;
        }
        let start = self.free_code.take(code.size(), code.align())?;
        // Without data, a block still needs an address for its empty sections.
        let data = if data.size() == 0 { Some(start) } else { self.free_data.take(data.size(), data.align()) };
        match data {
            Some(_) => self.blocks += 1,
            None => _ = self.free_code.give(start..start + code.size()),
        }
        Some((start, data?))
    }

    /// Makes the data of a new block writable.
    pub fn open_data(&mut self, data: Range<usize>) -> io::Result<()> {
        let chunks = touched(&self.region.data, &data);
        self.data_chunks.resize(self.data_chunks.len().max(chunks.end), false);
        let mut start = self.region.data.start + chunks.start * CHUNK;
        for run in self.data_chunks[chunks].chunk_by_mut(|a, b| a == b) {
            let end = start + run.len() * CHUNK;
            if !run[0] {
                // SAFETY: no block has a byte in these chunks.
                unsafe { system::map(start..end, Access::Write)? };
                run.fill(true);
            }
            start = end;
        }
        Ok(())
    }

    /// Has `write` fill each piece of a block's shared code, given the piece's offset.
    pub fn write(&mut self, code: Range<usize>, write: impl Fn(&mut [u8], usize)) -> io::Result<()> {
        for index in touched(&self.region.code, &code) {
            let pages = chunk(&self.region.code, index);
            let piece = code.start.max(pages.start) - pages.start..code.end.min(pages.end) - pages.start;
            let chunk = self.writable_chunk(index)?;
            chunk.used = chunk.used.max(piece.end);
            write(&mut chunk.pages.bytes()[piece.clone()], pages.start + piece.start - code.start);
        }
        Ok(())
    }

    fn writable_chunk(&mut self, index: usize) -> io::Result<&mut CodeChunk> {
        if self.code_chunks.len() <= index {
            self.code_chunks.last().into_iter().flatten().for_each(|full| full.pages.rest());
            self.code_chunks.resize_with(index + 1, || None);
        }
        let place = &mut self.code_chunks[index];
        if place.as_ref().is_none_or(|chunk| chunk.is_forked) {
            let contents = place.as_mut().map_or(&[][..], |old| &old.pages.bytes()[..old.used]);
            // SAFETY: the chunk is this arena's, and these are its contents.
            let pages = unsafe { SharedPages::new(chunk(&self.region.code, index), contents)? };
            *place = Some(CodeChunk { used: contents.len(), pages, is_forked: false });
        }
        Ok(place.as_mut().expect("the chunk is mapped"))
    }

    /// Runs in both processes after a `fork`.
    pub fn note_fork(&mut self) {
        self.code_chunks.iter_mut().flatten().for_each(|chunk| chunk.is_forked = true);
    }

    /// Takes a block back. Where the system refuses a step, the memory only stays mapped for longer.
    pub fn give(&mut self, code: Range<usize>, data: Range<usize>) {
        self.blocks -= 1;
        self.give_code(code);
        if !data.is_empty() {
            self.give_data(data);
        }
    }

    fn give_code(&mut self, code: Range<usize>) {
        self.region.describe(code.clone(), &[]);
        let free = self.free_code.give(code.clone());
        if self.pages == Pages::Own {
            // SAFETY: the pages were the block's alone.
            _ = unsafe { system::map(code, Access::None) };
            return;
        }
        _ = self.write(code.clone(), |piece, _| piece.fill(TRAP));
        let idle = idle(&self.region.code, &free, &code);
        for (index, place) in self.code_chunks.iter_mut().enumerate().take(idle.end).skip(idle.start) {
            // SAFETY: no block has a byte in the chunk.
            place.take_if(|_| unsafe { system::map(chunk(&self.region.code, index), Access::None) }.is_ok());
        }
    }

    fn give_data(&mut self, data: Range<usize>) {
        let free = self.free_data.give(data.clone());
        let idle = idle(&self.region.data, &free, &data);
        for (index, is_mapped) in self.data_chunks.iter_mut().enumerate().take(idle.end).skip(idle.start) {
            // SAFETY: no block has a byte in the chunk.
            *is_mapped = *is_mapped && unsafe { system::map(chunk(&self.region.data, index), Access::None) }.is_err();
        }
        for index in touched(&self.region.data, &data).filter(|&index| self.data_chunks.get(index) == Some(&true)) {
            let pages = chunk(&self.region.data, index);
            let piece = data.start.max(pages.start)..data.end.min(pages.end);
            // SAFETY: the piece is writable, and was the block's alone.
            unsafe { std::ptr::write_bytes(piece.start as *mut u8, 0, piece.len()) };
        }
    }
}

fn chunk(area: &Range<usize>, index: usize) -> Range<usize> {
    area.start + index * CHUNK..area.start + (index + 1) * CHUNK
}

/// The chunks of `area` that hold some of `part`.
fn touched(area: &Range<usize>, part: &Range<usize>) -> Range<usize> {
    (part.start - area.start) / CHUNK..(part.end - area.start).div_ceil(CHUNK)
}

/// The chunks to give back now that `freed` has joined `free`. The first whole one stays: blocks are taken from the
/// start of a free part, and one that comes and goes there must not map a chunk each time.
fn idle(area: &Range<usize>, free: &Range<usize>, freed: &Range<usize>) -> Range<usize> {
    let (whole, near) =
        ((free.start - area.start).div_ceil(CHUNK)..(free.end - area.start) / CHUNK, touched(area, freed));
    (whole.start + 1).max(near.start.saturating_sub(1))..whole.end.min(near.end + 1)
}
