//! Constants, variables and arithmetic with C's types, and references.

use super::types::TypeId;
use super::{G, Handle, V, handles, methods};
use crate::convert::{Array, Bits, Choice, Text, enumerations, flag_sets};
use chordal::ir::Root;
use chordal::{Binary, Comparison, Flags, Unary, Variable};

enumerations! {
    Binary "chordal_binary_op" "CHORDAL_":
        Add Sub Mul Div Rem And Or Xor Shl Shr RotateLeft RotateRight Min Max AddOverflows SubOverflows MulOverflows;
    Unary "chordal_unary_op" "CHORDAL_": Neg Not Abs Sqrt Floor Ceil LeadingZeros TrailingZeros CountOnes SwapBytes;
    Comparison "chordal_comparison" "CHORDAL_": Eq Ne Lt Le Gt Ge;
}

flag_sets! {
    Flags "chordal_flags" "CHORDAL_";
}

methods! {
    //! Values and variables.
    |b, types|
    chordal_param(index: usize) -> V = b.param(index);
    chordal_int(ty: TypeId, value: i64) -> V = b.int(types.get(ty)?, value.into());
    chordal_float(ty: TypeId, value: f64) -> V = b.float(types.get(ty)?, value);
    chordal_string(text: Text) -> V = b.string(text.bytes()?);
    chordal_address(global: G) -> V = b.address(global.get());
    chordal_variable(ty: TypeId) -> Handle<Variable> = b.variable(types.get(ty)?);
    chordal_set(variable: Handle<Variable>, value: V) = b.set(variable.get(), value.get());
    chordal_get(variable: Handle<Variable>) -> V = b.get(variable.get());
    chordal_binary(op: Choice<Binary>, x: V, y: V) -> V = b.binary(op.get()?, x.get(), y.get());
    chordal_binary_with(op: Choice<Binary>, x: V, y: V, flags: Bits<Flags>) -> V =
        b.binary_with(op.get()?, x.get(), y.get(), flags.get()?);
    chordal_unary(op: Choice<Unary>, x: V) -> V = b.unary(op.get()?, x.get());
    chordal_compare(relation: Choice<Comparison>, x: V, y: V) -> V = b.compare(relation.get()?, x.get(), y.get());
    chordal_select(condition: V, if_true: V, if_false: V) -> V = b.select(condition.get(), if_true.get(), if_false.get());
    chordal_cast(value: V, to: TypeId) -> V = b.cast(value.get(), types.get(to)?);
    chordal_bitcast(value: V, to: TypeId) -> V = b.bitcast(value.get(), types.get(to)?);
    chordal_aggregate(ty: TypeId, members: Array<V>, count: usize) -> V =
        b.aggregate(&types.get(ty)?, &handles(&members, count)?);
    chordal_member(aggregate: V, index: u64) -> V = b.member(aggregate.get(), index);
    chordal_assume(condition: V) = b.assume(condition.get());
    chordal_reference(value: V) = b.reference(value.get());
    /// A base of all zeros is none.
    chordal_root(ty: TypeId, base: Handle<Root>) -> Handle<Root> = b.root(types.ir(ty)?, base.optional());
    chordal_root_set(root: Handle<Root>, value: V) = b.root_set(root.get(), value.get());
    chordal_root_get(root: Handle<Root>) -> V = b.root_get(root.get());
}
