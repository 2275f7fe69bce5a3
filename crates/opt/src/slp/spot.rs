//! Tells which accesses are a known distance apart, also where a constant has been left inside their index.

use crate::address::split_offset;
use chordal_ir::{Flags, Function, Op, Value};

/// How many operations of an index are looked through.
const DEEPEST: usize = 4;

/// What addresses at a known distance have in common: a variable or a pointer, and a multiple of an index.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Base {
    start: (bool, u32),
    index: Value,
    /// If the index is extended, whether that is with its sign.
    is_signed: Option<bool>,
    scale: i64,
}

/// A base and an offset.
pub(super) type Spot = (Base, i64);

pub(super) fn spot(function: &Function, access: Value) -> Spot {
    let (mut pointer, mut offset) = split_offset(function, function[access].a());
    let (mut index, mut is_signed, mut scale) = (Value::NONE, None, 1i64);
    if function[pointer].op == Op::PtrAdd {
        (pointer, index) = (function[pointer].a(), function[pointer].b());
    }
    for _ in 0..if index == Value::NONE { 0 } else { DEEPEST } {
        let node = &function[index];
        let promise = |signed| if signed { Flags::NO_SIGNED_WRAP } else { Flags::NO_UNSIGNED_WRAP };
        let is_exact = is_signed.is_none_or(|signed| node.flags.contains(promise(signed)));
        let constant = || function.signed_constant(node.b()).filter(|&it| it >= 0 || is_signed != Some(false));
        match node.op {
            Op::Add if is_exact && let Some(added) = constant() => {
                offset = offset.wrapping_add(added.wrapping_mul(scale))
            }
            Op::Or
                if node.flags.contains(Flags::DISJOINT)
                    && let Some(added @ 0..) = constant() =>
            {
                offset = offset.wrapping_add(added.wrapping_mul(scale));
            }
            Op::Shl if is_exact && let Some(amount @ 0..31) = constant() => scale = scale.wrapping_mul(1 << amount),
            Op::Mul if is_exact && let Some(factor) = constant() => scale = scale.wrapping_mul(factor),
            Op::SExt | Op::ZExt if is_signed.is_none() => is_signed = Some(node.op == Op::SExt),
            _ => break,
        }
        index = node.a();
    }
    let start = match function[pointer].op {
        Op::GlobalAddr => {
            offset = offset.wrapping_add(function[pointer].bits() as i64);
            (true, function[pointer].aux())
        }
        _ => (false, pointer.0),
    };
    (Base { start, index, is_signed, scale }, offset)
}
