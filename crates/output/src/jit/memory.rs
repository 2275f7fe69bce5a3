//! Pages for code. They are writable until they are sealed, and executable only after that.

use crate::OutputError;
use memmap2::MmapMut;

pub(super) fn page_bytes() -> u64 {
    // SAFETY: `sysconf` has no preconditions.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as u64 }
}

pub(super) struct Memory {
    map: MmapMut,
    /// From the start of the mapping to the aligned part.
    skipped: usize,
}

impl Memory {
    /// Zeroed memory. `align` is at least the size of a page.
    pub fn new(size: u64, align: u64) -> Result<Memory, OutputError> {
        let length = usize::try_from(size.max(1).saturating_add(align - page_bytes())).unwrap_or(usize::MAX);
        let map = MmapMut::map_anon(length).map_err(OutputError::failed("get memory for the code"))?;
        Ok(Memory { skipped: map.as_ptr().addr().wrapping_neg() % align as usize, map })
    }

    pub fn base(&self) -> u64 {
        (self.map.as_ptr().expose_provenance() + self.skipped) as u64
    }

    /// Fills the memory, and then makes its first `code_bytes` executable and read-only.
    pub fn fill_and_seal<T>(
        &mut self,
        code_bytes: u64,
        fill: impl FnOnce(&mut [u8]) -> Result<T, OutputError>,
    ) -> Result<T, OutputError> {
        let bytes = &mut self.map[self.skipped..];
        let result = fill(bytes)?;
        let start = bytes.as_mut_ptr();
        flush_instruction_cache(start, code_bytes as usize)
            .map_err(OutputError::failed("flush the instruction cache"))?;
        // SAFETY: the range is whole pages of this mapping.
        if unsafe { libc::mprotect(start.cast(), code_bytes as usize, libc::PROT_READ | libc::PROT_EXEC) } != 0 {
            return Err(OutputError::failed("make the code executable")(std::io::Error::last_os_error()));
        }
        Ok(result)
    }
}

/// An x86 processor keeps its caches coherent itself. On RISC-V libgcc's `__clear_cache` does nothing, and only the
/// kernel can reach the other cores.
fn flush_instruction_cache(start: *mut u8, bytes: usize) -> std::io::Result<()> {
    const ALL_THREADS: usize = 0;
    unsafe extern "C" {
        fn __clear_cache(start: *mut u8, end: *mut u8);
        fn __riscv_flush_icache(start: *mut u8, end: *mut u8, flags: usize) -> libc::c_int;
    }
    let end = start.wrapping_add(bytes);
    if cfg!(target_arch = "riscv64") {
        // SAFETY: the caller has just written this range.
        if unsafe { __riscv_flush_icache(start, end, ALL_THREADS) } != 0 {
            return Err(std::io::Error::last_os_error());
        }
    } else if !cfg!(any(target_arch = "x86", target_arch = "x86_64")) {
        // SAFETY: as above.
        unsafe { __clear_cache(start, end) }
    }
    Ok(())
}
