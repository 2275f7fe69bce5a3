//! `DIExpression`: which bytes of a variable it speaks of, and how they follow from its arguments.
//!
//! LLVM computes in each argument's own width, and a debugger in words with anything above a narrow value. What might
//! come out differently there, like all that is not understood, leaves the variable optimised out.

use super::node::{Node, integer};
use chordal_ir::debug::{OPERATIONS, Part, Term, constant_named, dw};
use smallvec::SmallVec;

/// The operations whose lowest bits follow from the lowest bits of their operands.
const MODULAR: [dw::DwOp; 9] = [
    dw::DW_OP_plus,
    dw::DW_OP_minus,
    dw::DW_OP_mul,
    dw::DW_OP_and,
    dw::DW_OP_or,
    dw::DW_OP_xor,
    dw::DW_OP_shl,
    dw::DW_OP_neg,
    dw::DW_OP_not,
];

/// A value that an expression reads, and its width.
#[derive(Clone, Copy)]
pub struct Argument<Leaf> {
    pub term: Term<Leaf>,
    pub bits: u32,
}

pub struct Expression<'t> {
    pub offset: u32,
    pub size: u32,
    word_bits: u32,
    /// Without the fragment. Each has its number, if it is one.
    words: SmallVec<[(&'t [u8], Option<u64>); 8]>,
    /// The fragment does not start and end between bytes.
    is_ragged: bool,
}

impl<'t> Expression<'t> {
    /// Reads the expression `node` for a variable of `size` bytes.
    pub fn new(node: &Node<'t, '_>, size: u32, word_bits: u32) -> Expression<'t> {
        let words = node.operands().map(|cursor| (cursor.peek_word(), integer(cursor).map(|number| number as u64)));
        let mut this = Expression { offset: 0, size, word_bits, words: words.collect(), is_ragged: false };
        if let [.., (b"DW_OP_LLVM_fragment", _), (_, Some(start)), (_, Some(length))] = this.words[..] {
            let bytes = |count: u64| u32::try_from(count).unwrap_or(u32::MAX);
            (this.offset, this.is_ragged) = (bytes(start / 8), (start | length) % 8 != 0);
            this.size = bytes(start.saturating_add(length).div_ceil(8)) - this.offset;
            this.words.truncate(this.words.len() - 3);
        }
        this
    }

    /// Whether it gives its argument as it is.
    pub fn is_plain(&self) -> bool {
        !self.is_ragged && matches!(self.words[..], [] | [(b"DW_OP_stack_value", _)])
    }

    /// The same operations for the bytes that `other` speaks of.
    pub fn for_bytes_of(self, other: &Expression) -> Expression<'t> {
        Expression { offset: other.offset, size: other.size, is_ragged: other.is_ragged, ..self }
    }

    /// The bytes, given the arguments. The first of those `is_address` of the variable, or else is its value.
    pub fn apply<Leaf: Copy>(&self, arguments: &[Argument<Leaf>], is_address: bool) -> Part<Leaf> {
        let known = self.program(arguments, is_address).filter(|part| !self.is_ragged && part.is_balanced(0));
        known.unwrap_or(Part::unknown(self.offset, self.size))
    }

    fn program<Leaf: Copy>(&self, arguments: &[Argument<Leaf>], is_address: bool) -> Option<Part<Leaf>> {
        let mut part = Part { in_memory: true, ..Part::unknown(self.offset, self.size) };
        let words = match &self.words[..] {
            [words @ .., (b"DW_OP_stack_value", _)] => {
                part.in_memory = false;
                words
            }
            words if is_address => words,
            [words @ .., (b"DW_OP_deref", _)] => words,
            _ => return None,
        };
        if !words.iter().any(|word| word.0 == b"DW_OP_LLVM_arg") {
            part.terms.extend(arguments.first().map(|first| first.term));
        }
        // How many of the lowest bits are right in each cell.
        let mut exact = arguments.iter().map(|argument| argument.bits).fold(self.word_bits, u32::min);
        let (mut words, mut conversion) = (words.iter().copied(), None);
        while let Some((word, _)) = words.next() {
            match word {
                b"DW_OP_LLVM_arg" => part.terms.push(arguments.get(usize::try_from(words.next()?.1?).ok()?)?.term),
                b"DW_OP_constu" | b"DW_OP_consts" => part.terms.push(Term::Constant(words.next()?.1?)),
                b"DW_OP_plus_uconst" => {
                    part.terms.extend([Term::Constant(words.next()?.1?), Term::Operation(dw::DW_OP_plus)])
                }
                b"DW_OP_deref_size" if exact == self.word_bits => {
                    part.terms.push(Term::Load(words.next()?.1?.try_into().ok()?))
                }
                // These come in pairs: from one type, and to another.
                b"DW_OP_LLVM_convert" => {
                    let (bits, is_signed) =
                        (u32::try_from(words.next()?.1?).ok()?, words.next()?.0 == b"DW_ATE_signed");
                    match conversion.take() {
                        None => conversion = Some(bits),
                        Some(from) if from == 0 || from.min(bits) > exact => return None,
                        Some(from) => {
                            part.terms.extend(Term::extension(from.min(bits), is_signed, self.word_bits));
                            exact = if arguments.len() == 1 { bits.min(self.word_bits) } else { exact };
                        }
                    }
                }
                _ => {
                    let op = dw::DwOp(constant_named(word).filter(|_| word.starts_with(b"DW_OP_"))?.try_into().ok()?);
                    let is_safe =
                        MODULAR.contains(&op) || exact == self.word_bits && arguments.iter().all(|it| it.bits <= exact);
                    part.terms.push(match op.0.checked_sub(dw::DW_OP_lit0.0) {
                        Some(number @ 0..32) => Term::Constant(number.into()),
                        _ => Term::Operation(OPERATIONS.iter().find(|row| row.0 == op && is_safe)?.0),
                    });
                }
            }
        }
        let needed = if part.in_memory { self.word_bits } else { self.size.saturating_mul(8) };
        (conversion.is_none() && (exact >= needed || arguments.is_empty())).then_some(part)
    }
}
