//! The measure of code by which passes limit what they copy.

use chordal_ir::{Function, Op, Value};

/// About how many instructions a live node becomes.
pub(crate) fn weight(function: &Function, value: Value) -> u8 {
    use Op::*;
    let node = &function[value];
    match node.op {
        Const | WideConst | Undef | GlobalAddr | SlotAddr | Param | Phi | Result | Freeze | Trunc | PtrToInt
        | IntToPtr | Jump | Return | Unreachable | LifetimeStart | LifetimeEnd | ScopeStart | ObjectSize | Assume => 0,
        Bitcast if node.ty.is_vector() && function.ty(node.a()).is_vector() => 0,
        BuildVector if function.is_constant_vector(value) => 0,
        PtrAdd if function.constant(node.b()).is_some() => 0,
        Call => 3 + function.operands(value).len().min(100) as u8,
        Switch => 3 + function.blocks[function.homes[value]].edges.len().min(100) as u8,
        MemCopy | MemMove | MemSet | InlineAsm => 5,
        _ => 1,
    }
}
