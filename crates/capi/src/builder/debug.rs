//! Debug information for C's types.

use super::types::TypeId;
use super::{G, Handle, handles, methods};
use crate::convert::{Array, Choice, Text, enumerations};
use crate::error::Failure;
use crate::header::structs;
use chordal::{DebugPlace, DebugType, Value, Variable};

type D = Handle<DebugType>;

enumerations! {
    enum PlaceKind "chordal_place_kind" "CHORDAL_": InVariable IsValue AtAddress;
}

structs! {
    struct Enumerator<'a> = "chordal_enumerator" {
        name: Text<'a>,
        value: i64,
    }
}

fn enumerators<'a>(values: &[Enumerator<'a>]) -> Result<Vec<(&'a str, i64)>, Failure> {
    values.iter().map(|each| Ok((each.name.get()?, each.value))).collect()
}

/// The place of a kind that the bits of a handle name.
fn place(kind: Choice<PlaceKind>, handle: u64) -> Result<DebugPlace, Failure> {
    Ok(match kind.get()? {
        PlaceKind::InVariable => DebugPlace::Variable(Variable::from_bits(handle)),
        PlaceKind::IsValue => DebugPlace::Value(Value::from_bits(handle)),
        PlaceKind::AtAddress => DebugPlace::Address(Value::from_bits(handle)),
    })
}

methods! {
    //! Debug information; docs/debugging.md is the guide.
    |b, types|
    chordal_debug_scalar(name: Text, ty: TypeId) -> D = b.debug_scalar(name.get()?, types.get(ty)?);
    chordal_debug_pointer(to: D) -> D = b.debug_pointer(to.get());
    chordal_debug_alias(name: Text, of: D) -> D = b.debug_alias(name.get()?, of.get());
    chordal_debug_array(element: D, length: u64) -> D = b.debug_array(element.get(), length);
    chordal_debug_enum(name: Text, integer: D, values: Array<Enumerator>, count: usize) -> D =
        b.debug_enum(name.get()?, integer.get(), &enumerators(values.get(count)?)?);
    chordal_debug_signature(params: Array<D>, count: usize, result: D) -> D =
        b.debug_signature(&handles(&params, count)?, result.get());
    chordal_debug_record(name: Text, layout: TypeId) -> D = b.debug_record(name.get()?, &types.get(layout)?);
    chordal_debug_member(record: D, index: u64, name: Text, ty: D) = b.debug_member(record.get(), index, name.get()?, ty.get());
    /// It has the bits from start up to end.
    chordal_debug_bit_field(record: D, start: u64, end: u64, name: Text, ty: D) =
        b.debug_bit_field(record.get(), start..end, name.get()?, ty.get());
    chordal_describe_module(file: Text, directory: Text) = b.describe_module(file.get()?, directory.get()?);
    chordal_describe_global(global: G, name: Text, ty: D) = b.describe_global(global.get(), name.get()?, ty.get());
    chordal_describe_function(name: Text, result: D) = b.describe_function(name.get()?, result.get());
    chordal_begin_scope() = b.begin_scope();
    chordal_end_scope() = b.end_scope();
    /// By its kind, the handle is the bits of a chordal_var, of a chordal_value, or of one that is an address.
    chordal_describe_param(name: Text, ty: D, kind: Choice<PlaceKind>, handle: u64) =
        b.describe_param(name.get()?, ty.get(), place(kind, handle)?);
    chordal_describe_local(name: Text, ty: D, kind: Choice<PlaceKind>, handle: u64) =
        b.describe_local(name.get()?, ty.get(), place(kind, handle)?);
}
