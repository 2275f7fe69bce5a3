//! Pages, and what they may be used for. None is ever writable and executable at one address.

use super::checked;
use memmap2::{MmapMut, UncheckedAdvice};
use std::ffi::{c_int, c_void};
use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::fs::FileExt;

pub fn page_bytes() -> usize {
    // SAFETY: `sysconf` has no preconditions.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

#[derive(Clone, Copy)]
#[repr(i32)]
pub enum Access {
    None = libc::PROT_NONE,
    Write = libc::PROT_READ | libc::PROT_WRITE,
    Run = libc::PROT_READ | libc::PROT_EXEC,
}

/// Puts fresh pages of zeros in the place of whatever is at `pages`.
///
/// # Safety
/// The pages are the caller's, and nothing needs their contents.
pub unsafe fn map(pages: Range<usize>, access: Access) -> io::Result<()> {
    // SAFETY: the caller vouches for the pages.
    unsafe { map_fixed(pages, access, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS, -1) }
}

unsafe fn map_fixed(pages: Range<usize>, access: Access, flags: c_int, file: c_int) -> io::Result<()> {
    let start = pages.start as *mut c_void;
    // SAFETY: the caller vouches for the pages.
    match unsafe { libc::mmap(start, pages.len(), access as c_int, flags | libc::MAP_FIXED, file, 0) } {
        libc::MAP_FAILED => Err(io::Error::last_os_error()),
        _ => Ok(()),
    }
}

/// # Safety
/// The pages are the caller's, and nothing needs an access that they lose.
pub unsafe fn protect(pages: Range<usize>, access: Access) -> io::Result<()> {
    // SAFETY: the caller vouches for the pages.
    checked(unsafe { libc::mprotect(pages.start as *mut c_void, pages.len(), access as c_int) }).map(drop)
}

/// A file that has no name, and is only in memory.
pub(super) fn memory_file() -> io::Result<File> {
    // SAFETY: the name ends with a zero, and nothing else owns the new descriptor.
    unsafe { Ok(File::from_raw_fd(checked(libc::memfd_create(c"chordal-jit".as_ptr(), libc::MFD_CLOEXEC))?)) }
}

/// A second address for pages of code, at which they are written while they run at their own. A child of `fork`
/// shares the pages with its parent.
pub struct SharedPages(MmapMut);

impl SharedPages {
    /// Replaces `pages`, in one step, by executable ones that start with `contents`.
    ///
    /// # Safety
    /// The pages are the caller's, and `contents` has all that is in use there.
    pub unsafe fn new(pages: Range<usize>, contents: &[u8]) -> io::Result<SharedPages> {
        let file = memory_file()?;
        file.set_len(pages.len() as u64)?;
        file.write_all_at(contents, 0)?;
        // SAFETY: only these two mappings reach the file, and the caller vouches for the pages.
        unsafe {
            let writable = MmapMut::map_mut(&file)?;
            map_fixed(pages, Access::Run, libc::MAP_SHARED, file.as_raw_fd())?;
            Ok(SharedPages(writable))
        }
    }

    pub fn bytes(&mut self) -> &mut [u8] {
        &mut self.0
    }

    /// Says that few writes are to come, so that the pages stop counting twice as resident.
    pub fn rest(&self) {
        // SAFETY: the pages of a shared mapping keep their contents. The advice may fail without harm.
        _ = unsafe { self.0.unchecked_advise(UncheckedAdvice::DontNeed) };
    }
}

/// Lets every thread run the instructions that have just been written to `code`, which is executable.
///
/// An x86 processor sees to that itself. On RISC-V libgcc's `__clear_cache` does nothing, and only the kernel can reach
/// the other cores.
pub fn sync_instructions(code: Range<usize>) -> io::Result<()> {
    const ALL_THREADS: usize = 0;
    unsafe extern "C" {
        fn __clear_cache(start: usize, end: usize);
        fn __riscv_flush_icache(start: usize, end: usize, flags: usize) -> c_int;
    }
    if cfg!(any(target_arch = "x86", target_arch = "x86_64")) {
        return Ok(());
    }
    // SAFETY: the range is mapped.
    unsafe {
        if cfg!(target_arch = "riscv64") {
            return checked(__riscv_flush_icache(code.start, code.end, ALL_THREADS)).map(drop);
        }
        __clear_cache(code.start, code.end);
        // Another core may already have fetched what was there before.
        for command in [
            libc::MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED_SYNC_CORE,
            libc::MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE,
        ] {
            checked(libc::syscall(libc::SYS_membarrier, command, 0, 0) as c_int)?;
        }
    }
    Ok(())
}

/// Has the thread that forks call `before`, and then `after` in both processes.
pub fn at_fork(before: extern "C" fn(), after: extern "C" fn()) -> io::Result<()> {
    // SAFETY: the C library forgets the functions when their file is unloaded.
    match unsafe { libc::pthread_atfork(Some(before), Some(after), Some(after)) } {
        0 => Ok(()),
        error => Err(io::Error::from_raw_os_error(error)),
    }
}
