//! The symbols of the running program.

use std::ffi::{CStr, CString, c_int, c_void};
use std::sync::OnceLock;

/// What a C or C++ program is linked with besides the C library. Each is loaded when a name is first missing.
const LIBRARIES: [&CStr; 4] = [c"libm.so.6", c"libgcc_s.so.1", c"libatomic.so.1", c"libstdc++.so.6"];

unsafe extern "C" {
    fn at_quick_exit(function: extern "C" fn()) -> c_int;
}

/// The address of a function or variable of this process, or of the C runtime's libraries.
/// For a thread-local variable it is the calling thread's.
pub fn host_symbol(name: &[u8]) -> Option<usize> {
    static HANDLES: [OnceLock<usize>; LIBRARIES.len()] = [const { OnceLock::new() }; LIBRARIES.len()];
    // glibc links these into each program, so the dynamic linker does not know them.
    match name {
        b"atexit" => return Some(libc::atexit as *const () as usize),
        b"at_quick_exit" => return Some(at_quick_exit as *const () as usize),
        b"pthread_atfork" => return Some(libc::pthread_atfork as *const () as usize),
        b"__stack_chk_fail_local" => return host_symbol(b"__stack_chk_fail"),
        b"__cpu_model" | b"__cpu_indicator_init" => return processor_model(&CString::new(name).ok()?),
        _ => {}
    }
    let name = CString::new(name).ok()?;
    // SAFETY: the name ends with a zero, and the handle is the default one or that of a library that stays loaded.
    let find = |handle: *mut c_void| Some(unsafe { libc::dlsym(handle, name.as_ptr()) } as usize).filter(|&at| at != 0);
    find(libc::RTLD_DEFAULT).or_else(|| {
        LIBRARIES.iter().zip(&HANDLES).find_map(|(library, handle)| {
            // SAFETY: these libraries may be loaded into any process.
            let handle = *handle.get_or_init(|| unsafe { libc::dlopen(library.as_ptr(), libc::RTLD_LAZY) } as usize);
            if handle == 0 { None } else { find(handle as *mut c_void) }
        })
    })
}

/// What `__builtin_cpu_supports` reads. Programs link their own copy, so libgcc's has only an old version's name.
fn processor_model(name: &CStr) -> Option<usize> {
    // SAFETY: the names end with zeros, and this library may be loaded into any process.
    let address = unsafe {
        let library = libc::dlopen(c"libgcc_s.so.1".as_ptr(), libc::RTLD_LAZY);
        libc::dlvsym(library, name.as_ptr(), c"GCC_4.8.0".as_ptr())
    };
    Some(address as usize).filter(|&at| at != 0)
}

/// What a part of the executable or of a shared library holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Segment {
    /// Some linkers put constants here too.
    Code,
    Data,
}

/// `None` for an address in the heap, a stack, loaded code or a thread's own variables.
pub fn segment_of(address: usize) -> Option<Segment> {
    struct Search {
        address: usize,
        found: Option<Segment>,
    }
    unsafe extern "C" fn visit(file: *mut libc::dl_phdr_info, _: usize, search: *mut c_void) -> c_int {
        // SAFETY: the C library describes a loaded file, and passes on the search below.
        let (file, search) = unsafe { (&*file, &mut *search.cast::<Search>()) };
        // SAFETY: the file has so many program headers.
        let headers = unsafe { std::slice::from_raw_parts(file.dlpi_phdr, file.dlpi_phnum.into()) };
        let in_file = search.address.wrapping_sub(file.dlpi_addr as usize);
        // The JIT's own regions are segments without any access.
        for header in headers.iter().filter(|header| header.p_type == libc::PT_LOAD && header.p_flags != 0) {
            // A symbol may mark the end of a segment, which may also be the start of the next.
            if in_file.wrapping_sub(header.p_vaddr as usize) <= header.p_memsz as usize {
                search.found = Some(if header.p_flags & libc::PF_X != 0 { Segment::Code } else { Segment::Data });
            }
        }
        search.found.is_some().into()
    }
    let mut search = Search { address, found: None };
    // SAFETY: the search outlives the call.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut search).cast()) };
    search.found
}
