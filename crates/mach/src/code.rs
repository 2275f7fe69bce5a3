//! Where encoders put bytes and relocations.

use crate::Anchor;

/// A place in the code that the linker, or the JIT, completes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reloc {
    pub offset: u32,
    /// The target's ELF relocation type.
    pub kind: u32,
    /// A symbol, a constant, a jump table or a label.
    pub target: Anchor,
    /// Where the format keeps addends in the code, as on i686, the output puts it there.
    pub addend: i64,
}

/// An operand that its instruction cannot hold. An encoder never masks one.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("cannot encode `{instruction}`: {problem}")]
pub struct EncodeError {
    pub instruction: &'static str,
    pub problem: String,
}

/// Encoded code.
#[derive(Clone, Debug, Default)]
pub struct Sink {
    pub bytes: Vec<u8>,
    pub relocs: Vec<Reloc>,
}

impl Sink {
    #[inline]
    pub fn byte(&mut self, byte: u8) {
        self.bytes.push(byte);
    }

    #[inline]
    pub fn put<const N: usize>(&mut self, bytes: [u8; N]) {
        self.bytes.extend_from_slice(&bytes);
    }

    /// Marks the bytes that come next for relocation.
    #[inline]
    pub fn relocate(&mut self, kind: u32, target: Anchor, addend: i64) {
        self.relocs.push(Reloc { offset: self.bytes.len() as u32, kind, target, addend });
    }
}
