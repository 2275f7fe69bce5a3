//! Read-only bytes that outlive the image that they were made for.

use super::heap::Block;
use crate::OutputError;

/// The alignment of each run.
pub const CONSTANTS_ALIGN: usize = 16;

/// A run of bytes.
pub struct Constants {
    block: Block,
    length: usize,
}

impl Constants {
    pub fn new(bytes: &[u8]) -> Result<Constants, OutputError> {
        Ok(Constants { block: Block::with_code(bytes)?, length: bytes.len() })
    }

    pub fn address(&self) -> usize {
        self.block.code.start
    }

    pub fn bytes(&self) -> &[u8] {
        // SAFETY: the block is readable, and its bytes never change.
        unsafe { std::slice::from_raw_parts(self.address() as *const u8, self.length) }
    }
}
