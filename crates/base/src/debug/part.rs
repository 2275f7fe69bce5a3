//! Where some bytes of a variable are: a small program for the debugger's stack machine, whose cells are words.
//!
//! Each stage of the compiler has its own kind of leaf: a node, then a virtual register, then a real one.

use super::dw::{self, DwOp};
use crate::Symbol;
use smallvec::SmallVec;

/// The leaves of a program that reads nothing from a running function: there are none.
pub type Fixed = std::convert::Infallible;

/// The operations that a program may use, with how many cells each takes and how many it leaves.
pub const OPERATIONS: [(DwOp, u8, u8); 25] = [
    (dw::DW_OP_plus, 2, 1),
    (dw::DW_OP_minus, 2, 1),
    (dw::DW_OP_mul, 2, 1),
    (dw::DW_OP_div, 2, 1),
    (dw::DW_OP_mod, 2, 1),
    (dw::DW_OP_and, 2, 1),
    (dw::DW_OP_or, 2, 1),
    (dw::DW_OP_xor, 2, 1),
    (dw::DW_OP_shl, 2, 1),
    (dw::DW_OP_shr, 2, 1),
    (dw::DW_OP_shra, 2, 1),
    (dw::DW_OP_eq, 2, 1),
    (dw::DW_OP_ne, 2, 1),
    (dw::DW_OP_lt, 2, 1),
    (dw::DW_OP_le, 2, 1),
    (dw::DW_OP_gt, 2, 1),
    (dw::DW_OP_ge, 2, 1),
    (dw::DW_OP_neg, 1, 1),
    (dw::DW_OP_not, 1, 1),
    (dw::DW_OP_deref, 1, 1),
    (dw::DW_OP_dup, 1, 2),
    (dw::DW_OP_drop, 1, 0),
    (dw::DW_OP_swap, 2, 2),
    (dw::DW_OP_over, 2, 3),
    (dw::DW_OP_push_object_address, 0, 1),
];

/// One step of a program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Term<Leaf> {
    /// Pushes a value of the running function. The bits above its type's are anything.
    Leaf(Leaf),
    Constant(u64),
    Address(Symbol, i64),
    /// One of [`OPERATIONS`].
    Operation(DwOp),
    /// Replaces an address by this many bytes from there.
    Load(u8),
}

/// The bytes of a variable from `offset` on.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Part<Leaf> {
    pub offset: u32,
    pub size: u32,
    /// The program gives the address of the bytes, and not the bytes themselves.
    pub in_memory: bool,
    /// Empty if the bytes are nowhere. A lone leaf or constant may be wider than a word.
    pub terms: SmallVec<[Term<Leaf>; 1]>,
}

impl<Leaf: Copy> Part<Leaf> {
    /// The size of a part that goes on to the end of its variable, wherever that is.
    pub const REST: u32 = u32::MAX;

    /// Bytes that are nowhere.
    pub fn unknown(offset: u32, size: u32) -> Part<Leaf> {
        Part { offset, size, in_memory: false, terms: SmallVec::new() }
    }

    pub fn end(&self) -> u32 {
        self.offset.saturating_add(self.size)
    }

    pub fn leaves(&self) -> impl Iterator<Item = Leaf> {
        self.terms.iter().filter_map(|term| if let Term::Leaf(leaf) = *term { Some(leaf) } else { None })
    }

    /// The same bytes with other leaves. They are nowhere if any leaf has no counterpart.
    pub fn map<Other: Copy>(&self, mut counterpart: impl FnMut(Leaf) -> Option<Other>) -> Part<Other> {
        let terms = self.terms.iter().map(|&term| match term {
            Term::Leaf(leaf) => counterpart(leaf).map(Term::Leaf),
            Term::Constant(bits) => Some(Term::Constant(bits)),
            Term::Address(symbol, offset) => Some(Term::Address(symbol, offset)),
            Term::Operation(op) => Some(Term::Operation(op)),
            Term::Load(bytes) => Some(Term::Load(bytes)),
        });
        let terms = terms.collect::<Option<_>>().unwrap_or_default();
        Part { offset: self.offset, size: self.size, in_memory: self.in_memory, terms }
    }

    /// Whether the program, started on `depth` cells, has every cell that it takes and leaves a result.
    pub fn is_balanced(&self, depth: u8) -> bool {
        let step = |depth: usize, term: &Term<Leaf>| {
            let (_, takes, leaves) = match *term {
                Term::Operation(op) => *OPERATIONS.iter().find(|row| row.0 == op)?,
                Term::Load(_) => (dw::DW_OP_deref_size, 1, 1),
                _ => (dw::DW_OP_constu, 0, 1),
            };
            Some(depth.checked_sub(takes.into())? + usize::from(leaves))
        };
        self.terms.is_empty() || self.terms.iter().try_fold(depth.into(), step).is_some_and(|depth| depth > 0)
    }
}

impl<Leaf> Term<Leaf> {
    /// The steps that fill a cell of `word_bits` bits from its lowest `bits`, with zeros or with their sign.
    pub fn extension(bits: u32, signed: bool, word_bits: u32) -> SmallVec<[Term<Leaf>; 4]> {
        let spare = || Term::Constant(word_bits.saturating_sub(bits).into());
        match signed {
            _ if bits >= word_bits => SmallVec::new(),
            true => [spare(), Term::Operation(dw::DW_OP_shl), spare(), Term::Operation(dw::DW_OP_shra)].into(),
            false => [Term::Constant((1 << bits) - 1), Term::Operation(dw::DW_OP_and)].into_iter().collect(),
        }
    }
}
