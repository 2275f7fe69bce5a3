//! C's forms of what the builder's debug calls take.

use crate::convert::Text;
use crate::error::Failure;
use chordal::{DebugPlace, Value, Variable};

#[repr(C)]
pub(crate) struct Enumerator<'a> {
    name: Text<'a>,
    value: i64,
}

pub(crate) fn enumerators<'a>(values: &[Enumerator<'a>]) -> Result<Vec<(&'a str, i64)>, Failure> {
    values.iter().map(|each| Ok((each.name.get()?, each.value))).collect()
}

#[derive(Clone, Copy)]
pub(crate) enum PlaceKind {
    Variable,
    Value,
    Address,
}

impl PlaceKind {
    /// The place of this kind that the bits of a handle name.
    pub fn place(self, handle: u64) -> DebugPlace {
        match self {
            PlaceKind::Variable => DebugPlace::Variable(Variable::from_bits(handle)),
            PlaceKind::Value => DebugPlace::Value(Value::from_bits(handle)),
            PlaceKind::Address => DebugPlace::Address(Value::from_bits(handle)),
        }
    }
}
