//! `DIExpression`: which bytes of a variable it speaks of, and how they follow from its arguments.
//!
//! LLVM computes in each argument's own width, and a debugger in words with anything above a narrow value. What might
//! come out differently there, like all that is not understood, leaves the variable optimised out.

use chordal_ir::Type;
use chordal_ir::debug::{OPERATIONS, Part, Term, dw};
use smallvec::SmallVec;

/// LLVM's own operations.
const FRAGMENT: u64 = 0x1000;
const CONVERT: u64 = 0x1001;
const ARG: u64 = 0x1005;

/// Each of them with its name and the number of its operands.
pub const LLVM_OPERATIONS: [(&str, u64, usize); 8] = [
    ("DW_OP_LLVM_fragment", FRAGMENT, 2),
    ("DW_OP_LLVM_convert", CONVERT, 2),
    ("DW_OP_LLVM_tag_offset", 0x1002, 1),
    ("DW_OP_LLVM_entry_value", 0x1003, 1),
    ("DW_OP_LLVM_implicit_pointer", 0x1004, 0),
    ("DW_OP_LLVM_arg", ARG, 1),
    ("DW_OP_LLVM_extract_bits_sext", 0x1006, 2),
    ("DW_OP_LLVM_extract_bits_zext", 0x1007, 2),
];

const CONSTU: u64 = dw::DW_OP_constu.0 as u64;
const CONSTS: u64 = dw::DW_OP_consts.0 as u64;
const PLUS_UCONST: u64 = dw::DW_OP_plus_uconst.0 as u64;
const DEREF: u64 = dw::DW_OP_deref.0 as u64;
const DEREF_SIZE: u64 = dw::DW_OP_deref_size.0 as u64;
const STACK_VALUE: u64 = dw::DW_OP_stack_value.0 as u64;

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

impl<Leaf> Argument<Leaf> {
    /// A scalar constant, unless it is too wide for a term.
    pub fn constant(ty: Type, bits: u64, word: Type) -> Option<Self> {
        let width = Some(ty.bits(word)).filter(|&width| width <= 64)?;
        Some(Argument { term: Term::Constant(bits & u64::MAX >> (64 - width)), bits: width })
    }
}

/// An operation and its operands.
type Step = (u64, [u64; 2]);

pub struct Expression {
    pub offset: u32,
    pub size: u32,
    word_bits: u32,
    /// Without the fragment.
    steps: SmallVec<[Step; 3]>,
    /// The fragment does not start and end between bytes.
    is_ragged: bool,
}

impl Expression {
    /// The expression with these operands, for a variable of `size` bytes.
    pub fn new(mut words: impl Iterator<Item = u64>, size: u32, word_bits: u32) -> Expression {
        let mut this = Expression { offset: 0, size, word_bits, steps: SmallVec::new(), is_ragged: false };
        while let Some(operation) = words.next() {
            let count = match operation {
                CONSTU | CONSTS | PLUS_UCONST | DEREF_SIZE => 1,
                _ => LLVM_OPERATIONS.iter().find(|row| row.1 == operation).map_or(0, |row| row.2),
            };
            let mut step = (operation, [0; 2]);
            for index in 0..count {
                match words.next() {
                    Some(operand) => step.1[index] = operand,
                    None => step.0 = u64::MAX,
                }
            }
            this.steps.push(step);
        }
        if let Some(&(FRAGMENT, [start, length])) = this.steps.last() {
            let bytes = |count: u64| u32::try_from(count).unwrap_or(u32::MAX);
            (this.offset, this.is_ragged) = (bytes(start / 8), (start | length) % 8 != 0);
            this.size = bytes(start.saturating_add(length).div_ceil(8)) - this.offset;
            this.steps.pop();
        }
        this
    }

    /// Whether it gives its argument as it is.
    pub fn is_plain(&self) -> bool {
        !self.is_ragged && matches!(self.steps[..], [] | [(STACK_VALUE, _)])
    }

    /// The same operations for the bytes that `other` speaks of.
    pub fn for_bytes_of(self, other: &Expression) -> Expression {
        Expression { offset: other.offset, size: other.size, is_ragged: other.is_ragged, ..self }
    }

    /// The bytes, given the arguments. The first of those `is_address` of the variable, or else is its value.
    pub fn apply<Leaf: Copy>(&self, arguments: &[Argument<Leaf>], is_address: bool) -> Part<Leaf> {
        let known = self.program(arguments, is_address).filter(|part| !self.is_ragged && part.is_balanced(0));
        known.unwrap_or(Part::unknown(self.offset, self.size))
    }

    fn program<Leaf: Copy>(&self, arguments: &[Argument<Leaf>], is_address: bool) -> Option<Part<Leaf>> {
        let mut part = Part { in_memory: true, ..Part::unknown(self.offset, self.size) };
        let steps = match &self.steps[..] {
            [steps @ .., (STACK_VALUE, _)] => {
                part.in_memory = false;
                steps
            }
            steps if is_address => steps,
            [steps @ .., (DEREF, _)] => steps,
            _ => return None,
        };
        if !steps.iter().any(|step| step.0 == ARG) {
            part.terms.extend(arguments.first().map(|first| first.term));
        }
        // How many of the lowest bits are right in each cell.
        let mut exact = arguments.iter().map(|argument| argument.bits).fold(self.word_bits, u32::min);
        let mut conversion = None;
        for &(operation, [first, second]) in steps {
            match operation {
                ARG => part.terms.push(arguments.get(usize::try_from(first).ok()?)?.term),
                CONSTU | CONSTS => part.terms.push(Term::Constant(first)),
                PLUS_UCONST => part.terms.extend([Term::Constant(first), Term::Operation(dw::DW_OP_plus)]),
                DEREF_SIZE if exact == self.word_bits => part.terms.push(Term::Load(first.try_into().ok()?)),
                // These come in pairs: from one type, and to another.
                CONVERT => {
                    let (bits, is_signed) = (u32::try_from(first).ok()?, second == dw::DW_ATE_signed.0.into());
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
                    let op = dw::DwOp(operation.try_into().ok()?);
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
