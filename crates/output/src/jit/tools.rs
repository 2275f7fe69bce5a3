//! Tells `perf` and `gdb` about loaded functions.

use crate::OutputError;
use crate::dwarf::Section;
use crate::format::Format;
use chordal_base::Target;
use object::write::elf::{FileHeader, SectionHeader, Sym, Writer};
use object::{Endianness, elf};
use std::io::Write;
use std::ops::Range;
use std::ptr::null_mut;
use std::sync::{Mutex, PoisonError};

/// A function's name and addresses.
pub(super) type Named<'a> = (&'a [u8], Range<u64>);

/// Appends to the file in which `perf report` looks up addresses that belong to no file.
pub(super) fn write_perf_map(functions: &[Named<'_>]) -> std::io::Result<()> {
    let mut lines = Vec::new();
    for (name, code) in functions {
        write!(lines, "{:x} {:x} ", code.start, code.end - code.start)?;
        lines.extend(name.iter().map(|&byte| if byte.is_ascii_control() { b'?' } else { byte }));
        lines.push(b'\n');
    }
    super::system::open_perf_map()?.write_all(&lines)
}

/// An element of gdb's list of symbol files.
#[repr(C)]
struct Node {
    next: *mut Node,
    previous: *mut Node,
    file: *const u8,
    size: u64,
}

#[repr(C)]
struct Descriptor {
    version: u32,
    action: u32,
    changed: *mut Node,
    first: *mut Node,
}

const REGISTER: u32 = 1;
const UNREGISTER: u32 = 2;

// gdb finds these two by name. They are weak, so that a program may link another JIT as well.
std::arch::global_asm!(
    ".pushsection .text.__jit_debug_register_code,\"ax\",%progbits",
    ".weak __jit_debug_register_code",
    ".type __jit_debug_register_code,%function",
    ".balign 4",
    "__jit_debug_register_code: ret",
    ".popsection",
    ".pushsection .data.__jit_debug_descriptor,\"aw\",%progbits",
    ".weak __jit_debug_descriptor",
    ".type __jit_debug_descriptor,%object",
    ".balign 8",
    "__jit_debug_descriptor: .long 1, 0, 0, 0, 0, 0",
    ".size __jit_debug_descriptor, 24",
    ".popsection",
);

unsafe extern "C" {
    static mut __jit_debug_descriptor: Descriptor;
    fn __jit_debug_register_code();
}

/// Guards the list, of which a process has one.
static LIST: Mutex<()> = Mutex::new(());

/// A symbol file that gdb knows until this is dropped.
pub(super) struct DebuggerEntry {
    node: usize,
    _file: Vec<u8>,
}

impl DebuggerEntry {
    pub fn new(file: Vec<u8>) -> DebuggerEntry {
        let _guard = LIST.lock().unwrap_or_else(PoisonError::into_inner);
        let descriptor = &raw mut __jit_debug_descriptor;
        // SAFETY: the lock is held, and every node in the list is alive.
        unsafe {
            let (next, size) = ((*descriptor).first, file.len() as u64);
            let node = Box::into_raw(Box::new(Node { next, previous: null_mut(), file: file.as_ptr(), size }));
            if !next.is_null() {
                (*next).previous = node;
            }
            (*descriptor).first = node;
            notify(node, REGISTER);
            DebuggerEntry { node: node as usize, _file: file }
        }
    }
}

impl Drop for DebuggerEntry {
    fn drop(&mut self) {
        let _guard = LIST.lock().unwrap_or_else(PoisonError::into_inner);
        let node = self.node as *mut Node;
        // SAFETY: the lock is held, and the node is this entry's own box.
        unsafe {
            let Node { next, previous, .. } = *node;
            *(if previous.is_null() { &raw mut __jit_debug_descriptor.first } else { &raw mut (*previous).next }) =
                next;
            if !next.is_null() {
                (*next).previous = previous;
            }
            notify(node, UNREGISTER);
            drop(Box::from_raw(node));
        }
    }
}

/// # Safety
/// The caller holds [`LIST`].
unsafe fn notify(node: *mut Node, action: u32) {
    // SAFETY: the function does nothing; a debugger has a breakpoint in it.
    unsafe {
        (__jit_debug_descriptor.changed, __jit_debug_descriptor.action) = (node, action);
        __jit_debug_register_code();
    }
}

/// An ELF file with the names of functions that are in memory, a copy of their unwind table at its address, and
/// their debug sections.
pub(super) fn symbol_file(
    target: Target,
    functions: &[Named<'_>],
    unwind: (u64, &[u8]),
    debug: &[Section],
) -> Result<Vec<u8>, OutputError> {
    let failed = || OutputError::failed::<object::write::Error>("describe the code to gdb");
    let start = functions.iter().map(|(_, code)| code.start).min().unwrap_or(0);
    let end = functions.iter().map(|(_, code)| code.end).max().unwrap_or(0);
    let mut file = Vec::new();
    let mut writer = Writer::new(Endianness::Little, target.pointer_bytes() == 8, &mut file);
    writer.reserve_file_header();
    let (text, text_name) = (writer.reserve_section_index(), writer.add_section_name(b".text"));
    writer.reserve_section_index();
    let (unwind_name, unwind_offset) =
        (writer.add_section_name(b".eh_frame"), writer.reserve(unwind.1.len() as u64, 1));
    let mut headers = vec![
        (text_name, elf::SHT_NOBITS, elf::SHF_ALLOC | elf::SHF_EXECINSTR, start, unwind_offset, end - start),
        (unwind_name, elf::SHT_PROGBITS, elf::SHF_ALLOC, unwind.0, unwind_offset, unwind.1.len() as u64),
    ];
    for Section { id, bytes, .. } in debug {
        writer.reserve_section_index();
        let (name, size) = (writer.add_section_name(id.name().as_bytes()), bytes.len() as u64);
        headers.push((name, elf::SHT_PROGBITS, elf::SectionFlags(0), 0, writer.reserve(size, 1), size));
    }
    writer.reserve_null_symbol_index();
    let names: Vec<_> =
        functions.iter().map(|&(name, _)| (writer.reserve_symbol_index(Some(text)), writer.add_string(name))).collect();
    writer.reserve_symtab_section_index();
    writer.reserve_symtab();
    writer.reserve_strtab_section_index();
    writer.reserve_strtab().map_err(failed())?;
    writer.reserve_shstrtab_section_index();
    writer.reserve_shstrtab().map_err(failed())?;
    writer.reserve_section_headers();

    let Format { machine: e_machine, flags: e_flags, .. } = Format::of(target);
    let header =
        FileHeader { os_abi: elf::ELFOSABI_NONE, abi_version: 0, e_type: elf::ET_EXEC, e_machine, e_entry: 0, e_flags };
    writer.write_file_header(&header).map_err(failed())?;
    writer.write(unwind.1);
    debug.iter().for_each(|section| writer.write(&section.bytes));
    writer.write_null_symbol();
    for ((_, code), &(_, name)) in functions.iter().zip(&names) {
        writer.write_symbol(&Sym {
            section: Some(text.0),
            st_name: writer.string_offset(Some(name)),
            st_info: elf::SymbolInfo::new(elf::STB_GLOBAL, elf::STT_FUNC),
            st_other: elf::SymbolOther(0),
            st_shndx: elf::SHN_UNDEF,
            st_value: code.start,
            st_size: code.end - code.start,
        });
    }
    writer.write_strtab();
    writer.write_shstrtab();
    writer.write_null_section_header();
    for (name, sh_type, sh_flags, sh_addr, sh_offset, sh_size) in headers {
        let sh_name = writer.section_name_offset(Some(name));
        let rest = SectionHeader { sh_addralign: 1, ..SectionHeader::default() };
        writer.write_section_header(&SectionHeader { sh_name, sh_type, sh_flags, sh_addr, sh_offset, sh_size, ..rest });
    }
    writer.write_symtab_section_header(1);
    writer.write_strtab_section_header();
    writer.write_shstrtab_section_header();
    Ok(file)
}
