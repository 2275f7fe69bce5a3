//! The intrinsics of x86.

use super::Row;
use crate::{Features, Function, Type, Value};

/// The types of a row's results and operands.
pub struct Shape {
    pub results: &'static [Type],
    pub operands: &'static [Type],
}

pub static ROWS: &[Row<Shape>] = &[];

pub(super) fn suits(row: &Row<Shape>, function: &Function, results: &[Type], operands: &[Value]) -> bool {
    row.shape.results == results && operands.iter().map(|&it| function.ty(it)).eq(row.shape.operands.iter().copied())
}

pub(super) fn needs(row: &Row<Shape>, _: &Function, _: Value) -> Features {
    row.needs
}
