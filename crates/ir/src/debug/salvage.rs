//! Keeps a variable readable when its value goes, by having the debugger compute it from the value's operands.
//!
//! The debugger computes in words, and a narrow value has anything above its bits. So an operation that looks upward,
//! such as a right shift or a comparison, extends its operands first.

use super::{Part, Source, Term, dw};
use crate::{Function, IntCond, Op, Type, Value};
use smallvec::SmallVec;

/// A variable whose program would be longer than this, or would take more steps to find, is optimised out.
const MOST_TERMS: usize = 24;

type Terms = SmallVec<[Term<Source>; 8]>;

impl Function {
    /// Replaces each value of a program by what `kept` gives for it. Where that is nothing, or the value is a
    /// literal, the program computes the value instead.
    pub fn salvage(&self, part: &mut Part<Source>, mut kept: impl FnMut(Value) -> Option<Value>) {
        let mut pending: Terms = part.terms.drain(..).rev().collect();
        let mut steps = 0;
        while let Some(term) = pending.pop() {
            let Term::Leaf(Source::Value(value)) = term else {
                push(part, term);
                continue;
            };
            let is_literal = matches!(self[value].op, Op::Const | Op::Undef | Op::GlobalAddr | Op::SlotAddr);
            if let Some(kept) = (!is_literal).then(|| kept(value)).flatten() {
                part.terms.push(Term::Leaf(Source::Value(kept)));
                continue;
            }
            steps += 1;
            match self.computation(value).filter(|_| steps.max(part.terms.len() + pending.len()) < MOST_TERMS) {
                Some(terms) => pending.extend(terms.into_iter().rev()),
                None => return part.terms.clear(),
            }
        }
    }

    /// Makes the marks, which name the values of `old`, name the values that `new` gives for them.
    pub fn translate_marks(&mut self, old: &Function, new: &chordal_base::Table<Value, Value>) {
        for part in self.debug.iter_mut().flat_map(|notes| notes.parts_mut()) {
            old.salvage(part, |value| new[value].get());
        }
        self.prune_marks();
    }

    /// Whether a debugger can compute a node from its operands.
    pub fn can_salvage(&self, value: Value) -> bool {
        self.computation(value).is_some()
    }

    /// The program that computes a node from its operands.
    fn computation(&self, value: Value) -> Option<Terms> {
        let (node, word_bits) = (&self[value], self.word.int_bits());
        let leaf = |value| Term::Leaf(Source::Value(value));
        let lone = |term| Some(Terms::from_slice(&[term]));
        let fits = |ty: Type| (ty.is_int() || ty == Type::PTR) && ty.bits(self.word) <= word_bits;
        let extended = |value: Value, signed: Option<bool>| -> Terms {
            let bits = self.ty(value).bits(self.word);
            let signed = signed.filter(|&signed| signed || self[value].op != Op::Const);
            let extension = signed.into_iter().flat_map(|signed| Term::extension(bits, signed, word_bits));
            std::iter::once(leaf(value)).chain(extension).collect()
        };
        let binary = |op, [left, right]: [Option<bool>; 2]| {
            let operands = extended(node.a(), left).into_iter().chain(extended(node.b(), right));
            fits(self.ty(node.a())).then(|| operands.chain([Term::Operation(op)]).collect())
        };
        let (as_is, zeros, sign) = (None, Some(false), Some(true));
        match node.op {
            Op::Const => lone(Term::Constant(node.bits())),
            Op::GlobalAddr => lone(Term::Address(node.symbol(), node.bits() as i64)),
            Op::SlotAddr => lone(Term::Leaf(Source::Slot(node.slot().get()?, 0))),
            Op::Bitcast if !node.ty.is_vector() && !self.ty(node.a()).is_vector() => lone(leaf(node.a())),
            _ if !fits(node.ty) => None,
            Op::Trunc | Op::PtrToInt | Op::IntToPtr | Op::Freeze => lone(leaf(node.a())),
            Op::ZExt => Some(extended(node.a(), zeros)),
            Op::SExt => Some(extended(node.a(), sign)),
            Op::Add | Op::PtrAdd => binary(dw::DW_OP_plus, [as_is, as_is]),
            Op::Sub => binary(dw::DW_OP_minus, [as_is, as_is]),
            Op::Mul => binary(dw::DW_OP_mul, [as_is, as_is]),
            Op::And => binary(dw::DW_OP_and, [as_is, as_is]),
            Op::Or => binary(dw::DW_OP_or, [as_is, as_is]),
            Op::Xor => binary(dw::DW_OP_xor, [as_is, as_is]),
            Op::Shl => binary(dw::DW_OP_shl, [as_is, zeros]),
            Op::LShr => binary(dw::DW_OP_shr, [zeros, zeros]),
            Op::AShr => binary(dw::DW_OP_shra, [sign, zeros]),
            Op::ICmp => match node.int_cond() {
                IntCond::Eq => binary(dw::DW_OP_eq, [zeros, zeros]),
                IntCond::Ne => binary(dw::DW_OP_ne, [zeros, zeros]),
                IntCond::Slt => binary(dw::DW_OP_lt, [sign, sign]),
                IntCond::Sgt => binary(dw::DW_OP_gt, [sign, sign]),
                _ => None,
            },
            _ => None,
        }
    }
}

/// Appends a term, and folds a constant offset into the address before it.
fn push(part: &mut Part<Source>, term: Term<Source>) {
    match (&mut part.terms[..], term) {
        (
            [.., Term::Leaf(Source::Slot(_, offset)) | Term::Address(_, offset), Term::Constant(more)],
            Term::Operation(dw::DW_OP_plus),
        ) => {
            *offset = offset.wrapping_add(*more as i64);
            part.terms.pop();
        }
        _ => part.terms.push(term),
    }
}
