//! Finished code, and where encoders put its bytes and relocations.

use crate::{Anchor, Cfi, Constant, ConstantId, Label, Reloc, RelocKind, Stream, TableId};
use chordal_base::symbol::Handler;
use chordal_base::{Symbol, Table};

/// A compiled function with all that belongs to it. Objects, assembly and the JIT are made from it.
#[derive(Clone, Debug, Default)]
pub struct Code {
    pub symbol: Symbol,
    /// In bytes.
    pub align: u32,
    pub bytes: Vec<u8>,
    pub relocs: Vec<Reloc>,
    /// The offset of each label that is bound.
    pub labels: Table<Label, u32>,
    /// By ascending offset.
    pub unwind: Vec<(u32, Cfi)>,
    pub constants: Table<ConstantId, Constant>,
    /// Where each entry of each jump table leads.
    pub tables: Table<TableId, Vec<Label>>,
    /// The blocks whose address is taken.
    pub label_symbols: Vec<(Symbol, Label)>,
    pub exceptions: Option<Box<Exceptions>>,
    pub stack_maps: Option<Box<crate::StackMaps>>,
    /// Kept on request, and whenever the function needs an assembler.
    pub listing: Option<Box<Listing>>,
    pub debug: Option<Box<crate::debug::Description>>,
}

impl Code {
    /// Whether some of the code exists only as text, so that `bytes` is incomplete.
    pub fn needs_assembler(&self) -> bool {
        self.listing.as_ref().is_some_and(|listing| !listing.stream.texts.is_empty())
    }
}

/// The instructions of a [`Code`].
#[derive(Clone, Debug)]
pub struct Listing {
    pub stream: Stream,
    /// The form that relaxation chose for each instruction that has branch forms, in order.
    pub forms: Vec<u8>,
}

/// What a personality routine needs to know of a function that has landing pads.
#[derive(Clone, Debug)]
pub struct Exceptions {
    pub personality: Symbol,
    /// In the order of the code.
    pub call_sites: Vec<CallSite>,
    /// Whether a call without a pad follows the last of those.
    pub ends_with_call: bool,
    pub handlers: Vec<Handler>,
    /// The types that selectors count, from one.
    pub type_ids: Vec<Option<Symbol>>,
}

/// A call that has a landing pad.
#[derive(Clone, Copy, Debug)]
pub struct CallSite {
    pub start: Label,
    pub end: Label,
    pub pad: Label,
    /// A position in [`Exceptions::handlers`].
    pub handler: u32,
    /// Whether a call without a pad lies between the site before this one, or the function's start, and this.
    pub follows_call: bool,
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
    pub fn clear(&mut self) {
        self.bytes.clear();
        self.relocs.clear();
    }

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
    pub fn relocate(&mut self, kind: RelocKind, target: Anchor, addend: i64) {
        self.relocs.push(Reloc { offset: self.bytes.len() as u32, kind, target, addend });
    }
}
