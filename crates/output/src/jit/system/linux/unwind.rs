//! Addresses whose functions the process's unwinder finds, at no cost to any other unwinding.
//!
//! `__register_frame` puts each table on a list that every throw in the process searches under a lock. So a region is
//! loaded as a shared library instead: one that is empty but for reserved addresses and a `PT_GNU_EH_FRAME` header. The
//! unwinder finds it as it finds any library, and bisects the header's index, which is rewritten as code comes and goes.
//!
//! ```text
//! | the file's page | index: a row for each granule of code | code | data |
//! ```
//!
//! A row holds the start of a function and its FDE, and rows must ascend. A run of code owns the rows of its granules:
//! its functions take the first ones, and the last function also the rest up to its end. A vacant row holds its own
//! granule and an empty FDE. So a row always holds an address in its owner's run, and an unwinder that looks for another
//! run takes the same way through it before and after a change. That is why it needs no lock.

use super::checked;
use super::memory::{Access, map, memory_file, page_bytes};
use crate::format::Format;
use chordal_base::Target;
use gimli::{DW_EH_PE_datarel, DW_EH_PE_pcrel, DW_EH_PE_sdata4, DW_EH_PE_udata4};
use object::write::elf::{Encoder, FileHeader, FileHeaderLayout, ProgramHeader};
use object::{Endianness, elf};
use std::ffi::{CStr, CString, c_int, c_void};
use std::fs::File;
use std::io::{self, Write};
use std::ops::Range;
use std::os::fd::{AsRawFd, FromRawFd};
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering};

/// The index's part of the region, in words of 32 bits. It starts with a CIE and an FDE that covers nothing.
const EMPTY_TABLE: [u32; 11] = [12, 0, 0x7c01_0001, 0, 20, 20, 0, 0, 0, 0, 0];
const EMPTY_FDE: usize = 4;
const HEADER: usize = EMPTY_TABLE.len();
const ROW_COUNT: usize = HEADER + 2;
const ROWS: usize = HEADER + 3;

/// The library's file stays open, and leaves the low numbers to a program that expects them.
const LOWEST_DESCRIPTOR: c_int = 64;

/// Reserved addresses for code and, after it, for data. Dropping it frees whatever is mapped there.
pub struct Region {
    pub code: Range<usize>,
    pub data: Range<usize>,
    index: usize,
    library: usize,
    /// A debugger that attaches later opens it by the library's name.
    _file: File,
}

impl Region {
    /// A run of code starts at a multiple of this, and has at least so many bytes for each of its functions.
    pub const GRANULE: usize = 32;

    /// Both sizes are whole pages.
    pub fn reserve(target: Target, code_bytes: usize, data_bytes: usize) -> io::Result<Region> {
        let page = page_bytes();
        let index_bytes = (4 * ROWS + 8 * (code_bytes / Region::GRANULE)).next_multiple_of(page);
        let size = i32::try_from(index_bytes + code_bytes).ok().and_then(|it| data_bytes.checked_add(it as usize));
        let size = size.ok_or(io::ErrorKind::OutOfMemory)?;
        let contents = library(target, page as u64, size as u64).map_err(io::Error::other)?;
        // SAFETY: nothing else owns the new descriptor.
        let mut file = unsafe {
            let low = memory_file()?;
            File::from_raw_fd(checked(libc::fcntl(low.as_raw_fd(), libc::F_DUPFD_CLOEXEC, LOWEST_DESCRIPTOR))?)
        };
        file.write_all(&contents)?;
        let (library, base) = open(&file)?;
        let (index, code) = (base + page, base + page + index_bytes);
        let data = code + code_bytes;
        let region = Region { code: code..data, data: data..data + data_bytes, index, library, _file: file };
        // SAFETY: the library has reserved these pages.
        unsafe { map(index..code, Access::Write)? };
        let encodings =
            [1, (DW_EH_PE_pcrel | DW_EH_PE_sdata4).0, DW_EH_PE_udata4.0, (DW_EH_PE_datarel | DW_EH_PE_sdata4).0];
        let header = [u32::from_ne_bytes(encodings), (4 * (HEADER as u32 + 1)).wrapping_neg()];
        for (at, word) in EMPTY_TABLE.into_iter().chain(header).enumerate() {
            region.word(at).store(word, Ordering::Relaxed);
        }
        Ok(region)
    }

    /// Says which functions a run of `code` holds: those of `table`, an `.eh_frame` section in that run.
    pub fn describe(&mut self, code: Range<usize>, table: &[u8]) {
        let mut functions = functions(table);
        functions.retain(|(function, _)| code.contains(&function.start) && function.end <= code.end);
        functions.sort_unstable_by_key(|(function, _)| function.start);
        let row_of = |address: usize| (address - self.code.start).div_ceil(Region::GRANULE);
        let (rows, count) =
            (row_of(code.start)..row_of(code.end), self.word(ROW_COUNT).load(Ordering::Relaxed) as usize);
        let occupied = functions.last().map_or(0, |(last, _)| row_of(last.end).max(rows.start + functions.len()));
        let new_count = count.max(occupied.min(rows.end));
        for row in count.min(rows.start)..new_count.min(rows.end) {
            let (start, entry) = if (rows.start..occupied).contains(&row) {
                let (function, entry) = &functions[(row - rows.start).min(functions.len() - 1)];
                (function.start, *entry)
            } else {
                (self.code.start + row * Region::GRANULE, self.index + 4 * EMPTY_FDE)
            };
            for (column, address) in [start, entry].into_iter().enumerate() {
                let distance = address.wrapping_sub(self.index + 4 * HEADER);
                self.word(ROWS + 2 * row + column).store(distance as u32, Ordering::Relaxed);
            }
        }
        self.word(ROW_COUNT).store(new_count as u32, Ordering::Release);
    }

    fn word(&self, at: usize) -> &AtomicU32 {
        // SAFETY: the index is writable while the region lives, and has a row for each granule.
        unsafe { AtomicU32::from_ptr((self.index + 4 * at) as *mut u32) }
    }
}

impl Drop for Region {
    fn drop(&mut self) {
        // SAFETY: the handle is this region's own.
        unsafe { libc::dlclose(self.library as *mut c_void) };
    }
}

/// The addresses of each function of a loaded `.eh_frame` section, and that of its FDE.
fn functions(mut table: &[u8]) -> Vec<(Range<usize>, usize)> {
    let mut functions = Vec::new();
    while let [length, common_entry, start, size, ..] = *table.as_chunks().0 {
        let entry = table.as_ptr().addr();
        if common_entry != [0; 4] {
            let start = (entry + 8).wrapping_add_signed(i32::from_ne_bytes(start) as isize);
            functions.push((start..start.saturating_add(u32::from_ne_bytes(size) as usize), entry));
        }
        table = table[4..].get(u32::from_ne_bytes(length) as usize..).unwrap_or_default();
    }
    functions
}

/// Loads a library, and gives its handle and its address.
fn open(file: &File) -> io::Result<(usize, usize)> {
    static SERIAL: AtomicUsize = AtomicUsize::new(0);
    // To a debugger, `self` would be the debugger.
    let process = std::fs::read_link("/proc/self").map_err(|cause| io::Error::other(format!("/proc/self: {cause}")))?;
    // `dlopen` gives an earlier library for the same name, and a host may close descriptors that are not its own.
    let serial = format!("{:b}", SERIAL.fetch_add(1, Ordering::Relaxed)).replace('0', "/").replace('1', "./");
    let path = CString::new(format!("/proc/{}/fd/{serial}{}", process.display(), file.as_raw_fd()))?;
    // SAFETY: the library has no code, and a link map starts with its library's address.
    unsafe {
        let library = libc::dlopen(path.as_ptr(), libc::RTLD_NOW | libc::RTLD_LOCAL);
        let mut link_map = std::ptr::null::<usize>();
        if library.is_null() || libc::dlinfo(library, libc::RTLD_DI_LINKMAP, (&raw mut link_map).cast()) != 0 {
            return Err(io::Error::other(CStr::from_ptr(libc::dlerror()).to_string_lossy()));
        }
        Ok((library as usize, *link_map))
    }
}

/// A shared library without symbols, which reserves `size` bytes after its first page.
fn library(target: Target, page: u64, size: u64) -> object::write::Result<Vec<u8>> {
    const SEGMENTS: u32 = 5;
    let Format { machine: e_machine, flags: e_flags, .. } = Format::of(target);
    let (mut file, encoder) = (Vec::new(), Encoder::new(Endianness::Little, target.pointer_bytes() == 8, e_machine));
    let dynamic = encoder.file_header_size() + u64::from(SEGMENTS) * encoder.program_header_size();
    let symbols = dynamic + 3 * encoder.dyn_size();
    let end = symbols + encoder.sym_size();

    let header = FileHeader { e_type: elf::ET_DYN, e_machine, e_flags, ..FileHeader::default() };
    let layout = FileHeaderLayout { e_phoff: encoder.file_header_size(), segment_num: SEGMENTS, ..Default::default() };
    encoder.file_header(&mut file, &header, &layout)?;
    let writable = elf::PF_R | elf::PF_W;
    for (p_type, p_flags, p_vaddr, p_filesz, p_memsz, p_align) in [
        (elf::PT_LOAD, writable, 0, end, end, page),
        (elf::PT_LOAD, elf::ProgramFlags(0), page, 0, size, page),
        (elf::PT_DYNAMIC, writable, dynamic, symbols - dynamic, symbols - dynamic, 4),
        (elf::PT_GNU_EH_FRAME, elf::PF_R, page + 4 * HEADER as u64, 0, page - 4 * HEADER as u64, 4),
        // Without this, loading the library would make the stacks executable.
        (elf::PT_GNU_STACK, writable, 0, 0, 0, 16),
    ] {
        let (p_offset, p_paddr) = (p_vaddr % page, p_vaddr);
        let header = ProgramHeader { p_type, p_flags, p_offset, p_vaddr, p_paddr, p_filesz, p_memsz, p_align };
        encoder.program_header(&mut file, &header);
    }
    // The null symbol's zeros are also the table of strings.
    for (tag, value) in [(elf::DT_SYMTAB, symbols), (elf::DT_STRTAB, symbols), (elf::DT_NULL, 0)] {
        encoder.dynamic(&mut file, tag, value)?;
    }
    encoder.null_symbol(&mut file);
    Ok(file)
}
