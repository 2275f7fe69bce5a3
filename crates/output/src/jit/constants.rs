//! Read-only bytes that outlive the image that they were made for. Many runs of them share a page.

use super::memory::{Memory, page_bytes};
use crate::OutputError;
use std::sync::Arc;

/// The alignment of each run.
pub const CONSTANTS_ALIGN: usize = 16;

/// Hands out runs from the pages that it mapped last.
#[derive(Default)]
pub struct ConstantPool {
    pages: Option<Arc<Memory>>,
    used: usize,
    size: usize,
}

/// A run of bytes. Its pages are freed with the last run in them.
pub struct Constants {
    address: usize,
    length: usize,
    _pages: Arc<Memory>,
}

impl ConstantPool {
    pub fn store(&mut self, bytes: &[u8]) -> Result<Constants, OutputError> {
        let pages = match &self.pages {
            Some(pages) if self.used + bytes.len() <= self.size => pages,
            _ => {
                let size = bytes.len().next_multiple_of(page_bytes() as usize);
                let pages = Arc::new(Memory::new(size as u64, page_bytes())?);
                (self.used, self.size) = (0, size);
                self.pages.insert(pages)
            }
        };
        let protect = |protection| {
            // SAFETY: the range is the whole mapping, and it stays readable for the runs that are in use.
            match unsafe { libc::mprotect(pages.base() as *mut _, self.size, libc::PROT_READ | protection) } {
                0 => Ok(()),
                _ => Err(OutputError::failed("protect the constants")(std::io::Error::last_os_error())),
            }
        };
        let address = pages.base() as usize + self.used;
        protect(libc::PROT_WRITE)?;
        // SAFETY: the bytes fit, and no run has this part of the pages.
        unsafe { std::ptr::copy_nonoverlapping(bytes.as_ptr(), address as *mut u8, bytes.len()) };
        protect(libc::PROT_NONE)?;
        self.used += bytes.len().next_multiple_of(CONSTANTS_ALIGN);
        Ok(Constants { address, length: bytes.len(), _pages: pages.clone() })
    }
}

impl Constants {
    pub fn address(&self) -> usize {
        self.address
    }

    pub fn bytes(&self) -> &[u8] {
        // SAFETY: the run keeps its pages, and its bytes never change.
        unsafe { std::slice::from_raw_parts(self.address as *const u8, self.length) }
    }
}
